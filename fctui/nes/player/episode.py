"""One episode, which is played only as far as it has been viewed."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from fctui.core.trainers.replay_protocol import Image
from fctui.nes.emulators.consoles import ResetsAndWrites
from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.game_setup import Game, set_up
from fctui.nes.recordings import Recording, ram_sha1
from fctui.nes.settings import EnvSettings

Controller = Callable[[BatchEnv], int]
"""Chooses the buttons of the next step."""
Ending = Literal["any", "terminal", "never"]
"""What ends an episode: any of training's rules, only a death or a clear, or nothing."""


@dataclass(frozen=True, slots=True)
class StepState:
    """The state after one step."""

    buttons: int
    delay: int
    """With sticky actions, the frames by which the buttons came late."""
    held: int
    """The buttons held in the step's last frame."""
    position: int
    rewards: tuple[float, ...]
    """The reward so far, by term."""
    score: int
    stagnation: int
    stagnation_limit: int
    preview: bytes  # the observer's picture, compressed; empty if there is none

    @property
    def reward(self) -> float:
        return sum(self.rewards)


class Episode:
    def __init__(
        self,
        env: BatchEnv,
        controller: Controller,
        idle_frames: int,
        level: int = 0,
        recording: Recording | None = None,
        ending: Ending = "any",
        delays: Sequence[int] | None = None,
    ) -> None:
        """`delays` are those of the first steps, and later ones have none. By default the env draws them."""
        self.env, self.idle_frames, self.level, self.ending = env, idle_frames, level, ending
        self._controller, self._recording = controller, recording
        self._delays = delays
        self.resets_and_writes = ResetsAndWrites(env.starts[level])
        self._recorded_steps = len(recording.buttons()) if recording else None
        self.lead_in = recording.lead_in_steps if recording else 0
        """The number of steps before the restart point at which training began this episode."""
        env.restart(idle_frames=idle_frames, levels=level)
        self.moments = [self._step_state(0, 0)]
        """Entry 0 is the start, and entry n follows step n."""
        self.ended = False

    @classmethod
    def of_recording(cls, game: Game[EnvSettings], recording: Recording, ending: Ending = "any") -> "Episode":
        recording.check()
        buttons = iter(recording.buttons().tolist())
        settings = replace(game.settings, level=recording.level or None, emulator=recording.emulator)
        env = BatchEnv(set_up(settings, game.rom, game.profile), 1, starts=[recording.start])
        delays = recording.step_delays().tolist()
        return cls(env, lambda _: next(buttons, 0), recording.idle_frames, 0, recording, ending, delays)

    def branch(self, step: int, controller: Controller, ending: Ending) -> "Episode":
        """Return a new episode that repeats this one up to `step`, and then follows `controller`."""
        shared = iter([moment.buttons for moment in self.moments[1 : step + 1]])
        game = self.env.game
        starts = [start.cut_after(step * game.settings.frame_skip) for start in self.env.starts]
        branch = Episode(
            BatchEnv(game, 1, starts=starts),
            lambda env: controller(env) if (held := next(shared, None)) is None else held,
            self.idle_frames,
            self.level,
            ending=ending,
            delays=[moment.delay for moment in self.moments[1 : step + 1]],
        )
        branch.play_to(step)
        return branch

    def play_to(self, step: float) -> None:
        while len(self.moments) <= step and not self.ended:
            buttons, delay = self._controller(self.env), self._next_delay()
            terminated, truncated = self.advance(self.env, len(self.moments), buttons, delay)
            self.moments.append(self._step_state(delay, self.moments[-1].held))
            if self._recorded_steps is not None:  # a recording may be longer than the step limit
                self.ended = len(self.moments) > self._recorded_steps
            elif self.ending != "never":
                self.ended = terminated or (truncated and self.ending == "any")

    def _next_delay(self) -> int:
        if self._delays is None:
            drawn = self.env.sticky_delays()
            return 0 if drawn is None else drawn.item()
        done = len(self.moments) - 1
        return self._delays[done] if done < len(self._delays) else 0

    def advance(self, env: BatchEnv, step: int, buttons: int, delay: int) -> tuple[bool, bool]:
        """Play step number `step` on `env`. Return whether it terminated, and whether it was truncated.

        At a restart point (step `lead_in`), the env restarts as it did in training, so that rewards and
        counters begin there.
        """
        self.resets_and_writes.apply(env.consoles, step * env.game.settings.frame_skip)
        if step == self.lead_in > 1 and env.consoles.has_snapshots:
            env.restart(points={0: env.restart_point(0)})
            return False, False
        delays = np.array([delay], np.uint8) if delay else None
        _, terminated, truncated = env.press(np.array([buttons], np.uint8), delays)
        return bool(terminated[0]), bool(truncated[0])

    def buttons_in(self, frame: int) -> int:
        """Return the buttons held in a frame that has been played. The first is 1."""
        before, into_step = divmod(frame - 1, self.env.game.settings.frame_skip)
        moment = self.moments[before + 1]
        return self.moments[before].held if into_step < moment.delay else moment.buttons

    @property
    def length(self) -> int | None:
        """The number of steps, or None while that is unknown."""
        return len(self.moments) - 1 if self.ended else self._recorded_steps

    @property
    def diverged(self) -> bool:
        expected = self._recording and self._recording.ram_sha1
        return self.ended and expected not in (None, ram_sha1(self.env.consoles.ram[0]))

    def result(self) -> dict[str, Any]:
        self.play_to(float("inf"))
        outcome = self.env.outcome(0)
        return {
            "level": self.env.game.levels[self.level],
            "reward": round(self.moments[-1].reward, 4),
            "steps": len(self.moments) - 1,
            "max_x": self.env.progress.furthest.item(),
            "cleared": outcome == "clear",
            "outcome": outcome,
            "ram_sha1": ram_sha1(self.env.consoles.ram[0]),
        }

    def preview(self, step: int) -> Image | None:
        """Return what the policy sees after `step`, as a picture. It is stored with one or three channels."""
        if not (packed := self.moments[step].preview) or (latest := self.env.observer.preview()) is None:
            return None
        height, width, _ = latest.shape
        seen = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(latest.shape)
        return Image(width, height, np.broadcast_to(seen, (height, width, 3)).tobytes())

    def _step_state(self, delay: int, held_before: int) -> StepState:
        env, stagnation = self.env, self.env.stagnation
        seen = None if self.ending == "never" else env.observer.preview()
        return StepState(
            env.buttons.item(),
            delay,
            env.buttons.item() if delay < env.game.settings.frame_skip else held_before,
            env.progress.position.item(),
            tuple(env.reward_sums[:, 0].tolist()),
            env.reading["score"].item(),
            stagnation.counter.item(),
            stagnation.limit.item() * stagnation.enabled,
            b"" if seen is None else zlib.compress(seen.tobytes(), 1),
        )
