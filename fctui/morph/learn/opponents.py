"""Choosing each env's opponents, and whose steps are learnt from, for the three `--runner-type`s."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from fctui.core.base.errors import InputError
from fctui.morph.agents.agent import Agent
from fctui.morph.agents.sampler import Role
from fctui.morph.checkpoints.format import open_checkpoint
from fctui.morph.checkpoints.names import CHECKPOINTS
from fctui.morph.learn.rollout import Seating
from fctui.morph.scene_setup import frozen_seat
from fctui.morph.settings import MULTI_EVO, SELF_PLAY, Settings

OPPONENTS_AT_ONCE = 4
"""Each past opponent in play costs a forward pass. Beyond these, new episodes share the latest draw."""


class PastCheckpoints:
    """A run's checkpoints, as opponents."""

    def __init__(self, folder: Path, on_skip: Callable[[InputError], None]) -> None:
        self._folder, self._on_skip = folder, on_skip
        self._damaged: set[Path] = set()
        self.refresh()

    def refresh(self) -> None:
        files = reversed(CHECKPOINTS.periodic(self._folder))
        self._paths = {file.epoch or 0: file.path for file in files if file.path not in self._damaged}

    def draw(self, epoch: int, delta: float, random: np.random.Generator) -> list[Agent] | None:
        """Load the agents of a random epoch from delta * epoch on. None stands for the present agents."""
        if (first := max(1, int(delta * epoch))) >= epoch:
            return None
        return self.nearest(int(random.integers(first, epoch)), epoch)

    def nearest(self, wanted: int, epoch: int) -> list[Agent] | None:
        while (nearest := min([epoch, *self._paths], key=lambda saved: abs(saved - wanted))) != epoch:
            try:
                return open_checkpoint(self._paths[nearest]).agents
            except InputError as error:
                self._damaged.add(self._paths.pop(nearest))
                self._on_skip(error)
        return None


class Runner:
    """Decides which agent plays in each seat of each env.

    Without opponent sampling every learner learns in every env. With it, two learners have half the envs
    each; in self-play, some are mirror games that teach both sides and the rest are against the past.
    """

    def __init__(
        self,
        settings: Settings,
        agents: list[Agent],
        seats: int,
        history: PastCheckpoints,
        random: np.random.Generator,
        epoch: int = 0,
    ) -> None:
        self.agents, self.history, self._random = agents, history, random
        self._opponents_explore = settings.runner_type == MULTI_EVO
        self.epoch, self.settings = epoch, settings
        self.line_up = [agents[seat % len(agents)] for seat in range(seats)]
        frozen, count = frozen_seat(settings), settings.num_envs
        self.frozen = frozen[0] if frozen else None
        everywhere, first, second = slice(0, count), slice(0, count // 2), slice(count // 2, count)
        sampling = settings.use_opponent_sample and seats == 2 and not frozen

        self.seatings: dict[int, Seating]
        """By the index of each agent that learns."""
        if settings.runner_type == SELF_PLAY:
            mirrors = slice(0, round(count * settings.mirror_share))
            self.seatings = {0: [(0, everywhere), (1, mirrors if sampling else everywhere)]}
        else:
            shares = (first, second) if sampling else (everywhere, everywhere)
            self.seatings = {seat: [(seat, shares[seat])] for seat in range(seats) if seat != self.frozen}
        self.learns = np.zeros((seats, count), bool)
        for seating in self.seatings.values():
            for seat, envs in seating:
                self.learns[seat, envs] = True
        self._opponents: list[dict[int, Role]] = [{} for _ in range(seats)]

    def choose_role(self, seat: int, env: int) -> Role:
        if self.learns[seat, env]:
            return Role(self.line_up[seat], sampled=True)
        if seat == self.frozen:
            return Role(self.line_up[seat], self._opponents_explore)
        opponents = self._opponents[seat]
        opponents.pop(env, None)
        if len(set(opponents.values())) < OPPONENTS_AT_ONCE:
            agents = self._past_agents() or self.agents
            opponents[env] = Role(agents[seat % len(agents)], self._opponents_explore)
        else:
            opponents[env] = next(reversed(opponents.values()))
        return opponents[env]

    def _past_agents(self) -> list[Agent] | None:
        if (share := self.settings.untrained_share) and self._random.random() < share:
            return self.history.nearest(0, self.epoch)
        return self.history.draw(self.epoch, self.settings.delta, self._random)
