"""The copies of a cluster run's input files. The runs train in this process, so no cluster is needed."""

import shutil
from pathlib import Path

import pytest

from fctui.cli.shared import training
from fctui.core.launch.inputs import with_shared_inputs
from fctui.core.launch.plan import plan_start
from fctui.core.runs.folder import Run, list_runs
from fctui.nes.checkpoints.format import checkpoint_of
from fctui.nes.roms.ines import BUILT_IN_ROM
from tests.support.waiting import SMALL
from tests.xiangqi.tiny import TINY as TINY_XIANGQI

pytestmark = pytest.mark.slow

OWN_GAME = ("--rom", "given/a.nes", "--game", "given/a.toml")


@pytest.fixture(autouse=True)
def _inputs_are_shared(runs_dir, monkeypatch):
    def shared_plan(trainer, values, runs_dir, **options):
        return with_shared_inputs(plan_start(trainer, values, runs_dir, **options), runs_dir)

    monkeypatch.setattr(training, "plan_start", shared_plan)
    Path("given").mkdir()
    Path("given/a.nes").write_bytes(BUILT_IN_ROM.read_bytes()[:-1] + b"?")
    shutil.copy(BUILT_IN_ROM.with_suffix(".toml"), "given/a.toml")


def move(runs_dir):
    """Moves the runs directory and deletes the original inputs. Returns its new path."""
    shutil.rmtree("given")
    return runs_dir.rename(runs_dir.with_name("moved"))


def test_a_moved_run_evaluates_forks_and_resumes_with_its_copy_of_the_rom(fctui, runs_dir):
    fctui("train", "--name=a", *OWN_GAME, *SMALL)
    moved = move(runs_dir)
    fctui("eval", "moved/a/best_agent.zip", "--episodes=1")
    fctui(
        "--runs-dir=moved", "train", "--name=b", "--init-from=moved/a/best_agent.zip", "--total-timesteps=384"
    )
    assert "Changed --rom" not in fctui("--runs-dir=moved", "train", "--name=a", "--total-timesteps=384").out
    for name in "ab":
        assert Run(moved / name).status().timesteps == 384
        assert checkpoint_of(moved / name).record()


def test_the_moved_copy_of_a_plugin_runs_only_once_the_user_names_it(fctui, runs_dir):
    Path("given/hooks.py").write_text("def reward(step):\n    return 0.0 * step.buttons\n")
    fctui("train", "--name=a", "--plugin=given/hooks.py", *SMALL)
    moved = move(runs_dir)
    resume, copy = (
        ("--runs-dir=moved", "train", "--name=a", "--total-timesteps=384"),
        next(moved.rglob("hooks.py")),
    )
    assert f"give --plugin {copy}" in fctui(*resume, code=2).err
    fctui(*resume, "--plugin", copy)


def test_a_moved_student_resumes_with_its_teachers_games_and_forks_after_them(fctui, runs_dir):
    Path("given/games.pgn").write_text("1. h2e2 h9g7 2. h0g2 i9h9 0-1\n" * 10)
    train = ("xiangqi", "train", "--name=a", *TINY_XIANGQI)
    fctui(*train, "--teacher=given/games.pgn", "--total-timesteps=20")
    moved = move(runs_dir)
    assert Run(moved / "a").status().timesteps < 120
    fctui("--runs-dir=moved", *train, "--total-timesteps=140")
    fctui("--runs-dir", moved.rename("again"), "runs", "fork", "a")
    fctui("--runs-dir=again", "runs", "stop", "a-fork")


def test_a_repeated_command_with_no_name_continues_its_run(fctui, runs_dir):
    command = ("train", *OWN_GAME, *SMALL)
    fctui(*command)
    (run,) = list_runs(runs_dir)
    run.status_file.write_text(run.status_file.read_text().replace('"finished"', '"stopped"'))
    fctui(*command)
    assert list_runs(runs_dir) == [run]
