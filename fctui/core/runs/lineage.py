"""Finding a fork's parent, and a run's forks."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from fctui.core.base.errors import InputError
from fctui.core.runs.folder import Config, Run, list_runs


def parent_of(fork: Run, config: Config) -> Run | None:
    """Return the run that `fork` was forked from, or None if that is gone, even if another has its name.

    It may be beside the fork, if both were moved or copied together. A fork that 0.1.0 made lacks its
    parent's id, so any older run of that name counts.
    """
    if not config.parent:
        return None
    stored = Path(config.parent)
    beside = fork.path.parent / stored.name
    for run in map(Run, (beside, stored) if config.parent_id else (stored, beside)):
        with suppress(InputError):
            its = run.config()
            is_parent = its.id == config.parent_id if config.parent_id else its.created <= config.created
            if is_parent and run != fork:
                return run
    return None


def parent_folder(fork: Run, config: Config) -> str | None:
    """Return the path of a fork's parent: where it is now, or else where it was."""
    parent = parent_of(fork, config)
    return str(parent.path) if parent else config.parent


def forks_of(parent: Run) -> list[Run]:
    """Return the forks of a run that are in its directory, whatever their names, oldest first."""
    forks = []
    for run in list_runs(parent.path.parent):
        with suppress(InputError, OSError):
            stat = run.config_file.stat()
            if _name_of_parent(run, (stat.st_ino, stat.st_ctime_ns, stat.st_size)) == parent.name:
                config = run.config()
                if parent_of(run, config) == parent:
                    forks.append((config.created, run.name, run))
    return [run for _, _, run in sorted(forks)]


@lru_cache(maxsize=8192)
def _name_of_parent(run: Run, _config_version: object) -> str:
    """Cached, as the cockpit keeps asking about every run."""
    return Path(run.config().parent or "").name
