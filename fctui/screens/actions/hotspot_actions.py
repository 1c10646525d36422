"""The base of the two screens that have a selected hotspot: the level map and its list of episodes."""

from functools import partial
from typing import ClassVar

from textual.binding import Binding, BindingType

from fctui.screens.actions.job_actions import JobActions
from fctui.screens.actions.run_keys import run_keys
from fctui.widgets.base.keys import back_key, named_key

_key = partial(named_key, "map")


class HotspotActions(JobActions, inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [
        back_key("map"),
        _key("a", "practise", "Make the running job start half of its episodes just before this hotspot"),
        _key("o", "solve", "Search for a way past this hotspot, and show its buttons"),
        _key("g", "guide", "Search for a way through the level, and have the agent learn it"),
    ]
    LATER_BINDINGS: ClassVar[list[Binding]] = run_keys("replay", "fork", "tune")
