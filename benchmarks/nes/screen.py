"""How the `screen` observation compares with Super Mario Bros.' hand-made `tiles`.

python -m benchmarks.nes.screen [--seeds 0 1 2] [--folder FOLDER]

The `screen` runs use Mario's profile with its tiles removed. Clear rates come from `fctui eval` afterwards,
on 100 fresh episodes. Seconds are wall time, with start-up. Rows that are already in the folder are not
measured again.
"""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from benchmarks.commands import fctui, kept, print_table
from benchmarks.mario_rom import mario_rom
from fctui.nes.games.catalogue import profile_named
from fctui.nes.games.schema import to_toml

FRESH_SEED = 1000
CASES = {"1-1": (0.95, 55), "1-3": (0.65, 115)}
"""By level: the clear rate at which a run stops, a margin over the 90% and 50% asked for, and its seconds."""


def learn(args: argparse.Namespace, level: str, seed: int, observation: str) -> dict[str, Any]:
    runs, name = args.folder / "runs", f"{observation}-{level}-{seed}"
    rate, seconds = CASES[level]

    def measure() -> dict[str, Any]:
        shutil.rmtree(runs / name, ignore_errors=True)  # a resumed run would not show its whole time
        game = args.folder / "no-tiles.toml" if observation == "screen" else "smb"
        task = ["--rom", mario_rom(), "--game", game, "--level", level, "--observation-type", observation]
        limits = ["--stop-at-clear-rate", rate, "--time-limit", args.seconds or seconds]
        trained = fctui(
            runs, "train", *task, *limits, "--total-timesteps", "1g", "--name", name, "--seed", seed
        )
        scores = fctui(runs, "eval", name, "--seed", FRESH_SEED, "--episodes", args.episodes).answer
        steps = trained.answer["timesteps"]
        speed = steps / trained.answer["elapsed"]
        return {"rate": scores["clear_rate"], "seconds": trained.seconds, "steps": steps, "speed": speed}

    return dict(kept(args.folder / f"{name}.json", measure))


def rows(args: argparse.Namespace) -> Iterator[tuple[object, ...]]:
    for level in args.levels:
        for seed in args.seeds:
            for observation in ("screen", "tiles"):
                result = learn(args, level, seed, observation)
                figures = "{rate:.0%} {seconds:.0f} {steps:,} {speed:,.0f}".format(**result).split()
                yield level, seed, observation, *figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--levels", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--seconds", type=float, help="in place of each run's time limit")
    parser.add_argument("--episodes", type=int, default=100, help="of each final evaluation")
    parser.add_argument("--folder", type=Path, help="for the runs and the rows; by default a new one")
    args = parser.parse_args()
    args.folder = args.folder or Path(tempfile.mkdtemp(prefix="fctui-screen-"))
    args.folder.mkdir(parents=True, exist_ok=True)
    (args.folder / "no-tiles.toml").write_text(to_toml(replace(profile_named("smb").file, tiles=None)))
    print(f"The runs and the rows are in {args.folder}\n")
    print_table(("Level", "Seed", "Observation", "Clear rate", "Seconds", "Steps", "Steps/s"), rows(args))


if __name__ == "__main__":
    main()
