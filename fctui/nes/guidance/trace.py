"""Replays a route, and keeps what training needs of it: restart points, their next actions, and its cells."""

from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fctui.nes import routes
from fctui.nes.emulators.native import NativeConsoles
from fctui.nes.env.batch import RestartPoint
from fctui.nes.env.game_setup import Game
from fctui.nes.env.progress import Bookmark, Numbers
from fctui.nes.env.rules import Rules
from fctui.nes.env.startup import find_start
from fctui.nes.games.profile import DIRECTIONS
from fctui.nes.guidance.dead_ends import JUMP_PIXELS, SETTLE_PIXELS, cells_of
from fctui.nes.recordings import Recording
from fctui.nes.restarts.routes import checked_route
from fctui.nes.search.buttons import nearest_actions
from fctui.nes.settings import EnvSettings

IMITATED_STEPS = 32
_PLACE_PIXELS = 32
_PASSAGE_STEPS = 8
_LEAST_SPACING, _MOST_SPACING = 4, 8
"""Steps between two restart points."""


class RouteStart(NamedTuple):
    point: RestartPoint
    actions: Numbers
    """The run's actions that are nearest to the route's next buttons."""


class _Step(NamedTuple):
    cell: int
    scene: int
    position: int
    frame: int
    start: RouteStart | None


@dataclass(frozen=True)
class Trace:
    """One life of a route in one level: its steps in play, without the loops that the game sent it round."""

    level: int
    clears: bool
    buttons: int
    """Every button that it presses, as a mask."""
    starts: list[RouteStart]
    passages: list[int]
    """The positions at which play is interrupted for a while, as in a pipe."""
    cells: Numbers
    scenes: Numbers
    positions: Numbers


def trace_route(path: Path, game: Game[EnvSettings]) -> list[Trace]:
    """Check and replay a route. The lead-in of a play, which the agent played, gets no restart points."""
    route, visits, counts = checked_route(path, game)
    frame_skip, everyone = game.settings.frame_skip, np.ones(1, np.bool_)
    rules, buttons = Rules(game.profile, game.settings, 1), route.frame_buttons()
    due = {frame: visit for visit in visits for frame in range(visit.first, visit.last, frame_skip)}
    steps: dict[int, list[_Step]] = {visit.first: [] for visit in visits}
    last_start = route.lead_in_steps * route.frame_skip - _LEAST_SPACING * frame_skip
    with closing(NativeConsoles(game.rom, 1, timing=route.timing, tracked=game.tracked)) as console:
        maker = _StartMaker(game, route, console)
        for frame in routes.play_frames(console, route):
            if (visit := due.pop(frame, None)) is None:
                continue
            if frame == visit.first:
                rules.restart(everyone, console.memory)
                continue
            rules.native.step(console.memory, console.jammed)
            if (reading := rules.read(console.memory))["playing"][0]:
                level, progress, start = game.levels.index(visit.level), rules.progress, None
                spacing = (frame - last_start) // frame_skip
                if spacing >= (_LEAST_SPACING if maker.stays_on_route(frame) else _MOST_SPACING):
                    start = maker.start(level, frame, progress.bookmark(0))
                    last_start = frame
                cell = cells_of(game.profile, reading, level).item()
                steps[visit.first].append(
                    _Step(cell, reading["scene"].item(), progress.position.item(), frame, start)
                )
            if not due:
                break
    tidy = _without_loops if game.profile.progress in DIRECTIONS else list
    return [
        Trace(
            game.levels.index(visit.level),
            counts and visit.outcome == "clear",
            int(np.bitwise_or.reduce(buttons[visit.first : visit.last])),
            [step.start for step in kept if step.start],
            [a.position for a, b in pairwise(kept) if b.frame - a.frame > _PASSAGE_STEPS * frame_skip],
            *np.array([step[:3] for step in kept]).T,
        )
        for visit in visits
        if (kept := tidy(steps[visit.first]))
    ]


def _without_loops(steps: list[_Step]) -> list[_Step]:
    """Drop each stretch after which the game sent the player back to go over the same ground again."""
    kept, first_at, sent_back_at = steps[:1], dict[tuple[int, int], int](), 0
    jumped_to = 0
    for before, step in pairwise(steps):
        if abs(step.position - before.position) > JUMP_PIXELS:
            jumped_to = step.position
        if step.position < kept[-1].position - JUMP_PIXELS:
            if abs(step.position - jumped_to) <= SETTLE_PIXELS:
                continue
            sent_back_at = len(kept)
        place = (step.scene, step.position // _PLACE_PIXELS)
        if (first := first_at.setdefault(place, len(kept))) < sent_back_at:
            del kept[first:]
            first_at, sent_back_at = {key: index for key, index in first_at.items() if index <= first}, 0
        kept.append(step)
    return kept


class _StartMaker:
    """Saves a route's console as restart points, with inputs from which their episodes can be replayed."""

    def __init__(self, game: Game[EnvSettings], route: Recording, console: NativeConsoles) -> None:
        self._route, self._console, self._frame_skip = route, console, game.settings.frame_skip
        self._frames, self._start_frames = routes.frames_after_start_inputs(route)
        self._actions = nearest_actions(game.actions)[route.frame_buttons()]
        self._in_training_steps = not (
            route.whole_game or route.delays or route.frame_skip % self._frame_skip
        ) and route.start == find_start(game, route.level)
        self._held_frames = self._frame_skip * (1 if self._in_training_steps else 2)
        """A point's last buttons stay held for this long before its episode begins."""

    def stays_on_route(self, frame: int) -> bool:
        """Return whether the episodes of a point at this frame would begin exactly on the route."""
        held = self._frames[self._start_frames + frame - 1 :][: self._held_frames + 1]
        return bool((held == held[0]).all())

    def start(self, level: int, frame: int, bookmark: Bookmark) -> RouteStart:
        actions = self._actions[frame + self._held_frames + self._frame_skip // 2 :: self._frame_skip]
        return RouteStart(self._point(level, frame, bookmark), actions[:IMITATED_STEPS])

    def _point(self, level: int, frame: int, bookmark: Bookmark) -> RestartPoint:
        console, route = self._console, self._route
        so_far, here = self._frames[: self._start_frames + frame], console.save(0)
        if self._in_training_steps:
            lead_in = so_far[self._start_frames :: self._frame_skip].copy()
            return RestartPoint(level, here, bookmark, route.idle_frames, lead_in)
        # The route so far becomes the point's own start. A lead-in needs a step, so the buttons stay held.
        console.step_all(so_far.item(-1), self._frame_skip, draw=False)
        start = routes.start_with(route.start, so_far)
        point = RestartPoint(level, console.save(0), bookmark, 0, so_far[-1:].copy(), start=start)
        console.load(0, here)
        return point
