import os
from pathlib import Path

import numpy as np
import pytest

from fctui.core.base.errors import InputError
from fctui.core.runs.folder import Run
from fctui.core.runs.labels import terms_for
from fctui.nes.actions import RIGHT, A
from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.game_setup import set_up
from fctui.nes.games.catalogue import profile_for
from fctui.nes.maker.draft import DraftEditor
from fctui.nes.maker.first_run import needs_profile
from fctui.nes.maker.protocol import Do, Edit, FileExists, Narrow, Play, Save, Use
from fctui.nes.maker.server import Server
from fctui.nes.maker.start import StartFinder
from fctui.nes.roms.ines import load_rom
from fctui.nes.settings import EnvSettings
from tests.native.cartridges import cartridge

EFP = Path("/usr/share/nes/efp.nes")

# A menu that only A leaves, then a block that LEFT and RIGHT move. Far to the right the pad stops working.
# The first few tries are lost after 40 frames, and lead back to the menu.
CORRIDOR = """
    v1: bit $2002; bpl v1; v2: bit $2002; bpl v2
    lda #$3f; sta $2006; lda #0; sta $2006; lda #$0f; sta $2007
    ldx #8; colours: lda #$30; sta $2007; lda #$16; sta $2007; lda #$21; sta $2007
    lda #$0f; sta $2007; dex; bne colours
    lda #$ff; hide: sta $0200,x; inx; bne hide
menu: lda #2; jsr fill; lda #$ff; sta $0200
wait: jsr frame; lda $10; and #$80; beq wait
    lda #0; sta $12; jsr fill; lda #60; sta $11; inc $13; lda #100; sta $0200; lda #1; sta $0201
play: lda $11; sta $0203; jsr frame
    lda $13; cmp #{tries}; bcs steer; inc $12; lda $12; cmp #40; bcc steer
    ldy #200; lost: jsr frame; dey; bne lost; jmp menu
steer: lda $11; cmp #150; bcs play
    lda $10; and #1; beq left; inc $11
left: lda $10; and #2; beq play; lda $11; cmp #9; bcc play; dec $11; jmp play
frame: lda #$80; sta $2000; lda $14; same: cmp $14; beq same
    lda #1; sta $4016; lda #0; sta $4016; ldx #8; pad: lda $4016; lsr; rol $10; dex; bne pad; rts
fill: ldx #0; stx $2000; stx $2001; ldy #$21; sty $2006; stx $2006; tile: sta $2007; inx; bne tile; rts
nmi: pha; inc $14; lda #2; sta $4014; lda #0; sta $2005; sta $2005; lda #$1e; sta $2001; pla; rti
"""


def corridor(lost_tries=0):
    tiles = (bytes(16) + b"\xff" * 8 + bytes(8) + b"\xaa" * 16).ljust(8192, b"\0")
    Path("corridor.nes").write_bytes(cartridge(CORRIDOR.format(tries=lost_tries + 1), chr_rom=tiles))
    return "corridor.nes"


def unknown_sprout():
    Path("other.nes").write_bytes(load_rom(None).image[:-1] + b"?")
    return "other.nes"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lost_tries", "presses", "verdict"), [(0, 1, None), (2, 3, "Mended"), (200, 1, "Problem")]
)
def test_the_start_is_past_the_menu_and_past_tries_that_cannot_be_survived(
    runs_dir, lost_tries, presses, verdict
):
    inputs, said = StartFinder(load_rom(corridor(lost_tries)), "ntsc").find()
    assert [buttons for buttons, _ in inputs].count(A) == presses
    assert (said and (said.kind, str(said).partition(":")[0])) == (verdict and ("doomed_start", verdict))


@pytest.mark.slow
def test_a_game_that_never_answers_is_said_to_be_in_a_menu(runs_dir):
    Path("mute.nes").write_bytes(cartridge())
    assert str(StartFinder(load_rom("mute.nes"), "ntsc").find()[1]).startswith(
        "Problem: no way through the menus"
    )


@pytest.mark.slow
def test_a_death_is_found_without_lives_and_time_is_no_goal_where_idling_wins(fctui):
    made = fctui("profile", "make", corridor(), "--json").json
    assert made["values"]["x"] == "ram[0x11]"
    assert made["values"]["death"].startswith("ignored_frames >")
    assert made["progress"] != "time"
    verdicts = {verdict["kind"]: verdict["mended"] for verdict in made["verdicts"]}
    assert verdicts.items() >= {"idling_wins": True, "guessed_goal": False}.items()


@pytest.mark.slow
def test_a_byte_that_wraps_is_reported_and_gets_its_high_byte(fctui):
    Path("a.toml").write_text('name = "a"\nactions = "RIGHT;A,RIGHT"\n[values]\nx = "ram[0x14]"')
    checked = fctui("profile", "check", "a.toml", "--rom", "sprout", "--json").json
    assert [verdict["kind"] for verdict in checked["verdicts"]] == ["x_wraps", "no_death"]
    assert "x is now word(ram[0x14:0x16])" in Server("").answer(Use("x", 0x14)).lines[0]


def test_exploring_pays_once_for_each_square(runs_dir):
    Path("a.toml").write_text(
        'name = "a"\nprogress = "explore"\n[values]\nx = "ram[0x7F0]"\ny = "ram[0x7F1]"\nscene = "ram[0x7F2]"'
    )
    env = BatchEnv(set_up(EnvSettings(game="a.toml")), 1)
    for _ in range(2):
        env.restart()
        positions = []
        for place in (
            (31, 0, 0),
            (32, 0, 0),
            (0, 0, 0),
            (0, 32, 0),
            (40, 9, 0),
            *[(40, 9, 1)] * 2,
            (40, 9, 0),
        ):
            env.consoles.ram[0, 0x7F0:0x7F3] = place
            env.step(np.zeros(1, int))
            positions.append(env.progress.position.item())
        assert positions == [0, 32, 32, 64, 64, 64, 96, 96]


@pytest.mark.slow
def test_the_first_run_of_a_game_makes_its_profile_and_replaces_no_file(fctui):
    Path("profiles").mkdir()
    Path("profiles/other.toml").write_text(mine := 'name = "mine"\nprogress = "time"')
    flags = (
        "--rom",
        unknown_sprout(),
        "--total-timesteps",
        64,
        "--num-envs",
        2,
        "--n-steps",
        32,
        "--threads",
        1,
    )
    assert "--batch-size" in fctui("train", *flags, "--batch-size", 999, code=2).err
    assert len(list(Path("profiles").iterdir())) == 1

    said = fctui("train", *flags, "--name", "a").err
    assert "The goal is the distance to the right" in said and "Saved profiles/other-2.toml" in said
    assert Path("profiles/other.toml").read_text() == mine
    config = Run(Path("runs/a")).config()
    assert "change(lives) < 0" in config.facts["profile"]
    assert terms_for(config).random_max_pos > 50
    values = {"rom": "other.nes"}
    assert not needs_profile(values)
    Path("profiles/other-2.toml").unlink()
    assert needs_profile(values) and not needs_profile(values | {"game": "none"})


@pytest.mark.slow
@pytest.mark.parametrize("game", ["sprout", "mario"])
def test_unaided_it_finds_what_our_own_profiles_know(game, mario):
    rom = load_rom(mario if game == "mario" else None)
    editor, ours = DraftEditor(rom), profile_for(rom.sha1)
    assert editor.draft.values == {}
    editor.propose()
    assert editor.profile.progress == "right"

    random, trace = np.random.default_rng(1), []
    for _ in range(300):
        editor.play(RIGHT | A * (random.random() < 0.8), 8)
        trace.append(editor.console.memory[0].copy())
    found, known = (profile.read(np.array(trace)) for profile in (editor.profile, ours))
    playing = known["playing"]
    for name, unit in (("x", 1), ("lives", 1), ("score", 100)):
        assert len(set(known[name][playing])) > 1
        assert (found[name] == known[name] // unit)[playing].all(), name
    assert known["x"].max() > 300
    if game == "mario":  # the flagpole is at 3161
        assert 3130 < int(editor.draft.values["clear"].split()[2]) <= 3161


@pytest.mark.slow
def test_a_game_of_another_kind_gets_a_profile_that_its_rom_then_finds(fctui):
    if not EFP.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Debian's efp is not installed")
    made = fctui("profile", "make", EFP, "--json").json
    assert (made["progress"], made["actions"]) == ("left", "-;LEFT;RIGHT;UP;DOWN")
    assert "clear" in made["trial"]["random"]["outcomes"] and "change(x)" in made["values"]["death"]
    assert [verdict["kind"] for verdict in made["verdicts"]] == ["too_easy"]
    assert fctui("rom", "info", EFP, "--json").json["game"] == "efp"
    seen = BatchEnv(set_up(EnvSettings(rom=str(EFP))), 1).observer.parts
    assert list(seen) == ["tiles"]
    assert "--force" in fctui("profile", "make", EFP, code=2).err


def test_check_says_what_is_wrong_with_a_profile_that_parses(fctui):
    Path("a.toml").write_text(
        'name = "a"\nactions = "RIGHT"\n[dumps]\n' + load_rom(None).sha1 + ' = ""\n'
        '[values]\nx = "ram[0x14]"\ndeath = "ram[0x12] > 0"'
    )
    assert "every episode ends at once" in fctui("profile", "check", "a.toml").out


def test_a_profile_from_the_watch_and_a_recorded_start_up(runs_dir):
    maker = Server("")

    def play(*buttons, frames=20):
        return maker.answer(Play(list(buttons), frames, 64, 60))

    maker.answer(Do("power_on"))
    for buttons in ((), ("START",), (), (), (), ("RIGHT",), ()):
        play(*buttons)
    assert "141 frames" in maker.answer(Do("mark_start")).lines[0]

    maker.answer(Do("forget"))
    for button, comparison in (("RIGHT", "up"), ("LEFT", "down"), ("-", "same"), ("A", "same")) * 2:
        play(button)
        play(frames=40)
        maker.answer(Narrow(comparison))
    with pytest.raises(InputError, match="all are kept"):
        maker.answer(Narrow("changed"))
    left = [row.address for row in play().watched]
    assert 0x14 in left
    assert len(left) < 20

    maker.answer(Use("x", 0x14))
    with pytest.raises(InputError, match="did you mean lives"):
        maker.answer(Edit("score", "lifes + 1"))
    maker.answer(Do("to_start"))
    x, *_ = play(frames=0).entries
    settings = maker.answer(Save()).settings
    assert maker.answer(Save()) == FileExists(settings["game"])

    env = BatchEnv(set_up(EnvSettings(**settings)), 1)
    env.restart(idle_frames=0)
    assert env.progress.position.item() == int(x.now) > 48


def test_an_unsaved_draft_outlives_the_maker_until_it_is_saved_or_discarded(runs_dir):
    def reopened():
        maker = Server("")
        return maker, maker.unsaved, maker.answer(Play([], 0, 64, 60)).entries[0].text

    assert Server("").answer(Edit("x", "ram[0x14]")).unsaved
    maker, *state = reopened()
    assert state == [True, "ram[0x14]"] and "Restored" in maker.greeting[0]
    assert not Path("profiles").exists()
    maker.answer(Do("discard"))
    maker, *state = reopened()
    assert state == [False, ""]
    maker.answer(Edit("x", "ram[0x15]"))
    assert not maker.answer(Save()).unsaved
    assert not Server("").unsaved


def test_saving_a_profile_keeps_the_comments_in_it(runs_dir):
    Path("a.nes").write_bytes(load_rom(None).image[:-1] + b"?")
    text = f"""# My notes.
name = "a"  # for now
progress = "time"
max_speed = 8

[dumps]
{load_rom("a.nes").sha1} = ""

[values]  # from a RAM map
# Found by hand.
death = "ram[0x10] == 2"  # dying
y = "ram[0x16]"  # wrong?

# Skips the title.
[start]
inputs = [["START", 9]]
"""
    Path("profiles").mkdir()
    (path := Path("profiles/a.toml")).write_text(text)
    maker = Server("a.nes")
    for name, formula in (("y", "ram[0x17]"), ("lives", "ram[0x12]"), ("death", "lives == 0"), ("name", "b")):
        maker.answer(Edit(name, formula))
    maker.answer(Save(replace=True))
    old_values = text[text.index("# Found") : text.index("\n# Skips")]
    values = (
        'y = "ram[0x17]"  # wrong?\nlives = "ram[0x12]"\n# Found by hand.\ndeath = "lives == 0"  # dying\n'
    )
    assert path.read_text() == text.replace(old_values, values).replace('"a"', '"b"')
