"""The causes that the emulator finds, in runs of scripted episodes."""

from contextlib import closing

import gymnasium
import numpy as np
import pytest

from fctui.core.analysis.run_data import RunData
from fctui.core.base.files import write_json
from fctui.core.export import html_report
from fctui.core.runs.folder import Config, Run, Status
from fctui.core.runs.guidance import GuidedLevel, write_guidance
from fctui.core.runs.recordings import Recorder
from fctui.core.trainers.diagnosis_protocol import Symptom
from fctui.nes.actions import RIGHT, A, B
from fctui.nes.diagnosis.case import Case
from fctui.nes.diagnosis.causes import _reward, diagnose
from fctui.nes.diagnosis.limits import stagnation_limit
from fctui.nes.diagnosis.paths import trace_paths
from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.episode_log import episode_record
from fctui.nes.env.game_setup import game_of_run
from fctui.nes.record_run import record_run
from fctui.nes.run_checks import prepare_run
from fctui.nes.settings import Settings
from tests.nes.toy import Puppet
from tests.support.folders import append_records
from tests.support.user import asynchronous, cockpit


def new_run(runs_dir, **settings):
    run, prepared = Run(runs_dir / "run"), prepare_run({"threads": 1} | settings, None)
    run.path.mkdir(parents=True)
    write_json(
        run.config_file, Config(id="a", trainer="nes", settings=prepared.settings, facts=prepared.facts)
    )
    write_json(run.status_file, Status(state="finished"))
    return run


def play(run, buttons_of, copies=1, first=1, **changes):
    """Log an episode as training would, and return its hotspot."""
    with closing(BatchEnv(game_of_run(run.config()), 1)) as env, closing(Recorder(run.path)) as recorder:
        env.restart(idle_frames=0)
        while not env.outcome(0) or not env.steps[0]:
            env.press(np.array([buttons_of(env.steps.item())], np.uint8))
        record = episode_record(env, 0) | changes
        for n in range(first, first + copies):
            append_records(run.episode_log, record | {"id": n, "attempt": 1, "timesteps": 1000 * n})
            recorder.add(n, env.recording(0, n))
    return record["level"], (start := record["max_pos"] // 32 * 32), start + 32


def flat_at(place):
    return Symptom(place=place, blocks=True, flat=True, ended=True)


def first_cause(run, place):
    return diagnose(run, flat_at(place)).causes[0]


def test_an_episode_is_sent_back_until_it_has_regained_the_ground(monkeypatch, tmp_path):
    puppet = Puppet(monkeypatch, tmp_path)
    for x, sent_back in (
        *((x, False) for x in range(8, 201, 8)),
        (100, True),
        *((x, x < 200) for x in range(104, 217, 8)),
    ):
        puppet.step(x)
        assert episode_record(puppet.env, 0).get("sent_back", False) == sent_back, x


@pytest.mark.slow
def test_a_missing_button_is_named_and_added(runs_dir):
    run = new_run(runs_dir, action_set=";RIGHT;B,RIGHT")
    cause = first_cause(run, play(run, lambda _: RIGHT))
    assert (cause.kind, cause.title[:23]) == ("missing_button", "The action set lacks A ")
    assert cause.fixes[0].settings["action_set"] == ";RIGHT;B,RIGHT;A;A,RIGHT;A,B,RIGHT"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "kind", "words", "fix"),
    [
        ({"learning_rate": 1e-8}, "no_better", "random play", "learning_rate"),
        ({"reward_weights": "time=-9,clear=2"}, "reward", "time term", "reward_weights"),
        ({"reward_weights": "progress=-1"}, "reward", "progress term", "reward_weights"),
        ({"max_episode_steps": 15}, "time_limit", "time limit", "max_episode_steps"),
    ],
)
def test_a_setting_that_stops_learning(runs_dir, settings, kind, words, fix):
    run = new_run(runs_dir, **settings)
    cause = first_cause(run, play(run, lambda _: RIGHT))
    assert (cause.kind, list(cause.fixes[0].settings)) == (kind, [fix])
    assert words in cause.title


def test_a_script_is_not_blamed_for_a_learning_rate_or_a_reward_that_its_run_does_not_store(runs_dir):
    record_run(gymnasium.make("fctui/SuperMarioBros-1-1-v0"), "script").close()
    case = Case(Run(runs_dir / "script"), flat_at(("1-1", 32, 64)))
    assert (case.unusual, list(_reward(case))) == ({}, [])


@pytest.mark.parametrize(("frames", "named"), [(30, True), (300, False)])
def test_a_short_stagnation_limit(runs_dir, frames, named):
    run = new_run(runs_dir, stagnation_frames=frames)
    case = Case(run, flat_at(play(run, lambda _: 0)))
    fixes = [cause.fixes[0].settings for cause in stagnation_limit(case)]
    assert fixes == [{"stagnation_frames": Settings().stagnation_frames}] * named


@pytest.mark.slow
@pytest.mark.parametrize(("near", "far", "named"), [(900, 500, True), (900, 900, True), (500, 900, False)])
def test_a_plugins_reward_that_does_not_follow_progress(runs_dir, tmp_path, near, far, named):
    (plugin := tmp_path / "plugin.py").write_text("def reward(step):\n    return 0.0 * step.buttons\n")
    run = new_run(runs_dir, plugin=str(plugin))
    play(run, lambda step: RIGHT * (step < 5), reward_terms={"plugin": near})
    place = play(run, lambda _: RIGHT, copies=2, first=2, reward_terms={"plugin": far})
    plugin.write_text("raise SystemExit('a diagnosis must not run it')")
    fixes = [c.fixes[0].settings for c in diagnose(run, flat_at(place)).causes if c.kind == "reward"]
    assert fixes == [{"reward_weights": "plugin=0"}] * named


@pytest.mark.parametrize(
    ("starts", "evidence"),
    [
        (None, "has found no route"),
        ([(100, 0.1), (200, 0.9), (300, 0.6)], "from 2 of the route's 3 starts, the first at x 200"),
        ([(100, 0.1)], "passes each stretch"),
    ],
)
def test_guidance_that_has_not_helped(runs_dir, starts, evidence):
    run, place = new_run(runs_dir, guided=True), ("1-1", 192, 224)
    run.episode_log.touch()
    if starts:
        write_guidance(run, {"1-1": GuidedLevel(starts, clears=True)})
    (cause,) = diagnose(run, flat_at(place)).causes
    assert cause.kind == "did_not_help" and evidence in cause.evidence
    assert not diagnose(run, Symptom(place=place, blocks=True, flat=False, ended=False)).causes


@pytest.mark.slow
def test_the_report_has_the_causes_that_the_emulator_finds(runs_dir, monkeypatch):
    run = new_run(runs_dir, max_episode_steps=15)
    play(run, lambda _: RIGHT, copies=20)
    monkeypatch.setattr(html_report, "_inline", lambda _: "")
    monkeypatch.setattr(html_report, "_hotspots", lambda _: ())
    assert "The time limit is too short" in html_report.report_of([RunData(run)])
    monkeypatch.setattr(html_report, "MAX_DIAGNOSED", 0)
    assert "Causes were not tested for run." in html_report.report_of([RunData(run)])


@pytest.mark.slow
def test_a_fall_has_its_last_chance_before_it_and_the_route_parts_from_it(runs_dir, mario):
    run = new_run(runs_dir, rom=mario, level="1-3", gamma=0.3)
    place = play(run, lambda step: RIGHT | B | A * (step > 20))
    cause = first_cause(run, place)
    assert (cause.kind, list(cause.fixes[0].settings)) == ("doomed", ["gamma"])
    assert place[1] - 200 < int(cause.title.split()[-1]) < place[1]
    failing, route = trace_paths(run, place).paths
    assert (failing.kind, route.kind, failing.points[0]) == ("failing", "route", route.points[0])
    assert failing.points[-1][0] < place[2] < route.points[-1][0]


@pytest.mark.slow
@asynchronous
async def test_the_cockpit_tests_causes_in_the_background_and_draws_paths(runs_dir):
    run = new_run(runs_dir, max_episode_steps=15)
    play(run, lambda _: RIGHT, copies=20)
    (run.path / "ppo_agent_0_steps.zip").touch()
    async with cockpit(runs_dir) as user:
        await user.press("enter")
        await user.sees("The time limit is too short", "F allow 3,200 steps, in a fork")
        await user.press("m", "t")
        await user.sees("5 that failed here", "✗", "the route", "g guide")
        await user.press("enter")
        await user.sees("episodes that ended at", "g guide")
