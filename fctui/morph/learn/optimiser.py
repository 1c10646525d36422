"""Gradient steps on one network, whose weights are views of one vector."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from fctui.core.base.errors import DivergedError
from fctui.morph.agents.networks import Tensor, Tensors, Weights
from fctui.morph.learn.device import Device
from fctui.morph.world.specs import Array

_BETAS, _EPSILON = (0.9, 0.999), 1e-8
_TINY = 1e-14
"""Added to gradients. An unused weight's moments would decay to denormal numbers, on which a CPU is slow."""


@dataclass(frozen=True)
class Method:
    adam: bool
    momentum: float
    weight_decay: float
    max_norm: float = math.inf
    mirror: Callable[[Weights], Weights] | None = None
    """Reorders the weights and changes their signs. They are kept equal to what it returns."""


class Optimiser:
    """Adam or SGD on a copy of the weights, step for step as torch's."""

    def __init__(
        self,
        weights: Weights,
        names: list[str],
        method: Method,
        device: Device,
        moments: Array | None = None,
        steps: Array | None = None,
    ) -> None:
        """A stored `moments` and `steps` are used only if they fit: --fix-control-std changes their shape."""
        self._weights, self._names, self._method, self._device = weights, names, method, device
        self.vector = device.put(np.concatenate([weights[name].ravel() for name in names]))
        self.tensors = self._views(self.vector)
        self._twins = self._tie(method.mirror) if method.mirror else None
        self._moments, self._steps = device.put(np.zeros((2, len(self.vector)), np.float32)), 0
        if (
            moments is not None
            and steps is not None
            and (moments.shape, steps.shape) == (self._moments.shape, (1,))
            and np.isfinite(moments).all()
            and 0 <= steps[0] < 1 << 62
        ):
            self._moments = device.put(moments.astype(np.float32))
            self._steps = int(steps[0])
        self.publish()

    def _views(self, vector: Tensor) -> Tensors:
        edges = pairwise(accumulate((self._weights[name].size for name in self._names), initial=0))
        return {
            name: vector[start:stop].reshape(self._weights[name].shape)
            for name, (start, stop) in zip(self._names, edges, strict=True)
        }

    def _tie(self, mirror: Callable[[Weights], Weights]) -> tuple[Tensor, Tensor]:
        """Give each weight the value of its twin. Return the twins' places in `vector`, and their signs."""
        places = np.arange(len(self.vector))
        mirrored = mirror(self._views(places + 1))
        numbers = np.concatenate([mirrored[name].ravel() for name in self._names])
        twins, signs = abs(numbers) - 1, np.sign(numbers).astype(np.float32)
        factors = np.where(twins == places, signs > 0, np.where(twins < places, signs, 1)).astype(np.float32)
        put = self._device.put
        self.vector[...] = self.vector[put(np.minimum(twins, places))] * put(factors)
        return put(twins), put(signs)

    def step(self, gradients: Tensors, rate: float) -> None:
        """Take one step down the gradients, which were computed from `tensors`."""
        method, (mean, square) = self._method, self._moments
        gradient = self._device.library.concatenate([gradients[name].ravel() for name in self.tensors])
        if self._twins:
            twins, signs = self._twins
            gradient = 0.5 * (gradient + gradient[twins] * signs)
        if not math.isfinite(norm := math.sqrt(gradient @ gradient)):
            raise DivergedError("the loss is no longer finite")
        if norm > method.max_norm:
            gradient *= method.max_norm / norm
        if method.weight_decay:
            gradient += method.weight_decay * self.vector
        self._steps += 1
        if not method.adam:
            mean[...] = method.momentum * mean + gradient
            self.vector -= rate * mean
            return
        first, second = (1 - beta**self._steps for beta in _BETAS)
        gradient += _TINY
        mean += (1 - _BETAS[0]) * (gradient - mean)
        square += (1 - _BETAS[1]) * (gradient * gradient - square)
        self.vector -= rate / first * mean / ((square / second) ** 0.5 + _EPSILON)

    def publish(self) -> None:
        """Copy the updated weights back into the agent's NumPy arrays, and the moments into `state`."""
        for name, tensor in self.tensors.items():
            self._weights[name][...] = self._device.get(tensor)
        self.state = {"moments": self._device.get(self._moments), "steps": np.array([self._steps])}
