import shutil
from pathlib import Path

import pytest

from fctui.core.control import jobs, live_changes
from fctui.core.launch import start
from fctui.core.runs import notes
from fctui.core.runs.folder import Run
from fctui.core.runs.lineage import forks_of, parent_of
from tests.support.folders import make_run, reconfigure

NES_RUN = Path(__file__).parents[2] / "data" / "formats" / "1" / "nes"


@pytest.fixture
def family(runs_dir):
    parent = Run(shutil.copytree(NES_RUN, runs_dir / "parent"))
    plan = live_changes.plan_fork(parent, live_changes.checkpoint_named(parent, "latest"), {}, runs_dir, "b")
    start.begin(plan).release()
    return parent, plan.run


def test_another_run_with_a_deleted_parents_name_is_not_the_parent(family, runs_dir):
    parent, fork = family
    jobs.delete(parent)
    other = make_run(runs_dir, "parent")
    assert (parent_of(fork, fork.config()), forks_of(other)) == (None, [])
    notes.rename(other, "other")
    assert fork.config().parent == str(parent.path)


@pytest.mark.parametrize("transfer", [shutil.move, shutil.copytree])
def test_a_fork_finds_the_parent_that_came_with_it(family, runs_dir, transfer, fctui):
    transfer(runs_dir, there := runs_dir.with_name("there"))
    assert forks_of(Run(there / "parent")) == [Run(there / "b")]
    assert fctui("runs", "show", there / "b", "--json").json["parent"] == str(there / "parent")


def test_a_fork_that_moved_alone_keeps_its_parent(family, runs_dir):
    parent, fork = family
    namesake = make_run(runs_dir.with_name("there"), "parent")
    moved = Run(fork.path.rename(namesake.path.with_name("b")))
    assert parent_of(moved, moved.config()) == parent


@pytest.mark.parametrize(("created", "is_parent"), [(1, True), (3, False)])
def test_without_the_parents_id_only_an_older_run_counts(runs_dir, created, is_parent):
    parent = make_run(runs_dir, "parent", created)
    fork = reconfigure(make_run(runs_dir, "fork", 2), "1-1", parent="/gone/runs/parent")
    assert forks_of(parent) == [fork] * is_parent
