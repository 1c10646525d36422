"""Bonuses for novelty: RND (Burda et al., 2019) and ICM (Pathak et al., 2017)."""

from typing import Any

import numpy as np
import torch
from torch import nn

from fctui.common.devices import named_device
from fctui.common.optimizer_state import restore_moments
from fctui.nes.blueprints import NATURE
from fctui.nes.emulators.consoles import Mask
from fctui.nes.learn.encoders import convolutions, output_width
from fctui.nes.learn.networks.inference import Network, Tensors
from fctui.nes.learn.networks.native_mlp import Floats
from fctui.nes.learn.rollout import Moments, Rollout
from fctui.nes.settings import Settings

CAP = 3.0
"""In standard deviations. At the default scale of 0.2, a bonus is at most 0.6 of the game's mean reward."""
DEFAULT_GAME_REWARD = 0.1
"""Used as the game's mean reward while that is 0."""
MEMORY_STEPS = 4096
MINIBATCH = 256
ICM_GRAD_NORM = 10.0


class Curiosity(nn.Module):
    """An intrinsic reward: the standardised prediction error, scaled by the game's mean absolute reward."""

    def __init__(self, scale: float, device: torch.device, *, normalise: bool = True) -> None:
        super().__init__()
        self._scale, self._normalise, self._device = scale, normalise, device
        self._errors, self._game_rewards = Moments(), Moments()

    def error_and_loss(
        self, before: Tensors, actions: torch.Tensor, after: Tensors
    ) -> tuple[torch.Tensor, ...]:
        """Return each step's prediction error, and the training loss."""
        raise NotImplementedError

    def bonus(
        self, before: Tensors, actions: torch.Tensor, after: Tensors, rewards: Any, ended: Mask
    ) -> Floats:
        with torch.no_grad():
            errors = self.error_and_loss(before, actions, after)[0].float().cpu().numpy()
        self._errors = self._errors.including(errors, MEMORY_STEPS)
        self._game_rewards = self._game_rewards.including(np.abs(rewards), MEMORY_STEPS)
        novelty = (errors - self._errors.mean) / (self._errors.std if self._normalise else 1.0)
        size = self._scale * (self._game_rewards.mean or DEFAULT_GAME_REWARD)
        bonus: Floats = novelty.clip(-CAP, CAP) * size * ~ended
        return bonus

    def learn(self, rollout: Rollout) -> float:
        """Train for one epoch on the rollout's transitions within episodes. Return the mean loss."""
        count = rollout.actions.shape[1]
        device = next(iter(rollout.observations.values())).device
        rows = torch.from_numpy(np.flatnonzero(~rollout.ended[:-1]))
        losses = []
        for batch in rows[torch.randperm(len(rows))].split(MINIBATCH) if len(rows) else ():
            actions = torch.from_numpy(rollout.actions).flatten()[batch]
            before, after = (rollout.observations_at(batch.to(device) + offset) for offset in (0, count))
            loss = self.error_and_loss(before, actions, after)[1]
            self._optimizer.zero_grad()
            loss.backward()
            if self._grad_norm:
                nn.utils.clip_grad_norm_(self.parameters(), self._grad_norm)
            self._optimizer.step()
            losses.append(loss.detach())
        return float(torch.stack(losses).mean()) if losses else 0.0

    def saved(self) -> dict[str, Any]:
        return {
            "weights": self.state_dict(),
            "optimizer": self._optimizer.state_dict()["state"],
            "errors": tuple(self._errors),
            "game_rewards": tuple(self._game_rewards),
        }

    def restore(self, saved: dict[str, Any]) -> None:
        """Load what `saved` returned. Raise ValueError, and change nothing, if the sizes differ."""
        shapes = [
            {name: tensor.shape for name, tensor in each.items()}
            for each in (saved["weights"], self.state_dict())
        ]
        if shapes[0] != shapes[1]:
            raise ValueError("other sizes")
        restore_moments(self._optimizer, saved["optimizer"])
        self.load_state_dict(saved["weights"])
        self._errors, self._game_rewards = Moments(*saved["errors"]), Moments(*saved["game_rewards"])

    def _make_optimizer(self, learning_rate: float, grad_norm: float) -> None:
        self.to(self._device)
        self._optimizer = torch.optim.Adam([p for p in self.parameters() if p.requires_grad], learning_rate)
        self._grad_norm = grad_norm

    def _input(self, parts: Tensors) -> torch.Tensor:
        """Return the observation's first part, with bytes scaled to 0..1."""
        part = next(iter(parts.values())).to(self._device)
        return part / 255 if part.dtype == torch.uint8 else part

    def _encoder(self, example: Tensors, width: int) -> nn.Sequential:
        shape = tuple(self._input(example).shape[1:])
        front = convolutions(NATURE, shape[0]) if len(shape) == 3 else nn.Flatten()
        return nn.Sequential(front, nn.Linear(output_width(front, shape), width))


def _head(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class Rnd(Curiosity):
    def __init__(self, settings: Settings, network: Network, example: Tensors) -> None:
        device = named_device(settings.rnd_device, network.device)
        super().__init__(settings.rnd_scale, device, normalise=not settings.rnd_disable_norm)
        hidden = settings.rnd_hidden_dim
        self._policy_features = network.features if settings.rnd_shared_encoder else None
        if self._policy_features:
            self.encoder, width = nn.Sequential(), network.policy.features_dim
        else:
            self.encoder, width = self._encoder(example, hidden).requires_grad_(False), hidden
        self.target = _head(width, hidden, hidden).requires_grad_(False)
        self.predictor = _head(width, hidden, hidden)
        self.centre: torch.Tensor = nn.Buffer(torch.zeros(width))
        self._make_optimizer(settings.rnd_lr, settings.rnd_clip_norm)

    def error_and_loss(
        self, before: Tensors, actions: torch.Tensor, after: Tensors
    ) -> tuple[torch.Tensor, ...]:
        with torch.no_grad():
            shared = self._policy_features
            features = shared(after).to(self._device) if shared else self.encoder(self._input(after))
            # Frames are mostly alike, and what they share would hide what is new. It is measured once, as a
            # centre that moved would make old states look new.
            if not self.centre.any():
                self.centre = features.mean(0)
            features = nn.functional.layer_norm(features - self.centre, features.shape[1:], eps=1e-8)
        errors = (self.predictor(features) - self.target(features)).square().mean(1)
        return errors, errors.mean()


class Icm(Curiosity):
    def __init__(self, settings: Settings, network: Network, example: Tensors) -> None:
        super().__init__(settings.icm_eta, named_device(settings.icm_device, network.device))
        width, hidden = settings.icm_feature_dim, settings.icm_hidden_dim
        self._actions, self._beta = int(network.policy.action_net.weight.shape[0]), settings.icm_beta  # type: ignore[index]
        self.encoder = self._encoder(example, width)
        self.inverse_model = _head(2 * width, hidden, self._actions)
        self.forward_model = _head(width + self._actions, hidden, width)
        self._make_optimizer(settings.icm_lr, ICM_GRAD_NORM)

    def error_and_loss(
        self, before: Tensors, actions: torch.Tensor, after: Tensors
    ) -> tuple[torch.Tensor, ...]:
        actions = actions.to(self._device)
        now, then = self.encoder(self._input(before)), self.encoder(self._input(after))
        # Only the inverse model shapes the features, or they would shrink to make prediction easy.
        state_action = torch.cat([now.detach(), nn.functional.one_hot(actions, self._actions)], dim=1)
        errors = (now.detach() + self.forward_model(state_action) - then.detach()).square().mean(1)
        inverse_loss = nn.functional.cross_entropy(
            self.inverse_model(torch.cat([now, then - now], dim=1)), actions
        )
        return errors, (1 - self._beta) * inverse_loss + self._beta * errors.mean()
