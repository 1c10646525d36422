"""The search: return to a cell of the archive, explore from it with random buttons, keep what is new.

The method is the first phase of Go-Explore (Ecoffet et al., 2021).
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fctui.core.base.errors import InputError
from fctui.nes.emulators.consoles import Bytes, Mask
from fctui.nes.env.game_setup import Game
from fctui.nes.recordings import MAX_STEPS
from fctui.nes.search.archive import ROOT, Archive
from fctui.nes.search.buttons import RandomButtons
from fctui.nes.search.cells import CELL_PIXELS, Numbers, Tracker
from fctui.nes.settings import EnvSettings

CONSOLES = 64
"""It does not depend on the number of threads, and so neither does the result."""
LONGEST_EXPLORATION = 1024
EXPLORATION = np.dtype(
    [
        ("start", "<i8"),  # the position where it began
        ("cell", "<i8"),  # the row of its latest cell
        ("steps", "<i8"),
        ("length", "<i8"),  # of its whole path, in steps
        ("patience", "<i8"),  # the steps that it may take without finding a new cell
        ("left", "<i8"),  # those that remain; 0 once it has ended
    ]
)

SLICE_STEPS = 2048
"""Steps between two chances to stop."""

_ROUND_STEPS = 4
_PATIENCE = np.array([8, 8, 12, 12, 16, 16, 24, 64])
_KEPT_ENDINGS = 20_000
_LAST_STRETCH = 4 * CELL_PIXELS


@dataclass(frozen=True)
class Options:
    seed: int = 0
    memory_mb: int = 512
    """The archive's budget. Past it the least promising cells are forgotten."""
    warps: bool = False
    """Whether a way may go through states where the profile's `warp` holds."""
    laps: bool = True
    """Whether a way may go on after the game has sent the player back, as a maze does."""
    past: int | None = None
    """A position that counts as the goal too."""
    actions: tuple[int, ...] = ()
    """The button masks to keep to. By default: any direction, with A and B."""


@dataclass(frozen=True, eq=False)
class Attempt:
    """The buttons of each step from the search's snapshot, and where they lead."""

    buttons: Bytes
    position: int
    scene: int
    x: int
    y: int
    outcome: str
    """`clear`, `past`, or `stuck` for the furthest way of a search that has not reached its goal."""


class Cells(NamedTuple):
    position: Numbers
    scene: Numbers
    x: Numbers
    y: Numbers
    visits: Numbers
    deaths: Numbers
    """The explorations that died straight after this cell."""


class Search:
    """Searches from a snapshot for the goal: the profile's clear, or `options.past`."""

    def __init__(self, game: Game[EnvSettings], snapshot: bytes, options: Options = Options()) -> None:
        self.game, self.snapshot, self.options = game, snapshot, options
        self.tracker = Tracker(game, CONSOLES)
        if options.past is not None and not self.tracker.has_position:
            raise InputError(f"{game.profile.name} has no profile that tells places apart", "game")
        self.random = np.random.default_rng(options.seed)
        self.buttons = RandomButtons(CONSOLES, game.profile.progress, options.actions)
        self.archive = Archive(self.tracker.counters().shape[1])
        self.steps = self.deaths = 0
        self.found: list[Attempt] = []
        self.endings: deque[tuple[int, int, int, bool]] = deque(maxlen=_KEPT_ENDINGS)
        """Of the latest explorations, for the caller to take: start and end position, steps, and death."""
        self.explorations = np.zeros(CONSOLES, EXPLORATION)
        self.origins = [b""] * CONSOLES
        """For each console: the path of the cell where its exploration began."""
        self.pressed = np.zeros((CONSOLES, LONGEST_EXPLORATION), np.uint8)
        self._consoles = np.arange(CONSOLES)

        self.tracker.restart(snapshot)
        # The root has a key of its own, so that later states in its square are kept too.
        self._keep(self._consoles[:1], self.tracker.keys()[0], np.full(CONSOLES, np.iinfo(np.int64).min))

    @property
    def cell_count(self) -> int:
        return len(self.archive)

    @property
    def frontier(self) -> int:
        """The furthest position reached."""
        return max([self.furthest().position, *(attempt.position for attempt in self.found)])

    def run(self, steps: int) -> Attempt | None:
        """Explore for at least `steps` more steps, or until there is a new way to the goal, and return that.

        The ways found, and their order, do not depend on how the steps are divided between calls.
        """
        end = self.steps + steps
        while self.steps < end:
            self._begin_explorations()
            arrivals = self._round()
            while len(self.archive) > 2 and self.archive.nbytes > self.options.memory_mb << 20:
                self._make_room()
            for attempt in sorted(arrivals, key=lambda attempt: len(attempt.buttons)):
                if not any(np.array_equal(attempt.buttons, known.buttons) for known in self.found):
                    self.found.append(attempt)
                    return attempt
        return None

    def run_while_gaining(
        self, patience: int, keep_going: Callable[[], bool] = lambda: True
    ) -> Attempt | None:
        """Explore until there is a way to the goal, `patience` steps have got no further, or told to stop."""
        furthest, since = self.frontier, self.steps
        while (way := self.run(SLICE_STEPS)) is None:
            if self.frontier > furthest:
                furthest, since = self.frontier, self.steps
            if self.steps - since >= patience or not keep_going():
                break
        return way

    def ban(self, attempt: Attempt) -> None:
        """Forget the cells that were reached by way of the first half of this attempt."""
        first_half = attempt.buttons[: len(attempt.buttons) // 2].tobytes()
        paths = self.archive.paths
        self._forget([row for row in self.archive.rows().tolist() if paths[row].startswith(first_half)])

    def furthest(self) -> Attempt:
        row = self._furthest_row()
        position, scene, x, y = self.archive.table[["position", "scene", "x", "y"]][row].item()
        return Attempt(np.frombuffer(self.archive.paths[row], np.uint8), position, scene, x, y, "stuck")

    def cells(self) -> Cells:
        rows = self.archive.rows()
        return Cells(*(self.archive.table[name][rows] for name in Cells._fields))

    def obstacle(self) -> str:
        """Say what has kept the search from its goal so far."""
        profile, cells, end = self.game.profile, self.cells(), self.furthest().position
        if self.cell_count <= 2 and not self.deaths:
            return "the buttons change nothing that the search can see; the game may not have started"
        has_clear = {"clear", "world", "stage", "level"} & profile.file.values.keys()
        if self.options.past is None and not has_clear:
            return "nothing says when a level is cleared; set clear or level in the game's profile"
        if deaths := int(cells.deaths[cells.position >= end - _LAST_STRETCH].sum()):
            return f"no way past position {end:,} was found; explorations died there {deaths:,} times"
        return f"no way past position {end:,} was found; nothing kills there, so it is a wall or a dead end"

    def _begin_explorations(self) -> None:
        """Send each console that has finished to a cell."""
        explorations, archive = self.explorations, self.archive
        idle = np.flatnonzero(explorations["left"] <= 0)
        if not len(idle):
            return
        rows = archive.choose(len(idle), self.random)
        self.tracker.consoles.batch.restore(idle, archive.states, rows)
        self.tracker.set_counters(idle, archive.table["counters"][rows])
        self.buttons.restart(idle, archive.table["visits"][rows], self.random)
        patience = _PATIENCE[self.random.integers(0, len(_PATIENCE), len(idle))]
        explorations["patience"][idle] = explorations["left"][idle] = patience
        explorations["cell"][idle], explorations["steps"][idle] = rows, 0
        explorations["start"][idle] = archive.table["position"][rows]
        for console, row in zip(idle.tolist(), rows.tolist(), strict=True):
            self.origins[console] = archive.paths[row]
        explorations["length"][idle] = [len(archive.paths[row]) for row in rows.tolist()]

    def _round(self) -> list[Attempt]:
        """Step the consoles that are exploring a few times. Return the attempts that reach the goal."""
        explorations, tracker = self.explorations, self.tracker
        arrivals, ended = [], self._consoles[:0]
        buttons = self.buttons.next(self.random)
        for steps_to_come in reversed(range(_ROUND_STEPS)):
            running = explorations["left"] > 0
            tracker.begin_step(buttons, running)
            # What does not need this step's result is done while the other threads emulate.
            self.pressed[self._consoles, explorations["steps"] % LONGEST_EXPLORATION] = buttons
            self._count_endings(ended)
            if steps_to_come:
                buttons = self.buttons.next(self.random)
            tracker.end_step(running)
            arrivals += self._after_step(running)
            ended = np.flatnonzero(running & (explorations["left"] == 0))
        self._count_endings(ended)
        return arrivals

    def _after_step(self, running: Mask) -> list[Attempt]:
        """Keep the new cells and end explorations. Return the attempts of those that reach the goal."""
        explorations, tracker = self.explorations, self.tracker
        explorations["steps"] += running
        explorations["length"] += running
        self.steps += int(np.count_nonzero(running))

        allowed = running if self.options.warps else running & ~tracker.warped
        if not self.options.laps:
            allowed = allowed & (tracker.progress.lost_ground == 0)
        playing = tracker.reading["playing"]
        reached = tracker.reached & allowed
        if self.options.past is not None:
            reached |= allowed & playing & ~tracker.died & (tracker.progress.position >= self.options.past)
        alive = allowed & ~reached & ~tracker.died & (explorations["length"] < MAX_STEPS)

        # Waiting for the game, as between two scenes, takes no patience.
        explorations["left"] -= playing
        self._visit(alive & playing)
        explorations["left"] *= alive & (explorations["steps"] < LONGEST_EXPLORATION)
        return [self._attempt(console) for console in np.flatnonzero(reached).tolist()]

    def _count_endings(self, consoles: Numbers) -> None:
        ended, died, table = self.explorations[consoles], self.tracker.died[consoles], self.archive.table
        self.deaths += int(np.count_nonzero(died))
        np.add.at(table["deaths"], ended["cell"], died)
        columns = (ended["start"], table["position"][ended["cell"]], ended["steps"], died)
        self.endings.extend(zip(*(column.tolist() for column in columns), strict=True))

    def _visit(self, which: Mask) -> None:
        """Count these consoles' arrivals in their cells, and keep the states that the archive wants."""
        explorations, archive = self.explorations, self.archive
        regions, keys = self.tracker.keys()
        rows = archive.find(keys)
        lengths = explorations["length"]
        wanted = np.flatnonzero(which & archive.wants(rows, lengths))
        if len(wanted):
            longest_first = wanted[np.argsort(-lengths[wanted], kind="stable")]
            shortest_by_key = dict(zip(keys[longest_first].tolist(), longest_first.tolist(), strict=True))
            self._keep(np.array(list(shortest_by_key.values())), regions, keys)
            np.copyto(explorations["left"], explorations["patience"], where=which & (rows < 0))
            rows[wanted] = archive.find(keys[wanted])
        entered = which & (rows != explorations["cell"])
        np.add.at(archive.table["visits"], rows[entered], 1)
        np.copyto(explorations["cell"], rows, where=entered)

    def _keep(self, consoles: Numbers, regions: Numbers, keys: Numbers) -> None:
        """Make each console's state that of its cell. No two of them are in the same cell."""
        archive, tracker = self.archive, self.tracker
        rows = np.array([archive.put(keys.item(index), self._path(index)) for index in consoles.tolist()])
        tracker.consoles.batch.store(consoles, archive.states, rows)
        table, lengths = archive.table, self.explorations["length"][consoles]
        new = table["used"][rows] == 0
        table["soonest"][rows] = np.where(new, lengths, np.minimum(table["soonest"][rows], lengths))
        columns = {
            "key": keys,
            "region": regions,
            "steady": tracker.steady,
            "counters": tracker.counters(),
            **{name: tracker.reading[name] for name in ("scene", "x", "y")},
        }
        for name, values in columns.items():
            table[name][rows] = values[consoles]
        if tracker.has_position:
            table["progress"][rows] = tracker.reading["position"][consoles]
            table["position"][rows] = tracker.progress.position[consoles]
        else:  # the position is the number of discoveries that led here
            table["position"][rows[new]] = table["position"][self.explorations["cell"][consoles[new]]] + 1
        table["used"][rows] = 1

    def _path(self, console: int) -> bytes:
        return self.origins[console] + self.pressed[console, : self.explorations["steps"][console]].tobytes()

    def _attempt(self, console: int) -> Attempt:
        tracker = self.tracker
        scene, x, y = (tracker.reading[name].item(console) for name in ("scene", "x", "y"))
        position = tracker.progress.position.item(console)
        outcome = "clear" if tracker.reached[console] else "past"
        return Attempt(np.frombuffer(self._path(console), np.uint8), position, scene, x, y, outcome)

    def _furthest_row(self) -> int:
        rows = self.archive.rows()
        return int(rows[self.archive.table["position"][rows].argmax()])

    def _make_room(self) -> None:
        """Forget the least promising quarter of the cells."""
        rows = self.archive.rows()
        rows = rows[(rows != ROOT) & (rows != self._furthest_row())]
        by_weight = rows[np.argsort(self.archive.weights()[rows], kind="stable")]
        self._forget(by_weight[: len(rows) // 4 + 1].tolist())

    def _forget(self, rows: list[int]) -> None:
        self.archive.forget(rows)
        self.explorations["cell"], self.explorations["left"] = ROOT, 0
