"""The queue when its dispatcher, its disk, its folder or its machine is not as it was."""

import errno
import os
import shutil
import sys
import time
from contextlib import contextmanager

import pytest
from msgspec.structs import replace

from fctui.core.base import files
from fctui.core.base.errors import InputError
from fctui.core.cluster.client import Job
from fctui.core.cluster.preflight import ClusterInfo, Node
from fctui.core.control import jobs, queueing
from fctui.core.dispatcher.cluster_jobs import ClusterJobs
from fctui.core.dispatcher.main import dispatch
from fctui.core.launch import start
from fctui.core.launch.plan import plan_resume, plan_start
from fctui.core.runs import attempts, submissions, tickets
from fctui.core.runs import folder as run_module
from fctui.core.runs.tickets import Grant, Queue, Ticket, write_ticket
from fctui.core.trainers.resources import GIB, Needs
from fctui.core.trainers.user_config import Cluster
from tests.support.queues import dispatchers
from tests.support.waiting import wait_until


@pytest.fixture
def ticketed(runs_dir, toy_trainer):
    """Queues a run without waking a dispatcher."""

    def queue_run(name, queue=None, **details):
        plan = plan_start(toy_trainer, {"total_timesteps": 10}, runs_dir, name=name)
        with (queue := queue or Queue.of(runs_dir)).locked():
            details = {"order": queue.next_order(), "needs": Needs(memory=0)} | details
            ticket = Ticket(run=str(plan.run.path), **details)
            write_ticket(path := queue.folder / f"{name}.json", ticket)
            submissions.record(path, ticket.subject)
            start.record_queued(plan, start.next_start(plan), path, ticket)
        return plan.run

    return queue_run


@pytest.fixture
def elsewhere(runs_dir):
    """The queue of another machine, whose dispatcher lives."""
    with (queue := Queue(runs_dir / ".queue" / "another.host")).locked():
        queue.dispatcher_file.touch()
    yield queue
    queue.dispatcher_file.unlink()


@pytest.mark.slow
def test_one_lost_run_is_resumed_and_wakes_the_queue(ticketed, fctui, runs_dir, one_core):
    a, b = ticketed("a"), ticketed("b", held=True)
    ticketed("c", held=True)
    fctui("runs", "resume", "b")
    assert [jobs.wait(run, 60).state for run in (a, b)] == ["finished"] * 2
    wait_until(lambda: [each["name"] for each in fctui("queue", "--json").json] == ["c"])


def test_a_run_that_two_have_queued_again_troubles_neither(add, runs_dir):
    queueing.enqueue_again(run := add("a"), {}, runs_dir, None, None)
    assert [ticket.run for ticket in Queue.of(runs_dir).listing()] == [str(run.path)]


def test_a_run_that_is_cancelled_as_we_look_never_seems_lost(ticketed, elsewhere, monkeypatch):
    run = ticketed("a", elsewhere)

    def cancelled_first(*arguments):
        monkeypatch.setattr(run_module, "ticket_for", tickets.ticket_for)
        queueing.cancel(run)
        return tickets.ticket_for(*arguments)

    monkeypatch.setattr(run_module, "ticket_for", cancelled_first)
    assert run.status().state == "stopped"


@pytest.mark.slow
def test_the_queue_of_a_machine_that_has_gone_is_taken_over(ticketed, elsewhere, fctui):
    run = ticketed("a", elsewhere)
    assert run.status().state == "queued"
    os.utime(elsewhere.dispatcher_file, (0, 0))
    assert run.status().state == "lost"
    assert fctui("queue", "resume", "--json").json["runs"] == ["a"]
    assert jobs.wait(run, 60).state == "finished"


@pytest.mark.slow
def test_a_full_disk_costs_no_ticket(ticketed, runs_dir, monkeypatch):
    @contextmanager
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")
        yield

    queue, died = Queue.of(runs_dir), Grant(attempt=1, time=0, elapsed=0)
    runs = ticketed("died", grant=died), ticketed("waits")
    with monkeypatch.context() as patch:
        patch.setattr(files, "replacing", full)
        for path, ticket in queue.tickets().items():
            with pytest.raises(OSError, match="No space"):
                dispatch({path: ticket})
    assert len(queue.tickets()) == 2
    queueing.resume_all(runs_dir)
    assert [jobs.wait(run, 60).state for run in runs] == ["finished"] * 2


@pytest.mark.slow
@pytest.mark.parametrize("needs", [Needs(cores=9999), Needs(memory=1 << 60)])
def test_a_run_that_the_queue_cannot_make_room_for_blocks_no_other(ticketed, add, needs):
    large = ticketed("large", needs=needs)
    assert jobs.wait(add("small", 10), 60).state == "finished"
    assert "others may pass" in large.status().activity


@pytest.mark.slow
def test_a_mistake_in_the_config_is_shown_and_only_delays(ticketed, runs_dir, user_config_file):
    run = ticketed("a")
    user_config_file.write_text("[queue]\ncorse = 1")
    queueing.resume_all(runs_dir)
    wait_until(lambda: "corse" in run.status().activity)
    user_config_file.write_text("")
    assert jobs.wait(run, 60).state == "finished"


def test_a_run_whose_config_gains_a_plugin_while_it_waits_is_not_started(ticketed, runs_dir):
    run = ticketed("edited")
    config = replace(run.config(), trainer="nes", settings={"plugin": "/theirs/p.py"})
    files.write_json(run.config_file, config)
    dispatch(Queue.of(runs_dir).tickets())
    status = run.status()
    assert status.state == "failed" and "If you trust it, give --plugin /theirs/p.py" in status.cause
    assert attempts.latest(run.path) == 0 and Queue.of(runs_dir).tickets() == {}


@pytest.mark.slow
def test_tickets_that_have_lost_their_runs_keep_no_dispatcher_alive(ticketed, runs_dir):
    jobs.delete(ticketed("deleted", held=True, cluster="http://127.0.0.1:1"))
    jobs.wait(jobs.launch(plan_resume(ticketed("launched", held=True), {})), 60)
    queueing.resume_all(runs_dir)
    wait_until(lambda: not Queue.of(runs_dir).is_served)
    assert Queue.of(runs_dir).tickets() == {}


def test_a_dispatcher_leaves_a_runs_directory_that_replaces_its_own(ticketed, runs_dir):
    ticketed("a", held=True)
    queueing.resume_all(runs_dir)
    (dispatcher,) = wait_until(lambda: dispatchers(runs_dir))
    shutil.copy(Queue.of(runs_dir).dispatcher_file, runs_dir / "new")
    (runs_dir / "new").replace(Queue.of(runs_dir).dispatcher_file)
    wait_until(lambda: not dispatcher.is_running())


@pytest.mark.slow
def test_a_moved_runs_directory_goes_on_after_one_command(ticketed, fctui, runs_dir):
    ticketed("a")
    moved = runs_dir.rename(runs_dir.with_name("moved"))
    fctui("queue", "resume", "--runs-dir", moved)
    assert fctui("runs", "wait", "a", "--runs-dir", moved, "--json").json["state"] == "finished"
    wait_until(lambda: not Queue.of(moved).is_served)
    assert not runs_dir.exists()


def test_an_alert_command_may_use_the_queue(ticketed, runs_dir, user_config_file, tmp_path):
    mutex, done = Queue.of(runs_dir).folder / "mutex", tmp_path / "done"
    script = f"import fcntl; fcntl.flock(m := open('{mutex}'), fcntl.LOCK_EX); open('{done}', 'w')"
    user_config_file.write_text(f'[alerts]\ncommand = ["{sys.executable}", "-c", "{script}"]')
    ticketed("doomed", grant=Grant(attempt=1, time=0, elapsed=0), retries=9)
    queueing.resume_all(runs_dir)
    wait_until(done.exists)


@pytest.mark.slow
def test_a_run_kept_elsewhere_returns_to_the_same_queue(runs_dir, toy_trainer, tmp_path):
    plan = plan_start(toy_trainer, {"total_timesteps": 10}, runs_dir, log_dir=tmp_path / "other" / "a")
    status = jobs.wait(queueing.enqueue(plan, runs_dir), 60)
    assert queueing.queue_to_resume_in(plan.run, status, runs_dir) == (runs_dir, None)


def test_a_run_that_fails_on_a_cluster_has_not_ended_until_its_job_is_checked(ticketed, elsewhere):
    run = ticketed("a", elsewhere, cluster="http://127.0.0.1:1")
    start.record_end(run, "failed", "a rank went away")
    assert queueing.may_be_requeued(run, run.status())
    (elsewhere.folder / "a.json").unlink()
    assert not queueing.may_be_requeued(run, run.status())


def test_a_job_that_succeeded_is_not_run_again_because_the_disk_lags(ticketed, elsewhere, monkeypatch):
    class Answers:
        def job(self, _):
            return Job("SUCCEEDED")

    run = ticketed("a", elsewhere, cluster="lab", grant=Grant(job="j", attempt=1, time=0, elapsed=0))
    start.begin_queued(run, 1).release()
    files.write_json(run.status_file, replace(run.stored_status(), heartbeat=time.time() - 20))
    with monkeypatch.context() as patch:
        patch.setattr(attempts, "is_alive", lambda *_: None)  # as for a process on another host
        patch.setattr(ClusterJobs, "_client", lambda *_: Answers())
        ClusterJobs(elsewhere).poll()
    assert attempts.latest(run.path) == 1


def test_ranks_that_a_cluster_has_no_gpus_for_are_refused():
    cluster = ClusterInfo(Cluster("lab"), 0, [Node("a", 32, 64 * GIB, 2, True)])
    with pytest.raises(InputError, match="has GPUs for 2"):
        cluster.fitted(Needs(gpus=1, exact_gpus=True, ranks=4))
