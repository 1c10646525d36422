"""A game profile, compiled from its file. docs/nes/games.md describes the format."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fctui.core.base.errors import InputError, hint
from fctui.core.base.files import MAX_CONFIG_BYTES, parse_toml
from fctui.nes.actions import parse_action_set, parse_buttons
from fctui.nes.games.expressions import RAM_BYTES, Formulas, Reading
from fctui.nes.games.program import Formula
from fctui.nes.games.schema import (
    PROGRESS_KINDS,
    LevelsTable,
    ProfileFile,
    SearchTable,
    StartTable,
    ThingTable,
    TilesTable,
    from_toml,
)

MAX_START_FRAMES = 36_000
MAX_WRITES = 64
MAX_VARIANTS = 8
DIRECTIONS = ("right", "left", "up", "down")
GRID_SHAPE, PLAYER_CELL = (13, 12), (6, 2)
"""The rows and columns of the tile view, and the player's place in it."""
COUNTS_FIRST_VISITS = ("explore", "novelty")
"""The kinds of progress that depend on all that an episode has seen, so that a state has no position."""
WEIGHTED_TERMS = ("progress", "time", "death", "clear")

# The values that the environment reads, and what each is where a profile leaves it out.
STANDARD_VALUES = {
    **dict.fromkeys(("x", "y", "scene", "timer", "score", "lives", "power"), "0"),
    **dict.fromkeys(("world", "level", "stage", "area"), "1"),
    "playing": "1 == 1",
    "death": "1 == 0",
    "clear": "1 == 0",
}
_CONDITION = "condition, such as lives == 0"
_DTYPE_KINDS = {"whole number": "i", _CONDITION: "b", "whole number or condition": "ib", "number": "ibf"}
_STANDARD_KINDS = dict.fromkeys(STANDARD_VALUES, "whole number") | dict.fromkeys(
    ("playing", "death", "clear"), _CONDITION
)
PROGRESS_VALUES = {"right": "x", "left": "x", "up": "y", "down": "y", "score": "score"}


@dataclass(frozen=True)
class StartRule:
    inputs: tuple[tuple[int, int], ...]
    """(buttons, frames), played first."""
    title: Formula | None
    """While this holds, START is tapped."""
    ready: Formula | None
    writes: tuple[tuple[int, int], ...]
    writes_until: Formula | None = None
    """Ends the writes before `ready`, for a game whose levels use those addresses for something else."""
    variants: tuple[tuple[tuple[int, int], ...], ...] = ()
    """Alternatives to `writes`, for other states in which a whole game enters a level, as with a power-up."""
    continue_with: int = 0
    """The buttons that continue a lost game from the title screen, or 0 if none do."""


@dataclass(frozen=True)
class Things:
    """A row of object slots: enemies, or platforms if `solid`."""

    present: Formula
    x: Formula
    y: Formula
    solid: bool


@dataclass(frozen=True)
class TileRule:
    block: Formula | None
    """The block's number at `column`, `row`, counted in 16-pixel blocks. None: there is no grid."""
    meaning: NDArray[np.float32]
    """By block number: 1 solid, -1 deadly, 0 passable."""
    features: tuple[Formula, ...]
    """Those of `features`, then those of `cells`."""
    things: tuple[Things, ...]


@dataclass(frozen=True)
class SearchRule:
    cell: tuple[Formula, ...]
    """Values that tell two states at the same place apart."""
    warp: Formula | None
    """Holds on a way that skips levels or leads back to an earlier one."""
    ending: Formula | None
    """Holds once the whole game is won."""


@dataclass(frozen=True)
class Profile:
    file: ProfileFile
    formulas: Formulas
    progress: str
    dumps: dict[str, str]
    """Known dumps: the region by the SHA-1 of PRG and CHR."""
    actions: str
    weights: dict[str, float]
    """The weights of the terms of the `progress` reward."""
    terms: dict[str, Formula]
    """The profile's own reward terms."""
    start: StartRule | None
    levels: dict[str, tuple[tuple[int, int], ...]]
    """The RAM writes that select each level."""
    tiles: TileRule | None
    search: SearchRule
    path: Path | None = None
    text: str | None = None
    """These two are set for a user's file, of which a run keeps a copy."""

    @property
    def name(self) -> str:
        return self.file.name

    def read(self, memory: NDArray[np.uint8], previous: Reading | None = None) -> Reading:
        """Return the profile's values for `Consoles.memory`. `change` compares with `previous`."""
        return Reading(self.formulas, memory.copy(), None if previous is None else previous.history)

    def in_control(self, reading: Reading) -> NDArray[np.bool_]:
        """Return whether a life can begin: play is on, the start's `ready` holds, and nothing has ended."""
        playing: NDArray[np.bool_] = reading["playing"] & ~reading["clear"] & ~reading["death"]
        return playing & self.start.ready(reading) if self.start and self.start.ready else playing

    def level_in(self, ram: NDArray[np.uint8]) -> str | None:
        """Return the level whose selecting bytes are in one console's RAM, if there is one."""
        for level, writes in self.levels.items():
            if all(ram[address] == value for address, value in writes):
                return level
        return None


def blank_profile(name: str) -> Profile:
    """Return a profile for an unknown game, which rewards novelty."""
    return compile_profile(ProfileFile(name, progress="novelty"))


def parse_profile(text: str, path: Path) -> Profile:
    """Parse and compile a profile. Raises InputError, which names the file, the key and the fix."""
    try:
        if len(text) > MAX_CONFIG_BYTES:
            raise ValueError(f"it is over the limit of {MAX_CONFIG_BYTES >> 10} KiB for a profile")
        return compile_profile(from_toml(parse_toml(text, path)))
    except InputError as error:
        raise InputError(str(error), "game") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}", "game") from None


def mistaken_for(name: str) -> str | None:
    """Return the standard value that this name is, or may be a typo of."""
    return next(iter(get_close_matches(name.lower(), STANDARD_VALUES, n=1, cutoff=0.8)), None)


def compile_profile(file: ProfileFile) -> Profile:
    """Check a profile and compile its formulas. Raises ValueError."""
    compiler = _Compiler(file)
    progress = _progress(file)
    # With no goal to reach, a cost per step would reward dying, and a large death penalty hiding.
    weights = {} if progress in DIRECTIONS else {"time": 0.0, "death": 0.1}
    terms = {}
    for term, value in file.rewards.items():
        if isinstance(value, str) and term not in (*WEIGHTED_TERMS, "plugin"):
            terms[term.lower()] = compiler.number(f"rewards.{term}", value)
        elif term not in WEIGHTED_TERMS:
            advice = f"{hint(term, WEIGHTED_TERMS).rstrip('?')}, or give a formula in quotes"
            raise ValueError(f"rewards.{term} is not a term with a weight; {advice}")
        elif isinstance(value, str) or not abs(value) <= 1e9:
            raise ValueError(f"rewards.{term} is a weight; write a number, with no quotes")
        else:
            weights[term] = value
    if progress == "reward" and not terms:
        raise ValueError(
            'progress = "reward" needs a formula in [rewards]; add one, or choose another progress'
        )
    start = compiler.start(file.start) if file.start else None
    compiler.formulas.allows_cartridge_ram = True
    tiles = compiler.tiles(file.tiles) if file.tiles else None
    compiler.formulas.allows_cartridge_ram = False
    search = compiler.search(file.search or SearchTable())
    levels = _levels(file.levels) if file.levels else {}
    if levels and start is None:
        raise ValueError("levels are selected during the start-up; add a [start] table")
    for name in file.values.keys() - STANDARD_VALUES.keys() - compiler.formulas.used:
        if (meant := mistaken_for(name)) and meant not in file.values:
            raise ValueError(f"values.{name} is never used; did you mean {meant}?")
    if file.header and not all(0 <= byte < 256 for byte in file.header):
        raise ValueError("header must be four bytes: those at 4 to 7 of an iNES file")
    dumps, actions = _dumps(file), _actions(file)
    return Profile(
        file, compiler.formulas, progress, dumps, actions, weights, terms, start, levels, tiles, search
    )


def _progress(file: ProfileFile) -> str:
    kind = re.sub("(?<!re)wards?$", "", file.progress.strip().lower())
    if kind not in PROGRESS_KINDS:
        raise ValueError(f"progress has no choice {file.progress!r}; {hint(kind, PROGRESS_KINDS)}")
    if kind in PROGRESS_VALUES and PROGRESS_VALUES[kind] not in file.values:
        raise ValueError(
            f'progress = "{kind}" needs values.{PROGRESS_VALUES[kind]}; add it, or choose another progress'
        )
    if kind == "explore" and not {"x", "y"} <= file.values.keys():
        raise ValueError(
            'progress = "explore" needs values.x and values.y; add them, or choose another progress'
        )
    if not 1e-6 <= file.progress_scale <= 1e4:
        raise ValueError("progress_scale must be from 0.000001 to 10000")
    if not 1 <= file.max_speed <= 1e6:
        raise ValueError("max_speed must be from 1 to 1000000")
    return kind


def _dumps(file: ProfileFile) -> dict[str, str]:
    for sha1 in file.dumps:
        if not re.fullmatch("[0-9a-fA-F]{40}", sha1):
            raise ValueError(f"dumps.{sha1} is not a SHA-1; take the one that `fctui rom info` shows")
    return {sha1.lower(): region for sha1, region in file.dumps.items()}


def _actions(file: ProfileFile) -> str:
    actions = file.actions if isinstance(file.actions, str) else ";".join(file.actions)
    try:
        parse_action_set(actions)
    except InputError as error:
        raise ValueError(str(error).replace("--action-set", "actions", 1)) from None
    return actions or "-"


def _levels(table: LevelsTable) -> dict[str, tuple[tuple[int, int], ...]]:
    levels = {}
    for level, values in table.values.items():
        if len(values) != len(table.addresses):
            raise ValueError(f"levels.values.{level} needs one value for each of levels.addresses")
        levels[level] = _checked_writes(
            f"levels.values.{level}", list(zip(table.addresses, values, strict=True))
        )
    return levels


def _checked_writes(key: str, writes: list[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    if not all(0 <= address < RAM_BYTES and 0 <= value < 256 for address, value in writes):
        raise ValueError(f"{key} must write bytes to addresses from 0x0 to 0x7ff")
    if len(writes) > MAX_WRITES:
        raise ValueError(f"{key} is over the limit of {MAX_WRITES} writes")
    return tuple(writes)


class _Compiler:
    def __init__(self, file: ProfileFile) -> None:
        self.formulas = Formulas()
        missing = {name: text for name, text in STANDARD_VALUES.items() if name not in file.values}
        for name, text in (missing | file.values).items():
            wanted = _STANDARD_KINDS.get(name, "")
            self.formulas.named[name] = self.formula(f"values.{name}", str(text), wanted)

    def formula(self, key: str, text: str, wanted: str = "", **variables: Formula) -> Formula:
        """Compile a formula. With `wanted`, it must give one value of that kind for each console."""
        try:
            compiled = self.formulas.compile(text, variables)
        except ValueError as error:
            raise ValueError(f"{key}: {error}") from None
        if wanted and (compiled.shape or compiled.kind not in _DTYPE_KINDS[wanted]):
            raise ValueError(f"{key} must be one {wanted}")
        return compiled

    def number(self, key: str, text: str) -> Formula:
        return self.formulas.program.real(self.formula(key, text, "number"))

    def start(self, table: StartTable) -> StartRule:
        try:
            inputs = tuple((parse_buttons(buttons), frames) for buttons, frames in table.inputs)
        except ValueError as error:
            raise ValueError(f"start.inputs: {error}") from None
        lengths = [frames for _, frames in inputs]
        if min(lengths, default=0) < 0 or sum(lengths) > MAX_START_FRAMES:
            raise ValueError(f"start.inputs must last from 0 to {MAX_START_FRAMES} frames")
        conditions = {"title": table.title, "ready": table.ready, "writes_until": table.writes_until}
        for key, text in conditions.items():
            if text and not table.ready:
                raise ValueError(f"start.{key} needs start.ready, the condition on which play begins")
        title, ready, writes_until = (
            self.formula(f"start.{key}", text, _CONDITION) if text else None
            for key, text in conditions.items()
        )
        try:
            continue_with = parse_buttons(table.continue_with)
        except ValueError as error:
            raise ValueError(f"start.continue_with: {error}") from None
        if continue_with and not title:
            raise ValueError("start.continue_with needs start.title, the condition on which it is tapped")
        if len(table.variants) > MAX_VARIANTS:
            raise ValueError(f"start.variants is over the limit of {MAX_VARIANTS}")
        writes = _checked_writes("start.writes", table.writes)
        variants = tuple(_checked_writes("start.variants", [*table.writes, *each]) for each in table.variants)
        return StartRule(inputs, title, ready, writes, writes_until, variants, continue_with)

    def search(self, table: SearchTable) -> SearchRule:
        warp, ending = (
            self.formula(f"search.{key}", text, _CONDITION) if text else None
            for key, text in (("warp", table.warp), ("ending", table.ending))
        )
        cell = tuple(self.formula("search.cell", text, "whole number or condition") for text in table.cell)
        return SearchRule(cell, warp, ending)

    def tiles(self, table: TilesTable) -> TileRule:
        if max(abs(table.top), abs(table.bottom)) > 1 << 16:
            raise ValueError("tiles.top and tiles.bottom are in pixels, up to 65536")
        if table.top // 16 >= table.bottom // 16:
            raise ValueError("tiles.top must be at least a block above tiles.bottom")
        if not (table.block or table.features or table.cells) or (table.things and not table.block):
            raise ValueError("tiles.block is missing; add it, or else give only features or cells")
        for address, low, high in table.cells:
            if not (0 <= address < RAM_BYTES and -128 <= low < high < 256):
                raise ValueError(f"tiles.cells: {[address, low, high]} must be [address, lowest, highest]")
        meaning = np.zeros(256, np.float32)
        for value, spans in ((1, table.solid), (-1, table.deadly)):
            for first, last in spans:
                meaning[first : last + 1] = value
        features = [self.number("tiles.features", text) for text in table.features]
        return TileRule(
            block=self._block(table.block, table.top // 16, table.bottom // 16 - 1) if table.block else None,
            meaning=meaning,
            features=(*features, *(self._cell(*cell) for cell in table.cells)),
            things=tuple(map(self._things, table.things)),
        )

    def _cell(self, address: int, low: int, high: int) -> Formula:
        """Scale a byte from its usual range to -1 to 1."""
        apply, sign = self.formulas.program.apply, 0x80 if low < 0 else 0
        byte = apply("bit_xor", self.formulas.byte(address), sign)
        return apply("divide", apply("subtract", byte, (low + high) / 2 + sign), (high - low) / 2)

    def _block(self, text: str, top_row: int, bottom_row: int) -> Formula:
        program, (rows, columns) = self.formulas.program, GRID_SHAPE

        def around_player(name: str, shape: tuple[int, int], player: int) -> Formula:
            offsets = program.add("count", "i", shape, numbers=[-player])
            return program.apply("add", program.apply("shift_right", self.formulas.named[name], 4), offsets)

        row, column = (
            around_player("y", (rows, 1), PLAYER_CELL[0]),
            around_player("x", (1, columns), PLAYER_CELL[1]),
        )
        # Rows past the screen repeat its edge, so that ground and pits stay in view at the top of a jump.
        row = program.apply("min", program.apply("max", row, top_row), bottom_row)
        block = self.formula("tiles.block", text, column=column, row=row)
        if block.kind == "f" or len(block.shape) != 2:
            raise ValueError("tiles.block must be the whole number at column and row; divide with //")
        return program.spread(block, GRID_SHAPE)

    def _things(self, table: ThingTable) -> Things:
        present, x, y = (
            self.formula(f"tiles.things.{key}", getattr(table, key)) for key in ("present", "x", "y")
        )
        if present.kind != "b":
            raise ValueError("tiles.things.present must be a condition, such as ram[0x30:0x36] != 0")
        if {x.kind, y.kind} != {"i"}:
            raise ValueError("tiles.things.x and y must be whole numbers; divide with //")
        if x.shape != y.shape or present.shape not in (x.shape, ()):
            raise ValueError("tiles.things needs as many slots in present, x and y; make the rows one length")
        return Things(present, x, y, table.solid)
