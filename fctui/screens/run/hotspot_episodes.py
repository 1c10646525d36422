"""The training episodes that ended in one hotspot."""

import asyncio
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual import events, on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from fctui.core.base.errors import FctuiError, cause_of
from fctui.core.base.text import short_count
from fctui.core.runs.episodes import Episode
from fctui.core.runs.labels import Terms, terms_for
from fctui.core.runs.requests import Practise
from fctui.core.runs.run_list import RunInfo
from fctui.screens.actions.hotspot_actions import HotspotActions
from fctui.widgets.base.bars import KeyBar, TitleBar
from fctui.widgets.base.keys import named_key
from fctui.widgets.base.row_list import RowList
from fctui.widgets.base.spans import Line, fit
from fctui.widgets.base.status_styles import outcome_mark
from fctui.widgets.base.toasts import report
from fctui.widgets.feeds.run_feed import RunFeed

LATEST = 200


_key = partial(named_key, "episodes")


class _EpisodeList(RowList[Episode], can_focus=False):
    def __init__(self, terms: Terms) -> None:
        super().__init__("Reading the episodes…", classes="")
        self.terms = terms

    def rows(self, items: list[Episode], width: int) -> tuple[str, list[Line]]:
        heading = (
            f"{'episode':>8}{'at step':>9}    {'cause':<16}{'from':>8}{'ended':>7}{'steps':>7}{'reward':>9}"
        )
        return heading, [self._row(episode) for episode in items]

    def _row(self, episode: Episode) -> Line:
        origin = "start" if episode.start == "level" else f"{episode.start_pos:.0f}"
        numbers = f"{episode.end_pos:>7.0f}{episode.episode_length:>7.0f}{episode.episode_reward:>9.1f}"
        return [
            (f"{episode.id or '–':>8}{short_count(episode.timesteps):>9}  ", ""),
            outcome_mark(episode.hotspot_cause, self.terms),
            (f" {fit(self.terms.label(episode.cause), 16)}{origin:>8}{numbers}", ""),
        ]


class HotspotEpisodesScreen(HotspotActions):
    HELP = (
        f"The latest {LATEST} episodes that failed here, as they were when you opened the list. Each"
        " plays as it went in training, from two seconds before its end; you can rewind, and take over."
    )
    DEFAULT_CSS = "HotspotEpisodesScreen RowList { height: 1fr; padding: 0 1; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        _key("enter", "play", "Watch how this episode ended"),
        _key("down,j", "move(1)", "Choose an episode", "choose", name="older", key_display="↑↓"),
        Binding("up,k", "move(-1)", "newer", show=False, id="episodes.newer"),
        Binding("pagedown", "move(15)", show=False),
        Binding("pageup", "move(-15)", show=False),
        Binding("end,G", f"move({LATEST})", show=False),
        Binding("home", f"move(-{LATEST})", show=False),
        _key("R,f5", "read", "List the latest episodes again", "refresh", name="refresh"),
        *HotspotActions.LATER_BINDINGS,
    ]

    def __init__(self, runs_dir: Path, info: RunInfo, place: Practise) -> None:
        super().__init__(runs_dir, info)
        self._place, self._list = place, _EpisodeList(terms_for(info.config))

    @property
    def place(self) -> Practise:
        return self._place

    def compose(self) -> ComposeResult:
        place = self._place
        where = f"{place.level} {self._list.terms.axis} {place.start}–{place.stop - 1}".strip()
        yield from (
            TitleBar(self.info.run.name, f"episodes that ended at {where}"),
            self._list,
            KeyBar("app.back", "play", "move"),
        )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("play", "move"):
            return bool(self._list.items)
        return super().check_action(action, parameters)

    @on(events.Mount)
    @work(group="read", exclusive=True)
    async def action_read(self) -> None:
        try:
            episodes, cause = await asyncio.to_thread(self._ended_here), "No episode has failed here."
        except (FctuiError, OSError) as error:
            episodes, cause = [], cause_of(error)
        self._list.items, self._list.when_empty = episodes, cause
        self._list.select(0)
        self.refresh_bindings()

    def action_move(self, rows: int) -> None:
        self._list.action_move(rows)

    @on(RowList.Opened)
    def action_play(self) -> None:
        if self.info.ours:
            self.open_replay(episode=self._list.items[self._list.cursor].id, display="terminal")
        else:
            unrecorded = "the program that trained this run did not record its episodes"
            report(
                self.app, f"it cannot be played: {unrecorded if self.info.config else self.info.status.cause}"
            )

    def _ended_here(self) -> list[Episode]:
        with RunFeed(self.info.run, self.post_message).history() as history:
            return history.ended_in(self._place.level, self._place.start, self._place.stop, LATEST)
