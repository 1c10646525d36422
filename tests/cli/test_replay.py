"""`infer`, `eval`, `play`, `rom` and the player's child process."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import closing
from itertools import islice
from pathlib import Path

import av
import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image

from fctui.cli import main
from fctui.core.base.child_process import Failed
from fctui.core.base.errors import InputError
from fctui.core.base.files import read_json
from fctui.core.runs.folder import Run
from fctui.core.trainers.replay_protocol import (
    HandBack,
    Look,
    Next,
    Press,
    Replay,
    Switch,
    TakeOver,
    TextAnswer,
    start_player,
)
from fctui.nes import actions
from fctui.nes.checkpoints.format import open_checkpoint
from fctui.nes.player import controls
from fctui.nes.player import player as player_module
from fctui.nes.player.player import NesPlayer, without_opposites
from fctui.nes.player.replay_episodes import CheckpointEpisodes
from fctui.nes.recordings import Recording
from fctui.nes.roms.ines import load_rom
from tests.support.waiting import TINY, records, wait_until

RELEASED_RUN = Path(__file__).parents[1] / "data" / "formats" / "1" / "nes"
HOLD_RIGHT = Press(["RIGHT"], 8, Look(0, 8, 8))
pytestmark = pytest.mark.usefixtures("runs_dir")


def trained(folder, emulator):
    assert main(["train", *map(str, TINY), "--emulator", emulator, "--log-dir", str(folder / "a")]) == 0
    return folder / "a"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("native"), "native")


@pytest.fixture(scope="module")
def nes_py_run(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("nes-py"), "nes-py")


@pytest.fixture(params=["run", "nes_py_run"])
def either_run(request):
    return request.getfixturevalue(request.param)


@pytest.mark.slow
def test_the_deterministic_and_the_typical_episode_replay_as_recorded(fctui, either_run):
    run = either_run
    record = open_checkpoint(run / "best_agent.zip").record()
    shutil.copy(run / "best_agent.zip", "alone.zip")
    first = fctui("infer", "--model", "alone.zip", "--deterministic", "--json").json
    assert first == fctui("replay", run, "--deterministic", "--json").json
    assert first[0].keys() >= {"reward", "steps", "max_x", "cleared", "ram_sha1"}
    assert first[0]["ram_sha1"] == record.recording.ram_sha1

    (shown,) = fctui("replay", run, "--json").json
    assert shown["ram_sha1"] == record.typical[0].ram_sha1 != record.recording.ram_sha1
    assert shown["kind"] == "A typical sampled episode"
    for deterministic, recording, label in (
        (False, record.typical[0], "A typical sampled episode"),
        (True, record.recording, "The deterministic episode"),
    ):
        player = NesPlayer(Replay(trainer="nes", target=str(run), deterministic=deterministic))
        assert player.switch("best").title.endswith(label)
        assert player.seeker.episode.result()["ram_sha1"] == recording.ram_sha1


def test_a_released_checkpoint_is_sampled_until_an_episode_ends_as_most_did(monkeypatch):
    shutil.copytree(RELEASED_RUN, "old")
    checkpoint = open_checkpoint(Path("old/best_agent.zip"))
    first = CheckpointEpisodes(checkpoint, {}, "typical").shown(0)
    assert (first.label, first.from_policy) == ("A typical sampled episode", True)
    assert first.episode.result()["ram_sha1"] != checkpoint.record().recording.ram_sha1

    checkpoint.card.scores = replace(checkpoint.card.scores, levels={"1-1": 0.69})
    outcomes = ["death", "stagnation", "clear", "death"]
    with monkeypatch.context() as patch:
        patch.setattr("fctui.nes.env.batch.BatchEnv.outcome", lambda *_: outcomes.pop(0))
        assert CheckpointEpisodes(checkpoint, {}, "typical").shown(0).label == "A typical sampled episode"
    assert outcomes == ["death"]

    record = json.loads(Path("old/best_agent.json").read_text())
    record["scores"]["deterministic_outcome"] = "clear"
    Path("old/best_agent.json").write_text(json.dumps(record))
    assert not CheckpointEpisodes(checkpoint, {}, "typical").shown(0).from_policy


@pytest.mark.slow
def test_one_policy_trains_across_levels_and_each_is_played(fctui, runs_dir):
    fctui("train", *TINY, "--level", "1-1,1-2", "--name", "two", "--total-timesteps", 768)
    episodes = records(runs_dir / "two/episode_log.jsonl")
    assert {(each["level"], each["metrics"]["stage"]) for each in episodes} == {("1-1", 1), ("1-2", 2)}
    assert list(Run(runs_dir / "two").status().best.levels) == ["1-1", "1-2"]
    assert fctui("infer", "two", "--level", "1-2", "--json").json[0]["level"] == "1-2"
    assert [each["level"] for each in fctui("infer", "two", "--json").json] == ["1-1", "1-2"]
    everything = fctui("infer", "two", "--level", "all", "--deterministic", "--json").json
    assert [each["level"] for each in everything] == list(
        open_checkpoint(runs_dir / "two/best_agent.zip").game({"level": "all"}).levels
    )
    assert len(everything) > 2
    assert "only 1 of the 2 levels" in fctui("infer", "two", "--episodes", 1, "--json").err
    with closing(
        start_player(Replay(trainer="nes", target=str(runs_dir / "two"), display="terminal"))
    ) as child:
        first, second = child.receive(), child.ask(Next())
    assert (first.has_next, second.has_next) == (True, False)
    assert second.title.endswith("A typical sampled episode of level 1-2 (2 of 2)")


@pytest.mark.parametrize(
    "command",
    [
        ("runs", "clip", "RUN", "a.gif"),
        ("runs", "map", "RUN", "a.png"),
        ("runs", "export", "RUN", "-o", "a.csv"),
        ("infer", "RUN", "--video", "a.gif"),
    ],
    ids=" ".join,
)
def test_an_output_file_is_replaced_only_with_force(fctui, run, command):
    (file := Path(command[-1])).write_bytes(b"mine")
    words = [run if word == "RUN" else word for word in command]
    assert "--force" in fctui(*words, code=2).err
    assert file.read_bytes() == b"mine"
    fctui(*words, "--force")
    assert file.stat().st_size > 100


@pytest.mark.slow
@pytest.mark.parametrize("how", ["closed", "terminated", "parent gone", "handed back"])
def test_a_play_is_never_lost(run, how):
    copy = Path(shutil.copytree(run, "copy"))
    with closing(start_player(Replay(trainer="nes", target=str(copy), display="terminal"))) as child:
        child.receive()
        child.ask(TakeOver(8))
        assert child.ask(HOLD_RIGHT).frame == 16
        if how == "handed back":
            assert "copy/plays/drafts/" in child.ask(HandBack()).text
        elif how != "closed":
            child._child.terminate() if how == "terminated" else child._child.stdin.close()
            child.receive()
    (saved,) = copy.rglob("*.play")
    assert saved.parent.name == ("drafts" if how == "handed back" else "plays")
    assert buttons_in(saved)[2:] == [actions.RIGHT] * 2


def buttons_in(play):
    return read_json(play, Recording).buttons().tolist()


def test_a_play_is_written_as_it_goes_on(monkeypatch):
    monkeypatch.setattr(player_module, "DRAFT_SECONDS", -1)
    player = NesPlayer(Replay(trainer="nes", target="mine.play", by_hand=True))
    player.switch("best")
    player.take_over(0)
    player.press(HOLD_RIGHT)
    assert buttons_in(Path("mine.play")) == [actions.RIGHT] * 2


def test_ctrl_c_saves_the_play_in_a_window(monkeypatch, request):
    # A shell's background job inherits an ignored SIGINT.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))

    def buttons(*_):
        frames.append(1)
        if len(frames) > 8:
            signal.raise_signal(signal.SIGINT)
        return actions.RIGHT

    frames = []
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    monkeypatch.setattr(controls.Controls, "buttons", buttons)
    Path("mine.play").write_text("old")
    assert main(["play", "--save", "mine.play"]) == 2
    assert main(["play", "--save", "mine.play", "--force"]) == 130
    assert buttons_in(Path("mine.play")) == [actions.RIGHT] * 2


@pytest.mark.slow
def test_sampled_episodes_differ_and_follow_their_seed(fctui, run):
    first, second = (fctui("infer", run, "--episodes", 2, "--seed", 1, "--display", "none").out for _ in "12")
    assert first == second
    assert first.splitlines()[1].startswith("Episode 1: reward=")
    assert len({result["ram_sha1"] for result in fctui("infer", run, "--episodes", 2, "--json").json}) == 2


def test_eval_on_the_other_emulator(fctui, nes_py_run):
    result = fctui("eval", nes_py_run, "--episodes", 3, "--emulator", "auto", "--json").json
    assert result.items() >= {"episodes": 3, "clear_rate": 0, "emulator": "native"}.items()
    assert 56 <= result["mean_max_x"] < 400


@pytest.mark.slow
def test_videos(fctui, run):
    for name in ("a.gif", "a.MP4"):
        fctui("infer", run, "--seed", 0, "--video", name)
    with av.open("a.MP4") as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    assert (len(frames), frames[0].shape) == (25 * 4 + 1, (480, 512, 3))
    with Image.open("a.gif") as gif:
        assert gif.n_frames > 20
        assert np.abs(np.asarray(gif.convert("RGB"), int) - frames[0][::2, ::2]).mean() < 8


@pytest.mark.slow
def test_rewinding_shows_the_frames_that_playing_showed(either_run):
    player = NesPlayer(Replay(trainer="nes", target=str(either_run)))
    player.switch("sampled")
    forward = [player.look(Look(frame, 256, 240)) for frame in range(101)]
    assert len({picture.image.pixels for picture in forward}) > 30
    for frame in (99, 61, 60, 0, 7):
        assert player.look(Look(frame, 256, 240)).image.pixels == forward[frame].image.pixels
    assert player.look(Look(10_000, 64, 64)).frame <= forward[-1].last_frame == 100
    assert forward[-1].note.startswith("Out of steps")


@pytest.mark.slow
def test_the_best_recording_plays_without_torch(run):
    code = (
        "import sys; from fctui.core.trainers.replay_protocol import *;"
        "from fctui.nes.player.player import NesPlayer;"
        "player = NesPlayer(Replay(trainer='nes', target=sys.argv[1])); player.switch('best');"
        "assert player.look(Look(5, 80, 48)).frame == 5; assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, run], check=True)


@pytest.mark.slow
def test_the_child_answers_and_names_its_failures(run, tmp_path):
    with closing(start_player(Replay(trainer="nes", target=str(run), display="terminal"))) as child:
        assert "best_agent.zip, step" in child.receive().title
        child.send(Switch("latest"))
        assert "step 256" in child.receive().title
        child.send(Look(3, 80, 48))
        picture = child.receive()
        assert (picture.frame, picture.image.width, picture.image.height, len(picture.image.pixels)) == (
            3,
            51,
            48,
            51 * 48 * 3,
        )
    (broken := tmp_path / "x.zip").write_bytes(b"nothing")
    with closing(start_player(Replay(trainer="nes", target=str(broken)))) as child:
        answer = child.receive()
        assert isinstance(answer, Failed)
        assert "damaged" in answer.cause


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--frame-skip", 2), "--frame-skip is 4 in best_agent.zip, not 2"),
        (("--video", "a.avi"), ".gif or .mp4"),
        (("--display", "window"), "no display"),
        (("--display", "terminal"), "needs a terminal"),
    ],
    ids=str,
)
def test_bad_input(fctui, run, monkeypatch, flags, cause):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    assert cause in fctui("infer", run, *flags, code=2).err


@pytest.fixture
def display(require, monkeypatch):
    require("Xvfb")
    require("xdotool")
    with subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset"], stdout=subprocess.PIPE
    ) as server:
        monkeypatch.setenv("DISPLAY", f":{int(server.stdout.readline())}")
        monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
        monkeypatch.delenv("SDL_VIDEODRIVER", raising=False)
        yield os.environ["DISPLAY"]
        server.terminate()


def xdotool(*words):
    return subprocess.run(["xdotool", *words], capture_output=True, text=True, check=False).stdout.strip()


def find_window():
    return xdotool("search", "--onlyvisible", "--class", "fctui")


@pytest.mark.slow
def test_with_a_display_the_replay_opens_a_window_and_closes_it_at_the_end(run, display):
    with closing(start_player(Replay(trainer="nes", target=str(run)))) as child:
        assert child.receive().in_window
        wait_until(lambda: xdotool("getwindowname", find_window()).startswith("fctui: best: best_agent.zip"))
        assert type(child.receive()).__name__ == "Closed"


@pytest.mark.slow
def test_manual_play_takes_the_keyboard(display):
    code = (  # prints x at each frame shown; the title screen, which is played unseen, has an x of its own
        "from fctui.cli import main; from fctui.nes.player.window import Window; play = Window.play_sound;"
        "Window.play_sound = lambda self, nes: (play(self, nes), print(nes.ram[0, 0x14], flush=True));"
        "main(['play', '--level', '1-1'])"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as game:
        try:
            start = int(game.stdout.readline())  # keys can get lost while SDL sets up its window
            xdotool("windowfocus", "--sync", wait_until(find_window))
            xdotool("keydown", "d")
            assert any(int(x) > start + 20 for x in islice(game.stdout, 1800))
            xdotool("keyup", "d", "key", "Escape")
            game.communicate(timeout=60)
            assert game.returncode == 0
        finally:
            game.kill()


@pytest.mark.slow
def test_only_a_play_that_can_give_restart_points_is_saved(either_run):
    run = either_run
    player = NesPlayer(Replay(trainer="nes", target=str(run), episode=1))
    player.switch("best")
    player.take_over(8)
    player.press(Press(["RIGHT"], 8, Look(0, 8, 8)))
    if Run(run).config().settings["emulator"] == "native":
        assert player.keep().startswith("Saved plays/")
        shutil.rmtree(run / "plays")
    else:
        with pytest.raises(InputError, match="need the native emulator"):
            player.keep()


def test_a_replay_runs_only_your_own_plugin(fctui, runs_dir, monkeypatch, tmp_path):
    (plugin := Path("mine.py")).write_text("def observe(step):\n    return step.ram[:, :8] / 255\n")
    fctui("train", *TINY, "--name", "a", "--plugin", plugin)
    for episode in (1, None):
        player = NesPlayer(Replay(trainer="nes", target=str(runs_dir / "a"), episode=episode))
        assert player.switch("best").consults
        assert "without the plugin" not in "".join(player.look(Look(8, 8, 8)).gauges)

    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "someone else"))
    plugin.write_text("raise SystemExit('it ran')")
    for episode in (1, None):
        player = NesPlayer(Replay(trainer="nes", target=str(runs_dir / "a"), episode=episode))
        assert not player.switch("best").consults
        picture = player.look(Look(8, 8, 8))
        assert picture.inset is None
        assert next(iter(picture.gauges)).endswith("without the plugin")


@pytest.mark.slow
def test_the_window_hands_over_the_controls_and_saves_the_play(run, display):
    episode = records(run / "episode_log.jsonl")[0]["id"]
    with closing(
        start_player(Replay(trainer="nes", target=str(run), episode=episode, display="terminal"))
    ) as child:
        child.receive()
        child.send(TakeOver(8, in_window=True))
        xdotool("windowfocus", "--sync", wait_until(find_window))
        wait_until(lambda: xdotool("key", "--delay", "200", "d", "ctrl+s") or list(run.glob("plays/*.play")))
        xdotool("key", "Escape")
        assert isinstance(child.receive(), TextAnswer)
        assert child.ask(Look(1 << 30, 8, 8)).last_frame > 8
    shutil.rmtree(run / "plays")


def test_a_gamepads_buttons_and_stick():
    class Pad:
        def get_button(self, code):
            return code == controls.pygame.CONTROLLER_BUTTON_A

        def get_axis(self, axis):
            return -30_000 if axis == controls.pygame.CONTROLLER_AXIS_LEFTX else 900

    assert controls.pad_buttons(Pad()) == actions.A | actions.LEFT
    assert without_opposites(actions.LEFT | actions.RIGHT | actions.UP) == actions.UP


def test_rom_info(fctui, mario):
    info = fctui("rom", "info", mario, "--json").json
    assert (
        info.items()
        >= {"sha1": load_rom(mario).sha1, "mapper": 0, "game": "Super Mario Bros.", "notes": []}.items()
    )
    assert "Europe" in fctui("rom", "info", mario).out


@pytest.mark.parametrize("emulator", ["native", "nes-py"])
def test_rom_run(fctui, mario, emulator):
    flags = ("--frames", 60, "--emulator", emulator, "--screenshot", "title.png", "--json")
    assert fctui("rom", "run", mario, *flags, "--peek", "07F8:3", "--peek", "0x770").json["peek"] == [
        4,
        0,
        1,
        0,
    ]
    with Image.open("title.png") as picture:
        assert (picture.size, len(picture.getcolors()) > 5) == ((256, 240), True)
