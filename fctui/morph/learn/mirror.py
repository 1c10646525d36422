"""Left-right symmetry of a wrestling ant's networks, so that each sample also teaches its mirror image.

Hidden units come in pairs, and one of a pair sees the mirror image of what the other sees. The optimiser
keeps the weights that way, which costs no extra forward pass.
"""

from dataclasses import dataclass

import numpy as np

from fctui.morph.agents.agent import Agent
from fctui.morph.agents.networks import Network, Weights
from fctui.morph.world.bodies import body_of
from fctui.morph.world.specs import Array, Creature


@dataclass(frozen=True)
class Reflection:
    """Maps vectors to their mirror images: it reorders the last axis, and changes some signs."""

    order: Array
    signs: Array

    def __call__(self, values: Array) -> Array:
        mirrored: Array = values[..., self.order] * self.signs
        return mirrored


def observation_reflection(creature: Creature) -> Reflection:
    """Return the reflection of a fixed ant's observation in a ring, as `world.observations` lays it out.

    Its vectors change their y, its angular velocity its x and z, and its clock moves by half a period.
    """
    sees_legs = creature.view == "rival-legs"
    vectors = np.arange(27 if sees_legs else 18).reshape(-1, 3)
    if sees_legs:
        vectors[[7, 8]] = vectors[[8, 7]]  # the rival's left and right leg
    spin_and_numbers = [-1, 1, -1, *[1] * 6, *[-1] * 2 * sees_legs]
    first_hinge = vectors.size + len(spin_and_numbers)
    # Angles and then speeds, of the hip and knee of each leg. The last leg is beside the first.
    hinges = first_hinge + np.arange(16).reshape(2, 4, 2)[:, ::-1]
    order = np.concatenate([vectors.ravel(), np.arange(vectors.size, first_hinge), hinges.ravel()])
    return Reflection(order, np.array([*[1, -1, 1] * len(vectors), *spin_and_numbers, *[-1, 1] * 8], np.int8))


def action_reflection(creature: Creature) -> Reflection:
    motors = body_of(creature).motors
    order = [motors.index(f"{name[:-1]}{5 - int(name[-1])}") for name in motors]
    return Reflection(np.array(order), np.array([-1 if "hip" in name else 1 for name in motors], np.int8))


def mirrored_weights(network: Network, creature: Creature, weights: Weights) -> Weights:
    """Return the weights with which a policy or a critic would do the mirror image of what it does."""
    inputs, mirrored = observation_reflection(creature), {}
    layers = list(network.matrices().items())
    for layer, (_, width) in layers:
        if network.name == "control" and layer == layers[-1][0]:
            outputs = action_reflection(creature)
        else:  # an odd unit out, such as the critic's output, is its own image
            outputs = Reflection((np.arange(width) ^ 1).clip(max=width - 1), np.ones(width, np.int8))
        mirrored[f"{layer}.weight"] = outputs(inputs(weights[f"{layer}.weight"].T).T)
        mirrored[f"{layer}.bias"], inputs = outputs(weights[f"{layer}.bias"]), outputs
    if (name := f"{network.name}.log_std") in weights:
        mirrored[name] = weights[name][outputs.order]
    return mirrored


def is_symmetric(agent: Agent) -> bool:
    mirrored = mirrored_weights(agent.heads["control"], agent.creature, agent.weights)
    return all(np.allclose(array, agent.weights[name], atol=1e-3) for name, array in mirrored.items())
