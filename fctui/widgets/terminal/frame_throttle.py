"""Limits the frame rate to what the connection to the terminal can carry."""

import asyncio
import time
from collections import deque

from textual.app import App
from textual.widget import Widget

from fctui.widgets.terminal.driver import write_raw

_ASK_CURSOR_POSITION = "\x1b[6n"
_QUICK_SECONDS = 0.08
_TIMEOUT_SECONDS = 3.0
_FIRST_TIMEOUT_SECONDS = 0.1
_FRAME_SECONDS = 0.12
_SCALES = (1, 0.75, 0.55, 0.4)
_FRAMES_BEFORE_SHRINKING, _FRAMES_BEFORE_GROWING = 2, 60


async def painted(widget: Widget) -> None:
    done = asyncio.Event()
    widget.call_after_refresh(done.set)
    await done.wait()


class FrameThrottle:
    """Follows each frame with a cursor position query, which the terminal answers after drawing it.

    The pty, SSH and TCP would buffer seconds of frames, and the effect of a key would queue behind them.
    Waiting for the replies keeps one frame in flight, or two on a fast connection.
    """

    def __init__(self, app: App[None]) -> None:
        self._app = app
        self._asked: deque[tuple[float, bool]] = deque()
        self._round_trip: float | None = None
        self._answer = asyncio.Event()
        self._latency = _TIMEOUT_SECONDS
        self._shrunk = self._slow_frames = self._quick_frames = 0

    @property
    def scale(self) -> float:
        """The factor by which to shrink a moving picture, so that frames do not delay keys."""
        return _SCALES[self._shrunk]

    async def pace(self, screen: Widget, *, moving: bool = True) -> None:
        """Wait until the frame is painted, and the connection can take another."""
        await painted(screen)
        self.mark(moving=moving)
        await self.room()

    def mark(self, *, moving: bool = True) -> None:
        """Send the query. Call it after each frame, and once before the first to measure the base latency."""
        if not self._app.is_headless:
            self._asked.append((time.monotonic(), moving))
            write_raw(self._app, _ASK_CURSOR_POSITION)

    def answered(self) -> None:
        # A reply that came too late still shows that this terminal answers.
        asked_at, moving = self._asked.popleft() if self._asked else (None, False)
        self._round_trip = _TIMEOUT_SECONDS if asked_at is None else time.monotonic() - asked_at
        self._latency = min(self._latency, self._round_trip)
        if moving:
            self._adapt(self._round_trip - self._latency)
        self._answer.set()

    def _adapt(self, seconds: float) -> None:
        """Adjust the scale. `seconds` is what a frame added to the round trip, which grows with its area."""
        at_full_size = seconds / self.scale**2
        fitting = (n for n, scale in enumerate(_SCALES) if at_full_size * scale**2 <= _FRAME_SECONDS)
        self._slow_frames = self._slow_frames + 1 if seconds > _FRAME_SECONDS else 0
        self._quick_frames = self._quick_frames + 1 if seconds < _FRAME_SECONDS / 3 else 0
        if self._slow_frames >= _FRAMES_BEFORE_SHRINKING:
            self._shrunk, self._slow_frames = next(fitting, len(_SCALES) - 1), 0
        elif self._quick_frames >= _FRAMES_BEFORE_GROWING:
            self._shrunk, self._quick_frames = max(0, self._shrunk - 1), 0

    async def room(self) -> None:
        """Wait until the connection can take another frame."""
        quick = self._round_trip is not None and self._round_trip < _QUICK_SECONDS
        await self._wait_until_at_most(1 if quick else 0)

    async def drain(self) -> None:
        """Wait for every answer, or they would be typed into the user's shell."""
        await self._wait_until_at_most(0)

    async def _wait_until_at_most(self, unanswered: int) -> None:
        try:
            async with asyncio.timeout(
                _FIRST_TIMEOUT_SECONDS if self._round_trip is None else _TIMEOUT_SECONDS
            ):
                while len(self._asked) > unanswered:
                    self._answer.clear()
                    await self._answer.wait()
        except TimeoutError:
            self._asked.clear()
