"""What a route adds to the reward. Amounts are in steps of the usual reward, so they suit any game."""

import numpy as np

from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.progress import Numbers
from fctui.nes.guidance.dead_ends import DeadEnds, Whereabouts

DEATH_COST, LOST_COST = 15, 40
"""A dead end costs more than a death, or the agent would rather run into it than try something risky."""
DEAD_END_COST = 0.5
"""What a step in a dead end costs, in place of its reward."""
PASSAGE_REWARD = 2
"""What a step in a route's pipe or door pays, and in another costs: the discount hides what lies beyond."""
DETOUR_REWARD = 2
"""Paid once for each cell in which a route gains no ground, as when it climbs or doubles back."""
IDLE_COST, FREE_IDLE_STEPS = 0.7, 16
"""Without this, standing still would be the safest way to avoid those costs."""
_SAMPLE_STEPS, _SAMPLES = 8, 16


class RouteRewards:
    def __init__(self, batch: BatchEnv, dead_ends: DeadEnds) -> None:
        self._batch, self._dead_ends = batch, dead_ends
        self.idle_steps = np.zeros(batch.count, np.int64)
        """Steps in play since new ground was gained or a detour paid."""
        self._paid_cells = [set[int]() for _ in range(batch.count)]
        self._steps, self._usual = 0, 0.0

    def restart(self, index: int) -> None:
        self.idle_steps[index] = 0
        self._paid_cells[index].clear()

    def change(self, rewards: Numbers, where: Whereabouts) -> None:
        batch, dead_ends = self._batch, self._dead_ends
        if self._steps % _SAMPLE_STEPS == 0:
            self._usual += (np.abs(rewards).mean() - self._usual) / _SAMPLES
        self._steps += 1
        playing = batch.reading["playing"]
        self.idle_steps = (self.idle_steps + 1) * (playing & (batch.stagnation.idle > 0))

        extra = -DEATH_COST * batch.ends.death - IDLE_COST * (self.idle_steps > FREE_IDLE_STEPS)
        for index in (~playing).nonzero()[0].tolist():
            kind = dead_ends.passage_kind(batch.level.item(index), where.moved_to.item(index))
            extra[index] += PASSAGE_REWARD * kind * (not batch.ends.clear[index])
        for index in (dead_ends.detours[where.cells] & playing).nonzero()[0].tolist():
            if (cell := where.cells.item(index)) not in self._paid_cells[index]:
                self._paid_cells[index].add(cell)
                extra[index] += DETOUR_REWARD
                self.idle_steps[index] = 1
        in_dead_end = where.dead_end_steps > 0
        rewards[in_dead_end] = 0
        rewards += (extra - DEAD_END_COST * in_dead_end - LOST_COST * where.lost) * self._usual
