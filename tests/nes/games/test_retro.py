"""Stable Retro's format, with integrations made up for Sprout."""

import json
from pathlib import Path

import numpy as np
import pytest

from fctui.nes.actions import RIGHT
from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.game_setup import set_up
from fctui.nes.games.catalogue import profile_named
from fctui.nes.roms.ines import load_rom
from fctui.nes.settings import EnvSettings

INFO = {
    "x": {"address": 0x14, "type": "<u2"},
    "lives": {"address": 0x12, "type": "|i1"},
    "score": {"address": 0x23, "type": ">n6"},
    "saved": {"address": 0x6000, "type": "|u1"},
}
SCENARIO = {
    "reward": {"variables": {"x": {"reward": 2.0}}},
    "done": {"condition": "all", "variables": {"lives": {"op": "negative", "measurement": "delta"}}},
}


def integration(name, info=INFO, scenario=SCENARIO):
    (folder := Path("data", name)).mkdir(parents=True)
    (folder / "data.json").write_text(json.dumps({"info": info}))
    if scenario is not None:
        (folder / "scenario.json").write_text(json.dumps(scenario))
    (folder / "rom.sha").write_text(load_rom(None).sha1 + "\n")
    (folder / "Level1.state").touch()
    return folder


def test_an_imported_profile_pays_and_ends_as_its_scenario_says(fctui):
    told = fctui("profile", "import", integration("LittleSprout-Nes-v0")).out
    assert "save states (1)" in told
    assert "cartridge's RAM" in told
    env = BatchEnv(set_up(EnvSettings(game="littlesprout-nes-v0", stagnation_frames=0)), 1)
    env.restart()
    start, furthest, paid = env.reading["their_x"].item(), 0, 0
    while not env.outcome(0):
        paid += env.press(np.array([RIGHT])).rewards.item()
        furthest = max(furthest, env.reading["their_x"].item())
    assert (env.game.title, env.outcome(0), paid) == ("Little Sprout", "death", 2 * (furthest - start))
    assert env.progress.position.item() == paid


@pytest.mark.parametrize(
    ("layout", "value"),
    [
        ({"type": "|i1"}, -0x6E),
        ({"type": "|u1", "mask": 0x0F}, 2),
        ({"type": "|d1"}, 92),
        ({"type": ">u2"}, 0x9234),
        ({"type": ">i2"}, 0x9234 - 0x10000),
        ({"type": "<u3"}, 0x853492),
        ({"type": "<i3"}, 0x853492 - 0x1000000),
        ({"type": ">d3"}, 923485),
        ({"type": "<d3"}, 853492),
        ({"type": ">n3"}, 245),
        ({"type": "<n3"}, 542),
    ],
)
def test_each_type_of_variable(fctui, layout, value):
    fctui("profile", "import", integration("A-Nes", {"score": {"address": 1} | layout}, {}))
    ram = np.zeros((1, 2048), np.uint8)
    ram[0, 1:4] = 0x92, 0x34, 0x85
    assert profile_named("a-nes").read(ram)["score"].item() == value


def test_of_many_each_imports_or_is_refused_with_a_reason(fctui):
    integration("Lua-Nes", scenario={"reward": {"script": "lua:reward"}})
    integration("Bare-Nes", scenario=None)
    integration("Far-Nes", scenario={"done": {"variables": {"saved": {"op": "zero"}}}})
    integration("Odd-Nes", {"a": {"address": 0, "type": "><u4"}})
    integration("Other-Genesis")
    answer = fctui("profile", "import", "data", "--json").json
    assert [(entry["name"], "Lua" in entry["left_out"]) for entry in answer["imported"]] == [
        ("Lua-Nes", True)
    ]
    causes = {"Bare-Nes": "no scenario.json", "Far-Nes": "uses saved", "Odd-Nes": "type '><u4'"}
    assert [causes[entry["name"]] in entry["reason"] for entry in answer["refused"]] == [True] * 3


def test_importing_again_keeps_an_edit(fctui):
    fctui("profile", "import", folder := integration("A-Nes"))
    (path := Path("profiles/retro/A-Nes.toml")).write_text(edited := path.read_text() + "# mine\n")
    assert "--force" in fctui("profile", "import", folder, code=2).err
    assert path.read_text() == edited
