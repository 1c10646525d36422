"""Fast forward passes of an SB3 policy, which give plain logits and values."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from threadpoolctl import threadpool_limits

from fctui.common.devices import gpu_if, named_device
from fctui.core.base.machine import usable_cpus
from fctui.nes.blueprints import has_large_network
from fctui.nes.emulators.consoles import Mask
from fctui.nes.env.observations import Parts
from fctui.nes.env.observations.pixels import Pixels
from fctui.nes.learn.networks.native_mlp import Floats, native_mlps_of, run_mlps
from fctui.nes.settings import Settings

Tensors = Mapping[str, torch.Tensor]


def choose_device(settings: Settings) -> torch.device:
    """Return the device, and set the thread counts of torch and BLAS. A small network is fastest on one."""
    is_large = has_large_network(settings)
    torch.set_num_threads((settings.threads or usable_cpus()) if is_large else 1)
    threadpool_limits(1, user_api="blas")  # NumPy's idle threads would spin against the emulator's
    return named_device(settings.device, gpu_if(is_large))


class Network:
    """Runs a policy without SB3's distribution objects and checks, which cost more than a small network.

    `memory` is the LSTM state, [sequences, 4, layers, size]: the actor's h and c, then the critic's.
    """

    def __init__(
        self, policy: ActorCriticPolicy, device: torch.device, half: torch.dtype | None = None
    ) -> None:
        self.policy, self.device, self.half = policy, device, half
        policy.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        # Always in eval mode, or batch norm would give the update another policy than the one that played.
        policy.set_training_mode(False)
        self.native_mlps = native_mlps_of(policy) if device.type == "cpu" and half is None else None

    def initial_memory(self, count: int) -> torch.Tensor | None:
        if not isinstance(self.policy, RecurrentActorCriticPolicy):
            return None
        lstm = self.policy.lstm_actor
        return torch.zeros(count, 4, lstm.num_layers, lstm.hidden_size, device=self.device)

    def __call__(
        self, parts: Tensors, memory: torch.Tensor | None = None, continues: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor | None]:
        """Return logits [B, actions], values [B], and the new memory.

        With memory, rows are ordered by step, then by sequence; `continues` [steps, sequences] is 0 where
        an episode begins.
        """
        policy = self.policy
        with torch.autocast(self.device.type, self.half) if self.half else nullcontext():
            for_action = for_value = self.features(parts)
            if memory is not None:
                with torch.autocast(self.device.type, enabled=False):
                    for_action, for_value, memory = self._run_lstms(for_action.float(), memory, continues)
            for_action = policy.mlp_extractor.policy_net(for_action)
            for_value = policy.mlp_extractor.value_net(for_value)
        # The heads stay in full precision: the ratio of two rounded probabilities is mostly noise.
        return policy.action_net(for_action.float()), policy.value_net(for_value.float()).squeeze(1), memory

    def features(self, parts: Tensors) -> torch.Tensor:
        inputs = {name: part.float() for name, part in parts.items() if name != Pixels.key}
        if Pixels.key in parts:
            pixels = parts[Pixels.key].contiguous(memory_format=torch.channels_last).float()
            inputs[Pixels.key] = pixels.div_(255) if self.policy.normalize_images else pixels
        features: torch.Tensor = self.policy.features_extractor(
            inputs if len(inputs) > 1 else inputs.popitem()[1]
        )
        return features

    def tensors(self, parts: Parts) -> dict[str, torch.Tensor]:
        return {name: torch.from_numpy(part).to(self.device) for name, part in parts.items()}

    def _run_lstms(
        self, features: torch.Tensor, memory: torch.Tensor, continues: torch.Tensor | None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        policy = self.policy
        assert isinstance(policy, RecurrentActorCriticPolicy)
        steps, states = features.view(-1, len(memory), features.shape[1]), memory.permute(1, 2, 0, 3)
        for_action, actor_state = _unroll(policy.lstm_actor, steps, states[:2], continues)
        if policy.lstm_critic is not None:
            for_value, critic_state = _unroll(policy.lstm_critic, steps, states[2:], continues)
        else:
            for_value = policy.critic(features) if policy.critic is not None else for_action.detach()
            critic_state = states[2:]
        return for_action, for_value, torch.cat([actor_state, critic_state]).permute(2, 0, 1, 3)


def _unroll(
    lstm: torch.nn.LSTM, steps: torch.Tensor, state: torch.Tensor, continues: torch.Tensor | None
) -> tuple[torch.Tensor, torch.Tensor]:
    """Run the LSTM, with one call for each stretch of steps in which no episode begins."""
    # cuDNN refuses a backward pass in eval mode, and these LSTMs have no dropout for it to switch on.
    lstm.train(torch.is_grad_enabled())
    begins = [] if continues is None else (continues[1:].amin(1) == 0).nonzero().flatten().add(1).tolist()
    outputs = []
    for first, end in zip([0, *begins], [*begins, len(steps)], strict=True):
        if continues is not None:
            state = state * continues[first, :, None]
        output, pair = lstm(steps[first:end], tuple(state.contiguous()))
        outputs.append(output)
        state = torch.stack(pair)
    return torch.cat(outputs).flatten(0, 1), state


class PolicyRunner:
    """Runs a network on a batch of consoles, and keeps the LSTM state of each."""

    def __init__(self, network: Network, count: int) -> None:
        self.network = network
        self.memory = network.initial_memory(count)

    def step(self, parts: Tensors) -> tuple[Floats, Floats]:
        """Return logits and values, and advance the LSTM state."""
        if mlps := self.network.native_mlps:
            logits_of_mlp, values_of_mlp = run_mlps(mlps, *(part.numpy() for part in parts.values()))
            return logits_of_mlp, values_of_mlp[:, 0]
        with torch.no_grad():
            logits, values, self.memory = self.network(parts, self.memory)
        return logits.cpu().numpy(), values.cpu().numpy()

    def logits(self, parts: Parts) -> Floats:
        if mlps := self.network.native_mlps:
            return run_mlps(mlps[:1], *parts.values())[0]
        return self.step(self.network.tensors(parts))[0]

    def values(self, parts: Parts, which: Mask) -> Floats:
        """Return the values of some consoles' observations, without advancing the LSTM state."""
        if mlps := self.network.native_mlps:
            return run_mlps(mlps[1:], *(part[which] for part in parts.values()))[0][:, 0]
        inputs = self.network.tensors({name: part[which] for name, part in parts.items()})
        with torch.no_grad():
            memory = None if self.memory is None else self.memory[torch.from_numpy(which)]
            return self.network(inputs, memory)[1].cpu().numpy()

    def forget(self, which: Mask) -> None:
        if self.memory is not None:
            self.memory[torch.from_numpy(which)] = 0


def sample(logits: Floats, random: np.random.Generator) -> NDArray[Any]:
    """Sample one action for each row, by the Gumbel-max trick."""
    actions: NDArray[Any] = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    return actions
