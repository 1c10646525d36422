"""Deciding whether a command starts a run or resumes one, and checking it before anything is written."""

import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import chain, count
from pathlib import Path

import msgspec

from fctui.core.base.errors import InputError
from fctui.core.base.files import check_output, leftovers, typed_path
from fctui.core.runs import attempts
from fctui.core.runs.folder import (
    MAX_NAME_BYTES,
    Config,
    Run,
    Status,
    checked_name,
    members_of,
    readable_runs,
    runs_directory,
)
from fctui.core.runs.lineage import parent_of
from fctui.core.trainers import trusted_flags
from fctui.core.trainers.descriptor import Prepared, Trainer, trainer_named
from fctui.core.trainers.settings import Values, parse_values


@dataclass(frozen=True)
class Plan:
    """A start or a resume that has passed every check."""

    run: Run
    trainer: Trainer
    prepared: Prepared
    previous: Config | None = None
    """The config of the run that is resumed; None for a new run."""
    changes: dict[str, tuple[object, object]] = field(default_factory=dict)
    """Old and new value of each setting that the resume changes."""
    given: Values = field(default_factory=dict)
    """The values that a new run was prepared from."""
    replaces: tuple[Path, ...] = ()
    """Existing output files that `--force` allows the run to replace."""
    command: Values | None = None
    """The `Config.command` of a new run with no name.

    Its `format` tells it from a command that was resolved with the defaults of `Prepared.former`.
    """
    parent: Run | None = None
    campaign: str | None = None
    campaign_levels: tuple[str, ...] = ()
    campaign_values: Values = field(default_factory=dict)
    sweep: str | None = None

    @property
    def remarks(self) -> list[str]:
        """Notes and changed settings to show to the user."""
        fields = self.trainer.fields
        return [f"Note: {note}" for note in self.prepared.notes] + [
            f"Changed {fields[name].flag} from {fields[name].text(old) or 'none'}"
            f" to {fields[name].text(new) or 'none'}"
            for name, (old, new) in self.changes.items()
        ]


def plan_start(
    trainer: Trainer,
    values: Values,
    runs_dir: Path,
    *,
    name: str | None = None,
    log_dir: Path | None = None,
    new: bool = False,
    force: bool = False,
    say: Callable[[str], None] | None = None,
) -> Plan:
    """Plan a new run from the settings that the user gave, or a resume if the run exists.

    With `say`, a new run that passes the checks also gets the trainer's `set_up`, which reports to it.
    """
    if missing := trainer.missing():
        raise InputError(missing)
    values = _with_paths_of_runs(trainer, parse_values(trainer.settings, values), runs_dir)
    if log_dir is not None:
        log_dir = typed_path(log_dir).resolve()
        if log_dir == runs_dir.resolve() and not Run(log_dir).exists:
            log_dir = None
        elif name is not None:
            raise InputError("--name and --log-dir both say where the run goes; give one of them", "name")
    folder = runs_dir / checked_name(name) if name is not None else log_dir

    if folder is not None and Run(folder).exists:
        if new:
            raise InputError(f"--new: there is already a run in {folder}; choose another name", "name")
        return plan_resume(Run(folder), values, trainer, runs_dir, force=force)

    values = _flags_of_parent(trainer, values) | values
    prepared = trainer.prepare(values, None)
    slug = re.sub(r"\W+", "-", prepared.subject.lower()).strip("-")[:24] or "run"
    run = Run(folder or runs_dir / dated_name(slug, lambda name: os.path.lexists(runs_dir / name)))
    command = None if folder else prepared.settings | {"format": 2}
    plan = Plan(run, trainer, prepared, given=values, command=command)
    if plan.command and not new and (interrupted := _interrupted_run(plan, runs_dir)):
        flags = {key: values[key] for key in values if trainer.fields[key].flag_only}
        return plan_resume(interrupted, flags, trainer, force=force)
    _check_writable(run.path)
    if run.path.is_dir() and not _is_unused(run, prepared):
        raise InputError(
            f"{run.path} holds other files and is not a run; choose an empty or new folder", "name"
        )
    replaces = _outputs_to_replace(run, trainer, prepared.settings, force)
    if say and (added := trainer.set_up(values, runs_dir, say)):
        return plan_start(trainer, values | added, runs_dir, name=name, log_dir=log_dir, new=new, force=force)
    return replace(plan, replaces=replaces)


def plan_resume(
    run: Run,
    values: Values,
    trainer: Trainer | None = None,
    runs_dir: Path | None = None,
    *,
    force: bool = False,
) -> Plan:
    """Plan a resume of `run`, with `values` on top of its settings.

    A folder that another program wrote is only read, so it is forked into `runs_dir`.
    """
    config = run.config()
    if trainer is not None and trainer.name != config.trainer:
        raise InputError(f"{run.name} is a {config.trainer} run, not a {trainer.name} run", "name")
    trainer = trainer_named(config.trainer)
    if config.is_foreign:
        runs_dir = runs_dir or runs_directory()
        fork = runs_dir / fork_name(run, runs_dir, reuse=True)
        if Run(fork).exists:
            return plan_resume(Run(fork), values, trainer, force=force)
        values = trainer.settings_to_fork(run.path) | values
        plan = plan_start(trainer, values, runs_dir, name=fork.name, force=force)
        return replace(plan, parent=run)
    if (status := run.status()).live:
        raise InputError(f"{run.name} is already {status.state}", "name")
    _check_writable(run.path)
    _check_no_links(run.path)

    stored, values = parse_values(trainer.settings, config.settings), parse_values(trainer.settings, values)
    values = {
        name: value
        for name, value in _with_paths_of_runs(trainer, values, runs_dir or run.path.parent).items()
        if not (trainer.fields[name].is_fixed_in_a_run and value == "auto")
    }
    trusted_flags.require_flags(config.id, trainer.fields, stored, run.name, values)
    hidden = [fact for name, fact in trainer.reread.items() if name in values]
    facts = {name: fact for name, fact in config.facts.items() if name not in hidden}
    prepared = trainer.prepare(stored | values, facts)
    if newer := values.keys() - stored.keys():  # settings added to fctui since the run began
        without = trainer.prepare({key: values.get(key, old) for key, old in stored.items()}, facts)
        stored |= {key: without.settings[key] for key in newer}
    changes = {
        key: (old, prepared.settings[key]) for key, old in stored.items() if old != prepared.settings[key]
    }
    for key, (old, new) in changes.items():
        if (setting := trainer.fields[key]).is_fixed_in_a_run:
            advice = "; `fctui runs fork` can change it" if setting.change == "fork" else ""
            raise InputError(
                f"{setting.flag} cannot change when a run is resumed: {run.name} has"
                f" {setting.text(old) or 'none'}, not {setting.text(new) or 'none'}{advice}",
                key,
            )
    replaces = _outputs_to_replace(run, trainer, {key: new for key, (_, new) in changes.items()}, force)
    return Plan(run, trainer, prepared, config, changes, replaces=replaces)


def _with_paths_of_runs(trainer: Trainer, values: Values, runs_dir: Path) -> Values:
    """Turn the names of runs into paths. A name may follow a seat, or end with an agent: `0=RUN`, `RUN:1`."""

    def with_path(key: str, given: str) -> str:
        name = re.sub(r"^(?:agent_?)?\d\s*=\s*", "", given)
        if not name or given in trainer.fields[key].suggestions:
            return given
        is_run = Run(runs_dir / re.sub(r":\d$", "", name)).exists or members_of(name, runs_dir)
        return given.removesuffix(name) + str(runs_dir / name) if is_run else given

    return values | {
        key: with_path(key, given) for key, given in values.items() if given and trainer.fields[key].names_run
    }


def _flags_of_parent(trainer: Trainer, values: Values) -> Values:
    """Return the plugin or engine of the run that `init_from` is in, which the new run inherits."""
    parent = Run(typed_path(values.get("init_from") or "").parent)
    if not (values.get("init_from") and parent.exists):
        return {}
    try:
        config = parent.config()
    except InputError:  # the checkpoint may still be intact
        return {}
    fields = trusted_flags.without_outputs(trainer.fields)
    return trusted_flags.require_flags(config.id, fields, config.settings, parent.name, values)


def _outputs_to_replace(run: Run, trainer: Trainer, settings: Values, force: bool) -> tuple[Path, ...]:
    """Return the existing files outside the run's folder that `settings` would write. They need `force`."""
    existing = []
    for setting in trainer.fields.values():
        if setting.output and settings.get(setting.name):
            path = Path(os.path.normpath(run.path / typed_path(settings[setting.name])))
            if os.path.lexists(path) and path.parent.resolve() != run.path.resolve():
                try:
                    check_output(setting.flag, path, force=force)
                except InputError as error:
                    raise InputError(str(error), setting.name) from None
                existing.append(path)
    return tuple(existing)


def _interrupted_run(plan: Plan, runs_dir: Path) -> Run | None:
    """Return the latest run that this same command started, if it did not finish."""
    trainer, prepared = plan.trainer, plan.prepared
    # A stored command without a format was resolved with the former defaults.
    commands = msgspec.json.decode(msgspec.json.encode([plan.command, prepared.settings | prepared.former]))
    # It lacks the settings that were added since.
    defaults = {name: setting.default for name, setting in trainer.fields.items()}
    # After a plugin is fixed, the same run continues.
    hashes = {f"{name}_sha1" for name, setting in trainer.fields.items() if setting.flag_only}
    facts = {
        name: fact for name, fact in prepared.facts.items() if not (name in hashes or name.endswith("_path"))
    }
    for run, config in readable_runs(runs_dir):
        same_files = facts.items() <= config.facts.items()
        if (
            config.trainer == trainer.name
            and config.command
            and defaults | config.command in commands
            and same_files
        ):
            return run if run.status().state in ("stopped", "lost", "failed") else None
    return None


def _is_unused(run: Run, prepared: Prepared) -> bool:
    """Return whether the folder is empty, apart from the leftovers of a start that was killed early."""
    claims = run.path / attempts.FOLDER
    ours = {claims} if claims.is_dir() and not claims.is_symlink() else set()
    if ours and attempts.latest(run.path):
        ours |= {run.status_file, run.inputs, *leftovers(run.path)}
        copies = {run.path / name for name in prepared.files}
        for folder in {copy.parent for copy in copies}:
            if set(folder.glob("*")) <= {*copies, *leftovers(folder)}:  # others would become this run's
                ours.add(folder)
    return set(run.path.iterdir()) <= ours


def _first_free_name(stem: str, is_taken: Callable[[str], bool]) -> str:
    """Return the first of `stem`, `stem-2`, `stem-3`, ... that is not taken."""
    names = chain([stem], (f"{stem}-{number}" for number in count(2)))
    return next(name for name in names if not is_taken(name))


def fork_name(parent: Run, runs_dir: Path, *, reuse: bool = False) -> str:
    """Return an unused name for a fork of `parent`; with `reuse`, that of an earlier fork if there is one."""

    def is_taken(name: str) -> bool:
        run = Run(runs_dir / name)
        return (run.exists and parent_of(run, run.config()) != parent) if reuse else run.path.exists()

    stem = parent.name.encode()[: MAX_NAME_BYTES - 12].decode(errors="ignore").lstrip(".-")
    return _first_free_name(f"{stem}-fork", is_taken)


def check_larger_total(run: Run, status: Status, total: float | None) -> None:
    if total is not None and total <= status.timesteps:
        raise InputError(
            f"{run.name} has done {status.timesteps:,} steps already; give a larger total", "total_timesteps"
        )


def dated_name(stem: str, is_taken: Callable[[str], bool]) -> str:
    return _first_free_name(f"{stem}-{time.strftime('%m%d-%H%M')}", is_taken)


def _check_no_links(folder: Path) -> None:
    """Refuse links and pipes, through which someone else's folder could make us write outside it."""
    written = [path for path in (*folder.glob("*"), *folder.glob("*/*")) if path.suffix != ".zip"]
    if link := next((path for path in written if path.is_symlink()), None):
        raise InputError(f"{link} is a symbolic link; put the real file there to resume this run", "name")
    if pipe := next((path for path in written if path.is_fifo() or path.is_char_device()), None):
        raise InputError(f"{pipe} is a pipe or a device; remove it to resume this run", "name")


def _check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"cannot write to {folder}: {nearest} is not a folder", "name")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"cannot write to {folder}: {nearest} is read-only for you", "name")
