"""Time the NES environment on the native emulator against nes-py and stable-retro; print Markdown tables.

Every figure is the median of short runs, taken in turn with the others of its game so that all share the
machine's changing load. A step is four frames of random play, and the ends of episodes are included.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from benchmarks.emulator.retro_worker import (
    FRAME_SKIP,
    START_UP,
    STEPS_PER_EPISODE,
    TITLE_FRAMES,
    RetroProcess,
)
from benchmarks.mario_rom import mario_rom
from fctui.core.base.errors import InputError
from fctui.nes import _native
from fctui.nes.actions import parse_action_set
from fctui.nes.roms.ines import BUILT_IN_ROM, load_rom

OBSERVATIONS = ("gray", "ram")
FEW, MANY = 16, 256
NES_PY_ENVS = 2  # it is as slow per step with any number, and slow to start
WARM_UP_STEPS = 100  # spreads the consoles over the level
ACTION_SET = "platformer"


class Case(NamedTuple):
    emulator: str
    observation: str
    envs: int = 1
    threads: int = 1


Rates = dict[Case, float]


def env_stepper(stack: ExitStack, rom: Path, case: Case) -> Callable[[int], object]:
    env: Any = gymnasium.make_vec(
        "fctui/Nes-v0",
        num_envs=case.envs,
        rom=str(rom),
        timing="ntsc",  # as the other emulators run
        emulator=case.emulator,
        observation_type=case.observation,
        resize=(84, 84) if case.observation == "gray" else None,
        frame_skip=FRAME_SKIP,
        action_set=ACTION_SET,
        threads=case.threads,
        auto_start_max_frames=TITLE_FRAMES,
    )
    stack.enter_context(closing(env))
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(env.single_action_space.n, size=(1021, case.envs))
    return lambda taken: env.step(actions[taken % len(actions)])


def core_stepper(rom: Path, case: Case) -> Callable[[int], object]:
    """The emulator's calls alone, without the environment's rewards, restarts and copies."""
    batch = _native.Batch(load_rom(rom).image, case.envs, case.threads)
    for buttons, count in START_UP:
        batch.step(np.full((case.envs, 2), [buttons, 0], np.uint8), np.full(case.envs, count, np.int32))
    in_play = batch.save(0)
    inputs = np.zeros((1021, case.envs, 2), np.uint8)
    inputs[..., 0] = np.random.default_rng(0).choice(parse_action_set(ACTION_SET), inputs.shape[:2])
    frames = np.full(case.envs, FRAME_SKIP, np.int32)
    stacks = np.zeros((case.envs, 4, 84, 84), np.uint8)

    def step(taken: int) -> None:
        for index in range(taken % STEPS_PER_EPISODE, case.envs, STEPS_PER_EPISODE):
            batch.load(index, in_play)
        batch.step(inputs[taken % len(inputs)], frames, draw=case.observation == "gray")
        if case.observation == "gray":
            batch.observe_into(stacks, gray=True)

    return step


def make_timer(stack: ExitStack, rom: Path, case: Case, seconds: float) -> Callable[[], float]:
    """A function that steps for about `seconds`, and returns the steps per second."""
    step = core_stepper(rom, case) if case.emulator == "core" else env_stepper(stack, rom, case)
    taken = 10 if case.emulator == "nes-py" else WARM_UP_STEPS
    for index in range(taken):
        step(index)

    def measure() -> float:
        nonlocal taken
        before, started = taken, time.perf_counter()
        while (elapsed := time.perf_counter() - started) < seconds:
            step(taken)
            taken += 1
        return (taken - before) * case.envs / elapsed

    return measure


def measure_game(rom: Path, args: argparse.Namespace) -> Rates:
    with ExitStack() as stack:
        timers = {}
        retro = stack.enter_context(RetroProcess(args.retro_python, rom)) if args.retro_python else None
        for observation in OBSERVATIONS:
            cases = [Case("native", observation, FEW)]
            cases += [
                Case(name, observation, MANY, threads) for name in ("native", "core") for threads in (1, 2)
            ]
            for case in cases:
                timers[case] = make_timer(stack, rom, case, args.seconds)
            case = Case("nes-py", observation, NES_PY_ENVS)
            try:
                timers[case] = make_timer(stack, rom, case, args.seconds)
            except InputError:
                if load_rom(rom).mapper <= 3:  # nes-py has no other mappers
                    raise
            if retro:
                timers[Case("stable-retro", observation)] = partial(
                    retro.call,
                    "steps_per_second",
                    observation=observation,
                    actions=parse_action_set(ACTION_SET),
                    seconds=args.seconds,
                )
        rounds = [{case: timer() for case, timer in timers.items()} for _ in range(args.rounds)]
    return {case: statistics.median(rates[case] for rates in rounds) for case in timers}


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def bytes_per_console(rom: Path) -> float:
    """Run in a new process, whose heap has no freed memory to reuse. What consoles share is included."""
    image = load_rom(rom).image
    before = resident_bytes()
    batch = _native.Batch(image, MANY, 1)
    for _ in range(30):
        batch.step(np.zeros((MANY, 2), np.uint8), np.full(MANY, FRAME_SKIP, np.int32), draw=True)
    return (resident_bytes() - before) / MANY


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(row)} |")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rom", type=Path, action="append", default=[], help="another game; may be repeated")
    parser.add_argument("--retro-python", type=Path, help="a Python that has stable-retro and OpenCV")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.3, help="of each run")
    args = parser.parse_args()

    speed, scaling = [], []
    for rom in [mario_rom(), BUILT_IN_ROM, *args.rom]:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            memory = fresh.submit(bytes_per_console, rom).result()
        rates = measure_game(rom, args)
        for observation in OBSERVATIONS:
            label = [f"{rom.stem} (mapper {load_rom(rom).mapper})", observation]
            few = rates[Case("native", observation, FEW)]
            many = rates[Case("native", observation, MANY)]
            others = [Case("nes-py", observation, NES_PY_ENVS), Case("stable-retro", observation)]
            cells = [
                f"{rates[case]:,.0f} ({few / rates[case]:.0f}x)" if case in rates else "-" for case in others
            ]
            speed.append([*label, f"{few:,.0f}", *cells])
            cells = [f"{few / many:.2f}"]
            for name in ("native", "core"):
                one, two = (rates[Case(name, observation, MANY, threads)] for threads in (1, 2))
                cells += [f"{one:,.0f}", f"{two:,.0f} ({two / one:.2f}x)"]
            scaling.append([*label, *cells, f"{memory / 1000:.0f}"])

    print(
        f"Steps per second on one thread, with {FEW} native consoles (and how many times faster they are):\n"
    )
    print_table(["Game", "Observation", "Native", "nes-py", "stable-retro"], speed)
    print(f"Steps per second with {MANY} native consoles:\n")
    header = [
        f"Cost of a step against {FEW}",
        "1 thread",
        "2 threads",
        "Core alone, 1",
        "Core alone, 2",
        "KB each",
    ]
    print_table(["Game", "Observation", *header], scaling)


if __name__ == "__main__":
    main()
