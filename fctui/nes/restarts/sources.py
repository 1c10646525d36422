"""The sources of restart points. Each implements `StartSource`, and `Curriculum` asks them in turn."""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.random import Generator

from fctui.nes.env.batch import RestartPoint

BUCKET = 64
"""The width of a hotspot, and the distance between the restart points saved in an episode, in pixels."""
MAX_BUCKETS = 4096
POINTS_PER_HOTSPOT = 24
MIN_RUN_UP = 80
"""Pixels before a failure from which there is still time to avoid it, even if it is a long fall."""
FAILURE_WINDOW = 30
"""Episodes over which a failure rate is averaged."""
FULL_SHARE_FAILURES = 0.5
"""Hotspots use the whole restart share while a level's failure rates add up to this, and less below it."""

PRACTICE_SHARE = 0.5
RUN_UP = range(16, 209)
"""How many pixels before the practised place its episodes begin."""
PRACTICE_POINTS = 48
PRACTICE_WINDOW = 100
PRACTICE_PASS_RATE = 0.9
PRACTICE_MARGIN = 32
"""Pixels past the place that count as success, so that a fall beyond a pit's edge does not."""

ROUTE_SHARE = 0.5
"""The largest part of the restart share that routes take."""
ROUTE_WINDOW = 5
HOPELESS_WEIGHT = 0.15
"""The weight of a route's point that always fails. One that fails three times in four has 0.225."""


class EndedEpisode(NamedTuple):
    origin: RestartPoint | None
    """Where it began, unless at the level's start."""
    saved_points: Iterable[RestartPoint]
    """The last few points that were saved while it ran, oldest first."""
    start: int
    """The position from which it counts in the failure rates."""
    furthest: int
    cleared: bool
    """It cleared the level, or was a short episode that came to its end unharmed."""
    doomed: bool
    """Its failure probably cannot be avoided from its origin, as after a death within a few steps."""
    lost: bool = False
    """It ended in a dead end, so how far it got means nothing."""
    imitated: bool = False
    """It began by following a route, so it says little about the policy."""
    survived: bool = False
    """It counts as cleared only because it was a short episode."""

    def reached(self, position: int) -> bool:
        return (self.cleared and not self.survived) or (self.furthest >= position and not self.lost)


class StartSource(Protocol):
    """Proposes restart points in one level. `share` is the present value of --restart-share."""

    def choose(self, share: float, random: Generator) -> RestartPoint | None:
        """Return the point for the next episode, or None to leave the choice to the next source."""

    def record(self, episode: EndedEpisode, share: float, random: Generator) -> None:
        """Take note of an episode in this level, wherever it began."""

    def all_points(self) -> Iterable[RestartPoint]:
        """Return the points that it holds, from which a new `Practice` takes its first ones."""


def weighted_index(cumulative_weights: np.ndarray, random: Generator) -> int:
    return int(cumulative_weights.searchsorted(random.random() * cumulative_weights[-1]))


class Hotspots(StartSource):
    """Restarts shortly before where the agent fails, in proportion to the recent failure rate there."""

    def __init__(self) -> None:
        self.failure_rates, self.entries = np.zeros((2, MAX_BUCKETS))
        self.points: defaultdict[int, deque[RestartPoint]] = defaultdict(
            lambda: deque(maxlen=POINTS_PER_HOTSPOT)
        )

    def choose(self, share: float, random: Generator) -> RestartPoint | None:
        # The furthest bucket needs no rule of its own: nothing has passed it, so its failure rate is 1.
        buckets = [bucket for bucket, points in self.points.items() if points]
        rates = self.failure_rates[buckets].cumsum()
        if not buckets or random.random() >= share * min(1.0, rates[-1] / FULL_SHARE_FAILURES):
            return None
        points = self.points[buckets[weighted_index(rates, random)]]
        return points[int(random.integers(len(points)))]

    def record(self, episode: EndedEpisode, share: float, random: Generator) -> None:
        if episode.origin and episode.doomed:
            for points in self.points.values():
                while episode.origin in points:
                    points.remove(episode.origin)
        elif share:
            first, last = (
                max(0, min(x // BUCKET, MAX_BUCKETS - 1)) for x in (episode.start, episode.furthest)
            )
            if first <= last or not self.entries[last]:
                self.count(min(first, last), last, None if episode.cleared else last)
            # Its origin is not added again, or points that cannot succeed would crowd out the others.
            latest = episode.furthest - MIN_RUN_UP
            before = [point for point in episode.saved_points if point.bookmark.position <= latest]
            if before and not episode.cleared:  # mostly the nearest point, and sometimes one further back
                back = min(len(before), int(random.geometric(0.4)))
                self.points[last].append(before[-back])

    def count(self, first: int, last: int, failed_in: int | None) -> None:
        """Update the failure rates of the buckets that an episode entered."""
        entered = slice(first, last + 1)
        self.entries[entered] += 1
        weight = 1 / np.minimum(self.entries[entered], FAILURE_WINDOW)
        self.failure_rates[entered] *= 1 - weight
        if failed_in is not None:
            self.failure_rates[failed_in] += weight[failed_in - first]

    def all_points(self) -> Iterable[RestartPoint]:
        return [point for points in self.points.values() for point in points]


class Practice(StartSource):
    """Restarts half of all episodes shortly before a place that the user chose, until nearly all pass it."""

    def __init__(self, level: int, start: int, stop: int) -> None:
        self.level, self.start, self.stop = level, start, stop
        self.episodes = 0
        self.points = deque[RestartPoint](maxlen=PRACTICE_POINTS)
        self.passed = deque[bool](maxlen=PRACTICE_WINDOW)

    @property
    def mastered(self) -> bool:
        return sum(self.passed) >= PRACTICE_PASS_RATE * PRACTICE_WINDOW

    def offer(self, points: Iterable[RestartPoint]) -> None:
        """Keep those of the points that are shortly before the place."""
        self.points.extend(filter(self._leads_here, points))

    def choose(self, share: float, random: Generator) -> RestartPoint | None:
        if not self.points or random.random() >= PRACTICE_SHARE:
            return None
        return self.points[int(random.integers(len(self.points)))]

    def record(self, episode: EndedEpisode, share: float, random: Generator) -> None:
        if (origin := episode.origin) and episode.doomed and origin in self.points:
            self.points.remove(origin)
        elif origin and self._leads_here(origin) and not episode.imitated:
            passed = episode.reached(self.stop + PRACTICE_MARGIN)
            if passed or not episode.survived:  # else it was cut off before it could pass or fail
                self.episodes += 1
                self.passed.append(passed)

    def all_points(self) -> Iterable[RestartPoint]:
        return self.points

    def _leads_here(self, point: RestartPoint) -> bool:
        return point.level == self.level and self.start - point.bookmark.position in RUN_UP


class RoutePoints(StartSource):
    """Restarts along a level's routes, most often where the agent sometimes fails and sometimes passes."""

    def __init__(self) -> None:
        self.points: dict[RestartPoint, float] = {}
        """The recent failure rate from each point."""
        self.saved_rates: dict[str, float] = {}
        """Those rates as a checkpoint had them, by `RestartPoint.key`."""

    def add(self, point: RestartPoint) -> None:
        self.points[point] = self.saved_rates.get(point.key, 1.0)

    def choose(self, share: float, random: Generator) -> RestartPoint | None:
        if not self.points or (draw := random.random()) >= share * ROUTE_SHARE:
            return None
        rates = np.fromiter(self.points.values(), np.float64)
        weights = (rates**2 * (1 + HOPELESS_WEIGHT - rates)).cumsum()
        if draw >= share * ROUTE_SHARE * weights[-1]:
            return None
        return list(self.points)[weighted_index(weights, random)]

    def record(self, episode: EndedEpisode, share: float, random: Generator) -> None:
        if (origin := episode.origin) in self.points and not episode.imitated:
            failed = not (episode.cleared or episode.doomed)
            self.points[origin] += (failed - self.points[origin]) / ROUTE_WINDOW

    def all_points(self) -> Iterable[RestartPoint]:
        return self.points
