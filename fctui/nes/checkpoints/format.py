"""Reads NES checkpoints without torch. Each is an SB3 zip with one more member, `fctui.json`."""

import hashlib
import os
import zipfile
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from fctui.core.base.errors import InputError, NewerFormatError, cause_of
from fctui.core.base.files import MAX_TEXT_BYTES, open_file, parse_json, read_json
from fctui.core.base.limits import Count
from fctui.core.base.text import counted
from fctui.core.runs.checkpoints import find_checkpoint
from fctui.core.runs.folder import FORMAT, Config, Run, with_moved_copies
from fctui.core.trainers.settings import Values, build, fields_of, parse_values
from fctui.core.trainers.trusted_flags import require_flags, without_outputs
from fctui.nes.actions import button_names, parse_action_set, with_actions
from fctui.nes.blueprints import Blueprint
from fctui.nes.checkpoints.names import CHECKPOINTS
from fctui.nes.compat.sb3_settings import game_of_zip, read_sb3_data
from fctui.nes.compat.toolkit import zip_of_run
from fctui.nes.emulators.nes_py import AlignedNesPyConsoles
from fctui.nes.env.game_setup import Game, profile_of_run, set_up
from fctui.nes.recordings import Recording
from fctui.nes.roms import zips
from fctui.nes.roms.discovery import find_rom, same_rom
from fctui.nes.settings import EnvSettings, Settings

CARD_NAME = "fctui.json"
MAX_BYTES = 2 << 30
"""The size limit of a checkpoint, packed or unpacked."""
MAX_RATIO, _ANY_RATIO_BYTES = 20, 64 << 20
"""The limit of unpacked to packed size, past the first 64 MiB. Weights hardly compress at all."""
MAX_DATA_BYTES = 128 << 20
"""The size limit of SB3's `data`, which holds the last observations as long strings."""
LAYOUTS = {"observation": 1, "action_set": 1, "reward_profile": 1}
"""The versions of what a setting such as `tiles` or `platformer` means."""
_NOT_INHERITED = {"threads": None, "device": "auto", "restart_points": None}
_TASK_SETTINGS = fields_of(EnvSettings).keys() - {"rom", "plugin", "threads", "vec_env"}
_DEFAULTS = {name: field.default for name, field in fields_of(EnvSettings).items()}


class Scores(msgspec.Struct, kw_only=True):
    """The result of an evaluation: sampled episodes from the level's start, and one deterministic episode."""

    episodes: int
    clear_rate: float
    mean_max_x: float
    mean_reward: float
    mean_steps: float
    outcomes: dict[str, int]
    levels: dict[str, float]
    """The clear rate of each level."""
    deterministic_outcome: str
    deterministic_max_x: int

    @property
    def rank(self) -> tuple[float, ...]:
        """The sort key: clear rate, furthest x, speed. After a clear x varies by chance, so round it."""
        shows_a_clear = self.deterministic_outcome == "clear"
        reach = self.mean_max_x // 16 if self.clear_rate else self.mean_max_x
        return self.clear_rate, reach, shows_a_clear, -self.mean_steps

    def __str__(self) -> str:
        sample = counted(self.episodes, "episode")
        return f"clear rate {self.clear_rate:.0%}, mean furthest x {self.mean_max_x:.0f} ({sample})"


class _Versions(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    layouts: dict[str, int] = msgspec.field(default_factory=LAYOUTS.copy)


class Card(_Versions, kw_only=True):
    """A checkpoint's metadata, `fctui.json`: all that a replay or a resume needs beside the tensors."""

    run_id: str
    timesteps: Count
    updates: Count
    rom_sha1: str
    settings: dict[str, Any]
    return_moments: tuple[float, float, float]
    """Count, mean and variance of the discounted return, by which rewards are scaled."""
    blueprint: Blueprint | None = None
    """None for a zip that we did not save, whose network is worked out from its tensors."""
    profile: str | None = None
    """The text of the user's game profile."""
    scores: Scores | None = None
    held_out: Scores | None = None
    """For a best checkpoint: its scores on other episodes than those that chose it."""
    plugin_sha1: str | None = None
    window_metric: tuple[str, float] | None = None
    """For a best checkpoint that was ranked by training episodes: the rule, and its value."""
    misses: Count = 0
    """Windows or evaluations since the last gain, for --best-patience."""
    window: tuple[float | None, list[float]] | None = None
    """The mean of the best window of training episodes, and the values of the one that is being filled."""


class BestRecord(msgspec.Struct, kw_only=True):
    """`best_agent.json`: the scores and the recorded episodes of the best checkpoint."""

    timesteps: int
    clear_rate: float
    mean_max_x: float
    best_metric: float
    """The value of --best-metric-key, or else the mean furthest x."""
    mode: str = "mean"
    scores: Scores
    checkpoint_sha1: str
    recording: Recording
    """The deterministic episode of the checkpoint with that hash."""
    typical: list[Recording] = []
    """For each level, the median one of the sampled episodes that `scores` counts."""


@dataclass(frozen=True)
class Checkpoint:
    """An opened checkpoint. It is held in memory, as training may replace the file at any moment."""

    path: Path
    data: bytes
    card: Card
    sb3_data: dict[str, Any] | None = None
    """The JSON of a zip that we did not save. Its pickled values are never read."""
    task_changed: bool = False
    """Whether `card` was given the run's present task, which differs from the one that it was saved with."""

    @cached_property
    def sha1(self) -> str:
        return hashlib.sha1(self.data).hexdigest()

    def game(
        self, overrides: Values | None = None, *, for_policy: bool = True, for_fork: bool = False
    ) -> Game[Settings]:
        """Set up the game as it was trained, with `overrides`.

        Only `for_policy` keeps its plugin. Only `for_fork` allows more actions or inputs, or other teachers.
        """
        fields, given = fields_of(Settings), parse_values(Settings, overrides or {})
        stored = parse_values(Settings, self.card.settings)
        if for_policy:
            given = (
                require_flags(self.card.run_id, without_outputs(fields), stored, self.path.name, given)
                | given
            )
        for name in [name for name in given if fields[name].is_fixed_in_a_run and name != "init_from"]:
            if given[name] == "auto":
                del given[name]
            elif self.sb3_data is not None:
                if fields[name].group == "Network" and given[name] != stored.get(name):
                    raise InputError(
                        f"{self.path.name} brings its own network; leave out {fields[name].flag}", name
                    )
            elif name == "action_set" and for_fork:
                self._check_actions_kept(given[name])
            elif for_fork and (
                name == "teachers" or (name == "observation_type" and self.can_gain_inputs(given[name]))
            ):
                continue
            elif given[name] != stored.get(name):
                trained, wanted = (
                    fields[name].text(value) or "none" for value in (stored.get(name), given[name])
                )
                raise InputError(f"{fields[name].flag} is {trained} in {self.path.name}, not {wanted}", name)
        portable = {name: value for name, value in stored.items() if not fields[name].flag_only}
        if self.sb3_data is not None:
            return game_of_zip(portable | _NOT_INHERITED | given, self.sb3_data, self.path.name)
        settings = build(Settings, portable | _NOT_INHERITED | given)
        sha1 = self.card.rom_sha1
        rom = same_rom(sha1, given["rom"]) if given.get("rom") else find_rom(sha1, settings.rom)
        gone = settings.game == stored.get("game") and not Path(settings.game or "").is_file()
        trained_natively = stored.get("emulator") in ("native", AlignedNesPyConsoles.name)
        if settings.emulator == "nes-py" and trained_natively and not AlignedNesPyConsoles.obstacle(rom):
            settings = replace(settings, emulator=AlignedNesPyConsoles.name)
        kept = profile_of_run(settings, rom, self.card.profile) if gone or not given.get("game") else None
        return set_up(settings, rom, kept)

    @property
    def action_set(self) -> str:
        return str(self.card.settings.get("action_set", ""))

    def can_gain_inputs(self, observation_type: str) -> bool:
        return observation_type == wider_observation(self.card.settings)

    def _check_actions_kept(self, wanted: str) -> None:
        if lost := sorted(set(parse_action_set(self.action_set)) - set(parse_action_set(wanted))):
            both = with_actions(self.action_set, parse_action_set(wanted))
            raise InputError(
                f"--action-set lacks {', '.join(map(button_names, lost))}, and a fork can only add to the"
                f' actions of {self.path.name}: give "{both}"',
                "action_set",
            )

    def record(self) -> BestRecord | None:
        """Return the `.json` record beside the zip, if it belongs to this file and task."""
        try:
            record = read_json(self.path.with_suffix(".json"), BestRecord)
            for recording in (record.recording, *record.typical):
                recording.check()
        except InputError:
            return None
        return record if record.checkpoint_sha1 == self.sha1 and not self.task_changed else None


def wider_observation(settings: Values) -> str | None:
    """Return the observation that a fork may change to, as it begins with the one in these settings."""
    has_other_readers = any(settings.get(name) for name in ("plugin", "rnd", "icm"))
    return "tiles_place" if settings.get("observation_type") == "tiles" and not has_other_readers else None


def open_checkpoint(path: Path) -> Checkpoint:
    """Read and check one of our zips, or one that SB3 saved. Nothing is unpickled."""
    try:
        with open_file(path) as file:
            if (size := os.fstat(file.fileno()).st_size) > MAX_BYTES:
                raise InputError(f"{path} is over the limit of {MAX_BYTES >> 30} GiB for a checkpoint")
            with zips.open_zip(file) as archive:
                check_unpacked_size(archive, size, path)
                ours = CARD_NAME in archive.namelist()
                name, limit = (CARD_NAME, MAX_TEXT_BYTES) if ours else ("data", MAX_DATA_BYTES)
                text = optional_member(archive, path, name, limit)
                for member in archive.infolist():
                    zips.read_member(archive, member)  # for its checksum
            file.seek(0)
            data = file.read(size)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read the checkpoint {cause_of(error)}") from None
    except (*zips.ERRORS, zips.TooManyMembersError, RuntimeError) as error:
        raise InputError(f"{path} is damaged, or is no checkpoint: {error}") from None
    if not ours:
        sb3_data, timesteps, settings = read_sb3_data(path, text)
        card = Card(
            run_id="",
            timesteps=timesteps,
            updates=0,
            rom_sha1="",
            settings=settings,
            return_moments=(0, 0, 1),
        )
        return Checkpoint(path, data, card, sb3_data)
    versions = parse_json(text, _Versions, path)
    if versions.format > FORMAT or versions.layouts != LAYOUTS:
        raise NewerFormatError(path)
    card = parse_json(text, Card, path)
    card.settings = with_moved_copies(card.settings, path)
    return Checkpoint(path, data, card)


def check_unpacked_size(archive: zipfile.ZipFile, packed: int, source: object) -> int:
    """Return the unpacked size of a zip. Raise InputError if it is past the limits."""
    if (unpacked := sum(member.file_size for member in archive.infolist())) > MAX_BYTES:
        raise InputError(f"{source} unpacks past the limit of {MAX_BYTES >> 30} GiB for a checkpoint")
    if unpacked > _ANY_RATIO_BYTES + MAX_RATIO * packed:
        raise InputError(f"{source} unpacks past the limit of {MAX_RATIO} times its size")
    return unpacked


def optional_member(archive: zipfile.ZipFile, path: Path, name: str, limit: int) -> bytes:
    """Read a member of a checkpoint's zip that may be `limit` bytes long. Empty if it is missing."""
    if name not in archive.namelist():
        return b""
    if archive.getinfo(name).file_size > limit:
        raise InputError(f"{name} in {path} is over the limit of {limit >> 20} MiB")
    return zips.read_member(archive, archive.getinfo(name))


def checkpoint_of(target: Path, *, latest: bool = False) -> Checkpoint:
    """Open a zip, or a run's best or latest checkpoint. A run's checkpoint gets the run's present task."""
    run = Run(target if target.is_dir() else target.parent)
    if not target.is_dir() and not (latest and run.exists):
        checkpoint = open_checkpoint(target)
        if target.name == CHECKPOINTS.best and checkpoint.sb3_data is None:
            with suppress(InputError):  # it need not be in a run
                return _with_task_of(run.config(), checkpoint)
        return checkpoint
    if run.config().is_foreign:
        return open_checkpoint(zip_of_run(run.path, latest=latest))
    which = "latest" if latest else "best"
    return _with_task_of(run.config(), find_checkpoint(CHECKPOINTS.listed, run.path, which, open_checkpoint))


def _with_task_of(config: Config, checkpoint: Checkpoint) -> Checkpoint:
    """Give a checkpoint its run's present level, profile and episode rules, which a resume may change."""
    card, profile = checkpoint.card, config.facts.get("profile")
    task = {name: value for name, value in config.settings.items() if name in _TASK_SETTINGS}
    trained_with = _DEFAULTS | card.settings  # a card lacks the settings that were added later
    if card.run_id != config.id or (task.items() <= trained_with.items() and profile == card.profile):
        return checkpoint
    card = msgspec.structs.replace(card, settings=card.settings | task, profile=profile)
    return replace(checkpoint, card=card, task_changed=True)
