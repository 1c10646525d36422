"""Watch a checkpoint play, in a window or in the terminal, or write a video. It works for every trainer.

A checkpoint carries its settings, so none has to be given. By default it shows a typical episode, and for
an NES run one of each level. With --episodes it plays new episodes with sampled actions.
With --whole-game, a campaign's agents or one network play from power-on, and --episodes counts tries.
RUN may also be a search, a route (FILE.play) or an FCEUX movie (FILE.fm2, with --rom).
"""

import argparse
import sys
import time
from collections.abc import Iterator
from functools import partial
from itertools import count, islice
from typing import TYPE_CHECKING

from msgspec.structs import replace

from fctui.cli.shared.output import print_json, print_progress
from fctui.cli.shared.parsing import FORCE, JSON, argument, number_flag, switch
from fctui.cli.shared.targets import add_target, invocation_of
from fctui.cli.shared.watching import display_flag, display_of, has_terminal, show
from fctui.core.base.errors import InputError
from fctui.core.base.files import typed_path
from fctui.core.base.text import printable
from fctui.core.trainers.replay_protocol import Opened, Player, Replay, open_player
from fctui.core.trainers.settings import Values

if TYPE_CHECKING:
    from PIL.Image import Image

PROGRESS_SECONDS = 5

EPISODE_FLAGS = [
    number_flag("--episode", metavar="ID", help="a training episode"),
    switch("--deterministic", help="always take the likeliest action"),
]


DISPLAY_FLAGS = [
    display_flag("auto: a window if there is a display, else the terminal; none with --video or --json"),
    argument("--video", type=typed_path, metavar="FILE", help="write a .gif or an .mp4"),
    FORCE,
]


ARGUMENTS = [
    partial(add_target, command="replay"),
    *EPISODE_FLAGS,
    number_flag("--episodes", help="play N new episodes"),
    *DISPLAY_FLAGS,
    JSON,
]


def run(args: argparse.Namespace) -> None:
    if args.episode and (args.episodes or args.checkpoint or args.deterministic):
        raise InputError("--episode is shown as it was recorded; leave out the flags that choose a policy")
    mode = "latest" if args.checkpoint == "latest" else "best"
    invocation = invocation_of(
        args,
        "replay",
        mode="sampled" if args.episodes and not args.deterministic else mode,
        episodes=args.episodes,
        episode=args.episode,
        deterministic=args.deterministic,
    )
    results = present(args, invocation.replay())
    if args.json:
        print_json(list(results))
        return
    for position, result in enumerate(results, args.episode or 1):
        print(printable(f"Episode {position}: {result['summary']}"), flush=True)


def present(args: argparse.Namespace, replay: Replay) -> Iterator[Values]:
    """Write the video and show the replay, as `DISPLAY_FLAGS` ask. Returns the results, made lazily."""
    from fctui.core.base.video import check_video_path, write_video

    if args.video:
        check_video_path(args.video, force=args.force)
    player = open_player(replace(replay, display="none"))
    opened = player.switch(replay.mode)
    if args.display == "auto" and (args.video or args.json):
        display = "none"
    else:
        fallback = "terminal" if has_terminal() and sys.stdout.isatty() else "none"
        display = display_of(args.display, player, fallback)
    if not args.json:
        print(printable(opened.title), flush=True)

    episodes = _episodes(player, opened, replay)
    filmed: list[Values] = []

    def frames() -> Iterator["Image"]:
        written, reported = 0, time.monotonic()
        for episode in episodes:
            for number, frame in enumerate(player.frames(0)):
                yield frame
                written += 1
                if time.monotonic() > reported + PROGRESS_SECONDS:
                    reported = time.monotonic()
                    _report_progress(written, len(filmed) + 1, number, episode.last_frame)
            filmed.append(player.result())

    if args.video:
        write_video(args.video, frames(), opened.frames_per_second)
        print_progress(f"Wrote {args.video}")
    watched = show(replay, display)
    if args.video:
        return iter(filmed)
    if display != "none" and replay.mode == "sampled" and "seed" not in replay.options and not args.json:
        return iter(())  # they would be of other episodes than those shown
    return (player.result() for _ in islice(episodes, watched))


def _report_progress(written: int, episode: int, frame: int, last_frame: int | None) -> None:
    share = f" is {min(1, frame / last_frame):.0%} done" if last_frame else ""
    print_progress(f"Writing the video: {written:,} frames; episode {episode}{share}")


def _episodes(player: Player, opened: Opened, replay: Replay) -> Iterator[Opened]:
    """Move the player from episode to episode, and yield at each."""
    for played in count(1):
        yield opened
        if opened.has_next:
            opened = player.next_episode()
        elif played < (replay.count or 1):
            opened = player.switch(replay.mode)
        else:
            return
