"""The NNUE trainer's loop. Each round plays games and, at the same time, learns from the earlier rounds."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from fctui.core.base.errors import InputError
from fctui.core.trainers.settings import build
from fctui.core.worker.lifecycle import Lifecycle
from fctui.core.worker.session import Session
from fctui.xiangqi.alpha_beta import AlphaBetaAgent
from fctui.xiangqi.best_selection import BaseEvaluator, Evaluation
from fctui.xiangqi.checkpoint_names import buffer_file
from fctui.xiangqi.checkpointing import Checkpoints, open_lifecycle
from fctui.xiangqi.checkpoints import Checkpoint
from fctui.xiangqi.game_log import GameLog
from fctui.xiangqi.matches.matches import Contestant
from fctui.xiangqi.nnue.agent import load_network
from fctui.xiangqi.nnue.learner import Learner
from fctui.xiangqi.nnue.self_play import SelfPlayGame, games_at, nodes_at, play_itself
from fctui.xiangqi.nnue_settings import NnueSettings
from fctui.xiangqi.resources import alpha_beta_threads

LIBRARIES = ("numpy", "safetensors")
EARLY_EVALUATIONS = (8, 4, 2)
"""There are also evaluations at `eval_freq` divided by these."""


def train(session: Session) -> None:
    """Run one attempt. This is the descriptor's `train`."""
    with open_lifecycle(session) as lifecycle:
        Training(lifecycle).train()


def _settings_of(session: Session) -> NnueSettings:
    return build(NnueSettings, session.config.settings)


def _evaluations_by(timesteps: int, every: int) -> int:
    return timesteps // every + sum(timesteps * part >= every for part in EARLY_EVALUATIONS)


class Evaluator(BaseEvaluator):
    def __init__(self, lifecycle: Lifecycle[Checkpoint], checkpoints: Checkpoints, learner: Learner) -> None:
        super().__init__(lifecycle, checkpoints, learner.updates)
        self._learner = learner

    def contestants(self, best: Checkpoint) -> tuple[Contestant, Contestant]:
        settings = _settings_of(self._session)
        self.threads = alpha_beta_threads(settings.threads)
        agent = partial(AlphaBetaAgent, name="", nodes=settings.nodes, threads=self.threads)
        return agent(self._learner.network()), agent(load_network(best))

    def is_better(self, result: Evaluation) -> bool:
        """Further training nearly always helps, so only a clear loss keeps the earlier network."""
        return result.against_best.interval[1] > 0.5 or super().is_better(result)


class Training:
    """The games and batches depend only on the seed and the count of plies, and not on the threads."""

    def __init__(self, lifecycle: Lifecycle[Checkpoint]) -> None:
        self._lifecycle, self._session = lifecycle, lifecycle.session
        session, start, settings = lifecycle.session, lifecycle.start, _settings_of(lifecycle.session)
        self._learner = learner = Learner(settings, start)
        self._buffer_file = buffer_file(session.run.path)
        checkpoints = Checkpoints(lifecycle, lambda: (learner.arrays(), learner.updates))
        lifecycle.begin(
            start.card.timesteps if start else 0, checkpoints.pack, checkpoints.task, "cpu", LIBRARIES
        )
        if lifecycle.resumed and self._buffer_file.exists():
            try:
                learner.buffer.restore(self._buffer_file)
            except InputError as error:
                session.say(f"The replay buffer starts empty; {error}")

        self._evaluator = Evaluator(lifecycle, checkpoints, learner)
        self._pool = ThreadPoolExecutor(alpha_beta_threads(settings.threads))
        lifecycle.callback(self._pool.shutdown, cancel_futures=True)
        self._new_positions = 0
        self._learning_scalars: dict[str, float] = {}
        self._games = GameLog(lifecycle)
        self._plies = self._nodes = 0
        session.save, lifecycle.scalars = self._save, self._scalars

    def train(self) -> None:
        status = self._session.status
        while self._keep_going():
            settings, before = _settings_of(self._session), status.timesteps
            with self._session.timing("collect"):
                self._play_round(settings)
            self._lifecycle.log_scalars()
            every = settings.eval_freq
            if (
                _evaluations_by(status.timesteps, every) > _evaluations_by(before, every)
                and self._keep_going()
            ):
                self._learn(settings)
                self._evaluator.evaluate_once()
        self._learn(_settings_of(self._session))
        self._save_buffer()
        self._lifecycle.finish(self._evaluator)

    def _keep_going(self) -> bool:
        session = self._session
        return session.keep_going() and session.status.timesteps < session.config.settings["total_timesteps"]

    def _play_round(self, settings: NnueSettings) -> None:
        timesteps, network = self._session.status.timesteps, self._learner.network()
        nodes, limit = nodes_at(settings.self_play_nodes, timesteps), settings.max_episode_steps
        learning = self._pool.submit(self._learn, settings)
        games = [
            self._pool.submit(play_itself, network, nodes, limit, (settings.seed, timesteps, number))
            for number in range(games_at(timesteps))
        ]
        learning.result()  # before anything can save the weights or add to the buffer
        for game in games:
            if self._keep_going():
                self._add(game.result())
            else:
                game.cancel()

    def _learn(self, settings: NnueSettings) -> None:
        count, self._new_positions = self._new_positions, 0
        if count:
            self._learning_scalars = self._learner.update(settings, self._session.status.timesteps, count)
            self._evaluator.weights_changed = True

    def _add(self, game: SelfPlayGame) -> None:
        record, status = game.record, self._session.status
        self._learner.buffer.extend(game.boards[game.calm], game.targets[game.calm])
        self._new_positions += int(game.calm.sum())
        status.timesteps += record.length
        self._games.add(record, status.timesteps)
        self._plies, self._nodes = self._plies + record.length, self._nodes + game.nodes

    def _save(self) -> None:
        self._lifecycle.save()
        self._save_buffer()

    def _save_buffer(self) -> None:
        self._session.check_ownership()
        self._learner.buffer.save(self._buffer_file, self._session.status.timesteps)

    def _scalars(self) -> dict[str, float]:
        """Return the last round's learning, and the games' means since the last call."""
        values = self._learning_scalars | self._games.take_scalars()
        if self._plies:
            values["rollout/nodes_per_move"] = self._nodes / self._plies
        self._plies = self._nodes = 0
        return values
