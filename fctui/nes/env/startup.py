"""Finds the inputs that lead from power-on into a level."""

import zlib
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from itertools import groupby

import numpy as np

from fctui.core.base.errors import InputError
from fctui.nes.actions import DOWN, LEFT, RIGHT, START, UP, A
from fctui.nes.emulators.branches import Branches
from fctui.nes.emulators.consoles import Consoles, Start
from fctui.nes.env.game_setup import Game
from fctui.nes.games.profile import Profile
from fctui.nes.games.program import Formula
from fctui.nes.roms.ines import Rom
from fctui.nes.settings import EnvSettings

MAX_LOADING_FRAMES = 1800
_FRAMES_AFTER_START = 30

Inputs = tuple[tuple[int, int], ...]

_PRESSES = (START, START, A, START, START, A)
_LOOK_EVERY, _LOOKS = 30, 14
_PAD = np.repeat([LEFT, RIGHT, UP, DOWN], 3)
_HOLDS = np.tile([6, 14, 22], 4)
_PROBE_FRAMES = 24


def find_starts(game: Game[EnvSettings]) -> list[Start]:
    """Return a start for each of the game's levels."""
    return [find_start(game, level) for level in game.levels]


def start_without_writes(game: Game[EnvSettings]) -> Start:
    """Return the inputs that start the game as a person would, with no level selected through RAM."""
    rule = game.profile.start
    profile = replace(game.profile, start=rule and replace(rule, writes=()), levels={})
    return find_start(replace(game, profile=profile), "")


def joined(inputs: Iterable[tuple[int, int]]) -> Inputs:
    """Merge neighbouring (buttons, frames) that hold the same buttons."""
    runs = groupby(inputs, key=lambda step: step[0])
    return tuple((buttons, sum(frames for _, frames in run)) for buttons, run in runs)


def _guessed_inputs(rom: Rom, timing: str, wait: int, hold: int) -> Inputs:
    """Guess the start-up of a game whose profile has none."""
    found = None if Branches.obstacle(rom) else _inputs_into_play(rom, timing, wait, hold)
    return found or ((0, wait), (START, hold), (0, _FRAMES_AFTER_START))


def find_start(game: Game[EnvSettings], level: str) -> Start:
    """Follow the profile's start rule once, and return the inputs it took, which all episodes replay."""
    settings, rule = game.settings, game.profile.start
    hold = max(1, settings.auto_start_press_frames)
    if settings.disable_auto_start:
        return Start()
    if rule is None:
        return Start(inputs=_guessed_inputs(game.rom, settings.timing, settings.auto_start_max_frames, hold))

    writes = rule.writes + game.profile.levels.get(level, ())
    if rule.ready is None:
        return Start(writes, rule.inputs)
    scripted = [buttons for buttons, frames in rule.inputs for _ in range(frames)]
    pressed: list[int] = []
    title_frames = 0
    with closing(game.consoles(1)) as console:
        while len(pressed) < len(scripted) + title_frames + MAX_LOADING_FRAMES:
            reading = game.profile.read(console.memory)
            script_done = len(pressed) >= len(scripted)
            if pressed and script_done and (rule.writes_until or rule.ready)(reading)[0]:
                inputs = joined((buttons, 1) for buttons in pressed)
                if (wait := _frames_until(rule.ready, game.profile, console)) is None:
                    break
                # A start's route is played with no writes. nes-py cannot play one, so it starts early.
                route = zlib.compress(bytes(wait + 1)) if wait and console.has_snapshots else b""
                return Start(writes, inputs, route)
            on_title = bool(script_done and rule.title and rule.title(reading)[0])
            if (title_frames := title_frames + on_title) > settings.auto_start_max_frames:
                raise InputError(
                    f"{game.rom.path.name} is still on its title screen after {title_frames - 1} frames;"
                    " raise --auto-start-max-frames",
                    "auto_start_max_frames",
                )
            tap = START if on_title and len(pressed) // hold % 2 else 0
            pressed.append(tap if script_done else scripted[len(pressed)])
            for address, value in writes:
                console.ram[0, address] = value
            console.step_all(pressed[-1], draw=False)
    raise InputError(
        f"{game.rom.path.name} did not start a level with the profile of {game.profile.name}",
        "game",
    )


def _frames_until(condition: Formula, profile: Profile, console: Consoles) -> int | None:
    """Run with no buttons until the condition holds. Return the frames that took, or None if it never did."""
    for frames in range(MAX_LOADING_FRAMES):
        if condition(profile.read(console.memory))[0]:
            return frames
        console.step_all(0, draw=False)
    return None


@lru_cache(maxsize=8)
def _inputs_into_play(rom: Rom, timing: str, wait: int, hold: int) -> Inputs | None:
    """Wait and press START or A until the D-pad moves something. Return those inputs, or None.

    It stops there because one press more would pause most games.
    """
    branches = Branches(rom, timing, len(_PAD))
    snapshot, inputs = branches.save(), []
    for press in (0, *_PRESSES):
        branches.fork(snapshot, 1)
        if press:
            branches.run(press, hold)
            inputs.append((press, hold))
        for look in range(1, (_LOOKS if press else max(1, wait // _LOOK_EVERY)) + 1):
            branches.run(0, _LOOK_EVERY)
            snapshot = branches.save()
            if is_steered(branches, snapshot):
                return (*inputs, (0, look * _LOOK_EVERY + int(_HOLDS[1])))  # the game read the pad by then
            branches.fork(snapshot, 1)
        inputs.append((0, look * _LOOK_EVERY))
    return None


def is_steered(branches: Branches, snapshot: bytes) -> bool:
    """Whether the picture depends on how long a direction is held. In a menu only the press counts."""
    branches.fork(snapshot, len(_PAD))
    branches.run(_PAD, _HOLDS)
    branches.run(0, _PROBE_FRAMES - _HOLDS, draw=True)
    pictures = [branches.screen(index).tobytes() for index in range(len(_PAD))]
    return any(len(set(pictures[first : first + 3])) == 3 for first in range(0, len(_PAD), 3))
