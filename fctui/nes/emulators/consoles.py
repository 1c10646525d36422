"""The interface of an emulator back end: N consoles with one ROM, whose RAM and pixels are arrays."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, ClassVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from fctui.core.base.errors import InputError
from fctui.nes.roms.ines import Rom

if TYPE_CHECKING:
    from fctui.nes import _native

Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Counts = NDArray[np.int32]

SCREEN_HEIGHT, SCREEN_WIDTH = 240, 256
FRAMES_PER_SECOND = {"ntsc": 60.0988, "pal": 50.007}


class Start(msgspec.Struct, frozen=True, omit_defaults=True):
    """The inputs that lead from power-on to the start of an episode."""

    writes: tuple[tuple[int, int], ...] = ()
    """(address, byte), written to RAM before each frame."""
    inputs: tuple[tuple[int, int], ...] = ()
    """(buttons, frames)."""
    route: bytes = b""
    """The buttons of further frames, deflated, played with no writes. A restart's frame holds the last."""
    resets: tuple[int, ...] = ()
    """The frames before which the reset button is pressed, counted from the first of `route`."""
    later_writes: tuple[tuple[int, int, int], ...] = ()
    """(frame, address, byte): written to RAM before that frame, which is counted in the same way."""

    def route_buttons(self) -> Bytes:
        """Return the buttons of each frame of `route`."""
        return np.frombuffer(zlib.decompress(self.route) if self.route else b"", np.uint8)

    def cut_after(self, frames: int) -> "Start":
        """Return this start without the resets and writes that come after `frames` of its episode."""
        end = len(self.route_buttons()) + frames
        return msgspec.structs.replace(
            self,
            resets=tuple(frame for frame in self.resets if frame < end),
            later_writes=tuple(write for write in self.later_writes if write[0] < end),
        )

    def writes_by_frame(self) -> dict[int, list[tuple[int, int]]]:
        by_frame: dict[int, list[tuple[int, int]]] = {}
        for frame, address, value in self.later_writes:
            by_frame.setdefault(frame, []).append((address, value))
        return by_frame


class Consoles(ABC):
    name: ClassVar[str]
    has_pal: ClassVar[bool]
    has_snapshots: ClassVar[bool] = False
    """Whether `save` and `load` work. Restart points and saved plays need them."""
    has_tracker: ClassVar[bool] = False

    version: str
    ram: Bytes
    """[N, 2048]. Live: writing to it writes to the consoles."""
    memory: Bytes
    """What a profile's formulas read: `ram`, followed by the tracker's values if the consoles are tracked."""
    jammed: Mask
    """[N]. Whether the CPU has met an instruction that halts it."""

    def __init__(
        self,
        rom: Rom,
        count: int,
        threads: int = 1,
        timing: str = "ntsc",
        beside: "Consoles | None" = None,
        tracked: bool = False,
    ) -> None:
        """Consoles `beside` others of the same ROM and timing share their threads, if there are any.

        `tracked` ones follow the camera and the player, if the back end `has_tracker`.
        """
        self.count = count

    @staticmethod
    @abstractmethod
    def obstacle(rom: Rom) -> str | None:
        """Return why this back end cannot run the ROM, or None if it can."""

    @abstractmethod
    def step(self, buttons: Bytes, frames: Counts, draw: bool) -> None:
        """Hold `buttons` [N] for `frames` [N]. With `draw`, the last frame can be seen afterwards.

        The native core also takes `buttons` [N, 2], for both pads.
        """

    def step_async(self, buttons: Bytes, frames: Counts, draw: bool, rules: "_native.Rules") -> None:
        """Like `step`, and then advance the rules. Both may go on in the background until `wait`."""
        self.step(buttons, frames, draw)
        rules.step(self.memory, self.jammed)

    def share_cartridge_ram(self, rules: "_native.Rules") -> None:
        """Let the rules read the RAM on each console's cartridge."""
        raise InputError(
            f"this profile's tiles are in cartridge RAM, which {self.name} does not show;"
            " use the native emulator or another --observation-type",
            "emulator",
        )

    def share_trackers(self, rules: "_native.Rules") -> None:
        """Let the rules read the picture's tables, for the screen view. The consoles must be tracked."""
        raise NotImplementedError(f"{self.name} has no tracker")

    def wait(self) -> None:  # noqa: B027 (nothing to wait for, unless a back end overlaps)
        pass

    @abstractmethod
    def restart(self, which: Mask, start: Start, idle_frames: Counts, draw: bool) -> None:
        """Reset some consoles: power on, play `start`, wait `idle_frames`, and run one more frame."""

    def press_reset(self, index: int) -> None:
        raise NotImplementedError(f"{self.name} has no reset button")

    def save(self, index: int) -> bytes:
        """Return a snapshot of one console."""
        raise NotImplementedError(f"{self.name} has no snapshots")

    def load(self, index: int, snapshot: bytes) -> None:
        raise NotImplementedError(f"{self.name} has no snapshots")

    @abstractmethod
    def screen(self, index: int) -> Bytes:
        """Return the last drawn frame, as [240, 256, 3]."""

    @abstractmethod
    def observe_into(self, stacks: Bytes, gray: bool, restarted: Mask | None, copy: Bytes | None) -> None:
        """Push each console's resized frame onto its stack in [N, depth * channels, H, W].

        With `restarted`, only those consoles' stacks change, and the frame fills them. Changed stacks are
        also written to `copy`.
        """

    @abstractmethod
    def peek(self, index: int, address: int, length: int) -> bytes:
        """Read memory as the CPU sees it, without side effects."""

    def close(self) -> None:  # noqa: B027
        pass

    def step_all(self, buttons: int, frames: int = 1, draw: bool = True) -> None:
        self.step(np.full(self.count, buttons, np.uint8), np.full(self.count, frames, np.int32), draw)

    def restart_all(self, start: Start, idle_frames: int = 0, draw: bool = False) -> None:
        self.restart(np.ones(self.count, np.bool_), start, np.full(self.count, idle_frames, np.int32), draw)

    def play_start(self, indices: Iterable[int], start: Start) -> None:
        """Play `start` on consoles that were just powered on."""
        frames = np.zeros(self.count, np.int32)
        frames[list(indices)] = 1
        for buttons, length in start.inputs:
            for _ in range(length):
                for address, value in start.writes:
                    self.ram[frames > 0, address] = value
                self.step(np.full(self.count, buttons, np.uint8), frames, draw=False)


class ResetsAndWrites:
    """What a start does to a console besides holding buttons. Whatever replays a recording applies these."""

    def __init__(self, start: Start) -> None:
        self._resets, self._writes = set(start.resets), start.writes_by_frame()
        self._last_of_route = len(start.route_buttons()) - 1

    def apply(self, consoles: Consoles, frame: int, index: int = 0) -> None:
        """Apply those due before a frame. An episode's first frame is 1, and its start's last is 0."""
        frame += self._last_of_route
        for address, value in self._writes.get(frame, ()):
            consoles.ram[index, address] = value
        if frame in self._resets:
            consoles.press_reset(index)


def mapper_obstacle(emulator: str, rom: Rom, mappers: Iterable[int]) -> str | None:
    if rom.mapper in (supported := list(mappers)):
        return None
    return f"mapper {rom.mapper} is not supported by {emulator} (it has {', '.join(map(str, supported))})"
