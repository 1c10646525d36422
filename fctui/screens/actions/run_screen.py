"""The base of every screen that has a selected run."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textual import work
from textual.screen import Screen

from fctui.core.runs.folder import Run
from fctui.core.runs.run_list import RunInfo, read_run
from fctui.screens.actions.run_keys import ACTIONS, applicable_actions
from fctui.screens.navigation import open_screen, screen_class
from fctui.widgets.base.toasts import report, reporting_errors, tell

if TYPE_CHECKING:
    from fctui.core.trainers.descriptor import Trainer
    from fctui.core.trainers.replay_protocol import Replay


class RunScreen(Screen[None]):
    """Tracks the selected run and which keys apply to it, and opens other screens on it."""

    may_load_trainers = True
    """False on the first screen until it is painted, as loading a trainer is slow."""

    def __init__(self, runs_dir: Path, info: RunInfo | None = None) -> None:
        super().__init__()
        self.runs_dir, self.current = runs_dir, info
        self._applicable = applicable_actions(info, self.current_trainer)

    @property
    def info(self) -> RunInfo:
        """The selected run, for actions that apply only when there is one."""
        assert self.current is not None
        return self.current

    @property
    def current_trainer(self) -> "Trainer | None":
        if self.current is None or not self.may_load_trainers:
            return None
        from fctui.core.runs.labels import trainer_of

        return trainer_of(self.current.config)

    @property
    def chosen_level(self) -> str | None:
        """The selected level, if the run has several."""
        return None

    @property
    def chosen_place(self) -> tuple[str | None, int | None]:
        """The level and the position at which the map opens."""
        return self.chosen_level, None

    def make_current(self, info: RunInfo | None) -> None:
        self.current = info
        if (applicable := applicable_actions(info, self.current_trainer)) != self._applicable:
            self._applicable = applicable
            self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ACTIONS or self._applicable.get(action, False)

    def reload(self) -> None:
        """Read the run again. Called when an action may have changed its folder."""

    def open_launched(self, run: Run | None) -> None:
        """Open the live view of a run that was just started."""
        if run is not None:
            open_screen(self.app, "live", self.runs_dir, read_run(run))

    @work(group="jobs")
    async def run_job(
        self, job: Callable[[], object], done: str, then: Callable[[], None] | None = None
    ) -> None:
        """Call `job` in a thread, and show the message `done` or its error."""
        with reporting_errors(self.app):
            await asyncio.to_thread(job)
            tell(self.app, done)
            (then or self.reload)()

    def prompt(
        self,
        title: str,
        question: str,
        value: str,
        apply: Callable[[str], object],
        *,
        appending: bool = False,
    ) -> None:
        """Ask for a line of text, call `apply` with it in a thread, and read the run again."""
        from fctui.screens.dialogs.prompt import PromptDialog

        dialog = PromptDialog[object](title, question, value, apply, appending=appending)
        self.app.push_screen(dialog, lambda _: self.reload())

    def action_open(self) -> None:
        if self.current:
            open_screen(self.app, "live", self.runs_dir, self.current, self.chosen_level)

    def action_levels(self) -> None:
        if any(isinstance(screen, screen_class("levels")) for screen in self.app.screen_stack):
            self.app.screen.dismiss()  # this view was opened from the grid, so go back to it
        else:
            open_screen(self.app, "levels", self.runs_dir, self.info)

    def action_map(self) -> None:
        open_screen(self.app, "map", self.runs_dir, self.info, *self.chosen_place)

    def action_checkpoints(self) -> None:
        open_screen(self.app, "checkpoints", self.runs_dir, self.info)

    def action_fork(self, checkpoint: Path | None = None) -> None:
        open_screen(
            self.app,
            "launch",
            self.runs_dir,
            fork_of=self.info.run,
            checkpoint=checkpoint,
            then=self.open_launched,
        )

    def action_replay(self) -> None:
        self.open_replay(options={"level": self.chosen_level} if self.chosen_level else {})

    def action_gallery(self) -> None:
        self.open_replay(gallery=True)

    def open_replay(self, checkpoint: Path | None = None, **fields: Any) -> None:
        """Replay the selected run or one of its checkpoints. `fields` are those of `Replay`."""
        from fctui.core.trainers.replay_protocol import Replay

        if config := self.info.config:
            self.play(Replay(trainer=config.trainer, target=str(checkpoint or self.info.run.path), **fields))

    def play(self, replay: "Replay") -> None:
        open_screen(self.app, "replay", replay, then=lambda cause: report(self.app, cause) if cause else None)
