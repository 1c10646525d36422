"""Starting a sweep from its file and flags."""

import argparse

from fctui.cli.shared.output import print_notes, print_progress, print_result
from fctui.cli.shared.parsing import given_settings, set_flags
from fctui.cli.shared.queue_flags import cluster_of
from fctui.core.base.errors import InputError
from fctui.core.base.files import typed_path
from fctui.core.base.text import counted
from fctui.core.sweeps import control
from fctui.core.sweeps.spec import OPTIONS, Spec, by_name, read_spec
from fctui.core.sweeps.store import Sweep
from fctui.core.trainers.config_file import read_table
from fctui.core.trainers.descriptor import trainer_named
from fctui.core.trainers.settings import Values, parse_values


def flags_only(sweep: Sweep, args: argparse.Namespace) -> Values:
    """Return the `--set` values of a resumed sweep, which may only be flag-only ones such as a plugin."""
    trainer = trainer_named(sweep.read().spec.trainer)
    values = parse_values(trainer.settings, set_flags(args))
    if kept := trainer.without_flag_only(values):
        raise InputError(
            f"a resumed sweep keeps its {trainer.fields[next(iter(kept))].flag}, or its trials would differ"
        )
    return values


def _spec_of(args: argparse.Namespace) -> tuple[Spec, str]:
    if args.which:
        raise InputError(f"{args.what!r} is no verb of `fctui sweep`; choose from {', '.join(control.VERBS)}")
    path = typed_path(args.what) if args.what else None
    if path and not path.is_file():
        raise InputError(f"there is no sweep file {path}, and it is none of {', '.join(control.VERBS)}")
    if path and path.suffix.lower() not in (".toml", ".yaml", ".yml", ".json"):
        raise InputError(f"the sweep file {path} must end in .toml, .yaml, .yml or .json")
    table, settings = by_name(read_table(path)) if path else {}, by_name(set_flags(args))
    flags = {key: getattr(args, key) for key in ("name", "trainer", "preset", "time_limit")}
    table |= {key: value for key, value in flags.items() if value} | {
        key: getattr(args, key) for key in given_settings(args, OPTIONS.values())
    }
    try:
        spec = read_spec(table, settings)
    except InputError as error:
        raise InputError(f"{path}: {error}" if path else str(error)) from None
    for key in (
        spec.settings.keys() - trainer_named(spec.trainer).without_flag_only(spec.settings) - settings.keys()
    ):
        print_notes([f"ignored {key} in the file; it is only taken from --set"])
        del spec.settings[key]
    return spec, str(table.get("name") or (path.stem if path else control.unused_name(args.runs_dir)))


def start(args: argparse.Namespace) -> Sweep | None:
    spec, name = _spec_of(args)
    runs_dir, cluster = args.runs_dir, cluster_of(args)
    if not args.check:
        return control.start_sweep(spec, runs_dir, name, cluster, print_progress)
    sweep, needs = control.check_sweep(spec, runs_dir, name, cluster)
    runs = spec.trials * len(spec.seeds)
    trials = counted(spec.trials, "trial")
    message = f"The sweep {sweep.name} is valid: {trials} in {counted(runs, 'run')}, each with {needs}"
    print_result(args.json, {"name": sweep.name, "trials": spec.trials, "runs": runs}, message)
    return None
