"""Several runs' curves in one chart."""

from copy import copy
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean

from textual import events
from textual.message import Message

from fctui.core.analysis.comparison import Overlay, Trace
from fctui.core.analysis.metrics import Point
from fctui.core.base.chart_axes import Scale
from fctui.widgets.base.canvas import Panel
from fctui.widgets.base.spans import Line, centred
from fctui.widgets.charts.chart import LEFT, Plot

_COLOURS = ("primary", "warning", "success", "accent", "secondary", "error")
_LETTER_EVERY = 30


def colour_of(letter: str) -> str:
    return _COLOURS[(ord(letter) - ord("A")) % len(_COLOURS)]


class OverlayChart(Panel):
    """Each line carries its letter, as colour alone would not tell them apart."""

    @dataclass
    class Pointed(Message):
        place: float

    _overlay: Overlay | None = None
    _logarithmic = False
    _cursor: float | None = None
    _when_empty = ""
    _plot: tuple[tuple[int, int], Plot | None] | None = None
    """The cached plot and its size, without the cursor, which moves far more often than the curves."""

    def show(
        self, overlay: Overlay | None, cursor: float | None, *, logarithmic: bool, when_empty: str
    ) -> None:
        if overlay is not self._overlay or logarithmic != self._logarithmic:
            self._overlay, self._logarithmic, self._plot = overlay, logarithmic, None
        self._cursor, self._when_empty = cursor, when_empty
        self.redraw()

    def on_click(self, click: events.Click) -> None:
        if (offset := click.get_content_offset(self)) and self._overlay and (places := self._overlay.places):
            share = max(0, offset.x - LEFT) / max(1, self.size.width - LEFT - 1)
            self.post_message(self.Pointed(places[0] + share * (places[-1] - places[0])))

    def draw(self, width: int, height: int) -> list[Line]:
        if width - LEFT < 2 or height < 2:
            return []
        if self._overlay is None or not self._overlay.places:
            return centred(self._when_empty, width, height)
        if self._plot is None or self._plot[0] != (width, height):
            self._plot = (width, height), self._plotted(self._overlay, width, height)
        if (plot := self._plot[1]) is None:
            return centred("No value is above zero, as a log axis needs.", width, height)
        if self._cursor is not None:
            plot = copy(plot)
            column = plot.column_of(self._cursor)
            for y in range(plot.rows):
                if plot.at(column, y) in " ░┊":
                    plot.write(column, y, "│", "")
        return plot.lines()

    def _plotted(self, overlay: Overlay, width: int, height: int) -> Plot | None:
        spreads = (spread for trace in overlay.traces for spread in trace.values if spread)
        values = [v for s in spreads for v in (s.low, s.high) if v > 0 or not self._logarithmic]
        if not values:
            return None
        span = overlay.places[0], overlay.places[-1]
        random = [overlay.random] if overlay.random and overlay.random > 0 else []
        plot = Plot(width, height, span, Scale.around(values + random, logarithmic=self._logarithmic))
        plot.draw_axes(overlay.axis)
        if random:
            plot.draw_random_play(*random)
        for trace in overlay.traces:
            for place, spread in zip(overlay.places, trace.values, strict=True):
                if spread and spread.runs > 1:
                    for y in range(plot.row_of(spread.high), plot.row_of(spread.low) + 1):
                        plot.write(plot.column_of(place), y, "░", f"{colour_of(trace.letter)} dim")
        for trace in overlay.traces:
            for place, _ in trace.marks:
                plot.draw_rule(place, "┊", "faint")
            plot.draw_signs(
                [(place, mark.sign) for place, mark in trace.marks], f"bold {colour_of(trace.letter)}"
            )
        lines = [(trace, _means(overlay, trace, plot)) for trace in overlay.traces]
        for trace, line in lines:
            plot.draw_line(line, colour_of(trace.letter))
        for rank, (trace, line) in enumerate(lines):
            # From the line's end backwards, and staggered, so that lines that coincide all show theirs.
            cells = {plot.column_of(x): plot.row_of(y) for x, y in line}
            for column in list(cells)[::-1][min(len(cells) - 1, 2 * rank) :: _LETTER_EVERY]:
                plot.write(column, cells[column], trace.letter, f"bold {colour_of(trace.letter)}")
        return plot


def _means(overlay: Overlay, trace: Trace, plot: Plot) -> list[Point]:
    """Average a trace down to one point per column. More would draw a band, not a line."""
    points = [(x, spread.mean) for x, spread in zip(overlay.places, trace.values, strict=True) if spread]
    columns = (list(near) for _, near in groupby(points, lambda point: plot.column_of(point[0])))
    return [(fmean(x for x, _ in near), fmean(y for _, y in near)) for near in columns]
