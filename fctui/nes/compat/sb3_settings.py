"""Works out the settings of a zip that we did not save, from the readable half of its `data` member."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from fctui.core.base.errors import InputError
from fctui.core.base.limits import Count, check_bounds
from fctui.core.trainers.settings import Values, build, fields_of
from fctui.nes.actions import ACTION_SETS, parse_action_set
from fctui.nes.compat.toolkit import settings_beside
from fctui.nes.env.game_setup import Game, set_up
from fctui.nes.env.observations import OBSERVATIONS
from fctui.nes.env.observations.screen import stack_of_size
from fctui.nes.settings import Settings

_MAX_DATA_VALUES = 1_000_000
_POLICY_MODULES = ("stable_baselines3.common.policies", "sb3_contrib.common.recurrent.policies")
_BYTES, _TILES = "uint8 from 0 to 255", "float32 from -4 to 4"
_LARGEST_TILE_GRID = 32


def read_sb3_data(path: Path, text: bytes) -> tuple[dict[str, Any], int, Values]:
    """Parse a zip's `data`. Return it, its step count, and the settings that it and its folder give."""
    if sum(map(text.count, (b",", b"[", b"{"))) > _MAX_DATA_VALUES:
        raise InputError(f"data in {path} is over the limit of {_MAX_DATA_VALUES:,} values")
    try:
        data = json.loads(text)
        learner = settings_from_zip(data)
        timesteps = msgspec.convert(data["num_timesteps"], Count, strict=False)
        check_bounds([learner, data.get("policy_kwargs")], path, typed=True)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError):
        raise InputError(
            f"{path} is no checkpoint of PPO, A2C or RecurrentPPO with a stock policy,"
            " a Discrete action space and Box observations"
        ) from None
    return data, timesteps, learner | settings_beside(path) | {"blank_history": True, "algo": learner["algo"]}


class _Box(NamedTuple):
    shape: tuple[int, ...]
    values: str
    """Its type and bounds, as in `uint8 from 0 to 255`."""


def _box(low: str, high: str, shape: str, dtype: str) -> _Box:
    """Parse the text that SB3 stores for a Box. Bounds that vary are reduced to their extremes."""
    lows, highs = (map(float, re.findall(r"-?(?:inf|\d+\.?\d*(?:e[-+]\d+)?)", text)) for text in (low, high))
    sizes = tuple(map(int, re.findall(r"\d+", shape)))
    return _Box(sizes, f"{dtype} from {min(lows):g} to {max(highs):g}")


def _observation_boxes(data: dict[str, Any]) -> dict[str, _Box]:
    """Return the Boxes of the observation space. A space that is one Box has the key ""."""
    space = data["observation_space"]
    if "spaces" not in space:
        shape = space.get("_shape") or space["shape"]
        return {"": _box(space["low"], space["high"], str(shape), space["dtype"])}
    entries = re.findall(r"'(\w+)'[:,] Box\(([^,()]+), ([^,()]+), \(([\d, ]+)\), (\w+)\)", space["spaces"])
    return {key: _box(*box) for key, *box in entries}


def _observation_types(boxes: dict[str, _Box]) -> list[str]:
    """Return the names of our observation types that have this space."""
    ram = _Box((2048,), _BYTES)
    if boxes.keys() == {"pixels", "ram"} and boxes["ram"] == ram:
        return [
            f"{kind}_ram" for kind in _observation_types({"": boxes["pixels"]}) if kind in ("gray", "rgb")
        ]
    match boxes.get(""):
        case box if box == ram:
            return ["ram"]
        case ((size,), values) if values == _TILES:
            return ["screen" if stack_of_size(size) else "tiles"]
        case ((channels, height, width), values) if values == _BYTES and 0 < channels < min(height, width):
            return ["gray"] if channels % 3 else ["gray", "rgb"]
    return []


def settings_from_zip(data: dict[str, Any]) -> Values:
    """Return the learner's settings. Raise ValueError or LookupError for a model that we cannot run."""
    module, actions = data["policy_class"]["__module__"], data["action_space"]
    if module not in _POLICY_MODULES or ".Discrete'" not in actions[":type:"] or int(actions["n"]) < 1:
        raise ValueError("another policy or action space")
    _observation_boxes(data)
    algo = "rppo" if "recurrent" in module else "ppo" if "clip_range" in data else "a2c"
    learner = ("gamma", "gae_lambda", "vf_coef", "n_epochs", "n_steps", "batch_size", "learning_rate")
    return {"algo": algo} | {name: data[name] for name in learner if isinstance(data.get(name), int | float)}


def game_of_zip(values: Values, data: dict[str, Any], zip_name: str) -> Game[Settings]:
    """Set up the game for a zip that we did not save. `values` come from the flags and the toolkit's config.

    What they leave out is taken from the zip where only one value fits, and else asked for.
    """
    values = {name: value for name, value in values.items() if value not in (None, "auto")}
    _resolve(values, "algo", [settings_from_zip(data)["algo"]], zip_name)
    _resolve_observation(values, data, zip_name)
    if "rom" not in values:
        raise InputError(f"{zip_name} does not name its game; give --rom FILE, or --rom sprout", "rom")
    # nes-py, which the toolkit and gym-super-mario-bros run on, has only NTSC timing.
    game = set_up(build(Settings, {"timing": "ntsc"} | values))
    may_be_pal = game.rom.timing(game.profile) == "pal"
    if may_be_pal and values.get("observation_type") in ("tiles", "screen") and "timing" not in values:
        _resolve(values, "timing", ["pal", "ntsc"], zip_name)  # it was trained in our environment

    count, guessed = int(data["action_space"]["n"]), ["frame_skip"]
    if "action_set" not in values:
        names = {parse_action_set(name): name for name in reversed([*ACTION_SETS, game.profile.actions])}
        if not (fits := sorted(name for actions, name in names.items() if len(actions) == count)):
            raise InputError(
                f"no named set has the {count} actions of {zip_name}; list them with --action-set",
                "action_set",
            )
        game = set_up(replace(game.settings, action_set=_resolve({}, "action_set", fits, zip_name)), game.rom)
        guessed.append("action_set")
    elif len(game.actions) != count:
        raise InputError(
            f"--action-set differs: {zip_name} has {count} actions,"
            f" not the {len(game.actions)} of {game.settings.action_set}",
            "action_set",
        )
    if may_be_pal:
        guessed.append("timing")
    notes = [
        f"{zip_name} does not say its {fields_of(Settings)[name].flag},"
        f" so this takes {getattr(game.settings, name)}"
        for name in guessed
        if name not in values
    ]
    return replace(game, notes=(*game.notes, *notes))


def _resolve_observation(values: Values, data: dict[str, Any], zip_name: str) -> None:
    boxes = _observation_boxes(data)
    if not (kinds := _observation_types(boxes)):
        if "plugin" in values and [len(box.shape) for box in boxes.values()] == [1]:
            return
        spaces = " and ".join(f"{key} {box.shape} of {box.values}".strip() for key, box in boxes.items())
        raise InputError(
            f"{zip_name} was trained on an observation that cannot be rebuilt: {spaces or 'no Box'}."
            " Frames and RAM must be bytes, with no wrapper that scales them or turns them into tiles"
        )
    if data.get("_last_original_obs") is not None and "observation_type" not in values:
        raise InputError(
            f"{zip_name} was trained under VecNormalize, whose scaling of observations cannot be rebuilt."
            f" If it scaled only the rewards, give --observation-type {' or '.join(kinds)}",
            "observation_type",
        )
    kind = _resolve(values, "observation_type", kinds, zip_name)
    if kind == "screen":
        _resolve(values, "frame_stack", [stack_of_size(*boxes[""].shape)], zip_name)
    if frame_channels := OBSERVATIONS[kind].image_channels:
        channels, *size = (boxes.get("pixels") or boxes[""]).shape
        if max(size) <= _LARGEST_TILE_GRID and "resize" not in values:
            raise InputError(
                f"{zip_name} seems to see a grid of tiles, which cannot be rebuilt."
                f" If it is the whole screen, scaled down, give --resize {size[0]} {size[1]}",
                "resize",
            )
        _resolve(values, "resize", [tuple(size)], zip_name)
        _resolve(values, "frame_stack", [channels // frame_channels], zip_name)


def _resolve(values: Values, name: str, fits: list[Any], zip_name: str) -> Any:
    """Set and return `values[name]`: the given value if it fits the zip, or else the only one that does."""
    field = fields_of(Settings)[name]
    choices = " or ".join(map(field.text, fits))
    if name not in values and len(fits) > 1:
        raise InputError(f"{zip_name} does not say its {field.flag}; give {field.flag} {choices}", name)
    if (value := values.setdefault(name, fits[0])) not in fits:
        raise InputError(f"{field.flag} differs: {zip_name} has {choices}, not {field.text(value)}", name)
    return value
