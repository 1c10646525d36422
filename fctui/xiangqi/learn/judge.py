"""Evaluation during a run: a match against the best checkpoint so far, and one against a fixed reference."""

import time

from msgspec.structs import replace

from fctui.core.session import OUT_OF_TIME, Session
from fctui.xiangqi.learn.agent import Agent
from fctui.xiangqi.learn.keeper import Keeper
from fctui.xiangqi.learn.rank import Rank
from fctui.xiangqi.learn.storage import load_agent
from fctui.xiangqi.matches import Contestant, Match, RandomMover, pairings, play_match
from fctui.xiangqi.starts import match_level, ply_limit_of

OVERTIME_SECONDS = 60
"""How long an evaluation may go on after the run's time limit."""


class Judge:
    def __init__(self, session: Session, rank: Rank, keeper: Keeper, engine: Contestant | None) -> None:
        self._session, self._rank, self._keeper, self._engine = session, rank, keeper, engine
        self._judged_at = rank.learner.updates
        self._give_up_at = float("inf")

    def judge_if_due(self, timesteps: int, *, last: bool = False) -> None:
        updates, every = self._rank.learner.updates, self._rank.learner.settings.eval_freq
        if updates // every == self._judged_at // every and not (last and updates > self._judged_at):
            return
        self._judged_at = updates
        with self._session.timing("evaluate", "evaluating"):
            self._keeper.save(timesteps)
            self._judge(timesteps)

    def _judge(self, timesteps: int) -> None:
        session, keeper, settings = self._session, self._keeper, self._rank.learner.settings
        hardware, best = self._rank.agent.hardware, keeper.best
        challenger = Agent(self._rank.agent.network, settings, hardware, timesteps, f"step {timesteps:,}")
        champion = load_agent(best, session.config.settings, hardware)
        champion.name = f"step {best.card.timesteps:,}"
        reference = self._engine or RandomMover(timesteps)
        title = self._play(challenger, champion, timesteps)
        trial = title and self._play(challenger, reference, timesteps)
        if not (title and trial):
            if not session.hurry:
                session.say(
                    f"The last evaluation was dropped {OVERTIME_SECONDS} s past the time limit, so the best"
                    f" checkpoint is still that of step {best.card.timesteps:,}; the latest may be stronger"
                )
            return

        elo, low, high = (best.card.elo + title.elo_at(score) for score in (title.score, *title.interval))
        session.log_scalars(
            {
                "eval/elo": elo,
                "eval/elo_low": low,
                "eval/elo_high": high,
                "eval/score_vs_best": title.score,
                f"eval/score_vs_{'engine' if self._engine else 'random'}": trial.score,
            }
        )
        keeper.card = replace(keeper.card, elo=elo, score=trial.score, mean_plies=title.mean_plies)
        keeper.save(timesteps)
        if improved := title.score > 0.5:
            keeper.save_best(replace(keeper.card, game=title.records[title.results.index(1)]))
        elif best.card.game is None:
            keeper.give_best_a_game(title.records[title.results.index(min(title.results))])
        session.say(
            f"Step {timesteps:,}: Elo {elo:.0f}{', the best so far' * improved}."
            f" Against {champion.name} {title}, against {reference.name} {trial}"
        )
        if 2 * trial.score - 1 >= settings.stop_value:
            session.end_soon("finished", f"reached its stop value against {reference.name}")

    def _play(self, challenger: Agent, opponent: Contestant, seed: int) -> Match | None:
        settings = challenger.settings
        level = match_level(settings)
        pairs = pairings(level, settings.n_evaluator_episode, ply_limit_of(level, settings), seed)
        return play_match(challenger, opponent, pairs, settings.evaluator_env_num, self._may_go_on)

    def _may_go_on(self) -> bool:
        session = self._session
        if not session.keep_going() and session.ending == ("finished", OUT_OF_TIME):
            self._give_up_at = min(self._give_up_at, time.monotonic() + OVERTIME_SECONDS)
        return not session.hurry and time.monotonic() < self._give_up_at
