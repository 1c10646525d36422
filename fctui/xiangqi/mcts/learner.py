"""The losses and the optimiser step."""

import copy
import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.parallel import DistributedDataParallel

from fctui.common.schedules import linear_schedule
from fctui.common.weight_checks import check_weights
from fctui.core.base.errors import DivergedError
from fctui.xiangqi._native import Lookahead
from fctui.xiangqi.game.rules import Game
from fctui.xiangqi.mcts.buffer import Batch
from fctui.xiangqi.mcts.device import Hardware
from fctui.xiangqi.mcts.network import Network, Support, floats_of
from fctui.xiangqi.mcts.search import Floats
from fctui.xiangqi.settings import Settings

RATE_DROPS = (25_000, 50_000)
ILLEGAL_SHARE = 1 / 8
"""With `illegal_moves_lose`, an illegal move is tried at this share of a batch's states."""


def _categorical_loss(support: Support, logits: Tensor, targets: Tensor) -> Tensor:
    return functional.cross_entropy(logits.float(), support.spread(targets.flatten()))


class Losses(nn.Module):
    """Computes a batch's mean losses, by name.

    It is a module so that DistributedDataParallel sees one forward pass.
    """

    def __init__(self, network: Network, hardware: Hardware) -> None:
        super().__init__()
        self.network, self._tensor = network, hardware.tensor

    def forward(self, batch: Batch, settings: Settings) -> dict[str, Tensor]:
        network, tensor = self.network, self._tensor
        actions, policy = tensor(batch.actions).flatten(0, 1).long(), tensor(batch.policy).flatten(0, 1)
        if len(batch.values) == 1:
            # The rules say which moves are legal, so the policy need not learn that.
            logits, values = network.evaluate(tensor(batch.observations[0]), actions)
            log_policy = logits.float().masked_fill(actions < 0, -1e9).log_softmax(1)
            losses = {"value": _categorical_loss(network.values, values, tensor(batch.values))}
        else:
            states = self._unroll(batch)
            logits, values, rewards = network.predict_with_reward(states.flatten(0, 1))
            log_policy = logits.float().log_softmax(1).gather(1, actions.clamp(min=0))
            rewards = rewards[states.shape[1] :]  # no move of the batch led to its first states
            if settings.illegal_moves_lose:
                illegal = self._illegal_rewards(states, logits, actions, tensor(batch.in_game).flatten())
                losses = self._losses_with_illegal_moves(batch, values, rewards, illegal)
            else:
                losses = {
                    "reward": _categorical_loss(network.rewards, rewards, tensor(batch.rewards[:-1])),
                    "value": _categorical_loss(network.values, values, tensor(batch.values)),
                }
            if settings.ssl_loss_weight:
                losses["ssl"] = self._consistency_loss(states[1:], batch)
        return losses | {"policy": -(policy * log_policy).sum(1).mean()}

    def _losses_with_illegal_moves(
        self, batch: Batch, values: Tensor, rewards: Tensor, illegal_rewards: Tensor
    ) -> dict[str, Tensor]:
        """Only an illegal move has a reward. A game's result is the value of its last position."""
        network, tensor = self.network, self._tensor
        targets, reached = batch.values.copy(), np.ones_like(batch.in_game)
        targets[1:] -= batch.rewards[:-1]
        reached[1:] = batch.in_game[:-1]
        rewards = torch.cat([rewards[tensor(reached[1:]).flatten()], illegal_rewards])
        reward_targets = np.repeat(np.array([0, -1], np.float32), [reached[1:].sum(), len(illegal_rewards)])
        return {
            "reward": _categorical_loss(network.rewards, rewards, tensor(reward_targets)),
            "value": _categorical_loss(
                network.values, values[tensor(reached).flatten()], tensor(targets[reached])
            ),
        }

    def _illegal_rewards(self, states: Tensor, logits: Tensor, legal: Tensor, in_game: Tensor) -> Tensor:
        """Return the reward logits of the illegal moves that the policy finds likeliest.

        Those are the ones that a search would try. Once the policy knows how pieces move, they leave the
        general in check.
        """
        with torch.no_grad():
            listed = torch.where(legal < 0, legal[:, :1], legal)
            chances, moves = logits.float().softmax(1).scatter_(1, listed, 0).max(1)
            known = in_game & (legal[:, -1] < 0)  # a full list may have been cut short
            rows = (chances * known).topk(math.ceil(ILLEGAL_SHARE * len(known))).indices
        after = self.network.advance(states.flatten(0, 1)[rows], moves[rows])
        return self.network.predict_with_reward(after)[2][known[rows]]

    def _unroll(self, batch: Batch) -> Tensor:
        states = [self.network.represent(self._tensor(batch.observations[0]))]
        for actions in self._tensor(batch.played[:-1]).long():
            # Halving the gradient at each step keeps the sum over a long unroll bounded.
            states.append(self.network.advance((states[-1] + states[-1].detach()) / 2, actions))
        return torch.stack(states)

    def _consistency_loss(self, imagined: Tensor, batch: Batch) -> Tensor:
        with torch.no_grad():
            real = self.network.represent(self._tensor(batch.observations[1:]).flatten(0, 1))
        distance = 1 - functional.cosine_similarity(imagined.flatten(0, 1).flatten(1), real.flatten(1))
        return (distance * self._tensor(batch.in_game[1:]).flatten()).mean()


def _optimiser(network: Network, settings: Settings) -> torch.optim.Optimizer:
    rate, decay = settings.learning_rate, settings.weight_decay
    if settings.optim_type == "SGD":
        return torch.optim.SGD(network.parameters(), rate, momentum=0.9, weight_decay=decay)
    adam = torch.optim.AdamW if settings.optim_type == "AdamW" else torch.optim.Adam
    return adam(network.parameters(), rate, weight_decay=decay, fused=True)


class Learner:
    def __init__(self, network: Network, settings: Settings, hardware: Hardware) -> None:
        self.network, self.settings, self._hardware = network.to(hardware.device), settings, hardware
        self.target = copy.deepcopy(network).requires_grad_(False).eval()
        self.optimiser = _optimiser(network, settings)
        self.updates, self.timesteps = 0, 0
        self._losses: nn.Module = Losses(network, hardware)
        self._scaler = torch.amp.GradScaler(hardware.device.type, enabled=hardware.half == torch.float16)

    def share_gradients(self) -> None:
        """Start averaging gradients over all ranks, which take rank 0's weights. On a CPU it uses gloo."""
        group = torch.distributed.new_group(backend="nccl") if self._hardware.device.type == "cuda" else None
        self._losses = DistributedDataParallel(self._losses, process_group=group)
        self.copy_to_target()

    def copy_to_target(self) -> None:
        self.target.load_state_dict(self.network.state_dict())
        self.target.eval()

    @property
    def learning_rate(self) -> float:
        settings = self.settings
        rates = settings.learning_rate, settings.final_learning_rate
        rate = linear_schedule(*rates, settings.decay_steps, self.timesteps)
        drops = RATE_DROPS if settings.piecewise_decay_lr_scheduler else ()
        return rate * 0.1 ** sum(self.updates >= at for at in drops)

    def estimate(self, observations: NDArray[np.uint8]) -> Floats:
        """Return the target network's values."""
        with torch.no_grad(), self._hardware.autocast():
            _, values = self.target.predict(self.target.represent(self._hardware.tensor(observations)))
            return floats_of(self.target.values.mean(values))

    def check_health(self) -> None:
        network = self.network.eval()
        with torch.no_grad():
            state = network.represent(self._hardware.tensor(Lookahead([Game()], network.frames).roots()[0]))
            if not all(tensor.isfinite().all() for tensor in network.predict(state)):
                raise DivergedError(f"the network's output is not a number after update {self.updates}")
        check_weights(network.parameters())

    def update(self, batch: Batch) -> dict[str, float]:
        settings, scaler = self.settings, self._scaler
        if not self.network.training:
            self.network.train()
        with self._hardware.autocast():
            losses = self._losses(batch, settings)
        total = torch.stack(
            [getattr(settings, f"{name}_loss_weight") * loss for name, loss in losses.items()]
        ).sum()
        self.optimiser.zero_grad()
        scaler.scale(total).backward()
        scaler.unscale_(self.optimiser)
        norm = nn.utils.clip_grad_norm_(self.network.parameters(), settings.grad_clip_value, foreach=True)
        # The scaler finds its scale by letting gradients overflow, and skips those steps.
        if not (total.isfinite() and (scaler.is_enabled() or norm.isfinite())):
            raise DivergedError(f"the loss is not a number at update {self.updates + 1}")
        for group in self.optimiser.param_groups:
            group["lr"] = self.learning_rate
        scaler.step(self.optimiser)
        scaler.update()
        self.updates += 1
        if self.updates % settings.target_update_freq == 0:
            self.copy_to_target()
        scalars = {f"{name}_loss": loss for name, loss in losses.items()} | {"loss": total, "grad_norm": norm}
        return dict(zip(scalars, torch.stack(list(scalars.values())).tolist(), strict=True))
