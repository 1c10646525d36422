"""Saves a search and restores it, so that it goes on exactly as if it had not stopped.

The format is deflated MessagePack. It holds data only, and the emulator checks each snapshot.
"""

import hashlib
import zlib
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from fctui.core.base.errors import InputError, cause_of
from fctui.nes.recordings import MAX_STEPS
from fctui.nes.search.archive import ROOT
from fctui.nes.search.explorer import CONSOLES, LONGEST_EXPLORATION, Attempt, Search

MAX_BYTES = 2 << 30
SPARE_BYTES = 32 << 20
"""Unpacked, a saved search may be this much larger than twice the memory budget."""
_LARGEST_NUMBER = 1 << 60
_CHUNK_BYTES = 1 << 14
"""Unpacks to 16 MiB at most."""

_Count = Annotated[int, msgspec.Meta(ge=0)]
_Path = Annotated[bytes, msgspec.Meta(max_length=MAX_STEPS)]
_PER_CONSOLE = msgspec.Meta(min_length=CONSOLES, max_length=CONSOLES)
_PER_CELL = msgspec.Meta(max_length=4_000_000)
"""More than the largest budget holds. A short item takes ten times its size once it is decoded."""


class _Saved(msgspec.Struct):
    identity: str
    steps: _Count
    deaths: _Count
    random: Annotated[bytes, msgspec.Meta(max_length=1000)]
    """The generator's state as JSON, since it has numbers of 128 bits."""
    found: Annotated[list[tuple[_Path, int, int, int, int, str]], msgspec.Meta(max_length=100_000)]
    table: bytes
    paths: Annotated[list[_Path], _PER_CELL]
    cell_snapshots: Annotated[list[bytes], _PER_CELL]
    console_snapshots: Annotated[list[bytes], _PER_CONSOLE]
    origins: Annotated[list[_Path], _PER_CONSOLE]
    explorations: bytes
    pressed: bytes
    held: bytes
    counters: bytes


def dump_search(search: Search) -> bytes:
    archive, consoles = search.archive, search.tracker.consoles
    console_snapshots = [consoles.save(index) for index in range(CONSOLES)]
    cell_snapshots = []
    for row in archive.rows().reshape(-1, 1):
        consoles.batch.restore(np.zeros(1, np.int64), archive.states, row)
        cell_snapshots.append(consoles.save(0))
    consoles.load(0, console_snapshots[0])
    saved = _Saved(
        identity=_identity(search),
        steps=search.steps,
        deaths=search.deaths,
        random=msgspec.json.encode(search.random.bit_generator.state),
        found=[
            (way.buttons.tobytes(), way.position, way.scene, way.x, way.y, way.outcome)
            for way in search.found
        ],
        table=archive.table.tobytes(),
        paths=archive.paths,
        cell_snapshots=cell_snapshots,
        console_snapshots=console_snapshots,
        origins=search.origins,
        explorations=search.explorations.tobytes(),
        pressed=search.pressed.tobytes(),
        held=search.buttons.state.tobytes(),
        counters=search.tracker.counters().tobytes(),
    )
    return zlib.compress(msgspec.msgpack.encode(saved), 1)


def restore_search(search: Search, data: bytes) -> None:
    """Restore into a new search of the same game and start. After an InputError, that one is unusable."""
    limit = 2 * (search.options.memory_mb << 20) + SPARE_BYTES
    if len(data) > MAX_BYTES:
        raise InputError(f"the saved search is over the limit of {MAX_BYTES >> 30} GiB")
    try:
        saved = msgspec.msgpack.decode(
            zlib.decompress(data, bufsize=_unpacked_size(data, limit)), type=_Saved
        )
        if saved.identity != _identity(search):
            raise InputError("the saved search is of another ROM, level, timing or emulator version")
        _restore(search, saved)
    except InputError:
        raise
    except (zlib.error, ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise InputError(f"the saved search is damaged ({cause_of(error)})") from None


def _unpacked_size(data: bytes, limit: int) -> int:
    """Count the unpacked bytes without keeping them, so that too many are refused in little memory."""
    unpacker, size = zlib.decompressobj(), 0
    for at in range(0, len(data), _CHUNK_BYTES):
        if (size := size + len(unpacker.decompress(data[at : at + _CHUNK_BYTES]))) > limit:
            raise InputError(f"the saved search is over the limit of {limit >> 20} MiB for its memory budget")
        if unpacker.eof:
            return size
    raise ValueError("it ends too soon")


def _identity(search: Search) -> str:
    """A hash of where the search begins. A snapshot names its ROM, timing and emulator version."""
    frame_skip = str(search.game.settings.frame_skip).encode()
    return hashlib.sha1(search.snapshot + frame_skip).hexdigest()


def _restore(search: Search, saved: _Saved) -> None:
    archive, tracker = search.archive, search.tracker
    table = np.frombuffer(saved.table, archive.table.dtype).copy()
    explorations = _like(search.explorations, saved.explorations)
    if not (
        len(table) == len(saved.paths) > 0
        and table["used"][ROOT]
        and _within(table["used"], 0, 1)
        and _within(table["visits"], 0, _LARGEST_NUMBER)
        and _within(table["progress"], -_LARGEST_NUMBER, _LARGEST_NUMBER)
        and _within(explorations["cell"], 0, len(table) - 1)
        and _within(explorations["steps"], 0, LONGEST_EXPLORATION)
        and _within(held := _like(search.buttons.state, saved.held), 0, 255)
        and _within(held[-1], 0, 1)
    ):
        raise ValueError("a number is out of range")
    archive.fill(table, saved.paths)
    if len(archive) != len(archive.rows()):
        raise ValueError("a cell is there twice")
    for row, snapshot in zip(archive.rows().reshape(-1, 1), saved.cell_snapshots, strict=True):
        tracker.consoles.load(0, snapshot)
        tracker.consoles.batch.store(np.zeros(1, np.int64), archive.states, row)
    for index, snapshot in enumerate(saved.console_snapshots):
        tracker.consoles.load(index, snapshot)
    tracker.set_counters(np.arange(CONSOLES), _like(tracker.counters(), saved.counters))
    search.random.bit_generator.state = msgspec.json.decode(saved.random)
    search.steps, search.deaths, search.origins = saved.steps, saved.deaths, saved.origins
    search.explorations, search.buttons.state = explorations, held
    search.pressed = _like(search.pressed, saved.pressed)
    search.found = [Attempt(np.frombuffer(way[0], np.uint8), *way[1:]) for way in saved.found]


def _like(model: NDArray[Any], data: bytes) -> NDArray[Any]:
    return np.frombuffer(data, model.dtype).reshape(model.shape).copy()


def _within(values: NDArray[np.int64], low: int, high: int) -> bool:
    return bool(low <= values.min() and values.max() <= high)
