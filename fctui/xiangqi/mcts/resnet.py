"""Networks of residual convolutions over the 57 planes."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fctui.xiangqi.game.encoding import ACTION_MOVES, ACTIONS, FRAMES, PIECES, PLANES
from fctui.xiangqi.game.rules import FILES, RANKS, SQUARES
from fctui.xiangqi.mcts.network import Network, stacked, zero_init
from fctui.xiangqi.settings import Settings

KEY_SIZE = 32


def _convolution(inputs: int, outputs: int, size: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False), nn.BatchNorm2d(outputs)
    )


def _head(width: int, bins: int) -> nn.Sequential:
    """Build a value or reward head.

    Give it contiguous input, or DistributedDataParallel warns about strides.
    """
    return nn.Sequential(
        *(_convolution(width, 16, 1), nn.ReLU(inplace=True), nn.Flatten()),
        *(nn.Linear(16 * SQUARES, 32), nn.ReLU(inplace=True), zero_init(nn.Linear(32, bins))),
    )


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            _convolution(width, width), nn.ReLU(inplace=True), _convolution(width, width)
        )

    def forward(self, states: Tensor) -> Tensor:
        return functional.relu(states + self.layers(states))


class ResidualNetwork(Network):
    frames = FRAMES
    moves: Tensor
    pieces: Tensor

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        width = settings.num_channels

        self.register_buffer("moves", torch.tensor(ACTION_MOVES).long(), persistent=False)
        self.register_buffer("pieces", torch.arange(1, PIECES + 1, dtype=torch.uint8), persistent=False)
        self.representation = nn.Sequential(
            _convolution(PLANES, width), nn.ReLU(inplace=True), stacked(Block, settings)
        )
        self.prediction = stacked(Block, settings)
        # A move's logit is the product of a vector at its origin and one at its destination.
        self.origins, self.destinations = nn.Linear(width, KEY_SIZE), zero_init(nn.Linear(width, KEY_SIZE))
        self.move_bias = nn.Parameter(torch.zeros(ACTIONS))
        self.value = _head(width, self.values.size)
        if settings.mode == "muzero":
            self.transition, self.dynamics = _convolution(width + 2, width), stacked(Block, settings)
            self.reward = _head(width, self.rewards.size)

    def planes(self, observations: Tensor) -> Tensor:
        boards = observations[:, :-1].reshape(-1, FRAMES, 1, SQUARES) == self.pieces[:, None]
        red = observations[:, -1:, None].expand(-1, 1, SQUARES).bool()
        return torch.cat([boards.flatten(1, 2), red], 1).view(-1, PLANES, RANKS, FILES).float()

    def represent(self, observations: Tensor) -> Tensor:
        states: Tensor = self.representation(
            self.planes(observations).contiguous(memory_format=torch.channels_last)
        )
        return states

    def advance(self, states: Tensor, actions: Tensor) -> Tensor:
        moves = self.moves[actions]
        marks = functional.one_hot(torch.stack([moves // SQUARES, moves % SQUARES], 1), SQUARES)
        marked = torch.cat([states, marks.view(-1, 2, RANKS, FILES).to(states.dtype)], 1)
        moved = states + self.transition(marked.contiguous(memory_format=torch.channels_last))
        # The other side moves next. A convolution could not turn the board to it.
        following: Tensor = self.dynamics(functional.relu(moved).flip(2, 3))
        return following

    def predict(self, states: Tensor) -> tuple[Tensor, Tensor]:
        states = self.prediction(states)
        points = states.flatten(2).mT
        pairs = self.origins(points) @ self.destinations(points).mT / KEY_SIZE**0.5
        return pairs.flatten(1).index_select(1, self.moves) + self.move_bias, self.value(states.contiguous())
