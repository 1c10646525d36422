"""Only what this user queued is started, as they queued it, and their queues share the machine."""

import os
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace

from fctui.core.base import user_state
from fctui.core.base.errors import LOW_DISK
from fctui.core.base.files import write_json
from fctui.core.cluster.preflight import recorded_cluster
from fctui.core.control import jobs, queueing
from fctui.core.dispatcher.sweep_trials import SweepRunner
from fctui.core.launch import start
from fctui.core.launch.plan import plan_start
from fctui.core.runs.folder import Run
from fctui.core.runs.tickets import Queue, Ticket, write_ticket
from fctui.core.sweeps import control
from fctui.core.sweeps.spec import read_spec
from fctui.core.sweeps.store import Record, Sweep, Trial
from fctui.core.trainers.resources import Needs
from tests.support.queues import training
from tests.support.waiting import wait_until


@contextmanager
def as_someone_else(tmp_path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path / "their-state"))
        yield


@pytest.fixture
def left_by_another(runs_dir, toy_trainer, tmp_path):
    def queue_run(name, queue, cluster=None, **where):
        with as_someone_else(tmp_path), queue.locked():
            plan = plan_start(toy_trainer, {"total_timesteps": 10}, runs_dir, **where or {"name": name})
            ticket = Ticket(run=str(plan.run.path), order=0, needs=Needs(), time_limit=500, cluster=cluster)
            write_ticket(path := queue.folder / f"{name}.json", ticket)
            start.record_queued(plan, start.next_start(plan), path, ticket)
        return plan.run

    return queue_run


@pytest.mark.slow
def test_the_tickets_of_others_wait_for_the_user(left_by_another, add, fctui, runs_dir, tmp_path):
    released = left_by_another("released", Queue(runs_dir / ".queue" / os.uname().nodename))
    forged = left_by_another("forged", Queue.of(runs_dir))
    outside = left_by_another("outside", Queue.of(runs_dir), log_dir=tmp_path / "outside")
    assert jobs.wait(add("mine", 10), 60).state == "finished"
    refusal = fctui("queue", "resume", code=1).err
    wait_until(lambda: not Queue.of(runs_dir).is_served)
    assert not any(run.episode_log.exists() for run in (released, forged, outside))
    for name in ("released", "forged"):
        assert f"`fctui runs resume {name}` starts it" in refusal
        assert f"waits for you: `fctui runs resume {name}` starts it" in fctui("queue").out

    fctui("runs", "resume", "released")
    assert fctui("queue", "resume", "--all", "--json").json["runs"] == ["forged"]
    assert [jobs.wait(run, 60).state for run in (released, forged)] == ["finished"] * 2
    wait_until(lambda: [each.run for each in Queue.of(runs_dir).listing()] == [str(outside.path)])


def test_a_cluster_that_a_folder_names_gets_no_token(left_by_another, fctui, runs_dir):
    address = "http://127.0.0.1:1"
    left_by_another("theirs", Queue.of(runs_dir), address)
    (runs_dir / ".queue" / ".clusters").mkdir()
    assert not recorded_cluster(runs_dir, address)
    assert f"--name theirs --cluster {address}" in fctui("runs", "resume", "theirs", code=2).err
    fctui("queue", "cancel", "theirs")
    assert Queue.of(runs_dir).listing() == []


@pytest.mark.slow
def test_the_sweep_of_another_waits_for_the_user(fctui, runs_dir, hill):
    sweep, spec = Sweep(runs_dir, "s"), read_spec({"trainer": "hill", "seeds": 2})
    with sweep.locked(), (queue := Queue.of(runs_dir)).locked():
        sweep.write(Record(spec=spec, created=1, trials=[Trial(number=1, values={})]))
        sweep.assign_to(queue)
    SweepRunner(queue).poll()
    for words, code in ((("sweep", "list"), 0), (("sweep", "show"), 0), (("queue", "resume"), 1)):
        assert "`fctui sweep resume s` starts it" in fctui(*words, code=code).err
    assert not (runs_dir / "s-s0").exists()
    assert fctui("sweep", "resume", "s", "--wait", "--json").json["state"] == "finished"


@pytest.fixture
def plugin_sweep(fctui, runs_dir, monkeypatch):
    """Its runs are queued, and no dispatcher starts them."""
    monkeypatch.setattr(queueing, "ensure_dispatcher", lambda _: None)
    Path("p.py").write_text("def reward(*_): return 1\n")
    fctui("sweep", "--seeds", 2, "--name", "s", "--set", "plugin=p.py")
    SweepRunner(Queue.of(runs_dir)).poll()
    return Sweep(runs_dir, "s")


def test_a_resumed_sweep_keeps_its_plugin_for_its_own_user_only(plugin_sweep, fctui, runs_dir, tmp_path):
    fctui("sweep", "stop")
    with as_someone_else(tmp_path):
        assert "give --set plugin=" in fctui("sweep", "resume", code=2).err
    fctui("sweep", "resume")
    run = Run(runs_dir / "s-s1")
    assert (run.stored_status().state, run.config().settings["plugin"]) == ("queued", str(tmp_path / "p.py"))


def test_a_sweep_that_is_edited_is_driven_no_further(plugin_sweep, runs_dir):
    record = plugin_sweep.read()
    record.spec.seeds.append(7)
    plugin_sweep.write(record)
    SweepRunner(Queue.of(runs_dir)).poll()
    assert plugin_sweep.waits_for_user() and not (runs_dir / "s-s7").exists()


def test_a_full_disk_stops_a_sweep_and_prunes_no_trial(plugin_sweep, runs_dir):
    run = Run(runs_dir / "s-s0")
    write_json(run.status_file, replace(run.stored_status(), state="stopped", activity=LOW_DISK))
    SweepRunner(Queue.of(runs_dir)).poll()
    record = plugin_sweep.read()
    assert (record.state, record.why, record.trials[0].state) == ("stopped", LOW_DISK, "running")
    assert control.resume_everything(runs_dir)[1] == [plugin_sweep]
    assert run.stored_status().state == "queued"


@pytest.mark.slow
def test_a_run_gets_the_environment_of_its_own_command(add, runs_dir, one_core, monkeypatch, tmp_path):
    monkeypatch.setenv("FIRST_SECRET", "s3cret")
    first = add("first")
    monkeypatch.delenv("FIRST_SECRET")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "MIG-b")
    monkeypatch.setenv("NOT_TEXT", "\udcff")
    monkeypatch.chdir(runs_dir)
    second = add("second")
    jobs.stop(first)
    process = psutil.Process(wait_until(lambda: training(second)).pid)
    assert "FIRST_SECRET" not in process.environ()
    assert (process.environ()["CUDA_VISIBLE_DEVICES"], process.cwd()) == ("MIG-b", str(runs_dir))
    jobs.stop(second)
    wait_until(lambda: "s3cret" not in str(user_state.recall_all(f"queued-{os.uname().nodename}", dict)))


@pytest.mark.slow
def test_two_runs_directories_share_the_machine_in_turn(add, toy_trainer, one_core, tmp_path):
    first, other_dir = add("first"), tmp_path / "other"
    wait_until(lambda: training(first))
    other = queueing.enqueue(plan_start(toy_trainer, {"total_timesteps": 10}, other_dir, name="a"), other_dir)
    add("later")  # it never ends, so `other` must start before it
    wait_until(lambda: other.status().activity == "waits for 1 core")
    jobs.stop(first)
    assert jobs.wait(other, 60).state == "finished"
