"""Measuring a running job's speed, time per phase and recent scores, for its status."""

import math
from collections import deque
from collections.abc import Collection, Mapping
from itertools import islice
from pathlib import Path

from fctui.core.runs.folder import Status
from fctui.core.runs.undone_episodes import kept_episodes

RATE_SECONDS = 20
TREND_POINTS = 64
RECENT_EPISODES = 100
"""A run's score, in its status, in sweeps and in comparisons, is the mean of this many last episodes."""


class Throughput:
    """Keeps the speed and the recent scores in a `Status` up to date."""

    def __init__(self, status: Status, first_step: int) -> None:
        """`first_step` is where the run began to count, which for a fork is above 0."""
        self._status, self._first_step = status, first_step
        self._recent: deque[tuple[float, bool]] = deque(maxlen=RECENT_EPISODES)
        self._samples: deque[tuple[float, int, dict[str, float]]] = deque()
        self._trend_step = max(0, status.timesteps - first_step) / max(1, len(status.trend))

    def go_back_to(self, timesteps: int, log: Path, good_outcomes: Collection[str]) -> None:
        """Load the last episodes that earlier attempts logged up to `timesteps`."""
        kept = (each for each in kept_episodes(log, timesteps) if each.start == "level" and each.placed)
        self._recent.extendleft(
            [(each.max_pos, each.outcome in good_outcomes) for each in islice(kept, RECENT_EPISODES)]
        )
        self._status.recent_max_pos = self._status.recent_success_rate = None
        self._status.recent_episodes = 0

    def add_episode(self, max_pos: float, success: bool) -> None:
        if math.isfinite(max_pos):
            self._recent.append((max_pos, success))

    def clear_rate(self) -> None:
        self._samples.clear()
        self._status.rate = 0.0

    def measure_rate(self, now: float, interval: float, seconds_in: Mapping[str, float]) -> None:
        status, spent = self._status, dict(seconds_in)
        status.elapsed = round(status.elapsed + interval, 3)
        self._samples.append((now, status.timesteps, spent))
        while now - self._samples[0][0] > RATE_SECONDS:
            self._samples.popleft()
        then, steps_then, spent_then = self._samples[0]
        lately = {phase: seconds - spent_then.get(phase, 0.0) for phase, seconds in spent.items()}
        if (total := sum(lately.values())) > 0:
            status.time_shares = {phase: round(seconds / total, 3) for phase, seconds in lately.items()}
        if now > then:
            status.rate = round((status.timesteps - steps_then) / (now - then), 1)

    def measure_progress(self) -> None:
        status, recent = self._status, list(self._recent)
        if not recent:
            return
        status.recent_episodes = len(recent)
        status.recent_max_pos = float(sum(position for position, _ in recent)) / len(recent)
        status.recent_success_rate = sum(success for _, success in recent) / len(recent)
        steps = max(0, status.timesteps - self._first_step)
        self._trend_step = self._trend_step or steps
        if steps >= (len(status.trend) + 1) * self._trend_step:
            status.trend.append(round(status.recent_max_pos, 1))
        if len(status.trend) >= TREND_POINTS:
            status.trend, self._trend_step = status.trend[1::2], self._trend_step * 2
