"""Build a scene, and its creatures' network specs, from settings."""

import re
from typing import cast, get_args

import msgspec

from fctui.core.base.errors import InputError, hint
from fctui.morph.catalog import GAMES, RING_TASKS, Physics, Reward, Task, View, parse_body
from fctui.morph.settings import Settings
from fctui.morph.world.specs import (
    MAX_LAYERS,
    MAX_WIDTH,
    Activation,
    Attributes,
    Creature,
    Growth,
    Layers,
    PolicySpec,
    Scene,
)


def env_id(typed: str) -> str:
    name = typed.strip().lower().replace("_", "-").removeprefix("fctui/").removesuffix("-v0") + "-v0"
    if name not in GAMES:
        advice = hint(name, GAMES).replace("see --help", "`fctui morph envs` lists them")
        raise InputError(f"there is no env {typed!r}; {advice}", "env_name")
    return name


def scene_of(settings: Settings) -> Scene:
    """Return the scene for evaluation, which has no warm-up and no start offset."""
    game = GAMES[env_id(settings.env_name)]
    bodies = [parse_body(name) for name in (settings.bodies.split(",") if settings.bodies else game.bodies)]
    solo = len(bodies) == 1
    if len(bodies) > 2 or (solo and game.task != "run-to-goal"):
        wanted = "one or two bodies" if game.task == "run-to-goal" else "two bodies"
        raise InputError(f"--bodies: {game.task} takes {wanted}, not {len(bodies)}", "bodies")
    creatures = tuple(
        Creature(
            species=species,
            kind=kind,
            view=cast(View, settings.observation),
            task=game.task,
            side=game.solo_side if solo else seat,
            solo=solo,
            growth=_growth(settings) if kind == "evo" else Growth(),
        )
        for seat, (species, kind) in enumerate(bodies)
    )
    return Scene(
        task=game.task,
        creatures=creatures,
        physics=cast(Physics, settings.physics),
        animals_rules=game.animals_rules,
        reward=cast(Reward, settings.reward),
        goals_count=settings.use_parse_reward,
    )


def check_fit(creature: Creature, task: Task, source: str, setting: str | None = None) -> None:
    """Raise InputError if a creature's observation does not fit `task`. A relative one fits every task."""
    alike = task == creature.task or not (creature.wrestles or task in RING_TASKS)
    if creature.view == "original" and not alike:
        raise InputError(
            f"{source} does not fit {task}: its {creature.name} learnt {creature.task}, whose observation has"
            " other columns; only agents trained with --observation relative or rival-legs can change tasks",
            setting,
        )


def policy_spec_of(settings: Settings, creature: Creature) -> PolicySpec:
    if creature.kind == "fixed":
        return PolicySpec(control=layers_of(settings, "policy_net"))
    control, design = (layers_of(settings, f"{creature.kind}_{head}_net") for head in ("control", "design"))
    if creature.kind == "dev":
        return PolicySpec(
            control=control,
            design=design,
            sees_design=settings.use_entire_obs,
            equal_legs=settings.equal_legs,
        )
    return PolicySpec(control=control, design=design, skeleton=layers_of(settings, "evo_skeleton_net"))


def layers_of(settings: Settings, name: str) -> Layers:
    """Parse a network setting, such as `64,64`, `relu 128,128`, or for an evo body `32,32/64`."""
    text, evo = getattr(settings, name), name.startswith("evo")
    widths = r"(\d{1,9}(?:[\s,x]+\d{1,9})*)"
    form = rf"({'|'.join(get_args(Activation))})?[\s:]*" + (
        rf"{widths}\s*/\s*{widths}?" if evo else f"(){widths}"
    )
    flag = "--" + name.replace("_", "-")
    if not (match := re.fullmatch(form, text.lower().strip("[] "))):
        raise InputError(
            f"{flag} takes widths such as {'32,32/64' if evo else 'relu 64,64'}, not {text!r}", name
        )
    graph, dense = ([int(width) for width in re.findall(r"\d+", part or "")] for part in match.groups()[1:])
    try:
        return msgspec.convert({"widths": dense, "activation": match[1] or "tanh", "graph": graph}, Layers)
    except msgspec.ValidationError:
        raise InputError(f"{flag} takes up to {MAX_LAYERS} widths from 1 to {MAX_WIDTH}", name) from None


def frozen_seat(settings: Settings) -> tuple[int, str] | None:
    """Return the frozen agent's seat and source. The source is empty if it keeps its initial weights."""
    if not settings.frozen_agents:
        return None
    match = re.fullmatch(r"(?:agent_?)?([01])\s*(?:=\s*(.*))?", settings.frozen_agents)
    if not match or re.search(r",\s*[01]\s*=", match[2] or ""):
        raise InputError(
            f"--frozen-agents takes one agent, as 0=RUN, 1=FILE or just 1, not {settings.frozen_agents!r}",
            "frozen_agents",
        )
    return int(match[1]), match[2] or ""


def _growth(settings: Settings) -> Growth:
    lowest, highest = _attributes(settings, "attribute_lows"), _attributes(settings, "attribute_highs")
    if not all(-1e6 < low < high < 1e6 for low, high in zip(lowest, highest, strict=True)):
        raise InputError("each of --attribute-lows must be under its --attribute-highs", "attribute_lows")
    if lowest[3] < 0:
        raise InputError("the fourth of --attribute-lows is a radius, so 0 or more", "attribute_lows")
    if settings.min_height >= settings.max_height:
        raise InputError("--min-height must be under --max-height", "min_height")
    return Growth(
        steps=settings.skel_transform_nsteps,
        removes=settings.enable_remove,
        min_depth=settings.min_body_depth,
        max_depth=settings.max_body_depth,
        min_children=settings.min_nchild,
        max_children=settings.max_nchild,
        step_size=settings.robot_param_scale,
        mapping="sin" if settings.param_mapping == "sin" else "clip",
        lowest=lowest,
        highest=highest,
        heights=(settings.min_height, settings.max_height),
    )


def _attributes(settings: Settings, name: str) -> Attributes:
    try:
        x, y, gear, radius, heel = map(float, getattr(settings, name).split(","))
    except ValueError:
        raise InputError(
            f"--{name.replace('_', '-')} takes five numbers, with commas between", name
        ) from None
    return x, y, gear, radius, heel
