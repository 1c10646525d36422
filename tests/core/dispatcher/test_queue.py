"""The queue with a real dispatcher, on the toy trainer."""

import os
import shutil
import signal
from pathlib import Path

import psutil
import pytest

from fctui.core.base.errors import InputError
from fctui.core.base.machine import usable_cpus
from fctui.core.control import jobs, queueing
from fctui.core.launch.plan import plan_start
from fctui.core.runs.folder import Run
from fctui.core.runs.tickets import Queue
from tests.support.queues import end_soon, kill_dispatcher, training
from tests.support.snapshots import assert_snapshot
from tests.support.user import asynchronous, cockpit
from tests.support.waiting import records, wait_until

pytestmark = pytest.mark.slow


def spells(run):
    """When each of its processes began to train, and when it last wrote."""
    events, episodes = records(run.event_log), records(run.episode_log)
    for begun in (event for event in events if event["event"] in ("started", "resumed")):
        own = [each["time"] for each in (*events, *episodes) if each["attempt"] == begun["attempt"]]
        yield begun["time"], max(own)


@asynchronous
async def test_twelve_runs_keep_the_limit_and_finish_without_the_cockpit_and_despite_a_kill(
    add, runs_dir, user_config_file
):
    user_config_file.write_text("[queue]\ncores = 2")
    limit = min(2, usable_cpus())
    victim, runs = add("victim"), [add(f"r{n}", 200) for n in range(11)]
    async with cockpit(runs_dir) as user:
        await user.press("Q")
        await user.sees("victim", "queued")
        await user.until(lambda: training(victim) and '"started"' in victim.event_log.read_text())
        pid = victim.status().pid
        assert len(os.sched_getaffinity(pid)) == 1
        assert psutil.Process(pid).environ()["OMP_NUM_THREADS"] == "1"
        os.kill(pid, signal.SIGKILL)
        await user.until(lambda: training(victim) and victim.status().pid != pid)
        end_soon(victim, 1000)
        await user.until(lambda: runs[2].status().state == "finished")
    assert [jobs.wait(run, 120).state for run in (victim, *runs)] == ["finished"] * 12

    times = [spell for run in (victim, *runs) for spell in spells(run)]
    assert len(times) == 13
    assert max(sum(begin <= moment <= end for begin, end in times) for moment, _ in times) == limit
    wait_until(lambda: not Queue.of(runs_dir).is_served)
    assert Queue.of(runs_dir).tickets() == {}


def test_the_line_is_reordered_held_and_cancelled_by_commands(add, fctui, one_core):
    first, a, b, c, d = add("first"), *(add(name, 10) for name in "abcd")
    wait_until(lambda: training(first) and a.status().activity == "waits for 1 core")

    def order(*words):
        return "".join(entry["name"] for entry in fctui("queue", *words, "--json").json[1:])

    assert order("move", "d", "first") == "dabc"
    assert order("move", "a", "down") == "dbac"
    assert order("move", "d", "down", "--by", 2) == "badc"
    assert order("move", "b", "last") == "adcb"
    assert order("cancel", "d") == "acb"
    fctui("queue", "hold", "a")
    assert "not queued" in fctui("queue", "hold", "first", code=2).err
    assert "is queued" in fctui("runs", "set", "b", "total-timesteps=50", code=2).err
    with pytest.raises(InputError, match="already queued"):
        add("b")
    fctui("runs", "stop", "first")
    assert jobs.wait(b, 60).state == "finished"
    assert next(spells(c))[1] < next(spells(b))[0]
    assert (a.status().state, a.status().activity) == ("queued", "held back")
    assert (d.status().state, d.episode_log.exists()) == ("stopped", False)

    fctui("runs", "resume", "first")
    wait_until(lambda: training(first))
    fctui("queue", "release", "a")
    assert fctui("runs", "resume", "d", "--json").json["state"] == "queued"
    fctui("runs", "stop", "first")
    assert [jobs.wait(run, 60).state for run in (a, d)] == ["finished"] * 2


@asynchronous
async def test_the_line_is_reordered_held_and_cancelled_by_keys(add, runs_dir, one_core):
    async with cockpit(runs_dir) as user:
        await user.press("Q")
        await assert_snapshot(user, "queue_empty")
        _, a, b, c = map(add, ("first", "a", "b", "c"))
        await user.sees("1 started, 3 waiting")
        await user.press("end", "K", "K", "p")
        await user.sees("held back")
        await assert_snapshot(user, "queue")
        await user.press("down", "s")
        await user.sees("1 started, 2 waiting")
    assert [run.status().state for run in (a, b, c)] == ["stopped", "queued", "queued"]


def test_after_a_reboot_one_command_resumes_all_that_was_cut_off(add, fctui, runs_dir, one_core, toy_trainer):
    running, waiting = add("running", time_limit=500), add("waiting", 10)
    unqueued, by_hand = (jobs.launch(plan_start(toy_trainer, {}, runs_dir, name=name), 400) for name in "uv")
    wait_until(lambda: all(map(training, (running, unqueued, by_hand))))
    fctui("runs", "stop", "v")
    kill_dispatcher(runs_dir)
    os.kill(running.status().pid, signal.SIGKILL)
    os.kill(unqueued.status().pid, signal.SIGTERM)
    wait_until(
        lambda: [run.status().state for run in (running, waiting, unqueued)] == ["lost", "lost", "stopped"]
    )
    assert "fctui queue resume" in waiting.status().cause

    assert sorted(fctui("queue", "resume", "--json").json["runs"]) == ["running", "u", "waiting"]
    wait_until(lambda: training(running))
    limits = {Path(each["run"]).name: each["time_limit"] for each in fctui("queue", "--json").json}
    assert limits == {"running": pytest.approx(470, abs=30), "waiting": None, "u": pytest.approx(370, abs=30)}
    assert by_hand.status().state == "stopped"


def test_a_run_that_keeps_dying_is_given_up(add):
    run, killed = add("doomed"), set()
    for _ in range(4):
        pid = wait_until(lambda: (status := training(run)) and status.pid not in killed and status.pid)
        killed.add(pid)
        os.kill(pid, signal.SIGKILL)
    assert "4 times with no new checkpoint" in jobs.wait(run, 60).cause


def test_a_copy_of_a_queued_run_has_no_hold_on_the_original(add, runs_dir, one_core):
    add("first")
    original = add("original")
    copy = Run(shutil.copytree(original.path, runs_dir / "copy"))
    assert copy.status().state == "lost"
    with pytest.raises(InputError):
        queueing.cancel(copy)
    assert original.status().state == "queued"


def test_a_real_run_is_queued_and_one_that_could_never_start_is_refused(fctui, runs_dir, one_core):
    assert (
        "needs 2 cores, but this machine's queue has 1"
        in fctui("train", "--queue", "--threads", 2, code=2).err
    )
    assert not runs_dir.exists()
    assert "needs 1 core" in fctui("train", "--queue", "--total-timesteps", 2048, "--name", "a").out
    assert fctui("runs", "wait", "a", "--json").json["state"] == "finished"
