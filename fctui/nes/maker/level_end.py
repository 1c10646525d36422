"""Finding where a scrolling game's first level ends, which random play does not reach.

It ends at the furthest place that a search gets to, if another picture follows there and no life is lost.
"""

import copy

import numpy as np

from fctui.core.base.machine import usable_cpus
from fctui.nes.actions import parse_buttons
from fctui.nes.emulators.branches import Branches
from fctui.nes.emulators.consoles import SCREEN_WIDTH, Bytes
from fctui.nes.games.profile import PROGRESS_VALUES, compile_profile
from fctui.nes.games.schema import ProfileFile
from fctui.nes.maker.experiments import STEP_FRAMES, RandomPlay

_MOST_STEPS, _PATIENCE = 80_000, 12_000
_PATHS = 8
_WAIT_STEPS, _STEPS_AFTER_THE_CUT = 400, 15
"""How long an end sequence may last, and how much later than the new picture a life may be taken."""
_LEAST_LENGTH, _MARGIN = 2 * SCREEN_WIDTH, 16
_UNSTEERED_FRAMES = 8


def find_clear(play: RandomPlay, draft: ProfileFile) -> str | None:
    """Return the formula of a clear, or None. The draft must have a direction, lives and a death."""
    axis, sign = PROGRESS_VALUES[draft.progress], 1 if draft.progress in ("right", "down") else -1
    places, lives, cuts, unsteered = _replayed(play, draft, _furthest_paths(play, draft), axis)
    for console, place in enumerate(sign * places.T):
        cut = int((cuts[:, console] > cuts[0, console]).argmax())
        steered = np.flatnonzero(unsteered[:cut, console] == 0)
        if not len(steered) or lives[: cut + _STEPS_AFTER_THE_CUT, console].min() < lives[0, console]:
            continue
        end = int(place[steered].max()) - _MARGIN
        fires = (place[:cut] >= end) & (unsteered[:cut, console] > _UNSTEERED_FRAMES)
        if end - place[0] >= _LEAST_LENGTH and fires.any():
            there = f"{axis} {'>=' if sign > 0 else '<='} {sign * end}"
            return f"{there} and max(ignored_frames, missing_frames) > {_UNSTEERED_FRAMES}"
    return None


def _furthest_paths(play: RandomPlay, draft: ProfileFile) -> list[Bytes]:
    """Search within the first picture, so that a side room is not taken for the way on."""
    within = copy.deepcopy(draft)
    within.values["death"] = f"({draft.values['death']}) or change(cuts) > 0"
    search = play.search(within)
    search.run_while_gaining(_PATIENCE, lambda: search.steps < _MOST_STEPS)
    archive, rows = search.archive, search.archive.rows()
    rows = rows[np.argsort(-archive.table["position"][rows], kind="stable")[:_PATHS]]
    return [np.frombuffer(archive.paths[row], np.uint8) for row in rows.tolist()]


def _replayed(play: RandomPlay, draft: ProfileFile, paths: list[Bytes], axis: str) -> np.ndarray:
    """Play each path and then hold the direction. Return place, lives, cuts and unsteered frames by step."""
    profile, count = compile_profile(draft), len(paths)
    inputs = np.full((max(map(len, paths)) + _WAIT_STEPS, count), parse_buttons(draft.progress), np.uint8)
    for console, path in enumerate(paths):
        inputs[: len(path), console] = path
    branches = Branches(play.rom, play.timing, count, usable_cpus(), tracked=True)
    branches.fork(play.snapshot, count)
    trace, tracked = np.empty((4, len(inputs), count), np.int64), branches.tracked
    for step, buttons in enumerate(inputs):
        branches.run(buttons, STEP_FRAMES)
        reading = profile.read(branches.memory)
        unsteered = np.maximum(tracked["ignored_frames"], tracked["missing_frames"])
        trace[:, step] = reading[axis], reading["lives"], tracked["cuts"], unsteered
    return trace
