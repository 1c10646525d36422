import subprocess
import sys

import av
import mujoco
import numpy as np
import pytest
from PIL import Image

from fctui.core.base.child_process import resolve
from fctui.core.base.confidence import wilson_interval
from fctui.core.trainers.replay_protocol import Look, Replay, open_player
from fctui.morph.descriptor import TRAINER
from fctui.morph.locate import checkpoint_at
from fctui.morph.matches.games import GameRunner, Tally
from fctui.morph.matches.reports import elo_ratings
from fctui.morph.player.frame_sources import Gallery
from tests.morph.support import lines_of, scene, untrained


def in_a_new_process(code, **keywords):
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=False, **keywords
    )


def test_wilson_intervals():
    assert wilson_interval(160, 200) == pytest.approx((0.739, 0.850), abs=1e-3)
    assert wilson_interval(0, 10) == pytest.approx((0, 0.278), abs=1e-3)


def test_ratings_recover_the_strengths_behind_the_scores():
    true = np.array([-200, 0, 200])
    chances = 1 / (1 + 10 ** ((true - true[:, None]) / 400)) * (1 - np.eye(3))
    ratings, margins = elo_ratings(10_000 * chances)
    assert ratings == pytest.approx(true, abs=1)
    assert elo_ratings(100 * chances)[1] == pytest.approx(10 * margins, rel=0.05)
    assert np.isfinite(elo_ratings(np.array([[0, 200], [0, 0]]))).all()


def test_a_duel_swaps_sides_and_counts_for_the_right_player():
    ring = scene("robo-sumo-ants", bodies="ant,spider")
    ant, spider = map(untrained, ring.creatures)
    spider.weights["control.2.bias"][0, 1::2] = (
        1,
        -1,
        1,
        -1,
        1,
        -1,
        1,
        -1,
    )  # it lifts its feet, and lands flat
    results = GameRunner(ring, np.random.default_rng(0)).duel(
        [ant, ant], [spider, spider], 5, tally := Tally()
    )
    assert [result.winner for result in results] == [0, 0, 0, 1, 1]
    assert (tally.wins, tally.draws, tally.losses) == (5, 0, 0)


@pytest.mark.slow
def test_a_league_of_other_species_and_kinds(fctui, library, short_episodes):
    players = ("ant", "dev:0", "dev:1", "evo")
    result = fctui("--runs-dir", library, "morph", "match", *players, "--games", 4, "--json").json
    assert {row["name"]: row["body"] for row in result["table"]} == dict(
        zip(players, ("ant", "dev-spider", "bug", "evo-ant"), strict=True)
    )
    assert len(result["pairings"]) == 6
    assert all(row["wins"] + row["draws"] + row["losses"] == 12 for row in result["table"])
    assert "Elo" in fctui("--runs-dir", library, "morph", "match", *players, "--games", 2).out


@pytest.mark.slow
def test_the_cockpits_match_and_evaluation_have_summaries(library, short_episodes):
    best, newest, *_ = (file.path for file in TRAINER.checkpoints(library / "old-sumo"))
    assert resolve(TRAINER.match)([best, newest], 4, {})["summary"].endswith(
        "won 0 (0% to 49%), drew 4, lost 0"
    )
    assert resolve(TRAINER.evaluate)(library / "ant", 3, {})["summary"] == "0% goals in 3 games"


def test_display_takes_an_agent_from_each_of_two_runs(fctui, library, tmp_path, short_episodes):
    flags = ("--ckpt_dir_agent0", library / "evo", "--ckpt_agent0", 2, "--ckpt_dir", library / "dev")
    result = fctui("morph", "display", *flags, "--episodes", 2, "--video", "bout.mp4", "--json").json
    assert [agent["body"] for agent in result["agents"]] == ["evo-ant", "bug"]
    assert result["checkpoint"].startswith("epoch_0002_32_steps.safetensors, step 32 v best.safetensors")
    with av.open(tmp_path / "bout.mp4") as video:
        assert [(frame.width, frame.height) for frame in video.decode()] == [(640, 360)] * 4


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["match", "ant"], "from 2 to 64 players"),
        (["match", "ant", "old-sumo"], "does not fit run-to-goal"),
        (["match", "old-sumo", "ant"], "choose what they play with --task"),
        (["match", "ant:1", "evo"], "has only agent 0"),
        (["display", "ant", "--ckpt", "77"], "no checkpoint of epoch 77; the nearest are 2, 3, 4"),
        (["display", "ant", "--video", "a.avi"], "must end in .gif or .mp4"),
        (["display", "ant", "--task", "sumo"], "needs two agents"),
        (["display", __file__], "is damaged, or not a safetensors file"),
        (["body", "spidr"], "did you mean spider?"),
        (["body", "bug", "--history", "a.png"], "needs a run"),
    ],
)
def test_bad_input_is_named(fctui, library, words, cause):
    assert cause in fctui("--runs-dir", library, "morph", *words, code=2).err


def test_an_evolved_body_is_exported_as_mjcf(fctui, library):
    flags = ("--mjcf", "evo.xml", "--image", "evo.png", "--history", "history.png", "--json")
    facts = fctui("morph", "body", library / "evo", *flags).json
    model = mujoco.MjModel.from_xml_path("evo.xml")
    design = checkpoint_at(library / "evo").agents[0].typical_design()
    assert (
        (model.nbody - 1, model.nu)
        == (facts["parts"], facts["motors"])
        == (design[:, 5].sum(), model.njnt - 1)
    )
    assert model.body_mass.sum() == pytest.approx(facts["mass"], abs=1e-3)
    with Image.open("history.png") as history, Image.open("evo.png") as picture:
        assert history.size == (960, 480) and np.asarray(picture)[..., 0].max() > 200


@pytest.mark.slow
def test_a_training_episode_is_replayed_to_where_it_ended(train):
    run = train("run", "--bodies", "spider", "--control-log-std", 1, steps=1100)
    line = lines_of(run / "episode_log.jsonl")[-1]
    player = open_player(Replay(trainer="morph", target=str(run), episode=line["id"]))
    opened, last = player.switch("best"), player.look(Look(10**6, 60, 40))
    assert last.frame == last.last_frame == line["episode_length"] // 3
    assert opened.first_frame == max(0, last.frame - 43)
    assert float(last.gauges["To the goal"][0].text[:-2]) == pytest.approx(8 - line["end_pos"] / 100, abs=0.2)
    notes = {"fall": "It fell", "stall": "Time ran out", "goal": "It reached the goal"}
    assert last.note == notes[line["outcome"]]


def test_the_gallery_goes_from_the_unchanged_body_to_the_latest(library):
    player = open_player(Replay(trainer="morph", target=str(library / "dev"), gallery=True))
    assert player.switch("best").exports[0] == ".png"
    first, last = (player.look(Look(frame, 60, 40)) for frame in (0, 99))
    assert (first.values["body"], last.values["body"]) == ("unchanged", "step 64")
    assert first.gauges != last.gauges


def test_the_gallery_names_the_agent_that_changes_and_shows_all_of_a_large_body(
    train, short_episodes, monkeypatch
):
    run = train("run", "--env-name", "run-to-goal-ants", "--bodies", "ant,dev-spider", steps=16)
    monkeypatch.setattr("fctui.morph.agents.agent.Agent.typical_design", lambda _: np.ones(40, np.float32))
    frame = Gallery(run).frame(1, 120, 120)
    assert list(frame.gauges) == ["Design of agent 1"]
    is_body = np.asarray(frame.image)[..., 0] > 100
    assert is_body.sum() == is_body[1:-1, 1:-1].sum() > 0


@pytest.mark.slow
def test_replays_need_no_torch(library):
    code = f"""
import sys
from fctui.core.trainers.replay_protocol import Look, Replay, open_player
player = open_player(Replay(trainer="morph", target={str(library / "evo")!r}))
print(player.switch("best").title, player.switch("latest").title, player.look(Look(0, 8, 8)).image.width)
assert "torch" not in sys.modules
"""
    done = in_a_new_process(code)
    assert done.returncode == 0, done.stderr
    assert "goals; a typical game epoch_0004_64_steps.safetensors" in done.stdout


@pytest.mark.slow
def test_without_mujoco_it_says_how_to_get_it(tmp_path):
    code = """
import sys
sys.modules["mujoco"] = None
from fctui.cli import main
from fctui.core.trainers.descriptor import trainer_named
print(trainer_named("morph").missing(), "numpy" in sys.modules)
sys.exit(main(["morph", "train"]))
"""
    done = in_a_new_process(code, cwd=tmp_path)
    assert done.returncode == 2 and done.stdout.endswith("pip install 'mujoco>=4.2' False\n")
    assert done.stderr.startswith("fctui: MuJoCo is not installed; run: ") and done.stderr.count("\n") == 1
