"""Signs, targets and backups, on a game with a known answer.

Two players take one or two stones from a pile. If taking the last stone wins, the mover loses on a multiple
of three; if it loses, on one more than that.
"""

import numpy as np
import pytest
import torch
from torch import nn

from fctui.xiangqi.mcts.agent import Agent, LearnedRules
from fctui.xiangqi.mcts.buffer import ReplayBuffer, plies_of, ply_type
from fctui.xiangqi.mcts.device import Hardware
from fctui.xiangqi.mcts.learner import Learner
from fctui.xiangqi.mcts.network import Network
from fctui.xiangqi.mcts.search import Nodes, search, search_options
from fctui.xiangqi.settings import Settings

PILES = np.arange(1, 8)


def legal(piles):
    return np.where(piles[:, None] > np.arange(2), np.arange(2), -1).astype(np.int16)


def solution(last_stone):
    """Each pile's value, and for those that are won the stones to take."""
    excess = (PILES - (last_stone < 0)) % 3
    return np.where(excess > 0, 1, -1), excess


class Stones:
    """The real rules, with no opinion of any position."""

    def __init__(self, last_stone):
        self._piles, self._last_stone = [PILES], last_stone
        self.roots = self._nodes(PILES)

    def step(self, parents, actions):
        self._piles.append(np.stack(self._piles)[parents, np.arange(len(PILES))] - actions - 1)
        return self._nodes(self._piles[-1])

    def _nodes(self, piles):
        nothing = np.zeros((len(piles), 2), np.float32)
        return Nodes(np.float32(self._last_stone) * (piles == 0), nothing[:, 0].copy(), nothing, legal(piles))


@pytest.mark.parametrize("kind", ["puct", "gumbel"])
@pytest.mark.parametrize("last_stone", [1, -1])
def test_the_search_alone_solves_it(kind, last_stone):
    model, (values, takes) = Stones(last_stone), solution(last_stone)
    settings = Settings(search=kind, num_simulations=400, discount_factor=1)
    found = search(model, model.roots, search_options(settings, explore=False), seed=0)
    assert found.values == pytest.approx(values, abs=0.25)
    assert (found.chosen + 1)[values > 0].tolist() == takes[values > 0].tolist()
    assert found.visits.sum(1).tolist() == [400] * len(PILES)


def test_a_backup_turns_and_discounts_the_value_at_every_ply():
    class Line:
        """One move in each position, which is worth 0.5 to its mover. The second move earns 0.25."""

        def step(self, parents, actions):
            return Nodes(
                np.float32(0.25) * (parents == 1), np.float32([0.5]), np.float32([[0]]), np.int16([[0]])
            )

    options = search_options(Settings(num_simulations=2, discount_factor=0.8), explore=False)
    found = search(Line(), Line().step(np.zeros(1), None), options, seed=0)
    opponents = (0.5 + (0.25 - 0.8 * 0.5)) / 2
    assert found.action_values[0, 0] == pytest.approx(-0.8 * opponents)


def buffer_with(capacity, *games):
    """Each game is its piles, and its last move wins. A ply's searched value is a hundredth of its pile."""
    buffer = ReplayBuffer(capacity, 1, 2)
    for piles in games:
        plies = np.zeros(len(piles), ply_type(1))
        plies["observation"][:, 0], plies["value"], plies["policy"][:, 0] = piles, np.divide(piles, 100), 1
        buffer.add(plies, 1)
    return buffer


def targets(buffer, starts, td_steps, unroll=0, discount=1.0, estimate=None):
    options = {"unroll": unroll, "td_steps": td_steps, "discount": discount, "estimate": estimate}
    return buffer.batch(np.array(starts), np.random.default_rng(0), **options)


def test_targets_of_every_position_for_both_players():
    buffer, everywhere = buffer_with(20, [7, 6, 4, 3, 2], [3, 1]), range(7)
    assert targets(buffer, everywhere, 30).values.tolist() == [[1, -1, 1, -1, 1, -1, 1]]
    assert targets(buffer, everywhere, 30, discount=0.5).values.tolist() == [
        [1 / 16, -1 / 8, 1 / 4, -0.5, 1, -0.5, 1]
    ]
    assert targets(buffer, range(5), 2).values[0] == pytest.approx([0.04, 0.03, 0.02, -1, 1], abs=1e-4)
    bootstrapped = targets(buffer, range(5), 3, discount=0.5, estimate=lambda piles: piles[:, 0] / 10)
    assert bootstrapped.values[0] == pytest.approx([-0.3 / 8, -0.2 / 8, 0.25, -0.5, 1])


def test_an_unroll_stops_at_its_games_end_even_across_the_rings_seam():
    buffer = buffer_with(6, [9, 8, 6], [7, 6, 4, 3, 2])
    assert buffer.in_order()["observation"][:, 0].tolist() == [6, 7, 6, 4, 3, 2]
    batch = targets(buffer, [5, 2], 30, unroll=4)
    assert batch.observations[:3, 0, 0].tolist() == [4, 3, 2]
    assert batch.values.T.tolist() == [[1, -1, 1, 0, 0], [1, 0, 0, 0, 0]]
    assert batch.rewards.T.tolist() == [[0, 0, 1, 0, 0], [1, 0, 0, 0, 0]]
    assert batch.policy.sum(2).T.tolist() == [[1, 1, 1, 0, 0], [1, 0, 0, 0, 0]]


class SmallNetwork(Network):
    def __init__(self, settings):
        super().__init__(settings)
        self.piles, self.takes = nn.Embedding(8, 32), nn.Embedding(2, 32)
        self.dynamics = nn.Sequential(nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 32), nn.LayerNorm(32))
        self.policy, self.value, self.reward = nn.Linear(32, 2), nn.Linear(32, 3), nn.Linear(32, 3)

    def represent(self, observations):
        return self.piles(observations[:, 0].long())

    def advance(self, states, actions):
        return self.dynamics(states + self.takes(actions))

    def predict(self, states):
        return self.policy(states), self.value(states)


@pytest.mark.slow
@pytest.mark.parametrize("last_stone", [1, -1])
def test_muzero_learns_it_from_self_play(last_stone):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    settings = Settings(
        mode="muzero", num_simulations=6, learning_rate=0.01, target_update_freq=5, discount_factor=1
    )
    learner = Learner(SmallNetwork(settings), settings, hardware := Hardware(torch.device("cpu")))
    agent, buffer, random = (
        Agent(learner.network, settings, hardware, 0),
        ReplayBuffer(300, 1, 2),
        np.random.default_rng(0),
    )

    @torch.no_grad()
    def search_games(piles, explore):
        model = LearnedRules(agent, seen := piles[:, None].astype(np.uint8), legal(piles))
        options = search_options(settings, explore=explore)
        return plies_of(seen, search(model, model.roots, options, int(random.integers(1 << 30))))

    for _ in range(25):
        piles, games = np.tile(PILES, 2), [[] for _ in range(2 * len(PILES))]
        while len(going := np.flatnonzero(piles)):
            for index, ply in zip(going, search_games(piles[going], explore=True), strict=True):
                if random.random() < 0.2:  # or the model would never see a bad move
                    ply["played"] = random.integers(min(2, piles[index]))
                games[index].append(ply)
                piles[index] -= ply["played"] + 1
        for game in games:
            buffer.add(np.array(game), last_stone)
        for _ in range(10):
            starts = random.integers(len(buffer), size=64)
            learner.update(targets(buffer, starts, td_steps=1, unroll=3, estimate=learner.estimate))

    (values, takes), found = solution(last_stone), search_games(PILES, explore=False)
    assert (learner.estimate(found["observation"]) * values).min() > 0
    assert (found["value"] * values).min() > 0
    assert (found["played"] + 1)[values > 0].tolist() == takes[values > 0].tolist()
