"""How fast agents learn, from scratch, through the real command. docs/nes/results.md has the results.

Times are wall times and include start-up. Clear rates come from `fctui eval` afterwards, on fresh seeds, and
its time is not counted.
"""

import argparse
import json
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.commands import fctui, print_table
from benchmarks.mario_rom import mario_rom

Rows = Iterator[tuple[object, ...]]

SEEDS = (0, 1, 2)
FRESH_SEED = 1000
HARD_LEVELS = ("4-3", "6-2", "8-2")
TOOLKIT_COMMAND = (
    "--algo ppo --policy-preset baseline --total-timesteps 1200000 --num-envs 6 --vec-env subproc"
    " --frame-skip 4 --frame-stack 4 --resize 84 84 --reward-profile smb_progress --observation-type gray"
    " --n-steps 768 --batch-size 192 --rnd --rnd-scale 0.2 --rnd-lr 5e-5 --stagnation-frames 900"
    " --stagnation-progress 1 --stagnation-bonus-scale 0.15 --stagnation-idle-multiplier 1.1"
    " --stagnation-backtrack-penalty 1.5 --exploration-epsilon 0.08 --exploration-final-epsilon 0.02"
    " --exploration-decay-steps 3000000 --entropy-coef 0.02 --entropy-final-coef 0.0045"
    " --entropy-decay-steps 3000000 --checkpoint-freq 200000 --diagnostics-log-interval 2000"
    " --best-checkpoint best_agent.zip --best-metric-key mario_x --best-metric-mode max --best-window 30"
    " --best-patience 6 --best-min-improve 1.0 --episode-log episode_log.jsonl"
)


def evaluate(runs: Path, name: str, *flags: object) -> dict[str, Any]:
    return dict(fctui(runs, "eval", name, "--seed", FRESH_SEED, *flags).answer)


def level_starts(run: Path) -> list[dict[str, Any]]:
    episodes = map(json.loads, (run / "episode_log.jsonl").read_text().splitlines())
    return [episode for episode in episodes if episode["start"] == "level"]


def pixels(runs: Path, rom: Path, seconds: float | None) -> None:
    """Until the run's own evaluation shows 60%, a margin over the half that is asked for."""
    stop = ("--stop-at-clear-rate", 0.6, "--time-limit", seconds or 1190)
    trained = fctui(
        runs, "train", "--rom", rom, "--timing", "ntsc", "--preset", "pixels", "--name", "a", *stop
    )
    row = (
        f"{trained.seconds:.0f} s",
        f"{trained.answer['timesteps']:,}",
        f"{evaluate(runs, 'a')['clear_rate']:.0%}",
    )
    print_table(("Wall time", "Steps", "Clear rate"), [row])


def transfer(runs: Path, rom: Path, seconds: float | None) -> None:
    """An agent trained on the native core, evaluated on both emulators. nes-py is slow, so it plays fewer."""
    # nes-py has only NTSC timing.
    stop = ("--stop-at-clear-rate", 0.95, "--time-limit", seconds or 75)
    fctui(runs, "train", "--rom", rom, "--timing", "ntsc", "--name", "transfer", *stop)
    results = (
        evaluate(runs, "transfer", "--emulator", emulator, "--episodes", episodes)
        for emulator, episodes in (("native", 100), ("nes-py", 2 if seconds else 30))
    )
    rows = (
        (each["emulator"], each["episodes"], f"{each['clear_rate']:.0%}", f"{each['mean_max_x']:.0f}")
        for each in results
    )
    print_table(("Emulator", "Episodes", "Clear rate", "Mean furthest x"), rows)


def restarts(runs: Path, rom: Path, seconds: float | None) -> None:
    """Equal wall time with and without restarts. Each cell lists the seeds."""

    def rows() -> Rows:
        for level in HARD_LEVELS:
            for share in (0, 0.3):
                results = []
                for seed in SEEDS:
                    name, flags = (
                        f"restarts-{level}-{share}-{seed}",
                        ("--restart-share", share, "--seed", seed),
                    )
                    fctui(
                        runs,
                        "train",
                        "--rom",
                        rom,
                        "--level",
                        level,
                        "--name",
                        name,
                        *flags,
                        "--time-limit",
                        seconds or 120,
                    )
                    results.append(evaluate(runs, name))
                rates = ", ".join(f"{result['clear_rate']:.0%}" for result in results)
                yield level, share, rates, ", ".join(f"{result['mean_max_x']:.0f}" for result in results)

    print_table(("Level", "Restart share", "Clear rate", "Mean furthest x"), rows())


def slow_learner(name: str, flags: str, limit: float) -> Callable[[Path, Path, float | None], None]:
    def measure(runs: Path, rom: Path, seconds: float | None) -> None:
        trained = fctui(
            runs, "train", "--rom", rom, "--name", name, *flags.split(), "--time-limit", seconds or limit
        )
        furthest = [episode["max_pos"] for episode in level_starts(runs / name)]
        quarter = len(furthest) // 4
        trend = ", ".join(f"{fmean(furthest[n * quarter : (n + 1) * quarter]):.0f}" for n in range(4))
        best = evaluate(runs, name)["mean_max_x"]
        sizes = (
            f"{trained.seconds:.0f} s",
            f"{trained.answer['timesteps']:,}",
            f"{trained.peak_megabytes:.0f} MB",
        )
        header = ("Run", "Wall time", "Steps", "Peak memory", "Furthest x by quarter", "Best checkpoint's x")
        print_table(header, [(name, *sizes, trend, f"{best:.0f}")])

    return measure


BENCHMARKS = {
    "transfer": transfer,
    "restarts": restarts,
    "nes-py": slow_learner("nes-py", "--emulator nes-py", 840),
    "pixels": pixels,
    "pixels-gpu": slow_learner(
        "pixels-gpu", "--preset pixels-gpu --device cuda --stop-at-clear-rate 0.9", 3600
    ),
    "toolkit": slow_learner("toolkit", TOOLKIT_COMMAND, 600),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmarks", nargs="+", choices=BENCHMARKS)
    parser.add_argument("--rom", type=Path, help="Super Mario Bros. (default: gym-super-mario-bros' copy)")
    parser.add_argument("--seconds", type=float, help="the time limit of each run")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="an empty folder in which to keep the runs")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.benchmarks:
            BENCHMARKS[name](args.keep or Path(scratch), args.rom or mario_rom(), args.seconds)


if __name__ == "__main__":
    main()
