"""The changes that were tried on a run, its ancestors and its forks, and whether each helped.

They are read from configs and event logs, so it does not matter how a change was made.
"""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby, zip_longest
from typing import Any, Literal

from fctui.core.analysis.history import History, Score
from fctui.core.analysis.hotspots import Hotspot, is_near
from fctui.core.analysis.metrics import number_in
from fctui.core.analysis.run_events import RunEventLog
from fctui.core.base.errors import InputError
from fctui.core.runs.folder import Config, Run
from fctui.core.runs.lineage import forks_of, parent_of
from fctui.core.trainers.descriptor import Trainer, trainer_named
from fctui.core.trainers.diagnosis_protocol import Fix, Place

Verdict = Literal["helped", "failed", "too early"]
OldAndNew = Mapping[str, tuple[Any, Any]]
_State = tuple[Score, Hotspot | None]
"""The score of the episodes before a change, and the largest wall at which they failed."""

_SUCCESS_GAIN, _DISTANCE_GAIN = 0.15, 0.15
_EPISODES, _FEWEST_EPISODES = 100, 30
_LEAST_PATIENCE, _MOST_PATIENCE = 250_000, 2_000_000
"""A running job gets half as many steps again before a change counts as failed, within these limits."""
_WALL_LEFT = 0.2
"""A wall is gone if under this share of its failures remain."""
_MOST_ANCESTORS = 8
_STEPS_BETWEEN_READS = 100_000
_GROUPS_WITHOUT_EFFECT = ("Machine", "Logs", "Checkpoints")
_SETTINGS_WITHOUT_EFFECT = ("total_timesteps", "stop_at_clear_rate", "seed", "init_from")


@dataclass(frozen=True)
class Change:
    """Settings that changed together, or the practice of a place."""

    run: Run
    step: int
    before: Score
    after: Score
    is_over: bool
    """Whether its run has ended, or a later change has followed."""
    settings: OldAndNew = field(default_factory=dict)
    practice: Place | None = None
    removed_wall: Hotspot | None = None
    """A place that hardly any episode passed before, and where they no longer fail."""
    in_fork: bool = False
    """Whether `run` is a fork of the run that is judged, and not that run or an ancestor."""

    @property
    def steps(self) -> int:
        return max(0, self.after.step - self.step)

    @property
    def verdict(self) -> Verdict:
        before, after = self.before, self.after
        if after.episodes < _FEWEST_EPISODES:
            return "too early"
        further = after.max_pos > before.max_pos + _DISTANCE_GAIN * abs(before.max_pos)
        if after.success >= before.success + _SUCCESS_GAIN or (further and after.success >= before.success):
            return "helped"
        if self.removed_wall and not _is_worse(before, after):  # another obstacle may hide the gain
            return "helped"
        patience = min(max(_LEAST_PATIENCE, self.step // 2), _MOST_PATIENCE)
        return "failed" if self.is_over or self.steps >= patience else "too early"

    def includes(self, fix: Fix, settings: Mapping[str, Any]) -> bool:
        """Return whether this did what the fix would do to `settings`. Numbers count by their direction."""
        if fix.practise and self.practice:
            return is_near(fix.practise, *self.practice[:2])
        return bool(fix.settings) and all(
            name in self.settings and _direction(*self.settings[name]) == _direction(settings.get(name), new)
            for name, new in fix.settings.items()
        )


def changes_of(run: Run, config: Config, trainer: Trainer, history: History, *, live: bool) -> list[Change]:
    """Return the changes of a run's ancestors, then its own, then those of its forks."""
    changes = [*_lineage(run, config, trainer, history, history.step_range[1], not live, _MOST_ANCESTORS)]
    for fork in forks_of(run):
        with suppress(InputError):
            if changed := _changed_by_fork(fork, config, trainer):
                changes.append(_change_in_fork(fork, changed, trainer, history))
    return [change for change in changes if change.before.episodes]


def _change_in_fork(fork: Run, changed: OldAndNew, trainer: Trainer, parent_history: History) -> Change:
    """Compare a fork's latest scores with those that its parent had when it was forked."""
    config, status = fork.config(), fork.status()
    before, wall = _state_at(parent_history, parent_history.step_at(config.created), trainer)
    scores = (status.recent_success_rate or 0.0, status.recent_max_pos or 0.0)
    after = Score(status.timesteps, status.recent_episodes, *scores)
    # A fork's log is read only if there was a wall, and then only now and then.
    version = (config.id, status.timesteps // _STEPS_BETWEEN_READS, status.live)
    removed = wall if wall and _is_gone_in_fork(fork, trainer.name, wall, version) else None
    return Change(
        fork, config.parent_timesteps, before, after, not status.live, changed, None, removed, in_fork=True
    )


def _lineage(
    run: Run, config: Config, trainer: Trainer, history: History, last: int, is_over: bool, depth: int
) -> Iterator[Change]:
    """Yield the changes of a run's ancestors, and its own up to step `last`."""
    made: list[tuple[int, _State, OldAndNew, Place | None]] = []
    parent = parent_of(run, config) if depth else None
    if parent and (ancestor := _ancestor(parent, config.created, trainer.name, depth)):
        parent_config, state, earlier = ancestor
        if parent_config.subject == config.subject:
            yield from earlier
            if changed := _changed_by_fork(run, parent_config, trainer):
                made.append((config.parent_timesteps, state, changed, None))
    for step, settings, practice in _logged_changes(run):
        if (changed := _with_effect(settings, trainer)) or practice:
            made.append((step, _state_at(history, step, trainer), changed, practice))
    for (step, (before, wall), changed, practice), following in zip_longest(made, made[1:]):
        until = following[0] if following and following[0] > step else last
        after = history.score(step, until, _EPISODES)
        removed = wall if wall and _is_gone(wall, history, step, until, trainer) else None
        yield Change(run, step, before, after, is_over or until < last, changed, practice, removed)


def _state_at(history: History, step: int, trainer: Trainer) -> _State:
    spots = history.hotspots(trainer.bucket_size, -1, step, _EPISODES)
    return history.score(last=step, most=_EPISODES), next((spot for spot in spots if spot.is_wall), None)


def _is_gone(wall: Hotspot, history: History, after: float, last: float, trainer: Trainer) -> bool:
    """Return whether few of the latest episodes between two steps fail near the wall."""
    episodes = history.score(after, last, _EPISODES).episodes
    place = (wall.level, wall.start, wall.start + trainer.bucket_size)
    spots = history.hotspots(trainer.bucket_size, after, last, _EPISODES)
    failed = sum(spot.count for spot in spots if is_near(place, spot.level, spot.start))
    return episodes == _EPISODES and failed < _WALL_LEFT * wall.count


@lru_cache(maxsize=16)
def _is_gone_in_fork(fork: Run, trainer: str, wall: Hotspot, _version: object) -> bool:
    descriptor = trainer_named(trainer)
    try:
        return _is_gone(wall, _history_of(fork, descriptor), -1, math.inf, descriptor)
    except OSError:
        return False


def _is_worse(before: Score, after: Score) -> bool:
    """Return whether success or distance fell by more than chance explains."""
    success_noise, distance_noise = before.noise_with(after)
    return before.success - after.success > success_noise or before.max_pos - after.max_pos > distance_noise


def _history_of(run: Run, trainer: Trainer) -> History:
    history = History.of(run, trainer.good_outcomes, may_write=not run.config().is_foreign)
    history.update()
    return history


@lru_cache(maxsize=16)
def _ancestor(run: Run, until: float, trainer: str, depth: int) -> tuple[Config, _State, list[Change]] | None:
    """Return a parent's config, and its score and changes at the time of a fork. None if it is gone."""
    descriptor = trainer_named(trainer)
    try:
        config, history = run.config(), _history_of(run, descriptor)
        last = history.step_at(until)
        changes = [*_lineage(run, config, descriptor, history, last, True, depth - 1)]
    except (InputError, OSError):
        return None
    return config, _state_at(history, last, descriptor), changes


def _changed_by_fork(fork: Run, parent: Config, trainer: Trainer) -> OldAndNew:
    """Return the settings in which a fork differed from its parent when it began."""
    settings = dict(fork.config().settings)
    for _, changed, _ in reversed(_logged_changes(fork)):
        settings |= {name: old for name, (old, _) in changed.items()}
    defaults = {name: setting.default for name, setting in trainer.fields.items()}
    pairs = {name: ((defaults | parent.settings).get(name), new) for name, new in settings.items()}
    return _with_effect(pairs, trainer)


def _logged_changes(run: Run) -> list[tuple[int, OldAndNew, Place | None]]:
    changes: list[tuple[int, OldAndNew, Place | None]] = []
    for (step, kind), events in groupby(RunEventLog(run.event_log).read(), lambda e: (e.timesteps, e.kind)):
        records = [event.record for event in events]
        if kind == "setting_changed":
            changes.append(
                (step, {str(r.get("setting")): (r.get("old"), r.get("new")) for r in records}, None)
            )
        elif kind == "practising":
            start, stop = (number_in(records[-1].get(key)) for key in ("start", "stop"))
            if start is not None and stop is not None and start < stop:
                changes.append((step, {}, (str(records[-1].get("level")), int(start), int(stop))))
    return changes


def _with_effect(settings: OldAndNew, trainer: Trainer) -> OldAndNew:
    """Keep the changes that can affect learning. There are none to judge if the level changed too."""
    changed = {name: (old, new) for name, (old, new) in settings.items() if old != new}
    fields = trainer.fields
    judged = {name for name in fields if fields[name].group not in _GROUPS_WITHOUT_EFFECT}
    judged -= set(_SETTINGS_WITHOUT_EFFECT)
    return {} if "level" in changed else {name: changed[name] for name in changed if name in judged}


def _direction(old: object, new: object) -> object:
    return new > old if isinstance(old, int | float) and isinstance(new, int | float) else new
