import pytest

from fctui.core.analysis.comparison import MAX_RUNS


@pytest.mark.slow
def test_no_two_lines_of_a_figure_look_alike():
    from fctui.core.export.curve_figure import _dashes_of
    from fctui.core.export.figures import colour_of

    assert len({(colour_of(n), _dashes_of(n)) for n in range(MAX_RUNS)}) == MAX_RUNS
