import dataclasses
import zlib

import msgspec
import numpy as np
import pytest

from fctui.core.base.errors import FctuiError, InputError
from fctui.nes import _native
from fctui.nes.actions import RIGHT, A
from fctui.nes.env.game_setup import set_up
from fctui.nes.games.catalogue import profile_from_text
from fctui.nes.games.profile import blank_profile
from fctui.nes.player.episode import Episode
from fctui.nes.roms.ines import BUILT_IN_ROM, load_rom
from fctui.nes.search import storage
from fctui.nes.search.explorer import Options
from fctui.nes.search.levels import LevelSearch
from fctui.nes.search.storage import dump_search, restore_search
from fctui.nes.settings import EnvSettings


def sprout(profile=None, **settings):
    return set_up(EnvSettings(**{"threads": 1} | settings), profile=profile)


def sprout_with(old, new):
    path = BUILT_IN_ROM.with_suffix(".toml")
    assert old in path.read_text()
    return sprout(profile_from_text(path.read_text().replace(old, new), path))


def deadly_past_100():
    return sprout_with('death = "mode == 2"', 'death = "x > 100"')


def summary(search):
    return search.steps, search.deaths, search.furthest().buttons.tobytes(), np.array(search.cells()).tolist()


@pytest.fixture(scope="module")
def solved():
    search = LevelSearch(sprout(), "1-1")
    return search, search.run(100_000)


def test_consoles_are_cloned_through_slots():
    image, states = load_rom(None).image, _native.States()
    batch, other = _native.Batch(image, 3, 1), _native.Batch(image, 2, 1)
    batch.step(np.zeros((3, 2), np.uint8), np.array([5, 9, 14], np.int32))
    batch.store(np.array([2, 0]), states, np.array([7, 1]))
    other.restore(np.array([0, 1]), states, np.array([1, 7]))
    assert [other.save(0), other.save(1)] == [batch.save(0), batch.save(2)] != [batch.save(2), batch.save(0)]

    with pytest.raises(ValueError, match="another ROM or timing"):
        _native.Batch(image, 1, 1, pal=True).restore(np.array([0]), states, np.array([1]))
    assert states.nbytes > 0
    states.drop(np.array([1, 7]))
    assert states.nbytes == 0
    for console, slot in ((0, 1), (0, -1), (0, 1 << 32), (2, 0)):
        with pytest.raises(IndexError):
            other.restore(np.array([console]), states, np.array([slot]))


@pytest.mark.slow
def test_a_route_clears_its_level_from_power_on(solved):
    search, attempt = solved
    route = search.route(attempt)
    result = Episode.of_recording(search.game, route).result()
    assert (result["cleared"], result["ram_sha1"], result["max_x"]) == (
        True,
        route.ram_sha1,
        attempt.position,
    )


def test_a_route_that_does_not_replay_is_refused(solved):
    search, attempt = solved
    with pytest.raises(FctuiError, match="does not clear the level"):
        search.route(dataclasses.replace(attempt, buttons=attempt.buttons[:-1]))
    with pytest.raises(FctuiError, match="ends with a death"):
        LevelSearch(deadly_past_100(), "1-1").route(attempt)


def test_a_search_goes_on_to_other_ways_and_a_ban_forgets_one():
    search = LevelSearch(sprout(), "1-1", Options(past=200))
    first = search.run(20_000)
    first_half = first.buttons[: len(first.buttons) // 2].tobytes()
    assert any(path.startswith(first_half) for path in search.archive.paths)
    search.ban(first)
    assert not any(path.startswith(first_half) for path in search.archive.paths)
    second = search.run(20_000)
    assert not second.buttons.tobytes().startswith(first_half) and search.found == [first, second]


@pytest.mark.slow
def test_only_the_seed_matters_and_not_threads_slices_or_a_resume():
    options = Options(seed=5, memory_mb=1)
    whole, reseeded = (LevelSearch(sprout(), "1-2", each) for each in (options, Options(seed=6, memory_mb=1)))
    whole.run(4000)
    reseeded.run(4000)
    first, resumed = (LevelSearch(sprout(threads=3), "1-2", options) for _ in range(2))
    first.run(2000)
    restore_search(resumed, dump_search(first))
    while resumed.steps < whole.steps:
        resumed.run(1)
    assert summary(resumed) == summary(whole) != summary(reseeded)


def test_a_search_keeps_to_its_memory_budget_and_still_gets_on():
    search, sizes = LevelSearch(sprout(), "1-1", Options(memory_mb=1, past=900)), []
    while not search.run(1):
        assert search.archive.nbytes <= 1 << 20 and search.steps < 100_000
        sizes.append(search.cell_count)
    assert min(np.diff(sizes)) < 0
    search.route(search.found[0])


def test_a_search_stops_past_a_place_with_the_given_actions():
    actions = (RIGHT, RIGHT | A)
    attempt = LevelSearch(sprout(), "1-1", Options(past=300, actions=actions)).run(20_000)
    assert attempt.outcome == "past" and 300 <= attempt.position < 320
    assert set(attempt.buttons) == set(actions)


def test_patience_does_not_run_out_in_steps_that_got_further():
    search = LevelSearch(sprout(), "1-1", Options(past=900))
    assert search.run_while_gaining(1, keep_going=lambda: False) is None
    assert search.run_while_gaining(1).outcome == "past"


def test_with_no_clear_the_furthest_route_and_its_obstacle_are_known():
    search = LevelSearch(deadly_past_100(), "1-1")
    assert search.run(1500) is None
    furthest = search.furthest()
    assert furthest.outcome == "stuck" and furthest.position == search.frontier > 90
    assert f"past position {furthest.position} was found; explorations died there" in search.obstacle()
    assert search.cells().deaths.sum() == search.deaths == sum(died for *_, died in search.endings) > 0
    search.route(furthest)
    with pytest.raises(FctuiError, match="it ends at"):
        search.route(dataclasses.replace(furthest, buttons=furthest.buttons[:3]))


def test_warps_are_avoided_unless_asked_for():
    game = sprout_with("[search]", '[search]\nwarp = "x > 100"')
    avoiding, taking = (LevelSearch(game, "1-1", Options(warps=warps)) for warps in (False, True))
    avoiding.run(2000)
    taking.run(2000)
    assert avoiding.frontier <= 100 < taking.frontier


def test_a_profile_adds_values_to_the_cell():
    def most_cells_in_one_square(game):
        search = LevelSearch(game, "1-1")
        search.run(1500)
        cells = search.cells()
        return np.unique([cells.x[1:] // 16, cells.y[1:] // 16], axis=1, return_counts=True)[1].max()

    assert most_cells_in_one_square(sprout()) == 2  # standing, and passing through
    assert most_cells_in_one_square(sprout_with("[search]", '[search]\ncell = ["x % 2"]')) == 4


def test_with_no_profile_cells_come_from_the_screen():
    search = LevelSearch(sprout(blank_profile("Unknown")), "")
    assert search.run(2000) is None
    assert search.cell_count > 20 and search.frontier > 3
    assert "nothing says when a level is cleared" in search.obstacle()
    search.route(search.furthest())


def test_a_search_needs_the_native_emulator():
    game = sprout()
    with pytest.raises(InputError, match="needs the native emulator"):
        LevelSearch(dataclasses.replace(game, settings=EnvSettings(emulator="nes-py")), "1-1")


def test_a_saved_search_that_is_damaged_foreign_or_too_large_is_refused(monkeypatch):
    search = LevelSearch(sprout(), "1-1")
    search.run(300)
    data = dump_search(search)
    fields = msgspec.msgpack.decode(zlib.decompress(data))
    forgeries = [
        {"table": fields["table"][:-1]},
        {"paths": []},
        {"cell_snapshots": fields["cell_snapshots"][1:]},
        {"console_snapshots": [b"x"] * 64},
        {"explorations": b"\x7f" * len(fields["explorations"])},
        {"random": b"[]"},
    ]
    forged = [zlib.compress(msgspec.msgpack.encode(fields | change), 1) for change in forgeries]
    for damaged in (b"", data[:-2], data[:99] + data[100:], *forged):
        with pytest.raises(InputError, match="damaged"):
            restore_search(LevelSearch(sprout(), "1-1"), damaged)
    with pytest.raises(InputError, match="another ROM, level"):
        restore_search(LevelSearch(sprout(), "1-2"), data)
    monkeypatch.setattr(storage, "SPARE_BYTES", 0)
    with pytest.raises(InputError, match="over the limit of 2 MiB"):
        restore_search(LevelSearch(sprout(), "1-1", Options(memory_mb=1)), zlib.compress(bytes(3 << 20)))
