"""Curves and hotspots from a run's episode log, kept up to date as the log grows."""

import heapq
import math
import time
import zlib
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, groupby, islice, pairwise
from pathlib import Path
from typing import Literal, Self

import msgspec

from fctui.core.analysis.hotspots import Ending, Hotspot, HotspotTally
from fctui.core.base.confidence import Z_95
from fctui.core.base.files import open_file, own_folder, replacing
from fctui.core.base.tail import CHUNK_BYTES, Bookmark, Tail
from fctui.core.runs.episodes import Episode, EpisodeParser, plain_word
from fctui.core.runs.folder import Run
from fctui.core.runs.foreign import foreign_adapter

Column = Literal["max_pos", "reward", "success"]

CACHED_FROM = 20_000
"""The cache is written once it lacks this many records, and at least a tenth of the log."""
_EPISODES_PER_POINT, _POINTS_OF_A_SHORT_LOG = 32, 12
_SEEK_POINTS_PER_DOUBLING = 2000
_MAX_HEADER_BYTES = 32 << 20

BucketCounts = dict[tuple[int, int, int, int], int]
"""Numbers of episodes by their kind's code and the buckets of their start, end and furthest position."""


class Kind(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The text of an episode, which a table's row holds as one code."""

    level: str
    outcome: str
    hotspot_cause: str
    stagnation_cause: str
    placed: bool
    restart: bool


class _CacheHeader(msgspec.Struct):
    """The state of a `History`, apart from its rows.

    A cache file holds a signature, this header's length, the header, the rows of each table, and a checksum.
    """

    good_outcomes: list[str]
    bookmark: Bookmark
    seek_points: list[Bookmark]
    attempt: int
    kinds: list[Kind]
    furthest: dict[str, float]
    totals: dict[int, tuple[tuple[int, int], BucketCounts]]
    table_bytes: list[int]


@dataclass(frozen=True)
class Window:
    """A summary of the latest episodes."""

    episodes: int
    hotspots: list[Hotspot]
    endings: dict[str, int]
    """Episodes by outcome, most frequent first."""
    stagnation: dict[str, int]
    """Episodes that ended by stagnation, by cause, most frequent first."""
    mean_max_pos: float | None
    restarts: int
    """Episodes that began at a restart point. Only `hotspots` counts them."""
    reached: Callable[[str, int], int] = field(default=lambda _level, _start: 0, compare=False)
    """Return how many episodes reached a bucket, given its level and its start."""


@dataclass(frozen=True)
class Score:
    """The means of some episodes that began at a level's start."""

    step: int
    """The step of the last one."""
    episodes: int
    success: float
    max_pos: float
    max_pos_error: float = 0.0
    """The standard error of `max_pos`."""

    def noise_with(self, other: "Score") -> tuple[float, float]:
        """Return the gaps in `success` and in `max_pos` that chance explains, at 95%."""
        success = math.sqrt(sum(s.success * (1 - s.success) / s.episodes for s in (self, other)))
        return Z_95 * success, Z_95 * math.hypot(self.max_pos_error, other.max_pos_error)


def episode_tail(log: Path, on_restart: Callable[[], None] = lambda: None) -> Tail[Episode]:
    """Follow an episode log, ours or another program's."""
    parser = EpisodeParser(foreign_adapter().episode_type)
    return Tail(log, parser.parse_line, on_restart, parser.parse_lines)


class History:
    """The episodes of a log, which `update` reads as it grows. Not thread-safe.

    A resume goes back to a checkpoint. Episodes logged after that checkpoint stay in the file but are
    dropped here, so that the run has one curve. Episodes that began at a restart point count only
    towards hotspots, and only in the buckets that they entered.
    """

    def __init__(
        self, log: Path, good_outcomes: Collection[str] = ("clear",), cache: Path | None = None
    ) -> None:
        self._good_outcomes = sorted(map(plain_word, good_outcomes))
        self._cache = cache
        self._tail = episode_tail(log, self._clear)
        self.version = 0
        """Rises whenever the contents change."""
        self._clear()
        if cache and not self._load(cache):
            self._clear()

    @classmethod
    def of(cls, run: Run, good_outcomes: Collection[str], *, may_write: bool) -> Self:
        """Open a run's history; `update` reads it. Without `may_write` it uses no cache."""
        return cls(run.episode_log, good_outcomes, run.cache / "history" if may_write else None)

    def _clear(self) -> None:
        from fctui.core.analysis.episode_table import EpisodeTable  # NumPy loads after the first screen

        self.version += 1
        self.furthest: dict[str, float] = {}
        """The furthest position ever reached in each level, in order of first appearance."""
        self._attempt = self._cached_records = 0
        self._codes: dict[Kind, int] = {}
        self._starts, self._restarts = self._tables = EpisodeTable(), EpisodeTable()
        self._seek_points = [Bookmark()]
        self._totals: dict[int, tuple[tuple[int, int], BucketCounts]] = {}
        """By bucket size: how many rows of each table were counted so far, and the counts."""

    def __len__(self) -> int:
        return len(self._starts)

    @property
    def broken_lines(self) -> int:
        return self._tail.broken

    def update(self, budget_seconds: float = math.inf) -> bool:
        """Read what was added to the log. Return False if the budget ran out first: call again."""
        deadline = time.monotonic() + budget_seconds
        for episodes in self._tail.read():
            self.version += 1
            self._take(episodes, self._tail.records - len(episodes))
            mark = self._tail.bookmark()
            last = self._seek_points[-1].offset
            if mark and mark.offset - last >= max(2 * CHUNK_BYTES, last // _SEEK_POINTS_PER_DOUBLING):
                self._seek_points.append(Bookmark(mark.offset, mark.records))
            if time.monotonic() > deadline:
                return False
        return True

    def _take(self, episodes: list[Episode], first_record: int) -> None:
        """Add episodes. The first one of a new attempt drops those that the resume undid."""
        begin = 0
        for index, episode in enumerate(episodes):
            if episode.attempt > self._attempt:
                self._append(episodes[begin:index], first_record + begin)
                if self._attempt:  # another program's episodes have no attempt, and are never undone
                    kept = episode.timesteps - 1 if episode.resumed_from is None else episode.resumed_from
                    for table in self._tables:
                        table.drop_after(kept)
                    self._totals.clear()
                self._attempt, begin = episode.attempt, index
        self._append(episodes[begin:], first_record + begin)

    def _append(self, episodes: list[Episode], first_record: int) -> None:
        furthest, codes, good_outcomes = self.furthest, self._codes, self._good_outcomes
        starts: list[tuple[float, ...]] = []
        restarts: list[tuple[float, ...]] = []
        for record, e in enumerate(episodes, first_record):
            if e.max_pos > furthest.setdefault(e.level, 0.0):
                furthest[e.level] = e.max_pos
            restart = e.start != "level"
            stagnation_cause = e.cause if e.outcome == "stagnation" else ""
            kind = Kind(e.level, e.outcome, e.hotspot_cause, stagnation_cause, e.placed, restart)
            (restarts if restart else starts).append(
                (
                    e.timesteps,
                    e.time,
                    e.episode_reward if e.rewarded else math.nan,
                    record,
                    codes.setdefault(kind, len(codes)),
                    e.start_pos,
                    e.failed_at,
                    e.max_pos if e.placed else math.nan,
                    e.outcome in good_outcomes,
                )
            )
        self._starts.append(starts)
        self._restarts.append(restarts)

    def window(
        self, bucket_size: int, *, episodes: int | None = None, seconds: float | None = None
    ) -> Window:
        """Summarise the last `episodes`, or the last `seconds` of the log, or else all of it."""
        starts, restarts = self._tables
        first = first_restart = 0
        if episodes is not None:
            first = max(0, len(starts) - episodes)
        elif seconds is not None and starts:
            first = starts.count_up_to("time", starts.value("time", -1) - seconds, inclusive=False)
        if first:
            first_restart = restarts.count_up_to("timesteps", starts.value("timesteps", first - 1))
            counts = self._count(bucket_size, (first, first_restart), (len(starts), len(restarts)))
        else:
            counts = self._count_all(bucket_size)
        kinds, endings, stagnation = list(self._codes), Counter[str](), Counter[str]()
        for (code, *_), count in counts.items():
            if not (kind := kinds[code]).restart:
                endings[kind.outcome] += count
                if kind.stagnation_cause:
                    stagnation[kind.stagnation_cause] += count
        tally = self._tally(counts, bucket_size)
        return Window(
            episodes=len(starts) - first,
            hotspots=tally.hotspots(),
            endings=dict(endings.most_common()),
            stagnation=dict(stagnation.most_common()),
            mean_max_pos=starts.mean("max_pos", first, len(starts))[0],
            restarts=len(restarts) - first_restart,
            reached=tally.reached,
        )

    def _count(self, bucket_size: int, begins: Iterable[int], ends: Iterable[int]) -> BucketCounts:
        """Count a range of rows of each table by bucket."""
        spans = zip(self._tables, begins, ends, strict=True)
        return sum((table.bucket_counts(bucket_size, begin, end) for table, begin, end in spans), Counter())

    def _count_all(self, bucket_size: int) -> BucketCounts:
        """Count the whole log by bucket. The result is kept, so a later call reads only the new rows."""
        begins, counted = self._totals.get(bucket_size, ((0, 0), {}))
        ends, counts = (len(self._starts), len(self._restarts)), Counter(counted)
        counts.update(self._count(bucket_size, begins, ends))
        self._totals[bucket_size] = ends, counts
        return counts

    def _tally(self, counts: BucketCounts, bucket_size: int) -> HotspotTally:
        kinds = list(self._codes)
        endings: list[tuple[Ending, int]] = [
            ((kinds[code].level, kinds[code].hotspot_cause, start, end, furthest), count)
            for (code, start, end, furthest), count in counts.items()
            if kinds[code].placed
        ]
        return HotspotTally(bucket_size, self._good_outcomes, endings)

    def curve(self, column: Column, points: int) -> list[tuple[int, float]]:
        """Return (timesteps, mean) for up to `points` equal intervals of training.

        An interval with few episodes joins its neighbour. Environments that start together end their short,
        failed episodes first, and alone those would draw a fall that never happened.
        """
        table, edges = self._starts, [0]
        if not table:
            return []
        least = max(1, min(_EPISODES_PER_POINT, len(table) // _POINTS_OF_A_SHORT_LOG))
        for limit in interval_ends(*self.step_range, points):
            if edges[-1] + least <= (edge := table.count_up_to("timesteps", limit)) <= len(table) - least:
                edges.append(edge)
        return [
            (table.value("timesteps", end - 1), mean)
            for begin, end in pairwise([*edges, len(table)])
            if (mean := table.mean(column, begin, end)[0]) is not None
        ]

    def recent_mean(self, column: Column, episodes: int) -> tuple[float | None, int]:
        """Return the mean over the last `episodes`, and how many of them had a value."""
        return self._starts.mean(column, max(0, len(self) - episodes), len(self))

    @property
    def step_range(self) -> tuple[int, int]:
        """The steps of the first and the last episode."""
        table = self._starts
        return (table.value("timesteps", 0), table.value("timesteps", -1)) if table else (0, 0)

    def step_at(self, clock_time: float) -> int:
        """Return the step of the last episode that had ended by then."""
        count = self._starts.count_up_to("time", clock_time)
        return self._starts.value("timesteps", count - 1) if count else 0

    def score(self, after: float = -1, last: float = math.inf, most: int = 200) -> Score:
        """Score the `most` latest episodes that ended after step `after`, and by step `last`."""
        begin, end = (self._starts.count_up_to("timesteps", step) for step in (after, last))
        if end <= begin:
            return Score(0, 0, 0.0, 0.0)
        rows = self._starts.rows(max(begin, end - most), end)
        placed = rows["max_pos"][rows["max_pos"] > -math.inf].astype(float)  # without NaN
        mean, error = (placed.mean(), placed.std() / len(placed) ** 0.5) if len(placed) else (0, 0)
        success = rows["success"].mean(dtype=float)
        return Score(int(rows["timesteps"][-1]), len(rows), float(success), float(mean), float(error))

    def hotspots(self, bucket_size: int, after: float, last: float, most: int) -> list[Hotspot]:
        """Return the hotspots of the episodes that `score` takes, and of the restarts among them."""
        begin, end = (self._starts.count_up_to("timesteps", step) for step in (after, last))
        if end - most > begin:
            after = self._starts.value("timesteps", end - most - 1)
        begins, ends = ([t.count_up_to("timesteps", step) for t in self._tables] for step in (after, last))
        return self._tally(self._count(bucket_size, begins, ends), bucket_size).hotspots()

    def heat(self, level: str, bucket_size: int, slices: int) -> list[tuple[int, list[Hotspot]]]:
        """Return the last step and a level's hotspots for each of `slices` equal intervals of training."""
        steps = [table.value("timesteps", row) for table in self._tables if table for row in (0, -1)]
        if not steps:
            return []
        heat, begins = [], [0, 0]
        for last in interval_ends(min(steps), max(steps), slices):
            ends = [table.count_up_to("timesteps", last) for table in self._tables]
            spots = self._tally(self._count(bucket_size, begins, ends), bucket_size).hotspots()
            heat.append((last, [spot for spot in spots if spot.level == level]))
            begins = ends
        return heat

    def ended_in(self, level: str, start: float, stop: float, limit: int) -> list[Episode]:
        """Return the latest episodes that failed from `start` up to `stop`, restarts too, newest first."""
        wanted = [
            code
            for kind, code in self._codes.items()
            if kind.level == level and kind.placed and kind.outcome not in self._good_outcomes
        ]
        found = heapq.merge(*(t.records_ending_in(wanted, start, stop) for t in self._tables), reverse=True)
        return self._read_records(sorted(islice(found, limit)))[::-1]

    def latest(self, count: int) -> list[Episode]:
        """Return the last episodes that began at a level's start, oldest first."""
        return self._read_records(self._starts.rows(max(0, len(self) - count), len(self))["record"].tolist())

    def _read_records(self, numbers: list[int]) -> list[Episode]:
        """Parse these records from the log again, starting at the seek point before each."""
        found: list[Episode] = []
        firsts = [mark.records for mark in self._seek_points]
        for index, group in groupby(numbers, lambda number: bisect_right(firsts, number) - 1):
            tail, near = episode_tail(self._tail.path), list(group)
            tail.go_to(self._seek_points[index])
            for episodes in tail.read():
                first = tail.records - len(episodes)
                found += [episodes[number - first] for number in near if first <= number < tail.records]
                if tail.records > near[-1]:
                    break
        return found

    def keep(self, bucket_size: int) -> None:
        """Write the cache if enough is new. It includes the whole log's counts for `bucket_size`."""
        new = self._tail.records - self._cached_records
        bookmark = self._tail.bookmark()
        if self._cache is None or bookmark is None or new < max(CACHED_FROM, self._cached_records // 10):
            return
        self._cached_records = bookmark.records
        self._count_all(bucket_size)
        header = _CacheHeader(
            good_outcomes=self._good_outcomes,
            bookmark=bookmark,
            seek_points=self._seek_points,
            attempt=self._attempt,
            kinds=list(self._codes),
            furthest=self.furthest,
            totals=self._totals,
            table_bytes=[table.nbytes for table in self._tables],
        )
        with suppress(OSError, OverflowError):  # a read-only run does without a cache
            own_folder(self._cache.parent)
            encoded = msgspec.msgpack.encode(header)
            with replacing(self._cache) as temporary, temporary.open("xb") as file:
                file.write(self._signature() + len(encoded).to_bytes(4) + encoded)
                checksum = zlib.crc32(encoded)
                for block in chain(self._starts.blocks(), self._restarts.blocks()):
                    file.write(block.data)
                    checksum = zlib.crc32(block.data, checksum)
                file.write(checksum.to_bytes(4))

    def _load(self, cache: Path) -> bool:
        """Restore the cached state. Return False, leaving the tables unusable, if there is no intact cache.

        The first `update` starts over if the log was rewritten since.
        """
        try:
            with open_file(cache) as file:
                if file.readline(100) != self._signature():
                    return False
                encoded = file.read(min(_MAX_HEADER_BYTES, int.from_bytes(file.read(4))))
                header, checksum = msgspec.msgpack.decode(encoded, type=_CacheHeader), zlib.crc32(encoded)
                for table, size in zip(self._tables, header.table_bytes, strict=True):
                    while data := file.read(min(CHUNK_BYTES, size - table.nbytes)):
                        table.append_bytes(data)
                        checksum = zlib.crc32(data, checksum)
                if file.read(5) != checksum.to_bytes(4) or header.good_outcomes != self._good_outcomes:
                    return False
        except (OSError, ValueError):
            return False
        self._tail.go_to(header.bookmark)
        self._cached_records, self._attempt = header.bookmark.records, header.attempt
        self._seek_points, self.furthest, self._totals = header.seek_points, header.furthest, header.totals
        self._codes = {kind: code for code, kind in enumerate(header.kinds)}
        return True

    def _signature(self) -> bytes:
        """Name the log's inode, so that a cache that came with someone else's folder is never trusted."""
        return f"fctui history 5 {self._tail.path.stat().st_ino}\n".encode()


def interval_ends(first: int, last: int, count: int) -> list[int]:
    """Return the last step of each of `count` equal intervals."""
    return [first + (last - first) * (n + 1) // count for n in range(count)]
