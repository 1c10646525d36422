"""How much `fctui solve` clears, and how fast. Every route is replayed on a fresh console by `fctui eval`.

python -m benchmarks.nes.solve [CASE ...] [--seeds 3] [--folder FOLDER]

Rows that are already in the folder are not measured again, so a stopped benchmark can go on.
"""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.commands import fctui, kept, print_table
from benchmarks.mario_rom import mario_rom

CASES = ("sprout", "sprout-whole", "mario-pal", "mario-ntsc", "mario-whole", "lost-levels")
HEADER = (
    "Case",
    "Seed",
    "Levels cleared in replay",
    "Ending",
    "Deaths",
    "Frames",
    "Steps",
    "Seconds",
    "Unsolved",
)


def flags_of(case: str) -> list[object]:
    game, _, variant = case.partition("-")
    if game == "sprout":
        rom: object = "sprout"
    else:
        rom = mario_rom() if game == "mario" else mario_rom().with_name("super-mario-bros-2.nes")
    extent = ["--whole-game"] if variant == "whole" else ["--level", "all"]
    timing = variant if variant in ("pal", "ntsc") else "auto"
    patience = ["--patience", "150k"] if case == "lost-levels" else []  # some of its levels are never solved
    return ["--rom", rom, *extent, "--timing", timing, *patience]


def measure(runs: Path, case: str, seed: int, time_limit: str) -> list[object]:
    name = f"{case}-{seed}"
    shutil.rmtree(runs / name, ignore_errors=True)  # the rest of a stopped run would not show its whole time
    flags = ["--name", name, "--seed", seed, "--time-limit", time_limit, *flags_of(case)]
    solve = fctui(runs, "solve", *flags, may_fall_short=True)
    levels = solve.answer["levels"]
    routes = fctui(runs, "eval", name, may_fall_short=True).answer["routes"]
    if case.endswith("whole"):
        cleared, ending = routes[0]["levels_cleared"], "reached" if routes[0]["finished"] else "not reached"
    else:
        cleared, ending = f"{sum(route['cleared'] for route in routes)} of {len(levels)}", "-"
    return [
        case,
        seed,
        cleared,
        ending,
        sum(route["deaths"] for route in routes),
        f"{sum(route['frames'] for route in routes):,}",
        f"{solve.answer['timesteps']:,}",
        f"{solve.seconds:.1f}",
        ", ".join(level["level"] for level in levels if not level["solved"]) or "-",
    ]


def rows(args: argparse.Namespace) -> Iterator[list[object]]:
    for seed in range(args.seeds):
        for case in args.cases or CASES:
            search = partial(measure, args.folder / "runs", case, seed, args.time_limit)
            yield kept(args.folder / f"{case}-{seed}.json", search)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}; by default all")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--time-limit", default="4m", help="for each search")
    parser.add_argument("--folder", type=Path, help="for the runs and the rows; by default a new one")
    args = parser.parse_args()
    if unknown := set(args.cases) - set(CASES):
        parser.error(f"there is no case {unknown.pop()}")
    args.folder = args.folder or Path(tempfile.mkdtemp(prefix="fctui-solve-"))
    print(f"The runs and the rows are in {args.folder}\n")
    print_table(HEADER, rows(args))


if __name__ == "__main__":
    main()
