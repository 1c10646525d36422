"""PPO (Schulman et al., 2017) for one agent: its control, its design stages and its critic."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fctui.common.weight_checks import check_weights
from fctui.morph.agents.agent import Agent, Decision, critic_network
from fctui.morph.agents.networks import Tensor, Weights
from fctui.morph.learn.device import Device
from fctui.morph.learn.losses import Likelihood, squared_error
from fctui.morph.learn.mirror import mirrored_weights, observation_reflection
from fctui.morph.learn.optimiser import Method, Optimiser
from fctui.morph.learn.rollout import Rollout, advantages_of
from fctui.morph.scene_setup import layers_of
from fctui.morph.settings import Settings
from fctui.morph.world.bodies import skeleton
from fctui.morph.world.specs import Array, Floats

MAX_POLICY_NORM = 40
DESIGN_EPISODES = 64
"""A design stage has one sample to an episode, so it waits for this many before it learns."""
_CHUNK, _POLL_SECONDS = 4096, 0.05
_LOG_STD = "control.log_std"
_VARIANCE_FLOOR = 0.01
"""Keeps a column that has hardly varied, as in a warm-up, from being blown up once it does."""


@dataclass(frozen=True)
class UpdateSettings:
    """The settings of one update, its share of the learning rate, and whether to continue it."""

    settings: Settings
    rate_share: float
    go_on: Callable[[], bool]
    learns_design: bool = True
    max_log_std: float = math.inf
    threads: int = 1
    """With two or more, the critic learns at the same time as the policy."""


class Learner:
    def __init__(
        self,
        agent: Agent,
        settings: Settings,
        state: dict[str, Array],
        device: Device,
        random: np.random.Generator,
    ) -> None:
        """`state` is what `state()` returned, or empty."""
        self.agent, self._device, self._random = agent, device, random
        kind = agent.creature.kind
        self._critic = critic_network(
            agent.creature, layers_of(settings, "value_net" if kind == "fixed" else f"{kind}_value_net")
        )
        self._values = self._critic.fresh_weights(self._random)
        if all(name in state and state[name].shape == array.shape for name, array in self._values.items()):
            self._values = {name: state[name].copy() for name in self._values}
        else:
            state = {name: array for name, array in state.items() if not name.startswith("value.")}
        self._networks = agent.heads | {"value": self._critic}
        self._optimisers = {name: self._optimiser(name, settings, state) for name in self._networks}
        # A policy from elsewhere has a normaliser that has seen much, though we do not know how much.
        self._seen = {
            name: float(state.get(f"{name}.seen", [1e6 * self._weights(name)[f"{name}.mean"].any()])[0])
            for name in self._networks
        }
        self._return_sums = state.get("return_power", np.zeros(3)).copy()
        """The count, the sum and the sum of squares of the discounted returns so far."""
        self._running_returns = np.zeros(0)
        self._designs: list[tuple[list[Decision], float]] = []

    def state(self) -> dict[str, Array]:
        state: dict[str, Array] = self._values | {"return_power": self._return_sums}
        for name, optimiser in self._optimisers.items():
            parts = optimiser.state | {"seen": np.array([self._seen[name]])}
            state |= {f"{name}.{part}": array for part, array in parts.items()}
        return state

    def learn(self, rollout: Rollout, update: UpdateSettings) -> dict[str, float]:
        """Run one PPO update and return its statistics."""
        settings = update.settings
        advantages, returns = self._advantages_and_returns(rollout, settings)
        observations = rollout.observations[:-1].reshape(advantages.size, *rollout.observations.shape[2:])
        actions = rollout.actions.reshape(advantages.size, -1)
        if self.agent.creature.kind == "evo":  # a row for each slot, though the torso has no motor
            actions = np.pad(actions, ((0, 0), (1, 0)))[..., None]
        learnt = ["control", "value"]

        stopped, (critic_random,) = threading.Event(), self._random.spawn(1)
        fit_critic = partial(self._fit_critic, observations, returns.ravel(), critic_random)
        with ThreadPoolExecutor(1) as pool, ExitStack() as on_exit:
            on_exit.callback(stopped.set)
            # `go_on` answers the run's requests, which only this thread may do.
            beside = replace(update, go_on=lambda: not stopped.is_set())
            critic = pool.submit(fit_critic, beside) if update.threads > 1 else None
            statistics = self._update_head(
                "control", observations, actions, advantages.ravel(), settings.policy_lr, update
            )
            while critic and wait([critic], _POLL_SECONDS).not_done:
                if not update.go_on():
                    stopped.set()
            statistics["value_loss"] = critic.result() if critic else fit_critic(update)
        if update.learns_design and self.agent.learns_design:
            self._designs += rollout.design_samples(settings.design_return, returns)
        if len(self._designs) >= min(DESIGN_EPISODES, rollout.width):
            learnt += self._update_design_heads(update)

        log_std = self._optimisers["control"].tensors.get(_LOG_STD, self.agent.weights[_LOG_STD])
        log_std[...] = log_std.clip(max=update.max_log_std)
        check_weights([self._optimisers[name].vector for name in learnt])
        for name in learnt:
            self._optimisers[name].publish()
        if settings.symmetric_nets:
            observations = np.concatenate(
                [observations, observation_reflection(self.agent.creature)(observations)]
            )
        for name in ("control", "value"):  # the design stages' inputs are in ±1 already
            self._update_normaliser(name, observations)
        return statistics | {
            "explained_variance": float(1 - advantages.var() / (returns.var() + 1e-8)),
            "std": float(np.exp(self.agent.weights[_LOG_STD]).mean()),
        }

    def _weights(self, network: str) -> Weights:
        return self._values if network == "value" else self.agent.weights

    def _optimiser(self, network: str, settings: Settings, state: dict[str, Array]) -> Optimiser:
        names = [name for name in self._networks[network].shapes() if name.endswith(("weight", "bias"))]
        kind = self.agent.creature.kind
        if network == "value":
            decay = settings.value_weightdecay + 2 * settings.l2_reg * (kind == "dev")
            method = Method(settings.value_optimizer == "Adam", settings.value_momentum, decay)
        else:
            method = Method(
                settings.policy_optimizer == "Adam",
                settings.policy_momentum,
                settings.policy_weightdecay,
                MAX_POLICY_NORM,
            )
        fixed_noise = {"control": settings.fix_control_std, "design": settings.fix_attr_std and kind == "evo"}
        if not fixed_noise.get(network, True):
            names.append(f"{network}.log_std")
        if settings.symmetric_nets:
            method = replace(
                method, mirror=partial(mirrored_weights, self._networks[network], self.agent.creature)
            )
        return Optimiser(
            self._weights(network),
            names,
            method,
            self._device,
            state.get(f"{network}.moments"),
            state.get(f"{network}.steps"),
        )

    def _advantages_and_returns(self, rollout: Rollout, settings: Settings) -> tuple[Floats, Floats]:
        """Both arrays are [time, column]."""
        states = rollout.observations.reshape(-1, *rollout.observations.shape[2:])
        values = self._value_of(states).reshape(-1, rollout.width)
        next_values = values[1:] * ~rollout.ended
        if rollout.last_states:
            times, columns, last_states = zip(*rollout.last_states, strict=True)
            next_values[times, columns] = self._value_of(np.array(last_states))
        scale = self._return_deviation(rollout, settings.gamma) if settings.use_reward_scaling else 1
        advantages = advantages_of(
            rollout.rewards / scale, values[:-1], next_values, rollout.ended, settings.gamma, settings.tau
        )
        return advantages, advantages + values[:-1]

    def _value_of(self, states: Floats) -> Floats:
        chunks = np.split(states, range(_CHUNK, len(states), _CHUNK))
        return np.concatenate([self._critic(self._values, chunk)[:, 0] for chunk in chunks])

    def _return_deviation(self, rollout: Rollout, gamma: float) -> float:
        running = np.resize(self._running_returns, rollout.width)
        for rewards, ended in zip(rollout.rewards, rollout.ended, strict=True):
            running = gamma * running + rewards
            self._return_sums += len(running), running.sum(), running @ running
            running[ended] = 0
        self._running_returns = running
        _, mean, square = self._return_sums / self._return_sums[0]
        return float(max(square - mean**2, 1e-8) ** 0.5)

    @np.errstate(all="ignore")  # the optimiser reports what is not finite
    def _update_head(
        self,
        head: str,
        inputs: Floats,
        actions: Floats,
        advantages: Floats,
        rate: float,
        update: UpdateSettings,
    ) -> dict[str, float]:
        network, weights, put = self.agent.heads[head], self.agent.weights, self._device.put
        advantages = put((advantages - advantages.mean()) / (advantages.std() + 1e-8))
        if head == "skeleton":
            actions = np.eye(network.outputs, dtype=np.float32)[actions.astype(int)]
        samples = [
            put(each) for each in (network.normalise(weights, inputs), actions, self._counted(head, inputs))
        ]
        optimiser, clip = self._optimisers[head], update.settings.clip_epsilon
        tensors = {name: put(array) for name, array in weights.items() if name.startswith(head)}
        chunks = (
            [each[start : start + _CHUNK] for each in samples] for start in range(0, len(inputs), _CHUNK)
        )
        before = self._device.library.concatenate(
            [Likelihood(network, tensors, *chunk).logs for chunk in chunks]
        )
        tensors, change = tensors | optimiser.tensors, 0 * before
        for rows in self._minibatches(len(inputs), self._random, update):
            now, old = Likelihood(network, tensors, *(each[rows] for each in samples)), before[rows]
            optimiser.step(now.clipped_gradients(old, advantages[rows], clip), rate * update.rate_share)
            change = now.logs - old
        growth = np.expm1(change := self._device.get(change))
        return {
            "approx_kl": float((growth - change).mean()),
            "clip_fraction": float((abs(growth) > clip).mean()),
        }

    def _counted(self, head: str, inputs: Floats) -> Floats:
        """Return 1 for each row, or for each of an evo body's limbs that the head's action affects."""
        if inputs.ndim == 2:
            return np.ones((len(inputs), 1), np.float32)
        bones = skeleton(self.agent.creature)
        affected = bones.shapeable if head == "design" else np.arange(bones.size) > 0
        counted: Floats = inputs[..., -1:] * affected[:, None]
        return counted

    def _update_design_heads(self, update: UpdateSettings) -> list[str]:
        """Update the design heads and return their names. Their baseline is the batch's mean return."""
        by_head: defaultdict[str, list[tuple[Decision, float]]] = defaultdict(list)
        for stages, value in self._designs:
            for stage in stages:
                by_head[stage.head].append((stage, value))
        self._designs, settings = [], update.settings
        sizes_rate = settings.policy_lr if settings.design_lr is None else settings.design_lr
        for head, samples in by_head.items():
            rate = sizes_rate if head == "design" else settings.policy_lr
            inputs = np.concatenate([stage.inputs for stage, _ in samples])
            actions = np.concatenate([stage.actions for stage, _ in samples])
            returns = np.array([value for _, value in samples], np.float32)
            self._update_head(head, inputs, actions, returns, rate, update)
        return list(by_head)

    @np.errstate(all="ignore")
    def _fit_critic(
        self, observations: Floats, returns: Floats, random: np.random.Generator, update: UpdateSettings
    ) -> float:
        states, targets = map(self._device.put, (self._critic.normalise(self._values, observations), returns))
        optimiser, loss = self._optimisers["value"], 0.0
        for rows in self._minibatches(len(returns), random, update):
            loss, gradients = squared_error(self._critic, optimiser.tensors, states[rows], targets[rows])
            optimiser.step(gradients, update.settings.value_lr * update.rate_share)
        return loss

    def _minibatches(
        self, count: int, random: np.random.Generator, update: UpdateSettings
    ) -> Iterator[Tensor]:
        parts = max(1, count // update.settings.mini_batch_size)
        for _ in range(update.settings.num_optim_epoch):
            for rows in np.array_split(random.permutation(count), parts):
                if not update.go_on():
                    return
                yield self._device.put(rows)

    def _update_normaliser(self, name: str, inputs: Floats) -> None:
        """Update a network's input mean and deviation."""
        weights, samples = self._weights(name), self._networks[name].samples(inputs)
        mean, std = weights[f"{name}.mean"], weights[f"{name}.std"]
        self._seen[name] += len(samples)
        share, shift = len(samples) / self._seen[name], samples.mean(axis=0) - mean
        variance = samples.var(axis=0) + _VARIANCE_FLOOR + (1 - share) * shift**2
        mean += share * shift
        std[:] = np.sqrt((1 - share) * std**2 + share * variance)
