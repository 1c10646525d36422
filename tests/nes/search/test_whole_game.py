"""Shortening a route, and playing Sprout from power-on to its ending."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from fctui.core.base.errors import InputError
from fctui.nes import _native
from fctui.nes.actions import LEFT, RIGHT
from fctui.nes.env.game_setup import profile_of_run, set_up
from fctui.nes.games.catalogue import built_in_profiles, profile_from_text
from fctui.nes.roms.ines import BUILT_IN_ROM, load_rom
from fctui.nes.routes import play_route
from fctui.nes.search.cells import Tracker
from fctui.nes.search.explorer import Options, Search
from fctui.nes.search.levels import LevelSearch, LevelShortening
from fctui.nes.search.whole_game import WholeGame
from fctui.nes.settings import EnvSettings

SPROUT = BUILT_IN_ROM.with_suffix(".toml").read_text()
ENDING = 'ending = "mode == 4 and lives > 0"'


def sprout(*edits):
    """Sprout, with pairs of texts replaced in its profile."""
    text = SPROUT
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    return set_up(EnvSettings(threads=1), profile=profile_from_text(text, Path("sprout.toml")))


def run_until(whole, condition):
    while not condition():
        assert whole.steps < 300_000
        whole.run(1)
    return whole


@cache
def won():
    """A finished search, and what it would have saved in its second level."""
    whole = WholeGame(sprout(), Options(), shorten=False)
    saved = run_until(whole, lambda: whole.legs and whole.search.steps).dump()
    return run_until(whole, lambda: whole.finished), saved


def restored(game, **options):
    whole = WholeGame(game, Options(), shorten=False, **options)
    whole.restore(won()[1])
    return whole


def changes(buttons):
    return np.count_nonzero(np.diff(buttons))


@pytest.mark.slow
def test_shortening_takes_out_waiting_and_jitter():
    dawdle = np.array([0] * 20 + [RIGHT, LEFT] * 10, np.uint8)
    search, tracker = LevelSearch(game := sprout(), "1-1"), Tracker(game, 1)
    tracker.restart(search.snapshot)
    for held in dawdle.reshape(-1, 1):
        tracker.step(held, np.ones(1, np.bool_))
    slow = np.concatenate([dawdle, Search(game, tracker.consoles.save(0)).run(100_000).buttons])
    shortening = LevelShortening(search, slow)
    shortening.run(1_000_000)
    assert shortening.done
    assert len(shortening.buttons) <= len(slow) - 30
    assert changes(shortening.buttons) < 0.7 * changes(slow)
    assert play_route(game, shortening.route()).cleared


@pytest.mark.slow
def test_the_buttons_alone_win_the_game_on_a_bare_console():
    route = won()[0].route()
    assert not route.start.writes
    console = _native.Batch(load_rom(None).image, 1, 1)
    steps = [(held, route.frame_skip) for held in route.buttons()]
    seen = []
    for held, frames in [*route.start.inputs, (0, 1), *steps]:
        console.step(np.array([[held, 0]], np.uint8), np.array([frames], np.int32))
        seen.append(tuple(console.ram[0, 0x10:0x13]))  # mode, level, lives
    assert seen[-1] == (4, 2, 3)
    assert {level for mode, level, _ in seen if mode == 3} == {0, 1, 2}
    assert [leg.level for leg in won()[0].legs] == ["1-1", "1-2", "1-3"]


@pytest.mark.slow
def test_a_restored_search_finds_the_same_route():
    whole = restored(sprout())
    whole.run(1_000_000)
    assert (whole.legs, whole.steps) == (won()[0].legs, won()[0].steps)


@pytest.mark.slow
def test_it_backs_out_of_a_state_from_which_no_way_leads_on():
    whole = restored(sprout())
    score = whole.search.game.profile.read(whole.search.tracker.consoles.ram)["score"].min()
    doomed = ('mode == 2"', f'mode == 2 or mode == 1 and scene == 1 and x > 64 and score == {score}"')
    whole = WholeGame(sprout(doomed), Options(), shorten=False, patience=1000)
    run_until(whole, lambda: whole.retreats)
    assert (whole.legs, whole.level) == ([], "1-1")
    assert whole.obstacle().startswith("in level 1-2: no way past")
    assert play_route(sprout(), whole.route()).levels_cleared == 1
    run_until(whole, lambda: whole.legs and whole.search.frontier > 200)
    assert whole.legs[0] != won()[0].legs[0]


@pytest.mark.slow
@pytest.mark.parametrize("warps", [False, True])
def test_a_clear_that_skips_a_level_is_taken_only_with_warps(warps):
    game = sprout(("1-2 = [1]\n1-3 = [2]", "1-3 = [2]\n1-2 = [1]"))
    whole = WholeGame(game, Options(warps=warps), shorten=False)
    run_until(whole, lambda: whole.search.found)
    whole.run(1)
    assert len(whole.legs) == warps
    assert ("neither the next level nor the ending" in whole.obstacle()) != warps


def test_a_profile_without_an_ending_is_refused():
    with pytest.raises(InputError, match="does not say what its ending is"):
        WholeGame(sprout((ENDING, "")), Options())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rom_sha1": "0" * 40}, "another ROM"),
        ({"steps": -1}, "steps"),
        ({"legs": [{"level": "1-1", "buttons": "AAAA" * 50_000}]}, "over the limit of 500,000 frames"),
        ({"legs": [{"level": "1-1", "buttons": ""}] * 1001}, "1,000 levels"),
    ],
)
def test_a_damaged_saved_search_is_refused(change, message):
    whole = WholeGame(sprout(), Options())
    line, _, rest = whole.dump().partition(b"\n")
    with pytest.raises(InputError, match=message):
        whole.restore(json.dumps(json.loads(line) | change).encode() + b"\n" + rest)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('ending = "lives"', "search.ending must be one condition"),
        ('cell = ["x / 2"]', "search.cell must be one whole number or condition"),
        ('warps = "x > 0"', "did you mean warp"),
    ],
)
def test_a_mistake_in_the_search_table_is_named(line, message):
    with pytest.raises(InputError, match=message):
        sprout((ENDING, line))


def test_a_run_of_the_lost_levels_that_had_no_profile_keeps_none(mario):
    rom = load_rom(Path(mario).with_name("super-mario-bros-2.nes"))
    game = set_up(EnvSettings(), rom)
    assert game.profile is built_in_profiles()["lost-levels"]
    assert profile_of_run(game.settings, rom, None) is None
    assert profile_of_run(replace(game.settings, level=None), rom, None).progress == "novelty"
