"""A fork that has more actions or inputs than its parent."""

import numpy as np
import pytest

from fctui.nes.actions import DOWN, LEFT, RIGHT, A, parse_action_set, with_actions
from fctui.nes.checkpoints.format import open_checkpoint
from fctui.nes.env.batch import BatchEnv
from fctui.nes.learn.networks.inference import Network, PolicyRunner, choose_device
from fctui.nes.learn.networks.policies import load_policy
from fctui.nes.learn.networks.safe_load import read_tensors
from fctui.nes.learn.networks.widening import NEW_SHARE
from tests.support.waiting import TINY

TRAIN = ("train", *TINY, "--threads", 1, "--eval-episodes", 1, "--max-episode-steps", 20)


def probabilities(path):
    """Returns the probability of each action at the level's start, by its buttons."""
    checkpoint = open_checkpoint(path)
    env = BatchEnv(game := checkpoint.game(), 1)
    env.restart(idle_frames=0)
    runner = PolicyRunner(Network(load_policy(checkpoint, env), choose_device(game.settings)), 1)
    odds = np.exp(runner.logits(env.observer.parts)[0])
    return dict(zip(game.actions, odds / odds.sum(), strict=True))


def test_a_list_of_actions_may_name_a_set():
    text = with_actions("platformer", [RIGHT, DOWN, A | LEFT, DOWN])
    assert text == "platformer;DOWN;A,LEFT"
    assert parse_action_set(text) == (*parse_action_set("platformer"), DOWN, A | LEFT)


@pytest.mark.slow
def test_a_fork_keeps_its_odds_and_begins_new_actions_unlikely(fctui, runs_dir):
    fctui(*TRAIN, "--name", "a", "--action-set", "RIGHT;A,RIGHT;LEFT", "--total-timesteps", 256)
    parent = runs_dir / "a" / "ppo_agent_256_steps.zip"
    fork = (*TRAIN, "--name", "b", "--init-from", parent, "--total-timesteps", 512, "--action-set")
    assert 'give "RIGHT;A,RIGHT;LEFT;DOWN"' in fctui(*fork, "DOWN", code=2).err
    assert "runs fork" in fctui(*TRAIN, "--name", "a", "--action-set", "platformer", code=2).err
    assert "is RIGHT;A,RIGHT;LEFT in" in fctui("eval", "a", "--action-set", "platformer", code=2).err

    fctui(*fork, "platformer;DOWN")
    before, after = probabilities(parent), probabilities(first := runs_dir / "b" / parent.name)
    kept = sum(after[buttons] for buttons in before)
    assert len(after) == 8
    assert 1 - NEW_SHARE < kept < 1
    assert {buttons: after[buttons] / kept for buttons in before} == pytest.approx(before, rel=1e-4)
    old, new = (
        read_tensors(open_checkpoint(path), "policy.optimizer.pth")["state"] for path in (parent, first)
    )
    assert old[0]["exp_avg_sq"].equal(new[0]["exp_avg_sq"])
    assert probabilities(runs_dir / "b" / "ppo_agent_512_steps.zip") != after


@pytest.mark.slow
def test_a_fork_that_also_observes_its_place_begins_with_the_same_odds(fctui, runs_dir):
    fctui(*TRAIN, "--name", "a", "--total-timesteps", 256)
    parent = runs_dir / "a" / "ppo_agent_256_steps.zip"
    fork = (*TRAIN, "--name", "b", "--init-from", parent, "--total-timesteps", 512, "--observation-type")
    assert "is tiles in" in fctui(*fork, "ram", code=2).err
    fctui(*fork, "tiles_place")
    assert probabilities(runs_dir / "b" / parent.name) == pytest.approx(probabilities(parent), rel=1e-4)
