"""A long run of each trainer, with a cockpit open on it: python -m benchmarks.runs.soak [--minutes 60]

The trainers run side by side, on one thread each. Each cockpit shows its run's live view, and thirty times
opens the map and a replay, and comes back. Memory is read every five seconds. The first sixth of the time is
the warm-up. The median of each later twelfth is compared with that of the first.
"""

import argparse
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from benchmarks.runs.cockpit import cockpit
from fctui.core.control import jobs
from fctui.core.control.evaluation import checkpoints_of
from fctui.core.runs.folder import Run
from fctui.core.runs.undone_episodes import last_episode_id
from fctui.core.trainers.resources import MIB, RECORDING_BUDGET

COMMANDS = {
    "nes": "train --preset demo --stop-at-clear-rate= --checkpoint-budget 4",
    "xiangqi": "xiangqi train --preset quick --replay-buffer-size 20000 --checkpoint-budget 64",
    "morph": "morph train --preset quick-race --checkpoint-budget 4",
}
"""The budgets are small, so that an hour reaches them."""
SAMPLE_SECONDS, TOURS = 5, 30
PARTS, WARM_UP_PARTS = 12, 2


def size_of(paths):
    total = 0
    for path in paths:
        try:
            total += path.stat().st_size
        except FileNotFoundError:  # pruned this moment
            continue
    return total


def own_memory(process):
    """Resident, without the libraries' pages: the kernel drops those at will, which would hide a leak."""
    memory = process.memory_info()
    return memory.rss - memory.shared


def tour(terminal):
    for key in ("m", "r"):
        terminal.press(key)
        terminal.wait(SAMPLE_SECONDS)
        terminal.press("\x1b")
        terminal.wait(1)


def drift(samples):
    parts = [statistics.median(part) / MIB for part in samples[WARM_UP_PARTS:]]
    worst = max((part / parts[0] - 1 for part in parts), key=abs)
    return f"{parts[0]:.1f} MiB after the warm-up and {parts[-1]:.1f} at the end, at most {worst:+.1%} away"


def soak(runs_dir, trainer, seconds):
    words = [
        *shlex.split(COMMANDS[trainer]),
        "--total-timesteps=1e12",
        "--threads=1",
        "--name=soak",
        "--detach",
    ]
    subprocess.run([sys.executable, "-m", "fctui", "--runs-dir", runs_dir, *words], check=True)
    run = Run(runs_dir / "soak")
    memory = {name: [[] for _ in range(PARTS)] for name in ("trainer", "cockpit")}
    checkpoints = recordings = longest_gap = 0
    try:
        with cockpit(runs_dir) as terminal:
            terminal.seconds_until("soak")
            terminal.wait(SAMPLE_SECONDS)
            terminal.press("\r")
            processes = {"trainer": psutil.Process(run.status().pid), "cockpit": psutil.Process(terminal.pid)}
            began = toured = time.monotonic()
            while (spent := time.monotonic() - began) < seconds:
                assert run.status().state == "running", run.status()
                for name, process in processes.items():
                    memory[name][int(PARTS * spent / seconds)].append(own_memory(process))
                files = [file.path for file in checkpoints_of(run)]
                checkpoints = max(checkpoints, size_of(files))
                recordings = max(recordings, size_of(run.path.glob("recordings/*")))
                if files:
                    longest_gap = max(
                        longest_gap, time.time() - max(path.stat().st_mtime for path in files[:2])
                    )
                if time.monotonic() - toured > seconds / TOURS:
                    toured = time.monotonic()
                    tour(terminal)
                    now = (f"{name} {own_memory(each) / MIB:.1f}" for name, each in processes.items())
                    print(f"{trainer}, {spent / 60:.0f} min, MiB:", *now, file=sys.stderr, flush=True)
                terminal.wait(SAMPLE_SECONDS)
    finally:
        if run.status().live:
            jobs.stop(run)
    status = jobs.wait(run)
    budget = run.config().settings["checkpoint_budget"]
    logs = size_of([*run.path.glob("*.jsonl"), run.train_log, *run.path.glob("[tc]*/*")])
    return "\n  ".join(
        [
            f"{trainer}: {status.timesteps:,} steps, {last_episode_id(run.episode_log):,} episodes",
            *(f"{name}: {drift(samples)}" for name, samples in memory.items()),
            f"checkpoints: at most {checkpoints / MIB:.1f} of {budget} MiB,"
            f" and the newest at most {longest_gap:.0f} s old",
            f"recordings: at most {recordings / MIB:.1f} of {RECORDING_BUDGET // MIB} MiB",
            f"logs and their cache: {logs / MIB:.1f} MiB, {logs / status.timesteps:.1f} bytes a step",
        ]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("trainers", nargs="*", default=list(COMMANDS), metavar="TRAINER")
    parser.add_argument("--minutes", type=float, default=60)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(len(args.trainers)) as pool:
        soaks = [pool.submit(soak, Path(scratch, name), name, 60 * args.minutes) for name in args.trainers]
        for each in soaks:
            print(each.result(), flush=True)
