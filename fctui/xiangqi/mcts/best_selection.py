"""Evaluation during a run, with one more match: against a random mover, or the run's engine."""

from dataclasses import replace

from fctui.core.worker.lifecycle import Lifecycle
from fctui.xiangqi.best_selection import BaseEvaluator, Evaluation
from fctui.xiangqi.checkpointing import Checkpoints
from fctui.xiangqi.checkpoints import Checkpoint
from fctui.xiangqi.matches.matches import Contestant, RandomMover
from fctui.xiangqi.mcts.agent import Agent
from fctui.xiangqi.mcts.distributed.rank import Rank
from fctui.xiangqi.mcts.storage import load_agent


class Evaluator(BaseEvaluator):
    def __init__(
        self,
        lifecycle: Lifecycle[Checkpoint],
        rank: Rank,
        checkpoints: Checkpoints,
        engine: Contestant | None,
    ) -> None:
        super().__init__(lifecycle, checkpoints, rank.learner.updates)
        self._rank, self._engine, self._evaluated_at = rank, engine, rank.learner.updates
        self.games_at_once = rank.learner.settings.evaluator_env_num

    def evaluate_if_due(self) -> None:
        updates, every = self._rank.learner.updates, self._rank.learner.settings.eval_freq
        if updates // every != self._evaluated_at // every:
            self._evaluated_at = updates
            self.evaluate_once()

    def contestants(self, best: Checkpoint) -> tuple[Contestant, Contestant]:
        agent, step = self._rank.agent, self._session.status.timesteps
        challenger = Agent(agent.network, self._rank.learner.settings, agent.hardware, step)
        return challenger, load_agent(best, self._session.config.settings, agent.hardware)

    def play(self) -> Evaluation | None:
        self._reference = self._engine or RandomMover(self._session.status.timesteps)
        if (result := super().play()) and (match := self._play(self._reference)):
            return replace(result, against_reference=match)
        return None

    def scalars_of(self, result: Evaluation) -> dict[str, float]:
        assert result.against_reference
        name = f"eval/score_vs_{'engine' if self._engine else 'random'}"
        return super().scalars_of(result) | {name: result.against_reference.score}

    def report(self, result: Evaluation, is_best: bool) -> None:
        assert result.against_reference
        super().report(result, is_best)
        self._session.say(f"Against {self._reference.name} {result.against_reference}")
        if 2 * result.against_reference.score - 1 >= self._rank.learner.settings.stop_value:
            self._session.end_soon("finished", f"reached its stop value against {self._reference.name}")
