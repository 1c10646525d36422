"""PPO's update for two native MLPs, by native/nes/learn: the loss of `update.py` without autograd.

Actor and critic share nothing, so each has its own gradient clip. Both learn from observations less
their mean over the rollout. That takes fewer samples, above all from pixels, most of which are background.
The mean is folded into the biases, so the saved network needs no normalisation.
"""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from fctui.core.base.machine import usable_cpus
from fctui.nes.games.program import require_native
from fctui.nes.learn.networks.native_mlp import Floats, NativeMlp
from fctui.nes.learn.rollout import Rollout
from fctui.nes.settings import Settings

PIXEL_GAIN = 4
"""Multiplies the first weights of a new network on pixels, which stay close to their mean."""


class NativePpo:
    def __init__(self, mlps: tuple[NativeMlp, NativeMlp], settings: Settings) -> None:
        require_native()
        from fctui.nes import _native

        self._mlps, self._batch_size = mlps, settings.batch_size or 1
        self._native = _native.Ppo(
            mlps[0].widths, mlps[1].widths, self._batch_size, settings.threads or usable_cpus()
        )

    def train(
        self,
        optimizer: torch.optim.Optimizer,
        rollout: Rollout,
        advantages: Floats,
        settings: Settings,
        entropy_coef: float,
        max_norm: float,
    ) -> list[float]:
        """Train on a rollout. Return the mean policy loss, value loss, entropy loss, KL and clipped share."""
        epochs = settings.n_epochs or 1
        count, group = advantages.size, optimizer.param_groups[0]
        (observations,) = (stored.numpy().reshape(count, -1) for stored in rollout.observations.values())
        centre = _mean_input(observations)
        steps = max(mlp.share_state(optimizer) for mlp in self._mlps)
        for mlp in self._mlps:
            mlp.adapt_if_untrained(centre, PIXEL_GAIN if observations.dtype == np.uint8 else 1)
            mlp.shift_inputs(centre)
        means = self._native.train(
            self._mlps[0].state,
            self._mlps[1].state,
            orders=np.stack([torch.randperm(count).numpy() for _ in range(epochs)]),
            observations=observations,
            centre=centre,
            logits=rollout.logits.reshape(count, -1),
            actions=rollout.actions.ravel(),
            on_policy=rollout.on_policy.ravel(),
            advantages=advantages.ravel(),
            returns=(advantages + rollout.values[:-1]).ravel(),
            clip_range=settings.clip_range,
            entropy_coef=entropy_coef,
            vf_coef=settings.vf_coef,
            rate=group["lr"],
            betas=group["betas"],
            epsilon=group["eps"],
            max_norm=max_norm,
            steps=steps,
        )
        for mlp in self._mlps:
            mlp.shift_inputs(-centre)
            mlp.publish_steps(optimizer, steps + epochs * math.ceil(count / self._batch_size))
        return means


def _mean_input(observations: NDArray[Any]) -> Floats:
    mean: Floats = observations.mean(axis=0, dtype=np.float32)
    if observations.dtype == np.uint8:
        mean /= 255
    return mean
