"""The `fctui` command: parses the command line, runs one command and reports its errors."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from fctui.cli.commands import COMMANDS, TOP_FLAGS, add_command_flags
from fctui.cli.shared.output import print_notes
from fctui.cli.shared.parsing import Parser, argument, defaults
from fctui.core.base import logout
from fctui.core.base.errors import FctuiError, InputError, cause_of
from fctui.core.base.text import printable
from fctui.core.runs.folder import Run, find_run, members_of, runs_directory


def main(argv: Sequence[str] | None = None) -> int:
    if "_ARGCOMPLETE" in os.environ:  # a shell asks what Tab should offer
        from fctui.cli.completion import complete_for_shell

        complete_for_shell()
    with ExitStack() as until_exit:
        try:
            _dispatch(list(sys.argv[1:] if argv is None else argv), until_exit)
            sys.stdout.flush()
            print_notes(logout.launch_notes())
        except BrokenPipeError:  # as in `fctui runs list | head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (FctuiError, OSError) as error:
            print(f"fctui: {printable(cause_of(error))}", file=sys.stderr)
            return error.exit_code if isinstance(error, FctuiError) else 1
        except KeyboardInterrupt:
            return 130
    return 0


def _dispatch(argv: list[str], until_exit: ExitStack) -> None:
    listing = "\n".join(f"  {name:17}{entry.about}" for name, entry in COMMANDS.items())
    top = Parser(
        prog="fctui",
        usage="fctui [--runs-dir DIR] [COMMAND ...]",
        description=f"With no command, opens the cockpit. Each command has its own --help.\n\n{listing}",
    )
    top.add(
        *TOP_FLAGS, argument("words", nargs="...", help="a command and its arguments"), defaults(json=False)
    )
    outer = top.parse_args(argv)
    if not outer.words:
        _open_cockpit(runs_directory(getattr(outer, "runs_dir", None)))
        return

    word, *rest = outer.words
    parser = Parser(prog=f"fctui {word}")
    add_command_flags(parser, word, rest)
    args, unknown = parser.parse_known_args(rest, outer)
    if "settings" in args:  # they depend on a run's trainer, so the command reads them itself
        args.settings = unknown
    elif unknown:
        getattr(args, "verb_parser", parser).error(f"unrecognized arguments: {' '.join(unknown)}")
    args.runs_dir = runs_directory(getattr(args, "runs_dir", None))
    args.argv = argv
    _run_command(args, until_exit)


def _run_command(args: argparse.Namespace, until_exit: ExitStack) -> None:
    if "run_name" in args:
        level = getattr(args, "level", None)
        runs = _members(args.run_name, args.runs_dir, level) if "for_set" in args else []
        if runs and not (level and len(runs) == 1):
            args.for_set(args, runs)
            return
        args.target = find_run(args.run_name, args.runs_dir, level)
    if "trains" in args:
        from fctui.cli.shared.output_buffer import unblocked_output

        until_exit.enter_context(unblocked_output())
    args.handler(args)


def _members(name: str, runs_dir: Path, level: str | None) -> list[Run]:
    """Return the runs of a sweep or a campaign, also of a sweep that was started a moment ago."""
    if not Run(runs_dir / name).exists:
        from fctui.core.sweeps.store import list_sweeps

        for sweep in list_sweeps(runs_dir):
            if sweep.name == name:
                sweep.wait_until_queued()
    return members_of(name, runs_dir, level)


def _open_cockpit(runs_dir: Path) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("the cockpit needs a terminal (with ssh, use -t); `fctui --help` lists the commands")
    # Textual paints a change one frame later. At its default of 60 that delays each key by 17 ms.
    os.environ.setdefault("TEXTUAL_FPS", "200")
    gc.disable()  # until the cockpit's first screen is up
    from fctui.app import run_cockpit

    run_cockpit(runs_dir)
