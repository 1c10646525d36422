import shutil
from pathlib import Path

import pytest
from textual import events
from textual.command import CommandList

from fctui.core.runs.folder import NO_STEP_LIMIT, Best, list_runs
from fctui.core.runs.run_list import read_run
from fctui.screens.actions.run_keys import applicable_actions
from tests.support.folders import log_episodes, make_run
from tests.support.user import asynchronous, cockpit

pytestmark = pytest.mark.slow

TOOLKIT_RUN = Path(__file__).parents[1] / "data" / "toolkit-run"


@asynchronous
async def test_enter_on_the_welcome_starts_one_demo_and_shows_it_live(runs_dir, toy_trainer):
    async with cockpit(runs_dir) as user:
        await user.sees("▸ start demo")
        await user.type("tt")
        await user.sees("Furthest altitude: 75", "✓ finished", "episodes on abacus")
        await user.press("escape")
        await user.sees("▸ the-north-", "1 of 1")
    (run,) = list_runs(runs_dir)
    assert run.config().settings["total_timesteps"] == 200


@asynchronous
async def test_a_demo_that_cannot_start_says_why(runs_dir, toy_trainer):
    runs_dir.write_text("a file in the way")
    async with cockpit(runs_dir) as user:
        await user.press("enter")
        await user.sees("cannot write to", "start demo")


@asynchronous
async def test_the_table_lists_the_newest_first_and_previews_the_selected_run(runs_dir):
    older = make_run(runs_dir, "older", 1, state="finished", best=Best(9000, 0.5, 1234), trend=[0, 3.5, 7])
    log_episodes(older, 7, "death", 100)
    make_run(runs_dir, "newer", 2)
    async with cockpit(runs_dir) as user:
        await user.sees_like(r"▸ newer +■ stopped +40k.*\n.* older +✓ finished +40k +50% 1234 ▁▅█")
        await user.press("j")
        await user.sees("best checkpoint (step 9k): 50% clear, furthest x 1,234", "death 7")


@asynchronous
async def test_the_cursor_keeps_its_run_as_others_come_and_go(runs_dir):
    for n in range(40):
        make_run(runs_dir, f"run-{n:02}", 100 - n)
    async with cockpit(runs_dir) as user:
        await user.press("end", "up")
        await user.sees("▸ run-38", "39 of 40")
        make_run(runs_dir, "newest", 200)
        await user.sees("▸ run-38", "40 of 41")
        shutil.rmtree(runs_dir)
        await user.sees("start demo")


@asynchronous
async def test_failed_lost_and_damaged_runs_show_their_causes_and_still_open(runs_dir):
    make_run(runs_dir, "failed", 3, state="failed", cause="the loss became NaN")
    make_run(runs_dir, "lost", 2, state="running")
    make_run(runs_dir, "foreign", 1, trainer="uninstalled").episode_log.mkdir()
    make_run(runs_dir, "damaged").config_file.write_text("{")
    async with cockpit(runs_dir, (200, 30)) as user:
        await user.sees("✗ failed", "the loss became NaN", "? lost", "without a word")
        for cause in (r".*run_config\.json is damaged", "the loss became NaN", "its process", "cannot read"):
            await user.press("enter")
            await user.sees_like(rf"(?s)\[1 overview\].*Cause: {cause}")
            await user.press("escape", "down")


@asynchronous
async def test_a_toolkit_folder_opens_and_cannot_be_changed(runs_dir):
    async with cockpit(TOOLKIT_RUN) as user:
        await user.sees("toolkit-run")
        await user.press("enter")
        await user.sees("SuperMarioBros", "200 episodes", "stuck 200")
        await user.sees_like(r"no progress \S+ +88%(?s:.*)going back +\S+ +12%")
        await user.press("w", "w", "w")
        await user.sees("all episodes")  # its episodes carry no time of day
        assert not {"replay", "resume", "extend", "delete"} & set(user.screen.split())


@asynchronous
async def test_delete_asks_first_and_a_stray_enter_declines(runs_dir):
    run = make_run(runs_dir, "doomed")
    async with cockpit(runs_dir) as user:
        await user.press("d")
        await user.sees("Delete doomed")
        await user.press("enter")
        await user.sees_no("Delete doomed")
        await user.press("enter")
        await user.sees("[1 overview]")
        assert run.exists
        await user.press("d", "y")
        await user.sees("start demo")
    assert not run.path.exists()


@asynchronous
async def test_the_palette_offers_what_applies_and_help_lists_everything(runs_dir):
    make_run(runs_dir, "ended")
    async with cockpit(runs_dir, (100, 80)) as user:
        await user.press("question_mark")
        await user.sees("Save a checkpoint and end the run", "Open the run's live view")
        await user.press("escape", "ctrl+p")
        await user.sees("Continue a paused or ended run (c)", "Delete an ended run")
        assert "Save a checkpoint and end the run" not in user.screen
        await user.type("exten")
        await user.sees_no("Delete an ended run")
        await user.sees("Train further, to a larger total")
        await user.press("enter")
        await user.sees("Extend run")


@asynchronous
async def test_a_toolkit_folder_goes_on_as_a_fork_among_the_cockpits_runs(runs_dir, toy_trainer, monkeypatch):
    monkeypatch.setattr("fctui.core.launch.plan.trainer_named", lambda _: toy_trainer)
    elsewhere = runs_dir.with_name("elsewhere")
    old = shutil.copytree(TOOLKIT_RUN, elsewhere / "old")
    async with cockpit(elsewhere) as user:
        await user.sees("c continue")
        await user.press("c")
        await user.sees("› old-fork", "● running")
        await user.press("s")
        await user.sees("■ stopped")
    assert {run.name for run in list_runs(elsewhere)} == {"old", "old-fork"}
    assert {path.name for path in old.iterdir()} == {path.name for path in TOOLKIT_RUN.iterdir()}


@asynchronous
async def test_paging_the_palette_waits_until_its_list_is_laid_out(runs_dir):
    make_run(runs_dir, "run")
    async with cockpit(runs_dir) as user:
        await user.press("ctrl+p")
        await user.sees("Delete an ended run")
        commands = user.app.screen.query_one(CommandList)
        await user.press("pagedown")
        await user.until(lambda: commands.highlighted, "the next page")

        # Holds the list as it is for a moment after every search: filled, but with no room yet.
        options = list(commands.options)
        commands.styles.height = 0
        await user.until(lambda: not commands.scrollable_content_region)
        commands.set_options(options).highlighted = 0
        for key in ("pagedown", "pageup"):
            user.app.post_message(events.Key(key, None))
        await user.press("escape")
        await user.sees("▸ run")


def test_a_run_with_no_step_limit_is_resumed_and_not_extended(runs_dir):
    run = make_run(runs_dir, "level", state="finished", total_timesteps=NO_STEP_LIMIT)
    offered = applicable_actions(read_run(run), None)
    assert (offered["resume"], offered["extend"]) == (True, False)
