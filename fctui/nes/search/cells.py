"""Steps the consoles of a search, and reads from the profile where each is and whether it has ended."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fctui.core.base.errors import InputError
from fctui.core.base.machine import usable_cpus
from fctui.nes.emulators.consoles import Bytes, Mask
from fctui.nes.emulators.native import NativeConsoles
from fctui.nes.env.game_setup import Game
from fctui.nes.env.rules import Rules
from fctui.nes.games.profile import COUNTS_FIRST_VISITS
from fctui.nes.settings import EnvSettings

Numbers = NDArray[np.int64]

CELL_PIXELS = 16
_SCREEN_SHAPE, _SCREEN_SHADES = (8, 11), 8
_HASH_FACTOR = 0x1E3779B97F4A7C15


def check_emulator(game: Game[EnvSettings]) -> None:
    if (emulator := game.settings.emulator) != NativeConsoles.name:
        raise InputError(f"a search needs the native emulator, not {emulator}", "emulator")


class Tracker:
    """A batch of consoles, with the position and the endings that training would see."""

    def __init__(self, game: Game[EnvSettings], count: int) -> None:
        settings, profile = game.settings, game.profile
        check_emulator(game)
        self.consoles = NativeConsoles(
            game.rom,
            count,
            settings.threads or usable_cpus(),
            settings.timing,
            tracked=game.profile.formulas.reads_tracker,
        )
        self._profile, self._frames = profile, np.int32(settings.frame_skip)
        # Novelty depends on all that an episode has seen, which is too much to keep with each cell.
        self.has_position = profile.progress not in COUNTS_FIRST_VISITS
        measured = profile if self.has_position else replace(profile, progress="reward", terms={})  # stays 0
        self._rules = Rules(measured, settings, count)
        self.progress = self._rules.progress
        self._by_screen = not self.has_position and not {"x", "y"} & profile.file.values.keys()
        self._screens = np.zeros((count, 1, *_SCREEN_SHAPE), np.uint8)
        self.reading = profile.read(self.consoles.memory)
        self._height = self._rules.values["y"].copy()
        self.reached, self.died, self.warped, self.steady = np.zeros((4, count), np.bool_)
        """`steady`: whether the last step left the height as it was, as on the ground."""

    def restart(self, snapshot: bytes) -> None:
        """Load the snapshot into every console, and measure from there."""
        everyone = np.ones(self.consoles.count, np.bool_)
        for index in range(self.consoles.count):
            self.consoles.load(index, snapshot)
        self._rules.restart(everyone, self.consoles.memory)
        self.reading = self._rules.read(self.consoles.memory)

    def step(self, buttons: Bytes, running: Mask) -> None:
        """Step the running consoles. Then `reached`, `died` and `warped` say which have ended."""
        self.begin_step(buttons, running)
        self.end_step(running)

    def begin_step(self, buttons: Bytes, running: Mask) -> None:
        """Begin a step on the emulator's other threads. Leave the consoles alone until `end_step`."""
        self._height = self._rules.values["y"].copy()
        self._rules.compare_with(self.consoles.memory)
        self.consoles.step_async(buttons, running * self._frames, self._by_screen, self._rules.native)

    def end_step(self, running: Mask) -> None:
        self.consoles.wait()
        self.reading = reading = self._rules.read(self.consoles.memory)
        self.steady = reading["y"] == self._height
        reached = reading["clear"] | self.progress.left_level
        if ending := self._profile.search.ending:
            reached = reached | ending(reading)  # the last level may have no clear
        self.reached = reached & running
        self.died = (reading["death"] | self.consoles.jammed) & running & ~reached
        if warp := self._profile.search.warp:
            self.warped = warp(reading) & running

    def keys(self) -> tuple[Numbers, Numbers]:
        """Return hashes of each console's region and cell.

        A region is a scene with the profile's own cell values. A cell is a small square of a region, and
        standing in a square is not the same cell as passing through it.
        """
        reading = self.reading
        region = _hashed(reading["scene"], [value(reading) for value in self._profile.search.cell])
        if not self._by_screen:
            square = [reading[name] // CELL_PIXELS for name in ("position", "x", "y")]
            return region, _hashed(region, [*square, self.steady])
        self.consoles.observe_into(self._screens, True, None, None)
        shades = self._screens.reshape(len(region), -1) // (256 // _SCREEN_SHADES)
        return region, _hashed(region, list(shades.view(np.int64).T))

    def counters(self) -> Numbers:
        """Return what the position depends on besides a console's state, as [N, k]."""
        return self._rules.counters.copy()

    def set_counters(self, consoles: Numbers, counters: Numbers) -> None:
        self._rules.counters[consoles] = counters


def _hashed(total: Numbers, values: Sequence[NDArray[Any]]) -> Numbers:
    for value in values:
        total = (total ^ total >> 32) * _HASH_FACTOR + value
    return total
