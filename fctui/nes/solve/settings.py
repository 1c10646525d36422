"""Every setting of a search."""

from dataclasses import dataclass

from fctui.core.runs.folder import NO_STEP_LIMIT
from fctui.core.trainers.descriptor import Preset
from fctui.core.trainers.settings import setting
from fctui.nes.settings import PROFILES

# fmt: off


@dataclass(frozen=True, kw_only=True)
class SolveSettings:
    rom: str | None = setting(
        None, "An iNES file, plain or in a zip or gz. Unset or sprout: the built-in game.", "Game",
        suffixes=(".nes", ".zip", ".nes.gz"))
    level: str | None = setting(
        None, "The level to solve, such as 4-2, or several: 1-1,1-2 or 1-* or all. Unset: the first.", "Game")
    whole_game: bool = setting(
        False, "Find one route from power-on to the game's ending.", "Game", change="fixed")
    warps: bool = setting(
        False, "Let a route take a warp.", "Game", change="fixed")
    game: str | None = setting(
        None, "The game profile: a built-in one or a TOML file. Unset: found by the ROM's hash.", "Game",
        change="fixed", suggestions=PROFILES)
    timing: str = setting(
        "auto", "The console's video timing. auto: pal for a European dump, else ntsc.", "Game",
        change="fixed", choices=("auto", "ntsc", "pal"))

    seed: int = setting(
        0, "Seeds the search.", "Search", change="fixed", at_most=2**32 - 1)
    frame_skip: int = setting(
        4, "Frames in one step. Buttons change only between steps.", "Search",
        change="fixed", at_least=1, at_most=240)
    patience: int = setting(
        500_000, "Steps without getting further after which a level is given up.", "Search",
        change="live", at_least=2)
    shorten: bool = setting(
        True, "Shorten and smooth the routes, once every level has been searched.", "Search")
    total_timesteps: int = setting(
        NO_STEP_LIMIT, "Steps to search for in total, including resumes.", "Search",
        change="live", at_least=1)

    threads: int | None = setting(
        None, "Threads for the emulator. Unset: the CPUs that this process may use.", "Machine",
        at_least=1, at_most=1024)
    memory_budget: int = setting(
        512, "MiB of snapshots to keep. Past that, the least promising ones are dropped.", "Machine",
        at_least=1, at_most=4096)


# fmt: on

PRESETS = {
    "all-levels": Preset("A route through each level, from its own start", {"level": "all"}),
    "whole-game": Preset("One route from power-on to the ending", {"whole_game": True}),
}
