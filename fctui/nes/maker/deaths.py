"""Finding when the player dies in a game that counts no lives.

A death takes the pad's effect away for good, or puts the player back at the start.
"""

import numpy as np

from fctui.nes.emulators.consoles import Mask
from fctui.nes.maker.experiments import CONSOLES, STEPS, Integers, RandomPlay
from fctui.nes.maker.position import JUMP

_NEAR_START = 24
_FOR_GOOD_FRAMES = 400
_SHORTEST_LIMIT = 12
_FEWEST_DEATHS = 3


def jumps(places: dict[str, Integers]) -> Mask:
    """Return a [STEPS, CONSOLES] mask of the steps in which the player is suddenly somewhere else."""
    jumped = np.zeros((STEPS, CONSOLES), np.bool_)
    for values in places.values():
        jumped |= abs(np.diff(values, axis=0)) > JUMP
    return jumped


def find_death(play: RandomPlay, places: dict[str, Integers]) -> str | None:
    """Return the formula of a death, or None if none was seen. `places` has x and y over the play."""
    returned = jumps(places)
    for values in places.values():
        returned &= abs(values[1:] - values[0]) < _NEAR_START
    fatal, harmless = _losses_of_control(play.tracked["ignored_frames"][1:], returned)
    limit = max(harmless, default=0) * 5 // 4 + _SHORTEST_LIMIT
    signs = []
    if sum(frames > limit for frames in fatal) >= _FEWEST_DEATHS:
        signs.append(f"ignored_frames > {limit}")
    if sum(frames <= limit for frames in fatal) >= _FEWEST_DEATHS:
        signs.append(back_at_start(places))
    return " or ".join(signs) or None


def back_at_start(places: dict[str, Integers]) -> str:
    jumped = " or ".join(f"abs(change({axis})) > {JUMP}" for axis in places)
    near = [f"abs({axis} - {values[0, 0]}) < {_NEAR_START}" for axis, values in places.items()]
    return " and ".join([f"({jumped})", *near])


def _losses_of_control(ignored: Integers, returned: Mask) -> tuple[list[int], list[int]]:
    """Return for how long the pad was ignored at each console's first death, and at other times before it."""
    fatal, harmless = [], []
    for frames, returns in zip(ignored.T, returned.T, strict=True):
        if returns.any():
            step = int(returns.argmax())
            # The last loss of control that began before the return, if it lasted until about then.
            lost = np.flatnonzero(frames[: step + 1])
            step = int(lost[-1]) if len(lost) and lost[-1] >= step - 4 else step
            fatal.append(int(frames[step]))
        else:
            step = STEPS - 1
            if frames[step] >= _FOR_GOOD_FRAMES:
                fatal.append(int(frames[step]))
        in_control = np.flatnonzero(frames[: step + 1] == 0)
        harmless.append(int(frames[: in_control[-1] + 1].max()) if len(in_control) else 0)
    return fatal, harmless
