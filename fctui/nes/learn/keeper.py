"""What goes into an NES run's checkpoints, and going back to them."""

import hashlib
import io
import zipfile
from pathlib import Path

import msgspec
import torch

from fctui.common.health import check_weights
from fctui.core.checkpoint_store import CheckpointStore
from fctui.core.files import replacing, typed_path, write_json
from fctui.core.run import Best
from fctui.core.session import Session
from fctui.nes.checkpoint_files import CHECKPOINTS, periodic_name
from fctui.nes.checkpoints import (
    CARD_NAME,
    BestRecord,
    Card,
    Checkpoint,
    Scores,
    open_checkpoint,
)
from fctui.nes.learn.algorithms import Batched
from fctui.nes.learn.evaluation import Evaluation
from fctui.nes.learn.moments import Moments
from fctui.nes.learn.policies import load_optimizer, load_weights
from fctui.nes.learn.tensors import read_tensors
from fctui.nes.settings import Settings

# A best checkpoint that was scored under other values of these cannot be compared with new ones.
_TASK_SETTINGS = ("level", "disable_auto_start")


def starting_checkpoint(session: Session, settings: Settings) -> Checkpoint | None:
    """The run's newest checkpoint that opens, or else the one that it is forked from."""
    own = CheckpointStore(session, CHECKPOINTS).resume(open_checkpoint)
    return open_checkpoint(Path(settings.init_from)) if own is None and settings.init_from else own


def copy_path(run_folder: Path, given: str | None, standard: str) -> Path | None:
    """Where `--episode-log` or `--best-checkpoint` wants a copy of a standard file, if anywhere."""
    if given is None or given.lower() == "none":
        return None
    path = run_folder / typed_path(given)
    if path.resolve() == (run_folder / standard).resolve():
        return None
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


class Keeper:
    def __init__(self, session: Session, model: Batched, settings: Settings) -> None:
        self._session, self._model, self._settings = session, model, settings
        self._folder, self._store = session.run.path, CheckpointStore(session, CHECKPOINTS)
        self._saved_step = model.num_timesteps
        self._best_file = self._store.best_file
        self._best_copy = copy_path(self._folder, settings.best_checkpoint, CHECKPOINTS.best)
        self.best: Card | None = None
        session.status.best = None
        if self._best_file.exists():
            card = open_checkpoint(self._best_file).card
            if all(card.settings.get(name) == session.config.settings[name] for name in _TASK_SETTINGS):
                self._announce_best(card)
            else:
                aside = self._best_file.rename(self._folder / f"best_agent_before_{model.num_timesteps}.zip")
                session.say(f"The task has changed, so the best checkpoint so far is now {aside.name}")

    def load(self, checkpoint: Checkpoint) -> None:
        """Weights, optimiser, reward scale and curiosity. The step count stays as it is."""
        model, optimizer = self._model, self._model.policy.optimizer
        load_weights(model.policy, checkpoint)
        model.update.return_scale.moments = Moments(*checkpoint.card.return_moments)
        model._n_updates = max(model._n_updates, checkpoint.card.updates)
        curiosity = model.collector.curiosity
        load_optimizer(optimizer, checkpoint)
        if curiosity:
            try:
                curiosity.restore(read_tensors(checkpoint, self._curiosity_member))
            except (KeyError, ValueError, TypeError, AttributeError):
                self._session.say(f"{checkpoint.path.name} has no curiosity of this shape; it starts afresh")

    def roll_back(self) -> None:
        if self.best is None:
            return
        self.load(open_checkpoint(self._best_file))
        self._session.event("rollback", to=self.best.timesteps)
        self._session.say(f"Rolled back to the best checkpoint, of step {self.best.timesteps:,}")

    def save_if_due(self) -> None:
        every, step = self._settings.checkpoint_freq, self._model.num_timesteps
        if every and step // every > self._saved_step // every:
            self.save()

    def save(self) -> None:
        step = self._saved_step = self._model.num_timesteps
        self._store.save(periodic_name(self._settings.algo, step), step, self._pack(self._card()))

    def save_best(self, evaluation: Evaluation, window_metric: tuple[str, float] | None = None) -> None:
        scores = evaluation.scores
        data = self._pack(card := self._card(scores, window_metric))
        record = BestRecord(
            timesteps=card.timesteps,
            clear_rate=scores.clear_rate,
            mean_max_x=scores.mean_max_x,
            best_metric=window_metric[1] if window_metric else scores.mean_max_x,
            mode=self._settings.best_metric_mode or "mean",
            scores=scores,
            checkpoint_sha1=hashlib.sha1(data).hexdigest(),
            recording=evaluation.recording,
        )
        self._store.save_best(data, record)
        if copy := self._best_copy:
            with replacing(copy, durable=True) as temporary:
                temporary.write_bytes(data)
            if copy.stem not in ("status", "run_config"):
                write_json(copy.with_suffix(".json"), record)
        self._session.saved(self._best_file.name, card.timesteps)
        self._announce_best(card)

    @property
    def _curiosity_member(self) -> str:
        """Not `.pth`, or SB3 would look for a part of the model with this name."""
        return "rnd.tensors" if self._settings.rnd else "icm.tensors"

    def _announce_best(self, card: Card) -> None:
        if scores := card.scores:
            self.best = card
            self._session.status.best = Best(
                card.timesteps, scores.clear_rate, scores.mean_max_x, scores.levels
            )

    def _card(self, scores: Scores | None = None, window_metric: tuple[str, float] | None = None) -> Card:
        model, config = self._model, self._session.config
        return Card(
            run_id=config.id,
            timesteps=model.num_timesteps,
            updates=model._n_updates,
            rom_sha1=config.facts["rom_sha1"],
            settings=config.settings,
            profile=config.facts.get("profile"),
            return_moments=model.update.return_scale.moments,
            blueprint=model.blueprint,
            scores=scores,
            window_metric=window_metric,
        )

    def _pack(self, card: Card) -> bytes:
        check_weights(self._model.policy.parameters())
        packed = io.BytesIO()
        self._model.save(packed)
        with zipfile.ZipFile(packed, "a") as archive:
            archive.writestr(CARD_NAME, msgspec.json.format(msgspec.json.encode(card)))
            if curiosity := self._model.collector.curiosity:
                with archive.open(self._curiosity_member, "w") as member:
                    torch.save(curiosity.saved(), member)
        return packed.getvalue()
