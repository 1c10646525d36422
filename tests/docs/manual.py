"""The manual's pages, and the commands and Python examples in them.

`MANUAL_OF=COMMIT pytest tests/docs` tries that commit's manual and example trainer on today's code.
"""

import atexit
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import dropwhile, takewhile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def _unpack_manual(commit: str) -> Path:
    archive = subprocess.check_output(["git", "archive", commit, "README.md", "docs"], cwd=ROOT)
    folder = tempfile.mkdtemp(prefix="fctui-manual-")
    atexit.register(shutil.rmtree, folder)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return Path(folder)


EARLIER = os.environ.get("MANUAL_OF")
MANUAL = _unpack_manual(EARLIER) if EARLIER else ROOT
PAGES = {
    str(path.relative_to(MANUAL)): path
    for path in (MANUAL / "README.md", *sorted(MANUAL.glob("docs/**/*.md")))
}
EXAMPLE_TRAINER = MANUAL / "docs" / "examples" / "cliff"
todays_manual_only = pytest.mark.skipif(bool(EARLIER), reason="an earlier manual need not match today's tree")

_FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
_SHELLS = ("", "sh", "bash", "zsh", "fish", "console")
_BEFORE_A_COMMAND = re.compile(r"\w+=.*|\$|exec|nohup|time")


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    """The words after `fctui`."""
    launcher: str = ""
    """The program that starts it, as in `torchrun -m fctui`."""

    def __str__(self) -> str:
        program = [self.launcher, "fctui"] if self.launcher else ["fctui"]
        return shlex.join([*program, *self.words])


def examples_in(text: str) -> Iterator[Command | str]:
    """Yield the commands and the Python code of the fenced blocks, in order."""
    for language, block in _FENCED.findall(text):
        if language == "python":
            yield block
        elif language in _SHELLS:
            for line in block.replace("\\\n", " ").splitlines():
                yield from commands_in(line)


def prose_of(text: str) -> str:
    return _FENCED.sub("", text)


def commands_in(line: str) -> Iterator[Command]:
    for inner in re.findall(r"[$<]\(([^()]*)\)", line):
        yield from commands_in(inner)
    for words in _simple_commands(line):
        program = Path(words[0]).name
        if program == "fctui":
            yield Command(tuple(words[1:]))
        elif get_close_matches(program, ["fctui"], cutoff=0.75) and len(program) < 7:
            raise ValueError(f"{program!r} looks like a typo, in: {line}")
        elif (found := re.search(r" -m fctui( .*)?$", shlex.join(words))) is not None:
            yield Command(tuple(shlex.split(found[1] or "")), "" if "python" in program else program)


def _simple_commands(line: str) -> Iterator[list[str]]:
    """Split at pipes and lists, without comments, variables and redirections."""
    lexer = shlex.shlex(re.sub(r" \d>", " >", line), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    groups: list[list[str]] = [[]]
    for word in lexer:
        if word in ("|", "||", "&", "&&", ";"):
            groups.append([])
        else:
            groups[-1].append(word)
    for group in groups:
        rest = dropwhile(_BEFORE_A_COMMAND.fullmatch, group)
        if words := list(takewhile(lambda word: word[:1] not in ("<", ">"), rest)):
            yield words
