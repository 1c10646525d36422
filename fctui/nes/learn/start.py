"""Starts a training attempt. A new run shows its first episodes before torch is imported."""

from contextlib import closing
from dataclasses import replace
from itertools import islice

from fctui.core.base.child_process import resolve
from fctui.core.runs.labels import RANDOM_MAX_POS
from fctui.core.runs.recordings import Recorder
from fctui.core.worker.session import Session
from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.episode_log import episode_record
from fctui.nes.env.game_setup import Game, game_of_run
from fctui.nes.maker.trial import random_play
from fctui.nes.settings import Settings

FIRST_CONSOLES, FIRST_STEPS = 4, 400


def train(session: Session) -> None:
    """Run one attempt. This is the descriptor's `train`."""
    game = game_of_run(session.config)
    _record_plugin(session, game.plugin.sha1)
    settings = game.settings
    if session.attempt.number == 1 and not settings.init_from and settings.emulator == "native":
        _log_first_episodes(session, game)
        if len(game.levels) == 1:
            session.config.facts[RANDOM_MAX_POS] = _random_max_pos(game)
    resolve("fctui.nes.learn.training:train")(session, game)


def _record_plugin(session: Session, sha1: str | None) -> None:
    """Put the loaded plugin's hash among the run's facts, and log an event if it has changed."""
    old = session.config.facts.pop("plugin_sha1", None)
    if sha1:
        session.config.facts["plugin_sha1"] = sha1
    if old and sha1 and old != sha1:
        session.event("setting_changed", setting="plugin_sha1", old=old, new=sha1)
        session.say(f"The plugin has changed: its SHA-1 was {old!s:.12}, and is {sha1:.12}")


def _random_max_pos(game: Game[Settings]) -> float:
    """Return how far random play gets. It does not depend on the run's seed or observation, so runs agree."""
    settings = replace(game.settings, observation_type="ram", resize=None, plugin=None)
    return random_play(replace(game, settings=settings)).mean_max_pos


def _log_first_episodes(session: Session, game: Game[Settings]) -> None:
    """Log a few episodes at step 0. A new network picks actions almost uniformly, so they need none."""
    with (
        closing(BatchEnv(game, FIRST_CONSOLES, game.settings.seed)) as env,
        closing(Recorder(session.run.path)) as recorder,
    ):
        env.restart()
        steps = env.play_episodes(lambda: env.random.integers(len(game.actions), size=env.count))
        for ended in islice(steps, FIRST_STEPS):
            for index in ended:
                episode = session.log_episode({"timesteps": 0} | episode_record(env, index))
                recorder.add(episode, env.recording(index, episode))
    for file in session.logs.files:
        file.flush()
