"""A picture of a level, drawn by its trainer in a child process and kept in the run's cache."""

import hashlib
from contextlib import suppress
from pathlib import Path

import msgspec

from fctui.core.base.child_process import Link, ask_child, resolve
from fctui.core.base.errors import FctuiError
from fctui.core.base.files import open_file, own_folder, replace_file
from fctui.core.runs.episodes import MAX_POSITION
from fctui.core.runs.folder import Run
from fctui.core.trainers.descriptor import trainer_named

MAX_BYTES, MAX_PIXELS = 16 << 20, 1 << 24
_PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"


class LevelMap(msgspec.Struct, tag=True):
    png: bytes
    first: int
    last: int
    """The positions at the picture's left and right edges."""
    log_bytes: int = 0
    """The size of the episode log when it was drawn."""

    @property
    def is_valid(self) -> bool:
        width, height = (int.from_bytes(self.png[at : at + 4], "big") for at in (16, 20))
        placed = -MAX_POSITION < self.first < self.last < MAX_POSITION
        return placed and self.png.startswith(_PNG_START) and 0 < width * height <= MAX_PIXELS


def cached_map(run: Run, level: str) -> LevelMap | None:
    with suppress(OSError, ValueError, RecursionError), open_file(_cache_file(run, level)) as file:
        level_map = msgspec.msgpack.decode(file.read(MAX_BYTES), type=LevelMap)
        return level_map if level_map.is_valid else None
    return None


def draw_map(run: Run, level: str) -> LevelMap:
    """Draw a level as far as the agent has got, which may take seconds. Raise FctuiError on failure."""
    config, known = run.config(), cached_map(run, level)
    if config.is_foreign or not trainer_named(config.trainer).level_map:
        raise FctuiError("this run has nothing to draw its level from")
    log_bytes = run.episode_log.stat().st_size if run.episode_log.exists() else 0
    if known and known.log_bytes == log_bytes:
        return known
    try:
        drawn = ask_child(f"{__name__}:serve", LevelMap, (str(run.path), level))
    except FctuiError:
        if known is None:
            raise
        drawn = known
    if known and drawn.last < known.last:
        drawn = known  # the recording that went furthest may have been pruned since
    drawn.log_bytes = log_bytes
    with suppress(OSError):  # a read-only run does without a cache
        own_folder(run.cache)
        replace_file(_cache_file(run, level), msgspec.msgpack.encode(drawn))
    return drawn


def serve(link: Link) -> None:
    folder, level = next(link.requests(tuple[str, str]))
    run = Run(Path(folder))
    link.answer(resolve(trainer_named(run.config().trainer).level_map or "")(run, level))


def _cache_file(run: Run, level: str) -> Path:
    return run.cache / f"map-{hashlib.sha1(level.encode(errors='replace')).hexdigest()[:12]}"
