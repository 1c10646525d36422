"""The real command on a real terminal that is lost, or told to end, whatever it is showing."""

import shutil
import signal
from pathlib import Path

import psutil
import pytest
from textual.screen import Screen

from fctui.app import BaseApp
from fctui.core.control import jobs
from fctui.core.launch.plan import plan_start
from fctui.core.runs.folder import list_runs
from fctui.screens.keymap import descendants, remappable
from tests.support.bare_terminal import BareTerminal
from tests.support.every_screen import BASES, ENTER, WAYS, furnish
from tests.support.terminal import FCTUI
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

# A lingering toy has a process of its own, so it counts twice.
CHILDREN = {
    "LevelMapScreen": 2,
    "HotspotEpisodesScreen": 2,
    "CheckpointsScreen": 2,
    "HotspotSearchDialog": 4,  # with those of the map beneath it
    "MatchDialog": 2,
    "ReplayScreen": 1,
    "ProfileMakerScreen": 1,
    "TensorBoardDialog": 1,
}
NES_RUN = Path(__file__).parents[1] / "data" / "formats" / "1" / "nes"
CTRL_Q = "\x11"


@pytest.fixture
def run(runs_dir, toy_trainer):
    run = furnish(runs_dir)
    (run.path / "endless").touch()
    return run


def go_to(terminal, screen, *further):
    terminal.sees(" episode")  # of the preview
    if screen == "ProfileMakerScreen":  # its key is bound a moment after the first screen
        terminal.sees("g new game")
    for keys, text in (*WAYS[screen], *further):
        terminal.press(keys)
        terminal.sees(text)


def children_of(terminal, count):
    family = psutil.Process(terminal.process.pid)
    terminal.until(lambda: len(family.children(recursive=True)) >= count)
    return family.children(recursive=True)


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def end(terminal, how, children=0):
    """`how` is a signal, or None to close the terminal. Then nothing of the command may be left."""
    family = children_of(terminal, children)
    assert terminal.is_raw and {"1049", "25", "1003", "keyboard"} <= terminal.changed_modes
    if how is None:
        terminal.hang_up()
    else:
        terminal.process.send_signal(how)
    assert terminal.exit_status() == (-how if how == signal.SIGKILL else 128 + (how or signal.SIGHUP))
    if how not in (None, signal.SIGKILL):
        assert_restored(terminal)
        assert "Traceback" not in terminal.output
    wait_until(lambda: all(map(has_ended, family)), 30)


def assert_restored(terminal):
    assert (terminal.is_raw, terminal.changed_modes) == (False, set())


def test_the_ways_lead_to_every_screen():
    remappable(BaseApp)  # imports them all
    ours = {kind for kind in descendants(Screen) if kind.__module__.startswith("fctui.")}
    assert {kind.__name__ for kind in ours} - BASES == set(WAYS) - {"CommandPalette"}
    assert all(kind.__subclasses__() for kind in ours if kind.__name__ in BASES)


# Each of these is also hung up on: beneath another screen, or in the replay command.
SIGNALLED = {
    "HomeScreen": signal.SIGINT,
    "LaunchScreen": signal.SIGHUP,
    "ReplayScreen": signal.SIGTERM,
    "LevelMapScreen": signal.SIGKILL,
}


@pytest.mark.parametrize(
    ("screen", "how"),
    [*((screen, SIGNALLED.get(screen)) for screen in WAYS), ("CheckpointsScreen", signal.SIGKILL)],
)
def test_a_screen_leaves_nothing_behind(runs_dir, run, toy_trainer, screen, how):
    if screen == "TuneDialog":
        jobs.launch(plan_start(toy_trainer, {}, runs_dir, name="live"))
    with BareTerminal(FCTUI, columns=300 if screen == "ProfileMakerScreen" else 80) as terminal:
        go_to(terminal, screen)
        if CHILDREN.get(screen) == 2:
            terminal.until(lambda: list(run.path.glob(".*log-book")))
        end(terminal, how, CHILDREN.get(screen, 0))
    assert not list(run.path.glob(".*log-book"))


def test_a_run_that_the_cockpit_started_goes_on(runs_dir, toy_trainer):
    """On a terminal that is not the cockpit's own, so that only reading and writing tell of its loss."""
    with BareTerminal(FCTUI, own=False) as terminal:
        terminal.sees("start demo")
        for keys, text in (("n", "✓ New run"), ("\x13", "Furthest altitude: 75")):
            terminal.press(keys)
            terminal.sees(text)
        terminal.hang_up()
        assert terminal.exit_status() == 128 + signal.SIGHUP
    (run,) = list_runs(runs_dir)
    at_the_end = run.status().timesteps
    wait_until(lambda: run.status().timesteps > at_the_end)
    assert run.status().state == "running"


def test_a_frozen_link_does_not_hold_up_a_signal(run):
    with BareTerminal(FCTUI) as terminal:
        go_to(terminal, "ReplayScreen")
        (player,) = children_of(terminal, 1)
        terminal.freeze()
        terminal.process.terminate()
        assert terminal.process.wait(60) == 128 + signal.SIGTERM
        assert not terminal.is_raw
    wait_until(lambda: has_ended(player), 30)


def test_a_crash_restores_the_terminal(run):
    with BareTerminal(FCTUI) as terminal:
        go_to(terminal, "ReplayScreen")
        (player,) = children_of(terminal, 1)
        (run.path / "garbled").touch()
        assert terminal.exit_status() == 1
        assert_restored(terminal)
        assert "runs are not affected" in terminal.output.rpartition("\x1b[?1049l")[2]
    wait_until(lambda: has_ended(player), 30)


@pytest.mark.parametrize("then", ["it ends", "quit again", "hang up"])
def test_quitting_waits_for_an_export_which_is_whole_or_absent(runs_dir, run, then):
    with BareTerminal(FCTUI) as terminal:
        go_to(terminal, "PathDialog", (ENTER, "Writing climb.html"), (CTRL_Q, "Leaving once the export"))
        family = children_of(terminal, 3)  # the report's map is being drawn
        assert len(list(runs_dir.parent.glob(".*climb.html"))) == 1
        if then == "it ends":
            (run.path / "endless").unlink()
            family[-1].kill()
        elif then == "quit again":
            terminal.press(CTRL_Q)
        else:
            terminal.hang_up()
        assert terminal.exit_status() == (128 + signal.SIGHUP) * (then == "hang up")
    wait_until(lambda: all(map(has_ended, family)), 30)
    assert [path.name for path in runs_dir.parent.glob("*.html")] == ["climb.html"] * (then == "it ends")


def test_a_signal_during_play_gives_the_keyboard_back(runs_dir):
    with BareTerminal(FCTUI, "play", "--level", "1-1", "--display", "terminal") as terminal:
        terminal.until(lambda: "\x1b[=27u" in terminal.output)
        end(terminal, signal.SIGTERM, children=1)


def test_the_replay_command_leaves_nothing_behind(runs_dir):
    shutil.copytree(NES_RUN, runs_dir / "sprout")
    with BareTerminal(FCTUI, "replay", "sprout", "--deterministic", "--display", "terminal") as terminal:
        terminal.sees(" frame ")
        end(terminal, None, children=1)
