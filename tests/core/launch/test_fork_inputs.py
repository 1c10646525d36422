import shlex
import shutil
from pathlib import Path

import pytest

from fctui.core.base.errors import InputError
from fctui.core.control import jobs, live_changes
from fctui.core.launch import start
from fctui.core.runs.folder import Run
from fctui.core.runs.lineage import forks_of
from fctui.nes.roms.ines import BUILT_IN_ROM
from tests.support.waiting import SMALL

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


def test_a_fork_says_that_it_takes_an_edited_profile(fctui, runs_dir):
    text = BUILT_IN_ROM.with_suffix(".toml").read_text()
    Path("game.toml").write_text(text)
    fctui("train", "--name=a", "--game=game.toml", *SMALL)
    parent = Run(runs_dir / "a")

    def plan():
        return live_changes.plan_fork(parent, live_changes.checkpoint_named(parent, "latest"), {}, runs_dir)

    assert not plan().remarks
    Path("game.toml").write_text(edited := text.replace("mode == 3", "x > 400"))
    assert "takes game.toml as it is now" in plan().remarks[0]
    assert plan().prepared.facts["profile"] == edited


@pytest.mark.slow
def test_the_command_of_a_fork_repeats_it_with_its_plays(fctui, runs_dir):
    fctui("solve", "--name=search", "--level=1-1", "--threads=1")
    fctui("train", "--name=a", "--restart-points=runs/search", *SMALL)
    fctui("runs", "fork", "a", "--name=b")
    fctui("runs", "wait", "b")
    shutil.copy(runs_dir / "a/best_agent.zip", "alone.zip")
    fctui("train", "--name=alone", "--init-from=alone.zip", "--restart-points=runs/search")
    for name in ("search", "a"):
        fctui("runs", "delete", name, "--yes")
    fctui(*shlex.split(fctui("runs", "command", "b").out)[1:], "--name=again")
    for name in ("b", "again", "alone"):
        assert [path.name for path in (runs_dir / name).glob("plays/*.play")] == ["1-1.play"]
