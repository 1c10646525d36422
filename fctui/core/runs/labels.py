"""The labels that a run's trainer gives to its positions, outcomes and scalars."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fctui.core.base.errors import InputError
from fctui.core.base.text import counted
from fctui.core.runs.episodes import plain_word
from fctui.core.runs.folder import Best, Config
from fctui.core.trainers.descriptor import Trainer, trainer_named

RANDOM_MAX_POS = "random_max_pos"
"""The fact in which a run may keep the mean furthest position of random play."""

_LONGEST_AXIS = 12
_OUTCOME_LABELS = {
    "stagnation": "stuck",
    "time_limit": "out of steps",
    "no_progress": "no progress",
    "backtrack": "going back",
    "score_loop": "farming score",
}


@dataclass(frozen=True)
class Terms:
    """A trainer's labels and bucket size. The defaults apply when the trainer is not installed."""

    axis: str = "position"
    bucket_size: int = 32
    good_outcomes: tuple[str, ...] = ("clear",)
    curves: Mapping[str, str] = field(default_factory=dict)
    practises: bool = False
    outcome_labels: Mapping[str, str] = field(default_factory=dict)
    success_label: str = ""
    learns: bool = True
    random_max_pos: float | None = None

    def label(self, outcome: str) -> str:
        """Return plain words for a stored outcome or cause."""
        return self.outcome_labels.get(outcome) or _OUTCOME_LABELS.get(outcome, outcome.replace("_", " "))

    @property
    def success(self) -> str:
        return self.success_label or (self.good_outcomes[0] if len(self.good_outcomes) == 1 else "success")

    @property
    def episode_curves(self) -> dict[str, str]:
        """The titles of the curves that the episode log gives."""
        return {
            "episodes/max_pos": f"Furthest {self.axis}",
            "episodes/reward": "Reward",
            "episodes/success": f"{self.success.capitalize()} rate",
        }


def best_source(best: Best) -> str:
    """Say which episodes gave the best checkpoint's score. Those that selected it overestimate it."""
    if best.by_search:
        return "by search"
    return counted(best.episodes, "new episode") if best.episodes else "unconfirmed"


def trainer_of(config: Config | None) -> Trainer | None:
    try:
        return trainer_named(config.trainer) if config else None
    except InputError:
        return None


def terms_for(config: Config | None) -> Terms:
    if config is None or (trainer := trainer_of(config)) is None:
        return Terms()
    own = config.facts.get("axis")  # such as `score`, in a game that measures progress by it
    axis = own if isinstance(own, str) and own.isalpha() and len(own) <= _LONGEST_AXIS else trainer.axis
    random = config.facts.get(RANDOM_MAX_POS)
    return Terms(
        axis,
        trainer.bucket_size,
        tuple(map(plain_word, trainer.good_outcomes)),
        trainer.curves,
        trainer.practises,
        trainer.outcome_labels,
        trainer.success_label,
        trainer.learns,
        random if isinstance(random, int | float) and abs(random) < 1e15 else None,
    )
