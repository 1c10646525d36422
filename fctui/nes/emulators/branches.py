"""Runs many consoles from one snapshot, each with different inputs or RAM, to compare the results."""

import numpy as np
from numpy.typing import ArrayLike

from fctui.nes.emulators.native import NativeConsoles
from fctui.nes.roms.ines import Rom


class Branches(NativeConsoles):
    """Consoles that `fork` from one snapshot and then `run` apart."""

    def __init__(self, rom: Rom, timing: str, count: int, threads: int = 1, tracked: bool = False) -> None:
        super().__init__(rom, count, threads, timing, tracked=tracked)
        self._in_use = count

    def fork(self, snapshot: bytes, count: int) -> None:
        """Load the snapshot into the first `count` consoles. From now on only those run."""
        self._in_use = count
        for index in range(count):
            self.load(index, snapshot)

    def run(self, buttons: ArrayLike, frames: ArrayLike, draw: bool = False) -> None:
        """Hold `buttons` for `frames`. Each is one number, or one for each console in use."""
        held, lengths = np.zeros(self.count, np.uint8), np.zeros(self.count, np.int32)
        held[: self._in_use], lengths[: self._in_use] = np.asarray(buttons), np.asarray(frames)
        self.step(held, lengths, draw)
