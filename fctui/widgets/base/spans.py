"""Lines of styled text, and helpers that fit them into terminal cells."""

from collections.abc import Iterable
from typing import Literal, Self

from rich.cells import cell_len, chop_cells, set_cell_size

from fctui.core.base.text import printable

Span = tuple[str, str]
"""Plain text and its style: words such as `bold error`, which `Canvas` looks up in the theme."""
Line = list[Span]

RISING_BLOCKS = " ▁▂▃▄▅▆▇█"


def width_of(line: Line) -> int:
    return sum(cell_len(printable(text)) for text, _ in line)


def fit(text: str, width: int, align: Literal["left", "right"] = "left") -> str:
    """Pad the text, or cut it with an ellipsis, to exactly `width` cells."""
    text = printable(text)
    spare = width - cell_len(text)
    if spare < 0:
        return set_cell_size(text, width - 1) + "…" if width > 0 else ""
    return text + " " * spare if align == "left" else " " * spare + text


def abridged(name: str, width: int) -> str:
    """Shorten a name in the middle, as the names of one game's runs differ at their ends."""
    return name if len(name) <= width else f"{name[: (width - 1) // 2]}…{name[-(width // 2) :]}"


def spread(left: Line, right: Line, width: int) -> Line:
    """Put `left` and `right` at the two ends of a line. `right` is left out if both do not fit."""
    gap = width - width_of(left) - width_of(right)
    return [*left, (" " * gap, ""), *right] if gap > 0 else left


def highlighted(line: Line) -> Line:
    return [(text, f"{style} selected") for text, style in line]


def tabs(names: Iterable[str], current: str | None) -> Line:
    return [(f"[{name}]", "bold primary") if name == current else (f" {name} ", "muted") for name in names]


def wrap(text: str, width: int) -> list[str]:
    """Break at spaces, and inside any word that is wider than a line."""
    width = max(2, width)
    lines: list[str] = []
    for word in printable(text).split(" "):
        if lines and cell_len(lines[-1]) + 1 + cell_len(word) <= width:
            lines[-1] += " " + word
        else:
            lines += chop_cells(word, width) or [""]
    return lines


def paragraph(text: str, width: int, style: str = "") -> list[Line]:
    return [[(part, style)] for part in wrap(text, width)]


def centred(text: str, width: int, height: int, style: str = "muted") -> list[Line]:
    """Centre a message in an otherwise empty panel."""
    lines: list[Line] = [
        [(" " * ((width - cell_len(part)) // 2) + part, style)] for part in wrap(text, width)
    ]
    return [[] for _ in range((height - len(lines)) // 2)] + lines


def meter(share: float, width: int, style: str) -> Line:
    """Draw a horizontal bar, filled to `share` (0 to 1)."""
    filled = round(max(0.0, min(1.0, share)) * width)
    return [("━" * filled, style), ("─" * (width - filled), "faint")]


def sparkline(values: list[float], width: int) -> str:
    """Draw `values` as blocks in at most `width` cells, measured from zero."""
    if not values or width < 1:
        return ""
    count = min(width, len(values))
    picked = [values[(n + 1) * len(values) // count - 1] for n in range(count)]
    low = min(0.0, *picked)
    span = max(picked) - low or 1.0
    return "".join(RISING_BLOCKS[1 + round((value - low) / span * 7)] for value in picked)


def percent(share: float) -> str:
    """Format a share as a percentage, without rounding it to 0% or 100%."""
    if 0 < share <= 0.005:
        return "<1%"
    return "99%" if 0.99 < share < 1 else f"{share:.0%}"


class Grid:
    """Cells that are written in any order, and read out as lines. For single-width characters."""

    def __init__(self, width: int, height: int) -> None:
        self._width = width
        self._rows: list[Line] = [[(" ", "")] * width for _ in range(height)]

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self), _rows=[row.copy() for row in self._rows])
        return other

    def at(self, x: int, y: int) -> str:
        return self._rows[y][x][0]

    def erase_word(self, x: int, y: int, margin: int) -> None:
        """Erase the axis label that touches this cell, as part of a number would mislead."""
        for step in (1, -1):
            column = x + step
            while margin <= column < self._width and self.at(column, y) in "0123456789.kMGdhms":
                self.write(column, y, " ", "")
                column += step

    def write(self, x: int, y: int, text: str, style: str) -> None:
        for column, character in enumerate(text, x):
            if 0 <= column < self._width and 0 <= y < len(self._rows):
                self._rows[y][column] = (character, style)

    def is_free(self, x: int, y: int, length: int) -> bool:
        """Whether a text of this length fits here, with a blank cell on both sides."""
        if x < 0 or x + length > self._width or not 0 <= y < len(self._rows):
            return False
        return all(character == " " for character, _ in self._rows[y][max(0, x - 1) : x + length + 1])

    def lines(self) -> list[Line]:
        return [_merged(row) for row in self._rows]


def _merged(cells: Line) -> Line:
    line: Line = []
    run, run_style = "", ""
    for character, style in cells:
        if style != run_style and character != " ":
            line.append((run, run_style))
            run, run_style = "", style
        run += character
    return [*line, (run, run_style)]
