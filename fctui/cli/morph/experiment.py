"""`fctui morph experiment`."""

import argparse
import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, product, starmap
from typing import TYPE_CHECKING

from fctui.cli.shared.output import print_json, print_progress, print_result, print_table
from fctui.cli.shared.parsing import argument, number_flag, set_flags, switch
from fctui.cli.shared.queue_flags import CLUSTER, cluster_of
from fctui.core.base.files import replacing
from fctui.core.runs.folder import checked_name
from fctui.core.sweeps.spec import seeds_of
from fctui.core.trainers.settings import Field, Values, parse_values
from fctui.morph.catalog import ANIMALS
from fctui.morph.descriptor import TRAINER
from fctui.morph.experiment.runs import TASK_PRESETS, Contest, Experiment

if TYPE_CHECKING:
    from fctui.morph.experiment.results import Pairing

_LISTS = {"kinds": ("dev", "evo"), "species": ANIMALS, "tasks": tuple(TASK_PRESETS)}

ARGUMENTS = [
    argument("--name", default="experiment", help="begins each run's name; default: %(default)s"),
    *(
        argument(f"--{name}", default=default, metavar=",".join(_LISTS[name]), help="default: %(default)s")
        for name, default in (("species", "ant"), ("tasks", "race,sumo"), ("kinds", "dev"))
    ),
    argument("--seeds", default="3", metavar="N|LIST", help="how many, or a list such as 4,5; default: 3"),
    switch("--control", help="then train fresh controllers on the learnt and the default design"),
    number_flag("--games", default=400, help="for each pair of seeds; default: %(default)s"),
    argument("--set", action="append", default=[], metavar="NAME=VALUE", help="a setting of every run"),
    switch("--detach", help="queue the runs and return; repeat the command later for the rest"),
    CLUSTER,
]


def run(args: argparse.Namespace) -> None:
    experiment = _experiment_of(args)
    experiment.queue(print_progress)
    if args.detach:
        names = [run.name for run in experiment.runs if run.exists]
        print_result(args.json, {"runs": names}, "`fctui` shows the runs; repeat the command for the results")
        return
    print_progress("Waiting for the runs. After Ctrl-C they go on, and the same command waits again")
    experiment.wait(print_progress)

    from fctui.morph.experiment import results

    picture = args.runs_dir / f"{experiment.name}-bodies.png"
    with replacing(picture) as temporary:
        results.picture(experiment).save(temporary, "PNG")
    print_progress(f"The bodies are in {picture}. Playing {args.games} games for each pair of seeds")
    pairings = list(results.pairings(experiment, args.games))
    if args.json:
        print_json({"picture": str(picture), "pairings": [_values_of(each, experiment) for each in pairings]})
    else:
        _print_results(pairings)


def _experiment_of(args: argparse.Namespace) -> Experiment:
    chosen = []
    for name, choices in _LISTS.items():
        field = Field(name, "text", None, False, "", "", choices=choices)
        chosen.append(dict.fromkeys(map(field.parse, re.findall(r"[^\s,;]+", getattr(args, name)) or [""])))
    controls = (False, True) if args.control else (False,)
    return Experiment(
        checked_name(args.name),
        args.runs_dir,
        list(starmap(Contest, product(*chosen, controls))),
        seeds_of(TRAINER, args.seeds, TRAINER.fields["seed"].default),
        parse_values(TRAINER.settings, set_flags(args)),
        cluster_of(args),
    )


def _values_of(pairing: "Pairing", experiment: Experiment) -> Values:
    return (
        {"run": experiment.run_of(pairing.contest, pairing.seed).name}
        | {name: getattr(pairing.contest, name) for name in ("body", "task", "control")}
        | {name: getattr(pairing.tally, name) for name in ("wins", "draws", "losses")}
        | {name: getattr(pairing, name) for name in ("seed", "rival_seed", "win_rate", "interval", "verdict")}
    )


def _print_results(pairings: Sequence["Pairing"]) -> None:
    for contest, group in groupby(pairings, lambda pairing: pairing.contest):
        rows, cross_play = [("SEEDS", "WON", "DREW", "LOST", "OF THE DECIDED", "VERDICT")], Counter[str]()
        for pairing in group:
            tally, (low, high) = pairing.tally, pairing.interval
            rate = "" if pairing.win_rate is None else f"{pairing.win_rate:.0%} ({low:.0%} to {high:.0%})"
            counts = str(tally.wins), str(tally.draws), str(tally.losses)
            rows.append((f"{pairing.seed} v {pairing.rival_seed}", *counts, rate, pairing.verdict))
            if pairing.seed != pairing.rival_seed:
                cross_play[pairing.verdict] += 1
        print(f"{contest.body} in the {contest.task}: {contest.rivals}")
        print_table(rows, "  ")
        if cross_play:
            print(f"  Across seeds it beats {cross_play['beats']} of {cross_play.total()} rivals")
