"""Reading and replacing small files safely."""

import errno
import fcntl
import json
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from fctui.core.base.errors import InputError, cause_of
from fctui.core.base.limits import MAX_DEPTH, check_bounds, too_deep

T = TypeVar("T")

MAX_TEXT_BYTES = 4 << 20
MAX_CONFIG_BYTES = 256 << 10
"""The limit for TOML, YAML and JSON settings, whose parsers are slow."""
# tomllib's memory grows with the square of a dotted key's length.
_DEEP_TOML_KEY = rf"""\.(?:[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*\.){{{MAX_DEPTH}}}"""


def open_file(path: Path) -> BufferedReader:
    """Open a file for reading. Raise OSError for a pipe or a device, which could block or never end."""
    try:
        mode = os.stat(path).st_mode  # noqa: PTH116 (as `open` does, it takes text too)
    except ValueError:  # a stored path can hold a NUL
        raise OSError(errno.ENOENT, "No such file", ascii(str(path))) from None
    if not stat.S_ISREG(mode):
        raise OSError(
            errno.EINVAL, "Is a directory" if stat.S_ISDIR(mode) else "Is not a plain file", str(path)
        )
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))


def stat_or_none(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except OSError:
        return None


def own_folder(folder: Path) -> Path:
    """Create a folder inside a run. Raise OSError if it is a symbolic link, which could lead anywhere."""
    if folder.is_symlink():
        raise OSError(errno.ELOOP, "Is a symbolic link, which fctui does not write through", str(folder))
    folder.mkdir(exist_ok=True)
    return folder


@contextmanager
def replacing(path: Path, *, durable: bool = False) -> Iterator[Path]:
    """Yield a temporary path, then rename it to `path`, so that no reader sees a half-written file."""
    temporary = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        temporary.unlink(missing_ok=True)  # it could be a link, in a folder from someone else
        yield temporary
        if durable:
            with temporary.open("rb") as written:
                os.fsync(written.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def replace_file(path: Path, data: bytes, *, durable: bool = False) -> None:
    """Write a whole file atomically. With `durable`, it is synced to the disk first."""
    with replacing(path, durable=durable) as temporary:
        temporary.write_bytes(data)


@contextmanager
def locking(path: Path) -> Iterator[None]:
    """Wait for an exclusive lock on a file, which is created with its folder. Not reentrant."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666), "rb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def leftovers(folder: Path) -> list[Path]:
    """List the temporary files of `replacing` that killed processes left in a folder."""
    named = ((path, re.match(r"\.([0-9]{1,9})\.", path.name)) for path in folder.glob(".*"))
    return [path for path, pid in named if pid and not path.is_dir() and _has_ended(int(pid[1]))]


def _has_ended(pid: int) -> bool:
    """A killed process counts too while it waits to be reaped, which in a container can be for ever."""
    import psutil

    try:
        return bool(psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


def typed_path(text: str | Path) -> Path:
    """Expand `~` in a path. `Path.expanduser` would raise on a typo such as `~runs/a`."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def check_writable(flag: str, file: Path, setting: str | None = None) -> None:
    if not file.parent.is_dir():
        raise InputError(f"{flag}: there is no folder {file.parent}", setting)
    if file.is_dir() or not os.access(file.parent, os.W_OK | os.X_OK):
        raise InputError(f"{flag}: cannot write {file}", setting)


def check_output(flag: str, file: Path, *, force: bool) -> None:
    """Refuse an output file that cannot be written, or that exists unless the user gave `--force`."""
    check_writable(flag, file)
    if os.path.lexists(file) and not (force and file.is_file()):
        raise InputError(f"{file} exists; choose another name, or give --force to replace it")


def json_bytes(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


def write_json(path: Path, value: object, *, durable: bool = False) -> None:
    replace_file(path, json_bytes(value), durable=durable)


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """Read a file in UTF-8, UTF-16 or UTF-32. Raise InputError if that fails or it has over `limit` bytes."""
    try:
        with open_file(path) as file:
            data = file.read(min(os.fstat(file.fileno()).st_size, limit) + 1)
        if len(data) > limit:
            size = f"{limit >> 20} MiB" if limit >> 20 else f"{limit >> 10} KiB"
            raise InputError(f"{path} is over the limit of {size} for such a file")
        return data.decode(json.detect_encoding(data))
    except OSError as error:
        raise InputError(f"cannot read {cause_of(error)}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 or UTF-16 text") from None


def read_json(path: Path, shape: type[T]) -> T:
    return parse_json(read_text(path), shape, path, strict=False)


def read_json_or_none(path: Path, shape: type[T]) -> T | None:
    with suppress(ValueError):
        return read_json(path, shape)
    return None


def parse_json(text: str | bytes, shape: type[T], source: object, *, strict: bool = True) -> T:
    """Decode JSON as `shape`, and check its depth and numbers. `source` names it in error messages."""
    try:
        value = msgspec.json.decode(text, type=shape, strict=strict)
        plain = msgspec.to_builtins(value, builtin_types=(bytes,))
    except RecursionError:
        raise too_deep(source) from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"{source} is damaged: {error}") from None
    check_bounds(plain, source)
    return value


def as_typed(text: str) -> str:
    """Normalise line ends, and the no-break spaces of text pasted from a web page."""
    return re.sub("\r\n?", "\n", text).replace("\xa0", " ")


def parse_toml(text: str, source: object) -> dict[str, Any]:
    """Parse TOML settings. `source` names the text in error messages."""
    import tomllib

    if re.search(_DEEP_TOML_KEY, text := as_typed(text)):
        raise too_deep(source)
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise too_deep(source) from None
    except ValueError as error:
        raise InputError(f"{source} is not valid TOML: {error}") from None
    check_bounds(table, source, typed=True)
    return table


def last_lines(path: Path, size: int = 1 << 16) -> list[bytes]:
    """Return the whole lines in a file's last `size` bytes, or none if it cannot be read."""
    try:
        with open_file(path) as file:
            start = file.seek(max(0, file.seek(0, os.SEEK_END) - size))
            return file.read(size).splitlines()[1 if start else 0 :]
    except OSError:
        return []
