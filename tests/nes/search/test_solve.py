"""`fctui solve` as a run, and the search for a way past a hotspot."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fctui.core.control import jobs
from fctui.core.runs.folder import Run
from fctui.core.runs.frontier import read_frontier
from fctui.core.trainers.descriptor import trainer_named
from fctui.nes.restarts.routes import plays_in
from fctui.nes.roms.ines import BUILT_IN_ROM
from fctui.nes.routes import read_route
from fctui.nes.search.shortening import route_cost
from fctui.screens.navigation import open_screen
from tests.support.user import asynchronous, cockpit
from tests.untrusted.forgery import RUNS

QUICK = ("--no-shorten", "--threads", 1)


@pytest.fixture
def trained(runs_dir):
    """Makes a training run of Sprout 1-1 with an action set."""

    def with_actions(action_set):
        run = Run(shutil.copytree(RUNS / "nes", runs_dir / "trained"))
        config = json.loads(run.config_file.read_text())
        config["settings"] |= {"action_set": action_set, "level": "1-1"}
        run.config_file.write_text(json.dumps(config))
        return run

    return with_actions


@pytest.mark.slow
def test_a_search_is_listed_evaluated_renamed_and_exported(fctui):
    found = fctui("solve", "--name", "a", "--level", "1-1,1-2", *QUICK, "--json").json
    assert (found["state"], found["solved"]) == ("finished", True)
    assert [(each["level"], each["solved"]) for each in found["levels"]] == [("1-1", True), ("1-2", True)]
    assert "2 solved (by search)" in fctui("runs", "list").out

    fctui("runs", "rename", "a", "b")
    replayed = fctui("eval", "b", "--json").json
    assert replayed["solved"] == 2
    assert [(each["cleared"], each["diverged"]) for each in replayed["routes"]] == [(True, False)] * 2
    assert [each["cleared"] for each in fctui("replay", "b", "--level", "1-2", "--json").json] == [True]
    fctui("runs", "export", "b", "--what", "hotspots", "-o", "hotspots.csv")
    assert "1-2" in Path("hotspots.csv").read_text()
    assert "no checkpoints" in fctui("runs", "fork", "b", code=2).err

    route = Path(found["path"]).with_name("b") / "routes/1-1.play"
    cost = route_cost(read_route(route).buttons())
    shortened = fctui("solve", "--name", "b", "--level", "1-1", "--shorten", "--json").json["levels"][0]
    assert shortened["shortened"] and route_cost(read_route(route).buttons()) < cost
    assert shortened["steps"] == found["levels"][0]["steps"]
    assert fctui("eval", "b", "--json").json["solved"] == 1


@pytest.mark.slow
def test_a_resume_goes_on_from_the_archive_and_survives_a_damaged_one(fctui, runs_dir):
    search = ("solve", "--level", "1-2", *QUICK, "--name")
    fctui(*search, "straight")
    cut = fctui(*search, "cut", "--total-timesteps", 1, "--json", code=1)
    assert "1-2 is not solved: no way past position" in cut.err and not cut.json["solved"]
    assert fctui("eval", "cut", "--json").json["solved"] == 0
    assert read_frontier(Run(runs_dir / "cut")).cells["1-2"]
    shutil.copytree(runs_dir / "cut", runs_dir / "damaged")
    (runs_dir / "damaged/archives/1-2.archive").write_bytes(b"x")

    straight = Run(runs_dir / "straight")
    resumed = fctui(*search, "cut", "--total-timesteps", "1G", "--json").json
    assert resumed["timesteps"] == straight.status().timesteps
    assert (runs_dir / "cut/routes/1-2.play").read_text() == (straight.path / "routes/1-2.play").read_text()
    assert not list((runs_dir / "cut/archives").iterdir())
    assert "Searching 1-2 afresh" in fctui(*search, "damaged", "--total-timesteps", 4000, code=1).out


@pytest.mark.slow
def test_a_game_that_cannot_be_solved_names_the_cause(fctui, runs_dir):
    sprout = BUILT_IN_ROM.read_bytes()
    Path("other.nes").write_bytes(sprout[:-1] + bytes([sprout[-1] ^ 1]))
    result = fctui("solve", "--rom", "other.nes", "--name", "a", "--total-timesteps", 1, *QUICK, code=1)
    assert "no way past position" in result.out and "reached its total of steps" in result.err
    assert (runs_dir / "a/routes/level.play").exists()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--whole-game", "--level", "1-1"), "leave out --level"),
        (("--level", "9-9"), "no such level"),
        (("--rom", "missing.nes"), "missing.nes"),
    ],
)
def test_bad_input_is_refused_before_a_run_is_made(fctui, runs_dir, flags, cause):
    assert cause in fctui("solve", *flags, code=2).err
    assert not runs_dir.exists()


@pytest.mark.slow
def test_the_whole_game_is_solved_without_torch(fctui):
    words = ["solve", "--whole-game", "--name", "a", *map(str, QUICK)]
    code = f"import sys; from fctui.cli import main; sys.exit(main({words}) or 'torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
    (route,) = fctui("eval", "a", "--json").json["routes"]
    assert (route["finished"], route["levels_cleared"], route["deaths"]) == (True, 3, 0)


@pytest.mark.slow
def test_a_hotspot_that_needs_a_missing_button_names_it(fctui, trained, monkeypatch):
    monkeypatch.setattr("fctui.nes.solve.hotspot.PATIENCE", 4000)
    trained("RIGHT;B,RIGHT")
    answer = fctui("runs", "solve", "trained", "--at", 300, "--json").json
    assert (answer["passable"], answer["with_action_set"], answer["missing"]) == (True, False, ["A"])
    assert any("A" in each["buttons"].split("+") for each in answer["buttons"])
    assert Path(answer["route"]).exists()


@pytest.mark.slow
@asynchronous
async def test_one_key_asks_about_a_hotspot_and_another_plays_the_answer(runs_dir, trained):
    run = trained("platformer")
    with run.episode_log.open("a") as log:
        log.write('{"id": 99, "level": "1-1", "outcome": "death", "end_pos": 300}\n' * 20)
    async with cockpit(runs_dir) as user:
        await user.press("m")
        await user.sees("x 288–319")
        await user.press("o")
        await user.sees("Can 1-1 x 288–319 be passed?", "It can be passed", "Buttons:")
        await user.press("r")
        await user.sees("playing")
        await user.press("escape")
        await user.sees("Buttons:")
        await user.press("g")
        await user.sees("learns from this route")
    assert [path.name for path in plays_in(run.path)] == ["past-288-1-1.play"]


@pytest.mark.slow
@asynchronous
async def test_the_form_launches_a_search_and_the_map_shows_its_cells(runs_dir):
    async with cockpit(runs_dir) as user:
        form = {"trainer": trainer_named("nes-solve"), "values": {"total_timesteps": 1, "threads": 1}}
        open_screen(user.app, "launch", runs_dir, **form, then=user.app.screen.open_launched)
        await user.sees("$ fctui solve", "✓ New run")
        await user.press("ctrl+s")
        await user.sees("routes: unsolved", "cells ", "▶", "Frontier")
        await user.press("m")
        await user.sees("frontier at x")
    (folder,) = runs_dir.glob("[!.]*")
    assert jobs.wait(Run(folder), 120).state == "finished"
