"""The live view of one run."""

import asyncio
from functools import partial
from pathlib import Path
from typing import ClassVar, Literal

from textual import events, on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from fctui.core.analysis.fixes import Finding, first_with_fix
from fctui.core.runs.requests import Practise
from fctui.core.runs.run_list import RunInfo
from fctui.screens.actions.run_actions import RunActions
from fctui.widgets.base.bars import KeyBar, TitleBar
from fctui.widgets.base.keys import back_key, cycled, named_key
from fctui.widgets.base.spans import Line
from fctui.widgets.base.toasts import reporting_errors, tell
from fctui.widgets.dashboard.dashboard import Dashboard
from fctui.widgets.dashboard.dashboard_layout import Page
from fctui.widgets.dashboard.findings_pane import has_problem
from fctui.widgets.feeds.run_feed import LOG_LINES

PAGES: tuple[Page, ...] = ("overview", "hotspots", "curves", "log", "metrics", "findings")
_ROOM_FOR_TABS = 110
_FIRST_KEYS = "fix turn map replay stop pause resume tune levels level bucket window"


_key = partial(named_key, "live")


class LiveRunScreen(RunActions):
    HELP = (
        "A hotspot is a stretch of a level (a bucket) where episodes fail. Its failure rate is the episodes"
        " that failed there, divided by those that got there. Hotspots and endings cover the chosen period;"
        " curves cover the whole run. Episodes that began mid-level, for practice, count only in the"
        " hotspots. On a curve's axis, Δ is a changed setting, » a resume, « a rollback and ◎ practice."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "map", "Open the map", show=False, id="live.map"),
        _key("F", "fix", "Apply the fix that the first finding offers"),
        _key("a", "practise", "Make the running job practise its worst hotspot", show=False),
        _key("o", "solve", "Search for a way past the worst hotspot", show=False),
        _key("l", "level(1)", "Show the next level's hotspots", "level", name="level"),
        Binding("L", "level(-1)", "Show the previous level", show=False, id="live.level_before"),
        _key("b", "bucket(1)", "Widen the hotspots' buckets", "buckets", name="bucket"),
        _key("B", "bucket(-1)", "Narrow the buckets", "narrower buckets", name="bucket_narrower", show=False),
        _key("w", "window(1)", "Count more episodes, or the last minutes", "period", name="window"),
        _key("W", "window(-1)", "Go back a period", "previous period", name="window_before", show=False),
        back_key("live"),
        _key("tab", "turn(1)", "Turn the page; 1 to 6 go straight to one", "page", name="next_page"),
        Binding("shift+tab", "turn(-1)", "Turn back a page", show=False, id="live.page_before"),
        *(
            Binding(str(n), f"page('{page}')", f"Turn to the {page}", show=False, id=f"live.{page}")
            for n, page in enumerate(PAGES, 1)
        ),
        _key(
            "up,k", "scroll_log(-1)", "Scroll the log; also PgUp, Home", "log back", name="log_up", show=False
        ),
        Binding("down,j", "scroll_log(1)", "Scroll the log down", show=False, id="live.log_down"),
        Binding("pageup", "scroll_log(-1, 'page')", show=False),
        Binding("pagedown", "scroll_log(1, 'page')", show=False),
        Binding("home,g", f"scroll_log(-{LOG_LINES})", show=False),
        _key("end,G", f"scroll_log({LOG_LINES})", "Follow the log", "follow log", name="log_end", show=False),
    ]

    def __init__(self, runs_dir: Path, info: RunInfo, level: str | None = None) -> None:
        super().__init__(runs_dir, info)
        self._opened_at_level = level
        self._opened_with = info
        self._page: Page = "hotspots" if level else "overview"
        self._conditions: object = None
        self._is_fixing = False
        self._title_bar = TitleBar()
        self._dashboard = Dashboard(self._page)

    def compose(self) -> ComposeResult:
        yield from (self._title_bar, self._dashboard, KeyBar(*_FIRST_KEYS.split()))

    def on_mount(self) -> None:
        self._dashboard.follow(self._opened_with)
        self._dashboard.choose_level(self._opened_at_level)
        self._show_title()

    def on_dashboard_info_changed(self, message: Dashboard.InfoChanged) -> None:
        self.make_current(message.info)
        dashboard = self._dashboard
        now = (
            len(dashboard.levels),
            dashboard.worst_place is None,
            has_problem(dashboard.findings),
            self._fix is None,
        )
        if now != self._conditions:
            self._conditions = now
            self.refresh_bindings()
            self._show_title()

    @property
    def chosen_place(self) -> tuple[str | None, int | None]:
        if level := self._dashboard.chosen_level:
            return level, None
        if self.info.status.live and (trainer := self.current_trainer) and not trainer.learns:
            return None, None  # the map then follows the search
        return place[:2] if (place := self._dashboard.worst_place) else (None, None)

    @property
    def place(self) -> Practise | None:
        return Practise(*worst) if (worst := self._dashboard.worst_place) else None

    def reload(self) -> None:
        self._dashboard.poll_now()

    def after_delete(self) -> None:
        if self.is_active:
            self.dismiss()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "fix":
            return self._fix is not None
        return (
            len(self._dashboard.levels) > 1 if action == "level" else super().check_action(action, parameters)
        )

    @property
    def _fix(self) -> Finding | None:
        """The finding whose fix is on offer. There is none while one is being applied."""
        return None if self._is_fixing else first_with_fix(self._dashboard.findings)

    @work(group="jobs")
    async def action_fix(self) -> None:
        from fctui.core.control.apply_fix import apply_fix

        if (finding := self._fix) is None:
            return
        self._is_fixing = True
        self.refresh_bindings()
        with reporting_errors(self.app):
            run = await asyncio.to_thread(apply_fix, self.info.run, finding, self.runs_dir)
            tell(self.app, f"{run.name}: {finding.advice}")
            if run != self.info.run and self.is_active:
                self.open_launched(run)
        self._is_fixing = False
        self.refresh_bindings()
        self.reload()

    def action_bucket(self, step: int) -> None:
        self._dashboard.grouping = self._dashboard.grouping.with_buckets(step)

    def action_window(self, step: int) -> None:
        self._dashboard.grouping = self._dashboard.grouping.with_period(step, timed=self._opened_with.ours)

    def action_level(self, step: int) -> None:
        self._dashboard.step_level(step)

    def action_turn(self, step: int) -> None:
        self.action_page(cycled(PAGES, self._page, step))

    def action_page(self, page: Page) -> None:
        self._page = page
        self._dashboard.turn_to(page)
        self._show_title()

    def action_scroll_log(self, amount: int, unit: Literal["line", "page"] = "line") -> None:
        if self._dashboard.log_view.display:
            self._dashboard.log_view.move(amount, unit)

    @on(events.Resize)
    def _show_title(self) -> None:
        tabs: Line = []
        for n, page in enumerate(PAGES, 1):
            alarm = page == "findings" and has_problem(self._dashboard.findings)
            name = f" {page}" if self.app.size.width >= _ROOM_FOR_TABS or alarm else ""
            tab = (f" {n}{name}!", "bold warning") if alarm else (f" {n}{name} ", "muted")
            tabs.append((f"[{n} {page}]", "bold primary") if page == self._page else tab)
        self._title_bar.show(self._opened_with.run.name, self._opened_with.subject, tabs)
