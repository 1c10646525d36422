"""Compares an agent with random play and with constant actions, and its learner with the defaults."""

from contextlib import closing
from dataclasses import replace

import numpy as np

from fctui.core.trainers.settings import Values
from fctui.nes.blueprints import POLICY_PRESETS
from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.game_setup import Game
from fctui.nes.run_checks import A2C_LEARNING_RATE
from fctui.nes.settings import Settings

_RANDOM_EPISODES, _MOST_STEPS = 64, 1500
_FAR_FACTOR = 5
_LARGE_EPSILON = 0.3


def play_baselines(game: Game[Settings]) -> tuple[list[int], int, int]:
    """Return the furthest positions of random play, and the best constant action with its own."""
    count = len(game.actions)
    limit = game.settings.max_episode_steps
    settings = replace(game.settings, max_episode_steps=limit if 0 < limit < _MOST_STEPS else _MOST_STEPS)
    with closing(BatchEnv(replace(game, settings=settings), _RANDOM_EPISODES + count, seed=0)) as env:
        env.restart()
        furthest = np.zeros(env.count, np.int64)
        for ended in env.play_episodes(
            lambda: np.concatenate([np.arange(count), env.random.integers(0, count, _RANDOM_EPISODES)])
        ):
            furthest[ended] = env.progress.furthest[ended]
    best = int(furthest[:count].argmax())
    return furthest[count:].tolist(), game.actions[best], furthest.item(best)


def unusual_settings(now: Settings) -> Values:
    """Return the default of each of the learner's settings that is far enough from it to stop learning."""
    usual, preset = Settings(), POLICY_PRESETS.get(now.policy_preset)
    rate = A2C_LEARNING_RATE if now.algo == "a2c" or preset is None else preset.learning_rate
    usual = replace(usual, learning_rate=rate)
    own_rate = rate if now.learning_rate is None else now.learning_rate  # a script's run stores none
    far = {
        "learning_rate": not rate / _FAR_FACTOR**2 <= own_rate <= rate * _FAR_FACTOR,
        "entropy_coef": now.entropy_coef > 2 * _FAR_FACTOR * usual.entropy_coef,
        "clip_range": now.clip_range < usual.clip_range / _FAR_FACTOR,
        "gamma": 1 - now.gamma > _FAR_FACTOR * (1 - usual.gamma),
        "exploration_epsilon": now.exploration_epsilon > _LARGE_EPSILON,
    }
    return {name: getattr(usual, name) for name, is_far in far.items() if is_far}
