"""Sets up the compiled rules of native/nes/rules for a profile, and shows their state as arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fctui.nes.emulators.consoles import Bytes, Mask
from fctui.nes.env.progress import Bookmark, Numbers, Progress
from fctui.nes.env.stagnation import Stagnation
from fctui.nes.games.expressions import Reading
from fctui.nes.games.profile import (
    DIRECTIONS,
    GRID_SHAPE,
    PLAYER_CELL,
    PROGRESS_VALUES,
    STANDARD_VALUES,
    Profile,
)
from fctui.nes.games.program import Formula, require_native
from fctui.nes.settings import EnvSettings

_MEASURES = {"right": "rising", "down": "rising", "score": "rising", "left": "falling", "up": "falling"}
_TILE_VIEWS = ("tiles", "tiles_place")
_SCREEN_PLAYER_CELLS = {"right": (6, 2), "left": (6, 9), "up": (8, 6), "down": (4, 6)}


@dataclass
class Ends:
    """How each console's step ended its episode, if it did. At most one of these is true for a console."""

    clear: Mask
    death: Mask
    stagnation: Mask
    time_limit: Mask


def reward_terms(profile: Profile, reward_profile: str) -> tuple[str, ...]:
    """Return the names of a reward's terms. A game's own terms apply only to the `progress` reward."""
    require_native()
    from fctui.nes import _native

    return (*_native.REWARD_TERMS[reward_profile], *(profile.terms if reward_profile == "progress" else ()))


def screen_player_cell(profile: Profile) -> tuple[int, int]:
    """Return the player's row and column in the screen view, which shows more of what lies ahead."""
    return _SCREEN_PLAYER_CELLS.get(profile.progress, (6, 6))


class Rules:
    """Progress, stagnation, episode ends, reward terms and the view of N consoles, on any emulator.

    Give `native` to `Consoles.step_async`, which advances the rules. All arrays here are live.
    """

    def __init__(
        self,
        profile: Profile,
        settings: EnvSettings,
        count: int,
        weights: Mapping[str, float] | None = None,
        view: str | None = None,
    ) -> None:
        """Without the terms' `weights` there is no reward. `view` is an `Observation.view`."""
        formulas, scale = profile.formulas, profile.file.progress_scale
        reward = "none" if weights is None else settings.reward_profile
        self.profile, self.term_names = profile, reward_terms(profile, reward)
        from fctui.nes import _native

        fastest = round(profile.file.max_speed * settings.frame_skip * scale)
        stack = settings.frame_stack or 1
        self.native = native = _native.Rules(
            formulas.program.native(),
            count,
            values={name: formulas.named[name].index for name in STANDARD_VALUES},
            frame_skip=settings.frame_skip,
            step_limit=min(max(settings.max_episode_steps, 0), 1 << 62),
            measure=_native.Measure[_MEASURES.get(profile.progress, profile.progress)],
            measured=formulas.named[PROGRESS_VALUES.get(profile.progress, "x")].index,
            scale=scale,
            max_step=fastest if profile.progress in DIRECTIONS else 1 << 62,
            stagnation=(
                settings.stagnation_frames,
                settings.stagnation_progress,
                settings.stagnation_bonus_scale,
                settings.stagnation_idle_multiplier,
                settings.stagnation_backtrack_penalty,
            ),
            reward=reward,
            profile_terms=[term.index for term in profile.terms.values()],
            weights=[weights[term] for term in self.term_names] if weights else [],
            tiles=_tile_view(profile, stack, view == "tiles_place") if view in _TILE_VIEWS else None,
            screen=(*screen_player_cell(profile), stack) if view == "screen" else None,
        )
        formats, offsets = zip(*_native.STATE_FIELDS.values(), strict=True)
        names, size = list(_native.STATE_FIELDS), native.states.shape[1]
        layout = np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})
        state: Numbers = native.states.view(layout)[:, 0]

        self.progress = Progress(state)
        self.stagnation = Stagnation(state, enabled=settings.stagnation_frames > 0)
        self.ends = Ends(**{name: state[f"ended_{name}"] for name in Ends.__dataclass_fields__})
        self.terminated, self.truncated, self.steps = state["terminated"], state["truncated"], state["steps"]
        self.holds_a = state["holds_a"]
        """The view shows this. Set it before a step or a restart."""
        self.terms = native.terms
        """[terms, N]: the last step's reward, weighted."""
        self.views = native.views
        self.counters = native.states.view(np.int64)
        """[N, k]: the state of progress, stagnation and the reward. A row can be saved and written back."""
        self._before, self._now = native.before, native.now
        self.values = {name: state[name] for name in STANDARD_VALUES} | {"position": state["measure"]}
        """The standard values after the last step."""

    def restart(self, which: Mask, memory: Bytes, bookmarks: Mapping[int, Bookmark] | None = None) -> None:
        for index in which.nonzero()[0].tolist():
            self.native.restart(index, memory, bookmarks.get(index) if bookmarks else None)

    def read(self, memory: Bytes) -> Reading:
        """Return the profile's values after the last step. Ask for them before the next.

        `position` is the measure of progress, which unlike `progress.position` begins anew in each scene.
        """
        return _LiveReading(self, memory)

    def lasting_reading(self, memory: Bytes) -> Reading:
        """Like `read`, but it copies `memory`, so the result can be kept."""
        reading = Reading(self.profile.formulas, memory.copy(), self._before.copy())
        reading["position"] = self.values["position"].copy()
        return reading

    def compare_with(self, memory: Bytes) -> None:
        """Make `change` compare the next step with this `memory`. Call it after loading consoles."""
        self._now[:] = Reading(self.profile.formulas, memory, None).history

    def state_arrays(self) -> list[Numbers]:
        """Return all that later steps depend on, each with a row for each console."""
        return [self.counters, self._before, self._now, self.native.novelty, self.views]


class _LiveReading(Reading):
    """Takes the values that the rules have computed already from their state."""

    def __init__(self, rules: Rules, memory: Bytes) -> None:
        super().__init__(rules.profile.formulas, memory, rules._before)
        self._known: dict[Any, Numbers] = rules.values

    def __missing__(self, key: str | Formula) -> Any:
        if key not in self._known:
            return super().__missing__(key)
        value = self[key] = self._known[key].copy()
        return value


class _TileView(NamedTuple):
    """What native/nes/rules/tile_view.h takes."""

    features: list[int]
    stack: int
    with_place: bool
    blocks: int | None
    meaning: list[float]
    things: list[tuple[int, int, int, bool]]
    shape: tuple[int, int] = GRID_SHAPE
    player: tuple[int, int] = PLAYER_CELL


def _tile_view(profile: Profile, stack: int, with_place: bool) -> _TileView:
    rule = profile.tiles
    assert rule is not None
    return _TileView(
        features=[feature.index for feature in rule.features],
        stack=stack,
        with_place=with_place,
        blocks=rule.block.index if rule.block else None,
        meaning=rule.meaning.tolist(),
        things=[(each.present.index, each.x.index, each.y.index, each.solid) for each in rule.things],
    )
