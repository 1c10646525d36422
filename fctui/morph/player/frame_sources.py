"""The frames that the player shows: a recorded episode, or a body's design over a run."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from fctui.core.base.errors import InputError
from fctui.core.base.text import short_count
from fctui.core.trainers.replay_protocol import Bar
from fctui.morph.checkpoints.format import open_checkpoint
from fctui.morph.checkpoints.names import CHECKPOINTS
from fctui.morph.player.drawing import Figure
from fctui.morph.world.bodies import first_design, traits_of
from fctui.morph.world.mjcf import GOAL_X, RING_HEIGHT, STEP_SECONDS
from fctui.morph.world.recordings import Bout
from fctui.morph.world.specs import Creature, Floats, Scene

NAMES = ("orange", "blue")
"""Each seat's name, which is its colour."""
GALLERY_FRAMES = 24
_ENDINGS = {
    "goal": "{} reached the goal",
    "fall": "{} fell",
    "ring_out": "{} left the ring",
    "dead_heat": "both crossed at once",
    "stall": "time ran out",
    "unstable": "the physics became unstable",
    "bad_body": "a body did not compile",
}


@dataclass
class Frame:
    image: Image.Image
    values: dict[str, str]
    gauges: dict[str, list[Bar]] = field(default_factory=dict)


def portrait(creature: Creature, design: Floats) -> Figure:
    """Return a single body, standing."""
    figure = Figure(Scene(task="run-to-goal", creatures=(creature,)), [design])
    figure.stand()
    return figure


def _trait_bars(creature: Creature, design: Floats) -> list[Bar]:
    return [
        Bar(name, (1 + value) / 2, f"{value:+.2f}") for name, value in traits_of(creature, design).items()
    ]


class BoutFrames:
    def __init__(self, bout: Bout, *, shown: bool = False) -> None:
        self.bout, seats = bout, range(len(bout.scene.creatures))
        try:
            self._designs = [bout.design(seat) for seat in seats]
            self.figure = Figure(bout.scene, self._designs, bout.radius, shown=shown)
            self.poses = bout.unpack_poses(self.figure.model.nq)
            self.figure.pose(self.poses[0])
        except (ValueError, IndexError):
            raise InputError("this recording is damaged: its poses do not fit its bodies") from None
        self.length, self.frames_per_second = len(self.poses), 1 / (STEP_SECONDS * bout.stride)
        told = [
            _ENDINGS[outcome].format(name if len(seats) == 2 else "it")
            for outcome, name in zip(bout.outcomes, NAMES, strict=False)
            if outcome in _ENDINGS
        ]
        told += [
            f"{name} wins" for outcome, name in zip(bout.outcomes, NAMES, strict=False) if outcome == "win"
        ]
        self.ending = "; ".join(dict.fromkeys(told)).capitalize() + (f": {bout.flaw}" if bout.flaw else "")

    def frame(self, index: int, width: int, height: int) -> Frame:
        bout, scene = self.bout, self.bout.scene
        self.figure.pose(self.poses[index])
        step = bout.steps - (self.length - 1 - index) * bout.stride
        values, places, gauges = {"time": f"{step * STEP_SECONDS:.1f} s"}, [], {}
        for seat, (x, y, z) in enumerate(self.figure.torsos):
            creature, name = scene.creatures[seat], NAMES[seat]
            values[name] = f"{creature.name}, {z - RING_HEIGHT * scene.in_ring:.2f} m up"
            if scene.in_ring:
                whole, left = bout.radius, bout.radius - np.hypot(x, y)
            else:
                whole, left = 2 * GOAL_X, GOAL_X - x * (1 - 2 * scene.side_of(seat))
            places.append(Bar(name, min(1.0, max(0.0, float(left / whole))), f"{max(0, left):.1f} m"))
            if bars := _trait_bars(creature, self._designs[seat]):
                gauges[f"Design of {name}"] = bars
        gauges = {"To the edge" if scene.in_ring else "To the goal": places} | gauges
        return Frame(self.figure.draw(width, height), values, gauges)


class Gallery:
    """The unchanged body, then the typical design of checkpoints from the first to the last."""

    frames_per_second = 2.0
    ending = ""

    def __init__(self, run_folder: Path) -> None:
        files = CHECKPOINTS.periodic(run_folder)[::-1]
        self._stages: list[tuple[str, dict[int, tuple[Creature, Floats]]]] = []
        """Each frame's label, and its bodies by agent."""
        for file in (files[index] for index in _spread(len(files), min(len(files), GALLERY_FRAMES - 1))):
            try:
                agents = dict(enumerate(open_checkpoint(file.path).agents))
            except InputError:
                continue
            changing = {seat: agent for seat, agent in agents.items() if agent.creature.kind != "fixed"}
            if not self._stages:
                creatures = {seat: agent.creature for seat, agent in (changing or agents).items()}
                unchanged = {seat: (each, first_design(each)) for seat, each in creatures.items()}
                self._stages.append(("unchanged", unchanged))
            if not changing:
                self.ending = "This body is fixed; dev and evo bodies change"
                break
            designs = {seat: (agent.creature, agent.typical_design()) for seat, agent in changing.items()}
            self._stages.append((f"step {short_count(file.timesteps)}", designs))
        if not self._stages:
            raise InputError(f"{run_folder.name} has no checkpoint yet")
        self.length, self._margin = len(self._stages), 0.0
        for _, designs in self._stages:  # one scale for all, at which the largest fits
            for creature, design in designs.values():
                with suppress(ValueError):
                    self._margin = max(self._margin, portrait(creature, design).margin)

    def frame(self, index: int, width: int, height: int) -> Frame:
        label, designs = self._stages[index]
        frame = Frame(Image.new("RGB", (width, height)), {"body": label})
        for column, (seat, (creature, design)) in enumerate(designs.items()):
            left, right = (width * edge // len(designs) for edge in (column, column + 1))
            try:
                figure = portrait(creature, design)
            except ValueError:
                frame.values[f"agent {seat}"] = "does not compile"
                continue
            frame.image.paste(
                figure.draw(max(1, right - left), height, tilt=50, margin=self._margin), (left, 0)
            )
            limbs = f", {int(design[1:, 5].sum())} limbs" if creature.kind == "evo" else ""
            frame.values[f"agent {seat}"] = f"{figure.model.body_mass.sum():.2f} kg{limbs}"
            if bars := _trait_bars(creature, design):
                frame.gauges[f"Design of agent {seat}"] = bars
        return frame

    def sheet(self, count: int = 8, side: int = 240) -> Image.Image:
        """Return up to `count` of the frames in one image, in rows of four."""
        chosen = _spread(self.length, count)
        width, columns = side * len(self._stages[0][1]), min(4, len(chosen))
        sheet = Image.new("RGB", (width * columns, side * -(-len(chosen) // columns)))
        for place, index in enumerate(chosen):
            image = self.frame(index, width, side).image
            ImageDraw.Draw(image).text((8, 6), self._stages[index][0], "white", font_size=16)
            sheet.paste(image, (width * (place % columns), side * (place // columns)))
        return sheet


def _spread(length: int, count: int) -> list[int]:
    """Return up to `count` evenly spaced indices, from the first to the last."""
    return sorted({round(index) for index in np.linspace(0, length - 1, count)})
