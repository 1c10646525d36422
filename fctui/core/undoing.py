"""The episodes that a resume goes back on: those logged after its checkpoint. They stay in the log."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from fctui.core.episodes import Episode, parse_episode
from fctui.core.journal import lines_backwards
from fctui.core.tail import Tail


class Undone(msgspec.Struct):
    """Episode ids, both included."""

    first: int
    last: int


class _Event(msgspec.Struct):
    undone: Undone | None = None


def _newest_first(log: Path) -> Iterator[Episode]:
    for line in lines_backwards(log):
        with suppress(ValueError):
            yield parse_episode(line)


def last_episode_id(log: Path) -> int:
    return next((episode.id for episode in _newest_first(log)), 0)


def logged_after(log: Path, timesteps: int) -> Undone | None:
    undone = None
    for episode in _newest_first(log):
        if episode.timesteps <= timesteps:
            break
        undone = Undone(episode.id, undone.last if undone else episode.id)
    return undone


def undone_test(event_log: Path) -> Callable[[object], bool]:
    """Tells, by its id, whether an episode was undone."""
    events = Tail(event_log, msgspec.json.Decoder(_Event).decode)
    spans = [event.undone for chunk in events.read() for event in chunk if event.undone]
    return lambda episode: isinstance(episode, int) and any(s.first <= episode <= s.last for s in spans)
