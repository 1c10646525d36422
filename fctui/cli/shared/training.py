"""What the `train` commands of all trainers share."""

import argparse
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

from fctui.cli.shared.output import print_json, print_notes, print_progress
from fctui.cli.shared.parsing import (
    FORCE,
    JSON,
    Argument,
    add_settings,
    argument,
    defaults,
    given_settings,
    switch,
)
from fctui.cli.shared.progress import ProgressDisplay
from fctui.cli.shared.queue_flags import DETACH, QUEUE_FLAGS, queue_plan
from fctui.cli.shared.run_summary import summary_of
from fctui.core.base.child_process import resolve
from fctui.core.base.errors import FctuiError, InputError
from fctui.core.base.machine import launched_ranks
from fctui.core.control import jobs
from fctui.core.launch import start
from fctui.core.launch.plan import Plan, plan_start
from fctui.core.runs.folder import Status
from fctui.core.trainers.config_file import read_config
from fctui.core.trainers.descriptor import Trainer
from fctui.core.trainers.settings import Values
from fctui.core.worker.main import work


def training_flags(trainer: Trainer, config_help: str = "TOML, YAML, or a run_config.json") -> list[Argument]:
    return [
        argument("--name", help="the run's folder under the runs directory"),
        argument("--log-dir", type=Path, metavar="DIR", help="the run's folder, anywhere"),
        switch("--new", help="start afresh, even if this command was interrupted"),
        DETACH,
        *QUEUE_FLAGS,
        FORCE,
        *settings_flags(trainer, config_help),
    ]


def settings_flags(trainer: Trainer, config_help: str) -> list[Argument]:
    presets = "; ".join(f"{name}: {preset.about}" for name, preset in trainer.presets.items())
    preset_flag = argument("--preset", metavar="|".join(trainer.presets), help=presets)
    return [
        preset_flag if presets else defaults(preset=None),
        argument("--config", "--cfg", type=Path, metavar="FILE", help=f"{config_help}; flags win"),
        defaults(trainer=trainer.name, trains=True),  # `trains` makes its output non-blocking
        JSON,
        partial(add_settings, fields=trainer.fields.values()),
    ]


def settings_from(args: argparse.Namespace, trainer: Trainer) -> Values:
    """Return the settings given: flags override the config file, which overrides the preset."""
    flags = given_settings(args, trainer.fields.values())
    from_file, notes = read_config(trainer, args.config, flags) if args.config else ({}, [])
    print_notes(notes)
    return trainer.with_preset(args.preset, from_file | flags)


def display_for(args: argparse.Namespace) -> closing[ProgressDisplay]:
    return closing(ProgressDisplay(sys.stderr if args.json else sys.stdout))


def train_here(plan: Plan, time_limit: float | None, display: ProgressDisplay) -> Status:
    """Train in this process. Raises FctuiError if the run fails."""
    status = work(start.begin(plan), time_limit, display)
    if status.state == "failed":
        raise FctuiError(f"{plan.run.name} failed: {status.cause}")
    return status


def train(args: argparse.Namespace, trainer: Trainer, values: Values) -> None:
    rank, ranks = launched_ranks() if trainer.follower else (0, 1)
    if ranks > 1 and (args.detach or args.queue or args.cluster):
        raise InputError("torchrun cannot detach or queue a run; --gpu-num starts the ranks without it")
    if rank > 0:
        resolve(trainer.follower)()
        return
    start_run(args, plan := plan_run(args, trainer, values))
    if args.json:
        print_json(summary_of(plan.run))


def plan_run(args: argparse.Namespace, trainer: Trainer, values: Values) -> Plan:
    return plan_start(
        trainer,
        values,
        args.runs_dir,
        name=args.name,
        log_dir=args.log_dir,
        new=args.new,
        force=args.force,
        say=print_progress,
    )


def start_run(args: argparse.Namespace, plan: Plan) -> None:
    """Start or resume a run as the flags ask: here, detached or through a queue."""
    with display_for(args) as display:
        for remark in plan.remarks:
            display.say(remark)
        if args.queue or args.cluster:
            display.say(queue_plan(plan, args))
        elif args.detach:
            step = jobs.launch(plan, args.time_limit).status().timesteps
            how = "Resumed" if plan.previous else "New"
            display.say(f"{how} run {plan.run.name} from step {step}, detached; `fctui` shows it")
        else:
            train_here(plan, args.time_limit, display)
