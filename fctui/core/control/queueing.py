"""Adding runs to the queue, reordering and cancelling them, and requeueing them after a reboot."""

import fcntl
import shlex
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from fctui.core.base import logout
from fctui.core.base.errors import LOW_DISK, FctuiError, InputError, cause_of
from fctui.core.base.processes import spawn_detached
from fctui.core.cluster.preflight import known_cluster, recorded_cluster
from fctui.core.launch import start
from fctui.core.launch.capacity import fitted, whole_machine
from fctui.core.launch.inputs import with_shared_inputs
from fctui.core.launch.plan import Plan, plan_resume
from fctui.core.runs import attempts, submissions
from fctui.core.runs.folder import Run, Status, list_runs
from fctui.core.runs.tickets import Queue, Ticket, ticket_for, write_ticket
from fctui.core.trainers.descriptor import trainer_named
from fctui.core.trainers.resources import Needs, devices_in
from fctui.core.trainers.settings import Values

STOPPED_BY_SIGNAL = ("stopped by SIGTERM", "stopped by SIGHUP")
"""A run's `activity` after the machine has shut down, or its terminal has closed."""
NO_RECORD = "there is no record on this machine that you started it"
MAX_PLACES = 1 << 30
"""More places than any queue has, for moving a run to its front or back."""


def needs_of(
    plan: Plan, runs_dir: Path, cluster: str | None = None, environment: Mapping[str, str] | None = None
) -> Needs:
    """Return the resources that the queue will grant to the run. Raises InputError if it never could."""
    settings = plan.prepared.settings
    if numbered := next((name for name, device in devices_in(settings).items() if ":" in device), None):
        flag = plan.trainer.fields[numbered].flag
        raise InputError(f"the queue chooses the GPU; give {flag} cuda, with no number", numbered)
    needs = plan.trainer.needs(settings)
    if cluster is None:
        return fitted(needs, whole_machine(with_gpus=bool(needs.gpus), environment=environment))
    return known_cluster(runs_dir, cluster).fitted(needs)


def enqueue(
    plan: Plan,
    runs_dir: Path,
    time_limit: float | None = None,
    cluster: str | None = None,
    needs: Needs | None = None,
    environment: Mapping[str, str] | None = None,
) -> Run:
    """Queue a run. It will train with `environment`, or else with that of this process.

    `cluster` is an address that `check_cluster` returned, and `needs` come from `needs_of`.
    """
    needs, queue = needs or needs_of(plan, runs_dir, cluster, environment), Queue.of(runs_dir)
    if cluster:
        plan = with_shared_inputs(plan, runs_dir)
    path = queue.folder / f"{uuid.uuid4().hex}.json"
    ticket = Ticket(run=str(plan.run.path), order=0, needs=needs, time_limit=time_limit, cluster=cluster)
    try:
        with queue.locked():
            # Read first: a new dispatcher makes a lost run that has a ticket look live again.
            number, status = start.next_start(plan)
            old_path = Path(str(status.ticket))
            old = ticket_for(plan.run.path, status.ticket) if _has_no_dispatcher(status) else None
            in_this_queue = old_path.parent == queue.folder
            ticket.order = old.order if old and in_this_queue else queue.next_order()
            ticket.queued_at = time.time()
            if old and old.grant is None:
                ticket.time_limit = time_limit or old.time_limit
            ensure_dispatcher(queue)
            write_ticket(path, ticket)
            try:
                submissions.record(path, ticket.subject, environment)
                start.record_queued(plan, (number, status), path, ticket)
            except BaseException:
                path.unlink()
                raise
            if old and not (old.grant and in_this_queue):
                old_path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write to {cause_of(error)}", "name") from None
    return plan.run


def _has_no_dispatcher(status: Status) -> bool:
    return status.state == "lost" or status.activity.startswith(submissions.WAITS_FOR_USER)


def ensure_dispatcher(queue: Queue) -> None:
    """Start the queue's dispatcher unless one is running. Call it with the queue locked.

    The child inherits the dispatcher's lock, so the queue never appears to have none.
    """
    logout.protection()  # so that a command which joins a live queue is warned too
    if queue.is_served:
        return
    for file in (queue.dispatcher_file, queue.log):
        if file.is_symlink():  # in a folder from someone else
            file.unlink()
    with queue.dispatcher_file.open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        arguments = [str(queue.folder), str(lock.fileno())]
        spawn_detached("fctui.core.dispatcher.main", arguments, queue.log, keep=lock.fileno())


@contextmanager
def _waiting(run: Run, *, to_reorder: bool = False) -> Iterator[tuple[Path, Ticket]]:
    """Lock the run's queue, and yield the path and the content of its ticket."""
    named = run.status().ticket
    if named is None or ticket_for(run.path, named) is None:
        raise InputError(f"{run.name} is {run.status().state}, not queued")
    with Queue(Path(named).parent).locked():
        ticket, status = ticket_for(run.path, named), run.status()
        if ticket is None or not (status.state == "queued" or _has_no_dispatcher(status)):
            raise NotWaitingError(f"{run.name} is {status.state}, not queued")
        if to_reorder and ticket.grant and ticket.grant.job:
            raise InputError(f"{run.name} is with its cluster already; it can only be cancelled")
        yield Path(named), ticket


class NotWaitingError(InputError):
    """The run is no longer waiting in the queue."""


def hold(run: Run, held: bool | None = True) -> None:
    """Hold a queued run back, or release it. None toggles."""
    with _waiting(run, to_reorder=True) as (path, ticket):
        ticket.held = not ticket.held if held is None else held
        write_ticket(path, ticket)


def move(run: Run, places: int) -> None:
    """Move a queued run towards the back, or towards the front if `places` is negative."""
    with _waiting(run, to_reorder=True) as (path, ticket):
        queue = Queue(path.parent)
        orders = {file: each.order for file, each in queue.tickets().items() if each.grant is None}
        others = [order for file, order in orders.items() if file != path]
        if path in orders and others:
            target = max(0, min(list(orders).index(path) + places, len(others)))
            before = others[target - 1] if target else others[0] - 1
            after = others[target] if target < len(others) else queue.next_order()
            ticket.order = (before + after) / 2
            write_ticket(path, ticket)


def move_together(runs: Sequence[Run], places: int) -> None:
    """Move several queued runs, none of which passes another."""
    named = runs[0].status().ticket
    tickets = Queue(Path(named).parent).tickets().values() if named else ()
    line = [Run(Path(ticket.run)).name for ticket in tickets if ticket.grant is None]
    by_name, step = {run.name: run for run in runs}, 1 if places > 0 else -1
    # Counted from the end that they move towards, a run can come no nearer than the number before it.
    ours = [(distance, by_name[name]) for distance, name in enumerate(line[::-step]) if name in by_name]
    for rank, (distance, run) in enumerate(ours):
        with suppress(NotWaitingError):
            move(run, step * min(abs(places), distance - rank))


def cancel(run: Run) -> None:
    """Take a run out of the queue. Raises NotWaitingError if it has started meanwhile."""
    with _waiting(run) as (path, ticket):
        grant = ticket.grant
        if grant and grant.job and attempts.latest(run.path) < grant.attempt:
            try:  # a job that a node is about to start finds its attempt taken
                attempts.claim(run.path, grant.attempt).release()
            except FileExistsError:
                raise NotWaitingError(f"{run.name} has just started") from None
        start.record_end(run, "stopped", "taken out of the queue")
        if not (grant and grant.job):  # the dispatcher has a job to withdraw first
            path.unlink()


def may_be_requeued(run: Run, status: Status) -> bool:
    """Return whether a run that ended on a cluster may yet be requeued, because a node was lost."""
    abnormal = status.state == "failed" or status.activity in STOPPED_BY_SIGNAL
    has_ticket = status.cluster and abnormal and ticket_for(run.path, status.ticket)
    return bool(has_ticket) and Queue(Path(str(status.ticket)).parent).is_served


def was_interrupted(status: Status) -> bool:
    return status.state == "lost" or status.activity in STOPPED_BY_SIGNAL


def queue_to_resume_in(
    run: Run, status: Status, runs_dir: Path | None = None
) -> tuple[Path, str | None] | None:
    """Return the runs directory and the cluster to resume a run through, or None if it was never queued."""
    if status.ticket is None:
        return None
    if runs_dir is None or not Path(status.ticket).is_relative_to(runs_dir / ".queue"):
        runs_dir = run.path.parent
    # A stranger's folder must not make us send the token to an address of its choice.
    if status.cluster is None or recorded_cluster(runs_dir, status.cluster):
        return runs_dir, status.cluster
    if (runs_dir / ".queue" / ".clusters").is_dir():
        train = ["fctui", *trainer_named(run.config().trainer).command, "--name", run.name]
        raise InputError(
            f"{run.name} is for a cluster that you have not used with this folder. If you trust it, run"
            f" `{shlex.join([*train, '--cluster', status.cluster])}`; give --queue instead to train here"
        )
    return runs_dir, None


def resume_all(runs_dir: Path, *, anyones: bool = False) -> tuple[list[Run], list[str]]:
    """Queue this user's runs that a reboot, a closed terminal or a full disk interrupted.

    With `anyones`, other users' runs are queued too. Returns the runs, and a message for each that cannot
    resume.
    """
    queue, resumed, problems = Queue.of(runs_dir), [], []
    interrupted = [run for run in list_runs(runs_dir) if _wants_resuming(run.status())]
    if queue.folder.is_dir():
        with queue.locked():
            ensure_dispatcher(queue)
    for run in reversed(interrupted):
        try:
            if _wants_resuming(status := run.status()):  # else the new dispatcher has taken its ticket
                ticket = ticket_for(run.path, status.ticket)
                if not (run.is_own or anyones) or (ticket and ticket.held):
                    command = shlex.join(["fctui", "runs", "resume", run.name])
                    why = "it was held back" if run.is_own or anyones else NO_RECORD
                    raise InputError(f"{why}; `{command}` starts it")
                _, cluster = queue_to_resume_in(run, status) or (runs_dir, None)
                enqueue_again(run, {}, runs_dir, status.time_unused, cluster)
            resumed.append(run)
        except (FctuiError, OSError) as error:
            problems.append(f"{run.name}: {cause_of(error)}")
    return resumed, problems


def _wants_resuming(status: Status) -> bool:
    return was_interrupted(status) or _has_no_dispatcher(status) or status.activity.startswith(LOW_DISK)


def enqueue_again(
    run: Run,
    values: Values,
    runs_dir: Path,
    time_limit: float | None,
    cluster: str | None,
    environment: Mapping[str, str] | None = None,
) -> None:
    """Queue a resume of the run, unless it is already live: a sweep and `resume_all` may both try."""
    with unless_live(run):
        enqueue(plan_resume(run, values), runs_dir, time_limit, cluster, environment=environment)


@contextmanager
def unless_live(run: Run) -> Iterator[None]:
    """Ignore a refusal to queue the run if it is already live."""
    try:
        yield
    except InputError:
        if not run.status().live:
            raise
