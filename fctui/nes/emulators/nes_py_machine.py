"""One nes-py console, behind the same few methods for versions 8 and 9.

Version 8's `NESEnv` crashes on NumPy 2 and imports gym and pyglet, so its library is driven by ctypes.
"""

import ctypes
from functools import cache, partial
from importlib import import_module, metadata, util
from pathlib import Path

import numpy as np

from fctui.core.base.errors import InputError
from fctui.nes.emulators.consoles import SCREEN_HEIGHT, SCREEN_WIDTH, Bytes

# Version 8's PPU holds three ints (its phase, dot and line), flags for even frames, vertical blanking and a
# sprite 0 hit, and later its screen.
_POSITION_BEFORE_SCREEN, _SPRITE_HIT_BEFORE_SCREEN = 44, 30
_AFTER_RESET = bytes(12) + b"\x01"
_BEFORE_VERTICAL_BLANKING = (2, 335, 240)


@cache
def installed_version() -> str | None:
    try:
        return metadata.version("nes-py")
    except metadata.PackageNotFoundError:
        return None


def is_version_8() -> bool:
    return (installed_version() or "").startswith("8.")


def mappers() -> list[int]:
    if is_version_8():
        return [0, 1, 2, 3]
    return list(filter(import_module("nes_py._native").is_mapper_supported, range(256)))


def power_on(rom_file: Path) -> "Machine":
    """Create a console. The ROM's mapper must be supported: version 8 segfaults on any other."""
    kind = Machine if is_version_8() else import_module("nes_py._native").NativeEmulator
    machine: Machine = kind(str(rom_file))
    machine.reset()
    return machine


@cache
def _library() -> ctypes.CDLL:
    spec = util.find_spec("nes_py")
    assert spec is not None and spec.origin is not None
    library = ctypes.CDLL(str(next(Path(spec.origin).parent.glob("lib_nes_env*"))))
    library.Initialize.argtypes, library.Initialize.restype = [ctypes.c_wchar_p], ctypes.c_void_p
    for function in (library.Controller, library.Screen, library.Memory):
        function.restype = ctypes.POINTER(ctypes.c_uint8)
    return library


class Machine:
    """A console of version 8, with the methods of version 9's `NativeEmulator`. Both release the GIL."""

    def __init__(self, rom_file: str) -> None:
        self._library = _library()
        self._handle = ctypes.c_void_p(self._library.Initialize(rom_file))
        self._controller = self._library.Controller(self._handle, 0)
        self.reset = partial(self._library.Reset, self._handle)
        self.backup = partial(self._library.Backup, self._handle)
        self.restore = partial(self._library.Restore, self._handle)
        self.close = partial(self._library.Close, self._handle)

    def ram_buffer(self) -> Bytes:
        return np.ctypeslib.as_array(self._library.Memory(self._handle), (0x800,))

    def screen_buffer(self) -> Bytes:
        bgrx = np.ctypeslib.as_array(self._library.Screen(self._handle), (SCREEN_HEIGHT, SCREEN_WIDTH, 4))
        return bgrx[..., 2::-1]

    def frame_advance(self, buttons: int) -> None:
        self._controller[0] = buttons
        self._library.Step(self._handle)


class AlignedMachine(Machine):
    """A console of version 8 whose frames end just before vertical blanking, like the native emulator's.

    nes-py's end just after it. By then most games have read the pad for their next frame, and some have
    cleared their sprites. No call changes that, so this sets the position of the PPU directly.
    """

    def __init__(self, rom_file: str) -> None:
        super().__init__(rom_file)
        screen = ctypes.addressof(self._library.Screen(self._handle).contents)
        self._ppu_position = (ctypes.c_int * 3).from_address(screen - _POSITION_BEFORE_SCREEN)
        self._is_first_frame = True
        self.reset()
        if ctypes.string_at(self._ppu_position, len(_AFTER_RESET)) != _AFTER_RESET:
            self.close()
            raise InputError("this build of nes-py cannot be aligned; use --emulator native", "emulator")
        # nes-py first sets this in the line that is skipped here. Junk in it can read as vertical blanking.
        ctypes.c_bool.from_address(screen - _SPRITE_HIT_BEFORE_SCREEN).value = False

    def frame_advance(self, buttons: int) -> None:
        if self._is_first_frame:  # the native emulator's ends before the game has seen a vertical blanking
            self._is_first_frame = False
            return
        # Set for every frame, because a step is a dot or two longer than a frame.
        self._ppu_position[:] = [*_BEFORE_VERTICAL_BLANKING]
        super().frame_advance(buttons)
