"""A self-contained HTML report on some runs. It has no script, and loads nothing."""

import html
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from fctui import __version__
from fctui.core.analysis.comparison import (
    SMOOTHING,
    Group,
    Overlay,
    differences,
    furthest_of,
    groups_of,
    hotspot_episodes,
    hotspots_of,
    overlay,
    setting_text,
    titles_of,
)
from fctui.core.analysis.diagnosis import diagnose
from fctui.core.analysis.findings import findings_of
from fctui.core.analysis.level_map import draw_map
from fctui.core.analysis.run_data import RunData
from fctui.core.base.errors import FctuiError, cause_of
from fctui.core.base.text import long_number, printable, short_duration
from fctui.core.export.curve_figure import report_chart
from fctui.core.export.figures import colour_of, render
from fctui.core.export.map_figure import map_figure
from fctui.core.export.setting_labels import labels_of
from fctui.core.runs.folder import Run
from fctui.core.runs.labels import best_source
from fctui.core.runs.notes import read_notes
from fctui.core.trainers.diagnosis_protocol import Diagnosis, Symptom

_WORST_PLACES = 5
MAX_LEVELS = 64
"""Each is drawn by a child process."""
MAX_CHARTS = 64
MAX_DIAGNOSED = 8
"""How many failing runs have their causes tested, which takes seconds for each."""
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em; }
h2 { margin-top: 1.8em; border-bottom: 1px solid #8884; }
table { border-collapse: collapse; margin: .6em 0; }
th, td { text-align: left; padding: .15em 1.4em .15em 0; vertical-align: top; overflow-wrap: anywhere; }
th, footer, .aside { font-weight: normal; opacity: .7; }
summary { cursor: pointer; margin: 1em 0; }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(330px, 1fr)); gap: 1em; }
figure { margin: 0; }
figcaption { font-weight: 600; }
svg { width: 100%; height: auto; }
h3 ~ svg { width: auto; max-width: 100%; }
footer { margin-top: 3em; }
</style>"""


def report_of(runs: Sequence[RunData]) -> str:
    """Return the report's HTML. This blocks while levels are drawn and causes are tested."""
    groups = groups_of(runs)
    runs = [each for group in groups for each in group.runs]
    title = text(" and ".join(group.name for group in groups) if len(groups) < 3 else f"{len(runs)} runs")
    different = differences(groups)
    rows = [(name, *row) for name, row in different.items()]
    shared = [(k, setting_text(v)) for k, v in runs[0].config.settings.items() if k not in different]
    return "\n".join(
        [
            _HEAD,
            f"<title>{title}</title><h1>{title}</h1>",
            _overview(groups),
            *_findings(runs),
            *_curves(groups, runs),
            "<h2>Hotspots</h2>",
            *(part for group in groups for part in _hotspots(group)),
            "<h2>Settings</h2>",
            *([_table(["", *(group.letter for group in groups)], rows)] if different else []),
            _folded("Those they share" if different else "All of them", _table([], shared)),
            f"<footer>Written by fctui {__version__}</footer></html>\n",
        ]
    )


def _overview(groups: Sequence[Group]) -> str:
    rows = [(group.letter, *_summary(each)) for group in groups for each in group.runs]
    return _table(["", "Run", "Subject", "State", "Steps", "Time", "Best", ""], rows)


def _summary(data: RunData) -> list[str]:
    status, config, terms, notes = data.status, data.config, data.terms, read_notes(data.run)
    remarks = [*(f"#{tag}" for tag in notes.tags), notes.note, status.cause or ""]
    if config.parent:
        remarks.append(f"forked from {Path(config.parent).name} at step {config.parent_timesteps:,}")
    best_text = ""
    if best := status.best:
        score = f"{best.success_rate:.0%} {terms.success}, {terms.axis} {best.mean_max_pos:,.0f}"
        best_text = f"{best.summary or score} ({best_source(best)})"
    return [
        data.run.name,
        config.subject,
        status.state,
        f"{status.timesteps:,}",
        short_duration(status.elapsed),
        best_text,
        " ".join(remarks),
    ]


def _findings(runs: Sequence[RunData]) -> list[str]:
    failing: list[Run] = []

    def tested(run: Run, symptom: Symptom) -> Diagnosis | None:
        failing.append(run)
        return diagnose(run, symptom) if len(failing) <= MAX_DIAGNOSED else None

    rows = [
        (each.run.name, finding.title, finding.evidence)
        for each in runs
        for finding in findings_of(
            each.run, each.status, each.terms, each.history, each.metrics, partial(tested, each.run)
        )
    ]
    parts = [f"<h2>Findings</h2>{_table([], rows)}"] if rows else []
    if untested := ", ".join(run.name for run in failing[MAX_DIAGNOSED:]):
        parts.append(f'<p class="aside">Causes were not tested for {text(untested)}.</p>')
    return parts


def _curves(groups: Sequence[Group], runs: Sequence[RunData]) -> Iterator[str]:
    yield "<h2>Curves</h2>"
    labels = labels_of([group.runs for group in groups]).phrases
    yield _legend(f"{group.letter} {label}" for group, label in zip(groups, labels, strict=True))
    yield '<p class="aside">By steps, smoothed: the mean of the seeds, in a band from lowest to highest.</p>'
    every = titles_of(runs)
    titles = dict(list(every.items())[:MAX_CHARTS])
    overlays = {name: overlay(groups, name, "steps", SMOOTHING) for name in titles}
    figures = {
        name: f"<figure><figcaption>{text(each.title)}</figcaption>{_chart(each)}{_scores(each)}</figure>"
        for name, each in overlays.items()
    }
    main = "".join(figures[name] for name, title in titles.items() if title != name)
    rest = "".join(figures[name] for name, title in titles.items() if title == name)
    yield f'<div class="charts">{main}</div>'
    if rest:
        yield _folded("Every other scalar", f'<div class="charts">{rest}</div>')
    if len(every) > MAX_CHARTS:
        yield f'<p class="aside">Only the first {MAX_CHARTS} curves are drawn. A figure can show any.</p>'
    if marks := [(m.sign, d.run.name, f"{m.timesteps:,}", m.text) for d in runs for m in d.run_events]:
        yield _table(["", "Run", "Step", "Event"], marks)


def _chart(chart: Overlay) -> str:
    return _inline(partial(report_chart, chart)) if chart.places else ""


def _inline(draw: Callable[[], Figure]) -> str:
    """Return a figure as an `svg` element, without the XML declaration before it."""
    document = render(draw, "svg").decode()
    return document[document.index("<svg") :]


def _scores(chart: Overlay) -> str:
    rows = [(t.letter, long_number(t.last.mean), f"mean of the {t.last_of}") for t in chart.traces if t.last]
    return _table([], rows)


def _hotspots(group: Group) -> Iterator[str]:
    first, everywhere = group.runs[0], hotspots_of(group)
    size = first.terms.bucket_size
    counted = hotspot_episodes([group]) or "log"
    if not everywhere:
        yield f"<p>{text(group.name)}: no episode ended badly in the {counted}.</p>"
    levels = list(dict.fromkeys(spot.level for spot in everywhere))
    if len(levels) > MAX_LEVELS:
        yield f'<p class="aside">The {MAX_LEVELS} levels with the largest hotspots, of {len(levels):,}.</p>'
    for level in levels[:MAX_LEVELS]:
        spots = [spot for spot in everywhere if spot.level == level]
        yield f"<h3>{text(', '.join(filter(None, (group.name, level))))}</h3>"
        picture = None
        try:
            picture = draw_map(first.run, level)
        except FctuiError:
            pass  # not every trainer draws its levels
        except OSError as error:
            yield f'<p class="aside">No picture of the level: {text(cause_of(error))}</p>'
        yield _inline(partial(map_figure, [("", spots)], picture, furthest_of(group)[level], first.terms))
        yield _table(
            [
                first.terms.axis,
                f"Ended there, of the {counted} of each run",
                "Failure rate",
                "Causes",
            ],
            (
                (
                    f"{spot.start}–{spot.start + size - 1}",
                    f"{spot.count:,}",
                    f"{spot.failure_rate:.0%}",
                    ", ".join(
                        f"{first.terms.label(cause)} {count:,}" for cause, count in spot.causes.items()
                    ),
                )
                for spot in spots[:_WORST_PLACES]
            ),
        )


def _legend(names: Iterable[str]) -> str:
    keys = (f'<span style="color:{colour_of(n)}">■</span> {text(name)}' for n, name in enumerate(names))
    return f"<p>{' &emsp; '.join(keys)}</p>"


def text(value: object) -> str:
    return html.escape(printable(str(value)))


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["".join(f"<th>{text(heading)}</th>" for heading in headings)] if headings else []
    lines += ["".join(f"<td>{text(cell)}</td>" for cell in row) for row in rows]
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"


def _folded(summary: str, content: str) -> str:
    return f"<details><summary>{summary}</summary>{content}</details>"
