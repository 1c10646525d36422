"""Check a run's settings before anything is written."""

import dataclasses
import math
import re
import shlex

from fctui.core.base.errors import InputError
from fctui.core.base.files import typed_path
from fctui.core.base.machine import has_nvidia_gpu
from fctui.core.runs.folder import runs_directory
from fctui.core.trainers.descriptor import Prepared
from fctui.core.trainers.settings import Values, build, fields_of
from fctui.morph.agents.agent import observation_shape
from fctui.morph.checkpoints.format import Checkpoint
from fctui.morph.initial_agents import InitialAgents, errors_name_setting, new_agents, parent_of, same_game
from fctui.morph.learn.mirror import is_symmetric
from fctui.morph.locate import checkpoint_at, files_of, locate
from fctui.morph.scene_setup import env_id, frozen_seat, layers_of, scene_of
from fctui.morph.settings import DEFAULT_DESIGN, FROZEN_DESIGNS, MULTI_AGENT, MULTI_EVO, SELF_PLAY, Settings
from fctui.morph.world.specs import Scene

MAX_BATCH_BYTES = 8 << 30
_OF_ONE_GAME = ("bodies", "runner_type", "frozen_agents", "stop_at_success_rate", *FROZEN_DESIGNS)
_RELEASED = {"design_return": "lambda"}
"""What a run did before these settings existed, where that is not their default."""
# For each kind of body, the settings that are built into an agent, and so come with a parent's.
_BUILT_IN = {
    "fixed": ("policy_net",),
    "dev": ("dev_control_net", "dev_design_net", "equal_legs", "use_entire_obs"),
    "evo": (
        *("evo_control_net", "evo_design_net", "evo_skeleton_net", "skel_transform_nsteps", "enable_remove"),
        *("min_body_depth", "max_body_depth", "min_nchild", "max_nchild", "robot_param_scale"),
        *("param_mapping", "attribute_lows", "attribute_highs", "min_height", "max_height"),
    ),
}


def prepare_run(values: Values, previous_facts: Values | None) -> Prepared:
    """Check and complete the settings of a new or resumed run."""
    new = previous_facts is None
    if values.get("init_from"):
        values = _with_parent(values) if new else values | {"init_from": _parent_file(values["init_from"])}
    if not new:
        values = _RELEASED | values
    settings = build(Settings, values | _design_sources(values))
    for name in fields_of(Settings):
        if name.endswith("_net"):
            layers_of(settings, name)
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", settings.device):
        raise InputError(f"--device is auto, cpu, cuda or cuda:N, not {settings.device!r}", "device")
    if settings.device.startswith("cuda") and not has_nvidia_gpu():
        raise InputError(f"--device {settings.device}: this machine has no NVIDIA GPU", "device")
    parent = parent_of(settings) if new else None
    if parent:
        _check_built_in(parent, settings)
    scene = scene_of(settings)
    settings = dataclasses.replace(
        settings,
        env_name=env_id(settings.env_name),
        bodies=settings.bodies and ",".join(creature.name for creature in scene.creatures),
        runner_type=_runner(settings, scene),
        frozen_agents=_frozen_source(settings),
    )
    _check_batch_size(settings, scene)
    if previous_facts is not None:
        return Prepared(dataclasses.asdict(settings), str(previous_facts.get("subject")), previous_facts)
    initial = new_agents(settings, parent)
    if settings.symmetric_nets:
        _check_symmetry(settings, scene, initial)
    line_up = initial.agents * 2 if settings.runner_type == SELF_PLAY else initial.agents
    subject = f"{scene.task} {' v '.join(agent.creature.name for agent in line_up)}"
    facts, inputs = {"subject": subject}, files_of(parent.path) if parent else []
    for fact, file in initial.files.items():
        facts[fact] = str(file)
        inputs += files_of(file)
    former = {name: fields_of(Settings)[name].default for name in _RELEASED}  # which stored commands lack
    return Prepared(
        dataclasses.asdict(settings), subject, facts, (), initial.timesteps, tuple(inputs), former=former
    )


def steps_in_another_game(values: Values) -> int:
    """Return the steps of the `init_from` checkpoint if it trained on another game, else 0."""
    settings = build(Settings, _with_parent(values | {"total_timesteps": None}))
    parent = parent_of(settings)
    return parent.card.timesteps if parent and not same_game(parent.card.scene, scene_of(settings)) else 0


def _check_batch_size(settings: Settings, scene: Scene) -> None:
    floats = max(math.prod(observation_shape(creature)) for creature in scene.creatures)
    if (size := 4 * floats * settings.min_batch_size) > MAX_BATCH_BYTES:
        raise InputError(
            f"--min-batch-size makes {size >> 30} GiB of observations; {MAX_BATCH_BYTES >> 30} at most",
            "min_batch_size",
        )


def _check_built_in(parent: Checkpoint, settings: Settings) -> None:
    """Refuse settings that ask for other networks or growth than the parent's agents have."""
    kinds = dict.fromkeys(creature.kind for creature in scene_of(settings).creatures)
    names = [name for kind in kinds for name in _BUILT_IN[kind]]
    before = build(Settings, {name: value for name, value in parent.card.settings.items() if name in names})

    def meaning(of: Settings, name: str) -> object:
        return layers_of(of, name) if name.endswith("_net") else getattr(of, name)

    if differing := [name for name in names if meaning(before, name) != meaning(settings, name)]:
        flags = shlex.join(
            word for name in differing for word in fields_of(Settings)[name].arguments(getattr(before, name))
        )
        raise InputError(
            f"the networks and growth of {parent.path.name} cannot change; give its own {flags}", differing[0]
        )


def _check_symmetry(settings: Settings, scene: Scene, initial: InitialAgents) -> None:
    only_ants, frozen = {creature.name for creature in scene.creatures} == {"ant"}, frozen_seat(settings)
    continued = [initial.agents[seat] for seat in initial.states if not frozen or seat != frozen[0]]
    if not (only_ants and scene.in_ring) or settings.observation == "original":
        cause = "needs fixed ants in a ring, with --observation relative or rival-legs"
    elif not all(map(is_symmetric, continued)):
        cause = "cannot continue an agent whose networks are not symmetric"
    else:
        return
    raise InputError(f"--symmetric-nets {cause}; give --no-symmetric-nets", "symmetric_nets")


def _with_parent(values: Values) -> Values:
    """Fill in the settings from the `init_from` checkpoint, whose steps count towards the total."""
    with errors_name_setting("init_from"):
        parent = checkpoint_at(typed_path(values["init_from"]).absolute())
    inherited = {name: value for name, value in parent.card.settings.items() if name in fields_of(Settings)}
    before, done = build(Settings, inherited), parent.card.timesteps
    if env_id(values.get("env_name", before.env_name)) != before.env_name:
        inherited = {name: value for name, value in inherited.items() if name not in _OF_ONE_GAME}
    elif values.keys() & {"bodies", "frozen_agents"} or any(map(values.get, FROZEN_DESIGNS)):
        inherited.pop("runner_type", None)
    total = values.get("total_timesteps") or done + before.total_timesteps
    if total <= done:
        raise InputError(
            f"--total-timesteps counts the {done:,} steps of {parent.path.name}; give more", "total_timesteps"
        )
    return _RELEASED | inherited | values | {"total_timesteps": total, "init_from": str(parent.path)}


def _parent_file(init_from: str) -> str:
    """Return `init_from` as a run stores it, so that the command that began a run also resumes it."""
    if init_from.startswith("/"):
        return init_from
    path = typed_path(init_from).absolute()
    with errors_name_setting("init_from"):
        return str(checkpoint_at(path).path if path.is_dir() else path)


def _runner(settings: Settings, scene: Scene) -> str:
    """Return the `--runner-type`, with `auto` resolved to the first that fits."""
    names = [creature.name for creature in scene.creatures]
    if settings.frozen_agents and len(names) == 1:
        raise InputError("--frozen-agents needs two agents, and this env has one", "frozen_agents")
    objections = {
        SELF_PLAY: (len(names) == 1 and "it needs two agents")
        or (names[0] != names[-1] and f"one policy cannot move both {names[0]} and {names[-1]}")
        or (scene.task == "you-shall-not-pass" and "the blocker and the runner have different roles")
        or (settings.frozen_agents and "it has no second agent to freeze")
        or (any(getattr(settings, name) for name in FROZEN_DESIGNS) and "it cannot freeze one side's design"),
        MULTI_AGENT: any(creature.kind != "fixed" for creature in scene.creatures)
        and "it takes fixed bodies only",
        MULTI_EVO: False,
    }
    if objection := objections.get(settings.runner_type):
        raise InputError(f"{settings.runner_type} does not fit: {objection}; use {MULTI_EVO}", "runner_type")
    if settings.runner_type == "auto":
        return next(runner for runner, objection in objections.items() if not objection)
    return settings.runner_type


def _frozen_source(settings: Settings) -> str | None:
    if (frozen := frozen_seat(settings)) is None:
        return None
    seat, source = frozen
    return f"{seat}={_absolute(source, 'frozen_agents')}" if source else str(seat)


def _design_sources(values: Values) -> Values:
    given = {name: values[name] for name in FROZEN_DESIGNS if values.get(name) not in (None, DEFAULT_DESIGN)}
    return {name: _absolute(source, name) for name, source in given.items()}


def _absolute(source: str, setting: str) -> str:
    """Return a run's or a checkpoint's absolute path, as the run may start in another directory."""
    if source.startswith("/"):
        return source
    with errors_name_setting(setting):
        path, index = locate(source, runs_directory())
    return str(path) + ("" if index is None else f":{index}")
