"""Search for a route through NES levels, or with --whole-game from power-on to the ending.

No agent learns: the result is a sequence of buttons, which `fctui replay` plays. A search is a run like any
other. Name an existing one, or repeat an interrupted command, to resume it. Ctrl-C saves first.
The exit status is 1 if it ends by itself with a level unsolved.
"""

import argparse

import msgspec

from fctui.cli.shared.output import print_json
from fctui.cli.shared.run_summary import summary_of
from fctui.cli.shared.training import plan_run, settings_from, start_run, training_flags
from fctui.core.base.errors import FctuiError
from fctui.nes.solve.descriptor import TRAINER
from fctui.nes.solve.results import read_results

ARGUMENTS = training_flags(TRAINER)


def run(args: argparse.Namespace) -> None:
    plan = plan_run(args, TRAINER, settings_from(args, TRAINER))
    search = plan.run
    read_results(search)  # a damaged file is refused before the resume begins
    start_run(args, plan)
    results = read_results(search).of(search.config())
    unsolved = {name: result for name, result in results.items() if not result.solved}
    if args.json:
        levels = [{"level": name, **msgspec.to_builtins(result)} for name, result in results.items()]
        print_json(summary_of(search) | {"solved": not unsolved, "levels": levels})
    status = search.status()
    if unsolved and status.state == "finished" and not (args.detach or args.queue or args.cluster):
        first = next((result.obstacle for result in unsolved.values() if result.obstacle), status.activity)
        count = f"{len(unsolved)} of {len(results)} levels are unsolved. " if len(results) > 1 else ""
        raise FctuiError(f"{count}{first}. `fctui replay {search.name}` plays the furthest route")
