"""Tab, in real shells."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.folders import make_run
from tests.support.terminal import FCTUI, Terminal

SHELLS = {
    "bash": (("bash", "--norc"), 'eval "$(fctui completion bash)"'),
    "zsh": (("zsh", "-f"), 'autoload compinit; compinit -D -u; eval "$(fctui completion zsh)"'),
    "fish": (("fish", "--no-config"), "fctui completion fish | source"),
}


def offered(line):
    """What the shell's function would be told."""
    answer = Path("answer").absolute()
    variables = {"_ARGCOMPLETE": "1", "_ARGCOMPLETE_STDOUT_FILENAME": str(answer), "_ARGCOMPLETE_IFS": "\n"}
    variables |= {"COMP_LINE": line, "COMP_POINT": str(len(line))}
    subprocess.run([FCTUI], env=os.environ | variables, check=True)
    return sorted(word.strip() for word in answer.read_text().splitlines())


@pytest.mark.slow
@pytest.mark.parametrize("shell", SHELLS)
def test_a_verb_and_an_awkward_run_name_are_completed(shell, require, runs_dir, tmp_path):
    require("tmux")
    require(shell)
    make_run(runs_dir, "mine $(touch x) it's", state="finished")
    command, set_up = SHELLS[shell]
    path = f"{Path(FCTUI).parent}:{os.environ['PATH']}"
    with Terminal(*command, cwd=tmp_path, size=(120, 60), PATH=path, HOME=str(tmp_path)) as terminal:
        terminal.press(f"{set_up}; echo set''up", "Enter")
        terminal.wait_for("setup")
        terminal.press("fctui runs sho", "Tab")
        terminal.wait_for("runs show")
        terminal.press("mi", "Tab")
        terminal.wait_for("show mine")
        terminal.press(" --json", "Enter")
        terminal.wait_for('"name": "mine $(touch x) it\'s"')
    assert not (tmp_path / "x").exists()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fctui r", ["replay", "rom", "runs"]),
        ("fctui xiangqi train --pres", ["--preset"]),
        ("fctui train --preset pix", ["pixels", "pixels-gpu"]),
        ("fctui train --emulator=n", ["--emulator=native", "--emulator=nes-py", "--emulator=nes-py-aligned"]),
        ("fctui train --rom games/", ["games/a.nes", "games/more/"]),
        ("fctui movie routes games/m", ["games/more/"]),
        ("fctui runs compare one ", ["one", "two"]),
        ("fctui --runs-dir other replay ", ["far"]),
    ],
)
def test_what_is_offered(runs_dir, tmp_path, line, words):
    for name in ("one", "two", "bell\a"):
        make_run(runs_dir, name)
    make_run(tmp_path / "other", "far")
    (tmp_path / "games/more").mkdir(parents=True)
    (tmp_path / "games/a.nes").touch()
    assert offered(line) == words


def test_the_way_to_the_cockpit_loads_none_of_it():
    script = "import sys, fctui.cli; fctui.cli.main([]); print('argcomplete' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout == "False\n" and "needs a terminal" in done.stderr
