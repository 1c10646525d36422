"""Reads and writes FCEUX's movie format. https://fceux.com/web/help/fm2.html"""

import base64
import hashlib
import io
import json
import re
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

from fctui.core.base.errors import InputError, cause_of
from fctui.core.base.files import open_file
from fctui.nes.emulators.consoles import Bytes
from fctui.nes.recordings import MAX_FRAMES
from fctui.nes.roms import zips
from fctui.nes.roms.ines import Rom

ENDING = ".fm2"
MAX_BYTES = 32 << 20
_MAX_HEADER = 1_000_000
"""In characters."""
_MAX_LINES = 2 * (MAX_FRAMES + 10_000)
"""Some transfers put an empty line after each."""
_RESET, _POWER = 1, 2
_MNEMONICS = "RLDUTSBA"
"""A pad's columns, from bit 7 down to bit 0."""
_PAD = r"[^|]{8}"
_FRAME = re.compile(rf"\|(\d{{1,3}})\|({_PAD})\|((?:(?:{_PAD})?\|){{2,4}})")
_BINARY_HEADER = re.compile(rb"^binary 1\s*$", re.MULTILINE)
_Lines = Iterator[tuple[int, str]]


@dataclass(frozen=True)
class Movie:
    """The first pad's inputs from power-on."""

    buttons: Bytes
    resets: tuple[int, ...]
    """The frames before which the reset button is pressed. The first frame is 0."""
    timing: str
    rom_md5: bytes
    rom_name: str


def rom_md5(rom: Rom) -> bytes:
    """Return the checksum by which FCEUX knows a ROM: the MD5 of PRG and CHR."""
    return hashlib.md5(rom.image[-(rom.prg_bytes + rom.chr_bytes) :], usedforsecurity=False).digest()


def is_movie(path: Path) -> bool:
    """Say whether a file is an `.fm2`, or a zip that holds one."""
    if path.suffix.lower() != ".zip" or path.stem.lower().endswith(ENDING):
        return path.name.lower().removesuffix(".zip").endswith(ENDING)
    try:
        with open_file(path) as file, zips.open_zip(file) as archive:
            return any(map(_is_movie_name, archive.namelist()))
    except (*zips.ERRORS, zips.TooManyMembersError, RuntimeError, OSError):
        return False


def read_movie(path: Path) -> Movie:
    """Read a movie, which may be zipped. Raises InputError, which names the cause."""
    try:
        with open_file(path) as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {cause_of(error)}") from None
    try:
        if data.startswith(b"PK") and len(data) <= MAX_BYTES:
            data = _unzipped(data)
        if len(data) > MAX_BYTES:
            raise InputError(f"it is over the limit of {MAX_BYTES >> 20} MiB for a movie")
        return _parse(data)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None


def movie_text(movie: Movie) -> str:
    header = {
        "version": 3,
        "emuVersion": 22020,
        "rerecordCount": 0,
        "palFlag": int(movie.timing == "pal"),
        "romFilename": " ".join(movie.rom_name.split()),
        "romChecksum": f"base64:{base64.b64encode(movie.rom_md5).decode()}",
        "guid": str(uuid.uuid4()).upper(),
        "fourscore": 0,
        "microphone": 0,
        "port0": 1,
        "port1": 0,
        "port2": 0,
        "FDS": 0,
        "NewPPU": 0,
    }
    pads = [
        "".join(letter if buttons << column & 0x80 else "." for column, letter in enumerate(_MNEMONICS))
        for buttons in range(256)
    ]
    resets = set(movie.resets)
    lines = [f"{key} {value}" for key, value in header.items()]
    for frame, buttons in enumerate(movie.buttons.tolist()):
        lines.append(f"|{_RESET if frame in resets else 0}|{pads[buttons]}|||")
    return "\n".join(lines) + "\n"


def _is_movie_name(name: str) -> bool:
    return name.lower().endswith(ENDING) and not Path(name).name.startswith("._")  # macOS adds those


def _unzipped(data: bytes) -> bytes:
    try:
        with zips.open_zip(io.BytesIO(data)) as archive:
            found = [info for info in archive.infolist() if _is_movie_name(info.filename)]
            if len(found) == 1:
                return zips.read_member(archive, found[0], MAX_BYTES + 1)
    except (*zips.ERRORS, zips.TooManyMembersError, RuntimeError, OSError) as error:
        raise InputError(f"the zip cannot be read: {error}") from None
    raise InputError(f"the zip holds {len(found)} {ENDING} files, and must hold one")


def _parse(data: bytes) -> Movie:
    binary_header, _, records = data.partition(b"\n|")
    is_binary = bool(_BINARY_HEADER.search(binary_header))
    header, lines = _split_header(_lines(binary_header if is_binary else data))
    _check_header(header)

    length = _whole_number(header, "length") if "length" in header else None
    if is_binary:
        commands, buttons, others = _binary_frames(records, header, length)
    else:
        commands, buttons, others = _text_frames(islice(lines, length))
    if not len(buttons):
        raise InputError("it has no frames")
    if len(buttons) < (length or 0):
        raise InputError(f"it is cut short: it has {len(buttons):,} of its {length:,} frames")
    if len(buttons) > MAX_FRAMES:
        raise _too_long()
    if others.any():
        raise InputError(f"frame {others.argmax()} uses another pad, and a route holds only the first")
    if (unknown := commands > _RESET | _POWER).any():
        raise InputError(f"frame {unknown.argmax()} changes a disk or inserts a coin, which is not emulated")

    power_on = np.flatnonzero(commands & _POWER).max(initial=0)  # nothing before it has any effect
    resets = np.flatnonzero(commands[power_on:] & _RESET)
    return Movie(
        buttons[power_on:],
        tuple(resets[resets > 0].tolist()),
        "pal" if _whole_number(header, "palFlag") else "ntsc",
        _checksum(header.get("romChecksum", "")),
        header.get("romFilename", "")[:200],
    )


def _too_long() -> InputError:
    return InputError(f"it is over the limit of {MAX_FRAMES:,} frames")


def _lines(data: bytes) -> _Lines:
    """Yield each line that is not empty, with its number. One longer than any header comes in parts."""
    # Comments may be in any code page, and nothing else is outside ASCII.
    text = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), errors="replace")
    for number, line in enumerate(iter(lambda: text.readline(_MAX_HEADER + 1), ""), 1):
        if number > _MAX_LINES:
            raise _too_long()
        if line := line.replace("\xa0", " ").strip():
            yield number, line


def _split_header(lines: _Lines) -> tuple[dict[str, str], _Lines]:
    """Return the header's values by key, and the lines after it."""
    header: dict[str, str] = {}
    size = 0
    for number, line in lines:
        if line.startswith("|"):
            return header, chain([(number, line)], lines)
        if (size := size + len(line) + 1) > _MAX_HEADER:
            _check_header(header)  # it may be no movie at all
            raise InputError(f"its header is over the limit of {_MAX_HEADER:,} characters")
        key, *value = line.split(maxsplit=1)
        header[key] = "".join(value)
    return header, lines


def _check_header(header: dict[str, str]) -> None:
    if "version" not in header:
        raise InputError("it is not an FCEUX movie: it has no `version` line")
    if header["version"] != "3":
        raise InputError(f"it has version {header['version'][:20]!r}, and only version 3 is known")
    if "savestate" in header:
        raise InputError("it starts from an FCEUX savestate; only a movie from power-on can be played")
    if _whole_number(header, "FDS"):
        raise InputError("it is of a Famicom Disk System game, which is not emulated")
    ports = [_whole_number(header, port) for port in ("port0", "port1", "port2")]
    if ports[2] or (max(ports) > 1 and not _whole_number(header, "fourscore")):
        raise InputError("it uses a Zapper or another device that is not a pad")


def _whole_number(header: dict[str, str], key: str) -> int:
    if not re.fullmatch(r"[0-9]{1,10}", value := header.get(key, "0")):
        raise InputError(f"{key} must be a whole number, not {value[:20]!r}")
    return int(value)


def _checksum(value: str) -> bytes:
    try:
        if value.startswith("base64:"):
            checksum = base64.b64decode(value.removeprefix("base64:"), validate=True)
        else:
            checksum = bytes.fromhex(value.removeprefix("0x"))
    except ValueError:
        checksum = b""
    if len(checksum) != 16:
        raise InputError("its romChecksum is missing or damaged")
    return checksum


def _text_frames(unread: _Lines) -> Bytes:
    """Return three rows: the commands, the first pad's buttons, and whether another pad is used."""
    if len(lines := list(islice(unread, MAX_FRAMES + 1))) > MAX_FRAMES:
        raise _too_long()
    parsed: dict[str, tuple[int, int, int]] = {}
    for number, line in lines:
        if line in parsed:
            continue
        if not (match := _FRAME.fullmatch(line)) or int(match[1]) > 255:
            raise InputError(f"line {number} is damaged: {line[:30]!r} is not like '|0|R......A|||'")
        buttons = sum(0x80 >> column for column, letter in enumerate(match[2]) if letter not in ". ")
        parsed[line] = int(match[1]), buttons, bool(match[3].strip("|. "))
    return np.array([parsed[line] for _, line in lines], np.uint8).reshape(-1, 3).T


def _binary_frames(records: bytes, header: dict[str, str], length: int | None) -> Bytes:
    """Like `_text_frames`. A record is the commands, and a byte for each pad."""
    if _whole_number(header, "fourscore"):
        size = 5
    elif _whole_number(header, "port0"):
        size = 2 + _whole_number(header, "port1")
    else:
        raise InputError("it has no pad in the first port")
    if length is None and len(records) % size:
        raise InputError("it is cut short inside a frame")
    frames = np.frombuffer(records, np.uint8, len(records) // size * size).reshape(-1, size)[:length]
    return np.stack([frames[:, 0], frames[:, 1], frames[:, 2:].any(axis=1)])
