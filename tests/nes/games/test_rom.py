import gzip
import io
import sys
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fctui.core.base.errors import InputError
from fctui.core.trainers.settings import fields_of
from fctui.nes.emulators import choose_emulator, nes_py_machine
from fctui.nes.env.game_setup import set_up
from fctui.nes.games.catalogue import profile_for
from fctui.nes.roms.discovery import describe_roms, find_rom
from fctui.nes.roms.ines import BUILT_IN_ROM, load_rom
from fctui.nes.settings import EnvSettings, Settings
from fctui.screens.dialogs.file_picker import browse
from tests.native.cartridges import cartridge

CLEAN = BUILT_IN_ROM.read_bytes()


def saved(folder, data):
    (path := folder / "游戏 [!].NES").write_bytes(data)
    return path


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return packed.getvalue()


def with_mapper(number):
    return CLEAN[:6] + bytes([CLEAN[6] & 15 | number << 4 & 0xF0, number & 0xF0]) + CLEAN[8:]


def test_the_built_in_game_and_both_marios_have_profiles(mario):
    assert profile_for(load_rom(None).sha1).name == "Sprout"
    assert profile_for(load_rom(mario).sha1) is profile_for("facee9c577a5262dbe33ac4930bb0b58c8c037f7")
    assert profile_for(load_rom(mario).sha1).name == "Super Mario Bros."


@pytest.mark.parametrize(
    ("data", "note"),
    [
        (CLEAN[:7] + b"DiskDude!" + CLEAN[16:], "junk"),
        (CLEAN + b"A TITLE".ljust(128), "128 bytes after"),
        (CLEAN[:7] + b"8 bit man" + CLEAN[16:], "junk"),
        (CLEAN[:7] + b"0demi" + CLEAN[12:], "junk"),
        (CLEAN + b"\xff" * 24576, "24,576 bytes after"),
        (CLEAN[16:], "no header"),
        (gzip.compress(CLEAN), "gzip"),
        (zipped({"Sprout (U) [!].NES": CLEAN}), "unpacked Sprout (U)"),
        (zipped({"README.txt": "hi", "a/幼苗.nes": CLEAN, "__MACOSX/a/._幼苗.nes": "x"}), "unpacked a/幼苗"),
        (zipped({"README.txt": "hi", "sprout.bin": CLEAN}), "unpacked sprout.bin"),
        (zipped({"sprout.nes": CLEAN[16:]}), "unpacked"),
        (zipped({"a.nes": CLEAN}, zipfile.ZIP_LZMA), "unpacked a.nes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_untidy_dumps_give_the_clean_image(tmp_path, data, note):
    rom = load_rom(path := saved(tmp_path, data))
    assert rom.image == CLEAN
    assert note in rom.notes[0]
    assert path.read_bytes() == data


def test_an_nes_2_header_gives_the_same_game_and_its_region(fctui, tmp_path):
    clean = fctui("rom", "info", "--json").json
    header = CLEAN[:7] + b"\x08\x00\x00\x07\x00\x01\x00\x00\x01"
    info = fctui("rom", "info", saved(tmp_path, header + CLEAN[16:]), "--json").json
    assert (info["sha1"], info["game"], info["timing"]) == (clean["sha1"], "Sprout", "pal")
    assert "NES 2.0" in info["notes"][0]
    assert fctui("rom", "info", saved(tmp_path, header + bytes(40960)), "--json").json["region"] == "PAL"


def test_a_profile_restores_the_half_of_the_mapper_that_junk_overwrote(runs_dir, tmp_path):
    image = with_mapper(66)[:-1] + b"?"
    sha1 = load_rom(saved(tmp_path, image)).sha1
    (tmp_path / "profiles").mkdir()
    text = f'name = "a"\nprogress = "time"\nheader = {list(image[4:8])}\ndumps = {{ {sha1} = "" }}'
    (tmp_path / "profiles/a.toml").write_text(text)
    assert load_rom(saved(tmp_path, image[:7] + b"DiskDude!" + image[16:])).image == image


def test_a_known_dump_shows_its_region_whatever_the_header_says(fctui, mario):
    assert fctui("rom", "info", mario, "--json").json["region"] == "Europe"


def test_several_roms_in_a_zip_are_listed_and_one_can_be_chosen(runs_dir, tmp_path):
    (pack := tmp_path / "pack.zip").write_bytes(zipped({"one.nes": CLEAN[:-1] + b"?", "b/Two.nes": CLEAN}))
    with pytest.raises(InputError, match=r"2 ROMs: one\.nes, b/Two\.nes; choose one, as in .*pack\.zip/one"):
        load_rom(pack)
    assert load_rom(pack / "b/Two.nes").image == load_rom(pack / "two.nes").image == CLEAN
    with pytest.raises(InputError, match=r"did you mean one\.nes"):
        load_rom(pack / "on.nes")
    assert [entry.path for entry in browse("pack.zip/o", (".nes",))] == ["pack.zip/one.nes"]
    assert describe_roms() == [(pack / "one.nes", "no profile, mapper 0"), (pack / "b/Two.nes", "Sprout")]
    assert find_rom(load_rom(pack / "one.nes").sha1, "/gone.nes").path == pack / "one.nes"


def test_a_bad_rom_is_refused_before_a_run_is_made(fctui, runs_dir, tmp_path):
    assert "truncated" in fctui("train", "--rom", saved(tmp_path, CLEAN[:9000]), "--detach", code=2).err
    assert not runs_dir.exists()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (CLEAN[:9], "truncated"),
        (CLEAN[:-1], "truncated"),
        (b"<!DOCTYPE html>", "web page"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (b"FDS\x1a", "Disk System"),
        (b"\xef\xbb\xbf\n<html>", "web page"),
        (b"\x01*NINTENDO-HVC*" + bytes(100), "Disk System"),
        (b"NESM\x1a\x01", "NSF"),
        (bytes(0x104) + b"\xce\xed\x66\x66", "not an NES ROM"),
        (zipped({"a.nes": CLEAN}, zipfile.ZIP_BZIP2), "compressed with bzip2; unpack it first"),
        (CLEAN[16:-1] + b"?", "no iNES header"),
        (CLEAN + bytes(9 << 20), "over the limit"),
        (gzip.compress(CLEAN + bytes(9 << 20), 1), "unpacks past the limit of 8 MiB"),
        (zipped({"a.nes": CLEAN + bytes(9 << 20)}), "unpacks past the limit of 8 MiB"),
        (gzip.compress(CLEAN)[:-99], "truncated"),
        (zipped({"a.nes": CLEAN})[:-99], "truncated"),
        (zipped({"a.txt": "a", "b.png": "b"}), "no NES ROM, only: a.txt, b.png"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_refused_with_the_cause(tmp_path, data, cause):
    with pytest.raises(InputError, match=cause):
        load_rom(saved(tmp_path, data))


@given(st.binary(min_size=12, max_size=12))
def test_any_header_loads_or_is_refused(tmp_path_factory, header):
    try:
        rom = load_rom(saved(tmp_path_factory.mktemp("rom"), CLEAN[:4] + header + CLEAN[16:]))
    except InputError as error:
        assert error.setting == "rom"
    else:
        assert len(rom.image) == 16 + rom.prg_bytes + rom.chr_bytes


def test_auto_prefers_native_and_falls_back_with_a_note(tmp_path, monkeypatch):
    assert choose_emulator("auto", load_rom(None), "auto") == ("native", "ntsc", [])
    monkeypatch.setattr(nes_py_machine, "mappers", lambda: [0, 5])
    emulator, _, notes = choose_emulator("auto", load_rom(saved(tmp_path, with_mapper(5))), "auto")
    assert emulator == "nes-py"
    assert "mapper 5 is not supported by the native core" in notes[0]


def test_a_missing_native_module_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "fctui.nes._native", None)
    monkeypatch.delattr("fctui.nes._native", raising=False)
    with pytest.raises(InputError, match="not built, or does not load"):
        set_up(EnvSettings(emulator="nes-py"))


def test_an_unknown_mapper_is_named_with_the_supported_ones(tmp_path):
    with pytest.raises(InputError, match=r"mapper 99 .* 0, 1, 2, 3, 4, 7, 9, 10, 11, 21"):
        choose_emulator("auto", load_rom(saved(tmp_path, with_mapper(99))), "auto")


def test_timing_follows_the_header(tmp_path):
    rom = load_rom(saved(tmp_path, CLEAN[:9] + b"\x01" + CLEAN[10:]))
    assert [choose_emulator(*case)[1] for case in (("auto", rom, "auto"), ("auto", rom, "ntsc"))] == [
        "pal",
        "ntsc",
    ]
    assert "only NTSC" in choose_emulator("nes-py", rom, "auto")[2][0]


def test_timing_follows_a_known_dump_unless_it_is_given(fctui, mario):
    assert fctui("rom", "info", mario, "--json").json["timing"] == "pal"
    for flags, timing in (((), "pal"), (("--timing", "ntsc"), "ntsc"), (("--emulator", "nes-py"), "ntsc")):
        assert fctui("rom", "run", mario, "--frames", 1, *flags, "--json").json["timing"] == timing


@pytest.mark.parametrize(
    ("region", "name", "timing"),
    [
        ("Europe", "a.nes", "pal"),
        ("USA and Europe", "a.nes", "ntsc"),
        ("USA", "a (E).nes", "ntsc"),
        ("", "a (Europe) (Rev 1).nes", "pal"),
        ("", "a (USA, Europe).nes", "ntsc"),
    ],
)
def test_timing_follows_a_users_profile_and_else_the_files_name(fctui, tmp_path, region, name, timing):
    (tmp_path / name).write_bytes(CLEAN[:-1] + b"?")
    (tmp_path / "profiles").mkdir()
    text = f'name = "a"\nprogress = "time"\ndumps = {{ {load_rom(name).sha1} = "{region}" }}'
    (tmp_path / "profiles/a.toml").write_text(text)
    assert fctui("rom", "run", name, "--frames", 1, "--json").json["timing"] == timing


def test_a_trainer_is_loaded_at_7000(fctui, tmp_path):
    trainer = bytes(range(256)) * 2
    path = saved(tmp_path, CLEAN[:6] + bytes([CLEAN[6] | 4]) + CLEAN[7:16] + trainer + CLEAN[16:])
    result = fctui("rom", "run", path, "--frames", 5, "--peek", "7000:512", "--json").json
    assert (bytes(result["peek"]), result["sha1"]) == (trainer, load_rom(None).sha1)
    on_nes_py = ("--frames", 20, "--emulator", "nes-py", "--json")
    assert fctui("rom", "run", path, *on_nes_py).json == fctui("rom", "run", *on_nes_py).json


@pytest.mark.parametrize(("banks", "first_bank"), [(0, 4), (1, 4), (2, 2), (4, 1)])
def test_mmc1_gets_the_ram_that_an_old_header_declares(fctui, tmp_path, banks, first_bank):
    def select(bank):
        return "".join(f"lda #{bank << 2 >> bit & 1}\nsta $A000\n" for bit in range(5))

    fill = "".join(f"{select(bank)}lda #{bank + 1}\nsta $6000\n" for bank in range(4))
    image = cartridge(fill + select(0), mapper=1)
    path = saved(tmp_path, image[:8] + bytes([banks]) + image[9:])
    assert fctui("rom", "run", path, "--frames", 2, "--peek", 6000, "--json").json["peek"] == [first_bank]


@pytest.mark.parametrize(
    "command", [("rom", "run", "--frames", 1, "--screenshot"), ("profile", "make", "--output")], ids=str
)
def test_an_output_file_is_not_replaced_unasked(fctui, tmp_path, command):
    (path := tmp_path / "mine.toml").write_text("mine")
    assert "--force" in fctui(*command, path, code=2).err
    assert path.read_text() == "mine"


def test_a_screenshot_is_replaced_with_force(fctui, tmp_path):
    (path := tmp_path / "a.png").write_text("mine")
    fctui("rom", "run", "--frames", 1, "--screenshot", path, "--force")
    assert path.read_bytes().startswith(b"\x89PNG")


def test_browsing_for_a_rom_offers_no_other_archive(runs_dir, tmp_path):
    (tmp_path / "best_agent.zip").write_bytes(zipped({"data": "{}", "policy.pth": ""}))
    (tmp_path / "game.zip").write_bytes(zipped({"game.nes": CLEAN}))
    (tmp_path / "logs.tar.gz").touch()
    offered = [entry.path for entry in browse("", fields_of(Settings)["rom"].suffixes)]
    assert [path for path in offered if not path.endswith("/")] == ["game.zip"]


def test_a_broken_rom_in_a_zip_hides_no_other(runs_dir):
    with zipfile.ZipFile("pack.zip", "w") as pack:
        pack.writestr("a.nes", BUILT_IN_ROM.read_bytes()[:100])
        pack.writestr("b.nes", BUILT_IN_ROM.read_bytes())
    assert [(path.name, game) for path, game in describe_roms()] == [("b.nes", "Sprout")]
