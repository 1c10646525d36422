"""The arguments that name runs and checkpoints, and each trainer's own flags for them."""

import argparse
from contextlib import suppress
from typing import Any

from fctui.cli.shared.output import print_notes
from fctui.cli.shared.parsing import Parser, add_setting, argument, given_settings
from fctui.core.base.child_process import resolve
from fctui.core.base.errors import InputError
from fctui.core.base.files import typed_path
from fctui.core.control.targets import Invocation, latest_run, locate, trainer_of
from fctui.core.runs.folder import Run, find_run, find_runs, members_of
from fctui.core.trainers.descriptor import Command, Trainer, trainer_named, trainers
from fctui.core.trainers.settings import Values

DEFAULT_TRAINER = "nes"

RUN = argument("run_name", metavar="RUN", help="a run's name or folder")  # the `Run` is `args.target`
RUNS = argument("runs", nargs="+", metavar="RUN", help="names or folders, or sweeps or campaigns")
CHECKPOINT = argument("--checkpoint", metavar="WHICH", help="best (the default), latest, a step or a file")


def runs_of(args: argparse.Namespace) -> list[Run]:
    level = getattr(args, "level", None)
    return list(dict.fromkeys(run for name in args.runs for run in find_runs(name, args.runs_dir, level)))


def add_target(parser: Parser, command: str, default: str = "the latest run") -> None:
    """Add RUN, the choice of its checkpoint, and the flags that the trainers declare for a command."""
    without_run = "the latest run" if parser.get_default("only_trainers") else default
    parser.add(
        argument(
            "run", nargs="?", metavar="RUN", help=f"a run or a checkpoint file (default: {without_run})"
        ),
        argument("--model", type=typed_path, metavar="FILE", help="a checkpoint file, in place of RUN"),
        CHECKPOINT,
        argument(
            "--latest", action="store_const", const="latest", dest="checkpoint", help="as --checkpoint latest"
        ),
    )
    parser.usage = "%(prog)s [RUN] [options]"
    add_options(parser, command)


def add_options(parser: Parser, command: str) -> None:
    """Add the flags of every trainer, or only of those in the parser's default `only_trainers`.

    The run is not known before parsing, so trainers share a flag of one name.
    """
    only = parser.get_default("only_trainers") or ()
    flags = {}
    for trainer in map(trainer_named, only) if only else trainers().values():
        declared, shared = declared_by(trainer, command), []
        group = parser.add_argument_group(f"{trainer.title} options")
        for field in declared.options:
            if field.flag in parser._option_string_actions:
                shared.append(field.flag)
            else:
                add_setting(group, field, declared.spellings.get(field.name))
                flags[field.name] = field.flag
        if shared:
            group.description = f"also {', '.join(shared)}"
    parser.set_defaults(only_trainers=only, trainer_flags=flags, prog=parser.prog)


def invocation_of(args: argparse.Namespace, command: str, **details: Any) -> Invocation:
    """Find the target and its trainer, parse that trainer's flags, and let it prepare the command.

    `details` are further fields of `Invocation`.
    """
    if args.model and args.run:
        raise InputError("give a RUN or --model, not both")
    given = args.model.absolute() if args.model else None
    if args.run is not None:
        members = members_of(args.run, args.runs_dir, getattr(args, "level", None))
        # For a whole game, any run of a campaign stands for all of them.
        one_will_do = len(members) == 1 or ("whole_game" in args and members and members[0].config().campaign)
        given = locate(members[0].name if one_will_do else args.run, args.runs_dir, *args.only_trainers)

    if only := args.only_trainers:
        found = trainer_of(given) if given else _trainer_without_run(args, command)
        trainer = found if found and found.name in only else trainer_named(only[0])
    elif given:
        if (found := trainer_of(given)) is None and not args.model:
            raise InputError(f"{given} is neither a run nor a checkpoint of an installed trainer")
        trainer = found or trainer_named(DEFAULT_TRAINER)
    else:
        trainer = _trainer_without_run(args, command)
    invocation = Invocation(
        trainer, args.runs_dir, given, args.checkpoint, options_of(args, trainer, command), **details
    )
    if prepare := declared_by(trainer, command).prepare:
        resolve(prepare)(invocation)
    return _with_notes_printed(invocation)


def _with_notes_printed(invocation: Invocation) -> Invocation:
    _ = invocation.target  # choosing the checkpoint may add a note
    print_notes(invocation.notes)
    return invocation


def options_of(args: argparse.Namespace, trainer: Trainer, command: str) -> Values:
    """Parse the trainer's own flags, and refuse those of other trainers."""
    if foreign := _foreign_flags(args, trainer, command):
        raise InputError(f"{foreign[0]} is not for {trainer.name} runs; see `{args.prog} --help`")
    return given_settings(args, declared_by(trainer, command).options)


def run_invocation(args: argparse.Namespace, **details: Any) -> Invocation:
    """Return the invocation of a `fctui runs` verb, which names a run and has no trainer's flags."""
    trainer = trainer_named(args.target.config().trainer)
    return _with_notes_printed(
        Invocation(trainer, args.runs_dir, args.target.path, args.checkpoint, {}, **details)
    )


def _trainer_without_run(args: argparse.Namespace, command: str) -> Trainer:
    """Choose among the trainers that take every given flag: by the latest run, or for `play` the default."""
    only = args.only_trainers
    installed = [trainer_named(name) for name in only] if only else list(trainers().values())
    fitting = [trainer for trainer in installed if not _foreign_flags(args, trainer, command)]
    if not fitting or (command == "play" and DEFAULT_TRAINER in [trainer.name for trainer in fitting]):
        return trainer_named(DEFAULT_TRAINER)
    if not only and len(fitting) == len(installed):
        return trainer_named(find_run(None, args.runs_dir).config().trainer)
    with suppress(InputError):  # the trainer may need no run, and else says that it has none
        return trainer_named(latest_run(fitting, args.runs_dir).config().trainer)
    return fitting[0]


def _foreign_flags(args: argparse.Namespace, trainer: Trainer, command: str) -> list[str]:
    own = {field.name for field in declared_by(trainer, command).options}
    return [flag for name, flag in args.trainer_flags.items() if name in args and name not in own]


def declared_by(trainer: Trainer, command: str) -> Command:
    return trainer.commands.get(command, Command())
