"""The drop-in for gym-super-mario-bros, runs written by other scripts, and nes-py with aligned frames."""

import ctypes
import json
import random
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import gymnasium
import msgspec
import numpy as np
import pytest

from benchmarks.emulator.original_mario import original_env
from fctui.core.base.errors import InputError
from fctui.core.control import jobs
from fctui.core.runs.folder import Run
from fctui.nes import mario as drop_in
from fctui.nes.checkpoints.format import open_checkpoint
from fctui.nes.diagnosis.episodes import continued, game_to_test, logged_episodes, trace_of
from fctui.nes.emulators import nes_py_machine
from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.game_setup import set_up
from fctui.nes.env.startup import find_starts
from fctui.nes.player.episode import Episode
from fctui.nes.player.training_episodes import training_episode
from fctui.nes.record_run import record_run
from fctui.nes.settings import EnvSettings

RUN, RUN_AND_JUMP = 0x82, 0x83
needs_nes_py_8 = pytest.mark.skipif(not nes_py_machine.is_version_8(), reason="nes-py 9 is installed")


def inputs(count):
    choose = random.Random(1).choice
    return [each for _ in range(count // 4) for each in [choose([RUN, RUN_AND_JUMP, 0x81, 0])] * 4]


def episodes_of(run):
    return [json.loads(line) for line in run.episode_log.read_text().splitlines()]


def check_replays(run):
    for logged in episodes_of(run):
        episode = training_episode(run, logged["id"])
        assert episode.result()["max_x"] == pytest.approx(logged["max_pos"], abs=3)
        assert not episode.diverged


@pytest.mark.slow
@needs_nes_py_8
@pytest.mark.parametrize("target", [(1, 1), (1, 3), (4, 4), (8, 1)])
def test_the_same_inputs_give_the_results_of_the_original(target):
    theirs, ours = original_env(target), drop_in.SuperMarioBrosEnv(target=target)
    theirs.reset()
    ours.reset()
    for action in inputs(40) + [RUN] * 400:
        _, reward, done, info = theirs.step(action)
        assert ours.step(action)[1:] == (reward, done, False, info)
        if done:
            break
    assert (done, reward) == (True, -15)


def test_old_scripts_get_four_values_or_five():
    env = drop_in.JoypadSpace(drop_in.make("fctui/SuperMarioBros-v0"), drop_in.SIMPLE_MOVEMENT)
    assert isinstance(env.action_space, import_module("gym").spaces.Discrete)
    assert env.reset().shape == (240, 256, 3)
    assert [len(env.step(1)), env.action_space.n, env.get_action_meanings()[2]] == [4, 7, "right A"]
    env = drop_in.make("fctui/SuperMarioBros-4-2-v0", apply_api_compatibility=True, render_mode="rgb_array")
    env = drop_in.JoypadSpace(env, drop_in.COMPLEX_MOVEMENT)
    assert len(env.reset(seed=1)) == 2
    assert env.step(11)[4]["world"] == 4
    with pytest.raises(InputError, match="the ids are"):
        drop_in.make("fctui/SuperMarioBros-v3")


def test_random_stages_follow_the_seed_and_the_list():
    env = gymnasium.make("fctui/SuperMarioBrosRandomStages-v0", stages=["1-4", "2-4"])
    worlds = [env.reset(seed=seed % 8)[1]["world"] for seed in range(16)]
    assert set(worlds) == {1, 2}
    assert worlds[:8] == worlds[8:]
    assert env.reset(options={"stages": ["5-3"]})[1]["stage"] == 3
    with pytest.raises(InputError, match="no stage '9-1'"):
        env.reset(options={"stages": ["9-1"]})


def test_another_game_is_refused():
    with pytest.raises(InputError, match="is not Super Mario Bros"):
        drop_in.SuperMarioBrosEnv(rom="sprout").reset()


@needs_nes_py_8
def test_an_agent_gets_the_nes_py_whose_frames_it_was_trained_on():
    native = open_checkpoint(Path(__file__).parents[2] / "data/formats/1/nes/best_agent.zip")
    card = msgspec.structs.replace(native.card, settings=native.card.settings | {"emulator": "nes-py"})
    games = [each.game({"emulator": "nes-py"}) for each in (native, replace(native, card=card))]
    assert [game.settings.emulator for game in games] == ["nes-py-aligned", "nes-py"]


@pytest.mark.slow
def test_each_life_of_the_whole_game_is_logged_and_replays(runs_dir):
    env = record_run(gymnasium.make("fctui/SuperMarioBros-v0"), "game")
    env.reset()
    for _ in range(2000):
        if env.step(RUN)[2]:
            break
    env.close()
    run = Run(runs_dir / "game")
    assert [(each["level"], each["outcome"]) for each in episodes_of(run)] == [("1-1", "death")] * 3
    check_replays(run)


def test_a_skipped_cutscene_is_skipped_in_every_replay_but_not_after_a_branch(runs_dir):
    env = record_run(gymnasium.make("fctui/SuperMarioBros-1-1-v0"), "game")
    env.reset()
    for step in range(20):
        if step == 10:
            env.unwrapped.console._write(0x86, 120)  # as a skip writes, but easier to see
        env.step(0)
    env.reset()
    env.close()
    run = Run(runs_dir / "game")
    game, (logged,) = game_to_test(run, "1-1"), logged_episodes(run, "1-1")
    trace = trace_of(run, game, logged)
    assert trace.furthest == 120
    assert [continued(game, trace, step, np.zeros(9, np.uint8)).furthest for step in (10, 11)] == [40, 120]

    episode = training_episode(run, logged.id)
    episode.play_to(20)
    for step, x in ((10, 40), (11, 120)):
        (branch := episode.branch(step, lambda _: 0, "terminal")).play_to(20)
        saved = Episode.of_recording(game, branch.env.recording(0))
        assert (saved.result()["max_x"], saved.diverged) == (x, False)


@pytest.mark.parametrize("mode", ["SameStep", "NextStep"])
def test_a_vector_env_logs_each_episode_once(mode, runs_dir, fctui):
    env = gymnasium.make_vec("fctui/Nes-v0", 2, autoreset_mode=mode, max_episode_steps=5, threads=1)
    env = record_run(env, "mine")
    env.reset(seed=0)
    ends = sum(env.step(np.array([1, 3]))[3].sum() for _ in range(13))
    env.close()
    run = Run(runs_dir / "mine")
    assert [each["episode_length"] for each in episodes_of(run)] == [5] * ends == [5] * 4
    assert (run.status().state, run.status().timesteps) == ("finished", 26)
    check_replays(run)
    for words in (("train", "--name"), ("runs", "command"), ("runs", "fork"), ("eval",)):
        assert "your own script" in fctui(*words, "mine", code=2).err


def test_envs_share_a_run_which_can_be_stopped_and_is_never_overwritten(runs_dir):
    envs = [record_run(gymnasium.make("fctui/Nes-v0"), "mine") for _ in range(2)]
    for env in envs:
        env.reset()
        env.step(1)
        env.reset()
    jobs.stop(run := Run(runs_dir / "mine"))
    with pytest.raises(KeyboardInterrupt):
        while True:
            if any(envs[0].step(0)[2:4]):
                envs[0].reset()
    assert [each["outcome"] for each in episodes_of(run)[:2]] == ["time_limit"] * 2
    record_run(gymnasium.make("fctui/Nes-v0"), "mine").close()
    assert [Run(runs_dir / name).status().state for name in ("mine", "mine-2")] == ["stopped", "finished"]


@pytest.fixture
def junk_in_new_memory():
    mallopt, perturb = ctypes.CDLL(None).mallopt, -6
    mallopt(perturb, 1)
    yield
    mallopt(perturb, 0)


@pytest.mark.slow
@needs_nes_py_8
def test_aligned_nes_py_has_the_native_emulators_ram_in_every_step(mario, junk_in_new_memory):
    games = [
        set_up(EnvSettings(rom=mario, timing="ntsc", emulator=name, frame_skip=1, threads=1))
        for name in ("native", "nes-py-aligned")
    ]
    envs = [BatchEnv(game, 1, starts=find_starts(games[0])) for game in games]
    for env in envs:
        env.restart(idle_frames=3)
    for buttons in inputs(80):
        for env in envs:
            env.press(np.array([buttons], np.uint8))
        assert np.flatnonzero(envs[0].consoles.ram != envs[1].consoles.ram).tolist() == []
