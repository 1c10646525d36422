"""A dialog that searches for a way past a hotspot. Closing it ends the search."""

from collections.abc import Callable
from typing import ClassVar

from textual.binding import Binding, BindingType

from fctui.core.control.hotspot_search import HotspotAnswer, give_route, start_hotspot_search
from fctui.core.runs.folder import Run
from fctui.core.runs.requests import Practise
from fctui.core.trainers.replay_protocol import Replay
from fctui.screens.dialogs.child_dialog import ChildDialog
from fctui.widgets.base.toasts import reporting_errors, tell


class HotspotSearchDialog(ChildDialog[HotspotAnswer]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("r,enter", "replay"), Binding("g", "learn")]

    def __init__(self, run: Run, place: Practise, axis: str, play: Callable[[Replay], None]) -> None:
        where = f"{place.level} {axis} {place.start}–{place.stop - 1}".strip()
        super().__init__(
            f"Can {where} be passed?",
            "r plays the route · g teaches it to the agent · Esc closes",
            "Searching…",
            lambda: start_hotspot_search(run, place),
        )
        self._run, self._play = run, play

    def lines_of(self, answer: HotspotAnswer) -> list[str]:
        return answer.lines

    def action_replay(self) -> None:
        if self.answer:
            self._play(self.answer.replay)

    def action_learn(self) -> None:
        if self.answer:
            with reporting_errors(self.app):
                give_route(self._run, self.answer)
                tell(self.app, f"{self._run.name} learns from this route whenever it trains")
                self.dismiss()
