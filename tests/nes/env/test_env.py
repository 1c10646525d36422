"""The environment on real ROMs and both emulators."""

import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as check_env_for_sb3

import fctui.nes  # noqa: F401
from fctui.nes.actions import parse_action_set
from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.episode_log import batch_metrics
from fctui.nes.env.game_setup import set_up
from fctui.nes.env.observations import tiles
from fctui.nes.env.sb3_adapter import NesVecEnv
from fctui.nes.games.profile import GRID_SHAPE, PLAYER_CELL
from fctui.nes.player.episode import Episode
from fctui.nes.settings import EnvSettings

EMULATORS = ["native", "nes-py"]
NOTHING, RIGHT, RUN, LEAP, JUMP = 0, 1, 3, 4, 5
TOOLKIT_METRICS = {
    *("mario_x", "world", "stage", "area", "timer", "score", "player_state", "lives", "backtrack_hits"),
    *(f"stagnation_{name}" for name in ("position", "bucket", "idle_frames", "reason", "event")),
}


def make(**keywords):
    return gymnasium.make("fctui/Nes-v0", **keywords).unwrapped


def play(env, policy):
    env.reset(seed=0)
    for step in range(4000):
        *_, terminated, truncated, info = env.step(policy(step))
        if terminated or truncated:
            return info
    raise AssertionError("the episode never ended")


@pytest.mark.parametrize(
    ("kind", "emulator", "shape"),
    [
        ("tiles", "native", (tiles.CELLS + 2 * 12,)),
        ("tiles", "nes-py", (tiles.CELLS + 2 * 12,)),
        ("ram", "native", (2048,)),
        ("gray", "native", (4, 42, 48)),
        ("gray", "nes-py", (4, 42, 48)),
        ("rgb", "native", (12, 42, 48)),
        ("gray_ram", "native", (4, 42, 48)),
        ("rgb_ram", "native", (12, 42, 48)),
    ],
)
def test_both_checkers_pass(kind, emulator, shape):
    env = make(observation_type=kind, emulator=emulator, resize=(42, 48) if len(shape) == 3 else None)
    check_env(env, skip_render_check=emulator == "nes-py")
    check_env_for_sb3(env)
    observation, info = env.reset(seed=1)
    assert (observation["pixels"] if "_" in kind else observation).shape == shape
    assert set(info["metrics"]) == set(env.step(0)[4]["metrics"]) == TOOLKIT_METRICS


def test_registration_waits_for_gymnasium_to_be_imported():
    code = "import sys, fctui.nes.descriptor; assert not {'gymnasium', 'numpy'} & set(sys.modules)"
    subprocess.run(
        [sys.executable, "-c", f"{code}; import gymnasium; gymnasium.spec('fctui/Nes-v0')"], check=True
    )


def test_custom_action_sets():
    assert parse_action_set("RIGHT;A,RIGHT;B") == parse_action_set(" right ; a , Right ; b") == (128, 129, 2)
    assert [len(parse_action_set(name)) for name in ("platformer", "default", "simple", "smb_forward")] == [
        7,
        12,
        8,
        16,
    ]


def test_the_frame_rate_follows_the_dump_and_the_frame_skip(mario):
    keywords = ({"rom": mario}, {"rom": mario, "timing": "ntsc"}, {})
    assert [make(frame_skip=2, **each).metadata["render_fps"] for each in keywords] == [25, 30, 30]


@pytest.mark.parametrize("timing", ["ntsc", "pal"])
def test_every_mario_level_starts_in_control(mario, timing):
    env = BatchEnv(set_up(EnvSettings(rom=mario, level="all", timing=timing)), 32)
    env.restart(levels=np.arange(32))
    for _ in range(6):
        env.step(np.full(32, RIGHT))
    metrics = batch_metrics(env)
    assert (
        tuple(f"{w}-{s}" for w, s in zip(metrics["world"], metrics["stage"], strict=True)) == env.game.levels
    )
    assert (env.progress.position > env.progress.start).all()


@pytest.mark.parametrize("emulator", EMULATORS)
def test_a_death_ends_the_episode_where_it_happened(mario, emulator):
    info = play(make(rom=mario, emulator=emulator), lambda _: RUN)
    assert info["outcome"] == "death"
    assert 280 < info["metrics"]["mario_x"] == info["max_pos"] < 330  # the first Goomba
    assert info["metrics"]["lives"] == 2


@pytest.mark.parametrize("emulator", EMULATORS)
def test_a_level_is_selected_on_each_emulator(mario, emulator):
    metrics = make(rom=mario, emulator=emulator, level="4-2").reset()[1]["metrics"]
    assert (metrics["world"], metrics["stage"], metrics["area"], metrics["mario_x"]) == (4, 2, 3, 40)


def test_the_flag_ends_the_episode(mario):
    env = make(rom=mario)
    env.reset(seed=0)
    env.ram[0x0E] = 4  # the state of sliding down the flagpole
    _, reward, terminated, _, info = env.step(NOTHING)
    assert (terminated, info["outcome"], reward > 9) == (True, "clear", True)


@pytest.mark.slow
def test_the_title_demo_never_counts(mario):
    env = make(rom=mario, disable_auto_start=True, stagnation_frames=0, max_episode_steps=260)
    info = play(env, lambda _: NOTHING)
    assert info["metrics"]["mario_x"] > 100, "the demo should have been running"
    assert (info["outcome"], info["max_pos"]) == ("time_limit", 0)


def test_sprout_has_a_wall_to_stick_at_and_a_spot_to_farm():
    stuck = play(make(), lambda _: RIGHT)
    assert (stuck["metrics"]["stagnation_reason"], stuck["max_pos"]) == ("stagnation", 298)
    env = make()
    farmed = play(env, lambda step: RIGHT if env.batch.progress.position[0] < 180 else JUMP * (step % 8 < 5))
    assert farmed["metrics"]["stagnation_reason"] == "score_loop"


def test_tiles_show_the_ground_a_block_and_a_goomba(mario):
    env = make(rom=mario)
    env.reset(seed=0)
    while env.batch.progress.position[0] < 250:
        observation, *_ = env.step(RIGHT)
    grid = observation[: tiles.CELLS].reshape(GRID_SHAPE)
    row, column = PLAYER_CELL
    assert (grid[row + 1 :] == 1).all()
    assert grid[row - 3, column : column + 2].max() == 1
    assert (grid[row, column:] == -1).sum() == 1


def test_tiles_place_adds_the_position_and_a_goombas_place_to_the_pixel(mario):
    env, plain = make(rom=mario, observation_type="tiles_place"), make(rom=mario)
    env.reset(seed=0), plain.reset(seed=0)
    seen = []
    while (x := env.batch.progress.position.item()) < 290:
        seen.append(env.step(RIGHT)[0])
        begins_with = plain.step(RIGHT)[0]
    first, fine, coarse, _, things, change, counts = np.split(
        seen[-1], len(begins_with) + np.cumsum([0, 16, 32, 8, 42, 42])
    )
    assert (first == begins_with).all()
    assert fine @ np.arange(16) * 32 == pytest.approx(x) and coarse.argmax() == x // 256
    ahead = -things.reshape(6, 7).sum(axis=0) @ (np.arange(7) - 2) * 24
    assert ahead == pytest.approx(env.batch.reading["enemy_x"][0, 0] - x)
    assert change.any() and change == pytest.approx(2 * (things - seen[-2][-100:-58]))
    assert counts.nonzero()[0].tolist() == [1, 8] and seen[0][-16:].nonzero()[0].tolist() == [0, 8]


@pytest.mark.parametrize(
    ("level", "page", "value"), [("1-4", 1, -1), ("1-3", 3, 1)], ids=["fire bar", "lift"]
)
def test_tiles_show_what_only_sprites_tell(mario, level, page, value):
    env = make(rom=mario, level=level)
    env.reset(seed=0)
    rule = env.batch.game.profile.tiles.things[1 if value < 0 else 2]
    while env.batch.progress.position[0] < page * 256 + 150:
        env.ram[[0xCE, 0x9F, 0x79E]] = 140, 0, 9  # floats, unharmed, through the level
        env.ram[0x500:0x6A0] = 0
        observation, *_ = env.step(RIGHT)
    assert rule.present(env.batch.reading).sum() >= 4
    assert (observation[: tiles.CELLS] == value).sum() >= 2


@pytest.mark.slow
def test_the_back_ends_draw_nearly_the_same_frame():
    frames = [
        make(emulator=name, observation_type="gray", resize=(84, 84)).reset(seed=0)[0] for name in EMULATORS
    ]
    assert frames[0].std() > 20
    assert np.abs(frames[0].astype(int) - frames[1]).mean() < 6


def test_a_stack_begins_with_copies_or_blanks_and_then_shifts():
    assert not make(observation_type="gray", blank_history=True).reset()[0][:3].any()
    env = make(observation_type="gray")
    before, _ = env.reset()
    assert (before == before[0]).all()
    for _ in range(5):
        before, after = env.step(RUN)[0], env.step(RUN)[0]
    assert (after[:3] == before[1:]).all()
    assert (after[3] != before[3]).any()


def test_vector_envs_restart_in_the_same_step():
    vector = gymnasium.make_vec("fctui/Nes-v0", num_envs=3, stagnation_frames=8)
    vector.reset(seed=0)
    for _ in range(4):
        observations, _, _, truncated, infos = vector.step(np.array([NOTHING, RUN, NOTHING]))
    assert observations in vector.observation_space
    assert truncated.tolist() == infos["_final_obs"].tolist() == [True, False, True]
    assert (
        infos["final_info"]["outcome"][0]
        == infos["final_info"]["metrics"]["stagnation_reason"][0]
        == "stagnation"
    )
    assert infos["metrics"]["stagnation_reason"][0] == "no_progress"


@pytest.mark.slow
@pytest.mark.parametrize("emulator", EMULATORS)
def test_a_vector_envs_observations_are_the_callers_own(emulator):
    keywords = {"observation_type": "gray", "resize": (30, 32), "blank_history": True, "max_episode_steps": 3}
    vector = gymnasium.make_vec("fctui/Nes-v0", num_envs=2, emulator=emulator, **keywords)
    vector.reset(seed=0)
    live, seen = vector.batch.observer.parts["pixels"], []
    for _ in range(4):
        seen.append((vector.step(np.full(2, RUN))[0], live.copy()))
    vector.reset()
    assert all((returned == expected).all() for returned, expected in seen)
    assert [returned[0].any(axis=(1, 2)).sum() for returned, _ in seen] == [2, 3, 1, 2]


def test_sb3s_vec_env_reports_the_terminal_observation():
    game = set_up(EnvSettings(max_episode_steps=10))
    env = NesVecEnv([BatchEnv(game, 1), BatchEnv(game, 2)])
    first = env.reset()
    for _ in range(10):
        observations, _, dones, infos = env.step(np.full(3, RUN))
    assert dones.all()
    assert all(info["TimeLimit.truncated"] for info in infos)
    assert (observations == first).all()
    assert (infos[2]["terminal_observation"] != first[2]).any()


@pytest.mark.slow
@pytest.mark.parametrize("emulator", EMULATORS)
def test_a_recording_replays_to_the_same_ram_or_says_that_it_diverged(emulator):
    game = set_up(EnvSettings(emulator=emulator, max_episode_steps=20))
    env, random = BatchEnv(game, 2, seed=0), np.random.default_rng(0)
    for _ in range(2):  # the second episode starts from a snapshot or a backup
        env.restart()
        for _ in range(20):
            env.step(random.integers(7, size=2))
    recording = env.recording(1)
    assert Episode.of_recording(game, recording).result()["ram_sha1"] == recording.ram_sha1
    recording.idle_frames += 1
    (other := Episode.of_recording(game, recording)).result()
    assert other.diverged
