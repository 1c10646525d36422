"""Compares runs: their curves on a common axis, their differing settings, and their hotspots."""

import hashlib
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from statistics import fmean, median
from string import ascii_lowercase, ascii_uppercase
from typing import Literal

from fctui.core.analysis.hotspots import Hotspot
from fctui.core.analysis.metrics import Point
from fctui.core.analysis.run_data import RunData
from fctui.core.analysis.run_events import RunEvent, short_hash
from fctui.core.base.errors import InputError, hint
from fctui.core.base.text import name_order
from fctui.core.runs.labels import RANDOM_MAX_POS

Axis = Literal["steps", "time"]

_LETTERS = ascii_uppercase + ascii_lowercase
MAX_RUNS = len(_LETTERS)
"""The most that are compared side by side. Outside the cockpit, a setting's seeds count as one."""
HOTSPOT_EPISODES = 1000
SMOOTHING = 0.8
_PLACES = 200
_LONGEST_FACT = 40


@dataclass(frozen=True)
class Group:
    """One run, or runs that differ only by seed."""

    letter: str
    runs: list[RunData]

    @property
    def name(self) -> str:
        names = [each.run.name for each in self.runs]
        if len(names) == 1:
            return names[0]
        shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
        return f"{''.join(letters[0] for letters in shared) or names[0]}… ({len(names)} seeds)"


@dataclass(frozen=True)
class Spread:
    """Statistics of one value across a group's runs. Lines and scores show the mean."""

    mean: float
    median: float
    low: float
    high: float
    runs: int


@dataclass(frozen=True)
class Trace:
    letter: str
    name: str
    values: list[Spread | None]
    """One for each of the overlay's x values; None outside the range of the group's runs."""
    marks: list[tuple[float, RunEvent]]
    last: Spread | None
    """The runs' final scores, which depend neither on smoothing nor on other groups."""
    last_of: str
    """What each score is the mean of: `last 100 episodes`."""


@dataclass(frozen=True)
class Overlay:
    metric: str
    title: str
    axis: Axis
    places: list[float]
    traces: list[Trace]
    random: float | None = None
    """What random play reaches, if that is known and the same in all the runs."""


def check_count(runs: int) -> None:
    if runs > MAX_RUNS:
        raise InputError(f"at most {MAX_RUNS} runs can be compared at once, not {runs}")


def groups_of(runs: Sequence[RunData], *, by_seed: bool = True) -> list[Group]:
    """Group the runs, sorted by name so that a run gets the same letter in every comparison of them."""
    alike = seed_sets(runs, by_seed=by_seed)
    if len(alike) > MAX_RUNS:
        what = "settings" if by_seed else "runs"
        raise InputError(f"at most {MAX_RUNS} {what} can be compared at once, not {len(alike)}")
    return [Group(letter, runs) for letter, runs in zip(_LETTERS, alike, strict=False)]


def seed_sets(runs: Sequence[RunData], *, by_seed: bool = True) -> list[list[RunData]]:
    """Sort the runs by name, and put together those that differ only by seed."""
    alike: list[list[RunData]] = []
    for data in sorted(runs, key=lambda each: (name_order(each.run.name), each.run.path)):
        if group := next((group for group in alike if by_seed and _other_seed(data, group)), None):
            group.append(data)
        else:
            alike.append([data])
    return alike


def _other_seed(data: RunData, runs: list[RunData]) -> bool:
    ours, theirs = ((each.config.subject, traits_of(each) | {"seed": None}) for each in (data, runs[0]))
    seeds = [each.config.settings.get("seed") for each in runs]
    return ours == theirs and data.config.settings.get("seed") not in seeds


def traits_of(each: RunData) -> dict[str, object]:
    """Return all that can differ between runs: settings, file contents, live changes and failure."""
    config = each.config
    changes = [mark.text for mark in each.run_events if mark.kind not in ("resumed", "rollback")]
    return {
        "trainer": config.trainer,
        **config.settings,
        **{
            name: fact
            for name, fact in config.facts.items()
            if name not in (*config.settings, RANDOM_MAX_POS) and not name.endswith("_path")
        },
        "given_route": (each.run.guidance_file.exists() and not config.settings.get("guided")) or None,
        "forked_at": config.parent_timesteps or None,
        "changed": "; ".join(changes) or None,
        "failed": each.status.state == "failed" or None,
    }


def titles_of(runs: Sequence[RunData]) -> dict[str, str]:
    """Return the title of every curve that any of the runs has."""
    titles: dict[str, str] = {}
    for data in sorted(runs, key=lambda each: name_order(each.run.name)):
        titles |= {name: title for name, title in data.titles.items() if name not in titles}
    return titles


def metric_named(word: str, titles: dict[str, str]) -> str:
    """Find a metric by its name, its title or the end of its name, in any letter case."""
    typed = word.strip().lower()
    for spellings in (
        lambda name: (name, titles[name], titles[name].replace(" ", "_"), titles[name].replace(" ", "-")),
        lambda name: (name.rpartition("/")[2],),
    ):
        if len(found := [name for name in titles if typed in map(str.lower, spellings(name))]) == 1:
            return found[0]
    advice = hint(typed, found or titles).replace("see --help", "`runs compare --list-metrics` shows them")
    raise InputError(f"there is no single metric {word!r} in these runs; {advice}")


def overlay(
    groups: Sequence[Group], metric: str, axis: Axis, smoothing: float, points: int = _PLACES
) -> Overlay:
    """Put the groups' curves on one axis. `smoothing`, from 0 up to 1, is the exponential mean's decay."""
    curves = {each: _on_axis(each, each.curve(metric), axis) for group in groups for each in group.runs}
    ends = [curve[n][0] for curve in curves.values() if curve for n in (0, -1)]
    first, last = min(ends, default=0.0), max(ends, default=0.0)
    places = [first + (last - first) * n / (points - 1) for n in range(points)] if last > first else ends[:1]
    traces = []
    for group in groups:
        rows = [_smoothed_at(curves[each], smoothing, places) for each in group.runs]
        marks = [
            (x, mark)
            for each in group.runs
            for mark in each.run_events
            for x, _ in _on_axis(each, [(mark.timesteps, 0.0)], axis)
        ]
        values = [_spread([v for v in column if v is not None]) for column in zip(*rows, strict=True)]
        scores = [each.score(metric) for each in group.runs]
        final = _spread([score for score, _ in scores if score is not None])
        last_of = last_text([count for _, count in scores], episodes=metric.startswith("episodes/"))
        traces.append(Trace(group.letter, group.name, values, marks, final, last_of))
    randoms = {each.terms.random_max_pos for each in curves if metric == "episodes/max_pos"}
    random = randoms.pop() if len(randoms) == 1 else None
    return Overlay(metric, titles_of(list(curves)).get(metric, metric), axis, places, traces, random)


def last_text(counts: Sequence[int], *, episodes: bool) -> str:
    """Say what some runs' scores are the means of: `last 100 episodes`, `last 2 to 3 values`."""
    if not (known := sorted(set(counts) - {0})):
        return ""
    unit = "episode" if episodes else "value"
    if known == [1]:
        return f"last {unit}"
    return f"last {known[0]:,} {unit}s" if len(known) == 1 else f"last {known[0]:,} to {known[-1]:,} {unit}s"


def _on_axis(data: RunData, curve: list[Point], axis: Axis) -> list[Point]:
    if axis == "steps":
        return curve
    clock = data.metrics.clock
    return [(_interpolate(clock.steps, clock.values, x), y) for x, y in curve] if clock.steps else []


def _interpolate(xs: Sequence[float], ys: Sequence[float], x: float) -> float:
    index = bisect_left(xs, x)
    if index in (0, len(xs)):
        return ys[min(index, len(xs) - 1)]
    return ys[index - 1] + (ys[index] - ys[index - 1]) * (x - xs[index - 1]) / (xs[index] - xs[index - 1])


def _smoothed_at(curve: list[Point], smoothing: float, places: list[float]) -> list[float | None]:
    """Smooth a curve, and read it at each place. None more than half a step beyond its ends.

    It is first resampled evenly over its own length, so that no other run affects the smoothing.
    """
    if not curve:
        return [None] * len(places)
    first = curve[0][0]
    step = (curve[-1][0] - first) / (_PLACES - 1) or 1.0
    near: defaultdict[int, list[float]] = defaultdict(list)
    for x, y in curve:
        near[round((x - first) / step)].append(y)
    filled = sorted(near)
    means = [fmean(near[n]) for n in filled]
    total = weight = 0.0
    smooth = []
    for n in range(filled[0], filled[-1] + 1):
        total, weight = total * smoothing + _interpolate(filled, means, n), weight * smoothing + 1
        smooth.append((first + n * step, total / weight))  # the division corrects the bias towards 0
    xs, ys = zip(*smooth, strict=True)
    reach = (places[-1] - places[0]) / max(1, len(places) - 1) / 2
    return [_interpolate(xs, ys, x) if xs[0] - reach <= x <= xs[-1] + reach else None for x in places]


def _spread(values: list[float]) -> Spread | None:
    return Spread(fmean(values), median(values), min(values), max(values), len(values)) if values else None


def differences(groups: Sequence[Group]) -> dict[str, list[str]]:
    """Return each setting or fact that differs between the runs, with every group's values."""
    traits = {each: traits_of(each) for group in groups for each in group.runs}
    found = {}
    for name in dict.fromkeys(name for each in traits.values() for name in each):
        every = [own.get(name) for own in traits.values()]
        if any(value != every[0] for value in every):
            found[name] = [
                ", ".join(
                    dict.fromkeys(difference_text(name, traits[each].get(name), every) for each in group.runs)
                )
                for group in groups
            ]
    # Several groups may all have the same seeds.
    return {name: texts for name, texts in found.items() if len(groups) == 1 or len(set(texts)) > 1}


def difference_text(name: str, value: object, every: list[object]) -> str:
    """Format a differing value. A file's text is shown as its hash, and its first line that differs."""
    if name == "init_from" and value:  # only the run and the checkpoint
        return "/".join(str(value).split("/")[-2:])
    if isinstance(value, str) and "\n" in value:
        shared = set.intersection(*(set(str(other).splitlines()) for other in every))
        own = next((line.strip() for line in value.splitlines() if line not in shared), "")
        return f"{hashlib.sha256(value.encode()).hexdigest()[:8]} {own[:_LONGEST_FACT]}".strip()
    return short_hash(setting_text(value))


def setting_text(value: object) -> str:
    if isinstance(value, list | tuple):
        return " ".join(map(str, value))
    if isinstance(value, bool):
        return str(value).lower()
    return "–" if value is None else str(value)


def hotspots_of(group: Group) -> list[Hotspot]:
    """Pool the hotspots of the latest episodes of a group's runs, most frequent first."""
    size = group.runs[0].terms.bucket_size
    windows = [each.history.window(size, episodes=HOTSPOT_EPISODES) for each in group.runs]
    causes: defaultdict[tuple[str, int], Counter[str]] = defaultdict(Counter)
    for window in windows:
        for spot in window.hotspots:
            causes[spot.level, spot.start].update(spot.causes)
    pooled = [
        Hotspot(*place, here.total(), sum(w.reached(*place) for w in windows), dict(here.most_common()))
        for place, here in causes.items()
    ]
    return sorted(pooled, key=lambda spot: (-spot.count, spot.level, spot.start))


def hotspot_episodes(groups: Sequence[Group]) -> str:
    """Say what `hotspots_of` counts in each run: `last 1,000 episodes`."""
    counts = [min(HOTSPOT_EPISODES, len(each.history)) for group in groups for each in group.runs]
    return last_text(counts, episodes=True)


def furthest_of(group: Group) -> dict[str, float]:
    """Return the furthest position that any of its runs reached, in each level."""
    runs = [each.history.furthest for each in group.runs]
    return {level: max(other.get(level, 0.0) for other in runs) for own in runs for level in own}
