"""Named arrays and JSON metadata (a card) in one safetensors file, with a checksum over both."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from fctui.core.base.errors import InputError, NewerFormatError, cause_of
from fctui.core.base.files import open_file, parse_json

T = TypeVar("T")
Arrays = dict[str, NDArray[Any]]

MAX_BYTES = 2 << 30
MAX_HEADER_BYTES = 4 << 20
"""The header holds the cards, and the names and shapes of the arrays."""


class _Versioned(msgspec.Struct):
    format: int


def pack_arrays(arrays: Mapping[str, NDArray[Any]], **cards: object) -> bytes:
    """Return the content of a file. Pass each card under the name of its trainer."""
    whole = {name: np.require(array, requirements="C") for name, array in arrays.items()}
    header = {name: msgspec.json.encode(card).decode() for name, card in cards.items()}
    return save(whole, header | {"crc32": _checksum(whole, header)})


def read_arrays(path: Path, limit: int = MAX_BYTES) -> Arrays:
    with _opened(path, limit) as file:
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        header = dict(file.metadata() or {})
    if header.pop("crc32", None) != _checksum(arrays, header):
        raise InputError(f"{path} is damaged: its checksum is wrong")
    return arrays


def read_card(path: Path, trainer: str, shape: type[T], newest_format: int) -> T:
    """Read a trainer's card, but not the arrays or their checksum. `shape` has a field `format`."""
    with _opened(path) as file:
        text = (file.metadata() or {}).get(trainer)
    if text is None:
        raise InputError(f"{path} is not a checkpoint of the {trainer} trainer")
    if (version := parse_json(text, _Versioned, path).format) > newest_format:
        raise NewerFormatError(path, version)
    return parse_json(text, shape, path)


def card_names(path: Path) -> set[str]:
    """Return the names of the trainers whose cards a file has."""
    with _opened(path) as file:
        return set(file.metadata() or {}) - {"crc32"}


def under(prefix: str, arrays: Arrays) -> Arrays:
    """Return the arrays whose names start with `prefix`, with that removed."""
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def check_file(path: Path, limit: int = MAX_BYTES) -> None:
    if not path.is_file():
        raise InputError(f"there is no checkpoint {path}")
    if path.stat().st_size > limit:
        size = f"{limit >> 30} GiB for a checkpoint" if limit >> 30 else f"{limit >> 20} MiB"
        raise InputError(f"{path} is over the limit of {size}")


@contextmanager
def _opened(path: Path, limit: int = MAX_BYTES) -> Iterator[Any]:
    check_file(path, limit)
    try:
        with open_file(path) as start:
            if MAX_HEADER_BYTES < int.from_bytes(start.read(8), "little") < path.stat().st_size:
                raise SafetensorError(f"its header is over the limit of {MAX_HEADER_BYTES >> 20} MiB")
        with safe_open(path, "numpy") as file:  # type: ignore[no-untyped-call, unused-ignore]
            yield file
    except (SafetensorError, OSError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is damaged, or not a safetensors file ({cause_of(error)})") from None


def _checksum(arrays: Arrays, header: Mapping[str, str]) -> str:
    total = zlib.crc32("".join(header[name] for name in sorted(header)).encode())
    for name in sorted(arrays):
        total = zlib.crc32(arrays[name].tobytes(), total)
    return f"{total:08x}"
