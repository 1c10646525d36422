"""Measure how good a checkpoint is, over new episodes. It works for the runs of every trainer.

NES: the clear rate from the level's start, with one life and sampled actions; several levels share the
episodes, and get a row each. Xiangqi: the score against an opponent. Morphology: each agent's win rate.
A sweep or a campaign gets a row for each run; `fctui runs table` has one for each setting.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

from fctui.cli.shared.output import print_json, print_notes, print_progress, print_result, print_table
from fctui.cli.shared.parsing import JSON, Argument, number_flag
from fctui.cli.shared.targets import add_target, invocation_of, options_of
from fctui.core.base.child_process import resolve
from fctui.core.base.errors import InputError
from fctui.core.control.evaluation import EPISODES
from fctui.core.control.run_scores import Evaluator
from fctui.core.control.targets import Invocation, locate
from fctui.core.export.score_table import Score, metrics_of, numbers_in
from fctui.core.export.table_formats import score_texts
from fctui.core.runs.folder import Run, members_of
from fctui.core.trainers.descriptor import Trainer
from fctui.core.trainers.settings import Values

EPISODE_COUNT = number_flag("--episodes", "--games", default=EPISODES, help="default: %(default)s")
ARGUMENTS: list[Argument] = [partial(add_target, command="eval"), EPISODE_COUNT, JSON]


def run(args: argparse.Namespace) -> None:
    runs = members_of(args.run, args.runs_dir, getattr(args, "level", None)) if args.run else []
    if runs and not args.model and not (len(runs) == 1 and "level" in args):
        locate(runs[0].name, args.runs_dir, *args.only_trainers)  # which refuses another trainer's
        _evaluate_each(args, runs)
    else:
        evaluate(invocation_of(args, "eval", episodes=args.episodes), as_json=args.json)


def evaluate(invocation: Invocation, *, as_json: bool) -> None:
    """Run the trainer's evaluation and print the result."""
    trainer = invocation.trainer
    result = resolve(trainer.evaluate)(Path(invocation.target), invocation.episodes, invocation.options)
    if trainer.describe and not as_json:
        print_table(trainer.describe(result))
    else:
        print_result(as_json, result, result["summary"])


def evaluator_of(args: argparse.Namespace) -> Evaluator:
    """Return an evaluator of several runs that has the command's flags, and reports on a terminal."""

    def options_for(trainer: Trainer) -> Values:
        if (options := options_of(args, trainer, "eval")).get("pgn"):
            raise InputError("--pgn holds the games of one run; name one")
        options.pop("force", None)  # it is for the table's file
        return options

    def on_start(run: Run, number: int) -> None:
        if sys.stderr.isatty():
            print_progress(f"Evaluating {run.name} ({number})")

    return Evaluator(args.runs_dir, args.episodes, args.checkpoint, options_for, on_start)


def _evaluate_each(args: argparse.Namespace, runs: list[Run]) -> None:
    evaluator = evaluator_of(args)
    results = dict(evaluator.results(runs))
    print_notes(evaluator.notes)
    if args.json:
        print_json({run.name: result for run, result in results.items()})
        return
    numbers = {run: numbers_in(result) for run, result in results.items()}
    metrics = {key: title for run in numbers for key, title in metrics_of(run.config(), numbers[run]).items()}
    columns = [
        [title.upper(), *score_texts(title, [_score(own, key) for own in numbers.values()])]
        for key, title in metrics.items()
    ] or [["RESULT", *(result["summary"] for result in results.values())]]
    print_table(zip(["RUN", *(run.name for run in results)], *columns, strict=True))
    if any(f"{key}_interval.0" in own for key in metrics for own in numbers.values()):
        print(f"In brackets: the 95% interval over the run's {args.episodes:,} episodes")


def _score(numbers: dict[str, float], key: str) -> Score | None:
    low, high = (numbers.get(f"{key}_interval.{end}") for end in (0, 1))
    interval = None if low is None or high is None else (low, high)
    return Score(numbers[key], interval, {}) if key in numbers else None
