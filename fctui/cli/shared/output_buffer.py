"""Non-blocking stdout and stderr for a training process.

A terminal after Ctrl-S, or a pipe that nobody reads, blocks whoever writes to it. So stdout and stderr go
through a relay process, which always reads, and which delivers the rest even after the writer has exited.
"""

import os
import signal
import stat
import subprocess
import sys
import termios
import threading
import tty
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TextIO

BACKLOG_BYTES = 4 << 20
DRAIN_SECONDS = 2
_CHUNK_BYTES = 1 << 16
_SKIPPED = b"\n[fctui: some output was skipped here, as nothing was reading it]\n"


@contextmanager
def unblocked_output() -> Iterator[None]:
    """Relay stdout and stderr. This works on descriptors, so it covers plugins and C libraries too."""
    targets: dict[tuple[int, int], list[TextIO]] = {}
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):  # it has no descriptor
            target = os.fstat(stream.fileno())
            if stream.isatty() or stat.S_ISFIFO(target.st_mode) or stat.S_ISSOCK(target.st_mode):
                targets.setdefault((target.st_dev, target.st_ino), []).append(stream)
    with ExitStack() as relays:
        for streams in targets.values():
            relays.enter_context(_relayed(streams))
        yield


@contextmanager
def _relayed(streams: list[TextIO]) -> Iterator[None]:
    """Streams with one target share a relay, so that their lines stay in order."""
    target = os.dup(streams[0].fileno())
    if os.isatty(target):  # progress bars must still see a terminal
        source, sink = os.openpty()
        tty.setraw(sink)
        termios.tcsetwinsize(sink, termios.tcgetwinsize(target))
    else:
        source, sink = os.pipe()
    relay = subprocess.Popen(
        [sys.executable, "-I", "-S", __file__],
        stdin=source,
        stdout=target,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    os.close(source)
    _redirect(streams, sink)
    try:
        yield
    finally:
        _redirect(streams, target)
        with suppress(subprocess.TimeoutExpired):  # the last lines should come before the shell's prompt
            relay.wait(DRAIN_SECONDS)


def _redirect(streams: list[TextIO], descriptor: int) -> None:
    for stream in streams:
        with suppress(OSError):
            stream.flush()
        os.dup2(descriptor, stream.fileno())
    os.close(descriptor)


def _relay() -> None:
    """Copy stdin to stdout. Past `BACKLOG_BYTES`, the oldest undelivered output is dropped."""
    backlog, changed, ended = bytearray(), threading.Condition(), threading.Event()

    def deliver() -> None:
        while True:
            with changed:
                changed.wait_for(lambda: backlog or ended.is_set())
                chunk = bytes(backlog)
                backlog.clear()
            if not chunk:
                return
            with suppress(OSError):  # the reader is gone, but training must continue
                while chunk:
                    chunk = chunk[os.write(1, chunk) :]

    # A scheduler signals all of a job's processes, and the run still has to say that it has saved.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=deliver).start()
    for _ in range(2):  # a pseudo-terminal ends with EIO, which can overtake the last output
        with suppress(OSError):
            while chunk := os.read(0, _CHUNK_BYTES):
                with changed:
                    backlog.extend(chunk)
                    if len(backlog) > BACKLOG_BYTES:
                        backlog[: BACKLOG_BYTES // 2] = _SKIPPED
                    changed.notify()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    with changed:
        ended.set()
        changed.notify()


if __name__ == "__main__":
    _relay()
