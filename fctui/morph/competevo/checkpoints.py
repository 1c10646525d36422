"""Read CompetEvo's fixed and dev policies, `models/agent_N/*.p`, as checkpoints."""

import dataclasses
from pathlib import Path

import numpy as np

from fctui.common.tensor_files import check_file
from fctui.core.base.errors import InputError
from fctui.core.trainers.settings import build
from fctui.morph.agents.agent import DEV_NOISE, Agent
from fctui.morph.checkpoints.format import Card, Checkpoint, Member, checked_agent
from fctui.morph.competevo import pickles
from fctui.morph.competevo.config import read_config
from fctui.morph.scene_setup import policy_spec_of, scene_of
from fctui.morph.settings import Settings
from fctui.morph.world.specs import Array, Creature

# For each of our heads: the prefix of its normaliser and hidden layers there, and of its output.
_HEADS = {"control": ("control", "control_action"), "design": ("scale", "scale_state")}


def file_in(folder: Path, which: str) -> Path:
    """Find a checkpoint in a run's, `models` or agent's folder.

    `which` is `best`, `latest`, an epoch or a name.
    """
    name = f"epoch_{int(which):04}.p" if which.isdecimal() else which.removesuffix(".p") + ".p"
    for place in (folder, folder / "agent_0", folder / "models", folder / "models" / "agent_0"):
        if which == "latest" and (saved := list(place.glob("epoch_*.p"))):
            return max(saved, key=lambda path: (len(path.name), path.name))
        if (place / name).is_file():
            return place / name
    raise InputError(f"{folder} is no fctui run, and holds no {name} of CompetEvo's")


def config_above(path: Path) -> Path | None:
    """Find the config.yml of the run that a file or folder lies in."""
    nearby = (folder / "config.yml" for folder in (path, *path.parents[:3]))
    return next((file for file in nearby if file.is_file()), None)


def open_original(path: Path, config: Path | None = None) -> Checkpoint:
    """Open a `.p` file, with the other agent's file of the same name if that exists."""
    check_file(path)
    if (config := config or config_above(path)) is None:
        raise InputError(
            f"{path} does not say which body it moves; give its run's config.yml with --cfg"
            " (to `morph display`, `match` or `body`), or put that file in the checkpoint's folder"
        )
    if (read := read_config(config)) is None:
        raise InputError(f"{config} is no config of CompetEvo's; give its run's config.yml with --cfg")
    settings = build(Settings, read[0])
    scene = scene_of(settings)
    own = int(path.parent.name == "agent_1" and len(scene.creatures) == 2)
    agents = [_agent(path, settings, scene.creatures[own])]
    other = (
        path.parent.with_name(f"agent_{1 - own}") / path.name if path.parent.name[:6] == "agent_" else None
    )
    if other and len(scene.creatures) == 2 and other.is_file():
        agents.insert(1 - own, _agent(other, settings, scene.creatures[1 - own]))
    members = [Member(creature=agent.creature, spec=agent.spec) for agent in agents]
    return Checkpoint(
        path, Card(settings=dataclasses.asdict(settings), scene=scene, members=members), agents, {}
    )


def _agent(path: Path, settings: Settings, creature: Creature) -> Agent:
    if creature.kind == "evo":
        raise InputError(
            f"{path} is an evo policy of CompetEvo's, whose nodes drive other hinges than ours do"
        )
    check_file(path)
    try:
        with path.open("rb") as file:
            stored = pickles.parse(file)
        if isinstance(stored, dict) and stored.keys() == {"0"}:  # as its pretrained humanoid is
            stored = stored["0"]
        if not isinstance(stored, dict) or not isinstance(stored.get("policy_dict"), dict):
            raise ValueError("it has no policy_dict")
        tensors = pickles.tensors_of(stored["policy_dict"], path.stat().st_size)
    except ValueError as error:
        raise InputError(f"{path} is no checkpoint of CompetEvo's: {error}") from None
    try:
        weights = _head(tensors, "control") | (_head(tensors, "design") if creature.kind == "dev" else {})
    except (KeyError, ValueError) as error:
        raise InputError(f"{path} does not fit the {creature.name} of its config.yml: {error}") from None
    return checked_agent(path, Member(creature=creature, spec=policy_spec_of(settings, creature)), weights)


def _head(tensors: dict[str, Array], head: str) -> dict[str, Array]:
    prefix, output = _HEADS[head]
    hidden = [
        name.removesuffix(".weight")
        for stack in ("pre_mlp", "mlp")
        for name in tensors
        if name.startswith(f"{prefix}_{stack}.") and name.endswith(".weight")
    ]
    mean, std = tensors[f"{prefix}_norm.mean"], tensors[f"{prefix}_norm.std"]
    in_use = tensors[f"{prefix}_norm.n"].any()
    weights = {
        f"{head}.mean": mean * in_use,
        f"{head}.std": std + 1e-8 if in_use else np.ones_like(std),
        f"{head}.log_std": tensors[f"{output}_log_std"].ravel() + DEV_NOISE * (head == "design"),
    }
    for depth, layer in enumerate([*hidden, f"{output}_mean"]):
        weights[f"{head}.{depth}.weight"] = np.ascontiguousarray(tensors[f"{layer}.weight"].T)
        weights[f"{head}.{depth}.bias"] = tensors[f"{layer}.bias"][None]
    return weights
