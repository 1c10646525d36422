"""Progress, rewards and stagnation, on a console whose RAM the tests write."""

from functools import partial

import pytest

from fctui.core.base.errors import InputError
from fctui.nes.env.episode_log import console_metrics, episode_record
from fctui.nes.games.catalogue import profile_named
from tests.nes.toy import PROFILE, Puppet


@pytest.fixture
def puppet(monkeypatch, tmp_path):
    return partial(Puppet, monkeypatch, tmp_path)


def test_the_progress_reward(puppet):
    game = puppet()
    assert [game.step(10), game.step(10), game.step(5)] == pytest.approx([0.95, -0.05, -0.55])
    assert game.step(5, dead=1) == pytest.approx(-5.05)
    episode = episode_record(game.env, 0)
    assert (episode["outcome"], episode["end_pos"], episode["max_pos"]) == ("death", 5, 10)
    assert episode["reward_terms"] == {"progress": 0.5, "time": -0.2, "death": -5, "clear": 0}


def test_reward_weights_scale_their_terms(puppet):
    assert puppet(reward_weights="time=0, clear=0.5").step(10, clear=1) == pytest.approx(1 + 5)


def test_position_carries_on_through_a_sub_area_and_a_jump_pays_nothing(puppet):
    game = puppet(reward_weights="time=0")
    path = [(20, 0), (40, 0), (7, 1), (17, 1), (900, 0), (910, 0)]
    seen = [(game.step(x, scene=scene), game.env.progress.position.item()) for x, scene in path]
    assert seen == [(2, 20), (2, 40), (0, 40), (1, 50), (0, 900), (1, 910)]


def test_running_round_a_maze_pays_only_once(puppet):
    game = puppet(reward_weights="time=0")
    lap = [game.step(x) for x in range(20, 101, 20)]
    again = [game.step(x) for x in range(0, 121, 20)]
    assert (sum(lap), again) == (10, [0, 0, 0, 0, 0, 0, 2])


def test_a_warp_to_another_level_is_a_clear(puppet):
    game = puppet()
    game.step(stage=3)
    assert game.env.outcome(0) == "clear"


def test_the_limit_grows_with_the_furthest_x(puppet):
    assert puppet(stagnation_frames=40).steps_until_the_end() == 10
    game = puppet(stagnation_frames=40, stagnation_bonus_scale=0.5)
    game.step(32)
    assert game.steps_until_the_end() == (40 + 16) / 4
    episode = episode_record(game.env, 0)
    assert (episode["stagnation_frames"], episode["stagnation_limit"]) == (56, 56)
    assert episode["metrics"]["stagnation_reason"] == episode["termination_reason"] == "stagnation"


def test_backtracking_counts_more(puppet):
    game = puppet(stagnation_frames=40, stagnation_bonus_scale=0)
    game.step(20)
    assert game.steps_until_the_end(x=lambda _: 10) == 40 / 10
    assert (
        console_metrics(game.env, 0).items() >= {"stagnation_event": "backtrack", "backtrack_hits": 4}.items()
    )


def test_farming_score_ends_as_a_score_loop(puppet):
    game = puppet(stagnation_frames=400)
    assert game.steps_until_the_end(score=lambda step: step // 10) == 440 / 4
    assert console_metrics(game.env, 0)["stagnation_reason"] == "score_loop"


def test_creeping_and_a_power_up_buy_time(puppet):
    game = puppet(stagnation_frames=400, stagnation_progress=8)
    for _ in range(50):
        game.step()
    game.step(1)
    assert (console_metrics(game.env, 0)["stagnation_reason"], game.env.stagnation.counter[0]) == (
        "micro_progress",
        198,
    )
    game.step(power=1)
    assert (console_metrics(game.env, 0)["stagnation_reason"], game.env.stagnation.counter[0]) == (
        "powerup",
        22,
    )


def test_with_stagnation_off_only_the_step_limit_ends_an_episode(puppet):
    game = puppet(stagnation_frames=0, max_episode_steps=300)
    assert game.steps_until_the_end() == 300
    assert game.env.outcome(0) == "time_limit"
    assert "stagnation_reason" not in console_metrics(game.env, 0)


@pytest.mark.parametrize(
    ("profile", "run", "death"),
    [("smb_progress", 0.12 * (0.8 + 0.45 + 0.3), -12), ("smb_dense", 5 + 0.6 + 1, -50), ("none", 0, 0)],
)
def test_the_toolkits_profiles_pay_for_speed_and_punish_real_deaths(puppet, profile, run, death):
    game = puppet(reward_profile=profile)
    assert game.step(10) == pytest.approx(run)
    assert game.step(dead=1) == pytest.approx(death)
    assert puppet(reward_profile=profile).step(2) <= puppet(reward_profile=profile).step(4)


@pytest.mark.parametrize(
    ("profile", "stall", "paid"), [("smb_progress", 180, 0.12 * 10 * 1.75), ("smb_dense", 150, 20 * 1.5)]
)
def test_the_first_move_after_a_long_stall_is_a_breakthrough(puppet, profile, stall, paid):
    for steps, expected in ((stall - 1, 0), (stall, paid)):
        game = puppet(reward_profile=profile)
        for _ in range(steps):
            game.step()
        game.step(3)
        assert episode_record(game.env, 0)["reward_terms"]["breakthrough"] == pytest.approx(expected)


def test_a_plugin_sees_no_death_in_the_first_observation_after_one(puppet, tmp_path):
    (plugin := tmp_path / "mine.py").write_text("def observe(step):\n    return step.death[:, None] + 0.0\n")
    game = puppet(plugin=str(plugin))
    game.step(dead=1)
    assert game.env.observer.parts["plugin"].item() == 1
    game.env.restart()
    assert game.env.observer.parts["plugin"].item() == 0


def test_a_jammed_cpu_ends_the_episode_with_a_reason(puppet):
    game = puppet()
    game.env.consoles.jammed[0] = True
    game.step()
    assert (
        episode_record(game.env, 0).items() >= {"outcome": "death", "termination_reason": "cpu_jam"}.items()
    )


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("__import__('os').getpid()", "not allowed"),
        ("ram[0x900]", "outside RAM"),
        ("scor + 1", "did you mean score"),
        ("ram[0:3]", "must be one whole number"),
        ("1 +", "not a formula"),
    ],
)
def test_a_mistake_in_a_profile_names_file_and_key(tmp_path, formula, cause):
    (path := tmp_path / "mine.toml").write_text(f'{PROFILE}lives = "{formula}"')
    with pytest.raises(InputError, match=rf"mine\.toml: values\.lives.*{cause}"):
        profile_named(str(path))
