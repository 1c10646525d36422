"""Settings from the files of the FC Emulator Toolkit, and from plain SB3 zips."""

import re
from pathlib import Path
from typing import Any

from fctui.core.bounds import MAX_KEY_LENGTH
from fctui.core.errors import InputError
from fctui.core.files import read_json
from fctui.core.settings import Values
from fctui.nes.actions import ACTION_SETS, parse_action_set
from fctui.nes.library import rom_here
from fctui.nes.preparation import Game
from fctui.nes.settings import Settings

_SAME_NAME = (
    *(
        "rom",
        "algo",
        "total_timesteps",
        "num_envs",
        "frame_skip",
        "frame_stack",
        "observation_type",
        "resize",
    ),
    *(
        "auto_start_max_frames",
        "auto_start_press_frames",
        "stagnation_bonus_scale",
        "stagnation_idle_multiplier",
    ),
    *("eval_interval", "eval_episodes", "policy", "device", "seed", "vec_env", "checkpoint_freq"),
    *("diagnostics_log_interval", "diagnostics_recent_window", "diagnostics_bucket_size"),
)
_OURS_BY_THEIRS = {name: name for name in _SAME_NAME} | {
    "stagnation_progress_threshold": "stagnation_progress",
    "stagnation_backtrack_penalty_scale": "stagnation_backtrack_penalty",
    "exploration.initial": "exploration_epsilon",
    "exploration.final": "exploration_final_epsilon",
    "exploration.decay_steps": "exploration_decay_steps",
    "entropy.initial": "entropy_coef",
    "entropy.final": "entropy_final_coef",
    "entropy.decay_steps": "entropy_decay_steps",
    "algo_kwargs.n_steps": "n_steps",
    "algo_kwargs.batch_size": "batch_size",
    "algo_kwargs.learning_rate": "learning_rate",
    "use_icm": "icm",
    "icm.learning_rate": "icm_lr",
    **{f"icm.{name}": f"icm_{name}" for name in ("beta", "eta", "feature_dim", "hidden_dim", "device")},
    "use_rnd": "rnd",
    "rnd.learning_rate": "rnd_lr",
    **{
        f"rnd.{name}": f"rnd_{name}"
        for name in ("hidden_dim", "scale", "device", "clip_norm", "shared_encoder")
    },
    "best_checkpoint": "best_checkpoint",
    "episode_log_path": "episode_log",
}
_BEST = {name: name for name in ("best_metric_key", "best_metric_mode", "best_window", "best_patience")} | {
    "best_min_improvement": "best_min_improve"
}
_OFF_WHEN_NULL = {
    "max_episode_steps": ("max_episode_steps", 0),
    "stagnation_max_frames": ("stagnation_frames", 0),
    "reward_profile": ("reward_profile", "none"),
}


def is_toolkit_config(stored: Values) -> bool:
    return "algo_kwargs" in stored or "stagnation_max_frames" in stored


def translate_config(stored: Values) -> Values:
    """Our settings for the toolkit's `run_config.json`. In any other, only a Windows path changes."""
    if not is_toolkit_config(stored):
        from_windows = isinstance(rom := stored.get("rom"), str) and "\\" in rom
        return stored | {"rom": rom_here(stored["rom"])} if from_windows else stored
    flat = dict(stored)
    for key, table in stored.items():
        if isinstance(table, dict) and len(key) <= MAX_KEY_LENGTH:
            flat |= {f"{key}.{inner}": value for inner, value in table.items()}

    # Without a best checkpoint the toolkit neither ranked nor rolled back.
    names = _OURS_BY_THEIRS | (_BEST if flat.get("best_checkpoint") else {})
    values = {ours: flat[theirs] for theirs, ours in names.items() if flat.get(theirs) is not None}
    for theirs, (ours, off) in _OFF_WHEN_NULL.items():
        if theirs in flat:
            values[ours] = off if flat[theirs] is None else flat[theirs]
    values["disable_auto_start"] = flat.get("auto_start") is False
    values["rnd_disable_norm"] = flat.get("rnd.normalize") is False
    values["action_set"] = _action_set(flat.get("action_set"))
    values["policy_preset"] = _policy_preset(flat)
    if values.get("observation_type") == "ram":
        values.pop("resize", None)
    elif "resize" not in values:
        values["resize"] = (240, 256)
    if "rom" in values:
        values["rom"] = rom_here(str(values["rom"]))
    return values


def _action_set(actions: object) -> str:
    if not isinstance(actions, list) or not all(isinstance(action, list) for action in actions):
        return "default" if actions is None else str(actions)
    listing = ";".join(",".join(map(str, action)) for action in actions)
    return next(
        (name for name in ACTION_SETS if parse_action_set(name) == parse_action_set(listing)), listing
    )


def _policy_preset(flat: Values) -> str:
    """The toolkit does not store the preset's name, only what it stands for."""
    extractor = str(flat.get("policy_kwargs.features_extractor_class"))
    lstm = "Lstm" in str(flat.get("policy"))
    if "Impala" in extractor:
        return "impala_lstm"
    if "MarioDual" in extractor:
        large = "1024" in str(flat.get("policy_kwargs.features_extractor_kwargs"))
        return "mario_dual_lstm" if lstm else "mario_dual_large" if large else "mario_dual"
    if "Mario" in extractor:
        return "mario_large_lstm" if lstm else "mario_large"
    return "baseline"


def settings_to_fork(folder: Path) -> Values:
    """The rest of the settings come with the checkpoint."""
    return {"init_from": str(newest_zip(folder))}


def newest_zip(folder: Path) -> Path:
    zips = sorted(folder.glob("*_agent*.zip"), key=lambda path: path.lstat().st_mtime)
    if not zips:
        raise InputError(f"{folder} was written by the FC Emulator Toolkit, and holds no checkpoint")
    return zips[-1]


def settings_beside(zip_file: Path) -> Values:
    config = zip_file.with_name("run_config.json")
    stored = read_json(config, Values) if config.exists() else {}
    return translate_config(stored) if is_toolkit_config(stored) else {}


def observation_shapes(data: dict[str, Any]) -> list[tuple[int, ...]]:
    """From the readable half of an SB3 zip's `data`: one shape, or those of the pixels and the RAM."""
    space = data["observation_space"]
    if "spaces" not in space:
        return [tuple(map(int, space["_shape"]))]
    shapes = re.findall(r"Box\([^()]*\(([\d, ]+)\)", str(space["spaces"]))
    return sorted((tuple(map(int, re.findall(r"\d+", shape))) for shape in shapes), key=len, reverse=True)


def settings_from_zip(data: dict[str, Any]) -> Values:
    """The likeliest settings for what an SB3 zip says of itself."""
    shapes, actions = observation_shapes(data), int(data["action_space"]["n"])
    recurrent = "recurrent" in str(data["policy_class"].get("__module__"))
    values: Values = {"algo": "rppo" if recurrent else "ppo" if "clip_range" in data else "a2c"}
    if len(shapes[0]) == 3:
        channels, *size = shapes[0]
        kind, depth = ("rgb", channels // 3) if channels % 3 == 0 else ("gray", channels)
        values |= {
            "observation_type": kind + "_ram" * (len(shapes) > 1),
            "frame_stack": depth,
            "resize": size,
        }
    else:
        values["observation_type"] = "ram" if shapes[0] == (2048,) else "tiles"
    for name in ACTION_SETS:
        if name != "general" and len(parse_action_set(name)) == actions:
            values["action_set"] = name
    learner = ("gamma", "gae_lambda", "vf_coef", "n_epochs", "n_steps", "batch_size", "learning_rate")
    return values | {name: data[name] for name in learner if isinstance(data.get(name), int | float)}


def check_fit(game: Game[Settings], data: dict[str, Any], zip_name: str) -> None:
    """Raises InputError, naming the setting that differs from what the zip was trained with."""
    settings, made_for = game.settings, settings_from_zip(data)

    def refuse(name: str, trained: object, given: object) -> InputError:
        return InputError(f"--{name.replace('_', '-')} differs: {zip_name} has {trained}, not {given}", name)

    if settings.algo != made_for["algo"]:
        raise refuse("algo", made_for["algo"], settings.algo)
    if len(game.actions) != (actions := int(data["action_space"]["n"])):
        raise refuse("action_set", f"{actions} actions", f"the {len(game.actions)} of {settings.action_set}")
    # Its shape cannot tell three gray frames from one in colour.
    if settings.observation_type.replace("rgb", "gray") != made_for["observation_type"].replace(
        "rgb", "gray"
    ):
        raise refuse("observation_type", made_for["observation_type"], settings.observation_type)
    if "resize" in made_for:
        channels, *size = observation_shapes(data)[0]
        colours = 3 if settings.observation_type.startswith("rgb") else 1
        if list(settings.resize or (240, 256)) != size:
            raise refuse("resize", "{} {}".format(*size), "{} {}".format(*settings.resize or (240, 256)))
        if channels % colours:
            raise refuse("observation_type", made_for["observation_type"], settings.observation_type)
        if settings.frame_stack != channels // colours:
            raise refuse(
                "frame_stack",
                f"{channels // colours} {settings.observation_type} frames",
                settings.frame_stack,
            )
