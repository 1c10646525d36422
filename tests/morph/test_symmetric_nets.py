import numpy as np
import pytest

from fctui.morph.learn.mirror import action_reflection, observation_reflection
from fctui.morph.locate import checkpoint_at
from tests.morph.support import arena_of, same_weights, scene

SUMO = ("--env-name", "robo-sumo-ants", "--policy-net", "6,5")


@pytest.mark.parametrize(("view", "clock"), [("relative", []), ("rival-legs", [36, 37])])
def test_mirrored_actions_in_a_mirrored_world_give_mirrored_observations(view, clock):
    arena = arena_of(scene("robo-sumo-ants", observation=view), 2)
    arena.world.radii[:], knees = 4, (0, 0.8, 0, -0.8, 0, -0.8, 0, 0.8)
    for seat, (x, y, yaw) in zip(arena.world.seats, ((-1, 0.5, 0.6), (1.5, -0.4, 0.2)), strict=True):
        seat.qpos[:] = [(x, side * y, 3, np.cos(yaw), 0, 0, side * np.sin(yaw), *knees) for side in (1, -1)]
    arena.world.batch.forward()
    ant = arena.scene.creatures[0]
    for actions in np.random.default_rng(0).normal(0, 0.3, (10, 2, 8)):
        views, _ = arena.observe(0), arena.observe(1)
        arena.step([np.array([action, action_reflection(ant)(action)]) for action in actions])
    views[1, clock] *= -1
    assert observation_reflection(ant)(views[0]) == pytest.approx(views[1], abs=1e-4)
    assert abs(views[0] - views[1]).max() > 1


def test_a_symmetric_policy_stays_symmetric_as_it_learns_and_resumes(train, short_episodes):
    train("run", *SUMO, "--symmetric-nets")
    run = train("run", steps=64)
    (first,), (agent,) = (checkpoint_at(run, which).agents for which in ("0", "latest"))
    views = np.random.default_rng(0).normal(size=(5, agent.heads["control"].inputs)).astype(np.float32)
    mirrored = agent.act(observation_reflection(agent.creature)(views), None)
    assert action_reflection(agent.creature)(mirrored) == pytest.approx(agent.act(views, None), abs=1e-5)
    assert not same_weights(first, agent) and abs(mirrored).max() > 0.01
    train("fork", "--init-from", "run", steps=80)


def test_a_frozen_rival_cannot_become_a_symmetric_learner(train):
    train("run", *SUMO, "--symmetric-nets", "--frozen-agents", 1)
    assert "not symmetric" in train("fork", "--init-from", "run", "--frozen-agents", 0, steps=64, code=2).err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--env-name", "run-to-goal-ants"], "needs fixed ants in a ring"),
        (["--env-name", "robo-sumo-bugs"], "needs fixed ants in a ring"),
        (["--env-name", "robo-sumo-ants", "--init-from", "{library}/ant"], "are not symmetric"),
    ],
)
def test_symmetry_is_refused_where_it_does_not_hold(train, library, flags, cause):
    flags = [flag.format(library=library) for flag in flags]
    assert cause in train("run", "--symmetric-nets", *flags, steps=96, code=2).err
