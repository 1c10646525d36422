"""Logging the games of a run of either trainer."""

from collections import Counter

from fctui.core.worker.lifecycle import Lifecycle
from fctui.xiangqi.checkpoints import Checkpoint
from fctui.xiangqi.game.records import Record
from fctui.xiangqi.game.rules import ENDINGS


class GameLog:
    """Writes each game to the episode log and the recordings, and counts it for the scalars."""

    def __init__(self, lifecycle: Lifecycle[Checkpoint]) -> None:
        self._lifecycle = lifecycle
        self._endings: Counter[str] = Counter()
        self._plies = 0

    def add(self, record: Record, timesteps: int) -> None:
        record.id = self._lifecycle.next_episode_id
        self._lifecycle.log_episode({"timesteps": timesteps, **record.episode()}, record)
        self._endings[record.ending] += 1
        self._plies += record.length

    def take_scalars(self) -> dict[str, float]:
        """Return the mean length of the games since the last call, and the share of each ending."""
        if not (games := self._endings.total()):
            return {}
        shares = {f"endings/{ending}": self._endings[ending] / games for ending in ENDINGS}
        scalars = {"rollout/ep_len_mean": self._plies / games, **shares}
        self._endings.clear()
        self._plies = 0
        return scalars
