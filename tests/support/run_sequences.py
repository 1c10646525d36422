"""Takes a run through a random sequence of all that can be done to it, and checks it after each step."""

import csv
import os
import shlex
import shutil
import signal
from contextlib import suppress
from pathlib import Path
from random import Random

import psutil
from PIL import Image

from benchmarks.runs.audit import Audit, beginning_of, records_in, saved_step, solved_levels
from benchmarks.runs.run_kinds import KINDS, SOURCES, command_of, start_script
from fctui.core.control.evaluation import checkpoints_of
from fctui.core.launch.campaign_process import CampaignProcess
from fctui.core.runs import attempts
from fctui.core.runs.folder import Run, find_runs, list_runs
from fctui.core.runs.tickets import Queue
from tests.support.waiting import wait_until

NEW_KINDS = ("search", "guided", "campaign", "one-network", "own-profile", "script", "xiangqi-nnue")
OPERATIONS = ("stop", "kill", "resume", "pause", "fork", "rename", "move", "compare", "export", "evaluate")


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        # It is a zombie once its first thread has ended, but holds its locks until the last one has.
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    return False


class Sequence:
    """It acts only through commands and signals, and keeps its own record of what must be true.

    `way` is how the run starts: detach, queue, sweep, or the address of a Ray cluster.
    """

    def __init__(self, fctui, kind, way, seed):
        self._fctui, self.kind, self.way, self.random = fctui, kind, way, Random(f"{kind} {seed}")
        self.runs_dir, self.name = Path("runs").absolute(), "run"
        self.is_queued, self.is_on_cluster = way != "detach", ":" in way
        self.is_member = way == "sweep" or kind == "campaign"
        self.state, self.pid, self.audits, self.script = "running", None, {}, None

    def play(self):
        try:
            for operation in ("start", *self.random.sample(OPERATIONS, len(OPERATIONS)), "delete"):
                print(f"{operation}, while {self.state}")
                getattr(self, operation)()
                self.check()
        finally:
            for name in {self.name, *(run.name for run in list_runs(self.runs_dir))}:
                with suppress(AssertionError):  # it has ended
                    self.fctui("runs", "stop", name)
            if self.script:
                self.script.kill()
                self.script.wait()

    def fctui(self, *words, code=0):
        return self._fctui("--runs-dir", self.runs_dir, *words, code=code)

    def refuses(self, cause, *words):
        assert cause in self.fctui(*words, code=2).err

    @property
    def run(self):
        """The run that trains. In a campaign that is the second level, as the first is soon done."""
        if self.name == "run" and self.is_member:
            return Run(self.runs_dir / ("run-1-2" if self.kind == "campaign" else "run-s0"))
        return Run(self.runs_dir / self.name)

    def await_training(self, run, from_step):
        """Wait until an attempt has begun where it should, and has got further."""

        def state():
            status = run.status()
            assert status.state not in ("failed", "stopped"), status
            return status

        wait_until(lambda: run.exists)
        began = wait_until(
            lambda: state().state == "running" and beginning_of(run, attempts.latest(run.path))
        )
        assert began["timesteps"] == from_step
        wait_until(lambda: state().timesteps > from_step and records_in(run.episode_log))
        return state().pid

    def is_training_from(self, step):
        self.state, self.pid = "running", self.await_training(self.run, step)

    def give_command(self):
        way = f"--cluster={self.way}" if self.is_on_cluster else f"--{self.way}"
        self.fctui(*command_of(self.kind), "--name=run", way)
        self.began_in = self.runs_dir

    def start(self):
        kind = KINDS[self.kind]
        kind.write_sources(self._fctui)
        if self.kind == "script":
            self.script = start_script(self.runs_dir, self.name)
        elif self.way == "sweep":
            settings = [f"--set={each}" for each in kind.settings]
            self.fctui("sweep", "--name=run", "--seeds=2", "--trainer", kind.trainer, *settings)
        else:
            self.give_command()
        self.is_training_from(0)
        if self.kind == "search":
            wait_until(lambda: solved_levels(self.run))
        elif self.kind == "campaign":
            wait_until(lambda: Run(self.runs_dir / "run-1-1").status().state == "finished")
        elif self.kind == "one-network":
            shutil.rmtree(SOURCES)

    def stop(self):
        if self.state in ("running", "paused"):
            self.fctui("runs", "stop", self.name)
            self.state = "stopped"
        else:
            self.refuses(self.state, "runs", "stop", self.run.name)

    def kill(self):
        if self.state not in ("running", "paused"):
            self.resume()
        if self.state in ("running", "paused"):
            attempt = self.run.status().attempt
            os.kill(self.pid, signal.SIGKILL)
            wait_until(lambda: not is_alive(self.pid))
            self.state, step = "lost", saved_step(self.run)
            if self.is_queued:  # the queue starts it again
                wait_until(lambda: self.run.status().attempt > attempt)
                self.is_training_from(step)

    def pause(self):
        if self.state == "running":
            self.fctui("runs", "pause", self.run.name)
            self.state = "paused"

    def resume(self):
        if self.state == "paused":
            self.fctui("runs", "resume", self.name)
            self.state = "running"
            return
        self.end()
        if self.kind == "script":
            self.refuses("your own script", "runs", "resume", self.name)
            return
        step = saved_step(self.run)
        if self.kind == "campaign" and self.runs_dir != self.began_in:
            self.refuses("repeat it", "runs", "resume", self.name)
            self.give_command()
        elif self.is_on_cluster and self.runs_dir != self.began_in:
            refusal = self.fctui("runs", "resume", self.name, code=2).err
            self.fctui(*shlex.split(refusal.split("`")[1])[1:])
            self.began_in = self.runs_dir
        else:
            self.fctui("runs", "resume", self.name)
        self.is_training_from(step)

    def end(self):
        if self.state in ("running", "paused"):
            self.stop()
            self.check()

    def fork(self):
        if not checkpoints_of(self.run):
            assert self.kind in ("search", "script")
            self.refuses("checkpoint", "runs", "fork", self.run.name)
            return
        earliest = saved_step(self.run)
        fork = Run(Path(self.fctui("runs", "fork", self.run.name, "--name=fork", "--json").json["path"]))
        step = fork.config().parent_timesteps
        assert earliest <= step <= saved_step(self.run)
        assert fork.config().facts.get("profile") == self.run.config().facts.get("profile")
        self.await_training(fork, step)
        self.fctui("runs", "stop", "fork")
        for inherited in ("routes/*.play", "teachers/*"):
            assert bool([*fork.path.glob(inherited)]) == bool([*self.run.path.glob(inherited)])

    def rename(self):
        words = ("runs", "rename", self.run.name, "renamed")
        if self.state in ("running", "paused"):
            self.refuses("stop it before", *words)
            self.end()
        if self.is_member and self.name == "run":
            self.refuses("by its name", *words)
            return
        self.fctui(*words)
        self.name = "renamed"
        if (fork := Run(self.runs_dir / "fork")).exists:
            assert fork.config().parent == str(self.run.path)

    def move(self):
        self.end()
        wait_until(lambda: not Queue.of(self.runs_dir).is_served)
        Path("elsewhere").mkdir()
        self.runs_dir = self.runs_dir.rename(Path("elsewhere/runs").absolute())

    def compare(self):
        runs = list_runs(self.runs_dir)
        result = self.fctui("runs", "compare", *(run.name for run in runs), "--each-seed", "--json").json
        assert {name for group in result["groups"] for name in group["runs"]} == {run.name for run in runs}
        for group in result["groups"]:
            episodes = records_in(self.runs_dir / group["runs"][0] / "episode_log.jsonl")
            if group["last"] and result["metric"] == "max_pos":
                positions = [episode["max_pos"] for episode in episodes]
                assert min(positions) <= group["last"]["mean"] <= max(positions)

    def export(self):
        before = records_in(self.run.episode_log)
        self.fctui("runs", "export", self.run.name, "-o", "episodes.csv")
        with Path("episodes.csv").open(encoding="utf-8-sig") as file:
            rows = list(csv.DictReader(file))
        assert len(before) <= len(rows) <= len(records_in(self.run.episode_log))
        for episode, row in zip(before, rows, strict=False):
            assert (episode["id"], episode["outcome"]) == (int(row["id"]), row["outcome"])
        self.fctui("runs", "export", self.name, "-o", "figure.png")
        assert len(Image.open("figure.png").getcolors(1 << 16)) > 2

    def evaluate(self):
        words = ("eval", self.run.name, "--episodes=2", "--json")
        if self.kind == "script":
            self.refuses("checkpoint", *words)
        elif self.kind == "search":
            claimed, routes = solved_levels(self.run), self.fctui(*words).json["routes"]
            assert claimed <= {each["level"] for each in routes if each["solved"]} <= {"1-1", "1-2"}
        elif self.kind == "xiangqi-nnue":
            assert self.fctui(*words).json["games"] == 2
        else:
            result = self.fctui(*words).json
            outcomes = result["outcomes"]
            assert result["clear_rate"] == outcomes.get("clear", 0) / sum(outcomes.values())

    def delete(self):
        if self.state in ("running", "paused"):
            self.refuses("stop it before", "runs", "delete", self.name, "--yes")
            self.end()
        deleted = find_runs(self.name, self.runs_dir)
        for run in deleted:
            del self.audits[run.config().id]
        self.fctui("runs", "delete", self.name, "--yes")
        assert not any(run.path.exists() for run in deleted)
        self.state = "deleted"
        if Run(self.runs_dir / "fork").exists:
            self.fctui("eval", "fork", "--episodes=2")

    def check(self):
        runs = {run.config().id: run for run in list_runs(self.runs_dir)}
        for key, audit in self.audits.items():
            audit.check(runs[key])
        self.audits = {key: Audit(run) for key, run in runs.items()}
        listed = {each["name"]: each for each in self.fctui("runs", "list", "--json").json}
        assert listed.keys() == {run.name for run in runs.values()}
        if self.state == "deleted":
            return
        shown = listed[self.run.name]
        assert shown["state"] == self.state
        if self.state in ("running", "paused"):
            assert shown["pid"] == self.pid and is_alive(self.pid)
        else:
            wait_until(
                lambda: not is_alive(self.pid) and not CampaignProcess(self.runs_dir, "run").is_running
            )
            assert not any(each["state"] in ("running", "queued") for each in listed.values())
        if self.state in ("stopped", "paused") and self.kind != "script":
            assert shown["timesteps"] == shown["saved_timesteps"] == saved_step(self.run)
        if self.state == "stopped" and self.kind == "search":
            assert shown["best"]["summary"] == f"{len(solved_levels(self.run))}/3 solved"
        assert not shown["best"] or shown["best"]["timesteps"] <= shown["timesteps"]
