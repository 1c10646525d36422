"""`train`, `eval`, `replay` and `play` work alike for every trainer, and for one in another package."""

import shutil
from pathlib import Path

import av
import pytest

from tests.docs.conftest import cliff  # noqa: F401 (a fixture)
from tests.morph.support import TINY as TINY_MORPH
from tests.support.waiting import SMALL
from tests.untrusted.forgery import RUNS
from tests.xiangqi.tiny import TINY as TINY_XIANGQI
from tests.xiangqi.tiny import TINY_NNUE

pytestmark = pytest.mark.usefixtures("cliff")

# Tiny settings, the steps of the first training, and the key of a result that counts its episodes.
TRAINERS = {
    "nes": (SMALL, 256, "episodes"),
    "xiangqi": (TINY_XIANGQI, 100, "games"),
    "xiangqi-nnue": (TINY_NNUE, 100, "games"),
    "morph": (TINY_MORPH, 16, "episodes"),
    "cliff": ((), 500, "episodes"),
}


@pytest.fixture(autouse=True)
def no_display(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def released_runs(runs_dir):
    for name in ("nes", "xiangqi"):
        shutil.copytree(RUNS / name, runs_dir / name)


@pytest.mark.slow
@pytest.mark.parametrize("trainer", TRAINERS)
def test_train_eval_replay_and_resume(fctui, trainer, monkeypatch):
    if trainer == "morph":
        for module in ("rules", "observations"):
            monkeypatch.setattr(f"fctui.morph.world.{module}.MAX_STEPS", 6)
    tiny, steps, count_key = TRAINERS[trainer]
    train = ("train", "--trainer", trainer, "--name", "a", *tiny, "--total-timesteps")
    first = fctui(*train, steps, "--json").json
    assert (first["trainer"], first["state"]) == (trainer, "finished")

    result = fctui("eval", "a", "--episodes", 2, "--json").json
    assert result[count_key] == 2
    assert result == fctui("runs", "evaluate", "a", "--episodes", 2, "--json").json

    episodes = fctui("replay", "a", "--episodes", 2, "--video", "a.mp4", "--json").json
    assert len(episodes) == 2
    assert all(episode["summary"] for episode in episodes)
    with av.open("a.mp4") as video:
        frames = [frame.to_ndarray(format="gray") for frame in video.decode(video=0)]
    assert len(frames) >= 4
    assert frames[0].std() > 5
    assert any((frame != frames[0]).any() for frame in frames)

    resumed = fctui(*train, 2 * first["timesteps"], "--json")
    assert f"Resumed run a from step {first['timesteps']}" in resumed.err
    last_step = resumed.json["timesteps"]
    assert last_step >= 2 * first["timesteps"]
    for which, step in (("latest", last_step), (first["timesteps"], first["timesteps"])):
        result = fctui("eval", "a", "--checkpoint", which, "--episodes", 2, "--json").json
        assert result.get("timesteps") == step or result["checkpoint"].endswith(f"step {step}")
        assert f"step {step:,}" in fctui("replay", "a", "--checkpoint", which).out.lower()

    # A checkpoint's trainer is found without its run, too.
    alone = shutil.copy(fctui("runs", "checkpoints", "a", "--json").json[0]["path"], ".")
    assert fctui("eval", alone, "--episodes", 2, "--json").json.keys() == result.keys()

    refusal = "needs a terminal" if trainer in ("nes", "xiangqi", "xiangqi-nnue") else "a person cannot play"
    assert refusal in fctui("play", "a", code=2).err


@pytest.mark.slow
def test_a_trainers_own_flag_reaches_it_on_either_side_of_the_run(fctui):
    fctui("train", "--trainer", "cliff", "--name", "a", "--total-timesteps", "100k")
    assert fctui("eval", "a", "--json").json["goal_rate"] > 0.5
    assert fctui("eval", "a", "--wind", 1, "--json").json["goal_rate"] == 0
    assert fctui("eval", "--wind", 1, "a", "--json").json["goal_rate"] == 0


@pytest.mark.usefixtures("released_runs")
def test_without_a_run_the_flags_choose_the_trainer(fctui):
    flags = ("--episodes", 2, "--max-episode-steps", 4, "--json")
    assert "clear_rate" in fctui("eval", "--level", "1-1", *flags).json
    assert "untrained" in fctui("eval", "--against", "untrained", *flags).json["opponent"]


@pytest.mark.usefixtures("released_runs")
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("eval", "nes", "--against", "random"), "--against is not for nes runs"),
        (("replay", "xiangqi", "--level", "1-1"), "--level is not for xiangqi runs"),
        (("eval", "nes", "--checkpoint", 7), "has no checkpoint"),
        (("eval", "notes.txt"), "neither a run nor a checkpoint"),
        (("eval", "nes", "--model", "a.zip"), "not both"),
        (("xiangqi", "eval", "nes"), "is a nes run, not a xiangqi run"),
        (("replay", "nes", "--episode", 1, "--episodes", 2), "as it was recorded"),
    ],
)
def test_bad_input_is_named(fctui, words, cause):
    Path("notes.txt").touch()
    assert cause in fctui(*words, code=2).err
