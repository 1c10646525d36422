"""A real run, driven by keys at 80x24; and MuJoCo's viewer."""

import re
import subprocess
import time
from contextlib import closing
from unittest.mock import MagicMock

import pytest

from fctui.core.runs.folder import Run
from fctui.core.trainers.descriptor import trainers
from fctui.core.trainers.replay_protocol import Replay, open_player, start_player
from fctui.morph.locate import checkpoint_at
from tests.morph.support import lines_of, same_weights
from tests.screens.test_launch import go_to
from tests.support.user import asynchronous, cockpit

pytestmark = pytest.mark.slow

PATIENCE_SECONDS = 120


@asynchronous
async def test_launch_hotspot_replay_stop_resume_and_fork(runs_dir, monkeypatch):
    monkeypatch.setattr("tests.support.user.PATIENCE_SECONDS", PATIENCE_SECONDS)
    run, fork = Run(runs_dir / "ants"), Run(runs_dir / "ants-fork")
    async with cockpit(runs_dir) as user:
        await user.press("n")
        for trainer in trainers().values():
            await user.sees(f"new run  {trainer.title}", f"$ fctui {' '.join(trainer.command)}")
            if trainer.name == "morph":
                break
            await user.press("ctrl+t")
        await user.press("down", "down")
        await user.type("1G")
        await user.press("up")
        await user.type("dev-ant,ant")
        await user.press("up", "up")
        await user.type("ants")
        await go_to(user, "num-envs", "Episodes played at once")
        await user.type("4")
        await go_to(user, "eval-interval", "Epochs between the matches")
        await user.type("1")
        await go_to(user, "eval-batch-size", "The size of an evaluation")
        await user.type("1")
        await user.sees("✓ New run ants")
        await user.press("ctrl+s")
        await user.sees("run-to-goal dev-ant v ant", "● running")
        await user.until(lambda: run.status().best and "stall" in run.episode_log.read_text())

        await user.press("enter")
        await user.sees("map of agent")
        await user.sees_like(r"\(cm\) \d+–\d+  \d+ of \d+ fail")
        await user.press("enter")
        place = await user.sees_like(r"ended at (agent \d) distance \(cm\) (\d+)–(\d+)(?s:.*)▸ +(\d+) ")
        await user.press("enter")
        shown = int((await user.sees_like(r"Episode ([\d,]+)"))[1].replace(",", ""))
        assert shown == int(place[4])
        episode = lines_of(run.episode_log)[shown - 1]
        assert episode["level"] == place[1] and int(place[2]) <= episode["end_pos"] <= int(place[3])
        await user.sees("To the goal", "■ ended")
        assert len(re.findall("[▀▄]", user.screen)) > 40
        await user.press("escape")
        await user.sees("episodes that ended")
        await user.press("escape")
        await user.sees("map of agent")
        await user.press("escape")
        await user.sees("[1 overview]")

        await user.press("r")
        await user.sees("best.safetensors", "[best]", "To the goal")
        await user.press("escape")
        await user.sees("[1 overview]")

        await user.press("s")
        await user.sees("c resume")
        stopped = run.status()
        assert (stopped.state, stopped.saved_timesteps) == ("stopped", stopped.timesteps)
        await user.press("c")
        await user.until(lambda: run.status().timesteps > stopped.timesteps)
        assert f"Resumed run ants from step {stopped.timesteps}" in run.train_log.read_text()
        await user.sees("● running")
        await user.press("s")
        await user.sees("c resume")

        await user.press("f")
        await user.sees("✓ Fork ants-fork")
        await user.press("ctrl+s")
        await user.sees("ants-fork", "[1 overview]")
        parent = checkpoint_at(run.path, "latest")
        await user.until(lambda: fork.status().timesteps > parent.card.timesteps)
    assert fork.config().parent == str(run.path)
    assert same_weights(checkpoint_at(fork.path, parent.path.name).agents[0], parent.agents[0])


@pytest.fixture
def display(require, monkeypatch):
    require("Xvfb")
    require("xdotool")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "320x240x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        monkeypatch.setenv("DISPLAY", f":{int(server.stdout.readline())}")
        monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
        yield
        server.terminate()


def test_with_a_display_a_replay_opens_mujocos_viewer(library, display):
    with closing(start_player(Replay(trainer="morph", target=str(library / "dev")))) as child:
        assert child.receive().in_window
        deadline, search = time.monotonic() + PATIENCE_SECONDS, ["xdotool", "search", "--name", "MuJoCo"]
        while subprocess.run(search, capture_output=True, check=False).returncode:
            assert time.monotonic() < deadline
            time.sleep(0.1)


def test_the_viewer_goes_on_to_the_next_bouts_body(library, monkeypatch):
    player, sizes, window = (
        open_player(Replay(trainer="morph", target=str(library / "dev"))),
        set(),
        MagicMock(),
    )

    def launch(model, data, **_):
        window.sync = lambda: sizes.add(model.geom_size.tobytes())
        window.is_running = lambda: len(sizes) < 2
        return window

    monkeypatch.setattr("mujoco.viewer.launch_passive", launch)
    monkeypatch.setattr("fctui.morph.player.window.time", MagicMock(monotonic=time.monotonic))
    player.switch("best")
    player.play_in_window()
    assert len(sizes) == 2


def test_with_no_display_a_window_is_refused(fctui, library, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    assert "no display" in fctui("morph", "display", library / "ant", "--display", "window", code=2).err
