"""Finds the route that a guided run lacks, with the run's own actions."""

from collections.abc import Callable
from dataclasses import replace

from fctui.nes.env.game_setup import Game
from fctui.nes.recordings import Recording
from fctui.nes.search.buttons import without_menu_buttons
from fctui.nes.search.explorer import SLICE_STEPS, Options
from fctui.nes.search.levels import LevelSearch, LevelShortening
from fctui.nes.settings import Settings

MOST_STEPS = 3_000_000
PATIENCE = 300_000
"""Steps without getting further after which the search gives up."""


def find_route(
    game: Game[Settings], level: str, keep_going: Callable[[], bool], number: int = 0
) -> tuple[Recording, str]:
    """Return a route that clears the level, and "". Failing that, the furthest route, and what stopped it.

    Each `number` gives another route.
    """
    game = replace(game, settings=replace(game.settings, plugin=None, observation_type="ram", resize=None))
    options = Options(seed=game.settings.seed + (number << 32), actions=without_menu_buttons(game.actions))
    search = LevelSearch(game, level, options)
    way = search.run_while_gaining(PATIENCE, lambda: search.steps < MOST_STEPS and keep_going())
    if way is None:
        return search.route(search.furthest()), search.obstacle()
    shortening = LevelShortening(search, way.buttons)
    while not shortening.done and keep_going():
        shortening.run(SLICE_STEPS)
    return shortening.route(), ""
