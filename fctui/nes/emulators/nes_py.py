"""nes-py as a batch of consoles, stepped on threads."""

import tempfile
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from fctui.core.base.errors import InputError
from fctui.nes.emulators import nes_py_machine
from fctui.nes.emulators.consoles import Bytes, Consoles, Counts, Mask, Start, mapper_obstacle
from fctui.nes.roms.ines import HAS_TRAINER, Rom

_RAM_AND_MIRRORS = 0x2000


class NesPyConsoles(Consoles):
    name = "nes-py"
    has_pal = False

    def __init__(
        self,
        rom: Rom,
        count: int,
        threads: int = 1,
        timing: str = "ntsc",
        beside: Consoles | None = None,
        tracked: bool = False,
    ) -> None:
        super().__init__(rom, count)
        self.version = nes_py_machine.installed_version() or ""
        self.ram = self.memory = np.zeros((count, 0x800), np.uint8)
        self.jammed = np.zeros(count, np.bool_)
        # nes-py loads from a path, and only understands the oldest form of the header.
        header = rom.image[:6] + bytes([rom.image[6] & ~HAS_TRAINER, rom.image[7] & 0xF0]) + bytes(8)
        with tempfile.NamedTemporaryFile(prefix="fctui-", suffix=".nes", delete=False) as file:
            file.write(header + rom.image[-rom.prg_bytes - rom.chr_bytes :])
        self._rom_file = Path(file.name)
        self._machines = [self._power_on() for _ in range(count)]
        self._pool, self._threads = ThreadPoolExecutor(threads), threads
        # Version 8's one backup slot leaves out the mapper's state, and mapper 0 has none.
        self._can_back_up = rom.mapper == 0
        self._backed_up: list[Start | None] = [None] * count
        self._release = weakref.finalize(self, _release, self._machines, self._rom_file)

    @staticmethod
    def obstacle(rom: Rom) -> str | None:
        if (version := nes_py_machine.installed_version()) is None:
            return "nes-py is not installed"
        if rom.prg_bytes != rom.image[4] << 14 or rom.chr_bytes != rom.image[5] << 13:
            return "nes-py cannot read the NES 2.0 sizes of this ROM"
        return mapper_obstacle(f"nes-py {version}", rom, nes_py_machine.mappers())

    def step(self, buttons: Bytes, frames: Counts, draw: bool) -> None:
        def run(index: int) -> None:
            machine = self._machines[index]
            ram = machine.ram_buffer()
            ram[:] = self.ram[index]
            for _ in range(frames[index]):
                machine.frame_advance(int(buttons[index]))
            self.ram[index] = ram

        self._for_each(frames > 0, run)

    def restart(self, which: Mask, start: Start, idle_frames: Counts, draw: bool) -> None:
        fresh = []
        for index in np.flatnonzero(which).tolist():
            if self._backed_up[index] == start:
                self._machines[index].restore()
            else:
                self._machines[index].close()
                self._machines[index] = self._power_on()
                fresh.append(index)
            self.ram[index] = self._machines[index].ram_buffer()
        if fresh:
            self.play_start(fresh, start)
        for index in fresh if self._can_back_up else ():
            self._machines[index].backup()
            self._backed_up[index] = start
        self.step(np.zeros(self.count, np.uint8), (idle_frames + 1) * which, draw)

    def screen(self, index: int) -> Bytes:
        return np.array(self._machines[index].screen_buffer(), order="C")

    def observe_into(self, stacks: Bytes, gray: bool, restarted: Mask | None, copy: Bytes | None) -> None:
        height, width = stacks.shape[2:]

        def observe(index: int) -> None:
            image = Image.fromarray(self.screen(index))
            image = (image.convert("L") if gray else image).resize((width, height), Image.Resampling.BOX)
            frame = np.atleast_3d(np.asarray(image)).transpose(2, 0, 1)
            stack = stacks[index].reshape(-1, *frame.shape)
            stack[:-1] = stack[1:] if restarted is None else frame
            stack[-1] = frame
            if copy is not None:
                copy[index] = stacks[index]

        self._for_each(np.ones(self.count, np.bool_) if restarted is None else restarted, observe)

    def peek(self, index: int, address: int, length: int) -> bytes:
        if address + length > _RAM_AND_MIRRORS:
            raise InputError("nes-py shows only the console's RAM, 0000 to 1FFF; use --emulator native")
        return bytes(self.ram[index].take(range(address, address + length), mode="wrap"))

    def close(self) -> None:
        self._pool.shutdown()
        self._release()

    def _power_on(self) -> nes_py_machine.Machine:
        return nes_py_machine.power_on(self._rom_file)

    def _for_each(self, which: Mask, job: Callable[[int], None]) -> None:
        indices = np.flatnonzero(which).tolist()
        list((self._pool.map if min(self._threads, len(indices)) > 1 else map)(job, indices))


class AlignedNesPyConsoles(NesPyConsoles):
    """nes-py with the native emulator's frame boundary, so that agents carry over from that."""

    name = "nes-py-aligned"

    @staticmethod
    def obstacle(rom: Rom) -> str | None:
        if not nes_py_machine.is_version_8():
            return "only nes-py 8 can be aligned"
        return NesPyConsoles.obstacle(rom)

    def _power_on(self) -> nes_py_machine.Machine:
        return nes_py_machine.AlignedMachine(str(self._rom_file))


def _release(machines: list[nes_py_machine.Machine], rom_file: Path) -> None:
    while machines:
        machines.pop().close()
    rom_file.unlink(missing_ok=True)
