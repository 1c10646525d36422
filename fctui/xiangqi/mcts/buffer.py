"""The replay buffer: a ring of whole games, with one fixed-size record for each ply."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fctui.xiangqi.game.encoding import mirror_actions, mirror_observations
from fctui.xiangqi.mcts.search import Actions, Floats, SearchResult

POLICY_WIDTH = 64
"""How many of a position's actions are stored, the likeliest first. Few positions have more."""
Plies = NDArray[np.void]
Places = NDArray[np.int64]


def ply_type(observation_size: int) -> np.dtype[np.void]:
    return np.dtype(
        [
            ("observation", "u1", observation_size),
            ("actions", "<i2", POLICY_WIDTH),
            ("policy", "<f2", POLICY_WIDTH),
            ("value", "<f2"),  # the search's
            ("played", "<i2"),
            ("left", "<i2"),  # plies to the game's end, this one included
            ("result", "i1"),  # for the side to move
        ]
    )


def plies_of(observations: NDArray[np.uint8], searched: SearchResult) -> Plies:
    """Build one buffer record for each game. `ReplayBuffer.add` fills in the fields that need the result."""
    plies = np.zeros(len(observations), ply_type(observations.shape[1]))
    actions, policy = searched.actions, searched.policy
    if actions.shape[1] > POLICY_WIDTH:
        kept = np.argsort(-policy, kind="stable")[:, :POLICY_WIDTH]
        actions, policy = np.take_along_axis(actions, kept, 1), np.take_along_axis(policy, kept, 1)
    plies["actions"] = -1
    plies["actions"][:, : actions.shape[1]], plies["policy"][:, : actions.shape[1]] = actions, policy
    plies["observation"], plies["value"], plies["played"] = observations, searched.values, searched.chosen
    return plies


@dataclass(frozen=True)
class Batch:
    """Each array is `[steps, positions, ...]`: step 0 is the sampled position, and the others follow it."""

    observations: NDArray[np.uint8]
    actions: Actions
    policy: Floats
    """Over `actions`; all zero past the game's end."""
    values: Floats
    played: Actions
    rewards: Floats
    """The reward of the move played at that step, for the side that played it."""
    in_game: NDArray[np.bool_]

    def mirrored(self, count: int) -> "Batch":
        """Return a copy with left and right swapped in the first `count` positions."""
        observations, actions, played = self.observations.copy(), self.actions.copy(), self.played.copy()
        observations[:, :count] = mirror_observations(observations[:, :count])
        actions[:, :count] = mirror_actions(actions[:, :count])
        played[:, :count] = mirror_actions(played[:, :count])
        return replace(self, observations=observations, actions=actions, played=played)


class ReplayBuffer:
    """A buffer for two-player games in which only the last move is rewarded.

    The oldest game is overwritten from its start, so every stored ply is followed by the rest of its game.
    """

    def __init__(self, capacity: int, observation_size: int, action_count: int) -> None:
        self.plies = np.zeros(capacity, ply_type(observation_size))
        self._action_count = action_count
        self._added = 0

    def __len__(self) -> int:
        return min(self._added, len(self.plies))

    def add(self, game: Plies, reward: int) -> None:
        """Add a finished game. `reward` is that of its last move."""
        game = game.copy()
        game["left"] = left = np.arange(len(game), 0, -1)
        game["result"] = np.where(left % 2 == 1, reward, -reward)
        self.extend(game)

    def extend(self, plies: Plies) -> None:
        plies = plies[-len(self.plies) :]
        self.plies[(self._added + np.arange(len(plies))) % len(self.plies)] = plies
        self._added += len(plies)

    def in_order(self) -> Plies:
        """Return the stored plies, the oldest first."""
        return np.roll(self.plies[: len(self)], -self._added)

    def following(self, starts: Places, unroll: int) -> tuple[Places, NDArray[np.bool_]]:
        """Return the indices of `unroll` + 1 plies from each start, and which are still in the same game."""
        steps = np.arange(unroll + 1)[:, None]
        in_game = steps < self.plies["left"][starts]
        return np.where(in_game, (starts + steps) % len(self.plies), starts), in_game

    def batch(
        self,
        starts: Places,
        random: np.random.Generator,
        *,
        unroll: int,
        td_steps: int,
        discount: float,
        estimate: Callable[[NDArray[np.uint8]], Floats] | None,
    ) -> Batch:
        """Build a batch with n-step value targets.

        They bootstrap from `estimate`, or if it is None from the search's values.
        """
        places, in_game = self.following(starts, unroll)
        plies = self.plies.take(places)
        left, results = plies["left"], plies["result"] * in_game
        values = results * discount ** (left - 1.0)
        if (far := in_game & (left > td_steps)).any():
            later = (places[far] + td_steps) % len(self.plies)
            ahead = estimate(self.plies["observation"][later]) if estimate else self.plies["value"][later]
            values[far] = (-discount) ** td_steps * ahead.astype(np.float32)  # the sign turns with every ply
        # Past the end any action leads nowhere, which teaches the model that the game is over.
        played = np.where(in_game, plies["played"], random.integers(self._action_count, size=places.shape))
        return Batch(
            observations=plies["observation"],
            actions=plies["actions"],
            policy=plies["policy"].astype(np.float32) * in_game[..., None],
            values=values.astype(np.float32),
            played=played.astype(np.int16),
            rewards=(results * (left == 1)).astype(np.float32),
            in_game=in_game,
        )
