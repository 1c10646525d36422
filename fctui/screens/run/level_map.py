"""The map screen: a level's picture, with its hotspots beneath."""

from functools import partial
from pathlib import Path
from typing import ClassVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from fctui.core.analysis.hotspots import Hotspot
from fctui.core.runs.requests import Practise
from fctui.core.runs.run_list import RunInfo
from fctui.screens.actions.hotspot_actions import HotspotActions
from fctui.screens.navigation import open_screen
from fctui.widgets.base.bars import KeyBar, TitleBar
from fctui.widgets.base.keys import cycled, named_key
from fctui.widgets.base.poller import Poller
from fctui.widgets.base.spans import Line
from fctui.widgets.feeds.episode_window import PERIODS, Grouping
from fctui.widgets.feeds.run_feed import EpisodeStats, RunChanged, RunFeed
from fctui.widgets.map import level_view
from fctui.widgets.map.level_view import Heat
from fctui.widgets.map.map_feed import HeatFeed, HeatRead, PathFeed, PathsTraced, PictureDrawn, PictureFeed
from fctui.widgets.map.map_view import MapView, starts_of
from fctui.widgets.map.path_plot import path_legend

_POLL_SECONDS = 0.25


_key = partial(named_key, "map")


class LevelMapScreen(HotspotActions):
    HELP = (
        "The level is cut into equal stretches, called buckets. A bar counts the episodes that failed in one,"
        " filled by cause; its rate is their share of the episodes that got there. The heat map shows that"
        " rate over the whole run, with time running down. The picture reaches as far as the agent has."
        " A search also shows its cells, the saved states that it explores from, and ▶ at the furthest."
        " A guided run shows its route, with bars where episodes that start on it still fail. From ◀ on, the"
        " agent mostly gets through."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        _key("enter", "episodes", "List the episodes that ended here", name="open"),
        _key("right", "walk(1)", "Go from hotspot to hotspot", "hotspot", name="next", key_display="←→"),
        Binding("left", "walk(-1)", "previous hotspot", show=False, id="map.before"),
        _key("up", "rank(-1)", "Go to the next worse hotspot", "worse", name="worse", show=False),
        _key("down", "rank(1)", "Go to the next milder one", "milder", name="milder", show=False),
        _key("h,tab", "heat", "Show the heat map over time, or the bars", "heat map"),
        _key("t", "paths", "Trace episodes that failed here and that passed, and the route"),
        _key("plus,equals_sign", "zoom(1)", "Zoom out or in", "zoom", name="zoom_in", key_display="-+"),
        Binding("minus", "zoom(-1)", "zoom out", show=False, id="map.zoom_out"),
        _key("l", "level(1)", "Show the next level", "level", name="level"),
        Binding("L", "level(-1)", show=False),
        *HotspotActions.LATER_BINDINGS,
        _key("w", "window(1)", "Count more episodes, or the last minutes", "period", name="window"),
        Binding("W", "window(-1)", show=False),
        _key("b", "bucket(1)", "Widen the buckets; B narrows them", "buckets", name="bucket"),
        Binding("B", "bucket(-1)", show=False),
    ]

    def __init__(
        self, runs_dir: Path, info: RunInfo, level: str | None = None, position: float | None = None
    ) -> None:
        super().__init__(runs_dir, info)
        self._level, self._position = level, position
        self._feed = RunFeed(info.run, self.post_message)
        self._feed.grouping = Grouping(PERIODS[2])
        self._heat_feed = HeatFeed(self._feed, self.post_message)
        self._picture_feed = PictureFeed(self._feed, self.post_message)
        self._path_feed = PathFeed(self._feed, self.post_message)
        self._shows_paths = False
        self._traced: PathsTraced | None = None
        self._has_pictures = bool(info.ours and (trainer := self.current_trainer) and trainer.level_map)
        self._pictures: dict[str, PictureDrawn] = {}
        self._stats: EpisodeStats | None = None
        self._waiting = "Reading the episodes…"
        self._shows_heat = False
        self._follows_search = level is None or len(info.config.levels if info.config else ()) <= 1
        """Whether the view moves with a search's frontier. It stops once the user moves it."""
        self._heat_read: HeatRead | None = None
        self._title_bar, self._map = TitleBar(), MapView()
        polls = (self._poll, self._picture_feed.poll, self._path_feed.poll)
        self._pollers = [Poller(poll, _POLL_SECONDS) for poll in polls]

    def compose(self) -> ComposeResult:
        yield from (
            self._title_bar,
            self._map,
            KeyBar("app.back", "episodes", "walk", "guide", "solve", "paths", "practise", "heat", "replay"),
        )

    def on_mount(self) -> None:
        for poller in self._pollers:
            poller.start(self)

    def on_run_changed(self, message: RunChanged) -> None:
        before = self._conditions
        self._stats = message.stats or self._stats
        self._waiting = message.reading.problem or self._waiting
        self.make_current(message.info)
        if (stats := self._stats) and stats.furthest:
            if self._follows_search and (searching := stats.frontier.searching) is not None:
                cells = stats.frontier.cells.get(searching, [])
                self._level, self._position = searching, max(cells, default=(0, 0))[0]
            if self._level not in stats.furthest:
                spot = level_view.worst(stats.window.hotspots)
                self._level = spot.level if spot else next(iter(stats.furthest))
            if self._position is None and (spot := level_view.worst(self._spots)):
                self._position = spot.start
        if before != self._conditions:
            self.refresh_bindings()
        self._draw()

    def on_heat_read(self, message: HeatRead) -> None:
        self._heat_read = message
        self._draw()

    def on_paths_traced(self, message: PathsTraced) -> None:
        self._traced = message
        self._draw()

    def on_picture_drawn(self, message: PictureDrawn) -> None:
        self._pictures[message.level] = message
        self._draw()

    def on_click(self, click: events.Click) -> None:
        position, starts = self._map.position_at(click.screen_x), starts_of(self._spots, self._heat)
        if position is not None and starts and 0 < click.screen_y < self.size.height - 1:
            self._go_to(min(starts, key=lambda start: abs(start - position)))

    @property
    def chosen_level(self) -> str | None:
        return self._level if len(self._levels) > 1 else None

    @property
    def place(self) -> Practise | None:
        if self._stats is None or self._position is None or self._level is None:
            return None
        size = self._stats.bucket_size
        return Practise(self._level, start := int(self._position // size) * size, start + size)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "episodes" and self._stats and not self._stats.terms.learns:
            return False
        if action == "paths":
            trainer = self.current_trainer
            return bool(trainer and trainer.paths and self.info.ours and self.place)
        if action in ("episodes", "walk", "rank"):
            return self.place is not None
        return len(self._levels) > 1 if action == "level" else super().check_action(action, parameters)

    def action_episodes(self) -> None:
        if place := self.place:
            open_screen(self.app, "episodes", self.runs_dir, self.info, place)

    def action_walk(self, direction: int) -> None:
        here, starts = self.place.start if self.place else 0, starts_of(self._spots, self._heat)
        ahead = [start for start in starts[::direction] if (start - here) * direction > 0]
        self._go_to(next(iter(ahead), here))

    def action_rank(self, step: int) -> None:
        if (ranked := [spot.start for spot in self._spots]) and (place := self.place):
            rank = ranked.index(place.start) + step if place.start in ranked else 0
            self._go_to(ranked[max(0, min(rank, len(ranked) - 1))])

    def action_zoom(self, step: int) -> None:
        self._map.camera.zoom(step)
        self._draw()

    def action_heat(self) -> None:
        self._shows_heat, self._shows_paths = not self._shows_heat, False
        self._draw()

    def action_paths(self) -> None:
        self._shows_heat, self._shows_paths = False, not self._shows_paths
        self._draw()

    def action_level(self, step: int) -> None:
        self._level, self._follows_search = cycled(self._levels, self._level, step), False
        spot = level_view.worst(self._spots)
        self._position = spot.start if spot else None
        self.refresh_bindings()
        self._draw()

    def action_window(self, step: int) -> None:
        self._group_by(self._feed.grouping.with_period(step, timed=self.info.ours))

    def action_bucket(self, step: int) -> None:
        self._group_by(self._feed.grouping.with_buckets(step))

    @property
    def _levels(self) -> list[str]:
        return list(self._stats.furthest) if self._stats else []

    @property
    def _spots(self) -> list[Hotspot]:
        return self._stats.spots_in(self._level) if self._stats else []

    @property
    def _heat(self) -> Heat | None:
        """None while bars are shown, and empty until it is read for this level and bucket size."""
        if not self._shows_heat:
            return None
        read, stats = self._heat_read, self._stats
        return read.heat if read and stats and read.wanted[:2] == (self._level, stats.bucket_size) else []

    @property
    def _conditions(self) -> object:
        return len(self._levels), self.place is None, self.info.status.live, self.can_guide

    def _go_to(self, position: int) -> None:
        self._position, self._follows_search = position, False
        self._draw()

    def _group_by(self, grouping: Grouping) -> None:
        self._feed.grouping = grouping
        self._pollers[0].wake()

    def _poll(self) -> bool:
        if not (more := self._feed.poll()):
            self._heat_feed.poll()
        return more

    @on(events.Resize)
    def _draw(self) -> None:
        stats, level, name = self._stats, self._level or "", self.info.run.name
        if self.info.config is None or stats is None or level not in stats.furthest:
            waiting = "The places where episodes fail will show here." if stats else self._waiting
            self._title_bar.show(name, "map")
            self._map.show_notice(waiting if self.info.config else f"✗ {self.info.status.cause}")
            return
        drawn, chosen = self._pictures.get(level), self.place.start if self.place else None
        picture = drawn.picture if drawn else None
        last_line, paths = self._last_line(stats, drawn), None
        place = self.place if self._shows_paths else None
        self._path_feed.wanted = (place.level, place.start, place.stop) if place else None
        if place and (traced := self._traced) and traced.place == self._path_feed.wanted:
            paths = traced.paths
            last_line = [(f"No paths: {traced.problem}", "muted")] if traced.problem else path_legend(paths)
        elif place:
            last_line, paths = [("Replaying episodes…", "muted")], []
        if rows := self._map.show(stats, level, chosen, self._heat, picture, last_line, paths):
            self._request(level, stats, rows)
        period = "over the whole run" if self._shows_heat else stats.period.label
        subject = f"map of {level}{stats.place_of(level)}" if level else "map"
        self._title_bar.show(name, subject, [(period, "muted")])

    def _last_line(self, stats: EpisodeStats, drawn: PictureDrawn | None) -> Line:
        if self._shows_heat:
            return level_view.heat_legend()
        if self._has_pictures and not (drawn and drawn.picture):
            return [
                (f"No picture: {drawn.problem}" if drawn and drawn.problem else "Drawing the level…", "muted")
            ]
        if cells := stats.frontier.cells.get(self._level or ""):
            total, frontier = sum(count for _, count in cells), max(cells)[0]
            return [(f"{total:,} cells, ▶ frontier at {stats.terms.axis} {frontier:,.0f}", "muted")]
        if guided := stats.guidance.get(self._level or ""):
            return [(f"{stats.buckets}; {level_view.describe_route(guided, stats.terms)}", "muted")]
        return [("; ".join(filter(None, (stats.buckets, stats.hotspot_note("also counts")))), "muted")]

    def _request(self, level: str, stats: EpisodeStats, rows: int) -> None:
        heat = (level, stats.bucket_size, rows) if self._shows_heat else None
        picture = (level, stats.furthest[level]) if self._has_pictures else None
        if (heat, picture) != (self._heat_feed.wanted, self._picture_feed.wanted):
            self._heat_feed.wanted, self._picture_feed.wanted = heat, picture
            for poller in self._pollers:
                poller.wake()
