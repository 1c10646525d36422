"""Replays: a checkpoint's walk or a training episode, as text cells."""

from pathlib import Path
from random import Random

from fctui.trainer import Look, Mode, Opened, Picture, Player, Replay, recording_of
from fctui_cliff import world
from fctui_cliff.agent import Walk, agent_at

SAMPLED_EPSILON = 0.1


class CliffPlayer(Player):
    def __init__(self, replay: Replay) -> None:
        self._target, self._episode = Path(replay.target), replay.episode
        self._walk = Walk()

    def switch(self, mode: Mode) -> Opened:
        if self._episode is not None:
            title, self._walk = f"Episode {self._episode}", recording_of(self._target, self._episode, Walk)
        else:
            agent = agent_at(self._target, latest=mode == "latest")
            title = f"Step {agent.timesteps:,}"
            self._walk = agent.walk(Random(), SAMPLED_EPSILON) if mode == "sampled" else agent.walk(Random(0))
        return Opened(title=title, mode=mode, frames_per_second=12)

    def look(self, request: Look) -> Picture:
        squares, last = self._walk.squares, len(self._walk.squares) - 1
        frame = min(request.frame, last)
        spans = [("░░", "faint") if mark == "#" else (". ", "muted") for mark in "".join(world.LEDGE)]
        for square in squares[:frame]:
            spans[square % world.SQUARES] = ("• ", "muted")
        spans[squares[frame] % world.SQUARES] = ("@ ", "bold")
        return Picture(
            frame=frame,
            last_frame=last,
            cells=[spans[first : first + world.WIDTH] for first in range(0, world.SQUARES, world.WIDTH)],
            values={"column": str(squares[frame] % world.WIDTH)},
            note=f"Ended: {self._walk.outcome}" if frame == last else "",
        )
