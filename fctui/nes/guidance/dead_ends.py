"""Learns which places beside a route are dead ends, such as the wrong corridors of a maze.

Leaving the route costs nothing, as most levels have many ways through. If an episode rejoins it further on,
the cells in between count as on the route too. If the game sends the player back instead, or the player
runs past the level's exit, they are dead ends.
"""

import numpy as np

from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.progress import Numbers
from fctui.nes.games.expressions import Reading
from fctui.nes.games.profile import Profile

ON_ROUTE, DEAD_END = 1, -1
JUMP_PIXELS = 128
"""A position that falls by more than this in one step was moved by the game."""
SETTLE_PIXELS = 64
"""How far the player must go after a jump for it to count. Another may follow, as at a pipe."""

DEAD_END_STEPS = 4
"""Steps in dead ends, with none on the route between them, that end a restart episode."""

_TRAIL_STEPS, _EXIT_CHECK_STEPS = 256, 8
_FAR_AWAY = 1 << 62
_CELL_BITS = 4
_TABLE_SIZE = 1 << 22
_COLUMN = 64
"""How far apart in the table two neighbouring columns of cells are."""
_REGION_FACTOR = 0x1E3779B97F4A7C15
_NEIGHBOURS = (np.arange(-1, 2)[:, None] * _COLUMN + np.arange(-1, 2)).ravel()


def cells_of(profile: Profile, reading: Reading, level: Numbers | int) -> Numbers:
    """Return a hash of the level, the scene, the profile's `search.cell` values and a square of 16 pixels."""
    region = reading["scene"] + (level << 32)
    for value in profile.search.cell:
        region = region * _REGION_FACTOR + value(reading)
    square = (reading["x"] >> _CELL_BITS) * _COLUMN + (reading["y"] >> _CELL_BITS)
    cells: Numbers = ((region * _REGION_FACTOR >> 32) + square) & _TABLE_SIZE - 1
    return cells


class DeadEnds:
    """What is known of each cell, in all levels. A checkpoint does not hold it: a few episodes restore it."""

    def __init__(self) -> None:
        self.kinds = np.zeros(_TABLE_SIZE, np.int8)
        """By cell: ON_ROUTE, DEAD_END or 0."""
        self.detours = np.zeros(_TABLE_SIZE, np.bool_)
        """By cell: whether a route is there in a step that gains no ground."""
        self._passages: set[tuple[int, int]] = set()
        """The level and position of each of the routes' pipes and doors."""
        self._furthest: dict[tuple[int, int], int] = {}
        """How far the routes get, by level and scene."""
        self.cleared: set[int] = set()
        """The levels whose end a route reaches."""
        self._exits: list[tuple[int, int, int]] = []
        """The level, scene and position where a route itself arrives by a jump back, as from a side room."""

    def add_route(
        self, level: int, cells: Numbers, scenes: Numbers, positions: Numbers, passages: list[int]
    ) -> None:
        """Take in the steps of a route that has no loop."""
        self._passages.update((level, position) for position in passages)
        jumps_back = np.flatnonzero(np.diff(positions) < -JUMP_PIXELS) + 1
        records = np.concatenate([np.maximum.accumulate(each) for each in np.split(positions, jumps_back)])
        self.detours[cells[1:][np.isin(np.diff(records), (0, 1))]] = True
        self.kinds[(cells[:, None] + _NEIGHBOURS) % _TABLE_SIZE] = ON_ROUTE
        for scene in set(scenes.tolist()):
            furthest = positions[scenes == scene].max().item()
            self._furthest[level, scene] = max(furthest, self._furthest.get((level, scene), furthest))
        for step in jumps_back:
            self._exits.append((level, scenes.item(step), positions.item(step)))

    def is_setback(self, level: int, scene: int, position: int) -> bool:
        """Return whether a jump back to this place loses ground."""
        is_exit = any(at[:2] == (level, scene) and abs(at[2] - position) < JUMP_PIXELS for at in self._exits)
        return position < self._furthest.get((level, scene), position) and not is_exit

    def is_past_the_exit(self, level: int, scene: int, position: int) -> bool:
        """Return whether this place is well beyond where the routes that clear the level leave the scene."""
        return level in self.cleared and position > self._furthest.get((level, scene), position) + JUMP_PIXELS

    def passage_kind(self, level: int, position: int) -> int:
        """Judge an interruption of play: ON_ROUTE, DEAD_END if a route goes by this place, or else 0."""
        if any(at[0] == level and abs(at[1] - position) < SETTLE_PIXELS for at in self._passages):
            return ON_ROUTE
        ends = (furthest for (at, _), furthest in self._furthest.items() if at == level)
        return DEAD_END if position < max(ends, default=position) - SETTLE_PIXELS else 0

    def mark(self, cells: Numbers, kind: int) -> None:
        """A cell that is on the route stays so."""
        self.kinds[cells[self.kinds[cells] != ON_ROUTE]] = kind


class Whereabouts:
    """Follows a batch of consoles from step to step, and marks the cells of their detours."""

    def __init__(self, batch: BatchEnv, dead_ends: DeadEnds) -> None:
        self._batch, self._dead_ends = batch, dead_ends
        self._trails, self._row = np.zeros((_TRAIL_STEPS, batch.count), np.int64), 0
        """The cells of the latest steps, 0 unless a move, as a ring whose newest row is `_row`."""
        self._positions, self.moved_to = np.tile(batch.progress.position, (2, 1))
        """The position after the last step, and after the last one that was a move."""
        self._jumped_to = np.full(batch.count, _FAR_AWAY)
        self.cells, self.off_route_steps, self.dead_end_steps = np.zeros((3, batch.count), np.int64)
        self.lost = np.zeros(batch.count, np.bool_)
        """Which consoles were just sent back, are past the exit, or have gone too far into a dead end."""

    def restart(self, index: int) -> None:
        self._positions[index] = self.moved_to[index] = self._batch.progress.position[index]
        self.off_route_steps[index] = self.dead_end_steps[index] = 0
        self._jumped_to[index] = _FAR_AWAY

    def update(self) -> None:
        batch, dead_ends = self._batch, self._dead_ends
        positions = batch.progress.position
        self.cells = cells = cells_of(batch.game.profile, batch.reading, batch.level)
        distances = np.abs(positions - self._positions)
        np.copyto(self._jumped_to, positions, where=distances > JUMP_PIXELS)
        moved = (distances > 0) & (np.abs(positions - self._jumped_to) > SETTLE_PIXELS)
        kinds = dead_ends.kinds[cells] * moved
        astray = moved & (positions < self.moved_to - JUMP_PIXELS)
        np.copyto(self.moved_to, positions, where=moved)
        for index in astray.nonzero()[0].tolist():
            scene = batch.reading["scene"].item(index)
            astray[index] = dead_ends.is_setback(batch.level.item(index), scene, positions.item(index))
            if astray[index]:
                dead_ends.mark(self._detour(index), DEAD_END)
                kinds[index] = 0
        off_route = kinds != ON_ROUTE
        is_check_due = self.off_route_steps % _EXIT_CHECK_STEPS == 1
        for index in (moved & off_route & is_check_due).nonzero()[0].tolist():
            scene = batch.reading["scene"].item(index)
            if dead_ends.is_past_the_exit(batch.level.item(index), scene, positions.item(index)):
                dead_ends.mark(self._detour(index), DEAD_END)
                astray[index] = True
        for index in (self.off_route_steps * ~off_route).nonzero()[0].tolist():
            if positions[index] >= batch.progress.furthest[index]:  # not if it has backed out
                dead_ends.mark(self._detour(index), ON_ROUTE)
        self._row = (self._row + 1) % _TRAIL_STEPS
        self._trails[self._row], self._positions[:] = cells * moved, positions
        self.off_route_steps = (self.off_route_steps + 1) * off_route
        self.dead_end_steps = (self.dead_end_steps + (kinds == DEAD_END)) * off_route
        # An episode from the level's start may go on, as it measures the clear rate and may rejoin the route.
        self.lost = astray | (self.dead_end_steps >= DEAD_END_STEPS) & (batch.lead_in > 0)

    def _detour(self, index: int) -> Numbers:
        """Return the cells of a console since it left the route."""
        rows = self._row - np.arange(min(self.off_route_steps.item(index), _TRAIL_STEPS))
        cells: Numbers = self._trails[rows, index]
        return cells
