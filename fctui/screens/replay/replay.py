"""Watching a checkpoint or a training episode, and taking over from it."""

from functools import partial
from pathlib import Path
from typing import ClassVar

from textual import events, on, work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.command import SimpleCommand
from textual.screen import Screen
from textual.timer import Timer
from textual.widgets import Static

from fctui.core.base.child_process import Failed
from fctui.core.base.errors import FctuiError, cause_of
from fctui.core.base.text import printable
from fctui.core.trainers.checkpoint_names import CheckpointFile
from fctui.core.trainers.descriptor import trainer_named
from fctui.core.trainers.replay_protocol import (
    MODES,
    Consult,
    Export,
    HandBack,
    Keep,
    Look,
    Next,
    Opened,
    Replay,
    Switch,
)
from fctui.screens.replay.replay_keys import ACTIONS_DURING_PLAY, REPLAY_KEYS, applicable_actions
from fctui.widgets.base.bars import KeyBar, TitleBar
from fctui.widgets.base.keys import cycled
from fctui.widgets.replay.player_client import PlayerClient
from fctui.widgets.replay.view import ReplayView
from fctui.widgets.terminal.frame_throttle import FrameThrottle, painted

_JUMP_SECONDS = 2
_END_SCREEN_SECONDS = 2
"""How long an episode's last frame is shown before the next episode starts."""


class ReplayScreen(Screen[str | None]):
    """Returns the error message if the player failed, else None."""

    HELP = (
        "Best plays the best checkpoint as it was evaluated, the same each time. Latest plays the newest one."
        " Sampled draws the best one's actions at random, as in training. Beside the picture, ▸ marks the"
        " action taken and any reward term that changed in this step. A smaller font gives a sharper picture."
    )
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-medium"), (150, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = REPLAY_KEYS

    def __init__(self, replay: Replay) -> None:
        super().__init__()
        self._replay = replay
        self._notice = Static("Starting the player…", markup=False, id="notice")
        self._view, self._throttle = ReplayView(), FrameThrottle(self.app)
        self._mode = replay.mode
        self._applicable: set[str] = set()
        self._client: PlayerClient | None = None
        self._end_timer: Timer | None = None

    @property
    def client(self) -> PlayerClient:
        assert self._client is not None, "no key applies before it exists"
        return self._client

    def compose(self) -> ComposeResult:
        title = TitleBar(Path(self._replay.target).name or "play", "" if self._replay.by_hand else "replay")
        yield from (title, self._notice, self._view, KeyBar())

    def on_unmount(self) -> None:
        if self._client:
            self._client.close()

    def on_resize(self) -> None:
        self.call_after_refresh(self._redraw)

    def on_screen_suspend(self) -> None:
        if self._client and self._client.by_hand:
            self._client.playhead.pause(True)

    def on_key(self, event: events.Key) -> None:
        if (client := self._client) is None:
            return
        client.forget_message()
        if client.by_hand and not self._is_ours(event) and client.handle_key(event.key, event.character):
            event.stop()
            event.prevent_default()

    def terminal_answered(self) -> None:
        self._throttle.answered()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return (
            action == "leave" or action in self._applicable or not hasattr(ReplayScreen, f"action_{action}")
        )

    def action_pause(self) -> None:
        if self.client.playhead.at_end:
            self._play_again()
        else:
            self.action_freeze()

    def action_freeze(self) -> None:
        self.client.playhead.pause(not self.client.playhead.paused)
        self._redraw()

    def action_jump(self, direction: int) -> None:
        self.client.playhead.seek(self._jumped(direction))
        self._redraw()

    def action_step(self, frames: int) -> None:
        playhead = self.client.playhead
        playhead.pause(True)
        playhead.seek(playhead.frame + frames)
        self._redraw()

    def action_speed(self, step: int) -> None:
        self.client.playhead.step_speed(step)
        self._redraw()

    def action_restart(self) -> None:
        client = self.client
        if client.has_played and client.opened and not self._replay.by_hand:
            client.command(Switch(client.opened.mode))
        else:
            self._play_again()

    def action_mode(self) -> None:
        self._mode = cycled(MODES, self._mode)
        self.client.command(Switch(self._mode))
        self._redraw()

    def action_next(self) -> None:
        self.client.command(Next())
        self._redraw()

    def action_take_over(self) -> None:
        self.client.take_over(self._frame_shown)
        self._redraw()

    def action_in_window(self) -> None:
        self.client.take_over(self._frame_shown, in_window=True)
        self._redraw()

    def action_undo(self) -> None:
        self.client.take_over(self._jumped(-1))

    def action_keep(self) -> None:
        self.client.playhead.pause(True)
        self.client.command(Keep())

    def action_swap(self) -> None:
        self._view.swapped = not self._view.swapped
        self._redraw()

    def action_consult(self) -> None:
        commands = [
            SimpleCommand(
                f"{'best, ' if file.best else ''}step {file.timesteps:,}",
                partial(self.client.command, Consult(str(file.path))),
            )
            for file in self._checkpoints()
        ]
        self.app.search_commands(
            commands, "Which checkpoint's policy?" if commands else "There is no checkpoint yet"
        )

    def action_export(self) -> None:
        from fctui.screens.dialogs.prompt import PathDialog

        client, replay = self.client, self._replay
        assert client.opened is not None
        endings, first = client.opened.exports, client.opened.first_frame
        which = client.opened.mode if replay.episode is None else replay.episode
        name = f"{Path(replay.target).stem or 'play'}-{which}{endings[0]}"

        def export(path: Path | None) -> None:
            if path:
                client.command(Export(str(path), min(first, self._frame_shown)), f"Writing {path.name}…")
                self._redraw()

        self.app.push_screen(PathDialog("Export", name, endings), export)

    def action_leave(self) -> None:
        client = self._client
        if client and client.by_hand and not (self._replay.by_hand and client.holds_pad):
            client.hand_back()
            client.command(HandBack())
            self._redraw()
        else:
            self._leave(None)

    @property
    def _frame_shown(self) -> int:
        return picture.frame if (picture := self.client.picture) else 0

    def _is_ours(self, event: events.Key) -> bool:
        if event.is_printable:
            return event.key == "question_mark"
        bound = self.active_bindings.get(event.key)
        return bound is not None and bound.binding.action in ACTIONS_DURING_PLAY

    def _jumped(self, direction: int) -> int:
        playhead = self.client.playhead
        return max(0, playhead.frame + direction * max(1, round(_JUMP_SECONDS * playhead.frames_per_second)))

    def _play_again(self) -> None:
        client = self.client
        first = client.opened.first_frame if client.opened else 0
        client.playhead.pause(False)
        client.playhead.seek(first if client.playhead.frame > first else 0)
        self._redraw()

    def _checkpoints(self) -> list[CheckpointFile]:
        target = Path(self._replay.target)
        try:
            return trainer_named(self._replay.trainer).checkpoints(
                target if target.is_dir() else target.parent
            )
        except (FctuiError, OSError):
            return []

    @on(events.ScreenResume)
    def _redraw(self) -> None:
        if self._client and self._view.display:
            self._draw()
            self._client.wake()

    def _wanted_size(self) -> Look | None:
        scale = self._throttle.scale if self.client.playhead.moves else 1
        return self._view.room(scale) if self.is_active else None

    def _draw(self) -> None:
        if (applicable := applicable_actions(self.client)) != self._applicable:
            self._applicable = applicable
            self.refresh_bindings()
        self._view.show(self.client)
        if self._end_timer is None and self._next_is_due:
            self._end_timer = self.set_timer(_END_SCREEN_SECONDS, self._move_on)

    @property
    def _next_is_due(self) -> bool:
        playhead, watching = self.client.playhead, self.is_active and not self.client.has_played
        return "next" in self._applicable and watching and playhead.at_end and not playhead.paused

    def _move_on(self) -> None:
        self._end_timer = None
        if self._next_is_due:
            self.action_next()

    @work(group="leave")
    async def _leave(self, cause: str | None) -> None:
        saves = self._replay.by_hand and self._replay.target and self._client and self._client.holds_pad
        if cause is None and saves and isinstance(kept := await self.client.ask(Keep()), Failed):
            cause = f"nothing was saved: {kept.cause}"
        self.workers.cancel_group(self, "player")
        if self._client:
            self._client.pad.stop()
        await self._throttle.drain()
        while self in self.app.screen_stack[:-1]:  # help or the palette is open on top
            await self.app.pop_screen()
        if self.is_active:
            self.dismiss(cause)

    @on(events.Mount)
    @work(group="player")
    async def _run_player(self) -> None:
        try:
            self._client = client = PlayerClient(self.app, self._replay, self._wanted_size, self._paint)
        except OSError as error:
            self._leave(cause_of(error))
            return
        await self._throttle.pace(self, moving=False)  # measure the latency while the player starts
        answer = await client.open()
        if isinstance(answer, Opened) and answer.in_window:
            title = printable(answer.title)
            self._notice.update(f"{title}\n\nPlaying in a window. Close it, or press Esc here.")
            answer = await client.open()
        elif isinstance(answer, Opened):
            self._notice.display, self._view.display = False, True
            await painted(self)
            self._first_commands(answer)
            answer = await client.run()
        client.hand_back()  # so that nothing more is asked of it
        self.workers.cancel_group(self, "leave")
        self._leave(answer.cause if isinstance(answer, Failed) else None)

    def _first_commands(self, opened: Opened) -> None:
        replay, client = self._replay, self.client
        client.playhead.seek(opened.first_frame)
        if replay.by_hand:
            client.take_over(0)
        elif replay.episode is not None and opened.consults:
            chosen = [replay.target] if Path(replay.target).is_file() else []
            for checkpoint in (chosen or [str(file.path) for file in self._checkpoints()])[:1]:
                client.command(Consult(checkpoint))

    async def _paint(self) -> None:
        self._draw()
        await self._throttle.pace(self, moving=self.client.playhead.moves)
