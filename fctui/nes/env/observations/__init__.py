"""What the agent observes: the table of observation types, and the `Observer` that fills their arrays.

To add a type, write an `Observation`, list it in `OBSERVATIONS`, and add its name to the setting's choices.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fctui.nes.emulators.consoles import Bytes, Mask
from fctui.nes.env.observations.base import Observation
from fctui.nes.env.observations.pixels import GrayPixels, Pixels
from fctui.nes.env.observations.ram import Ram
from fctui.nes.env.observations.screen import Screen
from fctui.nes.env.observations.tiles import Tiles, TilesLevel, TilesPlace
from fctui.nes.plugin import StepView, call_hook

Parts = dict[str, NDArray[Any]]
"""The arrays of an observation by `Observation.key`, each with the console as its first axis."""


class ObservationType(NamedTuple):
    """A value of --observation-type. With several parts, its space is a Dict."""

    parts: tuple[type[Observation], ...]

    @property
    def image_channels(self) -> int:
        """Channels of one frame, or 0 if no part is an image."""
        return max(part.image_channels for part in self.parts)

    @property
    def view(self) -> str | None:
        return self.parts[0].view

    @property
    def has_image(self) -> bool:
        return self.image_channels > 0


OBSERVATIONS = {
    "tiles": ObservationType((Tiles,)),
    "tiles_place": ObservationType((TilesPlace,)),
    "tiles_level": ObservationType((TilesLevel,)),
    "screen": ObservationType((Screen,)),
    "ram": ObservationType((Ram,)),
    "gray": ObservationType((GrayPixels,)),
    "rgb": ObservationType((Pixels,)),
    "gray_ram": ObservationType((GrayPixels, Ram)),
    "rgb_ram": ObservationType((Pixels, Ram)),
}


class PluginObservation(Observation):
    """What a plugin's `observe` returns. It replaces the observation of any type."""

    key = "plugin"
    bounds = (-np.inf, np.inf)

    def __init__(self, observe: Callable[[StepView], Any], view: Callable[[], StepView]) -> None:
        self._observe, self._view = observe, view
        self.array = call_hook(observe, view(), 2).copy()

    def update(self, restarted: Mask | None) -> None:
        rows = slice(None) if restarted is None else restarted
        self.array[rows] = call_hook(self._observe, self._view(), 2)[rows]


class Observer:
    """All parts of the observation of a batch of consoles."""

    def __init__(self, observations: list[Observation]) -> None:
        self.observations = observations
        self.parts: Parts = {each.key: each.array for each in observations}
        self.pixels = next((each for each in observations if isinstance(each, Pixels)), None)
        """The part for which the emulator must draw, if any."""

    def update(self, restarted: Mask | None = None) -> None:
        for observation in self.observations:
            observation.update(restarted)

    def preview(self) -> Bytes | None:
        return self.observations[0].preview()
