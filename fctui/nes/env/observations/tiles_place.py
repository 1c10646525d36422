"""The `tiles_place` observation: `tiles`, and where in the level the player is."""

import numpy as np

from fctui.nes.emulators.consoles import Consoles, Mask
from fctui.nes.env.observations.tiles import Tiles
from fctui.nes.env.rules import Rules
from fctui.nes.settings import EnvSettings

_FINE_PIXELS, _FINE_BINS, _COARSE_PIXELS, _COARSE_BINS = 32, 16, 256, 32
_PIXELS = np.arange(0, _COARSE_PIXELS * _COARSE_BINS, _FINE_PIXELS)
_POSITION_CODES = np.hstack(
    [
        np.eye(_FINE_BINS)[_PIXELS // _FINE_PIXELS % _FINE_BINS],
        np.eye(_COARSE_BINS)[_PIXELS // _COARSE_PIXELS],
    ]
).astype(np.float32)
_SCENE_CODES = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(np.float32)


class TilesPlace(Tiles):
    """`tiles`, followed by codes that tell two places apart even if they look the same.

    The codes are the measure of progress, one-hot in 16 bins of 32 pixels and in 32 bins of 256, both of
    which wrap around; and the low 8 bits of the scene.
    """

    def __init__(self, settings: EnvSettings, consoles: Consoles, rules: Rules) -> None:
        super().__init__(settings, consoles, rules)
        self._views, self._values = rules.views, rules.values
        ends = np.cumsum([part.shape[1] for part in (self._views, _POSITION_CODES, _SCENE_CODES)])
        self.array = np.zeros((consoles.count, ends[-1]), np.float32)
        self._tiles, self._position, self._scene = np.split(self.array, ends[:-1], axis=1)

    def update(self, restarted: Mask | None) -> None:
        self._tiles[:] = self._views
        self._position[:] = _POSITION_CODES.take(self._values["position"] // _FINE_PIXELS & 255, axis=0)
        self._scene[:] = _SCENE_CODES.take(self._values["scene"] & 255, axis=0)
