"""Reading a xiangqi checkpoint's metadata without torch. It is JSON in a safetensors file's header."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from fctui.common.tensor_files import card_names, read_card
from fctui.core.base.errors import InputError
from fctui.core.base.limits import Count
from fctui.core.runs.checkpoints import find_checkpoint, listed_without_stale_best
from fctui.core.runs.folder import with_moved_copies
from fctui.core.trainers.settings import Values, build, fields_of, parse_values
from fctui.xiangqi.checkpoint_names import CHECKPOINTS
from fctui.xiangqi.game.records import Record
from fctui.xiangqi.nnue_settings import NNUE, WIDTH_STEP, NnueSettings
from fctui.xiangqi.settings import Settings

FORMAT = 1
MAX_SIMULATIONS, MAX_NODES = 2000, 1_000_000
"""The most that a checkpoint's own settings get, as each costs memory or time. A flag can ask for more."""


class Card(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    """Also names the layout of observations and actions."""
    settings: Values
    timesteps: Count
    updates: Count
    elo: float = 0.0
    """The rating at the latest evaluation."""
    score: float = 0.0
    """The score against the run's reference: a random mover, its engine, or the fixed opponents."""
    mean_plies: float = 0.0
    rating_games: Count = 0
    """For a best checkpoint, the games that rated it. 0 if those were the ones that picked it."""
    game: Record | None = None
    """For a best checkpoint, a game of the match that picked it."""


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    card: Card
    trainer: str = "xiangqi"

    @classmethod
    def open(cls, path: Path, trainer: str | None = None) -> "Checkpoint":
        """Open a checkpoint of the named trainer, or of either."""
        trainer = trainer or (NNUE if NNUE in card_names(path) else "xiangqi")
        card = read_card(path, trainer, Card, FORMAT)
        card.settings = with_moved_copies(card.settings, path)
        return cls(path, card, trainer)

    @property
    def is_nnue(self) -> bool:
        return self.trainer == NNUE

    @property
    def title(self) -> str:
        return f"{self.path.stem}, step {self.card.timesteps:,}"

    def values(self, model: type[Any]) -> Values:
        """Return its settings that `model` has, except those that name a program or describe a machine."""
        fields = fields_of(model)
        portable = {
            name: value
            for name, value in self.card.settings.items()
            if name in fields and not fields[name].flag_only and fields[name].group != "Machine"
        }
        try:
            return parse_values(model, portable)
        except InputError as error:
            raise InputError(f"{self.path} is damaged: {error}") from None

    def settings(self, options: Mapping[str, object]) -> Settings:
        """Return its settings under `options`. For an NNUE checkpoint, only those of a match apply."""
        if (values := self.values(Settings)).get("num_simulations", 0) > MAX_SIMULATIONS:
            values["num_simulations"] = MAX_SIMULATIONS
        return build(Settings, values | _known_to(Settings, options))

    def nnue_settings(self, options: Mapping[str, object]) -> NnueSettings:
        if (values := self.values(NnueSettings)).get("width", 0) % WIDTH_STEP:
            raise InputError(f"{self.path} is damaged: its width is no multiple of {WIDTH_STEP}")
        if values.get("nodes", 0) > MAX_NODES:
            values["nodes"] = MAX_NODES
        return build(NnueSettings, values | _known_to(NnueSettings, options))


def _known_to(model: type[Any], options: Mapping[str, object]) -> Values:
    fields = fields_of(model)
    return {name: value for name, value in options.items() if name in fields}


def checkpoint_of(target: Path, *, latest: bool = False) -> Checkpoint:
    """Open a checkpoint file, or a run folder's best or latest checkpoint."""
    if not target.is_dir():
        return Checkpoint.open(target)
    listing = partial(listed_without_stale_best, CHECKPOINTS)
    return find_checkpoint(listing, target, "latest" if latest else "best", Checkpoint.open)
