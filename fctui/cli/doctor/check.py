"""One line of the doctor's report."""

from typing import Literal

import msgspec

State = Literal["ok", "note", "warning", "problem"]
"""A note is about something optional. A warning can cost work or comfort. A problem stops fctui."""


class Check(msgspec.Struct, frozen=True):
    name: str
    state: State
    found: str
    fix: str = ""
