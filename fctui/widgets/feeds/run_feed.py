"""Polls one run: its status, its log and statistics of its episodes."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Generic, TypeVar, get_args

from textual.message import Message

from fctui.core.analysis.diagnosis import BackgroundDiagnosis
from fctui.core.analysis.findings import findings_of, no_findings_text
from fctui.core.analysis.fixes import Finding
from fctui.core.analysis.history import Column, History, Window
from fctui.core.analysis.hotspots import Hotspot
from fctui.core.analysis.metrics import Metrics, Point
from fctui.core.analysis.run_events import RunEvent, RunEventLog
from fctui.core.base.errors import InputError, cause_of
from fctui.core.base.files import stat_or_none
from fctui.core.base.tail import Tail
from fctui.core.base.text import counted
from fctui.core.runs.folder import Run
from fctui.core.runs.frontier import Frontier, read_frontier
from fctui.core.runs.guidance import GuidedLevel, read_guidance
from fctui.core.runs.labels import Terms, terms_for
from fctui.core.runs.run_list import RunInfo, RunWatcher
from fctui.core.trainers.diagnosis_protocol import Diagnosis, Symptom
from fctui.widgets.feeds.episode_window import PERIODS, Grouping, Period

T = TypeVar("T")
Curves = dict[Column, list[tuple[int, float]]]

LOG_LINES = 5000
_LOG_LINE_BYTES = 2000
_CURVE_POINTS, _SCALAR_POINTS = 160, 256
_READ_SECONDS = 0.2
_SUMMARY_SECONDS = 0.33
_CURVE_SECONDS = 1.0
_FINDINGS_SECONDS = 2.0
_CORE_SHARE = 0.02


@dataclass(frozen=True)
class EpisodeStats:
    """Statistics of the episodes in the chosen period."""

    terms: Terms
    period: Period
    bucket_size: int
    window: Window
    furthest: dict[str, float]
    """The furthest position reached in each of the run's levels; 0 if it was not played."""
    frontier: Frontier = field(default_factory=Frontier)
    guidance: dict[str, GuidedLevel] = field(default_factory=dict)

    def spots_in(self, level: str | None) -> list[Hotspot]:
        """Return a level's hotspots, the most frequent first."""
        return [spot for spot in self.window.hotspots if spot.level == level]

    def place_of(self, level: str) -> str:
        """Return text such as " (2 of 4)" to follow the level's name, if there are several levels."""
        levels = list(self.furthest)
        return f" ({levels.index(level) + 1} of {len(levels)})" if len(levels) > 1 and level in levels else ""

    @property
    def buckets(self) -> str:
        return f"{self.terms.axis} in buckets of {self.bucket_size}"

    def hotspot_note(self, lead: str = "plus") -> str:
        """Return a note, starting with `lead`, if the hotspots count more episodes than the endings do."""
        restarts = self.window.restarts
        return f"{lead} {counted(restarts, 'episode')} that began mid-level" if restarts else ""


@dataclass(frozen=True)
class ReadProgress:
    """How far the episode log has been read."""

    episodes: int = 0
    broken_lines: int = 0
    caught_up: bool = False
    problem: str = ""


@dataclass(frozen=True)
class Diagnostics:
    """A run's scalars, events and findings."""

    scalars: dict[str, list[Point]] = field(default_factory=dict)
    """Those that the trainer wants charted, by title."""
    run_events: tuple[RunEvent, ...] = ()
    findings: list[Finding] | None = None
    """None until the logs have been read."""
    remark: str = ""
    """What to say in place of findings, or beside them while causes are being tested."""


@dataclass
class RunChanged(Message):
    feed: "RunFeed"
    info: RunInfo
    reading: ReadProgress
    stats: EpisodeStats | None
    curves: Curves
    log: tuple[str, ...]
    diagnostics: Diagnostics


# The preview and the live view share a history, so that opening a run does not read its log again.
_history_lock = threading.RLock()


@lru_cache(maxsize=2)
def _shared_history(run: Run, _run_id: str, good_outcomes: tuple[str, ...], ours: bool) -> History:
    return History.of(run, good_outcomes, may_write=ours)


@lru_cache(maxsize=16)
def _shared_diagnosis(run: Run, _run_id: str) -> BackgroundDiagnosis:
    return BackgroundDiagnosis(run)


class Throttled(Generic[T]):
    """A cached value that is recomputed when its input changes, but not too often.

    Training needs the CPU more, so the longer the computation takes, the longer the next one waits.
    """

    def __init__(self, seconds: float, value: T) -> None:
        self._seconds, self._value = seconds, value
        self._computed_for: tuple[object, object] = (None, None)
        self._due = 0.0

    def get(self, version: object, compute: Callable[[], T], *, options: object = None) -> T:
        """Return the value. A new `version` of the data waits until it is due, but new `options` do not."""
        old_version, old_options = self._computed_for
        if options != old_options or (version != old_version and time.monotonic() >= self._due):
            began = time.thread_time()
            self._computed_for, self._value = (version, options), compute()
            self._due = time.monotonic() + max(self._seconds, (time.thread_time() - began) / _CORE_SHARE)
        return self._value


class RunFeed:
    """Call `poll` from a thread; it posts a message whenever there is something new to draw."""

    def __init__(
        self,
        run: Run,
        post: Callable[[RunChanged], object],
        *,
        diagnostics: bool = False,
        tests_causes: bool = False,
    ) -> None:
        """Without `tests_causes`, findings use only a diagnosis that another feed has made."""
        self.run, self._tests_causes = run, tests_causes
        self.grouping = Grouping()
        self._post = post
        self._watcher = RunWatcher(run)
        self._log: deque[str] = deque(maxlen=LOG_LINES)
        self._log_lines: tuple[str, ...] = ()
        self._log_tail = Tail(run.train_log, _log_line, self._log.clear)
        self._episodes = Throttled(_SUMMARY_SECONDS, 0)
        self._stats = Throttled[EpisodeStats | None](_SUMMARY_SECONDS, None)
        self._curves = Throttled[Curves](_CURVE_SECONDS, {})
        self._metrics = Metrics(run.metric_log) if diagnostics else None
        self._events = RunEventLog(run.event_log)
        self._scalars = Throttled[dict[str, list[Point]]](_CURVE_SECONDS, {})
        self._findings = Throttled[tuple[list[Finding] | None, str]](_FINDINGS_SECONDS, (None, ""))
        self._posted: object = None
        self._first_read = True

    def poll(self) -> bool:
        """Read what is new. Return True if part of a log is still unread."""
        info = self._watcher.read()
        with suppress(InputError):
            for lines in self._log_tail.read():
                self._log.extend(lines)
                self._log_lines = tuple(self._log)
        try:
            with _history_lock:
                reading, stats, curves = self._read_episodes(info)
        except (InputError, OSError) as error:
            reading, stats, curves = ReadProgress(caught_up=True, problem=cause_of(error)), None, {}
        diagnostics, more = Diagnostics(), not reading.caught_up
        if self._metrics and not more:
            with suppress(InputError, OSError):
                more = not self._metrics.update(_READ_SECONDS)
                diagnostics = diagnostics if more else self._diagnostics(info, self._metrics)
        state = (info, reading, stats, curves, self._log_lines, diagnostics)
        if state != self._posted:
            self._posted = state
            self._post(RunChanged(self, *state))
        return more

    @contextmanager
    def history(self) -> Iterator[History]:
        """Lock and yield the fully read episode log. May block, and may raise InputError."""
        with _history_lock:
            history = self._history_of(self._watcher.info or self._watcher.read())
            history.update()
            yield history

    def _read_episodes(self, info: RunInfo) -> tuple[ReadProgress, EpisodeStats | None, Curves]:
        terms, history = terms_for(info.config), self._history_of(info)
        if not history.update(_READ_SECONDS):
            return ReadProgress(len(history), history.broken_lines), None, {}
        history.keep(terms.bucket_size)
        if self._first_read and not terms.learns:  # a search's latest episodes are all of one level
            self.grouping = replace(self.grouping, period=PERIODS[-1])
        self._first_read = False
        grouping, version = self.grouping, history.version
        levels = info.config.levels if info.config else []
        file = stat_or_none(self.run.guidance_file if terms.learns else self.run.frontier_file)

        def stats() -> EpisodeStats:
            of_episodes = _stats(history, terms, grouping, levels)
            if file and terms.learns:
                return replace(of_episodes, guidance=read_guidance(self.run))
            return replace(of_episodes, frontier=read_frontier(self.run)) if file else of_episodes

        return (
            ReadProgress(self._episodes.get(version, history.__len__), history.broken_lines, caught_up=True),
            self._stats.get((version, file and file.st_mtime_ns), stats, options=grouping),
            self._curves.get(version, lambda: _curves(history)),
        )

    def _diagnostics(self, info: RunInfo, metrics: Metrics) -> Diagnostics:
        terms, status = terms_for(info.config), info.status

        def scalars() -> dict[str, list[Point]]:
            logged = {title: metrics.series.get(name) for name, title in terms.curves.items()}
            return {title: series.outline(_SCALAR_POINTS) for title, series in logged.items() if series}

        with _history_lock:
            history = self._history_of(info)
            # The disk can fill, and a job can stall, with nothing new in its logs.
            tick = status.live and time.monotonic() // 10
            tests = _shared_diagnosis(self.run, info.config.id if info.config else "")
            findings = self._findings.get(
                (history.version, metrics.version, status.state, status.cause, tick),
                lambda: self._find(info, history, metrics, tests),
                options=(tests.version, tests.may_renew, len(events := self._events.read())),
            )
        return Diagnostics(self._scalars.get(metrics.version, scalars), events, *findings)

    def _find(
        self, info: RunInfo, history: History, metrics: Metrics, tests: BackgroundDiagnosis
    ) -> tuple[list[Finding], str]:
        terms, remark = terms_for(info.config), ""

        def diagnose(symptom: Symptom) -> Diagnosis | None:
            nonlocal remark
            assert info.config is not None
            known = tests.get(symptom, info.config, info.status.timesteps, may_test=self._tests_causes)
            if known is None:
                remark = "Testing possible causes…" if self._tests_causes else "Open it to test for causes"
            return known

        findings = findings_of(self.run, info.status, terms, history, metrics, diagnose)
        return findings, remark or ("" if findings else no_findings_text(terms, history))

    def _history_of(self, info: RunInfo) -> History:
        run_id = info.config.id if info.config else ""
        return _shared_history(self.run, run_id, terms_for(info.config).good_outcomes, info.ours)


def _log_line(line: bytes) -> str:
    return line[:_LOG_LINE_BYTES].decode(errors="replace").rstrip()


def _stats(history: History, terms: Terms, grouping: Grouping, levels: list[str]) -> EpisodeStats:
    bucket_size = max(1, round(terms.bucket_size * grouping.bucket_scale))
    window = history.window(bucket_size, episodes=grouping.period.episodes, seconds=grouping.period.seconds)
    period = grouping.period
    if 0 < window.episodes < (period.episodes or 0):
        period = replace(period, label=f"{period.label} ({window.episodes:,} so far)")
    return EpisodeStats(terms, period, bucket_size, window, dict.fromkeys(levels, 0.0) | history.furthest)


def _curves(history: History) -> Curves:
    return {column: history.curve(column, _CURVE_POINTS) for column in get_args(Column)}
