"""The tile observations: a grid of the blocks and objects around the player, its movement, and more."""

import math

import numpy as np

from fctui.core.base.errors import InputError
from fctui.nes.emulators.consoles import Bytes, Consoles, Mask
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


class TilesPlace(Tiles):
    """`tiles`, followed by codes that tell places apart that look the same, and a finer map of things.

    The codes are the measure of progress, shared between two of 16 points 32 pixels apart and one-hot in 32
    bins of 256, both of which wrap around; and the low 8 bits of the scene. The map has 6 by 7 points, 24
    pixels apart. A thing is spread over the nearest four, so the map shows its place to the pixel. The map's
    change since the last step follows it. Last come the numbers of deadly and of solid things anywhere, each
    one-hot from 0 to 7: a game with too many alive may leave the next one out.
    """

    view = "tiles_place"


class TilesLevel(TilesPlace):
    """`tiles_place`, followed by a one-hot code of the profile's levels, read as an episode begins."""

    def __init__(self, settings: EnvSettings, consoles: Consoles, rules: Rules) -> None:
        super().__init__(settings, consoles, rules)
        self._views, self._ram, self._profile = rules.views, consoles.ram, rules.profile
        self._names, self._width = np.array(list(rules.profile.levels)), rules.views.shape[1]
        self.array = np.zeros((consoles.count, self._width + len(self._names)), np.float32)

    def update(self, restarted: Mask | None) -> None:
        self.array[:, : self._width] = self._views
        for index in () if restarted is None else restarted.nonzero()[0].tolist():
            self.array[index, self._width :] = self._names == self._profile.level_in(self._ram[index])
