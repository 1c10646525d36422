"""Shortens and smooths a route that clears a level.

Cutting steps out of a route spoils the timing of all that follows. So the level is searched again, along the
old route, by a weighted A* whose moves are short random runs of buttons. Its cost counts steps and changes of
buttons, and its estimate is the distance that is left along the old route.
"""

from collections import Counter, deque
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fctui.nes.emulators.consoles import Bytes, Mask
from fctui.nes.env.game_setup import Game
from fctui.nes.games.expressions import Reading
from fctui.nes.games.profile import DIRECTIONS
from fctui.nes.search.cells import CELL_PIXELS, Tracker
from fctui.nes.search.explorer import Options
from fctui.nes.settings import EnvSettings

Floats = NDArray[np.float64]

_PARENTS, _CHILDREN, _RUN_STEPS = 8, 4, 8
_CONSOLES = _PARENTS * _CHILDREN
_MAX_NODES = 2048
_PATIENCE = 16_000
"""Steps without coming nearer to the goal, after which the old route is kept."""
_CHANGE_CHANCE = 0.2
_CHANGE_COST = 0.5
_LOOK_AHEAD = 3
"""A node is judged as if it kept its speed for this many steps."""
_GREED = 2.0
"""The weight of the estimate."""
_NODE_PENALTY, _PLACE_PENALTY = 5.0, 4.0
"""Added for each expansion of a node, and of any node at its place, so that a dead end is soon left."""
_STRAY = 48
"""The distance across the route at which its square begins to count more than the distance itself."""
_NEAR = 24
"""Points of the route this close are neighbours, and a longer move in one step is a jump to another place."""
_SIDEWAYS = 0.25
"""The weight of distance across the direction of progress."""


def route_cost(buttons: Bytes) -> float:
    return len(buttons) + _CHANGE_COST * int(np.count_nonzero(buttons[1:] != buttons[:-1]))


def _alike_in_family(rows: Floats | Bytes) -> Mask:
    """Return, for each parent, whether all of its children have the same row."""
    families = rows.reshape(_PARENTS, _CHILDREN, -1)
    return np.asarray((families == families[:, :1]).all(axis=(1, 2)))


class _Guide:
    """Estimates the steps that are left from any point near a route."""

    def __init__(self, points: Floats) -> None:
        """`points` has a row for each step in play: along, across, and the values that must be equal."""
        self._points = points
        moves = np.minimum(np.abs(np.diff(points[:, :2], axis=0)), _NEAR) @ (1, _SIDEWAYS)
        self._left, self._directions = np.zeros((2, len(points)))
        for index in reversed(range(len(moves))):  # the shortest way, which skips the route's loops
            later = points[index + 1 :]
            gaps = np.abs(later - points[index])
            near = (gaps[:, :2] <= _NEAR).all(axis=1) & ~gaps[:, 2:].any(axis=1)
            lengths = np.where(near, gaps[:, :2] @ (1, _SIDEWAYS), np.inf)
            lengths[0] = moves[index]
            lengths += self._left[index + 1 :]
            self._left[index] = lengths.min()
            self._directions[index] = np.sign(later[lengths.argmin(), 0] - points[index, 0])
        self._speed = max(1.0, float(np.quantile(np.abs(np.diff(points[:, 0])), 0.9)))

    def estimate(self, points: Floats, speeds: Floats) -> tuple[Floats, NDArray[np.intp]]:
        """Return the steps left from each point, and the nearest point of the route."""
        along, across, *others = (
            np.abs(ours[:, None] - theirs) for ours, theirs in zip(points.T, self._points.T, strict=True)
        )
        off_route = along + _SIDEWAYS * across + along**2 / 32 + across**2 / _STRAY
        off_route[np.any(others, axis=0)] = np.inf
        lengths = self._left + off_route
        onwards = self._directions[lengths.argmin(axis=1)]
        left = lengths.min(axis=1) - _LOOK_AHEAD * onwards * speeds
        return left / self._speed, off_route.argmin(axis=1)


@dataclass
class _Node:
    snapshot: bytes
    buttons: Bytes
    cost: float
    steps_left: float
    waypoint: int
    place: tuple[float, ...]
    expansions: int = 0


class Shortening:
    """One pass over a route. `buttons` always clears, and is replaced only by a route that costs less."""

    def __init__(self, game: Game[EnvSettings], snapshot: bytes, buttons: Bytes, options: Options) -> None:
        self.buttons, self.steps = buttons, 0
        self._profile, self._warps = game.profile, options.warps
        self._rng = np.random.default_rng(options.seed)
        self._tracker = Tracker(game, _CONSOLES)
        self._nearest, self._last_gain = np.inf, 0
        self._expansions: Counter[tuple[float, ...]] = Counter()
        self._nodes: deque[_Node] = deque(maxlen=_MAX_NODES)
        self._tracker.restart(snapshot)
        points, self._step_of_waypoint = self._trace(Tracker(game, 1), snapshot)
        self.done = game.profile.progress not in DIRECTIONS or len(points) < 2
        if not self.done:
            self._guide = _Guide(points)
            self._common = np.argsort(-np.bincount(buttons, minlength=2), kind="stable")[:2].astype(np.uint8)
            steps_left = self._guide.estimate(points[:1], np.zeros(1))[0].item()
            self._nodes.append(_Node(snapshot, buttons[:0], 0, steps_left, 0, ()))

    def run(self, steps: int) -> int:
        """Go on for about `steps` more steps, or until the pass is done. Return how many it took."""
        before = self.steps
        while not self.done and self.steps < before + steps:
            self._expand()
            nearest = min(node.steps_left for node in self._nodes)
            if nearest < self._nearest - 1:
                self._nearest, self._last_gain = nearest, self.steps
            self.done = self.done or self.steps - self._last_gain > _PATIENCE
        return self.steps - before

    def _trace(self, tracker: Tracker, snapshot: bytes) -> tuple[Floats, list[int]]:
        """Play the old route. Return its points in play, and the step of each."""
        tracker.restart(snapshot)
        points, steps = [], []
        for step, held in enumerate(self.buttons.reshape(-1, 1)):
            if tracker.reading["playing"][0]:
                points.append(self._points(tracker.reading)[0])
                steps.append(step)
            tracker.step(held, np.ones(1, np.bool_))
        self.steps += len(self.buttons)
        return np.array(points), steps

    def _points(self, reading: Reading) -> Floats:
        axes = ("x", "y") if self._profile.progress in ("left", "right") else ("y", "x")
        extras = (formula(reading) for formula in self._profile.search.cell)
        return np.stack([*(reading[name] for name in (*axes, "scene")), *extras], axis=1, dtype=np.float64)

    def _priority(self, node: _Node) -> float:
        penalty = _NODE_PENALTY * node.expansions + _PLACE_PENALTY * self._expansions.get(node.place, 0)
        return node.cost + _GREED * node.steps_left + penalty

    def _expand(self) -> None:
        best_by_place: dict[tuple[float, ...], _Node] = {}
        for node in sorted(self._nodes, key=self._priority):
            best_by_place.setdefault(node.place, node)
            if len(best_by_place) == _PARENTS:
                break
        best = list(best_by_place.values())
        for node in best:
            node.expansions += 1
            self._expansions[node.place] += 1
        parents = [best[index // _CHILDREN % len(best)] for index in range(_CONSOLES)]
        runs = self._random_runs(parents)
        tracker = self._tracker
        for index, parent in enumerate(parents):
            tracker.consoles.load(index, parent.snapshot)

        alive = np.ones(_CONSOLES, np.bool_)
        for step in range(_RUN_STEPS):
            if step == _RUN_STEPS - 1:
                before = self._points(tracker.reading)
            tracker.step(runs[:, step], alive)
            self.steps += int(np.count_nonzero(alive))
            if not self._warps:
                alive &= ~tracker.warped
            for index in np.flatnonzero(alive & tracker.reached).tolist():
                self._offer(np.concatenate([parents[index].buttons, runs[index, : step + 1]]))
            alive &= ~(tracker.reached | tracker.died)
        self._add_nodes(parents, runs, before, alive)

    def _random_runs(self, parents: list[_Node]) -> Bytes:
        """Draw the buttons to try from each parent.

        Most runs switch now and then between the old route's two commonest combinations. Some go over to
        what it pressed nearby, as at a pipe, and more of them do at a place that has been tried often.
        """
        rng, shape = self._rng, (len(parents), _RUN_STEPS)
        held_second = np.array([[self._common.item(1) in node.buttons[-1:].tolist()] for node in parents])
        switches = np.cumsum(rng.random(shape) < _CHANGE_CHANCE, axis=1)
        common = self._common[(held_second + switches) % 2]

        old_steps = np.array([self._step_of_waypoint[node.waypoint] for node in parents])
        old_steps += rng.integers(-_RUN_STEPS, _RUN_STEPS // 2, len(parents))
        nearby = self.buttons.take(old_steps[:, None] + np.arange(_RUN_STEPS), mode="clip")
        tries = np.array([self._expansions[node.place] for node in parents])
        imitates = rng.random(len(parents)) < np.minimum(0.1 + tries / 8, 0.75)
        first = rng.integers(-_RUN_STEPS // 2, _RUN_STEPS, (len(parents), 1))
        runs: Bytes = np.where(imitates[:, None] & (np.arange(_RUN_STEPS) >= first), nearby, common)
        return runs

    def _offer(self, buttons: Bytes) -> None:
        self.done = True
        if len(buttons) <= len(self.buttons) and route_cost(buttons) < route_cost(self.buttons):
            self.buttons = buttons

    def _add_nodes(self, parents: list[_Node], runs: Bytes, before: Floats, alive: Mask) -> None:
        """Keep the states at the end of the runs. `before` has their points of one step earlier."""
        reading = self._tracker.reading
        points = self._points(reading)
        speeds = np.clip(points[:, 0] - before[:, 0], -_NEAR, _NEAR)
        steps_left, waypoints = self._guide.estimate(points, speeds)
        playing, consoles = reading["playing"], self._tracker.consoles
        places = np.column_stack([points[:, :2] // CELL_PIXELS, points[:, 2:]]).tolist()
        no_control = _alike_in_family(points) & ~_alike_in_family(runs)
        waiting = no_control | ~playing.reshape(_PARENTS, _CHILDREN).any(axis=1)
        for first, must_wait in zip(range(0, _CONSOLES, _CHILDREN), waiting.tolist(), strict=True):
            parent = parents[first]
            parent_cost = route_cost(parent.buttons)
            children = [index for index in range(first, first + _CHILDREN) if alive[index]]
            if must_wait:
                children = sorted(children, key=lambda child: route_cost(runs[child]))[:1]
            for index in children:
                buttons = np.concatenate([parent.buttons, runs[index]])
                node = replace(parent, snapshot=consoles.save(index), buttons=buttons, expansions=0)
                if must_wait:  # as in a pipe: it costs nothing, and is a new place each time
                    node.place = (*parent.place[:2], len(buttons))
                else:
                    node.cost += route_cost(buttons) - parent_cost
                    node.place = tuple(places[index])
                    if playing[index]:  # between two scenes the position means nothing
                        node.steps_left, node.waypoint = steps_left.item(index), waypoints.item(index)
                if node.steps_left < np.inf:
                    self._nodes.append(node)
