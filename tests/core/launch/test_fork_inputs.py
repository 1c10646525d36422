import shutil
from pathlib import Path

import pytest

from fctui.core.base.errors import InputError
from fctui.core.control import jobs, live_changes
from fctui.core.launch import start
from fctui.core.runs.folder import Run, forks_of

NES_RUN = Path(__file__).parents[2] / "data" / "formats" / "1" / "nes"


def test_a_fork_keeps_copies_of_its_parents_routes_and_plays(runs_dir, tmp_path):
    parent = Run(shutil.copytree(NES_RUN, runs_dir / "parent"))
    for folder in ("routes", "plays"):
        (parent.path / folder).mkdir(exist_ok=True)
        (parent.path / folder / "own.play").write_text(folder)
    (tmp_path / "private").touch()
    (parent.path / "routes" / "link.play").symlink_to(tmp_path / "private")

    plan = live_changes.plan_fork(parent, live_changes.checkpoint_named(parent, "latest"), {}, runs_dir, "b")
    start.begin(plan).release()
    assert forks_of(parent) == [plan.run]
    jobs.delete(parent)
    for folder in ("routes", "plays"):
        assert (plan.run.path / folder / "own.play").read_text() == folder
    assert not (plan.run.path / "routes" / "link.play").exists()


def test_a_fork_that_was_killed_while_it_copied_leaves_its_name_free(runs_dir):
    parent = Run(shutil.copytree(NES_RUN, runs_dir / "parent"))
    (parent.path / "routes").mkdir(exist_ok=True)
    (parent.path / "routes" / "own.play").touch()

    def plan():
        return live_changes.plan_fork(
            parent, live_changes.checkpoint_named(parent, "latest"), {}, runs_dir, "b"
        )

    fork = plan().run
    start.begin(plan()).release()
    fork.config_file.unlink()
    for log in (fork.event_log, fork.train_log):
        log.unlink(missing_ok=True)
    assert plan().previous is None
    (fork.path / "routes" / "other.play").touch()
    with pytest.raises(InputError, match="holds other files"):
        plan()
