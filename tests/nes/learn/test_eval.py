"""`fctui eval`: which task it judges by, and how it names it."""

import shutil
from pathlib import Path

import pytest

from fctui.core.base.files import write_json
from fctui.core.runs.folder import Run
from fctui.nes.roms.ines import BUILT_IN_ROM
from tests.untrusted.forgery import RUNS

pytestmark = pytest.mark.slow

SPROUT = BUILT_IN_ROM.with_suffix(".toml").read_text()


@pytest.fixture
def run(runs_dir):
    return Run(Path(shutil.copytree(RUNS / "nes", runs_dir / "a")))


def change_task(run, profile, **settings):
    config = run.config()
    config.settings |= settings
    config.facts["profile"] = profile
    write_json(run.config_file, config)


@pytest.mark.parametrize("command", [("eval",), ("runs", "evaluate")], ids=str)
def test_a_run_is_judged_by_its_present_profile_and_settings(fctui, run, command):
    change_task(run, SPROUT.replace('clear = "mode == 3"', 'clear = "x > 0"'))
    assert fctui(*command, "a", "--episodes", 2, "--json").json["outcomes"] == {"clear": 2}
    change_task(run, SPROUT, max_episode_steps=3)
    result = fctui(*command, "a", "--episodes", 2, "--json").json
    assert (result["outcomes"], result["mean_steps"]) == ({"time_limit": 2}, 3)


def test_a_game_without_levels_is_named_without_one(fctui, run):
    change_task(run, SPROUT.partition("[levels]")[0], level=None, max_episode_steps=3)
    out = fctui("eval", "a", "--episodes", 2).out
    assert "2 episodes of Sprout on native" in out


def test_several_levels_get_a_row_and_an_interval_each(fctui, run):
    change_task(run, SPROUT.replace('clear = "mode == 3"', 'clear = "x > 0"'), level="1-1,1-2")
    result = fctui("eval", "a", "--episodes", 7, "--json").json["by_level"]
    assert [(level, own["clears"]) for level, own in result.items()] == [("1-1", 4), ("1-2", 3)]
    assert "1-2      100% (95% interval  44% to 100%), 3 of 3" in fctui("eval", "a", "--episodes", 7).out
