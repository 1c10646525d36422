"""The formulas of a game profile: parsing them into a `Program`, and reading their values from RAM.

Nothing is passed to `eval`.
"""

import ast
import re
import struct
import warnings
from collections.abc import Mapping
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fctui.core.base.errors import hint
from fctui.core.base.text import counted
from fctui.nes.games.program import Formula, Program

RAM_BYTES = 2048
TRACKED = (
    *("camera_x", "camera_y", "player_x", "player_y"),
    *("missing_frames", "ignored_frames", "blank_frames", "cuts", "respawns", "speed_x", "speed_y"),
)
"""The values that native/nes/screen/tracker.h finds in any game, in its order."""
MAX_FORMULA_LENGTH = 600
MAX_TERMS = 5000
"""In all formulas of a profile. The middle of `a < b < c` counts twice, so nesting doubles it."""

_ARITHMETIC: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "modulo",
    ast.BitAnd: "bit_and",
    ast.BitOr: "bit_or",
    ast.BitXor: "bit_xor",
    ast.LShift: "shift_left",
    ast.RShift: "shift_right",
}
_COMPARISONS: dict[type[ast.AST], str] = {
    ast.Eq: "equal",
    ast.NotEq: "unequal",
    ast.Lt: "less",
    ast.LtE: "at_most",
    ast.Gt: "less",  # these two with their operands swapped
    ast.GtE: "at_most",
}
_TAKE_A_ROW = ("any", "bcd", "digits", "reverse", "word")
_ARGUMENT_COUNTS = dict.fromkeys(("abs", "signed", "signed16", *_TAKE_A_ROW), 1) | {"max": 2, "min": 2}
_TYPOS = {"&&": "write and for &&", r"\|\|": "write or for ||", "(?<![=!<>])=(?!=)": "compare with =="}


class Formulas:
    """Compiles a profile's formulas into one program."""

    def __init__(self) -> None:
        self.program = Program()
        self.named: dict[str, Formula] = {}
        self.used: set[str] = set()
        self.allows_cartridge_ram = False
        """Only the tile view can read cartridge RAM, since a `Reading` has the console's alone."""
        self.reads_cartridge_ram = False
        self.reads_tracker = False
        """If so, the formulas need the `memory` of tracked consoles."""
        self._terms = 0

    def compile(self, text: str, variables: Mapping[str, Formula] | None = None) -> Formula:
        """Compile one formula, or raise ValueError. `variables` are further names that it may use."""
        if len(text) > MAX_FORMULA_LENGTH:
            raise ValueError(f"is over the limit of {MAX_FORMULA_LENGTH} characters")
        source = re.sub(r"\$(?=[0-9a-fA-F])", "0x", text)  # RAM maps write $86
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(f"({source}\n)", mode="eval")
            return self._node(tree.body, variables or {})
        except (SyntaxError, RecursionError, MemoryError):
            fixes = (fix for typo, fix in _TYPOS.items() if re.search(typo, text))
            fix = next(fixes, "write one like ram[0x6D] * 256 + ram[0x86]")
            raise ValueError(f"{text!r} is not a formula; {fix}") from None

    def byte(self, address: int) -> Formula:
        _check_span(address, address + 1)
        return self.program.add("ram", "i", (), numbers=[int(address)])

    def _node(self, node: ast.expr, variables: Mapping[str, Formula]) -> Formula:
        program, child = self.program, partial(self._node, variables=variables)
        self._terms += 1
        if self._terms > MAX_TERMS:
            raise ValueError(f"the formulas are over the limit of {MAX_TERMS:,} terms in all")
        match node:
            case ast.Constant(value=int() | float() as number) if abs(number) < 1 << 31:
                return program.constant(number)
            case ast.Name(id=name) if name in TRACKED and name not in self.named:
                self.reads_tracker = True
                return program.add("tracked", "i", (), numbers=[TRACKED.index(name)])
            case ast.Name(id=name):
                if name not in self.named and name not in variables:
                    known = [*self.named, *variables, *TRACKED]
                    raise ValueError(f"{name} is not defined above; {hint(name, known)}")
                self.used.add(name)
                return variables.get(name) or self.named[name]
            case ast.Subscript(value=ast.Name(id="ram"), slice=ast.Constant(value=int(address))):
                return self.byte(address)
            case ast.Subscript(
                value=ast.Name(id="ram"),
                slice=ast.Slice(
                    ast.Constant(value=int(first)),
                    ast.Constant(value=int(end)),
                    None | ast.Constant(value=int()) as stride,
                ),
            ):
                return self._row(first, end, ast.literal_eval(stride) if stride else 1)
            case ast.Subscript(value=ast.Name(id="ram"), slice=computed):
                where = _whole("an address must be", child(computed))
                return program.add("look_up", "i", where.shape, where)
            case ast.Subscript(value=ast.Name(id="wram"), slice=addresses):
                where = self._cartridge_addresses(addresses, variables)
                return program.add("look_up_cartridge", "i", where.shape, where)
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                return program.apply(_ARITHMETIC[type(op)], child(left), child(right))
            case ast.UnaryOp(ast.USub(), operand):
                return program.apply("negate", child(operand))
            case ast.UnaryOp(ast.Not(), operand):
                return program.apply("equal", child(operand), 0)
            case ast.BoolOp(op, operands):
                combine = partial(program.apply, "bit_and" if isinstance(op, ast.And) else "bit_or")
                return reduce(combine, [program.condition(child(operand)) for operand in operands])
            case ast.Compare(left, [ast.In() | ast.NotIn() as op], [ast.Tuple(members) | ast.List(members)]):
                bits = _byte_set(members, inverted=isinstance(op, ast.NotIn))
                byte = _whole("`in` tests", child(left))
                return program.add("member", "b", byte.shape, byte, numbers=bits)
            case ast.Compare(left, ops, rights) if all(type(op) in _COMPARISONS for op in ops):
                pairs = zip(ops, [left, *rights], rights, strict=False)
                results = [self._compare(op, child(a), child(b)) for op, a, b in pairs]
                return reduce(partial(program.apply, "bit_and"), results)
            case ast.IfExp(test, body, otherwise):
                return program.select(child(test), child(body), child(otherwise))
            case ast.Call(ast.Name(id="change"), [watched], []):
                now = self._node(watched, {})
                return program.apply("subtract", now, program.add("previous", now.kind, now.shape, now))
            case ast.Call(ast.Name(id=name), arguments, []):
                _check_call(name, len(arguments))
                return self._call(name, *map(child, arguments))
        raise ValueError(f"{ast.unparse(node)!r} is not allowed in a formula")

    def _row(self, first: int, end: int, stride: int) -> Formula:
        _check_span(first, end)
        if not stride:
            raise ValueError("the step of a row cannot be zero")
        shape = (len(range(first, end, stride)),)
        return self.program.add("ram", "i", shape, numbers=[int(first), min(int(stride), RAM_BYTES)])

    def _cartridge_addresses(self, node: ast.expr, variables: Mapping[str, Formula]) -> Formula:
        if not self.allows_cartridge_ram:
            raise ValueError("wram, the cartridge's RAM, can be read only in [tiles]")
        self.reads_cartridge_ram = True
        match node:
            case ast.Slice(ast.Constant(value=int(first)), ast.Constant(value=int(end)), None):
                shape: tuple[int, ...] = (end - first,)
            case ast.Constant(value=int(first)):
                end, shape = first + 1, ()
            case _:
                return _whole("an address must be", self._node(node, variables))
        if not 0x6000 <= first < end <= 0x8000:
            raise ValueError(
                "wram takes an address, or a row such as wram[0x6000:0x6008], from 0x6000 to 0x7fff"
            )
        return self.program.add("count", "i", shape, numbers=[first])

    def _compare(self, op: ast.cmpop, left: Formula, right: Formula) -> Formula:
        operands = (right, left) if isinstance(op, ast.Gt | ast.GtE) else (left, right)
        return self.program.apply(_COMPARISONS[type(op)], *operands)

    def _call(self, name: str, value: Formula, *others: Formula) -> Formula:
        program, apply = self.program, self.program.apply
        if name in _TAKE_A_ROW and len(value.shape) != 1:
            raise ValueError(f"{name} takes a row of bytes, such as ram[0x14:0x16]")
        match name:
            case "any":
                return program.add("any", "b", (), program.condition(value))
            case "reverse":
                return program.add("reverse", value.kind, value.shape, value)
            case "digits":
                return self._place_value(value, 10)
            case "word":
                return self._place_value(self._call("reverse", value), 256)
            case "bcd":
                tens = apply("modulo", apply("shift_right", _whole("bcd takes", value), 4), 10)
                ones = apply("modulo", apply("bit_and", value, 15), 10)
                return self._place_value(apply("add", apply("multiply", tens, 10), ones), 100)
            case "signed" | "signed16":
                sign = 0x80 if name == "signed" else 0x8000
                return apply("subtract", apply("bit_xor", _whole(f"{name} takes", value), sign), sign)
        return apply(name, value, *others)

    def _place_value(self, digits: Formula, base: int) -> Formula:
        name, kind = ("place_value_real", "f") if digits.kind == "f" else ("place_value", "i")
        return self.program.add(name, kind, (), digits, numbers=[base])


def _whole(subject: str, value: Formula) -> Formula:
    if value.kind == "f":
        raise ValueError(f"{subject} a whole number; divide with //")
    return value


def _check_call(name: str, arguments: int) -> None:
    if name not in _ARGUMENT_COUNTS:
        raise ValueError(f"there is no function {name}; {hint(name, sorted([*_ARGUMENT_COUNTS, 'change']))}")
    if arguments != _ARGUMENT_COUNTS[name]:
        raise ValueError(f"{name} takes {counted(_ARGUMENT_COUNTS[name], 'argument')}")


def _check_span(first: int, end: int) -> None:
    if end <= first:
        raise ValueError(f"ram[{first:#x}:{end:#x}] is empty; a row ends one past its last address")
    if not 0 <= first < end <= RAM_BYTES:
        raise ValueError(f"address {max(first, end - 1):#x} is outside RAM, which is 0x0 to 0x7ff")


def _byte_set(members: list[ast.expr], inverted: bool) -> tuple[int, ...]:
    """Return a bit for each of the 256 bytes, as four integers."""
    numbers = [member.value if isinstance(member, ast.Constant) else None for member in members]
    if not all(isinstance(number, int) and number < 256 for number in numbers):
        raise ValueError("`in` takes a list of numbers from 0 to 255")
    bits = sum(1 << byte for byte in range(256) if (byte in numbers) != inverted)
    return struct.unpack("<4q", bits.to_bytes(32, "little"))


class Reading(dict[Any, Any]):
    """A profile's values for a batch of consoles, by name, each computed from `memory` when first asked for.

    The console is the last axis: one value is `[N]`, and a row of slots `[k, N]`.
    """

    def __init__(
        self, formulas: Formulas, memory: NDArray[np.uint8], before: NDArray[np.int64] | None
    ) -> None:
        """`before` is the `history` of the reading a step ago. Without it, `change` gives 0."""
        self._formulas, self.memory, self._before = formulas, memory, before

    @property
    def ram(self) -> NDArray[np.uint8]:
        return self.memory[:, :RAM_BYTES]

    @cached_property
    def history(self) -> NDArray[np.int64]:
        """The values that `change` will need in the next step."""
        return self._formulas.program.native().history(self.memory, self._before)

    def __missing__(self, key: str | Formula) -> Any:
        formula = key if isinstance(key, Formula) else self._formulas.named[key]
        bits = self._formulas.program.native().evaluate(formula.index, self.memory, self._before)
        bits = bits.reshape(*formula.shape, len(self.memory))
        self[key] = bits != 0 if formula.kind == "b" else bits.view(f"{formula.kind}8")
        return self[key]
