"""Check that inputs which clear Super Mario Bros. 1-1 take Mario along the same path on stable-retro.

A seeded search over snapshots finds the inputs on the native emulator. Both emulators then play them from
power-on with NTSC timing. The exit status is 1 if a path differs.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

from benchmarks.emulator.retro_worker import RetroProcess
from benchmarks.mario_rom import mario_rom
from fctui.nes import _native
from fctui.nes.actions import LEFT, RIGHT, START, A, B

X_PAGE, X, Y_PAGE, Y, STATE, STAGE = ADDRESSES = [0x6D, 0x86, 0xB5, 0xCE, 0x0E, 0x75C]
IN_CONTROL, ON_FLAGPOLE, WALKING_OFF = 8, 4, 5

START_UP = [0] * 60 + [START] * 6 + [0] * 200
MOVES = [RIGHT | B, RIGHT | B | A, RIGHT | B | A, RIGHT | A, RIGHT, A, LEFT, 0]
FRAMES_PER_MOVE = 12
CANDIDATES, SURVIVORS, MOST_MOVES = 256, 32, 500
ENDING_FRAMES = 1200  # enough for the flag, the castle and the start of 1-2
MOST_OFFSET = 5


def run(batch: _native.Batch, buttons: np.ndarray | int, frames: int) -> None:
    controllers = np.zeros((len(batch.ram), 2), np.uint8)
    controllers[:, 0] = buttons
    batch.step(controllers, np.full(len(batch.ram), frames, np.int32))


def replay(image: bytes, inputs: list[int]) -> tuple[_native.Batch, np.ndarray]:
    console = _native.Batch(image, 1, 1)
    rows = []
    for buttons in inputs:
        run(console, buttons, 1)
        rows.append(console.ram[0, ADDRESSES])
    return console, np.array(rows)


def find_clear(image: bytes, seed: int) -> list[int]:
    """A beam search that keeps the living candidates furthest to the right, with noise for variety."""
    random = np.random.default_rng(seed)
    batch = _native.Batch(image, CANDIDATES, 1)
    beam: list[tuple[bytes, list[int]]] = [(replay(image, START_UP)[0].save(0), START_UP)]
    for _ in range(MOST_MOVES):
        parents = [beam[index] for index in random.integers(len(beam), size=CANDIDATES)]
        for index, (snapshot, _) in enumerate(parents):
            batch.load(index, snapshot)
        moves = random.choice(MOVES, CANDIDATES)
        run(batch, moves, FRAMES_PER_MOVE)

        ram = batch.ram.astype(int)
        at_flag = np.isin(ram[:, STATE], (ON_FLAGPOLE, WALKING_OFF))
        alive = (ram[:, STATE] == IN_CONTROL) & (ram[:, Y_PAGE] * 256 + ram[:, Y] <= 256 + 176)
        score = ram[:, X_PAGE] * 256 + ram[:, X] + random.uniform(0, 200, CANDIDATES) + 1000 * at_flag
        best = [index for index in np.argsort(-score).tolist() if alive[index] or at_flag[index]][:SURVIVORS]
        if best:
            beam = [(batch.save(i), parents[i][1] + [int(moves[i])] * FRAMES_PER_MOVE) for i in best]
            if at_flag[best[0]]:
                return beam[0][1] + [0] * ENDING_FRAMES
    raise SystemExit(f"the search with seed {seed} did not reach the flag")


def compare(rom: Path, python: Path, inputs: list[int], ours: np.ndarray) -> tuple[int, int]:
    """The start-up offset, in frames, with which the most frames agree, and how many those are."""
    results = []
    first = len(START_UP)
    for offset in sorted(range(-MOST_OFFSET, MOST_OFFSET + 1), key=abs):
        shifted = [0] * offset + inputs if offset >= 0 else inputs[-offset:]
        with RetroProcess(python, rom) as retro:
            if round(retro.call("frame_rate")) != 60:
                raise SystemExit("stable-retro did not choose NTSC timing for this ROM")
            theirs = np.array(retro.call("replay", inputs=shifted, addresses=ADDRESSES))
        results.append((offset, int((theirs[first + offset :] == ours[first:]).all(axis=1).sum())))
        if results[-1][1] == len(inputs) - first:
            break
    return max(results, key=lambda result: result[1])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--retro-python", type=Path, required=True, help="a Python that has stable-retro")
    parser.add_argument("--rom", type=Path, help="a dump of the game (default: gym-super-mario-bros')")
    parser.add_argument("--seeds", type=int, default=3, help="how many different clears to compare")
    args = parser.parse_args()
    rom = args.rom or mario_rom()
    image = rom.read_bytes()

    all_same = True
    print("| Seed | Frames compared | Same x, y and state | Frame offset | Reached 1-2 |")
    print("|---|---|---|---|---|")
    for seed in range(args.seeds):
        inputs = find_clear(image, seed)
        ours = replay(image, inputs)[1]
        cleared = ours[-1, ADDRESSES.index(STAGE)] == 1
        offset, same = compare(rom, args.retro_python, inputs, ours)
        frames = len(inputs) - len(START_UP)
        print(f"| {seed} | {frames:,} | {same:,} | {offset} | {'yes' if cleared else 'no'} |")
        all_same &= cleared and same == frames
    return int(not all_same)


if __name__ == "__main__":
    sys.exit(main())
