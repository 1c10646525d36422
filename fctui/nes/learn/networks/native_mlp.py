"""A small ReLU network as arrays for native code. Torch would spend more time dispatching than computing.

The arrays share memory with the torch parameters and the optimiser's state, so saving and loading need no
special case.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.torch_layers import FlattenExtractor

Floats = NDArray[np.float32]


class NativeMlp:
    def __init__(self, layers: list[torch.nn.Linear]) -> None:
        self.widths = [layers[0].in_features, *(layer.out_features for layer in layers)]
        self._parameters = [parameter for layer in layers for parameter in (layer.weight, layer.bias)]
        self.state = np.zeros((3, sum(parameter.numel() for parameter in self._parameters)), np.float32)
        """All parameters in one row, and Adam's two moments in the next."""
        values = self._views(self.state[0])
        for parameter, view in zip(self._parameters, values, strict=True):
            parameter.data = torch.from_numpy(view).copy_(parameter.data)
        self._first_layer = values[0].T, values[1]

    def shift_inputs(self, shift: Floats) -> None:
        """Change the first biases, so that `inputs - shift` gives the outputs that `inputs` gave."""
        weight, bias = self._first_layer
        bias += shift @ weight

    def adapt_if_untrained(self, centre: Floats, gain: float) -> None:
        """Make SB3's initial weights suit inputs that vary about `centre`, by about 1 / `gain`."""
        weight, bias = self._first_layer
        if not bias.any():
            weight *= gain
            self.shift_inputs(-centre)

    def share_state(self, optimizer: torch.optim.Optimizer) -> float:
        """Share memory with the optimiser's moments, which a load may have replaced. Return its steps."""
        for name, row in (("exp_avg", self.state[1]), ("exp_avg_sq", self.state[2])):
            for parameter, view in zip(self._parameters, self._views(row), strict=True):
                state = optimizer.state[parameter]
                view[...] = state[name].numpy() if name in state else 0
                state[name] = torch.from_numpy(view)
        return float(optimizer.state[self._parameters[0]].get("step", 0))

    def publish_steps(self, optimizer: torch.optim.Optimizer, steps: float) -> None:
        for parameter in self._parameters:
            optimizer.state[parameter]["step"] = torch.tensor(steps)

    def _views(self, block: Floats) -> list[Floats]:
        ends = np.cumsum([parameter.numel() for parameter in self._parameters])[:-1]
        return [
            part.reshape(p.shape) for part, p in zip(np.split(block, ends), self._parameters, strict=True)
        ]


def run_mlps(mlps: Sequence[NativeMlp], observations: NDArray[Any]) -> list[Floats]:
    """Return the outputs of each network."""
    from fctui.nes import _native

    rows = np.ascontiguousarray(observations).reshape(len(observations), -1)
    return _native.run_mlps([(mlp.state[0], mlp.widths) for mlp in mlps], rows)


def native_mlps_of(policy: ActorCriticPolicy) -> tuple[NativeMlp, NativeMlp] | None:
    """Return actor and critic, or None unless the policy is just two ReLU MLPs on a vector or an image."""
    space = policy.observation_space
    if (
        type(policy) is not ActorCriticPolicy
        or type(policy.features_extractor) is not FlattenExtractor
        or policy.activation_fn is not torch.nn.ReLU
        or not (space.dtype == np.float32 or (is_image_space(space) and policy.normalize_images))
    ):
        return None
    hidden = policy.mlp_extractor
    actor, critic = (
        NativeMlp([layer for layer in (*layers, head) if isinstance(layer, torch.nn.Linear)])
        for layers, head in ((hidden.policy_net, policy.action_net), (hidden.value_net, policy.value_net))
    )
    return actor, critic
