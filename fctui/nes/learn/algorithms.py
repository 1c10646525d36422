"""SB3's algorithms, with their collection and update replaced by ours. What they save is stock SB3."""

import inspect
import time
import warnings
from typing import Any

import numpy as np
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from fctui.common.weight_checks import LARGEST_WEIGHT, check_weights
from fctui.core.base.errors import DivergedError, FctuiError
from fctui.nes.blueprints import Blueprint
from fctui.nes.env.sb3_adapter import NesVecEnv
from fctui.nes.learn.collector import Collector
from fctui.nes.learn.networks.inference import Network
from fctui.nes.learn.networks.policies import policy_class_and_kwargs
from fctui.nes.learn.update import MAX_GRAD_NORM, Update
from fctui.nes.settings import Settings


class Batched(OnPolicyAlgorithm):
    """Replaces SB3's `collect_rollouts` and `train` by a `Collector` and an `Update`."""

    blueprint: Blueprint
    network: Network
    collector: Collector
    update: Update
    should_stop = False
    """A callback sets this at a rollout's start to end `learn` with no further step."""

    def _excluded_save_params(self) -> list[str]:
        ours = ["blueprint", "network", "collector", "update", "should_stop"]
        return [*super()._excluded_save_params(), *ours, "_last_obs", "_last_lstm_states"]

    def collect_rollouts(
        self, env: Any, callback: BaseCallback, rollout_buffer: Any, n_rollout_steps: int
    ) -> bool:
        def count_step() -> None:
            self.num_timesteps += self.n_envs

        callback.on_rollout_start()
        if self.should_stop or not self.collector.collect(self.num_timesteps, count_step, callback.on_step):
            return False
        callback.on_rollout_end()
        return True

    def train(self) -> None:
        began, collector = time.perf_counter(), self.collector
        if self.blueprint.encoder == "plugin" and not np.isfinite(collector.rollout.logits).all():
            # Name the plugin's extractor only if nothing else can be the cause.
            check_weights(self.policy.parameters())
            self._check_observations()
            raise FctuiError("the plugin's FeaturesExtractor returned a number that is not finite")
        try:
            scale = collector.guidance.annealing if self.update.settings.guided else 1.0
            scalars = self.update(collector.rollout, self.num_timesteps, scale)
        except DivergedError:
            self._check_observations()
            raise
        self._n_updates += self.update.epochs
        scalars |= {"n_updates": self._n_updates, "epsilon": collector.epsilon(self.num_timesteps)}
        if collector.curiosity:
            scalars["curiosity_loss"] = collector.curiosity.learn(collector.rollout)
        for name, value in scalars.items():
            self.logger.record(f"train/{name}", value)
        collector.seconds_in["learn"] += time.perf_counter() - began

    def _check_observations(self) -> None:
        observations = self.collector.rollout.observations.get("plugin")
        if observations is not None and (largest := float(observations.abs().max())) > LARGEST_WEIGHT:
            raise FctuiError(f"the plugin's observe returned {largest:.3g}, which overflows the network")


class Adam(torch.optim.Adam):
    """Adam without the wrappers that hide three methods from `torch.compile`.

    They import the compiler, which takes seconds. A run with native MLPs calls nothing else that does.
    """

    add_param_group = inspect.unwrap(torch.optim.Adam.add_param_group)
    state_dict = inspect.unwrap(torch.optim.Adam.state_dict)
    load_state_dict = inspect.unwrap(torch.optim.Adam.load_state_dict)


_ALGORITHMS: dict[str, type[Any]] = {
    name: type(f"Batched{base.__name__}", (Batched, base), {})
    for name, base in (("ppo", PPO), ("a2c", A2C), ("rppo", RecurrentPPO))
}


def make_model(
    env: NesVecEnv,
    settings: Settings,
    blueprint: Blueprint,
    device: torch.device,
    half: torch.dtype | None = None,
    timesteps: int = 0,
) -> Batched:
    """Build the model. `timesteps` is the step of a resume, and is mixed into the seed."""
    random = np.random.default_rng([settings.seed, timesteps])
    policy_class, policy_kwargs = policy_class_and_kwargs(blueprint, env.batches[0])
    is_ppo = settings.algo != "a2c"
    keywords = {name: getattr(settings, name) for name in ("batch_size", "n_epochs", "clip_range") if is_ppo}
    # Fused Adam does not suit channels-last weights that SB3 may reload.
    if is_ppo and blueprint.encoder == "flat":
        policy_kwargs |= {"optimizer_class": Adam, "optimizer_kwargs": {"eps": 1e-5, "fused": True}}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "You have specified a mini-batch size|You are trying to run")
        model: Batched = _ALGORITHMS[settings.algo](
            policy_class,
            env,
            learning_rate=settings.learning_rate,
            n_steps=settings.n_steps,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            ent_coef=settings.entropy_coef,
            vf_coef=settings.vf_coef,
            max_grad_norm=MAX_GRAD_NORM,
            policy_kwargs=policy_kwargs,
            seed=int(random.integers(1 << 31)),
            device=device,
            **keywords,
        )
    if model.policy_kwargs.get("optimizer_class") is Adam:  # what is saved must load without fctui
        del model.policy_kwargs["optimizer_class"]
        model.policy.optimizer_class = torch.optim.Adam
    model.set_logger(Logger(None, []))
    model.num_timesteps, model.blueprint = timesteps, blueprint
    model.network = Network(model.policy, device, half)
    model.collector = Collector(env, model.network, settings, random, timesteps)
    model.update = Update(model.network, settings, env.num_envs)
    return model
