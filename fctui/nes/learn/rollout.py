"""The rollout buffer, with its advantages and minibatches, and the scaling of rewards."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from fctui.nes.env.observations import Parts
from fctui.nes.learn.networks.inference import Network
from fctui.nes.learn.networks.native_mlp import Floats

SEQUENCE_STEPS = 32
"""How far back an LSTM's gradients reach."""
_REWARD_CLIP = 10.0


@dataclass
class Minibatch:
    observations: dict[str, torch.Tensor]
    actions: torch.Tensor
    log_probs: torch.Tensor
    advantages: torch.Tensor
    returns: torch.Tensor
    on_policy: torch.Tensor | None
    """True where the policy chose the action. None if it chose them all."""
    memory: torch.Tensor | None = None
    continues: torch.Tensor | None = None


class Moments(NamedTuple):
    """A running mean and variance."""

    seen: float = 0.0
    mean: float = 0.0
    variance: float = 1.0

    @property
    def std(self) -> float:
        return float((self.variance + 1e-16) ** 0.5)

    def including(self, values: NDArray[Any], memory: float = float("inf")) -> "Moments":
        """Return the moments with `values` added. Earlier values count as `memory` samples at most."""
        old, new = min(self.seen, memory), values.size
        total, shift = old + new, float(values.mean()) - self.mean
        squares = self.variance * old + float(values.var()) * new + shift**2 * old * new / total
        return Moments(total, self.mean + shift * new / total, squares / total)


class ReturnScale:
    """Divides rewards by the running standard deviation of the discounted return, like `VecNormalize`."""

    def __init__(self, count: int, gamma: float) -> None:
        self.moments = Moments()
        self._gamma = gamma
        self._returns = np.zeros(count)

    def __call__(self, rewards: Floats, ended: NDArray[np.bool_]) -> Floats:
        """Update the statistics with rewards [T, N], and return them scaled."""
        returns = np.empty(rewards.shape)
        for step in range(len(rewards)):
            returns[step] = self._returns * self._gamma + rewards[step]
            self._returns = returns[step] * ~ended[step]
        self.moments = self.moments.including(returns)
        return (rewards / np.float32(self.moments.std + 1e-4)).clip(-_REWARD_CLIP, _REWARD_CLIP)


class Rollout:
    """Arrays of [T, N]. Observations stay on the device in their dtype, so pixels take a byte each."""

    def __init__(self, steps: int, count: int, example: Parts, actions: int, network: Network) -> None:
        self._device = device = network.device
        self.observations = {
            name: torch.empty(
                (steps, count, *part.shape[1:]), dtype=torch.from_numpy(part).dtype, device=device
            )
            for name, part in example.items()
        }
        memory = network.initial_memory(steps * count)
        self.memory = None if memory is None else memory.unflatten(0, (steps, count))
        """An LSTM's state before each step."""
        self.logits = np.zeros((steps, count, actions), np.float32)
        self.actions = np.zeros((steps, count), np.int64)
        self.on_policy = np.ones((steps, count), np.bool_)
        """False where an exploration macro chose the action."""
        self.imitated = np.zeros((steps, count), np.bool_)
        """True where a route chose the action."""
        self.rewards = np.zeros((steps, count), np.float32)
        self.ended = np.zeros((steps, count), np.bool_)
        self.values = np.zeros((steps + 1, count), np.float32)
        """The last row is of the observations after the rollout."""
        self.truncation_values = np.zeros((steps, count), np.float32)
        """Where an episode was truncated, the value of its last observation; else 0."""

    def store(self, step: int, columns: slice, parts: Parts) -> dict[str, torch.Tensor]:
        """Store observations, and return them as tensors on the device."""
        return {
            name: stored[step, columns].copy_(torch.from_numpy(parts[name]))
            for name, stored in self.observations.items()
        }

    def advantages(self, rewards: Floats, gamma: float, gae_lambda: float) -> Floats:
        """Generalised advantage estimates (Schulman et al., 2016)."""
        next_values = np.where(self.ended, self.truncation_values, self.values[1:])
        advantages = (rewards + gamma * next_values - self.values[:-1]).astype(np.float32)
        carried = np.float32(gamma * gae_lambda) * ~self.ended
        for step in reversed(range(len(advantages) - 1)):
            advantages[step] += carried[step] * advantages[step + 1]
        return advantages

    def minibatches(self, advantages: Floats, size: int, epochs: int) -> Iterator[Minibatch]:
        """Yield shuffled steps, or for an LSTM shuffled sequences of steps."""

        def flat(array: NDArray[np.generic]) -> torch.Tensor:
            return torch.from_numpy(array).to(self._device).flatten(0, 1)

        steps, count = self.actions.shape
        actions = flat(self.actions)
        log_probs = flat(self.logits).log_softmax(1).gather(1, actions[:, None]).squeeze(1)
        columns = actions, log_probs, flat(advantages), flat(advantages + self.values[:-1])
        on_policy = None if self.on_policy.all() else flat(self.on_policy)
        continues = flat(~np.roll(self.ended, 1, axis=0)).float()

        length = 1 if self.memory is None else min(SEQUENCE_STEPS, steps, size)
        first_steps = torch.arange(0, steps, length).clamp(max=steps - length)  # the last one may overlap
        first_rows = (first_steps[:, None] * count + torch.arange(count)).flatten()
        offsets = torch.arange(length, device=self._device)[:, None] * count
        for _ in range(epochs):
            for firsts in first_rows[torch.randperm(len(first_rows))].to(self._device).split(size // length):
                rows = (firsts + offsets).flatten()
                taken = [column.index_select(0, rows) for column in columns]
                batch = Minibatch(
                    self.observations_at(rows), *taken, None if on_policy is None else on_policy[rows]
                )  # type: ignore[call-arg]
                if self.memory is not None:
                    batch.memory = self.memory.flatten(0, 1)[firsts]
                    batch.continues = continues[rows].view(length, -1)
                    batch.continues[0] = 1  # stored memory is already blank at an episode's start
                yield batch

    def observations_at(self, rows: torch.Tensor) -> dict[str, torch.Tensor]:
        """Return the observations in `rows`, where a row is `step * N + console`."""
        return {
            name: stored.flatten(0, 1).index_select(0, rows) for name, stored in self.observations.items()
        }
