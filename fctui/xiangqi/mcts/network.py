"""The interface of the representation, dynamics and prediction networks."""

import torch
from torch import Tensor, nn

from fctui.xiangqi.mcts.search import Floats
from fctui.xiangqi.mcts.value_bins import bins_of
from fctui.xiangqi.settings import Settings


def floats_of(tensor: Tensor) -> Floats:
    """Return a tensor as the native code takes it: a contiguous float32 array."""
    return tensor.detach().float().cpu().contiguous().numpy()


class Support(nn.Module):
    """Represents a number as a distribution over evenly spaced bins.

    Results lie in -1..1, so none is rescaled.
    """

    bins: Tensor

    def __init__(self, text: str) -> None:
        super().__init__()
        bins = bins_of(text)
        self.size, self._step = len(bins), bins[1] - bins[0]
        self.register_buffer("bins", torch.tensor(bins), persistent=False)

    def spread(self, numbers: Tensor) -> Tensor:
        """Return each number's two-hot encoding."""
        return (1 - (numbers.clamp(-1, 1)[..., None] - self.bins).abs() / self._step).clamp(min=0)

    def mean(self, logits: Tensor) -> Tensor:
        return (logits.float().softmax(-1) * self.bins).sum(-1)


class Network(nn.Module):
    """The networks of one agent.

    States are from the view of the side to move. AlphaZero mode has no dynamics.
    """

    frames: int
    """The number of boards in an observation."""
    reward: nn.Module

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.values = Support(settings.value_support_range)
        self.rewards = Support(settings.reward_support_range)

    def represent(self, observations: Tensor) -> Tensor:
        raise NotImplementedError

    def advance(self, states: Tensor, actions: Tensor) -> Tensor:
        """Apply the dynamics network, and return the next states."""
        raise NotImplementedError

    def predict(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits of every action, and the value logits."""
        raise NotImplementedError

    def predict_with_reward(self, states: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Also return the reward logits of the moves that led to these states."""
        return *self.predict(states), self.reward(states.contiguous())

    def evaluate(self, observations: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits of `actions`, and the value logits, for real positions.

        Padding gets arbitrary logits.
        """
        logits, values = self.predict(self.represent(observations))
        return logits.gather(1, actions.clamp(min=0)), values


def stacked(block: type[nn.Module], settings: Settings) -> nn.Sequential:
    return nn.Sequential(*(block(settings.num_channels) for _ in range(settings.num_res_blocks)))


def dense_head(width: int, bins: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, 32), nn.ReLU(inplace=True), zero_init(nn.Linear(32, bins)))


def zero_init(layer: nn.Linear) -> nn.Linear:
    """Zero an output layer, so that at first no move is preferred and every value is a draw."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer
