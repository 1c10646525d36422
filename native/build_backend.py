"""scikit-build-core, behind a check of the compiler.

Installers call these two hooks first, so a machine that cannot build hears of it before gigabytes of torch
are fetched, and before nes-py fails with a less helpful error.
"""

import sys

from scikit_build_core import build
from scikit_build_core.build import *  # noqa: F403 (every other hook)
from toolchain import what_is_missing

Settings = dict[str, str | list[str]] | None


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    _check()
    return build.get_requires_for_build_wheel(config_settings)


def get_requires_for_build_editable(config_settings: Settings = None) -> list[str]:
    _check()
    return build.get_requires_for_build_editable(config_settings)


def _check() -> None:
    if missing := what_is_missing():
        sys.exit(f"\n{missing}\n")
