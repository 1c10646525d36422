"""Routes, FCEUX movies and videos with sound, all of Sprout."""

import json
import re
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

import av
import numpy as np
import pytest
from msgspec.structs import replace

from fctui.core.base.errors import InputError
from fctui.core.base.files import write_json
from fctui.core.trainers.replay_protocol import Look, Replay, open_player
from fctui.nes import routes
from fctui.nes.actions import RIGHT, START, A, B
from fctui.nes.emulators.consoles import Start
from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.game_setup import set_up
from fctui.nes.env.startup import find_start
from fctui.nes.guidance.trace import trace_route
from fctui.nes.movies.conversion import movie_of, open_movie, play_movie
from fctui.nes.movies.fm2 import movie_text, read_movie
from fctui.nes.player.episode import Episode
from fctui.nes.player.frame_seeker import FrameSeeker
from fctui.nes.recordings import ram_sha1
from fctui.nes.restarts.routes import checked_plays
from fctui.nes.settings import EnvSettings

pytestmark = pytest.mark.usefixtures("runs_dir")

IDLE = "|0|........|||\n"
BUTTONS = {"-": 0, "S": START, "r": RIGHT | B, "j": RIGHT | B | A}
WHOLE_GAME = (
    "--S----jrjjjjjjrjrjjrjjjjjjjjrjrrjrjjjjjjrjjrjjjjrjrjjjjrjrjrjjrrjrrrjjjjrjjjjrjrjjjrjrjjrjjrrjrjjjj"
    "--------------------jrjjrjjrjjjjrjrrrjjrrjrjjjjrjrjjjrjrjjrjrrjjjjrjrjrjrjjjjrjrjjjrjrjjrjjrrjjrjrjj"
    "rrjrjjrjrrrjrrjrjrjjjjj-------------------jrjjjjrjrjrjrrjjjjrjrrjjjjjjjrjjrjjrjjjrjjrrjjjjjjjrjjjrjj"
    "jjrjrjrjrrjrjjrjrrjjjjjjjrjrrjrrjrjjjjjjjjjj---------------"
)
"""From power-on to the ending, ten frames to a letter."""


def sprout(**settings):
    return set_up(EnvSettings(threads=1, observation_type="ram", **settings))


@pytest.fixture(scope="module")
def whole():
    buttons = np.array([BUTTONS[letter] for letter in WHOLE_GAME], np.uint8)
    return routes.make_route(sprout(), "", Start(), buttons, frame_skip=10, whole_game=True)


@pytest.fixture(scope="module")
def text(whole):
    return movie_text(movie_of(whole, sprout()))


@pytest.fixture(scope="module")
def levels(whole):
    return {
        visit.level: routes.level_route(whole, visit) for visit in routes.play_route(sprout(), whole).visits
    }


def saved(name, content):
    if isinstance(content, str | bytes):
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    else:
        write_json(Path(name), content)
    return Path(name).absolute()


def parts(text):
    header, bar, frames = text.partition("|")
    return header, (bar + frames).splitlines(keepends=True)


def played(text):
    return play_movie(*open_movie(saved("a.fm2", text), {}))


@pytest.mark.slow
def test_a_route_becomes_a_movie_and_its_levels_routes_again(fctui, whole):
    fctui("movie", "write", saved("whole.play", whole), "-o", "a.fm2")
    [result] = fctui("replay", "a.fm2", "--json").json
    assert (result["finished"], result["levels_cleared"], result["deaths"]) == (True, 3, 0)
    assert (result["ram_sha1"], result["desync"]) == (whole.ram_sha1, None)

    listed = fctui("movie", "routes", "a.fm2", "-o", "out", "--json").json
    assert [each["level"] for each in listed] == [None, "1-1", "1-2", "1-3"]
    [result] = fctui("replay", "out/1-3.play", "--json").json
    assert (result["level"], result["cleared"], result["diverged"]) == ("1-3", True, False)
    assert "--force" in fctui("movie", "routes", "a.fm2", "-o", "out", code=2).err
    assert "leave out --episodes" in fctui("replay", "a.fm2", "--episodes", 2, code=2).err


def test_a_pad_is_read_and_written_in_the_order_of_the_format(text):
    header, _ = parts(text)
    lines = "|0|R......A|||\n|1|.L..T...|........||\n|0|  xx  x |||\n"
    movie = read_movie(saved("a.fm2", header.replace("palFlag 0", "palFlag 1") + lines))
    assert (movie.buttons.tolist(), movie.resets, movie.timing) == ([0x81, 0x48, 0x32], (1,), "pal")
    assert movie_text(movie).endswith("|0|R......A|||\n|1|.L..T...|||\n|0|..DU..B.|||\n")


def test_a_movie_reads_the_same_however_it_was_saved(text):
    clean = read_movie(saved("a.fm2", text)).buttons
    header, frames = parts(text)
    with zipfile.ZipFile("b.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("folder/Mine.FM2", text)
        archive.writestr("__MACOSX/._Mine.FM2", "")
    forms = [
        Path("b.zip").read_bytes(),
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.encode("utf-16"),
        f"{header}comment author Ren\xe9\n{''.join(frames)}\n\n".encode("cp1252"),
        f"{header}length {len(frames)}\n{''.join(frames)}{IDLE}",
        f"{header}binary 1\n|".encode() + np.stack([clean * 0, clean], axis=1).tobytes(),
        f"{header}{IDLE * 9}|2|........|||\n{''.join(frames[1:])}",
    ]
    for form in forms:
        assert read_movie(saved("c.fm2", form)).buttons.tolist() == clean.tolist()


@pytest.mark.parametrize(
    ("pattern", "replacement", "cause"),
    [
        ("version 3", "hello", "not an FCEUX movie"),
        ("version 3", "version 4", "only version 3"),
        ("base64:.", "base64:!", "romChecksum"),
        ("base64:.{4}", "base64:AAAA", "another ROM"),
        ("port1 0", "port1 2", "Zapper"),
        ("FDS 0", "savestate 0x00", "savestate"),
        ("FDS 0", "length 99999", "cut short"),
        (r"\|0\|\.{8}", "|0|...", "line 15 is damaged"),
        (r"\|0\|", "|4|", "frame 0 changes a disk"),
        (r"\|\|\|", "|R.......||", "another pad"),
        (r"(?s)\|.*", "", "no frames"),
        (r"(?s).*", "PK\x03\x04", "zip cannot be read"),
    ],
)
def test_a_bad_movie_is_refused_with_the_cause(fctui, text, pattern, replacement, cause):
    path = saved("a.fm2", re.sub(pattern, replacement, text, count=1))
    assert cause in fctui("replay", path, "--rom", "sprout", "--json", code=2).err


def test_the_start_offset_is_found(text):
    header, frames = parts(text)
    movie = played(header + "".join(frames[24:]))  # START is now released before the title reads it
    assert (movie.played.finished, movie.offset) == (True, 2)


def test_a_movie_that_desynchronises_says_where(text):
    header, frames = parts(text)
    movie = played(header + "".join(frames[:1300] + frames[1325:2000]))
    frame, visit = movie.desync()
    assert (movie.played.levels_cleared, visit.level) == (1, "1-2") and 1300 < frame < 2000
    assert f"in level 1-2: the player dies at x {visit.x} in frame {frame:,}" in movie.problem()
    assert "never starts a level" in played(header + IDLE * 10).problem()


def test_a_reset_is_pressed_in_every_kind_of_replay(text):
    header, frames = parts(text)
    again = [*frames[:200], "|1|........|||\n", *frames[2:]]
    movie = played(header + "".join(again))
    assert [visit.outcome for visit in movie.played.visits[:2]] == ["reset", "clear"]
    after_it = movie.route_files()["1-1.play"]
    assert routes.play_route(movie.game, after_it).ram_sha1 == after_it.ram_sha1
    assert movie_of(movie.route, movie.game).resets == (200 + movie.offset + 1,)

    short = routes.make_route(movie.game, "", movie.route.start, movie.route.buttons()[:300], whole_game=True)
    with closing(FrameSeeker(Episode.of_recording(movie.game, short))) as seeker:
        seeker.picture(300)
        assert not seeker.episode.diverged and ram_sha1(seeker.console.ram[0]) == short.ram_sha1


def test_a_route_that_writes_to_ram_makes_no_movie():
    game = sprout(level="1-2")
    with pytest.raises(InputError, match="writing to RAM"):
        movie_of(routes.make_route(game, "1-2", find_start(game, "1-2"), np.zeros(9, np.uint8)), game)


@pytest.mark.parametrize("writes", [{"writes": ((0x7F0, 1),)}, {"later_writes": ((0, 0x7F0, 1),)}])
def test_a_route_that_alters_ram_clears_nothing(whole, levels, writes):
    for route in (whole, levels["1-1"]):
        played = routes.play_route(sprout(), replace(route, start=replace(route.start, **writes)))
        assert played.visits[0].outcome == "clear"
        assert (played.cleared, played.finished, played.levels_cleared) == (False, False, 0)


@pytest.mark.parametrize("route", [b"x", zlib.compress(b""), zlib.compress(bytes(99))[:-3]])
def test_a_damaged_start_is_refused(whole, route):
    with pytest.raises(InputError, match=r"a\.play: .* damaged"):
        routes.read_route(saved("a.play", replace(whole, start=replace(whole.start, route=route))))


@pytest.mark.parametrize("kind", ["whole game", "from the level before", "any frame"])
def test_any_route_gives_restart_points_whose_episodes_replay(whole, levels, kind):
    game = sprout(level="1-2", frame_skip=3)
    jitter = np.tile(np.array([RIGHT, RIGHT | A], np.uint8), 40)
    route = {
        "whole game": whole,
        "from the level before": levels["1-2"],
        "any frame": routes.make_route(game, "1-2", find_start(game, "1-2"), jitter),
    }[kind]
    points = [start.point for start in trace_route(saved("a.play", route), game)[0].starts]
    assert points[-1].bookmark.position >= points[0].bookmark.position + 48
    with closing(BatchEnv(game, 1)) as env:
        env.restart(points={0: points[1]})
        assert abs(env.progress.position[0] - points[1].bookmark.position) < 20
        assert env.reading["stage"][0] == 2
        env.press(np.array([RIGHT], np.uint8))
        recording = env.recording(0)
    episode = Episode.of_recording(game, recording)
    assert episode.result()["ram_sha1"] == recording.ram_sha1


def test_a_folder_of_routes_may_hold_other_levels(levels):
    saved("1-1.play", levels["1-1"])
    with pytest.raises(InputError, match="does not train"):
        checked_plays(".", sprout(level="1-2"))
    saved("1-2.play", levels["1-2"])
    assert checked_plays(".", sprout(level="1-2")) == str(Path.cwd())


def test_a_recording_with_sticky_actions_replays_frame_by_frame():
    game = sprout(repeat_action_probability=0.6)
    with closing(BatchEnv(game, 1, seed=0)) as env:
        env.restart()
        for action in np.random.default_rng(0).integers(len(game.actions), size=(30, 1)):
            env.step(action)
        recording = env.recording(0)
    assert recording.step_delays().any()
    assert routes.play_route(game, recording).ram_sha1 == recording.ram_sha1
    with closing(FrameSeeker(Episode.of_recording(game, recording))) as seeker:
        seeker.picture(120)
        assert not seeker.episode.diverged and ram_sha1(seeker.console.ram[0]) == recording.ram_sha1


@pytest.mark.slow
def test_a_video_is_sharp_has_its_sound_in_step_and_runs_on_after_the_clear(levels):
    player = open_player(Replay(trainer="nes", target=str(saved("a.play", levels["1-1"]))))
    opened = player.switch("best")
    assert not opened.has_modes
    last = opened.last_frame
    player.seeker.picture(last)
    shown = player.look(Look(last - 60, 256, 240))
    assert player.look(Look(last, 256, 240)).note.startswith("Cleared 1-1")
    player.export(Path("a.mp4"), last - 60)
    assert player.seeker.picture(last - 60)[1].tobytes() == shown.image.pixels

    with av.open("a.mp4") as file:
        video, audio = file.streams.video[0], file.streams.audio[0]
        assert float(video.average_rate) == pytest.approx(60.0988, abs=1e-4)
        assert video.frames >= 61 + 60
        seconds = float(video.duration * video.time_base)
        assert float(audio.duration * audio.time_base) == pytest.approx(seconds, abs=0.002)
        first = next(file.decode(video=0)).to_ndarray(format="rgb24").astype(int)
    doubled = np.frombuffer(shown.image.pixels, np.uint8).reshape(240, 256, 3).repeat(2, 0).repeat(2, 1)
    assert np.abs(first - doubled).mean() < 3
    with av.open("a.mp4") as file:
        assert np.concatenate([frame.to_ndarray()[0] for frame in file.decode(audio=0)]).std() > 0.005


def test_a_stored_play_opens_without_the_newer_fields(fctui):
    game = sprout()
    route = routes.make_route(game, "1-1", find_start(game, "1-1"), np.full(200, RIGHT, np.uint8), 4)
    stored = json.loads(saved("a.play", route).read_text())
    saved("a.play", json.dumps({key: stored[key] for key in stored.keys() - {"whole_game", "delays"}}))
    [result] = fctui("replay", "a.play", "--json").json
    assert (result["cleared"], result["diverged"]) == (False, False)
    assert result["summary"].startswith("stopped at x 298 of 1-1")
