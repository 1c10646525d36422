"""Writing a run's config and status as it starts, is queued or is requeued, and spawning its worker."""

import hashlib
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from fctui import __version__
from fctui.core.base.append_log import AppendLog, log_event
from fctui.core.base.errors import InputError, cause_of, known_cause
from fctui.core.base.files import write_json
from fctui.core.base.processes import spawn_detached
from fctui.core.launch.inputs import copy_inputs
from fctui.core.launch.plan import Plan
from fctui.core.runs import attempts
from fctui.core.runs.folder import Config, Run, State, Status
from fctui.core.runs.tickets import Ticket
from fctui.core.trainers import trusted_flags
from fctui.core.trainers.settings import Values


def next_start(plan: Plan) -> tuple[int, Status]:
    """Make the run's folder, and return its next attempt's number and the status from which that begins."""
    run, prepared = plan.run, plan.prepared
    run.path.mkdir(parents=True, exist_ok=True)
    number = attempts.latest(run.path) + 1
    status = run.status() if plan.previous else Status(saved_timesteps=prepared.first_step)
    claimed = number > 1 and attempts.is_alive(run.path, number - 1) is not False
    if status.live or (plan.previous is None and (run.exists or claimed)):
        raise InputError(f"{run.name} was just started by another process")
    total = prepared.settings.get("total_timesteps", 0)
    return number, replace(status, timesteps=status.saved_timesteps, total_timesteps=total)


def begin(plan: Plan) -> attempts.Attempt:
    """Claim the run and write its config. The caller then trains, or calls `spawn_worker`."""
    run = plan.run
    try:
        number, status = next_start(plan)
        attempt = attempts.claim(run.path, number)
        with _released_on_error(attempt):
            status = replace(status, attempt=number, ticket=None, cluster=None, seconds_unused=None)
            _write_plan(plan, number, status, "running", "starting")
    except FileExistsError:
        raise InputError(f"{run.name} was just started by another process") from None
    except OSError as error:
        raise InputError(f"cannot write to {run.path}: {error.strerror}", "name") from None
    return attempt


@contextmanager
def _released_on_error(attempt: attempts.Attempt) -> Iterator[None]:
    """Release the attempt on an error, or the run would look alive for as long as this process lives."""
    try:
        yield
    except (OSError, InputError) as error:
        attempt.record_failure(known_cause(error) or cause_of(error))
        attempt.release()
        raise


def record_queued(plan: Plan, start: tuple[int, Status], path: Path, ticket: Ticket) -> None:
    """Write the config and status of a queued run. No attempt is claimed until it starts."""
    number, status = start
    status = replace(status, ticket=str(path), cluster=ticket.cluster, seconds_unused=ticket.time_limit)
    _write_plan(plan, number, status, "queued", "")


def begin_queued(run: Run, number: int) -> attempts.Attempt:
    """Claim an attempt for a queued run and mark it running. Raises FileExistsError if it is taken."""
    attempt, status = attempts.claim(run.path, number), run.stored_status()
    status = replace(status, attempt=number, timesteps=status.saved_timesteps)
    with _released_on_error(attempt):
        _write_state(run, status, "running", "starting")
    return attempt


def record_requeued(run: Run, why: str) -> None:
    """Mark the run as queued again. An attempt is claimed so that a worker that only seemed dead stops."""
    attempts.claim(run.path, number := attempts.latest(run.path) + 1).release()
    status = run.stored_status()
    _write_state(run, replace(status, attempt=number, seconds_unused=status.time_unused), "queued", "")
    with AppendLog(run.event_log) as events, AppendLog(run.train_log) as log:
        log_event(events, number, "requeued", why=why)
        log.add_text(f"Back in the queue: {why}")


def record_end(run: Run, state: State, why: str) -> None:
    """Record the end of a run that has no worker to do so."""
    status = replace(run.stored_status(), state=state, deadline=None)
    status.activity, status.cause = ("", why) if state == "failed" else (why, None)
    write_json(run.status_file, status)
    with AppendLog(run.event_log) as events:
        log_event(events, status.attempt, state, why=why)


def spawn_worker(
    attempt: attempts.Attempt, time_limit: float | None, variables: Mapping[str, str | None] = {}
) -> int:
    """Start a detached worker and return its pid. It inherits the lock, so the run never looks lost."""
    run = Run(attempt.run_folder)
    arguments = [str(run.path), str(attempt.number), str(attempt.descriptor), str(time_limit or 0)]
    try:
        pid = spawn_detached(
            "fctui.core.worker.main", arguments, run.train_log, attempt.descriptor, variables
        )
        attempt.sign(pid)
    finally:
        attempt.release()
    return pid


def _write_state(run: Run, status: Status, state: State, activity: str) -> None:
    status = replace(status, pid=None, cause=None, deadline=None, rate=0.0)
    status.heartbeat, status.last_record_tick = time.time(), time.monotonic()
    write_json(run.status_file, replace(status, state=state, activity=activity))


def _write_plan(plan: Plan, number: int, status: Status, state: State, activity: str) -> None:
    run, prepared = plan.run, plan.prepared
    config = plan.previous or Config(
        id=uuid.uuid4().hex,
        trainer=plan.trainer.name,
        created=time.time(),
        parent=str(plan.parent.path) if plan.parent else None,
        parent_id=plan.parent.config().id if plan.parent else "",
        campaign=plan.campaign,
        campaign_levels=plan.campaign_levels,
        sweep=plan.sweep,
        settings={},
        versions={"fctui": __version__},
        command=plan.command,
    )
    trusted_flags.remember_start(config.id, plan.trainer.fields, prepared.settings)
    if plan.previous is None:
        step = config.parent_timesteps = copy_inputs(plan)
        status = replace(status, timesteps=step, saved_timesteps=step)
    for path in plan.replaces:
        path.unlink(missing_ok=True)
    _write_state(run, status, state, activity)
    changes = plan.changes | _changed_facts(config.facts, prepared.facts)
    config.subject, config.settings, config.facts = prepared.subject, prepared.settings, prepared.facts
    config.campaign_values = plan.campaign_values or config.campaign_values
    write_json(run.config_file, config, durable=True)
    with AppendLog(run.event_log) as events, AppendLog(run.train_log) as log:
        for name, (old, new) in changes.items():
            log_event(events, number, "setting_changed", setting=name, old=old, new=new)
        for line in plan.remarks:
            log.add_text(line)


def _changed_facts(old: Values, new: Values) -> dict[str, tuple[object, object]]:
    """Return the old and new value of each changed fact. A whole file's text is shown as its hash."""

    def short(fact: object) -> object:
        return hashlib.sha1(str(fact).encode()).hexdigest() if "\n" in str(fact) else fact

    names = [name for name in new if name in old and old[name] != new[name] and not name.endswith("_path")]
    return {name: (short(old[name]), short(new[name])) for name in names}
