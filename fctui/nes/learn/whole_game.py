"""Lets agents play a game from power-on, with its own lives and continues. They only press buttons."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

import msgspec
import numpy as np

from fctui.nes.actions import START, A, parse_action_set
from fctui.nes.checkpoints.format import Checkpoint
from fctui.nes.env.batch import MAX_IDLE_FRAMES, BatchEnv
from fctui.nes.env.game_setup import Game
from fctui.nes.env.startup import start_without_writes
from fctui.nes.learn.networks.inference import Network, PolicyRunner, choose_device, sample
from fctui.nes.learn.networks.policies import load_policy
from fctui.nes.recordings import MAX_FRAMES, Recording, ram_sha1
from fctui.nes.routes import unplayed_route
from fctui.nes.settings import Settings

_WAIT_FRAMES = 3600
"""A pause between lives gets this long to end by itself. Then START is tapped for as long, and then A."""
_KEPT_FRAMES = 300
"""How much of a pause that never ends stays in the route."""
_TAP_FRAMES = 16


@dataclass(frozen=True)
class Try:
    route: Recording
    continues: int
    obstacle: str
    """Why it stopped, or "" at the game's ending."""


class _TryOver(Exception):
    """Its message is the try's obstacle."""


class WholeGameAgents:
    """`agent_of` returns the checkpoint that plays a level, if there is one. Each is loaded on first use."""

    def __init__(self, game: Game[Settings], agent_of: Callable[[str], Checkpoint | None]) -> None:
        self._game, self._agent_of = game, agent_of
        self._start = start_without_writes(game)
        self._runners: dict[str, PolicyRunner] = {}

    def play(self, random: np.random.Generator, continues: int) -> Try:
        """Play one try with sampled actions, after 0 to 30 idle frames, and at most this many continues."""
        game, idle_frames = self._game, int(random.integers(MAX_IDLE_FRAMES + 1))
        with closing(BatchEnv(game, 1, starts=[self._start])) as env:
            env.restart(idle_frames=idle_frames)
            console = _Console(env, continues)
            try:
                while level := console.wait_for_life():
                    self._play_life(console, level, random)
                obstacle = ""
            except _TryOver as over:
                obstacle = str(over)
        buttons = np.frombuffer(console.buttons, np.uint8)
        route = unplayed_route(game, "", self._start, buttons, game.settings.frame_skip, whole_game=True)
        route = msgspec.structs.replace(route, idle_frames=idle_frames, ram_sha1=console.ram_sha1)
        return Try(route, console.continues, obstacle)

    def _play_life(self, console: "_Console", level: str, random: np.random.Generator) -> None:
        """Play until a death or a clear. Only the game ends the life of an agent that is stuck."""
        env, everyone = console.env, np.ones(1, np.bool_)
        if (checkpoint := self._agent_of(level)) is None:
            raise _TryOver(f"there is no agent for level {level}")
        own_actions = checkpoint.action_set if checkpoint.sb3_data is None else env.game.settings.action_set
        actions = parse_action_set(own_actions)
        if checkpoint.sha1 not in self._runners:
            network = Network(load_policy(checkpoint, env, len(actions)), choose_device(self._game.settings))
            self._runners[checkpoint.sha1] = PolicyRunner(network, 1)
        runner = self._runners[checkpoint.sha1]
        runner.forget(everyone)
        env.begin_here(everyone)
        while not console.has_won():
            if console.press(actions[sample(runner.logits(env.observer.parts), random).item()]):
                return


class _Console:
    """One console that keeps the buttons of each step, and gets through the screens between lives."""

    def __init__(self, env: BatchEnv, most_continues: int) -> None:
        self.env, self._most_continues = env, most_continues
        self.buttons, self.continues = bytearray(), 0
        self._profile, self._frame_skip = env.game.profile, env.game.settings.frame_skip
        self._cut_at: str | None = None
        """The hash of the RAM at the end of `buttons`, if the console has run on from there."""

    @property
    def ram_sha1(self) -> str:
        return self._cut_at or ram_sha1(self.env.consoles.ram[0])

    def press(self, buttons: int) -> bool:
        """Play one step. Return whether it ended in a death or a clear."""
        if (len(self.buttons) + 1) * self._frame_skip > MAX_FRAMES:
            raise _TryOver(f"it reached the limit of {MAX_FRAMES:,} frames")
        self.buttons.append(buttons)
        return bool(self.env.press(np.array([buttons], np.uint8)).terminated[0])

    def has_won(self) -> bool:
        ending = self._profile.search.ending
        return ending is not None and bool(ending(self.env.reading)[0])

    def wait_for_life(self) -> str | None:
        """Wait until the player is in control, and return the level. Return None at the game's ending."""
        rule, began, was_on_title = self._profile.start, len(self.buttons), False
        wait, kept, kept_ram = _WAIT_FRAMES // self._frame_skip, _KEPT_FRAMES // self._frame_skip, None
        for step in range(3 * wait):
            reading, tap = self.env.reading, (0, START, A)[step // wait]
            if self.has_won():
                return None
            if rule and rule.title and rule.title(reading)[0]:
                if not was_on_title and (not rule.continue_with or self.continues == self._most_continues):
                    obstacle = "the game was over" + (", with no continue left" if rule.continue_with else "")
                    break
                self.continues += not was_on_title
                was_on_title, tap = True, rule.continue_with
            elif self._profile.in_control(reading)[0]:
                named = self._profile.level_in(self.env.consoles.ram[0])
                return named or f"{reading['world'][0]}-{reading['stage'][0]}"
            if step == kept:
                kept_ram = self.ram_sha1
            self.press(tap * (step * self._frame_skip // max(_TAP_FRAMES, self._frame_skip) % 2))
        else:
            obstacle = "the game did not go on"
        if kept_ram and step >= wait:
            self._cut_at, self.buttons = kept_ram, self.buttons[: began + kept]
        raise _TryOver(obstacle)
