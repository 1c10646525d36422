from pathlib import Path

import pytest
from textual.command import CommandList
from textual.widgets import Input

from fctui.core.base.errors import InputError
from fctui.core.launch.plan import plan_start
from fctui.core.runs.folder import Run, list_runs
from fctui.core.sweeps.spec import OPTIONS
from fctui.core.trainers.descriptor import trainer_named, trainers
from fctui.nes.roms.ines import BUILT_IN_ROM
from fctui.screens.dialogs.file_picker import browse
from fctui.widgets.forms.setting_row import SettingRow
from fctui.widgets.forms.settings_form import GroupHeading
from tests.support.folders import make_run
from tests.support.user import asynchronous, cockpit

pytestmark = pytest.mark.slow


async def go_to(user, setting, its_help):
    await user.press("ctrl+g")
    await user.sees("Go to a setting")
    await user.type(setting)
    await user.until(lambda: str(highlighted_command(user)) == setting, f"{setting} on top")
    await user.press("enter")
    await user.sees(f"│ {its_help}", f"   {setting}  ")


def highlighted_command(user):
    option = user.app.screen.query_one(CommandList).highlighted_option
    return option and getattr(option, "hit", None) and option.hit.text


@asynchronous
async def test_four_keys_launch_a_run_on_a_file_that_the_trainer_found(runs_dir, toy_trainer):
    Path("[b]ridge.route").touch()
    async with cockpit(runs_dir) as user:
        await user.press("n", "enter")
        await user.sees("[b]ridge.route  a known route")
        await user.press("enter")
        await user.sees("--route '[b]ridge.route'", "✓ New run")
        await user.press("enter")
        await user.sees("[1 overview]", "● running")
    (run,) = list_runs(runs_dir)
    assert run.config().settings["route"] == "[b]ridge.route"


@asynchronous
async def test_the_picker_browses_into_folders(runs_dir, toy_trainer):
    Path("maps/alps").mkdir(parents=True)
    Path("maps/alps/eiger.route").touch()
    async with cockpit(runs_dir) as user:
        await user.press("n", "enter")
        await user.type("maps/a")
        await user.sees("maps/alps/")
        await user.press("enter")
        await user.sees("maps/alps/eiger.route")
        await user.press("enter")
        await user.sees("--route maps/alps/eiger.route")


def test_browsing_offers_files_of_the_right_kind_then_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("b.NES", "notes.txt", ".hidden.nes"):
        Path(name).touch()
    Path("a").mkdir()
    assert [entry.path for entry in browse("", (".nes",))] == ["b.NES", "a/", "../"]
    assert [entry.path for entry in browse("notes.txt", (".nes",))] == ["notes.txt"]
    assert browse("missing/x", (".nes",)) == []


@asynchronous
async def test_the_copied_command_and_the_launched_run_both_follow_the_form(runs_dir, toy_trainer):
    elsewhere = runs_dir.with_name("my runs")
    async with cockpit(elsewhere) as user:
        await user.press("n", "down", "right", "up", "up")
        await user.type("first try")
        await user.press("up", "right")
        await user.sees_like(r"A short walk(?s:.*)✓ New run first try")
        await user.sees_like(r"total-timesteps +200 ")
        await user.press("ctrl+y")
        command = (
            f"fctui toy train --preset stroll --oxygen --name 'first try' --queue --runs-dir '{elsewhere}'"
        )
        assert user.app.clipboard == command
        await user.press("ctrl+s")
        await user.sees("✓ finished")
        assert Run(elsewhere / "first try").config().settings["oxygen"] is True

        await user.press("escape", "n", "up")
        await user.type("first try")
        await user.sees("✓ Resumes first try")


@asynchronous
async def test_bad_input_gets_the_command_lines_cause_and_starts_nothing(runs_dir):
    Path("bad.nes").write_text("not a cartridge")
    with pytest.raises(InputError, match=r"bad\.nes is not an NES"):
        plan_start(trainer_named("nes"), {"rom": "bad.nes"}, runs_dir, new=True)
    async with cockpit(runs_dir, (300, 48)) as user:
        await user.press("n")
        await user.type("bad.nes")
        await user.until(
            lambda: user.screen.count("bad.nes is not an NES") == 2, "the cause, inline and below"
        )

        await go_to(user, "frame-skip", "Frames for which each action is held")
        await user.type("0")
        await user.press("down")
        await user.type("[/x]")
        await user.sees("--frame-skip must be at least 1, not 0", "takes a whole number, not '[/x]'")
        await user.press("ctrl+s")
        await user.sees("│ Frames for which each action is held")  # the focus went to the first fault
    assert not runs_dir.exists()


@asynchronous
async def test_each_trainers_form_opens_at_its_first_setting_with_the_rest_folded(runs_dir):
    async with cockpit(runs_dir) as user:
        await user.press("n")
        for trainer in trainers().values():
            await user.sees(f"new run  {trainer.title}  ", " Start ", "▸ ")
            first = [*["preset"] * bool(trainer.presets), "name", *trainer.common_settings]
            assert [row.field.name for row in user.app.screen.query(SettingRow)] == first
            assert user.app.focused.parent.field.name == trainer.common_settings[0]
            await user.press("ctrl+t")


@asynchronous
async def test_a_key_turns_the_form_to_another_trainer(runs_dir, toy_trainer):
    async with cockpit(runs_dir) as user:
        await user.press("n")
        await user.sees("$ fctui toy train --new")
        await user.press("ctrl+t")
        await user.sees("$ fctui train --new", "observation-type")


@asynchronous
async def test_a_value_that_breaks_the_trainers_checks_does_not_end_the_cockpit(runs_dir, toy_trainer):
    async with cockpit(runs_dir) as user:
        await user.press("n")
        await user.type("~no-such-user/x")
        await user.sees("✗ RuntimeError")


@asynchronous
async def test_the_form_builds_only_the_common_settings_and_its_groups_hold_all_the_others(runs_dir):
    trainer = trainer_named("nes")
    async with cockpit(runs_dir) as user:

        def built():
            return [row.field.name for row in user.app.screen.query(SettingRow)]

        await user.press("n")
        await user.sees("stop-at-clear-rate", "▸ Game")
        assert built() == ["preset", "name", *trainer.common_settings]
        for heading in user.app.screen.query(GroupHeading):
            await heading.action_fold()
        assert sorted(built()) == sorted(
            ["preset", "name", *trainer.fields, "queue", "time_limit", "cluster", *OPTIONS]
        )


@asynchronous
async def test_going_to_a_setting_scrolls_to_it(runs_dir):
    async with cockpit(runs_dir) as user:
        await user.press("n")
        await go_to(user, "icm-lr", "ICM's learning rate")


@asynchronous
async def test_a_closed_group_takes_the_preset_keeps_its_values_and_opens_at_a_fault(runs_dir):
    async with cockpit(runs_dir, (120, 48)) as user:
        await user.press("n", "up", "up", "left")
        await go_to(user, "num-envs", "Parallel environments. Un")
        await user.sees_like(r"num-envs +128 ")
        await user.type("16")
        await user.press("up", "up", "enter")
        await user.sees_like(r"▸ Learner +num-envs 16 ")
        await user.sees("$ fctui train --preset pixels-gpu --num-envs 16 --new")

        await user.press("enter", "down", "down")
        await user.type("x")
        await user.press("up", "up", "enter")
        await user.sees_like(r"▸ Learner +✗ --num-envs takes a whole number")
        await user.press("ctrl+s")
        await user.sees("▾ Learner", "│ Parallel environments. Un")
        assert isinstance(user.app.focused, Input)


@asynchronous
async def test_a_typed_default_is_in_the_command_as_it_overrides_a_resumed_runs_value(runs_dir, toy_trainer):
    async with cockpit(runs_dir) as user:
        await user.press("n", "down", "down")
        await user.type("1M")
        await user.sees("$ fctui toy train --total-timesteps 1000000 --new")


@asynchronous
async def test_the_rom_picker_offers_no_checkpoint(runs_dir):
    (make_run(runs_dir, "earlier").path / "best_agent.zip").touch()
    Path("game.nes").write_bytes(BUILT_IN_ROM.read_bytes())
    async with cockpit(runs_dir) as user:
        await user.press("n", "enter")
        await user.sees("game.nes  Sprout")
        assert "best_agent.zip" not in user.screen


@asynchronous
async def test_the_picker_offers_the_runs_checkpoints_to_start_from(runs_dir):
    (make_run(runs_dir, "earlier").path / "best_agent.zip").touch()
    async with cockpit(runs_dir) as user:
        await user.press("n", *["down"] * 5, "enter")
        await user.sees("runs/earlier/best_agent.zip  from the run earlier")
        await user.press("enter")
        await user.sees("$ fctui train --init-from runs/earlier/best_agent.zip --new")


@asynchronous
async def test_the_last_row_stays_in_view_when_the_text_below_it_grows(runs_dir):
    async with cockpit(runs_dir) as user:
        await user.press("n")
        await user.sees("✓")
        await go_to(user, "seeds", "How many seeds")
        await user.type("2")
        await user.sees("✓ Sweep")
        await user.press("down")
        await user.sees_like(r"   vary  .*\n╭")
        await user.type("gamma=" + "|".join(f"0.9{digit}" for digit in range(10)))
        await user.sees("10 trials in 20 runs", "   vary  ")
