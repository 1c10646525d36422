"""Evaluation during a run: a match against the best checkpoint, and a rating against fixed opponents."""

import math
import time
from abc import abstractmethod
from dataclasses import dataclass

from msgspec.structs import replace

from fctui.common.tensor_files import read_arrays
from fctui.core.worker.lifecycle import BestSelection, Lifecycle
from fctui.core.worker.session import OUT_OF_TIME
from fctui.xiangqi.checkpointing import Checkpoints
from fctui.xiangqi.checkpoints import Card, Checkpoint
from fctui.xiangqi.matches.matches import Contestant, Match, pairings, play_match
from fctui.xiangqi.matches.rating import Rating, rate

OVERTIME_SECONDS = 60
"""How long an evaluation may go on after the run's time limit."""


@dataclass(frozen=True)
class Evaluation:
    """The result of an evaluation."""

    best: Checkpoint
    against_best: Match
    rating: Rating
    against_reference: Match | None = None
    """For AlphaZero and MuZero: against a random mover, or the run's engine."""


class BaseEvaluator(BestSelection[Checkpoint, Evaluation]):
    """A network becomes the best by scoring over half against the best so far."""

    threads = 1
    """For the fixed opponents."""
    games_at_once = 256

    def __init__(self, lifecycle: Lifecycle[Checkpoint], checkpoints: Checkpoints, updates: int) -> None:
        super().__init__(lifecycle)
        self._checkpoints, self._give_up_at = checkpoints, math.inf
        # An earlier attempt may have been stopped before it could evaluate.
        self.weights_changed = updates > checkpoints.to_beat().card.updates

    @abstractmethod
    def contestants(self, best: Checkpoint) -> tuple[Contestant, Contestant]:
        """Return agents with the present weights and with those of `best`, which search alike."""

    def evaluate_once(self) -> None:
        """Evaluate, and do not try again at the end if the time runs out."""
        if not self.evaluate() and not self._session.hurry:
            self.weights_changed = False

    def evaluate(self) -> bool:
        finished = super().evaluate()
        if not finished and not self._session.hurry:
            self._session.say(f"The last evaluation was dropped {OVERTIME_SECONDS} s past the time limit")
        return finished

    def play(self) -> Evaluation | None:
        self._lifecycle.save()
        step, best = self._session.status.timesteps, self._checkpoints.to_beat()
        self._challenger, holder = self.contestants(best)
        self._challenger.name, holder.name = f"step {step:,}", f"step {best.card.timesteps:,}"
        if (against_best := self._play(holder)) is None:
            return None
        rating = rate(
            self._challenger,
            self._checkpoints.match_task(),
            self._session.config.settings["n_evaluator_episode"],
            -1 - step,  # other positions than those that choose the best
            guess=self._checkpoints.card.elo,
            threads=self.threads,
            at_once=self.games_at_once,
            keep_going=self._may_go_on,
        )
        return Evaluation(best, against_best, rating) if rating else None

    def is_better(self, result: Evaluation) -> bool:
        return result.against_best.score > 0.5 or not result.best.card.updates

    def play_held_out(self, result: Evaluation) -> Evaluation:
        """The rating's games had no part in the choice, so no more are needed."""
        return result

    def save_best(self, result: Evaluation, held_out: Evaluation) -> None:
        game, games = result.against_best.typical_game, len(held_out.rating.match.results)
        self._checkpoints.save_best(replace(self._rated(held_out), game=game, rating_games=games))

    def report(self, result: Evaluation, is_best: bool) -> None:
        session, checkpoints = self._session, self._checkpoints
        match, rating = result.against_best, result.rating
        session.log_scalars(self.scalars_of(result))
        if self._lifecycle.best is None:  # a fork's starting network is still the best
            card = replace(
                result.best.card, settings=checkpoints.card.settings, game=match.opposed().typical_game
            )
            checkpoints.save_best(card, read_arrays(result.best.path))
        checkpoints.card = self._rated(result)
        self._lifecycle.save()
        session.say(
            f"Step {session.status.timesteps:,}: {rating}."
            f" Against step {result.best.card.timesteps:,} {match}" + (". New best" if is_best else "")
        )

    def scalars_of(self, result: Evaluation) -> dict[str, float]:
        return {
            "eval/elo": result.rating.elo,
            "eval/elo_low": result.rating.interval[0],
            "eval/elo_high": result.rating.interval[1],
            "eval/score_vs_best": result.against_best.score,
        }

    def _rated(self, result: Evaluation) -> Card:
        return replace(
            self._checkpoints.card,
            elo=result.rating.elo,
            score=(result.against_reference or result.rating.match).score,
            mean_plies=result.against_best.mean_plies,
        )

    def _play(self, opponent: Contestant) -> Match | None:
        level, ply_limit = self._checkpoints.match_task()
        games, seed = self._session.config.settings["n_evaluator_episode"], self._session.status.timesteps
        pairs = pairings(level, games, ply_limit, seed)
        return play_match(self._challenger, opponent, pairs, self.games_at_once, self._may_go_on)

    def _may_go_on(self) -> bool:
        session = self._session
        if not session.keep_going() and session.ending == ("finished", OUT_OF_TIME):
            self._give_up_at = min(self._give_up_at, time.monotonic() + OVERTIME_SECONDS)
        return not session.hurry and time.monotonic() < self._give_up_at
