"""`fctui morph train`."""

import argparse
from typing import Any

from fctui.cli.shared import training
from fctui.cli.shared.output import print_notes
from fctui.cli.shared.parsing import number
from fctui.core.base.errors import InputError
from fctui.core.base.files import typed_path
from fctui.core.base.machine import has_nvidia_gpu
from fctui.core.trainers.settings import Field, Values
from fctui.morph.descriptor import TRAINER

_USE_CUDA = Field("use_cuda", "switch", True, False, "", "")


_COMPETEVO_FLAGS: dict[str, dict[str, Any]] = {
    "num_threads": {"dest": "threads", "default": argparse.SUPPRESS, "metavar": "N", "help": "as --threads"},
    "use_cuda": {"metavar": "true|false", "help": "true: a GPU if there is one; false: --device cpu"},
    "gpu_index": {"type": number("--gpu_index", at_least=0), "metavar": "N", "help": "as --device cuda:N"},
    "ckpt_dir": {"metavar": "DIR", "help": "continue from a checkpoint of this run, ours or CompetEvo's"},
    "ckpt": {"metavar": "EPOCH|NAME", "help": "which one; 0 starts afresh; default: latest"},
}


def _add_competevo_flags(parser: argparse.ArgumentParser) -> None:
    """Add each flag in two spellings: CompetEvo's, with underscores, and with dashes."""
    group = parser.add_argument_group("CompetEvo's flags")
    for name, details in _COMPETEVO_FLAGS.items():
        group.add_argument(*dict.fromkeys((f"--{name}", f"--{name.replace('_', '-')}")), **details)


ARGUMENTS = [
    *training.training_flags(TRAINER, "one of CompetEvo's YAML files; or TOML, YAML or a run_config.json"),
    _add_competevo_flags,
]


def run(args: argparse.Namespace) -> None:
    from fctui.morph.locate import checkpoint_at, locate
    from fctui.morph.run_checks import steps_in_another_game

    values = training.settings_from(args, TRAINER)
    values |= _device(args, values)
    if args.ckpt == "0":
        print_notes(["--ckpt 0 starts afresh, so --ckpt_dir is not used"] if args.ckpt_dir else [])
    elif args.ckpt_dir:
        folder, _ = locate(args.ckpt_dir, args.runs_dir)
        values["init_from"] = str(checkpoint_at(folder, args.ckpt or "latest").path)
    elif args.ckpt:
        raise InputError("--ckpt needs --ckpt_dir, the run that it is in")
    elif values.get("init_from") and (args.runs_dir / values["init_from"]).is_dir():
        values["init_from"] = str(checkpoint_at(args.runs_dir / values["init_from"]).path)
    if values.get("init_from") and _counts_epochs(args):
        values["total_timesteps"] += steps_in_another_game(values)
    training.train(args, TRAINER, values)


def _device(args: argparse.Namespace, values: Values) -> Values:
    """Return the device that --use_cuda and --gpu_index ask for."""
    if args.use_cuda is not None and not (_USE_CUDA.parse(args.use_cuda) and has_nvidia_gpu()):
        return {"device": "cpu"}
    if args.gpu_index is not None:
        return {"device": f"cuda:{args.gpu_index}"}
    return {"device": "cuda"} if args.use_cuda and values.get("device", "auto") == "auto" else {}


def _counts_epochs(args: argparse.Namespace) -> bool:
    """Whether the total comes from a CompetEvo config, whose epochs restart at 0 in another game."""
    if not args.config or "total_timesteps" in args:
        return False
    return TRAINER.read_config(typed_path(args.config)) is not None
