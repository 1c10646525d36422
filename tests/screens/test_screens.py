"""The first screen, the live view, the levels and their dialogs, whole."""

import os
import signal

import pytest

from fctui.core.control import jobs
from fctui.core.launch.plan import plan_start
from fctui.core.runs.folder import Best, list_runs
from fctui.core.runs.notes import read_notes
from tests.support.folders import append_records, log_episodes, make_climb, make_run, reconfigure
from tests.support.snapshots import assert_snapshot
from tests.support.user import asynchronous, cockpit
from tests.support.waiting import records

pytestmark = pytest.mark.slow


@asynchronous
async def test_the_first_screen_and_its_dialogs(runs_dir, only_toy):
    async with cockpit(runs_dir) as user:
        await assert_snapshot(user, "home-empty")
        make_run(runs_dir, "broken", 1, "toy", state="failed", cause="the loss is not finite at step 9")
        make_run(runs_dir, "rated", 2, "toy", best=Best(9000, 0.5, 1234, summary="Elo 412"), trend=[0, 3, 7])
        make_climb(runs_dir, "climb", 3, 4)
        await user.sees("of 3")
        await user.press("home")
        await assert_snapshot(user, "home")
        for key, name in (("d", "delete"), ("e", "extend"), ("R", "rename"), ("question_mark", "help")):
            await user.press(key)
            await assert_snapshot(user, f"dialog-{name}")
            await user.press("escape")
        await user.press("end", "enter")
        await assert_snapshot(user, "live-failed")


@asynchronous
async def test_filter_sort_tag_annotate_and_rename(runs_dir, only_toy):
    for n, name in enumerate(("run-10", "run-9", "other")):
        make_run(runs_dir, name, n + 1, "toy", timesteps=1000 * (3 - n))
    async with cockpit(runs_dir) as user:
        await user.press("o")
        await user.sees_like(r"by name(?s:.*)▸ other.*\n.* run-9.*\n.* run-10")
        await user.press("O", "number_sign")
        await user.type("[b]est, #keep")
        await user.press("enter")
        await user.is_back_at(1)
        await user.sees("▸ run-10 #[b]est #keep")
        await user.press("N")
        await user.type("try [/more] rope")
        await user.press("enter")
        await user.is_back_at(1)
        await user.sees("try [/more] rope")
        await user.press("R")
        await user.type("other")
        await user.press("enter")
        await user.sees("✗ the name other is already taken")
        await user.type("-2")
        await user.press("enter")
        await user.is_back_at(1)
        await user.sees("▸ other-2 #[b]est")
        await user.type("/other steps>2k")
        await user.sees("2 filtered out · 1 of 1")
        await user.type(" -#keep")
        await assert_snapshot(user, "home-no-match")
        await user.press("escape")
        await user.sees("of 3")
    assert [read_notes(run).note for run in list_runs(runs_dir) if run.name == "other-2"] == [
        "try [/more] rope"
    ]


@asynchronous
async def test_the_live_views_pages(runs_dir, only_toy):
    run = make_climb(runs_dir, "climb", 1, 4)
    run.train_log.write_text("12:00:00 New run climb\n")
    append_records(
        run.event_log,
        {"event": "setting_changed", "setting": "oxygen", "old": False, "new": True},
        {"event": "resumed", "timesteps": 3000},
        {"event": "rollback", "timesteps": 7000, "to": 6000},
        {"event": "practising", "timesteps": 9000, "level": "north", "start": 50, "stop": 100},
    )
    async with cockpit(runs_dir, (80, 32)) as user:
        await user.press("enter")
        for number, page in enumerate(("overview", "hotspots", "curves", "log", "metrics", "findings"), 1):
            await user.press(str(number))
            await assert_snapshot(user, f"live-{page}")
        log_episodes(run, 600, "fall", 270, level="north")
        await assert_snapshot(user, "live-stuck")
        await user.press("1")
        await user.sees("[1 overview]", "! Stuck at altitude", "! No gain")
        await user.press("enter")
        await user.sees("map of north", "250–299")


@asynchronous
async def test_the_levels_and_an_empty_live_view(runs_dir, only_toy):
    run = make_run(runs_dir, "faces", 1, "toy", best=Best(9000, 0.5, 300, {"1-1": 0.95, "1-2": 0.2}))
    reconfigure(run, "1-1,1-2,2-1")
    async with cockpit(runs_dir) as user:
        await user.press("v")
        await assert_snapshot(user, "levels")
        await user.press("enter", "1")
        await assert_snapshot(user, "live-empty")


@asynchronous
async def test_a_live_run_shows_its_use_of_the_machine_and_its_loss_rings_the_bell(
    runs_dir, only_toy, user_config_file, monkeypatch
):
    user_config_file.write_text("[alerts]\ncommand = 'echo \"$FCTUI_EVENT $FCTUI_NAME\" >> alerts'\n")
    monkeypatch.setattr("fctui.core.runs.run_list._USAGE_SECONDS", 0.1)
    run, rung = jobs.launch(plan_start(only_toy, {}, runs_dir, name="climb")), []
    async with cockpit(runs_dir, (120, 30)) as user:
        monkeypatch.setattr(user.app, "bell", lambda: rung.append(True))
        await user.press("enter")
        await user.sees_like(r"CPU \d+%, RAM [\d.]+ MB(?s:.*)fall \d")
        await user.press("a")
        await user.sees("climb refused: this trainer cannot practise")
        assert records(run.event_log)[-1]["event"] == "request_refused"
        os.kill(run.status().pid, signal.SIGKILL)
        await user.sees("climb was lost at step")
        alerts = runs_dir.with_name("alerts")
        await user.until(lambda: alerts.exists() and alerts.read_text() == "lost climb\n")
    assert rung == [True]


@asynchronous
async def test_help_and_findings_show_the_users_own_keys(runs_dir, only_toy, user_config_file):
    user_config_file.write_text('[keys]\nrun.map = "i"\n')
    log_episodes(make_run(runs_dir, "climb", 1, "toy"), 600, "fall", 270)
    async with cockpit(runs_dir, (100, 70)) as user:
        await user.sees("i watch the failures")
        await user.press("question_mark")
        await user.sees("i  Show the hotspots on the level's map", "q  Leave the cockpit")


@asynchronous
async def test_a_key_typed_ahead_goes_to_the_screen_that_the_key_before_opened(runs_dir, only_toy):
    make_run(runs_dir, "climb", 1, "toy")
    async with cockpit(runs_dir) as user:
        await user.type("QQ")
        await user.sees("The queue is empty")
        assert len(user.app.screen_stack) == 2
