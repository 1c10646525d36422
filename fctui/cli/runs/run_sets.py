"""What the verbs that take one RUN do when it is the name of a sweep or a campaign."""

import argparse
import math
import shlex
import time
from collections.abc import Callable
from contextlib import suppress

from fctui.cli.runs.control import confirm_deleting, report_state
from fctui.cli.shared.each_run import for_each
from fctui.cli.shared.output import print_result
from fctui.cli.shared.run_summary import summary_of
from fctui.core.base.errors import FctuiError, InputError
from fctui.core.base.text import counted
from fctui.core.control import jobs
from fctui.core.control.live_changes import ANSWER_SECONDS
from fctui.core.launch.campaign_process import CampaignProcess
from fctui.core.runs.folder import HELD, Run, members_of
from fctui.core.sweeps.control import resume_sweep, stop_sweep
from fctui.core.sweeps.store import Sweep, find_sweep

SetHandler = Callable[[argparse.Namespace, list[Run]], None]


def _campaign(args: argparse.Namespace) -> CampaignProcess:
    return CampaignProcess(args.runs_dir, args.run_name)


def _starts_runs(args: argparse.Namespace) -> bool:
    """Return whether the sweep or the campaign may still start a run."""
    return Sweep(args.runs_dir, args.run_name).is_running or _campaign(args).is_running


def _members(args: argparse.Namespace) -> list[Run]:
    return members_of(args.run_name, args.runs_dir, getattr(args, "level", None))


def _live(args: argparse.Namespace) -> list[Run]:
    """Return the live runs. Between two levels of a campaign, wait for the next one."""
    deadline = time.monotonic() + ANSWER_SECONDS
    while not (live := [run for run in _members(args) if run.status().live]):
        if not _campaign(args).is_running or time.monotonic() >= deadline:
            break
        time.sleep(0.1)
    # Queued runs come first, or they would start on the cores that the others free.
    return sorted(live, key=lambda run: run.status().state != "queued")


def _for_each_live(args: argparse.Namespace, _: list[Run]) -> None:
    if not (live := _live(args)):
        raise InputError(f"every run of {args.run_name} has ended")
    for_each(args, live)


def _check_one_level(args: argparse.Namespace, runs: list[Run]) -> None:
    levels = list(dict.fromkeys(level for run in runs for level in run.config().levels))
    if args.level is None and len(levels) > 1:
        raise InputError(f"a position is in one level; give --level, such as {shlex.quote(levels[0])}")
    if args.level is not None and levels and args.level not in levels:
        raise InputError(f"{args.run_name} has no level {args.level!r}; it has {', '.join(levels)}")


def _episodes(args: argparse.Namespace, runs: list[Run]) -> None:
    _check_one_level(args, runs)
    for_each(args, runs)


def _practise(args: argparse.Namespace, runs: list[Run]) -> None:
    _check_one_level(args, runs)
    _for_each_live(args, runs)


def _fork(args: argparse.Namespace, runs: list[Run]) -> None:
    if len(runs) > 1 and args.name:
        raise InputError(f"--name is for the fork of one run; name one, such as {runs[0].name}")
    if len(runs) > 1 and not (args.queue or args.cluster):
        raise InputError(f"the {len(runs)} forks of {args.run_name} would all start at once; add --queue")
    for_each(args, runs)


def _stop(args: argparse.Namespace, runs: list[Run]) -> None:
    """Stop the live runs, and whatever would start the next one."""
    if not _starts_runs(args):
        _for_each_live(args, runs)
        return
    stopped = _live(args)
    if (sweep := Sweep(args.runs_dir, args.run_name)).is_running:
        stop_sweep(sweep)
    else:
        stopped = _stop_campaign(args)
    for run in stopped:
        jobs.wait(run, ANSWER_SECONDS)
    for_each(args, stopped, lambda own: report_state(own.target, own))


def _stop_campaign(args: argparse.Namespace) -> list[Run]:
    """A campaign ends when its run is stopped. If that run has just finished, stop the next one too."""
    stopped: list[Run] = []
    while live := [run for run in _live(args) if run not in stopped]:
        stopped += live
        for run in live:
            with suppress(InputError):  # it has ended
                jobs.stop(run)
        for run in live:
            jobs.wait(run, ANSWER_SECONDS)
    return stopped


def _resume(args: argparse.Namespace, runs: list[Run]) -> None:
    """Continue the paused runs, or else a stopped sweep or campaign."""
    if args.total_timesteps or args.settings:
        raise InputError(f"new settings or a new total are for one run; name one, such as {runs[0].name}")
    if waiting := [run for run in runs if (now := run.status()).state == "paused" or now.activity == HELD]:
        for_each(args, waiting)
        return
    if any(run.config().sweep == args.run_name for run in runs):
        resume_sweep(find_sweep(args.run_name, args.runs_dir))
    else:
        _campaign(args).resume()
    for_each(args, _members(args), _print_state)


def _print_state(args: argparse.Namespace) -> None:
    summary = summary_of(args.target)
    print_result(args.json, summary, f"{args.target.name} is {summary['state']}")


def _wait(args: argparse.Namespace, _: list[Run]) -> None:
    deadline = time.monotonic() + (math.inf if args.timeout is None else args.timeout)
    while _starts_runs(args) or any(run.status().live for run in _members(args)):
        if time.monotonic() >= deadline:
            raise FctuiError(f"{args.run_name} is still running")
        time.sleep(0.3)
    for_each(args, _members(args))


def _delete(args: argparse.Namespace, runs: list[Run]) -> None:
    if _starts_runs(args) or any(run.status().live for run in runs):
        raise InputError(f"{args.run_name} has not ended; stop it before you delete its runs")
    confirm_deleting(f"the {counted(len(runs), 'run')} of {args.run_name}", args)
    args.yes = True
    for_each(args, runs)


HANDLERS: dict[str, SetHandler] = {
    **dict.fromkeys(("show", "findings", "checkpoints", "evaluate", "command", "tag", "note"), for_each),
    **dict.fromkeys(("pause", "set"), _for_each_live),
    "episodes": _episodes,
    "practise": _practise,
    "fork": _fork,
    "stop": _stop,
    "resume": _resume,
    "wait": _wait,
    "delete": _delete,
}
"""Any other verb needs one run, which `--level` may choose."""
