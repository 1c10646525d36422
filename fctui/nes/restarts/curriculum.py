"""Chooses where each training episode begins: in which level, and at which restart point, if any.

Returning to stored states is the idea of Go-Explore (Ecoffet et al., 2021).
"""

from collections import deque

import numpy as np

from fctui.nes.emulators.consoles import Mask
from fctui.nes.env.batch import BatchEnv, RestartPoint
from fctui.nes.restarts.sources import (
    BUCKET,
    FAILURE_WINDOW,
    FULL_SHARE_FAILURES,
    EndedEpisode,
    Hotspots,
    Practice,
    RoutePoints,
    StartSource,
    weighted_index,
)
from fctui.nes.restarts.varied_starts import VariedStarts

POINTS_PER_EPISODE = 7
INSTANT_DEATH_STEPS = 6
"""A restart point whose episode dies within this many steps is dropped."""
MIN_LEVEL_WEIGHT = 0.1
ROUTE_ODDS = 50
"""In a level with a route, restart episodes are short, so the odds of one are this many times higher."""


class Curriculum:
    """The sources of restart points and the failure rate of each level, shared by all consoles."""

    def __init__(self, levels: int, restart_share: float, random: np.random.Generator) -> None:
        self.restart_share, self.random = restart_share, random
        self.level_failure_rates = np.ones(levels)
        self.hotspots = [Hotspots() for _ in range(levels)]
        self.routes = [RoutePoints() for _ in range(levels)]
        self.varied = [VariedStarts() for _ in range(levels)]
        self.sources: list[list[StartSource]] = [
            [self.routes[at], self.hotspots[at], self.varied[at]] for at in range(levels)
        ]
        """Each level's sources, in the order in which they are asked. A new kind of source goes here."""
        self.practice: Practice | None = None
        """Asked before a level is drawn, as its share is of the episodes of all levels."""

    def practise(self, level: int, start: int, stop: int) -> None:
        self.practice = Practice(level, start, stop)
        for source in reversed(self.sources[level]):  # it keeps the points that it is offered last
            self.practice.offer(source.all_points())

    def add_route_point(self, point: RestartPoint) -> None:
        self.routes[point.level].add(point)
        if self.practice:
            self.practice.offer([point])

    def choose_start(self) -> tuple[int, RestartPoint | None]:
        """Return a level, and a restart point unless the episode is to begin at the level's start."""
        if self.practice and (point := self.practice.choose(self.restart_share, self.random)):
            return point.level, point
        level, share = self.choose_level(), self.restart_share
        if self.routes[level].points:
            share = ROUTE_ODDS * share / (ROUTE_ODDS * share + 1 - share)
        for source in self.sources[level]:
            if point := source.choose(share, self.random):
                return level, point
        return level, None

    def choose_level(self) -> int:
        """Draw a level. Those that the agent fails come up more often."""
        return weighted_index((self.level_failure_rates + MIN_LEVEL_WEIGHT).cumsum(), self.random)

    def record(self, level: int, episode: EndedEpisode) -> None:
        if episode.origin is None:
            self.level_failure_rates[level] += (
                (not episode.cleared) - self.level_failure_rates[level]
            ) / FAILURE_WINDOW
        for source in filter(None, (self.practice, *self.sources[level])):
            source.record(episode, self.restart_share, self.random)


class Restarter:
    """Saves restart points as a batch's episodes advance, and restarts them where the curriculum says."""

    def __init__(self, batch: BatchEnv, curriculum: Curriculum) -> None:
        self._batch, self._curriculum = batch, curriculum
        self._saved = [deque[RestartPoint](maxlen=POINTS_PER_EPISODE) for _ in range(batch.count)]
        self._origins: dict[int, RestartPoint] = {}
        self._save_above = np.arange(batch.count) / batch.count * FULL_SHARE_FAILURES
        self._next_save_at = np.zeros(batch.count, np.int64)

    def save_points(self, ended: Mask) -> None:
        """Save a point on each console that has come BUCKET pixels further. Call this after every step."""
        batch, practice = self._batch, self._curriculum.practice
        if not (self._curriculum.restart_share or practice):
            return
        due = (batch.progress.position >= self._next_save_at) & batch.reading["playing"] & ~ended
        if not practice:  # points are kept only after a failure, so fewer consoles save them as clears grow
            due &= self._save_above <= self._curriculum.level_failure_rates[batch.level]
        for index in due.nonzero()[0].tolist():
            self._saved[index].append(point := batch.restart_point(index))
            self._next_save_at[index] = point.bookmark.position + BUCKET
            if practice:
                practice.offer([point])

    def restart(self, ended: Mask) -> None:
        batch = self._batch
        levels, points = np.zeros(batch.count, np.int64), {}
        for index in ended.nonzero()[0].tolist():
            if batch.ends.death[index]:
                self._curriculum.varied[batch.level[index]].after_death(batch, index, self._curriculum.random)
            self._record(index)
            levels[index], point = self._curriculum.choose_start()
            if point:
                points[index] = self._origins[index] = point
        batch.restart(ended, levels=levels, points=points)
        self._next_save_at[ended] = batch.progress.position[ended] + BUCKET // 2

    def _record(self, index: int) -> None:
        self._curriculum.record(self._batch.level.item(index), self._ended_episode(index))
        self._origins.pop(index, None)
        self._saved[index].clear()

    def _ended_episode(self, index: int) -> EndedEpisode:
        batch = self._batch
        return EndedEpisode(
            self._origins.get(index),
            self._saved[index],
            start=batch.progress.start.item(index),
            furthest=batch.progress.furthest.item(index),
            cleared=batch.ends.clear.item(index),
            doomed=bool(batch.ends.death[index] and batch.steps[index] <= INSTANT_DEATH_STEPS),
        )
