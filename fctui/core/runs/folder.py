"""Reading a run folder: its files, its config and its status."""

import os
import re
import shlex
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec

from fctui.core.base.errors import InputError, NewerFormatError, hint
from fctui.core.base.files import last_lines, leftovers, read_json, stat_or_none, typed_path, write_json
from fctui.core.base.text import name_order, printable
from fctui.core.runs import attempts, submissions
from fctui.core.runs.episodes import parse_episode
from fctui.core.runs.foreign import foreign_adapter
from fctui.core.runs.tickets import REMOTE_SILENCE_SECONDS, ticket_for, will_start
from fctui.core.trainers import trusted_flags

FORMAT = 1
SHARED_FOLDER = ".inputs"
"""The folder beside the runs that holds the input files of sweeps and cluster jobs."""
_SHARED_COPY = re.compile(rf"(/.*)/({re.escape(SHARED_FOLDER)}/[0-9a-f]{{16}})/(.+)", re.DOTALL)
MAX_NAME_BYTES = 120
HELD = "held back"
NO_STEP_LIMIT = 10**9
"""The step total of a campaign's level, unless the user gives one."""
_MAX_CLOCK_SKEW = 86_400
"""A heartbeat more seconds than this in the future is ignored, or the run could never be deleted."""

State = Literal["queued", "running", "paused", "stopped", "finished", "failed", "lost"]


class Config(msgspec.Struct, kw_only=True):
    """`run_config.json`."""

    format: int = FORMAT
    id: str
    trainer: str
    subject: str = ""
    created: float = 0.0
    parent: str | None = None
    """The folder of the run that this one was forked from. `lineage.parent_of` finds that run today."""
    parent_id: str = ""
    parent_timesteps: int = 0
    campaign: str | None = None
    campaign_levels: tuple[str, ...] = ()
    campaign_values: dict[str, Any] = {}
    """What the campaign's command last gave for the settings that can also change while the run trains."""
    sweep: str | None = None
    settings: dict[str, Any]
    facts: dict[str, Any] = {}
    versions: dict[str, str] = {}
    command: dict[str, Any] | None = None
    """The settings that an unnamed run was started with, so that the same command finds it again."""

    @property
    def is_foreign(self) -> bool:
        """Whether another program wrote the folder."""
        return self.format == 0

    @property
    def is_by_script(self) -> bool:
        """Whether a user's own script trains it."""
        return bool(self.facts.get("script"))

    @property
    def levels(self) -> list[str]:
        return [level for level in str(self.settings.get("level") or "").split(",") if level]


class Best(msgspec.Struct):
    """The evaluation of the best checkpoint."""

    timesteps: int
    success_rate: float
    mean_max_pos: float
    levels: dict[str, float] = {}
    """The success rate in each level."""
    summary: str = ""
    """Text shown in place of the two numbers where they say little, such as `Elo 412`."""
    episodes: int = 0
    """How many new episodes gave the score. 0 if it comes from the evaluation that chose the checkpoint."""
    by_search: bool = False
    """Whether it counts the levels that a search has solved, and not the episodes of an agent."""


class Status(msgspec.Struct, kw_only=True):
    """`status.json`."""

    state: State = "stopped"
    attempt: int = 0
    pid: int | None = None
    heartbeat: float = 0.0
    last_record_tick: float | None = None
    """Its host's monotonic clock at the latest episode, scalar or event."""
    timesteps: int = 0
    saved_timesteps: int = 0
    """The step of the newest checkpoint, where a resume begins."""
    total_timesteps: int = 0
    rate: float = 0.0
    """Steps per second, over the last few seconds."""
    elapsed: float = 0.0
    """Seconds of training, over all attempts, without pauses."""
    deadline: float | None = None
    """The clock time at which `--time-limit` ends this attempt."""
    seconds_unused: float | None = None
    """What was left of that limit when it was stopped or queued."""
    ticket: str | None = None
    """The path of its queue ticket, if it came through a queue."""
    cluster: str | None = None
    device: str = ""
    activity: str = ""
    """What a live run is doing, or why an ended one ended."""
    cause: str | None = None
    best: Best | None = None
    recent_max_pos: float | None = None
    """Mean furthest position of the last 100 episodes."""
    recent_success_rate: float | None = None
    recent_episodes: int = 0
    """How many episodes the two recent means cover: at most 100."""
    trend: list[float] = []
    """`recent_max_pos` over the whole run, in at most 64 points."""
    time_shares: dict[str, float] = {}
    """Where recent time went, by phase; the shares add up to 1."""

    @property
    def live(self) -> bool:
        return self.state in ("queued", "running", "paused")

    @property
    def time_unused(self) -> float | None:
        """The seconds left of the time limit of an attempt that was stopped or lost."""
        left = self.seconds_unused if self.deadline is None else self.deadline - self.heartbeat
        return None if left is None else max(1.0, left)

    @property
    def step_limit(self) -> int | None:
        """None where only time or success ends the run, as in a campaign."""
        return None if self.total_timesteps in (0, NO_STEP_LIMIT) else self.total_timesteps

    @property
    def seconds_left(self) -> float | None:
        if self.state != "running" or self.rate <= 0 or not (self.step_limit or self.deadline):
            return None
        left = max(0, self.total_timesteps - self.timesteps) / self.rate
        return left if self.deadline is None else min(left, max(0.0, self.deadline - self.heartbeat))


@dataclass(frozen=True)
class _Entry:
    """An attribute of `Run` that gives the path of a file or folder in it."""

    name: str

    def __get__(self, run: "Run", _owner: object) -> Path:
        return run.path / self.name


@dataclass(frozen=True)
class Run:
    """A run folder. One that another program wrote is only ever read."""

    path: Path

    config_file = _Entry("run_config.json")
    status_file = _Entry("status.json")
    notes_file = _Entry("notes.json")
    train_log = _Entry("train.log")
    event_log = _Entry("events.jsonl")
    metric_log = _Entry("metrics.jsonl")
    frontier_file = _Entry("frontier.json")
    guidance_file = _Entry("guidance.json")
    requests = _Entry("requests")
    cache = _Entry("cache")
    """The folder for files that can be computed again."""
    inputs = _Entry("inputs")
    """The run's copies of the files that it started from."""

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def episode_log(self) -> Path:
        standard = self.path / "episode_log.jsonl"
        # Another program's log may have another name.
        return standard if standard.exists() else min(self.path.glob("episode_log*.jsonl"), default=standard)

    def place_of_copy(self, original: Path) -> Path:
        """Return where a file's copy belongs. Its whole path is kept, so that related files stay together."""
        parts = Path(os.path.normpath(original)).parts
        return self.inputs.joinpath(*(part for part in parts if part not in (original.anchor, "..")))

    def own_copy(self, original: Path) -> Path:
        """Return the run's copy of a file that it started from, or the original if it has none."""
        copy = self.place_of_copy(original)
        return copy if os.path.exists(copy) else original  # noqa: PTH110 (never raises)

    @property
    def exists(self) -> bool:
        return os.path.isfile(self.config_file)  # noqa: PTH113 (never raises)

    @property
    def is_own(self) -> bool:
        """Whether this user's records say that they started or queued it."""
        with suppress(InputError):
            return trusted_flags.is_own(self.config().id)
        return False

    def remove_leftovers(self) -> None:
        """Delete the half-written files of killed writers, except where other hosts may be writing."""
        inner = (path for path in self.path.iterdir() if path.is_dir() and not path.is_symlink())
        for folder in {self.path, *inner} - {self.requests, self.cache, self.path / attempts.FOLDER}:
            for path in leftovers(folder):
                path.unlink(missing_ok=True)

    def require_writable(self) -> None:
        """Raise InputError for a folder that another program wrote."""
        if self.config().is_foreign:
            raise InputError(f"{self.path} was written by {foreign_adapter().program}, and can only be read")

    @property
    def changed_at(self) -> float:
        stat = stat_or_none(self.status_file) or stat_or_none(self.config_file)
        return stat.st_mtime if stat else 0.0

    def config(self) -> Config:
        stored = read_json(self.config_file, dict[str, Any])
        if "format" not in stored and (subject := foreign_adapter().describe_run(stored)):
            return Config(
                format=0, id="", trainer=foreign_adapter().trainer, subject=subject, settings=stored
            )
        if isinstance(version := stored.get("format"), int) and version > FORMAT:
            raise NewerFormatError(self.path, version)
        try:
            config = msgspec.convert(stored, Config, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"{self.config_file} is damaged: {error}") from None
        config.settings = with_moved_copies(config.settings, self.path)
        config.facts = with_moved_copies(config.facts, self.path)
        return config

    def config_for_trainer(self) -> Config:
        """Return the config, with `init_from` naming the run's own copy of that checkpoint."""
        config = self.config()
        if isinstance(origin := config.settings.get("init_from"), str) and origin:
            config.settings["init_from"] = str(self.own_copy(Path(origin)))
        return config

    def update_config(self, config: Config) -> None:
        """Write a `config_for_trainer` back. The stored `init_from` goes on naming the original."""
        origin = {name: value for name, value in self.config().settings.items() if name == "init_from"}
        write_json(
            self.config_file, msgspec.structs.replace(config, settings=config.settings | origin), durable=True
        )

    def status(self) -> Status:
        """Return the current status, which is `lost` if the writer died unexpectedly. Never raises."""
        attempt = attempts.latest(self.path)
        # Checked first: a writer records its final status before it releases the lock.
        alive = attempts.is_alive(self.path, attempt) if attempt else False
        status = self.stored_status("running" if alive else "failed")
        if alive is None:
            alive = -_MAX_CLOCK_SKEW < time.time() - status.heartbeat < REMOTE_SILENCE_SECONDS
        elif alive and status.attempt != attempt:  # claimed, and about to report
            status.state = "running"
        if status.state == "queued" or (status.live and not alive):
            before = status.state, status.ticket
            self._without_a_writer(status, attempt)
            if attempts.latest(self.path) != attempt:  # it has been started since we asked
                return self.status()
            # A process that removes a ticket updates the status first, so read it again.
            if status.state == "lost":
                now = self.stored_status(before[0])
                if (now.state, now.ticket) != before:
                    return self.status()
        if not status.live or status.state == "queued":
            status.pid, status.rate = None, 0.0
        elif status.pid is None:
            status.pid = attempts.owner(self.path, attempt).pid or None
        return status

    def stored_status(self, if_damaged: State = "failed") -> Status:
        """Return the status as it was last written."""
        try:
            return read_json(self.status_file, Status) if self.status_file.exists() else self._guess_status()
        except InputError as error:
            return Status(state=if_damaged, cause=str(error))

    def _without_a_writer(self, status: Status, attempt: int) -> None:
        """Correct, in place, a live status that no process is writing."""
        ticket, writer = ticket_for(self.path, status.ticket), attempts.owner(self.path, attempt)
        if writer.failure and status.state != "queued":
            status.state, status.activity, status.cause = "failed", "", writer.failure
        elif ticket and will_start(Path(str(status.ticket)), ticket.subject):
            waiting = ticket.waiting if status.state == "queued" else "was cut off, and will start again"
            status.state, status.activity = "queued", HELD if ticket.held else waiting or "waits its turn"
        elif status.state == "queued" and not self.is_own:
            command = shlex.join(["fctui", "runs", "resume", self.name])
            status.state, status.activity = "stopped", f"{submissions.WAITS_FOR_USER}: `{command}` starts it"
        elif status.state == "queued":
            status.state, status.cause = "lost", "its queue has stopped; `fctui queue resume` starts it again"
        else:
            status.state, status.activity, status.cause = "lost", "", attempts.why_lost(writer)

    def _guess_status(self) -> Status:
        """Work out a status from the config and the log, for a folder with no status file."""
        total = self.config().settings.get("total_timesteps")
        status = Status(total_timesteps=total if isinstance(total, int) else 0, heartbeat=self.changed_at)
        for line in reversed(last_lines(self.episode_log)):
            with suppress(ValueError):
                status.timesteps = parse_episode(line).timesteps
                break
        if 0 < status.total_timesteps <= status.timesteps:
            status.state = "finished"
        return status


def with_moved_copies(values: dict[str, Any], stored_in: Path) -> dict[str, Any]:
    """Return `values`, with the paths of a cluster job's input files following a moved runs directory.

    `stored_in` is the run or checkpoint that holds the values. A copy's folder is named by the file's hash,
    so one of the same name above `stored_in` has the same content.
    """

    def present(value: object) -> object:
        if not (isinstance(value, str) and (match := _SHARED_COPY.fullmatch(value))):
            return value
        began_in, folder, file = match.groups()
        places = (place / folder for place in (Path(began_in), *stored_in.absolute().parents))
        return next((str(place / file) for place in places if stat_or_none(place)), value)

    return {name: present(value) for name, value in values.items()}


def runs_directory(given: str | Path | None = None) -> Path:
    return typed_path(given or os.environ.get("FCTUI_RUNS") or "runs").absolute()


def list_runs(directory: Path) -> list[Run]:
    """Return the runs in a directory, most recently changed first. The directory may be a run itself."""
    try:
        folders = [directory, *(path for path in directory.iterdir() if not path.name.startswith("."))]
    except OSError:
        return []
    return sorted((run for run in map(Run, folders) if run.exists), key=lambda run: -run.changed_at)


def readable_runs(directory: Path) -> Iterator[tuple[Run, Config]]:
    """Yield each run with its config, the latest first. Damaged runs are skipped."""
    for run in list_runs(directory):
        with suppress(InputError):
            yield run, run.config()


def campaign_runs(name: str, directory: Path) -> dict[Run, Config]:
    """Return a campaign's runs in the order in which they began, even if a run has the campaign's name."""
    members = [(run, config) for run, config in readable_runs(directory) if config.campaign == name]
    return dict(sorted(members, key=lambda member: (member[1].created, member[0].name)))


def members_of(name: str, directory: Path, level: str | None = None) -> list[Run]:
    """Return the runs of the sweep or campaign of this name, sorted by name. A run's own name wins.

    With `level`, return only those that have that level, if any has.
    """
    if Run(directory / name).exists or Run(typed_path(name)).exists:
        return []
    levels = {run: its.levels for run, its in readable_runs(directory) if name in (its.sweep, its.campaign)}
    members = sorted(levels, key=lambda run: name_order(run.name))
    return [run for run in members if level in levels[run]] or members


def find_runs(name_or_folder: str, directory: Path, level: str | None = None) -> list[Run]:
    """Find the runs of a sweep or a campaign, or else one run."""
    return members_of(name_or_folder, directory, level) or [find_run(name_or_folder, directory)]


def find_run(name_or_folder: str | None, directory: Path, level: str | None = None) -> Run:
    """Find a run by its name or its folder, or the latest run for None.

    A sweep's or a campaign's name will do if it has only one run, or only one with that `level`.
    """
    if name_or_folder is not None:
        for path in (directory / name_or_folder, typed_path(name_or_folder)):
            if Run(path).exists:
                return Run(Path(os.path.abspath(path)))  # noqa: PTH100 (a link stays a link)
        if len(members := members_of(name_or_folder, directory, level)) == 1:
            return members[0]
        if members:
            kind = "sweep" if members[0].config().sweep == name_or_folder else "campaign"
            names = ", ".join(run.name for run in members[:6]) + (", …" if len(members) > 6 else "")
            raise InputError(
                f"this needs one run, and the {kind} {name_or_folder} has {len(members)}: {names}"
            )
    runs = list_runs(directory)
    if not runs:
        wanted = "no run" if name_or_folder is None else f"no run {name_or_folder!r}, nor any other,"
        raise InputError(f"there is {wanted} in {directory}; start one with `fctui train`")
    if name_or_folder is None:
        return runs[0]
    advice = hint(name_or_folder, [run.name for run in runs][:16])
    raise InputError(f"there is no run {name_or_folder!r} in {directory}; {advice}")


def checked_name(name: str) -> str:
    name = name.strip()
    if not name or name[0] in ".-" or "/" in name or printable(name) != name:
        raise InputError(
            f"--name {name!r} cannot name a folder: it needs a character, no / and no leading . or -", "name"
        )
    if len(name.encode()) > MAX_NAME_BYTES:
        raise InputError(f"--name is over the limit of {MAX_NAME_BYTES} bytes", "name")
    return name
