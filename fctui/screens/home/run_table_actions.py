"""The actions on the table of runs: mark, filter, sort, rename, compare and match."""

from functools import partial
from pathlib import Path
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widgets import Input

from fctui.core.runs import notes
from fctui.core.runs.folder import Run
from fctui.core.runs.lineage import parent_of
from fctui.core.runs.run_list import RunInfo
from fctui.core.runs.run_query import FILTER_HELP, ORDERS, chosen
from fctui.screens.actions.run_actions import RunActions
from fctui.screens.navigation import open_screen
from fctui.widgets.base.keys import cycled, named_key
from fctui.widgets.runs.runs_table import RunsTable

_key = partial(named_key, "home")


class RunTableActions(RunActions):
    DEFAULT_CSS = "RunTableActions #filter { padding: 0 2; width: 1fr; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        _key("space", "mark", "Mark the run, or unmark it"),
        _key("a", "mark_all", "Mark every listed run, or none", "mark all", show=False),
        _key("C,equals_sign", "compare", "Compare the marked runs, or this one with its parent"),
        _key("M", "match", "Play the best checkpoints of two marked runs against each other"),
        # With priority, so that what is typed straight after it already goes to the filter.
        Binding("slash", "filter", "filter", tooltip="Show only some runs", priority=True, id="home.filter"),
        _key("o", "order", "Sort by age, name, state, steps or best"),
        _key("O", "reverse", "Reverse the order", "reverse order", show=False),
        _key("R", "rename", "Rename an ended run", show=False),
        _key("escape", "clear", "Clear the filter, and then the marks", show=False),
    ]

    def __init__(self, runs_dir: Path) -> None:
        super().__init__(runs_dir)
        self._listed: list[RunInfo] = []
        self._table = RunsTable("No run matches.")
        self._filter = Input(placeholder=FILTER_HELP, compact=True, id="filter")
        self._filter.display = self._filter.cursor_blink = False
        self._order, self._reversed = "newest", False
        self._to_select: Run | None = None
        """A run to move the cursor to as soon as it is listed."""

    def on_input_submitted(self) -> None:
        self._filter.display = bool(self._filter.value.strip())
        self.set_focus(self._table)

    @property
    def chosen_runs(self) -> list[Run]:
        return list(self._table.marked) or super().chosen_runs

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        info, marked = self.current, self._table.marked
        match action:
            case "mark" | "mark_all" | "compare":
                return info is not None and bool(self._table.items)
            case "filter" | "order" | "reverse":
                return bool(self._listed) and self.focused is not self._filter
            case "rename":
                return info is not None and info.ours and not info.status.live
            case "match":
                return len(marked) == 2 and bool((trainer := self.current_trainer) and trainer.match)
            case "clear":
                return bool(marked or self._filter.display)
        return super().check_action(action, parameters)

    def action_mark(self) -> None:
        self._table.toggle_mark()
        self._mark(self._table.marked)

    def action_mark_all(self) -> None:
        shown = [info.run for info in self._table.items]
        self._mark([] if set(shown) <= set(self._table.marked) else shown)

    def action_clear(self) -> None:
        if self._filter.display:
            self._filter.value = ""
            self.on_input_submitted()
        else:
            self._mark([])

    def action_filter(self) -> None:
        self._filter.display = True
        self.set_focus(self._filter)

    def action_order(self) -> None:
        self._order, self._reversed = cycled(list(ORDERS), self._order), False
        self._show()
        self._table.select(0)

    def action_reverse(self) -> None:
        self._reversed = not self._reversed
        self._show()
        self._table.select(0)

    def action_rename(self) -> None:
        from fctui.screens.dialogs.prompt import PromptDialog

        before = self.info.run

        def follow(renamed: Run | None) -> None:
            if renamed:
                self._mark([renamed if run == before else run for run in self._table.marked])
                self._to_select = renamed
                self.reload()

        question = f"A new name for {before.name}:"
        self.app.push_screen(
            PromptDialog[Run]("Rename run", question, before.name, partial(notes.rename, before)), follow
        )

    def action_compare(self) -> None:
        runs, config = self.chosen_runs, self.info.config
        if not self._table.marked and config and (parent := parent_of(self.info.run, config)):
            runs.insert(0, parent)
        open_screen(self.app, "compare", runs)

    def action_match(self) -> None:
        from fctui.screens.dialogs.match import MatchDialog

        self.app.push_screen(MatchDialog.of_runs(*self._table.marked))

    def _show(self) -> None:
        """Draw `_listed` again."""
        raise NotImplementedError

    def _show_rows(self, infos: list[RunInfo]) -> None:
        shown = chosen(infos, self._filter.value, self._order, reverse=self._reversed)
        self._table.show(shown)
        if self._to_select and self._to_select in (runs := [info.run for info in shown]):
            self._table.select(runs.index(self._to_select))
            self._to_select = None
        if self._table.marked and (
            gone := set(self._table.marked) - {info.run for info in infos} - {self._to_select}
        ):
            self._mark([run for run in self._table.marked if run not in gone])

    def _mark(self, runs: list[Run]) -> None:
        self._table.marked = runs
        self._table.redraw()
        self._caption_table()
        self.refresh_bindings()

    def _caption_table(self) -> None:
        table, shown = self._table, len(self._table.items)
        title = "Runs" if self._order == "newest" else f"Runs by {self._order}"
        counts = {"marked": len(table.marked), "filtered out": len(self._listed) - shown}
        parts = [f"{count} {what}" for what, count in counts.items() if count > 0]
        parts.append(f"{min(table.cursor + 1, shown)} of {shown}")
        table.caption(f"{title}, reversed" if self._reversed else title, " · ".join(parts))
