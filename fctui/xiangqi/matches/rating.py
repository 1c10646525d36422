"""Elo ratings from games against fixed opponents, so that they compare between runs and trainers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from random import Random

import numpy as np

from fctui.xiangqi._native import SCORE_PER_LOGIT, Nnue
from fctui.xiangqi.alpha_beta import INPUTS, AlphaBetaAgent, Weights
from fctui.xiangqi.game.records import Notes, plain_notes
from fctui.xiangqi.game.rules import CANNON, CHARIOT, FILES, HORSE, KINDS, PAWN, SQUARES, Game
from fctui.xiangqi.matches.matches import Contestant, Match, RandomMover, pairings, play_match
from fctui.xiangqi.nnue_settings import WIDTH_STEP

STAGES = 4
"""A rating is played in this many parts, each against the opponent nearest to the estimate so far."""
_POSSIBLE_ELO = np.arange(-600, 4001)
_PIECE_SCORES = dict(zip(KINDS, (40, 450, 200, 225, 100, 100, 0), strict=True))
_SCORE_PER_STEP = {PAWN: 8, CHARIOT: 3, HORSE: 6, CANNON: 1}
"""For each step nearer to the middle of the other side's palace."""


@dataclass(frozen=True)
class Opponent:
    """A search that counts material and advances its pieces, with some share of random moves."""

    elo: int
    nodes: int
    random_share: float = 0.0

    @property
    def name(self) -> str:
        return f"the fixed opponent of Elo {self.elo}"


# Measured by benchmarks.xiangqi.opponents, at 100 games a pair.
# A change to the search changes them, and a test then fails.
OPPONENTS = (
    Opponent(0, 1, 1.0),
    Opponent(640, 1, 0.75),
    Opponent(1050, 1, 0.5),
    Opponent(1410, 1, 0.25),
    Opponent(1610, 1, 0.1),
    Opponent(1770, 1),
    Opponent(1930, 250),
    Opponent(2070, 1000),
    Opponent(2450, 4000),
)


@cache
def _material_network() -> Nnue:
    ranks, files = np.divmod(np.arange(SQUARES), FILES)
    steps = abs(ranks - 8) + abs(files - 4)
    own = np.array([_PIECE_SCORES[kind] + _SCORE_PER_STEP.get(kind, 0) * (7 - steps) for kind in KINDS])
    weights = Weights(WIDTH_STEP)
    weights.linear[:INPUTS] = np.concatenate([own, -own[:, ::-1]]).ravel() / SCORE_PER_LOGIT
    return Nnue(weights.array)


class FixedPlayer:
    def __init__(self, opponent: Opponent, seed: int, threads: int = 1) -> None:
        self.name, self._random_share = opponent.name, opponent.random_share
        self._agent = AlphaBetaAgent(_material_network(), self.name, opponent.nodes, threads)
        self._random = Random(f"opponent {seed}")

    def choose(self, games: Sequence[Game]) -> Notes:
        searched = [n for n in range(len(games)) if self._random.random() >= self._random_share]
        notes = plain_notes([self._random.choice(game.legal_moves()) for game in games])
        notes[searched] = self._agent.choose([games[n] for n in searched])
        return notes


@dataclass(frozen=True)
class Rating:
    elo: int
    interval: tuple[int, int]
    """It holds the true rating with a probability of 95%."""
    match: Match
    """All its games."""

    def __str__(self) -> str:
        return "Elo {} ({} to {})".format(self.elo, *self.interval)


def estimate_elo(opponents: Sequence[int], results: Sequence[int]) -> tuple[int, int, int]:
    """Return the 2.5%, 50% and 97.5% points of a rating's posterior, from a flat prior.

    Each game has its opponent's Elo and a result of -1, 0 or 1. A draw counts as half a win and half a loss.
    """
    elos, points = np.array(opponents), (np.array(results) + 1) / 2
    log_likelihood = np.zeros(len(_POSSIBLE_ELO))
    for elo in np.unique(elos):
        logit, scored = (_POSSIBLE_ELO - elo) * np.log(10) / 400, points[elos == elo]
        log_likelihood += scored.sum() * logit - len(scored) * np.logaddexp(0, logit)
    mass = np.exp(log_likelihood - log_likelihood.max()).cumsum()
    low, middle, high = _POSSIBLE_ELO[np.searchsorted(mass / mass[-1], (0.025, 0.5, 0.975))].tolist()
    return low, middle, high


def rate(
    player: Contestant,
    task: tuple[str, int],
    games: int,
    seed: int,
    *,
    guess: float = 0,
    threads: int = 1,
    at_once: int = 256,
    keep_going: Callable[[], bool] = lambda: True,
) -> Rating | None:
    """Rate a player on a level and ply limit. Returns None if `keep_going` stops it early.

    The opponents' ratings hold for full games, so other starts are played against the random mover alone.
    """
    pairs = pairings(task[0], games, task[1], seed)
    if task[0] != "full":
        match = play_match(player, RandomMover(seed), pairs, at_once, keep_going)
        if match is None:
            return None
        low, high = (round(match.elo_at(bound)) for bound in match.interval)
        return Rating(round(match.elo_at(match.score)), (low, high), match)

    played, faced, size = Match([], [], []), list[int](), 2 * -(-games // (2 * STAGES))
    for first in range(0, games, size):
        opponent = min(OPPONENTS, key=lambda each: abs(each.elo - guess))
        rival = FixedPlayer(opponent, seed + first, threads)
        if (match := play_match(player, rival, pairs[first : first + size], at_once, keep_going)) is None:
            return None
        played, faced = played + match, faced + [opponent.elo] * len(match.results)
        low, guess, high = estimate_elo(faced, played.results)
    return Rating(round(guess), (low, high), played)
