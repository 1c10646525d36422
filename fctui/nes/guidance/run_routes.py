"""Gives a running job its routes: those in its folders, and with --guided those that a search finds."""

import time
from functools import reduce
from operator import or_
from pathlib import Path

from fctui.core.base.errors import InputError
from fctui.core.base.files import own_folder, write_json
from fctui.core.runs.guidance import GuidedLevel, write_guidance
from fctui.core.worker.session import Session
from fctui.nes.actions import SELECT, START, button_names
from fctui.nes.env.game_setup import Game
from fctui.nes.guidance.guide import Guidance
from fctui.nes.guidance.search import find_route
from fctui.nes.guidance.trace import trace_route
from fctui.nes.restarts.routes import OtherLevelError, plays_in
from fctui.nes.routes import route_path
from fctui.nes.settings import Settings

SEARCH_INTERVAL = 400_000
"""Steps for each level between two looks at whether it needs another route."""
MOST_ROUTES = 4
_REPORT_SECONDS = 2


class RunRoutes:
    def __init__(self, session: Session, game: Game[Settings], guidance: Guidance) -> None:
        self._session, self._game, self._guidance = session, game, guidance
        self._seen_files: set[Path] = set()
        self._seen_points: set[str] = set()
        self._searched: set[int] = set()
        self._report_due = 0.0
        self._search_due = session.status.timesteps + SEARCH_INTERVAL * len(game.levels)

    def refresh(self) -> None:
        """Load new `.play` files, search for missing routes, and tell the cockpit."""
        session = self._session
        for place in filter(None, (str(session.run.path), self._game.settings.restart_points)):
            for path in plays_in(Path(place)):
                if path not in self._seen_files:
                    self._load(path)
        if session.config.settings.get("guided"):
            for index, level in enumerate(self._game.levels):
                if index not in self._guidance.dead_ends.cleared | self._searched and session.keep_going():
                    self._searched.add(index)
                    self._search(level)
        if self._guidance.actions and time.monotonic() >= self._report_due:
            self._report_due = time.monotonic() + _REPORT_SECONDS
            write_guidance(session.run, self._report())

    def search_again_if_due(self, timesteps: int) -> None:
        """Look for other ways through the hard levels, as a route may need a trick that cannot be learnt."""
        session, levels = self._session, self._game.levels
        if timesteps < self._search_due or not session.config.settings.get("guided"):
            return
        self._search_due = timesteps + SEARCH_INTERVAL * len(levels)
        for index in sorted(self._guidance.dead_ends.cleared):
            unused = (n for n in range(MOST_ROUTES) if not self._path(levels[index], n).exists())
            is_hard = self._guidance.needs_another_route(index)
            if is_hard and (number := next(unused, None)) is not None and session.keep_going():
                self._search(levels[index], number)

    def _path(self, level: str, number: int) -> Path:
        first = route_path(self._session.run.path, level)
        return first.with_stem(f"{first.stem}.{number + 1}") if number else first

    def _load(self, path: Path) -> None:
        session = self._session
        self._seen_files.add(path)
        try:
            traces = trace_route(path, self._game)
        except OtherLevelError:  # a folder of routes may hold every level's
            return
        except InputError as error:
            session.say(f"Skipped a play: {error}")
            return
        keys = [start.point.key for trace in traces for start in trace.starts]
        if keys and self._seen_points.issuperset(keys):
            return  # a copy of a play, as a fork has
        self._seen_points.update(keys)
        for trace in traces:
            self._guidance.add(trace)
        unused = "" if self._guidance.curriculum.restart_share else ", unused while --restart-share is 0"
        session.event("play_added", play=path.name, points=len(keys))
        session.say(f"Took {len(keys)} restart points from {path.name}{unused}")
        pressed = reduce(or_, (trace.buttons for trace in traces), 0)
        if lacking := pressed & ~reduce(or_, self._game.actions, START | SELECT):
            session.say(f"It presses {button_names(lacking)}, which no action has; a fork can gain actions")

    def _search(self, level: str, number: int = 0) -> None:
        session, name = self._session, level or self._game.profile.name
        with session.timing("search", f"searching {level}".strip()):
            route, obstacle = find_route(self._game, level, session.keep_going, number)
        if session.ending:
            return
        if obstacle:
            session.say(
                f"With this run's actions the search did not clear {name}: {obstacle}."
                " `fctui runs solve` says whether a button is missing"
            )
        path = self._path(level, number)
        own_folder(path.parent)
        write_json(path, route, durable=True)
        self._load(path)

    def _report(self) -> dict[str, GuidedLevel]:
        return {
            name: GuidedLevel(
                [(point.bookmark.position, round(rate, 2)) for point, rate in source.points.items()],
                clears=level in self._guidance.dead_ends.cleared,
            )
            for level, name in enumerate(self._game.levels)
            if (source := self._guidance.curriculum.routes[level]).points
        }
