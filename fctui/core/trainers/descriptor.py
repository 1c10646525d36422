"""The descriptor of a trainer: all that the cockpit and the commands know without importing torch."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, cast

from fctui.core.base.errors import InputError, hint
from fctui.core.trainers import trusted_flags
from fctui.core.trainers.checkpoint_names import CheckpointFile
from fctui.core.trainers.resources import Needs, usual_needs
from fctui.core.trainers.settings import Field, Values, fields_of, parse_values


@dataclass(frozen=True)
class Preset:
    """A named, partial set of settings."""

    about: str
    values: Values


@dataclass(frozen=True)
class Prepared:
    """Settings that passed every check, with each `auto` resolved."""

    settings: Values
    subject: str
    """What is being learnt, in a few words, such as the game and level."""
    facts: Values = field(default_factory=dict)
    """What else `run_config.json` should record, such as the ROM's hash."""
    notes: tuple[str, ...] = ()
    first_step: int = 0
    """Where a new run begins to count: above 0 if it continues from another run's checkpoint."""
    inputs: tuple[Path, ...] = ()
    """Files besides `init_from` that a new run starts from. It gets copies, which `Run.own_copy` finds."""
    files: Mapping[str, Path] = field(default_factory=dict)
    """Files to copy into a new run's folder, by their path there, such as `plays/a.play`."""
    former: Values = field(default_factory=dict)
    """What an earlier fctui chose for the `auto` settings, so that the same command resumes its runs."""


@dataclass(frozen=True)
class Tool:
    """A screen of a trainer's own, opened from the first screen."""

    key: str
    title: str
    about: str
    screen: str
    """Import string of a screen that takes the runs directory. Its result, if any, fills a launch form."""


@dataclass(frozen=True)
class Command:
    """What a trainer adds to `fctui eval`, `replay`, `play` or `match`."""

    options: Sequence[Field] = ()
    """Its own flags. Those that the user gives reach `evaluate` or the player as `options`."""
    prepare: str = ""
    """Import string of a function that checks and completes a `core.control.targets.Invocation`."""
    spellings: Mapping[str, str] = field(default_factory=dict)
    """A second flag for an option, by the option's name."""


def options(model: type[Any], *names: str) -> list[Field]:
    """Return the named fields of a settings dataclass, or all of them, for `Command.options`."""
    fields = fields_of(model)
    return [fields[name] for name in names or fields]


@dataclass(frozen=True)
class Trainer:
    """A trainer's descriptor, found through the `fctui.trainers` entry points.

    Its settings include `total_timesteps`, `seed` and `init_from`: the checkpoint that a fork starts
    from, whose steps count towards the total. In a session, `init_from` names the run's own copy of it.
    """

    name: str
    title: str
    command: tuple[str, ...]
    """The words after `fctui` in its training command."""
    settings: type[Any]
    presets: Mapping[str, Preset]
    prepare: Callable[[Values, Values | None], Prepared]
    """Checks typed settings, given the facts of the run they would resume. Must not import torch."""
    axis: str
    """The name of a position, such as `x`."""
    bucket_size: int
    good_outcomes: tuple[str, ...]
    """Every other outcome is a failure, and counts towards hotspots."""
    train: str
    """Import string of `train(session)`."""
    evaluate: str
    """Import string of `evaluate(target, episodes, options)`, for a run folder or a checkpoint.

    It returns JSON values by name, among them `summary`, a line for people.
    """
    player: str
    """Import string of a `core.trainers.replay_protocol.Player` that takes a `Replay`."""
    checkpoints: Callable[[Path], list[CheckpointFile]] = lambda _: []
    """Lists a run folder's checkpoints: the best one, then the newest first. Must not import torch."""
    open_checkpoint: str = ""
    """Import string of `open(path)`, which raises InputError for a damaged file, so `latest` can skip it."""
    commands: Mapping[str, Command] = field(default_factory=dict)
    """Its additions to `eval`, `replay`, `play` and `match`, by those names.

    For `match`, `prepare` finds the players' names in `options["players"]`.
    """
    describe: Callable[[Values], list[tuple[str, str]]] | None = None
    """Turns a result of `evaluate` into labelled lines for `fctui eval`, which else prints the summary."""
    scores: Mapping[str, str] = field(default_factory=dict)
    """The titles of the numbers of `evaluate` that `runs table` shows, by key. Empty: it shows them all.

    The first ranks the rows, highest first. A title that ends in `(%)` is of a share from 0 to 1.
    """
    reported_settings: tuple[str, ...] = ()
    """Settings and other traits that tables and legends name when on, even if all their runs share them."""
    recognises: Callable[[Path], bool] = lambda _: False
    """Whether a file or folder that is no run of ours is this trainer's, where its ending does not tell."""
    replays: tuple[str, ...] = ()
    """The endings of other files that `fctui replay` takes, such as recorded inputs."""
    outcome_labels: Mapping[str, str] = field(default_factory=dict)
    """Plain words for stored outcomes. The cockpit gives the failures their colours in this order."""
    success_label: str = ""
    """What the good outcomes are called together, as in "94% decisive"."""
    curves: Mapping[str, str] = field(default_factory=dict)
    """The scalars of `metrics.jsonl` that are most worth a chart, with their titles."""
    match: str | None = None
    """Import string of `match(checkpoints, games, options)`, which returns as `evaluate` does."""
    level_map: str | None = None
    """Import string of `draw(run, level)`, which returns a `core.analysis.level_map.LevelMap`."""
    gallery: str = ""
    """The title of a replay that shows how something changed over a run, if its player has one."""
    practises: bool = False
    """Whether a running job can be told to practise a hotspot."""
    solve_hotspot: str = ""
    """Import string of `solve(run, place)`, which returns a `core.control.hotspot_search.HotspotAnswer`."""
    diagnose: str = ""
    """Import string of `diagnose(run, symptom)`, which returns a `diagnosis_protocol.Diagnosis`."""
    paths: str = ""
    """Import string of `trace(run, place)`, which returns the `diagnosis_protocol.Paths` for the map."""
    learns: bool = True
    """False for a search: it has routes in place of checkpoints, and its episodes are not recorded."""
    needs: Callable[[Values], Needs] = usual_needs
    """Estimates the cores, memory and GPUs of a run from its prepared settings."""
    follower: str = ""
    """Import string of what a rank other than 0 runs, given torchrun's variables, if `needs` has ranks."""
    goal: str = "progress"
    """What a sweep maximises by default: `progress`, `success`, or a scalar's name."""
    tools: tuple[Tool, ...] = ()
    set_up: Callable[[Values, Path, Callable[[str], None]], Values] = lambda *_: {}
    """Does slow work that a new run needs first, such as making a profile, and returns settings to add.

    It takes checked settings, the runs directory, and a function that shows a line to the user.
    """
    missing: Callable[[], str] = lambda: ""
    """What has to be installed before it can train, and how; empty if nothing."""
    read_config: Callable[[Path], tuple[Values, list[str]] | None] = lambda _: None
    """Settings and notes from a config file in a format of its own; None for any other file."""
    find_files: Callable[[str], list[tuple[Path, str]]] = lambda _: []
    """Files worth offering for a path setting, each with a description."""
    translate_config: Callable[[Values], Values] = lambda stored: stored
    """Converts the config file of a program that this trainer replaces. Returns any other unchanged."""
    settings_to_fork: Callable[[Path], Values] = lambda _: {}
    """The settings of a new run that continues from a folder written by that program."""
    reread: Mapping[str, str] = field(default_factory=dict)
    """Maps a setting to the stored fact that is dropped when a resume gives that setting again."""
    demo_preset: str | None = None
    common_settings: tuple[str, ...] = ()
    """What a launch form shows first, with the rest folded away. Empty: it shows everything."""

    @cached_property
    def fields(self) -> dict[str, Field]:
        return fields_of(self.settings)

    def without_flag_only(self, values: Values) -> Values:
        return {name: value for name, value in values.items() if not self.fields[name].flag_only}

    def reusable_settings(self, run_id: str, stored: Values) -> Values:
        """Parse a run's settings for a new run: without its output files, or a plugin of someone else's."""
        own = trusted_flags.own_flags(run_id, trusted_flags.without_outputs(self.fields), stored)
        return self.without_flag_only(parse_values(self.settings, stored)) | own

    def with_preset(self, preset: str | None, values: Mapping[str, object]) -> Values:
        """Return a preset's settings overridden by `values`, all parsed."""
        name = (preset or "").strip().lower()
        if name and name not in self.presets:
            raise InputError(f"--preset has no choice {preset!r}; {hint(name, self.presets)}", "preset")
        base = self.presets[name].values if name else {}
        return parse_values(self.settings, base) | parse_values(self.settings, values)

    def command_line(self, values: Mapping[str, object], preset: str | None = None, name: str = "") -> str:
        """Return the shell command that starts the same run as a launch form."""
        words = ["fctui", *self.command, *(["--preset", preset] if preset else [])]
        for key, value in parse_values(self.settings, values).items():
            # Even a default is spelt out, as it overrides what a resumed run or a checkpoint brings.
            words += self.fields[key].arguments(value)
        return shlex.join([*words, *(["--name", name] if name else ["--new"])])


@cache
def _entry_points() -> dict[str, Any]:
    from importlib.metadata import entry_points  # 30 ms that the cockpit's first screen does not wait for

    return {point.name: point for point in entry_points(group="fctui.trainers")}


def trainers() -> dict[str, Trainer]:
    """Return the installed trainers by name, those with a demo first."""
    installed = sorted(map(trainer_named, _entry_points()), key=lambda trainer: trainer.demo_preset is None)
    return {trainer.name: trainer for trainer in installed}


def trainer_named(name: str) -> Trainer:
    """Load one installed trainer's descriptor."""
    if name not in (points := _entry_points()):
        raise InputError(f"the trainer {name!r} is not installed; there is {', '.join(points)}")
    return cast(Trainer, points[name].load())
