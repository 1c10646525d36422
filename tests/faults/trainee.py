"""Real training processes on a terminal of their own, forked from one that has imported torch already."""

import ctypes
import fcntl
import multiprocessing
import os
import resource
import signal
import sys
import termios
import threading
import time
from contextlib import suppress

import psutil

from benchmarks.runs.audit import Audit, beginning_of
from benchmarks.runs.run_kinds import command_of
from fctui.cli import main
from fctui.core.base.files import leftovers
from fctui.core.control import jobs
from fctui.core.control.evaluation import checkpoints_of
from fctui.core.runs.folder import Run
from fctui.core.trainers.descriptor import trainer_named
from fctui.core.worker import session
from tests.support.waiting import wait_until

TRAINERS = ["nes", "xiangqi", "morph"]
SOONER = {"nes": ("--checkpoint-freq", 512)}  # every start waits for a checkpoint
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        *(trainer_named(name).train.partition(":")[0] for name in TRAINERS),
        "torch._dynamo",
        "benchmarks.runs.audit",
        "pytest",
    ]
)
CLONE_NEWUSER = 0x10000000
HIDE_CURSOR, SHOW_CURSOR = b"\x1b[?25l", b"\x1b[?25h"


def without_privileges():
    """Root may write anywhere, but not from a user namespace of its own."""
    assert os.geteuid() != 0 or ctypes.CDLL(None).unshare(CLONE_NEWUSER) == 0


def with_little_memory():
    limit = psutil.Process().memory_info().vms + (300 << 20)
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


def with_clock_moved_by(seconds):
    real = time.time
    time.time = lambda: real() + seconds.value


def with_config_in(folder):
    os.environ["XDG_CONFIG_HOME"] = str(folder)


def with_a_library_that_prints_a_lot():
    def log_scalars(self, values, really=session.Session.log_scalars):
        really(self, values)
        os.write(2, b"chatter " * 4000)

    session.Session.log_scalars = log_scalars


def with_saves_overdue_after(seconds):
    session.SAVE_SECONDS = seconds


def with_updates_that_scale_the_weights_by(factor):
    """NES settings have limits that keep its loss finite."""
    from fctui.nes.learn.algorithms import Batched

    def train(model, really=Batched.train):
        really(model)
        for weight in model.policy.parameters():
            weight.data *= factor

    Batched.train = train


def _child(words, terminal, prepare):
    os.setsid()
    slave = os.open(terminal, os.O_RDWR)
    fcntl.ioctl(slave, termios.TIOCSCTTY, 0)
    for stream in (0, 1, 2):
        os.dup2(slave, stream)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    os.environ["TERM"] = "xterm"
    prepare()
    sys.exit(main(words))


class Trainee:
    """One `train` command in the foreground."""

    def __init__(self, runs_dir, trainer, *flags, prepare=int):
        self.run, self.trainer = Run(runs_dir / "run"), trainer
        words = [
            "--runs-dir",
            runs_dir,
            *command_of(trainer),
            *SOONER.get(trainer, ()),
            "--name",
            "run",
            *flags,
        ]
        self._master, self._slave = os.openpty()
        os.set_blocking(self._master, False)
        self._shown, self._hung_up = b"", threading.Event()
        self._process = FORKS.Process(
            target=_child, args=([str(word) for word in words], os.ttyname(self._slave), prepare)
        )
        self._process.start()
        self.pid = self._process.pid
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        while True:
            last = self._hung_up.wait(0.02)
            with suppress(BlockingIOError):
                while True:
                    self._shown += os.read(self._master, 1 << 16)
            if last:
                break
        os.close(self._master)
        os.close(self._slave)

    @property
    def shown(self):
        """With the terminal's line breaks undone."""
        return " ".join(self._shown.decode(errors="replace").split())

    @property
    def alive(self):
        return self._process.is_alive()

    def until(self, condition):
        def met():
            alive, result = self.alive, condition()
            assert result or alive, self.shown
            return result

        return wait_until(met)

    def beginning(self):
        """The event with which it began to train."""
        run = self.run
        self.until(lambda: run.exists and run.status().pid == self.pid)
        return self.until(lambda: beginning_of(run, run.status().attempt))

    def under_way(self):
        """Waits until it has saved a checkpoint beyond its start, and has logged episodes."""
        first = self.beginning()["timesteps"]
        self.until(lambda: checkpoints_of(self.run) and self.newest_step() > first)
        self.until(lambda: b"\n" in self.run.episode_log.read_bytes())
        return self

    def newest_step(self):
        return max(file.timesteps for file in checkpoints_of(self.run))

    def press(self, keys):
        os.write(self._master, keys)

    def hang_up(self):
        self._hung_up.set()
        self._reader.join()

    def kill(self):
        self._process.kill()
        return self.ended()

    def ended(self):
        """Its exit status, after the checks that hold for every end."""
        self._process.join(120)
        assert not self.alive, self.shown
        wait_until(lambda: not self.family(), 30)
        watched = not self._hung_up.is_set()
        self.hang_up()
        assert "Traceback" not in self.shown
        assert not watched or self._shown.rfind(SHOW_CURSOR) >= self._shown.rfind(HIDE_CURSOR)
        return self._process.exitcode

    def family(self):
        """The live processes of its session."""
        found = []
        for process in psutil.process_iter():
            with suppress(OSError, psutil.Error):
                if os.getsid(process.pid) == self.pid and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def has_child(self, module):
        """Imports start short-lived children too, so counting them does not tell."""
        for process in self.family():
            with suppress(psutil.Error):
                if any(word.endswith(module) for word in process.cmdline()):
                    return True
        return False

    def dismiss(self):
        for process in self.family():
            with suppress(psutil.Error):
                process.kill()
        self._process.kill()
        self._process.join()
        self.hang_up()

    def stop(self):
        jobs.stop(self.run)
        assert (self.ended(), self.run.status().state) == (0, "stopped")

    def check_resume(self, *flags):
        """Another command goes on from the newest checkpoint, trains, and loses nothing."""
        audit, newest = Audit(self.run), self.newest_step()
        again = Trainee(self.run.path.parent, self.trainer, *flags)
        try:
            assert again.beginning()["timesteps"] == newest
            again.under_way().stop()
        finally:
            again.dismiss()
        audit.check()
        assert not leftovers(self.run.path)
        return again
