"""The widget that holds all panels of one run, and keeps them up to date."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from textual.containers import Grid
from textual.geometry import Size
from textual.message import Message
from textual.widget import Widget

from fctui.core.analysis.fixes import Finding, first_with_fix
from fctui.core.analysis.history import Column
from fctui.core.analysis.metrics import Point
from fctui.core.analysis.run_events import RunEvent
from fctui.core.runs.labels import Terms
from fctui.core.runs.run_list import RunInfo
from fctui.widgets.base.canvas import ValuePanel
from fctui.widgets.base.keys import cycled
from fctui.widgets.base.poller import Poller
from fctui.widgets.base.spans import percent
from fctui.widgets.base.status_styles import outcome_mark
from fctui.widgets.charts.chart import Chart
from fctui.widgets.charts.share_bars import Share, share_bars
from fctui.widgets.dashboard.dashboard_layout import TALL, Layout, Page, layout_of
from fctui.widgets.dashboard.findings_pane import FindingsPane, event_list
from fctui.widgets.dashboard.hotspot_panels import hotspot_ranking, hotspot_strip
from fctui.widgets.dashboard.level_grid import LevelGrid
from fctui.widgets.dashboard.log_view import LogView
from fctui.widgets.dashboard.run_summary import RunSummary
from fctui.widgets.feeds.episode_window import Grouping
from fctui.widgets.feeds.level_feed import LevelFeed, Levels
from fctui.widgets.feeds.run_feed import Curves, Diagnostics, EpisodeStats, ReadProgress, RunChanged, RunFeed

_POLL_SECONDS = 0.125
_MOST_SCALARS = 12


class Dashboard(Widget):
    @dataclass
    class InfoChanged(Message):
        info: RunInfo

    def __init__(self, page: Page) -> None:
        self._page = page
        self._feed: RunFeed | None = None
        self._poller = Poller(self._poll, _POLL_SECONDS)
        self._stats: EpisodeStats | None = None
        self.chosen_level: str | None = None
        self._level_feed = LevelFeed(self._levels_changed) if page == "preview" else None
        self._summary = RunSummary()
        self._level_grid = LevelGrid(id="levels")
        self._strip = ValuePanel[tuple[EpisodeStats, str] | None](hotspot_strip, None, "", id="strip")
        self._charts: dict[Column, Chart] = {
            "max_pos": Chart("primary", id="max_pos"),
            "reward": Chart("accent", id="reward"),
            "success": Chart("success", percent, (0, 1), id="success"),
        }
        self._ranking = ValuePanel[EpisodeStats | None](hotspot_ranking, None, "Worst hotspots", id="ranking")
        self._endings = _share_panel("Endings", "no episodes yet", id="endings")
        self._time = _share_panel("Where the time goes", "not measured", id="time")
        self.log_view = LogView(id="log")
        self._findings = FindingsPane(id="findings")
        self._events = ValuePanel[Sequence[RunEvent]](event_list, (), "Events", id="events")
        self._scalars = [
            Chart("secondary", including=(), id=f"scalar-{n}", when_empty="no scalars logged yet")
            for n in range(0 if page in ("preview", "level") else _MOST_SCALARS)
        ]
        self._diagnostics, self._first_step = Diagnostics(), 0
        self._room = Size(0, 0)
        self._layout_shown: Layout | None = None
        tables = (self._ranking, self._endings, self._time, self._events, self._findings, self.log_view)
        self._panels = (self._level_grid, self._strip, *self._charts.values(), *self._scalars, *tables)
        self._grid = Grid(*self._panels)
        super().__init__(self._summary, self._grid)

    def on_mount(self) -> None:
        self._arrange(self.app.size)
        self._poller.start(self)
        if self._level_feed:
            self._level_feed.start(self)

    def on_resize(self) -> None:
        self._arrange(self.size)

    @property
    def levels(self) -> list[str]:
        return list(self._stats.furthest) if self._stats else []

    @property
    def findings(self) -> Sequence[Finding]:
        return self._diagnostics.findings or ()

    @property
    def worst_place(self) -> tuple[str, int, int] | None:
        """The level, start and stop of a finding's place, or else of the shown level's worst hotspot."""
        if place := next((finding.place for finding in self.findings if finding.place), None):
            return place
        if (stats := self._stats) and (spots := stats.spots_in(self._level())):
            return spots[0].level, spots[0].start, spots[0].start + stats.bucket_size
        return None

    @property
    def grouping(self) -> Grouping:
        return self._feed.grouping if self._feed else Grouping()

    @grouping.setter
    def grouping(self, grouping: Grouping) -> None:
        if self._feed:
            self._feed.grouping = grouping
            self.poll_now()

    def follow(self, info: RunInfo | None) -> None:
        if info is None:
            self._feed = None
        elif self._feed is None or self._feed.run != info.run:
            is_open = self._page not in ("preview", "level")
            self._feed = RunFeed(info.run, self.post_message, diagnostics=True, tests_causes=is_open)
            self.chosen_level = None
            self._summary.show(info, ReadProgress(), None)
            self._show_stats(None)
            self._show_curves({}, None, Diagnostics(), 0)
            self.poll_now()
        if self._level_feed:
            run = info.run if info and info.has_levels else None
            self._level_feed.follow(run)
            # The runs of one campaign share their grid, which need not blink between them.
            if run is None or all(result.run != run for result in self._level_grid.results.values()):
                self._level_grid.show({})
        self._arrange(self._room)

    def poll_now(self) -> None:
        self._poller.wake()

    def turn_to(self, page: Page) -> None:
        self._page = page
        self._arrange(self._room)
        self._show_scalars()

    def step_level(self, step: int) -> None:
        if levels := self.levels:
            self.choose_level(cycled(levels, self._level(), step))

    def choose_level(self, level: str | None) -> None:
        self.chosen_level = level
        self._show_strip()

    def _levels_changed(self, levels: Levels) -> None:
        if self._feed and self._feed.run in levels.infos:
            self._level_grid.show(levels.results)
            self._arrange(self._room)

    def on_run_changed(self, message: RunChanged) -> None:
        message.stop()
        if message.feed is not self._feed:
            return
        terms = message.stats.terms if message.stats else None
        self._summary.show(message.info, message.reading, terms)
        self._time.show(
            [Share(phase, share, "secondary") for phase, share in message.info.status.time_shares.items()]
        )
        self.log_view.show(message.log)
        if message.stats is not self._stats:
            self._show_stats(message.stats)
        first_step = message.info.config.parent_timesteps if message.info.config else 0
        self._show_curves(message.curves, terms, message.diagnostics, first_step)
        self._arrange(self._room)
        self.post_message(self.InfoChanged(message.info))

    def _poll(self) -> bool:
        feed = self._feed
        return feed is not None and feed.poll()

    def _level(self) -> str:
        """Return the level that the user chose, or is being searched, or else has the most failures."""
        for level in (self.chosen_level, self._stats.frontier.searching if self._stats else None):
            if level is not None and level in self.levels:
                return level
        failures = Counter(dict.fromkeys(reversed(self.levels), 0))
        for spot in self._stats.window.hotspots if self._stats else ():
            failures[spot.level] += spot.count
        return max(failures, key=failures.__getitem__, default="")

    def _show_stats(self, stats: EpisodeStats | None) -> None:
        self._stats = stats
        self._show_strip()
        self._ranking.show(stats)
        self._ranking.caption("Worst hotspots", stats.hotspot_note() if stats else "")
        self._endings.show(_endings(stats) if stats else [])
        self._endings.caption("Endings", "from the level's start" if stats and stats.window.restarts else "")

    def _show_strip(self) -> None:
        stats, level = self._stats, self._level()
        self._strip.show((stats, level) if stats else None)
        if stats is None:
            self._strip.caption("Hotspots")
        else:
            where = f" in {level}" if level else ""
            title = f"Hotspots{where}{stats.place_of(level)} · {stats.period.label} · {stats.buckets}"
            self._strip.caption(title, stats.hotspot_note())

    def _show_curves(
        self, curves: Curves, terms: Terms | None, diagnostics: Diagnostics, first_step: int
    ) -> None:
        titles, marks = (terms or Terms()).episode_curves, diagnostics.run_events
        shown: dict[str, tuple[str, Sequence[Point]]] = {
            column: (titles[f"episodes/{column}"], curves.get(column, [])) for column in self._charts
        }
        if terms and not terms.learns:  # a search has no reward, so its first two scalars take those places
            for name, title in zip(("max_pos", "reward"), terms.curves.values(), strict=False):
                shown[name] = (title, diagnostics.scalars.get(title, []))
        for column, chart in self._charts.items():
            random = terms.random_max_pos if terms and column == "max_pos" else None
            chart.show(*shown[column], marks, first_step, random)
        self._diagnostics, self._first_step = diagnostics, first_step
        self._show_scalars()
        self._events.show(marks)
        self._findings.show(diagnostics.findings, diagnostics.remark)

    def _show_scalars(self) -> None:
        if self._page == "metrics":
            for chart, (title, points) in zip(self._scalars, self._diagnostics.scalars.items(), strict=False):
                chart.show(title, points, self._diagnostics.run_events, self._first_step)

    def _arrange(self, room: Size) -> None:
        """Show the panels that fit. This is cheap when the layout stays the same."""
        self._room = room
        layout = layout_of(
            self._page,
            *room,
            level_rows=self._level_grid.rows_needed(room.width),
            scalars=min(len(self._diagnostics.scalars), len(self._scalars)),
            event_count=len(self._diagnostics.run_events),
            finding_count=len(self.findings) + bool(first_with_fix(self.findings)),
        )
        self.set_class(room.height >= TALL and self._page not in ("preview", "level"), "-tall")
        if layout == self._layout_shown:
            return
        self._layout_shown = layout
        spans = {name: span for _, row in layout for name, span in row.items()}
        self._grid.set_styles(f"grid-rows: {' '.join(height for height, _ in layout) or '1fr'};")
        for panel in self._panels:
            panel.display = panel.id in spans
            panel.styles.column_span = spans.get(panel.id or "", 1)
        self._strip.refresh(layout=True)  # only a child's request clears the grid's cached layout


def _share_panel(title: str, when_empty: str, *, id: str) -> ValuePanel[list[Share]]:
    return ValuePanel(partial(share_bars, when_empty=when_empty), [], title, id=id)


def _endings(stats: EpisodeStats) -> list[Share]:
    """Return each outcome's share of the episodes, with stagnation broken down by reason."""
    window, label, shares = stats.window, stats.terms.label, []
    for outcome, count in window.endings.items():
        _, style = outcome_mark(outcome, stats.terms)
        shares.append(Share(label(outcome), count / window.episodes, style, count))
        if outcome == "stagnation":
            shares += [
                Share(f"  {label(why)}", n / window.episodes, style, n)
                for why, n in window.stagnation.items()
            ]
    return shares
