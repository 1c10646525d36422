"""Printing that the commands share."""

import json
import sys
from collections.abc import Iterable, Sequence

from fctui.core.base.text import printable


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2), flush=True)


def print_result(as_json: bool, value: object, line: str) -> None:
    """Print `value` as JSON, or else the line."""
    if as_json:
        print_json(value)
    else:
        print(printable(line))


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"Note: {printable(note)}", file=sys.stderr)


def print_progress(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def print_table(rows: Iterable[Sequence[object]], indent: str = "") -> None:
    from rich.cells import cell_len, set_cell_size

    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print(indent + "  ".join(map(set_cell_size, row, widths)).rstrip())


def print_listing(
    as_json: bool, value: object, header: Sequence[str], rows: Sequence[Sequence[object]], if_empty: str
) -> None:
    """Print `value` as JSON, or else the rows as a table."""
    if rows and not as_json:
        print_table([header, *rows])
    else:
        print_result(as_json, value, if_empty)
