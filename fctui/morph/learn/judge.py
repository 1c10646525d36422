"""The best checkpoint: by matches against earlier ones, or alone or against a frozen agent by score."""

from contextlib import suppress
from dataclasses import replace
from statistics import fmean

from fctui.core.errors import InputError
from fctui.core.run import Best
from fctui.core.session import Session
from fctui.morph.agent import Agent
from fctui.morph.checkpoint_files import CHECKPOINTS
from fctui.morph.checkpoints import open_checkpoint
from fctui.morph.games import Referee, Result, Tally
from fctui.morph.learn.keeper import Keeper
from fctui.morph.learn.runner import History, Runner
from fctui.morph.settings import Settings
from fctui.morph.world.simulation import MAX_STEPS

GAMES_IN_A_HURRY = 2


class Judge:
    def __init__(
        self,
        session: Session,
        agents: list[Agent],
        referee: Referee,
        keeper: Keeper,
        runner: Runner,
        history: History,
    ) -> None:
        self._session, self._agents, self._referee = session, agents, referee
        self._keeper, self._runner, self._history = keeper, runner, history
        self._seats = len(referee.scene.creatures)
        # The one seat that learns, if it is alone or its rival is frozen.
        self._only = 0 if self._seats == 1 else None if runner.frozen is None else 1 - runner.frozen
        self._champions: list[Agent] | None = None
        self._merit, self._judged_at = (0.0, 0.0), -1
        session.status.best = None
        with suppress(InputError):
            best = open_checkpoint(session.run.path / CHECKPOINTS.best)
            self._champions, self._merit, session.status.best = best.agents, best.card.merit, best.card.best

    def at_the_end(self, settings: Settings) -> None:
        """Every run leaves a best checkpoint."""
        if not self._session.hurry and self._judged_at != self._runner.epoch:
            self.evaluate(settings)
        if self._champions is None:
            referee = replace(self._referee, go_on=lambda: True)
            self._consider(
                referee.play(self._line_up(self._agents), GAMES_IN_A_HURRY, recorded=True), None, True
            )

    def evaluate(self, settings: Settings) -> None:
        session, games = self._session, max(2, settings.eval_batch_size // MAX_STEPS)
        results = self._referee.play(self._line_up(self._agents), games, recorded=True)
        tally, better = None, self._champions is None
        if self._only is None and self._champions:
            tally, ours = Tally(), self._line_up(self._agents)
            self._referee.duel(ours, self._line_up(self._champions), max(2, games // 2), tally)
            better = bool(tally.games) and (tally.score, tally.lead) >= (0.5, 0)
            # Beating the champion is not enough: tactics can go round in a circle.
            if earlier := self._history.draw(self._runner.epoch, 0, self._referee.random):
                self._referee.duel(ours, self._line_up(earlier), max(2, games // 2), tally)
        if session.hurry:
            return
        self._judged_at, merit = self._runner.epoch, self._merit_of(results)
        scalars = {"eval/success_rate": merit[0], "eval/dense_return": merit[1]}
        if tally:
            scalars |= {"eval/score": tally.score, "eval/win_rate": tally.wins / tally.games}
        session.log_scalars(scalars)
        arrived = settings.stop_at_success_rate is not None and merit[0] >= settings.stop_at_success_rate
        better = better and tally.score >= 0.5 if tally else better or merit >= self._merit
        self._consider(results, tally, better or arrived)
        if arrived:
            session.end_soon("finished", f"reached a success rate of {merit[0]:.0%}")

    def _line_up(self, agents: list[Agent]) -> list[Agent]:
        return [agents[seat % len(agents)] for seat in range(self._seats)]

    def _succeeded(self, result: Result) -> bool:
        return result.winner is not None if self._only is None else result.winner == self._only

    def _merit_of(self, results: list[Result]) -> tuple[float, float]:
        """Alone, a quicker run earns less in all, so the return counts by the step."""
        seat = self._only or 0
        returns = (result.dense[seat] / (result.steps if self._seats == 1 else 1) for result in results)
        return fmean(map(self._succeeded, results)), fmean(returns)

    def _consider(self, results: list[Result], tally: Tally | None, better: bool) -> None:
        if not better:
            return
        self._champions, self._merit = [agent.snapshot() for agent in self._agents], self._merit_of(results)
        success = self._merit[0]
        if tally:
            summary = f"score {tally.score:.0%}"
        else:
            counted = "goals" if self._seats == 1 else "decided" if self._only is None else "wins"
            summary = f"{success:.0%} {counted}"
        furthest = 100 * fmean(result.furthest[self._only or 0] for result in results)
        best = Best(self._session.status.timesteps, success, round(furthest, 1), summary=summary)
        # A game of middling length, among the successes if there are any.
        shown = sorted(list(filter(self._succeeded, results)) or results, key=lambda result: result.steps)
        self._keeper.save_best(best, self._merit, shown[len(shown) // 2].bout)
        self._session.say(f"New best at step {best.timesteps:,}: {summary}")
