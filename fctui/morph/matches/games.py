"""Play whole games, without learning."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from fctui.morph.agents.agent import Agent
from fctui.morph.agents.sampler import Role, Sampler
from fctui.morph.world.arena import Arena
from fctui.morph.world.recordings import Bout
from fctui.morph.world.rules import Outcome
from fctui.morph.world.specs import Scene

AT_ONCE = 128


@dataclass(frozen=True)
class Result:
    """One game's result. The lists are by seat."""

    outcomes: list[Outcome]
    dense: list[float]
    sparse: list[float]
    furthest: list[float]
    steps: int
    bout: Bout | None

    @property
    def winner(self) -> int | None:
        return next((seat for seat, outcome in enumerate(self.outcomes) if outcome.won), None)

    @property
    def ending(self) -> str:
        """The outcome that explains the result, such as `fall` and not the other side's `win`."""
        telling = [outcome for outcome in self.outcomes if outcome not in (Outcome.WIN, Outcome.RIVAL_FELL)]
        return min(telling).name.lower()


def _result_of(arena: Arena, env: int, outcomes: list[int], recorded: bool) -> Result:
    dense, sparse, furthest = (
        values[:, env].tolist() for values in (arena.dense_sums, arena.sparse_sums, arena.furthest)
    )
    bout = arena.bout(env, outcomes) if recorded else None
    return Result(list(map(Outcome, outcomes)), dense, sparse, furthest, int(arena.world.steps[env]), bout)


@dataclass
class Tally:
    """One player's wins, draws and losses."""

    wins: int = 0
    draws: int = 0
    losses: int = 0
    lead: float = 0.0
    """Its dense return minus its opponent's, summed over the games."""

    @property
    def games(self) -> int:
        return self.wins + self.draws + self.losses

    @property
    def score(self) -> float:
        return (self.wins + self.draws / 2) / self.games


@dataclass(frozen=True)
class GameRunner:
    """Plays games of a scene's task between any agents, with their own bodies."""

    scene: Scene
    random: np.random.Generator
    threads: int = 1
    sampled: bool = False
    go_on: Callable[[], bool] = lambda: True
    """Once this is false, `play` returns the games that have ended."""

    def play(self, agents: Sequence[Agent], games: int, *, recorded: bool = False) -> list[Result]:
        """Play `games` games. Each env's share is fixed in advance, so that short games are not favoured."""
        scene = replace(self.scene, creatures=tuple(agent.creature for agent in agents))
        arena = Arena(scene, min(games, AT_ONCE), self.threads, self.random)
        roles = [Role(agent, self.sampled) for agent in agents]
        sampler = Sampler(arena, lambda seat, _: roles[seat], self.random)
        left = np.bincount(np.arange(games) % arena.count)
        results: list[Result] = []
        with threadpool_limits(1, "blas"):
            while left.any() and self.go_on():
                outcomes = sampler.step(np.flatnonzero(left)).outcomes
                ended = np.flatnonzero(outcomes[0] * left)
                results += [
                    _result_of(arena, env, outcomes[:, env].tolist(), recorded) for env in ended.tolist()
                ]
                left[ended] -= 1
                if len(again := ended[left[ended] > 0]):
                    sampler.restart(again)
        return results

    def duel(self, ours: Sequence[Agent], theirs: Sequence[Agent], games: int, tally: Tally) -> list[Result]:
        """Play half the games from each side, and add them to `tally`.

        Each player gives an agent for each seat, or one for both.
        """
        results = []
        for seat, count in enumerate((games - games // 2, games // 2)):
            if count:
                played = self.play((theirs[0], ours[-1]) if seat else (ours[0], theirs[-1]), count)
                winners = Counter(result.winner for result in played)
                tally.wins, tally.draws = tally.wins + winners[seat], tally.draws + winners[None]
                tally.losses += winners[1 - seat]
                tally.lead += sum(result.dense[seat] - result.dense[1 - seat] for result in played)
                results += played
        return results
