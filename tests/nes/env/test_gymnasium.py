"""`fctui/Nes-v0` as other libraries use it: states, copies, limits, autoreset, wrappers and pads."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

import fctui.nes  # noqa: F401
from fctui.core.base.errors import InputError
from fctui.nes.actions import LEFT, RIGHT, A
from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.game_setup import set_up
from fctui.nes.env.pads import random_delays, run_delayed_frames
from fctui.nes.player.episode import Episode
from fctui.nes.settings import EnvSettings

NOTHING, RUN = 0, 3
STICKY = {"repeat_action_probability": 0.5}
SMALL_FRAMES = {"observation_type": "gray", "resize": (30, 32)}
ACTIONS = np.random.default_rng(0).integers(7, size=(40, 3))
COUNTING_PROFILE = """
name = "Counting"
progress = "novelty"
[values]
x = "word(ram[0x14:0x16])"
[start]
title = "ram[0x10] == 0"
ready = "ram[0x10] == 1"
[rewards]
moved = "change(x)"
"""


def make(**keywords):
    return gymnasium.make("fctui/Nes-v0", **keywords)


def make_vec(count=3, **keywords):
    return gymnasium.make_vec("fctui/Nes-v0", num_envs=count, **keywords)


def play(env, actions=ACTIONS[:, 0]):
    """Return the results of all steps, and of the resets between episodes."""
    results = []
    for action in actions:
        results.append(env.step(action))
        if isinstance(env, gymnasium.Env) and any(results[-1][2:4]):
            results.append(env.reset())
    return results


def same(first, second):
    return data_equivalence(first, second, exact=True)


def pickled(thing):
    return pickle.loads(pickle.dumps(thing))


@pytest.mark.parametrize(
    "keywords",
    [
        {"level": "all"},
        {"reward_profile": "smb_progress", "stagnation_frames": 30},
        {"observation_type": "gray_ram", "resize": (30, 32)},
    ],
)
def test_a_restored_state_goes_on_identically_here_and_in_another_env(keywords):
    env, other = (make(max_episode_steps=25, **STICKY, **keywords).unwrapped for _ in range(2))
    env.reset(seed=0)
    play(env, [RUN] * 9)
    state = env.clone_state()
    expected = play(env)
    assert len(expected) > len(ACTIONS), "an episode should have ended"
    for target, saved in ((env, state), (env, state), (other, pickled(state))):
        target.restore_state(saved)
        assert same(play(target), expected)


def test_a_state_without_random_numbers_sticks_differently():
    env = make(**STICKY).unwrapped
    env.reset(seed=0)
    state, expected = env.clone_state(include_rng=False), play(env)
    env.restore_state(state)
    assert not same(play(env), expected)


def test_a_state_holds_the_picture():
    env = make(render_mode="rgb_array").unwrapped
    env.reset(seed=0)
    state, picture = env.clone_state(), env.render()
    play(env, [RUN] * 10)
    later = env.render()
    env.restore_state(state)
    assert same(env.render(), picture) and not same(picture, later)
    play(env, [RUN] * 10)
    assert same(env.render(), later)


def test_a_state_is_refused_by_another_rom_or_layout_and_changes_nothing(mario):
    env = make().unwrapped
    with pytest.raises(InputError, match="reset the environment before"):
        env.clone_state()
    env.reset(seed=0)
    for keywords, cause in (
        ({"rom": mario}, r"another ROM: sprout\.nes, not super-mario"),
        ({"frame_skip": 2}, "saved with frame_skip=4, but this environment has 2"),
        ({"players": 2}, "number of players"),
        ({"emulator": "nes-py"}, "nes-py cannot save or restore"),
    ):
        other = make(**keywords).unwrapped
        other.reset(seed=0)
        before = other.ram.copy()
        with pytest.raises(InputError, match=cause):
            other.restore_state(env.clone_state())
        assert same(other.ram, before)
    with pytest.raises(InputError, match="not bytes"):
        env.restore_state(b"")


@pytest.mark.parametrize("duplicate", [copy.deepcopy, pickled])
def test_a_copy_goes_on_identically_through_wrappers(duplicate):
    env = make(max_episode_steps=25, render_mode="rgb_array", **STICKY, **SMALL_FRAMES)
    env = wrappers.NormalizeReward(wrappers.FrameStackObservation(env, 3))
    assert same(duplicate(env).reset(seed=0), env.reset(seed=0))
    env.reset(options={"level": "1-2"})
    play(env, [RUN] * 9)
    twin = duplicate(env)
    assert same(twin.render(), env.render())
    assert same(play(twin), play(env))


def test_a_pickle_needs_neither_the_roms_file_nor_the_profiles(tmp_path):
    (rom := tmp_path / "game.nes").write_bytes(set_up(EnvSettings()).rom.image)
    (profile := tmp_path / "counting.toml").write_text(COUNTING_PROFILE)
    env = make(rom=rom, game=profile)
    env.reset(seed=0)
    play(env, [RUN] * 9)
    saved = pickle.dumps(env)
    rom.unlink()
    profile.unlink()
    assert same(play(pickle.loads(saved)), play(env))


@pytest.mark.parametrize("mode", [AutoresetMode.SAME_STEP, AutoresetMode.NEXT_STEP])
def test_a_vector_env_is_copied_and_restored_just_as_episodes_end(mode):
    envs = make_vec(max_episode_steps=6, autoreset_mode=mode, **STICKY)
    envs.reset(seed=[1, 2, 3])
    assert play(envs, ACTIONS[:6])[-1][3].all()
    twin, state, expected = pickled(envs), envs.clone_state(), play(envs, ACTIONS)
    envs.restore_state(state)
    assert same(play(envs, ACTIONS), expected) and same(play(twin, ACTIONS), expected)


@pytest.mark.parametrize(("given", "ends"), [(None, [3200]), (5000, [5000]), (-1, [])])
def test_the_step_limit_of_make_replaces_ours(given, ends):
    env = make(max_episode_steps=given)
    found = []
    for step in (3199, 3200, 4999, 5000):
        env.reset(seed=0)
        env.unwrapped.batch.steps[:] = step - 1
        if env.step(NOTHING)[4].get("outcome") == "time_limit":
            found.append(step)
    assert found[:1] == ends


def test_an_env_made_from_a_spec_keeps_the_limit():
    env = gymnasium.make(make(max_episode_steps=2).spec)
    env.reset()
    assert [env.step(NOTHING)[4].get("outcome") for _ in range(2)] == [None, "time_limit"]


def test_wrappers_and_vector_envs_see_the_frame_rate():
    env = wrappers.RenderCollection(make(frame_skip=2, render_mode="rgb_array"))
    assert env.metadata["render_fps"] == make_vec(frame_skip=2).metadata["render_fps"] == 30


@pytest.mark.parametrize("mode", [AutoresetMode.SAME_STEP, AutoresetMode.NEXT_STEP])
def test_with_a_list_of_seeds_the_vector_env_equals_gymnasiums_own(mode):
    keywords = {"level": "all", "stagnation_frames": 12, **STICKY, **SMALL_FRAMES}
    ours = make_vec(autoreset_mode=mode, **keywords)
    theirs = make_vec(vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **keywords)
    assert same(ours.reset(seed=[5, 6, 7])[0], theirs.reset(seed=[5, 6, 7])[0])
    results = play(ours, ACTIONS)
    assert any(0 < result[3].sum() < 3 for result in results), "the episodes should end apart"
    for mine, expected in zip(results, play(theirs, ACTIONS), strict=True):
        assert same(mine[:4], expected[:4]) and mine[4].keys() == expected[4].keys()
        for key in {"y", "_y", "outcome", "_outcome", "final_obs"} & mine[4].keys():
            assert same(mine[4][key], expected[4][key])


def test_the_vector_wrappers_work():
    envs = make_vec(autoreset_mode="NextStep", max_episode_steps=3, **SMALL_FRAMES)
    envs = wrappers.vector.NormalizeObservation(wrappers.vector.FlattenObservation(envs))
    envs = wrappers.vector.RecordEpisodeStatistics(envs)
    envs.reset(seed=0)
    observations, *_, info = play(envs, ACTIONS[:7])[-1]
    assert observations.shape == (3, 4 * 30 * 32) and info["episode"]["l"].tolist() == [3, 3, 3]


def test_without_autoreset_the_caller_resets_the_ended_consoles():
    envs = make_vec(2, autoreset_mode=AutoresetMode.DISABLED, stagnation_frames=8)
    envs.reset(seed=0)
    while not (ended := envs.step([NOTHING, RUN])[3]).any():
        pass
    with pytest.raises(InputError, match="reset_mask"):
        envs.step([NOTHING, RUN])
    x = envs.reset(options={"reset_mask": ended})[1]["x"]
    assert x[0] < x[1] and not envs.step([NOTHING, RUN])[3].any()


def test_channel_last_suits_gymnasiums_image_wrappers():
    keywords = {"observation_type": "rgb", "frame_stack": 1, "channel_last": True}
    env = make(render_mode="rgb_array", **keywords)
    assert same(env.reset(seed=0)[0], env.render())
    gray = wrappers.GrayscaleObservation(env)
    assert gray.step(RUN)[0].shape == gray.observation_space.shape == (240, 256)
    first, last = (make_vec(channel_last=flag, max_episode_steps=2, **SMALL_FRAMES) for flag in (False, True))
    first.reset(seed=0), last.reset(seed=0)
    for expected, got in zip(play(first, ACTIONS[:2]), play(last, ACTIONS[:2]), strict=True):
        assert same(got[0], expected[0].transpose(0, 2, 3, 1)) and got[0] in last.observation_space
    assert same(got[4]["final_obs"][0], expected[4]["final_obs"][0].transpose(1, 2, 0))


def test_info_has_x_and_y():
    env = make()
    start = env.reset(seed=0)[1]
    leap = play(env, [4] * 4)[-1][4]
    assert leap["x"] > start["x"] and leap["y"] < start["y"]


def test_reset_chooses_a_level_for_one_episode(mario):
    def levels(info):
        return np.ravel(info["metrics"]["world"] * 10 + info["metrics"]["stage"]).tolist()

    env = make(rom=mario)
    assert levels(env.reset(seed=0, options={"level": "4-2"})[1]) == [42]
    assert [levels(env.reset()[1]) for _ in range(8)] == [[11]] * 8
    assert levels(make_vec(2, rom=mario).reset(options={"level": ["8_1", "1-1"]})[1]) == [81, 11]


def test_reset_chooses_a_start():
    env = make(observation_type="ram", max_episode_steps=10)
    starts = [env.reset(seed=seed, options={"idle_frames": idle})[0] for seed, idle in enumerate((3, 3, 4))]
    assert same(starts[0], starts[1]) and not same(starts[1], starts[2])
    seen = play(env, [RUN] * 8)[-1][0]
    assert same(env.reset(options={"state": env.unwrapped.clone_state()})[0], seen)
    assert [env.step(RUN)[3] for _ in range(10)] == [False] * 9 + [True]


def test_an_action_set_may_be_lists_of_names():
    env = make(action_set=[["NOOP"], ["right", "A"], []]).unwrapped
    assert env.get_action_meanings() == ["NOOP", "A+RIGHT", "NOOP"]


def test_two_players_press_two_pads(mario):
    env = make(rom=mario, players=2, action_set=[["NOOP"], ["right"], ["left", "A"]])
    check_env(env.unwrapped, skip_render_check=True, skip_close_check=True)
    env.reset()
    env.step((1, 2))
    assert env.unwrapped.ram[0x6FC:0x6FE].tolist() == [0x01, 0x82]  # the game reverses the bits
    envs = make_vec(2, rom=mario, players=2, action_set="NOOP;RIGHT", observation_type="ram")
    envs.reset(seed=0)
    assert envs.step([[0, 1], [1, 0]])[0][:, 0x6FC:0x6FE].tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda: make(players=3), "players is 1 or 2"),
        (lambda: make(players=2, emulator="nes-py"), "needs the native emulator"),
        (lambda: make(channel_last=True), "channel_last is for pixels"),
        (lambda: make(action_set=[["jump"]]), "'jump' is no"),
        (lambda: make(repeat_action_probability=1.5), "at most 1"),
        (lambda: make_vec(autoreset_mode="later"), "one of NextStep"),
        (lambda: make_vec().reset(seed=[1, 2]), "one for each of the 3 consoles"),
        (lambda: make().reset(options={"levels": "1-1"}), "no option 'levels'"),
        (lambda: make().reset(options={"level": "9-9"}), "no such level"),
        (lambda: make().reset(options={"level": "all"}), "an episode has one"),
        (lambda: make().reset(options={"idle_frames": -1}), "from 0 to 255"),
        (lambda: make().unwrapped.step(-1), "from 0 to 6, not -1"),
        (lambda: make(players=2).unwrapped.step(1), "a pair"),
    ],
)
def test_misuse_is_named(misuse, cause):
    with pytest.raises(InputError, match=cause):
        misuse()


def test_sticky_actions_follow_ales_rule_on_every_frame_and_pad():
    class Log:
        def step(self, buttons, frames, draw):
            for log, pads, count in zip(logs, buttons.tolist(), frames, strict=True):
                log += [pads] * count

    count, frames, chance = 50, 4, 0.6
    logs, expected = [[] for _ in range(count)], [[] for _ in range(count)]
    held, by_rule = np.zeros((2, count, 2), np.uint8)
    for seed in range(5):
        wanted = np.random.default_rng(seed).choice(np.uint8([LEFT, RIGHT, A]), (count, 2))
        delays = random_delays(np.random.default_rng([seed, 1]), (count, 2), chance, frames)
        left = run_delayed_frames(Log(), held, wanted, delays, np.full(count, frames, np.int32))
        assert left.min() >= 1, "the last frame is drawn"
        Log().step(held, left, draw=True)
        for draws in np.random.default_rng([seed, 1]).random((count, 2, frames)).transpose(2, 0, 1):
            by_rule = np.where(draws >= chance, wanted, by_rule)
            for log, pads in zip(expected, by_rule.tolist(), strict=True):
                log.append(pads)
    assert logs == expected


def test_without_sticky_actions_a_step_draws_no_random_number():
    env = make()
    env.reset(seed=0)
    before = env.np_random.bit_generator.state
    env.step(RUN)
    assert env.np_random.bit_generator.state == before


def test_sticky_episodes_replay_also_from_a_restart_point():
    game = set_up(EnvSettings(**STICKY))
    env = BatchEnv(game, 3, seed=0)
    env.restart()
    for actions in ACTIONS[:15]:
        env.step(actions)
    point = env.restart_point(0)
    point.snapshot = None  # as when it is read from a checkpoint
    env.restart(np.array([False, True, False]), points={1: point})
    for actions in ACTIONS[15:30]:
        env.step_async(actions)
        env.step_wait()
    for recording in map(env.recording, range(2)):
        assert recording.delays
        assert Episode.of_recording(game, recording).result()["ram_sha1"] == recording.ram_sha1
