"""A sweep on disk: one file under the runs directory. Its trials are ordinary runs beside it."""

import hashlib
import re
import time
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec

from fctui.core.base.errors import InputError, NewerFormatError, hint
from fctui.core.base.files import locking, read_json, write_json
from fctui.core.runs.folder import FORMAT, Run
from fctui.core.runs.tickets import Queue, will_start
from fctui.core.sweeps.spec import MAX_RUNS, Range, Spec
from fctui.core.trainers import trusted_flags
from fctui.core.trainers.descriptor import trainer_named
from fctui.core.trainers.settings import Values

TrialState = Literal["running", "done", "pruned", "failed"]

ABSOLUTE_PATH = "(^|=)/"
"""A pattern for where a setting's value has an absolute path. A seat may come first, as in `1=/runs/a`."""
_QUEUEING_SECONDS = 20


class Trial(msgspec.Struct, kw_only=True, omit_defaults=True):
    number: int
    values: dict[str, Any]
    state: TrialState = "running"
    rungs: dict[int, float] = {}
    """Its score after each tenth of its training."""
    score: float | None = None
    scores: list[float] = []
    """Each seed's score when the trial ended. Later changes to its runs do not affect these."""
    counts: list[int] = []
    """How many episodes or values each of those is the mean of."""
    cause: str = ""


class Record(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    spec: Spec
    created: float
    began_in: str = ""
    """The runs directory's path at that time, if it is known."""
    cluster: str | None = None
    state: Literal["running", "stopped", "finished"] = "running"
    why: str = ""
    """What stopped it, if not the user."""
    trials: list[Trial] = []

    @property
    def subject(self) -> str:
        """A hash of what the sweep would start, and where."""
        parts = (self.spec, self.created, self.cluster, *filter(None, [self.began_in]))
        return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()

    def moved_to(self, runs_dir: Path, values: Values) -> Values:
        """Return `values` with their paths into the runs directory pointing to where it is now.

        Files to run are left alone, as the user chose them by their path.
        """
        fields, old = trainer_named(self.spec.trainer).fields, re.escape(self.began_in.removeprefix("/"))
        return values | {
            key: re.sub(f"{ABSOLUTE_PATH}{old}/", lambda match: f"{match[1]}{runs_dir}/", value)
            for key, value in values.items()
            if old and isinstance(value, str) and not fields[key].flag_only
        }


@dataclass(frozen=True)
class Sweep:
    runs_dir: Path
    name: str

    @property
    def file(self) -> Path:
        return self.runs_dir / ".sweeps" / f"{self.name}.json"

    def marker_in(self, queue: Queue) -> Path:
        return queue.folder / f"{self.name}.sweep"

    def assign_to(self, queue: Queue | None) -> None:
        """Put the sweep's marker file in this queue, whose dispatcher then runs it, and in no other."""
        if queue:
            write_json(self.marker_in(queue), None)
        for marker in self._markers():
            if Queue(marker.parent) != queue:
                marker.unlink(missing_ok=True)

    def _markers(self) -> list[Path]:
        return [path for path in (self.runs_dir / ".queue").glob("*/*.sweep") if path.stem == self.name]

    def read(self) -> Record:
        record = read_json(self.file, Record)
        if record.format > FORMAT:
            raise NewerFormatError(f"the sweep {self.name}")
        if damage := _damage_in(record):
            raise InputError(f"{self.file} is damaged: {damage}")
        return record

    def write(self, record: Record) -> None:
        write_json(self.file, record)

    def locked(self) -> AbstractContextManager[None]:
        """Lock the sweep. To avoid a deadlock, take this lock before the queue's."""
        return locking(self.file.with_suffix(".lock"))

    def state_of(self, record: Record) -> str:
        """Return the sweep's state. Without a dispatcher it is `lost`, or `stopped` if it is another's."""
        if record.state != "running" or any(will_start(marker, record.subject) for marker in self._markers()):
            return record.state
        if (state := self.read().state) != "running":  # its marker also goes when it ends
            return state
        return "lost" if trusted_flags.is_own(record.subject) else "stopped"

    @property
    def is_running(self) -> bool:
        return self.file.exists() and self.state_of(self.read()) == "running"

    def wait_until_queued(self) -> None:
        """Give the dispatcher a moment to create the runs of the trials that have begun."""
        deadline = time.monotonic() + _QUEUEING_SECONDS
        while self.is_running and time.monotonic() < deadline:
            record = self.read()
            begun = (trial for trial in record.trials if trial.state == "running")
            runs = (run for trial in begun for run in self.runs_of(record.spec, trial).values())
            if record.trials and all(run.exists for run in runs):
                return
            time.sleep(0.1)

    def waits_for_user(self) -> bool:
        """Return whether the sweep was left running by someone other than this user."""
        with suppress(InputError):
            return (record := self.read()).state == "running" and self.state_of(record) == "stopped"
        return False

    def runs_of(self, spec: Spec, trial: Trial) -> dict[int, Run]:
        """Return a trial's runs by seed."""
        stem = f"{self.name}-{trial.number:0{len(str(spec.trials))}}" if spec.varied else self.name
        several = len(spec.seeds) > 1
        return {seed: Run(self.runs_dir / (f"{stem}-s{seed}" if several else stem)) for seed in spec.seeds}


def _damage_in(record: Record) -> str:
    """Describe what is wrong with a stored sweep, or return an empty string.

    A resume checks the settings that name a file to run, so no trial may carry such a setting of its own.
    """
    spec = record.spec
    fields = trainer_named(spec.trainer).fields
    if unknown := next((name for name in (*spec.settings, *spec.varied) if name not in fields), None):
        return f"there is no setting {unknown!r}"
    if any(fields[name].flag_only for name in spec.varied):
        return "it varies a file to run or write"
    tried = [*(trial.values for trial in record.trials), *filter(None, [spec.start])]
    if any(values.keys() != spec.varied.keys() for values in tried):
        return "a trial has other settings than those that it varies"
    if not 0 < max(spec.trials, len(record.trials)) * len(spec.seeds) <= MAX_RUNS:
        return f"it has no runs, or over the limit of {MAX_RUNS:,}"
    for name, space in spec.varied.items():
        if isinstance(space, Range):
            values = [space.low, *(trial.values[name] for trial in record.trials)]
            numbers = all(isinstance(value, int | float) and (value > 0 or not space.log) for value in values)
            if not (numbers and space.low < space.high):
                return f"the range of {name} is invalid"
    return ""


def list_sweeps(runs_dir: Path) -> list[Sweep]:
    """List the sweeps, the latest to change first."""
    with suppress(OSError):
        files = sorted((runs_dir / ".sweeps").glob("[!.]*.json"), key=lambda file: -file.stat().st_mtime)
        return [Sweep(runs_dir, file.stem) for file in files]
    return []


def find_sweep(name: str | None, runs_dir: Path) -> Sweep:
    """Return the sweep of this name, or the latest for None."""
    sweeps = {sweep.name: sweep for sweep in list_sweeps(runs_dir)}
    if not sweeps:
        raise InputError(f"there is no sweep in {runs_dir}; start one with `fctui sweep FILE`")
    if name is not None and name not in sweeps:
        raise InputError(f"there is no sweep {name!r} in {runs_dir}; {hint(name, sweeps)}")
    return sweeps[name or next(iter(sweeps))]


def running_sweeps(queue: Queue) -> list[Sweep]:
    return [Sweep(queue.runs_dir, marker.stem) for marker in queue.folder.glob("*.sweep")]
