"""`frontier.json`: how many cells a search has along each level, and which level it is in."""

import msgspec

from fctui.core.base.files import read_json_or_none, replace_file
from fctui.core.base.limits import Count, Word
from fctui.core.runs.episodes import Position
from fctui.core.runs.folder import Run

Cells = list[tuple[Position, Count]]
"""Positions in a level, each with the number of cells there."""


class Frontier(msgspec.Struct):
    searching: Word | None = None
    """The level that is being searched."""
    cells: dict[Word, Cells] = {}


def read_frontier(run: Run) -> Frontier:
    """Return a run's frontier. It is empty if the run is no search, or the file is damaged."""
    return read_json_or_none(run.frontier_file, Frontier) or Frontier()


def write_frontier(run: Run, frontier: Frontier) -> None:
    replace_file(run.frontier_file, msgspec.json.encode(frontier))
