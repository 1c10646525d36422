"""Finding the formulas of the player's coordinates.

The tracker gives them for any game, but now and then takes another sprite for the player. So bytes of RAM
that move as its values do are preferred.
"""

import re

import numpy as np

from fctui.nes.emulators.consoles import Mask
from fctui.nes.maker.experiments import DATA, SPRITES, Integers, RandomPlay, cell, wrapped

JUMP = 40
"""The player cannot move this many pixels in a step."""
_SAMPLES, _CANDIDATES = 1500, 32
_CLOSE_PIXELS = 12
_LAG_PIXELS = 2
"""The picture shows RAM as it was a frame ago."""


def tracked_formula(axis: str) -> str:
    return f"camera_{axis} + player_{axis}"


def find_coordinate(play: RandomPlay, axis: str) -> str | None:
    """Return the formula of x or y, or None if the player was never seen to move that way."""
    seen = play.tracked[f"camera_{axis}"] + play.tracked[f"player_{axis}"]
    moves = np.diff(seen, axis=0)
    steps, consoles = np.nonzero(
        play.in_control[1:] & play.in_control[:-1] & (moves != 0) & (abs(moves) < JUMP)
    )
    if len(steps) < 20:
        return None
    chosen = np.random.default_rng(0).permutation(len(steps))[:_SAMPLES]
    steps, consoles = steps[chosen], consoles[chosen]
    changes = wrapped(play.trace[steps + 1, consoles], play.trace[steps, consoles])
    errors = abs(changes - moves[steps, consoles, None])
    fits = (((errors <= _LAG_PIXELS) & (changes != 0)).mean(axis=0) * (DATA & ~SPRITES)).round(2)
    best, best_share = tracked_formula(axis), 0.0
    camera, cuts = play.tracked[f"camera_{axis}"], play.tracked["cuts"]
    compared = play.in_control & (cuts == cuts[0])
    scrolled = (abs(camera - camera[0]) > JUMP)[compared]
    if not compared.any():
        return best
    # Standing still must not make a constant look right.
    least = max(0.7, (1 + _close(seen[compared]).mean()) / 2)
    for address in np.argsort(-fits, kind="stable")[:_CANDIDATES].tolist():
        if fits[address] < 0.2:
            break
        formula = with_high_byte(play, address)
        if formula is None and scrolled.sum() >= 10:
            continue
        values = play.values(formula) if formula else play.trace[:, :, address]
        close = _close((values - seen)[compared])
        follows_camera = scrolled.sum() < 10 or close[scrolled].mean() > 0.6
        if follows_camera and close.mean() >= max(least, best_share + 0.01):
            best, best_share = formula or cell(address), close.mean()
    return best


def _close(values: Integers) -> Mask:
    close: Mask = abs(values - np.median(values)) <= _CLOSE_PIXELS
    return close


def lone_byte(formula: str | int) -> int | None:
    """Return the address, if the formula is one byte of RAM and no more."""
    match = re.fullmatch(r"\s*ram\[\s*(?:(?:0x|\$)([0-9a-f]+)|(\d+))\s*\]\s*", str(formula), re.IGNORECASE)
    return None if match is None else int(match[1], 16) if match[1] else int(match[2])


def unwrapped(play: RandomPlay, axis: str, address: int) -> str | None:
    """Return a formula that goes on where this byte, a coordinate, wraps. None if it was not seen to."""
    if formula := with_high_byte(play, address):
        return formula
    carry, smooth = _carries(play, address)
    travels = np.diff(play.tracked[f"camera_{axis}"], axis=0)[smooth].any()
    return tracked_formula(axis) if travels and (carry[smooth] != 0).any() else None


def with_high_byte(play: RandomPlay, low: int) -> str | None:
    """Join a byte with its high byte: one that changes by one when the low byte wraps, and rarely else."""
    carry, smooth = _carries(play, low)
    steps, consoles = np.nonzero((carry != 0) & smooth)
    if len(steps) < 3:
        return None
    changes = wrapped(play.trace[steps + 1, consoles], play.trace[steps, consoles])
    explained = (changes == carry[steps, consoles, None]).sum(axis=0) * ~SPRITES
    fitting = np.flatnonzero(explained >= 0.7 * len(steps))
    stray = (play.changed[:, :, fitting] & ((carry == 0) & smooth)[..., None]).sum(axis=(0, 1))
    if not (stray <= len(steps)).any():
        return None
    high = int(fitting[(explained[fitting] - stray + 0.5 * (fitting == low + 1)).argmax()])
    return (
        f"word(ram[0x{low:02X}:0x{low + 2:02X}])" if high == low + 1 else f"{cell(high)} * 256 + {cell(low)}"
    )


def _carries(play: RandomPlay, address: int) -> tuple[Integers, Mask]:
    """Return the carry out of a byte in each step, and the steps in which it moved as a player can."""
    values = play.trace[:, :, address]
    moves = wrapped(values[1:], values[:-1])
    smooth = (abs(moves) < JUMP) & play.in_control[1:] & play.in_control[:-1]
    wide = values.astype(np.int64)
    return (moves - (wide[1:] - wide[:-1])) // 256, smooth
