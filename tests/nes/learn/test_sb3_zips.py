"""Zips that fctui did not save: rebuilt without unpickling, and playing exactly as plain SB3 plays them."""

import base64
import json
import pickle
import runpy
import zipfile
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from sb3_contrib import RecurrentPPO
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.save_util import data_to_json
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.dqn.policies import DQNPolicy
from torch import nn

import fctui.nes  # noqa: F401
from fctui.nes.actions import parse_action_set
from fctui.nes.checkpoints.format import open_checkpoint
from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.gymnasium_spaces import copy_observation
from fctui.nes.learn.networks.inference import Network, PolicyRunner
from fctui.nes.learn.networks.policies import load_policy
from tests.support.waiting import TINY, records

GRAY = {"observation_type": "gray", "resize": (40, 48)}
BOTH = GRAY | {"observation_type": "gray_ram"}


class MarioFeatureExtractor(BaseFeaturesExtractor):
    """This and the next two have the toolkit's class names, layer names and arithmetic, at a small size."""

    def __init__(self, space, ram_width=0):
        super().__init__(space, 16)
        self.cnn = self.convolutions()
        if ram_width:
            self.ram_mlp = nn.Sequential(nn.Linear(2048, 8), nn.ReLU(), nn.Linear(8, ram_width), nn.ReLU())
        self.linear = nn.Sequential(nn.Linear(20 * 24 * 5 + ram_width, 16), nn.ReLU())

    def convolutions(self):
        first = [nn.Conv2d(4, 6, 3, 2, 1), nn.ReLU(), nn.BatchNorm2d(6)]
        return nn.Sequential(
            *first, nn.Conv2d(6, 5, 3, 1, 1), nn.ReLU(), nn.BatchNorm2d(5), nn.Dropout2d(0.1)
        )

    def forward(self, pixels):
        return self.linear(self.cnn(pixels / 255).flatten(1))


class MarioDualFeatureExtractor(MarioFeatureExtractor):
    def __init__(self, space):
        super().__init__(space, ram_width=8)

    def forward(self, seen):
        both = [self.cnn(seen["pixels"] / 255).flatten(1), self.ram_mlp(seen["ram"] / 255)]
        return self.linear(torch.cat(both, 1))


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1, self.conv2 = (nn.Conv2d(5, 5, 3, 1, 1) for _ in "12")
        self.norm1, self.norm2 = (nn.BatchNorm2d(5) for _ in "12")

    def forward(self, x):
        return (self.norm2(self.conv2(self.norm1(self.conv1(x)).relu())) + x).relu()


class ImpalaResidualFeatureExtractor(MarioFeatureExtractor):
    def convolutions(self):
        return nn.Sequential(
            nn.Conv2d(4, 5, 3, 1, 1), nn.BatchNorm2d(5), nn.ReLU(), Block(), Block(), nn.MaxPool2d(2)
        )


def extractor(kind, **more):
    return {"features_extractor_class": kind, **more}


CASES = {
    "tiles": (PPO, "MlpPolicy", {}, {"net_arch": {"pi": [24, 8], "vf": [12]}, "activation_fn": nn.ReLU}),
    "raw ram": (A2C, "MlpPolicy", {"observation_type": "ram", "action_set": "simple"}, {}),
    "rgb": (PPO, "CnnPolicy", GRAY | {"observation_type": "rgb", "frame_stack": 2}, {}),
    "combined": (PPO, "MultiInputPolicy", BOTH, {}),
    "shared lstm": (RecurrentPPO, "MlpLstmPolicy", {}, {"shared_lstm": True, "enable_critic_lstm": False}),
    "baseline": (PPO, "CnnPolicy", GRAY | {"action_set": "default"}, {"normalize_images": False}),
    "mario_large": (PPO, "CnnPolicy", GRAY, extractor(MarioFeatureExtractor, normalize_images=False)),
    "mario_dual": (PPO, "MultiInputPolicy", BOTH, extractor(MarioDualFeatureExtractor)),
    "impala_lstm": (
        *(RecurrentPPO, "CnnLstmPolicy", GRAY),
        extractor(
            ImpalaResidualFeatureExtractor, normalize_images=False, n_lstm_layers=2, lstm_hidden_size=8
        ),
    ),
}


def plain_model(case, path, steps=0):
    algorithm, policy, env_keywords, policy_kwargs = CASES[case]
    env = gymnasium.make("fctui/Nes-v0", **env_keywords)
    sizes = {"n_steps": 16} | ({} if algorithm is A2C else {"batch_size": 16, "n_epochs": 1})
    model = algorithm(policy, env, policy_kwargs=dict(policy_kwargs), seed=0, device="cpu", **sizes).learn(
        steps
    )
    with torch.no_grad():
        model.policy.action_net.weight *= 30  # a fresh policy is nearly uniform, whatever it sees
    model.save(path)
    return model


def plain_probabilities(policy, observation, state):
    policy.set_training_mode(False)
    seen = policy.obs_to_tensor(observation)[0]
    with torch.no_grad():
        if not hasattr(policy, "lstm_actor"):
            return policy.get_distribution(seen).distribution.probs.numpy(), None
        state = state or tuple(torch.zeros(policy.lstm_hidden_state_shape) for _ in "hc")
        distribution, state = policy.get_distribution(seen, state, torch.zeros(1))
        return distribution.distribution.probs.numpy(), state


def assert_same_play(plain_policy, path, flags=None):
    checkpoint = open_checkpoint(path)
    env = BatchEnv(checkpoint.game(flags), 1)
    env.restart()
    runner, state = PolicyRunner(Network(load_policy(checkpoint, env), torch.device("cpu")), 1), None
    for _ in range(4):
        expected, state = plain_probabilities(plain_policy, copy_observation(env.observer.parts, 0), state)
        ours = torch.from_numpy(runner.logits(env.observer.parts)).softmax(1)
        np.testing.assert_allclose(ours, expected, rtol=2e-3, atol=1e-6)
        env.step(np.array([3]))
    return expected


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_action_probabilities_equal_plain_sb3s(tmp_path, case):
    model = plain_model(case, tmp_path / "m.zip", steps=16)
    asked = {"rgb": {"observation_type": "rgb"}, "baseline": {"action_set": "default"}}.get(case, {})
    assert np.ptp(assert_same_play(model.policy, tmp_path / "m.zip", {"rom": "sprout"} | asked)) > 1e-3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "algorithm"),
    [
        ((), PPO),
        (("--algo", "a2c", "--observation-type", "ram"), A2C),
        (("--algo", "rppo", "--rnd"), RecurrentPPO),
        (("--resize", 40, 40), PPO),
        (("--resize", 40, 40, "--observation-type", "rgb_ram"), PPO),
    ],
    ids=str,
)
def test_plain_sb3_loads_our_zips_and_trains_on(fctui, runs_dir, flags, algorithm):
    fctui("train", *TINY, "--name", "a", *flags)
    path = runs_dir / "a/best_agent.zip"
    settings = open_checkpoint(path).card.settings
    env = gymnasium.make("fctui/Nes-v0", **{key: settings[key] for key in ("observation_type", "resize")})
    model = algorithm.load(path, env, device="cpu", custom_objects={"n_steps": 8, "batch_size": 8})
    assert_same_play(model.policy, path)
    assert isinstance(model.action_space, spaces.Discrete)
    assert model.learn(8, reset_num_timesteps=False).num_timesteps == open_checkpoint(path).card.timesteps + 8


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--resize", 84, 84), "--resize differs: m.zip has 40 48, not 84 84"),
        (("--frame-stack", 2), "--frame-stack differs"),
        (("--action-set", "simple"), "--action-set differs: m.zip has 12 actions"),
        (("--observation-type", "gray_ram"), "--observation-type differs"),
        (("--algo", "a2c"), "--algo differs"),
    ],
    ids=str,
)
def test_a_mismatch_says_which_setting_differs(fctui, tmp_path, flags, cause):
    plain_model("baseline", tmp_path / "m.zip")
    assert cause in fctui("infer", "--model", "m.zip", "--rom", "sprout", *flags, code=2).err


FRAMES = spaces.Box(0, 255, (4, 84, 84), np.uint8)
RAM = spaces.Box(0, 255, (2048,), np.uint8)
TILES = spaces.Box(-4, 4, (180,), np.float32)
SEVEN = spaces.Discrete(7)


def described(observations=FRAMES, actions=SEVEN, **more):
    """Writes m.zip with only what SB3 says of a model, and no network."""
    data = {"policy_class": ActorCriticPolicy, "observation_space": observations, "action_space": actions}
    with zipfile.ZipFile("m.zip", "w") as archive:
        archive.writestr("data", data_to_json(data | {"clip_range": 0.2, "num_timesteps": 5} | more))
    return Path("m.zip")


@pytest.mark.parametrize("command", [("eval", "--model"), ("infer", "--model"), ("train", "--init-from")])
def test_a_plain_zip_needs_its_rom(fctui, command):
    assert "give --rom" in fctui(*command, described(), code=2).err


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ({"observations": spaces.Box(-1, 2, (13, 16, 4), np.int64)}, "(13, 16, 4) of int64 from -1 to 2"),
        ({"observations": spaces.Box(-1, 2, (13, 16, 1))}, "cannot be rebuilt"),
        ({"observations": spaces.Box(0, 1, (4, 84, 84))}, "cannot be rebuilt"),
        ({"observations": spaces.Box(0, 3, (4, 84, 84), np.uint8)}, "cannot be rebuilt"),
        ({"observations": spaces.Box(0, 255, (4, 84, 84, 1), np.uint8)}, "cannot be rebuilt"),
        ({"observations": spaces.Box(0, 1, (2048,))}, "cannot be rebuilt"),
        ({"observations": spaces.Box(-1, 1, (180,))}, "cannot be rebuilt"),
        ({"observations": spaces.Dict(screen=FRAMES, ram=RAM)}, "cannot be rebuilt"),
        ({"observations": spaces.Box(0, 255, (4, 13, 16), np.uint8)}, "a grid of tiles"),
        ({"observations": spaces.Box(0, 255, (3, 84, 84), np.uint8)}, "give --observation-type gray or rgb"),
        ({"observations": RAM, "_last_original_obs": np.zeros(2048)}, "VecNormalize"),
        ({"observations": TILES}, "give --timing pal or ntsc"),
        ({"actions": spaces.Discrete(12)}, "give --action-set complex_movement or default or general"),
        ({"actions": spaces.Discrete(2)}, "no named set has the 2 actions"),
        ({"actions": spaces.MultiBinary(8)}, "a Discrete action space"),
        ({"policy_class": DQNPolicy}, "is no checkpoint of PPO"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_a_plain_zip_leaves_open_is_refused_or_asked(fctui, mario, model, cause):
    assert cause in fctui("eval", "--model", described(**model), "--rom", mario, code=2).err


def test_a_plain_zip_gets_the_only_values_that_fit_and_nes_pys_timing(runs_dir, mario):
    zip_file = described(spaces.Box(0, 255, (3, 60, 64), np.uint8), spaces.Discrete(5))
    game = open_checkpoint(zip_file).game({"rom": mario, "observation_type": "gray"})
    settings = game.settings
    assert (settings.frame_stack, settings.resize) == (3, (60, 64))
    assert (settings.action_set, settings.timing) == ("right_only", "ntsc")
    assert "m.zip does not say its --frame-skip, so this takes 4" in game.notes
    flags = {"rom": mario, "observation_type": "rgb", "resize": [60, 64], "timing": "pal"}
    settings = open_checkpoint(zip_file).game(flags).settings
    assert (settings.frame_stack, settings.timing) == (1, "pal")


@pytest.mark.parametrize("name", ["RIGHT_ONLY", "SIMPLE_MOVEMENT", "COMPLEX_MOVEMENT"])
def test_gym_super_mario_bros_action_lists_are_named_sets(mario, name):
    theirs = runpy.run_path(str(Path(mario).parents[1] / "actions.py"))[name]
    listing = ";".join(",".join(buttons) for buttons in theirs).replace("NOOP", "")
    assert parse_action_set(name) == parse_action_set(listing)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def replace_member(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for member, data in (members | {name: change(members[name])}).items():
            archive.writestr(member, data)


@pytest.mark.slow
def test_nothing_is_unpickled(fctui, tmp_path):
    plain_model("tiles", path := tmp_path / "m.zip")
    trap = pickle.dumps(Trap(sprung := tmp_path / "sprung"))
    entry = {"extra": {":serialized:": base64.b64encode(trap).decode()}}
    replace_member(path, "data", lambda data: json.dumps(json.loads(data) | entry))
    fctui("infer", "--model", path, "--rom", "sprout", "--max-episode-steps", 3, "--json")
    assert "leave out --net-arch" in fctui("train", "--init-from", path, "--net-arch", 9, code=2).err
    for _ in range(2):
        fctui("train", "--init-from", "m.zip", "--rom", "sprout", "--name", "a", *TINY)
    torch.save(Trap(sprung), tmp_path / "trap.pth")
    replace_member(path, "policy.pth", lambda _: (tmp_path / "trap.pth").read_bytes())
    assert "more than tensors" in fctui("infer", "--model", path, "--rom", "sprout", "--json", code=2).err
    assert not sprung.exists()


@pytest.mark.slow
def test_a_toolkit_folder_replays_and_is_forked_untouched(fctui, toolkit_run, runs_dir, mario):
    env = gymnasium.make("fctui/Nes-v0", observation_type="ram", action_set="smb_forward")
    PPO("MlpPolicy", env, n_steps=64, device="cpu").learn(64).save(
        toolkit_run / "ppo_agent_20250930-120000.zip"
    )
    before = {path: path.read_bytes() for path in toolkit_run.iterdir()}
    assert "SuperMarioBros.nes" in fctui("infer", toolkit_run, "--json", code=2).err
    Path("roms").mkdir()
    Path("roms/SuperMarioBros.nes").write_bytes(Path(mario).read_bytes())
    assert fctui("infer", toolkit_run, "--json").json[0]["steps"] <= 260

    command = ("train", "--log-dir", toolkit_run, *TINY, "--batch-size", 64)
    assert "New run toolkit-fork from step 64" in fctui(*command).out
    assert "Resumed run toolkit-fork from step 320" in fctui(*command, "--total-timesteps", 400).out
    config = json.loads((runs_dir / "toolkit-fork/run_config.json").read_text())
    assert (config["parent"], config["settings"]["reward_profile"]) == (str(toolkit_run), "smb_progress")
    assert config["settings"]["timing"] == "ntsc"
    assert records(runs_dir / "toolkit-fork/episode_log.jsonl")[0]["timesteps"] > 64
    assert {path: path.read_bytes() for path in toolkit_run.iterdir()} == before
