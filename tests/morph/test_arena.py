import gc
import weakref

import numpy as np
import pytest
from msgspec.structs import replace

from fctui.morph.world.rules import Outcome
from tests.morph.support import ORIGINAL, arena_of, rest, scene


def posed(env_name, *places, step=10, **values):
    """Each torso at a place, with its knees in range."""
    arena = arena_of(scene(env_name, **ORIGINAL | values))
    world = arena.world
    world.radii[:], world.steps[:] = 3, step
    for seat, place in zip(world.seats, places, strict=True):
        limits = {hinge.name: hinge.limits for hinge in seat.body.torso.all_hinges()}
        seat.qpos[0] = (*place, 1, 0, 0, 0, *np.radians(list(limits.values())).mean(axis=1))
    world.batch.forward()
    arena._rules.begin(slice(None))
    return arena


@pytest.mark.parametrize(
    ("env_name", "places", "step", "outcomes", "sparse", "cut_short"),
    [
        ("run-to-goal-ants", [(0, 2, 1), (0, -2, 1)], 10, "none none", [0, 0], False),
        ("run-to-goal-ants", [(4.2, 2, 1), (0, -2, 1)], 10, "goal beaten", [1000, -1000], False),
        ("run-to-goal-ants", [(-4.2, 2, 1), (-4.2, -2, 1)], 10, "beaten goal", [-1000, 1000], False),
        ("run-to-goal-ants", [(4.2, 2, 1), (-4.2, -2, 1)], 10, "dead_heat dead_heat", [0, 0], False),
        ("run-to-goal-ants", [(0, 2, 0.1), (0, -2, 1)], 10, "fall rival_fell", [0, 0], False),
        ("run-to-goal-ants", [(0, 2, 1), (0, -2, 1)], 499, "stall stall", [0, 0], True),
        ("run-to-goal-devants", [(0, 2, 1), (0, -2, 1.4)], 10, "rival_fell fall", [0, 0], False),
        ("run-to-goal-animals", [(0, 2, 0.1), (0, -2, 1)], 10, "none none", [0, 0], False),
        ("run-to-goal-ant", [(4.2, 0, 1)], 10, "goal", [0], True),
        ("run-to-goal-bug", [(-4.2, 0, 1)], 10, "goal", [0], True),
        ("robo-sumo-ants", [(3.1, 0, 2), (0, 0, 2)], 10, "ring_out win", [-2000, 2000], False),
        ("robo-sumo-ants", [(2, 0, 2), (-1, 0, 0.6)], 10, "win fall", [2000, -2000], False),
        ("robo-sumo-ants", [(3.1, 0, 2), (-3.1, 0, 2)], 10, "ring_out ring_out", [0, 0], False),
        ("robo-sumo-ants", [(2, 0, 2), (-1, 0, 2)], 499, "stall stall", [-1000, -1000], False),
        ("sumo-ants", [(3.1, 0, 2), (0, 0, 2)], 10, "ring_out rival_fell", [-1000, 0], False),
        ("sumo-ants", [(3.1, 0, 2), (2.7, 0, 2)], 10, "ring_out win", [-1000, 1000], False),
        ("sumo-ants", [(2, 0, 2), (-1, 0, 2)], 499, "stall stall", [-1000, -1000], False),
        ("you-shall-not-pass-humans", [(0, 2, 1.5), (-4.2, 0, 1.5)], 10, "beaten goal", [-1000, 1000], False),
        ("you-shall-not-pass-humans", [(0, 2, 1.5), (0, 0, 0.05)], 10, "win fall", [1000, -1000], False),
        ("you-shall-not-pass-humans", [(0, 2, 1.5), (0, 0, 1.5)], 499, "win stall", [0, -1000], False),
    ],
)
def test_endings_and_their_sparse_rewards(env_name, places, step, outcomes, sparse, cut_short):
    arena = posed(env_name, *places, step=step)
    step_result = arena.step(rest(arena))
    assert " ".join(Outcome(code).name.lower() for code in step_result.outcomes[:, 0]) == outcomes
    assert (step_result.sparse[:, 0].tolist(), step_result.cut_short[0]) == (sparse, cut_short)


def test_with_the_sparse_reward_off_the_line_ends_nothing():
    arena = posed("run-to-goal-spiders", (4.2, 2, 1), (0, -2, 1), use_parse_reward=False)
    assert not arena.step(rest(arena)).outcomes.any()


@pytest.mark.parametrize(
    ("env_name", "height", "expected"),
    [
        ("run-to-goal-ants", 1.1, [2 + 1 - 0.5 * 32, -2 + 1]),
        ("run-to-goal-bugs", 1.1, [2 + 1 - 0.08 * 48, -2 + 1]),
        ("run-to-goal-evoants", 1.1, [2 - 1e-4 * 4, -2]),
        ("run-to-goal-humans", 1.8, [6.25 * 2 + 5 - 0.1 * 68, -6.25 * 2 + 5]),
        ("robo-sumo-ants", 2, [2 - 3.2 + 20 - 10 * np.exp(-1.53), 2 - 10 * np.exp(-1.47)]),
        ("sumo-ants", 2, [5 - 3.2 - 1.47, 5 - 1.53]),
    ],
)
def test_dense_rewards_in_flight(env_name, height, expected):
    """Both drift towards +x at 2 m/s, and agent 0 asks for 2 of every motor, over their limit."""
    arena = posed(env_name, (-1.5, 0, height), (1.5, 0, height))
    for seat in arena.world.seats:
        seat.qvel[0, 0] = 2
    actions = rest(arena)
    actions[0] += 2
    assert arena.step(actions).dense[:, 0] == pytest.approx(expected, abs=0.1, rel=0.02)


def test_wrestling_pays_for_pushing_for_being_lower_and_for_the_opponents_tilt():
    """Both drift outwards at 2 m/s. Agent 0 is 1.5 m behind agent 1, which is 3 m higher and on its side."""
    arena = posed("robo-sumo-ants", (0.5, 0, 2), (2, 0, 5), reward="wrestling")
    for seat in arena.world.seats:
        seat.qvel[0, 0] = 2
    arena.world.seats[1].qpos[0, 3:7] = 0.5**0.5, 0.5**0.5, 0, 0
    arena.step(rest(arena))  # pays for the change of tilt
    approach, push, outwards, lower = 2, 2 * 2, 1.5 * 2 - 0.5 * 2, 3
    expected = [approach + push + outwards + lower + 12, -approach - push + outwards - lower - 2]
    assert arena.step(rest(arena)).dense[:, 0] == pytest.approx(expected, abs=0.05)


def test_wrestlers_start_on_the_ring_from_either_side():
    world = arena_of(scene("robo-sumo-ants"), 200).world
    first, second = world.seats
    assert 2.5 <= world.radii.min() < 2.7 < 4.3 < world.radii.max() <= 4.5
    assert (np.hypot(*first.xy.T) < world.radii - 1).all()
    assert (first.xy[:, 0] * second.xy[:, 0] < 0).all() and 0.3 < (first.xy[:, 0] > 0).mean() < 0.7
    assert [world.batch.get_model(env).geom("ring").size[0] for env in range(5)] == world.radii[:5].tolist()


def test_a_wrestler_feels_the_ring_under_it():
    arena = arena_of(scene("robo-sumo-ants", **ORIGINAL | {"physics": "fast"}))
    for _ in range(200):
        arena.step(rest(arena))
    weight = 0.911 * 9.81
    assert arena.observe(0)[0, 29:107].reshape(13, 6)[:, 5].sum() == pytest.approx(weight, rel=0.1)


def test_in_the_warm_up_runners_pass_through_each_other():
    def gap_after_overlap(warming_up):
        arena = arena_of(replace(scene("run-to-goal-ants"), warming_up=warming_up))
        first, second = arena.world.seats
        second.qpos[:] = first.qpos
        second.xy[:, 0] += 0.2
        for _ in range(10):
            arena.step(rest(arena))
        return second.xy[0, 0] - first.xy[0, 0]

    assert gap_after_overlap(True) == pytest.approx(0.2, abs=1e-3)
    assert gap_after_overlap(False) != pytest.approx(0.2, abs=0.05)


@pytest.mark.parametrize(
    "env_name", ["run-to-goal-ants", "run-to-goal-spiders", "sumo-humans", "robo-sumo-bugs"]
)
def test_a_creature_on_the_other_side_sees_what_it_would_on_its_own(env_name):
    home = scene(env_name, **ORIGINAL)
    ours, away = arena_of(home), arena_of(replace(home, creatures=home.creatures[::-1]))
    away.world.radii[:] = ours.world.radii
    for seat, mirror in zip(ours.world.seats, away.world.seats[::-1], strict=True):
        assert mirror.starts_backwards != seat.starts_backwards
        x, y, z, w, i, j, k = seat.qpos[0, :7]
        turned = np.array([-k, -j, i, w]) * (-1 if seat.starts_backwards else 1)
        mirror.qpos[0] = (-x, -y, z, *turned, *seat.qpos[0, 7:])
    for _ in range(3):
        actions = [action + 0.2 for action in rest(ours)]
        ours.step(actions)
        away.step(actions)
    for seat in (0, 1):
        assert away.observe(1 - seat) == pytest.approx(ours.observe(seat), abs=2e-3)


def test_a_quarter_turn_changes_nothing_for_a_wrestling_ant():
    arena = arena_of(scene("robo-sumo-ants"), 4)
    ant, rival = arena.world.seats
    arena.world.radii[:], knees = 4, (0, 0.8, 0, -0.8, 0, -0.8, 0, 0.8)
    rival.qpos[:] = (2, 0.3, 3, 1, 0, 0, 0, *knees)
    ant.qpos[:] = [
        (0, 0, 3, np.cos(angle), 0, 0, np.sin(angle), *knees) for angle in np.arange(4) * np.pi / 4
    ]
    arena.world.batch.forward()
    for action in np.random.default_rng(0).normal(0, 0.3, (10, 8)):
        views = arena.observe(0)
        arena.step([np.tile(action, (4, 1)), np.zeros((4, 8))])
    assert ant.symmetry.fronts.tolist() == [0, 3, 2, 1]
    assert views == pytest.approx(np.tile(views[0], (4, 1)), abs=1e-4)


def test_a_dev_wrestler_sees_its_rivals_nearest_legs_and_its_own_from_the_front():
    arena = arena_of(scene("robo-sumo-devants", observation="rival-legs"), 2)
    design = np.repeat(np.float32([0.1, 0.2, 0.3, 0.4]), 5)
    arena.reset(np.arange(2), [np.array([design, np.roll(design, -5)]), np.zeros((2, 20))])
    ant, rival = arena.world.seats
    arena.world.radii[:], knees = 4, (0, 0.8) * 4
    rival.qpos[:] = (2, 0, 3, 1, 0, 0, 0, *knees)
    ant.qpos[:] = [(0, 0, 3, np.cos(angle), 0, 0, np.sin(angle), *knees) for angle in (0, np.pi / 4)]
    arena.world.batch.forward()
    straight, turned = arena.observe(0)
    assert turned == pytest.approx(straight, abs=1e-5) and straight[1:21] == pytest.approx(design)
    up, left, right = straight[21 + 18 :][:9].reshape(3, 3)
    assert np.array([up, left, right]) == pytest.approx(
        np.array([(0, 0, 1), (-0.54, 0.54, -0.2), (-0.54, -0.54, -0.2)]), abs=0.01
    )


def test_a_model_is_compiled_again_only_for_another_design():
    arena = arena_of(scene("run-to-goal-devants"))
    models = []
    for size in (0.5, 0.5, 0):
        arena.reset(np.arange(1), [np.full((1, 20), size, np.float32)] * 2)
        models.append(arena.world.models[0])
    assert models[1] is models[0] and models[2].body_mass.sum() == pytest.approx(2 * 0.911, abs=0.01)


def test_an_arena_is_freed_without_the_cycle_collector():
    gc.disable()
    try:
        seat = weakref.ref(arena_of(scene("run-to-goal-ants")).world.seats[0])
        assert seat() is None
    finally:
        gc.enable()


def test_threads_do_not_change_the_result():
    def after_some_steps(threads):
        arena = arena_of(scene("robo-sumo-devants"), 4, threads)
        for _ in range(40):
            arena.step([action + 0.3 for action in rest(arena)])
        return arena.observe(0)

    assert np.array_equal(after_some_steps(1), after_some_steps(2))


def test_trouble_ends_only_its_own_episode_and_leaves_no_file(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    arena = arena_of(scene("run-to-goal-devspiders"), 3, threads=2)
    designs = np.zeros((3, 40), np.float32)
    designs[1, 1] = -1
    arena.reset(np.arange(3), [designs, designs * 0])
    arena.world.seats[0].qvel[2] = 1e12
    step_result = arena.step(rest(arena))
    assert step_result.outcomes[0].tolist() == [Outcome.NONE, Outcome.BAD_BODY, Outcome.UNSTABLE]
    assert not step_result.dense[:, 1:].any() and np.isfinite(arena.observe(0)).all()
    assert "size" in arena.bout(1).flaw

    arena.reset(np.arange(1, 3), [designs[1:] * 0] * 2)
    assert not arena.step(rest(arena)).outcomes.any()
    assert not list(tmp_path.iterdir()) and capfd.readouterr() == ("", "")
