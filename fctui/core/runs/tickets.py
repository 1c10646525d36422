"""The queue on disk: a ticket for each run, in a folder for each machine and user in the runs directory."""

import fcntl
import hashlib
import os
import time
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from fctui.core.base import user_state
from fctui.core.base.files import locking, open_file, read_json_or_none, write_json
from fctui.core.runs import submissions
from fctui.core.trainers.resources import Needs

# A process on another host is taken for lost after this silence. NFS can hide changes for a minute.
REMOTE_SILENCE_SECONDS = 300


class Grant(msgspec.Struct, kw_only=True):
    """The resources that a started run holds."""

    cpus: list[int] = []
    gpus: list[str] = []
    """Their UUIDs."""
    job: str = ""
    """Its id, on a cluster."""
    attempt: int
    time: float
    elapsed: float
    """The run's seconds of training until then."""


class Ticket(msgspec.Struct, kw_only=True):
    run: str
    """The folder."""
    order: float
    needs: Needs
    time_limit: float | None = None
    cluster: str | None = None
    held: bool = False
    waiting: str = ""
    """Why it has not started, unless it is just that other runs are ahead."""
    grant: Grant | None = None
    retries: int = msgspec.field(default=0, name="setbacks")
    """How often it has been lost since it last saved a checkpoint."""
    saved_timesteps: int = 0
    queued_at: float = 0.0
    """The clock time, which orders the tickets of different runs directories."""

    @property
    def subject(self) -> str:
        """What would be started, and where."""
        return f"{self.run}\n{self.cluster}"


@dataclass(frozen=True)
class Queue:
    folder: Path

    @classmethod
    def of(cls, runs_dir: Path) -> "Queue":
        """Return this user's queue on this machine. A dispatcher starts only its own user's runs."""
        user = hashlib.sha256(os.fsencode(f"{os.getuid()} {user_state.state_folder('')}")).hexdigest()[:8]
        return cls(runs_dir / ".queue" / f"{os.uname().nodename}@{user}")

    @property
    def is_local(self) -> bool:
        return self.folder.name.partition("@")[0] == os.uname().nodename

    @property
    def runs_dir(self) -> Path:
        return self.folder.parents[1]

    @property
    def log(self) -> Path:
        return self.folder / "dispatcher.log"

    @property
    def dispatcher_file(self) -> Path:
        """The dispatcher holds a lock on it, and keeps touching it for other machines to see."""
        return self.folder / "dispatcher"

    def locked(self) -> AbstractContextManager[None]:
        """Lock the queue, in order to change a ticket. Not reentrant."""
        return locking(self.folder / "mutex")

    def next_order(self) -> int:
        """Return the next ticket number, with the queue locked. A counter is immune to clock changes."""
        order = (read_json_or_none(self.folder / "counter", int) or 0) + 1
        write_json(self.folder / "counter", order)
        return order

    def tickets(self) -> dict[Path, Ticket]:
        """Return the tickets by their files, in queue order."""
        found = {path: ticket for path in self.folder.glob("[!.]*.json") if (ticket := read_ticket(path))}
        return dict(sorted(found.items(), key=lambda entry: entry[1].order))

    def own_tickets(self) -> dict[Path, Ticket]:
        """Return the tickets that this user queued. No other is ever acted on."""
        return {
            path: each
            for path, each in self.tickets().items()
            if submissions.environment_of(path, each.subject)
        }

    def listing(self) -> list[Ticket]:
        """Return every user's tickets on this machine: the started runs, then the waiting ones."""
        queues = [queue for queue in map(Queue, sorted(self.folder.parent.glob("*"))) if queue.is_local]
        tickets = [ticket for queue in queues for ticket in queue.tickets().values()]
        return sorted(tickets, key=lambda ticket: ticket.grant is None)

    @property
    def is_served(self) -> bool:
        """Whether a dispatcher is running."""
        try:
            if not self.is_local:
                return time.time() - self.dispatcher_file.stat().st_mtime < REMOTE_SILENCE_SECONDS
            with open_file(self.dispatcher_file) as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False


def will_start(file: Path, subject: str) -> bool:
    """Return whether a running dispatcher will act on this ticket, or on this sweep's marker file."""
    queue = Queue(file.parent)
    is_ours = queue == Queue.of(queue.runs_dir)
    return queue.is_served and not (is_ours and submissions.environment_of(file, subject) is None)


def read_ticket(path: Path) -> Ticket | None:
    return read_json_or_none(path, Ticket)


def write_ticket(path: Path, ticket: Ticket) -> None:
    write_json(path, ticket)


def ticket_for(run_folder: Path, path: str | None) -> Ticket | None:
    """Return the ticket that a run's status names, unless the folder is a copy or someone else's."""
    if not path or Path(path).parent.parent.name != ".queue":
        return None
    if (ticket := read_ticket(Path(path))) is None or "\0" in ticket.run:
        return None
    folder = os.path.realpath(run_folder)
    packed_with_it = Path(os.path.realpath(path)).is_relative_to(folder)
    return ticket if os.path.realpath(ticket.run) == folder and not packed_with_it else None
