"""Asking a run's trainer whether a hotspot can be passed, and how."""

from pathlib import Path

import msgspec

from fctui.core.base.child_process import Child, Link, resolve
from fctui.core.base.errors import InputError
from fctui.core.base.files import own_folder, replace_file
from fctui.core.runs.folder import Run
from fctui.core.runs.requests import Practise
from fctui.core.trainers.descriptor import trainer_named
from fctui.core.trainers.replay_protocol import Replay


class HotspotAnswer(msgspec.Struct, tag=True, kw_only=True):
    passable: bool
    """Whether the search found a way past the hotspot."""
    with_action_set: bool
    """Whether it found one with the run's own actions."""
    missing: list[str]
    """The buttons, or else the actions, that the way needs and the run does not have."""
    buttons: list[tuple[int, str]]
    """Near the hotspot: each position at which the buttons change, and the new buttons."""
    summary: str
    replay: Replay
    """The way past, or else the furthest route."""
    copy_to: str = ""
    """Where in the run's folder a copy of the way past guides training. Empty if it cannot."""

    @property
    def lines(self) -> list[str]:
        presses = ", ".join(f"{buttons} at {position}" for position, buttons in self.buttons)
        return [self.summary, *([f"Buttons: {presses}"] if presses else [])]


def solve_hotspot(run: Run, place: Practise) -> HotspotAnswer:
    """Search for a way past a place of a run's level. This takes seconds."""
    run.require_writable()
    if not (trainer := trainer_named(run.config().trainer)).solve_hotspot:
        raise InputError(f"{trainer.title} runs cannot search for a way past a hotspot")
    answer: HotspotAnswer = resolve(trainer.solve_hotspot)(run, place)
    return answer


def give_route(run: Run, answer: HotspotAnswer) -> None:
    """Have a run learn from the way past a hotspot."""
    if not answer.copy_to:
        raise InputError("it can learn only from a way past with its own actions")
    copy = run.path / answer.copy_to
    own_folder(copy.parent)
    replace_file(copy, Path(answer.replay.target).read_bytes(), durable=True)


def start_hotspot_search(run: Run, place: Practise) -> Child[HotspotAnswer]:
    return Child(f"{__name__}:serve", HotspotAnswer, (str(run.path), place))


def serve(link: Link) -> None:
    folder, place = next(link.requests(tuple[str, Practise]))
    link.answer(solve_hotspot(Run(Path(folder)), place))
