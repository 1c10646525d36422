"""Play and score matches. Each starting position is played twice, with the colours swapped."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Protocol

from msgspec.structs import replace

from fctui.core.base.confidence import wilson_interval
from fctui.core.trainers.settings import Values
from fctui.xiangqi.game.records import Notes, Record, plain_notes
from fctui.xiangqi.game.rules import Game
from fctui.xiangqi.game.starts import random_start
from fctui.xiangqi.matches.uci_client import Engine


class Contestant(Protocol):
    name: str

    def choose(self, games: Sequence[Game]) -> Notes:
        """Choose a move in each of the games, none of which is over."""


class RandomMover:
    name = "a random mover"

    def __init__(self, seed: int) -> None:
        self._random = Random(seed)

    def choose(self, games: Sequence[Game]) -> Notes:
        return plain_notes([self._random.choice(game.legal_moves()) for game in games])


@dataclass(frozen=True)
class Match:
    """The games, and the result of each for the first contestant: 1, 0 or -1."""

    records: list[Record]
    results: list[int]
    as_red: list[bool]

    @property
    def score(self) -> float:
        """The first contestant's share of the points; a draw is half a point."""
        return (1 + sum(self.results) / len(self.results)) / 2

    @property
    def mean_plies(self) -> float:
        return sum(record.length for record in self.records) / len(self.records)

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.score * len(self.results), len(self.results))

    @property
    def typical_game(self) -> Record:
        """The median game, by result and then by length."""
        order = sorted(range(len(self.records)), key=lambda n: (self.results[n], self.records[n].length))
        about = f"A typical game of a match that scored {self.score:.0%}"
        return replace(self.records[order[len(order) // 2]], event=about)

    def __add__(self, other: "Match") -> "Match":
        return Match(self.records + other.records, self.results + other.results, self.as_red + other.as_red)

    def opposed(self) -> "Match":
        """Return the same match from the second contestant's side."""
        return Match(self.records, [-result for result in self.results], [not red for red in self.as_red])

    def elo_at(self, score: float) -> float:
        """Convert a score to an Elo difference.

        A score of 0 or 1 is moved in by a quarter point, to keep it finite.
        """
        margin = 1 / (4 * len(self.results))
        score = min(max(score, margin), 1 - margin)
        return 400 * math.log10(score / (1 - score))

    def tally(self, red: bool | None = None) -> Values:
        counts = Counter(
            result
            for result, was_red in zip(self.results, self.as_red, strict=True)
            if red in (None, was_red)
        )
        return {"wins": counts[1], "draws": counts[0], "losses": counts[-1]}

    def report(self) -> Values:
        return {
            "games": len(self.results),
            **self.tally(),
            "score": self.score,
            "score_interval": list(self.interval),
            "elo": round(self.elo_at(self.score)),
            "elo_interval": [round(self.elo_at(bound)) for bound in self.interval],
            "as_red": self.tally(True),
            "as_black": self.tally(False),
            "endings": dict(Counter(record.ending for record in self.records).most_common()),
            "mean_plies": self.mean_plies,
        }

    def __str__(self) -> str:
        return "{:.1%} ({:.0%} to {:.0%}; +{wins} ={draws} -{losses})".format(
            self.score, *self.interval, **self.tally()
        )


def pairings(level: str, games: int, ply_limit: int, seed: int) -> list[tuple[Game, bool]]:
    """Return held-out starting positions, each with whether the first contestant plays Red."""
    random = Random(f"match {seed}")
    starts = [random_start(level, random, ply_limit, held_out=True) for _ in range((games + 1) // 2)]
    pairs = [(Game(game.start, game.moves, ply_limit), red) for game in starts for red in (True, False)]
    return pairs[:games]


def play_match(
    first: Contestant,
    second: Contestant,
    pairs: Sequence[tuple[Game, bool]],
    at_once: int,
    keep_going: Callable[[], bool] = lambda: True,
) -> Match | None:
    """Play the games, `at_once` at a time. Returns None if `keep_going` stops it early.

    A perpetual chase is a draw if either side is an engine that does not know that rule.
    """
    chase_loses = all(each.knows_chase_rule for each in (first, second) if isinstance(each, Engine))
    for game, _ in pairs:
        game.chase_loses = chase_loses
    plies = [bytearray(plain_notes(game.moves).tobytes()) for game, _ in pairs]
    waiting, playing = list(reversed(range(len(pairs)))), list[int]()
    while waiting or playing:
        playing += [waiting.pop() for _ in range(min(len(waiting), at_once - len(playing)))]
        # Taking turns brings all games into step, so each search gets the whole batch.
        for contestant, is_first in ((first, True), (second, False)):
            if not keep_going():
                return None
            due = [n for n in playing if (pairs[n][0].red_to_move == pairs[n][1]) == is_first]
            notes = contestant.choose([pairs[n][0] for n in due]) if due else plain_notes([])
            for n, note in zip(due, notes, strict=True):
                pairs[n][0].force(int(note["move"]))
                plies[n] += note.tobytes()
            playing = [n for n in playing if not pairs[n][0].ending]

    records = [
        Record.of(
            game, bytes(played), red=(first if red else second).name, black=(second if red else first).name
        )
        for (game, red), played in zip(pairs, plies, strict=True)
    ]
    results = [game.result if red else -game.result for game, red in pairs]
    return Match(records, results, [red for _, red in pairs])
