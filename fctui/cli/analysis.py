"""Summarise an episode log: fctui's, the FC Emulator Toolkit's, or SB3's monitor.csv."""

import argparse
from pathlib import Path
from typing import Any

from fctui.cli.shared.each_run import for_each
from fctui.cli.shared.output import print_json, print_notes, print_table
from fctui.cli.shared.parsing import JSON, argument, number_flag, switch
from fctui.core.analysis import monitor_csv
from fctui.core.analysis.log_summary import Analysis
from fctui.core.base.errors import InputError, NewerFormatError
from fctui.core.base.files import typed_path
from fctui.core.base.text import counted
from fctui.core.control.evaluation import outcome_counts
from fctui.core.runs.folder import Run, find_run, members_of
from fctui.core.runs.labels import Terms, terms_for

LOG_HELP = "an episode log, SB3's monitor.csv, or a run's name or folder (default: the latest run)"


SUMMARY_FLAGS = [
    number_flag("--bucket-size", help="the width of a bucket (default: the trainer's; 32 pixels for NES)"),
    number_flag("--top", default=10, help="buckets to list (default: 10)"),
    switch("--restarts", help="also count episodes that began at a restart point"),
    JSON,
]


ARGUMENTS = [argument("log", nargs="?", metavar="LOG", help=LOG_HELP), *SUMMARY_FLAGS]


def run(args: argparse.Namespace) -> None:
    is_name = args.log and not typed_path(args.log).exists()
    if is_name and (runs := members_of(args.log, args.runs_dir)):
        for_each(args, runs, lambda own: run(argparse.Namespace(**vars(own) | {"log": str(own.target.path)})))
        return
    analysis = analysis_of(args)
    analysis.update()
    require_episodes(analysis)
    report(analysis, args)


def _terms_of(log: Path) -> Terms:
    """Return the labels of the trainer whose run holds the log."""
    try:
        return terms_for(Run(log.parent).config())
    except NewerFormatError:
        raise
    except InputError:
        return Terms(axis="x")


def analysis_of(args: argparse.Namespace) -> Analysis:
    terms = _terms_of(log := find_log(args.log, args.runs_dir))
    return Analysis(
        log, args.bucket_size or terms.bucket_size, terms.good_outcomes, with_restarts=args.restarts
    )


def find_log(given: str | None, runs_dir: Path) -> Path:
    """Return the episode log that a user names. It need not exist yet."""
    if given is not None:
        path = typed_path(given)
        if path.is_dir():
            return _log_in(path)
        if path.exists() or ((path.suffix or len(path.parts) > 1) and not Run(runs_dir / path).exists):
            return path
    return find_run(given, runs_dir).episode_log


def _log_in(folder: Path) -> Path:
    log, monitors = Run(folder).episode_log, sorted(folder.glob(monitor_csv.PATTERN))
    if log.exists() or not monitors:
        return log
    if len(monitors) > 1:
        raise InputError(f"{folder} has {len(monitors)} monitor files; give one, or join them with cat")
    return monitors[0]


def require_episodes(analysis: Analysis) -> None:
    tail = analysis.tail
    if not tail.path.exists():
        raise InputError(f"there is no episode log at {tail.path}")
    if not analysis.has_episodes:
        broken = f"; {tail.broken} of its lines are broken" if tail.broken else ""
        raise InputError(
            f"{tail.path} holds no episode with a position or a reward, as JSON lines"
            f" or under the header r,l,t of a monitor.csv{broken}"
        )


def report(analysis: Analysis, args: argparse.Namespace) -> None:
    summary = analysis.summary(args.top)
    if args.json:
        print_json(summary)
    else:
        print_summary(summary, analysis.bucket_size, _terms_of(analysis.tail.path))
    if broken := analysis.tail.broken:
        print_notes([f"skipped {counted(broken, 'broken line')}"])
    for value in ("position", "reward"):
        if count := summary[f"episodes_without_{value}"]:
            print_notes(
                [f"the {value} is missing or NaN in {count} of the episodes; its means leave them out"]
            )
    if count := summary["undone_episodes_left_out"]:
        print_notes([f"episodes that a resume went back on are left out: {count:,}"])
    if analysis.tail.waiting:
        print_notes(["left out the last line, which is only half written"])


def print_summary(summary: dict[str, Any], bucket_size: int, terms: Terms) -> None:
    count, axis = summary["episodes"], terms.axis

    def shares(key: str) -> str:
        return ", ".join(f"{terms.label(name)} {episodes / count:.1%}" for name, episodes in summary[key])

    rows = {"Episodes": f"{count:,}"}
    if summary["mean_episode_length"] is not None:
        rows["Episodes"] += f", of {summary['mean_episode_length']:.1f} steps on average"
    if placed := count - summary["episodes_without_position"]:
        recent = min(placed, summary["recent_window"])
        rows[f"Final {axis}"] = (
            f"mean {summary['mean_mario_x']:.1f}, median {summary['median_mario_x']:.1f},"
            f" max {summary['max_mario_x']},"
            f" recent mean {summary['recent_mario_x_mean']:.1f} (last {recent})"
        )
    if summary["mean_episode_reward"] is not None:
        rows["Reward"] = (
            f"mean {summary['mean_episode_reward']:.2f}, negative in {summary['negative_reward_ratio']:.1%},"
            f" intrinsic in {summary['intrinsic_episodes'] / count:.1%}"
        )
    rows |= {"Endings": shares("outcome_counts"), "Last step": shares("stagnation_reason_counts")}
    print_table(row for row in rows.items() if row[1])
    if not summary["failure_hotspots"]:
        print("No hotspots: " + ("no episode ended badly" if placed else "the log has no positions"))
        return
    print("Hotspots, where episodes end badly:")
    table = [("LEVEL", axis.upper(), "EPISODES", "SHARE", "FAILURE RATE", "CAUSES")]
    for spot in summary["failure_hotspots"]:
        causes = outcome_counts(spot["causes"], terms.outcome_labels)
        span = f"{spot['start']}-{spot['start'] + bucket_size - 1}"
        rates = f"{spot['count'] / count:.1%}", f"{spot['failure_rate']:.1%}"
        table.append((spot["level"], span, spot["count"], *rates, causes))
    print_table(table, indent="  ")
