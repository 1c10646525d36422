"""Two CPU ranks on gloo."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from fctui.common.tensor_files import read_arrays
from fctui.core.control import jobs
from fctui.core.runs.folder import Run
from fctui.xiangqi.checkpoints import checkpoint_of
from tests.support.waiting import wait_until
from tests.xiangqi.tiny import TINY, lines_of, scalars_of

pytestmark = pytest.mark.slow


def buffers_of(run):
    return [
        {row.tobytes() for row in read_arrays(run.path / f"replay_{rank}.safetensors")["plies"]}
        for rank in (0, 1)
    ]


def fingerprints_of(run):
    return [event["weights"] for event in lines_of(run.event_log) if event["event"] == "ranks_compared"]


def test_gpu_num_starts_ranks_that_stop_resume_and_survive_a_killed_one(fctui, runs_dir):
    flags = ("--gpu-num", 2, "--mode", "muzero", "--total-timesteps", "1G", "--replay-buffer-size", "1M")
    fctui("xiangqi", "train", "--name", "pair", *TINY, *flags, "--detach")
    run = Run(runs_dir / "pair")
    wait_until(lambda: scalars_of(run.path, "eval/elo"))
    fctui("runs", "set", "pair", "--num-simulations", 3)
    wait_until(lambda: run.config().settings["num_simulations"] == 3)
    jobs.stop(run)
    stopped = jobs.wait(run, 120)
    assert (stopped.state, stopped.device) == ("stopped", "cpu, 2 ranks")
    [[ours, theirs]] = fingerprints_of(run)
    assert ours == theirs
    before = buffers_of(run)
    assert len(before[0] & before[1]) < len(before[1]) / 20

    jobs.resume(run)
    wait_until(lambda: run.status().timesteps > stopped.timesteps + 500)
    (follower,) = psutil.Process(run.status().pid).children()
    follower.kill()
    failed = jobs.wait(run, 120)
    assert (failed.state, failed.cause) == ("failed", "rank 1 was killed by SIGKILL")
    assert checkpoint_of(run.path, latest=True).card.timesteps > stopped.timesteps + 500
    assert before[0] < buffers_of(run)[0]


def test_under_torchrun_a_signal_saves_every_rank(run):
    """It also resumes a run of one rank with two."""
    run = Run(run)
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    command = ["-m", "fctui", "train", "--trainer", "xiangqi", "--name", "tiny", "--total-timesteps", "1G"]
    with subprocess.Popen([*launcher, *command], env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}) as torchrun:
        try:
            wait_until(lambda: run.status().timesteps > 3000 or torchrun.poll() is not None)
        finally:
            torchrun.send_signal(signal.SIGTERM)
    status = jobs.wait(run, 120)
    assert (status.state, status.activity, status.device) == ("stopped", "stopped by SIGTERM", "cpu, 2 ranks")
    [[ours, theirs]] = fingerprints_of(run)
    assert ours == theirs
    assert all(buffers_of(run))
