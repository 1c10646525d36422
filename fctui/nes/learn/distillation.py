"""Trains one network to act like a campaign's agents: policy distillation (Rusu et al., 2016).

The student plays, and each level's teacher labels the states it reaches, as in DAgger (Ross et al., 2011).
So it also learns to recover from its own mistakes. The labels are probabilities, not the likeliest action.
"""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np
import torch

from fctui.common.devices import cpu_has_fast_bfloat16
from fctui.core.base.errors import DivergedError
from fctui.core.base.machine import usable_cpus
from fctui.nes.actions import parse_action_set
from fctui.nes.checkpoints.agents import Agents
from fctui.nes.emulators.consoles import Start
from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.game_setup import Game, set_up
from fctui.nes.learn.networks.inference import Network
from fctui.nes.learn.networks.policies import load_policy
from fctui.nes.learn.rollout import Rollout
from fctui.nes.learn.update import Update
from fctui.nes.settings import Settings
from fctui.nes.teachers import check_student

REMEMBERED_STEPS = 1 << 18
"""The size of the buffer of labelled steps from which minibatches are drawn."""
_CRITIC_SHARE = 8
"""The critic is small, and only a later PPO fork needs it, so it gets one row for every 8 of the actor's."""


class Teachers:
    """Labels observations of the type `tiles_level`. A teacher's own observation is the first part of one."""

    def __init__(self, agents: Agents, game: Game[Settings], starts: Sequence[Start]) -> None:
        check_student(game, agents)  # a resumed run's copies may come from anyone
        known, self._actions = list(game.profile.levels), len(game.actions)
        self._levels = len(known)
        self._teachers = {}
        seen_as = next(iter(agents.values())).card.settings["observation_type"]
        settings = replace(game.settings, observation_type=seen_as)
        with closing(BatchEnv(set_up(settings, game.rom, game.profile), 1, starts=starts)) as env:
            (self._width,) = (part.shape[1] for part in env.observer.parts.values())
            for level, checkpoint in agents.items():
                actions = parse_action_set(checkpoint.action_set)
                policy = load_policy(checkpoint, env, len(actions))
                actor = torch.nn.Sequential(policy.mlp_extractor.policy_net, policy.action_net)
                columns = torch.tensor([game.actions.index(buttons) for buttons in actions])
                self._teachers[known.index(level)] = actor, columns

    @torch.no_grad()
    def label(self, observations: torch.Tensor) -> torch.Tensor:
        """Return probabilities [steps, the student's actions]. A row with no teacher is all 0."""
        labels = torch.zeros(len(observations), self._actions)
        codes = observations[:, -self._levels :].T.contiguous()
        for level, (actor, columns) in self._teachers.items():
            rows = codes[level].nonzero().flatten()
            probabilities = actor(observations[rows, : self._width]).softmax(1)
            labels[rows] = torch.zeros(len(rows), self._actions).index_add_(1, columns, probabilities)
        return labels


class Distillation(Update):
    """Replaces PPO's update: it minimises the cross-entropy to the teachers, on the latest labelled steps."""

    def __init__(self, network: Network, settings: Settings, teachers: Teachers, timesteps: int) -> None:
        super().__init__(network, settings, settings.num_envs or 1)
        self._teachers, self._policy, self._device = teachers, network.policy, network.device
        in_bfloat16 = network.device.type == "cpu" and cpu_has_fast_bfloat16()
        self._precision = torch.bfloat16 if in_bfloat16 else torch.float32
        (width,) = self._policy.observation_space.shape or ()
        size = REMEMBERED_STEPS
        self._observations = torch.empty(size, width, dtype=torch.float16)
        self._labels = torch.empty(size, len(self._policy.action_net.state_dict()["bias"]))
        self._stored = 0
        self._least_stored = min(timesteps, size // 2, (settings.total_timesteps - timesteps) // 4)
        """After a resume all episodes are at a level's start. Learning only there would undo the rest."""
        torch.set_flush_denormal(True)  # Adam's moments for unused inputs become denormal, which is slow
        torch.set_num_threads(settings.threads or usable_cpus())

    def __call__(self, rollout: Rollout, timesteps: int, scale: float = 1.0) -> dict[str, float]:
        rate = self._set_learning_rate(timesteps, scale)
        (observations,) = (stored.flatten(0, 1).cpu() for stored in rollout.observations.values())
        labels = self._teachers.label(observations)
        self._remember(observations, labels)
        returns = torch.from_numpy(self._advantages(rollout) + rollout.values[:-1]).flatten()

        played = torch.from_numpy(rollout.logits).flatten(0, 1).log_softmax(1)
        scalars = {
            "teacher_kl": (torch.xlogy(labels, labels) - labels * played).sum(1).mean().item(),
            "entropy_loss": (played.exp() * played).sum(1).mean().item(),
            "learning_rate": rate,
        }
        if self._stored >= self._least_stored:
            size = self.settings.batch_size or len(labels)
            losses = [
                self._gradient_step_on(size, observations, returns)
                for _ in range(self.epochs * len(labels) // size)
            ]
            scalars["value_loss"] = torch.stack(losses).mean().item()
        if not np.isfinite(list(scalars.values())).all():
            raise DivergedError(f"the loss is not finite at step {timesteps}")
        return scalars

    def _remember(self, observations: torch.Tensor, labels: torch.Tensor) -> None:
        rows = torch.arange(self._stored, self._stored + len(labels)) % len(self._labels)
        self._observations[rows], self._labels[rows] = observations.half(), labels
        self._stored += len(labels)

    def _gradient_step_on(self, size: int, latest: torch.Tensor, returns: torch.Tensor) -> torch.Tensor:
        """Train the actor on remembered steps, and the critic on the `latest`. Return the critic's loss."""
        policy, device = self._policy, self._device
        rows = torch.randint(min(self._stored, len(self._labels)), (size,))
        inputs = self._observations.index_select(0, rows).to(device, self._precision)
        with torch.autocast("cpu", torch.bfloat16, enabled=self._precision == torch.bfloat16):
            hidden = policy.mlp_extractor.policy_net(inputs)
        log_probs = policy.action_net(hidden.float()).log_softmax(1)
        cross_entropy = (self._labels[rows].to(device) * log_probs).sum() / -size

        rows = torch.randint(len(latest), (max(1, size // _CRITIC_SHARE),))
        values = policy.value_net(policy.mlp_extractor.value_net(latest[rows].to(device))).squeeze(1)
        value_loss = torch.nn.functional.mse_loss(values, returns[rows].to(device))

        policy.optimizer.zero_grad()
        (cross_entropy + self.settings.vf_coef * value_loss).backward()
        policy.optimizer.step()
        return value_loss.detach()
