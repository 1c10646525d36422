"""Finding when the player dies in a game that counts no lives.

A death takes the pad's effect away for good, or puts the player back where play began.
"""

import numpy as np

from fctui.nes.emulators.consoles import Mask
from fctui.nes.maker.counters import find_level
from fctui.nes.maker.experiments import CONSOLES, CUT_WITHIN_STEPS, STEPS, Integers, RandomPlay
from fctui.nes.maker.position import JUMP

_SAME_SPOT = 12
_DRIFT = 64
"""How far the player may have fallen or flown between appearing and an episode's start."""
_FOR_GOOD_FRAMES = 400
_SHORTEST_LIMIT, _USUAL_LIMIT = 12, 40
"""Frames without control that are a death. The longer leaves room for a pause that was not seen."""
_FEWEST_DEATHS = 3


def jumps(places: dict[str, Integers]) -> Mask:
    """Return a [STEPS, CONSOLES] mask of the steps in which the player is suddenly somewhere else."""
    jumped = np.zeros((STEPS, CONSOLES), np.bool_)
    for values in places.values():
        jumped |= abs(np.diff(values, axis=0)) > JUMP
    return jumped


def find_death(play: RandomPlay, places: dict[str, Integers], *, from_ram: bool) -> str | None:
    """Return the formula of a death, or None if none was seen. `places` has x and y over the play.

    Unless those are `from_ram`, a jump alone is no death: the tracker may have followed another sprite.
    """
    spot = _respawn_spot(play, places) if from_ram else {axis: places[axis][0, 0] for axis in places}
    returned = jumps(places) & _near(places, spot, _SAME_SPOT)
    if (level := find_level(play, jumps(places))) is not None:  # the next level may begin at the same spot
        levels, steps = play.trace[:, :, level], np.arange(STEPS)
        returned &= levels[np.maximum(steps - CUT_WITHIN_STEPS, 0)] == levels[np.minimum(steps + 2, STEPS)]
    cut, ignored = play.cut, play.tracked["ignored_frames"]
    fatal, harmless = _losses_of_control(ignored[1:], returned & (from_ram | cut | (ignored[:-1] > 0)))
    limit = max(harmless) * 5 // 4 + _SHORTEST_LIMIT
    signs = []
    # Where the tracker finds no player, as in a game of one button, the pad always seems ignored.
    if (
        len(long := [frames for frames in fatal if frames > limit]) >= _FEWEST_DEATHS
        and play.in_control[:8].mean() > 0.5
    ):
        limit = max(limit, min(_USUAL_LIMIT, min(long) // 2))
        signs.append(f"ignored_frames > {limit}")
    if (returned & (from_ram | cut) & (ignored[:-1] <= limit)).sum() >= _FEWEST_DEATHS:
        jumped = " or ".join(f"abs(change({axis})) > {JUMP}" for axis in places)
        near = [f"abs({axis} - {value}) < {_SAME_SPOT}" for axis, value in spot.items()]
        signs.append(" and ".join([f"({jumped})" if from_ram else "change(cuts) > 0", *near]))
    return " or ".join(signs) or None


def _near(places: dict[str, Integers], spot: dict[str, int], pixels: int) -> Mask:
    near = np.ones((STEPS, CONSOLES), np.bool_)
    for axis, value in spot.items():
        near &= abs(places[axis][1:] - value) < pixels
    return near


def _respawn_spot(play: RandomPlay, places: dict[str, Integers]) -> dict[str, int]:
    """Return where jumps within one picture usually end, if that is near the start, or else the start."""
    start = {axis: int(values[0, 0]) for axis, values in places.items()}
    landed = jumps(places) & _near(places, start, _DRIFT) & ~play.cut_follows
    if landed.any(axis=0).sum() < _FEWEST_DEATHS:
        return start
    return {axis: int(np.median(values[1:][landed])) for axis, values in places.items()}


def _losses_of_control(ignored: Integers, returned: Mask) -> tuple[list[int], list[int]]:
    """Return for how long the pad was ignored at each console's first death, and at most before it."""
    fatal, harmless = [], []
    for frames, returns in zip(ignored.T, returned.T, strict=True):
        step = int(returns.argmax()) if returns.any() else STEPS - 1
        if returns.any():
            lost = np.flatnonzero(frames[: step + 1])
            step = int(lost[-1]) if len(lost) and lost[-1] >= step - 4 else step
        if returns.any() or frames[step] >= _FOR_GOOD_FRAMES:
            fatal.append(int(frames[step]))
        in_control = np.flatnonzero(frames[: step + 1] == 0)
        harmless.append(int(frames[: in_control[-1] + 1].max()) if len(in_control) else 0)
    return fatal, harmless
