"""A history on disk: a header, then its columns as they lie in memory. Any doubt about it means no cache."""

import sys
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from fctui.core.columns import Kind
from fctui.core.files import replacing
from fctui.core.paged import PAGE_ROWS, Paged
from fctui.core.tail import Bookmark

_MAGIC = f"fctui history 1 {sys.byteorder}\n".encode()


class Header(msgspec.Struct):
    good_outcomes: list[str]
    place: Bookmark
    landmarks: list[Bookmark]
    attempt: int
    kinds: list[Kind]
    furthest: dict[str, float]
    totals: dict[int, tuple[int, int, list[tuple[tuple[int, float, float, float], int]]]]
    """By bucket size: the rows of each table that were counted, and the counts."""
    lengths: list[int]


def save(path: Path, header: Header, columns: list[Paged]) -> None:
    """Does nothing where it cannot write, nor through a link in a folder from someone else."""
    with suppress(OSError, OverflowError):
        if path.parent.is_symlink():
            return
        path.parent.mkdir(exist_ok=True)
        encoded = msgspec.msgpack.encode(header)
        with replacing(path) as temporary, temporary.open("xb") as file:
            file.write(_MAGIC + len(encoded).to_bytes(4, "little") + encoded)
            checksum = zlib.crc32(encoded)
            for part in (part for column in columns for part in column.parts(0, len(column))):
                file.write(part)
                checksum = zlib.crc32(part, checksum)
            file.write(checksum.to_bytes(4, "little"))


def load(path: Path, columns: list[Paged]) -> Header | None:
    """Fills the empty `columns`, which are of no use if it returns None."""
    with suppress(OSError, ValueError), path.open("rb") as file:
        size = path.stat().st_size
        if file.read(len(_MAGIC)) == _MAGIC:
            encoded = file.read(min(size, int.from_bytes(file.read(4), "little")))
            header = msgspec.msgpack.decode(encoded, type=Header)
            checksum = zlib.crc32(encoded)
            for column, length in zip(columns, header.lengths, strict=True):
                for first in range(0, min(size, length), PAGE_ROWS):
                    column.add_bytes(part := file.read(min(PAGE_ROWS, length - first) * column.itemsize))
                    checksum = zlib.crc32(part, checksum)
            if file.read(5) == checksum.to_bytes(4, "little"):
                return header
    return None
