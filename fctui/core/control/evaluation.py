"""Evaluating a checkpoint, or playing two against each other, through a trainer's descriptor."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from fctui.core.base.child_process import Child, Link, resolve
from fctui.core.base.errors import InputError
from fctui.core.runs.checkpoints import find_checkpoint
from fctui.core.runs.folder import Run
from fctui.core.runs.labels import Terms
from fctui.core.trainers.checkpoint_names import CheckpointFile
from fctui.core.trainers.descriptor import Trainer, trainer_named, trainers

EPISODES, GAMES = 100, 20


class EvaluationRequest(msgspec.Struct, frozen=True):
    """An evaluation of one checkpoint, or a match between two."""

    trainer: str
    checkpoints: tuple[str, ...]
    count: int | None = None


class EvaluationSummary(msgspec.Struct, tag=True):
    summary: str


def outcome_counts(counts: Mapping[str, int], labels: Mapping[str, str] | None = None) -> str:
    """Format how often episodes ended in each way. `labels` are a trainer's `outcome_labels`."""
    terms = Terms(outcome_labels=labels or {})
    return ", ".join(f"{terms.label(name)} {count}" for name, count in counts.items())


def checkpoints_of(run: Run) -> list[CheckpointFile]:
    return trainer_named(run.config().trainer).checkpoints(run.path)


def rivals_of(trainer: Trainer) -> list[str]:
    """Return this trainer's name, and those of the others whose agents play the same matches."""
    others = (name for name, each in trainers().items() if each.match and each.match == trainer.match)
    return [trainer.name, *others]


def match_of(first: Run, second: Run) -> EvaluationRequest:
    """Return the match between two runs' best checkpoints."""
    one, other = (trainer_named(run.config().trainer) for run in (first, second))
    if other.name not in rivals_of(one):
        raise InputError(
            f"{first.name} is a {one.name} run and {second.name} a {other.name} run; they cannot play"
        )
    best = (
        find_checkpoint(t.checkpoints, run.path, "best", str) for t, run in ((one, first), (other, second))
    )
    return EvaluationRequest(one.name, tuple(best))


def start_evaluation(request: EvaluationRequest) -> Child[EvaluationSummary]:
    return Child(f"{__name__}:serve", EvaluationSummary, request)


def serve(link: Link) -> None:
    request = next(link.requests(EvaluationRequest))
    trainer, paths = trainer_named(request.trainer), [Path(path) for path in request.checkpoints]
    if len(paths) == 1:
        result = resolve(trainer.evaluate)(paths[0], request.count or EPISODES, {})
    elif trainer.match:
        result = resolve(trainer.match)(paths, request.count or GAMES, {})
    else:
        raise InputError(f"{trainer.title} agents do not play against each other")
    link.answer(EvaluationSummary(str(result["summary"])))
