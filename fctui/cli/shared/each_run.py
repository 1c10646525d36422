"""Applies a command for one run to each run of a sweep or a campaign."""

import argparse
import io
import json
import sys
from contextlib import redirect_stdout
from textwrap import indent

from fctui.cli.shared.output import print_json
from fctui.cli.shared.verbs import Handler
from fctui.core.base.errors import FctuiError, InputError, cause_of
from fctui.core.base.text import counted, printable
from fctui.core.runs.folder import Run


def for_each(args: argparse.Namespace, runs: list[Run], handler: Handler | None = None) -> None:
    """Run the verb on each run, also after one fails. With --json, print one object of results by run."""
    results, errors = {}, []
    for run in runs:
        own = argparse.Namespace(**vars(args) | {"target": run, "run_name": run.name})
        try:
            with redirect_stdout(output := io.StringIO()):
                (handler or args.handler)(own)
        except (FctuiError, OSError) as error:
            errors.append(error)
            print(printable(f"fctui: {run.name}: {cause_of(error)}"), file=sys.stderr)
        if not (text := output.getvalue()):
            continue
        if args.json:
            results[run.name] = json.loads(text)
        elif text.count("\n") > 1:
            print(printable(run.name), indent(text, "  "), sep="\n", flush=True)
        else:
            name = printable(run.name)
            print(text if text.startswith(name) else f"{name}: {text}", end="", flush=True)
    if args.json:
        print_json(results)
    if errors:
        kind = InputError if all(isinstance(error, InputError) for error in errors) else FctuiError
        raise kind(f"that failed for {len(errors)} of {counted(len(runs), 'run')}")
