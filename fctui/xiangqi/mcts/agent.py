"""An agent: a network with a tree search, over the real rules (AlphaZero) or a learned model (MuZero)."""

import time
from collections.abc import Sequence
from random import Random

import numpy as np
import torch
from numpy.typing import NDArray

from fctui.core.base.errors import DivergedError
from fctui.xiangqi._native import Lookahead
from fctui.xiangqi.game.encoding import action_of, moves_of
from fctui.xiangqi.game.records import NOTE, TOP_MOVES, Notes
from fctui.xiangqi.game.rules import Game
from fctui.xiangqi.mcts.device import Hardware
from fctui.xiangqi.mcts.graph import GraphNetwork
from fctui.xiangqi.mcts.mlp import MlpNetwork
from fctui.xiangqi.mcts.network import Network, floats_of
from fctui.xiangqi.mcts.resnet import ResidualNetwork
from fctui.xiangqi.mcts.search import Actions, Floats, Nodes, SearchResult, search, search_options
from fctui.xiangqi.settings import Settings

Observations = NDArray[np.uint8]
AHEAD_VALUE, REPEATING_PENALTY = 0.1, 20
ILLEGAL_REWARD = -0.5
"""With `illegal_moves_lose`, a move whose predicted reward is below this ends its line of the search."""
_NETWORKS: dict[str, type[Network]] = {"mlp": MlpNetwork, "graph": GraphNetwork, "conv": ResidualNetwork}


def make_network(settings: Settings) -> Network:
    """Build an untrained network. The same seed gives the same weights."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        return _NETWORKS[settings.model_type](settings)


def notes_of(searched: SearchResult, red: NDArray[np.bool_]) -> Notes:
    """Summarise each game's search for its record. `red` says where Red is to move."""

    def hundredths(values: NDArray[np.float32]) -> NDArray[np.int8]:
        return np.asarray(np.rint(100 * values.clip(-1, 1)), np.int8)

    notes = np.zeros(len(red), NOTE)
    notes["move"], notes["value"] = moves_of(searched.chosen, red), hundredths(searched.values)
    rows, top = np.arange(len(red))[:, None], np.argsort(-searched.policy, kind="stable")[:, :TOP_MOVES]
    unlisted = (top != searched.choices[:, None]).all(1)
    top[unlisted, -1] = searched.choices[unlisted]
    shown = np.s_[:, : top.shape[1]]
    notes["top_moves"][shown] = moves_of(searched.actions[rows, top], red[:, None])
    notes["top_shares"][shown] = hundredths(searched.policy[rows, top])
    notes["top_values"][shown] = hundredths(searched.action_values[rows, top])
    return notes


def _discourage_repeating(games: Sequence[Game], logits: Floats, actions: Actions, values: Floats) -> None:
    """Where the mover is ahead, lower the logits of moves that repeat. A learned model sees no draw in it."""
    for row in np.flatnonzero(values > AHEAD_VALUE).tolist():
        for move in games[row].repeating_moves():
            logits[row, actions[row] == action_of(move, games[row].red_to_move)] -= REPEATING_PENALTY


class RealRules:
    """AlphaZero's model: the rules give each next position, and the network evaluates it."""

    def __init__(
        self,
        agent: "Agent",
        lookahead: Lookahead,
        observations: Observations,
        actions: Actions,
        rewards: Floats,
    ) -> None:
        self._agent, self._lookahead = agent, lookahead
        self.roots = self.evaluate(observations, actions, rewards)

    def step(self, parents: NDArray[np.int32], actions: NDArray[np.int32]) -> Nodes:
        return self.evaluate(*self._lookahead.step(parents, actions))

    def evaluate(self, observations: Observations, actions: Actions, rewards: Floats) -> Nodes:
        network, tensor, began = self._agent.network, self._agent.hardware.tensor, time.perf_counter()
        logits, values = network.evaluate(tensor(observations), tensor(actions).long())
        nodes = Nodes(rewards, floats_of(network.values.mean(values)), floats_of(logits), actions)
        self._agent.network_seconds += time.perf_counter() - began
        return nodes


class LearnedRules:
    """MuZero's model. Hidden states stay on the device, indexed by tree node."""

    def __init__(self, agent: "Agent", observations: Observations, actions: Actions) -> None:
        self._agent = agent
        network, tensor, began = agent.network, agent.hardware.tensor, time.perf_counter()
        states = network.represent(tensor(observations))
        self._states = states.new_empty(agent.settings.num_simulations + 1, *states.shape)
        self._states[0], self._count = states, 1
        self._games = torch.arange(len(states), device=states.device)
        logits, values = network.predict(states)
        legal = logits.gather(1, tensor(actions).long().clamp(min=0))
        means = floats_of(network.values.mean(values))
        self.roots = Nodes(np.zeros_like(means), means, floats_of(legal), actions)
        agent.network_seconds += time.perf_counter() - began

    def step(self, parents: NDArray[np.int32], actions: NDArray[np.int32]) -> Nodes:
        network, tensor, began = self._agent.network, self._agent.hardware.tensor, time.perf_counter()
        states = network.advance(self._states[tensor(parents), self._games], tensor(actions).long())
        self._states[self._count] = states
        self._count += 1
        logits, values, rewards = network.predict_with_reward(states)
        rewards, values = network.rewards.mean(rewards), network.values.mean(values)
        nodes = Nodes(floats_of(rewards), floats_of(values), floats_of(logits), None)
        if self._agent.settings.illegal_moves_lose:
            illegal = (nodes.rewards < ILLEGAL_REWARD) & (parents > 0)  # a root has only legal moves
            nodes.rewards[:], nodes.logits[illegal] = np.where(illegal, -1, 0), -np.inf
        self._agent.network_seconds += time.perf_counter() - began
        return nodes


class Agent:
    def __init__(
        self, network: Network, settings: Settings, hardware: Hardware, seed: object, name: str = ""
    ) -> None:
        self.network, self.settings, self.hardware, self.name = network, settings, hardware, name
        self.network_seconds = 0.0
        self._random = Random(f"search {seed}")

    def untrained(self) -> "Agent":
        """Return an agent with the run's initial network and the same search."""
        network = make_network(self.settings).to(self.hardware.device)
        return Agent(network, self.settings, self.hardware, "untrained", "its untrained network")

    def search_games(
        self,
        games: Sequence[Game],
        *,
        explore: bool,
        observations: Observations | None = None,
        moves: Sequence[int] = (),
    ) -> tuple[Observations, SearchResult]:
        """Search each game's position. Return the observations and the results.

        `observations` replace those of games that lack their move history. `moves` restricts the root of a
        single game to these legal moves.
        """
        settings, threads = self.settings, self.hardware.tree_threads(len(games))
        lookahead = Lookahead(games, self.network.frames, threads)
        seen, actions, rewards = lookahead.roots()
        seen = seen if observations is None else observations
        if moves:
            wanted = [action_of(move, games[0].red_to_move) for move in moves]
            actions = np.array([[action for action in wanted if action in actions] or wanted], np.int16)
        if self.network.training:
            self.network.eval()
        with torch.no_grad(), self.hardware.autocast():
            model: LearnedRules | RealRules
            if settings.mode == "muzero":
                model = LearnedRules(self, seen, actions)
                _discourage_repeating(games, model.roots.logits, actions, model.roots.values)
            else:
                model = RealRules(self, lookahead, seen, actions, rewards)
            options, seed = search_options(settings, explore=explore), self._random.getrandbits(64)
            searched = search(model, model.roots, options, seed, width=settings.tree_width, threads=threads)
        if not np.isfinite(searched.values).all():
            raise DivergedError("the network's output is not a number")
        return seen, searched

    def choose(self, games: Sequence[Game], *, explore: bool = False, moves: Sequence[int] = ()) -> Notes:
        observations, searched = self.search_games(games, explore=explore, moves=moves)
        return notes_of(searched, observations[:, -1] > 0)
