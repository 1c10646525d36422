"""The interpreter of a profile's formulas agrees with NumPy, also on overflow and division by zero."""

import itertools

import numpy as np
import pytest

from fctui.nes import _native
from fctui.nes.games.expressions import Formulas, Reading

RAM = np.random.default_rng(0).integers(0, 256, (400, 2048), np.uint8)
RAM[:256, :4] = list(itertools.product([0, 1, 0x80, 0xFF], repeat=4))
BYTES = RAM.T.astype(np.int64)


def value(text, ram=RAM, previous=None, formulas=None):
    formulas = formulas or Formulas()
    return formulas.compile(text)(Reading(formulas, ram, previous))


def operands(address):
    """Small and huge integers, fractions, infinities and NaN, and a row: as formulas and as arrays."""
    byte, signed = BYTES[address], RAM[:, address].view(np.int8).astype(np.int64)
    with np.errstate(all="ignore"):
        return {
            f"signed(ram[{address}])": signed,
            f"(ram[{address}] << 56)": byte << 56,
            f"(signed(ram[{address}]) / ram[{address + 1}] * 0.1)": signed / BYTES[address + 1] * 0.1,
            f"ram[{address}:9:3]": BYTES[address:9:3],
        }


def assert_same(ours, numpys):
    assert ours.dtype == numpys.dtype
    np.testing.assert_array_equal(ours, numpys)


@pytest.mark.parametrize(
    ("template", "function"),
    {
        "{} + {}": np.add,
        "{} - {}": np.subtract,
        "{} * -{}": lambda a, b: a * -b,
        "{} / {}": np.true_divide,
        "{} // {}": np.floor_divide,
        "{} % {}": np.mod,
        "{} & {}": np.bitwise_and,
        "{} | {}": np.bitwise_or,
        "{} ^ {}": np.bitwise_xor,
        "{} << {}": np.left_shift,
        "{} >> {}": np.right_shift,
        "{} == {}": np.equal,
        "{} != {}": np.not_equal,
        "{} < {}": np.less,
        "{} >= {}": np.greater_equal,
        "0 <= {} > {}": lambda a, b: (a >= 0) & (a > b),
        "{} and not {}": lambda a, b: np.logical_and(a, np.logical_not(b)),
        "{} or {}": np.logical_or,
        "min({}, abs({}))": lambda a, b: np.minimum(a, np.abs(b)),
        "max({}, {})": np.maximum,
        "{} if {} else 2": lambda a, b: np.where(b, a, 2),
    }.items(),
)
def test_an_operator_gives_numpys_values_and_type(template, function):
    for (left, a), (right, b) in itertools.product(operands(0).items(), operands(2).items()):
        try:
            with np.errstate(all="ignore"):
                expected = function(a, b)
        except TypeError:
            with pytest.raises(ValueError, match="takes whole numbers"):
                value(template.format(left, right))
        else:
            assert_same(value(template.format(left, right)), expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(ram[0] > 0) + (ram[1] > 0)", (BYTES[:2] > 0).sum(axis=0)),
        ("(ram[0] > 0) * (ram[1] > 0)", (BYTES[:2] > 0).all(axis=0)),
        ("any(ram[0:2])", BYTES[:2].any(axis=0)),
        ("signed16(word(ram[8:10]))", RAM[:, 8:10].copy().view("<i2")[:, 0].astype(np.int64)),
        ("digits(reverse(ram[0:3]) / 2)", [0.5, 5, 50] @ BYTES[:3]),
        ("ram[9] - 256 not in (0, 63, 64, 200, 255)", ~np.isin(BYTES[9], (0, 63, 64, 200, 255))),
        ("ram[ram[9] * -99]", BYTES[BYTES[9] * -99 % 2048, np.arange(len(RAM))]),
        ("7", np.full(len(RAM), 7)),
    ],
    ids=lambda text: text if isinstance(text, str) else "",
)
def test_conditions_rows_and_computed_addresses(text, expected):
    assert_same(value(text), expected)


def test_change_compares_each_slot_with_the_reading_before():
    formulas = Formulas()
    assert not value("change(ram[0:3] / 4)", formulas=formulas).any()
    before = Reading(formulas, RAM, None).history
    assert_same(value("change(ram[0:3] / 4)", ~RAM, before, formulas), (255 - 2 * BYTES[:3]) / 4)


def test_formulas_that_compute_too_much_are_refused():
    formulas = Formulas()
    with pytest.raises(ValueError, match="limit of 1,000,000 numbers"):
        [formulas.compile(f"ram[0:2048] + {number}") for number in range(500)]


@pytest.mark.parametrize(
    ("name", "size", "operands"),
    [
        ("add", 3, (0, 1, 0)),
        ("add", 3, (0, -1, 0)),
        ("add", 4, (0, 0, 0)),
        ("reverse", 9, (0, 0, 0)),
        ("ram", 0, (0, 0, 0)),
    ],
)
def test_the_interpreter_refuses_a_program_that_could_leave_its_memory(name, size, operands):
    row = (_native.OPERATIONS.index("ram"), 3, (0, 0, 0), (0, 1, 0, 0))
    _native.Program([row])
    with pytest.raises(ValueError, match=r"operand|empty"):
        _native.Program([row, (_native.OPERATIONS.index(name), size, operands, (0, 0, 0, 0))])
