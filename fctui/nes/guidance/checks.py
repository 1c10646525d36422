"""What --guided needs of a run, and what it chooses for a new one."""

from dataclasses import replace
from functools import reduce
from operator import or_

from fctui.core.base.errors import InputError
from fctui.nes.actions import DOWN, LEFT, RIGHT, UP, A, B, with_actions
from fctui.nes.env.game_setup import Game
from fctui.nes.settings import Settings


def check_guidable(game: Game[Settings], restart_share: float | None) -> None:
    """Raise InputError unless a new, resumed or running job can have --guided."""
    if game.settings.teachers:
        raise InputError("a run with --teachers cannot have --guided", "guided")
    if not game.has_snapshots:
        raise InputError(f"--guided needs the native emulator, not {game.settings.emulator}", "guided")
    if game.profile.progress == "novelty":
        raise InputError(
            f"--guided needs a profile that measures progress in {game.profile.name};"
            " make one with `fctui profile make`",
            "guided",
        )
    if game.profile.progress == "explore":  # a search cannot measure it, so could not tell a better route
        raise InputError(
            f"--guided needs a direction or a score; change progress in the profile of {game.profile.name}",
            "guided",
        )
    if not restart_share:
        raise InputError(
            "--guided starts episodes along a route, so --restart-share must be above 0", "guided"
        )


def with_guided_defaults(given: Settings, plain: Game[Settings]) -> Settings:
    """Resolve `auto` so that the agent can follow any route: with every button, and a view of its place."""
    if given.action_set.lower() == "auto":
        present = reduce(or_, plain.actions)
        lacking = [button for button in (A, B, UP, DOWN, LEFT, RIGHT) if not button & present]
        given = replace(given, action_set=with_actions(plain.settings.action_set, lacking))
    if given.observation_type == "auto" and plain.settings.observation_type == "tiles":
        given = replace(given, observation_type="tiles_place")
    return given
