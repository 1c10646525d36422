"""Rate the fixed xiangqi opponents: each plays the one below it, and the random mover has 0.

The result is the table `OPPONENTS` in fctui/xiangqi/matches/rating.py.
"""

import argparse
from collections.abc import Iterator
from itertools import pairwise

from benchmarks.commands import print_table
from fctui.xiangqi.matches.matches import pairings, play_match
from fctui.xiangqi.matches.rating import OPPONENTS, FixedPlayer

PLY_LIMIT = 300


def rows(games: int, threads: int) -> Iterator[tuple[object, ...]]:
    elo = 0.0
    for seed, (lower, upper) in enumerate(pairwise(OPPONENTS)):
        players = (FixedPlayer(upper, 2 * seed, threads), FixedPlayer(lower, 2 * seed + 1, threads))
        match = play_match(*players, pairings("full", games, PLY_LIMIT, seed), games)
        assert match is not None
        elo += match.elo_at(match.score)
        yield upper.nodes, upper.random_share, match, round(elo), upper.elo


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=200, help="of each pair; default: %(default)s")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    header = ("Nodes", "Random moves", "Against the one below", "Elo", "Elo in use")
    print_table(header, rows(args.games, args.threads))


if __name__ == "__main__":
    main()
