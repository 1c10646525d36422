"""MLP networks over the current board. On a CPU they are about twenty times as fast as a small ResNet."""

from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from fctui.xiangqi.game.encoding import DESTINATIONS, ORIGINS, PIECES
from fctui.xiangqi.game.rules import SQUARES
from fctui.xiangqi.mcts.network import Network, dense_head, stacked
from fctui.xiangqi.settings import Settings

EXCHANGE_GAIN = 10
"""Scales the capture logits. Adam's step is too small for a weight that is a logit by itself."""


class SharedRows(nn.Module):
    """An embedding table in which each row is the sum of its own weights and some shared rows.

    What is learnt of one move then carries over to all moves from that square and to that square.
    """

    parts: Tensor

    def __init__(self, groups: list[NDArray[np.int64]], width: int, spread: float) -> None:
        super().__init__()
        self.own = nn.Parameter(torch.randn(len(groups[0]), width) * spread)
        offsets = np.cumsum([0, *(group.max() + 1 for group in groups)])
        self.shared = nn.Parameter(torch.randn(offsets[-1], width) * spread)
        self.register_buffer("parts", torch.tensor(np.stack(groups) + offsets[:-1, None]), persistent=False)
        self._summed: Tensor | None = None

    def train(self, mode: bool = True) -> Self:
        self._summed = None
        return super().train(mode)

    def forward(self) -> Tensor:
        """Return the table. In eval mode it is cached until the next call of `train` or `eval`."""
        if self.training or self._summed is None:
            self._summed = sum((self.shared.index_select(0, part) for part in self.parts), self.own)
        return self._summed


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(width, width), nn.ReLU(inplace=True), nn.Linear(width, width))

    def forward(self, states: Tensor) -> Tensor:
        return functional.layer_norm(states + self.layers(states), states.shape[1:])


class MlpNetwork(Network):
    frames = 1
    ends: Tensor

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        width, narrow = settings.num_channels, settings.num_channels // 2

        self.pieces = SharedRows([np.arange(PIECES * SQUARES) // SQUARES], width, 0.05)
        self.representation, self.prediction = stacked(Block, settings), stacked(Block, settings)
        self.policy = nn.Sequential(nn.Linear(width, narrow), nn.ReLU(inplace=True))
        self.moves = SharedRows([ORIGINS, DESTINATIONS], narrow, 0)
        self.value = dense_head(width, self.values.size)
        if settings.mode == "muzero":
            self.actions = SharedRows([ORIGINS, DESTINATIONS], width, 0.3)
            self.dynamics = nn.Sequential(
                stacked(Block, settings), nn.Linear(width, width), nn.LayerNorm(width)
            )
            self.reward = dense_head(width, self.rewards.size)
        else:
            self.exchanges = nn.Parameter(torch.zeros((PIECES + 1) ** 2))
            self.register_buffer("ends", torch.tensor(np.stack([ORIGINS, DESTINATIONS])), persistent=False)
        self._sees_boards = settings.mode != "muzero"

    def represent(self, observations: Tensor) -> Tensor:
        boards = observations[:, :SQUARES]
        games, squares = boards.nonzero(as_tuple=True)
        features = (boards[games, squares].long() - 1) * SQUARES + squares
        offsets = torch.searchsorted(games.contiguous(), torch.arange(len(boards), device=games.device))
        states: Tensor = self.representation(
            functional.embedding_bag(features, self.pieces(), offsets, mode="sum")
        )
        return states

    def advance(self, states: Tensor, actions: Tensor) -> Tensor:
        following: Tensor = self.dynamics(states + self.actions().index_select(0, actions))
        return following

    def predict(self, states: Tensor) -> tuple[Tensor, Tensor]:
        states = self.prediction(states)
        return functional.linear(self.policy(states), self.moves()), self.value(states)

    def evaluate(self, observations: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        logits, values = super().evaluate(observations, actions)
        if not self._sees_boards:
            return logits, values
        # A logit for each pair of moving and captured piece, which dense layers would be slow to find.
        flat = actions.clamp(min=0).flatten()
        mover, target = (
            observations.gather(1, end.index_select(0, flat).view_as(actions)) for end in self.ends
        )
        pairs = (mover * (PIECES + 1) + target).flatten().long()
        return logits + EXCHANGE_GAIN * self.exchanges.index_select(0, pairs).view_as(logits), values
