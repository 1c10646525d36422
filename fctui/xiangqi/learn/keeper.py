"""What goes into a xiangqi run's checkpoints."""

from pathlib import Path

from msgspec.structs import replace

from fctui.common.tensor_files import Arrays, pack_arrays, read_arrays
from fctui.core.checkpoint_store import CheckpointStore
from fctui.core.run import Best
from fctui.core.session import Session
from fctui.xiangqi.checkpoint_files import CHECKPOINTS, periodic_name
from fctui.xiangqi.checkpoints import Card, Checkpoint
from fctui.xiangqi.learn.learner import Learner
from fctui.xiangqi.learn.storage import arrays_of
from fctui.xiangqi.records import Record


def _intact(path: Path) -> Checkpoint:
    checkpoint = Checkpoint.open(path)
    read_arrays(path)
    return checkpoint


def starting_checkpoint(session: Session) -> Checkpoint | None:
    """The run's newest checkpoint that is intact, or else the one that it is forked from."""
    own, origin = CheckpointStore(session, CHECKPOINTS).resume(_intact), session.config.settings["init_from"]
    return own or (_intact(Path(origin)) if origin else None)


class Keeper:
    def __init__(self, session: Session, learner: Learner, start: Checkpoint | None) -> None:
        self._session, self._learner, self._store = session, learner, CheckpointStore(session, CHECKPOINTS)
        self.card = replace(start.card, game=None) if start else Card(settings={}, timesteps=0, updates=0)
        """The next checkpoint's. The judge writes the ratings on it."""
        self.save(self.card.timesteps)
        if self._store.best_file.exists():
            self.best = Checkpoint.open(self._store.best_file)
            session.status.best = _summary_of(self.best.card)
        else:
            self.save_best(self.card)

    def save(self, timesteps: int) -> None:
        learner, session = self._learner, self._session
        learner.check_health()
        settings = session.trainer.without_flag_only(session.config.settings)
        self.card = replace(self.card, settings=settings, timesteps=timesteps, updates=learner.updates)
        data = pack_arrays(arrays_of(learner), xiangqi=self.card)
        self.latest = self._store.save(periodic_name(timesteps), timesteps, data)

    def save_best(self, card: Card, arrays: Arrays | None = None) -> None:
        summary = _summary_of(card)
        self._store.save_best(pack_arrays(arrays or arrays_of(self._learner), xiangqi=card), summary)
        self.best, self._session.status.best = Checkpoint(self._store.best_file, card), summary

    def give_best_a_game(self, game: Record) -> None:
        """For the network that the run began with, which became the best without playing."""
        self.save_best(replace(self.best.card, game=game), read_arrays(self.best.path))


def _summary_of(card: Card) -> Best:
    return Best(card.timesteps, card.score, card.mean_plies, summary=f"Elo {card.elo:.0f}")
