"""What each process of a run does: it plays its own games into its own buffer, and learns from them."""

import hashlib
import math
from dataclasses import dataclass, field, replace
from random import Random

import numpy as np

from fctui.xiangqi.game.encoding import ACTIONS, action_of, game_of
from fctui.xiangqi.game.records import Notes, Record
from fctui.xiangqi.game.rules import SQUARES, Game
from fctui.xiangqi.game.starts import next_level, ply_limit_of, random_start
from fctui.xiangqi.matches.matches import Contestant, RandomMover
from fctui.xiangqi.mcts.agent import Agent, make_network, notes_of
from fctui.xiangqi.mcts.buffer import Places, Plies, ReplayBuffer, plies_of
from fctui.xiangqi.mcts.device import Hardware
from fctui.xiangqi.mcts.learner import Learner
from fctui.xiangqi.mcts.teachers import last_reward, teacher_of
from fctui.xiangqi.settings import Settings

TEMPERATURE_SCHEDULE = ((75_000, 0.25), (50_000, 0.5), (0, 1.0))
"""For `manual_temperature_decay`: the first update of each temperature, latest first."""


@dataclass
class ActiveGame:
    """A game in progress, with its plies for the buffer and its notes for a replay."""

    level: str
    game: Game
    plies: bytearray = field(default_factory=bytearray)
    notes: bytearray = field(default_factory=bytearray)


class Rank:
    def __init__(
        self,
        settings: Settings,
        hardware: Hardware,
        engine: Contestant | None = None,
        *,
        number: int = 0,
        ranks: int = 1,
        timesteps: int = 0,
    ) -> None:
        seed = (settings.seed, number, timesteps)  # a resumed run does not play its first games again
        network = make_network(settings)
        self.learner = Learner(network, settings, hardware)
        self.learner.timesteps = timesteps
        self.agent = Agent(network, settings, hardware, seed)
        self.buffer = ReplayBuffer(settings.replay_buffer_size, network.frames * SQUARES + 1, ACTIONS)
        self.batch_size = math.ceil(settings.batch_size / ranks)
        self._games: list[ActiveGame] = []
        self._game_random = Random(f"starts {seed}")
        self._random_mover = RandomMover(self._game_random.getrandbits(64))
        self._bot = engine or self._random_mover
        self._batch_random = np.random.default_rng(seed)
        self._teacher, self._taught_plies_due = teacher_of(settings, seed), 0

    def close(self) -> None:
        self._teacher.close()

    @property
    def can_learn(self) -> bool:
        return len(self.buffer) >= min(self.batch_size, len(self.buffer.plies))

    def fingerprint(self) -> str:
        """Return a hash of the weights."""
        weights = (
            parameter.detach().cpu().numpy().tobytes() for parameter in self.learner.network.parameters()
        )
        return hashlib.sha1(b"".join(weights)).hexdigest()

    def change(self, settings: Settings) -> None:
        self.learner.settings = self.agent.settings = settings

    def take_taught_games(self) -> list[Record]:
        """Add the teacher's games to the buffer: on average, as many plies as `play_ply` plays."""
        self._taught_plies_due += self.learner.settings.collector_env_num
        records = []
        while self._taught_plies_due > 0:
            records.append((game := next(self._teacher)).record)
            self.buffer.add(game.plies(self.agent.network.frames), last_reward(game.record))
            self._taught_plies_due -= game.record.length
        return records

    def play_ply(self, timesteps: int) -> list[Record]:
        """Play one ply of every game. Return the games that ended, which are now in the buffer.

        A finished game is replaced, so the search's batch stays full.
        """
        settings, games = self.learner.settings, self._games
        if settings.manual_temperature_decay:
            temperature = next(
                value for first, value in TEMPERATURE_SCHEDULE if self.learner.updates >= first
            )
            self.agent.settings = replace(settings, fixed_temperature_value=temperature)
        while len(games) < settings.collector_env_num:
            level = next_level(settings, timesteps, self._game_random)
            games.append(
                ActiveGame(
                    level,
                    random_start(level, self._game_random, ply_limit_of(level, settings), held_out=False),
                )
            )

        observations, searched = self.agent.search_games([active.game for active in games], explore=True)
        plies, notes = plies_of(observations, searched), notes_of(searched, observations[:, -1] > 0)
        if (
            settings.battle_mode != "self_play_mode"
            or settings.prob_random_agent
            or settings.prob_expert_agent
        ):
            self._substitute_moves(plies, notes)

        ended, self._games = [], []
        rows = zip(
            plies.view(f"V{plies.itemsize}").tolist(), notes.view(f"V{notes.itemsize}").tolist(), strict=True
        )
        for active, move, (ply, note) in zip(games, notes["move"].tolist(), rows, strict=True):
            active.game.force(move)
            active.plies += ply
            active.notes += note
            ending, reward = active.game.outcome()
            if ending:
                self.buffer.add(np.frombuffer(active.plies, plies.dtype), reward)
                ended.append(Record.of(active.game, bytes(active.notes), level=active.level))
            else:
                self._games.append(active)
        return ended

    def _substitute_moves(self, plies: Plies, notes: Notes) -> None:
        """Replace some moves by the engine's or random ones.

        The search's policy stays the training target.
        """
        settings = self.agent.settings
        for index, game in enumerate(active.game for active in self._games):
            bots_turn = settings.battle_mode != "self_play_mode" and not game.red_to_move
            if bots_turn or self._game_random.random() < settings.prob_expert_agent:
                mover = self._bot
            elif self._game_random.random() < settings.prob_random_agent:
                mover = self._random_mover
            else:
                continue
            notes["move"][index] = move = int(mover.choose([game])["move"][0])
            plies["played"][index] = action_of(move, game.red_to_move)

    def update(self) -> dict[str, float]:
        settings = self.learner.settings
        unroll = settings.num_unroll_steps if settings.mode == "muzero" else 0
        starts = self._batch_random.integers(len(self.buffer), size=self.batch_size)
        if count := math.ceil(settings.reanalyze_ratio * self.batch_size):
            self._reanalyse(np.unique(self.buffer.following(starts[-count:], unroll)[0]))
        batch = self.buffer.batch(
            starts,
            self._batch_random,
            unroll=unroll,
            td_steps=settings.td_steps,
            discount=settings.discount_factor,
            estimate=None if settings.use_root_value else self.learner.estimate,
        )
        return self.learner.update(batch.mirrored(self.batch_size // 2) if settings.mirror else batch)

    def _reanalyse(self, places: Places) -> None:
        """Search these positions again, and replace their targets in the buffer for later batches too."""
        observations = self.buffer.plies["observation"][places]
        games = [game_of(observation) for observation in observations]
        searched = plies_of(*self.agent.search_games(games, explore=True, observations=observations))
        for name in ("actions", "policy", "value"):
            self.buffer.plies[name][places] = searched[name]
