"""How well guided training learns Super Mario Bros., from scratch and with one recipe for all levels.

python -m benchmarks.nes.guided [PART ...] [--folder FOLDER]

Clear rates come from `fctui eval` afterwards, on 100 fresh episodes. Seconds are wall time, with start-up and
search. Rows that are already in the folder are not measured again, so a stopped benchmark can go on.
"""

import argparse
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.commands import fctui, kept, print_table
from benchmarks.mario_rom import mario_rom

Result = dict[str, Any]

FRESH_SEED = 1000
SPARE_SECONDS = 5
"""Kept back from each time limit, for start-up and the last save."""
ALL_LEVELS = [f"{world}-{stage}" for world in range(1, 9) for stage in range(1, 5)]
SEEDED_LEVELS = ["1-2", "4-4", "7-4", "8-4"]
COMPARED_LEVELS = ["1-1", "1-3", "3-1", "1-2", "4-4", "7-4"]
"""Three that plain PPO is known to learn, and three on which it gets stuck."""
HEADER = ("Level", "Seed", "Clear rate", "Seconds", "Steps")


def measured(args: argparse.Namespace, name: str, command: Callable[[], list[object]]) -> Result:
    """Return the stored result of the run `name`, or train it with the command and evaluate it."""
    runs = args.folder / "runs"

    def measure() -> Result:
        # The rest of a stopped run would not show its whole time.
        shutil.rmtree(runs / name, ignore_errors=True)
        trained = fctui(runs, *command(), "--rom", mario_rom())
        status = trained.answer[0] if isinstance(trained.answer, list) else trained.answer
        scores = fctui(runs, "eval", name, "--seed", FRESH_SEED, "--episodes", args.episodes).answer
        return {"rate": scores["clear_rate"], "seconds": trained.seconds, "steps": status["timesteps"]}

    return dict(kept(args.folder / f"{name}.json", measure))


def row(level: str, seed: int, result: Result) -> tuple[object, ...]:
    return level, seed, f"{result['rate']:.0%}", f"{result['seconds']:.0f}", f"{result['steps']:,}"


def limits(args: argparse.Namespace, seconds: float) -> list[object]:
    seconds = args.seconds or seconds - SPARE_SECONDS
    return ["--stop-at-clear-rate", args.target, "--time-limit", seconds, "--total-timesteps", "1g"]


def campaign_level(args: argparse.Namespace, level: str, seed: int) -> Result:
    """The levels of one seed join one campaign. Each has a command of its own, so that it can be timed."""
    command = ["campaign", "--name", f"mario-{seed}", "--level", level, "--seed", seed, *limits(args, 120)]
    return measured(args, f"mario-{seed}-{level}", lambda: command)


def campaign(args: argparse.Namespace) -> None:
    levels, seed = args.levels or ALL_LEVELS, args.seeds[0]
    print_table(HEADER, (row(level, seed, campaign_level(args, level, seed)) for level in levels))
    results = [campaign_level(args, level, seed) for level in levels]
    rates, seconds = ([result[key] for result in results] for key in ("rate", "seconds"))
    print(f"Mean {fmean(rates):.1%}, lowest {min(rates):.0%}; {sum(seconds) / 60:.1f} minutes in all\n")


def seeds(args: argparse.Namespace) -> None:
    cases = [(level, seed) for level in args.levels or SEEDED_LEVELS for seed in args.seeds]
    print_table(HEADER, (row(*case, campaign_level(args, *case)) for case in cases))


def against_plain(args: argparse.Namespace) -> None:
    """Plain PPO gets the seconds that the campaign's run of the same level and seed took."""

    def compare(level: str, seed: int) -> tuple[object, ...]:
        guided, name = campaign_level(args, level, seed), f"plain-{seed}-{level}"
        trained_for = fctui(args.folder / "runs", "runs", "show", f"mario-{seed}-{level}").answer["elapsed"]
        command = ["train", "--name", name, "--level", level, "--seed", seed]
        plain = measured(
            args, name, lambda: [*command, "--total-timesteps", "1g", "--time-limit", trained_for]
        )
        return (*row(level, seed, guided)[:4], *row(level, seed, plain)[2:4])

    rows = (compare(level, seed) for level in args.levels or COMPARED_LEVELS for seed in args.seeds)
    print_table(("Level", "Seed", "Guided", "Seconds", "Plain", "Seconds"), rows)


def one_play(args: argparse.Namespace) -> None:
    """Plain settings and no search, with one given route. `fctui solve` stands in for the user."""

    def command(name: str, level: str, seed: int) -> list[object]:
        search = ["solve", "--rom", mario_rom(), "--name", f"shown-{seed}", "--level", level, "--seed", seed]
        play = Path(fctui(args.folder / "runs", *search).answer["path"]) / "routes" / f"{level}.play"
        flags = ["--name", name, "--level", level, "--seed", seed, "--restart-points", play]
        return ["train", *flags, *limits(args, 180)]

    def learn(level: str, seed: int) -> tuple[object, ...]:
        name = f"play-{seed}-{level}"
        return row(level, seed, measured(args, name, partial(command, name, level, seed)))

    print_table(HEADER, (learn(level, seed) for level in args.levels or ["7-4"] for seed in args.seeds))


PARTS = {"campaign": campaign, "seeds": seeds, "against-plain": against_plain, "one-play": one_play}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--levels", nargs="+", help="in place of each part's own")
    parser.add_argument(
        "--seeds", type=int, nargs="+", default=[0, 1, 2], help="the campaign takes the first"
    )
    parser.add_argument("--target", type=float, default=0.95, help="the clear rate at which a run stops")
    parser.add_argument("--seconds", type=float, help="in place of each run's time limit")
    parser.add_argument("--episodes", type=int, default=100, help="of each final evaluation")
    parser.add_argument("--folder", type=Path, help="for the runs and the rows; by default a new one")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    args.folder = args.folder or Path(tempfile.mkdtemp(prefix="fctui-guided-"))
    print(f"The runs and the rows are in {args.folder}\n")
    for part in args.parts or PARTS:
        PARTS[part](args)


if __name__ == "__main__":
    main()
