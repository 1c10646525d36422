"""Games of a network against itself, with the search's scores and the value targets that follow from them."""

from dataclasses import dataclass
from random import Random

import numpy as np
from numpy.typing import NDArray

from fctui.xiangqi._native import Nnue, self_play
from fctui.xiangqi.alpha_beta import values_of
from fctui.xiangqi.game.records import NOTE, Record
from fctui.xiangqi.game.rules import Game

TD_LAMBDA = 0.8
RANDOM_PLIES = (2, 8)
"""The least and the most that open a game."""
RANDOM_SHARE = 0.03
NODES_PLIES = 30_000
"""The nodes of a move grow with the square root of 1 + plies / this."""
MOST_GROWTH = 32


@dataclass(frozen=True)
class SelfPlayGame:
    """A finished game. The arrays have a row for each ply, from the view of its mover."""

    record: Record
    """In each ply's note, the only top move is the search's best. The move played may be a random one."""
    boards: NDArray[np.uint8]
    targets: NDArray[np.float32]
    calm: NDArray[np.bool_]
    """Where the mover is not in check and the best move is no capture. The network learns only from these."""
    nodes: int


def games_at(timesteps: int) -> int:
    """Return the games of a round. They are few at first, when the network changes fastest."""
    return min(4 + timesteps // 10_000, 128)


def nodes_at(first_nodes: int, timesteps: int) -> int:
    """Return the nodes of a self-play move. They grow to `MOST_GROWTH` times those at first."""
    return round(first_nodes * min((1 + timesteps / NODES_PLIES) ** 0.5, MOST_GROWTH))


def td_targets(values: list[float], followed: list[bool], last_reward: int | None) -> NDArray[np.float32]:
    """Return TD(lambda) targets from each ply's value for its mover.

    A ply whose best move was not `followed` keeps its own value, as what came after says nothing about it. So
    does the last one, unless the game gave its mover `last_reward`.
    """
    targets, later = [], values[-1] if last_reward is None else last_reward
    for value, on_line in zip(reversed(values), reversed(followed), strict=True):
        targets.append(value + TD_LAMBDA * (later - value) if on_line else value)
        later = -targets[-1]
    return np.array(targets[::-1], np.float32)


def play_itself(network: Nnue, nodes: int, ply_limit: int, seed: object) -> SelfPlayGame:
    """Play a full game. It releases the GIL, so threads can play several at once."""
    random = Random(f"self-play {seed}")
    moves, best_moves, scores, calm, boards, searched = self_play(
        network,
        Game(ply_limit=ply_limit),
        nodes=nodes,
        random_plies=random.randint(*RANDOM_PLIES),
        random_share=RANDOM_SHARE,
        seed=random.getrandbits(64),
    )
    game = Game(moves=moves.tolist(), ply_limit=ply_limit)
    values, notes = values_of(scores), np.zeros(len(moves), NOTE)
    notes["move"], notes["top_moves"][:, 0], notes["top_shares"][:, 0] = moves, best_moves, 100
    notes["value"] = notes["top_values"][:, 0] = np.rint(100 * values)
    ending, reward = game.outcome()
    targets = td_targets(
        values.tolist(), (moves == best_moves).tolist(), None if ending == "ply_limit" else reward
    )
    return SelfPlayGame(Record.of(game, notes.tobytes(), level="full"), boards, targets, calm > 0, searched)
