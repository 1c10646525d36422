"""Games to learn from before self-play: those that an NNUE plays against itself, or those of a PGN file."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fctui.core.base.errors import InputError
from fctui.xiangqi._native import Lookahead, Nnue
from fctui.xiangqi.checkpoint_names import SUFFIX
from fctui.xiangqi.checkpoints import checkpoint_of
from fctui.xiangqi.game.encoding import action_of
from fctui.xiangqi.game.pgn import UnreadGame, unread_games
from fctui.xiangqi.game.records import Record
from fctui.xiangqi.game.rules import SQUARES
from fctui.xiangqi.mcts.buffer import POLICY_WIDTH, Plies, ply_type
from fctui.xiangqi.nnue.agent import load_network
from fctui.xiangqi.nnue.self_play import SelfPlayGame, play_itself
from fctui.xiangqi.nnue_settings import NNUE
from fctui.xiangqi.resources import teacher_threads
from fctui.xiangqi.settings import Settings

FILE_PASSES = 3
"""How often a file's games are used at most. With more passes, they are learnt by heart."""
LOGIT_SCALE = 0.5
"""Shrinks an NNUE's values, as logits. A search could not tell a won position from a better one otherwise."""


def last_reward(record: Record) -> int:
    """Return a game's result for the side that made its last move."""
    red_moved_last = record.game(0).red_to_move == (record.length % 2 == 1)
    return record.result if red_moved_last else -record.result


class TaughtGame(NamedTuple):
    record: Record
    best_moves: NDArray[np.int16]
    values: NDArray[np.float32]
    """Of each ply, for its mover."""

    def plies(self, frames: int) -> Plies:
        """Return its plies for the replay buffer. The whole policy is on the best move, which comes first."""
        plies, game = np.zeros(self.record.length, ply_type(frames * SQUARES + 1)), self.record.game(0)
        observations, actions, played = plies["observation"], plies["actions"], plies["played"]
        actions[:], plies["policy"][:, 0], plies["value"] = -1, 1, self.values
        moves = zip(self.record.notes["move"].tolist(), self.best_moves.tolist(), strict=True)
        for ply, (move, best_move) in enumerate(moves):
            observations[ply], legal, _ = Lookahead([game], frames).roots()
            best, played[ply] = action_of(best_move, game.red_to_move), action_of(move, game.red_to_move)
            listed = [best, *(action for action in legal[0].tolist() if action != best)][:POLICY_WIDTH]
            actions[ply, : len(listed)] = listed
            game.force(move)
        return plies


Teacher = Generator[TaughtGame, None, None]
"""Yields games without end. Close it to stop its threads."""


def _is_file_of_games(path: Path) -> bool:
    return not path.is_dir() and path.suffix != SUFFIX


def _network_at(path: Path) -> Nnue:
    if not (checkpoint := checkpoint_of(path)).is_nnue:
        raise InputError(f"{path} is not from the {NNUE} trainer")
    return load_network(checkpoint)


@contextmanager
def _errors_name_the_teacher() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"--teacher: {error}", "teacher") from None


def most_plies(settings: Settings) -> int | None:
    """Return the plies that a file can teach, or None for an NNUE. Raises InputError if it is no teacher."""
    path = Path(settings.teacher or "")
    with _errors_name_the_teacher():
        if not _is_file_of_games(path):
            _network_at(path)
            return None
        games = unread_games(path)
        next(_games_of_file(games, settings, 0))
        return FILE_PASSES * sum(len(game.words) for game in games if game.result is not None) or None


def teacher_of(settings: Settings, seed: object) -> Teacher:
    """Yield the games of `settings.teacher`, which is not opened until the first is needed."""
    path = Path(settings.teacher or "")
    with _errors_name_the_teacher():
        if _is_file_of_games(path):
            yield from _games_of_file(unread_games(path), settings, seed)
        else:
            yield from _games_of_nnue(path, settings, seed)


def _games_of_nnue(path: Path, settings: Settings, seed: object) -> Teacher:
    """Yield an NNUE's games. Other threads play them ahead, while the student learns."""
    network, ahead = _network_at(path), deque[Future[SelfPlayGame]]()
    pool = ThreadPoolExecutor(teacher_threads(settings))
    try:
        for number in count():
            limits = settings.teacher_nodes, settings.max_episode_steps
            ahead.append(pool.submit(play_itself, network, *limits, ("teacher", seed, number)))
            if len(ahead) > 2 * settings.n_episode:
                game = ahead.popleft().result()
                with np.errstate(divide="ignore"):  # a mate stays 1
                    values = np.tanh(LOGIT_SCALE * np.arctanh(game.targets))
                yield TaughtGame(game.record, game.record.notes["top_moves"][:, 0], values)
    finally:
        pool.shutdown(cancel_futures=True)


def _games_of_file(games: list[UnreadGame], settings: Settings, seed: object) -> Teacher:
    """Go through the games in random orders. A position's value is the game's discounted result."""
    random, fault = Random(f"teacher {seed}"), f"{settings.teacher} gives no results"
    while games:
        untried, games = random.sample(games, len(games)), []
        for game in untried:
            try:
                record = game.read()
            except InputError as error:  # large collections have a few wrong moves
                fault = str(error)
                continue
            if record.ending and record.length:
                games.append(game)
                if record.ending == "decision":
                    record.ending = "resignation" if record.result else "agreement"
                record.level, left = "full", np.arange(record.length, dtype=np.float32)[::-1]
                values = last_reward(record) * (-settings.discount_factor) ** left
                yield TaughtGame(record, record.notes["move"], values)
    raise InputError(f"no game can be learnt from: {fault}", "teacher")
