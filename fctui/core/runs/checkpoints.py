"""Finding a run's best, latest or numbered checkpoint, for any trainer."""

import mmap
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import msgspec

from fctui.core.base.errors import InputError, NewerFormatError
from fctui.core.base.files import open_file
from fctui.core.runs.folder import Run
from fctui.core.trainers.checkpoint_names import CheckpointFile, CheckpointNames

T = TypeVar("T")


def find_checkpoint(
    listing: Callable[[Path], list[CheckpointFile]],
    folder: Path,
    which: str,
    read: Callable[[Path], T],
    on_skip: Callable[[Path, InputError], None] = lambda _path, _error: None,
) -> T:
    """Return `read` of one checkpoint in a run folder. `listing` is a descriptor's `checkpoints`.

    `which` is `best` (the latest if none is marked best), `latest`, a number or a file's name. A number is
    an epoch if the trainer counts epochs, and otherwise a step. The latest is the newest that `read` accepts;
    `on_skip` is told of the newer ones. With `read=Path` nothing is opened and the path is returned.
    """
    files = listing(folder)
    if which not in ("best", "latest") and not which.isdecimal():
        suffix = files[0].path.suffix if files else ""
        for path in (folder / f"{which}{suffix}", folder / which):
            if os.path.isfile(path):  # noqa: PTH113 (`Path.is_file` raises for a very long name)
                return read(path)
        raise InputError(f"{folder.name} has no checkpoint {which}; give best, latest, a step or a file name")
    if not files:
        if (run := Run(folder)).exists and run.config().is_by_script:
            raise InputError(f"{folder.name} has no checkpoint, as your own script trains it")
        raise InputError(f"{folder.name} has no checkpoint yet")
    if which.isdecimal():
        return read(_numbered(files, folder, which))
    if which == "best" and files[0].best:
        return read(files[0].path)

    skipped: dict[Path, InputError] = {}
    for file in sorted(files, key=lambda file: (-file.timesteps, file.best)):
        try:
            checkpoint = read(file.path)
        except NewerFormatError:
            raise
        except InputError as error:
            skipped[file.path] = error
        else:
            for path, why in skipped.items():
                on_skip(path, why)
            return checkpoint
    raise InputError(f"no checkpoint of {folder.name} opens: {next(iter(skipped.values()))}")


def _numbered(files: list[CheckpointFile], folder: Path, digits: str) -> Path:
    number = int(digits[:100])  # `int` refuses thousands of digits
    steps = {file.timesteps: file.path for file in files}
    epochs = {file.epoch: file.path for file in reversed(files) if file.epoch is not None}
    if path := epochs.get(number) or steps.get(number):
        return path
    unit, known = ("epoch", epochs) if epochs else ("step", steps)
    nearest = ", ".join(map(str, sorted(sorted(known, key=lambda each: abs(each - number))[:3])))
    raise InputError(f"{folder.name} has no checkpoint of {unit} {number}; the nearest are {nearest}")


def listed_without_stale_best(names: CheckpointNames, folder: Path) -> list[CheckpointFile]:
    """List a run's checkpoints as `names.listed` does, but unmark a best one that is out of date.

    It is out of date if it is untrained, or if most of the training came after the last evaluation,
    as in a run that was stopped before its first.
    """
    files = names.listed(folder)
    if len(files) < 2 or not files[0].best or files[0].timesteps >= files[1].timesteps:
        return files
    best, newest, first = files[0], files[1], files[-1]
    evaluated = _last_evaluated_step(folder) or first.timesteps
    if best.timesteps and newest.timesteps - evaluated <= evaluated - first.timesteps:
        return files
    return sorted([*files[1:], replace(best, best=False)], key=lambda file: -file.timesteps)


class _Scalars(msgspec.Struct):
    timesteps: int


def _last_evaluated_step(folder: Path) -> int | None:
    with (
        suppress(OSError, ValueError, RecursionError, InputError),
        open_file(Run(folder).metric_log) as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as log,
    ):
        if (found := log.rfind(b'"eval/', 0, log.rfind(b"\n") + 1)) >= 0:
            log.seek(log.rfind(b"\n", 0, found) + 1)
            return msgspec.json.decode(log.readline(), type=_Scalars).timesteps
    return None
