"""Traces the paths of episodes that failed at a place, of those that passed it, and of the route."""

from contextlib import suppress
from typing import Literal

from fctui.core.base.errors import InputError
from fctui.core.runs.folder import Run
from fctui.core.trainers.diagnosis_protocol import EpisodePath, Paths, Place
from fctui.nes import routes
from fctui.nes.diagnosis.episodes import Trace, failed_near, game_to_test, logged_episodes, replay, trace_of
from fctui.nes.env.game_setup import Game
from fctui.nes.settings import Settings

EPISODES = 5


def trace_paths(run: Run, place: Place) -> Paths:
    """Replay a few recent episodes of each kind. This is the descriptor's `paths`."""
    level, start, stop = place
    game, episodes = game_to_test(run, level), logged_episodes(run, level)
    if not game.has_snapshots:
        raise InputError("paths need the native emulator")
    # Those from the level's start come last, and so are chosen first.
    episodes = sorted((e for e in episodes if e.start_pos < stop), key=lambda e: e.start == "level")
    passed = [e for e in episodes if e.outcome == "clear" or e.failed_at >= 2 * stop - start]
    paths = []
    for episode in failed_near(episodes, place)[-EPISODES:]:
        with suppress(InputError):  # its recording was pruned
            trace = trace_of(run, game, episode)
            paths.append(_path("failing", trace, until_furthest=episode.failed_at == episode.max_pos))
    for episode in passed[-EPISODES:]:
        with suppress(InputError):
            paths.append(_path("passing", trace_of(run, game, episode)))
    if route := _route(run, game, place):
        paths.append(_path("route", route))
    return Paths(paths)


def _route(run: Run, game: Game[Settings], place: Place) -> Trace | None:
    """Return the route that guides the run, or else the nearest that a search past a hotspot found."""
    name = routes.route_name(place[0])
    found = {
        int(at): path
        for path in run.cache.glob(f"past-*-{name}")
        if (at := path.name.split("-")[1]).isdecimal()
    }
    for path in (
        routes.route_path(run.path, place[0]),
        *(found[at] for at in sorted(found, key=lambda at: abs(at - place[1]))),
    ):
        with suppress(InputError):
            route = routes.read_route(path)
            if (route.rom_sha1, route.frame_skip) == (game.rom.sha1, game.settings.frame_skip):
                return replay(game, route, route.buttons(), route.step_delays())
    return None


def _path(
    kind: Literal["failing", "passing", "route"], trace: Trace, until_furthest: bool = False
) -> EpisodePath:
    points = [(moment.position, moment.height) for moment in trace.moments if moment.playing]
    if until_furthest and points:
        points = points[: points.index(max(points, key=lambda point: point[0])) + 1]
    return EpisodePath(kind, points)
