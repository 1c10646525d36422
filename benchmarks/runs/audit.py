"""Checks that a run has lost nothing, for the benchmark of kills and the tests of faults."""

import json
import os
import time

from fctui.common.tensor_files import read_arrays
from fctui.core.base.errors import InputError
from fctui.core.control.evaluation import checkpoints_of
from fctui.nes.checkpoints.format import open_checkpoint
from fctui.nes.routes import read_route
from fctui.nes.solve.results import read_results

PATIENCE = 120
_SAVED = (".zip", ".safetensors", ".play", ".archive")


def until(condition, pause=0.02):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(pause)
    return result


def whole_lines(path):
    return path.read_bytes().rpartition(b"\n")[0] if path.exists() else b""


def records_in(path):
    """Without the half lines of killed writers."""
    records = []
    for line in whole_lines(path).splitlines():
        if line.endswith(b"}") and line.count(b"{") == line.count(b"}"):
            records.append(json.loads(line))
    return records


def is_saving(run, pid=None):
    """Whether a checkpoint, a route or an archive is half written, by any process or by this one."""
    start = f".{pid}." if pid else "."
    names = (name for *_, names in os.walk(run.path) for name in names)
    return any(name.startswith(start) and name.endswith(_SAVED) for name in names)


def saved_step(run):
    """The step from which a resume must go on."""
    return max((file.timesteps for file in checkpoints_of(run)), default=read_results(run).timesteps)


def beginning_of(run, attempt):
    """The event with which an attempt began to train."""
    events = (event for event in records_in(run.event_log) if event["event"] in ("started", "resumed"))
    return next((event for event in events if event["attempt"] == attempt), None)


def solved_levels(run):
    return {level for level, result in read_results(run).levels.items() if result.solved}


def _logs(run):
    # The recording of an episode that a kill kept out of the log is replaced, as its id is used again.
    logged = len(records_in(run.episode_log))
    recordings = [path for path in run.path.glob("recordings/*") if int(path.stem) <= logged]
    logs = [run.episode_log, run.metric_log, run.event_log, run.train_log, *recordings]
    return {log.relative_to(run.path): whole_lines(log) for log in logs}


def _copies(run):
    files = [*run.path.glob("teachers/*"), *run.inputs.rglob("*")]
    return {file.relative_to(run.path): file.read_bytes() for file in files if file.is_file()}


def _is_provisional(file):
    """Whether it is a new NES run's first best, which the first trained checkpoint supersedes."""
    if not (file.best and file.path.suffix == ".zip"):
        return False
    try:
        card = open_checkpoint(file.path).card
    except InputError:
        return not file.path.exists()
    return not card.updates or card.scores.episodes == 1


def _saved_files(run):
    files = [file.path for file in checkpoints_of(run) if not _is_provisional(file)]
    files += run.path.glob("routes/[!.]*.play")
    return {file.relative_to(run.path) for file in files}


class Audit:
    """What a run has written so far, none of which may ever be lost."""

    def __init__(self, run):
        self.run, self.identity = run, self._identity(run)
        self.logs, self.copies, self.files = _logs(run), _copies(run), _saved_files(run)
        self.solved, self.step = solved_levels(run), saved_step(run)

    @staticmethod
    def _identity(run):
        return (config := run.config()).id, config.facts.get("profile")

    def check(self, moved_to=None):
        run = moved_to or self.run
        assert self._identity(run) == self.identity
        for log, lines in self.logs.items():
            assert whole_lines(run.path / log).startswith(lines), f"{log} has lost a line"
        assert _copies(run) == self.copies, "a teacher or an input has changed"
        present = _saved_files(run)
        assert self.files <= present, f"lost {self.files - present}"
        for file in present:
            {".zip": open_checkpoint, ".play": read_route}.get(file.suffix, read_arrays)(run.path / file)
        assert self.solved <= solved_levels(run), "a level is no longer solved"
        assert self.step <= saved_step(run)
        ids = [episode["id"] for episode in records_in(run.episode_log)]
        assert ids == list(range(1, len(ids) + 1)), "an episode is missing or doubled"
