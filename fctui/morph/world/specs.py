"""The shared types: arrays, and descriptions of creatures, networks and scenes.

Checkpoints store the descriptions, and reading one checks its bounds.
"""

from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from fctui.morph.catalog import RING_TASKS, Kind, Physics, Reward, Species, Task, View

MAX_WIDTH, MAX_LAYERS = 2048, 8

Array = NDArray[Any]
Floats = NDArray[np.float32]
Ids = NDArray[np.intp]

Widths = Annotated[tuple[Annotated[int, Meta(ge=1, le=MAX_WIDTH)], ...], Meta(max_length=MAX_LAYERS)]
Small = Annotated[int, Meta(ge=0, le=16)]
Side = Annotated[int, Meta(ge=0, le=1)]
Activation = Literal["tanh", "relu", "sigmoid"]
Bounded = Annotated[float, Meta(ge=-1e6, le=1e6)]
Attributes = tuple[Bounded, Bounded, Bounded, Bounded, Bounded]
"""An evo limb's reach in x and y, gear, radius, and how far it extends behind its joint."""


class Growth(msgspec.Struct, frozen=True, kw_only=True):
    """How an evo body may change."""

    steps: Small = 1
    removes: bool = False
    min_depth: Small = 1
    max_depth: Small = 4
    min_children: Small = 0
    max_children: Small = 3
    step_size: Annotated[float, Meta(ge=0, le=100)] = 1.0
    mapping: Literal["sin", "clip"] = "sin"
    lowest: Attributes = (-0.5, -0.5, 20, 0.03, 0)
    highest: Attributes = (0.5, 0.5, 400, 0.1, 0.2)
    heights: tuple[float, float] = (0.28, 10)
    """A runner has fallen if its torso's height is outside this range."""

    def __post_init__(self) -> None:
        if not all(low < high for low, high in zip(self.lowest, self.highest, strict=True)):
            raise ValueError("an attribute's lowest must be under its highest")


class Creature(msgspec.Struct, frozen=True, kw_only=True):
    """A kind of body, with the layout of its observation."""

    species: Species
    kind: Kind = "fixed"
    view: View = "original"
    task: Task = "run-to-goal"
    """The task that it was built for, which decides its `original` observation and a dev design's range."""
    side: Side = 0
    """The side of the arena that it trained on.

    On the other side, its observation is turned by 180 degrees.
    """
    solo: bool = False
    growth: Growth = Growth()

    def __post_init__(self) -> None:
        if (self.species == "humanoid" and self.kind != "fixed") or (
            self.solo and self.task != "run-to-goal"
        ):
            raise ValueError(f"there is no such {self.name} in {self.task}")

    @property
    def name(self) -> str:
        return self.species if self.kind == "fixed" else f"{self.kind}-{self.species}"

    @property
    def wrestles(self) -> bool:
        return self.task in RING_TASKS


class Layers(msgspec.Struct, frozen=True):
    """The hidden layers of one network."""

    widths: Widths
    activation: Activation = "tanh"
    graph: Widths = ()
    """For an evo body, the graph layers that come first."""


class PolicySpec(msgspec.Struct, frozen=True, kw_only=True):
    """A policy's networks."""

    control: Layers
    design: Layers = Layers(())
    """Chooses a dev body's sizes, or an evo body's attributes."""
    skeleton: Layers = Layers(())
    sees_design: bool = False
    equal_legs: bool = False
    """A dev body's design network has a constant input, and chooses one leg's sizes for all legs."""


class Scene(msgspec.Struct, frozen=True, kw_only=True):
    """Everything that defines an episode but its random draws."""

    task: Task
    creatures: Annotated[tuple[Creature, ...], Meta(min_length=1, max_length=2)]
    physics: Physics = "faithful"
    animals_rules: bool = msgspec.field(default=False, name="menagerie")  # its name in stored files
    reward: Reward = "original"
    goals_count: bool = True
    start_offset: Annotated[float, Meta(ge=0, le=4)] = 0.0
    warming_up: bool = False
    """The creatures pass through each other, and get no sparse reward."""

    def __post_init__(self) -> None:
        if len(self.creatures) == 1 and self.task != "run-to-goal":
            raise ValueError(f"{self.task} needs two creatures")

    @property
    def in_ring(self) -> bool:
        return self.task in RING_TASKS

    @property
    def has_humanoid(self) -> bool:
        return any(creature.species == "humanoid" for creature in self.creatures)

    def side_of(self, seat: int) -> int:
        return seat if len(self.creatures) == 2 else self.creatures[0].side
