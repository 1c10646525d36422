"""`fctui runs match` and `fctui morph match`: checkpoints play each other."""

import argparse
from functools import partial
from pathlib import Path

from fctui.cli.shared.output import print_notes, print_result, print_table
from fctui.cli.shared.parsing import Argument, argument, number_flag
from fctui.cli.shared.targets import add_options, declared_by, options_of
from fctui.core.base.child_process import resolve
from fctui.core.base.errors import InputError
from fctui.core.control.evaluation import GAMES, outcome_counts, rivals_of
from fctui.core.control.live_changes import checkpoint_named
from fctui.core.control.targets import Invocation, locate
from fctui.core.runs.folder import find_run, members_of
from fctui.core.trainers.descriptor import Trainer, trainer_named
from fctui.core.trainers.settings import Values

ARGUMENTS: list[Argument] = [
    argument(
        "players",
        nargs="+",
        metavar="PLAYER",
        help="a run or sweep. For creatures also a checkpoint, ours or CompetEvo's; PLAYER:1 is its agent 1",
    ),
    argument(
        "--checkpoints",
        nargs=2,
        metavar="WHICH",
        help="of two runs: best (the default), latest, a step or a file",
    ),
    number_flag("--games", default=GAMES, help="of each pair; default: %(default)s"),
    partial(add_options, command="match"),
]


def run(args: argparse.Namespace) -> None:
    """Play the match. A trainer that prepares `match` finds the players' names among its options."""
    only = args.only_trainers
    args.players = [
        name for word in args.players for name in [r.name for r in members_of(word, args.runs_dir)] or [word]
    ]
    trainer = trainer_named(only[0] if only else find_run(args.players[0], args.runs_dir).config().trainer)
    if trainer.match is None:
        raise InputError(f"{trainer.title} agents do not play against each other")
    options, prepare = options_of(args, trainer, "match"), declared_by(trainer, "match").prepare
    files = _checkpoints(args, trainer) if args.checkpoints or not prepare else []
    if prepare:
        options["players"] = list(map(str, files)) or args.players
        resolve(prepare)(Invocation(trainer, args.runs_dir, None, None, options))
    result = resolve(trainer.match)(files, args.games, options)
    if "pairings" in result and not args.json:
        _print_pairings(result, trainer)
    else:
        print_result(args.json, result, result["summary"])


def _checkpoints(args: argparse.Namespace, trainer: Trainer) -> list[Path]:
    if len(args.players) != 2:
        raise InputError(f"this match takes two runs, not {len(args.players)}")
    paths = [locate(name, args.runs_dir, *rivals_of(trainer)) for name in args.players]
    runs = [find_run(str(path), args.runs_dir) for path in paths]
    notes: list[str] = []
    chosen = zip(runs, args.checkpoints or ("best", "best"), strict=True)
    files = [checkpoint_named(player, which, notes).path for player, which in chosen]
    print_notes(notes)
    return files


def _print_pairings(result: Values, trainer: Trainer) -> None:
    print(
        "{task} on {physics} physics, {games} games a pair, half from each side; 95% intervals\n".format(
            **result
        )
    )
    print_table([("Player", "Against", "Win", "Draw", "Loss"), *map(_pairing, result["pairings"])])
    if len(result["table"]) > 2:
        print()
        columns = ("name", "body", "wins", "draws", "losses")
        rows = [
            (*(row[key] for key in columns), "{rating:+} ±{margin}".format(**row)) for row in result["table"]
        ]
        print_table([("Player", "Body", "Won", "Drawn", "Lost", "Elo"), *rows])
    else:
        print("\nEndings:", outcome_counts(result["pairings"][0]["endings"], trainer.outcome_labels))


def _pairing(pairing: Values) -> list[str]:
    shares = (pairing[name] for name in ("win", "draw", "loss"))
    cells = ("{:.1%} ({:.0%}-{:.0%})".format(share["rate"], *share["interval"]) for share in shares)
    return [pairing["a"], pairing["b"], *cells]
