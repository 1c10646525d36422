"""The `tiles` observation: a grid of the blocks and objects around the player, and its movement."""

import math

import numpy as np

from fctui.core.base.errors import InputError
from fctui.nes.emulators.consoles import Bytes, Consoles
from fctui.nes.env.observations.base import Observation
from fctui.nes.env.rules import Rules
from fctui.nes.games.profile import GRID_SHAPE, PLAYER_CELL, Profile
from fctui.nes.settings import EnvSettings

CELLS = math.prod(GRID_SHAPE)

# Empty, solid, the player, deadly. They differ in brightness too.
_PREVIEW_COLOURS = np.array([(28, 28, 28), (118, 118, 118), (255, 255, 255), (255, 135, 135)], np.uint8)
_PLAYER_COLOUR = 2


class Tiles(Observation):
    """The newest grid, followed by the features of each stacked step, oldest first. The rules write it.

    The grid is row by row: 1 solid, -1 deadly, else 0. A step's features are the player's height, its offset
    in the block and whether A is held; nearness and direction of the nearest enemy, then of the nearest
    platform; and the profile's own. A profile with no grid gives only its own.
    """

    key = "tiles"
    bounds = (-4.0, 4.0)
    default_stack = 2
    view = "tiles"

    def __init__(self, settings: EnvSettings, consoles: Consoles, rules: Rules) -> None:
        self.array = rules.views
        self._has_grid = bool(rules.profile.tiles and rules.profile.tiles.block)
        if rules.profile.formulas.reads_cartridge_ram:
            consoles.share_cartridge_ram(rules.native)

    @staticmethod
    def check(profile: Profile) -> None:
        if profile.tiles is None:
            raise InputError(
                f"--observation-type tiles needs a game profile with [tiles], which {profile.name} lacks;"
                " use screen, ram or gray",
                "observation_type",
            )

    def preview(self) -> Bytes | None:
        if not self._has_grid:
            return None
        cells = self.array[0, :CELLS].astype(int).reshape(GRID_SHAPE)
        cells[PLAYER_CELL] = _PLAYER_COLOUR
        return _PREVIEW_COLOURS.take(cells, axis=0)
