"""Whether dev and evo find a best body that is known by brute force: python -m benchmarks.morph.known_answer

The task is to be tall, wide and light. A step's reward is how far the lower legs' middles are beside the
torso, plus twice how far they are below it, less a cost for the square of the mass. An episode has 64 steps,
and only its second half is paid. No gait is needed, so a body's worth can be measured without training: it
is the reward of the better of two stances. Brute force tries a grid of designs with equal legs. The learner
knows none of this, and learns design and controller together, in the real simulator.
"""

import argparse
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.commands import print_table
from fctui.core.trainers.settings import build
from fctui.morph.agents.sampler import Role
from fctui.morph.initial_agents import new_agents
from fctui.morph.learn.collector import Collector
from fctui.morph.learn.device import Device
from fctui.morph.learn.ppo import Learner, UpdateSettings
from fctui.morph.scene_setup import scene_of
from fctui.morph.settings import Settings
from fctui.morph.world.arena import Arena
from fctui.morph.world.bodies import first_design, skeleton

STEPS, MASS_COST = 64, 0.5
SETTINGS = {"scale_log_std": 1, "attr_log_std": -1, "design_lr": 3e-3}
"""Without --equal-legs, which would tell the learner a part of the answer."""


@contextmanager
def short_episodes(steps: int) -> Iterator[None]:
    with (
        patch("fctui.morph.world.rules.MAX_STEPS", steps),
        patch("fctui.morph.learn.rollout.MAX_STEPS", steps),
    ):
        yield


def rewards(arena: Arena) -> np.ndarray:
    world, (seat,) = arena.world, arena.world.seats
    legs = (world.batch.xipos[:, seat.shins] - seat.qpos[:, None, :3]) @ seat.rotation
    masses = np.array([model.body_subtreemass[0] for model in world.models])
    return (np.hypot(legs[..., 0], legs[..., 1]) - 2 * legs[..., 2]).mean(axis=1) - MASS_COST * masses**2


def worth(settings: Settings, designs: np.ndarray) -> np.ndarray:
    """Return each body's reward in its better stance: with the knees at either of their limits."""
    arena, best = Arena(scene_of(settings), len(designs), 1, np.random.default_rng(0)), -np.inf
    arena.world.batch.bind("xipos")
    arena.reset(np.arange(arena.count), [designs])
    (seat,) = arena.world.seats
    for torque in (-0.1, 0.1):
        seat.ctrl[:] = [torque * (motor in seat.body.knees) for motor in seat.body.motors]
        for _ in range(STEPS // 2):
            arena.world.integrate()
        best = np.maximum(best, rewards(arena))
    return best


def grid(settings: Settings, points: int) -> np.ndarray:
    """Return every design with equal legs whose numbers are among `points` values, grown limbs or not."""
    (creature,), values = scene_of(settings).creatures, np.linspace(-1, 1, points)
    default = first_design(creature)
    if creature.kind == "dev":
        return np.array([np.tile(leg, 4) for leg in product(values, repeat=5)], np.float32)
    bones, designs = skeleton(creature), []
    for grows, x, y, radius, heel in product((0, 1), *[values] * 4):  # the gear changes no stance
        design = bones.grown(default, np.full(bones.size, grows))
        limbs = bones.shapeable & (design[:, 5] > 0)
        design[limbs, :2], design[limbs, 3:5] = np.sign(design[limbs, :2]) * (x, y), (radius, heel)
        designs.append(design)
    return np.array(designs)


def learnt_design(settings: Settings, steps: int = STEPS) -> np.ndarray:
    """Train on episodes of `steps`, and return the typical design."""
    (agent,), random = new_agents(settings, None).agents, np.random.default_rng(settings.seed)
    role, count = Role(agent, sampled=True), settings.num_envs
    seatings, length = {0: [(0, slice(0, count))]}, settings.min_batch_size // count
    collector = Collector(scene_of(settings), count, 1, lambda *_: role, seatings, length, random)
    learner, arena = Learner(agent, settings, {}, Device(), random), collector.samplers[0].arena
    arena.world.batch.bind("xipos")
    with short_episodes(steps):
        for _ in range(settings.total_timesteps // settings.min_batch_size):
            collector.collect(
                lambda _: (rewards(arena) * (arena.world.steps > steps // 2))[None], lambda: True
            )
            learner.learn(collector.rollouts[0], UpdateSettings(settings, 1, lambda: True))
    return agent.typical_design()


def rows(args: argparse.Namespace, values: dict[str, object]) -> Iterator[tuple[object, ...]]:
    for body in args.bodies:
        settings = build(Settings, values | {"bodies": body})
        default = first_design(scene_of(settings).creatures[0])
        start, best = worth(settings, default[None])[0], worth(settings, grid(settings, args.points)).max()
        for seed in args.seeds:
            began = time.monotonic()
            design = learnt_design(build(Settings, values | {"bodies": body, "seed": seed}))
            seconds, (learnt,) = time.monotonic() - began, worth(settings, design[None])
            figures = (f"{value:.3f}" for value in (start, best, learnt))
            yield body, seed, *figures, f"{(learnt - start) / (best - start):.0%}", f"{seconds:.0f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--bodies", nargs="+", default=["dev-ant", "evo-ant"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--points", type=int, default=5, help="of the grid, for each number; default: 5")
    parser.add_argument("--set", action="append", default=["total_timesteps=250k"], metavar="NAME=VALUE")
    args = parser.parse_args()
    with threadpool_limits(1, "blas"):
        header = ("Body", "Seed", "Default", "Best", "Learnt", "Share of the gain", "Seconds")
        print_table(header, rows(args, SETTINGS | dict(word.split("=") for word in args.set)))
