"""What the morphology trainer learns, and how soon: python -m benchmarks.morph.learning [RESULT ...]

Each result trains through the command line, then plays 200 fresh games. Runs in --runs-dir are kept, and a
second call goes on with them, so --slice can split a long result into short sittings.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from fctui.core.runs.folder import Run
from fctui.core.worker.session import OUT_OF_TIME
from fctui.morph.checkpoints.format import open_checkpoint
from fctui.morph.checkpoints.names import CHECKPOINTS
from fctui.morph.locate import checkpoint_at
from fctui.morph.world.bodies import traits_of

GAMES = 200
OVER = "The sitting is over. Call this again to go on, or with --slice 0 for the figures so far."


class Bench:
    def __init__(self, runs_dir, threads, sitting, by_cpu):
        self.runs_dir, self.threads, self.seed = runs_dir, threads, 1
        self.by_cpu, self.sitting_ends = by_cpu, time.monotonic() + sitting

    def morph(self, *words):
        threads = ["--threads", self.threads] if self.threads else []
        command = [sys.executable, "-m", "fctui", "--runs-dir", self.runs_dir, "morph", *words]
        command += [*threads, "--json"]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(done.stderr)
        return json.loads(done.stdout)

    def train(self, name, seconds, *flags):
        """Until it ends by itself or has had `seconds`, start-up included. Returns the run's name."""
        run = Run(self.runs_dir / f"{name}-{self.seed}")
        ledger = run.path / "benchmark.json"
        clock, cpu = json.loads(ledger.read_text()) if ledger.exists() else (0, 0)
        left = min(seconds - (cpu if self.by_cpu else clock), self.sitting_ends - time.monotonic())
        status = run.status() if run.exists else None
        if left > 5 and not (status and status.state == "finished" and status.activity != OUT_OF_TIME):
            began, used = time.monotonic(), children_cpu()
            self.morph("train", "--name", run.name, "--seed", self.seed, "--time-limit", left - 4, *flags)
            clock, cpu = clock + time.monotonic() - began, cpu + children_cpu() - used
            ledger.write_text(json.dumps([clock, cpu]))
            if run.status().activity == OUT_OF_TIME and time.monotonic() > self.sitting_ends - 5:
                sys.exit(OVER)
        if not run.exists:
            sys.exit(OVER)
        status = run.status()
        print(f"{run.name}: {status.timesteps:,} steps in {clock:.0f} s (CPU {cpu:.0f} s), {status.activity}")
        return run.name

    def play(self, name, *flags):
        result = self.morph("display", name, "--episodes", GAMES, "--seed", 1000, *flags)
        print(f"  {result['physics']}: {result['summary']}; {result['endings']};", end=" ")
        print(f"furthest {result['agents'][0]['mean_max_pos']} cm in {result['mean_steps']:.0f} steps")

    def match(self, first, second, *flags):
        result = self.morph("match", first, second, "--games", GAMES, "--seed", 1000, *flags)
        print(f"  {result['physics']}: {result['summary']}; {result['pairings'][0]['endings']}")

    def design_shift(self, name):
        """Each number's mean, against its spread in the designs that the untrained policy samples."""
        first = open_checkpoint(CHECKPOINTS.periodic(self.runs_dir / name)[-1].path).agents[0]
        last = checkpoint_at(self.runs_dir / name, "latest").agents[0]
        before, after = (
            agent.design(2000, np.random.default_rng(0), sampled=True)[0] for agent in (first, last)
        )
        if first.creature.kind == "evo":
            limbs = [f"{designs[:, 1:, 5].sum(axis=1).mean():.1f}" for designs in (before, after)]
            print(f"  limbs: {limbs[0]} untrained, {limbs[1]} trained")
            always = (before[..., 5] * after[..., 5]).all(axis=0)
            before, after = (designs[:, always, :5].reshape(2000, -1) for designs in (before, after))
        traits = traits_of(last.creature, last.typical_design())
        print("  traits:", {key: round(value, 2) for key, value in traits.items()})
        varies = before.std(axis=0) > 1e-4
        shifts = np.abs(after.mean(axis=0) - before.mean(axis=0))[varies] / before.std(axis=0)[varies]
        print(
            f"  the mean design moved by {np.sqrt(np.mean(shifts**2)):.1f} untrained deviations"
            f" (root mean square; at most {shifts.max():.1f});"
            f" {(shifts > 1).sum()} of {len(shifts)} numbers by over one"
        )


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def solo(animal, seconds, *flags):
    def result(bench):
        bench.play(name := bench.train(animal, seconds, *flags, "--stop-at-success-rate", 1))
        bench.play(name, "--physics", "faithful")

    return result


def race(bench):
    bench.play(bench.train("race", 900, "--preset", "quick-race"))


def sumo(bench):
    """The wrestler never meets the standing ant in training."""
    standing = bench.train("standing", 300, "--preset", "standing")
    bench.match(bench.train("sumo", 900, "--preset", "quick-sumo"), standing)
    bench.match(standing, standing)


def wrestler(bench):
    """It plays a standing ant that it has never met, and itself after a quarter of its training."""
    standing = bench.train("standing", 300, "--preset", "standing")
    name = bench.train("wrestler", 900, "--preset", "wrestler")
    files = CHECKPOINTS.periodic(bench.runs_dir / name)
    quarter = min(files, key=lambda file: abs(file.timesteps - files[0].timesteps / 4))
    for rival in (standing, quarter.path):
        bench.match(name, rival, "--games", 400)


def designed(kind):
    def result(bench):
        bench.play(name := bench.train(kind, 900, "--preset", f"quick-{kind}"))
        bench.design_shift(name)

    return result


RESULTS = {
    "ant": solo("ant", 120),
    "bug": solo("bug", 300, "--env-name", "run-to-goal-bug-v0"),
    "spider": solo("spider", 300, "--preset", "quick-spider"),
    "humanoid": solo("humanoid", 2700, "--preset", "humanoid"),
    "race": race,
    "sumo": sumo,
    "wrestler": wrestler,
    "dev": designed("dev"),
    "evo": designed("evo"),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("results", nargs="*", metavar="RESULT", help=f"{', '.join(RESULTS)} (default: all)")
    parser.add_argument("--runs-dir", type=Path, help="default: a temporary folder")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument(
        "--slice", type=float, default=float("inf"), metavar="SECONDS", help="of training, this call"
    )
    parser.add_argument(
        "--cpu-time", action="store_true", help="count the limits in CPU time, on a busy machine"
    )
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench((args.runs_dir or Path(scratch)).absolute(), args.threads, args.slice, args.cpu_time)
        for result in args.results or RESULTS:
            for bench.seed in args.seeds:
                RESULTS[result](bench)
