"""Evaluating the policy as it trains, choosing the best checkpoint, and rolling back to it."""

import math
import time
from collections import deque
from statistics import fmean
from typing import Any

from msgspec.structs import replace

from fctui.core.worker.lifecycle import BestSelection, Lifecycle
from fctui.nes.checkpoints.format import Checkpoint, Scores
from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.game_setup import Game
from fctui.nes.learn.algorithms import Batched
from fctui.nes.learn.checkpointing import Checkpoints
from fctui.nes.learn.evaluation import CLEAR_RATE_EPISODES, Evaluation, evaluate
from fctui.nes.settings import Settings

EPISODES = {"native": 32, "nes-py": 6, "nes-py-aligned": 6}
EPISODES_PER_LEVEL = 4
TRAINING_STEPS_PER_EVALUATION_STEP = 30
CLEARS_REMEMBERED = 40
CLEAR_RATE_LEAD, DISTANCE_FACTOR = 0.5, 2
"""How far training episodes must be ahead of the best checkpoint for an evaluation out of turn."""
EARLY_EPISODES = 4
NEVER = 1 << 62
STOP_SECONDS = 10
"""How long the last evaluation may delay a stop. The checkpoint is saved before it."""


def evaluation_episodes(game: Game[Settings]) -> int:
    settings = game.settings
    return settings.eval_episodes or max(EPISODES[settings.emulator], EPISODES_PER_LEVEL * len(game.levels))


class Evaluator(BestSelection[Checkpoint, Evaluation]):
    """Ranks policies by clear rate and distance. It is scheduled by steps, so that a seed fixes the run."""

    def __init__(
        self,
        lifecycle: Lifecycle[Checkpoint],
        model: Batched,
        checkpoints: Checkpoints,
        game: Game[Settings],
        env: BatchEnv,
    ) -> None:
        super().__init__(lifecycle)
        self._model, self._checkpoints, self._env = model, checkpoints, env
        self._settings = game.settings
        self._episodes = self._next_episodes = evaluation_episodes(game)
        self._ranking = checkpoints.ranking
        self._give_up_at = self._next_target = 0.0
        self._clears: deque[bool] = deque(maxlen=CLEARS_REMEMBERED)
        self._distances: deque[int] = deque(maxlen=CLEARS_REMEMBERED)
        self._last_step, self._last_cost = model.num_timesteps, 0
        self._rate_at_early_evaluation = self._distance_at_early_evaluation = 0.0
        self.weights_changed = not lifecycle.best or lifecycle.best.card.updates < model._n_updates

    def add_episode(self, episode: dict[str, Any]) -> None:
        """Count a training episode that began at the level's start."""
        self._clears.append(episode["outcome"] == "clear")
        self._distances.append(episode["max_pos"])
        if self._ranking.rule:
            self._ranking.add(episode)

    def before_update(self) -> None:
        """Save a new best by training episodes, while the weights are still those that played them."""
        ranking, self.weights_changed = self._ranking, True
        if not (ranking.improved and ranking.rule and ranking.best is not None):
            return
        ranking.improved = False
        with self._session.timing("evaluate", "evaluating"):
            shown = self._play(self._episodes)
        if shown:
            self._checkpoints.save_best(shown.scores, shown, (ranking.rule, ranking.best))
            self._session.say(
                f"Step {self._model.num_timesteps:,}: {ranking.rule} is {ranking.best:.1f}, new best"
            )

    def after_update(self) -> None:
        if self._lifecycle.best is None and not self._last_cost and self._settings.eval_interval != 0:
            self._evaluate(1)  # at once, so that there is something to replay
        elif self._looks_done():
            self._clears.clear()
            self._evaluate(max(self._episodes, CLEAR_RATE_EPISODES), self._settings.stop_at_clear_rate or 0.0)
        elif self._model.num_timesteps >= self._next_evaluation():
            self._evaluate(self._episodes)
        elif self._best_is_far_behind():
            self._evaluate_early()
        if self._ranking.has_run_out():
            self._checkpoints.roll_back()

    def at_the_end(self) -> None:
        """Evaluate the final weights even after a stop, so that the run always has a best checkpoint."""
        self._give_up_at = time.monotonic() + STOP_SECONDS
        if self._best_scores() is None or self.weights_changed:
            self._evaluate(self._episodes)
        if self._lifecycle.best is None:
            self._give_up_at = math.inf
            self._evaluate(1)

    def _next_evaluation(self) -> int:
        if (interval := self._settings.eval_interval) is None:
            return self._last_step + TRAINING_STEPS_PER_EVALUATION_STEP * self._last_cost
        return (self._last_step // interval + 1) * interval if interval else NEVER

    def _looks_done(self) -> bool:
        """Return whether training episodes reach the target, which makes a full evaluation worthwhile."""
        target, clears = self._settings.stop_at_clear_rate, self._clears
        return target is not None and len(clears) == CLEARS_REMEMBERED and fmean(clears) >= target

    def _passes(self, evaluation: Evaluation) -> bool:
        target = self._settings.stop_at_clear_rate
        return target is not None and evaluation.scores.clear_rate >= target

    def _best_is_far_behind(self) -> bool:
        if (
            self._settings.eval_interval is not None
            or self._ranking.rule
            or not (best := self._best_scores())
        ):
            return False
        if len(self._clears) < CLEARS_REMEMBERED:
            return False
        if best.clear_rate or any(self._clears):
            return (
                fmean(self._clears) >= max(best.clear_rate, self._rate_at_early_evaluation) + CLEAR_RATE_LEAD
            )
        known = max(1, best.mean_max_x, self._distance_at_early_evaluation)
        return fmean(self._distances) >= DISTANCE_FACTOR * known

    def _evaluate_early(self) -> None:
        """Replace an outdated best, so that a replay shows what the agent can do now.

        Training episodes have chosen these weights, so a few fresh ones suffice. They delay the next
        evaluation, which keeps the share of steps spent on evaluating the same.
        """
        self._rate_at_early_evaluation = training_rate = fmean(self._clears)
        self._distance_at_early_evaluation = training_distance = fmean(self._distances)
        with self._session.timing("evaluate", "evaluating"):
            shown = self._play(max(EARLY_EPISODES, len(self._env.game.levels)), held_out=True)
        if shown is None or (best := self._best_scores()) is None:
            return
        self._last_cost += shown.steps
        # The lower scores, or a few lucky episodes would keep better weights from becoming the best.
        chosen_by = replace(
            shown.scores,
            clear_rate=min(training_rate, shown.scores.clear_rate),
            mean_max_x=min(training_distance, shown.scores.mean_max_x),
        )
        if is_best := chosen_by.rank > best.rank:
            self._checkpoints.save_best(chosen_by, shown)
            self._ranking.note(True)
        # Not logged as a scalar: so few episodes would put a spike into the curve of evaluations.
        self._session.say(
            f"Step {self._model.num_timesteps:,}: {shown.scores}{', new best' if is_best else ''}"
        )

    def _best_scores(self) -> Scores | None:
        best = self._lifecycle.best
        return best.card.scores if best and not self._checkpoints.best_is_provisional else None

    def _reaches_target(self, evaluation: Evaluation) -> bool:
        return self._passes(evaluation) and evaluation.scores.episodes >= CLEAR_RATE_EPISODES

    def _is_first_look(self, evaluation: Evaluation) -> bool:
        """Return whether it is the single episode played only to have something to replay."""
        return evaluation.scores.episodes == 1 < self._episodes

    def _evaluate(self, episodes: int, target: float = 0.0) -> None:
        """With a `target`, the evaluation is dropped once it falls short of that clear rate."""
        self._next_episodes, self._next_target = episodes, target
        self.evaluate()

    def play(self) -> Evaluation | None:
        evaluation = self._play(self._next_episodes, target=self._next_target)
        passes = evaluation and self._passes(evaluation)
        if passes and self._next_episodes < CLEAR_RATE_EPISODES and not self._session.hurry:
            evaluation = self._play(CLEAR_RATE_EPISODES)  # a few episodes can pass by luck
        if evaluation:
            played = 1 + evaluation.scores.episodes  # with the deterministic one
            self._last_step = self._model.num_timesteps
            self._last_cost = evaluation.steps * min(1 + self._episodes, played) // played
            if evaluation.scores.episodes >= CLEAR_RATE_EPISODES:
                self._clears.clear()
        return evaluation

    def is_better(self, result: Evaluation) -> bool:
        best = self._best_scores()
        is_best = best is None or self._reaches_target(result)
        if self._ranking.best is None:  # else training episodes decide
            is_best |= best is not None and result.scores.rank > best.rank
            self._ranking.note(is_best or self._ranking.rule is not None)
        return is_best

    def play_held_out(self, result: Evaluation) -> Evaluation | None:
        return result if self._is_first_look(result) else self._play(result.scores.episodes, held_out=True)

    def save_best(self, result: Evaluation, held_out: Evaluation) -> None:
        self._checkpoints.save_best(result.scores, held_out)

    def report(self, result: Evaluation, is_best: bool) -> None:
        session, scores, step = self._session, result.scores, self._model.num_timesteps
        if self._is_first_look(result):
            session.say(f"Step {step:,}: saved a first checkpoint to replay")
            return
        session.log_scalars({"eval/clear_rate": scores.clear_rate, "eval/mean_max_x": scores.mean_max_x})
        session.say(f"Step {step:,}: {scores}{', new best' if is_best else ''}")
        if self._reaches_target(result):
            session.end_soon("finished", f"reached a clear rate of {scores.clear_rate:.0%}")

    def _play(self, episodes: int, *, held_out: bool = False, target: float = 0.0) -> Evaluation | None:
        def should_stop() -> bool:
            return not self._lifecycle.may_finish_step() and time.monotonic() >= self._give_up_at

        seed = [self._settings.seed, self._model.num_timesteps, episodes, *([1] if held_out else [])]
        return evaluate(self._model.network, self._env, episodes, seed, should_stop, target)
