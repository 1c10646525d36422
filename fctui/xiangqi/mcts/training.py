"""Xiangqi training on rank 0."""

import time
from collections import defaultdict
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from statistics import fmean

from fctui.core.base.errors import DivergedError, FctuiError
from fctui.core.base.machine import launched_ranks
from fctui.core.trainers.settings import Values, build
from fctui.core.worker.lifecycle import Lifecycle
from fctui.core.worker.session import Session
from fctui.xiangqi.checkpointing import Checkpoints, open_lifecycle
from fctui.xiangqi.checkpoints import Checkpoint
from fctui.xiangqi.game.records import Record
from fctui.xiangqi.game_log import GameLog
from fctui.xiangqi.matches.uci_client import engine_of
from fctui.xiangqi.mcts.best_selection import Evaluator
from fctui.xiangqi.mcts.device import claim_hardware
from fctui.xiangqi.mcts.distributed.lockstep_loop import Command, LockstepLoop, StartMessage
from fctui.xiangqi.mcts.distributed.process_group import RankGroup, wanted_ranks
from fctui.xiangqi.mcts.distributed.rank import Rank
from fctui.xiangqi.mcts.storage import checked_state, restore
from fctui.xiangqi.resources import check_memory
from fctui.xiangqi.settings import Settings

LIBRARIES = ("numpy", "safetensors", "torch")
SCALAR_SECONDS = 2.0
"""Each line holds the means since the line before, so it needs time for several games."""


def train(session: Session) -> None:
    """Run one attempt. This is the descriptor's `train`."""
    with open_lifecycle(session) as lifecycle:
        Training(lifecycle).train()


def _start_ranks(session: Session, settings: Settings) -> AbstractContextManager[RankGroup]:
    if launched_ranks()[1] > 1:
        return RankGroup.joined()
    if (size := wanted_ranks(settings)) < settings.gpu_num:
        session.say(
            f"Note: --gpu-num is {settings.gpu_num}, but there are fewer GPUs; training with {size} rank(s)"
        )
    return RankGroup.spawned(size, session.run.train_log) if size > 1 else nullcontext(RankGroup())


class Training(LockstepLoop):
    """Rank 0's loop, which also commands the other ranks and writes the run folder."""

    def __init__(self, lifecycle: Lifecycle[Checkpoint]) -> None:
        self._lifecycle, self._session = lifecycle, lifecycle.session
        session, start, folder = lifecycle.session, lifecycle.start, lifecycle.session.run.path
        settings = build(Settings, session.config.settings)
        timesteps = start.card.timesteps if start else 0
        engine = lifecycle.enter_context(engine_of(settings))
        group = lifecycle.enter_context(_start_ranks(session, settings))
        hardware = claim_hardware(settings, group.local_rank, group.local_size)
        rank = Rank(settings, hardware, engine, ranks=group.size, timesteps=timesteps)
        lifecycle.callback(rank.close)
        if start:
            restore(rank.learner, start)
        checkpoints = Checkpoints(lifecycle, partial(checked_state, rank.learner))
        device = f"{hardware}, {group.size} ranks" if group.size > 1 else str(hardware)
        lifecycle.begin(timesteps, checkpoints.pack, checkpoints.task, device, LIBRARIES)
        group.exchange(
            StartMessage(str(folder), str(lifecycle.latest_path), session.config.settings), StartMessage
        )
        super().__init__(rank, group, folder, timesteps)

        self.seconds_in = session.seconds_in
        self._evaluator = Evaluator(lifecycle, rank, checkpoints, engine)
        self._changes: Values = {}
        self._saved_at = time.monotonic()
        self._samples: defaultdict[str, list[float]] = defaultdict(list)
        self._games = GameLog(lifecycle)
        session.on_change, session.save, lifecycle.scalars = self._take_changes, self.save, self._scalars

    def train(self) -> None:
        try:
            self._compare_ranks(self.run())
            self._lifecycle.finish(self._evaluator)
        except DivergedError:
            raise
        except FctuiError:  # a rank or the engine is gone, and the weights are sound
            self.save()
            raise

    def say(self, text: str) -> None:
        self._session.say(text)

    def command(self) -> Command:
        self._session.status.timesteps = self.timesteps
        self._lifecycle.log_scalars(SCALAR_SECONDS)
        stop = not self._session.keep_going()
        changes, self._changes = self._changes, {}
        return Command(
            stop, time.monotonic() - self._saved_at > self.rank.learner.settings.checkpoint_seconds, changes
        )

    def on_games(self, records: list[Record]) -> None:
        for record in records:
            self._games.add(record, self.timesteps)

    def on_update(self, scalars: dict[str, float]) -> None:
        self._evaluator.weights_changed = True
        for name, value in scalars.items():
            self._samples[f"train/{name}"].append(value)

    def after_round(self) -> None:
        self._evaluator.evaluate_if_due()

    def _compare_ranks(self, fingerprints: list[str]) -> None:
        if len(fingerprints) > 1:
            self._session.event("ranks_compared", weights=fingerprints)
        if len(set(fingerprints)) > 1:
            raise FctuiError("the ranks' weights have drifted apart; a resume gives them all rank 0's")

    def save(self) -> None:
        self._lifecycle.save()
        super().save()
        self._saved_at = time.monotonic()

    def _take_changes(self, values: Values) -> None:
        """Check new settings and hold them for the next exchange, so that all ranks change together."""
        check_memory(build(Settings, self._session.config.settings | values))
        self._changes |= values

    def _scalars(self) -> dict[str, float]:
        """Return the means since the last call."""
        learner = self.rank.learner
        values = {
            **{name: fmean(samples) for name, samples in self._samples.items()},
            **self._games.take_scalars(),
            "train/n_updates": learner.updates,
            "train/learning_rate": learner.learning_rate,
            "rollout/buffer_plies": len(self.rank.buffer),
        }
        self._samples.clear()
        return values
