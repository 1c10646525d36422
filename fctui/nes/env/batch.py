"""The batched environment. A step of N consoles is one native call, which also applies the rules."""

import hashlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from fctui.core.base.errors import FctuiError
from fctui.nes.actions import A
from fctui.nes.emulators.consoles import Bytes, Consoles, Mask, Start
from fctui.nes.env.game_setup import Game
from fctui.nes.env.observations import OBSERVATIONS, Observer, PluginObservation
from fctui.nes.env.pads import for_consoles, random_delays, run_delayed_frames
from fctui.nes.env.progress import Bookmark, Numbers
from fctui.nes.env.rules import Rules
from fctui.nes.env.startup import find_starts
from fctui.nes.plugin import StepView, call_hook
from fctui.nes.recordings import Recording, pack_inputs, ram_sha1
from fctui.nes.settings import EnvSettings

MAX_IDLE_FRAMES = 30
LARGEST_REWARD = 1e30
"""The limit of one reward term in one step. Sums of larger ones may overflow float32."""


@dataclass(eq=False)
class RestartPoint:
    """A saved state in the middle of an episode, from which new episodes can begin."""

    level: int
    snapshot: bytes | None
    """None in a point that was read from a checkpoint, until its first use."""
    bookmark: Bookmark
    idle_frames: int
    lead_in: Bytes
    """The buttons of each step from the level's start to here."""
    delays: bytes = b""
    """With sticky actions, the delay of each of those steps."""
    start: Start | None = None
    """What `lead_in` follows, if not the level's usual start: a point on a route has its own."""

    @property
    def key(self) -> str:
        """A hash that identifies the point, also in another process."""
        return hashlib.sha1(
            f"{self.bookmark} {self.idle_frames}".encode() + self.lead_in.tobytes() + self.delays
        ).hexdigest()


class Step(NamedTuple):
    rewards: Numbers
    terminated: Mask
    truncated: Mask


class BatchEnv:
    """Steps N consoles, and computes their rewards, episode ends and observations.

    There is no autoreset: an ended episode can be read until `restart` is called for it.
    """

    def __init__(
        self,
        game: Game[EnvSettings],
        count: int,
        seed: int | None = None,
        starts: Sequence[Start] | None = None,
        players: int = 1,
        beside: "BatchEnv | None" = None,
    ) -> None:
        """With two `players`, actions and buttons are [N, 2]. Recordings hold only the first pad.

        A batch `beside` another of the same game shares its emulator's threads, so use both from one thread.
        """
        settings = game.settings
        self.game, self.count = game, count
        self.starts = starts or find_starts(game)
        self._usual_levels = len(self.starts)
        """Starts that are appended later stay out of the random choice."""
        self._own_starts: list[Start | None] = [None] * count
        self.before_restart: Callable[[Mask], None] = lambda _: None
        """Called with the consoles that are about to restart, while their episodes can still be read."""
        self.consoles: Consoles = game.consoles(count, beside.consoles if beside else None)
        parts = () if game.plugin.observe else OBSERVATIONS[settings.observation_type].parts
        view = parts[0].view if parts else None
        self.rules = rules = Rules(game.profile, settings, count, game.reward_weights, view)
        self.progress, self.stagnation, self.ends = rules.progress, rules.stagnation, rules.ends
        self.steps = rules.steps
        self.random = np.random.default_rng(seed)
        self.console_randoms: list[np.random.Generator] = []
        """If given, one generator for each console, used in place of `random`."""
        self.level = np.zeros(count, np.int64)
        """Each console's index into the game's levels."""
        self.lead_in = np.zeros(count, np.int64)
        """Steps from the level's start to where the episode began: 0 unless at a restart point."""
        self.terms = (*rules.term_names, *(["plugin"] if game.plugin.reward else []))
        self._has_users_terms = bool(game.profile.terms or game.plugin.reward)
        self.reward_sums = np.zeros((len(self.terms), count))
        self._wanted, self._held = np.zeros((2, count, players), np.uint8)
        """The buttons of each pad: as chosen for the last step, and as held in its last frame."""
        self.buttons = self._wanted[:, 0]
        self.reading = rules.read(self.consoles.memory)
        """The profile's values after the last step."""
        self.observer = Observer(
            [PluginObservation(game.plugin.observe, self._plugin_view)]
            if game.plugin.observe
            else [part(settings, self.consoles, rules) for part in parts]
        )
        self.draw = self.observer.pixels is not None
        """Set this to see the screen when the observation does not need it."""
        self.created_at = time.monotonic()

        self._action_buttons = np.array(game.actions, np.uint8)
        self._frames = np.full(count, settings.frame_skip, np.int32)
        self._idle_frames = np.zeros(count, np.int32)
        self.history = np.zeros((2, count, 512), np.uint8)
        """The first pad's buttons, and their delays, in each step since the level's start."""
        self._delays = np.zeros((count, players), np.uint8)
        self._rows = np.arange(count)

    def restart(
        self,
        which: Mask | None = None,
        idle_frames: int | Numbers | None = None,
        levels: int | Numbers | None = None,
        points: Mapping[int, RestartPoint] | None = None,
    ) -> None:
        """Begin new episodes: by default on all consoles, in a random level, after random idle frames.

        Consoles in `points` begin at their restart point.
        """
        points = points or {}
        which = np.ones(self.count, np.bool_) if which is None else which
        self.before_restart(which)
        if idle_frames is None:
            idle_frames = self._random_below(MAX_IDLE_FRAMES + 1, which)
        if levels is None:
            levels = self._random_below(self._usual_levels, which) if self._usual_levels > 1 else 0
        np.copyto(self._idle_frames, idle_frames, where=which, casting="unsafe")
        np.copyto(self.level, levels, where=which)
        self._frames[which] = self.game.settings.frame_skip
        self.lead_in[which] = self.reward_sums[:, which] = 0
        self._wanted[which] = self._held[which] = 0
        for index in which.nonzero()[0].tolist():
            self._own_starts[index] = None
        if points:
            self._load_points(points)
        from_start = which & (self.lead_in == 0)
        for level in set(self.level[from_start].tolist()):
            here = from_start & (self.level == level)
            self.consoles.restart(here, self.starts[level], self._idle_frames, self.draw)

        self.begin_here(which, {index: point.bookmark for index, point in points.items()})

    def begin_here(self, which: Mask, bookmarks: Mapping[int, Bookmark] | None = None) -> None:
        """Begin the rules and the observations of new episodes, and leave the consoles as they are."""
        self.rules.holds_a[:] = self.buttons & A
        self.rules.restart(which, self.consoles.memory, bookmarks)
        self.reading = self.rules.read(self.consoles.memory)
        self.observer.update(restarted=which)

    def _random_below(self, limit: int, which: Mask) -> Numbers:
        return self._draw(lambda random, count: random.integers(0, limit, count), which)

    def _draw(self, draw: Callable[[np.random.Generator, int], Numbers], which: Mask) -> Numbers:
        """Return a row of random numbers for each console. Only the rows of `which` are meant for use."""
        if not self.console_randoms:
            return draw(self.random, self.count)
        randoms = zip(self.console_randoms, which, strict=True)
        return np.concatenate([draw(random if used else self.random, 1) for random, used in randoms])

    def state_arrays(self) -> list[Numbers]:
        """Return the live arrays on which later steps depend, but for the emulator's and `history`."""
        arrays = [*self.rules.state_arrays(), *self.observer.parts.values(), self.level, self.lead_in]
        return [*arrays, self.reward_sums, self._wanted, self._held, self._frames, self._idle_frames]

    def state_restored(self) -> None:
        """Call after the consoles and `state_arrays` have been overwritten."""
        self.reading = self.rules.read(self.consoles.memory)

    def restart_point(self, index: int) -> RestartPoint:
        """Save a console's state. The emulator must have snapshots."""
        buttons, delays = self._inputs_so_far(index)
        return RestartPoint(
            level=self.level.item(index),
            snapshot=self.consoles.save(index),
            bookmark=self.progress.bookmark(index),
            idle_frames=self._idle_frames.item(index),
            lead_in=buttons.copy(),
            delays=delays.tobytes() if np.count_nonzero(delays) else b"",
            start=self._own_starts[index],
        )

    def _load_points(self, points: Mapping[int, RestartPoint]) -> None:
        """Load each point, then repeat its last buttons for one step, as a snapshot holds no picture."""
        frames = np.zeros(self.count, np.int32)
        for index, point in points.items():
            if point.snapshot is None:
                self._play_lead_in(index, point)
                point.snapshot = self.consoles.save(index)
            self.consoles.load(index, point.snapshot)
            steps = len(point.lead_in)
            self._grow_history(steps)
            buttons, delays = self.history[:, index]
            buttons[:steps], delays[: steps + 1] = point.lead_in, 0
            delays[: len(point.delays)] = np.frombuffer(point.delays, np.uint8)
            buttons[steps] = self.buttons[index] = self._held[index, 0] = point.lead_in[-1]
            self.level[index], self.lead_in[index] = point.level, steps + 1
            self._own_starts[index] = point.start
            self._idle_frames[index], frames[index] = point.idle_frames, self._frames[index]
        self.consoles.step(self.buttons, frames, self.draw)

    def _play_lead_in(self, index: int, point: RestartPoint) -> None:
        """Replay one console from the level's start to the point. The others do not move."""
        alone = self._rows == index
        idle_frames = np.full(self.count, point.idle_frames, np.int32)
        self.consoles.restart(alone, point.start or self.starts[point.level], idle_frames, draw=False)
        held = np.zeros((self.count, 1), np.uint8)
        for buttons, delay in zip_longest(point.lead_in, point.delays, fillvalue=0):
            wanted, delays = np.full_like(held, buttons), np.full_like(held, delay)
            frames = run_delayed_frames(self.consoles, held, wanted, delays, self._frames * alone)
            self.consoles.step(held[:, 0], frames, draw=False)

    def pause(self, which: Mask) -> None:
        """Stop emulating these consoles. Their results mean nothing until they restart."""
        self._frames[which] = 0

    def play_episodes(self, choose: Callable[[], Numbers]) -> Iterator[list[int]]:
        """Play each console's episode to its end, with the actions of `choose`.

        After each step, yield the consoles whose episodes it ended. They can be read until the next step.
        """
        playing = np.ones(self.count, np.bool_)
        while playing.any():
            _, terminated, truncated = self.step(choose())
            ended = playing & (terminated | truncated)
            playing &= ~ended
            self.pause(ended)
            yield np.flatnonzero(ended).tolist()

    def step(self, actions: Numbers) -> Step:
        return self.press(self._action_buttons[actions], self.sticky_delays())

    def press(self, buttons: Bytes, delays: Bytes | None = None) -> Step:
        """Step with any buttons, whether they are in the action set or not. Only `delays` make them late."""
        self._begin_step(buttons, delays)
        return self.step_wait()

    def step_async(self, actions: Numbers) -> None:
        """Start a step. Until `step_wait`, other threads write to the observations and to all of `rules`."""
        self._begin_step(self._action_buttons[actions], self.sticky_delays())

    def sticky_delays(self) -> Bytes | None:
        """Draw the delays of the next step, or return None without sticky actions."""
        settings, pads = self.game.settings, self._held.shape[1]
        if not (chance := settings.repeat_action_probability):
            return None
        return self._draw(
            lambda random, count: random_delays(random, (count, pads), chance, settings.frame_skip),
            self._frames > 0,
        )

    def _begin_step(self, buttons: Bytes, delays: Bytes | None) -> None:
        """Run any delayed frames, and start the rest of the step."""
        self._wanted[:] = buttons.reshape(len(buttons), -1)
        frames = self._frames
        if delays is None:
            self._held[:], self._delays[:] = self._wanted, 0
        else:
            self._delays[:] = delays.reshape(len(delays), -1)
            frames = run_delayed_frames(self.consoles, self._held, self._wanted, self._delays, frames)
        played = self.lead_in + self.steps
        self._grow_history(played.max())
        self.history[0, self._rows, played] = self.buttons
        self.history[1, self._rows, played] = self._delays[:, 0]
        self.rules.holds_a[:] = self.buttons & A
        self.consoles.step_async(for_consoles(self._held), frames, self.draw, self.rules.native)

    def step_wait(self) -> Step:
        self.consoles.wait()
        rules, terms = self.rules, self.rules.terms
        self.reading = rules.read(self.consoles.memory)
        if plugin_reward := self.game.plugin.reward:
            paid = call_hook(plugin_reward, self._plugin_view(), 1).astype(np.float64)
            terms = np.vstack([terms, paid * self.game.reward_weights["plugin"]])
        if self._has_users_terms:
            self._check_size(terms)
        self.reward_sums += terms
        self.observer.update()
        return Step(np.add.reduce(terms), rules.terminated.copy(), rules.truncated.copy())

    def close(self) -> None:
        self.consoles.close()

    def _plugin_view(self) -> StepView:
        """A plugin may keep the values of a step, so it gets copies of the rules' arrays."""
        ram, progress, ends = self.consoles.ram, self.progress, self.ends
        stepped = self.steps > 0  # a restart leaves the last episode's ends in place
        copies = progress.position.copy(), progress.dx.copy(), ends.death & stepped, ends.clear & stepped
        return StepView(ram, self.rules.lasting_reading(self.consoles.memory), self.buttons, *copies)

    def _grow_history(self, steps: int) -> None:
        while steps >= self.history.shape[2]:
            self.history = np.concatenate([self.history, self.history], axis=2)

    def _inputs_so_far(self, index: int) -> Bytes:
        return self.history[:, index, : self.lead_in.item(index) + self.steps.item(index)]

    def _check_size(self, terms: Numbers) -> None:
        sizes = np.abs(terms).max(axis=1)
        if not sizes.max(initial=0) <= LARGEST_REWARD:
            term = self.terms[sizes.argmax()]
            source = "the plugin's reward" if term == "plugin" else f"the profile's reward {term}"
            raise FctuiError(
                f"{source} is {sizes.max():.3g} with its weight; the limit is {LARGEST_REWARD:g}"
            )

    def outcome(self, index: int) -> str | None:
        """Return how the last step ended this console's episode, or None if it goes on."""
        return next((name for name, ended in vars(self.ends).items() if ended[index]), None)

    def recording(self, index: int, episode: int | None = None) -> Recording:
        settings = self.game.settings
        buttons, delays = self._inputs_so_far(index)
        return Recording(
            episode=episode,
            level=self.game.levels[self.level[index]],
            rom_sha1=self.game.rom.sha1,
            emulator=settings.emulator,
            emulator_version=self.consoles.version,
            timing=settings.timing,
            start=self._own_starts[index] or self.starts[self.level[index]],
            idle_frames=self._idle_frames.item(index),
            frame_skip=settings.frame_skip,
            inputs=pack_inputs(buttons),
            delays=pack_inputs(delays) if delays.any() else b"",
            lead_in_steps=self.lead_in.item(index),
            ram_sha1=ram_sha1(self.consoles.ram[index]),
        )
