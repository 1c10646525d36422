"""A checkpoint is a safetensors file, whose header says which bodies and networks it holds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from fctui.common.tensor_files import pack_arrays, read_arrays, read_card, under
from fctui.core.base.errors import InputError
from fctui.core.base.limits import Count
from fctui.core.runs.folder import Best
from fctui.morph.agents.agent import FROZEN_DESIGN, Agent
from fctui.morph.world.bodies import first_design
from fctui.morph.world.recordings import Bout
from fctui.morph.world.specs import Array, Creature, PolicySpec, Scene

FORMAT = 1


class Member(msgspec.Struct, kw_only=True):
    """An agent without its weights."""

    creature: Creature
    spec: PolicySpec = msgspec.field(name="brain")  # its name in stored files
    frozen: bool = False

    def __post_init__(self) -> None:
        heads = (self.spec.control, self.spec.design, self.spec.skeleton)
        if self.creature.kind == "evo" and not all(head.graph for head in heads):
            raise ValueError("an evo body needs graph layers")


class Card(msgspec.Struct, kw_only=True):
    """A checkpoint's header."""

    format: int = FORMAT
    run_id: str = ""
    timesteps: Count = 0
    epoch: Count = 0
    settings: dict[str, Any]
    scene: Scene
    members: Annotated[list[Member], msgspec.Meta(min_length=1, max_length=2)]
    """One for each seat; in self-play, one for both."""
    best: Best | None = None
    merit: tuple[float, float] = (0, 0)
    """A best checkpoint's success rate and dense return."""
    bout_label: str = "a success, if it had any"
    """How its recorded episode was chosen."""


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    card: Card
    agents: list[Agent]
    tensors: dict[str, Array]

    @property
    def title(self) -> str:
        return f"{self.path.name}, step {self.card.timesteps:,}" if self.card.run_id else self.path.name

    @property
    def line_up(self) -> list[Agent]:
        """The agent of each seat."""
        return [self.agents[seat % len(self.agents)] for seat in range(len(self.card.scene.creatures))]

    def training_state(self, index: int) -> dict[str, Array]:
        """Return an agent's critic, optimiser state and reward scale."""
        return under(f"learner{index}/", self.tensors)

    def bout(self) -> Bout | None:
        if "bout" not in self.tensors:
            return None
        try:
            return msgspec.msgpack.decode(self.tensors["bout"].tobytes(), type=Bout)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{self.path} is damaged: {error}") from None


def pack(card: Card, agents: list[Agent], states: dict[int, dict[str, Array]], bout: Bout | None) -> bytes:
    groups = {f"agent{index}": agent.weights for index, agent in enumerate(agents)}
    groups |= {f"learner{index}": state for index, state in states.items()}
    tensors = {f"{group}/{name}": array for group, arrays in groups.items() for name, array in arrays.items()}
    if bout:
        tensors["bout"] = np.frombuffer(msgspec.msgpack.encode(bout), np.uint8)
    return pack_arrays(tensors, morph=card)


def open_checkpoint(path: Path) -> Checkpoint:
    """Open a checkpoint in fctui's format."""
    card, tensors = read_card(path, "morph", Card, FORMAT), read_arrays(path)
    agents = [
        checked_agent(path, member, under(f"agent{index}/", tensors))
        for index, member in enumerate(card.members)
    ]
    return Checkpoint(path, card, agents, tensors)


def checked_agent(path: Path, member: Member, weights: dict[str, Array]) -> Agent:
    agent = Agent(member.creature, member.spec, {})
    frozen = {FROZEN_DESIGN: first_design(member.creature).shape} if FROZEN_DESIGN in weights else {}
    for name, shape in (agent.shapes() | frozen).items():
        if name not in weights or weights[name].shape != shape:
            found = f"is {weights[name].shape}" if name in weights else "is missing"
            raise InputError(
                f"{path} does not fit {member.creature.name} in {member.creature.task}:"
                f" {name} {found}, not {shape}"
            )
        if not (np.abs(weights[name]) <= np.finfo(np.float32).max).all():
            raise InputError(f"{path} is damaged: {name} is not finite")
        agent.weights[name] = weights[name].astype(np.float32)
    if frozen and member.creature.kind == "dev" and np.abs(weights[FROZEN_DESIGN]).max() > 1:
        raise InputError(f"{path} is damaged: its frozen design has a size outside -1 to 1")
    return agent
