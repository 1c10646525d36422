"""Write games as PGN, or one position as SVG."""

from collections.abc import Sequence
from pathlib import Path

from fctui.core.base.errors import InputError
from fctui.core.base.files import check_output, replace_file
from fctui.xiangqi.game.diagram import board_svg
from fctui.xiangqi.game.notation import Notation
from fctui.xiangqi.game.pgn import write_pgn
from fctui.xiangqi.game.records import Record

SUFFIXES = (".pgn", ".svg")


def check_destination(flag: str, path: Path, suffixes: Sequence[str] = SUFFIXES, *, force: bool) -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{flag}: {path.name} must end in {' or '.join(suffixes)}")
    check_output(flag, path, force=force)


def export_games(
    records: Sequence[Record],
    path: Path,
    *,
    ply: int | None = None,
    latin: bool = False,
    notation: Notation = "chinese",
    encoding: str = "utf-8",
) -> None:
    """Write all the games as PGN, or as SVG the first one after `ply` plies (by default, at its end)."""
    check_destination("export", path, force=True)  # callers have asked before replacing a file
    data = (
        board_svg(records[0].game(ply), latin=latin).encode()
        if path.suffix.lower() == ".svg"
        else write_pgn(records, notation).encode(encoding, "replace")
    )
    replace_file(path, data)
