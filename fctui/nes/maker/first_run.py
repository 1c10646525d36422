"""Making and saving a game's profile before the game's first run."""

import os
from collections.abc import Callable
from itertools import chain, count
from pathlib import Path

from fctui.core.base.errors import InputError
from fctui.core.trainers.settings import Values
from fctui.nes.emulators.native import NativeConsoles
from fctui.nes.games.catalogue import PROFILE_FOLDER, profile_for
from fctui.nes.roms.ines import Rom, load_rom

# With any of these, the user or an earlier run has already decided what an episode is.
_DECIDING = ("game", "init_from", "teachers", "restart_points", "plugin", "disable_auto_start", "whole_game")


def needs_profile(values: Values) -> bool:
    """Return whether a new run with these settings gets a profile made for it."""
    if any(map(values.get, _DECIDING)) or values.get("emulator", "auto") not in ("auto", "native"):
        return False
    rom = load_rom(values.get("rom"))
    return profile_for(rom.sha1) is None and NativeConsoles.obstacle(rom) is None


def notes_before_making(rom: Rom) -> tuple[str, ...]:
    return (*rom.notes, f"{rom.path.name} has no game profile yet, so one is made first, in a few seconds")


def make_profile(values: Values, runs_dir: Path, say: Callable[[str], None]) -> Values:
    """Make a profile if the run needs one, and return the settings that choose it. No file is replaced."""
    if not needs_profile(values):
        return {}
    from fctui.nes.maker.draft import DraftEditor  # most runs have a profile, and need not import the maker

    rom = load_rom(values.get("rom"))
    say(f"{rom.path.name} has no game profile, so one is being made. Looking for the way into play…")
    editor = DraftEditor(rom)
    trial = editor.make(lambda line: say(f"{line}…"))
    if meanwhile := profile_for(rom.sha1):  # another run of the same game was quicker
        return {"game": str(meanwhile.path)}
    try:
        editor.save(path := _unused(editor.usual_path), trial.verdicts)
    except InputError:  # the current folder may be read-only
        editor.save(path := _unused(runs_dir / f".{PROFILE_FOLDER}" / editor.usual_path.name), trial.verdicts)
    random, constant = trial.random, trial.best_constant
    say(f"The goal is {editor.goal}.")
    say(f"Random play reaches {random.mean_max_pos:.0f}, and {constant.player} {constant.mean_max_pos:.0f}.")
    for verdict in trial.verdicts:
        say(str(verdict))
    say(f"Saved {path}. To change it, edit it, or press g in the cockpit's list of runs.")
    return {"game": str(path.absolute())}


def _unused(path: Path) -> Path:
    paths = chain([path], (path.with_stem(f"{path.stem}-{number}") for number in count(2)))
    return next(path for path in paths if not os.path.lexists(path))
