"""Distils a campaign into one network, and lets both play the whole game.

python -m benchmarks.nes.whole_game CAMPAIGN [--runs-dir runs] [--seed 0] [--tries 10]
    [--episodes 100] [FLAG ...]

First, each level whose own run reports under 50% trains on, until 60% or for --more-seconds.
Other flags go to the network's `fctui train`.
Results are kept in the runs, so a stopped benchmark can go on.
"""

import argparse
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.commands import fctui, kept, print_table
from fctui.core.launch.campaign import level_results
from fctui.core.runs.folder import Run, find_runs

FRESH_SEED = 1000
WEAK_RATE, GOOD_RATE = 0.5, 0.6


def train_weak_levels(runs: Path, campaign: str, seconds: float) -> None:
    def go_on(name: str) -> dict[str, float]:
        trained = fctui(
            runs, "train", "--name", name, "--time-limit", seconds, "--stop-at-clear-rate", GOOD_RATE
        )
        scores = fctui(runs, "eval", name, "--seed", FRESH_SEED).answer
        return {"seconds": trained.seconds, "rate": scores["clear_rate"]}

    for level, result in level_results(find_runs(campaign, runs)[0]).items():
        assert result.run, f"the campaign has not trained {level}"
        note = result.run.path / "benchmark" / "more.json"
        if note.exists() or (result.success_rate or 0) < WEAK_RATE:
            more = kept(note, partial(go_on, result.run.name))
            print(f"{level} cleared {more['rate']:.0%} after {more['seconds']:.0f} s more.\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("campaign")
    parser.add_argument("--runs-dir", type=Path, default=Path("runs"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tries", type=int, default=10)
    parser.add_argument("--episodes", type=int, default=100, help="for each level")
    parser.add_argument("--more-seconds", type=float, default=360, help="for each weak level")
    args, flags = parser.parse_known_args()
    runs, name = args.runs_dir.absolute(), f"{args.campaign}-network-{args.seed}"
    results = runs / name / "benchmark"
    train_weak_levels(runs, args.campaign, args.more_seconds)
    teachers = level_results(find_runs(args.campaign, runs)[0])

    def distil() -> dict[str, float]:
        earlier = Run(runs / name).status().elapsed if Run(runs / name).exists else 0
        train = ("train", "--teachers", runs / args.campaign, "--name", name, "--seed", args.seed, *flags)
        seconds = earlier + fctui(runs, *train).seconds
        return {"seconds": seconds, "steps": Run(runs / name).status().timesteps}

    def answer(*words: object) -> Any:
        return fctui(runs, *words, "--seed", FRESH_SEED).answer

    cost = kept(results / "training.json", distil)
    print(f"Distilled {cost['steps']:,} steps in {cost['seconds']:.0f} s.\n")
    episodes = args.episodes * len(Run(runs / name).config().levels)
    evaluate = partial(answer, "eval", name, "--episodes", episodes)
    rates = kept(results / f"eval-{args.episodes}.json", evaluate)["levels"]
    pairs = {level: (teachers[level].success_rate or 0, rate) for level, rate in rates.items()}
    pairs["Mean"] = tuple(map(fmean, zip(*pairs.values(), strict=True)))
    print_table(
        ("Level", "Its agent, as its run reports", "One network"),
        ((level, *(f"{rate:.0%}" for rate in pair)) for level, pair in pairs.items()),
    )

    keys = ("finished", "levels_cleared", "deaths", "continues", "seconds", "obstacle")
    for title, target in (("The campaign's agents", args.campaign), ("One network", name)):
        play = partial(answer, "replay", target, "--whole-game", "--episodes", args.tries)
        tries = kept(results / f"whole-game-{target}-{args.tries}.json", play)
        print(f"{title}: {sum(each['finished'] for each in tries)} of {len(tries)} tries finished.\n")
        print_table(
            (
                "Try",
                "Finished",
                "Levels cleared",
                "Deaths",
                "Continues",
                "Game seconds",
                "Stopped as",
                "Last level",
            ),
            (
                (number, *(each[key] for key in keys), each["levels"][-1]["level"])
                for number, each in enumerate(tries, 1)
            ),
        )


if __name__ == "__main__":
    main()
