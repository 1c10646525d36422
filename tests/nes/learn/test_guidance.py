"""Learning from routes: their traces, dead ends, imitation, `--guided` and the cockpit's view of it."""

import json
import shutil
from contextlib import closing
from dataclasses import asdict
from unittest.mock import MagicMock

import numpy as np
import pytest

from fctui.core.base.errors import InputError
from fctui.core.base.files import write_json
from fctui.core.control import jobs
from fctui.core.runs.folder import Run
from fctui.core.runs.guidance import GuidedLevel, read_guidance, write_guidance
from fctui.nes.actions import LEFT, RIGHT
from fctui.nes.env.batch import BatchEnv, RestartPoint
from fctui.nes.env.episode_log import episode_record
from fctui.nes.env.game_setup import set_up
from fctui.nes.env.progress import Bookmark
from fctui.nes.env.startup import find_start
from fctui.nes.guidance import guide as guide_module
from fctui.nes.guidance.dead_ends import DEAD_END, DEAD_END_STEPS, ON_ROUTE, DeadEnds
from fctui.nes.guidance.guide import EPISODE_STEPS, Guidance, Guide
from fctui.nes.guidance.search import find_route
from fctui.nes.guidance.trace import trace_route
from fctui.nes.learn.live_changes import LiveChanges
from fctui.nes.restarts.curriculum import Curriculum
from fctui.nes.restarts.sources import EndedEpisode, Practice
from fctui.nes.roms.ines import BUILT_IN_ROM
from fctui.nes.routes import make_route
from fctui.nes.settings import Settings
from tests.support.user import asynchronous, cockpit
from tests.untrusted.forgery import RUNS

TINY = ("--num-envs", 4, "--n-steps", 32, "--total-timesteps", 256, "--eval-episodes", 1, "--threads", 1)


def trace_of(game, route, tmp_path):
    write_json(tmp_path / "a.play", route)
    (trace,) = trace_route(tmp_path / "a.play", game)
    return trace


def guided_episodes(game, trace, action, steps, share=0.3):
    """Hold one action wherever the route does not choose. Return the log lines and the guidance."""
    guidance = Guidance(Curriculum(1, share, np.random.default_rng(0)))
    guidance.add(trace)
    episodes = []
    with closing(BatchEnv(game, 8, seed=0)) as env:
        env.restart()
        guide = Guide(env, guidance)
        for _ in range(steps):
            actions = np.full(8, action)
            imitating = guide.imitate(actions)
            guide.end_early(step := env.step(actions))
            guide.save_points(ended := step.terminated | step.truncated)
            for index in np.flatnonzero(ended):
                episodes.append(episode_record(env, index) | {"imitating": imitating[index]})
                guide.amend(episodes[-1], index)
            guide.restart(ended)
    return episodes, guidance


def test_a_route_that_doubles_back_has_starts_on_its_way_back(tmp_path):
    game = set_up(Settings(threads=1))
    buttons = np.repeat(np.array([RIGHT, LEFT], np.uint8), 20)
    trace = trace_of(game, make_route(game, "1-1", find_start(game, "1-1"), buttons, 4), tmp_path)
    positions = [start.point.bookmark.position for start in trace.starts]
    back = trace.starts[np.argmax(positions) + 1 :]
    assert back and not trace.clears
    assert {game.actions[action] for action in back[0].actions} == {LEFT}


@pytest.mark.slow
def test_episodes_along_a_route_are_short_and_those_that_imitate_it_stay_on_it(tmp_path, monkeypatch):
    monkeypatch.setattr(guide_module, "IMITATION_SHARE", 1)
    game = set_up(Settings(threads=1, max_episode_steps=80))
    trace = trace_of(game, find_route(game, "1-1", lambda: True)[0], tmp_path)
    episodes, _ = guided_episodes(game, trace, action=0, steps=400)
    restarts = [episode for episode in episodes if episode["start"] == "restart"]
    assert trace.clears and len(restarts) > 5
    assert any(EPISODE_STEPS <= episode["episode_length"] < 80 for episode in restarts)
    assert {episode["episode_length"] for episode in episodes if episode["start"] == "level"} == {80}
    assert not any(episode["imitating"] and episode["outcome"] == "death" for episode in restarts)
    assert max(episode["max_pos"] - episode["start_pos"] for episode in restarts) > 200

    plain, _ = guided_episodes(game, trace, action=0, steps=170, share=0)
    assert {episode["start"] for episode in plain} == {"level"}


def test_only_a_jump_back_to_passed_ground_is_a_setback():
    dead_ends, positions = DeadEnds(), np.array([*range(0, 1500, 10), 900])
    scenes = np.array([0] * 60 + [1] * 90 + [0])  # a side room that begins at 600 and lets out at 900
    dead_ends.add_route(0, np.arange(len(positions)), scenes, positions, [])
    assert dead_ends.is_setback(0, 0, 100)
    assert not dead_ends.is_setback(0, 0, 900)
    assert not dead_ends.is_setback(0, 0, 3000), "no route has been there"
    assert not dead_ends.is_setback(1, 0, 100)
    dead_ends.mark(np.array([5, 9000]), DEAD_END)
    assert np.flatnonzero(dead_ends.kinds == DEAD_END).tolist() == [9000]


def test_only_a_route_that_clears_shows_where_the_exit_is():
    dead_ends, positions = DeadEnds(), np.arange(0, 1500, 10)
    dead_ends.add_route(0, np.arange(len(positions)), 0 * positions, positions, [])
    assert not dead_ends.is_past_the_exit(0, 0, 1700)
    dead_ends.cleared.add(0)
    past = [dead_ends.is_past_the_exit(0, *place) for place in ((0, 1700), (0, 1550), (1, 1700))]
    assert past == [True, False, False]


def test_a_routes_own_pipes_are_told_from_those_that_it_passes():
    dead_ends, positions = DeadEnds(), np.arange(0, 1500, 10)
    dead_ends.add_route(0, np.arange(len(positions)), 0 * positions, positions, passages=[700])
    kinds = [dead_ends.passage_kind(level, at) for level, at in ((0, 710), (0, 300), (0, 1490), (1, 300))]
    assert kinds == [ON_ROUTE, DEAD_END, 0, 0]


def test_following_a_route_back_pays_once_and_standing_still_costs(tmp_path):
    game = set_up(Settings(threads=1))
    there_and_back = np.repeat(np.array([RIGHT, LEFT], np.uint8), 14)
    guidance = Guidance(Curriculum(1, 0.3, np.random.default_rng(0)))
    route = make_route(game, "1-1", find_start(game, "1-1"), there_and_back, 4)
    guidance.add(trace_of(game, route, tmp_path))

    def added_rewards(buttons):
        with closing(BatchEnv(game, 1)) as env:
            env.restart(idle_frames=0)
            guide = Guide(env, guidance)
            for held in buttons:
                before = (step := env.press(np.array([held], np.uint8))).rewards.item()
                guide.end_early(step)
                yield step.rewards.item() - before

    paid = np.flatnonzero(np.array(list(added_rewards(np.tile(there_and_back, 2)))) > 0)
    assert len(paid) >= 2 and paid.max() < len(there_and_back)
    standing = list(added_rewards([0] * 30))
    assert standing[10] == 0 > standing[-1]


def test_a_wrong_turn_ends_episodes_early_once_it_has_sent_one_back(tmp_path):
    """Two spare bytes make a maze of Sprout: one is a wrong turn, and one moves the player back."""
    profile = BUILT_IN_ROM.with_suffix(".toml").read_text().replace('0x16])"', '0x16]) - ram[0x7F1]"')
    (tmp_path / "maze.toml").write_text(profile.replace("[search]", '[search]\ncell = ["ram[0x7F0]"]'))
    game = set_up(Settings(game=str(tmp_path / "maze.toml"), threads=1))
    route = make_route(game, "1-1", find_start(game, "1-1"), np.full(30, RIGHT, np.uint8), 4)
    guidance = Guidance(Curriculum(1, 0.3, np.random.default_rng(0)))
    guidance.add(trace := trace_of(game, route, tmp_path))

    def steps_until_lost(turn_at, points=None):
        with closing(BatchEnv(game, 1)) as env:
            env.restart(idle_frames=0, points=points)
            guide = Guide(env, guidance)
            for step in range(30):
                env.consoles.ram[0, 0x7F0:0x7F2] = step >= turn_at, 250 * (step >= max(turn_at, 14))
                guide.end_early(result := env.press(np.array([RIGHT], np.uint8)))
                if result.terminated[0]:
                    return step + 1, env.outcome(0)
        return None

    steps, outcome = sent_back = steps_until_lost(turn_at=5)
    assert steps > 15 and outcome == "stagnation"
    assert steps_until_lost(5, {0: trace.starts[0].point}) == (5 + DEAD_END_STEPS, "stagnation")
    assert steps_until_lost(turn_at=5) == sent_back, "an episode from the start may go on"
    assert steps_until_lost(turn_at=99) is None


def test_practice_counts_neither_an_imitated_episode_nor_one_cut_off_before_the_place():
    practice, random = Practice(0, 300, 332), np.random.default_rng(0)
    point = RestartPoint(0, None, Bookmark(200, 200, 0, 0), 0, np.zeros(1, np.uint8))
    survivor = EndedEpisode(point, [], 200, 400, cleared=True, doomed=False, survived=True)
    for changes in (
        {},
        {"furthest": 310},
        {"imitated": True},
        {"furthest": 310, "cleared": False, "survived": False},
    ):
        practice.record(survivor._replace(**changes), 0.3, random)
    assert list(practice.passed) == [True, False]


def test_the_annealing_follows_the_failures_from_the_levels_start():
    guidance = Guidance(curriculum := Curriculum(1, 0.3, np.random.default_rng(0)))
    factors = []
    for origin, cleared in ((object(), True), (None, True), (None, False)):
        for _ in range(200):
            curriculum.record(0, EndedEpisode(origin, [], 0, 100, cleared, doomed=bool(origin)))
        factors.append(guidance.annealing)
    assert factors == pytest.approx([1, 0.1, 1], abs=0.01)
    for guidance.steps, factor in ((1_000_000, 0.55), (3_000_000, 0.1), (3_600_000, 1)):
        assert guidance.annealing == pytest.approx(factor, abs=0.01)


@pytest.mark.parametrize(
    ("stored", "change", "cause"),
    [
        ({"teachers": "c"}, {"guided": True}, "--teachers cannot have --guided"),
        ({"restart_share": 0.0}, {"guided": True}, "--restart-share must be above 0"),
        ({"guided": True}, {"restart_share": 0.0}, "--restart-share must be above 0"),
    ],
)
def test_a_live_change_that_a_new_run_could_not_have_is_refused(stored, change, cause, monkeypatch):
    monkeypatch.setattr(LiveChanges, "refresh", lambda _: None)
    game, session, model = set_up(Settings(**{"restart_share": 0.3} | stored)), MagicMock(), MagicMock()
    session.config.settings, model.update.settings = asdict(game.settings), game.settings
    model.collector.curriculum.practice = None
    LiveChanges(session, model, game)
    with pytest.raises(InputError, match=cause):
        session.on_change(change)
    assert model.update.settings is game.settings


@pytest.mark.slow
def test_a_guided_run_searches_again_only_while_it_keeps_failing(fctui, runs_dir, monkeypatch):
    run = Run(runs_dir / "a")
    fctui("train", "--guided", "--name", "a", *TINY)
    settings = run.config().settings
    assert (settings["observation_type"], settings["action_set"]) == ("tiles_place", "platformer;UP;DOWN")
    assert fctui("replay", run.path / "routes/1-1.play", "--json").json[0]["cleared"]
    assert (level := read_guidance(run)["1-1"]).clears and len(level.starts) > 20

    found_at = (run.path / "routes/1-1.play").stat().st_mtime_ns
    assert len(list(run.path.glob("routes/*"))) == 1
    monkeypatch.setattr("fctui.nes.guidance.run_routes.SEARCH_INTERVAL", 128)
    fctui("train", "--name", "a", "--total-timesteps", 384)
    assert (run.path / "routes/1-1.2.play").read_bytes() != (run.path / "routes/1-1.play").read_bytes()
    assert (run.path / "routes/1-1.play").stat().st_mtime_ns == found_at
    assert "--restart-share" in fctui("train", "--guided", "--restart-share", 0, code=2).err


def test_a_new_campaign_is_guided_and_a_stored_one_stays_as_it_began(fctui, runs_dir, monkeypatch):
    planned = []

    def stop_at_once(plan, *_):
        planned.append((plan.prepared.settings["guided"], plan.prepared.settings["timing"]))
        return Run(runs_dir / "none").status()

    monkeypatch.setattr("fctui.cli.nes.campaign.train_here", stop_at_once)
    config = Run(shutil.copytree(RUNS / "nes", runs_dir / "old-1-1")).config_file
    stored = json.loads(config.read_text())
    config.write_text(
        json.dumps(stored | {"campaign": "old", "settings": stored["settings"] | {"timing": "pal"}})
    )
    for flags in ((), ("--no-guided",), ("--name", "old"), ("--restart-share", 0)):
        fctui("campaign", "--level", "1-2", *flags)
    assert planned == [(True, "ntsc"), (False, "ntsc"), (False, "pal"), (False, "ntsc")]


@pytest.mark.slow
@asynchronous
async def test_the_map_shows_the_starts_and_one_key_guides_a_stopped_run(runs_dir, monkeypatch):
    run, launched = Run(shutil.copytree(RUNS / "nes", runs_dir / "a")), []
    monkeypatch.setattr(jobs, "launch", lambda plan, _: launched.append(plan))
    with run.episode_log.open("a") as log:
        log.write('{"id": 99, "level": "1-1", "outcome": "death", "end_pos": 300}\n' * 20)
    write_guidance(run, {"1-1": GuidedLevel([(40, 0.1), (200, 0.9), (260, 0.2), (300, 0)], clears=True)})
    async with cockpit(runs_dir) as user:
        await user.press("m")
        await user.sees("route ", "─▇─", "─◀─")
        await user.press("g")
        await user.sees("searching for a route")
    assert launched[0].prepared.settings["guided"]
    assert launched[0].prepared.settings["total_timesteps"] > run.status().timesteps
