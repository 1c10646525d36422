"""Whether findings name the cause of ten stuck runs, whether their commands help, and false alarms.

Everything is measured in steps, so the machine need not be idle. Each result is stored, and a second call
does only what is missing. Apart from 7-4 and 1-2, the levels were set aside before the findings were written.
Each cause and place follows from how the run is made to get stuck, or from the level's layout.
"""

import argparse
import shlex
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.commands import fctui, kept, print_table
from benchmarks.mario_rom import mario_rom

FRESH_SEED = 1000
CLEAR_RATE_GAIN, LEVEL_SHARE = 0.2, 0.2
HEALTHY = (("mario", "1-1"), ("mario", "3-2"), ("mario", "4-1"), ("mario", "6-1"), ("sprout", "1-1"))
HEALTHY_STEPS = 600_000


@dataclass(frozen=True)
class Case:
    game: str
    level: str
    length: int
    """The position of the level's end."""
    kind: str
    flags: str = ""
    places: tuple[range, ...] = ()
    """Where the finding must point, if the cause has a place."""
    words: str = ""
    """What its title must name."""
    steps: int = 80_000
    further: int = 100_000
    then: str = ""
    """Flags with which the run is resumed for `_SPOILING_STEPS`, after its `steps`."""


_SPOILING_STEPS = 40_000
CASES = (
    Case("mario", "7-4", 3300, "sent_back", places=(range(1220, 1350),), steps=150_000, further=200_000),
    Case("mario", "1-2", 3000, "dead_end", places=(range(2800, 3100),), steps=500_000, further=250_000),
    Case(
        "mario", "4-4", 2750, "sent_back", places=(range(970, 1100), range(2000, 2120)), steps=150_000,
        further=200_000,
    ),
    Case("mario", "3-2", 3350, "time_limit", "--max-episode-steps 100"),
    Case(
        "mario", "4-1", 3600, "missing_button", "--action-set ;RIGHT;B,RIGHT;LEFT", (range(280, 370),), " A "
    ),
    Case("sprout", "1-2", 2600, "reward", "--reward-weights death=-40", words="death"),
    Case("lost", "1-1", 3000, "reward", "--reward-weights progress=-1", words="progress"),
    Case("mario", "5-1", 3200, "no_better", "--learning-rate 1e-8"),
    Case("mario", "6-1", 3000, "regressed", steps=160_000, then="--entropy-coef 3"),
    Case("mario", "3-3", 2400, "doomed", "--gamma 0.3", (range(200, 700),)),
)  # fmt: skip


class Benchmark:
    def __init__(self, folder: Path, seed: int) -> None:
        self._folder, self._seed = folder, seed

    def stuck(self, case: Case, with_fix: bool) -> dict[str, Any]:
        name = f"stuck-{case.game}-{case.level}"
        result = self._stored(f"{name}-finding", lambda: self._first_finding(name, case))
        if not (with_fix and result["command"].startswith("fctui runs fork ")):
            return result
        control = self._stored(f"{name}-control", lambda: self._go_on(f"{name}-control", [name], case))
        words = shlex.split(result["command"])[3:]
        fixed = self._stored(f"{name}-fixed", lambda: self._go_on(f"{name}-fixed", words, case))
        return result | {"control": control, "fixed": fixed}

    def healthy(self, game: str, level: str) -> dict[str, Any]:
        name = f"healthy-{game}-{level}"

        def measure() -> dict[str, Any]:
            status = self._train(name, game, level, HEALTHY_STEPS, "--stop-at-clear-rate 0.9")
            return {"steps": status["timesteps"], **self._scores(name), "findings": self._kinds(name)}

        return self._stored(name, measure)

    def _first_finding(self, name: str, case: Case) -> dict[str, Any]:
        self._train(name, case.game, case.level, case.steps, case.flags)
        if case.then:
            self._train(name, case.game, case.level, case.steps + _SPOILING_STEPS, case.then)
        findings = self._fctui("runs", "findings", name)
        return dict(findings[0]) if findings else {"kind": "", "title": "", "place": None, "command": ""}

    def _go_on(self, name: str, fork_words: list[str], case: Case) -> dict[str, Any]:
        """Fork the stuck run, train for `case.further` steps from the fork's checkpoint, and evaluate."""
        shutil.rmtree(self._folder / name, ignore_errors=True)
        files = self._fctui("runs", "checkpoints", fork_words[0])
        step = max(file["timesteps"] for file in files)
        if "--checkpoint" in fork_words:
            which = fork_words[fork_words.index("--checkpoint") + 1]
            step = files[0]["timesteps"] if which == "best" else int(which)
        words = [word for word in fork_words if not word.startswith("total-timesteps=")]
        self._fctui("runs", "fork", *words, f"total-timesteps={step + case.further}", "--name", name)
        self._fctui("runs", "wait", name)
        return self._scores(name) | {"findings": self._kinds(name)}

    def _train(self, name: str, game: str, level: str, steps: int, flags: str) -> Any:
        """Train to a total of `steps`. A run that was interrupted is resumed."""
        if (self._folder / name).exists():
            status = self._fctui("runs", "show", name)
            if status["state"] == "finished" and status["total_timesteps"] >= steps:
                return status
        roms = {"mario": mario_rom(), "lost": mario_rom().with_name("super-mario-bros-2.nes")}
        where = ("--rom", roms.get(game, game), "--level", level, "--name", name, "--seed", self._seed)
        return self._fctui("train", *where, "--threads", 1, "--total-timesteps", steps, *flags.split())

    def _scores(self, name: str) -> dict[str, Any]:
        scores = self._fctui("eval", name, "--latest", "--seed", FRESH_SEED, "--threads", 1)
        return {key: scores[key] for key in ("clear_rate", "mean_max_x")}

    def _kinds(self, name: str) -> list[str]:
        return [finding["kind"] for finding in self._fctui("runs", "findings", name)]

    def _fctui(self, *words: object) -> Any:
        return fctui(self._folder, *words).answer

    def _stored(self, name: str, measure: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        return dict(kept(self._folder / f"{name}.json", measure))


def is_named(case: Case, finding: dict[str, Any]) -> bool:
    place = finding["place"]
    placed = place and any(place[1] < wanted.stop and wanted.start < place[2] for wanted in case.places)
    return finding["kind"] == case.kind and case.words in finding["title"] and bool(placed or not case.places)


def has_helped(case: Case, result: dict[str, Any]) -> bool:
    if "fixed" not in result:
        return False
    clears, distance = (result["fixed"][key] - result["control"][key] for key in ("clear_rate", "mean_max_x"))
    return bool(clears >= CLEAR_RATE_GAIN or distance >= LEVEL_SHARE * case.length)


def _text(scores: dict[str, Any] | None) -> str:
    return f"{scores['clear_rate']:.0%}, x {scores['mean_max_x']:.0f}" if scores else "-"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("build/findings"), help="for runs and results")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=2, help="runs at a time, each on one thread")
    parser.add_argument("--only", nargs="+", metavar="GAME-LEVEL", help="only these runs, such as mario-7-4")
    parser.add_argument("--causes-only", action="store_true", help="skip the fixes and the healthy runs")
    args = parser.parse_args()
    benchmark = Benchmark(args.folder.absolute() / f"seed-{args.seed}", args.seed)
    cases = [case for case in CASES if not args.only or f"{case.game}-{case.level}" in args.only]
    sound = [pair for pair in HEALTHY if not args.only or "-".join(pair) in args.only]
    if args.causes_only:
        sound = []
    with ThreadPoolExecutor(args.jobs) as pool:
        stuck = pool.map(lambda case: benchmark.stuck(case, with_fix=not args.causes_only), cases)
        healthy = list(pool.map(lambda pair: benchmark.healthy(*pair), sound))
    results = list(zip(cases, stuck, strict=True))
    print_table(
        ("Level", "Cause", "First finding", "Right", "Further steps", "Without the fix", "With it", "Helped"),
        (
            (
                *(f"{case.game} {case.level}", case.kind, result["title"], is_named(case, result)),
                *(f"{case.further:,}", _text(result.get("control")), _text(result.get("fixed"))),
                has_helped(case, result),
            )
            for case, result in results
        ),
    )
    print_table(
        ("Healthy run", "Steps", "Clear rate", "Findings"),
        (
            (" ".join(pair), f"{result['steps']:,}", _text(result), ", ".join(result["findings"]) or "none")
            for pair, result in zip(sound, healthy, strict=True)
        ),
    )
    print(
        f"Named: {sum(is_named(*pair) for pair in results)} of {len(results)}."
        f" Helped: {sum(has_helped(*pair) for pair in results)}."
        f" False alarms: {sum(bool(result['findings']) for result in healthy)} of {len(sound)}."
    )


if __name__ == "__main__":
    main()
