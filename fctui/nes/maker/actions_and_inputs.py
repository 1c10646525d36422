"""Choosing an agent's actions and RAM inputs: the buttons that have an effect, and the informative bytes."""

import numpy as np

from fctui.nes.actions import DOWN, LEFT, RIGHT, UP, A, B, button_names
from fctui.nes.emulators.consoles import Bytes
from fctui.nes.games.schema import TilesTable
from fctui.nes.maker.experiments import DATA, IDLE, STEPS, Integers, RandomPlay, wrapped

MAX_CELLS = 96

_BUTTONS = (LEFT, RIGHT, UP, DOWN, A, B)
_SAMPLES = 3000


def find_actions(play: RandomPlay, until: Integers) -> list[str]:
    """Return the buttons that each change the picture in their own way, and useful combinations of them."""
    held = [way | button for way in (0, RIGHT) for button in (0, *_BUTTONS)]
    pictures: list[list[bytes]] = [[] for _ in held]
    # A button may do nothing at first, so two moments are from late in the longest lives.
    playing = play.in_control & (np.arange(STEPS + 1)[:, None] < until * 2 // 3)
    latest = STEPS - playing[::-1].argmax(axis=0)
    late = [
        (console, latest.item(console))
        for console in np.argsort(-latest[:IDLE])[:2]
        if playing[:, console].any()
    ]
    for console, steps in ((0, 0), (1, 10), (2, 25), *late):
        play.branches.fork(play.moment(console, steps), len(held))
        for frames in (10, 30):
            play.branches.run(held, frames, draw=True)
            for index, seen in enumerate(pictures):
                seen.append(play.branches.screen(index).tobytes())
    effects = {button: pictures[n] + pictures[n + len(held) // 2] for n, button in enumerate((0, *_BUTTONS))}
    useful: list[int] = []
    for button in _BUTTONS:
        if all(effects[button] != effects[other] for other in (0, *useful)):
            useful.append(button)
    sideways = [button for button in useful if button in (LEFT, RIGHT)]
    half = len(held) // 2
    # With some buttons the player stands still, whatever else is held.
    combine = [b for b in useful if b in (A, B) and pictures[held.index(b)] != pictures[half + held.index(b)]]
    pairs = [button | way for button in combine for way in sideways]
    run_and_jump = [A | B | RIGHT] if len(combine) == 2 and RIGHT in useful else []
    return [button_names(buttons) for buttons in (0, *useful, *pairs, *run_and_jump)]


def find_ram_inputs(play: RandomPlay, until: Integers) -> TilesTable | None:
    """Choose the bytes to observe: those that change smoothly or seldom, unlike random numbers.

    Of bytes that move together, only one is kept.
    """
    steps, consoles = np.nonzero(np.arange(STEPS)[:, None] < until)
    chosen = np.random.default_rng(0).permutation(len(steps))[:_SAMPLES]
    before, now = (play.trace[steps[chosen] + later, consoles[chosen]] for later in (0, 1))
    moves = np.abs(wrapped(now, before))
    unusual = (now != np.median(now, axis=0)).mean(axis=0)
    addresses = np.flatnonzero(DATA & (unusual > 0.02) & ((moves > 24).mean(axis=0) < 0.15))
    plain = now[:, addresses].astype(np.float32)
    signed = now[:, addresses].view(np.int8).astype(np.float32)
    values = np.where(np.ptp(signed, axis=0) < np.ptp(plain, axis=0) / 2, signed, plain)
    standard = (values - values.mean(axis=0)) / values.std(axis=0)
    alike = np.abs(standard.T @ standard) > 0.99 * len(values)
    kept: list[int] = []
    for column in np.argsort(-(moves[:, addresses] > 0).mean(axis=0).round(1), kind="stable").tolist():
        if len(kept) < MAX_CELLS and not alike[column, kept].any():
            kept.append(column)
    cells = [(int(addresses[c]), int(values[:, c].min()), int(values[:, c].max())) for c in sorted(kept)]
    speeds = [
        f"signed16(word(ram[0x{address - 1:02X}:0x{address + 1:02X}])) / {128 * max(-low, high + 1)}"
        for address, low, high in cells
        if address and -16 <= low < 0 and _has_fraction(before, now, address)
    ]
    return TilesTable(features=speeds, cells=cells) if cells else None


def _has_fraction(before: Bytes, now: Bytes, address: int) -> bool:
    """Return whether the byte before this one is its fraction. A speed's whole part alone is too coarse."""
    whole = wrapped(now[:, address], before[:, address])
    fraction = now[:, address - 1].astype(np.int64) - before[:, address - 1]
    moves = np.abs(whole * 256 + fraction)[np.abs(whole) == 1]
    return len(moves) >= 10 and bool(np.median(moves) < 128)
