"""A search and a guided run at ten times their usual length: python -m benchmarks.runs.long_runs [CASE ...]

Each is one run on one thread, in a level that it never masters. Its memory, CPU time and folder are read when
it passes the usual length, and again after it has saved and ended. The budget is the memory that the queue
would reserve for it. Each result is stored in --folder, so the same command continues an interrupted one.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from functools import partial
from pathlib import Path

import psutil

from benchmarks.commands import kept, print_table
from benchmarks.mario_rom import mario_rom
from benchmarks.runs.run_kinds import KINDS, SOURCES
from fctui.core.runs.folder import Run
from fctui.core.trainers.descriptor import trainer_named
from fctui.core.trainers.resources import MIB

TIMES = 10
SEARCH_STEPS, GUIDED_STEPS = 500_000, 2_000_000
"""A search's default patience, and a training's default total."""
CASES = {
    "search": (SEARCH_STEPS, f"solve --game {SOURCES}/game.toml --level 1-3 --patience 1e9"),
    "search-screens": (SEARCH_STEPS, "solve --rom mario.nes --game none --patience 1e9 --memory-budget 16"),
    "guided": (GUIDED_STEPS, "train --rom mario.nes --guided --level 8-4"),
}
"""The usual steps, and the command. The first is Sprout with no way through; the second has no profile."""


def peak_mebibytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def folder_mebibytes(run):
    return sum(path.stat().st_size for path in run.path.rglob("[!.]*") if path.is_file()) / MIB


def measure(case):
    usual, words = CASES[case]
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        Path("mario.nes").symlink_to(mario_rom())
        KINDS["search"].write_sources(None)
        run = Run(Path(scratch, "run"))
        flags = ["--name=run", f"--total-timesteps={TIMES * usual}", "--threads=1"]
        command = [sys.executable, "-m", "fctui", "--runs-dir", scratch, *words.split(), *flags]
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while not run.exists or run.status().timesteps < usual:
            assert child.poll() is None, f"{case} ended early: {run.status()}"
            time.sleep(0.2)
        first = (
            peak_mebibytes(child.pid),
            sum(psutil.Process(child.pid).cpu_times()[:2]),
            folder_mebibytes(run),
        )
        usage = os.wait4(child.pid, 0)[2]
        status, config = run.status(), run.config()
        assert status.state == "finished" and status.timesteps >= TIMES * usual, status
        last = usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime, folder_mebibytes(run)
        budget = trainer_named(config.trainer).needs(config.settings).memory / MIB
    return {"steps": status.timesteps, "budget": budget, "first": first, "last": last}


def row(case, folder):
    result = kept(folder / f"{case}.json", partial(measure, case))
    pairs = (
        f"{first:.0f}, then {last:.0f}" for first, last in zip(result["first"], result["last"], strict=True)
    )
    return case, f"{result['steps'] / 1e6:.0f}M", f"{result['budget']:.0f}", *pairs


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--folder", type=Path, default=Path("build/long-runs"))
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    header = ("Run", "Steps", "Budget, MiB", "Peak memory, MiB", "CPU seconds", "Folder, MiB")
    print_table(header, (row(case, args.folder) for case in args.cases))
