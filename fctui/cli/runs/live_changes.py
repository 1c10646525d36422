"""Changing a run: `runs set`, `runs practise` and `runs fork`."""

import argparse
import re

from fctui.cli.runs.places import PLACE_FLAGS, bucket_of, level_of
from fctui.cli.shared.output import print_json, print_notes, print_result
from fctui.cli.shared.parsing import FORCE, Parser, argument, defaults, switch
from fctui.cli.shared.queue_flags import QUEUE_FLAGS, queue_plan
from fctui.cli.shared.run_summary import summary_of
from fctui.cli.shared.targets import RUN
from fctui.cli.shared.verbs import Verbs
from fctui.core.base.errors import InputError
from fctui.core.base.text import printable
from fctui.core.control import jobs, live_changes
from fctui.core.control.apply_fix import stop_for_fork
from fctui.core.trainers.descriptor import trainer_named
from fctui.core.trainers.settings import Values

VERBS = Verbs()

_SETTINGS_HELP = "such as learning-rate=1e-4; --learning-rate 1e-4 works too"


def settings_of(words: list[str]) -> Values:
    """Parse `NAME=VALUE` words and flags. They depend on the run's trainer, so argparse cannot."""
    given: dict[str, list[str]] = {}
    for word in words:
        if found := re.fullmatch(r"--([\w-]+)(?:=(.*))?|([A-Za-z][\w-]*)=(.*)", word, re.DOTALL):
            value = found[2] if found[1] else found[4]
            given[found[1] or found[3]] = values = [] if value is None else [value]
        elif given:
            values.append(word)
        else:
            raise InputError(f"{word!r} is no setting; write NAME=VALUE, {_SETTINGS_HELP}")
    switches = {
        name.removeprefix("no-"): not name.startswith("no-") for name, got in given.items() if not got
    }
    return {name: " ".join(got) for name, got in given.items() if got} | switches


def add_run_and_settings(parser: Parser) -> None:
    parser.add(RUN, defaults(settings=[]))
    parser.usage = "%(prog)s RUN [NAME=VALUE ...] [options]"
    parser.epilog = f"NAME=VALUE is a setting of the run's trainer, {_SETTINGS_HELP}"


@VERBS.add("set", "change a running job's settings", add_run_and_settings)
def _set(args: argparse.Namespace) -> None:
    trainer = trainer_named(args.target.config().trainer)
    if not (wanted := settings_of(args.settings)):
        names = ", ".join(field.flag[2:] for field in live_changes.live_fields(trainer))
        raise InputError(f"give NAME=VALUE; these can change while {args.target.name} runs: {names}")
    changed = live_changes.change_settings(args.target, wanted)
    if args.json:
        print_json({"name": args.target.name, "changed": changed})
        return
    for name, value in changed.items():
        field = trainer.fields[name]
        print(printable(f"{args.target.name} now has {field.flag} {field.text(value) or 'unset'}"))


@VERBS.add("practise", "have a running job begin episodes just before a hotspot", RUN, *PLACE_FLAGS)
def _practise(args: argparse.Namespace) -> None:
    level, (start, stop) = level_of(args), bucket_of(args)
    live_changes.practise(args.target, level, start, stop)
    place = {"name": args.target.name, "level": level, "start": start, "stop": stop}
    print_result(args.json, place, f"{args.target.name} is practising {level} {start}-{stop - 1}")


@VERBS.add(
    "fork",
    "start a new run from a checkpoint, with changed settings, detached",
    add_run_and_settings,
    argument("--checkpoint", metavar="WHICH", help="best, latest (the default), a step or a file"),
    argument("--name", help="default: the parent's, with -fork"),
    switch("--stop-parent", help="first save and stop RUN, if it is running"),
    *QUEUE_FLAGS,
    FORCE,
)
def _fork(args: argparse.Namespace) -> None:
    notes: list[str] = []
    changes = settings_of(args.settings)
    if args.stop_parent:
        stop_for_fork(args.target, args.checkpoint, changes, args.runs_dir, args.name, force=args.force)
    checkpoint = live_changes.checkpoint_named(args.target, args.checkpoint, notes)
    plan = live_changes.plan_fork(
        args.target, checkpoint, changes, args.runs_dir, args.name, force=args.force
    )
    print_notes([*notes, *plan.prepared.notes])
    if args.queue or args.cluster:
        message = queue_plan(plan, args)
    else:
        step = jobs.launch(plan, args.time_limit).config().parent_timesteps
        message = f"{plan.run.name} goes on from {args.target.name} at step {step}, detached"
    print_result(args.json, summary_of(plan.run), message)
