"""A finding, and how a fix becomes its action and its command."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from fctui.core.base.errors import InputError
from fctui.core.runs.folder import Config, Run, Status, runs_directory
from fctui.core.trainers.descriptor import Trainer
from fctui.core.trainers.diagnosis_protocol import Fix, Place
from fctui.core.trainers.settings import parse_values

Action = Literal["practise", "tune", "fork", "map", "checkpoints", "stop", "resume"]
FIXING_ACTIONS = ("practise", "tune", "fork")
"""The actions that change the training. The others show something, or have a key of their own."""


@dataclass(frozen=True)
class Finding:
    kind: str
    title: str
    evidence: str
    action: Action
    advice: str
    """What the action does here. It is shown after the action's key."""
    place: Place | None = None
    grave: bool = False
    settings: dict[str, Any] = field(default_factory=dict)
    """The new values, if the action is `tune` or `fork`."""
    checkpoint: str = "latest"
    """Where a fork begins: `latest`, `best` or a step."""
    stops_run: bool = False
    """Whether a fork replaces the running job."""
    about_fork: str = ""
    """The name of the fork that the action is for, if it is not for the run itself."""


def first_with_fix(findings: Iterable[Finding]) -> Finding | None:
    return next((finding for finding in findings if finding.action in FIXING_ACTIONS), None)


def with_fix(
    finding: Finding, fix: Fix, run: Run, config: Config, status: Status, trainer: Trainer
) -> Finding | None:
    """Return the finding with this fix as its action, or None if the fix does not apply to the run.

    A running job takes what it can take live. Anything else is a fork, which leaves the run as it is.
    """
    running = status.state in ("running", "paused")
    if fix.practise:
        applies = running and trainer.practises
        return replace(finding, action="practise", advice=fix.advice, place=fix.practise) if applies else None
    # An old value comes from the run's log, which must never choose a file to run or to write.
    known = {name: fix.settings[name] for name in fix.settings if name in trainer.fields}
    try:
        wanted = parse_values(trainer.settings, trainer.without_flag_only(known))
    except InputError:
        return None
    settings = {name: new for name, new in wanted.items() if config.settings.get(name) != new}
    files = trainer.checkpoints(run.path)  # a run that a user's script trains has none
    if not files or (not settings and fix.checkpoint == "latest"):
        return None
    if running and fix.checkpoint == "latest" and all(trainer.fields[n].change == "live" for n in settings):
        more = _more_steps(status, status.timesteps)
        return replace(finding, action="tune", advice=fix.advice, settings=more | settings)
    first = min(file.timesteps for file in files)
    checkpoint, step = str(first), first
    if fix.checkpoint == "latest":
        checkpoint, step = "latest", status.timesteps
    elif fix.checkpoint == "best" and files[0].best:
        checkpoint, step = "best", files[0].timesteps
    return replace(
        finding,
        action="fork",
        advice=f"{fix.advice}, in a fork",
        settings=_more_steps(status, step) | settings,
        checkpoint=checkpoint,
        stops_run=running,
    )


def scaled(config: Config, names: Iterable[str], factor: float) -> dict[str, float]:
    """Return those of the settings that are numbers above 0, times `factor`, to two digits."""
    values = {name: config.settings.get(name) for name in names}
    return {
        name: float(f"{value * factor:.2g}")
        for name, value in values.items()
        if isinstance(value, int | float) and value > 0
    }


def lower_learning_rate(config: Config) -> dict[str, float]:
    others = [name for name in config.settings if name.endswith("_lr")]
    return scaled(config, ["learning_rate"], 1 / 3) or scaled(config, others, 1 / 3)


def back_to_best(config: Config) -> Fix:
    return Fix("go back to the best, with smaller updates", lower_learning_rate(config), "best")


def command_of(finding: Finding, run: Run) -> str:
    """Return the shell command of a finding's action. It works from any directory."""
    run = Run(run.path.with_name(finding.about_fork)) if finding.about_fork else run
    verb = {"map": "episodes" if finding.place else "show", "tune": "set"}.get(finding.action, finding.action)
    is_by_name = run.path == runs_directory() / run.name and not run.name.startswith("-")
    words = ["fctui", "runs", verb, run.name if is_by_name else str(run.path)]
    if finding.place and finding.action in ("map", "practise"):
        level, start, _ = finding.place
        words += [f"--at={start}", *([f"--level={level}"] if level else [])]
    words += [setting_text(name, value) for name, value in finding.settings.items()]
    if finding.checkpoint != "latest":
        words += ["--checkpoint", finding.checkpoint]
    if finding.stops_run:
        words.append("--stop-parent")
    if finding.action == "fork" and not is_by_name and not run.config().is_foreign:
        words += ["--runs-dir", str(run.path.parent)]
    return shlex.join(words)


def setting_text(name: str, value: object) -> str:
    text = "" if value is None else str(value).lower() if isinstance(value, bool) else value
    return f"{name.replace('_', '-')}={text}"


def _more_steps(status: Status, step: int) -> dict[str, int]:
    """Return a larger total if less than half of it is left after `step`, so that a fix has time to work."""
    total = status.step_limit
    return {"total_timesteps": round(step, -3) + total} if total and step > total / 2 else {}
