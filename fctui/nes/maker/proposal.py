"""Proposing a whole profile from experiments on one snapshot."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fctui.nes.actions import button_names
from fctui.nes.emulators.consoles import Bytes
from fctui.nes.games.profile import DIRECTIONS, PROGRESS_VALUES, compile_profile
from fctui.nes.games.schema import ProfileFile, StartTable
from fctui.nes.maker.actions_and_inputs import find_actions, find_ram_inputs
from fctui.nes.maker.counters import find_lives, find_score
from fctui.nes.maker.deaths import find_death
from fctui.nes.maker.experiments import CONSOLES, STEPS, Integers, RandomPlay, cell
from fctui.nes.maker.goals import Goal, choose_goal
from fctui.nes.maker.level_end import find_clear
from fctui.nes.maker.position import find_coordinate, lone_byte, tracked_formula, unwrapped
from fctui.nes.maker.verdicts import Verdict
from fctui.nes.roms.ines import HAS_TRAINER, Rom

_SEARCH_STEPS = 32_000
_LEAD_INS = CONSOLES * 3 // 4
_NO_LEVEL_END = Verdict(
    "no_level_end",
    "no end of a level was found, so nothing counts as a clear",
    "for clear rates and `solve`, play there in the profile maker (g in the list of runs), and set clear",
)


@dataclass(frozen=True)
class Proposal:
    draft: ProfileFile
    goal: Goal | None
    """None if the draft had its own."""
    verdicts: list[Verdict]
    until: Integers
    """The steps of each console's first life."""


def empty_draft(rom: Rom) -> ProfileFile:
    name = rom.path.name.removesuffix(".gz").rpartition(".")[0] or rom.path.name
    mapper_low, mapper_high = rom.image[6] & ~HAS_TRAINER, rom.image[7] & 0xF0
    header = (rom.image[4], rom.image[5], mapper_low, mapper_high)
    return ProfileFile(name, header, progress="novelty", dumps={rom.sha1: rom.timing().upper()})


def start_table(inputs: Sequence[tuple[int, int]]) -> StartTable:
    return StartTable([(button_names(buttons), frames) for buttons, frames in inputs])


def propose(play: RandomPlay, given: ProfileFile, say: Callable[[str], None]) -> Proposal:
    """Return a copy of the draft with the values that it lacks. Searches if random play shows too little."""
    proposal = _from_play(play, given)
    lacking = ["a goal"] if proposal.goal and proposal.goal.is_a_guess else []
    if "death" not in proposal.draft.values:
        lacking.append("a death")
    if lacking and play.in_control[0].any():  # the search needs the player's place
        say(f"Searching further for {' and '.join(lacking)}")
        play = RandomPlay(play.rom, play.timing, play.snapshot, _paths_by_search(play, proposal.draft))
        proposal = _from_play(play, given, proposal.draft)
    draft = proposal.draft
    if draft.progress in DIRECTIONS and not {"clear", "level", "world", "stage"} & draft.values.keys():
        # Without lives, the end of a level looks like a death.
        if {"lives", "death", PROGRESS_VALUES[draft.progress]} <= draft.values.keys():
            say("Searching for the level's end")
            draft.values |= {"clear": clear} if (clear := find_clear(play, draft)) else {}
        if "clear" not in draft.values:
            proposal.verdicts.append(_NO_LEVEL_END)
    if draft.actions == "general" and len(actions := find_actions(play, proposal.until)) > 1:
        draft.actions = actions
    if not (draft.tiles or _suits_the_screen_view(draft)):
        draft.tiles = find_ram_inputs(play, proposal.until)
    return proposal


def _suits_the_screen_view(draft: ProfileFile) -> bool:
    """The view shows only what is near the player. To find a way round one place, RAM tells it more."""
    travels = draft.progress in DIRECTIONS and "level" not in draft.values
    return "x" in draft.values and (travels or draft.progress == "score")


def mend_wrapping(play: RandomPlay, draft: ProfileFile, axis: str) -> list[Verdict]:
    """Replace a coordinate that is one byte by a formula that does not wrap, if it is seen to."""
    address = lone_byte(draft.values.get(axis, ""))
    if address is None or not (formula := unwrapped(play, axis, address)):
        return []
    draft.values[axis] = formula
    return [Verdict(f"{axis}_wraps", f"{cell(address)} wraps at 256, so {axis} is now {formula}")]


def _from_play(play: RandomPlay, given: ProfileFile, earlier: ProfileFile | None = None) -> Proposal:
    """`earlier` is what was proposed from other play. Its lives and score are kept."""
    draft = copy.deepcopy(given)
    verdicts = [*mend_wrapping(play, draft, "x"), *mend_wrapping(play, draft, "y")]

    found: dict[str, str | int] = {}

    def add(name: str, find: Callable[[], str | None], *, keep: bool = False) -> None:
        kept = earlier.values.get(name) if earlier and keep else None
        if name not in draft.values and (formula := kept or find()):
            found[name] = formula
            # A formula may use only those above it: the user's may use these, and a death any.
            above = {key: found[key] for key in ("x", "y", "score", "lives") if key in found}
            draft.values = above | draft.values | found

    def over_play() -> dict[str, Integers]:
        return play.read(compile_profile(draft), {"x", "y", "lives", "score", "death"} & draft.values.keys())

    add("x", lambda: find_coordinate(play, "x"))
    add("y", lambda: find_coordinate(play, "y"))
    add("lives", lambda: None if (at := find_lives(play)) is None else f"signed({cell(at)})", keep=True)
    places = {axis: values for axis, values in over_play().items() if axis in "xy"}
    from_ram = not any(draft.values[axis] == tracked_formula(axis) for axis in places)
    if "lives" in draft.values:
        add("death", lambda: "change(lives) < 0")
    add("death", lambda: find_death(play, places, from_ram=from_ram))
    died = over_play().get("death", np.zeros((STEPS + 1, CONSOLES))) > 0
    until = np.where(died.any(axis=0), np.maximum(died.argmax(axis=0), 1), STEPS + 1)
    add("score", lambda: find_score(play, until), keep=True)
    if died.any():  # first lives may have been too short to score
        add("score", lambda: find_score(play, np.full(CONSOLES, STEPS)))
    if draft.progress != "novelty":
        return Proposal(draft, None, verdicts, until)

    goal, rejected = choose_goal(play, over_play(), until)
    own = goal.values.keys() & given.values.keys()
    if not (own and goal.values.get("scene") == "cuts"):  # that needs the tracker's x and y
        draft.values |= {name: formula for name, formula in goal.values.items() if name not in own}
    draft.progress, draft.progress_scale = goal.progress, goal.scale
    draft.rewards = {**goal.rewards, **draft.rewards}
    return Proposal(draft, goal, verdicts + rejected, until)


def _paths_by_search(play: RandomPlay, draft: ProfileFile) -> list[Bytes]:
    """Return the buttons that lead to some of the furthest places that a short search reaches."""
    values = {name: text for name, text in draft.values.items() if name != "level"}
    search = play.search(ProfileFile(draft.name, progress="novelty", values=values))
    search.run(_SEARCH_STEPS)
    paths = sorted((path for path in search.archive.paths if 0 < len(path) < STEPS - 50), key=len)
    far = paths[len(paths) // 2 :][::-1]
    return [np.frombuffer(path, np.uint8) for path in far[:: max(1, len(far) // _LEAD_INS)][:_LEAD_INS]]
