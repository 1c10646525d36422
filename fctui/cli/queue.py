"""Runs that wait for cores, memory or a GPU. `fctui train --queue` adds one.

The name of a sweep or a campaign stands for its waiting runs.
"""

import argparse
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from fctui.cli.shared.output import print_json, print_listing, print_notes
from fctui.cli.shared.parsing import JSON, argument, choice, defaults, number_flag, switch
from fctui.cli.shared.queue_flags import cluster_of
from fctui.cli.shared.targets import RUN
from fctui.cli.shared.verbs import Verbs
from fctui.core.base.errors import FctuiError, InputError
from fctui.core.base.text import printable
from fctui.core.control import queueing
from fctui.core.runs.folder import Run
from fctui.core.runs.tickets import Queue
from fctui.core.sweeps.control import resume_everything

ARGUMENTS = [JSON]
VERBS = Verbs()


@VERBS.add("list", "the started runs, then the waiting ones in their order")
def run(args: argparse.Namespace) -> None:
    tickets = Queue.of(args.runs_dir).listing()
    entries = [((queued := Run(Path(ticket.run))).name, queued.status(), ticket) for ticket in tickets]
    print_listing(
        args.json,
        [
            {"name": name, "state": status.state, "activity": status.activity} | msgspec.to_builtins(ticket)
            for name, status, ticket in entries
        ],
        ("NAME", "STATE", "NEEDS", ""),
        [
            (name, status.state, ticket.needs, status.cause or status.activity)
            for name, status, ticket in entries
        ],
        "The queue is empty",
    )


def _for_queued(args: argparse.Namespace, runs: list[Run]) -> None:
    """Apply a verb to those runs of a sweep or a campaign that wait in the queue."""
    if not (queued := [each for each in runs if each.status().state == "queued"]):
        raise InputError(f"no run of {args.run_name} is queued")
    if args.verb == "move":
        queueing.move_together(queued, _places(args))
    else:
        for each in queued:
            with suppress(queueing.NotWaitingError):  # it has just started
                _CHANGES[args.verb](each)
    run(args)


_RUN = (RUN, defaults(for_set=_for_queued))
_CHANGES: dict[str, Callable[[Run], None]] = {
    "hold": queueing.hold,
    "release": partial(queueing.hold, held=False),
    "cancel": queueing.cancel,
}


@VERBS.add(
    "move",
    "change a run's place in the queue",
    *_RUN,
    choice("where", ("up", "down", "first", "last")),
    number_flag("--by", default=1, help="places up or down (default: 1)"),
)
def _move(args: argparse.Namespace) -> None:
    queueing.move(args.target, _places(args))
    run(args)


def _places(args: argparse.Namespace) -> int:
    places: int = args.by if args.where in ("up", "down") else queueing.MAX_PLACES
    return -places if args.where in ("up", "first") else places


@VERBS.add("cancel", "take a run out of the queue; it can be resumed later", *_RUN)
@VERBS.add("release", "let a held run start", *_RUN)
@VERBS.add("hold", "keep a run waiting until it is released", *_RUN)
def _change(args: argparse.Namespace) -> None:
    _CHANGES[args.verb](args.target)
    run(args)


@VERBS.add(
    "resume",
    "after a reboot: queue your runs and sweeps that were interrupted",
    switch("--all", help="also those that you have no record of starting"),
    argument("--cluster", metavar="ADDRESS", help="trust this cluster for those that name it"),
)
def _resume(args: argparse.Namespace) -> None:
    cluster_of(args)
    runs, sweeps, problems = resume_everything(args.runs_dir, anyones=args.all)
    if args.json:
        print_json({"runs": [run.name for run in runs], "sweeps": [sweep.name for sweep in sweeps]})
    elif runs or sweeps or not problems:
        names = [*(run.name for run in runs), *(f"the sweep {sweep.name}" for sweep in sweeps)]
        print(printable(f"Resumed {', '.join(names)}" if names else "Nothing was interrupted"))
    print_notes(problems[1:])
    if problems:
        raise FctuiError(problems[0])
