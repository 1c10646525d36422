"""Installs fctui in each way that a user may, outside the checkout, and uses it there.

    python .ci/install_matrix.py    # wheel, sdist, git URL x pip, pipx, uv x Python 3.11, 3.13
    python .ci/install_matrix.py --source wheel --installer pip --python python3

The git URL installs the last commit; the wheel and the sdist hold the working tree. The installers take their
indexes and caches from their usual variables, such as PIP_FIND_LINKS and UV_FIND_LINKS.
"""

import argparse
import fcntl
import itertools
import json
import os
import pty
import re
import select
import shlex
import shutil
import struct
import subprocess
import sys
import tarfile
import tempfile
import termios
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
SOURCES, INSTALLERS, PYTHONS = ("wheel", "sdist", "git"), ("pip", "pipx", "uv"), ("python3.11", "python3.13")
LEARNING_STEPS, LEAST_CLEAR_RATE = 2_000_000, 0.7
PATIENCE_SECONDS = 1800
SDIST_FILES = ("CMakeLists.txt", "LICENSE", "README.md", "pyproject.toml", "fctui", "native", ":!native/fuzz")

Variables = dict[str, str]


class CaseFailed(Exception):
    pass


def call(*command: object, cwd: Path, variables: Variables | None = None) -> str:
    words = list(map(str, command))
    done = subprocess.run(
        words,
        cwd=cwd,
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
        check=False,
    )
    expect(done.returncode == 0, f"{' '.join(words)}\n{done.stdout[-4000:]}{done.stderr[-4000:]}")
    return done.stdout


def expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise CaseFailed(otherwise)


@dataclass
class Workshop:
    """What the cases share. Each thing is made when it is first needed."""

    folder: Path

    def tool(self, name: str) -> Path:
        tools = self.folder / "tools"
        if not tools.exists():
            call(sys.executable, "-m", "venv", tools, cwd=self.folder)
        if not any(tools.glob(f"lib/*/site-packages/{name}")):
            call(tools / "bin/pip", "install", name, cwd=self.folder)
        return tools / "bin"

    def wheel(self, python: str) -> Path:
        """Built in the checkout, so that it reuses what `make setup` compiled."""
        into = self.folder / f"wheel-{version_of(python)}"
        if not into.exists():
            pip = (sys.executable, "-m", "pip", "--python", python)
            call(*pip, "wheel", "--no-deps", "--wheel-dir", into, ROOT, cwd=self.folder)
        with zipfile.ZipFile(wheel := next(into.iterdir())) as archive:
            files = [name for name in archive.namelist() if not re.search(r"\.dist-info/|/$", name)]
        cores = ["fctui/nes/_native.so", "fctui/xiangqi/_native.so"]
        expect_files(
            wheel, [re.sub(r"\.cpython-[\w-]+", "", name) for name in files], tracked("fctui") + cores
        )
        return wheel

    def sdist(self) -> Path:
        if not (into := self.folder / "sdist").exists():
            call(self.tool("build") / "pyproject-build", "--sdist", "--outdir", into, ROOT, cwd=self.folder)
        with tarfile.open(sdist := next(into.iterdir())) as archive:
            files = [member.name.partition("/")[2] for member in archive if not member.isdir()]
        expect_files(sdist, files, [*tracked(*SDIST_FILES), "PKG-INFO"])
        return sdist


def version_of(python: str) -> str:
    return call(python, "-c", "import sys; print(*sys.version_info[:2], sep='.')", cwd=ROOT).strip()


def tracked(*paths: str) -> list[str]:
    names = call("git", "ls-files", "--cached", "--others", "--exclude-standard", *paths, cwd=ROOT)
    return [name for name in names.splitlines() if (ROOT / name).exists()]


def expect_files(archive: Path, found: list[str], wanted: list[str]) -> None:
    lacks, stray = sorted(set(wanted) - set(found)), sorted(set(found) - set(wanted))
    expect(not lacks and not stray, f"{archive.name} lacks {lacks}, and should not hold {stray}")
    roms = [name for name in found if name.lower().endswith(".nes")]
    expect(roms == ["fctui/nes/games/sprout.nes"], f"{archive.name} holds the ROMs {roms}")


def install(shop: Workshop, source: str, installer: str, python: str, home: Path, *, newest: bool) -> Path:
    """Returns the `fctui` command."""
    if source == "git":
        what = f"git+{ROOT.as_uri()}"
    else:  # a copy, or the installer would find another case's build in its cache
        what = str(shutil.copy(shop.wheel(python) if source == "wheel" else shop.sdist(), home))
    constraints = [] if newest else ["--constraint", str(shutil.copy(ROOT / "constraints.txt", home))]
    for_pip = ["--no-compile", *constraints]
    if installer == "pip":
        call(python, "-m", "venv", home, cwd=home)
        call(home / "bin/pip", "install", *for_pip, what, cwd=home)
    elif installer == "pipx":
        places = {"PIPX_HOME": "pipx", "PIPX_BIN_DIR": "bin", "PIPX_MAN_DIR": "man"}
        variables = os.environ | {name: str(home / folder) for name, folder in places.items()}
        variables |= {"PIPX_DEFAULT_BACKEND": "pip", "PIPX_SHARED_LIBS": str(shop.folder / "pipx-shared")}
        options = ["--python", python, f"--pip-args={shlex.join(for_pip)}"]
        call(shop.tool("pipx") / "pipx", "install", *options, what, cwd=home, variables=variables)
    else:
        variables = os.environ | {"UV_TOOL_DIR": str(home / "uv"), "UV_TOOL_BIN_DIR": str(home / "bin")}
        options = ["--python", python, *constraints]
        call(shop.tool("uv") / "uv", "tool", "install", *options, what, cwd=home, variables=variables)
    return home / "bin/fctui"


def use(fctui: Path, python: str, folder: Path) -> str:
    """As a newcomer would, in an empty folder. Returns a line about what was found."""
    variables = {
        name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "FCTUI"))
    }
    variables |= {"XDG_CONFIG_HOME": str(folder), "TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}

    def ask(*words: object) -> Any:
        return json.loads(call(fctui, *words, "--json", cwd=folder, variables=variables))

    version = re.findall(r'__version__ = "(.*)"', (ROOT / "fctui/__init__.py").read_text())[0]
    said = call(fctui, "--version", cwd=folder, variables=variables)
    expect(said == f"fctui {version}\n", f"--version says {said}")

    checks = {check["name"]: check for check in ask("doctor")["checks"]}
    for name in ("packages", "torch", "xiangqi core", "nes-py", "video"):
        expect(checks[name]["state"] == "ok", f"doctor says {checks[name]}")
    nes_py, torch = checks["nes-py"]["found"].split()[0], checks["torch"]["found"].partition(",")[0]
    wanted = "8." if version_of(python) in ("3.11", "3.12") else "9."
    expect(nes_py.startswith(wanted), f"nes-py is {nes_py}")

    ask("solve", "--level", "all", "--name", "way")
    expect((solved := ask("eval", "way"))["solved"] == 3, f"the search gave {solved}")
    limits = ("--total-timesteps", LEARNING_STEPS, "--stop-at-clear-rate", 0.9)
    run = ask("train", "--preset", "demo", "--name", "first", *limits)
    expect(run["state"] == "finished", f"the demo ended as {run}")
    expect((rate := ask("eval")["clear_rate"]) >= LEAST_CLEAR_RATE, f"the demo's clear rate is {rate}")
    (best,) = ask("replay", "--deterministic", "--video", "best.mp4")
    expect(best["steps"] > 0 and (folder / "best.mp4").stat().st_size > 0, f"the replay gave {best}")
    (other,) = ask("replay", "--emulator", "nes-py", "--seed", 0, "--max-episode-steps", 100)
    expect(other["max_x"] > 100, f"on nes-py the agent got nowhere: {other}")
    in_the_cockpit(fctui, folder, variables, [("first", "r"), ("▀", "")])
    return f"nes-py {nes_py}, torch {torch}; solved 3, clear rate {rate:.0%} after {run['timesteps']:,} steps"


def in_the_cockpit(fctui: Path, folder: Path, variables: Variables, script: list[tuple[str, str]]) -> None:
    """Waits for each text on a pseudo-terminal, and then presses its keys."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    cockpit = subprocess.Popen([fctui], cwd=folder, env=variables, stdin=theirs, stdout=theirs, stderr=theirs)

    def wait_for(text: str | None) -> None:
        """None waits for its end."""
        shown, deadline = b"", time.monotonic() + 120
        while cockpit.poll() is None if text is None else text.encode() not in shown:
            ended = text is not None and cockpit.poll() is not None
            expect(time.monotonic() < deadline and not ended, f"no {text or 'exit'} in {shown[-2000:]!r}")
            if select.select([ours], [], [], 0.1)[0]:
                shown += os.read(ours, 1 << 16)

    try:
        for text, keys in script:
            wait_for(text)
            os.write(ours, keys.encode())
        os.write(ours, b"\x11")  # Ctrl+Q
        wait_for(None)
        expect(cockpit.returncode == 0, f"the cockpit exited with {cockpit.returncode}")
    finally:
        cockpit.kill()
        cockpit.wait()
        os.close(ours)
        os.close(theirs)


def run_case(shop: Workshop, source: str, installer: str, python: str, *, newest: bool) -> bool:
    began, passed = time.monotonic(), True
    with tempfile.TemporaryDirectory(dir=shop.folder) as case:
        home, folder = Path(case, "home"), Path(case, "work")
        home.mkdir()
        folder.mkdir()
        try:
            found = use(install(shop, source, installer, python, home, newest=newest), python, folder)
        except (CaseFailed, subprocess.TimeoutExpired) as error:
            found, passed = str(error), False
    label = f"{'ok' if passed else 'FAILED':7}{source:6}{installer:5}{version_of(python)}"
    print(f"{label} {time.monotonic() - began:4.0f} s  {found}", flush=True)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--source", nargs="+", choices=SOURCES, default=SOURCES)
    parser.add_argument("--installer", nargs="+", choices=INSTALLERS, default=INSTALLERS)
    parser.add_argument("--python", nargs="+", default=PYTHONS, help="names or paths of interpreters")
    parser.add_argument("--newest", action="store_true", help="the newest dependencies, not constraints.txt")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="keep the archives and tools here, for reuse"
    )
    args = parser.parse_args()
    pythons = []
    for name in args.python:
        found = shutil.which(name)
        if not found or subprocess.run([found, "-c", ""], capture_output=True, check=False).returncode:
            parser.error(f"{name} does not run here; name the interpreters with --python")
        pythons.append(str(Path(found).absolute()))
    with tempfile.TemporaryDirectory(prefix="fctui-install-") as temporary:
        shop = Workshop(Path(args.keep or temporary).absolute())
        shop.folder.mkdir(parents=True, exist_ok=True)
        cases = itertools.product(pythons, args.source, args.installer)
        passed = [run_case(shop, source, tool, python, newest=args.newest) for python, source, tool in cases]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
