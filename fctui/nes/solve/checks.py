"""Checks the settings of a search, and sets up its game."""

import dataclasses

from fctui.core.base.errors import InputError
from fctui.core.runs.folder import Config
from fctui.core.trainers.descriptor import Prepared
from fctui.core.trainers.settings import Values, build
from fctui.nes.emulators import BACK_ENDS
from fctui.nes.env.game_setup import Game, profile_of_run, set_up
from fctui.nes.env.startup import find_start
from fctui.nes.games.catalogue import built_in_profiles
from fctui.nes.maker.first_run import needs_profile, notes_before_making
from fctui.nes.roms.ines import load_rom
from fctui.nes.run_checks import game_facts, rom_to_resume
from fctui.nes.search.whole_game import check_whole_game
from fctui.nes.settings import EnvSettings
from fctui.nes.solve.settings import SolveSettings

_OF_THE_GAME = ("rom", "level", "game", "timing", "frame_skip", "threads")


def prepare_search(values: Values, previous_facts: Values | None) -> Prepared:
    """Check the settings of a new or resumed search, and resolve them. A resume has `previous_facts`."""
    settings = build(SolveSettings, values)
    if settings.whole_game and settings.level:
        raise InputError("--whole-game starts at power-on; leave out --level", "level")
    game = _game(settings, previous_facts)
    profile = game.profile
    if settings.whole_game:
        check_whole_game(game)
    else:
        find_start(game, game.levels[0])
    resolved = dataclasses.asdict(settings) | {name: getattr(game.settings, name) for name in _OF_THE_GAME}
    facts, notes = game_facts(game), game.notes
    if profile.text:
        facts["profile"] = profile.text
    elif previous_facts is None and needs_profile(values):
        notes = notes_before_making(game.rom)
    elif not profile.dumps:  # the built-in profiles have dumps, and no text
        notes = (
            *game.rom.notes,
            f"{game.rom.path.name} has no game profile, so the search can only look for new screens;"
            " make one with `fctui profile make`",
        )
    if settings.whole_game:
        # A run that names neither a level nor a profile could be taken for one that had no profile.
        built_in = next((name for name, each in built_in_profiles().items() if each is profile), None)
        resolved |= {"level": None, "game": resolved["game"] or built_in}
        return Prepared(resolved, f"{profile.name} whole game", facts, notes)
    return Prepared(resolved, game.title, facts, notes)


def game_of_search(config: Config, **changes: object) -> Game[EnvSettings]:
    """Set up a search's game with its stored copy of the profile. The ROM is found by its hash."""
    return _game(build(SolveSettings, config.settings | changes), config.facts)


def _game(settings: SolveSettings, facts: Values | None) -> Game[EnvSettings]:
    given = {name: getattr(settings, name) for name in _OF_THE_GAME}
    of_game = EnvSettings(**given, observation_type="ram", emulator="native")
    if facts is None:
        rom, profile = load_rom(settings.rom), None
    else:
        rom = rom_to_resume(settings.rom, facts)
        profile = profile_of_run(of_game, rom, facts.get("profile"))
    if obstacle := BACK_ENDS["native"].obstacle(rom):
        raise InputError(
            f"cannot search {rom.path.name}: it takes the native emulator, and {obstacle}", "rom"
        )
    return set_up(of_game, rom, profile)
