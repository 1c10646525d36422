"""Checks a training run's settings and fills in their defaults. No torch, so a form can call it."""

import dataclasses
import re
from contextlib import suppress
from pathlib import Path

from fctui.core.base.errors import InputError, hint
from fctui.core.base.files import check_writable, read_json, read_text, typed_path
from fctui.core.base.machine import has_nvidia_gpu, usable_cpus
from fctui.core.runs.folder import Run
from fctui.core.trainers.descriptor import Prepared
from fctui.core.trainers.settings import Values, build, parse_values
from fctui.nes import teachers
from fctui.nes.blueprints import POLICY_PRESETS, blueprint_for
from fctui.nes.checkpoints.agents import Agents
from fctui.nes.checkpoints.format import Card, open_checkpoint
from fctui.nes.checkpoints.names import CHECKPOINTS
from fctui.nes.emulators import BACK_ENDS
from fctui.nes.env.episode_log import METRIC_KEYS
from fctui.nes.env.game_setup import Game, profile_of_run, set_up
from fctui.nes.env.observations import OBSERVATIONS
from fctui.nes.env.startup import find_start
from fctui.nes.guidance.checks import check_guidable, with_guided_defaults
from fctui.nes.maker.first_run import needs_profile, notes_before_making
from fctui.nes.plugin import plugin_sha1
from fctui.nes.recordings import Recording
from fctui.nes.restarts import routes
from fctui.nes.roms.discovery import find_rom, same_rom
from fctui.nes.roms.ines import Rom
from fctui.nes.routes import FOLDER as SEARCHED_FOLDER
from fctui.nes.settings import EnvSettings, Settings

TRAINING_SIZE = (84, 84)
SMALLEST_CNN_INPUT = 36
MAX_ROLLOUT_BYTES = 16 << 30
RESTART_SHARE = VARIED_SHARE = 0.3
NES_PY_CONSOLES = 16
"""More would only delay the end of the first episodes on an emulator this slow."""
A2C_STEPS, A2C_LEARNING_RATE = 8, 7e-4
BEST_KEYS = (*METRIC_KEYS, "max_pos", "episode_reward", "episode_length")
_AXES = {"right": "x", "left": "x", "up": "y", "down": "y", "explore": "distance"}


def prepare_run(values: Values, previous_facts: Values | None) -> Prepared:
    """Check the settings of a new, forked or resumed run, and resolve them. A resume has `previous_facts`."""
    if previous_facts and previous_facts.get("script"):
        raise InputError("this run was trained by your own script, so only that script can continue it")
    if values.get("init_from"):
        values = values | {"init_from": str(typed_path(values["init_from"]).absolute())}
    first_step, inputs, plays, searched = 0, [], [], []
    inherited: Values = {}
    agents: Agents = {}
    if previous_facts is not None:
        settings = build(Settings, values)
        game = _game_to_resume(_with_observation(settings), previous_facts)
    elif values.get("init_from"):
        game, card = _game_of_parent(values)
        first_step, inherited = card.timesteps, card.settings
        if (parent := Run(Path(values["init_from"]).parent)).exists:
            # A zip that we did not save takes its settings from this file.
            inputs = [] if parent.config_file.is_symlink() else [parent.config_file]
            plays, searched = (
                [path for path in routes.plays_in(parent.path / folder) if _is_plain_file(path)]
                for folder in (routes.FOLDER, SEARCHED_FOLDER)
            )
            inputs += [*plays, *searched]  # so that the copy of the checkpoint can be forked in the same way
    elif values.get("teachers"):
        agents = teachers.find_teachers(values["teachers"])
        game = teachers.student_game(values, agents)
    else:
        game = _new_game(build(Settings, _with_timing_of_play(values)))
    settings, notes = _with_defaults(game, usable_cpus()), game.notes
    if settings.restart_share and not game.has_snapshots:
        settings = dataclasses.replace(settings, restart_share=0.0)
        notes += ("restarts are off, as they need the native emulator's snapshots",)
    if settings.varied_share and not game.has_snapshots:
        raise InputError("--varied-share needs the native emulator's snapshots", "varied_share")
    _check(settings)
    if previous_facts is None and not game.profile.dumps and needs_profile(values):
        notes = notes_before_making(game.rom)  # the settings are checked again once it is made
    elif settings.guided:
        check_guidable(game, settings.restart_share)
    # A parent has copies of its plays and its teachers, so a fork does not need the originals.
    has_new_plays = not plays or settings.restart_points != inherited.get("restart_points")
    if settings.restart_points and previous_facts is None and has_new_plays:
        settings = dataclasses.replace(
            settings, restart_points=routes.checked_plays(settings.restart_points, game)
        )
        plays += routes.plays_in(Path(str(settings.restart_points)))
    if settings.teachers and previous_facts is None:
        settings = dataclasses.replace(settings, teachers=str(teachers.campaign_path(settings.teachers)))
        if not values.get("teachers"):
            agents = _teachers_of_parent(Path(values["init_from"]), game.levels)
        teachers.check_student(game, agents := agents or teachers.find_teachers(str(settings.teachers)))
    elif settings.teachers and previous_facts is not None:
        teachers.check_resume(game, previous_facts.get("taught_levels", ()))
    find_start(game, game.levels[0])
    facts = (previous_facts or {}) | game_facts(game) | {"mapper": game.rom.mapper}
    if game.profile.text or facts.get("profile"):
        facts |= {"profile": game.profile.text, "profile_path": settings.game}
    if settings.plugin or "plugin_sha1" in facts:
        facts["plugin_sha1"] = plugin_sha1(read_text(Path(settings.plugin))) if settings.plugin else None
    files = {f"{routes.FOLDER}/{path.stem}{routes.ENDING}": path for path in plays}
    files |= {f"{SEARCHED_FOLDER}/{path.name}": path for path in searched}
    if agents:
        facts["taught_levels"] = list(agents)
        files |= {teachers.copy_name(level): agent.path for level, agent in agents.items()}
    former = _former_defaults(game, values)
    return Prepared(
        dataclasses.asdict(settings), game.title, facts, notes, first_step, tuple(inputs), files, former
    )


def game_facts(game: Game[EnvSettings]) -> Values:
    """Return what both a training run and a search record about their game."""
    axis = _AXES.get(game.profile.progress, game.profile.progress)
    return {"rom_sha1": game.rom.sha1, "rom_path": game.settings.rom, "axis": axis}


def rom_to_resume(path: str | None, facts: Values) -> Rom:
    """Return a run's ROM. It may have moved, or be given again, but must have the same hash."""
    sha1 = str(facts.get("rom_sha1"))
    return find_rom(sha1, path) if path is None or path == facts.get("rom_path") else same_rom(sha1, path)


def _former_defaults(game: Game[Settings], values: Values) -> Values:
    """Return what 0.1.0 made of these values, so that repeating its command finds its interrupted run."""
    sizes = _with_defaults(game, cores=None)
    former = {name: getattr(sizes, name) for name in ("num_envs", "n_steps", "n_epochs", "batch_size")}
    if game.settings.observation_type == "screen" and values.get("observation_type", "auto") == "auto":
        former["observation_type"] = "ram"
    if values.get("timing", "auto") == "auto" and not values.get("init_from"):
        is_pal = game.rom.region == "PAL" and BACK_ENDS[game.settings.emulator].has_pal
        former["timing"] = "pal" if is_pal else "ntsc"
    return former


def _new_game(settings: Settings) -> Game[Settings]:
    settings = _with_observation(settings)
    game = set_up(settings)
    if settings.observation_type == "auto" and _suits_screen(game):
        game = set_up(settings := dataclasses.replace(settings, observation_type="screen"))
    return set_up(with_guided_defaults(settings, game)) if settings.guided else game


def _suits_screen(game: Game[Settings]) -> bool:
    """Whether a new run should observe `screen` in place of the environment's own default."""
    return game.settings.observation_type == "ram" and BACK_ENDS[game.settings.emulator].has_tracker


def _with_timing_of_play(values: Values) -> Values:
    """Resolve an `auto` timing to that of the first play in --restart-points, if there is one."""
    if values.get("restart_points") and values.get("timing", "auto") == "auto":
        with suppress(InputError, IndexError):  # `checked_plays` says what is wrong
            first = routes.plays_in(typed_path(values["restart_points"]))[0]
            return values | parse_values(Settings, {"timing": read_json(first, Recording).timing})
    return values


def _is_plain_file(path: Path) -> bool:
    """Exclude symbolic links, through which someone else's run could copy a private file into a fork."""
    return path.is_file() and not (path.is_symlink() or path.parent.is_symlink())


def _teachers_of_parent(checkpoint: Path, levels: tuple[str, ...]) -> Agents:
    """Return the teachers in the run that holds a checkpoint, also among its inputs, if it has them all."""
    for folder in checkpoint.parents:
        if all(_is_plain_file(folder / teachers.copy_name(each)) for each in levels):
            return teachers.stored_teachers(folder, levels)
    return {}


def _game_to_resume(settings: Settings, facts: Values) -> Game[Settings]:
    """Set up the game with the profile that the run began with, unless --game is given again."""
    rom = rom_to_resume(settings.rom, facts)
    kept = facts.get("profile") if settings.game == facts.get("profile_path") else None
    game = set_up(settings, rom, profile_of_run(settings, rom, kept))
    with suppress(InputError):
        if kept and game.profile.path and read_text(game.profile.path) != kept:
            note = (
                f"{game.profile.path.name} has changed; this run keeps the copy that it began with,"
                " unless --game is given"
            )
            return dataclasses.replace(game, notes=(*game.notes, note))
    return game


def _game_of_parent(values: Values) -> tuple[Game[Settings], Card]:
    """Return the game and the card of the --init-from checkpoint, whose settings are the defaults."""
    path = Path(values["init_from"])
    try:
        parent = open_checkpoint(path)
    except InputError as error:
        raise InputError(str(error), "init_from") from None
    done = parent.card.timesteps
    usual = parse_values(Settings, parent.card.settings).get("total_timesteps", 1_000_000)
    total = values.get("total_timesteps") or done + usual
    if total <= done:
        raise InputError(
            f"--total-timesteps counts the {done:,} steps of {path.name}; give more", "total_timesteps"
        )
    game = parent.game(values | {"total_timesteps": total}, for_fork=True)
    if game.profile.path and parent.card.profile not in (None, game.profile.text):
        note = f"this run takes {game.profile.path.name} as it is now, and {path.name} had another profile"
        game = dataclasses.replace(game, notes=(*game.notes, note))
    return game, parent.card


def _with_observation(settings: Settings) -> Settings:
    """Resolve an `auto` observation to the one that the chosen network is made for, if any."""
    if settings.observation_type != "auto":
        return settings
    by_policy = {"Mlp": None, "Cnn": "gray", "Mul": "gray_ram"}
    if settings.policy:
        wanted = by_policy[settings.policy[:3]]
    else:
        wanted = preset.observation_type if (preset := POLICY_PRESETS.get(settings.policy_preset)) else None
    return dataclasses.replace(settings, observation_type=wanted or "auto")


def _with_defaults(game: Game[Settings], cores: int | None) -> Settings:
    """Return the game's settings, with the unset ones taken from the policy preset as it suits `cores`."""
    settings = game.settings
    pixels = OBSERVATIONS[settings.observation_type].has_image
    if (name := settings.policy_preset) == "auto":
        name = "cnn" if pixels else "mlp"
    preset, a2c = POLICY_PRESETS[name], settings.algo == "a2c"
    is_usual = name == "mlp" and settings.algo == "ppo" and settings.emulator == "native"
    if cores and is_usual and not (settings.num_envs or settings.n_steps):
        preset = preset.for_cores(cores)
    usual_envs = (
        min(preset.num_envs, NES_PY_CONSOLES) if settings.emulator.startswith("nes-py") else preset.num_envs
    )
    num_envs = settings.num_envs or usual_envs
    n_steps = settings.n_steps or (A2C_STEPS if a2c else preset.n_steps * preset.num_envs // usual_envs)
    defaults: Values = {
        "num_envs": num_envs,
        "n_steps": n_steps,
        "n_epochs": preset.n_epochs,
        "batch_size": None if a2c else max(2, min(preset.batch_size, num_envs * n_steps)),
        "learning_rate": A2C_LEARNING_RATE if a2c else preset.learning_rate,
        "resize": TRAINING_SIZE if pixels else None,
        "restart_share": RESTART_SHARE if game.has_snapshots else 0.0,
        "varied_share": VARIED_SHARE
        if game.has_snapshots and (settings.guided or settings.teachers)
        else None,
    }
    window = {
        "best_metric_key": "mario_x",
        "best_metric_mode": "mean",
        "best_window": 30,
        "best_min_improve": 1.0,
    }
    if any(getattr(settings, key) is not None for key in window):
        defaults |= window
    unset = {key: value for key, value in defaults.items() if getattr(settings, key) is None}
    return dataclasses.replace(settings, policy_preset=name, **unset)


def _check(settings: Settings) -> None:
    blueprint = blueprint_for(settings)
    rollout = (settings.num_envs or 0) * (settings.n_steps or 0)
    if settings.algo != "a2c" and (settings.batch_size or 0) > rollout:
        raise InputError(
            f"--batch-size {settings.batch_size} is more than a rollout,"
            f" which is --num-envs x --n-steps = {rollout}",
            "batch_size",
        )
    step_bytes = 2048
    if settings.resize:
        if min(settings.resize) < SMALLEST_CNN_INPUT and (
            blueprint.encoder != "flat" or settings.rnd or settings.icm
        ):
            raise InputError(f"--resize must be at least {SMALLEST_CNN_INPUT} each way for a CNN", "resize")
        channels = (settings.frame_stack or 1) * OBSERVATIONS[settings.observation_type].image_channels
        if channels >= min(settings.resize):  # SB3 takes an image's smallest axis for its channels
            raise InputError(
                "--frame-stack gives more channels than --resize has rows or columns", "frame_stack"
            )
        step_bytes = channels * settings.resize[0] * settings.resize[1]
    if rollout * step_bytes > MAX_ROLLOUT_BYTES:
        raise InputError(
            f"a rollout of --num-envs x --n-steps would take {rollout * step_bytes >> 30} GiB;"
            f" the limit is {MAX_ROLLOUT_BYTES >> 30}",
            "n_steps",
        )
    if settings.rnd and settings.icm:
        raise InputError("--rnd and --icm both add a novelty bonus; choose one", "icm")
    if (key := settings.best_metric_key) not in (None, *BEST_KEYS):
        raise InputError(
            f"--best-metric-key has no choice {key!r}; {hint(str(key), BEST_KEYS)}", "best_metric_key"
        )
    for name in ("device", "rnd_device", "icm_device"):
        _check_device(name, getattr(settings, name))
    for name, ending in (("best_checkpoint", ".zip"), ("episode_log", ".jsonl")):
        _check_copy(name, getattr(settings, name), ending)


def _check_device(name: str, device: str) -> None:
    flag = "--" + name.replace("_", "-")
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device.lower()):
        raise InputError(f"{flag} is auto, cpu, cuda or cuda:N, not {device!r}", name)
    if device.lower().startswith("cuda") and not has_nvidia_gpu():
        raise InputError(f"{flag} {device}: this machine has no NVIDIA GPU", name)


def _check_copy(name: str, given: str | None, ending: str) -> None:
    """Check the path of --best-checkpoint or --episode-log, which must not replace a file of the run."""
    if given is None:
        return
    flag, path = "--" + name.replace("_", "-"), typed_path(given)
    ours = path.name in ("metrics.jsonl", "events.jsonl") or re.fullmatch(CHECKPOINTS.pattern, path.name)
    if path.suffix.lower() != ending or (ours and not path.is_absolute()):
        raise InputError(f"{flag} needs a name of its own that ends in {ending}, not {given!r}", name)
    if path.is_absolute():
        check_writable(flag, path, name)
