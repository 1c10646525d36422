"""The rules, the searches and the NNUE, from native/xiangqi.

A square is 9 x rank + file and a *move* is 90 x origin + destination. An *action* is an index into
`action_moves()`: a move on the board turned to the mover. Rows of actions are padded with -1.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]
_Ints = NDArray[np.int32]
_Actions = NDArray[np.int16]
_Sight = tuple[NDArray[np.uint8], _Actions, _Floats]

def action_moves() -> list[int]: ...
def can_stand(kind: int, square: int) -> bool:
    """Whether a game can bring a red piece of this kind to the square."""

class Game:
    chase_loses: bool
    """True at first. If False, a perpetual chase is a repetition like any other."""
    def __init__(self, squares: bytes, red_to_move: bool, quiet_plies: int, ply_limit: int) -> None:
        """Raises ValueError, with the reason, for a position that no game can reach."""
    @property
    def squares(self) -> bytes:
        """0 if empty, 1 to 7 for Red's pieces in the order of `rules.LETTERS`, 8 to 14 for Black's."""
    @property
    def red_to_move(self) -> bool: ...
    @property
    def in_check(self) -> bool: ...
    @property
    def hash(self) -> int: ...
    @property
    def ply(self) -> int:
        """Moves played since the start."""
    @property
    def quiet_plies(self) -> int:
        """Plies since the last capture."""
    def legal_moves(self) -> list[int]: ...
    def reachable_moves(self) -> list[int]:
        """Also those that expose the mover's general."""
    def repeating_moves(self) -> list[int]:
        """The legal moves that lead to a position which has occurred before."""
    def push(self, move: int, /) -> bool:
        """Plays the move if it is legal, even after the game's end."""
    def pop(self) -> None: ...
    def outcome(self) -> tuple[str, int]:
        """How the game has ended, or "", and the reward of the side that has just moved."""
    def perft(self, depth: int, /) -> int: ...

class Lookahead:
    """The real rules as the model of a `Forest`, for copies of the games.

    Each call gives the new nodes' observations `[games, 90 * frames + 1]`, their legal actions (none where
    the game ends) and the rewards for reaching them. An observation is the last boards, oldest first and
    turned to the mover, whose pieces are 1 to 7; then 1 if that is Red.
    """

    def __init__(self, games: Sequence[Game], frames: int, threads: int = 1) -> None: ...
    def roots(self) -> _Sight: ...
    def step(self, parents: _Ints, actions: _Ints) -> _Sight: ...

class SearchOptions:
    def __init__(
        self,
        *,
        simulations: int,
        gumbel: bool,
        explore: bool,
        discount: float,
        least_span: float,
        candidates: int,
        pb_c_init: float,
        pb_c_base: float,
        noise_alpha: float,
        noise_weight: float,
        temperature: float,
    ) -> None: ...
    @property
    def simulations(self) -> int: ...

class Forest:
    """A tree for each game of a batch. The root is node 0, and the nth simulation adds node n."""

    def __init__(
        self,
        options: SearchOptions,
        actions: _Actions,
        logits: _Floats,
        values: _Floats,
        seed: int,
        threads: int = 1,
    ) -> None: ...
    def select(self) -> tuple[_Ints, _Ints]:
        """For each tree, a node and the action to try there."""
    def expand(
        self,
        rewards: _Floats,
        values: _Floats,
        logits: _Floats,
        actions: _Actions | None = None,
        width: int = 32,
    ) -> None:
        """Without `actions`, the logits are of every action, and the `width` likeliest become children."""
    def conclude(self) -> tuple[_Ints, _Floats, _Floats, _Ints, _Floats]:
        """The chosen column and the root's value; then each root action's policy, visits and value."""

EDGE_KINDS: int
EDGE_WIDTH: int

class BoardGraph:
    """Edges from each occupied square of a batch of boards to the squares in its sight.

    `pieces` is `[occupied squares, EDGE_KINDS * EDGE_WIDTH]`, `squares` is `[boards * 90, EDGE_WIDTH]`, and
    `weights` is `[boards, actions]`. With weights, an edge that is no action counts for nothing.
    """

    def __init__(self, occupied: NDArray[np.bool_], /) -> None: ...
    def sum_at_squares(self, pieces: _Floats, weights: _Floats | None = None) -> _Floats: ...
    def sum_at_pieces(self, squares: _Floats, weights: _Floats | None = None) -> _Floats: ...
    def products(self, pieces: _Floats, squares: _Floats, /) -> _Floats:
        """`[boards, actions]`: the dot product of both ends' vectors, or -30 where there is no edge."""

MATE: int
"""The score of a win in n plies is `MATE - n`."""
MAX_DEPTH: int
SCORE_PER_LOGIT: int
"""A score is the logit of the mover's expected share of the points, times this."""

def use_simd(wanted: bool, /) -> None:
    """Whether `Nnue` and `learn` use AVX2 if the CPU has it, as at first. The results are the same."""

class Nnue:
    def __init__(self, weights: _Floats, /) -> None:
        """Quantise weights that are laid out as `alpha_beta.Weights` says. Raises ValueError for others."""
    def evaluate(self, game: Game, /) -> int:
        """The score for the side to move, without a search."""

class Analysis:
    @property
    def depth(self) -> int: ...
    @property
    def nodes(self) -> int: ...
    @property
    def lines(self) -> list[tuple[int, list[int]]]:
        """Scores with their moves, the best first."""

class AlphaBeta:
    """A search. It keeps its transposition table and its move ordering from one `run` to the next."""

    stopped: bool
    """Another thread may set it to end a `run`. It stays set."""
    def __init__(self, network: Nnue, table_bytes: int, /) -> None: ...
    def run(
        self,
        game: Game,
        *,
        depth: int = ...,
        nodes: int = ...,
        seconds: float = ...,
        share: float = 1.0,
        lines: int = 1,
        moves: Sequence[int] = (),
        on_depth: Callable[[Analysis], None] | None = None,
    ) -> Analysis:
        """Search `moves`, or all, until a limit is reached. Depth 1 is always finished.

        No further depth is begun once `share` of the nodes or the seconds is used.
        """

def self_play(
    network: Nnue, start: Game, *, nodes: int, random_plies: int, random_share: float, seed: int
) -> tuple[_Actions, _Actions, NDArray[np.int16], NDArray[np.uint8], NDArray[np.uint8], int]:
    """Play a copy of a game to its end, with about `nodes` a move.

    The first `random_plies` are random, and so is `random_share` of the rest. Returns, for each ply, the
    move, the best move, its score, whether the position is calm (no check, and the best move is no capture)
    and the board turned to the mover; then the nodes searched in all.
    """

def learn(
    state: _Floats,
    boards: NDArray[np.uint8],
    targets: _Floats,
    batches: _Ints,
    *,
    updates_before: int,
    learning_rate: float,
    weight_decay: float,
    average_rate: float,
) -> float:
    """Make an AdamW update for each row of `batches`, and return the mean squared error of the values.

    `state` has four rows: the weights, both moments, and the weights' moving average. In a batch, 2n is
    board n, and 2n + 1 its mirror image. Targets are from -1 to 1.
    """
