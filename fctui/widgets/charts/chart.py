"""A line chart in Braille dots."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

from fctui.core.analysis.comparison import Axis
from fctui.core.analysis.metrics import Point
from fctui.core.analysis.run_events import RunEvent
from fctui.core.base.chart_axes import Scale, ticks, time_ticks
from fctui.core.base.text import short_count, short_duration, short_number
from fctui.widgets.base.canvas import Panel
from fctui.widgets.base.spans import Grid, Line, centred

_BRAILLE = 0x2800
_DOT_BITS = ((0x01, 0x02, 0x04, 0x40), (0x08, 0x10, 0x20, 0x80))  # [column][row] within a cell
_LABEL_WIDTH = 5
LEFT = _LABEL_WIDTH + 1


def braille(points: Sequence[Point], width: int, height: int) -> list[str]:
    """Draw a line through `points`, whose x and y run from 0 to 1, as rows of Braille characters."""
    cells = [[0] * width for _ in range(height)]
    dots = [(round(x * (2 * width - 1)), round((1 - y) * (4 * height - 1))) for x, y in points]
    for (x0, y0), (x1, y1) in pairwise([*dots[:1], *dots]):
        length = max(abs(x1 - x0), abs(y1 - y0), 1)
        for n in range(1, length + 1):
            x, y = x0 + round((x1 - x0) * n / length), y0 + round((y1 - y0) * n / length)
            cells[y // 4][x // 2] |= _DOT_BITS[x % 2][y % 4]
    return ["".join(chr(_BRAILLE + bits) if bits else " " for bits in row) for row in cells]


class Plot(Grid):
    """A grid with two axes. What is drawn later lies on top."""

    def __init__(self, width: int, height: int, span: tuple[float, float], scale: Scale) -> None:
        super().__init__(width, height)
        self.columns, self.rows = width - LEFT, height - 1
        self._first, self._last, self._scale = *span, scale

    def column_of(self, x: float) -> int:
        return LEFT + round(self._across(x) * (2 * self.columns - 1)) // 2

    def row_of(self, y: float) -> int:
        return round((1 - self._scale.share(y)) * (4 * self.rows - 1)) // 4

    def draw_axes(self, axis: Axis, label: Callable[[float], str] = short_number) -> None:
        rows = self.rows
        labels = {rows - 1: 0.0, 0: 1.0} | ({rows // 2: 0.5} if rows >= 5 and rows % 2 else {})
        for y in range(rows):
            if y in labels:
                self.write(0, y, label(self._scale.value(labels[y])).rjust(_LABEL_WIDTH), "muted")
            self.write(_LABEL_WIDTH, y, "┤" if y in labels else "│", "faint")
        self.write(0, rows, axis.rjust(_LABEL_WIDTH), "muted")
        places, words = (ticks, short_count) if axis == "steps" else (time_ticks, short_duration)
        for place in places(self._first, self._last, min(self.columns / 9, self._last - self._first) or 1):
            text = words(place)
            x = min(self.column_of(place) - len(text) // 2, LEFT + self.columns - len(text))
            if self.is_free(x, rows, len(text)):
                self.write(x, rows, text, "muted")

    def draw_rule(self, x: float, shape: str, style: str) -> None:
        for y in range(self.rows):
            self.write(self.column_of(x), y, shape, style)

    def draw_random_play(self, y: float) -> None:
        text = ("╌" * self.columns + " random")[-self.columns :] if self.columns > 12 else "╌" * self.columns
        self.write(LEFT, self.row_of(y), text, "muted")

    def draw_line(self, points: Sequence[Point], style: str) -> None:
        shares = [(self._across(x), self._scale.share(y)) for x, y in points]
        for y, dots in enumerate(braille(shares, self.columns, self.rows)):
            for x, cell in enumerate(dots, LEFT):
                if cell != " ":
                    self.write(x, y, cell, style)

    def draw_signs(self, signs: Sequence[tuple[float, str]], style: str) -> None:
        """Draw event signs on the x axis, where they hide no curve."""
        for x, sign in signs:
            column = self.column_of(x)
            self.erase_word(column, self.rows, LEFT)
            self.write(column, self.rows, sign, style)

    def _across(self, x: float) -> float:
        return max(0.0, min(1.0, (x - self._first) / (self._last - self._first or 1)))


class Chart(Panel):
    """One value against training steps. The y axis always includes the values of `including`."""

    def __init__(
        self,
        style: str,
        label: Callable[[float], str] = short_number,
        including: tuple[float, ...] = (0,),
        *,
        id: str,
        when_empty: str = "no episodes yet",
    ) -> None:
        super().__init__(id=id)
        self._line_style, self._label, self._including = style, label, including
        self._when_empty = when_empty
        self._points: list[Point] = []
        self._given: tuple[str, Sequence[Point], Sequence[RunEvent], int, float | None]
        self._given = ("", (), (), 0, None)

    def show(
        self,
        title: str,
        points: Sequence[Point],
        marks: Sequence[RunEvent] = (),
        first_step: int = 0,
        random: float | None = None,
    ) -> None:
        """`random` is the value that random play reaches, which is drawn as a line."""
        if self._given == (given := (title, points, marks, first_step, random)):
            return
        self._given = given
        self._points = [(x, y) for x, y in points if abs(y) < 1e150]
        latest = [y for _, y in self._points[-1 - len(self._points) // 10 :]]  # the last alone would flicker
        self.caption(f"{title}: {self._label(sum(latest) / len(latest))}" if latest else title)
        if self.display:
            self.redraw()
        else:
            self._drawn_at = None

    def draw(self, width: int, height: int) -> list[Line]:
        if not self._points or width - LEFT < 2 or height < 2:
            return centred("" if self._points else self._when_empty, width, height)
        _, _, marks, first_step, random = self._given
        points = self._thinned(width - LEFT)
        span = (min(first_step, points[0][0]), points[-1][0])
        values = [*self._including, *(y for _, y in points), *([] if random is None else [random])]
        plot = Plot(width, height, span, Scale.around(values))
        plot.draw_axes("steps", self._label)
        if random is not None:
            plot.draw_random_play(random)
        for mark in marks:
            plot.draw_rule(mark.timesteps, "┊", "faint")
        plot.draw_signs([(mark.timesteps, mark.sign) for mark in marks], "bold warning")
        plot.draw_line(points, self._line_style)
        return plot.lines()

    def _thinned(self, columns: int) -> list[Point]:
        """Average the points down to about one per column. More would draw a band, not a line."""
        size = math.ceil(len(self._points) / columns)
        groups = (self._points[max(0, end - size) : end] for end in range(len(self._points), 0, -size))
        return [(group[-1][0], sum(y for _, y in group) / len(group)) for group in groups][::-1]
