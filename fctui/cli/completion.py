"""Print the code that gives a shell Tab completion of commands, flags, choices and run names.

bash, in ~/.bashrc:                  eval "$(fctui completion bash)"
zsh, in ~/.zshrc, after compinit:    eval "$(fctui completion zsh)"
fish, once:                          fctui completion fish > ~/.config/fish/completions/fctui.fish
"""

import argparse
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import argcomplete
from argcomplete.lexers import split_line
from argcomplete.shell_integration import shellcode

from fctui.cli.commands import ALIASES, COMMANDS, TOP_FLAGS, add_command_flags
from fctui.cli.shared.parsing import Parser, choice
from fctui.core.base.errors import FctuiError
from fctui.core.base.files import typed_path
from fctui.core.runs.folder import list_runs, runs_directory
from fctui.core.trainers.descriptor import trainers

ARGUMENTS = [choice("shell", ("bash", "zsh", "fish"))]


def run(args: argparse.Namespace) -> None:
    print(shellcode(["fctui"], use_defaults=False, shell=args.shell))


def complete_for_shell() -> None:
    """Print the completions and exit. At each Tab the shell runs `fctui`, with the line in `COMP_LINE`."""
    line = os.environ.get("COMP_LINE", "")
    typed, whole_words = line.split(), line.rpartition(" ")[0].split()
    top = Parser(prog="fctui")
    top.add(*TOP_FLAGS)
    commands = top.add_subparsers()
    for name in (*COMMANDS, *(alias for alias in ALIASES if "_" not in alias or alias in typed)):
        parser = commands.add_parser(name, help=COMMANDS[ALIASES.get(name, name)].about)
        if name in typed:  # importing every command would make each Tab slow
            with suppress(FctuiError):  # such as a trainer that is not installed
                add_command_flags(parser, name, whole_words)
    _add_completers(top)
    argcomplete.autocomplete(top, always_complete_options=False)


def _add_completers(parser: argparse.ArgumentParser) -> None:
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for subparser in action.choices.values():
                _add_completers(subparser)
        elif action.choices is None:
            action.completer = _complete  # type: ignore[attr-defined]


def _complete(prefix: str, action: argparse.Action, **_: Any) -> list[str]:
    """Offer values for an argument, going by its metavar, such as `RUN`, `FILE|VERB` or `auto|native`."""
    words = list(getattr(action, "suggestions", ()))
    kinds = action.metavar.split("|") if isinstance(action.metavar, str) else []
    for kind in kinds if len(kinds) > 1 else [action.dest, *kinds]:
        if kind in _OFFERS:
            with suppress(FctuiError, OSError):
                words += _OFFERS[kind](prefix)
        elif len(kinds) > 1 and not re.fullmatch("[A-Z]+", kind):
            words.append(kind)
    return [word for word in words if word.isprintable()]  # a name may hold escape sequences


def _paths(prefix: str) -> Iterator[str]:
    folder, start = prefix[: prefix.rfind("/") + 1], prefix.rpartition("/")[2]
    for entry in os.scandir(typed_path(folder)):
        if start or not entry.name.startswith("."):
            yield folder + entry.name + ("/" if entry.is_dir() else "")


def _folders(prefix: str) -> Iterator[str]:
    return (path for path in _paths(prefix) if path.endswith("/"))


def _runs_dir() -> Path:
    """Read `--runs-dir` from the line, as argparse hides a verb's arguments until they are complete."""
    *_, words, _ = split_line(os.environ["COMP_LINE"], int(os.environ["COMP_POINT"]))
    given = re.findall(r"\0--runs-dir[\0=]([^\0]+)", "\0".join(words))
    return runs_directory(given[-1] if given else None)


def _runs(prefix: str) -> Iterable[str]:
    """Return the names of runs, sweeps and campaigns that match, or else the paths that do."""
    runs = list_runs(_runs_dir())
    names = [*(run.name for run in runs), *_sweeps(prefix)]
    for run in runs:
        with suppress(FctuiError):
            if run.name.startswith(prefix) and (campaign := run.config().campaign) and campaign not in names:
                names.append(campaign)
    return [name for name in names if name.startswith(prefix)] or _paths(prefix)


def _sweeps(_: str) -> list[str]:
    from fctui.core.sweeps.store import list_sweeps

    return [sweep.name for sweep in list_sweeps(_runs_dir())]


def _sweep_verbs(_: str) -> Iterable[str]:
    from fctui.core.sweeps.control import VERBS

    return VERBS


def _clusters(_: str) -> Iterable[str]:
    from fctui.core.trainers.user_config import user_config

    return user_config().clusters


_OFFERS: dict[str, Callable[[str], Iterable[str]]] = {
    **dict.fromkeys(("FILE", "MOVIE", "PNG", "PROFILE", "ROM", "TOML"), _paths),
    **dict.fromkeys(("LOG", "PLAYER", "ROUTE", "RUN", "against"), _runs),
    **dict.fromkeys(("DIR", "FOLDER"), _folders),
    "ADDRESS": _clusters,
    "WHICH": lambda _: ("best", "latest"),
    "VERB": _sweep_verbs,
    "which": _sweeps,
    "trainer": lambda _: trainers(),
}
