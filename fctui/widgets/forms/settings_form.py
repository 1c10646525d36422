"""A form generated from a trainer's settings."""

from collections.abc import Iterable, Mapping
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.containers import VerticalGroup, VerticalScroll

from fctui.core.base.errors import InputError
from fctui.core.trainers.settings import Field, Values
from fctui.widgets.base.canvas import Canvas
from fctui.widgets.base.spans import Line, fit, highlighted
from fctui.widgets.forms.setting_row import SettingRow

_TITLE_WIDTH = 14


class GroupHeading(Canvas, can_focus=True):
    """A group's title. When closed, it also shows the group's first error, changes or setting names."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,space", "fold", "open or close", tooltip="Open or close a group of settings"),
    ]

    def __init__(self, group: "SettingsGroup") -> None:
        super().__init__()
        self._group = group

    def on_focus(self) -> None:
        self.call_later(self.redraw)

    on_blur = on_focus

    async def action_fold(self) -> None:
        if self.can_focus:
            await self._group.set_open(not self._group.is_open)

    on_click = action_fold

    def draw(self, width: int, height: int) -> list[Line]:
        group = self._group
        arrow = "" if not self.can_focus else "▾ " if group.is_open else "▸ "
        title = f"{arrow}{group.title}".ljust(_TITLE_WIDTH) + " "
        contents, style = ("", "") if group.is_open else self._contents()
        line: Line = [(title, "bold primary"), (fit(contents, width - len(title)), style)]
        return [highlighted(line) if self.has_focus else line]

    def _contents(self) -> tuple[str, str]:
        group = self._group
        if problems := [group.problems[name] for name in group.fields if name in group.problems]:
            return f"✗ {problems[0]}", "error"
        if changes := [f"{row.field.flag[2:]} {row.typed}" for row in group.rows.values() if row.typed]:
            return ", ".join(changes), "bold"
        return ", ".join(field.flag[2:] for field in group.fields.values()), "muted"


class SettingsGroup(VerticalGroup):
    """Builds its rows when it is first opened, as each takes Textual some milliseconds."""

    def __init__(self, title: str, fields: Iterable[Field], *, is_open: bool) -> None:
        self.title = title
        self.fields = {field.name: field for field in fields}
        self.rows = {name: SettingRow(field) for name, field in self.fields.items() if is_open}
        self.problems: Mapping[str | None, str] = {}
        self._inherited: Values = {}
        self._heading = GroupHeading(self)
        self._heading.can_focus = not is_open  # a group that starts open stays so
        super().__init__(self._heading, *self.rows.values(), classes="-open" if is_open else "")

    @property
    def is_open(self) -> bool:
        return self.has_class("-open")

    async def set_open(self, is_open: bool) -> None:
        self.set_class(is_open, "-open")
        if not self.rows:
            self.rows = {name: SettingRow(field) for name, field in self.fields.items()}
            self.inherit(self._inherited)
            self.show_problems(self.problems)
            await self.mount_all(self.rows.values())
        for row in self.rows.values():
            row.display = is_open
        self._heading.redraw()
        if is_open and self._heading.has_focus:
            self.call_after_refresh(self._heading.scroll_visible, animate=False, top=True)

    def inherit(self, values: Values) -> None:
        self._inherited = values
        for name, row in self.rows.items():
            row.inherit(values.get(name, row.field.default))

    def show_problems(self, problems: Mapping[str | None, str]) -> None:
        self.problems = problems
        for name, row in self.rows.items():
            row.show_problem(problems.get(name, ""))
        if self.is_mounted:
            self._heading.redraw()


class SettingsForm(VerticalScroll, can_focus=False, inherit_bindings=False):
    """Groups of rows, in the order of declaration. If `folded`, only the first one starts open."""

    def __init__(self, fields: Iterable[Field], *, folded: bool) -> None:
        grouped: dict[str, list[Field]] = {}
        for field in fields:
            grouped.setdefault(field.group, []).append(field)
        self._groups = [
            SettingsGroup(title, members, is_open=n == 0 or not folded)
            for n, (title, members) in enumerate(grouped.items())
        ]
        super().__init__(*self._groups)

    @property
    def rows(self) -> dict[str, SettingRow]:
        """The rows built so far. The user cannot have changed any other."""
        return {name: row for group in self._groups for name, row in group.rows.items()}

    def watch_virtual_size(self) -> None:
        """Scroll to the focused row, which had no position yet when its group opened."""
        if self.is_mounted and (focused := self.screen.focused) and self in focused.ancestors:
            self.call_after_refresh(focused.scroll_visible, animate=False)

    def on_resize(self) -> None:
        """Keep the focused row in view when the text below the form grows."""
        self.watch_virtual_size()

    async def go_to(self, name: str | None) -> None:
        if row := await self._open_row(name):
            row.control.focus()

    async def fill_in(self, name: str, value: object) -> None:
        if row := await self._open_row(name):
            row.control.value = row.field.text(value)

    async def _open_row(self, name: str | None) -> SettingRow | None:
        for group in self._groups:
            if name in group.fields:
                await group.set_open(True)
        return self.rows.get(name or "")

    def inherit(self, values: Values) -> None:
        """Show these values in grey, in place of the defaults."""
        for group in self._groups:
            group.inherit(values)

    def typed_values(self) -> Values:
        """Return what the user filled in, as text."""
        return {name: row.typed for name, row in self.rows.items() if row.typed}

    def typing_errors(self) -> list[InputError]:
        """Return an error for each value that cannot be parsed."""
        errors = []
        for row in self.rows.values():
            try:
                if row.typed:
                    row.field.parse(row.typed)
            except InputError as error:
                errors.append(error)
        return errors

    def show_problems(self, problems: Mapping[str | None, str]) -> None:
        for group in self._groups:
            group.show_problems(problems)
