"""The target of `fctui eval`, `replay` and `play`: a run or a checkpoint file, and its trainer."""

import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from fctui.core.base.errors import InputError
from fctui.core.base.files import typed_path
from fctui.core.control.live_changes import checkpoint_named
from fctui.core.runs.folder import Run, find_run, readable_runs
from fctui.core.trainers.descriptor import Trainer, trainer_named, trainers
from fctui.core.trainers.replay_protocol import Mode, Replay
from fctui.core.trainers.settings import Values


def locate(text: str, runs_dir: Path, *only: str) -> Path:
    """Return the folder or file that a user names. A run's name wins over a path.

    With trainers' names in `only`, a run of any other trainer is refused.
    """
    path = typed_path(text)
    if Run(runs_dir / text).exists or not (text and (os.path.lexists(path) or _trainers_by_ending(path))):
        path = find_run(text, runs_dir).path
    if only and Run(path).exists and (other := Run(path).config().trainer) not in only:
        raise InputError(f"{path.name} is a {other} run, not a {only[0]} run")
    return Path(os.path.abspath(path))  # noqa: PTH100 (a link stays a link)


def trainer_of(path: Path) -> Trainer | None:
    """Return the trainer of a run folder or of a checkpoint, or None if no installed one knows it."""
    if Run(path).exists:
        return trainer_named(Run(path).config().trainer)
    fitting = _trainers_by_ending(path)
    if len(fitting) == 1:
        return fitting[0]
    if found := next((each for each in fitting or trainers().values() if each.recognises(path)), None):
        return found
    if path.is_file() and Run(path.parent).exists:
        return trainer_of(path.parent)
    return fitting[0] if fitting else None


def _trainers_by_ending(path: Path) -> list[Trainer]:
    return [
        trainer
        for trainer in trainers().values()
        if path.suffix.lower() in trainer.replays
        or ("init_from" in trainer.fields and path.suffix.lower() in trainer.fields["init_from"].suffixes)
    ]


def latest_run(candidates: Collection[Trainer], runs_dir: Path) -> Run:
    """Return the latest run of one of these trainers. Damaged runs are skipped."""
    names = [trainer.name for trainer in candidates]
    for run, config in readable_runs(runs_dir):
        if config.trainer in names:
            return run
    command = " ".join(("fctui", *next(iter(candidates)).command))
    raise InputError(f"there is no {' or '.join(names)} run in {runs_dir}; start one with `{command}`")


@dataclass
class Invocation:
    """One use of `eval`, `replay` or `play`. The trainer's `Command.prepare` may change any part of it."""

    trainer: Trainer
    runs_dir: Path
    given: Path | None
    """The run or file that the user named."""
    checkpoint: str | None
    """The value of `--checkpoint`."""
    options: Values
    """The trainer's own flags, as far as they were given."""
    episodes: int | None = None
    notes: list[str] = field(default_factory=list)
    """Printed before the command starts."""
    saved_note: str = ""
    """Printed after `play`, if the player has written to `target`."""
    # The rest are as in `Replay`.
    mode: Mode = "best"
    episode: int | None = None
    deterministic: bool = False
    by_hand: bool = False
    title: str = ""

    @cached_property
    def target(self) -> str:
        """The chosen checkpoint or the run's folder. With no run named, the trainer's latest is taken."""
        path = self.given or latest_run([self.trainer], self.runs_dir).path
        if self.checkpoint is None:
            return str(path)
        run = Run(path if path.is_dir() else path.parent)
        if run.exists and self.mode == "latest":
            # The player picks the file, as it may switch to the best. It also reports if there is none.
            with suppress(InputError):
                checkpoint_named(run, "latest", self.notes)
            return str(run.path)
        if run.exists:
            return str(checkpoint_named(run, self.checkpoint, self.notes).path)
        if self.checkpoint not in ("best", "latest"):
            raise InputError(f"--checkpoint chooses among the checkpoints of a run, and {path} is in none")
        return str(path)

    def replay(self) -> Replay:
        return Replay(
            trainer=self.trainer.name,
            target=self.target,
            mode=self.mode,
            deterministic=self.deterministic,
            count=self.episodes,
            episode=self.episode,
            by_hand=self.by_hand,
            display="terminal",
            title=self.title,
            options=self.options,
        )
