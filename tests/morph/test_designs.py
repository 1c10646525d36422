"""What a design learns from, and frozen designs."""

import json
import shutil

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from fctui.core.runs.folder import Run
from fctui.morph.agents.sampler import Role
from fctui.morph.descriptor import TRAINER
from fctui.morph.learn.collector import Collector
from fctui.morph.locate import checkpoint_at
from fctui.morph.world.bodies import first_design
from tests.morph.support import scene, untrained

pytestmark = pytest.mark.usefixtures("short_episodes")
DEV_ANTS = ("--env-name", "run-to-goal-devants")


def test_a_designs_return_spans_epochs_and_a_goal_counts_as_if_the_episode_went_on():
    task = scene("run-to-goal-ant", bodies="dev-ant")
    role = Role(untrained(task.creatures[0]), sampled=True)
    collector = Collector(task, 3, 1, lambda *_: role, {0: [(0, slice(0, 3))]}, 2, np.random.default_rng(0))
    (seat,), samples = collector.samplers[0].arena.world.seats, {"episode": [], "per-step": []}
    first_designs = seat.designs.copy()
    for epoch in range(3):
        if epoch == 1:
            seat.qpos[0, 0], seat.qpos[1, 2] = 4.5, 1.5  # past the goal, and too high
        collector.collect(lambda _: np.array([[1.0, 10, 100]]), lambda: True)
        for kind, collected in samples.items():
            collected += collector.rollouts[0].design_samples(kind, None)
    assert [value for _, value in samples["episode"]] == [6 * 1, 3 * 10, 6 * 100]
    assert [value for _, value in samples["per-step"]] == [6 * 1, 6 * 10, 6 * 100]
    sizes = [decision.actions[0] for (decision,), _ in samples["episode"]]
    assert np.array_equal(np.clip(sizes, -1, 1), first_designs)


def designs_of(run, which="latest"):
    return [agent.typical_design() for agent in checkpoint_at(run, which).agents]


def test_the_design_waits_for_its_warm_up(train):
    run = train("run", "--bodies", "dev-ant", "--design-warmup-epochs", 2)
    assert np.array_equal(designs_of(run, "0"), designs_of(run))
    assert not np.array_equal(designs_of(run, "0"), designs_of(train("run", steps=48)))


def test_equal_legs_stay_equal_as_they_learn_and_vary_only_by_noise(train):
    run = train("run", "--bodies", "dev-bug", "--equal-legs")
    (agent,), random = checkpoint_at(run, "latest").agents, np.random.default_rng(0)
    noisy, means = (agent.design(2, random, sampled=flag)[0].reshape(2, 6, 5) for flag in (True, False))
    assert (noisy == noisy[:, :1]).all() and (noisy[0] != noisy[1]).all()
    assert (
        np.allclose(means, means[0, 0], atol=1e-6) and (means.ravel()[:30] != designs_of(run, "0")[0]).all()
    )
    assert (
        "give its own --equal-legs"
        in train("fork", "--init-from", "run", "--no-equal-legs", steps=48, code=2).err
    )


@pytest.mark.slow
@pytest.mark.parametrize(("source", "body"), [("dev", "dev-spider"), ("evo", "evo-ant")])
def test_fresh_controllers_learn_on_frozen_designs(train, library, runs_dir, source, body):
    with threadpool_limits(1, "blas"):  # as in training; more threads round otherwise
        learnt = designs_of(shutil.copytree(library / source, runs_dir / "source"))[0]
    flags = ("--frozen-design-agent0", "source", "--frozen-design-agent1", "default")
    run = train("run", "--env-name", "run-to-goal-ants", "--bodies", f"{body},{body}", *flags)
    shutil.rmtree(runs_dir / "source")
    train("run", steps=64)
    first, last = checkpoint_at(run, "0"), checkpoint_at(train("fork", "--init-from", "run", steps=96))
    expected = [learnt, first_design(last.agents[1].creature)]
    assert not np.array_equal(*expected)
    for seat, (before, after) in enumerate(zip(first.agents, last.agents, strict=True)):
        assert np.array_equal(last.bout().design(seat), expected[seat])
        assert (after.design(3, np.random.default_rng(0), sampled=True)[0] == expected[seat]).all()
        assert not np.array_equal(before.weights["control.0.weight"], after.weights["control.0.weight"])


def test_a_fork_can_let_a_frozen_design_learn(train):
    train("run", "--bodies", "dev-ant", "--frozen-design-agent0", "default")
    fork = train("fork", "--init-from", "run", "--frozen-design-agent0", "", steps=48)
    assert designs_of(fork)[0].any()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--frozen-design-agent0", "default"], "only dev and evo bodies"),
        (["--bodies", "dev-ant", "--frozen-design-agent1", "default"], "there is no agent 1"),
        (["--bodies", "dev-ant", "--frozen-design-agent0", "nowhere"], "there is no run 'nowhere'"),
        (["--bodies", "dev-ant", "--frozen-design-agent0", "{library}/dev"], "and no dev-ant"),
        (["--bodies", "dev-spider", "--frozen-design-agent0", "{library}/dev:1"], "for another body"),
        (["--env-name", "robo-sumo-devspiders", "--frozen-design-agent0", "{library}/dev"], "another range"),
        (
            [*DEV_ANTS, "--runner-type", "selfplay-agent-runner", "--frozen-design-agent1", "default"],
            "one side's design",
        ),
    ],
)
def test_a_design_that_does_not_fit_is_refused(train, library, runs_dir, flags, cause):
    assert cause in train("run", *(flag.format(library=library) for flag in flags), code=2).err
    assert not runs_dir.exists()


def test_the_original_preset_and_a_released_run_keep_the_lambda_return(train):
    assert TRAINER.with_preset("original", {})["design_return"] == "lambda"
    run = Run(train("run", "--bodies", "dev-ant", steps=16))
    stored = json.loads(run.config_file.read_text())
    assert stored["settings"].pop("design_return") == "episode"
    run.config_file.write_text(json.dumps(stored))
    train("run")
    assert run.config().settings["design_return"] == "lambda"
