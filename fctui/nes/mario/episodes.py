"""Turns the steps of the Mario drop-in into lines of an episode log, with their recordings.

A logged episode is one life in one level, so that hotspots and maps mean the same in the whole game.
"""

import zlib
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from fctui.nes.emulators.consoles import Start
from fctui.nes.mario.console import MarioConsole
from fctui.nes.recordings import Recording, pack_inputs, ram_sha1


class EpisodeTracker:
    def __init__(self, console: MarioConsole, log: Callable[[dict[str, Any], Recording], None]) -> None:
        self._console, self._log = console, log
        self._steps = 0
        self._open = self._waits_for_control = False

    def begin(self) -> None:
        """Begin an episode at the console's present frame."""
        ram = self._console.ram
        self._open, self._waits_for_control = True, False
        self._first_frame, self._steps, self._reward = len(self._console.history), 0, 0.0
        self._level = (ram[0x75F] + 1, ram[0x75C] + 1)
        self._first_scene = self._scene = (ram[0x74E], ram[0x74F])
        self._start = self._position = self._furthest = ram[0x6D] * 256 + ram[0x86]
        self._offset = 0

    def step(self, reward: float, info: dict[str, Any], died: bool) -> None:
        """Follow a step, before any cutscene is skipped."""
        ram = self._console.ram
        if self._waits_for_control and not (died or info["flag_get"] or info["life"] == 255):
            self.begin()
        if not self._open:
            return
        self._steps += 1
        self._reward += reward
        if (info["world"], info["stage"]) != self._level:  # a warp
            self._end("clear")
            return
        # As in `Progress`, the position continues through a side room.
        if (scene := (ram[0x74E], ram[0x74F])) != self._scene:
            self._scene = scene
            self._offset = 0 if scene == self._first_scene else self._position - info["x_pos"]
        self._position = info["x_pos"] + self._offset
        self._furthest = max(self._furthest, self._position)
        if died or info["flag_get"]:
            self._end("death" if died else "clear")

    def cut_short(self) -> None:
        """Log the episode in progress, if any, which the script ends by a rule of its own."""
        if self._open and self._steps:
            self._end("time_limit")

    def _end(self, outcome: str) -> None:
        self._open, self._waits_for_control = False, True
        record = {
            "level": "{}-{}".format(*self._level),
            "outcome": outcome,
            "start": "level",
            "start_pos": self._start,
            "end_pos": self._position,
            "max_pos": self._furthest,
            "episode_reward": self._reward,
            "episode_length": self._steps,
        }
        self._log(record, self._recording(str(record["level"])))

    def _recording(self, level: str) -> Recording:
        console, first = self._console, self._first_frame
        return Recording(
            level=level,
            rom_sha1=console.rom.sha1,
            emulator=console.consoles.name,
            emulator_version=console.consoles.version,
            timing="ntsc",
            start=self._start_of_episode(),
            idle_frames=0,
            frame_skip=1,
            inputs=pack_inputs(np.frombuffer(console.history[first:], np.uint8)),
            ram_sha1=ram_sha1(console.consoles.ram[0]),
        )

    def _start_of_episode(self) -> Start:
        """Return the start of the game, with the lives and levels before this episode, and all writes."""
        console, first = self._console, self._first_frame
        # A restart's own frame comes first.
        return msgspec.structs.replace(
            console.start,
            route=zlib.compress(console.start.route_buttons().tobytes() + console.history[:first]),
            later_writes=tuple((frame + 1, address, value) for frame, address, value in console.writes),
        )
