"""Finding the inputs that lead from power-on through a game's menus into play.

A menu is a screen from which a press leads to another screen. Play is a screen that no press leaves, and
where the picture depends on the buttons, best of all on how long a direction is held.
"""

from dataclasses import dataclass

import numpy as np

from fctui.nes.actions import DOWN, LEFT, RIGHT, SELECT, START, UP, A, B
from fctui.nes.emulators.branches import Branches
from fctui.nes.emulators.consoles import Bytes
from fctui.nes.env.batch import MAX_IDLE_FRAMES
from fctui.nes.env.startup import Inputs, is_steered, joined
from fctui.nes.maker.verdicts import RECORD_THE_START, Verdict
from fctui.nes.roms.ines import Rom

_TAP, _LOOK = 6, 20
_EXIT_FRAMES = 200
"""How long a menu may take to fade out."""
_PRESSES: tuple[tuple[int, ...], ...] = ((START,), (A,), (B,))
_SEQUENCES = (
    *((first, START) for first in (A, START, SELECT)),
    (A, A, START),
    *((*moves, last) for moves in ((UP,), (DOWN,), (DOWN,) * 2, (DOWN,) * 3) for last in (START, A)),
)
_BUTTONS = (0, LEFT, RIGHT, UP, DOWN, A, B)
_ESCAPES = (*_BUTTONS, LEFT | A, RIGHT | A, LEFT | B, RIGHT | B)
_NUDGES = (START, A, A, START, A, A)
_ALL_PRESSES_AT = 140
"""Frames on one screen, by when a menu has come to rest."""
_PATIENCE = 300
"""Frames on one screen before buttons are tried that change little, as in a dialogue."""
_MAX_LOOKS, _LOOKS_PAST_A_DEAD_END = 240, 45
_SETTLE_FRAMES = 60
_SURVIVAL_FRAMES = 70
_ANOTHER_SCREEN = 0.4
_FEW_TILES = 20

_PAST_THE_DOOM = Verdict(
    "doomed_start", "the first moment of play is lost whatever is pressed, so episodes begin later"
)
_DOOMED = Verdict(
    "doomed_start", "the start is lost within two seconds, whatever is pressed", RECORD_THE_START
)
_MAYBE_A_MENU = Verdict(
    "menu", "the D-pad steers nothing at the start, so it may be a menu", f"if it is, {RECORD_THE_START}"
)
_NO_WAY_IN = Verdict("menu", "no way through the menus was found", RECORD_THE_START)


@dataclass(frozen=True)
class Moment:
    inputs: Inputs
    """From power-on."""
    snapshot: bytes
    tiles: Bytes
    """The nametables."""


class StartFinder:
    def __init__(self, rom: Rom, timing: str) -> None:
        self.branches = Branches(rom, timing, 16)
        self._tracking = Branches(rom, timing, 1, tracked=True)
        self._power_on = Moment((), self.branches.save(), self._tiles(0))

    def find(self) -> tuple[Inputs, Verdict | None]:
        """Return the inputs, and what there is to say about them."""
        now = self.after(self._power_on, (0, _LOOK))
        menus: list[Bytes] = []
        screen, waited, nudges, looks_left = now.tiles, 0, 0, _MAX_LOOKS
        responsive: Moment | None = None  # the first such moment on this screen
        dead_end: Moment | None = None  # where the pad has an effect, and no press leads on
        doomed: Moment | None = None
        tried_start = False
        while (looks_left := looks_left - 1) > 0:
            if is_another_screen(now.tiles, screen):
                screen, waited, responsive, tried_start = now.tiles, 0, None, False
            steered = self.is_steered(now)
            if responsive is None and waited < _PATIENCE * 2 and self.responds(now):
                responsive = now
            # Looking for a way out is slow. In play only START is tried, as a jump could lead to a death.
            if steered or waited in (40, _ALL_PRESSES_AT) or waited % 400 == 280:
                presses = _PRESSES[:1] if steered else _PRESSES
                if responsive and not steered and waited == _ALL_PRESSES_AT:
                    presses += _SEQUENCES
                if way_out := self._way_out(now, presses, menus):
                    menus.append(now.tiles)
                    now = way_out
                    continue
                if steered:
                    if not self._is_doomed(now):
                        return self._settled(now), _PAST_THE_DOOM if doomed else None
                    doomed, now = doomed or now, self.after(now, (0, MAX_IDLE_FRAMES + _SURVIVAL_FRAMES))
                    responsive = None
                    continue
                if not (tried_start or dead_end) and (begun := self._begun_by_start(now)):
                    now, waited, responsive, tried_start = begun, 0, None, True
                    continue
                if responsive and dead_end is None and waited >= _ALL_PRESSES_AT:
                    dead_end, looks_left = responsive, _LOOKS_PAST_A_DEAD_END
            if waited >= _PATIENCE and waited % 40 == 0:
                now = self.after(now, (_NUDGES[nudges % len(_NUDGES)], _TAP))
                nudges += 1
            now, waited = self.after(now, (0, _LOOK)), waited + _LOOK
        if doomed:
            return self._settled(doomed), _DOOMED
        if dead_end := dead_end or responsive:
            return self._settled(dead_end), _MAYBE_A_MENU
        return ((0, 120), (START, _TAP), (0, 30)), _NO_WAY_IN

    def _is_doomed(self, now: Moment) -> bool:
        """Return whether the pad soon does nothing, whatever is held, after an episode's idle frames."""
        self.branches.fork(now.snapshot, len(_ESCAPES))
        self.branches.run(0, MAX_IDLE_FRAMES)
        self.branches.run(_ESCAPES, _SURVIVAL_FRAMES)
        ends = [Moment((), self.branches.save(index), now.tiles) for index in range(len(_ESCAPES))]
        return not any(map(self.responds, ends))

    def _begun_by_start(self, now: Moment) -> Moment | None:
        """Return the moment after START, if that begins a game on the title's own screen, and is no pause."""
        self.branches.fork(now.snapshot, 2)
        self.branches.run([0, START], _TAP)
        self.branches.run(0, _LOOK, draw=True)
        if np.array_equal(self.branches.screen(0), self.branches.screen(1)):
            return None
        begun = self.after(now, (START, _TAP), (0, 2))
        return begun if any(self.responds(self.after(begun, (0, wait))) for wait in (10, 100)) else None

    def _settled(self, now: Moment) -> Inputs:
        """Add the wait until the picture has faded in and, if it can, the tracker has found the player."""
        console = self._tracking
        console.batch.power_on(0)
        for buttons, frames in now.inputs:
            console.run(buttons, frames)
        contrasts, found = [], []
        for _ in range(_SETTLE_FRAMES // 2):
            console.run(0, 2, draw=True)
            contrasts.append(console.screen(0)[::3, ::3].std(axis=(0, 1)).sum())
            found.append(console.tracked["missing_frames"][0] == console.tracked["ignored_frames"][0] == 0)
        clear = np.array(contrasts) >= 0.85 * np.median(contrasts[-15:])
        ready = clear & found if (clear & found).any() else clear
        return joined((*now.inputs, (0, 2 * (1 + int(ready.argmax())))))

    def after(self, moment: Moment, *inputs: tuple[int, int]) -> Moment:
        self.branches.fork(moment.snapshot, 1)
        for buttons, frames in inputs:
            self.branches.run(buttons, frames)
        return Moment((*moment.inputs, *inputs), self.branches.save(), self._tiles(0))

    def is_steered(self, moment: Moment) -> bool:
        return is_steered(self.branches, moment.snapshot)

    def responds(self, moment: Moment) -> bool:
        """Return whether any button but START changes the picture."""
        self.branches.fork(moment.snapshot, len(_BUTTONS))
        for buttons in (0, _BUTTONS, 0):
            self.branches.run(buttons, 12, draw=True)
            if len({self.branches.screen(index).tobytes() for index in range(len(_BUTTONS))}) > 1:
                return True
        return False

    def _way_out(
        self, now: Moment, presses: tuple[tuple[int, ...], ...], menus: list[Bytes]
    ) -> Moment | None:
        """Return the first moment of the next screen, if a press leads to one and waiting does not."""
        branches, count = self.branches, len(presses)
        branches.fork(now.snapshot, count + 1)
        seen = []
        for look in range(_EXIT_FRAMES // _LOOK + max(map(len, presses)) - 1):
            branches.run([*(taps[look] if look < len(taps) else 0 for taps in presses), 0], _TAP)
            branches.run(0, _LOOK - _TAP)
            seen.append([self._tiles(index) for index in range(count + 1)])
        ends = [branches.save(index) for index in range(count)]
        for index, taps in enumerate(presses):
            left = [all(is_another_screen(t[index], other) for other in (now.tiles, t[-1])) for t in seen]
            last = seen[-1][index]
            if not (any(left) and all(is_another_screen(last, menu) for menu in (now.tiles, *menus))):
                continue
            # A pause screen or a page of credits gives way to the screen that it came from.
            again = self.after(Moment((), ends[index], last), (taps[-1], _TAP), (0, _EXIT_FRAMES // 2))
            if is_another_screen(again.tiles, now.tiles):
                tapped = [step for button in taps for step in ((button, _TAP), (0, _LOOK - _TAP))]
                return self.after(now, *tapped, (0, _LOOK * max(0, left.index(True) + 1 - len(taps))))
        return None

    def _tiles(self, index: int) -> Bytes:
        nametables = np.frombuffer(self.branches.batch.peek_ppu(index, 0x2000, 0x1000), np.uint8)
        return nametables.reshape(4, -1)[:, :960]  # without their attribute bytes


def is_another_screen(tiles: Bytes, other: Bytes) -> bool:
    """Return whether much of what two sets of nametables show, apart from their backgrounds, differs."""
    for ours, theirs in zip(tiles, other, strict=True):
        changed = np.count_nonzero(ours != theirs)
        if changed < _FEW_TILES:
            continue
        shown = np.count_nonzero(
            (ours != np.bincount(ours).argmax()) | (theirs != np.bincount(theirs).argmax())
        )
        if changed >= _ANOTHER_SCREEN * shown:
            return True
    return False
