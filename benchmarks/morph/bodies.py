"""Whether learnt bodies beat fixed ones: python -m benchmarks.morph.bodies [PART ...]

Each part is one `fctui morph experiment`. The runs and the results are kept in --runs-dir, so the same
command continues an interrupted one. `race` trains on two threads, and the others on one for each run.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import fctui, kept, print_table
from fctui.core.runs.folder import Run

PARTS = {
    "race": "--tasks race --set threads=2",
    "sumo": "--tasks sumo --seeds 4,5,6",
    "race-control": "--tasks race --control",
    "sumo-control": "--tasks sumo --seeds 4,5,6 --control",
    "species": "--species bug,spider --seeds 1",
    "evo": "--kinds evo --tasks race --seeds 1",
}


def rows(runs_dir: Path, part: str) -> Iterator[tuple[object, ...]]:
    words = ("morph", "experiment", *PARTS[part].split())
    for each in kept(runs_dir / f".{part}.json", lambda: fctui(runs_dir, *words).answer)["pairings"]:
        if each["control"] == part.endswith("control"):
            rate, (low, high) = each["win_rate"], each["interval"]
            yield (
                f"{each['body']}, {each['task']}" + (", control" if each["control"] else ""),
                f"{each['seed']} v {each['rival_seed']}",
                f"+{each['wins']} ={each['draws']} -{each['losses']}",
                "" if rate is None else f"{rate:.0%} ({100 * low:.0f} to {100 * high:.0f})",
                each["verdict"],
                f"{Run(runs_dir / each['run']).status().elapsed:.0f}",
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (default: all)")
    parser.add_argument("--runs-dir", type=Path, default=Path("build/morph-bodies"))
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    header = ("Contest", "Seeds", "Games", "Of the decided", "Verdict", "Seconds of training")
    print_table(header, (row for part in args.parts or PARTS for row in rows(args.runs_dir.absolute(), part)))
