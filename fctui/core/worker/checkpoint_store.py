"""Saving a run's checkpoints atomically, choosing one to resume from, and pruning them to a budget."""

from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import TypeVar

from fctui.core.base.errors import InputError, NewerFormatError
from fctui.core.base.files import json_bytes, replace_file, replacing
from fctui.core.runs.checkpoints import find_checkpoint
from fctui.core.trainers.checkpoint_names import CheckpointNames
from fctui.core.trainers.resources import CHECKPOINT_BUDGET_MIB, MIB
from fctui.core.worker.session import Session

T = TypeVar("T")

NEWEST_KEPT = 2
"""So that there is one to fall back on."""
MAX_FILES = 500


class CheckpointStore:
    def __init__(self, session: Session, names: CheckpointNames) -> None:
        self._session, self._names, self._folder = session, names, session.run.path
        self.best_file = self._folder / names.best
        self._best_record = self.best_file.with_suffix(".json")

    def resume(self, read: Callable[[Path], T]) -> T | None:
        """Return `read` of the newest checkpoint that opens, or None in a new run.

        A file for which `read` raises InputError is renamed to `.damaged`.
        """
        if not self._names.listed(self._folder):
            return None
        newest = find_checkpoint(self._names.listed, self._folder, "latest", read, self._mark_damaged)
        try:
            if self.best_file.exists():
                read(self.best_file)
        except NewerFormatError:
            raise
        except InputError as error:
            self._mark_damaged(self.best_file, error)
        return newest

    def save(self, name: str, timesteps: int, data: bytes) -> Path:
        self._session.check_ownership()
        replace_file(self._folder / name, data, durable=True)
        self._session.saved(name, timesteps)
        self._prune()
        return self._folder / name

    def save_best(self, data: bytes, record: object) -> None:
        """Replace the best checkpoint. `record`, which has `timesteps`, is stored beside it as JSON."""
        self._session.check_ownership()
        # Both are written before either is replaced, so a full disk leaves the old pair.
        with (
            replacing(self._best_record, durable=True) as beside,
            replacing(self.best_file, durable=True) as temporary,
        ):
            beside.write_bytes(json_bytes(record))
            temporary.write_bytes(data)
        self._prune()

    def set_best_aside(self, changed: list[str]) -> None:
        """Rename the best checkpoint, as new scores cannot be compared once the task has changed."""
        stem = f"{self.best_file.stem}_before_{self._session.status.timesteps}"
        names = (self.best_file.with_stem(stem if n == 1 else f"{stem}_{n}") for n in count(1))
        aside = next(path for path in names if not path.exists())
        self._session.check_ownership()
        self.best_file.rename(aside)
        if self._best_record.exists():
            self._best_record.rename(aside.with_suffix(".json"))
        self._session.event("best_set_aside", checkpoint=aside.name, changed=changed)
        self._session.say(
            f"The task has changed ({', '.join(changed)}), so the best checkpoint so far is now {aside.name}"
        )

    def discard_best(self) -> None:
        self._session.check_ownership()
        self.best_file.unlink(missing_ok=True)
        self._best_record.unlink(missing_ok=True)

    def _prune(self) -> None:
        budget = self._session.config.settings.get("checkpoint_budget", CHECKPOINT_BUDGET_MIB)
        prune(self._folder, self._names, budget * MIB)

    def _mark_damaged(self, path: Path, error: InputError) -> None:
        """Rename a damaged checkpoint, so that it is no longer listed."""
        aside = path.rename(path.with_name(f"{path.name}.damaged"))
        self._session.event("checkpoint_skipped", checkpoint=path.name, why=str(error))
        self._session.say(f"Skipped a checkpoint: {error}. It is now {aside.name}")


def prune(folder: Path, names: CheckpointNames, budget: int) -> None:
    """Delete checkpoints where they are densest, so that forks and past opponents still span the whole run.

    The best, the first and the newest two stay, whatever the budget.
    """
    listed = names.listed(folder)
    size = sum(file.path.lstat().st_size for file in listed)
    files = [file for file in listed if not file.best]
    while (size > budget or len(files) > MAX_FILES) and len(files) > NEWEST_KEPT + 1:
        inner = range(NEWEST_KEPT, len(files) - 1)
        path = files.pop(min(inner, key=lambda at: files[at - 1].timesteps - files[at + 1].timesteps)).path
        size -= path.lstat().st_size
        path.unlink()
