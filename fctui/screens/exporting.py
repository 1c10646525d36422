"""Taking things home from any screen, to a file."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from textual.screen import Screen

from fctui.core import export
from fctui.core.comparison import Overlay
from fctui.core.csv_export import write_overlay
from fctui.core.errors import FctuiError, cause_of
from fctui.core.run import Run
from fctui.screens.menu import MenuDialog
from fctui.screens.path_dialog import PathDialog
from fctui.widgets.toasts import report, tell


def export_runs(screen: Screen[None], runs: Sequence[Run], overlay: Overlay | None = None) -> None:
    """Asks what to write and where, and writes it while the user goes on."""
    app, choices = screen.app, {str(what): about for what, about in export.ABOUT.items()}
    if overlay:
        choices["curve"] = "CSV of the chart, as it is shown"

    def fill(file: TextIO, choice: str) -> list[str]:
        if what := next((what for what in export.ABOUT if what == choice), None):
            return export.write_export(file, runs, what)
        assert overlay is not None
        write_overlay(file, overlay)
        return []

    async def write(choice: str, path: Path) -> None:
        tell(app, f"Writing {path.name}…", 2)
        try:
            # Opened here, so that cancelling removes the half-written file and the thread's next write fails.
            with export.new_file(path, overwrite=True) as file:
                notes = await asyncio.to_thread(fill, file, choice)
        except (FctuiError, OSError) as error:
            report(app, cause_of(error))
        else:
            tell(app, "; ".join([f"Wrote {path}", *notes]), 6)

    async def ask() -> None:
        title = f"Export {len(runs)} runs" if len(runs) > 1 else "Export"
        if not (choice := await app.push_screen_wait(MenuDialog(title, choices))):
            return
        name = export.usual_name(runs, choice)
        if path := await app.push_screen_wait(PathDialog("Export", name, (Path(name).suffix,))):
            app.run_worker(write(choice, path), group="writing")

    app.run_worker(ask(), group="exports")
