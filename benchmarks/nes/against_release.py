"""Compare training on Mario, with NTSC timing, against another install of fctui. The two take turns.

Each measurement is stored in --folder as it comes, so the same command continues an interrupted one.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.commands import kept, print_table
from benchmarks.mario_rom import mario_rom

ENVIRONMENT = """
import sys, time, gymnasium, numpy as np, fctui.nes
rom, count = sys.argv[1], int(sys.argv[2])
envs = gymnasium.make_vec("fctui/Nes-v0", count, rom=rom, timing="ntsc", threads=1)
envs.reset(seed=0)
actions = np.random.default_rng(0).integers(0, envs.single_action_space.n, (500, count))
for action in actions[:100]:
    envs.step(action)
steps, began = 0, time.process_time()
while time.process_time() - began < 1:
    envs.step(actions[steps % len(actions)])
    steps += 1
print(steps * count / (time.process_time() - began))
"""
RATE_SECONDS, LEARNING_SECONDS = 30, 120
FULL_EVALUATION = re.compile(rb"clear rate (\d+)%.*\(100 episodes\)")


@dataclass(frozen=True)
class Install:
    python: str
    scratch: Path

    def command(self, seed: int, seconds: float, *flags: object) -> list[str]:
        words = [
            self.python,
            "-m",
            "fctui",
            "--runs-dir",
            self.scratch,
            "train",
            "--rom",
            mario_rom(),
            "--json",
        ]
        words += ["--timing", "ntsc", "--seed", seed, "--total-timesteps", 10**9, "--time-limit", seconds]
        return list(map(str, [*words, *flags]))

    def output(self, command: list[str]) -> bytes:
        return subprocess.check_output(command, cwd=self.scratch, stderr=subprocess.DEVNULL)

    def environment_rate(self, count: int) -> float:
        return float(self.output([self.python, "-c", ENVIRONMENT, str(mario_rom()), str(count)]))

    def training_rate(self, seed: int, *flags: object) -> float:
        """Return the steps a second from the first to the last training episode, so without the start-up."""
        self.output(self.command(seed, RATE_SECONDS, *flags))
        (log,) = self.scratch.glob("*/episode_log.jsonl")
        first, *_, last = (
            each for each in map(json.loads, log.read_text().splitlines()) if each["timesteps"]
        )
        return float((last["timesteps"] - first["timesteps"]) / (last["wall_time"] - first["wall_time"]))

    def seconds_to_first_episode(self, seed: int) -> float:
        began, quiet = time.monotonic(), subprocess.DEVNULL
        with subprocess.Popen(self.command(seed, 60), cwd=self.scratch, stdout=quiet, stderr=quiet) as child:
            while not any(log.stat().st_size for log in self.scratch.glob("*/episode_log.jsonl")):
                if child.poll() is not None:
                    raise SystemExit(f"{self.python} logged no episode")
                time.sleep(0.02)
            child.kill()
        return time.monotonic() - began

    def seconds_to_clear(self, seed: int, level: str, rate: float) -> float:
        """Time the command until 100 episodes first reach the rate, or until it gives up.

        Its own end would be unfair to 0.1.0, which also waits for the deterministic episode to clear.
        """
        command = self.command(seed, LEARNING_SECONDS, "--level", level, "--stop-at-clear-rate", rate)
        began, quiet = time.monotonic(), subprocess.DEVNULL
        with subprocess.Popen(command, cwd=self.scratch, stdout=quiet, stderr=subprocess.PIPE) as child:
            for line in child.stderr or ():
                if (found := FULL_EVALUATION.search(line)) and int(found[1]) >= 100 * rate:
                    child.kill()
                    break
            else:
                if child.wait():
                    raise SystemExit(f"{self.python} failed")
        return time.monotonic() - began


Measure = Callable[[Install, int], float]
MEASURES: dict[str, tuple[str, int, Measure]] = {
    "env-1": ("One environment, steps per CPU-second", 3, lambda side, _: side.environment_rate(1)),
    "env-64": ("64 environments, steps per CPU-second", 3, lambda side, _: side.environment_rate(64)),
    "start": ("Seconds to the first logged episode", 3, Install.seconds_to_first_episode),
    "speed": ("Default training, steps/s", 3, Install.training_rate),
    "pixels": (
        "`--preset pixels`, steps/s",
        1,
        lambda side, seed: side.training_rate(seed, "--preset", "pixels"),
    ),
    "1-1": ("Seconds to 95% on 1-1", 5, lambda side, seed: side.seconds_to_clear(seed, "1-1", 0.95)),
    "1-3": ("Seconds to 50% on 1-3", 3, lambda side, seed: side.seconds_to_clear(seed, "1-3", 0.5)),
    "3-1": ("Seconds to 50% on 3-1", 3, lambda side, seed: side.seconds_to_clear(seed, "3-1", 0.5)),
    "4-2": ("Seconds to 50% on 4-2", 3, lambda side, seed: side.seconds_to_clear(seed, "4-2", 0.5)),
}
"""The title, the number of seeds, and how to measure one."""


def stored(path: Path, python: str, measure: Measure, seed: int) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        return float(kept(path, lambda: measure(Install(python, Path(scratch)), seed)))


def listed(figures: Iterable[float]) -> str:
    return "; ".join(f"{figure:,.0f}" if figure > 100 else f"{figure:.1f}" for figure in figures)


def row(name: str, other_python: str, folder: Path) -> tuple[str, ...]:
    title, seeds, measure = MEASURES[name]
    sides = {"other": other_python, "this": sys.executable}
    pairs = [
        [stored(folder / f"{name}-{seed}-{side}", python, measure, seed) for side, python in sides.items()]
        for seed in range(seeds)
    ]
    other, ours = zip(*pairs, strict=True)
    return title, listed(other), listed(ours), f"{median(ours) / median(other):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the other install's interpreter, such as a build of commit 73a5774")
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=list(MEASURES))
    parser.add_argument("--folder", type=Path, default=Path("build/against-release"))
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    rows = (row(name, args.python, args.folder) for name in args.only)
    print_table(("Each seed", "The other", "This one", "Ratio of medians"), rows)


if __name__ == "__main__":
    main()
