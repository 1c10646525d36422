import json
import time

import pytest

from fctui.core.base.errors import InputError
from fctui.core.control import jobs
from fctui.core.launch import start
from fctui.core.launch.plan import plan_start
from fctui.core.runs import requests
from fctui.core.runs.folder import REMOTE_SILENCE_SECONDS
from fctui.core.worker.session import EvictedError, Session
from fctui.nes.descriptor import TRAINER
from tests.support.waiting import episode_line, records, wait_until


@pytest.fixture
def plan(tmp_path):
    return plan_start(TRAINER, {}, tmp_path, name="a")


def test_a_run_is_alive_as_long_as_its_lock_is_held(plan):
    attempt = start.begin(plan)
    assert plan.run.status().state == "running"
    with pytest.raises(InputError, match="just started by another"):
        start.begin(plan)
    with pytest.raises(InputError, match="stop it before"):
        jobs.delete(plan.run)
    attempt.release()
    assert plan.run.status().state == "lost"
    assert json.loads(plan.run.status_file.read_text())["state"] == "running"


def test_a_run_on_another_host_is_judged_by_its_heartbeat(plan):
    start.begin(plan).release()
    (plan.run.path / "attempts/0001.json").write_text('{"host": "elsewhere"}')
    assert plan.run.status().state == "running"
    old = time.time() - 2 * REMOTE_SILENCE_SECONDS
    plan.run.status_file.write_text(json.dumps({"state": "running", "attempt": 1, "heartbeat": old}))
    assert plan.run.status().state == "lost"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"oom_kills": -1}, "has run out of memory"), ({"boot_id": "earlier"}, "machine was restarted")],
)
def test_a_lost_run_blames_the_kernel_or_a_restart_where_there_was_one(plan, changes, cause):
    start.begin(plan).release()
    assert cause not in plan.run.status().cause
    file = plan.run.path / "attempts/0001.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))
    assert cause in plan.run.status().cause


def test_a_writer_that_only_seemed_dead_writes_no_more(plan):
    session = Session(attempt := start.begin(plan))
    wait_until(lambda: plan.run.stored_status().pid)  # its first heartbeat
    start.record_requeued(plan.run, "its node fell silent")
    wait_until(lambda: session._write_error)  # else the heartbeat may be between its check and its flush
    status = plan.run.status_file.read_text()
    session.log_episode(json.loads(episode_line()))
    with pytest.raises(EvictedError):
        session.keep_going()
    session.close("failed", "superseded")
    attempt.release()
    assert (plan.run.episode_log.read_text(), plan.run.status_file.read_text()) == ("", status)


def test_requests_are_answered_in_the_event_log(plan):
    session = Session(attempt := start.begin(plan))
    requests.send(plan.run, "set", {"total_timesteps": "5M"})
    requests.send(plan.run, "set", {"frame_skip": 2})
    (plan.run.requests / "9-stale.json").write_text('{"kind": "stop", "attempt": 0}')
    assert session.keep_going()
    session.close("stopped", "")
    attempt.release()
    refusals = [event["why"] for event in records(plan.run.event_log) if event["event"] == "request_refused"]
    assert refusals == ["--frame-skip cannot change while the run is going", "meant for an earlier attempt"]
    assert plan.run.config().settings["total_timesteps"] == plan.run.status().total_timesteps == 5_000_000


def test_ids_go_on_after_a_killed_writers_half_line(plan):
    attempt = start.begin(plan)
    plan.run.episode_log.write_text(episode_line(id=41) + '{"id": 42, "le')
    session = Session(attempt)
    session.log_episode(json.loads(episode_line()))
    session.close("stopped", "")
    attempt.release()
    assert json.loads(plan.run.episode_log.read_text().splitlines()[2])["id"] == 42


def test_a_folder_from_a_newer_version_says_so(plan):
    start.begin(plan).release()
    plan.run.config_file.write_text('{"format": 99}')
    with pytest.raises(InputError, match="newer fctui"):
        plan.run.config()
