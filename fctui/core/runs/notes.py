"""Editing a run's name, tags and note."""

import os
import re
from pathlib import Path

import msgspec

from fctui.core.base.errors import InputError, cause_of
from fctui.core.base.files import read_json, write_json
from fctui.core.runs.folder import Run, checked_name
from fctui.core.runs.lineage import forks_of

MAX_TAGS, MAX_TAG_LENGTH, MAX_NOTE_LENGTH = 32, 40, 2000


class Notes(msgspec.Struct, frozen=True):
    """`notes.json`."""

    tags: tuple[str, ...] = ()
    note: str = ""


def read_notes(run: Run) -> Notes:
    """Return the tags and note. For a damaged file, the note is the error message."""
    try:
        return _stored(run)
    except InputError as error:
        return Notes(note=str(error))


def tags_in(text: str) -> list[str]:
    return re.findall(r"[^\s,#，]+", text)


def set_tags(run: Run, tags: list[str]) -> None:
    unique: dict[str, str] = {}
    for tag in tags:
        unique.setdefault(tag.casefold(), _encodable(tag))
    if len(unique) > MAX_TAGS or any(len(tag) > MAX_TAG_LENGTH for tag in tags):
        raise InputError(f"a run takes at most {MAX_TAGS} tags, of at most {MAX_TAG_LENGTH} characters")
    _write(run, msgspec.structs.replace(_stored(run), tags=tuple(unique.values())))


def set_note(run: Run, note: str) -> None:
    if len(note) > MAX_NOTE_LENGTH:
        raise InputError(f"a note takes at most {MAX_NOTE_LENGTH:,} characters")
    _write(run, msgspec.structs.replace(_stored(run), note=_encodable(note.strip())))


def rename(run: Run, name: str) -> Run:
    """Rename a run's folder, and update the forks of it that are in the same directory."""
    try:
        renamed = Run(run.path.with_name(checked_name(name)))
    except InputError as error:
        raise InputError(str(error).removeprefix("--name ")) from None
    if renamed == run:
        return run
    run.require_writable()
    if (status := run.status()).live:
        raise InputError(f"{run.name} is {status.state}; stop it before you rename it")
    for kind, owner in (("campaign", run.config().campaign), ("sweep", run.config().sweep)):
        if owner:
            raise InputError(f"the {kind} {owner} finds {run.name} by its name; tag it instead")
    if os.path.lexists(renamed.path):
        raise InputError(f"the name {renamed.name} is already taken in {run.path.parent}")
    forks = forks_of(run)
    if live := next((fork for fork in forks if fork.status().live), None):
        raise InputError(
            f"{live.name}, a fork of {run.name}, is live and refers to it by this name; stop it first"
        )
    run.path.rename(renamed.path)
    for fork in forks:
        config = fork.config()
        config.parent = str(renamed.path)
        origin = Path(str(config.settings.get("init_from") or ""))
        # A fork's own copy is found by the old path.
        if origin.is_relative_to(run.path) and fork.own_copy(origin) == origin:
            config.settings["init_from"] = str(renamed.path / origin.relative_to(run.path))
        write_json(fork.config_file, config)
    return renamed


def _stored(run: Run) -> Notes:
    return read_json(run.notes_file, Notes) if run.notes_file.exists() else Notes()


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _write(run: Run, notes: Notes) -> None:
    run.require_writable()
    try:
        write_json(run.notes_file, notes)
    except OSError as error:
        raise InputError(f"cannot write to {run.path}: {cause_of(error).rpartition(': ')[2]}") from None
