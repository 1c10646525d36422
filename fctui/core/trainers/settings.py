"""Settings, declared once: a trainer's dataclass defines its flags, launch form, config file and checks."""

import dataclasses
import math
import re
import types
import typing
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from fctui.core.base.errors import InputError, hint

T = TypeVar("T")
Values = dict[str, Any]
Change = Literal["fixed", "fork", "resume", "live"]
Kind = Literal["switch", "integer", "number", "text", "size"]

MAX_TEXT_LENGTH = 8192

_KINDS: dict[object, Kind] = {bool: "switch", int: "integer", float: "number", str: "text", tuple: "size"}
_SWITCH_WORDS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)
_SCALES = {"k": 1e3, "m": 1e6, "g": 1e9}
_TIME_SCALES = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_IN_SECONDS = ("time-limit", "-timeout", "-seconds")
"""Endings of the flags for which `5m` is five minutes, not five million."""


@dataclass(frozen=True)
class Field:
    """The description of one setting."""

    name: str
    kind: Kind
    default: Any
    optional: bool
    """Whether it may be left unset (None)."""
    help: str
    group: str
    change: Change = "resume"
    """When it may change: never, only in a fork, also when the run is resumed, or also while it runs."""
    choices: tuple[str, ...] = ()
    """The only values it takes."""
    suggestions: tuple[str, ...] = ()
    """Common values of a field that also takes others."""
    suffixes: tuple[str, ...] = ()
    """Set for a path: the file endings that a picker should offer."""
    names_run: bool = False
    """Whether it may be the name of a run or a campaign, which a start looks up in its runs directory."""
    flag_only: bool = False
    """Whether it names a file to run or to write. A stored value is then used only if this user gave it."""
    output: bool = False
    """Whether it is a flag-only file that the run writes. A relative path is inside the run's folder."""
    at_least: float = 0
    at_most: float = 1e15

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def is_fixed_in_a_run(self) -> bool:
        return self.change in ("fixed", "fork")

    def parse(self, value: object) -> Any:
        """Convert typed text, or a value from a file, to this setting's type. Raises InputError."""
        if isinstance(value, str):
            value = value.strip()
        if value is None or value == "" or (self.flag_only and str(value).lower() == "none"):
            if self.optional:
                return None
            raise self._error("needs a value")
        match self.kind:
            case "switch":
                if (word := str(value).lower()) not in _SWITCH_WORDS:
                    raise self._error(f"is true or false, not {value!r}")
                return _SWITCH_WORDS[word]
            case "size":
                parts = value if isinstance(value, list | tuple) else re.split(r"[\sxX,]+", str(value))
                if len(parts) != 2:
                    raise self._error(f"takes a height and a width, not {value!r}")
                return tuple(self._number(part, whole=True) for part in parts)
            case "text":
                return self._text(value)
        return self._number(value, whole=self.kind == "integer")

    def text(self, value: object) -> str:
        """Format a value as a user would type it."""
        if isinstance(value, list | tuple):
            return " ".join(map(str, value))
        if value is None:
            return ""
        return str(value).lower() if self.kind == "switch" else str(value)

    def arguments(self, value: object) -> list[str]:
        """Return the command-line arguments that set this value."""
        if self.kind == "switch":
            return [self.flag if value else f"--no-{self.flag[2:]}"]
        text = self.text(value)
        if self.kind == "size":
            return [self.flag, *text.split()]
        return [f"{self.flag}={text}"] if text.startswith("-") else [self.flag, text]

    def _text(self, value: object) -> str:
        if isinstance(value, dict):
            value = [f"{key}={entry}" for key, entry in value.items()]
        if isinstance(value, list) and any(isinstance(entry, list | dict) for entry in value):
            raise self._error("takes text, not a list of lists")
        text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
        if len(text) > MAX_TEXT_LENGTH:
            raise self._error(f"is over the limit of {MAX_TEXT_LENGTH:,} characters")
        if re.search("[\0\ud800-\udfff]", text):  # no path can hold a NUL, and no JSON a lone surrogate
            raise self._error(f"takes UTF-8 text with no NUL, not {text!r}")
        if not self.choices:
            return text
        spelling = {choice.lower().replace("_", "-"): choice for choice in self.choices}
        text = unicodedata.normalize("NFKC", text)  # a Chinese keyboard types wide letters
        if (choice := spelling.get(text.lower().replace("_", "-"))) is None:
            raise self._error(f"has no choice {text!r}; {hint(text, self.choices)}")
        return choice

    def _number(self, value: object, *, whole: bool) -> float:
        text = str(value).lower()
        if whole and re.fullmatch(r"\d{1,3}(,\d{3})+", text):
            text = text.replace(",", "")
        scales = _TIME_SCALES if self.flag.endswith(_IN_SECONDS) else _SCALES
        try:
            number = round(float(text[:-1]) * scales[text[-1]], 6) if text[-1:] in scales else float(text)
        except ValueError:
            number = math.nan
        if not math.isfinite(number) or (whole and not number.is_integer()):
            raise self._error(f"takes a {'whole ' if whole else ''}number, not {value!r}")
        if number < self.at_least:
            raise self._error(f"must be at least {self.at_least:g}, not {value}")
        if number > self.at_most:
            raise self._error(f"must be at most {self.at_most:g}, not {value}")
        return int(number) if whole else number

    def _error(self, why: str) -> InputError:
        return InputError(f"{self.flag} {why if len(why) < 400 else why[:400] + '…'}", self.name)


def setting(default: T, help: str, group: str, **details: Any) -> T:
    """Declare a field of a settings dataclass. `details` are further attributes of `Field`."""
    return dataclasses.field(default=default, metadata={"help": help, "group": group, **details})


def fields_of(model: type[Any]) -> dict[str, Field]:
    fields = {}
    for declared in dataclasses.fields(model):
        optional = isinstance(declared.type, types.UnionType)
        annotation = typing.get_args(declared.type)[0] if optional else declared.type
        kind = _KINDS[typing.get_origin(annotation) or annotation]
        fields[declared.name] = Field(declared.name, kind, declared.default, optional, **declared.metadata)
    return fields


def setting_name(key: str) -> str:
    """Return the name for a key that may be spelt like a flag."""
    return key.strip().lstrip("-").lower().replace("-", "_")


def parse_values(model: type[Any], values: Mapping[str, object]) -> Values:
    """Check and convert values for a settings dataclass. Keys may be spelt like flags."""
    fields = fields_of(model)
    parsed = {}
    for key, value in values.items():
        if (name := setting_name(key)) not in fields:
            raise InputError(f"there is no setting {key!r}; {hint(name, fields)}")
        parsed[name] = fields[name].parse(value)
    return parsed


def build(model: type[T], values: Mapping[str, object]) -> T:
    """Build a settings dataclass from `values`, with defaults for the rest."""
    return model(**parse_values(model, values))
