"""Each task's rewards and endings. docs/morph/guide.md has them as tables."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from fctui.morph.world.mjcf import STEP_SECONDS
from fctui.morph.world.simulation import MAX_STEPS, Seat, Simulation
from fctui.morph.world.specs import Array, Ids

SPARSE_REWARD = 1000
_RUNNING_HEIGHTS = {"ant": 0.28, "bug": 0.36, "spider": 0.3, "humanoid": 1.0}
_CEILINGS = {"dev-ant": 1.2, "dev-spider": 1.2, "humanoid": 2.0}
_CLEARANCE, _SIDESTEP = 2.0, 1.5
_UPRIGHTNESS_WEIGHTS = {"shaped": (100, 200), "wrestling": (150, 200)}
"""Of a creature's own, and of its opponent's."""
_WRESTLING_DISTANCE = 2.0
"""Within this, `wrestling` counts what happens to the opponent as a creature's own doing."""
_CONTACT_DISTANCE = 1.0
"""Approaching is not rewarded within this distance: it leads on top of the opponent, where an ant is stuck.
"""
_TARGET_DISTANCE, _TARGET_STEPS = 1.5, 150
"""In a ring's warm-up, a creature follows a point that stays this far ahead and turns this often."""


class Outcome(IntEnum):
    """How an episode ended for one creature."""

    NONE = 0
    GOAL = 1
    WIN = 2
    BEATEN = 3
    FALL = 4
    RING_OUT = 5
    RIVAL_FELL = 6
    DEAD_HEAT = 7
    STALL = 8
    UNSTABLE = 9
    BAD_BODY = 10

    @property
    def won(self) -> bool:
        return self in (Outcome.GOAL, Outcome.WIN)


@dataclass
class StepResult:
    """The rewards and outcomes of one step. The arrays are [seats, envs]."""

    dense: Array
    sparse: Array
    outcomes: Array
    cut_short: Array
    """[envs]: whether the episode was truncated, so that its value should be bootstrapped."""

    @classmethod
    def undecided(cls, dense: Array) -> "StepResult":
        return cls(dense, np.zeros(dense.shape), np.zeros(dense.shape, int), np.zeros(dense.shape[1], bool))


class Rules(ABC):
    """A task's rules. Call `begin` after a reset, and `score_step` after every step."""

    def __init__(self, world: Simulation) -> None:
        self.world, self.scene, self.seats = world, world.scene, world.seats
        self._xy = np.zeros((len(self.seats), world.count, 2))
        self._to_goal = np.zeros((len(self.seats), world.count))

    def begin(self, ids: Ids | slice) -> None:
        for index, seat in enumerate(self.seats):
            self._xy[index, ids], self._to_goal[index, ids] = seat.xy[ids], seat.to_goal[ids]

    def score_step(self, actions: Sequence[Array]) -> StepResult:
        efforts = [np.einsum("ij,ij->i", action, action) for action in actions]
        standing = self.scene.reward == "standing"
        dense = [
            1 - 0.1 * effort if standing else self._dense(index, effort)
            for index, effort in enumerate(efforts)
        ]
        step_result = StepResult.undecided(np.array(dense))
        self._decide(step_result, self.world.steps >= MAX_STEPS)
        if self.scene.warming_up or standing:
            step_result.sparse[:] = 0
            lost = step_result.outcomes == Outcome.FALL
            if not self.scene.warming_up:
                lost |= step_result.outcomes == Outcome.RING_OUT
            step_result.cut_short = step_result.outcomes.any(axis=0) & ~lost.any(axis=0)
        Rules.begin(self, slice(None))
        return step_result

    @abstractmethod
    def position(self, seat: Seat) -> Array:
        """Return the position that the episode log records, in metres."""

    @abstractmethod
    def _dense(self, index: int, effort: Array) -> Array:
        """Return a seat's dense reward. `effort` is the sum of its squared actions."""

    @abstractmethod
    def _decide(self, step_result: StepResult, late: Array) -> None:
        """Fill in the outcomes and sparse rewards. `late` marks the envs that are out of time."""

    def _walking(self, seat: Seat, speed: Array, effort: Array) -> Array:
        if seat.creature.species == "humanoid":
            return 6.25 * speed + 5 - 0.1 * effort - self._impact(seat)
        return speed + 0.5 - 0.02 * effort

    def _impact(self, seat: Seat) -> Array:
        impact: Array = np.minimum(10, 5e-7 * np.square(self.world.wrenches[:, seat.parts]).sum(axis=(1, 2)))
        return impact

    def _posture(self, seat: Seat, effort: Array) -> Array:
        upright = seat.z - self.world.floor >= _RUNNING_HEIGHTS[seat.creature.species]
        return np.where(upright, 5, -5) - 0.1 * effort - self._impact(seat)


class Race(Rules):
    """run-to-goal."""

    def __init__(self, world: Simulation) -> None:
        super().__init__(world)
        limits = [
            creature.growth.heights
            if creature.kind == "evo"
            else (_RUNNING_HEIGHTS[creature.species], _CEILINGS.get(creature.name, np.inf))
            for creature in self.scene.creatures
        ]
        self._lowest, self._highest = np.array(limits).T[..., None]

    def position(self, seat: Seat) -> Array:
        """Return the distance from the goal line behind it."""
        return 8 - seat.to_goal

    def _dense(self, index: int, effort: Array) -> Array:
        seat = self.seats[index]
        creature, speed = seat.creature, (self._to_goal[index] - seat.to_goal) / STEP_SECONDS
        if self.scene.reward != "original" and seat.rival:
            return self._walking(seat, speed + self._sidestep(index, seat.rival), effort)
        if self.scene.reward != "original" or creature.species == "humanoid":
            return self._walking(seat, speed, effort)
        if creature.kind == "evo":
            reward: Array = speed - 1e-4 * effort / seat.designs[:, 1:, 5].sum(axis=1)
        elif creature.species == "ant":
            touch = np.minimum(np.square(self.world.wrenches[:, seat.parts]), 1).sum(axis=(1, 2))
            reward = speed + 1 - 0.5 * effort - 5e-4 * touch
        else:
            reward = speed + 1 - 0.08 * effort
        return reward

    def _sidestep(self, index: int, rival: Seat) -> Array:
        """Reward moving right while the opponent is in the way.

        Exploration alone does not find the way round.
        """
        seat = self.seats[index]
        ahead, to_the_left = (seat.heading * (rival.xy - seat.xy)).T
        speed = seat.heading * (self._xy[index, :, 1] - seat.xy[:, 1]) / STEP_SECONDS
        return np.where((ahead > 0) & (np.abs(to_the_left) < _CLEARANCE), _SIDESTEP * speed, 0)

    def _decide(self, step_result: StepResult, late: Array) -> None:
        heights, outcomes = np.array([seat.z for seat in self.seats]), step_result.outcomes
        fallen = (heights < self._lowest) | (heights > self._highest)
        over = fallen.all(axis=0) if self.scene.animals_rules else fallen.any(axis=0)
        across = np.array([seat.to_goal < 0 for seat in self.seats])
        across &= self.scene.goals_count or len(self.seats) == 1
        scored = across.any(axis=0)
        if not (late | over | scored).any():
            return
        outcomes[:, late] = Outcome.STALL
        outcomes[:, over] = np.where(fallen[:, over], Outcome.FALL, Outcome.RIVAL_FELL)
        outcomes[:, scored] = np.where(across[:, scored], Outcome.GOAL, Outcome.BEATEN)
        if len(self.seats) == 1:  # with nobody to beat, the line gives no reward
            step_result.cut_short = (late | scored) & ~over
        else:
            outcomes[:, across.all(axis=0)] = Outcome.DEAD_HEAT
            step_result.sparse += SPARSE_REWARD * (across.astype(int) - across[::-1])
            step_result.cut_short = late & ~over & ~scored


class Blockade(Race):
    """you-shall-not-pass: seat 0 blocks and seat 1 runs. Its warm-up is a `Race`."""

    def _dense(self, index: int, effort: Array) -> Array:
        return super()._dense(index, effort) if index == 1 else self._posture(self.seats[0], effort)

    def _decide(self, step_result: StepResult, late: Array) -> None:
        blocker, runner = self.seats
        down, standing = runner.z <= 0.3, blocker.z > 0.3
        for happened, outcomes, rewards in (
            (late, (Outcome.WIN, Outcome.STALL), (0, -SPARSE_REWARD)),
            (down, (Outcome.FALL, Outcome.FALL), (0, -SPARSE_REWARD)),
            (down & standing, (Outcome.WIN, Outcome.FALL), (SPARSE_REWARD, -SPARSE_REWARD)),
            (runner.to_goal < 0, (Outcome.BEATEN, Outcome.GOAL), (-SPARSE_REWARD, SPARSE_REWARD)),
        ):
            step_result.outcomes.T[happened], step_result.sparse.T[happened] = outcomes, rewards


class Ring(Rules):
    """robo-sumo, and the older sumo, in which a win counts only after a touch."""

    def __init__(self, world: Simulation) -> None:
        super().__init__(world)
        self._older = self.scene.task == "sumo"
        self._touched = np.zeros(world.count, bool)
        self._balance = np.zeros((2, world.count))
        self._leads = np.zeros((2, world.count, 2))
        lowest = 0.3 if self._older else 0.29
        self._lowest = np.array(
            [[0.5 if seat.creature.species == "humanoid" else lowest] for seat in self.seats]
        )

    def begin(self, ids: Ids | slice) -> None:
        super().begin(ids)
        self._touched[ids] = False
        self._balance[:, ids] = [self._uprightness(index)[ids] for index in range(2)]
        if self.scene.warming_up:
            for index in range(2):
                self._turn_target(index, ids)

    def position(self, seat: Seat) -> Array:
        """Return the distance from the ring's centre."""
        distance: Array = np.hypot(*seat.xy.T)
        return distance

    def _uprightness(self, index: int) -> Array:
        """Return a creature's uprightness minus its opponent's, each times its weight in the reward."""
        own, rivals = _UPRIGHTNESS_WEIGHTS.get(self.scene.reward, (0, 0))
        lead: Array = (
            own * self.seats[index].rotation[:, 2, 2] - rivals * self.seats[1 - index].rotation[:, 2, 2]
        )
        return lead

    def _tipping(self, index: int) -> Array:
        """Return the change in `_uprightness` since the last call."""
        change: Array = self._uprightness(index) - self._balance[index]
        self._balance[index] += change
        return change

    def _outward_speed(self, index: int) -> Array:
        speed: Array = (self.position(self.seats[index]) - np.hypot(*self._xy[index].T)) / STEP_SECONDS
        return speed

    def _turn_target(self, index: int, ids: Array | slice) -> None:
        """Give the warm-up's target a new direction.

        It is mostly ahead: with uniform directions, no first step would be better than another.
        """
        seat = self.seats[index]
        facing = seat.rotation[ids, :2, 0]
        angles = np.arctan2(facing[:, 1], facing[:, 0]) + self.world.random.normal(0, 1, len(facing))
        self._leads[index, ids] = _TARGET_DISTANCE * np.stack([np.cos(angles), np.sin(angles)], axis=1)
        seat.rival_xy[ids] = seat.xy[ids] + self._leads[index, ids]

    def _dense(self, index: int, effort: Array) -> Array:
        seat, rival, before = self.seats[index], self.seats[1 - index], self._xy[index]
        offset = seat.rival_xy - before
        distance = np.hypot(*offset.T) + 1e-9
        approach = np.einsum("ij,ij->i", seat.xy - before, offset) / (distance * STEP_SECONDS)
        if self.scene.warming_up:
            seat.rival_xy[:] = seat.xy + self._leads[index]
            self._turn_target(index, self.world.steps % _TARGET_STEPS == 0)
            reward = self._walking(seat, approach, effort)
        elif self.scene.reward == "shaped":
            # Nothing for staying up, or both settle for a draw. The lower one can throw the other.
            approach *= distance > _CONTACT_DISTANCE
            reward = approach + 3 * self._outward_speed(1 - index) + 2 * (rival.z - seat.z)
            reward += self._tipping(index) - 0.01 * effort
        elif self.scene.reward == "wrestling":
            # The opponent's tilt pays for as long as it lasts: a critic soon cancels a reward for its change.
            push = np.einsum("ij,ij->i", rival.xy - self._xy[1 - index], offset) / (distance * STEP_SECONDS)
            close = 2 * push - 0.5 * self._outward_speed(index) + 12 * _tilt(rival) + (rival.z - seat.z)
            reward = approach * (distance > _CONTACT_DISTANCE) + close * (distance < _WRESTLING_DISTANCE)
            reward += 1.5 * self._outward_speed(1 - index) + self._tipping(index)
            reward -= 2 * _tilt(seat) + 0.01 * effort
        elif self._older:
            reward = self._posture(seat, effort) - self.position(seat)
        else:
            reward = 2 - 0.1 * effort + 10 * np.maximum(approach, 0) - 10 * np.exp(-self.position(rival))
        return reward

    def _decide(self, step_result: StepResult, late: Array) -> None:
        self._touched |= self.world.touching > 0
        outside = np.array([self.position(seat) for seat in self.seats]) > self.world.radii
        out = outside | (np.array([seat.z for seat in self.seats]) - self.world.floor < self._lowest)
        if not (late | out).any():
            return
        paid = out[::-1] & (self._touched if self._older else True)
        outcomes = step_result.outcomes
        outcomes[:, late] = Outcome.STALL
        outcomes[out[::-1]], outcomes[paid] = Outcome.RIVAL_FELL, Outcome.WIN
        outcomes[out], outcomes[outside] = Outcome.FALL, Outcome.RING_OUT
        if self._older:
            step_result.sparse += SPARSE_REWARD * (
                (paid & ~out).astype(int) - (out | (outcomes == Outcome.STALL))
            )
        else:
            step_result.sparse += SPARSE_REWARD * (2 * (paid.astype(int) - out) - late)


def _tilt(seat: Seat) -> Array:
    """Return 0 for an upright torso, and 2 for one on its back."""
    tilt: Array = 1 - seat.rotation[:, 2, 2]
    return tilt


def rules_for(world: Simulation) -> Rules:
    if world.scene.in_ring:
        return Ring(world)
    return Race(world) if world.scene.task == "run-to-goal" or world.scene.warming_up else Blockade(world)
