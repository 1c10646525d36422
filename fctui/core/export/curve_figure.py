"""Draws learning curves: a panel for each metric, and a line with a band over the seeds for each setting."""

import math
from collections.abc import Sequence
from itertools import groupby

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogFormatter, MaxNLocator, PercentFormatter

from fctui.core.analysis.comparison import Overlay, Spread, Trace
from fctui.core.base.text import short_count
from fctui.core.export.figures import COLOURS, colour_of, plain

_DASHES = (
    *((), (4, 1.5), (6, 1.5, 1, 1.5), (6, 1.5, 1, 1.5, 1, 1.5)),
    *((2.5, 1), (2.5, 4), (7, 3), (3, 1, 3, 4)),
)
"""With the colours, a style for each of `MAX_RUNS` lines. Dots are kept for missing seeds."""
_TIME_UNITS = ((3 * 3600, 3600, "hours"), (180, 60, "minutes"), (0, 1, "seconds"))
_SHORTEST_DOTTED = 10
_PANEL_INCHES, _ALONE_INCHES = (3.4, 2.4), (4.8, 3.0)
_LEGEND_ROW_INCHES, _LETTER_INCHES, _HANDLE_INCHES = 0.17, 0.058, 0.55


def curve_figure(
    overlays: Sequence[Overlay],
    labels: Sequence[str],
    seeds: Sequence[int],
    *,
    title: str = "",
    logarithmic: bool = False,
    size: tuple[float, float] | None = None,
) -> Figure:
    """Draw the overlays as panels, above one legend. `labels` and `seeds` have an entry for each trace."""
    columns = len(overlays) if len(overlays) <= 2 else 2 if len(overlays) == 4 else 3
    rows = math.ceil(len(overlays) / columns)
    panel = _PANEL_INCHES if len(overlays) > 1 else _ALONE_INCHES
    entries, heading = _legend_text(labels, seeds)
    entry_inches = max(map(len, entries)) * _LETTER_INCHES + _HANDLE_INCHES
    width = size[0] if size else max(columns * panel[0], entry_inches)
    per_row = max(1, min(len(entries), int(width / entry_inches)))
    legend_inches = (math.ceil(len(entries) / per_row) + bool(heading)) * _LEGEND_ROW_INCHES
    figure = Figure(size or (width, rows * panel[1] + legend_inches), layout="constrained")
    for index, overlay in enumerate(overlays, 1):
        axes = figure.add_subplot(rows, columns, index)
        _draw_panel(axes, overlay, logarithmic=logarithmic)
        axes.set_ylabel(plain(overlay.title))
    lines = [Line2D([], [], color=colour_of(n), linestyle=_dashes_of(n)) for n in range(len(entries))]
    figure.legend(lines, entries, loc="outside lower center", ncols=per_row, title=heading)
    if title:
        figure.suptitle(plain(title), fontsize="medium")
    return figure


def report_chart(overlay: Overlay) -> Figure:
    """Draw one small chart, with the runs' events. Its margins are fixed, as that is quicker to draw."""
    figure = Figure((3.6, 2.1))
    axes = figure.add_axes((0.16, 0.2, 0.78, 0.71))
    _draw_panel(axes, overlay)
    for index, trace in enumerate(overlay.traces):
        ends = [(x, spread.mean) for x, spread in zip(overlay.places, trace.values, strict=True) if spread]
        if ends and len(overlay.traces) > 1:
            axes.annotate(trace.letter, ends[-1], (3, 0), textcoords="offset points", va="center")
        marks = {x: mark.sign for x, mark in trace.marks if ends and ends[0][0] <= x <= ends[-1][0]}
        for x, sign in list(marks.items())[-20:]:
            axes.axvline(x, color=colour_of(index), linestyle=":", linewidth=0.7)
            axes.text(x, 1.02, sign, transform=axes.get_xaxis_transform(), ha="center")
    return figure


def _legend_text(labels: Sequence[str], seeds: Sequence[int]) -> tuple[list[str], str]:
    """Return the legend's entries, and a heading that says what the lines and bands are."""
    entries = [plain(label) for label in labels]
    if len(set(seeds)) == 1:
        return entries, f"Mean and range of {seeds[0]} seeds" if seeds[0] > 1 else ""
    return [
        f"{entry} (n = {n})" for entry, n in zip(entries, seeds, strict=True)
    ], "Mean and range of n seeds"


def _dashes_of(index: int) -> tuple[float, tuple[float, ...]]:
    return 0, _DASHES[index // len(COLOURS)]


def _draw_panel(axes: Axes, overlay: Overlay, *, logarithmic: bool = False) -> None:
    last, per_unit = max(overlay.places, default=0), 1
    if overlay.axis == "time":
        per_unit, unit = next((size, name) for least, size, name in _TIME_UNITS if last >= least)
        axes.set_xlabel(f"Training time ({unit})")
    else:
        axes.set_xlabel("Steps")
        axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: _step_text(x)))
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10], integer=overlay.axis == "steps"))
    for index, trace in enumerate(overlay.traces):
        _draw_trace(axes, [x / per_unit for x in overlay.places], trace, index)
    if overlay.random and overlay.random > 0:
        axes.axhline(overlay.random, color="0.45", linestyle="--", linewidth=0.8)
        place = axes.get_yaxis_transform()
        axes.text(0.99, overlay.random, "random play", transform=place, ha="right", va="bottom", color="0.35")
    if overlay.places and overlay.places[0] < last / 4:
        axes.set_xlim(left=0)
    axes.grid(axis="y")
    values = [
        end for trace in overlay.traces for each in trace.values if each for end in (each.low, each.high)
    ]
    if logarithmic:
        axes.set_yscale("log", nonpositive="mask")
        axes.yaxis.set_major_formatter(FuncFormatter(lambda y, _: f"{y:g}"))  # the default is mathtext
        axes.yaxis.set_minor_formatter(_MinorLabels())
    elif overlay.title.endswith(" rate") and _is_share(overlay.metric, values):
        top = min(1.0, max(0.1, *values))
        axes.set_ylim(-0.02 * top, 1.04 * top)
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    else:
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
        axes.ticklabel_format(axis="y", scilimits=(-3, 5), useOffset=False)


class _MinorLabels(LogFormatter):
    """Labels the minor ticks that matplotlib would, as plain numbers."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:g}" if super().__call__(x, pos) else ""


def _is_share(metric: str, values: Sequence[float]) -> bool:
    return bool(values) and "learning_rate" not in metric and all(0 <= v <= 1 + 1e-9 for v in values)


def _step_text(steps: float) -> str:
    """Format a tick as 250k or 1.5M, or in full where that would round it."""
    return short_count(steps) if float(f"{steps:.3g}") == steps else f"{steps:,.0f}"


def _draw_trace(axes: Axes, xs: Sequence[float], trace: Trace, index: int) -> None:
    """Draw a mean and its band. It is dotted where some seeds have no value, as the rest may be untypical."""
    colour = colour_of(index)
    most = max((each.runs for each in trace.values if each), default=0)
    whole = [each if each and each.runs == most else None for each in trace.values]
    partial = [each if each and each.runs < most else None for each in trace.values]
    stretches = [list(stretch) for _, stretch in groupby(partial, key=bool)]
    # Seeds begin and end at slightly different steps. Such short stretches are left out.
    partial = [each if len(part) >= _SHORTEST_DOTTED else None for part in stretches for each in part]

    def column(spreads: Sequence[Spread | None], name: str) -> list[float]:
        return [getattr(each, name) if each else math.nan for each in spreads]

    marker = "o" if sum(map(bool, whole)) == 1 else ""
    axes.plot(xs, column(whole, "mean"), color=colour, ls=_dashes_of(index), lw=1.4, marker=marker, ms=3)
    if any(partial):
        axes.plot(xs, column(partial, "mean"), color=colour, ls=":", lw=1.1)
    if most > 1:
        shown = [either or other for either, other in zip(whole, partial, strict=True)]
        axes.fill_between(xs, column(shown, "low"), column(shown, "high"), color=colour, alpha=0.18, lw=0)
