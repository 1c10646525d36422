"""Real processes: signals, detaching, and the `runs` commands."""

import os
import signal
import subprocess
import sys

import pytest

from fctui.core.launch.campaign import level_results
from fctui.core.runs.checkpoints import find_checkpoint
from fctui.core.runs.folder import Run, list_runs
from fctui.core.runs.tickets import ticket_for
from fctui.nes.checkpoints.format import open_checkpoint
from fctui.nes.checkpoints.names import CHECKPOINTS
from tests.support.waiting import TINY, records, wait_until

pytestmark = pytest.mark.slow

ENDLESS = [str(word) for word in (*TINY, "--total-timesteps", "1e9", "--threads", 1)]


def start(*words):
    return subprocess.Popen([sys.executable, "-m", "fctui", *words], stdout=subprocess.PIPE, text=True)


def has_trained(run):
    return run.exists and run.status().timesteps > 0 and run.status().activity != "starting"


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_first_and_the_same_command_resumes(fctui, runs_dir, number):
    with start("train", *ENDLESS) as trainer:
        (run,) = wait_until(lambda: [run for run in list_runs(runs_dir) if has_trained(run)])
        trainer.send_signal(number)
        assert trainer.wait(60) == 0
    status = run.status()
    assert status.state == "stopped"
    assert (run.path / f"ppo_agent_{status.timesteps}_steps.zip").exists()
    assert (run.path / "best_agent.zip").exists()

    again = ("train", *ENDLESS, "--time-limit", 0.5)
    if number == signal.SIGINT:
        assert (
            f"Resumed run {run.name} from step {status.timesteps}" in fctui(*again, "--log-dir", runs_dir).out
        )
    else:
        assert "New run" in fctui(*again, "--new").out
        assert run.status() == status


@pytest.mark.slow
def test_a_detached_run_is_paused_killed_resumed_stopped_and_deleted(fctui, runs_dir):
    run = Run(runs_dir / "a")
    assert "detached" in fctui("train", *ENDLESS, "--name", "a", "--detach").out
    assert "already running" in fctui("train", "--name", "a", code=2).err
    wait_until(lambda: has_trained(run))

    paused = fctui("runs", "pause", "a", "--json").json
    assert paused["state"] == "paused"
    assert "still paused" in fctui("runs", "wait", "a", "--timeout", 0.7, code=1).err
    assert run.status().timesteps == paused["timesteps"]
    fctui("runs", "resume", "a")
    wait_until(lambda: run.status().timesteps > paused["timesteps"])

    (listed,) = fctui("runs", "list", "--json").json
    assert (
        listed.items() >= {"name": "a", "path": str(run.path), "trainer": "nes", "state": "running"}.items()
    )
    os.kill(listed["pid"], signal.SIGKILL)
    assert "lost" in fctui("runs", "wait", "a", code=1).err
    saved = find_checkpoint(CHECKPOINTS.listed, run.path, "latest", open_checkpoint).card.timesteps
    assert saved >= paused["timesteps"]

    fctui("runs", "resume", "a")
    wait_until(lambda: has_trained(run))
    assert fctui("runs", "stop", "a", "--json").json["state"] == "stopped"
    resumed = [event for event in records(run.event_log) if event["event"] == "resumed"]
    assert [event["timesteps"] for event in resumed] == [saved]

    assert "--yes" in fctui("runs", "delete", "a", code=2).err
    fctui("runs", "delete", "a", "--yes")
    assert not run.path.exists()


@pytest.mark.slow
def test_a_finished_run_is_extended(fctui):
    fctui("train", *TINY, "--name", "a")
    fctui("runs", "resume", "a", "--total-timesteps", 512)
    assert (
        fctui("runs", "wait", "a", "--json").json.items() >= {"state": "finished", "timesteps": 512}.items()
    )


@pytest.mark.slow
def test_a_campaign_is_stopped_and_goes_on_where_it_left_off(fctui, runs_dir):
    command = ("campaign", *ENDLESS, "--name", "c")
    first, second = Run(runs_dir / "c-1-1"), Run(runs_dir / "c-1-2")
    with start(*command, "--level", "1-1", "--time-limit", "0.1") as campaign:
        assert campaign.wait(90) == 0
    done = first.status()
    fctui(*command, "--level", "1-2,1-3", "--time-limit", 600, "--detach")
    assert list(fctui("runs", "stop", "c", "--json").json) == [second.name]
    assert fctui("runs", "resume", "c", "--json").json[second.name]["state"] != "stopped"
    wait_until(lambda: has_trained(second))
    fctui("runs", "stop", second.name)
    assert fctui("runs", "wait", "c", "--json").json[second.name]["state"] == "stopped"
    assert "campaign is stopped" in (runs_dir / "c.log").read_text()
    assert not (runs_dir / "c-1-3").exists()

    results = fctui(*command, "--time-limit", 1, "--json")
    assert [(level["level"], level["state"]) for level in results.json] == [
        (f"1-{n}", "finished") for n in (1, 2, 3)
    ]
    assert "Resumed run c-1-2" in results.err
    assert first.status() == done


@pytest.mark.slow
def test_a_queued_campaigns_levels_keep_their_time_limit_and_resume_beside_a_live_one(
    fctui, runs_dir, one_core
):
    flags = (*TINY, "--total-timesteps", "1G", "--threads", 1, "--no-guided", "--time-limit", 777)
    fctui("campaign", "--name", "c", *flags, "--queue")
    waiting = Run(runs_dir / "c-1-3")
    assert [result.live for result in level_results(waiting).values()][1:] == [False, False]
    assert "already" in fctui("runs", "resume", "c", code=2).err
    for resumed in ("c-1-3", "c"):
        fctui("runs", "stop", "c-1-3")
        fctui("runs", "resume", resumed)
        assert ticket_for(waiting.path, waiting.status().ticket).time_limit == 777
    fctui("runs", "stop", "c")
    assert {run.status().state for run in list_runs(runs_dir)} == {"stopped"}
