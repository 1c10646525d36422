"""Guides the episodes of a batch of consoles along the routes that a run has."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from fctui.nes.emulators.consoles import Mask
from fctui.nes.env.batch import BatchEnv, RestartPoint, Step
from fctui.nes.env.progress import Numbers
from fctui.nes.games.profile import DIRECTIONS
from fctui.nes.guidance.dead_ends import DeadEnds, Whereabouts
from fctui.nes.guidance.rewards import RouteRewards
from fctui.nes.guidance.trace import IMITATED_STEPS, Trace
from fctui.nes.restarts.curriculum import Curriculum, Restarter
from fctui.nes.restarts.sources import EndedEpisode

EPISODE_STEPS, STUCK_STEPS = 36, 32
"""In a level that has a route, a restart episode ends after this many steps, once it advances or is stuck."""
LONG_SHARE, LONG_EPISODE_STEPS = 0.15, 180
"""Some go on for longer, and so meet later enemies with another timing than the route's."""
FAMILIAR_PIXELS = 256
"""The agent soon knows what follows a restart point by heart, so this much counts for no hotspot's rate."""
IMITATION_SHARE = 0.5
"""The share of episodes that first follow the route, at a point from which the agent always fails."""
LEAST_ANNEALING = 0.1
ANNEALING_STEPS = 200_000, 1_800_000, 3_500_000
"""Steps for each level at which a limit on the annealing begins to fall, is lowest, and starts over."""
HOPELESS_RATE, HOPELESS_POINTS = 0.85, 3
TRIES = 3
"""Failures in a row after which a restart point that is on no route is dropped, as it may be hopeless."""
_NO_LIMIT = 1 << 62


class Guidance:
    """The routes of a run and what has been learnt about them, shared by all consoles."""

    def __init__(self, curriculum: Curriculum) -> None:
        self.curriculum, self.dead_ends = curriculum, DeadEnds()
        self.steps = 0
        """Guided steps in this attempt. A resume counts from 0, so it begins at the full learning rate."""
        self.actions: dict[RestartPoint, Numbers] = {}
        """What its route does next, for each restart point on one."""
        self.latest: dict[int, Trace] = {}
        """Each level's newest route."""
        self.failures = WeakKeyDictionary[RestartPoint, int]()
        """How often in a row each other restart point has failed."""

    @property
    def annealing(self) -> float:
        """The factor of the learning rate and the entropy weight with --guided: the recent failure rate.

        At their full size, a policy that mostly clears keeps making new mistakes. In a long level those can
        prevent every clear, so the factor also falls with the steps.
        """
        rates, (*falling, period) = self.curriculum.level_failure_rates, ANNEALING_STEPS
        limit = np.interp(self.steps / len(rates) % period, falling, (1, LEAST_ANNEALING))
        return max(LEAST_ANNEALING, min(float(rates.mean()), float(limit)))

    def add(self, trace: Trace) -> None:
        if trace.clears:
            self.dead_ends.cleared.add(trace.level)
        self.latest[trace.level] = trace
        self.dead_ends.add_route(trace.level, trace.cells, trace.scenes, trace.positions, trace.passages)
        for point, actions in trace.starts:
            self.actions[point] = actions
            self.curriculum.add_route_point(point)

    def needs_another_route(self, level: int) -> bool:
        """Return whether the level is rarely cleared, and a stretch of its newest route always fails."""
        rates = self.curriculum.routes[level].points
        hopeless = sum(rates[start.point] > HOPELESS_RATE for start in self.latest[level].starts)
        return hopeless >= HOPELESS_POINTS and self.curriculum.level_failure_rates[level] > HOPELESS_RATE


class Guide(Restarter):
    """A `Restarter` that also steers and ends episodes. Until the run has a route, it does nothing more."""

    def __init__(self, batch: BatchEnv, guidance: Guidance) -> None:
        super().__init__(batch, guidance.curriculum)
        self._guidance, self._consoles = guidance, np.arange(batch.count)
        self._scripts = np.full((batch.count, IMITATED_STEPS + 1), -1)
        """The action to take in each step of the episode, or -1 for the policy's. The last is always -1."""
        self._step_limits = np.full(batch.count, _NO_LIMIT)
        self._where = Whereabouts(batch, guidance.dead_ends)
        self._rewards = RouteRewards(batch, guidance.dead_ends)
        self._lost, self._survived = np.zeros((2, batch.count), np.bool_)

    def imitate(self, actions: Numbers) -> Mask | bool:
        """Replace the actions of the consoles that follow a route, and return which those are."""
        if not self._guidance.actions:
            return False
        scripted = self._scripts[self._consoles, np.minimum(self._batch.steps, IMITATED_STEPS)]
        following: Mask = scripted >= 0
        np.copyto(actions, scripted, where=following)
        return following

    def end_early(self, step: Step) -> None:
        """Add to a step's reward, terminate the lost episodes, and truncate the short ones."""
        if not (self._guidance.actions and self._curriculum.restart_share):
            return
        batch = self._batch
        self._guidance.steps += batch.count
        if batch.game.profile.progress in DIRECTIONS:
            self._where.update()
        self._rewards.change(step.rewards, self._where)
        lost = self._where.lost
        for index in (lost | (batch.steps >= self._step_limits)).nonzero()[0].tolist():
            if step.terminated[index] or step.truncated[index]:
                continue
            if lost[index]:
                self._lost[index] = step.terminated[index] = batch.ends.stagnation[index] = True
            elif not batch.stagnation.idle[index]:
                self._survived[index] = step.truncated[index] = batch.ends.time_limit[index] = True
            elif self._rewards.idle_steps[index] >= STUCK_STEPS:
                step.truncated[index] = batch.ends.stagnation[index] = True

    def amend(self, episode: dict[str, Any], index: int) -> None:
        """Correct the log line of an episode that `end_early` has ended."""
        if self._survived[index]:
            episode["outcome"] = "survived"
        elif self._lost[index]:
            episode |= {"termination_reason": "dead_end", "time_limit_truncated": False}

    def restart(self, ended: Mask) -> None:
        super().restart(ended)
        if not self._guidance.actions:
            return
        curriculum = self._curriculum
        for index in ended.nonzero()[0].tolist():
            self._where.restart(index)
            self._rewards.restart(index)
            self._lost[index] = self._survived[index] = False
            self._scripts[index] = -1
            self._step_limits[index] = _NO_LIMIT
            if (origin := self._origins.get(index)) and (rates := curriculum.routes[origin.level].points):
                if origin not in curriculum.varied[origin.level].all_points():  # those play the whole level
                    is_long = curriculum.random.random() < LONG_SHARE
                    self._step_limits[index] = LONG_EPISODE_STEPS if is_long else EPISODE_STEPS
                if curriculum.random.random() < IMITATION_SHARE * rates.get(origin, 0.0):
                    actions = self._guidance.actions[origin]
                    self._scripts[index, : len(actions)] = actions

    def _ended_episode(self, index: int) -> EndedEpisode:
        batch, guidance, episode = self._batch, self._guidance, super()._ended_episode(index)
        if not self._curriculum.routes[batch.level[index]].points:
            return episode
        survived = self._survived.item(index)
        cleared, doomed = episode.cleared or survived, episode.doomed
        if (origin := episode.origin) and origin not in guidance.actions:
            guidance.failures[origin] = 0 if cleared else guidance.failures.get(origin, 0) + 1
            doomed |= guidance.failures[origin] >= TRIES
            # Later points inherit the count; otherwise they would replace a hopeless one without end.
            guidance.failures.update(dict.fromkeys(episode.saved_points, guidance.failures[origin]))
        if self._lost[index]:  # no state since it left the route is worth returning to
            steps_on_route = batch.steps.item(index) - self._where.off_route_steps.item(index)
            left_at = batch.lead_in[index] + steps_on_route
            before = [point for point in episode.saved_points if len(point.lead_in) < left_at]
            episode = episode._replace(saved_points=before, lost=True)
            doomed |= steps_on_route <= 0 and origin not in guidance.actions
        start = episode.start + (FAMILIAR_PIXELS if origin else 0)
        imitated = self._scripts.item(index, 0) >= 0
        return episode._replace(
            start=start, cleared=cleared, doomed=doomed, imitated=imitated, survived=survived
        )
