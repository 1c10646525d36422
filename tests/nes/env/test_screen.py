"""The tracker, which finds camera and player without a RAM map, and the `screen` observation."""

import hashlib

import gymnasium
import numpy as np
import pytest

import fctui.nes  # noqa: F401
from fctui.core.base.errors import InputError
from fctui.nes._native import Batch
from fctui.nes.actions import DOWN, LEFT, RIGHT, UP, A, B
from fctui.nes.emulators.native import NativeConsoles
from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.game_setup import set_up
from fctui.nes.env.observations.screen import PLANES_SHAPE
from fctui.nes.games.expressions import TRACKED
from fctui.nes.run_checks import prepare_run
from fctui.nes.settings import EnvSettings
from tests.native.cartridges import cartridge, poke, run, sprout, write_video

# The pad moves the sprite in slot 1. The test writes the rest: the other sprites, and these bytes.
SCROLL_Y, CONTROL, MASK, BANK, SHUFFLES, CAMERA_FOLLOWS, BLINKS = range(0x10, 0x17)
PLAYER_Y, PLAYER_X = 0x204, 0x207
STAGE = """
    lda #$80; sta $2000; wait: jmp wait
    nmi: lda #0; ldx $14; beq copy; lda $20; clc; adc #$24; sta $20
    copy: sta $2003; lda #2; sta $4014
    lda $13; sta $8000; lda $11; ora #$80; sta $2000; lda $12; sta $2001
    lda #0; sta $2005; lda $10; sta $2005
    lda #1; sta $4016; lda #0; sta $4016; lda $4016; lda $4016; lda $4016; lda $4016
    lda $4016; and #1; beq down; lda $15; bne climb; dec $0204; jmp down
    climb: dec $10; lda $10; cmp #$ff; bne down; lda #239; sta $10
    down: lda $4016; and #1; beq left; lda $15; bne left; inc $0204
    left: lda $4016; and #1; beq right; lda $15; bne right; dec $0207
    right: lda $4016; and #1; beq done; lda $15; bne done; inc $0207
    done: lda $16; beq end; lda $0201; eor #4; sta $0201
    end: rti
"""
BRICK, BALL = b"\xff\x81\x81\x81\x81\x81\x81\xff" + bytes(8), b"\x00\x18\x3c\x7e\x7e\x3c\x18\x00" + bytes(8)
BANKS = b"".join(
    b"".join([bytes(16), *tiles * 8]).ljust(0x2000, b"\0") for tiles in ([BRICK, BALL], [BALL, BRICK])
)
SPROUT_BY_THE_SCREEN = """
name = "Sprout by the screen"
actions = "platformer"
[values]
x = "camera_x + player_x"
y = "camera_y + player_y"
death = "ignored_frames > 20"
clear = "x > 600"
[start]
inputs = [["-", 30], ["START", 6], ["-", 6]]
ready = "missing_frames == 0 and ignored_frames == 0"
"""


class Stage:
    def __init__(self, batch=None):
        self.batch = batch or Batch(cartridge(STAGE, mapper=3, chr_rom=BANKS), 1, 1, tracked=True)
        self.ram = self.batch.ram[0]
        write_video(self.batch, 0x3F01, [0x16])
        self.ram[0x200:0x300], self.ram[MASK] = 0xFF, 0x1E
        self.put(1, 100, 100, tile=2)
        self.put(0, 30, 60, tile=4)
        self.play(4)

    def put(self, slot, x, y, tile, palette=0):
        self.ram[0x200 + 4 * slot :][:4] = y - 1, tile, palette, x

    def play(self, frames, buttons=0):
        run(self.batch, frames, (buttons, 0))

    def redraw(self, tile):
        self.ram[MASK] = 0
        self.play(3)
        write_video(self.batch, 0x2000, [tile] * 256)
        self.ram[MASK] = 0x1E

    def __call__(self, *names):
        values = dict(zip(TRACKED, self.batch.memory[0, 2048:].view(np.int32).tolist(), strict=False))
        return [values[name] for name in names]


def play_at_random(env, steps):
    random = np.random.default_rng(0)
    for _ in range(steps):
        yield env.press(random.choice([RIGHT, RIGHT | A, RIGHT | A | B, LEFT, 0], env.count).astype(np.uint8))


@pytest.mark.parametrize(("is_mario", "offset"), [(False, 0), (True, 8)])
def test_camera_and_player_agree_with_ram_under_a_status_bar(mario, is_mario, offset):
    env = BatchEnv(
        set_up(EnvSettings(rom=mario if is_mario else None, observation_type="screen", threads=1)), 4, 0
    )
    env.restart(idle_frames=10)
    tracked, errors, furthest = env.consoles.tracked, [], 0
    for step in play_at_random(env, 200):
        errors += list(tracked["camera_x"] + tracked["player_x"] - offset - env.reading["x"])
        furthest = max(furthest, tracked["camera_x"].max())
        env.restart(step.terminated | step.truncated, idle_frames=10)
    assert furthest > 256
    assert np.abs(errors).max() <= 6  # the picture is a frame behind RAM


@pytest.mark.parametrize("tall", [False, True])
def test_the_player_is_what_the_pad_moves_whatever_its_slot(tall):
    stage = Stage()
    stage.ram[[SHUFFLES, CONTROL]] = 1, 0x20 * tall
    for _ in range(40):
        stage.ram[0x203] += 3  # the other sprite passes through the player
        stage.ram[0x200] = stage.ram[PLAYER_Y]
        stage.play(1, RIGHT | DOWN)
    stage.play(2)
    assert stage("player_x", "player_y", "respawns", "ignored_frames") == [144, 148 if tall else 144, 0, 0]


def test_a_camera_that_climbs_goes_on_counting_past_the_nametables():
    stage = Stage()
    stage.ram[CAMERA_FOLLOWS] = 1
    stage.play(600, UP)
    stage.play(2)
    assert stage("camera_y", "player_y", "cuts", "ignored_frames") == [-600, 104, 0, 0]


@pytest.mark.parametrize(
    ("x", "tile", "expected"),
    [(4, 1, [256, 0, 0]), (4, 0, [0, 0, 0]), (120, 1, [0, 1, 0]), (120, 0, [0, 0, 1])],
    ids=["next screen", "wrap around", "cut", "respawn"],
)
def test_where_the_player_turns_up_after_a_blank_screen(x, tile, expected):
    stage = Stage()
    stage.play(140, RIGHT)
    stage.redraw(tile)
    assert stage("blank_frames") > [0]
    stage.ram[PLAYER_X] = x
    stage.play(8)
    assert stage("camera_x", "cuts", "respawns", "player_x") == [*expected, x + 4]


def test_a_player_that_is_gone_is_counted_as_missing():
    stage = Stage()
    stage.ram[0x205] = 0  # a transparent tile
    stage.play(50)
    missing, ignored, x = stage("missing_frames", "ignored_frames", "player_x")
    assert (missing, x) == (50, 104) and ignored > 30


def test_the_tracker_changes_nothing_and_travels_with_snapshots():
    plain, tracked, other = (Batch(sprout(), 1, 1, tracked=flag) for flag in (False, True, True))
    for batch in (plain, tracked):
        for frames, buttons in ((30, 0), (6, 8), (120, RIGHT)):
            run(batch, frames, (buttons, 0))
    old, new = plain.save(0), tracked.save(0)
    plain.load(0, new)
    assert plain.save(0) == old

    other.load(0, new)
    run(tracked, 60, (RIGHT | A, 0))
    other.step(np.array([[RIGHT | A, 0]], np.uint8), np.array([60], np.int32))
    assert other.save(0) == tracked.save(0) and (other.memory == tracked.memory).all()

    other.load(0, old)
    assert other.memory[0, 2048:].view(np.int32)[TRACKED.index("missing_frames")] > 1000


def test_the_view_shows_edges_flickering_sprites_and_switched_banks(tmp_path):
    (rom := tmp_path / "stage.nes").write_bytes(cartridge(STAGE, mapper=3, chr_rom=BANKS))
    settings = EnvSettings(rom=str(rom), observation_type="screen", disable_auto_start=True, threads=1)
    env = BatchEnv(set_up(settings), 1)
    env.restart(idle_frames=0)
    poke(env.consoles.batch, (0x2001, 0))
    write_video(
        env.consoles.batch, 0x2000 + 14 * 32 + 12, [1, 1, 2, 2]
    )  # bricks under the player, balls beside
    stage = Stage(env.consoles.batch)
    for slot in range(3):
        stage.put(2 + slot, 144 + 8 * slot, 68, tile=3, palette=1)

    def planes():
        env.step(np.zeros(1, int))
        return env.rules.views[0, : np.prod(PLANES_SHAPE)].reshape(PLANES_SHAPE).copy()

    edges, codes, _, shapes, identities = planes()
    assert np.argwhere(edges).tolist() == [[7, 6]] and np.argwhere(codes).tolist() == [[7, 6], [7, 7]]
    assert {tuple(cell): shapes[tuple(cell)] for cell in np.argwhere(shapes)} == {
        (4, 2): -1,
        (4, 9): 1,
        (4, 10): 1,
    }
    assert identities[4, 2] != identities[4, 9]

    stage.ram[BANK] = 1
    assert planes()[1, 7, 6] == codes[7, 7]

    stage.ram[BLINKS] = 1
    for _ in range(2):  # a step that ends on a frame with the sprite, and one that ends without
        assert planes()[3, 4, 2] == -1
        stage.play(1)


def test_the_view_never_changes():
    env = BatchEnv(set_up(EnvSettings(observation_type="screen", threads=1)), 2, 0)
    env.restart(idle_frames=0)
    digest = hashlib.sha1()
    for _ in play_at_random(env, 100):
        digest.update(env.rules.views.tobytes())
    assert digest.hexdigest()[:12] == "352487101421"
    assert env.observer.preview().shape == (13, 12, 3)


@pytest.fixture
def profile(tmp_path):
    (path := tmp_path / "screen.toml").write_text(SPROUT_BY_THE_SCREEN)
    return str(path)


def test_only_new_training_runs_default_to_screen(profile):
    assert prepare_run({"game": profile}, None).settings["observation_type"] == "screen"
    assert prepare_run({}, None).settings["observation_type"] == "tiles"
    env = gymnasium.make("fctui/Nes-v0", game=profile)
    assert env.reset(seed=0)[0].shape == (2048,)


def test_what_has_no_tracker_says_so(profile):
    for settings in ({"game": profile}, {"observation_type": "screen"}):
        with pytest.raises(InputError, match="native emulator"):
            set_up(EnvSettings(emulator="nes-py", **settings))
    game = set_up(EnvSettings(game=profile))
    with pytest.raises(ValueError, match="tracked console"):
        game.profile.read(NativeConsoles(game.rom, 1).memory)["x"]


@pytest.mark.slow
def test_a_profile_with_no_address_can_be_solved_trained_and_forked(fctui, profile, runs_dir):
    common = ("--game", profile, "--threads", 1)
    assert fctui("solve", *common, "--name", "way", "--no-shorten", "--json").json["levels"][0]["solved"]
    small = ("--num-envs", 8, "--total-timesteps", 512, "--restart-points", runs_dir / "way" / "routes")
    fctui("train", *common, *small, "--name", "a")
    fctui(
        "train",
        "--init-from",
        next((runs_dir / "a").glob("*512*.zip")),
        "--total-timesteps",
        1024,
        "--name",
        "b",
    )
    scores = fctui("eval", "b", "--episodes", 2, "--json").json
    assert scores["mean_max_x"] > 40
