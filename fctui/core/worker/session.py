"""What a trainer uses to write its run folder and to answer requests such as pause and stop."""

import math
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any, Protocol

import msgspec

from fctui.core.base.errors import FctuiError, InputError, cause_of, known_cause
from fctui.core.base.files import write_json
from fctui.core.runs import requests
from fctui.core.runs.attempts import Attempt
from fctui.core.runs.folder import Run, State
from fctui.core.runs.requests import Practise
from fctui.core.runs.undone_episodes import logged_after
from fctui.core.trainers.descriptor import trainer_named
from fctui.core.trainers.settings import Values, parse_values
from fctui.core.worker.disk_space import lack_of_space
from fctui.core.worker.run_logs import RunLogs
from fctui.core.worker.tensorboard_log import TensorBoardLog
from fctui.core.worker.throughput import Throughput

FLUSH_SECONDS, HEARTBEAT_SECONDS = 0.1, 0.5
SAVE_SECONDS = 105
"""Leaves time for a long step and the save itself, so that checkpoints are two minutes apart at most."""
OUT_OF_TIME, OUT_OF_STEPS = "reached its time limit", "reached its total of steps"


class Watcher(Protocol):
    """Shows a run in the terminal that started it."""

    def say(self, text: str) -> None: ...

    def show(self, session: "Session") -> None: ...


class EvictedError(FctuiError):
    """A later attempt has claimed the run, or its folder is gone, so this one must write nothing more."""


def _cannot_practise(_: Practise) -> None:
    raise InputError("this trainer cannot practise a hotspot")


class Session:
    """One attempt at a run. A background thread flushes the logs and updates the heartbeat."""

    def __init__(
        self, attempt: Attempt, time_limit: float | None = None, watcher: Watcher | None = None
    ) -> None:
        self.attempt = attempt
        self.run = Run(attempt.run_folder)
        self.config = self.run.config_for_trainer()
        self.trainer = trainer_named(self.config.trainer)
        self.status = self.run.status()
        self.status.pid = os.getpid()
        self.ending: tuple[State, str] | None = None
        """Set once the trainer should save and return: the final state, and why."""
        self.seconds_in: defaultdict[str, float] = defaultdict(float)
        """The trainer adds the time it spends in each phase."""
        self.save: Callable[[], object] = lambda: None
        """The trainer sets this. `keep_going` calls it before a pause, and when a checkpoint is overdue."""
        self.last_checkpoint: str | None = None
        self.on_change: Callable[[Values], None] = lambda _: None
        """Called with live settings' new values before they are stored. May add some, or raise InputError."""
        self.on_practise: Callable[[Practise], None] = _cannot_practise

        self._watcher = watcher
        self._next_poll = self._next_disk_check = 0.0
        self._save_due = time.monotonic() + SAVE_SECONDS
        self._pace = Throughput(self.status, self.config.parent_timesteps)
        self._begun = False
        self.run.remove_leftovers()
        self.logs = RunLogs(self.run, attempt.number, self.status)
        self._tensorboard: TensorBoardLog | None = None
        self._deadline = time.monotonic() + (time_limit or math.inf)
        self._write_error: Exception | None = None
        self._closing = threading.Event()
        self._heartbeat = threading.Thread(target=self._keep_files_current, name="heartbeat", daemon=True)
        self._heartbeat.start()

    def begin(self, timesteps: int, checkpoint: str | None, device: str, versions: Mapping[str, str]) -> None:
        """Record that training starts now, from the file named `checkpoint` or from a new agent."""
        self.attempt.sign(os.getpid(), checkpoint)
        self.config.versions |= versions
        self.run.update_config(self.config)
        self.status.timesteps, self.status.device, self.status.activity = timesteps, device, "training"
        if self.config.settings.get("tensorboard", True):
            board = TensorBoardLog(self.run.path / "tensorboard", self.attempt.number, timesteps)
            self._tensorboard = self.logs.enter_context(closing(board))
        self.status.saved_timesteps, self.last_checkpoint = timesteps, self.last_checkpoint or checkpoint
        self._begun = True
        undone = logged_after(self.run.episode_log, timesteps)
        self._pace.go_back_to(timesteps, self.run.episode_log, self.trainer.good_outcomes)
        resumed = self.attempt.number > 1 and bool(self.status.elapsed or checkpoint or undone)
        self.event("resumed" if resumed else "started", checkpoint=checkpoint, undone=undone)
        origin = f" ({checkpoint})" if checkpoint else ""
        self.say(
            f"{'Resumed' if resumed else 'New'} run {self.run.name} from step {timesteps}{origin}:"
            f" {self.config.subject}, device {device}"
        )
        if resumed:
            self.logs.next_episode_keys = {"resumed_from": timesteps}
        if undone:
            self.say(
                f"Episodes {undone.first} to {undone.last} came after that step."
                " They stay in the log, marked as undone, and leave the curves"
            )

    def saved(self, checkpoint: str, timesteps: int) -> None:
        """Record that a checkpoint was saved."""
        self.last_checkpoint, self.status.saved_timesteps = checkpoint, timesteps
        self._save_due = time.monotonic() + SAVE_SECONDS

    def say(self, text: str) -> None:
        """Write a line to `train.log` and to the user's terminal."""
        self.logs.text.add_text(text)
        if self._watcher:
            self._watcher.say(text)

    def event(self, kind: str, **details: object) -> None:
        """Add a line to `events.jsonl`."""
        self.logs.events.add(
            self.logs.stamp() | {"event": kind, "timesteps": self.status.timesteps, **details}
        )

    def log_episode(self, record: Mapping[str, Any]) -> int:
        """Log an episode and return its id. The id, the attempt and the time are added to `record`."""
        episode_id = self.logs.add_episode(record)
        if record["start"] == "level":
            self._pace.add_episode(record["max_pos"], record["outcome"] in self.trainer.good_outcomes)
        return episode_id

    def log_scalars(self, values: Mapping[str, float]) -> None:
        """Log to `metrics.jsonl` and to TensorBoard."""
        self.logs.metrics.add(self.logs.stamp() | {"timesteps": self.status.timesteps, **values})
        if self._tensorboard:
            self._tensorboard.write(self.status.timesteps, values)

    @contextmanager
    def timing(self, phase: str, activity: str = "training") -> Iterator[None]:
        """Count the time inside towards `phase`, and show `activity` meanwhile."""
        began, self.status.activity = time.perf_counter(), activity
        try:
            yield
        finally:
            self.status.activity = "training"
            self.seconds_in[phase] += time.perf_counter() - began

    @property
    def hurry(self) -> bool:
        """Whether somebody is waiting for the run to stop. If so, save and do nothing else."""
        return self.ending is not None and self.ending[0] == "stopped"

    def end_soon(self, state: State, why: str) -> None:
        """Make `keep_going` false. Safe in a signal handler."""
        if self.ending is None or state == "stopped":
            self.ending = (state, why)

    def keep_going(self) -> bool:
        """Answer requests, block while paused, and return False when it is time to end. Call it often."""
        if (now := time.monotonic()) >= self._next_poll:
            self._next_poll = now + FLUSH_SECONDS
            self._poll()
            if now >= self._save_due:
                self._save_due = now + SAVE_SECONDS
                self.save()
            while self.status.state == "paused" and self.ending is None:
                time.sleep(FLUSH_SECONDS)
                self._poll()
        return self.ending is None

    def check_ownership(self) -> None:
        """Raise EvictedError if this attempt has lost the run folder. Call it before replacing a file."""
        if why := self.attempt.reason_to_stop():
            raise EvictedError(why)

    def close(self, state: State, why: str) -> None:
        """Flush the logs, then write the final state. If either fails, the run is marked as failed."""
        self._closing.set()
        self._heartbeat.join()
        self._stamp_status()
        self.event(state, why=why)
        self._pace.measure_progress()
        status = self.status
        status.seconds_unused = None if state == "finished" else status.time_unused
        status.state, status.deadline = state, None
        status.activity, status.cause = ("", why) if state == "failed" else (why, None)
        for file in self.logs.files if self.attempt.superseded else ():
            file.discard()
        try:
            self.logs.close()
        except OSError as error:
            self._fail(error)
        try:
            self.check_ownership()
            write_json(self.run.status_file, status)
        except (EvictedError, OSError) as error:
            self.attempt.record_failure(self._fail(error))

    def _fail(self, error: Exception) -> str:
        """Mark the run as failed and return the cause. An earlier cause is kept."""
        self.status.state, self.status.activity = "failed", ""
        self.status.cause = self.status.cause or known_cause(error) or cause_of(error)
        return self.status.cause

    def _poll(self) -> None:
        self.check_ownership()
        if self._write_error:
            raise self._write_error
        if (now := time.monotonic()) >= self._deadline:
            self.end_soon("finished", OUT_OF_TIME)
        if self.ending is None and self.status.state == "running" and now >= self._next_disk_check:
            self._next_disk_check = now + HEARTBEAT_SECONDS
            if why := lack_of_space(self.run.path, [file.path for file in self.logs.files]):
                self.end_soon("stopped", why)
        for name, request in requests.take(self.run):
            try:
                self._carry_out(request)
            except InputError as error:
                self.event("request_refused", request=name, why=str(error))
            else:
                self.event("request_done", request=name, asked=request and request.kind)

    def _carry_out(self, request: requests.Request | None) -> None:
        if request is None or request.attempt != self.attempt.number:
            raise InputError("unreadable" if request is None else "meant for an earlier attempt")
        match request.kind:
            case "stop":
                self.end_soon("stopped", "stopped on request")
            case "pause" if self.status.state == "running":
                self.save()
                self.status.state = "paused"
                self.say("Paused")
            case "resume" if self.status.state == "paused":
                self.status.state = "running"
                self.say("Going on")
            case "set":
                self._change(parse_values(self.trainer.settings, request.values))
            case "practise":
                self.on_practise(place := request.place())
                self.event("practising", **msgspec.structs.asdict(place))

    def _change(self, values: Values) -> None:
        if fixed := [name for name in values if self.trainer.fields[name].change != "live"]:
            raise InputError(f"{self.trainer.fields[fixed[0]].flag} cannot change while the run is going")
        self.on_change(values)
        for name, value in values.items():
            self.event("setting_changed", setting=name, old=self.config.settings[name], new=value)
            self.say(f"Changed {self.trainer.fields[name].flag} to {value}")
        self.config.settings |= values
        self.status.total_timesteps = self.config.settings.get("total_timesteps", 0)
        self.run.update_config(self.config)

    def _keep_files_current(self) -> None:
        """Flush the logs and write the status until `close`. `_poll` raises a failure to the trainer."""
        last_beat = time.monotonic() - HEARTBEAT_SECONDS
        while True:
            try:
                self.check_ownership()
                for file in self.logs.files:
                    file.flush()
                if (interval := time.monotonic() - last_beat) >= HEARTBEAT_SECONDS:
                    last_beat += interval
                    self._write_status(interval)
            except (FctuiError, OSError, MemoryError) as error:
                self._write_error = error
            if self._closing.wait(FLUSH_SECONDS):
                return

    def _stamp_status(self) -> None:
        """Update the heartbeat, and the deadline with it, as the system clock may have been set."""
        self.status.heartbeat = time.time()
        if math.isfinite(self._deadline):
            self.status.deadline = self.status.heartbeat + self._deadline - time.monotonic()

    def _write_status(self, interval: float) -> None:
        self._stamp_status()
        if self._begun and self.status.state == "running":
            self._pace.measure_rate(time.monotonic(), interval, self.seconds_in)
        else:
            self._pace.clear_rate()
        self._pace.measure_progress()
        write_json(self.run.status_file, self.status)
        if self._watcher:
            self._watcher.show(self)
