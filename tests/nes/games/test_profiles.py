"""Profiles as users write them, and games that have none."""

import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from fctui.core.base.errors import InputError
from fctui.core.launch.plan import plan_resume
from fctui.core.runs.folder import Run
from fctui.nes.actions import RIGHT
from fctui.nes.checkpoints.format import checkpoint_of
from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.game_setup import set_up
from fctui.nes.games.catalogue import built_in_profiles, profile_for, profile_named
from fctui.nes.games.profile import parse_profile
from fctui.nes.games.schema import to_toml
from fctui.nes.roms.ines import BUILT_IN_ROM, load_rom
from fctui.nes.settings import EnvSettings
from tests.native.cartridges import cartridge
from tests.nes import toy
from tests.support.waiting import TINY

SPROUT = BUILT_IN_ROM.with_suffix(".toml").read_text()
SPROUT_SHA1 = load_rom(None).sha1


@pytest.fixture
def hack(runs_dir):
    """Sprout with one pixel changed, which no profile knows."""
    image = BUILT_IN_ROM.read_bytes()
    (path := Path("hack.nes").absolute()).write_bytes(image[:-1] + bytes([image[-1] ^ 1]))
    return path


@pytest.fixture
def puppet(monkeypatch, tmp_path):
    def make(top="", values="", tables="", **settings):
        text = (
            f'name = "Toy"\n{top}\n[values]\nx = "ram[0]"\ny = "ram[0]"\nscore = "ram[3]"\n{values}\n{tables}'
        )
        monkeypatch.setattr(toy, "PROFILE", text)
        return toy.Puppet(monkeypatch, tmp_path, **settings)

    return make


def parsed(text):
    return parse_profile(text, Path("mine.toml"))


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("ram[$02]", 0xFE),
        ("signed(ram[2])", -2),
        ("word(ram[0:2])", 0x3412),
        ("word(reverse(ram[0:2]))", 0x1234),
        ("signed16(word(ram[1:3]))", 0xFE34 - 0x10000),
        ("bcd(ram[0:2])", 1234),
        ("digits(ram[3:6])", 705),
        ("digits(reverse(ram[3:6]))", 507),
        ("(ram[0] > 0) + (ram[1] > 0)", 2),
        ("(ram[4] > 0) - (ram[1] > 0)", -1),
    ],
)
def test_ram_fields(formula, value):
    ram = np.zeros((1, 2048), np.uint8)
    ram[0, :6] = 0x12, 0x34, 0xFE, 7, 0, 5
    assert parsed(f'name = "a"\n[values]\nx = "{formula}"').read(ram)["x"].tolist() == [value]


@pytest.mark.parametrize(
    ("progress", "positions"),
    [
        ('"Rightwards"', [10, 4]),
        ('"up"', [245, 251]),
        ('"score"\nprogress_scale = 32', [0, 96]),
        ('"time"', [4, 8]),
    ],
)
def test_kinds_of_progress(puppet, progress, positions):
    game, seen = puppet(f"progress = {progress}", reward_weights="time=0"), []
    for x, score in ((10, 0), (4, 3)):
        reward = game.step(x, score=score)
        seen.append(game.env.progress.position.item())
    assert seen == positions
    assert reward == pytest.approx((positions[1] - positions[0]) / 10)


def test_change_compares_with_the_step_before_within_an_episode(puppet):
    game = puppet(values='lives = "ram[4]"\ndeath = "change(lives) < 0"\nlevel = "ram[7]"')
    outcomes = []
    for cells in ({"power": 3}, {}, {"power": 2}, {"power": 9}):
        game.step(**cells)
        outcomes.append(game.env.outcome(0))
    game.env.restart()
    for cells in ({}, {"stage": 1}):
        game.step(**cells)
        outcomes.append(game.env.outcome(0))
    assert outcomes == [None, None, "death", None, None, "clear"]


def test_a_profiles_actions_weights_and_terms_and_the_flags_on_top(puppet):
    rewards = '[rewards]\ntime = 0\nprogress = 2\npoints = "change(score) / 4"'
    make = partial(puppet, 'actions = ["-", "a+Left"]', tables=rewards)
    assert make().env.game.actions == (0, 0x41)
    assert make().step(10, score=2) == pytest.approx(2 + 0.5)
    assert make(reward_weights="progress=1,points=4").step(10, score=2) == pytest.approx(1 + 2)
    assert make(action_set="B").env.game.actions == (2,)


def test_cells_are_scaled_to_their_usual_range(puppet):
    game = puppet(tables="[tiles]\ncells = [[0, 0, 20], [3, -4, 4]]", frame_stack=1)
    game.step(15, score=254)
    assert game.env.observer.parts["tiles"].tolist() == [[0.5, -0.5]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("actions =", "action =", "there is no key action; did you mean actions"),
        ("title =", "titel =", "there is no key start.titel; did you mean title"),
        ("death =", "deaht =", "values.deaht is never used; did you mean death"),
        ("lives =", "Lives =", "values.Lives is never used; did you mean lives"),
        ('name = "Sprout"', "", "name is missing; add it"),
        ("[start]", 'progress = "up"\n[start]', "values.progress belongs at the top"),
        ("[dumps]", 'progress = "scor"\n[dumps]', "progress has no choice 'scor'; did you mean score"),
        ("top = 32", 'top = "high"', "tiles.top: expected a whole number, got text"),
        ('"mode == 2"', '"mode = 2"', "values.death: 'mode = 2' is not a formula; compare with =="),
        ('"mode == 2"', "mode == 2", "line 20"),
        ('"mode == 2"', '"mode"', "values.death must be one condition"),
        ("word(ram[0x14:0x16])", "word(ram[0x14])", "values.x: word takes a row"),
        (
            "[start]",
            '[start]\ninputs = [["STRAT", 6]]',
            "start.inputs: 'STRAT' is no button; did you mean start",
        ),
        (
            "[start]",
            "[rewards]\ndeth = 2\n[start]",
            "rewards.deth is not a term with a weight; did you mean death",
        ),
        ("0x36] != 0", "0x36]", "tiles.things.present must be a condition"),
        ("ram[0x48:0x4E]", "ram[0x48:0x4D]", "tiles.things needs as many slots"),
        ("ram[0x48:0x4E]", "ram[0x48:0x4E] / 2", "tiles.things.x and y must be whole numbers"),
        ("0x400 + row]", "0x400 + row] / 2", "tiles.block must be the whole number"),
        ("[start]", "#" * (256 << 10), "over the limit of 256 KiB"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_names_file_key_and_fix(old, new, message):
    with pytest.raises(InputError, match=rf"mine\.toml.*{message}"):
        parsed(SPROUT.replace(old, new, 1))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_profile_saved_on_windows_reads_the_same(tmp_path, encoding):
    text = SPROUT.replace(SPROUT_SHA1, SPROUT_SHA1.upper()).replace("\n", "\r\n").replace(" = ", "\xa0= ")
    (path := tmp_path / "我的 [1].TOML").write_bytes(text.encode(encoding))
    ours, theirs = profile_named("sprout"), profile_named(str(path))
    assert (theirs.file.values, theirs.dumps) == (ours.file.values, ours.dumps)


def test_tiles_can_read_cartridge_ram(runs_dir):
    Path("a.nes").write_bytes(cartridge("lda #3; sta $7e01; lda #1; sta $6005"))
    features = '["wram[0x7E01]", "word(wram[0x6005:0x6007])", "wram[0x6002 + wram[0x7E01]] / 2"]'
    Path("a.toml").write_text(f'name = "a"\nprogress = "time"\n[start]\n[tiles]\nfeatures = {features}')
    env = BatchEnv(set_up(EnvSettings(rom="a.nes", game="a.toml", frame_stack=1)), 2)
    env.restart(idle_frames=0)
    assert env.rules.views.tolist() == [[3, 1, 0.5]] * 2
    env.consoles.batch.poke(1, 0x6005, 2)
    env.press(np.zeros(2, np.uint8))
    assert env.rules.views.tolist() == [[3, 1, 0.5], [3, 2, 1]]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ('y = "wram[0x6000]"', "only in .tiles."),
        ('[tiles]\nfeatures = ["wram[0x10]"]', "from 0x6000 to 0x7fff"),
        ('[tiles]\nfeatures = ["any(wram[0x7000:0x8001])"]', "from 0x6000 to 0x7fff"),
        ('[start]\nwrites_until = "x > 0"', "start.writes_until needs start.ready"),
    ],
)
def test_misplaced_wram_and_writes_until_are_named(lines, message):
    with pytest.raises(InputError, match=message):
        parsed(f'name = "a"\n[values]\nx = "ram[0]"\n{lines}')


def test_the_writes_of_a_start_can_end_before_play_begins(runs_dir):
    Path("a.nes").write_bytes(cartridge("lda #$80; sta $2000; jmp halt; nmi: inc $10; inc $11; rti"))
    start = 'writes = [[0x11, 100]]\nwrites_until = "x == 5"\nready = "x == 20"'
    Path("a.toml").write_text(f'name = "a"\n[values]\nx = "ram[0x10]"\n[start]\n{start}')
    env = BatchEnv(set_up(EnvSettings(rom="a.nes", game="a.toml", observation_type="ram")), 1)
    env.restart(idle_frames=3)
    assert env.consoles.ram[0, 0x10:0x12].tolist() == [20 + 3 + 1, 101 + 15 + 3 + 1]


def test_a_profile_is_written_as_it_was_read():
    for profile in built_in_profiles().values():
        assert parsed(to_toml(profile.file, ["a\nb"])).file == profile.file


def test_a_formula_on_several_lines_is_written_as_it_was_read():
    file = parsed('name = "a"\n[values]\nx = """(ram[1] +\n\tram[2])"""').file
    assert parsed(to_toml(file)).file == file


def test_a_hack_borrows_a_profile_with_a_note(hack):
    game = set_up(EnvSettings(rom=str(hack), game="SPROUT", level="1-2"))
    assert (game.title, game.settings.observation_type) == ("Sprout 1-2", "tiles")
    assert "borrows its profile" in game.notes[0]


def test_with_no_profile_play_begins_and_getting_somewhere_pays(hack):
    env = BatchEnv(game := set_up(EnvSettings(rom=str(hack))), 2)
    assert re.search("rewarded only for novelty.*would add", game.notes[0])
    env.restart(idle_frames=0)
    assert profile_named("sprout").read(env.consoles.ram)["playing"].all()
    standing, walking = sum(env.press(np.array([0, RIGHT])).rewards for _ in range(40))
    assert walking > 1.5 * standing > 0


@pytest.mark.slow
def test_a_run_outlives_its_profile_file(fctui, runs_dir, hack):
    sha1 = load_rom(hack).sha1
    Path("profiles").mkdir()
    (path := Path("profiles/mine.toml")).write_text(SPROUT.replace(SPROUT_SHA1, sha1))
    assert profile_for(sha1).path == path.absolute()
    fctui("train", "--rom", hack, "--name", "a", *TINY)
    replayed = fctui("infer", "a", "--display", "none", "--deterministic", "--json").json

    path.write_text('name = "Other"\nprogress = "time"')
    assert "keeps the copy" in plan_resume(Run(runs_dir / "a"), {}).remarks[0]
    path.unlink()
    assert fctui("infer", "a", "--display", "none", "--deterministic", "--json").json == replayed
    fctui("train", "--name", "a", "--total-timesteps", 384)
    assert checkpoint_of(runs_dir / "a", latest=True).game().profile.name == "Sprout"
