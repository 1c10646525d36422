"""`runs list` and `runs show`."""

import argparse
import time

import msgspec

from fctui.cli.shared.output import print_json, print_notes, print_table
from fctui.cli.shared.parsing import argument, choice, switch
from fctui.cli.shared.run_summary import summary_of, summary_of_info
from fctui.cli.shared.targets import RUN
from fctui.cli.shared.verbs import Verbs
from fctui.core.base.errors import InputError, hint
from fctui.core.base.text import printable, short_count, short_duration
from fctui.core.runs.folder import Run, Status
from fctui.core.runs.labels import best_source, terms_for
from fctui.core.runs.lineage import parent_folder
from fctui.core.runs.notes import read_notes
from fctui.core.runs.resource_usage import Usage, UsageMeter
from fctui.core.runs.run_list import RunInfo, RunList
from fctui.core.runs.run_query import FILTER_HELP, ORDERS, chosen, unknown_keys

VERBS = Verbs()

_MEASURING_SECONDS = 0.3


@VERBS.add(
    "list",
    "every run, the latest first",
    argument("--filter", action="append", default=[], metavar="TERMS", help=FILTER_HELP),
    choice("--sort", list(ORDERS), help="default: the latest to change"),
    switch("--reverse"),
)
def list_all(args: argparse.Namespace) -> None:
    infos, query = RunList(args.runs_dir).read(), " ".join(args.filter)
    if args.sort is None:
        infos.sort(key=lambda info: -info.run.changed_at)
    unknown, known = unknown_keys(infos, query)
    if unknown and infos:
        advice = hint(unknown[0], known).replace("see --help", "`fctui runs show` lists a run's")
        raise InputError(f"--filter: no run has a setting {unknown[0]!r}; {advice}")
    shown = chosen(infos, query, args.sort or "newest", reverse=args.reverse)
    if args.json:
        print_json([summary_of_info(info) for info in shown])
    elif shown:
        tags = "TAGS" if any(info.notes.tags for info in shown) else ""
        print_table([("NAME", "STATE", "STEPS", "STEPS/S", "LEFT", "BEST", tags), *map(_row, shown)])
        print_notes(str(info.status.cause) for info in shown if info.config is None)
    else:
        print("No run matches" if infos else printable(f"No runs in {args.runs_dir}"))


def _row(info: RunInfo) -> tuple[str, ...]:
    status = info.status
    steps = short_count(status.timesteps) + (f"/{short_count(limit)}" if (limit := status.step_limit) else "")
    rate = short_count(status.rate) if status.rate else ""
    left = "" if info.seconds_left is None else short_duration(info.seconds_left)
    return info.run.name, info.state, steps, rate, left, _best(status), " ".join(info.notes.tags)


def _best(status: Status) -> str:
    if (best := status.best) is None:
        return ""
    score = best.summary or f"clears {best.success_rate:.0%}, reaches {best.mean_max_pos:.0f}"
    return f"{score} ({best_source(best)})"


def _usage(target: Run, status: Status) -> Usage | None:
    if not status.live:
        return None
    (meter := UsageMeter(target)).measure(status)
    time.sleep(_MEASURING_SECONDS)
    return meter.measure(status)


@VERBS.add("show", "a run's status and settings", RUN)
def _show(args: argparse.Namespace) -> None:
    config, status = args.target.config(), args.target.status()
    usage, notes = _usage(args.target, status), read_notes(args.target)
    if args.json:
        print_json(summary_of(args.target) | msgspec.to_builtins({"usage": usage, "config": config}))
        return
    limit = f" of {status.step_limit:,}" if status.step_limit else ""
    parent = parent_folder(args.target, config)
    facts = {
        "run": f"{args.target.name} ({args.target.path})",
        "learns" if terms_for(config).learns else "solves": config.subject,
        "state": ": ".join(filter(None, (status.state, status.cause or status.activity))),
        "steps": f"{status.timesteps:,}{limit} in {short_duration(status.elapsed)}",
        "best": _best(status),
        "fork of": parent and f"{parent} at step {config.parent_timesteps:,}",
        "tags": " ".join(notes.tags),
        "note": " ".join(notes.note.split()),
        "device": status.device,
        "uses": usage and usage.text,
        "time": ", ".join(f"{phase} {share:.0%}" for phase, share in status.time_shares.items()),
    }
    print_table(row for row in facts.items() if row[1])
    print()
    print_table(row for row in config.settings.items() if row[1] is not None)
