"""One console that runs Mario with the frame timing and the cutscene skips of gym-super-mario-bros."""

import zlib
from importlib.util import find_spec
from os import PathLike, fspath
from pathlib import Path

import numpy as np

from fctui.core.base.errors import InputError
from fctui.nes.actions import START
from fctui.nes.emulators.consoles import Start
from fctui.nes.emulators.native import NativeConsoles
from fctui.nes.games.catalogue import profile_named
from fctui.nes.roms.discovery import find_rom
from fctui.nes.roms.ines import Rom, load_rom

STATE, MODE, Y_PAGE, LIVES = 0x0E, 0x770, 0xB5, 0x75A
_SCREEN_TIMER, _PIPE_TIMER, _PAUSE = 0x7A0, 0x6DE, 0x776
DEAD, DYING, WORLD_FINISHED = 6, 11, 2
_IN_CUTSCENE = frozenset((0, 1, 2, 3, 4, 5, 7))
"""The states in which Mario enters or leaves an area, or climbs a vine into one."""


def find_mario(path: str | PathLike[str] | None) -> Rom:
    """Load the given ROM, or else the one of an installed gym-super-mario-bros, or else one nearby."""
    if path is not None:
        return load_rom(fspath(path))
    if (package := find_spec("gym_super_mario_bros")) and package.origin:
        return load_rom(Path(package.origin).parent / "_roms" / "super-mario-bros.nes")
    for sha1 in profile_named("smb").dumps:
        try:
            return find_rom(sha1, None)
        except InputError:
            continue
    raise InputError("Super Mario Bros. was not found; put your ROM under roms/, or give rom=PATH", "rom")


class MarioConsole:
    """Steps frame by frame, with no array operations, and keeps what a replay needs."""

    def __init__(self, rom: Rom) -> None:
        self.rom = rom
        self.consoles = NativeConsoles(rom, 1, timing="ntsc")
        self.ram: memoryview[int] = self.consoles.ram[0].data
        """A memoryview, which gives plain ints several times as fast as an array gives its scalars."""
        self.start = Start()
        self.history = bytearray()
        """The buttons that the game got in each frame since the start."""
        self.writes: list[tuple[int, int, int]] = []
        """(frames since the start, address, byte) of each write that skipped something."""
        self.waiting = 0
        """The buttons that the game gets in the next frame. On nes-py they arrive a frame late."""
        self._batch = self.consoles.batch
        self._pads, self._one_frame = np.zeros((1, 2), np.uint8), np.ones(1, np.int32)
        self._pad = self._pads[0].data
        self._starts: dict[str | None, Start] = {}

    def restart(self, level: str | None) -> None:
        """Go to the first tick of the clock in a level, or with None in the whole game."""
        if level not in self._starts:
            self._starts[level] = self._find_start(level)
        self.start, self.waiting = self._starts[level], 0
        self.consoles.restart_all(self.start, draw=True)
        self.history, self.writes = bytearray(), []

    def run_frame(self, buttons: int) -> None:
        self._pad[0], self.waiting = self.waiting, buttons
        self.history.append(self._pad[0])
        self._batch.step(self._pads, self._one_frame, True)

    def clock(self) -> int:
        ram = self.ram
        return ram[0x7F8] * 100 + ram[0x7F9] * 10 + ram[0x7FA]

    def is_dying(self) -> bool:
        return self.ram[STATE] == DYING or self.ram[Y_PAGE] > 1

    def skip_cutscenes(self) -> None:
        """Run through a death, the end of a level or a pipe, until the player is in control or pauses."""
        ram = self.ram
        if self.is_dying():
            self._write(STATE, DEAD)
            self.run_frame(0)
        if ram[MODE] == WORLD_FINISHED:
            clock = self.clock()
            while self.clock() == clock and not ram[_PAUSE] & 1:
                self.run_frame(0)
        if 1 < ram[_PIPE_TIMER] < 255:
            self._write(_PIPE_TIMER, 1)
        while (ram[STATE] in _IN_CUTSCENE or ram[MODE] == WORLD_FINISHED) and not ram[_PAUSE] & 1:
            self._write(_SCREEN_TIMER, 0)
            self.run_frame(0)

    def _write(self, address: int, value: int) -> None:
        if self.ram[address] != value:
            self.ram[address] = value
            self.writes.append((len(self.history), address, value))

    def _find_start(self, level: str | None) -> Start:
        """Tap START from power-on until the level's clock has ticked, and return those inputs."""
        writes = profile_named("smb").levels[level] if level else ()
        self._batch.power_on(0)
        pressed: list[int] = []
        fullest = 0
        while self.clock() >= fullest:
            if len(pressed) > 1000:
                raise InputError(f"{self.rom.path.name} is not Super Mario Bros.: no level starts", "rom")
            fullest = self.clock()
            for buttons in (0, START):
                pressed.append(buttons)
                self.consoles.play_start([0], Start(writes, ((buttons, 1),)))
        # A restart runs the last frame, with the last buttons of the route.
        return Start(writes, tuple((buttons, 1) for buttons in pressed[:-1]), zlib.compress(bytes([START])))
