"""Setting up a run, and launching it."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import ClassVar, TypeVar

from textual import events, on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.command import SimpleCommand
from textual.containers import HorizontalGroup, VerticalGroup
from textual.screen import Screen
from textual.widgets import Button, Input, Static

from fctui.core.base.errors import FctuiError, InputError, cause_of
from fctui.core.base.text import printable
from fctui.core.control.live_changes import checkpoint_named
from fctui.core.runs.folder import Run, list_runs
from fctui.core.sweeps.store import Sweep
from fctui.core.trainers.descriptor import Trainer, trainer_named, trainers
from fctui.core.trainers.settings import Values
from fctui.screens.dialogs.file_picker import FilePicker
from fctui.screens.launch.form_model import FormModel
from fctui.screens.navigation import screen_class
from fctui.widgets.base.bars import KeyBar, TitleBar
from fctui.widgets.base.clipboard import copy_commands, escape_controls
from fctui.widgets.base.keys import cycled
from fctui.widgets.base.toasts import tell
from fctui.widgets.forms.setting_row import SettingRow
from fctui.widgets.forms.settings_form import GroupHeading, SettingsForm

T = TypeVar("T")

_TYPING_PAUSE_SECONDS = 0.25
_WIDE = 110
_CHANGES = {
    "fixed": " Fixed once the run has started.",
    "fork": " Only a fork can change it.",
    "resume": "",
    "live": " Can change while it runs.",
}


class LaunchScreen(Screen[Run]):
    HELP = (
        "Grey values come from the preset, the defaults or a fork's parent; type over one to change it."
        " The form checks what the command line checks, and the command at the bottom starts the same run."
    )
    AUTO_FOCUS = ""
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (_WIDE, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "launch", "launch", tooltip="Start the run, and watch it", id="launch.start"),
        Binding(
            "ctrl+g", "find_setting", "go to setting", tooltip="Find a setting by name", id="launch.find"
        ),
        Binding("ctrl+y", "copy_command", "copy command", tooltip="Copy the command line", id="launch.copy"),
        Binding(
            "ctrl+t", "next_trainer", "trainer", tooltip="Set up another kind of run", id="launch.trainer"
        ),
        Binding("escape", "app.back", "back", tooltip="Go back without launching", id="launch.back"),
        Binding("down,enter", "app.focus_next", "next field", show=False, tooltip="Go to the next field"),
        Binding("up", "app.focus_previous", "previous field", show=False, tooltip="Go to the field before"),
        Binding("pagedown", "skip(10)", show=False),
        Binding("pageup", "skip(-10)", show=False),
    ]

    def __init__(
        self,
        runs_dir: Path,
        *,
        trainer: Trainer | None = None,
        values: Values | None = None,
        fork_of: Run | None = None,
        checkpoint: Path | None = None,
    ) -> None:
        """`values` are filled in. A fork starts from `checkpoint`, or else its parent's latest."""
        super().__init__()
        self.add_class("-wide" if self.app.size.width >= _WIDE else "-narrow")  # saves styling the form twice
        self._runs_dir = runs_dir
        if fork_of and checkpoint is None:  # now, or a later save would replace the one shown
            checkpoint = checkpoint_named(fork_of, None).path
        self._filled_in = dict(values or {}) | ({"checkpoint": checkpoint.name} if checkpoint else {})
        trainer = trainer or trainer_named(fork_of.config().trainer if fork_of else next(iter(trainers())))
        self._model = FormModel(trainer, runs_dir, fork_of)
        self._launching = False

    def compose(self) -> ComposeResult:
        self._form = SettingsForm(self._model.fields(), folded=bool(self._trainer.common_settings))
        self._help = Static(markup=False, id="help")
        self._status = Static("Checking…", markup=False, id="status")
        self._remarks = Static(markup=False, id="remarks")
        self._remarks.display = False
        self._command = Static(markup=False, id="command")
        title = f"fork of {self._model.parent.name}" if self._model.parent else "new run"
        last_row = HorizontalGroup(Button("Launch", compact=True), self._status)
        outcome = VerticalGroup(self._help, self._remarks, self._command, last_row, id="outcome")
        yield from (TitleBar(title, self._trainer.title), self._form, outcome, KeyBar())

    async def on_mount(self) -> None:
        rows = list(self._form.rows.values())
        settings = (row for row in rows if row.field.name in self._trainer.fields)
        for name, value in self._filled_in.items():
            await self._form.fill_in(name, value)
        self._filled_in = {}
        (rows[0] if self._model.parent else next(settings)).control.focus()
        self.on_choice_changed()

    def on_choice_changed(self) -> None:
        with suppress(FctuiError, OSError):  # the check will report it
            self._form.inherit(self._model.inherited(self._form.typed_values()))
        self._show_help()
        self._form_changed()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        row = event.input.query_ancestor(SettingRow)
        if not row.field.suffixes:
            self.focus_next()
            return

        def fill_in(path: str | None) -> None:
            if path is not None:
                event.input.value = printable(path)
                event.input.cursor_position = len(path)
                self.query_one(Button).focus()

        self.app.push_screen(FilePicker(row.field, self._find_files, row.typed), fill_in)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return len(trainers()) > 1 and not self._model.parent if action == "next_trainer" else True

    async def action_next_trainer(self) -> None:
        self._model = FormModel(cycled(list(trainers().values()), self._trainer), self._runs_dir)
        await self.recompose()
        await self.on_mount()

    def action_skip(self, rows: int) -> None:
        chain = self.focus_chain
        here = chain.index(self.focused) if self.focused in chain else 0
        chain[max(0, min(here + rows, len(chain) - 1))].focus()

    def action_find_setting(self) -> None:
        commands = [
            SimpleCommand(field.flag.removeprefix("--"), partial(self._form.go_to, field.name))
            for field in self._model.fields()
        ]
        self.app.search_commands(commands, "Go to a setting…")

    def action_copy_command(self) -> None:
        try:
            copy_commands(self.app, [self._command_line()])
        except (FctuiError, OSError) as error:
            self._refuse([error], go_there=True)

    @on(Button.Pressed)
    def action_launch(self) -> None:
        if not self._launching:
            self._launching = True
            self.workers.cancel_group(self, "check")
            self._launch()

    @property
    def _trainer(self) -> Trainer:
        return self._model.trainer

    def _find_files(self, setting: str) -> list[tuple[Path, str]]:
        """Return the files that the trainer finds for a setting, and those of that type in run folders."""
        suffixes = self._trainer.fields[setting].suffixes[:1]  # the others are archives or foreign formats
        written = [
            (path, f"from the run {run.name}")
            for run in list_runs(self._runs_dir)
            for path in sorted(run.path.glob("[!.]*"))
            if path.name.lower().endswith(suffixes)
        ]
        return [*self._trainer.find_files(setting), *written]

    def _command_line(self) -> str:
        return self._model.command(self._form.typed_values())

    @on(Input.Changed)
    def _form_changed(self) -> None:
        with suppress(FctuiError, OSError):  # the check will report it
            self._command.update(f"$ {escape_controls(self._command_line())}")
        self._check_soon()

    @on(events.DescendantFocus)
    def _show_help(self) -> None:
        row = self.focused.parent if self.focused else None
        if isinstance(self.focused, GroupHeading):
            self._help.update("Enter opens or closes this group. Its values apply either way.")
        elif not isinstance(row, SettingRow):
            self._help.update("Enter starts the run. It continues if you quit or lose the connection.")
        elif row.field.name == "preset" and row.typed:
            self._help.update(self._trainer.presets[row.typed].about)
        else:
            changes = _CHANGES[row.field.change] if row.field.name in self._trainer.fields else ""
            self._help.update(row.field.help + changes)

    @work(group="check", exclusive=True)
    async def _check_soon(self) -> None:
        await asyncio.sleep(_TYPING_PAUSE_SECONDS)
        if lines := await self._attempt(self._model.check, go_to_problem=False):
            self._show_status(f"✓ {lines[0]}", lines[1:])

    @work(group="launch")
    async def _launch(self) -> None:
        self._show_status("Starting…")
        loop, results = asyncio.get_running_loop(), []

        def say(line: str) -> None:
            results.extend([] if line.endswith("…") else [line])
            with suppress(RuntimeError):  # the cockpit has been closed
                loop.call_soon_threadsafe(self._show_status, line)

        started = await self._attempt(partial(self._model.start, say=say), go_to_problem=True)
        self._launching = False
        if results:
            tell(self.app, " ".join(results), 20)
        if isinstance(started, Sweep) and self.is_active:
            self.app.switch_screen(screen_class("sweep")(self._runs_dir, started.name))
        elif isinstance(started, Run) and self.is_active:
            self.dismiss(started)

    async def _attempt(self, act: Callable[[Values], T], *, go_to_problem: bool) -> T | None:
        """Call `act` with the form's values. On an error, show it and return None."""
        if errors := self._form.typing_errors():
            self._refuse([*errors], go_there=go_to_problem)
            return None
        try:
            result = await asyncio.to_thread(act, self._form.typed_values())
        except Exception as error:  # every half-typed value comes through here, and none may end the cockpit
            self._refuse([error], go_there=go_to_problem)
            return None
        self._form.show_problems({})
        return result

    def _refuse(self, errors: list[Exception], *, go_there: bool) -> None:
        problems = {error.setting: str(error) for error in errors if isinstance(error, InputError)}
        self._form.show_problems(problems)
        self._show_status(f"✗ {cause_of(errors[0])}", invalid=True)
        if go_there and problems:
            self.call_later(self._form.go_to, next(iter(problems)))

    def _show_status(self, status: str, remarks: Sequence[str] = (), *, invalid: bool = False) -> None:
        self._remarks.update("\n".join(map(printable, remarks)))
        self._remarks.display = bool(remarks)
        self._status.update(printable(status))
        self._status.set_class(invalid, "-invalid")
