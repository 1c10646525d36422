"""How fast two ants are sampled: python -m benchmarks.morph.speed [overhead] [threads] [training]

overhead: the sampler against bare physics and against a plain baseline, in CPU time on one thread. The
three take turns, so that other load on the machine weighs on all alike.
threads: two threads against one, by the clock. It needs two idle cores.
training: whole training on one thread, and the shares of its time in the physics and in the updates.
"""

import argparse
import io
import tempfile
import time
from collections import Counter
from contextlib import redirect_stdout
from functools import partial
from unittest.mock import patch

import mujoco
import numpy as np
import torch
from mujoco.batch import Batch
from threadpoolctl import threadpool_limits

from fctui.cli import main
from fctui.core.trainers.settings import build
from fctui.morph.agents.agent import Agent
from fctui.morph.agents.sampler import Role
from fctui.morph.learn.best_selection import Evaluator
from fctui.morph.learn.collector import Collector
from fctui.morph.learn.ppo import Learner
from fctui.morph.learn.training import Training
from fctui.morph.presets import COMPETEVO, PRESETS
from fctui.morph.scene_setup import policy_spec_of, scene_of
from fctui.morph.settings import Settings
from fctui.morph.world.bodies import body_of
from fctui.morph.world.mjcf import scene_xml, substeps
from fctui.morph.world.simulation import Simulation

ANTS = {"env_name": "run-to-goal-ants-v0"}
SETUPS = {
    "faithful": COMPETEVO | ANTS,
    "fast": PRESETS["quick-race"].values,
    "fast, with the original's observation, reward and network": COMPETEVO | ANTS | {"physics": "fast"},
}


class Sampling:
    """The collecting that training does between updates, for two untrained policies. Nothing is logged."""

    def __init__(self, values, threads=1, length=1):
        settings, random = build(Settings, values), np.random.default_rng(0)
        self.scene, self.count = scene_of(settings), settings.num_envs
        roles = [
            Role(
                Agent.untrained(ant, policy_spec_of(settings, ant), random, settings.control_log_std),
                sampled=True,
            )
            for ant in self.scene.creatures
        ]
        seatings = {seat: [(seat, slice(0, self.count))] for seat in (0, 1)}
        self.collector = Collector(
            self.scene, self.count, threads, lambda seat, _: roles[seat], seatings, length, random
        )
        self.collector.on_episode = lambda sampler, env, outcomes: sampler.arena.bout(env, outcomes, 3)

    def collect(self):
        self.collector.collect(lambda step_result: step_result.dense + step_result.sparse, lambda: True)


def model_of(scene):
    return mujoco.MjModel.from_xml_string(scene_xml(scene, [body_of(ant) for ant in scene.creatures]))


class Baseline:
    """One env on RK4, with a float64 forward pass for each agent and step."""

    def __init__(self):
        self.model = model_of(scene_of(build(Settings, SETUPS["faithful"])))
        self.data, self.steps = mujoco.MjData(self.model), 0
        linear, tanh = torch.nn.Linear, torch.nn.Tanh
        self.policies = [
            torch.nn.Sequential(linear(31, 128), tanh(), linear(128, 128), tanh(), linear(128, 8)).double()
            for _ in range(2)
        ]
        self.mean, self.std, self.log_std = (
            torch.full((1, n), x).double() for n, x in ((31, 0), (31, 1), (8, 0))
        )
        self.reset()

    def reset(self):
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[[0, 15]] = -1, 1
        self.data.qpos += np.random.uniform(-0.1, 0.1, 30)
        mujoco.mj_forward(self.model, self.data)
        self.steps, self.memory = 0, []

    @torch.no_grad()
    def step(self):
        data, turns = self.data, []
        poses, speeds = data.qpos.reshape(2, -1), data.qvel.reshape(2, -1)
        for seat, policy in enumerate(self.policies):
            state = np.concatenate([poses[seat], speeds[seat], poses[1 - seat, :2]])
            means = policy(((torch.tensor(state)[None] - self.mean) / self.std).clamp(-5, 5))
            action = torch.distributions.Normal(means, self.log_std.exp()).sample()[0].numpy()
            turns.append((state, action, data.subtree_com[1 + 13 * seat, 0]))
        data.ctrl[:] = np.concatenate([action for _, action, _ in turns])
        mujoco.mj_step(self.model, data, 5)
        mujoco.mj_rnePostConstraint(self.model, data)
        for seat, (state, action, before) in enumerate(turns):
            first = 1 + 13 * seat
            speed = (data.subtree_com[first, 0] - before) / 0.015 * (1 - 2 * seat)
            touch = np.square(data.cfrc_ext[first : first + 13].clip(-1, 1)).sum()
            self.memory.append((state, action, speed + 1 - 0.5 * np.square(action).sum() - 5e-4 * touch))
        self.steps += 1
        if self.steps == 500 or poses[:, 2].min() < 0.28:
            self.reset()


def seconds_of(work, clock=time.thread_time):
    began = clock()
    work()
    return clock() - began


def overhead(steps):
    """Bare physics takes the very steps that the sampler took, in a model with no sensor."""
    for name, values in SETUPS.items():
        sampling, baseline = Sampling(values), Baseline()
        (sampler,) = sampling.collector.samplers
        batch, bare = sampler.arena.world.batch, Batch(model_of(sampling.scene), sampling.count, 1)
        count, spent = steps // 4 if name == "faithful" else steps, np.zeros(3)
        for step in range(count):
            bare.qpos, bare.qvel, bare.qacc_warmstart = batch.qpos, batch.qvel, batch.qacc_warmstart
            spent[0] += seconds_of(sampling.collect)
            bare.ctrl[:] = np.concatenate(sampler.actions, axis=1)
            spent[1] += seconds_of(lambda: bare.step(nstep=substeps(sampling.scene)))  # noqa: B023
            if step % 25 == 0:  # in long turns, so that it finds its caches warm
                spent[2] += seconds_of(lambda: [baseline.step() for _ in range(250)])  # noqa: B023
        ours, physics, plain = count * np.array([sampling.count, sampling.count, 10]) / spent
        print(
            f"{name}: {ours:,.0f} steps per CPU-second; {ours / physics:.0%} of bare physics"
            f" ({physics:,.0f}); {ours / plain:.1f} times the baseline ({plain:,.0f})"
        )


def threads(steps):
    """The two take turns at whole epochs, of the length that training has."""
    for name, values in SETUPS.items():
        settings = build(Settings, values)
        length = min(64, settings.min_batch_size // settings.num_envs)
        samplings = [Sampling(values, count, length) for count in (1, 2)]
        epochs = max(1, steps // length) * (1 if name == "faithful" else 4)
        times = [[seconds_of(each.collect, time.perf_counter) for each in samplings] for _ in range(epochs)]
        one, two = epochs * length * samplings[0].count / np.sum(times, axis=0)
        bare = [Batch(model_of(samplings[0].scene), samplings[0].count, count) for count in (1, 2)]
        stepping = [partial(each.step, nstep=substeps(samplings[0].scene)) for each in bare]
        alone, paired = np.sum(
            [[seconds_of(each, time.perf_counter) for each in stepping] for _ in range(200)], 0
        )
        print(
            f"{name}: {one:,.0f} steps/s on one thread and {two:,.0f} on two, {two / one:.2f} times;"
            f" bare physics {alone / paired:.2f} times"
        )


def training(steps):
    """The runs skip their warm-up, in which the ants do not collide."""

    def timed(owner, name):
        method = getattr(owner, name)

        def call(*arguments):
            began, result = time.perf_counter(), method(*arguments)
            spent[name] += time.perf_counter() - began
            return result

        return patch.object(owner, name, call)

    for preset in ("quick-race", "dev-v-fixed", "dev-v-fixed-sumo"):
        spent, total = Counter(), 8192 * (steps // 25)
        flags = f"--preset {preset} --total-timesteps {total} --threads 1 --warmup-epochs 0"
        with (
            tempfile.TemporaryDirectory() as runs,
            redirect_stdout(io.StringIO()),
            timed(Training, "_epoch"),
            timed(Simulation, "integrate"),
            timed(Learner, "learn"),
            patch.object(Evaluator, "at_the_end"),
        ):
            assert main(["--runs-dir", runs, "morph", "train", *flags.split()]) == 0
        whole = spent["_epoch"]
        print(
            f"{preset}: {total / whole:,.0f} steps/s; physics {spent['integrate'] / whole:.0%},"
            f" updates {spent['learn'] / whole:.0%}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("results", nargs="*", default=["overhead", "threads", "training"])
    parser.add_argument("--steps", type=int, default=400)
    args = parser.parse_args()
    torch.set_num_threads(1)
    with threadpool_limits(1):
        for result in args.results:
            {"overhead": overhead, "threads": threads, "training": training}[result](args.steps)
