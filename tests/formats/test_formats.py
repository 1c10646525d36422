"""Every stored fixture must open whole in every later version."""

import json
import shutil
import zipfile

import pytest

from fctui.common.tensor_files import pack_arrays, read_arrays
from fctui.core.analysis.history import History
from fctui.core.control.evaluation import checkpoints_of
from fctui.core.runs.folder import FORMAT, Run
from fctui.core.trainers.descriptor import trainer_named, trainers
from fctui.core.trainers.replay_protocol import Look, Replay, open_player
from tests.formats.make_fixtures import FIXTURES, RECIPES
from tests.support.waiting import records

STORED = sorted(path.parent for path in FIXTURES.glob("*/*/run_config.json"))
each_fixture = pytest.mark.parametrize("fixture", STORED, ids=lambda path: f"{path.parent.name}-{path.name}")


@pytest.fixture
def run(fixture, runs_dir):
    return Run(shutil.copytree(fixture, runs_dir / "old"))


def contents(run):
    return {path: path.read_bytes() for path in run.path.rglob("*") if path.is_file()}


def last_picture(run, **what):
    player = open_player(Replay(trainer=run.config().trainer, target=str(run.path), **what))
    player.switch("best")
    for _ in range(1000):
        if (picture := player.look(Look(1 << 20, 64, 64))).frame == picture.last_frame:
            return picture
    pytest.fail("the replay has no end")


def test_the_present_format_has_a_fixture_of_each_trainer():
    assert {path.name for path in STORED if path.parent.name == str(FORMAT)} == set(RECIPES)
    assert set(RECIPES) <= set(trainers())


@pytest.mark.slow
@each_fixture
def test_it_is_listed_analysed_and_exported_whole(fctui, run, tmp_path):
    stored, episodes = json.loads(run.status_file.read_text()), records(run.episode_log)
    (listed,) = fctui("runs", "list", "--json").json
    assert (listed["state"], listed["timesteps"], listed["tags"]) == (
        "finished",
        stored["timesteps"],
        ["fixture"],
    )
    checkpoints = fctui("runs", "checkpoints", "old", "--json").json
    assert len(checkpoints) == len([*run.path.glob("*.zip"), *run.path.glob("[bce]*.safetensors")])
    (history := History(run.episode_log)).update()
    assert [(e.id, e.outcome, e.end_pos) for e in history.latest(999)] == [
        (e["id"], e["outcome"], e["end_pos"]) for e in episodes
    ]
    assert {episode["attempt"] for episode in episodes} == {1, 2}
    for table, rows in (("episodes", episodes), ("metrics", records(run.metric_log))):
        assert (
            len(fctui("runs", "export", "old", "--what", table, "-o", "-").out.splitlines()) == len(rows) + 1
        )
    assert "<svg" in fctui("runs", "export", "old", "-o", "-").out


@pytest.mark.slow
@each_fixture
def test_its_recordings_replay_and_its_checkpoints_play(fctui, run):
    for episode in (None, *(episode["id"] for episode in records(run.episode_log))):
        picture = last_picture(run, episode=episode)
        assert picture.frame > 0 and "diverged" not in picture.note
    assert fctui("replay", "old", "--json").json[0]["summary"]
    for file in checkpoints_of(run):
        flags = ("--checkpoint", file.path.name, "--episodes", 2)
        assert fctui("runs", "evaluate", "old", *flags, "--json").json["summary"]


@pytest.mark.slow
@each_fixture
def test_it_resumes(fctui, run):
    steps, log = run.status().timesteps, run.episode_log.read_bytes()
    command = trainer_named(run.config().trainer).command
    said = fctui(*command, "--name", "old", "--total-timesteps", steps + 1).out
    assert f"Resumed run old from step {steps} " in said
    assert "Skipped" not in said and "starts empty" not in said
    assert run.status().timesteps > steps and run.episode_log.read_bytes().startswith(log)


def test_a_fixed_setting_that_is_newer_than_a_run_cannot_change_on_a_resume(fctui, runs_dir):
    shutil.copytree(FIXTURES / "1" / "morph", runs_dir / "old")
    refusal = fctui("runs", "resume", "old", "equal-legs=yes", "total-timesteps=1M", code=2).err
    assert "--equal-legs cannot change" in refusal


@pytest.mark.parametrize(
    "profile", sorted(FIXTURES.glob("*/profile.toml")), ids=lambda path: path.parent.name
)
def test_a_stored_profile_plays(fctui, profile):
    flags = ("--num-envs", 2, "--n-steps", 32, "--total-timesteps", 64, "--max-episode-steps", 20)
    status = fctui("train", "--game", profile, *flags, "--eval-episodes", 1, "--json").json
    assert status["best"]["mean_max_pos"] > 0


@each_fixture
def test_a_folder_from_a_newer_version_is_refused_and_left_alone(fctui, run):
    command = trainer_named(run.config().trainer).command
    run.config_file.write_text(json.dumps({"format": FORMAT + 1, "trainer": ["of", "another", "shape"]}))
    before = contents(run)
    for words in (
        (*command, "--name", "old"),
        ("replay", "old"),
        ("analysis", run.path),
        *(("runs", verb, "old") for verb in ("show", "resume", "fork", "checkpoints", "findings", "export")),
    ):
        assert f"written by a newer fctui (format {FORMAT + 1}); upgrade" in fctui(*words, code=2).err, words
    assert "newer fctui" in (listing := fctui("runs", "list")).out + listing.err
    assert contents(run) == before


@each_fixture
def test_a_checkpoint_from_a_newer_version_is_not_taken_for_damaged(fctui, run):
    trainer = trainer_named(run.config().trainer)
    newest = next(file.path for file in checkpoints_of(run) if not file.best)
    if newest.suffix == ".zip":
        with zipfile.ZipFile(newest, "w") as archive:
            archive.writestr("fctui.json", json.dumps({"format": 99}))
    else:
        newest.write_bytes(pack_arrays(read_arrays(newest), **{trainer.name: {"format": 99}}))
    refusal = fctui(*trainer.command, "--name", "old", "--total-timesteps", "1M", code=1).err
    assert "written by a newer fctui" in refusal and newest.exists()
