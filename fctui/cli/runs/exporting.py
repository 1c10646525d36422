"""Exporting runs: `runs export`, `map`, `table`, `command` and `tensorboard`."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Literal, get_args

from fctui.cli.eval import EPISODE_COUNT, evaluator_of
from fctui.cli.runs.places import level_of
from fctui.cli.shared.output import print_json, print_notes, print_result
from fctui.cli.shared.parsing import FORCE, argument, choice, number_flag, switch
from fctui.cli.shared.targets import CHECKPOINT, RUN, RUNS, add_options, runs_of
from fctui.cli.shared.verbs import Verbs
from fctui.core.analysis import comparison
from fctui.core.analysis.level_map import draw_map
from fctui.core.base.child_process import Failed
from fctui.core.base.errors import FctuiError, InputError
from fctui.core.base.files import check_output, replace_file, typed_path
from fctui.core.base.text import printable
from fctui.core.export import files, run_figures, table_formats
from fctui.core.export.seed_statistics import Statistic
from fctui.core.export.tensorboard_server import Serving, start_tensorboard
from fctui.core.runs.folder import find_run

VERBS = Verbs()

CURVE_FLAGS = [
    choice("--by", get_args(comparison.Axis), help="the horizontal axis; default: steps"),
    number_flag(
        "--smoothing",
        kind="number",
        at_least=0,
        metavar="X",
        help=f"of the curves: 0 up to 1; default: {comparison.SMOOTHING}",
    ),
    switch("--each-seed", help="do not merge runs that differ only by seed"),
]
_FIGURE_FLAGS = ("metric", "by", "smoothing", "each_seed", "log", "title", "size")
_Kind = files.What | Literal["figure"]
_KINDS: dict[_Kind, str] = {"figure": "PNG, SVG or PDF of curves, with bands over seeds"}
_KINDS.update(files.ABOUT.items())
_ENDINGS = {"report": (".html", ".htm"), "figure": run_figures.ENDINGS}


def axis_and_smoothing(args: argparse.Namespace) -> tuple[comparison.Axis, float]:
    if (smoothing := comparison.SMOOTHING if args.smoothing is None else args.smoothing) >= 1:
        raise InputError("--smoothing must be below 1")
    return args.by or "steps", smoothing


def _output_path(flag: str, name: str, endings: Sequence[str], what: str, *, force: bool) -> Path:
    if Path(name).suffix.lower() not in endings:
        raise InputError(f"{name} must end in {' or '.join(endings)} for the {what}")
    check_output(flag, path := typed_path(name).absolute(), force=force)
    return path


@VERBS.add(
    "export",
    "write a figure, an HTML report or a CSV table of one run or several",
    RUNS,
    choice("--what", list(_KINDS), help="; ".join(f"{what}: {words}" for what, words in _KINDS.items())),
    argument(
        "-o",
        "--output",
        metavar="FILE",
        help="- is stdout. With no --what, the ending chooses: a figure, .csv episodes or an .html report",
    ),
    FORCE,
    argument(
        "--metric",
        action="append",
        metavar="NAME",
        help="a figure's curve; repeat it for more panels. `runs compare --list-metrics` names them",
    ),
    *CURVE_FLAGS,
    switch("--log", help="give a figure a logarithmic vertical axis"),
    argument("--title", help="above a figure"),
    number_flag("--size", kind="number", nargs=2, metavar="INCHES", help="a figure's width and height"),
)
def _export(args: argparse.Namespace) -> None:
    runs, ending = runs_of(args), Path(args.output or "").suffix.lower()
    for_figure = [name for name in _FIGURE_FLAGS if (v := getattr(args, name)) is not None and v is not False]
    is_figure = ending in run_figures.ENDINGS or (for_figure and ending not in (".csv", ".html"))
    what: _Kind = args.what or ("figure" if is_figure else "episodes" if ending == ".csv" else "report")
    if for_figure and what != "figure":
        raise InputError(f"--{for_figure[0].replace('_', '-')} is for a figure: a .png, .svg or .pdf file")
    if what == "report" and not args.what and ending not in ("", *_ENDINGS["report"]):
        raise InputError(f"{args.output} must end in {', '.join(run_figures.ENDINGS)}, .csv or .html")
    if args.output == "-" and what != "figure":
        if args.json:
            raise InputError("--json and --output - both want stdout; give one of them")
        print_notes(files.write_export(sys.stdout, runs, what))
        return
    endings = _ENDINGS.get(what, (".csv",))
    name = args.output or files.usual_name(runs, what, endings[0])
    path = _output_path("--output", name, endings, what, force=args.force)
    if what == "figure":
        options = run_figures.CurveOptions(
            tuple(args.metric or ()),
            *axis_and_smoothing(args),
            by_seed=not args.each_seed,
            logarithmic=args.log,
            title=args.title or "",
            size=args.size and tuple(args.size),
        )
        print_notes(run_figures.write_curves(path, runs, options))
    else:
        with files.new_file(path, overwrite=args.force) as file:
            print_notes(files.write_export(file, runs, what))
    print_result(args.json, {"path": str(path), "what": what}, f"Wrote {path}")


@VERBS.add(
    "map",
    "draw a level as far as the agent has got, above the hotspots of each setting",
    RUNS,
    argument("file", metavar="FILE", help="a .png, .svg or .pdf"),
    argument("--level", help="needed if there are several"),
    switch("--bare", help="only the level's picture, as a PNG with one pixel for each position"),
    FORCE,
)
def _map(args: argparse.Namespace) -> None:
    path = _output_path(
        "FILE", args.file, (".png",) if args.bare else run_figures.ENDINGS, "map", force=args.force
    )
    if args.bare:
        if len(args.runs) > 1:
            raise InputError("--bare draws the level of one run")
        args.target = find_run(args.runs[0], args.runs_dir, args.level)
        bare = draw_map(args.target, level_of(args))
        replace_file(path, bare.png)
    picture, notes = (bare, []) if args.bare else run_figures.write_map(path, runs_of(args), args.level)
    print_notes(notes)
    edges = {"first": picture and picture.first, "last": picture and picture.last}
    print_result(args.json, {"path": str(path), **edges}, f"Wrote {path}")


@VERBS.add(
    "table",
    "evaluate runs afresh, and give each setting's score over its seeds, with an interval",
    RUNS,
    argument("-o", "--output", metavar="FILE", help="a .md, .tex or .csv; default: stdout"),
    choice("--format", list(table_formats.ENDINGS.values()), help="default: by FILE's ending, or markdown"),
    FORCE,
    choice("--statistic", get_args(Statistic), default="mean", help="iqm: the interquartile mean"),
    argument(
        "--metric",
        action="append",
        default=[],
        metavar="KEY",
        help="a number of `fctui eval --json`, such as mean_reward or levels.1-2; repeat it for more columns",
    ),
    EPISODE_COUNT,
    CHECKPOINT,
    partial(add_options, command="eval"),
)
def _table(args: argparse.Namespace) -> None:
    runs, path = runs_of(args), None
    file_format = args.format or table_formats.ENDINGS.get(Path(args.output or "").suffix.lower())
    if args.output not in (None, "-"):
        endings = [ending for ending, name in table_formats.ENDINGS.items() if file_format in (name, None)]
        path = _output_path("--output", args.output, endings, "table", force=args.force)
    evaluator = evaluator_of(args)
    table = evaluator.table(runs, args.statistic, args.metric)
    text = table_formats.table_text(table, file_format or "markdown")
    if path:
        with files.new_file(path, overwrite=args.force) as file:
            file.write(text)
    if path or file_format == "csv":  # the others show them in their caption
        print_notes(evaluator.notes)
    if path or args.json:
        print_result(args.json, asdict(table) | {"path": path and str(path)}, f"Wrote {path}")
    else:
        print(text, end="")


@VERBS.add("command", "print the command that repeats a run", RUN)
def _command(args: argparse.Namespace) -> None:
    command = files.command_of(args.target)
    print_result(args.json, {"command": command}, command)


@VERBS.add(
    "tensorboard",
    "serve TensorBoard on localhost, and show the tunnel",
    RUNS,
    number_flag("--port", at_least=0, help="default: 6006 or the next free one; 0: any"),
)
def _tensorboard(args: argparse.Namespace) -> None:
    if (args.port or 0) > 65535:
        raise InputError("--port must be at most 65535")
    with closing(start_tensorboard(runs_of(args), args.port)) as child:
        if isinstance(answer := child.receive(), Serving):
            if args.json:
                print_json({"url": answer.url, "port": answer.port, "tunnel": answer.tunnel})
            else:
                print(f"Serving at {answer.url}, to this machine only. Ctrl+C stops it.")
                print(printable(f"From your own machine, run this first: {answer.tunnel}"), flush=True)
            answer = child.receive()
        if isinstance(answer, Failed):
            raise FctuiError(answer.cause)
