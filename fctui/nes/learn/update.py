"""Learning from a rollout: PPO (Schulman et al., 2017) or A2C (Mnih et al., 2016)."""

from collections.abc import Callable

import numpy as np
import torch
from stable_baselines3.common.utils import explained_variance, update_learning_rate

from fctui.common.schedules import linear_schedule
from fctui.core.base.errors import DivergedError
from fctui.nes.learn.native_ppo import NativePpo
from fctui.nes.learn.networks.inference import Network
from fctui.nes.learn.networks.native_mlp import Floats
from fctui.nes.learn.rollout import Minibatch, ReturnScale, Rollout
from fctui.nes.settings import Settings

MAX_GRAD_NORM = 0.5
_STATISTICS = ("policy_gradient_loss", "value_loss", "entropy_loss", "approx_kl", "clip_fraction")


class Update:
    """One update of the policy from a rollout. PPO on MLPs is native code, and all else uses torch."""

    def __init__(self, network: Network, settings: Settings, count: int) -> None:
        self._network, self.settings = network, settings
        self.return_scale = ReturnScale(count, settings.gamma)
        self._loss_scale = torch.amp.GradScaler(network.device.type, enabled=network.half == torch.float16)
        self.keep_going: Callable[[], bool] = lambda: True
        """Called between minibatches, as a large network's update can take minutes."""
        self._is_a2c = settings.algo == "a2c"
        self.epochs = 1 if self._is_a2c else settings.n_epochs or 1
        mlps = network.native_mlps
        self.native = NativePpo(mlps, settings) if mlps and not self._is_a2c else None

    def __call__(self, rollout: Rollout, timesteps: int, scale: float = 1.0) -> dict[str, float]:
        """Train on the rollout, and return the `train/` scalars. `scale` multiplies both schedules."""
        settings, optimizer = self.settings, self._network.policy.optimizer
        rate, advantages = self._set_learning_rate(timesteps, scale), self._advantages(rollout)
        entropy_coef = scale * linear_schedule(
            settings.entropy_coef, settings.entropy_final_coef, settings.entropy_decay_steps, timesteps
        )
        # A route's action counts as the policy's own, but only if it did well (as in Oh et al., 2018). Being
        # forced, a bad one would be pushed down without end.
        rollout.on_policy &= ~rollout.imitated | (advantages > advantages.mean())
        if self.native:
            means = self.native.train(optimizer, rollout, advantages, settings, entropy_coef, MAX_GRAD_NORM)
        else:
            size = advantages.size if self._is_a2c else settings.batch_size or advantages.size
            statistics = []
            for batch in rollout.minibatches(advantages, size, self.epochs):
                statistics.append(self._gradient_step(batch, entropy_coef))
                if not self.keep_going():
                    break
            means = torch.stack(statistics).mean(0).tolist()
        if not np.isfinite(means).all():
            raise DivergedError(f"the loss is not finite at step {timesteps}")
        values = rollout.values[:-1].ravel()
        return dict(zip(_STATISTICS, means, strict=True)) | {
            "explained_variance": float(explained_variance(values, values + advantages.ravel())),
            "learning_rate": rate,
            "entropy_coef": entropy_coef,
        }

    def _set_learning_rate(self, timesteps: int, scale: float) -> float:
        """Give the optimiser the schedule's rate times `scale`, and return that."""
        settings = self.settings
        rate = scale * linear_schedule(
            settings.learning_rate or 0.0,
            settings.final_learning_rate,
            settings.learning_rate_decay_steps,
            timesteps,
        )
        update_learning_rate(self._network.policy.optimizer, rate)
        return rate

    def _advantages(self, rollout: Rollout) -> Floats:
        """Return the advantages of the scaled rewards. This updates the scale, so call it once a rollout."""
        rewards = self.return_scale(rollout.rewards, rollout.ended)
        return rollout.advantages(rewards, self.settings.gamma, self.settings.gae_lambda)

    def _gradient_step(self, batch: Minibatch, entropy_coef: float) -> torch.Tensor:
        """Take one gradient step, and return the _STATISTICS."""
        clip, optimizer = self.settings.clip_range, self._network.policy.optimizer
        logits, values, _ = self._network(batch.observations, batch.memory, batch.continues)
        value_loss = torch.nn.functional.mse_loss(values, batch.returns)
        actions, old_log_probs, advantages = batch.actions, batch.log_probs, batch.advantages
        if (mask := batch.on_policy) is not None:
            # Only the critic learns from the steps that a macro played.
            logits, actions = logits[mask], actions[mask]
            old_log_probs, advantages = old_log_probs[mask], advantages[mask]
        count = max(1, len(actions))

        log_probs = logits.log_softmax(1)
        log_ratio = log_probs.gather(1, actions[:, None]).squeeze(1) - old_log_probs
        ratio = log_ratio.exp()
        if count > 1:
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        # In A2C's single step the ratio is 1, so this is the plain policy gradient.
        gain = torch.min(advantages * ratio, advantages * ratio.clamp(1 - clip, 1 + clip))
        policy_loss, entropy_loss = gain.sum() / -count, (log_probs.exp() * log_probs).sum() / count

        optimizer.zero_grad()
        loss = policy_loss + self.settings.vf_coef * value_loss + entropy_coef * entropy_loss
        self._loss_scale.scale(loss).backward()
        self._loss_scale.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_(self._network.policy.parameters(), MAX_GRAD_NORM, foreach=True)
        self._loss_scale.step(optimizer)
        self._loss_scale.update()
        with torch.no_grad():
            approx_kl = (ratio - 1 - log_ratio).sum() / count
            clipped = ((ratio - 1).abs() > clip).sum() / count
            return torch.stack([policy_loss, value_loss, entropy_loss, approx_kl, clipped])
