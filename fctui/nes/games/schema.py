"""The tables of a profile's TOML file: reading them with helpful errors, and writing them."""

import re
from collections.abc import Iterable, MutableMapping
from typing import Any

import msgspec

from fctui.core.base.errors import hint
from fctui.core.base.files import as_typed
from fctui.core.base.text import printable

PROGRESS_KINDS = ("right", "left", "up", "down", "explore", "score", "time", "reward", "novelty")

_MAX_ONE_LINE = 90
_TYPE_WORDS = {
    "str": "text in quotes",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a [list]",
    "object": "a table",
}


class Table(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class StartTable(Table):
    inputs: list[tuple[str, int]] = []
    title: str | None = None
    ready: str | None = None
    writes: list[tuple[int, int]] = []
    writes_until: str | None = None
    variants: list[list[tuple[int, int]]] = []
    continue_with: str = ""


class LevelsTable(Table):
    addresses: list[int]
    values: dict[str, list[int]]


class ThingTable(Table):
    present: str
    x: str
    y: str
    solid: bool = False


class TilesTable(Table):
    block: str | None = None
    solid: list[tuple[int, int]] = []
    top: int = 0
    bottom: int = 240
    deadly: list[tuple[int, int]] = []
    features: list[str] = []
    cells: list[tuple[int, int, int]] = []
    things: list[ThingTable] = []


class SearchTable(Table):
    cell: list[str] = []
    warp: str | None = None
    ending: str | None = None


class ProfileFile(Table):
    name: str
    header: tuple[int, int, int, int] | None = None
    progress: str = "right"
    progress_scale: float = 1
    max_speed: int = 8
    actions: str | list[str] = "general"
    dumps: dict[str, str] = {}
    values: dict[str, str | int] = {}
    rewards: dict[str, float | str] = {}
    start: StartTable | None = None
    levels: LevelsTable | None = None
    tiles: TilesTable | None = None
    search: SearchTable | None = None


_TABLES = {
    "": ProfileFile,
    "start": StartTable,
    "levels": LevelsTable,
    "tiles": TilesTable,
    "search": SearchTable,
}


def from_toml(table: dict[str, Any]) -> ProfileFile:
    """Convert parsed TOML to a ProfileFile. Raises ValueError, which names the key and the fix."""
    for name, shape in (("values", str | int), ("rewards", float | str), ("dumps", str)):
        for key, value in table[name].items() if isinstance(table.get(name), dict) else ():
            is_top_key = key in ProfileFile.__struct_fields__ and key not in _TABLES
            if is_top_key and (name, key) != ("rewards", "progress"):
                raise ValueError(f"{name}.{key} belongs at the top of the file, above the first [table]")
            try:
                msgspec.convert(value, shape)
            except msgspec.ValidationError:
                raise ValueError(f"{name}.{key} must be text in quotes, not {value!r}") from None
    try:
        return msgspec.convert(table, ProfileFile, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(_reworded(str(error))) from None


def _reworded(message: str) -> str:
    what, _, place = message.partition(" - at `$.")
    place = place.rstrip("`")
    if field := re.fullmatch(r"Object (contains unknown|missing required) field `(.*)`", what, re.DOTALL):
        key = f"{place}.{field[2]}".lstrip(".")
        if field[1].startswith("missing"):
            return f"{key} is missing; add it"
        if place and field[2] in ProfileFile.__struct_fields__:
            return f"{key} belongs at the top of the file, above the first [table]"
        return f"there is no key {key}; {hint(field[2], _TABLES.get(place, ThingTable).__struct_fields__)}"
    what = re.sub(r"`(\w+)[^`]*`", lambda name: _TYPE_WORDS.get(name[1], name[1]), what)
    return f"{place}: {what[0].lower()}{what[1:]}"


def to_toml(file: ProfileFile, comments: Iterable[str] = ()) -> str:
    """Return the text of a new profile, with `comments` at its top."""
    return edited_toml("".join(f"# {printable(comment)}\n" for comment in comments), None, file)


def edited_toml(text: str, old: ProfileFile | None, new: ProfileFile) -> str:
    """Apply the differences between `old` and `new` to `text`, keeping its comments and its layout."""
    import tomlkit

    document = tomlkit.parse(as_typed(text))
    _update(document, msgspec.to_builtins(old or {}), msgspec.to_builtins(new))
    if old and old.values and new.values and list(old.values) != list(new.values):
        if isinstance(table := document["values"], tomlkit.items.Table):
            table.value.body[:] = _reordered(table.value.body, old.values, new.values)
        else:  # an inline table, which holds no comment
            document["values"] = new.values
    return document.as_string()


def _update(table: MutableMapping[str, Any], old: dict[str, Any], new: dict[str, Any]) -> None:
    for key in old.keys() - new.keys():
        del table[key]
    for key, value in new.items():
        if isinstance(value, dict) and value != old.get(key):
            table.setdefault(key, {})
            _update(table[key], old.get(key, {}), value)
        elif value != old.get(key):
            table[key] = _item(key, value)


def _item(key: str, value: Any) -> Any:
    import tomlkit

    item: Any = tomlkit.item(printable(value) if key == "name" else value)
    if key == "cells":
        item = tomlkit.value("[" + ", ".join(f"[0x{at:03X}, {low}, {high}]" for at, low, high in value) + "]")
    if isinstance(item, tomlkit.items.Array):
        item.multiline(len(item.as_string()) > _MAX_ONE_LINE)
    return item


def _reordered(lines: list[Any], old: dict[str, Any], new: dict[str, Any]) -> list[Any]:
    """Sort a table like `new`, as a formula may use only those above it. Comments move with their key."""
    lines_of: dict[str, list[Any]] = {}
    comments: list[Any] = []
    for key, item in lines:
        if key is None:
            comments.append((key, item))
        elif key.key in old:
            lines_of[key.key], comments = [*comments, (key, item)], []
        else:  # it was appended, below any comment on the next table
            lines_of[key.key] = [(key, item)]
    return [*(line for name in new for line in lines_of[name]), *comments]
