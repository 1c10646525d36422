"""Choosing what an agent is rewarded for: the first measure that play raises and idling does not."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from fctui.nes.actions import DOWN, UP
from fctui.nes.emulators.consoles import SCREEN_WIDTH
from fctui.nes.maker import counters, deaths
from fctui.nes.maker.experiments import IDLE, STEP_FRAMES, STEPS, Integers, RandomPlay, cell
from fctui.nes.maker.position import tracked_formula
from fctui.nes.maker.verdicts import Verdict

BUCKET = 32
"""The width of a hotspot. A score is scaled so that its smallest gain is this large."""
_ITEM_SCALE = 8
_WAYS = {"right": ("x", 1), "left": ("x", -1), "down": ("y", 1), "up": ("y", -1)}
_TRAVEL = SCREEN_WIDTH + BUCKET


@dataclass(frozen=True)
class Goal:
    progress: str
    words: str
    """What it is, for the user."""
    reached: Integers | None = None
    """How far each console got in its first life."""
    scale: float = 1
    values: dict[str, str] = field(default_factory=dict)
    rewards: dict[str, str] = field(default_factory=dict)
    is_a_guess: bool = False
    """Whether a better goal may lie beyond what was played."""


NOVELTY = Goal("novelty", "new states of the game", is_a_guess=True)
_EXPLORE = Goal("explore", "the ground covered, in any direction")


class _Travel(NamedTuple):
    goal: Goal
    kind: Literal["far", "a little", "by itself", "winding"]
    """How the picture scrolls. A score is the better goal unless the player makes it scroll far one way."""


def choose_goal(play: RandomPlay, values: dict[str, Integers], until: Integers) -> tuple[Goal, list[Verdict]]:
    """`values` are the profile's over the play, and `until` is the steps of each console's first life."""
    verdicts = []
    for goal in _candidates(play, values, until):
        if goal.reached is None or until[IDLE] <= STEPS or goal.reached[IDLE] < 0.9 * goal.reached.max():
            break
        verdicts.append(
            Verdict("idling_wins", f"pressing nothing does best by {goal.words}, so that is not the goal")
        )
    else:
        goal = NOVELTY
    if goal.is_a_guess:
        step = "if the game has a score, find it in the profile maker (g in the list of runs)"
        verdicts.append(
            Verdict("guessed_goal", "no score and no way forward were found, so the goal is a guess", step)
        )
    return goal, verdicts


def _candidates(play: RandomPlay, values: dict[str, Integers], until: Integers) -> Iterator[Goal]:
    alive = np.arange(STEPS + 1)[:, None] < until
    places = {axis: values[axis] for axis in "xy" if axis in values}
    travel = _travel(play, places, until)
    if travel and travel.kind == "far":
        yield travel.goal
    if "score" in values and (scored := ((values["score"] - values["score"][0]) * alive).max(axis=0)).any():
        gains = np.diff(values["score"], axis=0)
        yield Goal("score", "the score", scored, BUCKET / int(gains[gains > 0].min()))
    if travel and travel.kind != "far":
        yield travel.goal

    level = counters.find_level(
        play, deaths.jumps(places) & alive[:-1] if "lives" in values else deaths.jumps(places)
    )
    ends = {} if level is None else {"level": cell(level)}
    if items := counters.find_items(play, places, until):
        address, way = items
        sign = "-" if way < 0 else ""
        term = f"abs(change(items)) * (0 < {sign}change(items) <= {counters.MOST_ITEMS_A_STEP})"
        found = {"items": cell(address)} | ends
        yield Goal("reward", "the things collected", scale=_ITEM_SCALE, values=found, rewards={"items": term})
    if places and level is not None:
        way_out = _exit_direction(play, places, level)
        yield Goal(way_out, f"the level's exit, which lies {way_out} from the start", values=ends)
    if "death" in values:
        yield Goal("time", "the time survived", np.minimum(until, STEPS) * STEP_FRAMES, is_a_guess=True)
    if len(places) == 2:
        yield replace(_EXPLORE, is_a_guess=True)


def _travel(play: RandomPlay, places: dict[str, Integers], until: Integers) -> _Travel | None:
    """Return the direction in which the play got furthest, if the game has more than one screen."""
    alive = np.arange(STEPS + 1)[:, None] < until
    has_cuts = (play.cut & alive[1:]).any()
    reached = {}
    for way, (axis, sign) in _WAYS.items():
        if axis in places:
            moves = sign * np.diff(places[axis], axis=0)
            gone = np.cumsum(np.where(play.cut_follows & (abs(moves) > BUCKET), 0, moves), axis=0)
            reached[way] = (gone * (alive & play.in_control)[1:]).max(axis=0)
    # The third best console's, as the tracker may have erred on one.
    sure = {way: np.sort(distances)[-3] for way, distances in reached.items()}
    cameras = {way: sign * play.tracked[f"camera_{axis}"] for way, (axis, sign) in _WAYS.items()}
    scrolled = {way: ((camera - camera[0]) * play.in_control).max(axis=0) for way, camera in cameras.items()}
    leading_on = [way for way in sure if sure[way] >= _TRAVEL or np.sort(scrolled[way])[-3] >= 2 * BUCKET]
    if not leading_on:
        return None
    way = max(leading_on, key=sure.__getitem__)
    room = counters.find_scene(play, deaths.jumps(places), until) if has_cuts else None
    scenes = {} if room is None else {"scene": cell(room)}
    # Only the tracker's coordinates jump in the very step of a cut.
    by_cuts = {"scene": "cuts"} | {axis: tracked_formula(axis) for axis in places}
    words = {"right": "to the right", "left": "to the left"}.get(way, f"{way}wards")
    goal = Goal(way, f"the distance {words}", reached[way], values=scenes or (by_cuts if has_cuts else {}))
    if min(reached[way][IDLE], scrolled[way][IDLE]) > BUCKET and reached[way][IDLE] > sure[way] / 8:
        return _Travel(goal, "by itself")
    second = sorted(sure.values())[-2]
    if sure[way] < 2.5 * second and (second > 0.6 * _TRAVEL or _is_seen_from_above(play, places)):
        flips = any(
            (abs(np.diff(camera, axis=0)) > 200)[alive[1:] & ~play.cut].any() for camera in cameras.values()
        )
        values = scenes or ({axis: tracked_formula(axis) for axis in places} if flips else {})
        return _Travel(replace(_EXPLORE, values=values), "winding")
    return _Travel(goal, "far" if sure[way] >= _TRAVEL else "a little")


def _is_seen_from_above(play: RandomPlay, places: dict[str, Integers]) -> bool:
    """Return whether UP and DOWN move the player up and down."""
    if len(places) < 2:
        return False
    moves = np.sign(np.diff(places["y"], axis=0))
    held = [moves[(play.inputs & (UP | DOWN) == button) & play.in_control[1:]] for button in (UP, DOWN)]
    return all(map(len, held)) and bool(held[1].mean() - held[0].mean() > 0.6)


def _exit_direction(play: RandomPlay, places: dict[str, Integers], level: int) -> str:
    """Return the direction from the start to where the player was when the first level ended."""
    ended = play.changed[:, :, level]
    consoles = np.flatnonzero(ended.any(axis=0))
    steps = np.maximum(ended.argmax(axis=0)[consoles] - 1, 0)
    offsets = {axis: (values[steps, consoles] - values[0, 0]).mean() for axis, values in places.items()}
    return max(_WAYS, key=lambda way: offsets.get(_WAYS[way][0], 0) * _WAYS[way][1])
