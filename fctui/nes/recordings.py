"""A recording is an episode's recipe: how to reach its start, and the buttons from there on."""

import hashlib
import zlib

import msgspec
import numpy as np

from fctui.core.errors import InputError
from fctui.nes.emulators.consoles import Bytes, Start

MAX_INPUT_BYTES = 1 << 20
_LONGEST_RUN = 255


class Recording(msgspec.Struct, kw_only=True):
    episode: int | None = None
    """Its id in the episode log; None for an evaluation."""
    level: str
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
    ram_sha1: str
    """Of the RAM after the last step. A replay that ends with other RAM has diverged."""

    def buttons(self) -> Bytes:
        """The buttons held in each step."""
        try:
            runs = np.frombuffer(zlib.decompressobj().decompress(self.inputs, MAX_INPUT_BYTES), np.uint8)
            held, lengths = runs.reshape(2, -1)
        except (zlib.error, ValueError):
            raise InputError("a recording's inputs are damaged") from None
        return np.repeat(held, lengths)


def pack_inputs(buttons: Bytes) -> bytes:
    begins = np.ones(len(buttons), np.bool_)
    np.not_equal(buttons[1:], buttons[:-1], out=begins[1:])
    begins[::_LONGEST_RUN] = True
    starts = np.flatnonzero(begins)
    lengths = np.append(starts[1:], len(buttons)) - starts
    return zlib.compress(buttons[starts].tobytes() + lengths.astype(np.uint8).tobytes(), 1, wbits=9)


def ram_sha1(ram: Bytes) -> str:
    return hashlib.sha1(ram.tobytes()).hexdigest()
