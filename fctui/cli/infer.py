"""Replay a checkpoint in a window, in the terminal, into a video, or only for its numbers.

A checkpoint carries its settings, so none of the settings flags is needed.
"""

import argparse
import sys
from pathlib import Path

from fctui.cli.eval import TRAINER, add_target, target_of
from fctui.cli.output import print_json, print_notes
from fctui.cli.parsing import add_json, add_settings, given_settings, number
from fctui.cli.watching import add_display, has_terminal, shows_nothing
from fctui.core.errors import InputError
from fctui.core.player import Mode, Replay
from fctui.core.settings import fields_of
from fctui.core.text import printable
from fctui.nes.settings import EnvSettings

FIELDS = [TRAINER.fields[name] for name in (*fields_of(EnvSettings), "seed", "algo", "device")]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_target(parser)
    parser.add_argument("--latest", action="store_true", help="the run's latest checkpoint, not its best")
    parser.add_argument("--deterministic", action="store_true", help="always take the likeliest action")
    parser.add_argument("--episodes", type=number("--episodes"), default=1, metavar="N", help="default: 1")
    add_display(parser)
    parser.add_argument("--video", type=Path, metavar="FILE", help="write a .gif or an .mp4")
    add_json(parser)
    add_settings(parser, FIELDS, show_defaults=False)


def run(args: argparse.Namespace) -> None:
    from fctui.core.video import check_video_path
    from fctui.nes.checkpoints import checkpoint_of
    from fctui.nes.player.screening import Screening

    if args.video:
        check_video_path(args.video)
    options, display = given_settings(args, FIELDS), _display(args)
    checkpoint = checkpoint_of(target_of(args), latest=args.latest)
    screening = Screening(checkpoint, options, args.episodes, deterministic=args.deterministic)
    print_notes(screening.game.notes)
    if not args.json:
        print(printable(screening.title), flush=True)

    if args.video:
        screening.write_video(args.video)
    if display == "window":
        screening.show_in_window()
    if display == "terminal":
        from fctui.app import run_replay

        mode: Mode = "best" if args.deterministic else "sampled"
        options = options if args.deterministic else options | {"seed": screening.seed}
        replay = Replay(
            trainer="nes", target=str(checkpoint.path), mode=mode, display="terminal", options=options
        )
        run_replay(replay)

    results = []
    for count, result in enumerate(screening.results(), 1):
        results.append(result)
        if not args.json:
            line = "Episode {}: reward={reward:.2f} steps={steps} max_x={max_x} outcome={outcome}"
            print(line.format(count, **result), flush=True)
    if args.json:
        print_json(results)


def _display(args: argparse.Namespace) -> str:
    if shows_nothing(args):
        return "none"
    if args.display == "terminal":
        if not has_terminal():
            raise InputError("--display terminal needs a terminal (with ssh, use -t)")
        return "terminal"
    from fctui.nes.player.window import has_display

    if has_display():
        return "window"
    if args.display == "window":
        raise InputError("there is no display to open a window on; use --display terminal or --video")
    return "terminal" if has_terminal() and sys.stdout.isatty() else "none"
