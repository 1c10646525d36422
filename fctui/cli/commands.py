"""The table of commands.

Each is a module with `ARGUMENTS` and `run(args)`, or with `VERBS`. If it has both, `run` is for no verb.
"""

from importlib import import_module
from typing import NamedTuple

from fctui import __version__
from fctui.cli.shared.parsing import RUNS_DIR, Parser, argument, defaults
from fctui.cli.shared.verbs import add_verbs
from fctui.core.base.errors import InputError, hint


class Entry(NamedTuple):
    module: str
    """Under `fctui.cli`. It is imported only when the command is used."""
    about: str


COMMANDS = {
    "train": Entry("train", "train an agent, or resume a run"),
    "eval": Entry("eval", "measure how good a checkpoint is"),
    "replay": Entry("replay", "watch a checkpoint play, or write a video (also: infer)"),
    "play": Entry("play", "play a game yourself"),
    "solve": Entry("nes.solve", "search for a route through an NES level, or through the whole game"),
    "campaign": Entry("nes.campaign", "train one agent for each level of an NES game, in turn"),
    "analysis": Entry("analysis", "summarise an episode log"),
    "hotspot-monitor": Entry("hotspot_monitor", "follow an episode log and print its hotspots"),
    "runs": Entry("runs", "look at runs, and act on them: list, stop, fork, compare, export and more"),
    "queue": Entry("queue", "the waiting runs: list, move, hold, release, cancel; resume all after a reboot"),
    "sweep": Entry("sweep", "train over several seeds, a grid of settings or a search"),
    "rom": Entry("nes.rom", "inspect a ROM, or boot it without a display"),
    "profile": Entry("nes.profile", "make or check a game profile, or import Stable Retro's integrations"),
    "movie": Entry("nes.movie", "turn an FCEUX movie into routes, or a route into a movie"),
    "keys": Entry("keys", "list the cockpit's keys, and the ids by which to change them"),
    "xiangqi": Entry("xiangqi", "xiangqi by self-play: train, eval, play, uci, export, perft"),
    "morph": Entry("morph", "MuJoCo creatures that compete: train, match, experiment, body, envs"),
    "doctor": Entry("doctor", "check this machine, and say how to fix each problem"),
    "completion": Entry("completion", "print the code for Tab completion in bash, zsh or fish"),
}
ALIASES = {"infer": "replay", "hotspot_monitor": "hotspot-monitor"}


TOP_FLAGS = [argument("--version", action="version", version=f"fctui {__version__}"), RUNS_DIR]


def add_command_flags(parser: Parser, word: str, typed: list[str]) -> None:
    """Give a parser one command's arguments. `typed` is the command line, on which they may depend."""
    if (name := ALIASES.get(word, word)) not in COMMANDS:
        raise InputError(f"there is no command {word!r}; {hint(word, COMMANDS)}")
    command = import_module(f"fctui.cli.{COMMANDS[name].module}")
    parser.description, parser.typed = command.__doc__, typed
    parser.add(RUNS_DIR, *getattr(command, "ARGUMENTS", ()), defaults(handler=getattr(command, "run", None)))
    if hasattr(command, "VERBS"):
        add_verbs(parser, command.VERBS)
