"""What a run's episode log says about its learning: whether it gains, has fallen back, or is blocked."""

from dataclasses import dataclass

from fctui.core.analysis.history import History, Score, interval_ends
from fctui.core.analysis.hotspots import Hotspot
from fctui.core.base.confidence import wilson_interval
from fctui.core.runs.folder import Status
from fctui.core.runs.labels import Terms
from fctui.core.trainers.diagnosis_protocol import Symptom

RECENT_EPISODES = 200
SOLVED = 0.8
FEWEST_EPISODES, FEWEST_STEPS = 100, 50_000
"""Before both, it is too early to say that a run does not improve."""
_FEWEST_IN_WINDOW = 20
_LONGEST_WINDOW = 5000
_GAIN = 0.03
_STUCK_FAILURE_RATE, _STUCK_SHARE = 0.5, 0.3
_BLOCKED_SHARE = 0.25
_WALL_SHARE = 0.08
"""A place that hardly any episode passes is worth testing, even if few get there."""
_PEAK_WINDOWS, _PEAK_EPISODES = 40, 50
_LEAST_FALL, _SUCCESS_KEPT, _DISTANCE_KEPT = 0.15, 0.6, 0.7


@dataclass(frozen=True)
class Learning:
    """The state of a run that mostly fails."""

    recent: Score
    flat_since: int | None
    """The step since which it has not improved, if that is a large part of the run."""
    peak: Score | None
    """An earlier stretch of episodes that was clearly better."""
    stuck: Hotspot | None
    symptom: Symptom | None


def is_too_early(history: History) -> bool:
    first, last = history.step_range
    return len(history) < FEWEST_EPISODES or last - first < FEWEST_STEPS


def learning_of(status: Status, terms: Terms, history: History) -> Learning | None:
    """Return None for a run that mostly succeeds, or has hardly begun."""
    levels, count = max(1, len(history.furthest)), len(history)
    if count < (FEWEST_EPISODES if status.live else _FEWEST_IN_WINDOW):
        return None
    window = min(RECENT_EPISODES * levels, max(_FEWEST_IN_WINDOW, count // 4))
    recent = history.score(most=window)
    if recent.success >= SOLVED:
        return None
    flat_since = stuck = None
    if not is_too_early(history):
        flat_since = _flat_since(history, 3 / 8)
        if flat_since is not None or _flat_since(history, 1 / 8) is not None:
            stuck = _lasting_hotspot(history, terms.bucket_size, window, levels)

    symptom, latest = None, history.window(terms.bucket_size, episodes=window)
    if spots := latest.hotspots:
        per_level = (latest.episodes + latest.restarts) / levels
        wall = next((s for s in spots if s.is_wall and s.count >= _WALL_SHARE * per_level), None)
        spot = stuck or wall or spots[0]
        near = (s for s in spots if s.level == spot.level and abs(s.start - spot.start) <= terms.bucket_size)
        failed = sum(each.count for each in near)
        many = failed >= _BLOCKED_SHARE * per_level
        symptom = Symptom(
            place=(spot.level, spot.start, spot.start + terms.bucket_size),
            blocks=spot is wall or (many and failed >= _STUCK_FAILURE_RATE * spot.reached),
            flat=flat_since is not None or stuck is not None,
            ended=not status.live,
        )
    return Learning(recent, flat_since, _peak(history, recent), stuck, symptom)


def _flat_since(history: History, share: float) -> int | None:
    """Compare the last `share` of the steps with as many before. If no better, return the step between."""
    first, last = history.step_range
    span = round((last - first) * share)
    before = history.score(last - 2 * span, last - span, _LONGEST_WINDOW)
    after = history.score(last - span, last, _LONGEST_WINDOW)
    if min(before.episodes, after.episodes) < _FEWEST_IN_WINDOW:
        return None
    success_noise, distance_noise = before.noise_with(after)
    succeeds_more = after.success - before.success > max(_GAIN, success_noise)
    goes_further = after.max_pos - before.max_pos > _GAIN * abs(before.max_pos) + distance_noise
    return None if succeeds_more or goes_further else last - span


def _lasting_hotspot(history: History, bucket_size: int, window: int, levels: int) -> Hotspot | None:
    """Return a place where most episodes fail, both lately and over a longer window."""

    def worst_places(episodes: int) -> dict[tuple[str, int], Hotspot]:
        counted = history.window(bucket_size, episodes=episodes)
        fewest = _STUCK_SHARE * (counted.episodes + counted.restarts) / levels
        return {
            (spot.level, spot.start): spot
            for spot in counted.hotspots
            if spot.failure_rate >= _STUCK_FAILURE_RATE and spot.count >= fewest
        }

    now = worst_places(window)
    longer = worst_places(min(max(3 * window, len(history) // 4), 25 * window)) if now else {}
    return next((spot for place, spot in longer.items() if place in now), None)


def _peak(history: History, recent: Score) -> Score | None:
    if len(history) < 2 * _PEAK_EPISODES:
        return None
    size = min(_LONGEST_WINDOW, max(_PEAK_EPISODES, len(history) // _PEAK_WINDOWS))
    ends = interval_ends(*history.step_range, min(_PEAK_WINDOWS, 2 * len(history) // size))
    scores = [score for step in ends if (score := history.score(last=step, most=size)).episodes == size]
    if not scores:
        return None
    # A run that has just leapt ahead has its peak among the recent episodes.
    recent = max(recent, history.score(most=size), key=lambda score: (score.success, score.max_pos))
    best = max(scores, key=lambda score: score.success)
    if recent.success <= min(best.success - _LEAST_FALL, best.success * _SUCCESS_KEPT):
        lowest = wilson_interval(best.success * size, size)[0]
        if lowest > wilson_interval(recent.success * recent.episodes, recent.episodes)[1]:
            return best
    best = max(scores, key=lambda score: score.max_pos)
    at_most = recent.max_pos + best.noise_with(recent)[1]
    return best if 0 <= at_most < _DISTANCE_KEPT * best.max_pos and recent.success <= best.success else None
