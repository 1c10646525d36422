"""Writes the figures of some runs: their curves, or a level's map. matplotlib is imported only to draw."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fctui.core.analysis import comparison
from fctui.core.analysis.level_map import LevelMap, draw_map
from fctui.core.analysis.run_data import RunData
from fctui.core.base.errors import FctuiError, InputError
from fctui.core.base.files import replace_file
from fctui.core.export.setting_labels import labels_of
from fctui.core.runs.folder import Run
from fctui.core.runs.labels import trainer_of

ENDINGS = (".png", ".svg", ".pdf")
MAX_PANELS = 12
MIN_INCHES, MAX_INCHES = 1, 20


@dataclass(frozen=True)
class CurveOptions:
    metrics: tuple[str, ...] = ()
    """A panel for each. With none, the runs' first metric."""
    axis: comparison.Axis = "steps"
    smoothing: float = comparison.SMOOTHING
    by_seed: bool = True
    logarithmic: bool = False
    title: str = ""
    size: tuple[float, float] | None = None
    """Width and height, in inches."""


def write_curves(path: Path, runs: Sequence[Run], options: CurveOptions) -> list[str]:
    """Write a figure of the runs' curves, and return notes for the user."""
    if len(options.metrics) > MAX_PANELS:
        raise InputError(f"a figure has at most {MAX_PANELS} metrics, not {len(options.metrics)}")
    if options.size and not all(MIN_INCHES <= inches <= MAX_INCHES for inches in options.size):
        raise InputError(f"--size takes a width and a height from {MIN_INCHES} to {MAX_INCHES} inches")
    every = [RunData(run) for run in runs]
    if not (titles := comparison.titles_of(every)):
        raise InputError("there is nothing to draw yet: no episode or scalar has been logged")
    metrics = [comparison.metric_named(word, titles) for word in options.metrics] or [_first_metric(every)]
    drawn = [each for each in every if any(map(each.curve, metrics))]
    if not drawn:
        raise InputError(f"these runs have no value of {metrics[0]} yet; --metric chooses another")
    groups = comparison.groups_of(drawn, by_seed=options.by_seed)
    overlays = [comparison.overlay(groups, name, options.axis, options.smoothing) for name in metrics]
    for overlay in overlays:
        highs = [each.high for trace in overlay.traces for each in trace.values if each]
        if not highs:
            raise InputError(f"these runs have no value of {overlay.metric} by {options.axis}")
        if options.logarithmic and max(highs) <= 0:
            raise InputError(f"{overlay.metric} has no value above 0, which a log axis needs")
    labels = labels_of([group.runs for group in groups])
    notes = labels.notes
    if empty := [each.run.name for each in every if each not in drawn]:
        notes.append(f"left out, as they have no such values: {', '.join(empty)}")

    from fctui.core.export.curve_figure import curve_figure
    from fctui.core.export.figures import render

    seeds = [len(group.runs) for group in groups]
    draw = partial(
        curve_figure,
        overlays,
        labels.phrases,
        seeds,
        title=options.title,
        logarithmic=options.logarithmic,
        size=options.size,
    )
    replace_file(path, render(draw, path.suffix[1:].lower(), notes))
    return notes


def _first_metric(runs: Sequence[RunData]) -> str:
    """Return the scalar that a sweep of these runs would maximise, or else their first curve."""
    titles, trainer = comparison.titles_of(runs), trainer_of(runs[0].config)
    goal = trainer.goal if trainer else ""
    return next((name for name in (goal, f"episodes/{goal}") if name in titles), next(iter(titles)))


def levels_of(runs: Sequence[RunData]) -> list[str]:
    """Return the levels that the runs are set to or, failing that, those that their episodes name."""
    return list(
        dict.fromkeys(level for each in runs for level in each.config.levels or each.history.furthest)
    )


def write_map(path: Path, runs: Sequence[Run], level: str | None) -> tuple[LevelMap | None, list[str]]:
    """Write a level's picture with a row of hotspots for each setting. Return the picture, and notes."""
    every = [RunData(run) for run in runs]
    levels = levels_of(every)
    if level is None and len(levels) > 1:
        raise InputError(f"a map is of one level; give --level, such as {shlex.quote(levels[0])}")
    if level is not None and level not in levels:
        raise InputError(
            f"there is no level {level!r} in these runs; they have {', '.join(levels) or 'none'}"
        )
    level = level or next(iter(levels), "")
    every = [each for each in every if level in each.config.levels or not each.config.levels]
    if len({(each.terms.axis, str(each.config.facts.get("rom_sha1"))) for each in every}) > 1:
        raise InputError("these runs are of different games, and a map is of one")
    leader = max(every, key=lambda each: each.history.furthest.get(level, 0.0))
    picture, notes = None, []
    if not leader.config.is_foreign and (trainer := trainer_of(leader.config)) and trainer.level_map:
        try:
            picture = draw_map(leader.run, level)
        except FctuiError as error:
            if level not in leader.history.furthest:
                raise
            notes.append(f"there is no picture of the level: {error}")
    elif level not in leader.history.furthest:
        raise InputError("there is nothing to draw yet: no episode has been logged")
    groups = comparison.groups_of(every)
    labels = labels_of([group.runs for group in groups])
    rows = [
        (
            f"{label}: {comparison.hotspot_episodes([group]) or 'no episodes'}"
            + (f" of each of {len(group.runs)} seeds" if len(group.runs) > 1 else ""),
            [spot for spot in comparison.hotspots_of(group) if spot.level == level],
        )
        for group, label in zip(groups, labels.phrases, strict=True)
    ]

    from fctui.core.export.figures import render
    from fctui.core.export.map_figure import map_figure

    title = level if len(levels) > 1 else leader.config.subject if len(groups) > 1 else ""
    draw = partial(map_figure, rows, picture, leader.history.furthest.get(level, 0.0), leader.terms, title)
    replace_file(path, render(draw, path.suffix[1:].lower(), notes))
    return picture, [*labels.notes, *notes]
