"""Running sweeps in the dispatcher: queueing trials, scoring them, and pruning those that lag."""

import math
import time
from contextlib import suppress
from statistics import fmean

import msgspec

from fctui.core.base.errors import LOW_DISK, FctuiError, InputError, cause_of
from fctui.core.cluster.preflight import known_cluster
from fctui.core.control import jobs, queueing
from fctui.core.launch.capacity import whole_machine
from fctui.core.runs import submissions
from fctui.core.runs.folder import Run, Status
from fctui.core.runs.tickets import Queue
from fctui.core.sweeps.control import plan_trial, queue_again, stop_locked
from fctui.core.sweeps.ranking import changed_settings, seed_scores
from fctui.core.sweeps.spec import Spec
from fctui.core.sweeps.store import Record, Sweep, Trial, TrialState, running_sweeps
from fctui.core.trainers.user_config import user_config

RUNGS = 10
MAX_FAILURES = 5
"""A search stops if this many of its first trials fail and none succeeds."""
_LOCK_SECONDS = 2
"""A sweep's lock is released after this long, so that a stop need not wait for thousands of runs to queue."""


class SweepRunner:
    def __init__(self, queue: Queue) -> None:
        self._queue = queue

    def poll(self) -> None:
        for sweep in running_sweeps(self._queue):
            with sweep.locked():
                try:
                    record = sweep.read()
                except InputError:
                    sweep.assign_to(None)
                    raise
                marker = sweep.marker_in(self._queue)
                if (environment := submissions.environment_of(marker, record.subject)) is None:
                    marker.unlink(missing_ok=True)  # this user did not queue it, so it waits for them
                    continue
                try:
                    if record.state == "running":
                        _advance(sweep, record, environment)
                except (OSError, FctuiError):  # a full disk or a mistake in the user's config may be fixed
                    raise
                except Exception as error:  # it would recur at every poll, and block the other sweeps
                    stop_locked(sweep, record, cause_of(error))
                if record.state != "running":
                    sweep.assign_to(None)


def _advance(sweep: Sweep, record: Record, environment: dict[str, str]) -> None:
    before, spec, deadline = msgspec.json.encode(record), record.spec, time.monotonic() + _LOCK_SECONDS
    user_config()  # raises here, so that a mistake in it fails no trial
    for trial in record.trials:
        if trial.state == "running":
            runs = list(sweep.runs_of(spec, trial).values())
            try:
                if all(run.exists for run in runs):
                    _update_trial(sweep, record, trial, runs, environment)
                elif time.monotonic() < deadline:
                    _queue(sweep, record, trial, environment)
            except FctuiError as error:
                trial.state, trial.cause = "failed", cause_of(error)
            if record.state != "running":
                return
    ended = [trial for trial in record.trials if trial.state != "running"]
    if _all_trials_fail(record, ended):
        stop_locked(sweep, record, f"its first trials all failed: {ended[0].cause}")
        return
    if len(ended) == spec.trials:
        record.state = "finished"
    elif len(record.trials) < spec.trials and len(record.trials) - len(ended) < _parallel_trials(
        sweep, record
    ):
        from fctui.core.sweeps.search import next_values

        record.trials.append(Trial(number=len(record.trials) + 1, values=next_values(record)))
    if msgspec.json.encode(record) != before:
        sweep.write(record)


def _all_trials_fail(record: Record, ended: list[Trial]) -> bool:
    """Return whether the sweep should stop for its failures.

    Failures come sooner than results, and a grid may begin with its bad values, so a grid runs to its end.
    """
    spec = record.spec
    if any(trial.state != "failed" for trial in ended):
        return False
    promising = any(trial.state == "running" and trial.rungs for trial in record.trials)
    return len(ended) == spec.trials or (spec.searches and len(ended) >= MAX_FAILURES and not promising)


def _queue(sweep: Sweep, record: Record, trial: Trial, environment: dict[str, str]) -> None:
    shared, varied = (record.moved_to(sweep.runs_dir, each) for each in (record.spec.settings, trial.values))
    spec = msgspec.structs.replace(record.spec, settings=shared)
    for seed, run in sweep.runs_of(spec, trial).items():
        if not run.exists:
            if trial.rungs:
                raise InputError(f"{run.name} was deleted")
            plan = plan_trial(sweep, spec, varied, seed, run)
            queueing.enqueue(plan, sweep.runs_dir, spec.time_limit, record.cluster, environment=environment)


def _update_trial(
    sweep: Sweep, record: Record, trial: Trial, runs: list[Run], environment: dict[str, str]
) -> None:
    spec, statuses = record.spec, [run.status() for run in runs]
    if all(status.state == "queued" for status in statuses):
        return
    for run, status in zip(runs, statuses, strict=True):
        if queueing.may_be_requeued(run, status):
            return
        if status.activity.startswith(LOW_DISK):
            stop_locked(sweep, record, status.activity)
            return
        if queueing.was_interrupted(status):
            queue_again(sweep, record, run, status, environment)
            return
    scores, counts = seed_scores(spec, runs, statuses)
    mean = fmean(scores) if scores else None
    if not any(status.live for status in statuses):
        trial.score, trial.scores, trial.counts = mean, scores, counts
        trial.state, trial.cause = _outcome(spec, runs, statuses, scored=bool(scores))
        if trial.state == "done":
            # A trial that ended early, or between two polls, gets this score at its remaining rungs.
            trial.rungs |= dict.fromkeys(range(max(trial.rungs, default=0) + 1, RUNGS + 1), fmean(scores))
        return
    rung = int(RUNGS * min(_share_done(spec, status) for status in statuses if status.state != "queued"))
    if mean is not None and max(trial.rungs, default=0) < rung < RUNGS:
        trial.rungs[rung] = mean
        from fctui.core.sweeps.search import should_prune

        if spec.prune and should_prune(record, trial):
            trial.score, trial.scores, trial.counts = mean, scores, counts
            trial.state, trial.cause = "pruned", f"behind at {rung / RUNGS:.0%}"
            for run in runs:
                with suppress(InputError):  # it has ended
                    jobs.stop(run)


def _outcome(spec: Spec, runs: list[Run], statuses: list[Status], *, scored: bool) -> tuple[TrialState, str]:
    """Return the state and the cause of a trial whose runs have all ended."""
    stopped = any(status.state == "stopped" for status in statuses)
    for run in runs:
        if changed := changed_settings(spec, run):
            why = f"{run.name} is left out, as its {', '.join(changed)} changed during the trial"
            return "done" if scored and not stopped else "pruned", why
    causes = [status.cause for status in statuses if status.cause]
    if stopped:
        return "pruned", "stopped by hand"
    if not scored:
        return "failed", causes[0] if causes else f"it logged no {spec.goal}"
    return "done", f"{len(causes)} of {len(runs)} seeds failed: {causes[0]}" if causes else ""


def _share_done(spec: Spec, status: Status) -> float:
    by_time = status.elapsed / spec.time_limit if spec.time_limit else 0
    return max(by_time, status.timesteps / max(1, status.total_timesteps)) if status.live else 1


def _parallel_trials(sweep: Sweep, record: Record) -> int:
    """Return how many trials to run at once: enough to fill the cores, but at most a third of them all.

    That way most trials are chosen with the results of earlier ones.
    """
    spec = record.spec
    if spec.parallel:
        return spec.parallel
    if record.cluster:
        cores = sum(node.cores for node in known_cluster(sweep.runs_dir, record.cluster).nodes)
    else:
        cores = whole_machine(with_gpus=False).cores
    each = max((ticket.needs.cores for ticket in Queue.of(sweep.runs_dir).tickets().values()), default=1)
    return max(1, min(math.ceil(cores / (each * len(spec.seeds))), math.ceil(spec.trials / 3)))
