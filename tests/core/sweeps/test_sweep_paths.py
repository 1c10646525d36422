"""A sweep finds its files though its trials start later, from another directory, or after a move."""

import shutil
from pathlib import Path

import pytest

from fctui.core.control import queueing
from fctui.core.dispatcher.sweep_trials import SweepRunner
from fctui.core.runs.tickets import Queue
from fctui.core.sweeps import control
from fctui.core.sweeps.store import Sweep
from fctui.core.trainers.descriptor import trainer_named
from fctui.nes.roms.ines import BUILT_IN_ROM
from tests.morph.support import TINY as TINY_MORPH
from tests.support.waiting import SMALL


@pytest.fixture(autouse=True)
def no_dispatcher(monkeypatch):
    monkeypatch.setattr(queueing, "ensure_dispatcher", lambda _: None)


@pytest.fixture
def trials_after_a_move(runs_dir, monkeypatch):
    """Moves the sweep `s` before it has begun, and queues its trials from there. Returns their configs."""

    def move_and_queue():
        control.stop_sweep(Sweep(runs_dir, "s"))
        Path("elsewhere").mkdir()
        sweep = Sweep(runs_dir.rename(Path("elsewhere/moved").absolute()), "s")
        monkeypatch.chdir("elsewhere")
        control.resume_sweep(sweep)
        SweepRunner(Queue.of(sweep.runs_dir)).poll()
        record = sweep.read()
        assert [trial.cause for trial in record.trials if trial.cause] == []
        return [run.config() for trial in record.trials for run in sweep.runs_of(record.spec, trial).values()]

    return move_and_queue


def test_a_sweep_outlives_the_run_that_it_starts_from(fctui, runs_dir, trials_after_a_move):
    fctui("train", "--name", "parent", *SMALL)
    checkpoint = max(trainer_named("nes").checkpoints(runs_dir / "parent"), key=lambda file: file.timesteps)
    fctui("sweep", "--seeds", 2, "--name", "s", "--set", f"init-from={checkpoint.path}")
    fctui("runs", "delete", "parent", "--yes")
    assert [config.parent_timesteps for config in trials_after_a_move()] == [256, 256]


@pytest.mark.slow
def test_a_sweeps_teachers_move_with_it(fctui, trials_after_a_move):
    fctui("campaign", "--name", "c", "--no-guided", "--level", "1-1", *SMALL)
    fctui("sweep", "--seeds", 2, "--name", "s", "--set", "teachers=c")
    assert [config.facts["taught_levels"] for config in trials_after_a_move()] == [["1-1"], ["1-1"]]


@pytest.mark.slow
def test_a_sweeps_frozen_opponent_moves_with_it(fctui, trials_after_a_move):
    morph = ("--trainer", "morph")
    fctui("train", *morph, "--name", "a", "--env-name=run-to-goal-ants", "--total-timesteps=16", *TINY_MORPH)
    settings = ("--set=env-name=run-to-goal-ants", "--set=frozen-agents=1=runs/a")
    fctui("sweep", *morph, "--seeds", 2, "--name", "s", *settings)
    assert {config.settings["frozen_agents"] for config in trials_after_a_move()} == {
        f"1={Path('moved/a').absolute()}"
    }


def test_varied_paths_are_relative_to_where_the_sweep_was_started(fctui, trials_after_a_move):
    roms = [Path(shutil.copy(BUILT_IN_ROM, name)).absolute() for name in ("a.nes", "runs.nes")]
    fctui("sweep", "--name", "s", "--vary", "rom=a.nes|runs.nes")
    assert [Path(config.settings["rom"]) for config in trials_after_a_move()] == roms
