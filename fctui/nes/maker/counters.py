"""Finding lives, the level, the score and the things collected, from how bytes change in random play."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fctui.nes.emulators.consoles import Mask
from fctui.nes.games.expressions import RAM_BYTES
from fctui.nes.maker.experiments import (
    CONSOLES,
    DATA,
    IDLE,
    SPRITES,
    STEPS,
    Integers,
    RandomPlay,
    cell,
    wrapped,
)

MOST_ITEMS_A_STEP = 3
_MAX_CANDIDATES = 40
_AFTER_A_DEATH_STEPS = 40
_SHOWN_WITHIN_STEPS = 4
_MAX_DIGITS = 7


@dataclass(frozen=True)
class FirstChanges:
    """The first change of each byte on each console. The arrays are [CONSOLES, 2048]."""

    happens: Mask
    step: Integers
    size: Integers

    @classmethod
    def of(cls, play: RandomPlay, until: Integers | int = STEPS) -> "FirstChanges":
        step = play.first_change
        after = np.take_along_axis(play.trace, step[None] + 1, 0)[0]
        happens = (play.change_counts > 0) & (step < np.reshape(until, (-1, 1))) & DATA
        return cls(happens, step, wrapped(after, play.trace[0]))

    def depends_on_input(self, address: int) -> bool:
        """Return False for a timer, which changes at the same moment whatever the player does."""
        alike = self.happens[:, address] & (self.step[:, address] == self.step[IDLE, address])
        return not (alike[IDLE] and alike.mean() >= 0.7)


def find_lives(play: RandomPlay) -> int | None:
    """Find the address of the lives: a small number that first falls by one, and works the same if raised."""
    first, start = FirstChanges.of(play), play.trace[0, 0]
    falls = (first.happens & (first.size == -1)).sum(axis=0)
    rare = play.change_counts.max(axis=0) <= 16
    likely = (start >= 1) & (start <= 10) & rare & (falls >= 3) & (falls >= 0.75 * first.happens.sum(axis=0))
    candidates = [address for address in np.flatnonzero(likely).tolist() if first.depends_on_input(address)]
    # Lives go on falling, where a mode or a flag does not.
    lowest = {address: play.trace[:, :, address].view(np.int8).min() for address in candidates}
    candidates.sort(key=lambda address: (lowest[address] >= int(start[address]) - 1, -falls[address]))
    for address in candidates[:_MAX_CANDIDATES]:
        fell = np.where(
            first.happens[:, address] & (first.size[:, address] == -1), first.step[:, address], STEPS
        )
        if _on_entering_rooms(play, fell):
            continue
        console, raised = int(fell.argmin()), int(start[address]) + 2
        plain, poked = play.replay(console, int(fell.min()) + 1, [{}, {address: raised}])
        if poked[address] == raised - 1 and (start[address] == 1 or ((plain != poked) & DATA).sum() <= 12):
            # A number that counts down through levels or rooms also decides what comes next.
            later = min(STEPS, int(fell.min()) + _AFTER_A_DEATH_STEPS)
            play.replay(console, later, [{address: raised}, {address: raised + 1}])
            if (play.branches.screen(0) != play.branches.screen(1)).any(axis=2).mean() < 0.03:
                return address
    return None


def _on_entering_rooms(play: RandomPlay, steps: Integers) -> bool:
    """Return whether the player mostly walks into another picture at these steps, one for each console."""
    tracked, entered = play.tracked, []
    for console in np.flatnonzero(steps < STEPS).tolist():
        near = slice(max(0, steps[console] - 8), steps[console] + 9), console
        flips = max(abs(np.diff(tracked[name][near])).max() for name in ("camera_x", "camera_y")) > 200
        entered.append(
            (flips or np.ptp(tracked["cuts"][near]) > 0) and tracked["ignored_frames"][near].max() < 16
        )
    return bool(np.mean(entered) > 0.7)


def find_level(play: RandomPlay, jumps: Mask) -> int | None:
    """Find the address of the level: a number that only rises, and only at some of the respawns."""
    near = jumps | np.roll(jumps, 1, 0) | np.roll(jumps, -1, 0)
    events = play.change_counts.sum(axis=0)
    likely = DATA & ~SPRITES & (events >= 3) & (events < 0.7 * jumps.sum())
    best: tuple[int, int] | None = None
    for address in np.flatnonzero(likely).tolist():
        values, when = play.trace[:, :, address].astype(np.int64), play.changed[:, :, address]
        rises = np.diff(values, axis=0)[when]
        if (rises > 0).all() and near[when].all():
            best = min(best or (256, 0), (int(rises.max()), address))
    return best[1] if best else None


def find_scene(play: RandomPlay, jumps: Mask, until: Integers) -> int | None:
    """Find the address of the room: a number that changes when the player jumps to another, and only then."""
    alive = np.arange(STEPS)[:, None] < until - 1
    if (jumps & alive).sum() < 3:
        return None
    at_jumps = play.changed[jumps & alive].mean(axis=0)
    likely = np.flatnonzero(DATA & ~SPRITES & (at_jumps >= 0.9))
    elsewhere = play.changed[:, :, likely][alive & ~jumps].sum(axis=0)
    fitting = likely[elsewhere <= 0.1 * (jumps & alive).sum()].tolist()
    return max(fitting, key=lambda address: _likeness_to_a_room(play, address), default=None)


def _likeness_to_a_room(play: RandomPlay, address: int) -> tuple[bool, int]:
    """Prefer a byte that gets its first value back, unlike a count of doors, and then more values."""
    values = play.trace[:, :, address]
    comes_back = bool((play.changed[:, :, address] & (values[1:] == values[0])).any())
    count = len(np.unique(values))
    return comes_back, count if count <= play.change_counts[:, address].max() + 1 else 0


def find_score(play: RandomPlay, until: Integers) -> str | None:
    """Find the score's formula: a number that rises with play, and affects nothing but the picture."""
    first = FirstChanges.of(play, until)
    in_life = play.changed & (np.arange(STEPS)[:, None] < until)[..., None]
    events = in_life.sum(axis=(0, 1), dtype=np.int16)
    rises = (first.happens & (first.size > 0)).sum(axis=0)
    likely = (rises >= 2) & (rises == first.happens.sum(axis=0)) & (events < 0.15 * until.sum())
    candidates = [
        a
        for a in np.flatnonzero(likely & ~SPRITES).tolist()
        if first.depends_on_input(a) and _mostly_rises(play, a, in_life[:, :, a])
    ]
    numbers = []
    for address in sorted(candidates, key=lambda address: -events[address])[:_MAX_CANDIDATES]:
        scored = np.where(first.happens[:, address], first.step[:, address], STEPS)
        console, steps = int(scored.argmin()), min(STEPS, int(scored.min()) + _SHOWN_WITHIN_STEPS)
        plain, raised = play.replay(console, steps, [{}, {address: int(play.trace[0, 0, address]) + 1}])
        pixels = (play.branches.screen(0) != play.branches.screen(1)).any(axis=2)
        rows = np.flatnonzero(pixels.any(axis=1))
        displayed = 0 < pixels.sum() < 300 and rows[-1] - rows[0] < 32
        if displayed and raised[address] != plain[address] and ((plain != raised) & DATA).sum() <= 12:
            numbers.append(_whole_number(play, address, console, steps))
    # The one that changes most, but a single byte is more likely a count of coins.
    return max(numbers, key=lambda number: number[0] > 1)[1] if numbers else None


def find_items(play: RandomPlay, places: dict[str, Integers], until: Integers) -> tuple[int, int] | None:
    """Find a count of things collected, or left: its address, and 1 or -1 for the way that it goes.

    It goes one way only, as the player comes to new places. Counts of shots or of jumps do so anywhere.
    """
    alive = np.arange(STEPS)[:, None] < until - 1
    alive &= play.in_control[1:] & (play.tracked["cuts"][1:] == play.tracked["cuts"][0])
    changed = play.changed & alive[..., None]
    events, fresh = changed.sum(axis=(0, 1)), _in_new_places(places)
    likely = DATA & ~SPRITES & (changed.sum(axis=0).max(axis=0) >= 4) & ~play.changed[30:, IDLE].any(axis=0)
    for address in sorted(np.flatnonzero(likely).tolist(), key=lambda address: -events[address]):
        when, values = changed[:, :, address], play.trace[:, :, address]
        changes = wrapped(values[1:], values[:-1])[when]
        way = int(np.sign(np.median(changes)))
        counts = (changes * way > 0) & (changes * way <= MOST_ITEMS_A_STEP)
        if counts.mean() > 0.98 and fresh[when].mean() > max(0.7, 1.5 * fresh[alive].mean()):
            return address, way
    return None


def _in_new_places(places: dict[str, Integers]) -> Mask:
    """Return the steps that end in a square of 8 pixels which that console first entered just before."""
    fresh = np.zeros((STEPS, CONSOLES), np.bool_)
    squares = sum((values[1:] // 8 << 20 * axis for axis, values in enumerate(places.values())), fresh * 0)
    for console in range(CONSOLES):
        _, first, which = np.unique(squares[:, console], return_index=True, return_inverse=True)
        fresh[:, console] = np.arange(STEPS) - first[which] <= 1
    return fresh


def _mostly_rises(play: RandomPlay, address: int, when: NDArray[np.bool_]) -> bool:
    """Return whether a byte acts as a digit: it falls only when it carries into a neighbour."""
    falls = when & (play.trace[1:, :, address] < play.trace[:-1, :, address])
    carried = play.changed[:, :, address - 1] | play.changed[:, :, (address + 1) % RAM_BYTES]
    return bool((falls & ~carried).sum() <= 0.1 * when.sum() and falls.sum() <= 0.35 * when.sum())


def _whole_number(play: RandomPlay, address: int, console: int, steps: int) -> tuple[int, str]:
    """Return a number's length and formula.

    Fills neighbouring bytes with 9 or 255, and sees how far one more point carries.
    """
    zero = int(play.trace[0, 0, address])
    offset = f" - {zero}" if zero else ""
    for function, full in (("digits", zero + 9), ("bcd", 0x99), ("word", 0xFF)):
        for way in (-1, 1):
            spans = [range(address, address + way * n, way) for n in range(1, _MAX_DIGITS)]
            spans = [span for span in spans if 0 <= span.stop < RAM_BYTES]
            plain, *filled = play.replay(console, steps, [{}, *(dict.fromkeys(span, full) for span in spans)])
            length = 1
            for span, ram in zip(spans, filled, strict=True):
                if ram[span.stop] != int(plain[span.stop]) + 1 or ram[span[-1]] >= full:
                    break
                length += 1
            if length > 1:
                low = min(address, address + way * (length - 1))
                row = f"ram[0x{low:02X}:0x{low + length:02X}]{offset if function == 'digits' else ''}"
                in_order = (way > 0) == (function == "word")
                return length, f"{function}({row})" if in_order else f"{function}(reverse({row}))"
    return 1, cell(address) + offset
