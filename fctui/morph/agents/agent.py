"""An agent: a creature, and the policy that designs and controls its body."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from fctui.morph.agents.networks import GraphNetwork, Network, Shapes, Weights
from fctui.morph.world.animals import SIZE_NAMES
from fctui.morph.world.arena import Arena
from fctui.morph.world.bodies import body_of, first_design, skeleton
from fctui.morph.world.skeleton import ATTRIBUTE_NAMES
from fctui.morph.world.specs import Creature, Floats, Layers, PolicySpec, Scene

DEV_NOISE = -math.log(5)
"""Added to the log deviation of a dev design, as CompetEvo divides that deviation by 5."""
FROZEN_DESIGN = "frozen_design"
"""The name, among an agent's weights, of a design that it uses in place of its design networks."""


@dataclass(frozen=True)
class Decision:
    """One design stage of some episodes, a row for each."""

    head: str
    inputs: Floats
    actions: Floats


@cache
def observation_shape(creature: Creature) -> tuple[int, ...]:
    scene = Scene(task=creature.task, creatures=(creature,) * (1 if creature.solo else 2))
    return Arena(scene, 1, 1, np.random.default_rng(0)).observe(0).shape[1:]


def critic_network(creature: Creature, layers: Layers) -> Network:
    inputs = observation_shape(creature)[-1]
    if creature.kind == "evo":
        return GraphNetwork("value", inputs, layers, 1, skeleton(creature).neighbours, at_torso=True)
    return Network("value", inputs, layers, 1)


def _heads(creature: Creature, spec: PolicySpec) -> dict[str, Network]:
    inputs = observation_shape(creature)[-1]
    if creature.kind == "evo":
        bones = skeleton(creature)
        columns = bones.rows(bones.first_design[None]).shape[-1]
        return {
            name: GraphNetwork(name, size, layers, outputs, bones.neighbours)
            for name, size, layers, outputs in (
                ("control", inputs, spec.control, 1),
                ("design", columns, spec.design, len(ATTRIBUTE_NAMES)),
                ("skeleton", columns, spec.skeleton, 2 + creature.growth.removes),
            )
        }
    sizes, motors = len(first_design(creature)), len(body_of(creature).motors)
    skipped = 1 + sizes if sizes and not spec.sees_design else 0
    control = {"control": Network("control", inputs, spec.control, motors, skipped=skipped)}
    chosen = len(SIZE_NAMES) if spec.equal_legs else sizes
    return control | ({"design": Network("design", chosen, spec.design, chosen)} if sizes else {})


class Agent:
    def __init__(self, creature: Creature, spec: PolicySpec, weights: Weights) -> None:
        self.creature, self.spec, self.weights = creature, spec, weights
        self.heads = _heads(creature, spec)

    @classmethod
    def untrained(
        cls,
        creature: Creature,
        spec: PolicySpec,
        random: np.random.Generator,
        control_log_std: float = 0,
        design_log_std: float = 0,
    ) -> "Agent":
        agent = cls(creature, spec, {})
        dev = creature.kind == "dev"
        random_input = dev and not spec.equal_legs
        log_stds = {"control": control_log_std, "design": design_log_std + DEV_NOISE * dev}
        for name, head in agent.heads.items():
            agent.weights |= head.fresh_weights(random, 1 if random_input and name == "design" else 0.1)
            if name in log_stds:
                agent.weights[f"{name}.log_std"] = np.full(head.outputs, log_stds[name], np.float32)
        return agent

    @property
    def learns_design(self) -> bool:
        return self.creature.kind != "fixed" and FROZEN_DESIGN not in self.weights

    def shapes(self) -> Shapes:
        """Return the shapes of the weights that it needs."""
        shapes = {name: shape for head in self.heads.values() for name, shape in head.shapes().items()}
        return shapes | {
            f"{name}.log_std": (head.outputs,) for name, head in self.heads.items() if name != "skeleton"
        }

    def act(self, observations: Floats, noise: np.random.Generator | None) -> Floats:
        """Return actions, [n, motors]. Without `noise`, they are the policy's means."""
        actions = self._gaussian("control", observations, noise)
        return actions[:, 1:, 0] if self.creature.kind == "evo" else actions

    def design(
        self, count: int, random: np.random.Generator, *, sampled: bool
    ) -> tuple[Floats, list[Decision]]:
        """Design bodies for `count` episodes. Even a dev policy's mean varies, unless its legs are equal."""
        noise = random if sampled else None
        designs = np.repeat(self.weights.get(FROZEN_DESIGN, first_design(self.creature))[None], count, axis=0)
        if not self.learns_design:
            return designs, []
        if self.creature.kind == "dev":
            inputs = np.ones((count, self.heads["design"].inputs), np.float32)
            if not self.spec.equal_legs:
                inputs[:] = random.uniform(-1, 1, inputs.shape)
            sizes = self._gaussian("design", inputs, noise)
            repeats = designs.shape[1] // sizes.shape[1]
            return np.tile(sizes.clip(-1, 1), repeats), [Decision("design", inputs, sizes)]

        bones, decisions = skeleton(self.creature), []
        for _ in range(bones.growth.steps):
            logits = self.heads["skeleton"](self.weights, rows := bones.rows(designs))
            choices = (logits + (noise.gumbel(size=logits.shape) if noise else 0)).argmax(axis=2)
            decisions.append(Decision("skeleton", rows, choices.astype(np.float32)))
            designs = np.array(list(map(bones.grown, designs, choices)))
        changes = self._gaussian("design", rows := bones.rows(designs), noise)
        return bones.reshaped(designs, changes), [*decisions, Decision("design", rows, changes)]

    def typical_design(self) -> Floats:
        """Return the mean of its designs, with the likeliest skeleton."""
        count = 256 if self.creature.kind == "dev" and self.learns_design else 1
        typical: Floats = self.design(count, np.random.default_rng(0), sampled=False)[0].mean(axis=0)
        return typical

    def _gaussian(self, head: str, inputs: Floats, noise: np.random.Generator | None) -> Floats:
        values = self.heads[head](self.weights, inputs)
        if noise:
            values += np.exp(self.weights[f"{head}.log_std"]) * noise.standard_normal(
                values.shape, np.float32
            )
        return values
