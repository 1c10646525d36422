"""`fctui xiangqi train`."""

import argparse

from fctui.cli.shared.training import settings_from, train, training_flags
from fctui.core.base.errors import InputError
from fctui.xiangqi.descriptor import TRAINER
from fctui.xiangqi.mcts.distributed.torchrun import launched_ranks

CONFIG_HELP = "a LightZero .py config, which is read and never run; or TOML, YAML or JSON, nested or flat"


ARGUMENTS = training_flags(TRAINER, CONFIG_HELP)


def run(args: argparse.Namespace) -> None:
    rank, ranks = launched_ranks()
    if ranks > 1 and args.detach:
        raise InputError("a run under torchrun cannot be detached; --gpu-num starts the ranks without it")
    if rank > 0:
        from fctui.xiangqi.mcts.distributed.worker_rank import follow

        follow()
    else:
        train(args, TRAINER, settings_from(args, TRAINER))
