from dataclasses import astuple, replace
from itertools import product
from random import Random

import numpy as np
import pytest
import torch

from fctui.xiangqi._native import Forest, Lookahead
from fctui.xiangqi.game.encoding import game_of, mirror_actions, mirror_observations, planes_of
from fctui.xiangqi.game.rules import Game
from fctui.xiangqi.game.starts import random_start
from fctui.xiangqi.matches.matches import Match, RandomMover, pairings, play_match
from fctui.xiangqi.mcts.agent import Agent, make_network
from fctui.xiangqi.mcts.device import Hardware
from fctui.xiangqi.mcts.distributed.rank import Rank
from fctui.xiangqi.mcts.search import Nodes, search, search_options
from fctui.xiangqi.settings import Settings

CPU = Hardware(torch.device("cpu"))
SMALL = Settings(
    num_channels=8, num_simulations=4, collector_env_num=8, starts="mating", endgame_steps=6, batch_size=8
)


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


class Noise:
    def __init__(self, games):
        self._random, self._games = np.random.default_rng(0), games
        self.roots = replace(
            self.step(None, None, 30), actions=np.tile(np.arange(30, dtype=np.int16), (games, 1))
        )

    def step(self, parents, actions, width=500):
        numbers = self._random.standard_normal((self._games, width + 2), np.float32)
        return Nodes(numbers[:, 0] / 9, numbers[:, 1] / 3, numbers[:, 2:].copy(), None)


def searched(seed=0, threads=1, explore=True, **settings):
    model = Noise(100)
    return search(
        model, model.roots, search_options(Settings(**settings), explore=explore), seed, threads=threads
    )


@pytest.mark.parametrize("kind", ["puct", "gumbel"])
def test_a_seed_gives_the_same_search_on_any_number_of_threads(kind):
    alone, together, other = (searched(*each, search=kind) for each in ((0, 1), (0, 3), (1, 1)))
    assert all(map(np.array_equal, astuple(alone), astuple(together)))
    assert (alone.choices != other.choices).sum() > 20
    assert alone.policy.sum(1) == pytest.approx(1, abs=1e-5)


def test_gumbel_halves_its_candidates():
    found = searched(num_simulations=24, max_num_considered_actions=8)
    assert {tuple(sorted(visits)[-9:]) for visits in found.visits.tolist()} == {(0, 1, 1, 1, 1, 3, 3, 7, 7)}
    assert set(found.visits[np.arange(100), found.choices]) == {7}


def test_puct_plays_the_most_visited_move_unless_it_explores():
    def most_visited(found):
        return (found.visits[np.arange(100), found.choices] == found.visits.max(1)).mean()

    assert most_visited(searched(search="puct", explore=False)) == 1
    assert most_visited(searched(search="puct", fixed_temperature_value=1)) < 0.8


@pytest.mark.parametrize("size", [3, 70, 2062, 8100])
@pytest.mark.parametrize("ties", [False, True])
def test_a_learned_node_gets_children_for_its_likeliest_actions(size, ties):
    logits = np.random.default_rng(size).standard_normal((1, size), np.float32) / 20
    logits = logits.round(1) if ties else logits
    zero, only = np.zeros(1, np.float32), np.zeros((1, 1), np.int16)
    options = search_options(Settings(search="puct", num_simulations=60), explore=False)
    forest, tried = Forest(options, only, zero[None], zero, 0), set()
    forest.select()
    forest.expand(zero, zero, logits, width=16)
    for _ in range(59):
        tried.add(int(forest.select()[1][0]))
        forest.expand(zero, zero, zero[None], only - 1)
    assert sorted(logits[0, list(tried)]) == sorted(logits[0])[-16:]


def test_the_real_rules_show_a_mate_and_a_repetition_to_an_untrained_network():
    settings = replace(SMALL, num_simulations=64, max_num_considered_actions=64)
    games = [Game("4k4/R8/4P4/9/9/9/9/9/9/1R1K5 w"), Game("1r1k5/9/9/9/9/9/9/4p4/r8/4K4 b")]
    notes = Agent(make_network(settings), settings, CPU, 0).choose(games)
    for game, note in zip(games, notes, strict=True):
        game.play(int(note["move"]))
        assert (game.outcome()[1], note["value"]) == (1, 100)

    shuffle = [1 * 90 + 20, 82 * 90 + 65, 20 * 90 + 1, 65 * 90 + 82]  # two horses, out and back
    lookahead = Lookahead([Game(moves=(shuffle * 3)[:-1])], 1)
    ends = [
        (lookahead.step(np.int32([0]), np.int32([action]))[1] < 0).all() for action in lookahead.roots()[1][0]
    ]
    assert sum(ends) == 1


def test_mirroring_and_planes_agree_with_the_rules():
    random = Random(0)
    games = [random_start("middlegame", random, 99, held_out=False) for _ in range(20)]
    observations, actions, _ = Lookahead(games, 4).roots()
    assert [game_of(each).squares for each in observations] == [game.squares for game in games]
    mirrored = Lookahead([game_of(each) for each in mirror_observations(observations)], 4).roots()[1]
    assert np.array_equal(np.sort(mirrored), np.sort(mirror_actions(actions)))
    assert not np.array_equal(np.sort(mirrored), np.sort(actions))
    tower = make_network(replace(SMALL, model_type="conv"))
    assert np.array_equal(
        tower.planes(torch.tensor(observations)), [planes_of(each) for each in observations]
    )


def filled(settings, hardware=CPU):
    rank = Rank(settings, hardware)
    while len(rank.buffer) < 40:
        rank.play_ply(0)
    return rank


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["alphazero", "muzero"])
@pytest.mark.parametrize(
    ("model_type", "half"), [*product(["mlp", "conv"], [None, torch.bfloat16]), ("graph", None)]
)
def test_every_network_trains_all_its_weights_and_reanalyses(mode, model_type, half):
    changes = {"reanalyze_ratio": 0.5, "use_root_value": False, "td_steps": 2, "ssl_loss_weight": 1}
    rank = filled(replace(SMALL, mode=mode, model_type=model_type, **changes), replace(CPU, half=half))
    before = rank.buffer.plies.copy()
    for _ in range(3):
        assert np.isfinite(list(rank.update().values())).all()
    assert [name for name, weights in rank.learner.network.named_parameters() if not weights.grad.any()] == []
    after = rank.buffer.plies
    assert (before["policy"] != after["policy"]).any()
    assert np.array_equal(before["actions"] >= 0, after["actions"] >= 0)


def test_schedules():
    rank = Rank(
        replace(SMALL, piecewise_decay_lr_scheduler=True, manual_temperature_decay=True, learning_rate=1), CPU
    )
    seen = []
    for rank.learner.updates in (0, 25_000, 50_000, 75_000):
        rank.play_ply(0)
        seen += [rank.learner.learning_rate, rank.agent.settings.fixed_temperature_value]
    assert seen == pytest.approx([1, 1, 0.1, 1, 0.01, 0.5, 0.01, 0.25])


@pytest.mark.slow
def test_a_short_training_wins_more_endgames_than_the_untrained_network():
    settings = Settings(
        num_channels=64,
        num_simulations=8,
        collector_env_num=64,
        starts="mating",
        endgame_steps=8,
        batch_size=128,
        learning_rate=0.002,
    )
    rank = Rank(settings, CPU)

    def wins():
        pairs = [(game, game.red_to_move) for game, _ in pairings("mating", 600, 8, 0)[::2]]
        return play_match(rank.agent, RandomMover(0), pairs, 400).results.count(1)

    before = wins()
    for _ in range(70):
        rank.play_ply(0)
        if rank.can_learn:
            rank.update()
    assert wins() > before + 40


def test_a_match_swaps_colours_and_reports_an_interval():
    match = play_match(RandomMover(0), RandomMover(1), pairings("mating", 30, 100, 0), at_once=7)
    assert [record.start for record in match.records[::2]] == [record.start for record in match.records[1::2]]
    assert match.results == [record.result * (1, -1)[n % 2] for n, record in enumerate(match.records)]
    assert {-1, 1} <= set(match.results)
    known = Match([], [1] * 70 + [0] * 10 + [-1] * 20, [True] * 100)
    assert (known.score, *known.interval) == pytest.approx((0.75, 0.657, 0.825), abs=1e-3)
    assert round(known.elo_at(known.score)) == 191
