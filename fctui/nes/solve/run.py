"""A search as a run: it solves each level in turn, stores the routes, and then shortens them."""

import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from fctui.core.base.errors import InputError, NewerFormatError
from fctui.core.base.files import open_file, own_folder, replace_file, write_json
from fctui.core.base.machine import usable_cpus
from fctui.core.worker.session import OUT_OF_STEPS, Session
from fctui.nes.emulators.consoles import FRAMES_PER_SECOND
from fctui.nes.recordings import Recording
from fctui.nes.routes import level_route, play_route, read_route, route_path
from fctui.nes.search.explorer import SLICE_STEPS, Options
from fctui.nes.search.levels import LevelSearch, LevelShortening
from fctui.nes.search.storage import SPARE_BYTES, dump_search, restore_search
from fctui.nes.search.whole_game import WholeGame
from fctui.nes.solve.checks import game_of_search
from fctui.nes.solve.report import Reporter
from fctui.nes.solve.results import FILE, WHOLE_GAME, Result, read_results, write_results

S = TypeVar("S")

ARCHIVES = "archives"
_MAX_SHORTENINGS = 3
"""Levels that are shortened at once. More would only wait for the interpreter lock."""
_RETREATS = 5
"""How often a whole-game search backs out of a level before it gives up."""
_ROUTE_SECONDS = 2
"""How often the furthest route is stored while a level is searched. The map is drawn from it."""


def solve(session: Session) -> None:
    SearchRun(session).run()


class SearchRun:
    def __init__(self, session: Session) -> None:
        self._session, self._folder = session, session.run.path
        self._game = game_of_search(session.config)
        self._stored = read_results(session.run)
        self._results = self._stored.of(session.config)
        self._reporter = Reporter(session)
        settings = session.config.settings
        self._options = Options(
            seed=settings["seed"], memory_mb=settings["memory_budget"], warps=settings["warps"]
        )

    def run(self) -> None:
        session = self._session
        session.begin(self._stored.timesteps, FILE if self._stored.timesteps else None, "cpu", {})
        for name, result in self._results.items():
            if not self._route_path(name).exists():  # the user has deleted it
                result.solved, result.shortened, result.frames = False, False, 0
        self._save_results()
        for name, result in self._results.items():
            if not result.solved and self._keep_going():
                (self._search_whole_game if name == WHOLE_GAME else self._search_level)(name, result)
        self._reporter.end_of_search()
        session.save = self._save_results
        if session.config.settings["shorten"]:
            unshortened = [name for name, each in self._results.items() if each.solved and not each.shortened]
            self._shorten([name for name in unshortened if name != WHOLE_GAME])
        self._save_results()
        if session.ending is None:
            summary = self._stored.best(session.config).summary
            only = next(iter(self._results.values())) if len(self._results) == 1 else Result()
            session.end_soon("finished", only.obstacle or summary)

    def _search_level(self, level: str, result: Result) -> None:
        session = self._session
        search = self._resumed(level, lambda: LevelSearch(self._game, level, self._options), restore_search)

        def keep_furthest() -> None:
            if not result.frames or search.frontier > result.furthest:
                furthest = search.furthest()
                self._keep_route(level, search.route(furthest), furthest.position)

        def save() -> None:
            keep_furthest()
            self._save_archive(level, dump_search(search))

        session.save, session.status.activity = save, f"searching {level}".strip()
        frontier, last_gain = search.frontier, search.steps
        route_due, clear = time.monotonic() + _ROUTE_SECONDS, None
        while clear is None and self._keep_going():
            if search.frontier > frontier:
                frontier, last_gain = search.frontier, search.steps
            elif search.steps - last_gain >= session.config.settings["patience"]:
                break
            before = search.steps
            clear = search.run(SLICE_STEPS)
            session.status.timesteps += search.steps - before
            result.steps = search.steps
            self._reporter.follow(level, search, self._solved)
            if clear is None and time.monotonic() > route_due:
                keep_furthest()
                route_due = time.monotonic() + _ROUTE_SECONDS
        if clear:
            self._keep_route(level, search.route(clear), clear.position)
            self._record_solved(level)
        else:
            self._record_unsolved(level, search.obstacle())
        self._reporter.follow(level, search, self._solved, now=True)

    def _search_whole_game(self, name: str, result: Result) -> None:
        session, shorten = self._session, self._session.config.settings["shorten"]
        build = partial(
            WholeGame, self._game, self._options, shorten, session.config.settings["patience"] // 2
        )
        whole = self._resumed(name, build, WholeGame.restore)
        shown, most_retreats = len(whole.legs), whole.retreats + _RETREATS

        def save() -> None:
            self._keep_whole_game(whole)
            self._save_archive(name, whole.dump())

        session.save = save
        while not whole.finished and self._keep_going() and whole.retreats < most_retreats:
            level, search, before = whole.level, whole.search, whole.steps
            session.status.activity = f"searching {level}".strip()
            whole.run(SLICE_STEPS)
            session.status.timesteps += whole.steps - before
            result.steps = whole.steps
            self._reporter.follow(level, search, len(whole.legs), now=search is not whole.search)
            for leg in whole.legs[shown:]:
                session.say(f"Through {leg.level or 'a level'}, after {whole.steps:,} steps")
            shown = len(whole.legs)
        if whole.finished:
            self._keep_whole_game(whole)
            result.shortened = shorten
            self._record_solved(name)
        else:
            self._record_unsolved(name, whole.obstacle())

    def _shorten(self, levels: list[str]) -> None:
        """Shorten a level on each thread, so that one emulates while another runs Python.

        A thread gets one slice of steps at a time, and only this one uses the session and the files.
        """
        status, threads = self._session.status, self._game.settings.threads or usable_cpus()
        at_once = max(1, min(threads, len(levels), _MAX_SHORTENINGS))
        game = replace(self._game, settings=replace(self._game.settings, threads=threads // at_once))
        running: dict[Future[int], LevelShortening] = {}
        with ThreadPoolExecutor(at_once) as pool:
            while True:
                while levels and len(running) < at_once and self._keep_going():
                    level = levels.pop(0)
                    status.activity = f"shortening {level}".strip()
                    buttons = read_route(self._route_path(level)).buttons()
                    job = LevelShortening(LevelSearch(game, level, self._options), buttons)
                    running[pool.submit(job.run, SLICE_STEPS)] = job
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    job = running.pop(future)
                    status.timesteps += future.result()
                    if not job.done and self._keep_going():
                        running[pool.submit(job.run, SLICE_STEPS)] = job
                    else:
                        self._record_shortened(job)

    def _record_shortened(self, job: LevelShortening) -> None:
        session, level = self._session, job.search.level
        result = self._results[level]
        was = self._length(result)
        self._keep_route(level, job.route(), result.furthest)
        result.shortened = job.done
        self._save_results()
        session.log_scalars({"search/solved": self._solved, "time/fps": session.status.rate})
        if (now := self._length(result)) != was:
            session.say(f"Shortened {self._title(level)} from {was} to {now}")

    def _record_solved(self, name: str) -> None:
        result = self._results[name]
        result.solved, result.obstacle = True, ""
        self._session.save = self._save_results
        self._save_results()
        self._archive_path(name).unlink(missing_ok=True)
        self._session.event("solved", level=name, steps=result.steps, frames=result.frames)
        self._session.say(
            f"Solved {self._title(name)} in {result.steps:,} steps; the route takes {self._length(result)}"
        )

    def _record_unsolved(self, name: str, obstacle: str) -> None:
        """Save the search, and unless a user has stopped it, say what it could not get past."""
        session = self._session
        if not session.hurry:
            why = session.ending[1] if session.ending else "used up its --patience"
            message = f"{self._title(name)} is not solved: {obstacle.rstrip('.')}. The search {why}"
            self._results[name].obstacle = message[0].upper() + message[1:]
            session.say(self._results[name].obstacle)
        session.save()
        session.save = self._save_results

    def _keep_route(self, name: str, route: Recording, position: int) -> None:
        self._session.check_ownership()
        path, result = self._route_path(name), self._results[name]
        own_folder(path.parent)
        write_json(path, route, durable=True)
        result.furthest, result.frames = position, len(route.buttons()) * route.frame_skip

    def _keep_whole_game(self, whole: WholeGame) -> None:
        """Store the route, and each level's part of it as that level's route."""
        self._keep_route(WHOLE_GAME, route := whole.route(), whole.search.frontier)
        for visit in play_route(self._game, route).visits:
            write_json(route_path(self._folder, visit.level), level_route(route, visit))

    def _save_archive(self, name: str, data: bytes) -> None:
        path = self._archive_path(name)
        own_folder(path.parent)
        replace_file(path, data, durable=True)
        self._save_results()

    def _resumed(self, name: str, build: Callable[[], S], restore: Callable[[S, bytes], None]) -> S:
        """Build a search, and load its saved archive if there is one. A damaged one is set aside."""
        search, limit = build(), 2 * (self._options.memory_mb << 20) + SPARE_BYTES
        if not (path := self._archive_path(name)).exists():
            return search
        try:
            if path.stat().st_size > limit:
                raise InputError(f"it is over the limit of {limit >> 20} MiB for this memory budget")
            with open_file(path) as file:
                restore(search, file.read())
        except NewerFormatError:
            raise
        except InputError as error:
            aside = path.replace(path.with_name(f"{path.name}.damaged"))
            self._session.say(f"Searching {self._title(name)} afresh: {error}. That file is now {aside.name}")
            return build()
        return search

    def _save_results(self) -> None:
        session = self._session
        session.check_ownership()
        self._stored.timesteps = session.status.timesteps
        write_results(session.run, self._stored)
        session.status.best = self._stored.best(session.config)
        session.saved(FILE, self._stored.timesteps)

    def _keep_going(self) -> bool:
        if self._session.status.timesteps >= self._session.config.settings["total_timesteps"]:
            self._session.end_soon("finished", OUT_OF_STEPS)
        return self._session.keep_going()

    @property
    def _solved(self) -> int:
        return sum(result.solved for result in self._results.values())

    def _route_path(self, name: str) -> Path:
        return route_path(self._folder, None if name == WHOLE_GAME else name)

    def _archive_path(self, name: str) -> Path:
        return self._folder / ARCHIVES / self._route_path(name).with_suffix(".archive").name

    def _title(self, name: str) -> str:
        return "the whole game" if name == WHOLE_GAME else name or "the game"

    def _length(self, result: Result) -> str:
        return f"{result.frames / FRAMES_PER_SECOND[self._game.settings.timing]:.1f} s"
