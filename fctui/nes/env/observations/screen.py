"""The `screen` observation: a grid around the player, read from the PPU's tables. It needs no RAM map."""

import math

import numpy as np

from fctui.nes.emulators.consoles import Bytes, Consoles
from fctui.nes.env.observations.base import Observation
from fctui.nes.env.rules import Rules, screen_player_cell
from fctui.nes.settings import EnvSettings

PLANES_SHAPE, STEP_FEATURES = (5, 13, 12), 23

_EMPTY, _PLAYER, _OBJECT, _FLAT_OBJECT = 28, 255, (255, 140, 70), (60, 230, 70)


def stack_of_size(size: int) -> int | None:
    """Return the --frame-stack with which the observation has this size, if there is one."""
    stack, rest = divmod(size - math.prod(PLANES_SHAPE), STEP_FEATURES)
    return stack if stack > 0 and not rest else None


class Screen(Observation):
    """Five planes of 13x12 cells of 16 pixels, followed by the features of each stacked step, oldest first.

    Background planes: how straight an edge the cell has at its top, from 0 to 1, and two faint codes of its
    palette and pixels. Sprite planes: 1 for a flat, wide object and -1 for any other, and a code of its
    palette and pixels. An empty cell is all 0.

    A step's features are the player's x and y on the screen, in its cell and as speeds; whether A is held;
    whether the player is unseen; and nearness, x and y of the nearest object of each of the four palettes,
    then of the nearest flat one. native/nes/screen/view.cpp writes it all.
    """

    key = "screen"
    bounds = (-4.0, 4.0)
    default_stack = 2
    view = "screen"

    def __init__(self, settings: EnvSettings, consoles: Consoles, rules: Rules) -> None:
        self.array = rules.views
        self._player = screen_player_cell(rules.profile)
        consoles.share_trackers(rules.native)

    def preview(self) -> Bytes:
        """Edges are light grey and other background dim. Objects are red to yellow, or green if flat."""
        edge, first, second, shape, identity = self.array[0, : math.prod(PLANES_SHAPE)].reshape(PLANES_SHAPE)
        tints = np.stack([80 * first, -40 * (first + second), 80 * second], axis=-1)
        picture: Bytes = ((_EMPTY + 32 * (first != 0) + 90 * edge)[..., None] + tints).astype(np.uint8)
        picture[shape < 0] = _OBJECT
        picture[shape < 0, 1] = 140 + 80 * identity[shape < 0]
        picture[shape > 0] = _FLAT_OBJECT
        picture[self._player] = _PLAYER
        return picture
