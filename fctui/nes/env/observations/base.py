"""The interface of one part of an observation."""

from typing import Any, ClassVar

from numpy.typing import NDArray

from fctui.nes.emulators.consoles import Bytes, Consoles, Mask
from fctui.nes.env.rules import Rules
from fctui.nes.games.profile import Profile
from fctui.nes.settings import EnvSettings


class Observation:
    """One array that the agent observes, for a batch of consoles. Its space is a Box within `bounds`."""

    key: ClassVar[str]
    """Its key in a Dict observation."""
    bounds: ClassVar[tuple[float, float]] = (0, 255)
    default_stack: ClassVar[int] = 1
    """The default of --frame-stack."""
    image_channels: ClassVar[int] = 0
    """Channels of one frame, if it is an image for a CNN."""
    view: ClassVar[str | None] = None
    """The view that the rules must write for it: "tiles", "tiles_place" or "screen"."""

    array: NDArray[Any]
    """[N, ...]. Each step overwrites it."""

    def __init__(self, settings: EnvSettings, consoles: Consoles, rules: Rules) -> None:
        """Allocate `array`."""

    @staticmethod
    def check(profile: Profile) -> None:
        """Raise InputError if the game's profile lacks something that this observation needs."""

    def update(self, restarted: Mask | None) -> None:
        """Add a step to every console's stack, or with `restarted`, begin new stacks for those consoles."""

    def preview(self) -> Bytes | None:
        """Draw the first console's newest step as [H, W, 1 or 3]. None if there is nothing to draw."""
        return None
