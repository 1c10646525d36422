"""Finding the user's ROMs: for the picker, and for a checkpoint that knows its ROM by hash."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path, PureWindowsPath

from fctui.core.base.errors import InputError
from fctui.core.base.files import typed_path
from fctui.nes.games.catalogue import index_user_profiles, profile_for
from fctui.nes.roms.archives import SeveralRomsError
from fctui.nes.roms.ines import BUILT_IN_ROM, Rom, load_rom

ROM_FOLDER = Path("roms")
ROM_SUFFIXES = (".nes", ".zip", ".nes.gz")
MAX_ROMS, MAX_ROMS_OF_A_ZIP = 2000, 100


def _roms_at(paths: list[Path]) -> Iterator[Rom]:
    for path in paths:
        try:
            yield load_rom(path)
        except SeveralRomsError as several:
            if path.is_file():  # not a member, whose name might match several again
                yield from _roms_at(several.choices[:MAX_ROMS_OF_A_ZIP])
        except InputError:
            continue


def _nearby_files() -> list[Path]:
    paths = chain(Path().glob("*"), ROM_FOLDER.rglob("*"))
    return list(islice((path for path in paths if path.name.lower().endswith(ROM_SUFFIXES)), MAX_ROMS))


def local_rom_path(stored: str) -> str:
    """Resolve a path from another machine, such as `C:\\roms\\Mario.nes`, to a nearby file of that name."""
    for spelling in (stored, stored.replace("\\", "/")):
        if os.path.exists(typed_path(spelling)):  # noqa: PTH110 (never raises)
            return spelling
    name = PureWindowsPath(stored).name.lower()
    return next((str(path) for path in _nearby_files() if path.name.lower() == name), stored)


def describe_roms() -> list[tuple[Path, str]]:
    """List the ROMs under `roms/` and in the current folder, each with its game's name."""
    described, index = [], index_user_profiles()
    for rom in _roms_at(sorted(_nearby_files())):
        try:
            profile = profile_for(rom.sha1, index)
            about = profile.name if profile else f"no profile, mapper {rom.mapper}"
        except InputError:
            about = "its profile has a mistake"
        described.append((rom.path, about))
    return described


def find_rom(sha1: str, stored_path: str | None) -> Rom:
    """Find the ROM with this hash: at its stored path, built in, or nearby."""
    for path in (stored_path, BUILT_IN_ROM):
        with suppress(InputError):
            if (rom := load_rom(path)).sha1 == sha1:
                return rom
    if found := next((rom for rom in _roms_at(sorted(_nearby_files())) if rom.sha1 == sha1), None):
        return found
    where = f"at {stored_path} or under roms/" if stored_path else "under roms/"
    raise InputError(
        f"the ROM with SHA-1 {sha1[:12]} is not {where}; put it there, or give it with --rom", "rom"
    )


def same_rom(sha1: str, given_path: str) -> Rom:
    """Load the ROM that the user gave. Raises InputError unless it has this hash."""
    rom = load_rom(given_path)
    if rom.sha1 != sha1:
        raise InputError(
            f"--rom {rom.path} is not the ROM that was trained on: SHA-1 {rom.sha1[:12]}, not {sha1[:12]}",
            "rom",
        )
    return rom
