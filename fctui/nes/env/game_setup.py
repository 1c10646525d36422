"""Turns settings into a `Game`: loads ROM and profile, checks the settings and resolves each `auto`."""

import dataclasses
import fnmatch
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

from fctui.core.base.errors import InputError, hint
from fctui.core.base.files import typed_path
from fctui.core.base.machine import usable_cpus
from fctui.core.runs.folder import Config
from fctui.core.trainers.settings import build
from fctui.nes.actions import parse_action_set
from fctui.nes.emulators import BACK_ENDS, choose_emulator
from fctui.nes.emulators.consoles import SCREEN_HEIGHT, SCREEN_WIDTH, Consoles
from fctui.nes.env.observations import OBSERVATIONS
from fctui.nes.env.rules import reward_terms
from fctui.nes.games.catalogue import profile_for, profile_from_text, profile_named, trained_without_profile
from fctui.nes.games.profile import Profile, blank_profile
from fctui.nes.plugin import Plugin, check_plugin, load_plugin
from fctui.nes.roms.discovery import find_rom
from fctui.nes.roms.ines import BUILT_IN_ROM, Rom, load_rom
from fctui.nes.settings import EnvSettings, Settings

S = TypeVar("S", bound=EnvSettings)
S_co = TypeVar("S_co", bound=EnvSettings, covariant=True)


@dataclass(frozen=True)
class Game(Generic[S_co]):
    """A ROM, its profile, and checked settings with no `auto` left."""

    settings: S_co
    rom: Rom
    profile: Profile
    actions: tuple[int, ...]
    levels: tuple[str, ...]
    """The levels to play. If the profile lists none, there is one with the name ""."""
    reward_weights: dict[str, float]
    """The weight of each term of the reward profile, the game profile and the plugin."""
    notes: tuple[str, ...]

    @cached_property
    def plugin(self) -> Plugin:
        """The plugin's hooks. The first use runs the user's file."""
        return load_plugin(Path(self.settings.plugin)) if self.settings.plugin else Plugin()

    @property
    def title(self) -> str:
        levels = ",".join(self.levels) if len(self.levels) <= 3 else f"{len(self.levels)} levels"
        return f"{self.profile.name} {levels}".strip()

    @property
    def has_snapshots(self) -> bool:
        return BACK_ENDS[self.settings.emulator].has_snapshots

    @property
    def tracked(self) -> bool:
        """Whether its consoles must follow the camera and the player."""
        return self.profile.formulas.reads_tracker or self.settings.observation_type == "screen"

    def consoles(self, count: int, beside: Consoles | None = None) -> Consoles:
        threads = 1 if self.settings.vec_env == "dummy" else self.settings.threads or usable_cpus()
        return BACK_ENDS[self.settings.emulator](
            self.rom, count, threads, self.settings.timing, beside, self.tracked
        )

    def level_named(self, wanted: str) -> str:
        """Return the one level of the profile that `wanted` names, however it is spelt."""
        levels = _levels(wanted, self.profile)
        _check_selectable(levels, self.settings, self.profile)
        if len(levels) > 1:
            raise InputError(f"{wanted!r} names {len(levels)} levels, but an episode has one", "level")
        return levels[0]

    def with_levels(self, levels: tuple[str, ...]) -> "Game[S_co]":
        """Return this game with other `levels`. The settings stay, and the plugin is not run again."""
        game = dataclasses.replace(self, levels=levels)
        vars(game)["plugin"] = self.plugin
        return game

    def __deepcopy__(self, memo: object) -> "Game[S_co]":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the ROM and the profile's text, as compiled formulas and a plugin's hooks cannot be."""
        return _unpickled_game, (self.settings, self.rom, self.profile.text, self.levels)


def _unpickled_game(settings: S, rom: Rom, profile_text: str | None, levels: tuple[str, ...]) -> Game[S]:
    return set_up(settings, rom, profile_of_run(settings, rom, profile_text)).with_levels(levels)


def game_of_run(config: Config, **changes: object) -> Game[Settings]:
    """Set up a run's game with its stored copy of the profile. The ROM is found by its hash."""
    settings = build(Settings, config.settings | changes)
    rom = find_rom(str(config.facts.get("rom_sha1")), settings.rom)
    return set_up(settings, rom, profile_of_run(settings, rom, config.facts.get("profile")))


def profile_of_run(settings: EnvSettings, rom: Rom, kept_text: object) -> Profile | None:
    """Return the profile that a run was trained with, or None if `set_up` will find that one itself."""
    if isinstance(kept_text, str):
        return profile_from_text(kept_text, Path(settings.game or "profile.toml"))
    if settings.game is None and trained_without_profile(rom.sha1, settings.level):
        return blank_profile(rom.path.stem)
    return None


def set_up(settings: S, rom: Rom | None = None, profile: Profile | None = None) -> Game[S]:
    """Check the settings and build their game. An InputError names the setting at fault."""
    rom = rom or load_rom(settings.rom)
    profile = profile or (profile_named(settings.game) if settings.game else profile_for(rom.sha1))
    emulator, timing, emulator_notes = choose_emulator(settings.emulator, rom, settings.timing, profile)
    notes = [*rom.notes, *emulator_notes]
    if profile is None:
        profile = blank_profile(rom.path.stem)
        notes.append(
            f"{rom.path.name} has no game profile, so the agent is rewarded only for novelty. A profile would"
            " add real progress, deaths, clears and hotspots: make one with `fctui profile make`,"
            " or use another game's with --game"
        )
    elif profile.dumps and rom.sha1 not in profile.dumps:
        notes.append(f"{rom.path.name} is no known dump of {profile.name}, and borrows its profile")

    if profile.formulas.reads_tracker and not BACK_ENDS[emulator].has_tracker:
        raise InputError(
            f"the profile of {profile.name} reads the camera or the player from the screen, which {emulator}"
            " cannot do; use the native emulator",
            "emulator",
        )

    observation_type = settings.observation_type
    if observation_type == "auto":
        observation_type = "gray" if settings.resize else "tiles" if profile.tiles else "ram"
    observation = OBSERVATIONS[observation_type]
    for part in observation.parts:
        part.check(profile)
    if observation.view == "screen" and not BACK_ENDS[emulator].has_tracker:
        raise InputError(
            f"--observation-type screen needs the native emulator, not {emulator}", "observation_type"
        )
    if settings.resize and not observation.has_image:
        raise InputError(f"--resize is for pixels, but --observation-type is {observation_type}", "resize")
    if settings.resize and settings.resize[0] > SCREEN_HEIGHT:
        raise InputError(
            f"--resize can be at most {SCREEN_HEIGHT} {SCREEN_WIDTH}, the whole screen", "resize"
        )

    levels = _levels(settings.level, profile)
    _check_selectable(levels, settings, profile)
    plugin = typed_path(settings.plugin).absolute() if settings.plugin else None
    if plugin:
        check_plugin(plugin)

    resolved = dataclasses.replace(
        settings,
        rom=None if rom.path == BUILT_IN_ROM else str(rom.path),
        game=str(profile.path) if profile.path else settings.game,
        action_set=profile.actions if settings.action_set.lower() == "auto" else settings.action_set,
        level=",".join(levels) or None,
        plugin=str(plugin) if plugin else None,
        emulator=emulator,
        timing=timing,
        observation_type=observation_type,
        frame_stack=settings.frame_stack or observation.parts[0].default_stack,
    )
    actions = parse_action_set(resolved.action_set)
    return Game(resolved, rom, profile, actions, levels, _reward_weights(settings, profile), tuple(notes))


def _levels(wanted: str | None, profile: Profile) -> tuple[str, ...]:
    """Return the levels that --level names."""
    known = list(profile.levels)
    if wanted is None:
        return tuple(known[:1]) or ("",)
    if set(as_typed := wanted.split(",")) <= set(known):
        return tuple(dict.fromkeys(as_typed))
    chosen = []
    for word in filter(None, re.split(r"[\s,;]+", re.sub(r"\s*[-–—_.]\s*", "-", wanted.lower()))):
        if not (matches := fnmatch.filter(known, "*" if word == "all" else word)):
            has = f"its levels are {known[0]} to {known[-1]}" if known else "no profile selects its levels"
            raise InputError(f"--level {word}: {profile.name} has no such level; {has}", "level")
        chosen += matches
    return tuple(dict.fromkeys(chosen)) or _levels(None, profile)


def _check_selectable(levels: tuple[str, ...], settings: EnvSettings, profile: Profile) -> None:
    if settings.disable_auto_start and levels != _levels(None, profile):
        raise InputError("--level is selected by the start-up, which --disable-auto-start turns off", "level")


def _reward_weights(settings: EnvSettings, profile: Profile) -> dict[str, float]:
    """Return each term's weight. The game profile's terms apply only to the `progress` reward."""
    weights = dict.fromkeys(reward_terms(profile, settings.reward_profile), 1.0)
    if settings.reward_profile == "progress":
        weights |= profile.weights
    weights["plugin"] = 1.0
    for pair in filter(str.strip, re.split(r"[,;]", settings.reward_weights or "")):
        term, _, factor = (word.strip().lower() for word in pair.partition("="))
        if term not in weights:
            raise InputError(
                f"--reward-weights: {settings.reward_profile} has no term {term!r}; {hint(term, weights)}",
                "reward_weights",
            )
        if not re.fullmatch(r"[-+]?(\d{1,9}\.?\d*|\.\d+)(e[-+]?0?\d)?", factor):
            raise InputError(f"--reward-weights: {term} needs a number, as in {term}=0.5", "reward_weights")
        weights[term] = float(factor)
    return weights
