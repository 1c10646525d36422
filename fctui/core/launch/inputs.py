"""Copying a run's input files: into its own folder, or to a folder that a cluster's nodes share."""

import hashlib
import os
import shutil
from dataclasses import replace
from pathlib import Path

from fctui.core.base.errors import InputError, cause_of
from fctui.core.base.files import replacing
from fctui.core.launch.plan import Plan
from fctui.core.runs.folder import SHARED_FOLDER, Run
from fctui.core.trainers.descriptor import Prepared


def copy_start_files(prepared: Prepared, into: Run, *more: Path) -> str | None:
    """Copy `init_from`, the other files that a run starts from, and `more` to the `inputs` of `into`.

    Returns the path of the checkpoint's copy, or None if `init_from` is not a file.
    """
    for file in (*prepared.inputs, *more):
        _copy(file, into.place_of_copy(file))
    origin = Path(str(prepared.settings.get("init_from") or ""))
    is_file = os.path.isfile(origin)  # noqa: PTH113 (never raises)
    return str(_copy(origin, into.place_of_copy(origin))) if is_file else None


def copy_inputs(plan: Plan) -> int:
    """Make a new run's folder independent of all others. Returns the step that the run starts from."""
    run, prepared = plan.run, plan.prepared
    try:
        for name, file in prepared.files.items():
            _copy(file, run.path / name)
        if checkpoint := copy_start_files(prepared, run):
            # A running parent may have replaced its best checkpoint since the plan was made.
            prepared = plan.trainer.prepare(plan.given | {"init_from": checkpoint}, None)
    except (OSError, InputError) as error:
        for folder in (run.inputs, *(run.path / Path(name).parts[0] for name in prepared.files)):
            shutil.rmtree(folder, ignore_errors=True)
        raise InputError(f"cannot copy what {run.name} starts from: {cause_of(error)}", "init_from") from None
    return prepared.first_step


def with_shared_inputs(plan: Plan, runs_dir: Path) -> Plan:
    """Copy the files that the settings name, such as a ROM, under `runs_dir`, and point the plan at them."""
    if not plan.run.path.is_relative_to(runs_dir):
        raise InputError(f"a cluster's run must be under the shared {runs_dir}; leave out --log-dir", "name")
    settings, facts = dict(plan.prepared.settings), dict(plan.prepared.facts)
    for name, field in plan.trainer.fields.items():
        is_input = (field.suffixes or name == "plugin") and name != "init_from"  # `copy_inputs` copies that
        if is_input and isinstance(given := settings.get(name), str):
            settings[name] = _shared(given, runs_dir)
            if facts.get(f"{name}_path") == given:  # so that the copy is not taken for a newly given file
                facts[f"{name}_path"] = settings[name]
    return replace(plan, prepared=replace(plan.prepared, settings=settings, facts=facts))


def _shared(given: str, runs_dir: Path) -> str:
    # A setting may name a member of an archive as if the archive were a folder.
    path = Path(given)
    file = next((each for each in (path, *path.parents) if each.is_file()), None)
    if file is None or not path.is_absolute() or file.resolve().is_relative_to(runs_dir.resolve()):
        return given
    with file.open("rb") as source:  # stored by hash, so only once however many runs use it
        copy = runs_dir / SHARED_FOLDER / hashlib.file_digest(source, "sha1").hexdigest()[:16] / file.name
    if not copy.exists():
        _copy(file, copy)
    return str(copy / path.relative_to(file))


def _copy(file: Path, copy: Path) -> Path:
    copy.parent.mkdir(parents=True, exist_ok=True)
    with replacing(copy) as temporary:
        shutil.copyfile(file, temporary)
    return copy
