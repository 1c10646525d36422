"""Finding a built-in or a user's profile by name, by path or by a ROM's hash."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

from fctui.core.base.errors import InputError, hint
from fctui.core.base.files import read_text, typed_path
from fctui.nes.games.profile import Profile, blank_profile, parse_profile

PROFILE_FOLDER = Path("profiles")
MAX_PROFILES = 5000


@cache
def built_in_profiles() -> dict[str, Profile]:
    paths = sorted(Path(__file__).parent.glob("*.toml"))
    return {path.stem: parse_profile(read_text(path), path) for path in paths}


def profile_for(sha1: str, index: dict[str, list[Path]] | None = None) -> Profile | None:
    """Return a ROM's profile. For many ROMs, pass the result of `index_user_profiles`.

    Built-in ones come first, as they are more complete than imported ones.
    """
    for profile in built_in_profiles().values():
        if sha1 in profile.dumps:
            return profile
    users = map(_load, (index_user_profiles() if index is None else index).get(sha1, ()))
    return next((profile for profile in users if sha1 in profile.dumps), None)


def trained_without_profile(sha1: str, level: str | None) -> bool:
    """Whether a run or checkpoint that names and keeps no profile had none, though its ROM has one now.

    Two games had no built-in profile at first. With a profile that has levels, a run stores its level.
    """
    found = profile_for(sha1)
    if any(found is built_in_profiles()[name] for name in ("lost-levels", "smb3")):
        return level is None
    return found is not None and found.path is not None


def index_user_profiles() -> dict[str, list[Path]]:
    """List the files by ROM hash. It is a text search, as parsing hundreds of profiles takes a second."""
    files: dict[str, list[Path]] = {}
    for path in _user_files():
        with suppress(InputError):
            for sha1 in re.findall("[0-9a-f]{40}", read_text(path).lower()):
                files.setdefault(sha1, []).append(path)
    return files


def profile_named(name_or_path: str) -> Profile:
    if name_or_path.lower().endswith(".toml"):
        return _load(typed_path(name_or_path))
    if profile := built_in_profiles().get(name_or_path.lower()):
        return profile
    files = {path.stem.lower(): path for path in reversed(_user_files())}
    if path := files.get(name_or_path.lower()):
        return _load(path)
    if name_or_path.lower() == "none":
        return blank_profile("no profile")
    advice = hint(name_or_path, [*built_in_profiles(), *files])
    raise InputError(f"--game {name_or_path!r} is no known profile or TOML file; {advice}", "game")


def profile_from_text(text: str, path: Path) -> Profile:
    """Parse a user's profile from its text. The file need not exist any more."""
    return replace(parse_profile(text, path), path=path.absolute(), text=text)


def _load(path: Path) -> Profile:
    try:
        return profile_from_text(read_text(path), path)
    except InputError as error:
        raise InputError(str(error), "game") from None


def _user_files() -> list[Path]:
    """List the user's profiles, with those in subfolders, where imports go, last."""
    paths = islice(PROFILE_FOLDER.rglob("*.[tT][oO][mM][lL]"), MAX_PROFILES)
    return sorted(paths, key=lambda path: (len(path.parts), path))
