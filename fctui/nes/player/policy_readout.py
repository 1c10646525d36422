"""A checkpoint's action probabilities and value at each step of an episode, whoever played it."""

import math
import threading
import time
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fctui.core.base.errors import cause_of
from fctui.core.trainers.settings import Values
from fctui.nes.checkpoints.format import Checkpoint
from fctui.nes.env.batch import BatchEnv
from fctui.nes.player.episode import Episode

if TYPE_CHECKING:
    from fctui.nes.learn.networks.inference import PolicyRunner

_WORK_SECONDS = 0.04


class PolicyOutput(NamedTuple):
    probabilities: list[float]
    value: float
    """The discounted reward that it expects from here on."""


class PolicyReadout:
    """Runs a policy along an episode, on its own console.

    It loads in a thread, as importing torch takes seconds.
    """

    def __init__(self, checkpoint: Checkpoint, options: Values, episode: Episode) -> None:
        self.checkpoint = checkpoint
        self.problem = ""
        played = episode.env.game
        same_episode = {"level": played.levels[episode.level] or None, "emulator": played.settings.emulator}
        game = checkpoint.game(options | same_episode | {"device": "cpu", "threads": 1})
        self._env = BatchEnv(game, 1, starts=[episode.env.starts[episode.level]])
        self._env.restart(idle_frames=episode.idle_frames)
        self._episode = episode
        self._outputs: list[PolicyOutput] = []
        self._runner: PolicyRunner | None = None
        threading.Thread(target=self._load, daemon=True).start()

    def output(self, step: int) -> PolicyOutput | None:
        """Return the policy's output for the observation after `step`, or None if it is not computed yet."""
        deadline = time.monotonic() + _WORK_SECONDS
        while self._runner and len(self._outputs) <= step and time.monotonic() < deadline:
            self._outputs.append(self._next_output(self._runner))
        return self._outputs[step] if step < len(self._outputs) else None

    def _next_output(self, runner: "PolicyRunner") -> PolicyOutput:
        env, episode = self._env, self._episode
        if step := len(self._outputs):
            moment = episode.moments[step]
            episode.advance(env, step, moment.buttons, moment.delay)
        runner.forget(env.steps == 0)
        logits, values = runner.step(runner.network.tensors(env.observer.parts))
        odds = np.exp(logits[0] - logits.max())
        reward_scale = math.sqrt(max(0.0, self.checkpoint.card.return_moments[2]))
        return PolicyOutput((odds / odds.sum()).tolist(), values.item() * reward_scale)

    def _load(self) -> None:
        from fctui.nes.learn.networks.inference import Network, PolicyRunner, choose_device
        from fctui.nes.learn.networks.policies import load_policy

        try:
            policy = load_policy(self.checkpoint, self._env)
            self._runner = PolicyRunner(Network(policy, choose_device(self._env.game.settings)), 1)  # type: ignore[arg-type]
        except Exception as error:  # the player shows it; a thread cannot raise to its caller
            self.problem = cause_of(error)
