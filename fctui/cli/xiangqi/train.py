"""`fctui xiangqi train`."""

import argparse

from fctui.cli.shared.training import settings_from, train, training_flags
from fctui.xiangqi.descriptor import TRAINER

CONFIG_HELP = "a LightZero .py config, which is read and never run; or TOML, YAML or JSON, nested or flat"


ARGUMENTS = training_flags(TRAINER, CONFIG_HELP)


def run(args: argparse.Namespace) -> None:
    train(args, TRAINER, settings_from(args, TRAINER))
