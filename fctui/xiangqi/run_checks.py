"""Check a run's settings before it starts, without importing torch."""

from dataclasses import asdict, replace
from typing import Any

from fctui.core.base.errors import InputError
from fctui.core.base.files import typed_path
from fctui.core.trainers.descriptor import Prepared
from fctui.core.trainers.settings import Values, build, fields_of
from fctui.xiangqi.checkpoints import Card, Checkpoint
from fctui.xiangqi.matches.uci_client import find_engine, parse_options
from fctui.xiangqi.mcts.teachers import most_plies
from fctui.xiangqi.mcts.value_bins import checked_support
from fctui.xiangqi.nnue_settings import NNUE, WIDTH_STEP, NnueSettings
from fctui.xiangqi.resources import check_memory
from fctui.xiangqi.settings import Settings

MODES = {"alphazero": "AlphaZero", "muzero": "MuZero"}
SUPPORTS = ("value_support_range", "reward_support_range")


def prepare_run(values: Values, previous_facts: Values | None) -> Prepared:
    parent = None
    values = values | {name: checked_support(values[name], name) for name in SUPPORTS if name in values}
    if values.get("init_from") and previous_facts is None:
        values, parent = _inherit(values, "xiangqi", Settings)
    settings = build(Settings, values)
    check_memory(settings)
    if not (settings.td_steps or settings.use_root_value):
        raise InputError("--td-steps 0 takes the search's value, so it needs --use-root-value", "td_steps")
    facts = previous_facts or {}
    if settings.teacher:
        settings, facts = _with_teacher(settings, facts, parent)

    parse_options(settings.engine_options)
    if settings.uci_engine_path:
        settings = replace(settings, uci_engine_path=find_engine(settings.uci_engine_path))
    elif settings.prob_expert_agent:
        raise InputError("--prob-expert-agent needs an engine: give --uci-engine-path", "uci_engine_path")
    return Prepared(
        asdict(settings), f"Xiangqi {MODES[settings.mode]}", facts, first_step=_first_step(parent)
    )


def _with_teacher(settings: Settings, facts: Values, parent: Card | None) -> tuple[Settings, Values]:
    """Check a new teacher, and limit the teaching to what a file holds.

    One that the run already had is not opened, as the run may be past it.
    """
    path, first_step = str(typed_path(settings.teacher or "").absolute()), _first_step(parent)
    settings = replace(settings, teacher=path)
    if parent and first_step >= settings.teacher_steps:
        if path != parent.settings.get("teacher"):
            raise InputError(
                f"--teacher-steps must be over the checkpoint's {first_step:,} plies", "teacher_steps"
            )
        facts = {"teacher_path": path}
    elif path != facts.get("teacher_path"):
        plies = most_plies(settings)
        facts = {"teacher_path": path, "most_teacher_steps": plies and first_step + plies}
    if isinstance(most := facts.get("most_teacher_steps"), int):
        settings = replace(settings, teacher_steps=max(1, min(settings.teacher_steps, most)))
    return settings, facts


def _first_step(parent: Card | None) -> int:
    return parent.timesteps if parent else 0


def prepare_nnue_run(values: Values, previous_facts: Values | None) -> Prepared:
    parent = None
    if values.get("init_from") and previous_facts is None:
        values, parent = _inherit(values, NNUE, NnueSettings)
    settings = build(NnueSettings, values)
    if settings.width % WIDTH_STEP:
        raise InputError(f"--width must be a multiple of {WIDTH_STEP}, not {settings.width}", "width")
    return Prepared(asdict(settings), "Xiangqi NNUE", first_step=_first_step(parent))


def _inherit(values: Values, trainer: str, model: type[Any]) -> tuple[Values, Card]:
    """Fill in the settings from the `init_from` checkpoint. Return them, and the checkpoint's card."""
    try:
        checkpoint = Checkpoint.open(typed_path(values["init_from"]).absolute(), trainer)
    except InputError as error:
        raise InputError(f"--init-from: {error}", "init_from") from None
    inherited, done = checkpoint.values(model), checkpoint.card.timesteps
    for name, field in fields_of(model).items():
        had = inherited.get(name, field.default)  # a checkpoint lacks the settings that were added since
        if field.change == "fixed" and name != "init_from" and values.get(name, had) != had:
            raise InputError(
                f"{field.flag} is {had} in {checkpoint.path.name}, and cannot become {values[name]}", name
            )
    if "total_timesteps" not in values and inherited.get("total_timesteps", 0) <= done:
        inherited["total_timesteps"] = 2 * done
    values = inherited | values | {"init_from": str(checkpoint.path)}
    if values["total_timesteps"] <= done:
        raise InputError(f"--total-timesteps must be over the checkpoint's {done:,} plies", "total_timesteps")
    return values, checkpoint.card
