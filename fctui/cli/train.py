"""Train an agent on an NES game, or with --trainer on any other installed trainer's task.

A run that exists is resumed: name it with --name or --log-dir, or repeat the command that was
interrupted. Ctrl-C saves first.
"""

import argparse

from fctui.cli.shared.parsing import Parser
from fctui.cli.shared.targets import DEFAULT_TRAINER
from fctui.cli.shared.training import settings_from, train, training_flags
from fctui.core.trainers.descriptor import trainer_named

NES_CONFIG_HELP = "TOML, YAML, or a run_config.json of fctui or of the FC Emulator Toolkit"


def _add_flags(parser: Parser) -> None:
    """Add the flags of the trainer that `--trainer` names."""
    chooser = Parser(add_help=False)
    chooser.add_argument("--trainer", type=str.lower, nargs="?")
    trainer = trainer_named(chooser.parse_known_args(parser.typed)[0].trainer or DEFAULT_TRAINER)
    about = f"default: {DEFAULT_TRAINER}; `--trainer NAME --help` lists that trainer's flags"
    parser.add_argument("--trainer", type=str.lower, metavar="NAME", help=about)
    if trainer.name == DEFAULT_TRAINER:
        parser.add(*training_flags(trainer, NES_CONFIG_HELP))
    else:
        parser.prog += f" --trainer {trainer.name}"
        parser.add(*training_flags(trainer))


ARGUMENTS = [_add_flags]


def run(args: argparse.Namespace) -> None:
    trainer = trainer_named(args.trainer or DEFAULT_TRAINER)
    train(args, trainer, settings_from(args, trainer))
