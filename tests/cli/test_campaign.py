"""Giving a campaign's command again, or another command under its name."""

from pathlib import Path

import pytest

from fctui.core.runs.folder import Run
from fctui.nes.roms.ines import BUILT_IN_ROM
from tests.support.waiting import SMALL, wait_until

pytestmark = pytest.mark.slow

CAMPAIGN = ("campaign", "--name=c", "--no-guided", *SMALL)


def test_another_rom_is_refused_and_old_results_are_called_old(fctui, runs_dir):
    fctui(*CAMPAIGN, "--level=1-1")
    assert "nothing left to train" in fctui(*CAMPAIGN, "--level=1-1").err
    Path("other.nes").write_bytes(BUILT_IN_ROM.read_bytes()[:-1] + b"?")
    for level in ("1-1", "1-2"):
        other = ("--rom=other.nes", "--game=sprout", f"--level={level}")
        assert "of another ROM" in fctui(*CAMPAIGN, *other, code=2).err
    assert not (runs_dir / "c-1-2").exists()


def test_a_live_change_lasts_until_the_command_gives_another_value(fctui, runs_dir):
    command, level = (*CAMPAIGN, "--level=1-1", "--total-timesteps=1G", "--detach"), Run(runs_dir / "c-1-1")

    def rate_after(*words):
        fctui("runs", "stop", "c")
        fctui("runs", "wait", "c")
        fctui(*words)
        wait_until(lambda: level.status().activity == "training")
        return level.config().settings["learning_rate"]

    fctui(*command, "--learning-rate=0.001")
    wait_until(lambda: level.status().activity == "training")
    fctui("runs", "set", "c", "learning-rate=0.0001")
    assert rate_after("runs", "resume", "c") == 0.0001
    assert rate_after(*command, "--learning-rate=0.002") == 0.002


def test_a_resume_names_the_level_that_the_last_command_left_out(fctui):
    fctui(*CAMPAIGN, "--level=1-2", "--total-timesteps=1G", "--detach")
    fctui("runs", "stop", "c")
    fctui(*CAMPAIGN, "--level=1-1")
    assert "c-1-2 is unfinished" in fctui("runs", "resume", "c", code=2).err


def test_a_student_may_have_its_campaigns_name_and_a_fork_takes_new_teachers_on_request(fctui, runs_dir):
    def teacher_of(name):
        return (runs_dir / name / "teachers/1-1.zip").read_bytes()

    fctui(*CAMPAIGN, "--level=1-1")
    fctui("train", "--name=c", "--teachers=c", *SMALL)
    fctui("train", "--name=c-1-1", "--max-episode-steps=30", "--total-timesteps=512")
    newer = (runs_dir / "c-1-1/best_agent.zip").read_bytes()
    fctui("runs", "fork", "c", "--name=kept")
    fctui("runs", "fork", "c", "--name=anew", "teachers=c")
    assert teacher_of("kept") == teacher_of("c") != newer == teacher_of("anew")
