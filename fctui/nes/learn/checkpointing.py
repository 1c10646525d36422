"""Packing an NES model into a checkpoint, and loading it from one."""

import dataclasses
import hashlib
import io
import os
import shutil
import zipfile
from pathlib import Path

import msgspec
import torch
from msgspec.structs import replace

from fctui.common.weight_checks import check_weights
from fctui.core.base.errors import InputError
from fctui.core.base.files import open_file, read_json, replace_file, typed_path, write_json
from fctui.core.runs.folder import Best
from fctui.core.worker.lifecycle import Lifecycle
from fctui.core.worker.session import Session
from fctui.nes.checkpoints.format import (
    CARD_NAME,
    BestRecord,
    Card,
    Checkpoint,
    Scores,
    open_checkpoint,
)
from fctui.nes.checkpoints.names import CHECKPOINTS
from fctui.nes.env.batch import BatchEnv
from fctui.nes.learn.algorithms import Batched
from fctui.nes.learn.evaluation import Evaluation
from fctui.nes.learn.networks.policies import load_optimizer, load_weights
from fctui.nes.learn.networks.safe_load import read_tensors
from fctui.nes.learn.networks.widening import with_new_actions, with_new_inputs
from fctui.nes.learn.patience import Ranking
from fctui.nes.learn.rollout import Moments
from fctui.nes.restarts.storage import MEMBER, pack_curriculum, restore_curriculum
from fctui.nes.settings import EnvSettings, Settings

_COMPARED_BYTES = 4096
_NOT_OF_THE_TASK = ("rom", "threads", "vec_env")


def task_of(card: Card) -> dict[str, object]:
    """Return what a checkpoint's scores depend on besides its weights. Files are compared by content."""
    task = {
        field.name: card.settings.get(field.name, field.default)
        for field in dataclasses.fields(EnvSettings)
        if field.name not in _NOT_OF_THE_TASK
    }
    task["level"] = sorted(str(task["level"]).split(","))
    return task | {"rom": card.rom_sha1, "game": card.profile or task["game"], "plugin": card.plugin_sha1}


def open_lifecycle(session: Session) -> Lifecycle[Checkpoint]:
    plugin_sha1 = session.config.facts.get("plugin_sha1")

    def task_of_saved(checkpoint: Checkpoint) -> dict[str, object]:
        """A plugin whose hash was not recorded is assumed to be the present one."""
        card = checkpoint.card
        unknown = card.settings.get("plugin") and card.plugin_sha1 is None
        return task_of(replace(card, plugin_sha1=plugin_sha1) if unknown else card)

    return Lifecycle(session, CHECKPOINTS, open_checkpoint, _score_of, task_of_saved)


def _score_of(best: Checkpoint) -> Best | None:
    card = best.card
    if (scores := card.held_out or card.scores) is None:
        return None
    episodes = scores.episodes if card.held_out else 0
    return Best(card.timesteps, scores.clear_rate, scores.mean_max_x, scores.levels, episodes=episodes)


def copy_path(run_folder: Path, given: str | None, standard: str) -> Path | None:
    """Return where `--episode-log` or `--best-checkpoint` asks for a copy of a run's file, if anywhere."""
    path = run_folder / typed_path(standard if given is None or given.lower() == "none" else given)
    if path.resolve() == (run_folder / standard).resolve():
        return None
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def catch_up(copy: Path, log: Path) -> None:
    """Append the lines of `log` that its copy lacks. A file that holds other lines is left as it is."""
    with open_file(log) as source, copy.open("a+b") as target:
        source.seek(target.seek(max(0, target.tell() - _COMPARED_BYTES)))
        end = target.read()
        if source.read(len(end)) == end:
            shutil.copyfileobj(source, target)


def _is_best_record(path: Path) -> bool:
    try:
        read_json(path, BestRecord)
    except InputError:
        return False
    return True


class Checkpoints:
    """Packs the model into checkpoints and loads it from them, beginning with the one the run starts from."""

    def __init__(
        self, lifecycle: Lifecycle[Checkpoint], model: Batched, env: BatchEnv, settings: Settings
    ) -> None:
        self._lifecycle, self._session = lifecycle, lifecycle.session
        self._model, self._env, self._settings = model, env, settings
        self._saved_step = model.num_timesteps
        self._best_copy = copy_path(self._session.run.path, settings.best_checkpoint, CHECKPOINTS.best)
        # If the name ended in .pth, SB3 would load this member as a part of the model.
        self._curiosity_member = "rnd.tensors" if settings.rnd else "icm.tensors"
        self.ranking = Ranking(settings)
        lifecycle.on_save = self._discard_outdated_best
        if lifecycle.start:
            start = with_new_inputs(lifecycle.start, model.policy, settings.observation_type)
            self._load(with_new_actions(start, model.policy, env.game.actions))
            self._restore_curriculum(lifecycle.start)

    def task(self) -> dict[str, object]:
        return task_of(self._card())

    def restore_ranking(self) -> None:
        """Continue the ranking that chose the best checkpoint, and refresh the copy of that checkpoint."""
        if best := self._lifecycle.best:
            self._copy_best(best.data, best.record())
            start = self._lifecycle.start if self._lifecycle.resumed else None
            self.ranking.restore(best.card, start.card if start else None)

    def _restore_curriculum(self, start: Checkpoint) -> None:
        try:
            if restore_curriculum(self._model.collector.curriculum, self._env, start):
                raise InputError("they were found with another profile, start-up or emulator")
        except InputError as error:
            self._session.say(f"Left out the restart points of {start.path.name}: {error}")

    @property
    def best_is_provisional(self) -> bool:
        """Whether the best is untrained, or was saved after one episode just to have something to replay."""
        best = self._lifecycle.best
        if best is None or best.card.scores is None or best.card.window_metric:
            return False
        return not best.card.updates or (best.card.scores.episodes == 1 and self._settings.eval_episodes != 1)

    def _load(self, checkpoint: Checkpoint) -> None:
        """Load the weights, the optimiser, the reward scale and curiosity. The step count does not change."""
        model = self._model
        load_weights(model.policy, checkpoint)
        model.update.return_scale.moments = Moments(*checkpoint.card.return_moments)
        model._n_updates = max(model._n_updates, checkpoint.card.updates)
        load_optimizer(model.policy.optimizer, checkpoint)
        if curiosity := model.collector.curiosity:
            try:
                curiosity.restore(read_tensors(checkpoint, self._curiosity_member))
            except (KeyError, ValueError, TypeError, AttributeError):
                self._session.say(f"{checkpoint.path.name} has no curiosity of this shape; it starts afresh")

    def roll_back(self) -> None:
        if best := self._lifecycle.best:
            self._load(best)
            self._session.event("rollback", to=best.card.timesteps)
            self._session.say(f"Rolled back to the best checkpoint, of step {best.card.timesteps:,}")

    def save_if_due(self) -> None:
        every, step = self._settings.checkpoint_freq, self._model.num_timesteps
        if every and step // every > self._saved_step // every:
            self._lifecycle.save()

    def pack(self) -> tuple[str, bytes]:
        step = self._saved_step = self._model.num_timesteps
        return f"{self._settings.algo}_agent_{step}_steps.zip", self._zip(self._card())

    def _discard_outdated_best(self) -> None:
        """After a kill, a provisional best would be used in place of the trained network just saved."""
        best = self._lifecycle.best
        if best and self.best_is_provisional and best.card.updates < self._model._n_updates:
            self._lifecycle.discard_best()

    def save_best(
        self, chosen_by: Scores, held_out: Evaluation, window_metric: tuple[str, float] | None = None
    ) -> None:
        """Save the model as the best. Later evaluations must beat `chosen_by`; users are shown `held_out`."""
        scores = held_out.scores
        card = replace(self._card(), scores=chosen_by, held_out=scores, window_metric=window_metric)
        data = self._zip(card)
        record = BestRecord(
            timesteps=card.timesteps,
            clear_rate=scores.clear_rate,
            mean_max_x=scores.mean_max_x,
            best_metric=window_metric[1] if window_metric else scores.mean_max_x,
            mode=self._settings.best_metric_mode or "mean",
            scores=scores,
            checkpoint_sha1=hashlib.sha1(data).hexdigest(),
            recording=held_out.recording,
            typical=held_out.typical,
        )
        self._lifecycle.save_best(data, record)
        self._copy_best(data, record)

    def _copy_best(self, data: bytes, record: BestRecord | None) -> None:
        """Write the copy for --best-checkpoint. A .json beside it that is not ours is left alone."""
        if self._best_copy is None or (self.best_is_provisional and not self._session.ending):
            return
        replace_file(self._best_copy, data, durable=True)
        beside = self._best_copy.with_suffix(".json")
        if record and (not os.path.lexists(beside) or _is_best_record(beside)):
            write_json(beside, record)

    def _card(self) -> Card:
        model, config = self._model, self._session.config
        return Card(
            run_id=config.id,
            timesteps=model.num_timesteps,
            updates=model._n_updates,
            rom_sha1=config.facts["rom_sha1"],
            settings=msgspec.json.decode(msgspec.json.encode(config.settings)),  # as it will be read
            profile=config.facts.get("profile"),
            return_moments=model.update.return_scale.moments,
            blueprint=model.blueprint,
            plugin_sha1=config.facts.get("plugin_sha1"),
            misses=self.ranking.misses,
            window=(self.ranking.mean_at_best, list(self.ranking.window)) if self.ranking.rule else None,
        )

    def _zip(self, card: Card) -> bytes:
        check_weights(self._model.policy.parameters())
        packed = io.BytesIO()
        self._model.save(packed)
        with zipfile.ZipFile(packed, "a") as archive:
            archive.writestr(CARD_NAME, msgspec.json.format(msgspec.json.encode(card)))
            curriculum = pack_curriculum(self._model.collector.curriculum, self._env)
            archive.writestr(MEMBER, curriculum, zipfile.ZIP_DEFLATED, compresslevel=1)
            if curiosity := self._model.collector.curiosity:
                with archive.open(self._curiosity_member, "w") as member:
                    torch.save(curiosity.saved(), member)
        return packed.getvalue()
