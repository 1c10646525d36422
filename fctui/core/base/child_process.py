"""A child process that answers requests, so that the cockpit needs no emulator, no torch and no window."""

import gc
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import IO, Any, ClassVar, Generic, TypeVar
from weakref import WeakSet

import msgspec

from fctui.core.base.errors import FctuiError, InputError, cause_of

A = TypeVar("A")

_CHILD = "from fctui.core.base.child_process import main; main()"
_CLEANUP_SECONDS = 0.5
_WATCH_SECONDS = 0.2
_STDERR_TAIL_BYTES = 4096


class Failed(msgspec.Struct, tag=True):
    cause: str


class Closed(msgspec.Struct, tag=True):
    cause: ClassVar[str] = "it was cut off"
    """The message for a caller that was still waiting for an answer."""


class Child(Generic[A]):
    """The parent's end of the pipes. `entry` is the import string of a function that takes a `Link`.

    `answers` is the union of the tagged structs that it sends. `first` is its first request.
    """

    _started: ClassVar["WeakSet[Child[Any]]"] = WeakSet()
    _may_start = True

    @staticmethod
    def end_all() -> None:
        """End every child and allow no new one. Call it on exit, as threads may be waiting for answers."""
        Child._may_start = False
        for child in list(Child._started):
            child.close()

    def __init__(self, entry: str, answers: Any, first: object) -> None:
        if not Child._may_start:
            raise FctuiError(Closed.cause)
        self._decode: Callable[[bytes], A | Failed | Closed] = msgspec.msgpack.Decoder(
            answers | Failed | Closed
        ).decode
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (lives as long as the child)
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", _CHILD, entry, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            start_new_session=True,  # so that what it starts in turn can be ended with it
        )
        self._closed = False
        self._send_failure: Failed | None = None
        Child._started.add(self)
        self.send(first)

    @property
    def has_ended(self) -> bool:
        """Whether `receive` has seen the child end."""
        return self._errors.closed

    def send(self, request: object) -> None:
        assert self._child.stdin is not None
        try:
            _write(self._child.stdin, request)
        except InputError as error:
            self._send_failure = Failed(str(error))
        except (BrokenPipeError, ValueError):
            pass  # `receive` reports why the child is gone

    def receive(self) -> A | Failed | Closed:
        """Wait for the next answer; `Closed` is the last. It blocks, so the cockpit calls it in a thread."""
        assert self._child.stdout is not None
        failure, self._send_failure = self._send_failure, None
        if failure:
            return failure
        if self.has_ended:
            return Closed()
        if message := _read(self._child.stdout):
            return self._decode(message)
        code = self._child.wait()
        with self._errors, self._child.stdout:
            self._errors.seek(max(0, self._errors.seek(0, os.SEEK_END) - _STDERR_TAIL_BYTES))
            last_line = self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        if code == 0 or self._closed:
            return Closed()
        if code == -signal.SIGKILL:
            return Failed("a child process was killed, perhaps for lack of memory")
        return Failed(f"a child process ended with status {code}: {last_line}")

    def ask(self, request: object) -> A | Failed | Closed:
        self.send(request)
        return self.receive()

    def close(self) -> None:
        """End the child at once. It gets a moment to remove a half-written file."""
        self._closed = True
        for number, seconds in ((signal.SIGHUP, _CLEANUP_SECONDS), (signal.SIGKILL, None)):
            if self._child.poll() is None:
                with suppress(ProcessLookupError, PermissionError):  # it has ended this moment
                    os.killpg(self._child.pid, number)
                with suppress(subprocess.TimeoutExpired):
                    self._child.wait(seconds)


def ask_child(entry: str, shape: type[A], request: object) -> A:
    """Start a child for one request, and wait for its answer. Raises FctuiError if it fails."""
    with closing(Child[A](entry, shape, request)) as child:
        answer = child.receive()
    if isinstance(answer, Failed | Closed):
        raise FctuiError(answer.cause)
    return answer


class Link:
    """The child's end of the pipes."""

    def __init__(self, requests: IO[bytes], answers: IO[bytes]) -> None:
        self._requests, self._answers = requests, answers

    def requests(self, shape: Any) -> Iterator[Any]:
        """Yield requests until the parent is gone."""
        while message := _read(self._requests):
            yield msgspec.msgpack.decode(message, type=shape)

    def answer(self, message: object) -> None:
        _write(self._answers, message)

    def serve(self, shape: Any, answer_to: Callable[[Any], object]) -> None:
        """Answer each request. A FctuiError or OSError is sent as `Failed`, and the child goes on."""
        for request in self.requests(shape):
            try:
                answer = answer_to(request)
            except (FctuiError, OSError) as error:
                answer = Failed(cause_of(error))
            self.answer(answer)


def _write(pipe: IO[bytes], message: object) -> None:
    try:
        data = msgspec.msgpack.encode(message)
    except UnicodeEncodeError as error:
        name = error.object.encode(errors="replace").decode()
        raise InputError(f"the name {name} is not UTF-8; rename it") from None
    pipe.write(len(data).to_bytes(4, "little") + data)
    pipe.flush()


def _read(pipe: IO[bytes]) -> bytes:
    size = int.from_bytes(pipe.read(4), "little")
    data = pipe.read(size)
    return data if len(data) == size else b""


class _HungUp(BaseException):
    pass


def _hang_up(*_: object) -> None:
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    raise _HungUp


def _exit_with_parent(parent: int) -> None:
    """End this process group when the parent dies. A busy child would not notice the closed pipe."""
    while os.getppid() == parent:
        time.sleep(_WATCH_SECONDS)
    os.killpg(0, signal.SIGHUP)
    time.sleep(_CLEANUP_SECONDS)
    os.killpg(0, signal.SIGKILL)


def resolve(import_string: str) -> Any:
    """Import and return the object that a `module:name` string names."""
    from pkgutil import resolve_name

    if import_string.partition(":")[0] in sys.modules:
        return resolve_name(import_string)
    # Torch makes many objects that last, and the garbage collector would visit them again and again.
    gc.disable()
    try:
        return resolve_name(import_string)
    finally:
        gc.freeze()
        gc.enable()


def main() -> None:
    try:
        signal.signal(signal.SIGHUP, _hang_up)
        threading.Thread(target=_exit_with_parent, args=(int(sys.argv[2]),), daemon=True).start()
        # Libraries print to stdout, so the answers move to a descriptor of their own.
        with os.fdopen(os.dup(1), "wb") as answers:
            os.dup2(2, 1)
            link = Link(sys.stdin.buffer, answers)
            try:
                resolve(sys.argv[1])(link)
            except (FctuiError, OSError) as error:
                link.answer(Failed(cause_of(error)))
    except _HungUp:
        os.killpg(0, signal.SIGKILL)
