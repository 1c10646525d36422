"""Replays: a checkpoint's walk or a training episode, as text cells."""

from pathlib import Path
from random import Random
from typing import Annotated

import msgspec

from fctui.trainer import Look, Mode, Opened, Picture, Player, Replay, recording_of
from fctui_cliff import world
from fctui_cliff.agent import agent_at

Recording = tuple[Annotated[list[int], msgspec.Meta(min_length=1)], str]
SAMPLED_EPSILON = 0.1


class CliffPlayer(Player):
    def __init__(self, replay: Replay) -> None:
        self._target, self._episode = Path(replay.target), replay.episode
        self._squares, self._outcome = [world.START], ""

    def switch(self, mode: Mode) -> Opened:
        if self._episode is not None:
            title = f"Episode {self._episode}"
            self._squares, self._outcome = recording_of(self._target, self._episode, Recording)
        else:
            agent = agent_at(self._target, latest=mode == "latest")
            walk = agent.walk(Random(), SAMPLED_EPSILON) if mode == "sampled" else agent.walk(Random(0))
            title, self._squares, self._outcome = f"Step {agent.timesteps:,}", walk.squares, walk.outcome
        return Opened(title=title, mode=mode, frames_per_second=12)

    def look(self, request: Look) -> Picture:
        last = len(self._squares) - 1
        frame = min(request.frame, last)
        spans = [("░░", "faint") if mark == "#" else (". ", "muted") for mark in "".join(world.LEDGE)]
        for square in self._squares[:frame]:
            spans[square % world.SQUARES] = ("• ", "muted")
        spans[self._squares[frame] % world.SQUARES] = ("@ ", "bold")
        return Picture(
            frame=frame,
            last_frame=last,
            cells=[spans[first : first + world.WIDTH] for first in range(0, world.SQUARES, world.WIDTH)],
            values={"column": str(self._squares[frame] % world.WIDTH)},
            note=f"Ended: {self._outcome}" if frame == last else "",
        )
