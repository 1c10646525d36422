"""The summary of an episode log that `fctui analysis` prints, computed in one streaming pass."""

import signal
import sys
from collections import Counter, deque
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from fctui.core.analysis.hotspots import HotspotTally
from fctui.core.analysis.monitor_csv import LogParser
from fctui.core.base.machine import usable_cpus
from fctui.core.base.tail import Bookmark, Tail
from fctui.core.runs.episodes import Episode
from fctui.core.runs.folder import Run
from fctui.core.runs.foreign import foreign_adapter
from fctui.core.runs.undone_episodes import Resume, resumes_in

RECENT_WINDOW = 200
PART_BYTES, MOST_PARTS = 32 << 20, 8


@dataclass
class _Totals:
    """Sums and counts over episodes. Those of two parts of a log merge field by field, with `+=`."""

    restarts_left_out: int = 0
    undone: int = 0
    without_length: int = 0
    without_reward: int = 0
    negative_reward: int = 0
    stagnated: int = 0
    with_intrinsic: int = 0
    length: float = 0.0
    reward: float = 0.0
    shaped_reward: float = 0.0
    intrinsic_reward: float = 0.0
    stagnation_frames: float = 0.0
    max_pos: float = 0.0
    positions: Counter[float] = field(default_factory=Counter)
    """Episodes by their final position."""
    recent_positions: deque[float] = field(default_factory=partial(deque, maxlen=RECENT_WINDOW))
    endings: Counter[tuple[str, str, str, str | None, str, bool, float, float, float]] = field(
        default_factory=Counter
    )
    """Episodes by how they ended, and by the buckets of their start, end and furthest position."""

    def add(self, episodes: list[Episode], bucket_size: float) -> None:
        positions = [e.metrics.position for e in episodes if e.metrics.position is not None]
        self.positions.update(positions)
        self.recent_positions.extend(positions)
        self.endings.update(
            [
                (
                    e.level,
                    e.outcome,
                    e.termination_reason,
                    e.metrics.stagnation_reason,
                    e.hotspot_cause,
                    e.placed,
                    e.start_pos // bucket_size,
                    e.failed_at // bucket_size,
                    e.max_pos // bucket_size,
                )
                for e in episodes
            ]
        )
        # Added one by one, as `sum` rounds differently from Python 3.12 on.
        for episode in episodes:
            self.length += episode.episode_length
            self.reward += episode.episode_reward
            self.shaped_reward += episode.shaped_reward
            self.max_pos += episode.max_pos
            if episode.episode_reward < 0.0:
                self.negative_reward += 1
            elif not episode.rewarded:
                self.without_reward += 1
            if not episode.episode_length:
                self.without_length += 1
            if episode.stagnation_truncated:
                self.stagnated += 1
                self.stagnation_frames += episode.stagnation_frames
            if episode.intrinsic_reward is not None:
                self.with_intrinsic += 1
                self.intrinsic_reward += episode.intrinsic_reward


class Analysis:
    """Summarises a log as it grows. Memory grows with the number of distinct positions, not with the log."""

    def __init__(
        self,
        log: Path,
        bucket_size: int,
        good_outcomes: Collection[str] = ("clear",),
        *,
        with_restarts: bool = False,
    ) -> None:
        self._with_restarts, self._good_outcomes = with_restarts, good_outcomes
        self.bucket_size = bucket_size
        parser = LogParser()
        self.tail = Tail(log, parser.parse_line, self._clear, parser.parse_lines)
        self._resumes = self._resumes_that_undid()
        self._clear()

    def _clear(self) -> None:
        self._totals = _Totals()

    @property
    def episodes(self) -> int:
        return self._totals.endings.total()

    @property
    def has_episodes(self) -> bool:
        """Whether any episode has a position or a reward."""
        return bool(self._totals.positions) or self.episodes > self._totals.without_reward

    def _resumes_that_undid(self) -> list[Resume]:
        """Return the resumes that undid episodes. They are known only for a log in its run's folder."""
        run = Run(self.tail.path.parent)
        resumes = resumes_in(run.event_log) if self.tail.path == run.episode_log else []
        return [resume for resume in resumes if resume.undone]

    def update(self) -> int:
        """Read what was added to the log, and return the number of new episodes."""
        if (resumes := self._resumes_that_undid()) != self._resumes:
            self._resumes = resumes
            self.tail.go_to(Bookmark())
            self._clear()
        return (0 if self.tail.records else self._read_in_parts()) + self._read()

    def _read_in_parts(self) -> int:
        """Read a large log on several cores. Its sums may differ in the last digit from a single pass."""
        size = self.tail.path.stat().st_size if self.tail.path.is_file() else 0
        count = min(usable_cpus(), MOST_PARTS, size // PART_BYTES)
        if count < 2 or len(parts := self.tail.parts(count)) < 2:
            return 0
        import multiprocessing

        ignore_ctrl_c = signal.SIGINT, signal.SIG_IGN  # or each worker would print a traceback
        with multiprocessing.get_context("fork").Pool(len(parts), signal.signal, ignore_ctrl_c) as pool:
            results = pool.starmap(
                partial(_read_part, self.tail.path, self.bucket_size, self._with_restarts), parts
            )
        for totals, _ in results:
            for name, value in vars(totals).items():
                vars(self._totals)[name] += value
        marks = [mark for _, mark in results]
        records, broken = sum(mark.records for mark in marks), sum(mark.broken for mark in marks)
        self.tail.go_to(msgspec.structs.replace(marks[-1], records=records, broken=broken))
        return self.episodes

    def _read(self, until: int = sys.maxsize) -> int:
        return sum(map(self._take, self.tail.read(until))) + self._take(self.tail.last_line())

    def _take(self, episodes: list[Episode]) -> int:
        kept = episodes
        for resume in self._resumes:
            kept = [episode for episode in kept if not resume.undid_episode(episode.id)]
        counted = [episode for episode in kept if self._with_restarts or episode.start == "level"]
        self._totals.undone += len(episodes) - len(kept)
        self._totals.restarts_left_out += len(kept) - len(counted)
        self._totals.add(counted, float(self.bucket_size))
        return len(counted)

    def summary(self, top: int) -> dict[str, Any]:
        """Return the figures by their JSON keys. A figure that no episode has is None."""
        totals, size, key = self._totals, self.bucket_size, foreign_adapter().position_key
        count, positions, recent = self.episodes, totals.positions, totals.recent_positions
        rewarded, placed_count = count - totals.without_reward, positions.total()
        buckets: Counter[int] = Counter()
        for x, episodes in positions.items():
            buckets[int(x // size) * size] += episodes
        outcomes, terminations, reasons = Counter[str](), Counter[str](), Counter[str]()
        for (_, outcome, termination, reason, *_), episodes in totals.endings.items():
            outcomes[outcome] += episodes
            terminations[termination] += episodes
            if reason:
                reasons[reason] += episodes
        placed_endings = [
            ((level, cause, start, end, furthest), episodes)
            for (level, *_, cause, placed, start, end, furthest), episodes in totals.endings.items()
            if placed
        ]
        hotspots = HotspotTally(size, self._good_outcomes, placed_endings).hotspots()
        return {
            "episodes": count,
            f"mean_{key}": _ratio(sum(x * episodes for x, episodes in positions.items()), placed_count),
            f"median_{key}": _median(positions) if placed_count else None,
            f"max_{key}": int(max(positions)) if placed_count else None,
            "mean_episode_length": _ratio(totals.length, count - totals.without_length),
            "mean_episode_reward": _ratio(totals.reward, rewarded),
            "mean_shaped_reward": _ratio(totals.shaped_reward, count),
            "stagnation_episodes": totals.stagnated,
            "stagnation_frames_mean": _ratio(totals.stagnation_frames, totals.stagnated),
            "hotspots": buckets.most_common(top),
            "negative_reward_ratio": _ratio(totals.negative_reward, rewarded),
            "mean_intrinsic_reward": _ratio(totals.intrinsic_reward, totals.with_intrinsic),
            "termination_counts": terminations.most_common(),
            "stagnation_reason_counts": reasons.most_common(),
            "intrinsic_episodes": totals.with_intrinsic,
            f"recent_{key}_mean": _ratio(sum(recent), len(recent)),
            "recent_window": RECENT_WINDOW,
            "mean_max_x": _ratio(totals.max_pos, placed_count),
            "outcome_counts": outcomes.most_common(),
            "failure_hotspots": [vars(spot) | {"failure_rate": spot.failure_rate} for spot in hotspots[:top]],
            "restart_episodes_left_out": totals.restarts_left_out,
            "undone_episodes_left_out": totals.undone,
            "episodes_without_position": count - placed_count,
            "episodes_without_reward": totals.without_reward,
            "broken_lines": self.tail.broken,
        }


def _read_part(
    log: Path, bucket_size: int, with_restarts: bool, start: int, stop: int
) -> tuple[_Totals, Bookmark]:
    part = Analysis(log, bucket_size, with_restarts=with_restarts)
    part.tail.go_to(Bookmark(start))
    part._read(stop)
    return part._totals, part.tail.bookmark() or Bookmark(stop)


def _ratio(total: float, count: int) -> float | None:
    return total / count if count else None


def _median(counts: Counter[float]) -> float:
    total, seen, middle = counts.total(), 0, []
    for value, count in sorted(counts.items()):
        middle += [value for rank in ((total - 1) // 2, total // 2) if seen <= rank < seen + count]
        seen += count
    return sum(middle) / 2
