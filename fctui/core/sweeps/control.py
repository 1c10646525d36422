"""Starting, stopping and resuming a sweep."""

import os
import re
import shlex
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from fctui.core.base.errors import LOW_DISK, FctuiError, InputError, cause_of
from fctui.core.cluster.preflight import known_cluster
from fctui.core.control import jobs, queueing
from fctui.core.launch.inputs import copy_start_files
from fctui.core.launch.plan import Plan, dated_name, plan_start
from fctui.core.runs import submissions
from fctui.core.runs.folder import MAX_NAME_BYTES, SHARED_FOLDER, Run, Status, checked_name
from fctui.core.runs.tickets import Queue
from fctui.core.sweeps.spec import Range, Spec
from fctui.core.sweeps.store import ABSOLUTE_PATH, Record, Sweep, Trial, list_sweeps
from fctui.core.trainers import trusted_flags
from fctui.core.trainers.descriptor import Prepared, trainer_named
from fctui.core.trainers.resources import Needs
from fctui.core.trainers.settings import Values, parse_values

VERBS = ("list", "show", "stop", "resume", "wait")
SAVE_SECONDS = 60


def unused_name(runs_dir: Path) -> str:
    return dated_name("sweep", lambda name: Sweep(runs_dir, name).file.exists())


def plan_trial(sweep: Sweep, spec: Spec, values: Values, seed: int, run: Run) -> Plan:
    trainer = trainer_named(spec.trainer)
    seeded = {"seed": seed} if "seed" in trainer.fields else {}
    # What `auto` stood for in the first trial, such as a console's timing, holds for all of them.
    first = _first_run(sweep, spec)
    stored = first.config().settings if first.exists else {}
    kept = {
        name: stored[name]
        for name, field in trainer.fields.items()
        if (field.change, field.group) == ("fixed", "Machine")
        and name in stored
        and spec.settings.get(name, "auto") == "auto"
    }
    plan = plan_start(
        trainer, spec.settings | kept | values | seeded, sweep.runs_dir, name=run.name, new=True
    )
    return replace(plan, sweep=sweep.name)


def check_sweep(
    spec: Spec, runs_dir: Path, name: str, cluster: str | None = None, most: int | None = None
) -> tuple[Sweep, Needs]:
    """Validate every trial, or the first `most`. Returns the sweep, and what its first run needs."""
    sweep = Sweep(runs_dir, checked_name(name))
    if len(sweep.name.encode()) > MAX_NAME_BYTES - 20:
        raise InputError(f"a sweep's --name is over the limit of {MAX_NAME_BYTES - 20} bytes", "name")
    if sweep.file.exists():
        raise InputError(
            f"there is already a sweep {sweep.name}; `fctui sweep resume` it, or choose another --name",
            "name",
        )
    for key, value in spec.settings.items():
        if (field := trainer_named(spec.trainer).fields.get(key)) and field.output and "/" in str(value):
            raise InputError(
                f"every trial would write to {value}; give {field.flag} a name with no folder", key
            )
    for number in range(1, spec.trials + 1):
        for run in sweep.runs_of(spec, Trial(number=number, values={})).values():
            if os.path.lexists(run.path):
                raise InputError(f"{run.name} exists already; choose another --name", "name")
    needs, seed, run = [], spec.seeds[0], _first_run(sweep, spec)
    for values in spec.to_check()[:most]:
        try:
            needs.append(queueing.needs_of(plan_trial(sweep, spec, values, seed, run), runs_dir, cluster))
        except InputError as error:
            which = ", ".join(f"{key}={value}" for key, value in values.items())
            raise InputError(f"with {which}: {error}" if values else str(error), error.setting) from None
    return sweep, needs[0]


def start_sweep(
    spec: Spec,
    runs_dir: Path,
    name: str,
    cluster: str | None = None,
    say: Callable[[str], None] = lambda _: None,
) -> Sweep:
    sweep, _ = check_sweep(spec, runs_dir, name, cluster)
    trainer, first = trainer_named(spec.trainer), next(spec.grid())
    if added := trainer.set_up(parse_values(trainer.settings, spec.settings), runs_dir, say):
        spec.settings |= {key: value for key, value in added.items() if key not in first}
    _resolve_paths(sweep, spec)
    grid = (
        [] if spec.searches else [Trial(number=n, values=values) for n, values in enumerate(spec.grid(), 1)]
    )
    with sweep.locked():
        if sweep.file.exists():
            raise InputError(f"the sweep {sweep.name} was just started by another process", "name")
        record = Record(spec=spec, created=time.time(), began_in=str(runs_dir), cluster=cluster, trials=grid)
        _submit(sweep, record)
    return sweep


def _resolve_paths(sweep: Sweep, spec: Spec) -> None:
    """Make the spec's paths absolute, as the dispatcher has another working directory."""
    first, fields = next(spec.grid()), trainer_named(spec.trainer).fields
    run = _first_run(sweep, spec)
    copies = Run(sweep.runs_dir / SHARED_FOLDER / uuid.uuid4().hex)

    def resolve(key: str, given: object, prepared: Prepared) -> object:
        resolved = prepared.settings[key]
        if not (isinstance(given, str) and isinstance(resolved, str) and re.search(ABSOLUTE_PATH, resolved)):
            return given
        if key != "init_from":
            return resolved
        # Every trial starts from the same checkpoint, though its run may replace or prune it meanwhile.
        return copy_start_files(prepared, copies, *prepared.files.values()) or resolved

    def prepare(values: Values) -> Prepared:
        return plan_trial(sweep, spec, first | values, spec.seeds[0], run).prepared

    shared = prepare({})
    spec.settings = {key: resolve(key, value, shared) for key, value in spec.settings.items()}
    for key, space in spec.varied.items():
        if not (isinstance(space, Range) or fields[key].choices) and any(isinstance(v, str) for v in space):
            spec.varied[key] = paths = [resolve(key, value, prepare({key: value})) for value in space]
            if key in spec.start:
                spec.start[key] = paths[space.index(spec.start[key])]


def stop_sweep(sweep: Sweep) -> list[Run]:
    """Stop a sweep, and return the runs that were asked to save and end."""
    with sweep.locked():
        if (record := sweep.read()).state != "running":
            raise InputError(f"the sweep {sweep.name} is {record.state}")
        return stop_locked(sweep, record)


def stop_locked(sweep: Sweep, record: Record, why: str = "") -> list[Run]:
    """Mark a locked sweep as stopped, and stop its runs: the queued ones first, or they would start."""
    record.state, record.why = "stopped", why
    sweep.write(record)
    runs = [
        run for trial in record.trials for run in sweep.runs_of(record.spec, trial).values() if run.exists
    ]
    for run in sorted(runs, key=lambda run: run.status().state != "queued"):
        with suppress(InputError):  # it has ended
            jobs.stop(run)
    return runs


def resume_sweep(sweep: Sweep, flags: Mapping[str, object] = {}) -> None:
    """Resume a sweep. `flags` give files to run or write; stored ones count only if this user gave them."""
    with sweep.locked():
        record = sweep.read()
        if (state := sweep.state_of(record)) in ("running", "finished"):
            raise InputError(f"the sweep {sweep.name} is {state}")
        spec, trainer = record.spec, trainer_named(record.spec.trainer)
        given = trusted_flags.own_flags(record.subject, trainer.fields, spec.settings).keys() | flags.keys()
        for key, value in _flag_only(spec).items():
            if value and key not in given:
                raise InputError(
                    f"the sweep {sweep.name} names a file to run or write, and there is no record on this"
                    f" machine that you chose it. If you trust it, give --set {key}={shlex.quote(str(value))}"
                )
        if record.cluster:
            known_cluster(sweep.runs_dir, record.cluster)
        if flags:  # as the trainer resolves them
            stored = record.moved_to(sweep.runs_dir, spec.settings | next(spec.grid()))
            resolved = trainer.prepare(parse_values(trainer.settings, {**stored, **flags}), None).settings
            spec.settings |= {key: resolved[key] for key in flags}
        saved_by = time.monotonic() + SAVE_SECONDS * (state == "stopped")
        for trial in record.trials:
            if again := bool(record.why) and trial.state == "failed":  # the user may have fixed the cause
                trial.state, trial.cause = "running", ""
            for run in sweep.runs_of(record.spec, trial).values() if trial.state == "running" else ():
                if run.exists:
                    status = jobs.wait(run, saved_by - time.monotonic())  # it may still be saving
                    if status.state in ("stopped", "lost") or (again and status.state == "failed"):
                        queue_again(sweep, record, run, status)
        record.state, record.why = "running", ""
        _submit(sweep, record)


def resume_everything(runs_dir: Path, *, anyones: bool = False) -> tuple[list[Run], list[Sweep], list[str]]:
    """Resume the runs and sweeps that a reboot interrupted; with `anyones`, other users' too.

    Returns the runs, the sweeps, and a message for each that cannot resume.
    """
    interrupted = [sweep for sweep in list_sweeps(runs_dir) if _was_interrupted(sweep)]
    (runs, problems), sweeps = queueing.resume_all(runs_dir, anyones=anyones), []
    for sweep in interrupted:
        try:
            if sweep.waits_for_user() and not anyones:
                raise InputError(waiting_note(sweep))
            if _was_interrupted(sweep):  # else this machine's dispatcher has just taken it up again
                resume_sweep(sweep)
            sweeps.append(sweep)
        except FctuiError as error:
            problems.append(cause_of(error))
    return runs, sweeps, problems


def waiting_note(sweep: Sweep) -> str:
    command = shlex.join(["fctui", "sweep", "resume", sweep.name])
    return (
        f"the sweep {sweep.name} {submissions.WAITS_FOR_USER}, as {queueing.NO_RECORD}; `{command}` starts it"
    )


def _was_interrupted(sweep: Sweep) -> bool:
    try:
        record = sweep.read()
        out_of_disk = record.why.startswith(LOW_DISK) and trusted_flags.is_own(record.subject)
        return out_of_disk or (record.state == "running" and sweep.state_of(record) in ("lost", "stopped"))
    except InputError:
        return False


def queue_again(
    sweep: Sweep, record: Record, run: Run, status: Status, environment: Mapping[str, str] | None = None
) -> None:
    """Queue a trial's run again, with what is left of its time limit."""
    spec = record.spec
    limit = spec.time_limit and max(1.0, spec.time_limit - status.elapsed)
    queueing.enqueue_again(run, _flag_only(spec), sweep.runs_dir, limit, record.cluster, environment)


def _first_run(sweep: Sweep, spec: Spec) -> Run:
    return sweep.runs_of(spec, Trial(number=1, values={}))[spec.seeds[0]]


def _flag_only(spec: Spec) -> Values:
    fields = trainer_named(spec.trainer).fields
    return {key: value for key, value in spec.settings.items() if fields[key].flag_only}


def _submit(sweep: Sweep, record: Record) -> None:
    record = msgspec.json.decode(msgspec.json.encode(record), type=Record)  # as the dispatcher will read it
    trusted_flags.remember_start(
        record.subject, trainer_named(record.spec.trainer).fields, record.spec.settings
    )
    with (queue := Queue.of(sweep.runs_dir)).locked():
        queueing.ensure_dispatcher(queue)
        sweep.assign_to(queue)
        submissions.record(sweep.marker_in(queue), record.subject)
        sweep.write(record)
