"""Answers whether a training run's hotspot can be passed, how, and whether the run has the buttons."""

from collections.abc import Sequence
from itertools import groupby

from fctui.core.base.files import own_folder, write_json
from fctui.core.control.hotspot_search import HotspotAnswer
from fctui.core.runs.folder import Run
from fctui.core.runs.requests import Practise
from fctui.core.trainers.replay_protocol import Replay
from fctui.nes.actions import button_names
from fctui.nes.env.game_setup import Game, game_of_run
from fctui.nes.player.episode import Episode, StepState
from fctui.nes.restarts.routes import FOLDER as PLAYS_FOLDER
from fctui.nes.routes import route_name
from fctui.nes.search.buttons import extensions, without_menu_buttons
from fctui.nes.search.explorer import Attempt, Options
from fctui.nes.search.levels import LevelSearch
from fctui.nes.settings import EnvSettings

PATIENCE = 60_000
"""Steps without getting further after which one search gives up."""
MARGIN = 256
"""How far past the hotspot a route must get, so that a fall beyond a pit's edge does not count."""
_RUN_UP = 96
_MOST_CHANGES = 24


def solve_hotspot(run: Run, place: Practise) -> HotspotAnswer:
    """Search with the run's actions, then with all, and then find which missing button is enough."""
    config = run.config()
    game = game_of_run(
        config, level=place.level or None, plugin=None, emulator="native", observation_type="ram", resize=None
    )
    own = without_menu_buttons(game.actions)
    action_set, goal = f"this run's action set, {game.settings.action_set},", place.stop + MARGIN

    search, way = _search(game, goal, own)
    with_action_set, needed = way is not None, []
    if way is None:
        search, way = _search(game, goal, ())
    if way and not with_action_set:
        for button, more in extensions(own, way.buttons):
            if (with_button := _search(game, goal, [*own, *more]))[1]:
                (search, way), needed = with_button, [button]
                break

    route = search.route(way or search.furthest())
    episode = Episode.of_recording(game, route)
    episode.play_to(float("inf"))
    steps = _steps_near(episode.moments, place)
    near = [episode.moments[step] for step in steps]
    if way is None:
        summary = (
            f"No way past it was found in {search.steps:,} steps, with any buttons: {search.obstacle()}."
        )
    elif with_action_set:
        summary = f"It can be passed, and {action_set} has the buttons."
    else:
        needed = needed or sorted({moment.buttons for moment in near if moment.buttons not in own})
        names = " and ".join(map(button_names, needed)) or "other actions"
        summary = f"It can be passed with {names}, which {action_set} lacks. No way was found without."

    path = own_folder(run.cache) / f"past-{place.start}-{route_name(place.level)}"
    write_json(path, route)
    return HotspotAnswer(
        passable=way is not None,
        with_action_set=with_action_set,
        missing=[button_names(buttons) for buttons in needed],
        buttons=_presses(near, needed) if way else [],
        summary=summary,
        replay=Replay(trainer=config.trainer, target=str(path), options={"first_step": steps.start}),
        copy_to=f"{PLAYS_FOLDER}/{path.name}" if with_action_set else "",
    )


def _search(game: Game[EnvSettings], goal: int, actions: Sequence[int]) -> tuple[LevelSearch, Attempt | None]:
    search = LevelSearch(game, game.levels[0], Options(past=goal, actions=tuple(dict.fromkeys(actions))))
    return search, search.run_while_gaining(PATIENCE)


def _steps_near(moments: Sequence[StepState], place: Practise) -> range:
    """Return the steps from the first run-up to the place until it is behind for good, or the last ones."""
    positions = [moment.position for moment in moments]
    run_up = min(place.start, max(positions)) - _RUN_UP
    first = next(step for step, position in enumerate(positions) if position >= run_up)
    last = max((step for step, position in enumerate(positions) if position < place.stop), default=first)
    return range(first, min(max(first, last) + 2, len(positions)))


def _presses(near: Sequence[StepState], needed: Sequence[int]) -> list[tuple[int, str]]:
    """List where the buttons change. At a standstill, as in a pipe, only the needed ones are listed."""
    changes = [next(held) for _, held in groupby(near, key=lambda moment: moment.buttons)]
    presses = []
    for position, here in groupby(changes, key=lambda moment: moment.position):
        masks = [moment.buttons for moment in here]
        with_needed = (mask for mask in masks if any(mask & wanted == wanted for wanted in needed))
        presses.append((position, button_names(next(with_needed, masks[0])).replace("-", "none")))
    return presses[-_MOST_CHANGES:]
