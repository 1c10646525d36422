"""What the profile maker's experiments share: a snapshot to branch from, and random play from there."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fctui.core.base.machine import usable_cpus
from fctui.nes.actions import DOWN, LEFT, RIGHT, UP, A, B
from fctui.nes.emulators.branches import Branches
from fctui.nes.emulators.consoles import Bytes
from fctui.nes.env.game_setup import set_up
from fctui.nes.games.expressions import RAM_BYTES, TRACKED, Reading
from fctui.nes.games.profile import Profile, compile_profile
from fctui.nes.games.schema import ProfileFile
from fctui.nes.roms.ines import Rom
from fctui.nes.search.explorer import Search
from fctui.nes.settings import EnvSettings

Integers = NDArray[np.int64]

CONSOLES, STEPS, STEP_FRAMES = 32, 500, 4
CUT_WITHIN_STEPS = 20
"""How much later the picture may change than a position in RAM."""
IDLE = CONSOLES - 1
"""The console on which nothing is pressed."""
DATA = np.ones(RAM_BYTES, np.bool_)
DATA[0x1C0:0x200] = False
"""All of RAM but the part of the stack that is in use."""
SPRITES = np.arange(RAM_BYTES) >> 8 == 2
"""Where nearly every game lays out its sprites."""


def wrapped(after: Bytes, before: Bytes) -> Integers:
    """Return the signed change of bytes that may have wrapped past 0 or 255."""
    return (after - before).view(np.int8).astype(np.int64)


def cell(address: int) -> str:
    return f"ram[0x{address:02X}]"


class RandomPlay:
    """Random play on many consoles from one snapshot, with the memory after each step."""

    def __init__(self, rom: Rom, timing: str, snapshot: bytes, lead_ins: Sequence[Bytes] = ()) -> None:
        """The first consoles play `lead_ins`, the buttons of some steps, before they play at random."""
        self.rom, self.timing, self.snapshot, self._lead_ins = rom, timing, snapshot, lead_ins
        self.branches = Branches(rom, timing, CONSOLES, usable_cpus())
        tracking = Branches(rom, timing, CONSOLES, usable_cpus(), tracked=True)
        tracking.fork(snapshot, CONSOLES)
        self.memory = np.empty((STEPS + 1, *tracking.memory.shape), np.uint8)
        """What formulas read, at the start and after each step of `inputs`."""
        self.memory[0] = tracking.memory
        for step, buttons in enumerate(self.inputs, 1):
            tracking.run(buttons, STEP_FRAMES)
            self.memory[step] = tracking.memory
        self.trace = self.memory[..., :RAM_BYTES]
        """[STEPS + 1, CONSOLES, 2048]: the RAM of `memory`."""
        values = self.memory[..., RAM_BYTES:].view(np.int32)
        self.tracked = {name: values[..., index].astype(np.int64) for index, name in enumerate(TRACKED)}
        """The tracker's values, each [STEPS + 1, CONSOLES]."""
        self.in_control = (self.tracked["missing_frames"] == 0) & (self.tracked["ignored_frames"] == 0)
        cuts = self.tracked["cuts"]
        self.cut = cuts[1:] != cuts[:-1]
        """[STEPS, CONSOLES]: the steps in which the player turns up in another picture."""
        self.cut_follows = cuts[np.minimum(np.arange(STEPS) + CUT_WITHIN_STEPS, STEPS)] != cuts[:-1]
        """The steps with a cut within `CUT_WITHIN_STEPS`."""

    @cached_property
    def inputs(self) -> Bytes:
        """Random buttons, [STEPS, CONSOLES].

        They are held for a while, and half the consoles favour RIGHT.
        """
        random, shape = np.random.default_rng(0), (STEPS, CONSOLES)
        pad = random.choice([0, LEFT, RIGHT, LEFT, RIGHT, UP, DOWN], shape)
        pad[(np.arange(CONSOLES) % 2 == 0) & (random.random(shape) < 0.8)] = RIGHT
        pressed = pad | random.choice([0, 0, A, A, B, A | B], shape)
        changes = np.where(random.random(shape) < 0.2, np.arange(STEPS)[:, None], 0)
        held: Bytes = np.take_along_axis(pressed, np.maximum.accumulate(changes), 0).astype(np.uint8)
        for console, buttons in enumerate(self._lead_ins):
            held[: len(buttons), console] = buttons[:STEPS]
        held[:, IDLE] = 0
        return held

    @cached_property
    def changed(self) -> NDArray[np.bool_]:
        """Which bytes changed in each step: [STEPS, CONSOLES, 2048]."""
        changed: NDArray[np.bool_] = self.trace[1:] != self.trace[:-1]
        return changed

    @cached_property
    def change_counts(self) -> Integers:
        """How often each byte changed: [CONSOLES, 2048]."""
        counts: Integers = self.changed.sum(axis=0, dtype=np.uint16).astype(np.int64)
        return counts

    @cached_property
    def first_change(self) -> Integers:
        """The step in which each byte first changed, or 0: [CONSOLES, 2048]. `argmax` is far slower."""
        first = np.zeros(self.changed.shape[1:], np.int64)
        for step in reversed(range(STEPS)):
            first[self.changed[step]] = step
        return first

    def read(self, profile: Profile, names: Iterable[str]) -> dict[str, Integers]:
        """Return some of a profile's values over the play, each [STEPS + 1, CONSOLES]."""
        memory = self.memory.reshape(-1, self.memory.shape[-1])
        history = Reading(profile.formulas, memory, None).history
        reading = Reading(profile.formulas, memory, np.concatenate([history[:CONSOLES], history[:-CONSOLES]]))
        return {name: reading[name].reshape(-1, CONSOLES).astype(np.int64) for name in sorted(names)}

    def values(self, formula: str) -> Integers:
        return self.read(compile_profile(ProfileFile("", values={"x": formula})), ["x"])["x"]

    def replay(self, console: int, steps: int, pokes: list[dict[int, int]]) -> Bytes:
        """Replay one console's inputs once for each set of bytes to write at the start. Returns the RAM."""
        self.branches.fork(self.snapshot, len(pokes))
        for index, writes in enumerate(pokes):
            for address, value in writes.items():
                self.branches.ram[index, address] = value & 255
        for step in range(steps):
            self.branches.run(self.inputs[step, console], STEP_FRAMES, draw=step == steps - 1)
        return self.branches.ram[: len(pokes)].copy()

    def search(self, draft: ProfileFile) -> Search:
        """Return a search from the same snapshot, by this profile."""
        settings = EnvSettings(
            emulator="native", timing=self.timing, frame_skip=STEP_FRAMES, observation_type="ram"
        )
        return Search(set_up(settings, self.rom, compile_profile(draft)), self.snapshot)

    def moment(self, console: int, steps: int) -> bytes:
        """Return a snapshot of one console after some steps."""
        self.replay(console, steps, [{}])
        return self.branches.save()
