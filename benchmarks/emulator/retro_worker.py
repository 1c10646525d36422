"""The stable-retro side of env_speed.py and retro_path.py.

stable-retro cannot share an environment with nes-py, so those scripts run this one with another Python,
which has `stable-retro` and `opencv-python-headless`. It answers each line of JSON with one.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

FRAME_SKIP = 4
STEPS_PER_EPISODE = 100
TITLE_FRAMES = 400  # long enough for a game's logos to pass
START_UP = [(0, TITLE_FRAMES), (0x08, 6), (0, 200)]  # buttons and frames: one press of Start
# Where stable-retro keeps A, B, Select, Start, Up, Down, Left and Right.
BUTTON_SLOTS = [8, 0, 2, 3, 4, 5, 6, 7]


class RetroProcess:
    """The caller's end. Use it in a `with` block."""

    def __init__(self, python: Path, rom: Path) -> None:
        command = [str(python), __file__, str(rom)]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def __enter__(self) -> "RetroProcess":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    def call(self, method: str, **arguments: Any) -> Any:
        assert self._process.stdin and self._process.stdout
        print(json.dumps([method, arguments]), file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline()):
            raise SystemExit("the stable-retro process ended without an answer")
        return json.loads(answer)


class Worker:
    """Drives the bare emulator, without the rewards and checks of stable-retro's own environment."""

    def __init__(self, rom: str) -> None:
        import stable_retro

        self.emulator = stable_retro.RetroEmulator(rom)
        self.data = stable_retro.data.GameData()
        self.emulator.configure_data(self.data)
        self.in_play: bytes | None = None

    def run(self, buttons: int, frames: int) -> None:
        mask = np.zeros(9, np.uint8)
        mask[BUTTON_SLOTS] = np.unpackbits(np.uint8(buttons), bitorder="little")
        self.emulator.set_button_mask(mask, 0)
        for _ in range(frames):
            self.emulator.step()

    def ram(self) -> bytes:
        self.data.update_ram()
        blocks = self.data.memory.blocks
        return b"".join(blocks[start] for start in sorted(blocks) if start < 0x800)

    def replay(self, inputs: list[int], addresses: list[int]) -> list[list[int]]:
        """The bytes at `addresses` after each frame."""
        rows = []
        for buttons in inputs:
            self.run(buttons, 1)
            ram = self.ram()
            rows.append([ram[address] for address in addresses])
        return rows

    def frame_rate(self) -> float:
        return float(self.emulator.get_screen_rate())

    def steps_per_second(self, observation: str, actions: list[int], seconds: float) -> float:
        import cv2

        cv2.setNumThreads(1)
        if self.in_play is None:
            for buttons, frames in START_UP:
                self.run(buttons, frames)
            self.in_play = self.emulator.get_state()
        choices = np.random.default_rng(0).choice(actions, 4096).tolist()
        steps, started = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - started) < seconds:
            if steps % STEPS_PER_EPISODE == 0:
                self.emulator.set_state(self.in_play)
            self.run(choices[steps % len(choices)], FRAME_SKIP)
            if observation == "ram":
                self.ram()
            else:
                gray = cv2.cvtColor(self.emulator.get_screen(), cv2.COLOR_RGB2GRAY)
                cv2.resize(gray, (84, 84), interpolation=cv2.INTER_AREA)
            steps += 1
        return steps / elapsed


if __name__ == "__main__":
    worker = Worker(sys.argv[1])
    for line in sys.stdin:
        name, keywords = json.loads(line)
        print(json.dumps(getattr(worker, name)(**keywords)), flush=True)
