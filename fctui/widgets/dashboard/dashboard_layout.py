"""Which of a run's panels fit where."""

from typing import Literal

Page = Literal["overview", "hotspots", "curves", "log", "metrics", "findings", "preview", "level"]
Layout = list[tuple[str, dict[str, int]]]
"""Rows from the top: each has a height, and its panels' widths in twelfths."""

TALL = 36
_WIDE = 120
_SUMMARY_ROWS, _FEWEST_STRIP_ROWS, _FEWEST_ROWS_ABOVE_FINDINGS = 3, 8, 7


def layout_of(
    page: Page,
    width: int,
    height: int,
    *,
    level_rows: int,
    scalars: int,
    event_count: int,
    finding_count: int,
) -> Layout:
    """Return the rows of panels that fit. They must be in the order of the dashboard's grid children."""
    wide = width >= _WIDE
    strip = {"strip": 12}
    curves = {"max_pos": 4, "reward": 4, "success": 4} if wide else {"max_pos": 6, "reward": 6}
    tables = {"ranking": 5, "endings": 4, "time": 3} if wide else {"ranking": 7, "endings": 5}
    essentials = {"max_pos": 4, "ranking": 4, "endings": 4} if wide else {"max_pos": 7, "endings": 5}
    events = [(str(2 + min(event_count, height // 7)), {"events": 12})] if event_count else []
    findings = [(str(2 + min(finding_count, 3)), {"findings": 12})] if finding_count else []
    match page:
        case "overview" if height >= TALL:
            last = {"findings": 7, "log": 5} if findings else {"log": 12}
            return [("7fr", strip), ("6fr", curves), ("9", tables), ("4fr", last)]
        case "overview":
            return [
                ("9fr", strip),
                ("7fr", essentials),
                *(findings or [("5" if height >= 28 else "3", {"log": 12})]),
            ]
        case "hotspots":
            return [("1fr", strip), ("1fr", {"ranking": 7, "endings": 5})]
        case "curves":
            return [("1fr", {"max_pos": 6, "reward": 6}), ("1fr", {"success": 6, "time": 6}), *events]
        case "metrics":
            tiles = _tiles([f"scalar-{n}" for n in range(max(1, scalars))])
            return tiles + events if height >= 26 else tiles
        case "log" | "findings":
            return [("1fr", {page: 12})]
    if level_rows and (spare := height - _SUMMARY_ROWS - level_rows) >= 0:
        if spare < _FEWEST_STRIP_ROWS:
            return [("1fr", {"levels": 6, "strip": 6} if wide else {"levels": 12})]
        rest = [("8fr", strip), ("7fr", essentials)] if spare >= 2 * _FEWEST_STRIP_ROWS else [("1fr", strip)]
        return [(str(level_rows), {"levels": 12}), *rest]
    if height >= 34:
        return [("7fr", strip), ("6fr", curves), ("9", tables), *findings]
    if height >= 19:
        return [("8fr", strip), ("7fr", essentials), *(findings if height >= 22 else [])]
    if height >= 11:
        has_room = findings and height - _SUMMARY_ROWS - int(findings[0][0]) >= _FEWEST_ROWS_ABOVE_FINDINGS
        return [("1fr", {"strip": 7, "max_pos": 5} if wide else strip), *(findings if has_room else [])]
    return []


def _tiles(names: list[str]) -> Layout:
    across = 1 if len(names) < 3 else 2 if len(names) < 7 else 3
    rows = (names[first : first + across] for first in range(0, len(names), across))
    return [("1fr", dict.fromkeys(row, 12 // len(row))) for row in rows]
