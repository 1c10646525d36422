"""The native NES emulator, built from native/nes. See docs/nes/environment.md."""

from collections.abc import Sequence
from enum import Enum
from typing import overload

import numpy as np
from numpy.typing import NDArray

MAPPERS: tuple[int, ...]
VERSION: int
"""Changes whenever emulated behaviour or the snapshot format does."""
SAMPLE_RATE: int
OPERATIONS: list[str]
"""The names of a `Program`'s operations, by number. native/nes/rules/program.cpp defines them."""
STATE_FIELDS: dict[str, tuple[str, int]]
"""The NumPy format and the offset of each field in a row of `Rules.states`."""
REWARD_TERMS: dict[str, list[str]]
"""The terms of each reward profile."""

class Program:
    """A profile's formulas, as (operation, size, 3 operands, 4 numbers). Unsafe ones raise ValueError."""

    def __init__(self, instructions: Sequence[tuple[int, int, Sequence[int], Sequence[int]]]) -> None: ...
    def evaluate(
        self, index: int, ram: NDArray[np.uint8], before: NDArray[np.int64] | None
    ) -> NDArray[np.int64]:
        """The bits of one instruction's result, as [size, N]. `before` is the `history` of a step ago."""

    def history(self, ram: NDArray[np.uint8], before: NDArray[np.int64] | None) -> NDArray[np.int64]:
        """What the `previous` instructions keep for the next step, as [N, k]."""

class Measure(Enum):
    rising = 0
    falling = 1
    time = 2
    reward = 3
    novelty = 4
    explore = 5

class Rules:
    """Progress, stagnation, rewards and tiles. native/nes/rules/rules.h describes arguments and arrays."""

    def __init__(
        self,
        program: Program,
        count: int,
        values: dict[str, int],
        frame_skip: int,
        step_limit: int,
        measure: Measure,
        measured: int,
        scale: float,
        max_step: int,
        stagnation: tuple[int, int, float, float, float],
        reward: str,
        profile_terms: Sequence[int],
        weights: Sequence[float],
        tiles: object | None,
        screen: tuple[int, int, int] | None = None,
    ) -> None: ...

    states: NDArray[np.uint8]
    before: NDArray[np.int64]
    now: NDArray[np.int64]
    novelty: NDArray[np.uint8]
    views: NDArray[np.float32]
    terms: NDArray[np.float64]

    def restart(self, i: int, ram: NDArray[np.uint8], bookmark: tuple[int, int, int, int] | None) -> None:
        """Begin an episode on one console. `ram` is that of all."""

    def step(self, ram: NDArray[np.uint8], jammed: NDArray[np.bool_]) -> None:
        """Advance all consoles on this thread, for an emulator other than `Batch`."""

def run_mlps(
    mlps: Sequence[tuple[NDArray[np.float32], Sequence[int]]],
    observations: NDArray[np.float32] | NDArray[np.uint8],
) -> list[NDArray[np.float32]]:
    """The outputs of ReLU networks, each given as its parameters and widths. Bytes are divided by 255."""

class Ppo:
    """PPO's update for two ReLU networks, given by their widths from input to output."""

    def __init__(
        self, actor: Sequence[int], critic: Sequence[int], batch_size: int, threads: int
    ) -> None: ...
    def train(
        self,
        actor: NDArray[np.float32],
        critic: NDArray[np.float32],
        *,
        orders: NDArray[np.int64],
        observations: NDArray[np.float32] | NDArray[np.uint8],
        centre: NDArray[np.float32],
        logits: NDArray[np.float32],
        actions: NDArray[np.int64],
        on_policy: NDArray[np.bool_],
        advantages: NDArray[np.float32],
        returns: NDArray[np.float32],
        clip_range: float,
        entropy_coef: float,
        vf_coef: float,
        rate: float,
        betas: tuple[float, float],
        epsilon: float,
        max_norm: float,
        steps: float,
    ) -> list[float]:
        """Update two `NativeMlp.state`s, with a pass for each row of `orders`. Return the mean statistics."""

class States:
    """Console states in numbered slots. `Batch.store` and `Batch.restore` clone consoles through them."""

    @property
    def nbytes(self) -> int: ...
    def drop(self, slots: NDArray[np.int64]) -> None:
        """Empty these slots."""

class Batch:
    """`count` consoles with one ROM, powered on with RAM all zero.

    `threads` includes the caller. `skip_idle`, `predecode` and `translate` change speed only. An image that
    cannot be run raises ValueError, and a console number out of range IndexError. One Python thread may call
    at a time.
    """

    @overload
    def __init__(self, beside: Batch, count: int, tracked: bool = False) -> None:
        """Share the ROM and threads of `beside`. A `step_async` of one first finishes that of the other."""

    @overload
    def __init__(
        self,
        image: bytes,
        count: int,
        threads: int,
        pal: bool = False,
        skip_idle: bool = True,
        predecode: bool = True,
        translate: bool = True,
        tracked: bool = False,
    ) -> None: ...
    @property
    def ram(self) -> NDArray[np.uint8]:
        """A live, writable view of shape (count, 2048). It is contiguous unless the batch is `tracked`."""

    @property
    def memory(self) -> NDArray[np.uint8]:
        """What formulas read: `ram`, and in a `tracked` batch 64 bytes of the tracker's int32 values."""

    @property
    def jammed(self) -> NDArray[np.bool_]:
        """A live view of which CPUs have halted on a JAM opcode."""

    @property
    def translated_bytes(self) -> int:
        """How much host code has been made from the ROM so far; 0 if the batch only interprets."""

    def step(
        self,
        buttons: NDArray[np.uint8],
        frames: NDArray[np.int32],
        draw: bool = False,
        rules: Rules | None = None,
    ) -> None:
        """Run console i for `frames[i]` frames with `buttons[i]` held on its two controllers.

        Bits 0 to 7 are A, B, Select, Start, Up, Down, Left and Right. `draw` draws the last frame.
        `rules` take a step too for every console, on the thread that ran it.
        """

    def step_async(
        self,
        buttons: NDArray[np.uint8],
        frames: NDArray[np.int32],
        draw: bool = False,
        rules: Rules | None = None,
    ) -> None:
        """Start a step on the `threads - 1` workers. Leave `ram` and `jammed` alone until `wait`."""

    def share_trackers(self, rules: Rules) -> None:
        """Let `rules` write the screen view of these consoles, which must be `tracked`."""

    def share_cartridge_ram(self, rules: Rules) -> None:
        """Let the rules' formulas read the first 8 KiB of each console's cartridge RAM from now on."""

    def wait(self) -> None:
        """Help to finish the step in progress, if any. Every other method does so first."""

    def observe_into(
        self,
        out: NDArray[np.uint8],
        gray: bool,
        mask: NDArray[np.bool_] | None = None,
        fill: bool = False,
        copy: NDArray[np.uint8] | None = None,
    ) -> None:
        """Push each console's last drawn frame onto its stack, resized by area.

        `out` is contiguous, of shape (count, frames * channels, height, width), oldest frame first. `mask`
        selects consoles, and `fill` writes the frame to every slot. The new stacks also go to `copy`,
        on the same threads.
        """

    def screen(self, i: int) -> NDArray[np.uint8]:
        """The last drawn frame as RGB, of shape (240, 256, 3). Black until one is drawn."""

    def power_on(self, i: int) -> None: ...
    def reset(self, i: int) -> None:
        """Press the reset button."""

    def peek(self, i: int, address: int, length: int) -> bytes:
        """Read the CPU's address space without side effects."""

    def peek_ppu(self, i: int, address: int, length: int) -> bytes:
        """Read the PPU's address space (patterns, nametables, palette) without side effects."""

    def poke(self, i: int, address: int, value: int) -> None:
        """Write to the CPU's address space. A register reacts as it would to the program."""

    def save(self, i: int) -> bytes:
        """A snapshot of everything but the picture and the sound being played."""

    def load(self, i: int, data: bytes) -> None:
        """Restore a snapshot, or raise ValueError with the cause and change nothing."""

    def store(self, consoles: NDArray[np.int64], states: States, slots: NDArray[np.int64]) -> None:
        """Copy the state of `consoles[i]` to `slots[i]`, with none of a snapshot's checks."""

    def restore(self, consoles: NDArray[np.int64], states: States, slots: NDArray[np.int64]) -> None:
        """Copy `slots[i]` to `consoles[i]`. It may come from any batch with this ROM and timing."""

    def set_sound(self, on: bool) -> None: ...
    def take_audio(self, i: int) -> NDArray[np.int16]:
        """The mono samples made since the last call, up to the latest minute."""

def trace(image: bytes, instructions: int) -> list[tuple[int, int, int, int, int, int, int]]:
    """PC, A, X, Y, P, S and the cycle count before each of the first instructions after power-on."""

def simd() -> str:
    """The pixel routines in use: "avx2" or "portable"."""

def use_simd(on: bool) -> None:
    """Choose the best pixel routines for this CPU, or the portable ones, for the whole process."""
