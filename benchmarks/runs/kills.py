"""Random kills of every kind of run: python -m benchmarks.runs.kills [KIND ...] [--kills 1000]

Each run is detached, killed with SIGKILL, audited and resumed, ten times, and then a new one takes its place.
Two kills in five are aimed at a file that is being saved, and one in five at the start-up. The others come at
a random moment. Each run's result is stored in --folder, so the same command continues an interrupted one.
"""

import argparse
import contextlib
import io
import os
import random
import signal
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

from benchmarks.commands import kept, print_table
from benchmarks.runs.audit import Audit, beginning_of, is_saving, records_in, saved_step, until
from benchmarks.runs.run_kinds import KINDS, command_of, start_script
from fctui.cli import main
from fctui.core.control import jobs
from fctui.core.launch.campaign_process import CampaignProcess
from fctui.core.runs.folder import list_runs

KILLS_OF_A_RUN = 10
COLUMNS = ("Kills", "During a save", "Starts seen to train", "Episodes")


def fctui(*words):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(said := io.StringIO()):
        assert main([str(word) for word in words]) == 0, said.getvalue()


class Victim:
    """One run, or one campaign's runs, in `runs/`."""

    def __init__(self, kind, chance):
        self.kind, self.chance, self.tally = kind, chance, Counter()
        self.runs_dir, self.saved = Path("runs").absolute(), {}
        KINDS[kind].write_sources(fctui)

    def go_on(self):
        """Start or resume it. A script's run cannot be resumed, so the script is started again."""
        self.saved = {run: saved_step(run) for run in list_runs(self.runs_dir)}
        if self.kind == "script":
            self.script = start_script(self.runs_dir, "run")
        elif self.saved:
            fctui("runs", "resume", "run")
        else:
            fctui(*command_of(self.kind), "--name", "run", "--detach")

    def live_runs(self):
        return [run for run in list_runs(self.runs_dir) if run.status().live]

    def await_training(self):
        """Return the run that trains, once it does. A campaign may go on to its next level meanwhile."""

        def training():
            failed = [
                run.status().cause for run in list_runs(self.runs_dir) if run.status().state == "failed"
            ]
            assert not failed, failed
            for run in self.live_runs():
                if began := beginning_of(run, run.status().attempt):
                    assert began["timesteps"] == self.saved.get(run, 0), (began, self.saved)
                    return run
            return None

        run = until(training)
        self.tally["Starts seen to train"] += 1
        return run

    def kill(self):
        pid = until(lambda: next((run.status().pid for run in self.live_runs()), None))
        aim = self.chance.choice(["start", "save", "save", "any", "any"])
        run = None if aim == "start" else self.await_training()
        time.sleep(self.chance.uniform(0, 1.5))
        before = [Audit(each) for each in list_runs(self.runs_dir)]
        if aim == "save" and self.kind != "script" and run.status().live:
            jobs.pause(run)  # which saves
            until(lambda: is_saving(run, pid) or run.status().state != "running", pause=0.0002)
        live = self.live_runs()
        assert live, [each.status() for each in list_runs(self.runs_dir)]
        os.kill(pid, signal.SIGKILL)
        until(lambda: not self.live_runs() and not CampaignProcess(self.runs_dir, "run").is_running)
        if self.kind == "script":
            self.script.wait()
        ends = ("lost", "finished") if self.kind == "campaign" else ("lost",)
        assert all(each.status().state in ends for each in live), [each.status() for each in live]
        for audit in before:
            audit.check()
        self.tally.update({"Kills": 1, "During a save": any(is_saving(each, pid) for each in live)})

    def kill_repeatedly(self):
        self.go_on()
        for _ in range(KILLS_OF_A_RUN):
            self.kill()
            after = [Audit(each) for each in list_runs(self.runs_dir)]
            self.go_on()
            for audit in after:
                audit.check()
        self.await_training()
        run = until(self.live_runs)[0]
        fctui("runs", "stop", run.name if self.kind == "script" else "run")
        assert not self.live_runs(), [each.status() for each in self.live_runs()]
        assert not is_saving(run), list(run.path.rglob(".*"))
        for audit in after:
            audit.check()
            self.tally["Episodes"] += len(records_in(audit.run.episode_log))
        return self.tally


def tally_of(kind, seed):
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        victim = Victim(kind, random.Random(f"{kind} {seed}"))
        try:
            return victim.kill_repeatedly()
        finally:
            for run in victim.live_runs():
                os.kill(run.status().pid, signal.SIGKILL)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kinds", nargs="*", default=list(KINDS), metavar="KIND", help=", ".join(KINDS))
    parser.add_argument("--kills", type=int, default=1000, help=f"over all {len(KINDS)} kinds")
    parser.add_argument("--folder", type=Path, default=Path("build/kills"))
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    tallies = {kind: Counter() for kind in args.kinds}
    for seed in range(max(1, args.kills // KILLS_OF_A_RUN // len(KINDS))):
        for kind, tally in tallies.items():
            tally.update(kept(args.folder.absolute() / f"{kind}-{seed}.json", partial(tally_of, kind, seed)))
    tallies["all"] = sum(tallies.values(), Counter())
    print_table(
        ("Kind", *COLUMNS), ((kind, *(its[each] for each in COLUMNS)) for kind, its in tallies.items())
    )
