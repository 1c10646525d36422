"""The random buttons with which a search explores."""

from collections.abc import Iterator, Sequence

import numpy as np

from fctui.nes.actions import DOWN, LEFT, RIGHT, SELECT, START, UP, A, B
from fctui.nes.emulators.consoles import Bytes
from fctui.nes.search.cells import Numbers

_FORWARD = {"right": RIGHT, "left": LEFT, "up": UP, "down": DOWN}
_DIRECTIONS = (0, LEFT, RIGHT, UP, DOWN)
_ANY_DIRECTION = (*_DIRECTIONS * 5, LEFT, RIGHT, DOWN, LEFT | UP, LEFT | DOWN, RIGHT | UP, RIGHT | DOWN)
_DRAWS = len(_ANY_DIRECTION)
_HOLD_STEPS = np.array(
    [
        [[2, 3, 4, 8], [2, 3, 5, 8], [3, 12, 40, 40]],
        [[3, 6, 12, 40], [2, 3, 5, 8], [12, 40, 40, 40]],
    ]
)
"""By style, for the D-pad, A and B: mean times between two draws, of which an exploration takes one."""
_CONTROLS = np.arange(3).reshape(3, 1)
_FAMILIAR_VISITS = 20
_LEAST_FORWARD_SHARE = 0.35
_OPPOSITE = {A: 0, B: 0, DOWN: UP, LEFT: RIGHT, RIGHT: LEFT, UP: DOWN}
"""The buttons that an action set may lack, in the order in which they are tried."""


def without_menu_buttons(actions: Sequence[int]) -> tuple[int, ...]:
    """Return the actions that a search may use: Start and Select would only pause the game."""
    return tuple(action for action in actions if not action & (START | SELECT)) or (0,)


def extensions(actions: Sequence[int], way: Bytes) -> Iterator[tuple[int, list[int]]]:
    """Yield each button that a way presses and the actions lack, with the new actions that would give it.

    A direction comes alone first, as every added action slows learning, and then with each action.
    """
    lacking = int(np.bitwise_or.reduce(way)) & ~int(np.bitwise_or.reduce(actions))
    for button, opposite in _OPPOSITE.items():
        if button & lacking:
            if opposite:
                yield button, [button]
            combined = (action | button for action in (0, *actions) if not action & opposite)
            yield button, list(dict.fromkeys(combined))


def nearest_actions(actions: tuple[int, ...]) -> Numbers:
    """Return, for each of the 256 combinations of buttons, the index of the action that differs least."""
    differences = np.arange(256, dtype=np.uint8)[:, None] ^ np.array(actions, np.uint8)
    nearest: Numbers = np.unpackbits(differences[..., None], axis=-1).sum(axis=-1).argmin(axis=1)
    return nearest


class RandomButtons:
    """Holds the D-pad, A and B, each for its own random time.

    An exploration has one of two styles. Style 1 mostly holds the direction of progress, and is usual from
    a new cell. Style 0 takes any direction, and is usual from a cell that has been visited often.
    """

    def __init__(self, count: int, progress: str, actions: tuple[int, ...]) -> None:
        """With `actions`, each combination is replaced by the most similar of those."""
        forward: tuple[int, ...] = _ANY_DIRECTION
        if progress in _FORWARD:
            forward = (*_DIRECTIONS, *[_FORWARD[progress]] * 11)
        styles = ((_ANY_DIRECTION, (A, 0), (B, 0)), (forward, (A, 0), (B, B, B, 0)))
        self._choices = np.array([[np.resize(row, _DRAWS) for row in style] for style in styles])
        allowed = actions or tuple(range(256))
        self._nearest = np.array(allowed, np.uint8)[nearest_actions(allowed)]
        self.state = np.zeros((3, 3, count), np.int64)
        """For each control and console: what is held, the mean time between draws, and the style."""

    def restart(self, consoles: Numbers, visits: Numbers, random: np.random.Generator) -> None:
        """Begin explorations from cells with these numbers of visits."""
        forward_share = np.maximum(1 - visits / _FAMILIAR_VISITS, _LEAST_FORWARD_SHARE)
        style = (random.random(len(consoles)) < forward_share).astype(np.int64)
        draws = random.integers(0, _DRAWS, (2, 3, len(consoles)))
        self.state[0][:, consoles] = self._choices[style, _CONTROLS, draws[0]]
        self.state[1][:, consoles] = _HOLD_STEPS[style, _CONTROLS, draws[1] % _HOLD_STEPS.shape[-1]]
        self.state[2][:, consoles] = style

    def next(self, random: np.random.Generator) -> Bytes:
        held, hold_steps, style = self.state
        change, choice = random.random((2, *held.shape))
        drawn = self._choices[style, _CONTROLS, (choice * _DRAWS).astype(np.int64)]
        np.copyto(held, drawn, where=change * hold_steps < 1)
        buttons: Bytes = self._nearest[held[0] | held[1] | held[2]]
        return buttons
