"""Run agents in an arena, with one forward pass for all the envs that share a policy."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fctui.morph.agents.agent import Agent, Decision
from fctui.morph.world.arena import Arena
from fctui.morph.world.rules import StepResult
from fctui.morph.world.specs import Floats, Ids


@dataclass(frozen=True)
class Role:
    agent: Agent
    sampled: bool
    """Whether it explores, or plays its mean action."""


RoleChooser = Callable[[int, int], Role]
"""Returns the role for a seat and an env. It is called at the start of each episode."""


class Sampler:
    def __init__(
        self, arena: Arena, choose_role: RoleChooser, random: np.random.Generator, first_env: int = 0
    ) -> None:
        """`first_env` is the index that `choose_role` is given for the arena's env 0."""
        self.arena, self._choose_role, self._random, self.first_env = arena, choose_role, random, first_env
        self._seats = range(len(arena.scene.creatures))
        self._roles: list[dict[int, Role]] = [{} for _ in self._seats]
        self._groups: list[dict[Role, Ids]] = [{} for _ in self._seats]
        self.decisions: list[dict[int, list[Decision]]] = [{} for _ in self._seats]
        """By seat and env, how the present body was designed."""
        self.actions = [np.zeros(seat.ctrl.shape, np.float32) for seat in arena.world.seats]
        self.observations: list[Floats] = []
        self.restart(np.arange(arena.count))

    def step(self, ids: Ids | None = None) -> StepResult:
        """Take one step. Afterwards, `observations` holds the final ones of each env that ended."""
        self.act()
        self.arena.world.integrate(ids)
        return self.conclude()

    def act(self) -> None:
        for groups, observations, actions in zip(self._groups, self.observations, self.actions, strict=True):
            for role, envs in groups.items():
                rows = envs if len(groups) > 1 else slice(None)
                actions[rows] = role.agent.act(observations[rows], self._random if role.sampled else None)
        self.arena.control(self.actions)

    def conclude(self) -> StepResult:
        step_result = self.arena.score_step()
        self.observations = [self.arena.observe(seat) for seat in self._seats]
        return step_result

    def restart(self, ids: Ids) -> None:
        self.arena.reset(ids, [self._assign_roles(seat, ids) for seat in self._seats])
        if len(ids) == self.arena.count:
            self.observations = [self.arena.observe(seat) for seat in self._seats]
        else:
            for seat, observations in enumerate(self.observations):
                observations[ids] = self.arena.observe(seat, ids)

    def _assign_roles(self, seat: int, ids: Ids) -> Floats:
        """Assign the roles in envs `ids`, and return the bodies that their agents design."""
        roles = self._roles[seat]
        chosen = {env: self._choose_role(seat, self.first_env + env) for env in ids.tolist()}
        if any(roles.get(env) != role for env, role in chosen.items()):
            roles |= chosen
            self._groups[seat] = _grouped(roles)
        designs = self.arena.world.seats[seat].designs.copy()
        if designs.size:
            for role, envs in _grouped(chosen).items():
                designs[envs], decisions = role.agent.design(len(envs), self._random, sampled=role.sampled)
                for row, env in enumerate(envs.tolist()):
                    self.decisions[seat][env] = [
                        Decision(stage.head, stage.inputs[row : row + 1], stage.actions[row : row + 1])
                        for stage in decisions
                    ]
        return designs[ids]


def _grouped(roles: dict[int, Role]) -> dict[Role, Ids]:
    groups: dict[Role, list[int]] = {}
    for env, role in roles.items():
        groups.setdefault(role, []).append(env)
    return {role: np.array(envs) for role, envs in groups.items()}
