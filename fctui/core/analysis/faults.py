"""The findings about a run's process: a failure, a loss that is not finite, a full disk and a stall."""

import shutil
from collections.abc import Iterator
from contextlib import suppress

from fctui.core.analysis.fixes import Finding, back_to_best, with_fix
from fctui.core.analysis.metrics import Metrics
from fctui.core.base.errors import LOW_DISK
from fctui.core.base.text import short_bytes, short_duration
from fctui.core.runs.alerts import stalled_for
from fctui.core.runs.folder import Config, Run, Status
from fctui.core.runs.labels import trainer_of

LOW_DISK_BYTES = 1 << 30


def faults_of(run: Run, config: Config, status: Status, metrics: Metrics) -> list[Finding]:
    return [*_failure(run, config, status, metrics), *_disk(run, status), *_stalled(run, status)]


def _failure(run: Run, config: Config, status: Status, metrics: Metrics) -> Iterator[Finding]:
    """Report a failed or lost run, and a loss that is not finite, which may be the same problem."""
    cause = (status.cause or "no cause was recorded").rstrip(".")
    diverged = status.state == "failed" and ("loss is not finite" in cause or "lower learning rate" in cause)
    if status.state in ("failed", "lost") and not diverged:
        yield Finding(
            status.state,
            "The run failed" if status.state == "failed" else "The run was lost",
            evidence=f"It ended at step {status.timesteps:,}: {cause}.",
            action="resume",
            advice="resume, once that is fixed",
            grave=True,
        )
    losses = [(step, name) for name, step in metrics.not_finite.items() if "loss" in name]
    if diverged or losses:
        step, name = min(losses, default=(0, ""))
        finding = Finding(
            "not_finite",
            "The loss is not finite",
            evidence=f"The run failed: {cause}."
            if diverged
            else f"{name} has been NaN or infinite since step {step:,}.",
            action="checkpoints",
            advice="fork a checkpoint at a lower learning rate",
            grave=True,
        )
        fix = back_to_best(config)
        trainer = trainer_of(config) if fix.settings else None
        yield (with_fix(finding, fix, run, config, status, trainer) if trainer else None) or finding


def _disk(run: Run, status: Status) -> Iterator[Finding]:
    if status.state == "stopped" and status.activity.startswith(LOW_DISK):
        yield Finding(
            "disk",
            "Disk nearly full",
            evidence=f"It saved and stopped: {status.activity}.",
            action="resume",
            advice="resume, once there is room",
            grave=True,
        )
    with suppress(OSError):
        if status.live and (disk := shutil.disk_usage(run.path)).free < LOW_DISK_BYTES and disk.total:
            yield Finding(
                "disk",
                "Disk nearly full",
                evidence=f"{short_bytes(disk.free)} of {short_bytes(disk.total)} is free where the run is.",
                action="stop",
                advice="save and stop while it can",
                grave=True,
            )


def _stalled(run: Run, status: Status) -> Iterator[Finding]:
    if seconds := stalled_for(run, status):
        yield Finding(
            "stalled",
            "Stalled",
            evidence=f"It is running, but has logged nothing for {short_duration(seconds // 60 * 60)}.",
            action="stop",
            advice="ask it to save and stop",
            grave=True,
        )
