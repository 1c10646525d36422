"""Each algorithm and each bonus learns a small problem with a known answer."""

import copy
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy

from fctui.nes.actions import LEFT, RIGHT
from fctui.nes.blueprints import blueprint_for
from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.sb3_adapter import NesVecEnv
from fctui.nes.learn.algorithms import make_model
from fctui.nes.learn.networks.inference import choose_device
from fctui.nes.learn.networks.native_mlp import native_mlps_of, run_mlps
from fctui.nes.learn.networks.policies import with_plugin
from fctui.nes.learn.rollout import ReturnScale
from tests.nes.toy import CLEAR, DEAD, HIDDEN, POWER, SCORE, TIMER, toy_game

# One-hot POWER and SCORE: what the toy games show.
OBSERVE = """import numpy as np
def observe(step):
    return np.hstack([np.eye(3)[step.ram[:, 4]], np.eye(32)[step.ram[:, 3]]])
"""


@pytest.fixture
def learner(monkeypatch, tmp_path):
    (plugin := tmp_path / "observe.py").write_text(OBSERVE)

    def make(rule, begin=lambda ram: None, groups=1, half=None, **settings):
        small = {
            "action_set": "LEFT;RIGHT",
            "num_envs": 16,
            "n_steps": 16,
            "net_arch": "32",
            "learning_rate": 3e-3,
        }
        game = toy_game(monkeypatch, tmp_path, rule, begin, plugin=str(plugin), **small | settings)
        env = NesVecEnv([BatchEnv(game, game.settings.num_envs // groups) for _ in range(groups)])
        model = make_model(
            env,
            game.settings,
            with_plugin(blueprint_for(game.settings), env.batches[0]),
            choose_device(game.settings),
            half,
        )
        model.episodes = []
        model.collector.on_episode = lambda episode, *_: model.episodes.append(episode)
        return model

    return make


def clear_rate(model, steps):
    model.learn(steps, reset_num_timesteps=False)
    return np.mean([episode["outcome"] == "clear" for episode in model.episodes[-200:]])


def cue_game(delay):
    """A cue shows for one step. After `delay` more, the button that it named clears and the other kills."""
    random = np.random.default_rng(0)

    def begin(ram):
        ram[POWER] = ram[HIDDEN] = random.integers(1, 3)

    def rule(ram, buttons):
        correct, due = buttons == np.where(ram[:, HIDDEN] == 1, LEFT, RIGHT), ram[:, SCORE] == delay
        ram[:, CLEAR], ram[:, DEAD] = due & correct, due & ~correct
        ram[:, POWER] = 0
        ram[:, SCORE] += 1

    return rule, begin


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["ppo", "a2c", "rppo"])
def test_each_algorithm_learns_to_follow_a_cue(learner, algo):
    assert clear_rate(learner(*cue_game(0), algo=algo, lstm_size=16), 6000) > 0.95


@pytest.mark.slow
def test_only_an_lstm_remembers_the_cue(learner):
    assert clear_rate(learner(*cue_game(2), algo="rppo", lstm_size=16), 12_000) > 0.95
    assert clear_rate(learner(*cue_game(2)), 12_000) < 0.65


@pytest.mark.slow
@pytest.mark.parametrize("half", [torch.bfloat16, torch.float16])
def test_the_gpu_recipe_learns_too(learner, half):
    """Half precision, loss scaling and two batches that take turns, here on the CPU."""
    assert clear_rate(learner(*cue_game(0), groups=2, half=half), 6000) > 0.95


def lock_rule(ram, buttons):
    """Sixteen right presses in a row open the lock; a wrong one goes back to the start."""
    correct = buttons == np.where(ram[:, SCORE] % 3 == 0, LEFT, RIGHT)
    ram[:, SCORE] = (ram[:, SCORE] + 1) * correct
    ram[:, CLEAR] = ram[:, SCORE] == 16


@pytest.mark.slow
@pytest.mark.parametrize(
    "bonus",
    [
        {},
        {"rnd": True, "rnd_hidden_dim": 32, "rnd_lr": 1e-3},
        {"rnd": True, "rnd_hidden_dim": 32, "rnd_lr": 1e-3, "rnd_shared_encoder": True},
        {"icm": True, "icm_feature_dim": 32, "icm_lr": 3e-3},
    ],
    ids=["none", "rnd", "shared rnd", "icm"],
)
def test_only_a_bonus_opens_a_lock_that_pays_nothing(learner, bonus):
    model = learner(lock_rule, reward_profile="none", max_episode_steps=24, **bonus)
    model.learn(16_000)
    opened = sum(episode["outcome"] == "clear" for episode in model.episodes)
    assert opened > 20 if bonus else opened < 3, opened


@pytest.mark.parametrize("bonus", [{"rnd": True}, {"rnd": True, "rnd_disable_norm": True}, {"icm": True}])
def test_a_bonus_cannot_drown_the_games_reward(learner, bonus):
    model = learner(lock_rule, max_episode_steps=24, **bonus)
    model.learn(1024)
    rewards = model.collector.rollout.rewards  # the game pays -0.05 a step
    assert 0 < np.abs(rewards + 0.05).max() <= 0.6 * 0.05 * 1.001
    assert all(
        e["shaped_reward"] == pytest.approx(e["episode_reward"] + e["intrinsic_reward"])
        for e in model.episodes
    )


@pytest.mark.parametrize("settings", [{}, {"algo": "a2c"}, {"algo": "rppo", "lstm_size": 8}], ids=str)
def test_the_actor_learns_nothing_from_steps_that_a_macro_played(learner, settings):
    played = []
    model = learner(lambda ram, buttons: played.append(buttons.copy()), exploration_epsilon=0.5, **settings)
    model.learn(256)
    rollout = model.collector.rollout
    assert 0.3 < rollout.on_policy.mean() < 0.7
    assert (np.array([LEFT, RIGHT])[rollout.actions] == played).all()

    def actor_after_an_update():
        model.policy.load_state_dict(weights)
        model.policy.optimizer.load_state_dict(copy.deepcopy(moments))
        model.update.return_scale = ReturnScale(16, model.gamma)
        torch.manual_seed(0)
        model.train()
        return torch.nn.utils.parameters_to_vector(model.policy.action_net.parameters()).detach()

    weights, moments = copy.deepcopy((model.policy.state_dict(), model.policy.optimizer.state_dict()))
    as_played = actor_after_an_update()
    rollout.actions[~rollout.on_policy] ^= 1
    assert torch.equal(actor_after_an_update(), as_played)
    rollout.actions[rollout.on_policy] ^= 1
    assert not torch.equal(actor_after_an_update(), as_played)


def test_macros_answer_a_stall_and_come_sooner_at_a_hotspot(learner):
    model = learner(lambda ram, buttons: None, exploration_epsilon=1e-9, stagnation_frames=480, n_steps=120)
    first_macro_steps = []
    for _ in range(2):  # each rollout is one episode, which stalls at x = 0
        model.learn(16 * 120, reset_num_timesteps=False)
        first_macro_steps.append((~model.collector.rollout.on_policy).any(axis=1).argmax())
    assert first_macro_steps == [96 // 4, 32 // 4]


def test_the_native_update_is_autograds(learner, monkeypatch):
    monkeypatch.setattr("fctui.nes.learn.update.MAX_GRAD_NORM", 1e9)  # the two clip different groups
    monkeypatch.setattr("fctui.nes.learn.native_ppo._mean_input", lambda rows: np.zeros_like(rows[0]))
    results = []
    for is_native in (True, False):
        model = learner(
            *cue_game(1), net_arch="16,16", batch_size=64, exploration_epsilon=0.2, clip_range=0.02
        )
        if not is_native:
            model.update.native = None
        model.learn(256)
        results.append((model.policy.parameters_to_vector(), dict(model.logger.name_to_value)))
    assert results[0][1]["train/clip_fraction"] > 0.05
    assert results[0][1] == pytest.approx(results[1][1], abs=1e-4)
    np.testing.assert_allclose(results[0][0], results[1][0], atol=1e-4)


def test_an_offset_of_the_observations_does_not_change_what_is_learnt(learner):
    results = []
    for offset in (0, 3):
        model = learner(*cue_game(1), net_arch="20,7", batch_size=100)
        model.learn(256)
        observations = model.collector.rollout.observations["plugin"]
        observations += offset
        for mlp in model.network.native_mlps:
            mlp.shift_inputs(np.full(observations.shape[-1], -offset, np.float32))
        before, _ = model.collector._groups[0].runner.step({"plugin": observations[0]})
        model.train()
        after, _ = model.collector._groups[0].runner.step({"plugin": observations[0]})
        assert np.abs(after - before).max() > 0.01
        results.append(after)
    np.testing.assert_allclose(*results, atol=1e-3)


@pytest.mark.parametrize("pixels", [False, True])
def test_native_inference_gives_sb3s_outputs(pixels):
    space = spaces.Box(0, 255, (2, 5, 7), np.uint8) if pixels else spaces.Box(-1, 1, (19,), np.float32)
    policy = ActorCriticPolicy(
        space, spaces.Discrete(5), lambda _: 0, [33, 7], torch.nn.ReLU, ortho_init=False
    )
    observations = np.stack([space.sample() for _ in range(21)])
    with torch.no_grad():
        for_action, for_value = policy.mlp_extractor(policy.extract_features(torch.from_numpy(observations)))
        expected = policy.action_net(for_action), policy.value_net(for_value)
    for ours, theirs in zip(run_mlps(native_mlps_of(policy), observations), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_the_update_is_the_same_on_any_number_of_threads(learner):
    results = []
    for threads in (1, 3):
        model = learner(*cue_game(1), n_steps=64, batch_size=600, threads=threads, exploration_epsilon=0.2)
        model.learn(2048)
        results.append(model.policy.parameters_to_vector())
    np.testing.assert_array_equal(*results)


def test_a_cut_off_episode_is_worth_its_last_state_and_a_death_nothing(learner):
    def rule(ram, buttons):
        ram[:, TIMER] += 1
        ram[0, DEAD] = ram[0, TIMER] == 2

    model = learner(rule, num_envs=2, n_steps=4, max_episode_steps=3)
    model.learn(8)
    rollout = model.collector.rollout
    assert rollout.truncation_values.astype(bool).tolist() == [[False, False]] * 2 + [
        [False, True],
        [False, False],
    ]
    rollout.values[:], rollout.truncation_values[2, 1] = 1, 7
    advantages = rollout.advantages(np.zeros((4, 2), np.float32), gamma=0.5, gae_lambda=0.5)
    assert advantages[:, 0].tolist() == [-0.75, -1, -0.75, -1]
    assert advantages[:, 1].tolist() == [-0.5 + 0.25 * 0.125, -0.5 + 0.25 * 2.5, 2.5, -0.5]


@pytest.mark.slow
def test_a_default_run_and_its_resume_never_import_torchs_compiler(tmp_path):
    words = (
        f"train --num-envs 2 --n-steps 16 --max-episode-steps 9 --device cpu --name a --runs-dir {tmp_path}"
    )
    code = f"""
import sys
from fctui.cli import main
for steps in ("32", "64"):
    assert main([*{words.split()}, "--total-timesteps", steps]) == 0
assert "torch._dynamo" not in sys.modules
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert "leaked" not in result.stderr
    with zipfile.ZipFile(tmp_path / "a" / "best_agent.zip") as saved:
        assert "optimizer_class" not in json.loads(saved.read("data"))["policy_kwargs"]
