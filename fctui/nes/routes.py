"""Routes: `.play` files that hold the inputs for a level or a whole game, and what happens when they play."""

import zlib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from msgspec.structs import replace

from fctui.core.base.errors import InputError
from fctui.core.base.files import read_json
from fctui.nes.emulators.consoles import FRAMES_PER_SECOND, Bytes, ResetsAndWrites, Start
from fctui.nes.emulators.native import NativeConsoles
from fctui.nes.env.game_setup import Game
from fctui.nes.games.expressions import Reading
from fctui.nes.games.profile import Profile
from fctui.nes.recordings import MAX_FRAMES, Recording, pack_inputs, ram_sha1
from fctui.nes.settings import EnvSettings

ENDING = ".play"
FOLDER = "routes"
"""The subfolder of a run that holds the routes that a search found."""
_CHUNK_FRAMES = 1024


@dataclass
class Visit:
    """One life in one level. Frames count from the route's start, which is 0."""

    level: str
    first: int
    last: int = 0
    outcome: Literal["clear", "death", "reset", "unfinished"] = "unfinished"
    x: int = 0
    """The profile's `x` in the last frame."""
    ram_sha1: str = ""
    """The hash of the RAM in the last frame."""


@dataclass
class Playthrough:
    """What happened in a replay of a route."""

    visits: list[Visit] = field(default_factory=list)
    finished: bool = False
    """Whether it reached the profile's ending."""
    frames: int = 0
    """The frames played, up to the ending if it was reached."""
    ram_sha1: str = ""
    """The hash of the RAM after the route's last frame."""
    alters_ram: bool = False
    """Whether it writes more to RAM than its level's usual start. Then no clear and no ending counts."""

    @property
    def cleared(self) -> bool:
        """Whether the first life cleared the first level."""
        return not self.alters_ram and bool(self.visits) and self.visits[0].outcome == "clear"

    @property
    def levels_cleared(self) -> int:
        if self.alters_ram:
            return 0
        return len({visit.level for visit in self.visits if visit.outcome == "clear"})

    @property
    def deaths(self) -> int:
        return sum(visit.outcome == "death" for visit in self.visits)


def route_name(level: str | None) -> str:
    """Return the file name of a level's route, or with None of the whole game's."""
    stem = "whole-game" if level is None else level.replace("/", "_") or "level"
    return stem + ENDING


def route_path(run: Path, level: str | None) -> Path:
    return run / FOLDER / route_name(level)


def read_route(path: Path) -> Recording:
    """Read a `.play` file. Raises InputError unless it can be played."""
    route = read_json(path, Recording)
    try:
        route.check()
        if route.emulator != "native":
            raise InputError("a route needs the native emulator")
        if route.timing not in FRAMES_PER_SECOND or not 0 < route.frame_skip <= 240:
            raise InputError("its timing or its frame skip is damaged")
        if len(route.buttons()) * route.frame_skip > MAX_FRAMES:
            raise InputError(f"it is over the limit of {MAX_FRAMES:,} frames")
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    return route


def make_route(
    game: Game[EnvSettings],
    level: str,
    start: Start,
    buttons: Bytes,
    frame_skip: int = 1,
    whole_game: bool = False,
) -> Recording:
    """Return the route that holds each of `buttons` for `frame_skip` frames, after a restart at `start`."""
    route = unplayed_route(game, level, start, buttons, frame_skip, whole_game)
    return replace(route, ram_sha1=play_route(game, route).ram_sha1)


def unplayed_route(
    game: Game[EnvSettings], level: str, start: Start, buttons: Bytes, frame_skip: int, whole_game: bool
) -> Recording:
    """Like `make_route`, but `ram_sha1` is left empty, for a caller that replays the route itself."""
    from fctui.nes._native import VERSION

    return Recording(
        level=level,
        whole_game=whole_game,
        rom_sha1=game.rom.sha1,
        emulator="native",
        emulator_version=str(VERSION),
        timing=game.settings.timing,
        start=start,
        idle_frames=0,
        frame_skip=frame_skip,
        inputs=pack_inputs(np.asarray(buttons, np.uint8)),
        ram_sha1="",
    )


def frames_after_start_inputs(route: Recording) -> tuple[Bytes, int]:
    """Return the buttons of every frame after `start.inputs`, and how many of them belong to the start."""
    lead_in = route.start.route_buttons() if route.start.route else np.zeros(1, np.uint8)
    parts = [lead_in[:-1], np.zeros(route.idle_frames, np.uint8), lead_in[-1:], route.frame_buttons()]
    return np.concatenate(parts), len(lead_in) + route.idle_frames


def start_with(start: Start, frames: Bytes) -> Start:
    """Return `start` with these frames as its route, and none of the resets that come later."""
    resets = tuple(frame for frame in start.resets if frame < len(frames))
    return replace(start, route=zlib.compress(frames.tobytes()), resets=resets)


def level_route(route: Recording, visit: Visit) -> Recording:
    """Cut one visit out of a route. It still enters its level from the one before."""
    frames, before = frames_after_start_inputs(route)
    return replace(
        route,
        level=visit.level,
        whole_game=False,
        start=start_with(route.start, frames[: before + visit.first]),
        idle_frames=0,
        frame_skip=1,
        lead_in_steps=0,
        inputs=pack_inputs(frames[before + visit.first : before + visit.last]),
        delays=b"",
        ram_sha1=visit.ram_sha1,
    )


def play_frames(console: NativeConsoles, route: Recording) -> Iterator[int]:
    """Play a route on one console. Yield the frame's number at the start, and after each frame."""
    console.restart_all(route.start, route.idle_frames)
    yield 0
    changes, one_frame = ResetsAndWrites(route.start), np.ones(1, np.int32)
    for frame, buttons in enumerate(route.frame_buttons().reshape(-1, 1), 1):
        changes.apply(console, frame)
        console.step(buttons, one_frame, draw=False)
        yield frame


def play_route(game: Game[EnvSettings], route: Recording, most_deaths: float = np.inf) -> Playthrough:
    """Replay a route on a fresh console. It gives up soon after `most_deaths` are exceeded."""
    follower = _Follower(game.profile, route)
    last = len(route.buttons()) * route.frame_skip
    with closing(
        NativeConsoles(game.rom, 1, timing=route.timing, tracked=game.profile.formulas.reads_tracker)
    ) as console:
        history = console.memory.repeat(_CHUNK_FRAMES + 1, axis=0)  # row 0 is the frame before the chunk
        for frame in play_frames(console, route):
            row = frame % _CHUNK_FRAMES + 1
            history[row if frame else slice(2)] = console.memory[0]
            if row == _CHUNK_FRAMES or frame == last:
                before = game.profile.read(history[:row])
                follower.follow(game.profile.read(history[1 : row + 1], before), frame + 1 - row)
                history[0] = history[row]
                if follower.result.deaths > most_deaths:
                    break
        follower.result.ram_sha1 = ram_sha1(console.ram[0])
    if _alters_ram(game.profile, route):
        follower.result.alters_ram, follower.result.finished = True, False
    return follower.result


def _alters_ram(profile: Profile, route: Recording) -> bool:
    """Whether a route writes more than the profile's start of its level. A whole game may write nothing."""
    allowed: set[tuple[int, int]] = set()
    if profile.start and not route.whole_game:
        allowed = {*profile.start.writes, *profile.levels.get(route.level, ())}
    return bool(route.start.later_writes) or not allowed.issuperset(route.start.writes)


class _Follower:
    """Divides the frames of a replay into visits, by the profile's conditions."""

    def __init__(self, profile: Profile, route: Recording) -> None:
        self.result = Playthrough()
        self._profile, self._route, self._resets = profile, route, route.resets()
        self._visit: Visit | None = None
        self._level: list[int] | None = None
        """The world, stage and level of the present visit, once it has been seen in play."""
        if not route.whole_game:
            self._begin(route.level, 0)

    def follow(self, reading: Reading, first_frame: int) -> None:
        """Take in a reading whose rows are consecutive frames."""
        if self.result.finished:
            return
        start, ending = self._profile.start, self._profile.search.ending
        playing, clear, death = (reading[name].tolist() for name in ("playing", "clear", "death"))
        ready = start.ready(reading).tolist() if start and start.ready else playing
        ended = ending(reading).tolist() if ending else [False] * len(playing)
        levels = np.stack([reading[name] for name in ("world", "stage", "level")], axis=1).tolist()
        for row, level in enumerate(levels):
            self.result.frames = frame = first_frame + row
            if visit := self._visit:
                self._level = self._level or (level if playing[row] else None)
                if frame in self._resets:
                    visit.outcome = "reset"
                elif clear[row] or ended[row] or (playing[row] and level != self._level):
                    visit.outcome = "clear"
                elif death[row]:
                    visit.outcome = "death"
                if visit.outcome != "unfinished":
                    self._note_last_frame(visit, reading, row, frame)
                    self._visit = None
            elif playing[row] and ready[row] and not (clear[row] or death[row] or ended[row]):
                self._begin(self._name(reading.ram[row], level), frame)
            if ended[row] and self.result.visits:
                self.result.finished = True
                return
        if self._visit:
            self._note_last_frame(self._visit, reading, row, frame)

    def _begin(self, name: str, frame: int) -> None:
        self._visit, self._level = Visit(name, frame), None
        self.result.visits.append(self._visit)

    @staticmethod
    def _note_last_frame(visit: Visit, reading: Reading, row: int, frame: int) -> None:
        visit.last, visit.x, visit.ram_sha1 = frame, reading["x"].item(row), ram_sha1(reading.ram[row])

    def _name(self, ram: Bytes, level: list[int]) -> str:
        """Return the level whose selecting bytes are in RAM, or else its world and stage."""
        if not self._profile.levels:
            return ""
        return self._profile.level_in(ram) or f"{level[0]}-{level[1]}"
