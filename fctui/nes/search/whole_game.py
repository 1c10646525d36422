"""Finds one route from power-on to a game's ending, level by level.

Each level is searched from the state in which the route so far leaves the console. If that search stalls, the
state may be to blame, so the last levels are dropped and searched again with other seeds.
"""

from dataclasses import replace

import msgspec
import numpy as np

from fctui.core.base.errors import FctuiError, InputError
from fctui.core.base.files import MAX_TEXT_BYTES, parse_json
from fctui.core.base.limits import Count, Word
from fctui.nes.actions import START, A
from fctui.nes.emulators.branches import Branches
from fctui.nes.emulators.consoles import Bytes
from fctui.nes.env.game_setup import Game
from fctui.nes.env.startup import start_without_writes
from fctui.nes.games.expressions import Reading
from fctui.nes.recordings import MAX_FRAMES, Recording
from fctui.nes.routes import play_route, unplayed_route
from fctui.nes.search.explorer import Options, Search
from fctui.nes.search.shortening import Shortening
from fctui.nes.search.storage import dump_search, restore_search
from fctui.nes.settings import EnvSettings

PATIENCE = 200_000
"""Steps without getting further in a level, before backing out of it for the first time."""
MAX_LEVELS = 1000
_SLICE = 1024
"""Decisions are taken after this many steps, so that they do not depend on how `run` is called."""
_MAX_PAUSE_FRAMES = 3600
_TAP_FRAMES = 16


class Leg(msgspec.Struct, frozen=True):
    """A level's part of the route, up to where the next level begins."""

    level: Word
    buttons: bytes
    """One byte for each step."""


class _State(msgspec.Struct):
    """All that is saved, apart from the search of the present level."""

    rom_sha1: str
    legs: list[Leg] = []
    steps: Count = 0
    searches: Count = 0
    """How many have been begun. Each takes its seed from this."""
    frontier: int = 0
    last_gain: Count = 0
    """The present search's steps when `frontier` last rose."""
    clear: bytes | None = None
    """A way through the present level that is being shortened."""
    failures: dict[Count, Count] = {}
    """How often the search stalled, by the number of legs at the time."""
    furthest: list[Leg] = []
    """The route of the furthest search that stalled. Its last leg is unfinished."""
    stalled_at: int = 0
    obstacle: str = ""
    finished: bool = False


def check_whole_game(game: Game[EnvSettings]) -> None:
    if game.profile.search.ending is None:
        raise InputError(
            f"--whole-game: the profile of {game.profile.name} does not say what its ending is;"
            " add `ending` to its [search] table",
            "whole_game",
        )


class WholeGame:
    def __init__(
        self, game: Game[EnvSettings], options: Options, shorten: bool = True, patience: int = PATIENCE
    ) -> None:
        check_whole_game(game)
        self._game, self._options, self._shorten, self._patience = game, options, shorten, patience
        self._frame_skip = game.settings.frame_skip
        self._start = start_without_writes(game)
        self._console = Branches(
            game.rom, game.settings.timing, 1, tracked=game.profile.formulas.reads_tracker
        )
        self._console.restart_all(self._start)
        self._snapshots = [self._console.save()]
        """The console before each leg, and before the present level."""
        self._state = _State(game.rom.sha1)
        self._shortening: Shortening | None = None
        self._begin_level()

    @property
    def finished(self) -> bool:
        return self._state.finished

    @property
    def steps(self) -> int:
        return self._state.steps

    @property
    def legs(self) -> list[Leg]:
        return self._state.legs

    @property
    def retreats(self) -> int:
        return sum(self._state.failures.values())

    def run(self, steps: int) -> None:
        """Go on for about `steps` more steps, or until the ending is reached."""
        end = self.steps + steps
        while not self.finished and self.steps < end:
            if self._state.clear is None:
                self._search_slice()
            else:
                self._shorten_slice(_array(self._state.clear))

    def route(self) -> Recording:
        """Return the route to the ending, or else the furthest one, once it has been replayed."""
        legs = self.legs if self.finished else self._furthest()[0]
        buttons = _array(b"".join(leg.buttons for leg in legs))[: MAX_FRAMES // self._frame_skip]
        route = unplayed_route(self._game, "", self._start, buttons, self._frame_skip, whole_game=True)
        played = play_route(self._game, route)
        if self.finished and (played.deaths or not played.finished):
            raise FctuiError("the whole game's route does not reach the ending unharmed when it is replayed")
        return msgspec.structs.replace(route, ram_sha1=played.ram_sha1)

    def obstacle(self) -> str:
        """Say where and why the furthest route ends, if not at the ending."""
        return "" if self.finished else self._furthest()[1]

    def dump(self) -> bytes:
        return msgspec.json.encode(self._state) + b"\n" + dump_search(self.search)

    def restore(self, data: bytes) -> None:
        """Go on from `dump`. Raises InputError if that is damaged, or of another game."""
        line, _, search = data.partition(b"\n")
        if len(line) > MAX_TEXT_BYTES:
            raise InputError(
                f"the saved route of the whole game is over the limit of {MAX_TEXT_BYTES >> 20} MiB"
            )
        state = parse_json(line, _State, "the saved search of the whole game")
        if state.rom_sha1 != self._game.rom.sha1:
            raise InputError("the saved search of the whole game is of another ROM")
        if not self._fits([*state.legs, Leg("", state.clear)] if state.clear else state.legs):
            raise InputError(
                f"the saved route of the whole game is over the limit of {MAX_FRAMES:,} frames"
                f" or {MAX_LEVELS:,} levels"
            )
        self._state, self._snapshots, self._shortening = state, self._snapshots[:1], None
        self._console.load(0, self._snapshots[0])
        for leg in state.legs:
            self._play(leg.buttons)
            self._snapshots.append(self._console.save())
        if not state.finished:
            self._make_search()
            restore_search(self.search, search)

    def _begin_level(self) -> None:
        self._state.searches += 1
        self._make_search()
        self._state.frontier, self._state.last_gain = self.search.frontier, 0

    def _make_search(self) -> None:
        self._console.load(0, self._snapshots[-1])
        self.level = self._game.profile.level_in(self._console.ram[0]) or str(len(self.legs) + 1)
        self.search = Search(self._game, self._snapshots[-1], self._seeded_options())

    def _seeded_options(self) -> Options:
        seed = np.random.SeedSequence([self._options.seed, self._state.searches]).generate_state(1).item()
        return replace(self._options, seed=seed)

    def _search_slice(self) -> None:
        state, search = self._state, self.search
        before = search.steps
        attempt = search.run(_SLICE)
        state.steps += max(1, search.steps - before)
        if search.frontier > state.frontier:
            state.frontier, state.last_gain = search.frontier, search.steps
        if attempt and self._leg(attempt.buttons):
            state.clear = attempt.buttons.tobytes()
            return
        if attempt:
            search.ban(attempt)
        patience = self._patience * (1 + state.failures.get(len(self.legs), 0))
        if search.steps - state.last_gain > patience:
            self._retreat()

    def _shorten_slice(self, clear: Bytes) -> None:
        candidates = [clear]
        if self._shorten:
            if self._shortening is None:
                self._shortening = Shortening(self._game, self._snapshots[-1], clear, self._seeded_options())
            self._state.steps += self._shortening.run(_SLICE)
            if not self._shortening.done:
                return
            candidates.insert(0, self._shortening.buttons)
        self._shortening = self._state.clear = None
        if leg := next(filter(None, map(self._leg, candidates)), None):
            self.legs.append(leg)
            self._snapshots.append(self._console.save())
            self._state.finished = self._is_ending(self._game.profile.read(self._console.memory))
            if not self.finished:
                self._begin_level()

    def _retreat(self) -> None:
        """Drop one level more each time that the search stalls in the same one."""
        state, depth = self._state, len(self.legs)
        if self._is_furthest():
            state.furthest, state.obstacle = self._furthest()
            state.stalled_at = self.search.frontier
        state.failures[depth] = state.failures.get(depth, 0) + 1
        kept = max(0, depth - state.failures[depth])
        del state.legs[kept:], self._snapshots[kept + 1 :]
        self._begin_level()

    def _is_furthest(self) -> bool:
        """Whether the present search has got as far as any that stalled."""
        stalled = len(self._state.furthest), self._state.stalled_at
        return (len(self.legs) + 1, self.search.frontier) >= stalled

    def _furthest(self) -> tuple[list[Leg], str]:
        if not self._is_furthest():
            return self._state.furthest, self._state.obstacle
        legs = [*self.legs, Leg(self.level, self.search.furthest().buttons.tobytes())]
        if self.search.found and self._state.clear is None:
            why = "it can be cleared, but neither the next level nor the ending follows"
        else:
            why = self.search.obstacle()
        return legs, f"in level {self.level}: {why}"

    def _leg(self, clear: Bytes) -> Leg | None:
        """Play a clear and the pause after it, and leave the console where play goes on or the game is won.

        Returns None if that takes a death or skips a level. If waiting is not enough, START or A is tapped.
        """
        for tap in (0, START, A):
            self._console.load(0, self._snapshots[-1])
            self._play(clear.tobytes())
            if (pause := self._wait_for_next_level(tap)) is not None:
                leg = Leg(self.level, clear.tobytes() + pause)
                return leg if self._fits([*self.legs, leg]) else None
        return None

    def _fits(self, legs: list[Leg]) -> bool:
        """Whether a route is within the limits, which also stop a game whose ending never comes."""
        frames = sum(len(leg.buttons) for leg in legs) * self._frame_skip
        return frames <= MAX_FRAMES and len(legs) <= MAX_LEVELS

    def _wait_for_next_level(self, tap: int) -> bytes | None:
        profile, pause = self._game.profile, bytearray()
        reading = profile.read(self._console.memory)
        for frame in range(0, _MAX_PAUSE_FRAMES, self._frame_skip):
            if self._is_ending(reading):
                return bytes(pause)
            if reading["death"][0]:
                return None
            if profile.in_control(reading)[0]:
                return bytes(pause) if self._is_next(profile.level_in(self._console.ram[0])) else None
            pause.append(tap * (frame // max(_TAP_FRAMES, self._frame_skip) % 2))
            self._console.run(pause[-1], self._frame_skip)
            reading = profile.read(self._console.memory, reading)
        return None

    def _is_next(self, level: str | None) -> bool:
        """Whether this level may follow the present one. One that the profile does not list may."""
        order = list(self._game.profile.levels)
        if level is None or self.level not in order:
            return True
        skipped = order.index(level) - order.index(self.level) - 1
        return skipped >= 0 if self._options.warps else skipped == 0

    def _is_ending(self, reading: Reading) -> bool:
        ending = self._game.profile.search.ending
        return ending is not None and bool(ending(reading)[0])

    def _play(self, buttons: bytes) -> None:
        for held in buttons:
            self._console.run(held, self._frame_skip)


def _array(buttons: bytes) -> Bytes:
    return np.frombuffer(buttons, np.uint8)
