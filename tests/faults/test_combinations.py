"""Each new kind of run, through a random sequence of operations. `--sequences N` tries N times as many."""

import pytest

from tests.support.run_sequences import NEW_KINDS, Sequence

pytestmark = pytest.mark.slow
WAYS = {"script": ("detach",), "campaign": ("detach", "queue")}


@pytest.mark.parametrize("kind", NEW_KINDS)
def test_a_run_keeps_its_state_its_files_and_its_numbers(fctui, one_core, kind, sequence):
    ways = WAYS.get(kind, ("queue", "sweep", "detach"))
    Sequence(fctui, kind, ways[(NEW_KINDS.index(kind) + sequence) % len(ways)], sequence).play()
