"""The loop that all ranks go through in step: play until enough games have ended, then learn."""

import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import msgspec

from fctui.core.trainers.settings import Values
from fctui.xiangqi.checkpoint_names import buffer_file
from fctui.xiangqi.game.records import Record
from fctui.xiangqi.mcts.distributed.process_group import RankGroup
from fctui.xiangqi.mcts.distributed.rank import Rank
from fctui.xiangqi.mcts.storage import restore_rank_buffer, save_buffer


class StartMessage(msgspec.Struct):
    """What rank 0 tells the others at the start."""

    folder: str = ""
    checkpoint: str = ""
    settings: Values = {}


class Command(msgspec.Struct):
    """What rank 0 asks all ranks to do next."""

    stop: bool = False
    save: bool = False
    changes: Values = {}


class Message(msgspec.Struct):
    """What each rank sends before every ply and every update. Only rank 0's command counts."""

    games: list[Record]
    can_learn: bool
    command: Command


class LockstepLoop:
    """The training loop that every rank runs. Rank 0 subclasses it, and fills in the hooks."""

    def __init__(self, rank: Rank, group: RankGroup, folder: Path, timesteps: int) -> None:
        self.rank, self.group, self.folder, self.timesteps = rank, group, folder, timesteps
        self.seconds_in: defaultdict[str, float] = defaultdict(float)
        self._ended: list[Record] = []
        self._games_in_round, self._updates_due = 0, 0.0
        if timesteps:
            self.say(restore_rank_buffer(folder, group.rank, group.size, rank.buffer))
        if group.size > 1:
            with group.catching_lost_ranks():
                rank.learner.share_gradients()

    def say(self, text: str) -> None:
        print(f"Rank {self.group.rank}: {text}", flush=True)

    def command(self) -> Command:
        return Command()

    def on_games(self, records: list[Record]) -> None:
        """Called with the games that have just ended, on all ranks."""

    def on_update(self, scalars: dict[str, float]) -> None:
        pass

    def after_round(self) -> None:
        pass

    def save(self) -> None:
        save_buffer(buffer_file(self.folder, self.group.rank), self.rank.buffer)

    def run(self) -> list[str]:
        """Train until rank 0 says to stop. Return a hash of each rank's weights."""
        while self._synchronise():
            settings = self.rank.learner.settings
            if self._games_in_round >= settings.n_episode and self._all_can_learn:
                if not self._learn():
                    break
                self.after_round()
            elif self.timesteps < settings.total_timesteps:
                self._play()
            else:
                break
        self.save()
        return self.group.exchange(self.rank.fingerprint(), str)  # also waits until all ranks have saved

    def _synchronise(self) -> bool:
        """Exchange messages with the other ranks and follow the command. Return False for a stop."""
        messages = self.group.exchange(Message(self._ended, self.rank.can_learn, self.command()), Message)
        games = [game for message in messages for game in message.games]
        command, self._ended = messages[0].command, []
        self._games_in_round += len(games)
        self._all_can_learn = all(message.can_learn for message in messages)
        self.on_games(games)
        if command.changes:
            self.rank.change(replace(self.rank.learner.settings, **command.changes))
        if command.save and not command.stop:
            self.save()
        return not command.stop

    def _play(self) -> None:
        began, agent = time.perf_counter(), self.rank.agent
        agent.network_seconds = 0.0
        taught = agent.settings.teacher and self.timesteps < agent.settings.teacher_steps
        self._ended = self.rank.take_taught_games() if taught else self.rank.play_ply(self.timesteps)
        plies = agent.settings.collector_env_num * self.group.size
        self.timesteps += plies
        self._updates_due += plies * agent.settings.replay_ratio
        self.seconds_in["network"] += agent.network_seconds
        self.seconds_in["teacher" if taught else "tree"] += (
            time.perf_counter() - began - agent.network_seconds
        )

    def _learn(self) -> bool:
        count = self.rank.learner.settings.update_per_collect or int(self._updates_due)
        self._games_in_round, self._updates_due = 0, self._updates_due % 1
        self.rank.learner.timesteps = self.timesteps
        for _ in range(count):
            began = time.perf_counter()
            with self.group.catching_lost_ranks():
                scalars = self.rank.update()
            self.seconds_in["update"] += time.perf_counter() - began
            self.on_update(scalars)
            if not self._synchronise():
                return False
        return True
