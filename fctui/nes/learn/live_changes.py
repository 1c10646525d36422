"""Applies the user's requests to a running job: new settings, a hotspot to practise, and routes."""

from fctui.core.base.errors import InputError
from fctui.core.runs.requests import Practise
from fctui.core.trainers.settings import Values, build
from fctui.core.worker.session import Session
from fctui.nes.env.game_setup import Game
from fctui.nes.guidance.checks import check_guidable
from fctui.nes.guidance.run_routes import RunRoutes
from fctui.nes.learn.algorithms import Batched
from fctui.nes.restarts.sources import RUN_UP
from fctui.nes.settings import Settings

_FINAL_VALUES = {
    "learning_rate": "final_learning_rate",
    "entropy_coef": "entropy_final_coef",
    "exploration_epsilon": "exploration_final_epsilon",
}
_NEEDS_SNAPSHOTS = "restarts need the native emulator's snapshots"


class LiveChanges:
    def __init__(self, session: Session, model: Batched, game: Game[Settings]) -> None:
        self._session, self._model, self._game = session, model, game
        self._curriculum = model.collector.curriculum
        self.routes = RunRoutes(session, game, model.collector.guidance)
        session.on_change, session.on_practise = self._change, self._practise
        if practice := self._curriculum.practice:
            session.say(
                f"Still practising {game.levels[practice.level]} x {practice.start}-{practice.stop - 1}"
            )
        self.refresh()

    def refresh(self) -> None:
        """Take in new routes, and end a practice that is mastered."""
        self.routes.refresh()
        if (practice := self._curriculum.practice) and practice.mastered:
            self._curriculum.practice = None
            self._session.event(
                "practised", start=practice.start, stop=practice.stop, episodes=practice.episodes
            )
            self._session.say(
                f"Done practising x {practice.start}-{practice.stop - 1} after {practice.episodes:,}"
                f" episodes: {sum(practice.passed)} of the last {len(practice.passed)} got past it"
            )

    def _change(self, values: Values) -> None:
        stored = self._session.config.settings
        for name in ("learning_rate", "restart_share"):
            if values.get(name, 0) is None:
                raise InputError(f"{self._session.trainer.fields[name].flag} needs a value")
        if values.get("restart_share") and not self._game.has_snapshots:
            raise InputError(_NEEDS_SNAPSHOTS)
        if (stored | values).get("guided"):
            check_guidable(self._game, (stored | values)["restart_share"])
        for first, final in _FINAL_VALUES.items():
            if first in values and stored[final] is not None:
                values.setdefault(final, None)  # a schedule that is far along would hide the new value
        self._model.update.settings = settings = build(Settings, stored | values)
        self._model.collector.apply_settings(settings)

    def _practise(self, place: Practise) -> None:
        if not self._game.has_snapshots:
            raise InputError(_NEEDS_SNAPSHOTS)
        if place.level not in self._game.levels:
            raise InputError(f"it does not train level {place.level}")
        if place.start < RUN_UP.stop // 2:
            raise InputError("every episode begins just before this place already")
        self._curriculum.practise(self._game.levels.index(place.level), place.start, place.stop)
        self._session.save()  # so that the practice outlives a kill
        self._session.say(f"Practising {place.level} x {place.start}-{place.stop - 1}")
