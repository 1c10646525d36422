"""A run's hotspots: as bars along a level, and as a table of the worst."""

from collections import Counter
from dataclasses import replace

from fctui.core.analysis.hotspots import Hotspot
from fctui.core.base.text import short_count
from fctui.core.runs.labels import Terms
from fctui.widgets.base.spans import RISING_BLOCKS, Grid, Line, centred, fit, meter, percent, spread, width_of
from fctui.widgets.base.status_styles import outcome_mark
from fctui.widgets.feeds.run_feed import EpisodeStats
from fctui.widgets.map.level_view import GUTTER, Viewport, axis, bar_cells, cells_row, route_row

_LABELLED_BARS = 6
_FEWEST_BUCKETS = 12
_METER_WIDTH = 7
_ROOM_FOR_METERS = 60


def _merged(spots: list[Hotspot]) -> Hotspot:
    """Add up hotspots, such as the neighbours that share a column on a narrow screen."""
    causes = sum((Counter(spot.causes) for spot in spots), Counter[str]())
    reached = max(causes.total(), *(spot.reached for spot in spots))
    return replace(spots[0], count=causes.total(), reached=reached, causes=causes)


def hotspot_strip(shown: tuple[EpisodeStats, str] | None, width: int, height: int) -> list[Line]:
    """Draw a level's hotspots as bars of failures, filled by cause, with their failure rates beneath."""
    stats, level = shown or (None, "")
    if stats is None or not ((spots := stats.spots_in(level)) or stats.furthest.get(level)):
        return centred("The places where episodes fail will show here.", width, height)
    cells, guided = stats.frontier.cells.get(level), stats.guidance.get(level)
    if not (spots or cells or guided):
        return centred(f"No failures here in the {stats.period.label}.", width, height, "success")
    columns, rows = width - GUTTER, height - 3 - bool(cells or guided)
    if columns < 8 or rows < 1:
        return []
    size = stats.bucket_size
    first = min([0, *(spot.start for spot in spots)])
    last = max([stats.furthest.get(level, 0.0), *(spot.start for spot in spots)])
    buckets = max(_FEWEST_BUCKETS, int(last - first) // size + 1)
    gap = columns >= 3 * buckets
    spots_at: dict[range, list[Hotspot]] = {}
    for spot in spots:
        bucket = (spot.start - first) // size
        x, next_x = (GUTTER + n * columns // buckets for n in (bucket, bucket + 1))
        spots_at.setdefault(range(x, max(x + 1, next_x - gap)), []).append(spot)

    grid, view = Grid(width, rows + 1), Viewport(first, buckets * size / columns, columns, size)
    if bars := {place: _merged(near) for place, near in spots_at.items()}:
        _draw_bars(grid, bars, rows, columns, stats.terms)
    legend = _legend(spots, width, stats.terms) if spots else []
    marks = [cells_row(view, cells)] if cells else [route_row(view, guided)] if guided else []
    return [*grid.lines(), *marks, axis(view, None), legend]


def _draw_bars(grid: Grid, bars: dict[range, Hotspot], rows: int, columns: int, terms: Terms) -> None:
    tallest = max(bar.count for bar in bars.values())
    room = max(1, rows - 1)  # the top row is for the tallest bar's label
    grid.write(0, rows - room, short_count(tallest).rjust(GUTTER - 1), "muted")
    grid.write(0, rows, " rate", "muted")
    grid.write(GUTTER, rows, "·" * columns, "faint")
    tops = {}
    for place, bar in bars.items():
        cells = bar_cells(bar.causes, bar.count / tallest * room, terms)
        for cell, (shape, style) in enumerate(cells):
            grid.write(place.start, rows - 1 - cell, shape * len(place), style)
        tops[place] = rows - 1 - len(cells)
        grid.write(
            place.start, rows, RISING_BLOCKS[max(1, round(bar.failure_rate * 8))] * len(place), "secondary"
        )
    for place in sorted(bars, key=lambda place: -bars[place].count)[:_LABELLED_BARS]:
        count, rate = short_count(bars[place].count), f"({percent(bars[place].failure_rate)})"
        length = len(count) + 1 + len(rate)
        starts = (place.start + (len(place) - length) // 2, place.start, place.stop - length)
        start = next((at for at in starts if at >= GUTTER and grid.is_free(at, tops[place], length)), None)
        if start is not None:
            grid.write(start, tops[place], count, "bold")
            grid.write(start + len(count) + 1, tops[place], rate, "secondary")


def _legend(spots: list[Hotspot], width: int, terms: Terms) -> Line:
    legend: Line = []
    for cause, count in sorted(_merged(spots).causes.items()):
        legend += [outcome_mark(cause, terms), (f" {terms.label(cause)} {count:,}  ", "muted")]
    key: Line = [("failures ", "bold"), ("(% of those that got there)", "secondary")]
    return spread(legend, key, width)


def hotspot_ranking(stats: EpisodeStats | None, width: int, height: int) -> list[Line]:
    if stats is None or not stats.window.hotspots:
        return centred("no failures", width, height)
    spots = stats.window.hotspots[: max(1, height - 1)]
    places = [f"{spot.start}–{spot.start + stats.bucket_size - 1}" for spot in spots]
    terms, heading = stats.terms, stats.terms.axis
    if len(stats.furthest) > 1:
        places = [f"{spot.level} {place}" for spot, place in zip(spots, places, strict=True)]
        heading = f"level, {heading}"
    place_width = min(20, max(9, len(heading), *map(len, places)))
    rate = "failure rate".rjust(_METER_WIDTH + 7) if width >= _ROOM_FOR_METERS else "  rate"
    lines: list[Line] = [[(f"{fit(heading, place_width)}  count{rate}  cause", "muted")]]
    for spot, place in zip(spots, places, strict=True):
        line: Line = [
            (fit(place, place_width), ""),
            (f"{spot.count:>7,}", "bold"),
            (f"{percent(spot.failure_rate):>6}", "secondary"),
        ]
        if width >= _ROOM_FOR_METERS:
            line += [(" ", ""), *meter(spot.failure_rate, _METER_WIDTH, "secondary")]
        for rank, (cause, count) in enumerate(spot.causes.items()):
            share = f" {percent(count / spot.count)}" if count < spot.count else ""
            entry: Line = [(f"  {terms.label(cause)}", outcome_mark(cause, terms)[1]), (share, "muted")]
            if width_of(line + entry) > width:
                line += [] if rank else entry[:-1]
                break
            line += entry
        lines.append(line)
    return lines
