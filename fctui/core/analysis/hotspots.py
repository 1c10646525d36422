"""Finds the places along a level where episodes fail."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from fctui.core.trainers.diagnosis_protocol import Place

Ending = tuple[str, str, float, float, float]
"""An episode's level and `hotspot_cause`, and the buckets of its start, `failed_at` and furthest position."""

_SAME_PLACE_BUCKETS = 3
_WALL_FAILURE_RATE, _FEWEST_AT_WALL = 0.95, 15


@dataclass(frozen=True)
class Hotspot:
    """A bucket of one level in which episodes failed."""

    level: str
    start: int
    count: int
    reached: int
    """Episodes that passed through the bucket or ended in it."""
    causes: dict[str, int] = field(hash=False)

    @property
    def failure_rate(self) -> float:
        return self.count / self.reached

    @property
    def is_wall(self) -> bool:
        """Whether many episodes got here, and hardly any passed."""
        return self.count >= _FEWEST_AT_WALL and self.failure_rate >= _WALL_FAILURE_RATE


def is_near(place: Place, level: str, start: float) -> bool:
    """Return whether a position is so near a place that it counts as the same obstacle."""
    return level == place[0] and abs(start - place[1]) <= _SAME_PLACE_BUCKETS * (place[2] - place[1])


@dataclass(frozen=True)
class HotspotTally:
    """Finds hotspots from the number of episodes that ended in each way."""

    bucket_size: int
    good_outcomes: Collection[str]
    endings: list[tuple[Ending, int]]

    def reached(self, level: str, start: int) -> int:
        """Count the episodes that passed through a bucket or ended in it, hotspot or not."""
        bucket = start // self.bucket_size
        return sum(
            count
            for (its_level, _, begin, end, furthest), count in self.endings
            if its_level == level and min(begin, end) <= bucket <= max(begin, end, furthest)
        )

    def hotspots(self) -> list[Hotspot]:
        """Return every bucket with a failure, most frequent first."""
        causes: defaultdict[tuple[str, float], Counter[str]] = defaultdict(Counter)
        # Per level, how the number of episodes that reached a bucket differs from the bucket before.
        changes: defaultdict[str, Counter[float]] = defaultdict(Counter)
        for (level, outcome, start, end, furthest), count in self.endings:
            changes[level][min(start, end)] += count
            changes[level][max(furthest, end, start) + 1] -= count
            if outcome not in self.good_outcomes:
                causes[level, end][outcome] += count
                changes[level][end] += 0  # so that the loop below visits this bucket

        found = []
        for level, level_changes in changes.items():
            reached = 0
            for bucket, change in sorted(level_changes.items()):
                reached += change
                if here := causes.get((level, bucket)):
                    found.append(
                        Hotspot(
                            level,
                            int(bucket) * self.bucket_size,
                            here.total(),
                            reached,
                            dict(here.most_common()),
                        )
                    )
        return sorted(found, key=lambda spot: (-spot.count, spot.level, spot.start))
