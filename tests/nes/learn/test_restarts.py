import numpy as np
import pytest

from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.episode_log import episode_record
from fctui.nes.env.game_setup import set_up
from fctui.nes.learn.patience import Ranking
from fctui.nes.player.episode import Episode
from fctui.nes.restarts.curriculum import Curriculum, Restarter
from fctui.nes.restarts.sources import Hotspots
from fctui.nes.settings import EnvSettings, Settings

RUN = 3


@pytest.mark.slow
def test_episodes_restart_shortly_before_the_hotspot_and_replay_from_the_levels_start(mario):
    game = set_up(EnvSettings(rom=mario, observation_type="gray", resize=(40, 40)))
    env = BatchEnv(game, 8, seed=0)
    env.restart()
    restarter, ended = Restarter(env, Curriculum(1, 0.5, np.random.default_rng(0))), []
    for _ in range(300):  # everyone runs into the first Goomba
        step = env.step(np.full(8, RUN))
        restarter.save_points(done := step.terminated | step.truncated)
        ended += [(episode_record(env, index), env.recording(index)) for index in np.flatnonzero(done)]
        if done.any():
            restarter.restart(done)

    restarts = [(episode, recording) for episode, recording in ended if episode["start"] == "restart"]
    assert 0.35 < len(restarts) / len(ended) < 0.65
    for episode, _ in restarts:
        assert 40 < episode["start_pos"] < episode["end_pos"] < 330
    for episode, recording in restarts[-3:]:
        result = Episode.of_recording(game, recording).result()
        assert (result["ram_sha1"], result["max_x"]) == (recording.ram_sha1, episode["max_pos"])
        assert result["steps"] == recording.lead_in_steps + episode["episode_length"]
        assert result["reward"] == episode["episode_reward"]


@pytest.mark.slow
def test_a_practice_starts_half_the_episodes_before_its_place_until_they_pass_it(mario):
    env = BatchEnv(set_up(EnvSettings(rom=mario, observation_type="ram")), 8, seed=0)
    env.restart()
    curriculum = Curriculum(1, 0.0, np.random.default_rng(0))
    restarter = Restarter(env, curriculum)

    def starts(steps):
        found = []
        for _ in range(steps):  # everyone runs into the first Goomba, near x 300
            step = env.step(np.full(8, RUN))
            restarter.save_points(done := step.terminated | step.truncated)
            found += env.progress.start[done].tolist()
            if done.any():
                restarter.restart(done)
        return found

    assert set(starts(100)) == {40}
    curriculum.practise(0, 288, 320)
    practised = [x for x in starts(500) if x != 40]
    assert len(practised) > 40
    assert 288 - 210 < min(practised) <= max(practised) < 288
    assert not curriculum.practice.mastered
    curriculum.practise(0, 160, 192)
    starts(1500)
    assert curriculum.practice.mastered


def test_restarts_go_by_failure_rate_and_fade_with_the_hotspot():
    hotspots, random = Hotspots(), np.random.default_rng(0)
    hotspots.points[2].append("mild")
    hotspots.points[9].append("frontier")
    for episode in range(40):
        hotspots.count(0, *((2, 2) if episode % 4 == 0 else (9, 9)))
    chosen = [hotspots.choose(0.5, random) for _ in range(2000)]
    assert 900 < chosen.count(None) < 1100
    assert 3 < chosen.count("frontier") / chosen.count("mild") < 6

    for _ in range(150):
        hotspots.count(0, 12, None)
    assert [hotspots.choose(0.5, random) for _ in range(2000)].count(None) > 1960


def test_failed_levels_come_up_more_often():
    curriculum = Curriculum(2, 0, np.random.default_rng(0))
    curriculum.level_failure_rates[0] = 0
    assert 0.88 < np.mean([curriculum.choose_level() for _ in range(1000)]) < 0.95


def test_patience_counts_windows_and_a_lucky_episode_does_not_keep_rolling_back():
    settings = Settings(
        best_metric_key="max_pos", best_metric_mode="max", best_window=3, best_min_improve=1, best_patience=2
    )
    windows = Ranking(settings)

    def runs_out_after(*positions):
        for position in positions:
            windows.add({"max_pos": position})
        return windows.has_run_out()

    assert not runs_out_after(100, 900, 200)
    assert (windows.improved, windows.best) == (True, 900)
    windows.improved = False
    assert not runs_out_after(5, 5, 5, 901, 5)
    assert runs_out_after(5)
    assert not runs_out_after(*[500] * 30)  # no record, but better on average than the best's window
    assert (windows.improved, windows.best) == (False, 900)
