"""The NES player: replays of checkpoints, training episodes and routes, and play by hand."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from PIL.Image import Image as PillowImage
from PIL.Image import Resampling, fromarray

from fctui.core.base.errors import FctuiError, InputError, cause_of
from fctui.core.base.files import own_folder, write_json
from fctui.core.base.text import short_count
from fctui.core.base.video import VIDEO_ENDINGS, check_video_path, write_video
from fctui.core.runs.folder import Run
from fctui.core.trainers.replay_protocol import (
    MODES,
    Bar,
    Image,
    Look,
    Mode,
    Opened,
    Picture,
    Player,
    Press,
    Replay,
)
from fctui.core.trainers.settings import build
from fctui.nes.actions import BUTTONS, DOWN, LEFT, RIGHT, UP
from fctui.nes.checkpoints.format import Checkpoint, checkpoint_of, open_checkpoint
from fctui.nes.emulators.consoles import SCREEN_HEIGHT, SCREEN_WIDTH
from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.game_setup import set_up
from fctui.nes.player import readouts
from fctui.nes.player.episode import Ending, Episode
from fctui.nes.player.footage import footage
from fctui.nes.player.frame_seeker import MAX_WORK, FrameSeeker
from fctui.nes.player.policy_readout import PolicyReadout
from fctui.nes.player.replay_episodes import CheckpointEpisodes, Kind
from fctui.nes.player.route_episodes import ShownRoute, holds_routes, route_files
from fctui.nes.player.training_episodes import training_episode
from fctui.nes.player.whole_games import WholeGameTries
from fctui.nes.recordings import Recording
from fctui.nes.restarts import routes
from fctui.nes.settings import EnvSettings

if TYPE_CHECKING:
    from fctui.nes.player.window import Window
    from fctui.nes.player.window_replay import Exit

WINDOW_HELP = "arrows move   j A   k B   u undo 2 s   ctrl+s save   esc leave"
RUN_UP_SECONDS = 2
DRAFT_SECONDS = 2
"""The interval between drafts of the user's play. A lost X display or a SIGKILL leaves no time to save."""


def without_opposites(buttons: int) -> int:
    """Release opposite directions. A real gamepad cannot press both, and games misbehave if it does."""
    for pair in (LEFT | RIGHT, UP | DOWN):
        if buttons & pair == pair:
            buttons &= ~pair
    return buttons


class NesPlayer(Player):
    """With `by_hand`, the options are the game's settings and the target is the file to save to, if any."""

    def __init__(self, replay: Replay) -> None:
        self.replay = replay
        self.held = 0
        """The buttons that the user holds."""
        self._tapped = 0
        self._target = Path(replay.target)
        self._seed: int = replay.options.get("seed", secrets.randbits(32))
        self._episodes: CheckpointEpisodes | None = None
        self._routes: list[Callable[[], ShownRoute]] = []
        """A function that opens each of the routes to show."""
        self._route: ShownRoute | None = None
        self._label = ""
        self._number = 0
        """The index of the episode shown."""
        self._seeker: FrameSeeker | None = None
        self._readout: PolicyReadout | None = None
        self._user_from: int | None = None
        """The step after which the user has played."""
        self._play: Recording | None = None
        """The user's play, as of the last whole step. A signal can stop the console in the middle of one."""
        self._draft: Path | None = None
        self._draft_time = time.monotonic()
        self._lacks_plugin = False
        """Whether the training's plugin is not loaded here, so its rewards and observations are unknown."""

    @property
    def seeker(self) -> FrameSeeker:
        assert self._seeker is not None, "switch comes first"
        return self._seeker

    def switch(self, mode: Mode) -> Opened:
        replay = self.replay
        if replay.by_hand:
            game = set_up(build(EnvSettings, replay.options))
            episode = Episode(BatchEnv(game, 1), self._user_buttons, 0, ending=self._user_ending, delays=())
            return self._open(mode, episode, game.title)
        if holds_routes(replay.trainer, self._target):
            paths = route_files(self._target, replay.options)
            self._routes = [partial(ShownRoute.of_file, path, replay.options) for path in paths]
            return self._open_route(mode, 0)
        if replay.options.get("whole_game"):
            tries, count = (
                WholeGameTries(self._target, replay.options, latest=mode == "latest"),
                replay.count or 1,
            )
            self._routes = [partial(tries.shown, number, count) for number in range(count)]
            return self._open_route(mode, 0)
        if replay.episode is not None:
            episode = training_episode(self._run, replay.episode, with_plugin=True)
            trained_with = self._run.config().settings.get("plugin")
            self._lacks_plugin = bool(trained_with and not episode.env.game.settings.plugin)
            self._label = f"Training episode {replay.episode}"
            return self._open(mode, episode, self._label)
        kind: Kind = (
            "sampled" if mode == "sampled" else "deterministic" if replay.deterministic else "typical"
        )
        options = {"threads": 1} | replay.options | {"seed": self._seed}
        episodes = CheckpointEpisodes(
            checkpoint_of(self._target, latest=mode == "latest"), options, kind, replay.count
        )
        opened = self._open_episode(mode, episodes, 0)
        self._seed += mode == "sampled"
        return opened

    def next_episode(self) -> Opened:
        if self._route:
            return self._open_route(self.opened.mode, self._number + 1)
        assert self._episodes is not None, "only if Opened.has_next"
        return self._open_episode(self.opened.mode, self._episodes, self._number + 1)

    def _open_route(self, mode: Mode, number: int) -> Opened:
        self._route, self._number = self._routes[number](), number
        opened = self._open(mode, self._route.episode(), self._route.title)
        opened.first_frame = self.replay.options.get("first_step", 0) * self.seeker.frame_skip
        opened.has_next = number + 1 < len(self._routes)
        opened.has_modes = opened.consults = False
        if self._route.route.whole_game:  # a play is of one level
            opened.controls = None
        self.seeker.picture(opened.first_frame)
        return opened

    def _open_episode(self, mode: Mode, episodes: CheckpointEpisodes, number: int) -> Opened:
        episode, self._label, from_policy = episodes.shown(number)
        self._episodes, self._number = episodes, number
        self._lacks_plugin = episodes.plugin_error is not None
        place = f" ({number + 1} of {episodes.count})" if episodes.count > 1 else ""
        title = f"{episodes.title}. {self._label}{place}"
        return self._open(mode, episode, title, episodes.checkpoint if from_policy else None)

    def _open(self, mode: Mode, episode: Episode, title: str, controller: Checkpoint | None = None) -> Opened:
        replay = self.replay
        self._show(episode, None if replay.display == "none" else controller or self._consulted)
        self._user_from = self._play = self._draft = None
        self.opened = Opened(
            title=title,
            mode=mode,
            frames_per_second=self.seeker.frames_per_second,
            last_frame=self.seeker.last_frame,
            first_frame=0 if replay.episode is None else self._before_the_end(),
            has_next=self._episodes is not None and self._number + 1 < self._episodes.count,
            controls="pad",
            consults=not (replay.by_hand or self._lacks_plugin),
            exports=VIDEO_ENDINGS,
        )
        if self.seeker.console.has_snapshots:  # nes-py would take seconds, so it seeks on screen
            self.seeker.picture(self.opened.first_frame)
        return self.opened

    def look(self, request: Look) -> Picture:
        if (played := self._played) is None:
            return self._picture(request.frame, request)
        picture = self._picture(min(request.frame, played), request)
        picture.last_frame = played
        return picture

    def _picture(self, wanted: int, request: Look) -> Picture:
        seeker = self.seeker
        frame, pixels = seeker.picture(wanted, MAX_WORK[seeker.console.name])
        scale = min(request.width / SCREEN_WIDTH, request.height / SCREEN_HEIGHT, 1)
        size = max(1, round(SCREEN_WIDTH * scale)), max(1, round(SCREEN_HEIGHT * scale))
        picture = self._readings(frame)
        picture.image = Image(*size, fromarray(pixels).resize(size, Resampling.BOX).tobytes())
        return picture

    def _readings(self, frame: int) -> Picture:
        """Return a picture without its image. The observation and policy shown are those before the step."""
        episode, step = self.seeker.episode, self.seeker.step_of(frame)
        moment = episode.moments[step]
        picture = Picture(
            frame=frame,
            last_frame=self.seeker.last_frame,
            inset=None if self._lacks_plugin else episode.preview(max(0, step - 1)),
            values={"x": str(moment.position), "buttons": readouts.short_names(moment.buttons)},
            note=self._ending() if frame == self.seeker.last_frame else "",
        )
        if step < episode.lead_in:
            picture.note = f"Before its restart point, step {episode.lead_in}"
        if episode.ending == "never":
            return picture
        picture.values |= {"step": str(step), "score": str(moment.score)}
        if readout := self._readout:
            heading = f"Policy at {short_count(readout.checkpoint.card.timesteps)}"
            if output := readout.output(max(0, step - 1)):
                picture.values["value"] = f"{output.value:+.1f}"
                picture.gauges[heading] = readouts.policy_bars(
                    output, episode.env.game.actions, moment.buttons
                )
            elif readout.problem:
                picture.note = picture.note or readout.problem
            else:
                picture.gauges[heading], picture.busy = [Bar("loading…", 0, "")], True
        heading = f"Reward {moment.reward:+.1f}{', without the plugin' if self._lacks_plugin else ''}"
        picture.gauges[heading] = readouts.reward_bars(episode, step)
        if limit := moment.stagnation_limit:
            picture.gauges["Time without progress"] = [
                Bar("frames", moment.stagnation / limit, f"{moment.stagnation} of {limit}")
            ]
        return picture

    def _ending(self) -> str:
        if self._route and self._user_from is None:
            summary = self._route.summary()
            return summary[0].upper() + summary[1:]
        return readouts.ending_of(self.seeker.episode)

    def consult(self, checkpoint: Path) -> str:
        self._readout = PolicyReadout(open_checkpoint(checkpoint), self.replay.options, self.seeker.episode)
        return ""

    def take_over(self, frame: int) -> str:
        if self.opened.controls is None:
            raise InputError("a whole game cannot be taken over; replay one of its levels")
        seeker = self.seeker
        too_late = seeker.last_frame is not None and frame >= seeker.last_frame
        step = (self._before_the_end() if too_late else frame) // seeker.frame_skip
        seeker.episode.play_to(step)
        step = min(step, len(seeker.episode.moments) - 1)
        self._user_from = step if self._user_from is None else min(step, self._user_from)
        self._show(seeker.episode.branch(step, self._user_buttons, self._user_ending), self._consulted)
        self.seeker.picture(step * seeker.frame_skip)
        self.note_play()
        return f"Went back {RUN_UP_SECONDS} s from the end" if too_late else ""

    def take_over_in_window(self, frame: int) -> str:
        from fctui.nes.player.window import Window

        if not self.open_window():
            raise InputError("there is no display to open a window on")
        with closing(Window(f"fctui: {self.opened.title}")) as window:
            self._play_by_hand(window, frame)
        return self.hand_back()

    def press(self, request: Press) -> Picture:
        self.hold(sum(1 << BUTTONS.index(name) for name in request.keys))
        picture = self._picture(self.seeker.shown + request.frames, request.look)
        self.note_play()
        return picture

    def hold(self, buttons: int) -> None:
        """Set the held buttons. One that is pressed and released between two steps counts in the next."""
        self.held, self._tapped = buttons, self._tapped | (buttons & ~self.held)
        self.unsaved |= bool(buttons)

    def note_play(self) -> None:
        """Record the user's steps so far, so that they can be saved, and write a draft if one is due."""
        episode = self.seeker.episode
        if (
            self._user_from is None
            or len(episode.moments) - 1 <= self._user_from
            or episode.ending == "never"
        ):
            return
        self._play = msgspec.structs.replace(episode.env.recording(0), lead_in_steps=self._user_from)
        if time.monotonic() > self._draft_time + DRAFT_SECONDS:
            self._draft_time = time.monotonic()
            with suppress(FctuiError, OSError):  # `keep` and `hand_back` report it
                self._write_draft()

    def keep(self) -> str:
        if self.replay.by_hand and not self.replay.target:
            raise InputError(f"to save your play, start with --save FILE{routes.ENDING}")
        if self._play is None:
            raise InputError("you have not played yet")
        if not self.seeker.console.has_snapshots:
            raise InputError("a play is saved as restart points, which need the native emulator")
        folder = self._plays_folder()
        path = self._target if self.replay.by_hand else routes.unused_path(folder or Path.cwd())
        write_json(path, self._play)
        if self._draft and self._draft != path:
            self._draft.unlink(missing_ok=True)
        self._draft, self.unsaved = None, False
        if folder:
            return f"Saved {routes.FOLDER}/{path.name}, which the run takes as restart points"
        return f"Saved {path}; train with --restart-points and that file"

    def hand_back(self) -> str:
        """End the user's play. If unsaved, it is kept as a draft, which training does not read."""
        path, self.unsaved = self._write_draft(), False
        return f"Your play is kept as {path}" if path else ""

    def _write_draft(self) -> Path | None:
        if not self.unsaved or self._play is None or not self.seeker.console.has_snapshots:
            return None
        if self.replay.by_hand:
            self._draft = self._target
        elif self._draft is None:
            folder = self._plays_folder()
            self._draft = routes.unused_path(own_folder(folder / routes.DRAFTS) if folder else Path.cwd())
        write_json(self._draft, self._play)
        return self._draft

    def _plays_folder(self) -> Path | None:
        """Return the run's folder of plays, or None if this is not a replay of an fctui run."""
        if self.replay.by_hand or self._route or not self._run.exists or self._run.config().is_foreign:
            return None
        return own_folder(self._run.path / routes.FOLDER)

    def export(self, path: Path, first_frame: int) -> None:
        check_video_path(path, "the clip")
        write_video(path, self.frames(first_frame), self.seeker.frames_per_second)

    def frames(self, first_frame: int) -> Iterator[PillowImage]:
        return footage(self.seeker, first_frame, self._played)

    def result(self) -> dict[str, Any]:
        if self._route:
            return self._route.result()
        result = self.seeker.episode.result() | {"kind": self._label}
        summary = "reward={reward:.2f} steps={steps} max_x={max_x} outcome={outcome} ({kind})"
        return result | {"summary": summary.format(**result)}

    def open_window(self) -> bool:
        from fctui.nes.player.window import has_display

        return has_display()

    def play_in_window(self) -> int:
        """Show episodes until the last has ended or the window closes. Return how many were begun."""
        from fctui.nes.player.window import Window
        from fctui.nes.player.window_replay import watch

        replay, mode, problem, frame = self.replay, self.opened.mode, "", self.opened.first_frame
        with closing(Window(replay.title or f"fctui: {self.opened.title}")) as window:
            if replay.by_hand:
                self._play_by_hand(window, 0)
                if replay.target:
                    self.keep()
                return 1
            while True:
                window.set_title(problem or f"fctui: {'' if self._route else f'{mode}: '}{self.opened.title}")
                match watch(window, self.seeker, frame, self._window_exits(), self._ending):
                    case "switch":
                        mode, problem, frame = MODES[(MODES.index(mode) + 1) % len(MODES)], "", 0
                        try:
                            self.switch(mode)
                        except FctuiError as error:
                            problem = f"fctui: {error}"
                    case "take_over":
                        self._play_by_hand(window, self.seeker.shown)
                        self.hand_back()
                        break
                    case "end" if self.opened.has_next:
                        frame = self.next_episode().first_frame
                    case _:
                        break
        return self._number + 1

    def _window_exits(self) -> list["Exit"]:
        offered: dict[Exit, object] = {
            "take_over": self.opened.controls,
            "end": self._episodes or self.opened.has_next,
            "switch": self._episodes,
        }
        return [name for name, applies in offered.items() if applies]

    def _play_by_hand(self, window: "Window", frame: int) -> None:
        """Let the user play until Escape. After a take-over, the game waits for the first button."""
        import pygame

        from fctui.nes.player.controls import Controls

        controls = Controls()
        self.take_over(frame)
        waiting, said = self.seeker.episode.ending != "never", ""
        while pygame.K_ESCAPE not in (tapped := window.keys_pressed()):
            seeker = self.seeker
            rate = seeker.frames_per_second
            if pygame.K_s in tapped and pygame.key.get_mods() & pygame.KMOD_CTRL:
                try:
                    said = self.keep()
                except (FctuiError, OSError) as error:
                    said = cause_of(error)
                waiting = True
            elif pygame.K_u in tapped:
                self.take_over(max(0, seeker.shown - round(RUN_UP_SECONDS * rate)))
                waiting, said = True, ""
                continue
            elif not pygame.key.get_mods() & pygame.KMOD_CTRL:
                self.hold(controls.buttons(tapped))
                if self.held and waiting:
                    waiting, said = False, ""
            frame, pixels = seeker.picture(seeker.shown + (not waiting))
            self.note_play()
            window.play_sound(seeker.console)
            ending = (
                f"{readouts.ending_of(seeker.episode)}   {WINDOW_HELP}" if frame == seeker.last_frame else ""
            )
            window.show(pixels, rate, said or ending or (WINDOW_HELP if waiting else ""))

    @property
    def _run(self) -> Run:
        return Run(self._target if self._target.is_dir() else self._target.parent)

    @property
    def _consulted(self) -> Checkpoint | None:
        return self._readout.checkpoint if self._readout else None

    @property
    def _played(self) -> int | None:
        """The last frame that the user has played, or None before a take-over."""
        steps = len(self.seeker.episode.moments) - 1
        return None if self._user_from is None else steps * self.seeker.frame_skip

    @property
    def _user_ending(self) -> Ending:
        return "never" if self.replay.by_hand and not self.replay.target else "terminal"

    def _user_buttons(self, _: BatchEnv) -> int:
        buttons, self._tapped = without_opposites(self.held | self._tapped), 0
        return buttons

    def _before_the_end(self) -> int:
        return max(0, (self.seeker.last_frame or 0) - round(RUN_UP_SECONDS * self.seeker.frames_per_second))

    def _show(self, episode: Episode, consulted: Checkpoint | None) -> None:
        if self._seeker:
            self._seeker.close()
        self._seeker, self.held, self._tapped = FrameSeeker(episode), 0, 0
        self._readout = PolicyReadout(consulted, self.replay.options, episode) if consulted else None
