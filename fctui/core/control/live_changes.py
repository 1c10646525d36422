"""Changing a running job's settings, having it practise a hotspot or follow a route, and forking a run."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from fctui.core.base.child_process import resolve
from fctui.core.base.errors import FctuiError, InputError
from fctui.core.base.files import last_lines, typed_path
from fctui.core.control import jobs
from fctui.core.launch.plan import Plan, check_larger_total, fork_name, plan_start
from fctui.core.runs import requests
from fctui.core.runs.checkpoints import find_checkpoint
from fctui.core.runs.folder import Run
from fctui.core.trainers.checkpoint_names import CheckpointFile
from fctui.core.trainers.descriptor import Trainer, trainer_named
from fctui.core.trainers.settings import Field, Values, parse_values

ANSWER_SECONDS = 60


def live_fields(trainer: Trainer) -> list[Field]:
    return [field for field in trainer.fields.values() if field.change == "live"]


def change_settings(run: Run, values: Mapping[str, object]) -> Values:
    """Change settings of a running job. Returns the parsed values once it has applied them."""
    trainer = trainer_named(run.config().trainer)
    typed = parse_values(trainer.settings, values)
    for name in typed:
        if (field := trainer.fields[name]).change != "live":
            how = "a resume can change it" if field.change == "resume" else "it needs a new run"
            raise InputError(f"{field.flag} cannot change while the run is going; {how}", name)
    check_larger_total(run, run.status(), typed.get("total_timesteps"))
    _send_and_wait(run, "set", typed)
    return typed


def practise(run: Run, level: str, start: int, stop: int) -> None:
    """Have the job begin episodes just before this stretch of a level. Returns once it has accepted."""
    if not (trainer := trainer_named(run.config().trainer)).practises:
        raise InputError(f"{trainer.title} runs cannot practise a hotspot")
    _send_and_wait(run, "practise", {"level": level, "start": start, "stop": stop})


def guide(run: Run, runs_dir: Path | None = None) -> None:
    """Have a run search for a route and learn from it. An ended run resumes, with more steps if needed."""
    if "guided" not in (trainer := trainer_named(run.config().trainer)).fields:
        raise InputError(f"{trainer.title} runs cannot be guided")
    if (status := run.status()).live:
        change_settings(run, {"guided": True})
        return
    used_up = 0 < status.total_timesteps <= status.timesteps
    jobs.resume(
        run, status.timesteps + status.total_timesteps if used_up else None, runs_dir, {"guided": True}
    )


def checkpoint_named(run: Run, name: str | None, notes: list[str] | None = None) -> CheckpointFile:
    """Call `find_checkpoint` with what a user typed: `best`, `latest`, a step or a file. None is the latest.

    With `notes`, the latest is the newest that opens, and a note is added for each damaged one. Without,
    no file is opened and none of the trainer's libraries is imported, as the cockpit needs.
    """
    which = "latest" if name is None else name.strip()
    plain = which.lower().replace(",", "").replace("_", "")
    if plain in ("best", "latest") or plain.isdecimal():
        which = plain
    elif "/" in which:
        which = str(typed_path(which).absolute())
    trainer = trainer_named(run.config().trainer)
    if not trainer.learns:
        raise InputError(f"{run.name} is a search, which has routes and no checkpoints")
    files = trainer.checkpoints(run.path)

    def read(path: Path) -> CheckpointFile:
        if not (found := next((file for file in files if file.path.resolve() == path.resolve()), None)):
            raise InputError(f"{which} is not a checkpoint of {run.name}")
        if which == "latest" and notes is not None and trainer.open_checkpoint:
            resolve(trainer.open_checkpoint)(path)
        return found

    def note(_: Path, error: InputError) -> None:
        if notes is not None:
            notes.append(f"skipped a checkpoint: {error}")

    return find_checkpoint(lambda _: files, run.path, which, read, note)


def fork_settings(parent: Run, checkpoint: CheckpointFile) -> Values:
    """Return a fork's settings: the parent's, with as many steps again if the checkpoint used them up."""
    config = parent.config()
    trainer = trainer_named(config.trainer)
    stored = trainer.settings_to_fork(parent.path) if config.is_foreign else config.settings
    values = trainer.reusable_settings(config.id, stored)
    if (total := values.get("total_timesteps", 0)) and checkpoint.timesteps >= total:
        values["total_timesteps"] = checkpoint.timesteps + total
    return values | {"init_from": str(checkpoint.path)}


def plan_fork(
    parent: Run,
    checkpoint: CheckpointFile,
    changes: Values,
    runs_dir: Path,
    name: str | None = None,
    *,
    force: bool = False,
) -> Plan:
    trainer = trainer_named(parent.config().trainer)
    name = fork_name(parent, runs_dir) if name is None else name
    if Run(runs_dir / name.strip()).exists:
        raise InputError(f"there is already a run {name.strip()}; choose another name", "name")
    # The checkpoint brings its copies of these other runs. Only a change has them read again.
    copied = [key for key, field in trainer.fields.items() if field.names_run and field.change == "fork"]
    values = {key: value for key, value in fork_settings(parent, checkpoint).items() if key not in copied}
    values |= parse_values(trainer.settings, changes)
    plan = plan_start(trainer, values, runs_dir, name=name, force=force)
    return replace(plan, parent=parent)


def _send_and_wait(run: Run, kind: requests.Kind, values: Values) -> None:
    if not (status := run.status()).live:
        raise InputError(f"{run.name} is {status.state}; resume it first, or fork it")
    if status.state == "queued":
        raise InputError(f"{run.name} is queued; wait until it runs, or stop it and start it again")
    name, deadline = requests.send(run, kind, values), time.monotonic() + ANSWER_SECONDS
    while True:
        live = run.status().live
        if answer := _answer_to(run, name):
            if answer["event"] == "request_refused":
                raise InputError(f"{run.name} refused: {answer.get('why')}")
            return
        if not live:
            raise FctuiError(f"{run.name} ended before it answered")
        if time.monotonic() > deadline:
            raise FctuiError(f"{run.name} has not answered in {ANSWER_SECONDS} s; the request still waits")
        time.sleep(0.05)


def _answer_to(run: Run, request: str) -> dict[str, Any] | None:
    for line in last_lines(run.event_log):
        if request.encode() in line:
            with suppress(msgspec.DecodeError):
                return msgspec.json.decode(line, type=dict[str, Any])
    return None
