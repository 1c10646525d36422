"""A real run, driven by keys at 80x24."""

import re

import pytest

from fctui.core.runs.folder import Run
from fctui.xiangqi.game.pgn import read_pgn
from fctui.xiangqi.game.records import recorded_game
from tests.screens.test_launch import go_to
from tests.support.user import asynchronous, cockpit
from tests.xiangqi.tiny import scalars_of

pytestmark = pytest.mark.slow

SETTINGS = {
    "name": ("keys", "The run's"),
    "threads": ("1", "CPU threads"),
    "num-channels": ("16", "The width of the"),
    "max-episode-steps": ("8", "Plies after which a game"),
    "eval-freq": ("10", "Updates between"),
}


@asynchronous
async def test_launch_replay_a_hotspot_and_the_best_stop_resume_and_fork(runs_dir, monkeypatch):
    monkeypatch.setattr("tests.support.user.PATIENCE_SECONDS", 90)  # three processes import torch
    run, fork = Run(runs_dir / "keys"), Run(runs_dir / "keys-fork")
    async with cockpit(runs_dir) as user:
        await user.sees("n new run")
        await user.press("n")
        await user.sees("new run  ")
        while "new run  Xiangqi" not in user.screen:
            before = user.screen.splitlines()[0]
            await user.press("ctrl+t")
            await user.until(lambda before=before: user.screen.splitlines()[0] != before)
        for setting, (value, its_help) in SETTINGS.items():
            await go_to(user, setting, its_help)
            await user.press("end", "ctrl+u")
            await user.type(value)
        await user.sees("✓ New run keys")
        await user.press("ctrl+s")
        await user.sees("● running", "Hotspots in", "move limit")

        await user.press("enter")
        await user.sees("map of", "ply 0–9")
        await user.press("enter")
        episode = int((await user.sees_like(r"▸ +([\d,]+) "))[1].replace(",", ""))
        await user.press("enter")
        record = recorded_game(run.path, episode)
        await user.sees(f"Training game {episode} ", "帥")
        await user.press("right", "right", "right")
        await user.sees(f"frame {record.length} of {record.length}", record.conclusion)
        assert record.length < 10
        await user.press("comma")
        await user.sees("search: share, value")
        for title in ("episodes that ended", "map of", "Hotspots in"):
            await user.press("escape")
            await user.sees(title)

        await user.until(lambda: scalars_of(run.path, "eval/elo"))
        await user.press("s")
        await user.sees("stopped", "c resume")
        stopped = run.status()
        await user.press("r")
        await user.sees("[best]", "Elo", "將")
        await user.press("t")
        await user.sees("You play")
        await user.press("ctrl+s")
        saved = await user.sees_like(r"xiangqi-[\d-]+\.pgn")
        assert "you" in ((game := read_pgn(runs_dir.parent / saved[0])).red, game.black)
        await user.press("escape")
        await user.sees("t take over")
        await user.press("escape")
        await user.sees("c resume")

        await user.press("c")
        await user.until(lambda: run.status().timesteps > stopped.timesteps)
        await user.until(lambda: "plies from before" in run.train_log.read_text())
        assert f"Resumed run keys from step {stopped.timesteps} " in run.train_log.read_text()

        await user.press("s")  # or the fork might have to wait for a core
        await user.sees("stopped", "c resume")
        await user.press("f")
        await user.sees("✓ Fork keys-fork")
        await user.press("ctrl+s")
        await user.until(lambda: fork.train_log.exists() and "New run" in fork.train_log.read_text())
        began = int(re.search(r"from step (\d+)", fork.train_log.read_text())[1])
        await user.until(lambda: fork.status().timesteps > began)
        assert began > 0
        assert fork.config().parent == str(run.path)
