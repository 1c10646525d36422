"""The name of a sweep or a campaign stands for its runs."""

import argparse

import pytest

from fctui.cli import main
from fctui.cli.commands import COMMANDS, add_command_flags
from fctui.cli.shared.parsing import Parser
from fctui.cli.shared.targets import runs_of
from fctui.core.launch.campaign_process import CampaignProcess
from tests.support.folders import log_episodes, make_grid, make_run, reconfigure
from tests.support.waiting import wait_until

pytestmark = pytest.mark.usefixtures("toy_trainer")

ONE_RUN = "needs one run, and the campaign tour has 2: tour-east, tour-west"
ANSWERS = {
    # The words after the name, and what the answer says of two ended runs without a checkpoint.
    **dict.fromkeys(("replay", "play", "runs watch", "hotspot-monitor --log"), ("", ONE_RUN)),
    **dict.fromkeys(("xiangqi play", "xiangqi uci", "morph display", "morph body"), ("", ONE_RUN)),
    "runs clip": ("a.gif", ONE_RUN),
    "runs rename": ("other", ONE_RUN),
    "runs solve": ("--at 1", ONE_RUN),
    "xiangqi export": ("--to a.pgn", ONE_RUN),
    **dict.fromkeys(("eval", "runs table"), ("", "each of these runs has no checkpoint")),
    "xiangqi eval": ("", "tour-east is a toy run"),
    "morph match": ("", "tour-east"),
    "runs match": ("", "tour-east has no checkpoint"),
    **dict.fromkeys(("runs stop", "runs pause", "runs set"), ("", "every run of tour has ended")),
    **dict.fromkeys(("runs episodes", "runs practise"), ("--at 1", "give --level")),
    "runs map": ("a.png", "give --level"),
    "runs resume": ("", "repeat it to continue the campaign"),
    "runs fork": ("", "the 2 forks of tour would all start at once"),
    "runs delete": ("--yes", "Deleted tour-west"),
    "runs export": ("--what episodes -o -", "tour-west"),
    "runs tensorboard": ("", "no TensorBoard"),
    **dict.fromkeys(("queue hold", "queue release", "queue cancel"), ("", "no run of tour is queued")),
    "queue move": ("up", "no run of tour is queued"),
    **dict.fromkeys(("analysis", "runs show", "runs wait", "runs compare"), ("", "tour-west")),
    **dict.fromkeys(("runs checkpoints", "runs evaluate", "runs command"), ("", "tour-west")),
    **dict.fromkeys(("runs findings", "runs tag", "runs note"), ("", "tour-west")),
}


@pytest.fixture
def tour(runs_dir):
    for level in ("east", "west"):
        run = reconfigure(
            make_run(runs_dir, f"tour-{level}", trainer="toy", state="finished"), level, campaign="tour"
        )
        log_episodes(run, len(level) + (level == "west"), "fall", 70, level=level)


def commands_that_take_a_run(*words):
    add_command_flags(parser := Parser(), words[0], list(words[1:]))
    verbs = next((a.choices for a in parser._actions if isinstance(a, argparse._SubParsersAction)), {})
    for action in (verbs[words[1]] if words[1:] else parser)._actions:
        if {"RUN", "LOG", "PLAYER"} & set(str(action.metavar).split("|")):
            yield " ".join((*words, *action.option_strings))
    for verb in () if words[1:] else verbs:
        yield from commands_that_take_a_run(*words, verb)


@pytest.mark.slow
def test_every_command_that_takes_a_run_knows_a_campaigns_name(fctui, tour, capsys):
    commands = [command for name in COMMANDS for command in commands_that_take_a_run(name)]
    assert sorted(commands) == sorted(ANSWERS)
    wrong = {}
    for command in sorted(commands, key="runs delete".__eq__):
        rest, expected = ANSWERS[command]
        code = main([*command.split(), "tour", *rest.split()])
        if expected not in (said := "".join(capsys.readouterr())) or code not in (0, 2):
            wrong[command] = said
    assert not wrong


def test_a_campaign_runs_between_its_levels_too(fctui, runs_dir, tour):
    with CampaignProcess(runs_dir, "tour").running_here(["campaign"]):
        assert "still running" in fctui("runs", "wait", "tour", "--timeout", 0, code=1).err
        assert "already running" in fctui("runs", "resume", "tour", code=2).err
        assert "has not ended" in fctui("runs", "delete", "tour", "--yes", code=2).err
    assert list(fctui("runs", "wait", "tour", "--json").json) == ["tour-east", "tour-west"]


def test_a_sweeps_name_stands_for_its_runs(fctui, runs_dir):
    grid = make_grid(runs_dir)
    names = [run.name for run in grid]
    assert [group["runs"] for group in fctui("runs", "compare", "grid", "--json").json["groups"]] == [
        names[:3],
        names[3:],
    ]
    tagged = fctui("runs", "tag", "grid", "keep", "--json").json
    assert {name: run["tags"] for name, run in tagged.items()} == {name: ["keep"] for name in names}
    assert list(fctui("analysis", "grid", "--json").json) == names
    assert list(fctui("runs", "episodes", "grid", "--at", 70, "--json").json) == names
    assert "has ended" in fctui("runs", "stop", "grid", code=2).err
    assert "the 6 runs of grid" in fctui("runs", "delete", "grid", code=2).err
    (grid[0].path / "100.camp").unlink()
    partly = fctui("runs", "evaluate", "grid", code=2)
    assert "failed for 1 of 6 runs" in partly.err and "grid-2-s2: 100 climbs" in partly.out
    fctui("runs", "delete", "grid", "--yes")
    assert not any(run.exists for run in grid)


@pytest.mark.slow
def test_a_running_sweep_is_reordered_stopped_and_resumed_as_a_whole(fctui, hill, one_core):
    def waiting(*verb):
        return [(e["name"], e["held"]) for e in fctui("queue", *verb, "--json").json if not e["grant"]]

    endless = ("--trainer", "hill", "--set", "total-timesteps=1e9", "--set", "pause=0.02")
    fctui("sweep", "--name", "s", "--seeds", 2, *endless)
    assert "still running" in fctui("runs", "wait", "s", "--timeout", 0, code=1).err
    wait_until(lambda: fctui("runs", "show", "s-s0", "--json").json["state"] == "running")
    fctui("sweep", "--name", "t", "--seeds", 2, *endless)
    assert waiting("hold", "t") == [("s-s1", False), ("t-s0", True), ("t-s1", True)]
    for where, order in (("up", "t-s0 t-s1 s-s1"), ("up", "t-s0 t-s1 s-s1"), ("last", "s-s1 t-s0 t-s1")):
        assert [name for name, _ in waiting("move", "t", where)] == order.split()
    assert not any(held for _, held in waiting("release", "t"))
    assert waiting("cancel", "t") == [("s-s1", False)]

    assert "has not ended" in fctui("runs", "delete", "s", "--yes", code=2).err
    assert {run["state"] for run in fctui("runs", "stop", "s", "--json").json.values()} == {"stopped"}
    assert fctui("sweep", "show", "s", "--json").json["state"] == "stopped"
    assert list(fctui("runs", "resume", "s", "--json").json) == ["s-s0", "s-s1"]
    assert fctui("sweep", "show", "s", "--json").json["state"] == "running"


def test_a_level_chooses_among_a_campaigns_runs(fctui, runs_dir, tour):
    assert len(fctui("runs", "episodes", "tour", "--level", "west", "--at", 70, "--json").json) == 5
    assert [
        run.name for run in runs_of(argparse.Namespace(runs=["tour"], runs_dir=runs_dir, level="east"))
    ] == ["tour-east"]
    assert "it has east, west" in fctui("runs", "episodes", "tour", "--level", "up", "--at", 70, code=2).err
