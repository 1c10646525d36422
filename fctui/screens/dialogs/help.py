"""The help dialog, which lists the keys of the screen beneath it."""

from typing import ClassVar

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widgets import Static

from fctui.screens.dialogs.dialog import Dialog
from fctui.widgets.terminal.textual_internals import bindings_of


def _explained_bindings(screen: Screen[object]) -> list[Binding]:
    """Return one binding for each documented action, whether or not it applies now."""
    explained: dict[str, Binding] = {}
    for node in filter(None, (screen.focused, screen, screen.app)):
        # Those with an id come first, so that quitting is explained by our key and not by Textual's.
        for binding in sorted(bindings_of(node), key=lambda binding: binding.id is None):
            if binding.tooltip and (binding.id or type(node).__module__.startswith("fctui.")):
                explained.setdefault(binding.action, binding)
    return list(explained.values())


class HelpScreen(Dialog[None]):
    FRAME = VerticalScroll
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,f1,q,enter", "dismiss")]

    def __init__(self, screen: Screen[object]) -> None:
        super().__init__("Help", "dim keys do not apply now · ↑↓ scroll · Esc closes")
        self._about = screen.HELP or ""
        self._explained = _explained_bindings(screen)
        self._active = {each.binding.action for each in screen.active_bindings.values() if each.enabled}

    def contents(self) -> ComposeResult:
        keys = Table.grid(padding=(0, 2))
        keys.add_column(justify="right", style=f"bold {self.app.theme_variables['primary']}")
        for binding in self._explained:
            style = "" if binding.action in self._active else "dim"
            keys.add_row(Text(self.app.get_key_display(binding)), Text(binding.tooltip), style=style)
        yield Static(keys)
        yield Static(self._about, markup=False, classes="about")
