"""Making a game's profile: play it, watch its RAM, have the rest proposed, test and save."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from textual import events, on, work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import Screen

from fctui.core.base.child_process import Child, Closed, Failed
from fctui.core.base.errors import FctuiError, cause_of
from fctui.core.trainers.descriptor import trainer_named
from fctui.core.trainers.settings import Values
from fctui.nes.maker.protocol import (
    Answer,
    Comparison,
    Do,
    Done,
    Edit,
    FileExists,
    Frame,
    Narrow,
    Play,
    Request,
    Save,
    Task,
    Use,
)
from fctui.screens.dialogs.confirm import ConfirmDialog
from fctui.screens.dialogs.file_picker import FilePicker
from fctui.screens.dialogs.prompt import PromptDialog
from fctui.screens.nes.maker_keys import MAKER_KEYS
from fctui.screens.nes.maker_panels import DraftPanel, Messages, WatchPanel
from fctui.widgets.base.bars import KeyBar, TitleBar
from fctui.widgets.base.frame_view import FrameView
from fctui.widgets.base.toasts import report, tell
from fctui.widgets.replay.gamepad import Gamepad
from fctui.widgets.terminal.frame_throttle import FrameThrottle

_SERVER = "fctui.nes.maker.server:serve"
_FRAME_SECONDS = 1 / 30
_MAX_FRAMES = 6
"""Game frames per picture. On a slower link the game slows down, which is easier to play than if it jumps."""
_PROGRESS_MESSAGES = {"propose": "Searching RAM by experiment…", "test": "Playing test episodes…"}


def _cause(answer: object) -> str:
    return answer.cause if isinstance(answer, Failed) else "the game's process has ended"


class ProfileMakerScreen(Screen[Values | None]):
    """The profile maker. It returns the settings of a run that uses the saved profile."""

    HELP = (
        "f finds most of a profile by itself; play to see that the values follow the game. For one that it"
        " misses: press n, play, pause, and say what the value did (+ - = !), until few addresses are left."
        " Then u puts the selected address on the selected line. To record a start-up, press o, play to"
        " where episodes should begin, and press m."
    )
    DEFAULT_CSS = """
    ProfileMakerScreen > Horizontal { height: 1fr; }
    ProfileMakerScreen Vertical { width: 40; }
    ProfileMakerScreen.-wide Vertical { width: 56; }
    ProfileMakerScreen DraftPanel { max-height: 13; }
    ProfileMakerScreen Messages { height: 5; padding: 0 1; }
    """
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = MAKER_KEYS

    def __init__(self, runs_dir: Path) -> None:
        super().__init__()
        self._pad, self._throttle = Gamepad(self.app), FrameThrottle(self.app)
        self._title, self._frame_view = TitleBar("profile maker"), FrameView()
        self._draft, self._watch, self._messages = DraftPanel(), WatchPanel(), Messages(self._pad)
        self._game: Child[Answer] | None = None
        self._request_lock = asyncio.Lock()
        """The child answers one request at a time."""
        self._wake = asyncio.Event()
        self._single_frames = 0
        self._unsaved = False

    def compose(self) -> ComposeResult:
        yield from (
            self._title,
            Horizontal(self._frame_view, Vertical(self._draft, self._watch)),
            self._messages,
            KeyBar(),
        )

    def on_unmount(self) -> None:
        self._pad.stop()
        if self._game:
            self._game.close()

    def on_screen_resume(self) -> None:
        self._pad.start()
        self._wake.set()

    def on_screen_suspend(self) -> None:
        self._pad.stop()
        self._messages.paused = True

    def on_resize(self) -> None:
        self.call_after_refresh(self._wake.set)

    def on_key(self, event: events.Key) -> None:
        if self._draft.entries and self._pad.handle_key(event.key):
            event.stop()
            event.prevent_default()
            self._pause(False)

    def terminal_answered(self) -> None:
        self._throttle.answered()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action == "leave" or bool(self._draft.entries)

    def action_pause(self) -> None:
        self._pause(not self._messages.paused)

    def action_step(self) -> None:
        self._single_frames += 1
        self._pause(True)

    def action_entry(self, step: int) -> None:
        self._draft.cursor = (self._draft.cursor + step) % len(self._draft.entries)
        self._draft.redraw()

    def action_watch(self, rows: int) -> None:
        self._watch.move(rows)
        self._wake.set()

    def action_narrow(self, comparison: Comparison) -> None:
        self._watch.cursor = 0
        self._request(Narrow(comparison))

    def action_do(self, task: Task) -> None:
        if task != "forget":
            self._pad.release()
            self._pause(task != "power_on")
        if task in _PROGRESS_MESSAGES:
            self._messages.say([_PROGRESS_MESSAGES[task]], "muted")
        self._request(Do(task))

    def action_use(self) -> None:
        if watched := self._watch.selected:
            self._request(Use(self._draft.entries[self._draft.cursor].name, watched.address))

    def action_edit(self) -> None:
        entry = self._draft.entries[self._draft.cursor]

        async def apply(text: str) -> None:
            if not isinstance(answer := await self._ask(Edit(entry.name, text)), Done):
                raise FctuiError(_cause(answer))
            self._messages.say(answer.lines)

        self.app.push_screen(PromptDialog[None](entry.name, entry.help, entry.text, apply, verb="sets"))

    def action_save(self) -> None:
        self._request(Save())

    @work(group="leave")
    async def action_leave(self) -> None:
        question = ConfirmDialog("Leave the profile maker", "The profile is not saved.", "discard")
        if self._unsaved:
            if not await self.app.push_screen_wait(question):
                return
            await self._ask(Do("discard"))
        await self._leave(None)

    def _pause(self, paused: bool) -> None:
        self._messages.paused = paused
        self._wake.set()

    async def _leave(self, result: Values | None) -> None:
        self._pause(True)
        await self._throttle.drain()
        if self.is_active:
            self.dismiss(result)

    async def _ask(self, request: Request) -> Answer | Failed | Closed:
        async with self._request_lock:
            answer = await asyncio.to_thread(self._game.ask, request) if self._game else Closed()
        if isinstance(answer, Done):
            self._unsaved = answer.unsaved
        return answer

    @work(group="requests")
    async def _request(self, request: Request) -> None:
        answer = await self._ask(request)
        if isinstance(answer, FileExists):
            question = ConfirmDialog("Save the profile", f"{answer.path} is there already.", "replace")
            if await self.app.push_screen_wait(question):
                answer = await self._ask(Save(replace=True))
        if isinstance(answer, Failed):
            self._messages.say([f"✗ {answer.cause}"], "error")
        elif isinstance(answer, Done):
            self._messages.say(answer.lines)
            if answer.settings:
                tell(self.app, answer.lines[0], 5)
                await self._leave(answer.settings)
        self._wake.set()

    @on(events.Mount)
    @work(group="game")
    async def _run(self) -> None:
        trainer, path = trainer_named("nes"), ""
        while True:
            picked = await self.app.push_screen_wait(
                FilePicker(trainer.fields["rom"], trainer.find_files, path)
            )
            if picked is None:
                await self._leave(None)
                return
            path = picked
            self._messages.say(["Looking for the way into play…"], "muted")
            if isinstance(answer := await self._open(path), Done):
                break
            self._messages.say([f"✗ {_cause(answer)}"], "error")
            report(self.app, _cause(answer), 15)
        self._title.show(Path(path).name or "built-in game", "profile maker")
        self._unsaved = answer.unsaved
        self._messages.say(answer.lines)
        await self._play()

    async def _open(self, path: str) -> Answer | Failed | Closed:
        if self._game:
            self._game.close()
        try:
            self._game = Child(_SERVER, Answer, path)
        except OSError as error:
            return Failed(cause_of(error))
        return await asyncio.to_thread(self._game.receive)

    async def _play(self) -> None:
        frames_due = 0.0
        while True:
            began = time.monotonic()
            self._wake.clear()
            frames, self._single_frames = self._single_frames + int(frames_due), 0
            buttons = self._pad.buttons(frames)
            frame = await self._ask(
                Play(buttons, frames, *self._frame_view.pixel_size, first := self._watch.first_wanted)
            )
            if not isinstance(frame, Frame):
                self._messages.say([f"✗ {_cause(frame)}"], "error")
                return
            await self._show(frame, first)
            if self._messages.paused:
                await self._wake.wait()
                frames_due = 0
                continue
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), _FRAME_SECONDS - (time.monotonic() - began))
            passed = 0 if self._messages.paused else (time.monotonic() - began) * frame.frames_per_second
            frames_due = min(_MAX_FRAMES, frames_due % 1 + passed)

    async def _show(self, frame: Frame, first_watched: int) -> None:
        opening, self._draft.entries = not self._draft.entries, frame.entries
        if opening:
            self.refresh_bindings()
        self._watch.show(frame.watched, first_watched, frame.watched_count)
        if not self.is_active:
            return
        self._frame_view.show(frame.image)
        for panel in (self._draft, self._watch, self._messages):
            panel.redraw()
        await self._throttle.pace(self)
