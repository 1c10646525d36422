"""After each fault the state is true, the cause is named, and a resume works.

`Trainee.ended` checks that no orphan, no traceback and no hidden cursor is left.
"""

import csv
import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path

import pytest

from benchmarks.runs.audit import Audit, is_saving, records_in, until
from fctui.core.analysis.history import History
from fctui.core.analysis.run_events import RunEventLog
from fctui.core.base.errors import InputError
from fctui.core.base.files import leftovers
from fctui.core.control import jobs
from fctui.core.control.evaluation import checkpoints_of
from fctui.core.runs import alerts, attempts
from fctui.core.runs.folder import Run
from tests.faults import trainee
from tests.faults.trainee import FORKS, TRAINERS, Trainee

pytestmark = pytest.mark.slow

each_trainer = pytest.mark.parametrize("trainer", TRAINERS)


@pytest.fixture
def start(runs_dir):
    started = []

    def command(trainer, *flags, within=runs_dir, **options):
        started.append(Trainee(within, trainer, *flags, **options))
        return started[-1]

    yield command
    for each in started:
        each.dismiss()


@pytest.fixture(scope="module")
def hung_up_runs(tmp_path_factory):
    return tmp_path_factory.mktemp("hung-up")


@pytest.fixture
def stopped_run(start, trainer, hung_up_runs, runs_dir):
    """A copy of a run whose terminal hung up. It is trained once for each trainer."""
    if not (original := hung_up_runs / trainer).exists():
        # SGD is for the test of a loss that is not finite.
        flags = ["--value-optimizer=SGD", "--value-lr=1e-4"] if trainer == "morph" else []
        job = start(trainer, *flags, within=hung_up_runs).under_way()
        job.hang_up()
        assert job.ended() == 0
        job.run.path.rename(original)
    return Run(shutil.copytree(original, runs_dir / "run"))


@pytest.fixture
def small_disk(tmp_path, require):
    """64 MiB, mounted only for one process, through which we reach it."""
    require("unshare")
    script = 'mount -t tmpfs -o size=64m small "$0" && echo mounted && read -r _'
    command = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            (pytest.fail if os.environ.get("CI") else pytest.skip)("user namespaces are turned off")
        yield Path(f"/proc/{holder.pid}/root{tmp_path}")


def failure_of(job):
    """The cause, which the folder and the terminal must agree on."""
    assert job.ended() == 1, job.shown
    status = job.run.status()
    assert (status.state, status.pid) == ("failed", None)
    assert " ".join(status.cause.split()) in job.shown
    return status.cause


def rewrite(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@each_trainer
def test_a_kill_in_the_middle_of_a_save_and_a_reused_pid(start, fctui, trainer):
    job = start(trainer).under_way()

    def frozen_while_saving():
        if is_saving(job.run):
            os.kill(job.pid, signal.SIGSTOP)
            time.sleep(0.05)
            if is_saving(job.run):
                return True
            os.kill(job.pid, signal.SIGCONT)
        return False

    until(frozen_while_saving, pause=0.0002)
    audit = Audit(job.run)
    job.kill()
    audit.check()
    status = job.run.status()
    assert (status.state, status.pid, bool(leftovers(job.run.path))) == ("lost", None, True)
    assert "was killed" in status.cause

    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        for name in ("status.json", "attempts/0001.json"):
            rewrite(job.run.path / name, pid=bystander.pid)
        (listed,) = fctui("runs", "list", "--json").json
        assert (listed["state"], listed["pid"]) == ("lost", None)
        assert "it is lost" in fctui("runs", "stop", "run", code=2).err
        job.check_resume()
        assert bystander.poll() is None


def test_a_start_that_was_killed_before_it_wrote_its_config_leaves_the_name_free(start, runs_dir):
    (folder := runs_dir / "run").mkdir(parents=True)
    attempts.claim(folder, 1).release()
    (folder / "status.json").write_text('{"state": "running", "attempt": 1}')
    job = start("nes")
    assert job.beginning()["event"] == "started"
    job.stop()


def test_ranks_that_have_not_met_yet_do_not_outlive_a_killed_leader(start):
    job = start("xiangqi", "--gpu-num", 2)
    job.until(lambda: job.run.exists and job.has_child("worker_rank"))
    assert job.kill() == -signal.SIGKILL
    assert job.run.status().state == "lost"


@each_trainer
def test_a_full_disk(start, small_disk, trainer):
    job = start(trainer, within=small_disk).under_way()
    audit = Audit(job.run)
    with (small_disk / "filler").open("wb", buffering=0) as filler:

        def fill():
            with suppress(OSError):
                while filler.write(bytes(1 << 20)):
                    pass

        job.until(lambda: fill() or not job.alive)
        assert "the disk is full" in failure_of(job)
        fill()
    with pytest.raises(InputError, match="No space left"):
        jobs.resume(job.run)
    assert "the disk is full" in job.run.status().cause
    audit.check()
    (small_disk / "filler").unlink()
    job.check_resume()


def test_a_run_saves_and_stops_while_the_disk_has_room(start, small_disk, user_config_file, tmp_path):
    user_config_file.write_text(f"[alerts]\ncommand = 'echo \"$FCTUI_MESSAGE\" > {tmp_path}/alert'")
    prepare = partial(trainee.with_config_in, user_config_file.parents[1])
    job = start("nes", within=small_disk, prepare=prepare).under_way()
    (small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free - (4 << 20)))
    assert job.ended() == 0
    status = job.run.status()
    assert status.state == "stopped" and job.newest_step() == status.timesteps
    assert "the disk is nearly full" in job.shown and "\a" in job.shown
    assert "the disk is nearly full" in (tmp_path / "alert").read_text()
    (small_disk / "filler").unlink()
    job.check_resume()


def test_a_frozen_terminal_holds_up_neither_training_nor_its_end(start):
    job = start("nes", prepare=trainee.with_a_library_that_prints_a_lot).under_way()
    job.press(b"\x13")  # Ctrl-S
    frozen_at = job.run.status()
    job.until(lambda: job.run.status().heartbeat > frozen_at.heartbeat + 1)
    step = job.newest_step()
    job.until(lambda: job.newest_step() > step)
    jobs.stop(job.run)
    until(lambda: not job.alive)
    status = job.run.status()
    assert status.state == "stopped" and job.newest_step() == status.timesteps
    assert "Stopped at step" not in job.shown
    job.press(b"\x11")  # Ctrl-Q
    until(lambda: "Stopped at step" in job.shown)
    assert job.ended() == 0


@each_trainer
def test_a_folder_that_becomes_read_only(start, trainer):
    job = start(trainer, prepare=trainee.without_privileges).under_way()
    job.run.path.chmod(0o555)
    assert "Permission denied" in failure_of(job)
    refused = start(trainer, prepare=trainee.without_privileges)
    assert refused.ended() == 2 and "is read-only for you" in refused.shown
    job.run.path.chmod(0o755)
    job.check_resume()


@each_trainer
def test_a_deleted_folder_stays_deleted(start, trainer):
    job = start(trainer).under_way()
    until(lambda: shutil.rmtree(job.run.path, ignore_errors=True) or not job.run.path.exists())
    assert job.ended() == 1 and "was deleted, moved" in job.shown
    assert not job.run.path.exists()


def test_a_moved_folder_tells_why_it_stopped_and_a_new_run_of_its_name_is_left_alone(start, runs_dir):
    job = start("nes").under_way()
    os.kill(job.pid, signal.SIGSTOP)
    moved = Run(job.run.path.rename(runs_dir / "moved"))
    successor = start("xiangqi").under_way()
    successor.stop()
    status = successor.run.status_file.read_bytes()
    os.kill(job.pid, signal.SIGCONT)
    assert job.ended() == 1
    assert successor.run.status_file.read_bytes() == status and not list(successor.run.path.glob("*.zip"))
    assert moved.status().state == "failed" and "was deleted, moved" in moved.status().cause


@each_trainer
def test_a_damaged_newest_checkpoint_gives_way_and_the_episodes_after_it_are_marked(start, fctui, trainer):
    job = start(trainer).under_way()
    run = job.run
    good = job.until(lambda: next(file.timesteps for file in checkpoints_of(run) if not file.best))
    job.until(lambda: job.newest_step() >= records_in(run.episode_log)[-1]["timesteps"] > good)
    job.stop()
    damaged = [file.path for file in checkpoints_of(run) if file.timesteps > good]
    for path in damaged:
        data = bytearray(path.read_bytes())
        data[len(data) // 2] ^= 1
        path.write_bytes(data)
    before = records_in(run.episode_log)
    undone = [episode["id"] for episode in before if episode["timesteps"] > good]

    again = start(trainer)
    assert again.beginning()["timesteps"] == good
    again.until(lambda: len(records_in(run.episode_log)) > len(before))
    again.stop()
    for path in damaged:
        assert f"{path.name} is damaged" in run.train_log.read_text()
        assert path.with_name(f"{path.name}.damaged").exists()
    after = records_in(run.episode_log)
    assert after[: len(before)] == before and after[len(before)]["resumed_from"] == good
    assert f"undoing episodes {undone[0]} to {undone[-1]}" in RunEventLog(run.event_log).read()[-1].text
    fctui("runs", "export", "run", "--output", "episodes.csv")
    with Path("episodes.csv").open(encoding="utf-8-sig") as file:
        assert [int(row["id"]) for row in csv.DictReader(file) if row["undone"] == "True"] == undone
    (history := History(run.episode_log)).update()
    drawn = [e["id"] for e in after if e["id"] not in undone and e["start"] == "level"]
    assert [episode.id for episode in history.latest(len(after))] == drawn


@pytest.mark.parametrize(
    ("trainer", "too_much"),
    [("nes", "--n-steps=1M"), ("xiangqi", "--replay-buffer-size=8M"), ("morph", "--min-batch-size=2M")],
)
def test_running_out_of_memory(start, trainer, too_much, stopped_run):
    job = start(trainer, too_much, prepare=trainee.with_little_memory)
    assert "ran out of memory" in failure_of(job)
    job.check_resume()


@pytest.mark.parametrize(
    ("trainer", "flags", "wreck", "prepare"),
    [
        ("nes", [], [], partial(trainee.with_updates_that_scale_the_weights_by, float("nan"))),
        ("nes", ["--checkpoint-freq=1"], [], partial(trainee.with_updates_that_scale_the_weights_by, 1e20)),
        ("xiangqi", ["--learning-rate=1e-3"], ["--learning-rate=1e6"], int),
        ("morph", ["--value-lr=1e-4"], ["--value-lr=1e15"], int),
    ],
)
def test_a_loss_that_is_not_finite_leaves_the_last_good_weights(
    start, trainer, flags, wreck, prepare, stopped_run
):
    job = start(trainer, *flags, *wreck, prepare=prepare)
    cause = failure_of(job)
    newest = next(file for file in checkpoints_of(job.run) if not file.best)
    assert f"{newest.path.name} has the last good weights" in cause
    job.check_resume(*flags)


@each_trainer
def test_of_several_resumes_at_once_one_trains(start, trainer, stopped_run):
    together = FORKS.Barrier(3)
    rivals = [start(trainer, prepare=together.wait) for _ in range(3)]
    (winner,) = until(lambda: len(alive := [each for each in rivals if each.alive]) < 2 and alive)
    for loser in set(rivals) - {winner}:
        assert loser.ended() == 2
        assert "just started by another process" in loser.shown or "already running" in loser.shown
    winner.under_way().stop()
    Audit(winner.run).check()
    assert attempts.latest(winner.run.path) == 2


@pytest.mark.parametrize(("trainer", "jump"), list(zip(TRAINERS, (86_400, -86_400, 86_400), strict=True)))
def test_a_clock_jump_ends_nothing_and_stalls_nothing(start, monkeypatch, trainer, jump):
    offset = FORKS.Value("d", 0, lock=False)
    job = start(trainer, "--time-limit", 3600, prepare=partial(trainee.with_clock_moved_by, offset))
    run, real = job.under_way().run, time.time
    offset.value = jump
    monkeypatch.setattr(time, "time", lambda: real() + jump)
    assert alerts.stalled_for(run, run.status()) is None
    logged = len(records_in(run.episode_log))
    job.until(lambda: abs(run.status().heartbeat - time.time()) < 600)
    job.until(lambda: len(records_in(run.episode_log)) > logged)
    job.stop()
    for log in (run.episode_log, run.event_log):
        assert all(abs(line["time"] - real()) < 600 for line in records_in(log))
    status = run.status()
    assert status.elapsed < 600 and 3000 < status.seconds_unused < 3600
    monkeypatch.setattr(time, "time", real)
    job.check_resume()


@each_trainer
def test_a_hang_up_saves_first(stopped_run):
    status = stopped_run.status()
    assert (status.state, status.activity) == ("stopped", "stopped by SIGHUP")
    assert max(file.timesteps for file in checkpoints_of(stopped_run)) == status.timesteps


@pytest.mark.parametrize(
    ("trainer", "rarely"),
    [
        ("nes", "--checkpoint-freq=0 --eval-interval=0 --n-steps=20000"),
        ("xiangqi", "--checkpoint-seconds=100 --eval-freq=1M"),
        ("morph", "--save-model-interval=1M --eval-interval=1M --min-batch-size=200000"),
    ],
)
def test_checkpoints_come_by_the_clock_and_keep_to_their_budget(start, trainer, rarely):
    quickly = partial(trainee.with_saves_overdue_after, 0.01)
    job = start(trainer, *rarely.split(), "--checkpoint-budget", 1, prepare=quickly).under_way()
    seen = set()
    job.until(lambda: seen.update(file.path for file in checkpoints_of(job.run)) or len(seen) > 12)
    job.stop()
    files = checkpoints_of(job.run)
    periodic = [file for file in files if not file.best]
    assert files[0].best == (trainer == "nes")  # the others do not evaluate after a stop
    size = sum(file.path.stat().st_size for file in files)
    assert size <= 1 << 20 or len(periodic) == 3
    assert periodic[0].timesteps == job.run.status().timesteps and periodic[-1].timesteps == 0
    assert all(later.timesteps > earlier.timesteps for later, earlier in pairwise(periodic))
    assert seen - {file.path for file in files}
