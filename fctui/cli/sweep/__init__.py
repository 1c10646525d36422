"""Train over several seeds, a grid of settings, or a search. The runs go through the queue.

fctui sweep FILE                     start what a TOML, YAML or JSON file describes
fctui sweep --vary 'gamma=0.9|0.99' --seeds 3 --set total-timesteps=200k
fctui sweep list
fctui sweep show|stop|resume|wait [NAME]
"""

import argparse
import time
from functools import partial

from fctui.cli.shared.output import print_notes
from fctui.cli.shared.parsing import JSON, add_settings, argument, switch
from fctui.cli.shared.queue_flags import CLUSTER, cluster_of, time_limit_flag
from fctui.cli.sweep.reporting import print_sweep, print_sweeps
from fctui.cli.sweep.starting import flags_only, start
from fctui.core.base.errors import FctuiError
from fctui.core.control import jobs
from fctui.core.control.live_changes import ANSWER_SECONDS
from fctui.core.sweeps import control
from fctui.core.sweeps.spec import OPTIONS
from fctui.core.sweeps.store import find_sweep, list_sweeps

ARGUMENTS = [
    argument("what", nargs="?", metavar="FILE|VERB"),
    argument("which", nargs="?", metavar="NAME", help="a sweep (default: the latest)"),
    argument("--name", help="of a new sweep (default: the file's)"),
    argument("--trainer", help="default: nes"),
    argument("--preset"),
    argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a setting of every trial; may be repeated",
    ),
    time_limit_flag("for each run"),
    CLUSTER,
    switch("--check", help="validate every trial, and start none"),
    switch("--wait", help="wait for its end, and show the results"),
    JSON,
    partial(add_settings, fields=OPTIONS.values()),
]


def run(args: argparse.Namespace) -> None:
    if args.what == "list":
        print_sweeps(args)
        print_notes(
            control.waiting_note(each) for each in list_sweeps(args.runs_dir) if each.waits_for_user()
        )
        return
    if args.what not in control.VERBS:
        if (sweep := start(args)) is None:
            return
    else:
        sweep = find_sweep(args.which, args.runs_dir)
    if args.what == "stop":
        for stopping in control.stop_sweep(sweep):
            jobs.wait(stopping, ANSWER_SECONDS)
    elif args.what == "resume":
        cluster_of(args)  # records that this user trusts the cluster
        control.resume_sweep(sweep, flags_only(sweep, args))
    waits = args.wait or args.what == "wait"
    while waits and sweep.is_running:
        time.sleep(0.3)
    print_sweep(sweep, args, whole=waits or args.what == "show")
    if sweep.waits_for_user():
        print_notes([control.waiting_note(sweep)])
    if waits and (state := sweep.state_of(record := sweep.read())) != "finished":
        cause = f": {record.why}" if record.why else ""
        raise FctuiError(f"the sweep {sweep.name} is {state}{cause}")
