"""Comparing runs: `runs compare`, `findings`, `checkpoints`, `evaluate` and `match`."""

import argparse
from dataclasses import asdict
from functools import partial

from fctui.cli import match
from fctui.cli.eval import EPISODE_COUNT, evaluate
from fctui.cli.runs.exporting import CURVE_FLAGS, axis_and_smoothing
from fctui.cli.shared.output import print_json, print_listing, print_table
from fctui.cli.shared.parsing import argument, switch
from fctui.cli.shared.targets import CHECKPOINT, RUN, RUNS, run_invocation, runs_of
from fctui.cli.shared.verbs import Verb, Verbs
from fctui.core.analysis import comparison
from fctui.core.analysis.diagnosis import diagnose
from fctui.core.analysis.findings import findings_of, no_findings_text
from fctui.core.analysis.fixes import command_of
from fctui.core.analysis.run_data import RunData
from fctui.core.base.text import long_number, printable, short_bytes
from fctui.core.control import evaluation

VERBS = Verbs()

_WORST = 3


@VERBS.add(
    "compare",
    "runs side by side: a metric, their hotspots, and the settings that differ",
    RUNS,
    argument("--metric", metavar="NAME", help="default: the furthest position"),
    switch("--list-metrics", help="print their names, and nothing else"),
    *CURVE_FLAGS,
)
def _compare(args: argparse.Namespace) -> None:
    axis, smoothing = axis_and_smoothing(args)
    run_data = [RunData(run) for run in runs_of(args)]
    groups = comparison.groups_of(run_data, by_seed=not args.each_seed)
    titles = comparison.titles_of(run_data)
    if args.list_metrics:
        if args.json:
            print_json(list(titles))
        else:
            print_table((name, "" if title == name else title) for name, title in titles.items())
        return
    metric = comparison.metric_named(args.metric, titles) if args.metric else next(iter(titles), "")
    overlay = comparison.overlay(groups, metric, axis, smoothing)
    differences = comparison.differences(groups)
    worst = [comparison.hotspots_of(group)[:_WORST] for group in groups]
    if args.json:
        described = [
            {
                "name": group.name,
                "runs": [each.run.name for each in group.runs],
                "last": trace.last and asdict(trace.last),
                "last_of": trace.last_of,
                "curve": [
                    {"at": x} | asdict(v) for x, v in zip(overlay.places, trace.values, strict=True) if v
                ],
                "hotspots": [asdict(spot) | {"failure_rate": spot.failure_rate} for spot in spots],
            }
            for group, trace, spots in zip(groups, overlay.traces, worst, strict=True)
        ]
        print_json({"metric": metric, "by": axis, "groups": described, "differences": differences})
        return
    rows = [("", "RUNS", overlay.title.upper(), "MEAN OF", "RANGE", "WORST PLACES (FAILURE RATE)")]
    for trace, spots in zip(overlay.traces, worst, strict=True):
        last = trace.last
        band = f"{long_number(last.low)} to {long_number(last.high)}" if last and last.runs > 1 else ""
        places = ", ".join(f"{spot.level} {spot.start} ({spot.failure_rate:.0%})".strip() for spot in spots)
        score = long_number(last.mean) if last else ""
        rows.append((trace.letter, trace.name, score, trace.last_of, band, places))
    print_table(rows)
    if differences:
        print()
        print_table(
            [("SETTING", *(g.letter for g in groups)), *((name, *row) for name, row in differences.items())]
        )


@VERBS.add("findings", "what is wrong with a run, with the evidence and what to do", RUN)
def _findings(args: argparse.Namespace) -> None:
    run, data = args.target, RunData(args.target)
    findings = findings_of(run, data.status, data.terms, data.history, data.metrics, partial(diagnose, run))
    if args.json:
        print_json([asdict(finding) | {"command": command_of(finding, run)} for finding in findings])
        return
    for finding in findings:
        lines = (finding.title, finding.evidence, f"To {finding.advice}: {command_of(finding, run)}")
        print("\n  ".join(map(printable, lines)))
    if not findings:
        print(no_findings_text(data.terms, data.history))


@VERBS.add("checkpoints", "a run's checkpoints, the best first", RUN)
def _checkpoints(args: argparse.Namespace) -> None:
    files = evaluation.checkpoints_of(args.target)
    print_listing(
        args.json,
        [asdict(file) | {"path": str(file.path), "bytes": file.path.stat().st_size} for file in files],
        ("STEP", "", "SIZE", "FILE"),
        [
            (f"{f.timesteps:,}", "best" if f.best else "", short_bytes(f.path.stat().st_size), f.path)
            for f in files
        ],
        "No checkpoint has been saved yet",
    )


@VERBS.add("evaluate", "evaluate a checkpoint of a run, as `fctui eval` does", RUN, CHECKPOINT, EPISODE_COUNT)
def _evaluate(args: argparse.Namespace) -> None:
    args.checkpoint = args.checkpoint or "best"
    evaluate(run_invocation(args, episodes=args.episodes), as_json=args.json)


VERBS["match"] = Verb("play two checkpoints against each other", match.run, match.ARGUMENTS)
