"""The single episode behind the Gymnasium and PettingZoo envs. Its design stages count as steps."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box

from fctui.core.base.errors import InputError
from fctui.morph.agents.agent import Agent, observation_shape
from fctui.morph.player.drawing import Figure
from fctui.morph.world.arena import Arena
from fctui.morph.world.bodies import body_of, first_design, skeleton
from fctui.morph.world.rules import Outcome, StepResult
from fctui.morph.world.specs import Array, Creature, Scene

SKELETON, ATTRIBUTES, PLAY = range(3)
STAGES = ("skeleton", "attributes", "play")
PICTURE_SIZE = (480, 320)


def _spaces(creature: Creature) -> tuple[Box, Box]:
    shape, body = observation_shape(creature), body_of(creature)
    if creature.kind == "evo":
        low = np.tile(np.array([-1] * 6 + [0], np.float32), (shape[0], 1))
        return Box(-np.inf, np.inf, (shape[0], shape[1] + 1)), Box(low, low + 2)
    size = len(first_design(creature)) + len(body.motors)
    return Box(-np.inf, np.inf, shape), Box(-body.max_control, body.max_control, (size,))


class Episode:
    def __init__(self, scene: Scene, rivals: dict[int, Agent]) -> None:
        """`rivals` are fixed opponents, by seat, which play their mean actions."""
        self._creatures, self._rivals = scene.creatures, rivals
        self._arena = Arena(scene, 1, 1, np.random.default_rng())
        self.observation_spaces = [_spaces(creature)[0] for creature in scene.creatures]
        self.action_spaces = [_spaces(creature)[1] for creature in scene.creatures]
        designers = [
            own for seat, own in enumerate(scene.creatures) if own.kind != "fixed" and seat not in rivals
        ]
        growing = max((creature.growth.steps for creature in designers if creature.kind == "evo"), default=0)
        self._design_stages = [SKELETON] * growing + ([ATTRIBUTES] if designers else [])
        self._stages: list[int] = []
        self._designs: list[Array] = []
        self._step_result = self._no_step = StepResult.undecided(np.zeros((len(scene.creatures), 1)))
        self._figure: Figure | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_figure": None}

    @property
    def _stage(self) -> int:
        return self._stages[0] if self._stages else PLAY

    @property
    def truncated(self) -> bool:
        return bool(self._step_result.cut_short[0])

    @property
    def terminated(self) -> bool:
        return bool(self._step_result.outcomes.any()) and not self.truncated

    def reset(self, random: np.random.Generator) -> None:
        self._arena.world.random = random
        self._stages, self._step_result = list(self._design_stages), self._no_step
        self._designs = [first_design(creature)[None] for creature in self._creatures]
        for seat, rival in self._rivals.items():
            self._designs[seat] = rival.design(1, random, sampled=False)[0]
        self._rebuild()
        for designer in self._arena.world.seats if self._stages else ():
            if designer.creature.kind == "dev":  # what a design policy starts from
                designer.designs[:] = random.uniform(-1, 1, designer.designs.shape)

    def step(self, given: dict[int, Array]) -> None:
        """Take one step. A seat with no action in `given` takes the zero action."""
        if self._step_result.outcomes.any() or not self._designs:
            raise InputError("reset the env before stepping it")
        actions = []
        for seat, space in enumerate(self.action_spaces):
            actions.append(np.asarray(given.get(seat, np.zeros(space.shape)), np.float32))
            if actions[-1].shape != space.shape:
                raise InputError(
                    f"agent {seat}'s action has the shape {actions[-1].shape}, not {space.shape}"
                )
        if self._stages:
            self._design(self._stages.pop(0), actions)
            return
        torques = [
            (action[1:, 0] if creature.kind == "evo" else action[len(first_design(creature)) :])[None]
            for creature, action in zip(self._creatures, actions, strict=True)
        ]
        for seat, rival in self._rivals.items():
            torques[seat] = rival.act(self._arena.observe(seat), None)
        self._step_result = self._arena.step(torques)

    def observe(self, seat: int) -> Array:
        observation: Array = self._arena.observe(seat)[0]
        if (kind := self._creatures[seat].kind) == "evo":
            return np.pad(observation, ((0, 0), (0, 1)), constant_values=self._stage)
        if kind == "dev":
            observation[0] = self._stage == PLAY
        return observation

    def reward(self, seat: int) -> float:
        return float(self._step_result.dense[seat, 0] + self._step_result.sparse[seat, 0])

    def info(self, seat: int) -> dict[str, Any]:
        info: dict[str, Any] = {
            "stage": STAGES[self._stage],
            "reward_dense": self._step_result.dense.item(seat, 0),
            "reward_sparse": self._step_result.sparse.item(seat, 0),
        }
        if outcome := Outcome(self._step_result.outcomes[seat, 0]):
            info |= {"outcome": outcome.name.lower(), "winner": outcome.won}
        if outcome == Outcome.BAD_BODY:
            info["reason"] = self._arena.world.flaws[0]
        return info

    def render(self) -> Array:
        world = self._arena.world
        if self._figure is None:
            built = [first_design(creature) for creature in self._creatures] if world.flaws else None
            self._figure = Figure(
                world.scene, built or [design[0] for design in self._designs], world.radii[0]
            )
        self._figure.pose(world.batch.qpos[0])
        return np.array(self._figure.draw(*PICTURE_SIZE))

    def _design(self, stage: int, actions: list[Array]) -> None:
        for seat, (creature, action, design) in enumerate(
            zip(self._creatures, actions, self._designs, strict=True)
        ):
            if seat in self._rivals:
                continue
            if creature.kind == "evo" and stage == SKELETON:
                choices = np.rint(np.nan_to_num(action[:, 6])).clip(0, 2).astype(int)
                self._designs[seat] = skeleton(creature).grown(design[0], choices)[None]
                self._arena.world.seats[seat].designs[:] = self._designs[seat]
            elif creature.kind == "evo":
                self._designs[seat] = skeleton(creature).reshaped(design, action[None, :, 1:6])
            elif creature.kind == "dev" and stage == ATTRIBUTES:
                self._designs[seat] = action[None, : design.size].clip(-1, 1)
        if stage == ATTRIBUTES:
            self._rebuild()

    def _rebuild(self) -> None:
        self._arena.reset(np.arange(1), self._designs)
        self._figure = None
