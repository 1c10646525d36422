"""`guidance.json`: the restart points along a training run's routes, and how the agent fares from each."""

from typing import Annotated

import msgspec

from fctui.core.base.files import read_json_or_none, replace_file
from fctui.core.base.limits import Word
from fctui.core.runs.episodes import Position
from fctui.core.runs.folder import Run

LEARNT_BELOW = 0.5
"""The failure rate under which a start counts as learnt."""


class GuidedLevel(msgspec.Struct):
    starts: list[tuple[Position, Annotated[float, msgspec.Meta(ge=0, le=1)]]]
    """The position of each restart point, and the agent's recent failure rate just after it."""
    clears: bool
    """Whether a route reaches the level's end."""

    @property
    def learnt_from(self) -> float | None:
        """The earliest start that is learnt, as are all after it."""
        last_hard = max((position for position, rate in self.starts if rate >= LEARNT_BELOW), default=None)
        later = (position for position, _ in self.starts if last_hard is None or position > last_hard)
        return min(later, default=None)


def read_guidance(run: Run) -> dict[str, GuidedLevel]:
    """Return the levels that have a route. There are none if the file is missing or damaged."""
    return read_json_or_none(run.guidance_file, dict[Word, GuidedLevel]) or {}


def write_guidance(run: Run, levels: dict[str, GuidedLevel]) -> None:
    replace_file(run.guidance_file, msgspec.json.encode(levels))
