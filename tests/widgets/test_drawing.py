from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from fctui.core.runs.labels import Terms
from fctui.core.trainers.descriptor import trainer_named
from fctui.widgets.base.frame_view import half_blocks
from fctui.widgets.base.spans import fit, percent, wrap
from fctui.widgets.base.status_styles import outcome_mark
from fctui.widgets.charts.chart import braille
from fctui.xiangqi.game.rules import ENDINGS

PIXELS = st.sampled_from([b"\0\0\0", b"\xff\0\0", b"\0\xff\0", b"\1\2\3"])
HALVES_IN_INK = {" ": (False, False), "▀": (True, False), "▄": (False, True), "█": (True, True)}


@given(st.lists(st.tuples(PIXELS, PIXELS), min_size=1))
def test_half_blocks_show_exactly_the_pixels(columns):
    shown = [
        tuple(bytes((style.color if inked else style.bgcolor).triplet) for inked in HALVES_IN_INK[cell])
        for text, style, _ in half_blocks(*map(b"".join, zip(*columns, strict=True)))
        for cell in text
    ]
    assert shown == columns


def test_any_pattern_of_two_colours_is_one_segment():
    sky, brick = b"\0\0\xff", b"\xff\0\0"
    (segment,) = half_blocks(sky + brick + sky + brick, sky + sky + brick + brick)
    assert segment.text == " ▀▄█"


def test_braille_joins_its_points():
    assert braille([(0, 0), (1, 1)], 2, 1) == ["⡠⠊"]
    assert braille([(0, 1)], 2, 2) == ["⠁ ", "  "]


@given(st.text(st.sampled_from("a 語\x1b\n")), st.integers(2, 12))
def test_fitted_and_wrapped_text_keeps_within_its_cells(text, width):
    assert cell_len(fit(text, width)) == width
    assert all(cell_len(line) <= width and line.isprintable() for line in wrap(text, width))


def test_only_none_is_0_percent_and_only_all_is_100():
    assert [percent(share) for share in (0, 0.005, 0.5, 0.999, 1)] == ["0%", "<1%", "50%", "99%", "100%"]


def test_the_ways_in_which_a_xiangqi_game_fails_differ_by_shape():
    trainer = trainer_named("xiangqi")
    terms = Terms(good_outcomes=trainer.good_outcomes, outcome_labels=trainer.outcome_labels)
    bad = ENDINGS.keys() - trainer.good_outcomes
    assert len({outcome_mark(ending, terms)[0] for ending in bad}) == len(bad) == 4
