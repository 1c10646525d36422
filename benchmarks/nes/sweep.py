"""Does a search beat a poor start? python -m benchmarks.nes.sweep [RUNS_DIR]

It runs docs/examples/sweep.toml. A search's best score flatters it, so the start and the winner are then
trained again on seeds that the search has not seen.
"""

import sys
import tempfile
from pathlib import Path
from statistics import fmean

from benchmarks.commands import fctui, print_table
from fctui.core.trainers.config_file import read_table

SWEEP = Path(__file__).parents[2] / "docs" / "examples" / "sweep.toml"
FRESH_SEEDS = "101,102,103"


def retrained(runs_dir: Path, name: str, values: dict[str, object]) -> list[float]:
    settings = [f"--set={key}={value}" for key, value in (read_table(SWEEP)["settings"] | values).items()]
    results = fctui(runs_dir, "sweep", "--name", name, "--seeds", FRESH_SEEDS, *settings, "--wait").answer
    return results["trials"][0]["scores"]


def main(runs_dir: Path) -> None:
    search = fctui(runs_dir, "sweep", SWEEP, "--wait")
    trials = search.answer["trials"]
    pruned = sum(trial["state"] == "pruned" for trial in trials)
    print(f"{len(trials)} trials, {pruned} of them pruned, in {search.seconds:.0f} s\n")
    rows = []
    for name, trial in (("start", next(each for each in trials if each["number"] == 1)), ("best", trials[0])):
        fresh = retrained(runs_dir, name, trial["values"])
        values = ", ".join(f"{key} {value:g}" for key, value in trial["values"].items())
        rows.append(
            (
                name,
                values,
                f"{trial['score']:.0f}",
                f"{fmean(fresh):.0f} ({min(fresh):.0f} to {max(fresh):.0f})",
            )
        )
    print_table(("Trial", "Settings", "Furthest x in the search", "On three fresh seeds"), rows)
    shares = [(each["setting"], f"{each['share']:.0%}") for each in search.answer["influences"]]
    print_table(("Setting", "Share of the differences"), shares)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1] if sys.argv[1:] else folder).absolute())
