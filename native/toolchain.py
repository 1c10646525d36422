"""Says what has to be installed before the native cores can be built. Also a script, for the Makefile."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

# The newest parts of C++20 that the cores use.
_SAMPLE = """
#include <algorithm>
#include <bit>
#include <span>
int sample(std::span<unsigned> numbers) {
    std::ranges::fill(numbers, 2u);
    return std::countr_zero(*std::ranges::find(numbers, 2u));
}
"""
_GET_A_COMPILER = {
    "Debian, Ubuntu": "sudo apt install g++",
    "Fedora, RHEL": "sudo dnf install gcc-c++",
    "macOS": "xcode-select --install",
    "without root": "conda install -c conda-forge gxx",
}
_GET_A_NEWER_ONE = {
    "Ubuntu 20.04": "sudo apt install g++-10; export CXX=g++-10",
    "RHEL 8": "sudo dnf install gcc-toolset-13; scl enable gcc-toolset-13 bash",
    "macOS": "update the Command Line Tools in Software Update",
    "without root": "conda install -c conda-forge gxx",
}


def what_is_missing() -> str:
    """A message for the user; empty if the build can go ahead."""
    if os.name != "posix":
        return "fctui runs on Linux and macOS. On Windows, install it in WSL."
    return "\n".join(filter(None, (_compiler_trouble(), _header_trouble())))


def _compiler_trouble() -> str:
    named = shlex.split(os.environ.get("CXX", ""))
    # In the order in which the build looks for one.
    usual = [shlex.split(sysconfig.get_config_var("CXX") or "c++")[0], "c++", "g++", "clang++"]
    command = named or next(([name] for name in usual if shutil.which(name)), [])
    if not (command and shutil.which(command[0])):
        none = f"CXX names {named[0]}, which is not installed" if named else "there is none"
        return _advice(f"fctui needs a C++20 compiler to build, and {none}.", _GET_A_COMPILER)
    flags = [*shlex.split(os.environ.get("CXXFLAGS", "")), "-std=c++20", "-fsyntax-only", "-x", "c++", "-"]
    tried = subprocess.run(
        [*command, *flags], input=_SAMPLE, capture_output=True, text=True, errors="replace", check=False
    )
    if tried.returncode:
        said = next((line for line in tried.stderr.splitlines() if "error" in line), tried.stderr.strip())
        trouble = (
            f"fctui needs a C++20 compiler, such as GCC 10 or later, and {command[0]} is too old or broken"
        )
        return _advice(f"{trouble}:\n  {said}", _GET_A_NEWER_ONE)
    if sys.version_info < (3, 13) and not shutil.which("g++"):
        trouble = "Before Python 3.13 fctui depends on nes-py 8, which builds only with a command named g++."
        return _advice(trouble, _GET_A_COMPILER)
    return ""


def _header_trouble() -> str:
    if (header := Path(sysconfig.get_path("include"), "Python.h")).exists():
        return ""
    version = ".".join(platform.python_version_tuple()[:2])
    ways = {
        "Debian, Ubuntu": f"sudo apt install python{version}-dev",
        "Fedora, RHEL": f"sudo dnf install python{version}-devel",
        "without root": "use a Python from uv or conda, which has them",
    }
    return _advice(f"fctui needs Python's headers to build, and there is no {header}.", ways)


def _advice(trouble: str, ways: dict[str, str]) -> str:
    return "\n".join([trouble, "To install:", *(f"  {where + ':':16} {how}" for where, how in ways.items())])


if __name__ == "__main__":
    sys.exit(what_is_missing() or 0)
