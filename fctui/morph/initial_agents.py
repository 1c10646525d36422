"""The agents that a new run starts with: untrained, a parent's, or frozen ones from elsewhere."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fctui.core.base.errors import InputError
from fctui.core.runs.folder import Run, runs_directory
from fctui.morph.agents.agent import FROZEN_DESIGN, Agent
from fctui.morph.checkpoints.format import Checkpoint
from fctui.morph.locate import agent_of, checkpoint_at, locate, split_agent
from fctui.morph.scene_setup import check_fit, frozen_seat, policy_spec_of, scene_of
from fctui.morph.settings import DEFAULT_DESIGN, FROZEN_DESIGNS, SELF_PLAY, Settings
from fctui.morph.world.bodies import first_design
from fctui.morph.world.specs import Array, Creature, Floats, Scene

_FROZEN_AGENT = "frozen_path"


@dataclass(frozen=True)
class InitialAgents:
    agents: list[Agent]
    """One for each seat; in self-play, one for both."""
    states: dict[int, dict[str, Array]]
    """The critic and optimiser state of each agent that has trained before."""
    timesteps: int = 0
    epoch: int = 0
    files: dict[str, Path] = field(default_factory=dict)
    """The checkpoints that a frozen agent or design was read from, by their names among the run's facts."""


@contextmanager
def errors_name_setting(setting: str) -> Iterator[None]:
    """Attribute any InputError in the block to `setting`."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error), setting) from None


def parent_of(settings: Settings) -> Checkpoint | None:
    with errors_name_setting("init_from"):
        return checkpoint_at(Path(settings.init_from)) if settings.init_from else None


def resumed_agents(checkpoint: Checkpoint) -> InitialAgents:
    states = {index: checkpoint.training_state(index) for index in range(len(checkpoint.agents))}
    return InitialAgents(checkpoint.agents, states, checkpoint.card.timesteps, checkpoint.card.epoch)


def new_agents(settings: Settings, parent: Checkpoint | None, run: Run | None = None) -> InitialAgents:
    """Build a new run's agents. With `run`, what is frozen is read from that run's copies of checkpoints."""
    scene, random, frozen = scene_of(settings), np.random.default_rng(settings.seed), frozen_seat(settings)
    agents, states, files = [], {}, {}
    for seat, creature in enumerate(scene.creatures[: 1 if settings.runner_type == SELF_PLAY else 2]):
        if frozen and frozen[0] == seat and frozen[1]:
            with errors_name_setting("frozen_agents"):
                if parent and parent.card.settings.get("frozen_agents") == settings.frozen_agents:
                    agent = parent.line_up[seat]
                else:
                    agent, files[_FROZEN_AGENT] = _frozen_agent(*frozen, run)
                check_fit(agent.creature, creature.task, frozen[1])
            agents.append(agent)
        elif parent:
            index = _parent_index(parent, creature, seat)
            agents.append(deepcopy(parent.agents[index]))  # both seats may continue one agent
            states[seat] = parent.training_state(index)
        else:
            noise = settings.attr_log_std if creature.kind == "evo" else settings.scale_log_std
            spec = policy_spec_of(settings, creature)
            agents.append(Agent.untrained(creature, spec, random, settings.control_log_std, noise))
    for seat, name in enumerate(FROZEN_DESIGNS):
        source, inherited = getattr(settings, name), seat in states and FROZEN_DESIGN in agents[seat].weights
        if inherited and not source:
            del agents[seat].weights[FROZEN_DESIGN]
        elif source and not (inherited and parent and source == parent.card.settings.get(name)):
            with errors_name_setting(name):
                files |= _freeze_design(agents, seat, source, run)
    # In another game the curriculum begins again.
    epoch = parent.card.epoch if parent and same_game(parent.card.scene, scene) else 0
    return InitialAgents(agents, states, parent.card.timesteps if parent else 0, epoch, files)


def same_game(first: Scene, second: Scene) -> bool:
    return (first.task, len(first.creatures)) == (second.task, len(second.creatures))


def _source_checkpoint(source: str, which: str, run: Run | None, fact: str) -> Checkpoint:
    """Open the checkpoint that `source` names, or else the copy that `run` has of it."""
    if run and isinstance(chosen := run.config().facts.get(fact), str):
        return checkpoint_at(run.own_copy(Path(chosen)))
    return checkpoint_at(locate(source, runs_directory())[0], which)


def _freeze_design(agents: list[Agent], seat: int, source: str, run: Run | None) -> dict[str, Path]:
    """Give a seat's agent the design that `source` names. Return the checkpoint that it came from, if any."""
    if seat >= len(agents):
        raise InputError(f"there is no agent {seat} whose design could be frozen")
    creature, weights = agents[seat].creature, agents[seat].weights
    if creature.kind == "fixed":
        raise InputError(f"agent {seat} is a fixed {creature.name}; only dev and evo bodies have a design")
    if source == DEFAULT_DESIGN:
        weights[FROZEN_DESIGN] = first_design(creature)
        return {}
    checkpoint = _source_checkpoint(source, "latest", run, fact := f"{FROZEN_DESIGNS[seat]}_path")
    weights[FROZEN_DESIGN] = _design_for(creature, checkpoint, split_agent(source)[1], seat)
    return {fact: checkpoint.path}


def _design_for(wanted: Creature, checkpoint: Checkpoint, index: int | None, seat: int) -> Floats:
    """Return the typical design of a checkpoint's agent `index`, or else of one with the wanted body."""
    agent = agent_of(checkpoint, _index_of(checkpoint, wanted, seat) if index is None else index)
    has = agent.creature
    if (has.name, has.growth) != (wanted.name, wanted.growth):
        raise InputError(f"the design in {checkpoint.path} is for another body, or other growth limits")
    if has.kind == "dev" and has.wrestles != wanted.wrestles:
        raise InputError(f"the design in {checkpoint.path} is for {has.task}, where sizes have another range")
    return agent.typical_design()


def _frozen_agent(seat: int, source: str, run: Run | None) -> tuple[Agent, Path]:
    """Load a frozen agent, which keeps its own body. Return it and its checkpoint's path."""
    name, index = split_agent(source)
    checkpoint = _source_checkpoint(source, "best", run, _FROZEN_AGENT)
    card = checkpoint.card
    of_one_agent = not card.run_id and {"agent_0", "agent_1"} & set(Path(name).parts[-2:])
    never_learnt = card.members[seat % len(card.members)].frozen
    return agent_of(checkpoint, index, None if of_one_agent or never_learnt else seat), checkpoint.path


def _index_of(checkpoint: Checkpoint, wanted: Creature, seat: int) -> int:
    """Return the index of a checkpoint's agent that has the wanted body, that of `seat` if both have."""
    names = [agent.creature.name for agent in checkpoint.agents]
    if wanted.name not in names:
        held = " and ".join(dict.fromkeys(names))
        raise InputError(
            f"{checkpoint.path} does not fit: it holds {held}, and no {wanted.name}", "init_from"
        )
    return seat if names[seat:] == [wanted.name] else names.index(wanted.name)


def _parent_index(parent: Checkpoint, wanted: Creature, seat: int) -> int:
    """Return the index of the parent's agent that continues in `seat`."""
    creature = parent.agents[index := _index_of(parent, wanted, seat)].creature
    if creature.view != wanted.view:
        raise InputError(f"{parent.path} does not fit: it has --observation {creature.view}", "observation")
    check_fit(creature, wanted.task, str(parent.path), "init_from")
    return index
