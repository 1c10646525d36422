"""Recorded episodes and routes: the inputs from power-on to their start, and the buttons of each step."""

import hashlib
import zlib

import msgspec
import numpy as np

from fctui.core.base.errors import InputError
from fctui.nes.emulators import BACK_ENDS
from fctui.nes.emulators.consoles import Bytes, Start
from fctui.nes.games.expressions import RAM_BYTES
from fctui.nes.games.profile import MAX_START_FRAMES, MAX_WRITES

MAX_STEPS = 100_000
MAX_FRAMES = 500_000
"""The limit of a whole game, and of the route in a start. It is over two hours."""
_LONGEST_RUN = 255


class Recording(msgspec.Struct, kw_only=True):
    """Inputs that replay exactly. In a `.play` file it is a route, whoever made it."""

    episode: int | None = None
    """Its id in the episode log; None for an evaluation."""
    level: str
    whole_game: bool = False
    """It begins at power-on and may pass through any levels. `level` is then empty."""
    rom_sha1: str
    emulator: str
    emulator_version: str
    timing: str
    start: Start
    idle_frames: int
    frame_skip: int
    lead_in_steps: int = 0
    """The first steps of `inputs`, which only lead to the restart point where the episode began."""
    inputs: bytes
    """Run-length buttons, deflated: the buttons of every run, then the steps of every run, a byte each."""
    delays: bytes = b""
    """With sticky actions, the frames by which each step's buttons came late, packed like `inputs`."""
    ram_sha1: str
    """The hash of the RAM after the last step. A replay that ends with other RAM has diverged."""

    def check(self) -> None:
        """Raise InputError unless it can be played. A start may be twice as long as a profile's."""
        writes, inputs = self.start.writes, self.start.inputs
        if sum(frames for _, frames in inputs) > 2 * MAX_START_FRAMES or len(writes) > 2 * MAX_WRITES:
            raise InputError(
                f"a recording's start is over the limit of {2 * MAX_START_FRAMES:,} frames"
                f" or {2 * MAX_WRITES} writes"
            )
        if self.emulator not in BACK_ENDS:
            raise InputError(f"a recording is damaged: there is no emulator {self.emulator[:20]!r}")
        if not (
            0 <= self.idle_frames < 256
            and all(0 <= address < RAM_BYTES and 0 <= value < 256 for address, value in writes)
            and all(0 <= at < RAM_BYTES and 0 <= value < 256 for _, at, value in self.start.later_writes)
            and all(0 <= buttons < 256 and frames >= 0 for buttons, frames in inputs)
            and 0 <= self.lead_in_steps <= len(self.buttons())
            and len(self.step_delays()) == len(self.buttons())
            and self.step_delays().max(initial=0) <= self.frame_skip
            and (self.emulator == "native" or not (self.start.route or self.start.resets))
        ):
            raise InputError("a recording's start is damaged")
        check_start_route(self.start)

    def buttons(self) -> Bytes:
        """Return the buttons held in each step."""
        return _unpack_inputs(self.inputs, MAX_FRAMES if self.whole_game else MAX_STEPS)

    def step_delays(self) -> Bytes:
        return _unpack_inputs(self.delays, MAX_STEPS) if self.delays else np.zeros_like(self.buttons())

    def frame_buttons(self) -> Bytes:
        """Return the buttons held in each frame after the start."""
        frames = np.repeat(self.buttons(), self.frame_skip)
        delays = self.step_delays()
        for step in np.flatnonzero(delays).tolist():
            first = step * self.frame_skip
            frames[first : first + delays.item(step)] = frames[first - 1] if first else 0
        return frames

    def resets(self) -> set[int]:
        """Return the frames before which the reset button is pressed. The first after the start is 1."""
        before = len(self.start.route_buttons())
        return {frame - before + 1 for frame in self.start.resets if frame >= before}


def check_start_route(start: Start) -> None:
    """Raise InputError unless the route of a start that was read from a file can be unpacked."""
    if not start.route:
        return
    unpacker = zlib.decompressobj()
    try:
        frames = len(unpacker.decompress(start.route, MAX_FRAMES + 1))
    except zlib.error:
        frames = 0
    if frames > MAX_FRAMES:
        raise InputError(f"a recording's start is over the limit of {MAX_FRAMES:,} frames")
    if not (frames and unpacker.eof):
        raise InputError("a recording's start is damaged")


def _unpack_inputs(packed: bytes, most: int) -> Bytes:
    try:
        runs = np.frombuffer(zlib.decompressobj().decompress(packed, 2 * most + 2), np.uint8)
        held, lengths = runs.reshape(2, -1)
    except (zlib.error, ValueError):
        raise InputError("a recording's inputs are damaged") from None
    if max(len(lengths), lengths.sum()) > most:
        raise InputError(f"a recording is over the limit of {most:,} steps")
    return np.repeat(held, lengths)


def pack_inputs(buttons: Bytes) -> bytes:
    """Encode the buttons of each step for `Recording.inputs`."""
    begins = np.ones(len(buttons), np.bool_)
    np.not_equal(buttons[1:], buttons[:-1], out=begins[1:])
    begins[::_LONGEST_RUN] = True
    starts = np.flatnonzero(begins)
    lengths = np.append(starts[1:], len(buttons)) - starts
    return zlib.compress(buttons[starts].tobytes() + lengths.astype(np.uint8).tobytes(), 1, wbits=9)


def ram_sha1(ram: Bytes) -> str:
    return hashlib.sha1(ram.tobytes()).hexdigest()
