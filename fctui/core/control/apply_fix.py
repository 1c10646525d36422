"""Applies a finding's fix, as its printed command would."""

from pathlib import Path

from fctui.core.analysis.fixes import Finding
from fctui.core.base.errors import FctuiError
from fctui.core.control import jobs, live_changes
from fctui.core.runs.folder import Run


def apply_fix(run: Run, finding: Finding, runs_dir: Path) -> Run:
    """Return the run that goes on with the fix: this one, or a new fork."""
    if finding.action == "practise" and finding.place:
        live_changes.practise(run, *finding.place)
    elif finding.action == "tune":
        live_changes.change_settings(run, finding.settings)
    else:
        if finding.stops_run:
            stop_for_fork(run, finding.checkpoint, finding.settings, runs_dir)
        checkpoint = live_changes.checkpoint_named(run, finding.checkpoint)
        return jobs.launch(live_changes.plan_fork(run, checkpoint, finding.settings, runs_dir))
    return run


def stop_for_fork(
    parent: Run,
    which: str | None,
    changes: dict[str, object],
    runs_dir: Path,
    name: str | None = None,
    *,
    force: bool = False,
) -> None:
    """Save and stop a live run, but only after checking that the fork will be accepted."""
    if parent.status().live:
        checkpoint = live_changes.checkpoint_named(parent, which)
        live_changes.plan_fork(parent, checkpoint, changes, runs_dir, name, force=force)
        jobs.stop(parent)
        if jobs.wait(parent, live_changes.ANSWER_SECONDS).live:
            raise FctuiError(
                f"{parent.name} has not stopped in {live_changes.ANSWER_SECONDS} s; fork it later"
            )
