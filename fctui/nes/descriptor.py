"""The NES trainer's descriptor. It imports neither NumPy nor torch."""

from dataclasses import dataclass
from pathlib import Path

from fctui.core.control.evaluation import outcome_counts
from fctui.core.runs.labels import Terms
from fctui.core.trainers.descriptor import Command, Tool, Trainer, options
from fctui.core.trainers.lazy import lazy
from fctui.core.trainers.settings import Values, fields_of, setting
from fctui.nes.checkpoints.names import CHECKPOINTS
from fctui.nes.resources import estimate_needs
from fctui.nes.settings import PRESETS, EnvSettings, Settings

CONTINUES = 8


@dataclass(frozen=True)
class _PlayOptions:
    save: str | None = setting(
        None,
        "Play one life from the level's start, and save it as FILE.play for `fctui train --restart-points`.",
        "",
        suffixes=(".play",),
    )
    force: bool = setting(False, "Replace the file of --save if it exists.", "")
    frame_skip: int = setting(
        4,
        "With --save, buttons change every N frames, as in the run that will use it. Default: 4.",
        "",
        at_least=1,
    )
    title: str | None = setting(None, "The window's title.", "")


@dataclass(frozen=True)
class _WholeGameOptions:
    whole_game: bool = setting(
        False, "Play from power-on, with a campaign's agents or one network, or show a search's route.", ""
    )
    continues: int = setting(
        CONTINUES, f"With --whole-game, the most continues to use. Default: {CONTINUES}.", ""
    )


_EVAL_OPTIONS = options(Settings, *fields_of(EnvSettings), "seed", "device")
_COMMANDS = {
    "eval": Command(_EVAL_OPTIONS, "fctui.nes.commands:prepare_eval"),
    "replay": Command(
        _EVAL_OPTIONS + options(Settings, "algo") + options(_WholeGameOptions),
        "fctui.nes.commands:prepare_replay",
    ),
    "play": Command(
        options(EnvSettings, "rom", "level", "game", "emulator", "timing") + options(_PlayOptions),
        "fctui.nes.commands:prepare_play",
    ),
}


def _describe(result: Values) -> list[tuple[str, str]]:
    ending, levels = Terms().label(result["deterministic_outcome"]), result["by_level"]
    return [
        ("Checkpoint", "{checkpoint}, step {timesteps:,}".format(**result)),
        ("Played", "{episodes} episodes of {game} on {emulator}".format(**result)),
        ("Clear rate", _clear_rate(result)),
        ("Furthest x", "{mean_max_x:.0f} on average".format(**result)),
        ("Endings", outcome_counts(result["outcomes"])),
        ("Deterministic", f"{ending}, furthest x {result['deterministic_max_x']}"),
        *(
            (f"Level {level}", _level_row(own))
            for level, own in levels.items()
            if "," in str(result["level"])
        ),
    ]


def _clear_rate(scores: Values, width: int = 0) -> str:
    low, high = scores["clear_rate_interval"]
    return f"{scores['clear_rate']:{width}.0%} (95% interval {low:{width}.0%} to {high:{width}.0%})"


def _level_row(scores: Values) -> str:
    return "{}, {clears} of {episodes}, furthest x {mean_max_x:.0f}".format(_clear_rate(scores, 4), **scores)


def _find_files(setting: str) -> list[tuple[Path, str]]:
    from fctui.nes.roms.discovery import describe_roms

    return describe_roms() if setting == "rom" else []


TRAINER = Trainer(
    name="nes",
    title="NES",
    command=("train",),
    settings=Settings,
    presets=PRESETS,
    demo_preset="demo",
    common_settings=("rom", "level", "guided", "total_timesteps", "stop_at_clear_rate", "init_from"),
    prepare=lazy("fctui.nes.run_checks:prepare_run"),
    set_up=lazy("fctui.nes.maker.first_run:make_profile"),
    translate_config=lazy("fctui.nes.compat.toolkit:translate_config"),
    settings_to_fork=lazy("fctui.nes.compat.toolkit:settings_to_fork"),
    find_files=_find_files,
    reread={"game": "profile_path"},
    axis="x",
    bucket_size=32,
    good_outcomes=("clear", "survived"),
    success_label="clear",
    train="fctui.nes.learn.start:train",
    evaluate="fctui.nes.learn.evaluation:evaluate_checkpoint",
    player="fctui.nes.player.player:NesPlayer",
    open_checkpoint="fctui.nes.checkpoints.format:open_checkpoint",
    commands=_COMMANDS,
    describe=_describe,
    scores={"clear_rate": "Clear rate (%)", "mean_max_x": "Furthest x"},
    reported_settings=("guided", "given_route"),
    level_map="fctui.nes.player.level_image:draw_level",
    checkpoints=CHECKPOINTS.listed,
    replays=(".play", ".fm2"),
    practises=True,
    solve_hotspot="fctui.nes.solve.hotspot:solve_hotspot",
    diagnose="fctui.nes.diagnosis.causes:diagnose",
    paths="fctui.nes.diagnosis.paths:trace_paths",
    needs=estimate_needs,
    tools=(
        Tool(
            "g",
            "new game",
            "Make a profile for a game that has none",
            "fctui.screens.nes.profile_maker:ProfileMakerScreen",
        ),
    ),
    curves={
        "eval/clear_rate": "Evaluated clear rate",
        "train/entropy_loss": "Entropy loss",
        "train/value_loss": "Value loss",
        "train/approx_kl": "KL per update",
        "train/explained_variance": "Explained variance",
        "train/learning_rate": "Learning rate",
    },
)
