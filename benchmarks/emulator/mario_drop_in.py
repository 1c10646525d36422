"""Give the Mario drop-in and gym-super-mario-bros the same inputs; compare their results and their speed."""

import argparse
import random
import time
from typing import Any

import gymnasium

import fctui.nes  # noqa: F401 (registers the ids)
from benchmarks.commands import print_table
from benchmarks.emulator.original_mario import original_env

TARGETS = ((1, 1), (1, 2), (2, 2), (8, 4), None)
RUN_RIGHT = (0x82, 0x83, 0x83, 0x81, 0x80, 0)


def play(env: Any, actions: list[int]) -> tuple[list[tuple[Any, ...]], float]:
    """Return each step's reward, end and `info`, and the steps in a second of CPU time, resets included."""
    env.reset()
    results, began = [], time.process_time()
    for action in actions:
        _, reward, done, *_, info = env.step(action)
        results.append((reward, done, info))
        if done:
            env.reset()
    return results, len(actions) / (time.process_time() - began)


def row(target: tuple[int, int] | None, steps: int) -> tuple[object, ...]:
    choose = random.Random(1).choice
    actions = [action for _ in range(steps // 4) for action in [choose(RUN_RIGHT)] * 4]
    name = "SuperMarioBros-{}-{}-v0".format(*target) if target else "SuperMarioBros-v0"
    theirs, their_rate = play(original_env(target), actions)
    ours, our_rate = play(gymnasium.make(f"fctui/{name}"), actions)
    same = sum(one == other for one, other in zip(theirs, ours, strict=True))
    deaths = sum(reward == -15 for reward, _, _ in theirs)
    rates = f"{their_rate:,.0f}", f"{our_rate:,.0f}", f"{our_rate / their_rate:.1f}"
    return name, f"{same:,} of {len(actions):,}", deaths, *rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=3000, help="steps for each id")
    steps = parser.parse_args().steps
    header = ("Id", "Equal steps", "Deaths", "Original, steps/s", "Drop-in, steps/s", "Ratio")
    print_table(header, (row(target, steps) for target in TARGETS))


if __name__ == "__main__":
    main()
