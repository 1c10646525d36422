"""The morph training loop: collect, learn, log, save, evaluate."""

import dataclasses
import math
from functools import partial
from statistics import fmean

import numpy as np
from msgspec.structs import replace
from threadpoolctl import ThreadpoolController, threadpool_limits

from fctui.common.schedules import linear_schedule
from fctui.core.base.errors import DivergedError
from fctui.core.base.machine import usable_cpus
from fctui.core.trainers.settings import Values, build
from fctui.core.worker.lifecycle import Lifecycle
from fctui.core.worker.session import Session
from fctui.morph.checkpoints.format import Checkpoint
from fctui.morph.descriptor import LARGE_MINIBATCH
from fctui.morph.initial_agents import new_agents, resumed_agents
from fctui.morph.learn.best_selection import Evaluator
from fctui.morph.learn.checkpointing import Checkpoints, open_lifecycle, task_of
from fctui.morph.learn.collector import Collector
from fctui.morph.learn.device import Device
from fctui.morph.learn.episode_log import EpisodeLog
from fctui.morph.learn.opponents import PastCheckpoints, Runner
from fctui.morph.learn.ppo import Learner, UpdateSettings
from fctui.morph.matches.games import GameRunner
from fctui.morph.scene_setup import scene_of
from fctui.morph.settings import Settings

LIBRARIES = ("mujoco", "numpy", "torch")


def train(session: Session) -> None:
    """Run one attempt. This is the descriptor's `train`."""
    with threadpool_limits(1, "blas"), open_lifecycle(session) as lifecycle:
        Training(lifecycle).run()


def reward_weights(settings: Settings, epoch: int) -> tuple[float, float]:
    """Return the weights of the dense reward and of the sparse one."""
    if not settings.use_exploration_curriculum:
        return 1, 1
    dense = max(settings.dense_floor, 1 - max(0, epoch - settings.warmup_epochs) / settings.termination_epoch)
    return dense, 1 - dense


class Training:
    def __init__(self, lifecycle: Lifecycle[Checkpoint]) -> None:
        self._lifecycle = lifecycle
        self._session = session = lifecycle.session
        self._settings = settings = build(Settings, session.config.settings)
        self._threads, large = settings.threads or usable_cpus(), settings.mini_batch_size >= LARGE_MINIBATCH
        device = Device.named(settings.device, gpu_is_faster=large)
        self._thread_pools, self._blas_threads = ThreadpoolController(), self._threads if large else 1

        start = lifecycle.start
        initial = (
            resumed_agents(start) if start and lifecycle.resumed else new_agents(settings, start, session.run)
        )
        self._random = np.random.default_rng([settings.seed, initial.timesteps])
        history = PastCheckpoints(
            session.run.path, lambda error: session.say(f"Skipped an opponent: {error}")
        )
        scene = scene_of(settings)
        self._runner = runner = Runner(
            settings, initial.agents, len(scene.creatures), history, self._random, initial.epoch
        )
        self._scene = replace(scene, creatures=tuple(agent.creature for agent in runner.line_up))
        learning = {index: initial.agents[index] for index in runner.seatings}
        self._learners = {
            index: Learner(agent, settings, initial.states.get(index, {}), device, self._random)
            for index, agent in learning.items()
        }
        self._set_up_arena()
        self._statistics: dict[str, float] = {}
        self._episode_log = EpisodeLog(lifecycle, learning, runner.learns)

        checkpoints = Checkpoints(lifecycle, self._scene, runner, self._learners)
        game_runner = GameRunner(self._scene, self._random, self._threads, go_on=lifecycle.may_finish_step)
        self._evaluator = Evaluator(checkpoints, game_runner)
        session.on_change, lifecycle.on_save, lifecycle.scalars = self._change, history.refresh, self._scalars
        lifecycle.begin(
            initial.timesteps,
            checkpoints.pack,
            partial(task_of, self._scene),
            f"{device.name}, {settings.physics} physics",
            LIBRARIES,
        )

    def run(self) -> None:
        session = self._session
        try:
            while session.keep_going() and session.status.timesteps < self._settings.total_timesteps:
                self._epoch()
        except DivergedError:  # the agents still have the weights of the last whole update
            self._lifecycle.save()
            raise
        self._lifecycle.finish(self._evaluator)

    def _epoch(self) -> None:
        session, runner = self._session, self._runner
        if self._collector.scene.warming_up != self._warming_up:
            session.say("Warming up" if self._warming_up else "The warm-up is over")
            self._set_up_arena()
        weights = dense, sparse = self._reward_weights()
        self._collector.on_episode = partial(self._episode_log.add, weights=weights)
        with session.timing("sampling"):
            if not self._collector.collect(
                lambda step: dense * step.dense + sparse * step.sparse, self._begin_step
            ):
                return
        settings = self._settings
        update = self._update_settings()
        with session.timing("learning"), self._thread_pools.limit(limits=self._blas_threads, user_api="blas"):
            reports = [
                learner.learn(self._collector.rollouts[index], update)
                for index, learner in self._learners.items()
            ]
        self._statistics = {f"train/{name}": fmean(report[name] for report in reports) for name in reports[0]}
        self._statistics["train/learning_rate"] = settings.policy_lr * update.rate_share
        runner.epoch += 1
        self._evaluator.weights_changed = True
        self._lifecycle.log_scalars()
        if runner.epoch % settings.save_model_interval == 0:
            self._lifecycle.save()
        if runner.epoch % settings.eval_interval == 0 and session.keep_going():
            self._evaluator.evaluate()

    def _update_settings(self) -> UpdateSettings:
        settings, timesteps = self._settings, self._session.status.timesteps
        scheduled = partial(linear_schedule, steps=settings.total_timesteps, timesteps=timesteps)
        log_stds = settings.control_log_std, settings.final_log_std
        return UpdateSettings(
            settings,
            scheduled(1, settings.final_lr_share),
            self._lifecycle.may_finish_step,
            learns_design=self._runner.epoch >= settings.design_warmup_epochs,
            max_log_std=math.inf if settings.final_log_std is None else scheduled(*log_stds),
            threads=self._threads // self._blas_threads,
        )

    def _reward_weights(self) -> tuple[float, float]:
        """Return this epoch's weights. The dense reward fades only where there is a sparse one."""
        scene = self._scene
        race_without_goal_reward = scene.task == "run-to-goal" and not (
            scene.goals_count and len(scene.creatures) == 2
        )
        if race_without_goal_reward or scene.reward == "standing":
            return 1, 0
        return reward_weights(self._settings, self._runner.epoch)

    def _begin_step(self) -> bool:
        """Count the step that each env is about to take. Return False instead if the run is to end."""
        if going := self._session.keep_going():
            self._session.status.timesteps += next(iter(self._collector.rollouts.values())).width
        return going

    @property
    def _warming_up(self) -> bool:
        return self._runner.epoch < self._settings.warmup_epochs

    def _set_up_arena(self) -> None:
        settings, seatings = self._settings, self._runner.seatings
        scene = replace(self._scene, warming_up=self._warming_up, start_offset=settings.start_offset)
        narrowest = min(sum(envs.stop - envs.start for _, envs in seating) for seating in seatings.values())
        length = math.ceil(settings.min_batch_size / narrowest)
        self._collector = Collector(
            scene, settings.num_envs, self._threads, self._runner.choose_role, seatings, length, self._random
        )

    def _change(self, values: Values) -> None:
        self._settings = self._runner.settings = dataclasses.replace(self._settings, **values)

    def _scalars(self) -> dict[str, float]:
        schedule = {"train/dense_share": self._reward_weights()[0], "time/epoch": self._runner.epoch}
        return self._statistics | self._episode_log.scalars() | schedule
