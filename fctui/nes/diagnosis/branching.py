"""Branches from a failed episode, to find its last chance and the buttons that a way past needs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fctui.nes.diagnosis.episodes import Trace
from fctui.nes.env.game_setup import Game
from fctui.nes.search.buttons import RandomButtons, extensions, without_menu_buttons
from fctui.nes.search.cells import Tracker
from fctui.nes.search.explorer import CONSOLES, Attempt, Options, Search
from fctui.nes.settings import Settings

MARGIN = 192
"""How far past the failure a way must get, so that a fall beyond a pit's edge does not count."""
_STEPS_BACK = ((12, 10_000), (60, 10_000), (160, 15_000), (1 << 30, 40_000))
"""How long before the failure each search begins, and its patience."""
_PATIENCE = 12_000
_NARROWING_SEARCHES = 2
_LONGEST_FALL, _SURVIVAL_STEPS, _SURVIVAL_ROUNDS = 48, 16, 3


@dataclass(frozen=True)
class Way:
    """A way past the failure, which leaves the episode after `step`."""

    step: int
    attempt: Attempt


class Branching:
    def __init__(self, game: Game[Settings], trace: Trace, *, died: bool, sent_back: bool = False) -> None:
        """`trace` needs its snapshots. Unless it `died`, it failed where it first got furthest."""
        self._game, self.trace, self.died = game, trace, died
        self._sent_back = sent_back
        positions = [moment.position for moment in trace.moments]
        self.failure = len(positions) - 1 if died else positions.index(max(positions))
        self.own_actions = list(without_menu_buttons(game.actions))
        self.too_late: int | None = None
        """The earliest step from which `way_past` found nothing with the run's actions."""
        self.steps = 0
        """How many steps all tests have played."""

    def way_past(self) -> Way | None:
        """Search with the run's actions, from ever further back."""
        for step, patience in self._starts():
            if way := self._search(step, self.own_actions, patience):
                return way
            self.too_late = step
        return None

    def latest_way(self, way: Way) -> Way:
        """Narrow the stretch between the start of a way past and `too_late`."""
        for _ in range(_NARROWING_SEARCHES):
            if self.too_late is None or (step := self._in_play((way.step + self.too_late) // 2)) <= way.step:
                break
            if later := self._search(step, self.own_actions, _PATIENCE):
                way = later
            else:
                self.too_late = step
        return way

    def way_with_more_actions(self) -> tuple[Way, int, list[int]] | None:
        """Return a way, the one button that it takes (0 for several), and the actions to add for it."""
        for step, patience in self._starts():
            if way := self._search(step, (), patience):
                for button, more in extensions(self.own_actions, way.attempt.buttons):
                    if with_button := self._search(step, [*self.own_actions, *more], patience):
                        return with_button, button, more
                return way, 0, sorted(set(way.attempt.buttons.tolist()) - set(self.own_actions))
        return None

    def way_to_the_end(self) -> Way | None:
        step = self._in_play(self.failure - _STEPS_BACK[0][0])
        return self._search(step, self.own_actions, _PATIENCE, to_the_end=True)

    def last_chance(self) -> int:
        """Return the last step after which some of many random buttons outlive the episode's death."""
        tracker, random = Tracker(self._game, CONSOLES), np.random.default_rng(0)
        buttons = RandomButtons(CONSOLES, self._game.profile.progress, tuple(self.own_actions))

        def survives(step: int) -> bool:
            tracker.restart(self.trace.moments[step].snapshot)
            buttons.restart(np.arange(CONSOLES), np.full(CONSOLES, 1 << 20), random)
            alive = np.ones(CONSOLES, np.bool_)
            for _ in range(self.failure - step + _SURVIVAL_STEPS):
                self.steps += int(alive.sum())
                tracker.step(buttons.next(random), alive)
                alive &= ~tracker.died
            return bool(alive.any())

        safe, lost = max(0, self.failure - _LONGEST_FALL), self.failure
        while lost - safe > 1:
            step = (safe + lost) // 2
            safe, lost = (
                (step, lost) if any(survives(step) for _ in range(_SURVIVAL_ROUNDS)) else (safe, step)
            )
        return safe

    def _starts(self) -> list[tuple[int, int]]:
        return list({self._in_play(self.failure - back): patience for back, patience in _STEPS_BACK}.items())

    def _in_play(self, step: int) -> int:
        """Return the last step up to `step` in which the player is in control."""
        return next((each for each in range(step, 0, -1) if self.trace.moments[each].playing), 0)

    def _search(
        self, step: int, actions: Sequence[int], patience: int, to_the_end: bool = False
    ) -> Way | None:
        moment = self.trace.moments[step]
        goal = None if to_the_end else self.trace.furthest + MARGIN - moment.position + moment.measure
        search = Search(
            self._game, moment.snapshot, Options(laps=not self._sent_back, past=goal, actions=tuple(actions))
        )
        attempt = search.run_while_gaining(patience)
        self.steps += search.steps
        return Way(step, attempt) if attempt else None
