"""What was stored with NTSC timing keeps it, though its dump is European."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from fctui.core.base.files import write_json
from fctui.core.launch.plan import plan_start
from fctui.core.runs.folder import list_runs
from fctui.core.trainers.descriptor import trainer_named
from fctui.nes.checkpoints.format import checkpoint_of
from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.game_setup import set_up
from fctui.nes.settings import EnvSettings

pytestmark = pytest.mark.slow

NES = trainer_named("nes")
SMALL = {"threads": 1, "num_envs": 2, "n_steps": 8, "max_episode_steps": 5, "eval_episodes": 1}


def test_a_stopped_ntsc_run_resumes_and_replays_as_it_was(fctui, runs_dir, mario):
    values = SMALL | {"rom": mario, "total_timesteps": 16}
    flags = [word for name, value in values.items() for word in (NES.fields[name].flag, value)]
    fctui("train", *flags, "--timing", "ntsc")
    (run,) = list_runs(runs_dir)
    status = run.status()
    status.state = "stopped"
    write_json(run.status_file, status)

    def plan(**more):
        started = plan_start(NES, values | more, runs_dir, name=more.get("timing") and run.name)
        return started.run.path == run.path, started.prepared.settings["timing"]

    assert plan() == (False, "pal")
    assert plan(timing="auto") == (True, "ntsc")
    config = run.config()
    del config.command["format"]  # as it was stored when `auto` meant NTSC for this dump
    write_json(run.config_file, config)
    assert plan() == (True, "ntsc")
    assert checkpoint_of(run.path).game().settings.timing == "ntsc"


@pytest.mark.parametrize("timing", ["ntsc", "pal"])
def test_a_new_run_takes_the_timing_of_the_play_that_it_restarts_from(runs_dir, mario, timing):
    with closing(BatchEnv(set_up(EnvSettings(rom=mario, timing=timing)), 1)) as env:
        env.restart()
        for _ in range(10):
            env.step(np.array([1]))
        write_json(Path("a.play"), env.recording(0))
    assert NES.prepare({"rom": mario, "restart_points": "a.play"}, None).settings["timing"] == timing
