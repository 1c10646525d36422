"""A graph network over the board's squares, for a CPU.

Dense layers are slow to learn which piece attacks which. Here each piece sends a vector to the squares in its
sight, and a move's logit comes from the vectors at both its ends. Sight depends only on the board's lines and
on which squares are occupied: how each piece moves, and what a move does, are learnt.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fctui.xiangqi._native import EDGE_KINDS, EDGE_WIDTH, BoardGraph
from fctui.xiangqi.game.encoding import DESTINATIONS, ORIGINS
from fctui.xiangqi.game.rules import KINDS, SQUARES
from fctui.xiangqi.mcts.network import Network, dense_head, floats_of, zero_init
from fctui.xiangqi.settings import Settings

VIEW_SIZE = 8
"""A state has this many numbers for each square as the mover sees it, and as many as the other side does."""
SQUARE_SIZE = 2 * VIEW_SIZE
PIECE_NORM = 3.0
"""The length of a piece's vector. A square whose vector is under half as long counts as empty."""


def _pooled(squares: Tensor) -> Tensor:
    return squares.view(-1, SQUARES, squares.shape[1]).sum(1) / math.sqrt(SQUARES)


def _activated(squares: Tensor, bias: Tensor) -> Tensor:
    """Add a bias for each square or for each board to `[boards * squares, width]`, and apply a ReLU."""
    return (squares.view(-1, SQUARES, squares.shape[1]) + bias).relu_().view_as(squares)


def _graph_of(states: Tensor) -> tuple[BoardGraph, Tensor]:
    """Return the graph of some states, and the rows of their occupied squares."""
    occupied = (torch.linalg.vector_norm(states.detach().flatten(2), dim=2) > PIECE_NORM / 2).numpy()
    return BoardGraph(occupied), torch.from_numpy(np.flatnonzero(occupied))


class _SumAtSquares(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, graph: BoardGraph, pieces: Tensor) -> Tensor:
        ctx.graph = graph
        return torch.from_numpy(graph.sum_at_squares(floats_of(pieces)))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, Tensor]:
        return None, torch.from_numpy(ctx.graph.sum_at_pieces(floats_of(gradients[0])))


class _MoveLogits(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, graph: BoardGraph, pieces: Tensor, squares: Tensor) -> Tensor:
        ctx.inputs = graph, floats_of(pieces), floats_of(squares)
        return torch.from_numpy(graph.products(*ctx.inputs[1:]))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, Tensor, Tensor]:
        (graph, pieces, squares), weights = ctx.inputs, floats_of(gradients[0])
        for_pieces, for_squares = graph.sum_at_pieces(squares, weights), graph.sum_at_squares(pieces, weights)
        return None, torch.from_numpy(for_pieces), torch.from_numpy(for_squares)


sum_at_squares: Callable[[BoardGraph, Tensor], Tensor] = _SumAtSquares.apply
move_logits: Callable[[BoardGraph, Tensor, Tensor], Tensor] = _MoveLogits.apply


class Block(nn.Module):
    """One round of messages along the edges, and then one from the whole board to every square."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.send = nn.Linear(width, EDGE_KINDS * EDGE_WIDTH)
        self.receive = nn.Linear(EDGE_WIDTH, width, bias=False)
        self.pool, self.broadcast = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)
        self.mix = nn.Linear(width, width, bias=False)

    def forward(
        self, graph: BoardGraph, pieces: Tensor, squares: Tensor, board: Tensor
    ) -> tuple[Tensor, Tensor]:
        messages = sum_at_squares(graph, self.send(squares.index_select(0, pieces)))
        squares = torch.addmm(squares, messages, self.receive.weight.T).relu_()
        board = board + self.pool(_pooled(squares))
        return _activated(self.mix(squares), self.broadcast(board.relu())[:, None]), board


class Sights(nn.Module):
    """Sums over a board's edges what is at one end times what is at the other.

    So it can count one kind of attack, such as on a general, which an average over the squares would blur.
    """

    def __init__(self) -> None:
        super().__init__()
        self.origins = nn.Linear(SQUARE_SIZE, EDGE_KINDS * EDGE_WIDTH)
        self.destinations = zero_init(nn.Linear(SQUARE_SIZE, EDGE_WIDTH, bias=False))

    def forward(self, graph: BoardGraph, pieces: Tensor, squares: Tensor) -> Tensor:
        messages = sum_at_squares(graph, self.origins(squares.index_select(0, pieces)))
        products: Tensor = messages * self.destinations(squares)
        return products.view(-1, SQUARES, EDGE_WIDTH).sum(1)


class GraphNetwork(Network):
    """States are `[games, squares, 2 views, VIEW_SIZE]`."""

    frames = 1
    ends: Tensor

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        width = settings.num_channels

        self.pieces = nn.Parameter(torch.eye(len(KINDS), SQUARE_SIZE))
        self.square = nn.Linear(SQUARE_SIZE, width, bias=False)
        self.places = nn.Parameter(0.1 * torch.randn(SQUARES, width))
        self.board = nn.Linear(SQUARES * SQUARE_SIZE, 2 * width)
        self.blocks = nn.ModuleList(Block(width) for _ in range(settings.num_res_blocks))
        self.origins = nn.Linear(width, EDGE_KINDS * EDGE_WIDTH)
        self.destinations = zero_init(nn.Linear(width, EDGE_WIDTH))
        self.value = dense_head(3 * width, self.values.size)
        if settings.mode == "muzero":
            self.register_buffer("ends", torch.tensor(np.stack([ORIGINS, DESTINATIONS], 1)), persistent=False)
            both = 2 * SQUARE_SIZE
            self.dynamics = nn.Sequential(nn.Linear(both, 2 * both), nn.ReLU(), nn.Linear(2 * both, both))
            self.sights = Sights()
            self.reward = dense_head(3 * width + EDGE_WIDTH, self.rewards.size)

    def represent(self, observations: Tensor) -> Tensor:
        own = PIECE_NORM * functional.normalize(self.pieces)
        table = torch.cat([torch.zeros_like(own[:1]), own, own.roll(VIEW_SIZE, 1)])
        return table.index_select(0, observations[:, :SQUARES].flatten().long()).view(
            -1, SQUARES, 2, VIEW_SIZE
        )

    def advance(self, states: Tensor, actions: Tensor) -> Tensor:
        """Rewrite the squares at both ends of each move, and turn the board to the other side."""
        rows = (self.ends[actions] + SQUARES * torch.arange(len(states))[:, None]).flatten()
        squares = states.reshape(-1, SQUARE_SIZE)
        changed = self.dynamics(squares.index_select(0, rows).view(len(states), -1))
        squares = squares.index_copy(0, rows, changed.view(-1, SQUARE_SIZE).to(squares.dtype))
        return squares.view_as(states).flip(1, 2)

    def predict(self, states: Tensor) -> tuple[Tensor, Tensor]:
        logits, summary = self._read(*_graph_of(states), states)
        return logits, self.value(summary)

    def predict_with_reward(self, states: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        graph, pieces = _graph_of(states)
        logits, summary = self._read(graph, pieces, states)
        sights = self.sights(graph, pieces, states.reshape(-1, SQUARE_SIZE))
        return logits, self.value(summary), self.reward(torch.cat([summary, sights], 1))

    def _read(self, graph: BoardGraph, pieces: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits of every action, and a vector for each board."""
        states = states.flatten(2)
        squares = _activated(self.square(states.flatten(0, 1)), self.places)
        board = self.board(states.flatten(1))
        for block in self.blocks:
            squares, board = block(graph, pieces, squares, board)
        origins, destinations = self.origins(squares.index_select(0, pieces)), self.destinations(squares)
        return move_logits(graph, origins, destinations), torch.cat([board.relu(), _pooled(squares)], 1)
