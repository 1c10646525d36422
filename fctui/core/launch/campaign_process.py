"""The process that works through a campaign's levels: whether it is running, and starting it again."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from fctui.core.base import user_state
from fctui.core.base.errors import FctuiError, InputError
from fctui.core.base.files import own_folder
from fctui.core.base.processes import spawn_detached
from fctui.core.runs import attempts
from fctui.core.runs.folder import campaign_runs

_KIND = "campaigns"
_START_SECONDS = 60
_MOST_PROCESSES = 256


@dataclass(frozen=True)
class CampaignProcess:
    """Like a run's worker, the process locks an attempt's file while it lives, here in `.campaigns/NAME`."""

    runs_dir: Path
    name: str

    @property
    def _folder(self) -> Path:
        return self.runs_dir / ".campaigns" / self.name

    @property
    def is_running(self) -> bool:
        """Whether any process works on it. Several may, each on other levels."""
        latest = attempts.latest(self._folder)
        alive = [attempts.is_alive(self._folder, number) for number in range(latest, 0, -1)[:_MOST_PROCESSES]]
        return any(alive) or (None in alive and self._has_live_run())  # None: it began on another machine

    def _has_live_run(self) -> bool:
        return any(run.status().live for run in campaign_runs(self.name, self.runs_dir))

    @contextmanager
    def running_here(self, words: Sequence[str]) -> Iterator[None]:
        """Mark the campaign as running in this process, and remember its command for `resume`."""
        self.runs_dir.mkdir(parents=True, exist_ok=True)
        for folder in (self._folder.parent, self._folder, self._folder / attempts.FOLDER):
            own_folder(folder)
        attempt = None
        while attempt is None:
            with suppress(FileExistsError):  # another process was quicker
                attempt = attempts.claim(self._folder, attempts.latest(self._folder) + 1)
        try:
            # Not in the runs directory, where someone else could write a command that names a plugin.
            with suppress(InputError):
                user_state.remember(_KIND, self._key, json.dumps([str(Path.cwd()), *words]))
            yield
        finally:
            attempt.release()

    def detach(self, words: Sequence[str]) -> None:
        """Run the command in the background, and return once it has begun a level."""
        self.runs_dir.mkdir(parents=True, exist_ok=True)
        before, log = attempts.latest(self._folder), self.runs_dir / f"{self.name}.log"
        pid, deadline = spawn_detached("fctui", words, log), time.monotonic() + _START_SECONDS
        while _exists(pid) and time.monotonic() < deadline:
            if attempts.latest(self._folder) > before and self._has_live_run():
                return
            time.sleep(0.05)
        if not _exists(pid) and attempts.latest(self._folder) == before:
            raise FctuiError(f"the campaign {self.name} did not start; {log} says why")

    def resume(self) -> None:
        """Repeat, detached, the command with which this user last ran the campaign."""
        if self.is_running:
            raise InputError(f"the campaign {self.name} is already running")
        folder, *words = json.loads(user_state.recall(_KIND, self._key, str) or '[""]')
        if not Path(folder).is_dir() or not words:
            raise InputError(
                f"the command that began {self.name} is not known here; repeat it to continue the campaign"
            )
        before = attempts.latest(self._folder)
        command = [sys.executable, "-P", "-m", "fctui", *words, "--runs-dir", str(self.runs_dir), "--detach"]
        done = subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", check=False
        )
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2].removeprefix("fctui: ")
            raise (InputError if done.returncode == InputError.exit_code else FctuiError)(cause)
        if attempts.latest(self._folder) == before:
            for run in campaign_runs(self.name, self.runs_dir):
                if run.status().state != "finished":
                    raise InputError(
                        f"{run.name} is unfinished, but the last command of {self.name} left its level out;"
                        " repeat the one that had it"
                    )
            raise InputError(f"the campaign {self.name} is finished")

    @property
    def _key(self) -> str:
        return str(self.runs_dir.resolve() / self.name)


def _exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True
