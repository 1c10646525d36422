"""One learner's steps of an epoch, and their advantages."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from fctui.morph.agents.agent import Decision
from fctui.morph.agents.sampler import Sampler
from fctui.morph.world.rules import Outcome, StepResult
from fctui.morph.world.simulation import MAX_STEPS
from fctui.morph.world.specs import Array, Floats

Seating = list[tuple[int, slice]]
"""The seats that a learner's steps come from, each with its envs."""
_STILL_RUNNING = (Outcome.GOAL, Outcome.BEATEN, Outcome.DEAD_HEAT, Outcome.RIVAL_FELL)


def advantages_of(
    rewards: Floats, values: Floats, next_values: Floats, ended: Array, gamma: float, tau: float
) -> Floats:
    """Compute GAE over [time, column]. At an ending, `next_values` is the last state's value, or 0."""
    advantages = rewards + np.float32(gamma) * next_values - values
    carried = np.float32(gamma * tau) * ~ended
    for time in reversed(range(len(rewards) - 1)):
        advantages[time] += carried[time] * advantages[time + 1]
    return advantages


class DesignedEpisode(NamedTuple):
    """The decisions that designed a body, and what it earned."""

    decisions: list[Decision]
    total: float
    """The undiscounted return."""
    extended: float
    """The return if the episode had gone on to the time limit, at its mean reward per step."""
    failed: bool
    """False if the episode was truncated, or a race ended while this body was still running."""


class Rollout:
    """The arrays are [time, column], with a column for each env of each seat."""

    def __init__(self, samplers: Sequence[Sampler], seating: Seating, length: int) -> None:
        self.length, self.width = length, 0
        self._blocks: dict[Sampler, list[tuple[int, slice, slice]]] = {sampler: [] for sampler in samplers}
        for (seat, envs), sampler in product(seating, samplers):
            own = range(sampler.arena.count)[
                max(0, envs.start - sampler.first_env) : max(0, envs.stop - sampler.first_env)
            ]
            if own:
                columns = slice(self.width, self.width + len(own))
                self._blocks[sampler].append((seat, slice(own.start, own.stop), columns))
                self.width = columns.stop
        seat, sampler = seating[0][0], samplers[0]
        self.observations = np.zeros(
            (length + 1, self.width, *sampler.observations[seat].shape[1:]), np.float32
        )
        self.actions = np.zeros((length, self.width, len(sampler.actions[seat][0])), np.float32)
        self.rewards = np.zeros((length, self.width), np.float32)
        self.ended = np.zeros((length, self.width), bool)
        self.last_states: list[tuple[int, int, Floats]] = []
        """Time, column and observation of each episode that was cut short."""
        self._begun: list[tuple[int, int, list[Decision]]] = []
        """Time and column of each episode's first step, and the decisions that designed its body."""
        self._finished: list[DesignedEpisode] = []
        """The episodes that ended in this epoch, wherever they began."""
        self._returns = np.zeros(self.width)

    def clear(self) -> None:
        self.last_states, self._begun, self._finished = [], [], []

    def design_samples(self, kind: str, lambda_returns: Floats) -> list[tuple[list[Decision], float]]:
        """Return each design's decisions, with its return of the `--design-return` kind."""
        if kind == "lambda":
            return [(decisions, lambda_returns.item(time, column)) for time, column, decisions in self._begun]
        # A body that ends a race early by being fast must not earn less for it.
        return [
            (each.decisions, each.total if kind == "episode" and each.failed else each.extended)
            for each in self._finished
        ]

    def before_step(self, time: int, sampler: Sampler) -> None:
        """Store the observations. Call it once more after the last step."""
        for seat, envs, columns in self._blocks[sampler]:
            self.observations[time, columns] = sampler.observations[seat][envs]
            if sampler.decisions[seat] and time < self.length:
                self._begun += [
                    (time, columns.start + row, sampler.decisions[seat][envs.start + row])
                    for row in np.flatnonzero(sampler.arena.world.steps[envs] == 0).tolist()
                ]

    def after_step(self, time: int, sampler: Sampler, step_result: StepResult, rewards: Array) -> None:
        """Store the actions, rewards and endings. Call it before the ended envs restart."""
        for seat, envs, columns in self._blocks[sampler]:
            self.actions[time, columns] = sampler.actions[seat][envs]
            self.rewards[time, columns] = rewards[seat, envs]
            self.ended[time, columns] = step_result.outcomes[seat, envs]
            for row in np.flatnonzero(self.ended[time, columns]).tolist():
                env, column = envs.start + row, columns.start + row
                if step_result.cut_short[env]:
                    self.last_states.append((time, column, sampler.observations[seat][env].copy()))
                if decisions := sampler.decisions[seat].get(env):
                    outcome, last = step_result.outcomes[seat, env], rewards.item(seat, env)
                    total = extended = self._returns.item(column)  # without `last`, which may be sparse
                    if outcome != Outcome.UNSTABLE:
                        extended *= (MAX_STEPS - 1) / max(1, sampler.arena.world.steps.item(env) - 1)
                    failed = not (step_result.cut_short[env] or outcome in _STILL_RUNNING)
                    self._finished.append(DesignedEpisode(decisions, total + last, extended + last, failed))
            self._returns[columns] += rewards[seat, envs]
            self._returns[columns] *= ~self.ended[time, columns]
