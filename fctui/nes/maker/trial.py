"""Trying a profile with random play and with each action held throughout, and judging the result."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from fctui.nes.actions import button_names
from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.episode_log import episode_record
from fctui.nes.env.game_setup import Game
from fctui.nes.env.progress import Numbers
from fctui.nes.games.profile import DIRECTIONS, PROGRESS_VALUES
from fctui.nes.maker.verdicts import RECORD_THE_START, Verdict
from fctui.nes.settings import EnvSettings

_MAX_ACTIONS = 32
_EPISODES = 16
_MOMENT_STEPS = 15
_EDIT = "in the profile maker (g in the list of runs), or in the profile's file"


@dataclass(frozen=True)
class Summary:
    """The mean results of one way of playing."""

    player: str
    episodes: int
    clear_rate: float
    mean_max_pos: float
    mean_reward: float
    mean_steps: float
    outcomes: dict[str, int]

    @classmethod
    def of(cls, player: str, episodes: list[dict[str, Any]]) -> "Summary":
        outcomes = Counter(episode["outcome"] for episode in episodes)
        keys = ("max_pos", "episode_reward", "episode_length")
        position, reward, steps = (round(fmean(episode[key] for episode in episodes), 2) for key in keys)
        clear_rate = outcomes["clear"] / len(episodes)
        return cls(player, len(episodes), clear_rate, position, reward, steps, dict(outcomes.most_common()))

    def __str__(self) -> str:
        ends = ", ".join(f"{count} {outcome}" for outcome, count in self.outcomes.items())
        return f"{self.player}: reached {self.mean_max_pos:.0f}, reward {self.mean_reward:.1f} ({ends})"


@dataclass(frozen=True)
class Trial:
    random: Summary
    best_constant: Summary
    verdicts: list[Verdict]

    @property
    def baselines(self) -> list[str]:
        return [str(self.random), str(self.best_constant)]


def random_play(game: Game[EnvSettings]) -> Summary:
    return Summary.of("random play", _random_episodes(game, _EPISODES))


def try_profile(
    game: Game[EnvSettings], episodes: int = _EPISODES, episodes_of_each_action: int = 2
) -> Trial:
    at_random = _random_episodes(game, episodes)
    actions = range(min(len(game.actions), _MAX_ACTIONS))
    constant = np.repeat(actions, episodes_of_each_action)
    held = _play(game, len(constant), lambda: constant)
    each = [
        Summary.of(
            f"holding {button_names(game.actions[action]) if game.actions[action] else 'nothing'}",
            [episode for episode, chosen in zip(held, constant, strict=True) if chosen == action],
        )
        for action in actions
    ]
    best = max(each, key=lambda summary: (summary.clear_rate, summary.mean_max_pos))
    idle = [episode for episode, chosen in zip(held, constant, strict=True) if not game.actions[chosen]]
    verdicts = list(_verdicts(game, at_random + held, idle, best))
    return Trial(Summary.of("random play", at_random), best, verdicts)


def _random_episodes(game: Game[EnvSettings], count: int) -> list[dict[str, Any]]:
    random = np.random.default_rng(0)
    return _play(game, count, lambda: random.integers(0, len(game.actions), count))


def _play(game: Game[EnvSettings], count: int, choose: Callable[[], Numbers]) -> list[dict[str, Any]]:
    """Play one episode on each of `count` consoles."""
    ended: dict[int, dict[str, Any]] = {}
    with closing(BatchEnv(game, count, seed=0)) as env:
        env.restart()
        wrapped = np.zeros(count, np.bool_)
        scale = game.profile.file.progress_scale
        now = env.reading["position"] / scale
        for indices in env.play_episodes(choose):
            before, now = now, env.reading["position"] / scale
            wrapped |= (abs(before - now - 244) < 12) & ~env.progress.new_scene & ~env.rules.terminated
            for index in indices:
                ended[index] = episode_record(env, index) | {"wrapped": wrapped[index]}
    return [ended[index] for index in range(count)]


def _verdicts(
    game: Game[EnvSettings], episodes: list[dict[str, Any]], idle: list[dict[str, Any]], best: Summary
) -> Iterator[Verdict]:
    """`idle` are the episodes in which nothing was pressed, and `best` is the best constant play."""
    progress, furthest = game.profile.progress, max(each["max_pos"] - each["start_pos"] for each in episodes)
    if all(each["episode_length"] <= 2 for each in episodes):
        yield Verdict("ends_at_once", "every episode ends at once", f"correct death or clear {_EDIT}")
        return
    if all(each["episode_length"] <= _MOMENT_STEPS and each["outcome"] == "death" for each in episodes):
        yield Verdict("doomed_start", "every episode ends in a death within a second", RECORD_THE_START)
        return
    if not furthest:
        step = f"check the start, and the value that progress follows, {_EDIT}"
        yield Verdict("no_progress", "no episode made progress", step)
    elif len({(each["max_pos"], each["episode_reward"]) for each in episodes}) == 1:
        yield Verdict(
            "menu", "the buttons make no difference, so the start may not be in play", RECORD_THE_START
        )
    elif idle and all(
        each["outcome"] in ("time_limit", "clear") and each["max_pos"] - each["start_pos"] >= 0.9 * furthest
        for each in idle
    ):
        yield Verdict(
            "idling_wins", "pressing nothing does as well as any play", f"choose another progress {_EDIT}"
        )
    elif best.clear_rate == 1:
        yield Verdict(
            "too_easy", f"{best.player} clears the level", f"for a harder goal, remove level or clear {_EDIT}"
        )
    if progress in DIRECTIONS and sum(each["wrapped"] for each in episodes) >= 2:
        axis = PROGRESS_VALUES[progress]
        step = (
            f"press f in the cockpit's maker to find its high byte, or make it camera_{axis} + player_{axis}"
        )
        yield Verdict(f"{axis}_wraps", f"{axis} wraps at 256, so going further counts as going back", step)
    if "death" not in game.profile.file.values:
        yield Verdict(
            "no_death",
            "no death is known, so being stuck ends an episode",
            f"if the game has deaths, set death {_EDIT}",
        )
    elif all(each["outcome"] != "death" for each in episodes):
        yield Verdict(
            "no_death", "no episode ended in a death", f"see that death fires when you die, {_EDIT}"
        )
