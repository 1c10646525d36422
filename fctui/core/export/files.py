"""Exports runs to a file: an HTML report or a CSV table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, TextIO

from fctui.core.analysis.run_data import RunData
from fctui.core.base.errors import InputError
from fctui.core.base.files import check_output, replacing
from fctui.core.base.text import counted
from fctui.core.export.csv_tables import Table, write_table
from fctui.core.runs.folder import Run, checked_name
from fctui.core.trainers.descriptor import trainer_named

What = Literal["report"] | Table

ABOUT: dict[What, str] = {
    "report": "one HTML file: curves, maps, findings, settings",
    "episodes": "CSV, a row for each episode",
    "metrics": "CSV, a row for each line of scalars",
    "hotspots": "CSV, a row for each bucket, over the whole run",
}


def usual_name(runs: Sequence[Run], what: str, ending: str) -> str:
    """Return a file name from the one run, or from the sweep or campaign of all, or from their number."""
    stem = runs[0].name
    if len(runs) > 1:
        sets = {config.sweep or config.campaign or "" for config in map(Run.config, runs)}
        stem = f"{len(runs)}-runs"
        if len(sets) == 1:
            with suppress(InputError):
                stem = checked_name(sets.pop())
    return f"{stem}{ending}" if what == "report" else f"{stem}-{what}{ending}"


def command_of(run: Run) -> str:
    """Return the command that starts a new run with the settings that this one has now."""
    config = run.config_for_trainer()
    if config.is_by_script:
        raise InputError(f"{run.name} was trained by your own script, so no fctui command repeats it")
    trainer = trainer_named(config.trainer)
    values = trainer.reusable_settings(config.id, trainer.translate_config(config.settings))
    inherits = values.get("init_from")  # a checkpoint's settings stand in for the defaults
    return trainer.command_line(
        {k: v for k, v in values.items() if v != trainer.fields[k].default or (inherits and v is not None)}
    )


def write_export(file: TextIO, runs: Sequence[Run], what: What) -> list[str]:
    """Write the export, and return notes for the user."""
    if what == "report":
        from fctui.core.export.html_report import report_of  # which loads matplotlib

        file.write(report_of([RunData(run) for run in runs]))
        return []
    broken = write_table(file, list(runs), what)
    return [f"skipped {counted(broken, 'broken line')}"] if broken else []


@contextmanager
def new_file(path: Path, *, overwrite: bool = False) -> Iterator[TextIO]:
    """Open a file for writing. It appears under its name only once it is complete."""
    check_output("the export", path, force=overwrite)
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        yield file
