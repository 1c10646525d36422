"""A campaign's agents as teachers and in a whole game, and the starts that a whole game has."""

import shutil
from contextlib import closing

import numpy as np
import pytest

from fctui.nes.actions import LEFT, RIGHT, A, B
from fctui.nes.checkpoints.format import checkpoint_of
from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.game_setup import set_up
from fctui.nes.learn.networks.inference import Network, PolicyRunner, choose_device
from fctui.nes.learn.networks.policies import load_policy
from fctui.nes.learn.whole_game import _Console, _TryOver
from fctui.nes.player.episode import Episode
from fctui.nes.restarts.varied_starts import VariedStarts
from fctui.nes.roms.ines import BUILT_IN_ROM
from fctui.nes.settings import EnvSettings
from tests.support.waiting import SMALL

pytestmark = pytest.mark.slow

SPROUT = BUILT_IN_ROM.with_suffix(".toml").read_text()


def campaign(fctui, *flags, **actions):
    """Makes the campaign `c`. The agent of each level has a single action, so what it does is known."""
    for level, action in actions.items():
        fctui(
            "campaign", "--name", "c", "--no-guided", *SMALL, "--level", level, "--action-set", action, *flags
        )


def test_a_student_acts_like_the_teacher_of_each_level(fctui, runs_dir):
    campaign(fctui, **{"1-1": "RIGHT", "1-2": "LEFT"})
    train = ("train", *SMALL, "--name", "one", "--net-arch", 32, "--learning-rate", 0.02, "--batch-size", 16)
    assert "no campaign 'd'" in fctui(*train, "--teachers", "d", code=2).err
    assert "no agent for level 1-3" in fctui(*train, "--teachers", "c", "--level", "all", code=2).err
    assert "lacks LEFT" in fctui(*train, "--teachers", "c", "--action-set", "RIGHT", code=2).err
    fctui(*train, "--teachers", "c", "--num-envs", 16, "--final-learning-rate", 0.02)
    for teacher in runs_dir.glob("c-*"):
        shutil.rmtree(teacher)
    fctui("train", "--name", "one", "--total-timesteps", 1024)
    fctui("train", "--name", "fork", "--init-from", runs_dir / "one/best_agent.zip", "--time-limit", 0.1)
    assert len(list((runs_dir / "fork/teachers").iterdir())) == 2

    checkpoint = checkpoint_of(runs_dir / "one", latest=True)
    with closing(BatchEnv(game := checkpoint.game(), 2)) as env:
        env.restart(levels=np.arange(2))
        runner = PolicyRunner(Network(load_policy(checkpoint, env), choose_device(game.settings)), 2)
        odds = np.exp(runner.logits(env.observer.parts))
    assert (game.actions, checkpoint.card.timesteps) == ((RIGHT, LEFT), 1024)
    assert (odds / odds.sum(1, keepdims=True)).diagonal().min() > 0.9


def test_a_whole_game_uses_the_games_lives(fctui, tmp_path):
    """The agent always dies, and in this profile the game is won early in its last life."""
    profile = tmp_path / "short.toml"
    profile.write_text(SPROUT.replace("mode == 4 and lives > 0", "mode == 1 and lives == 1 and x > 100"))
    campaign(fctui, "--game", profile, **{"1-1": "B,RIGHT"})
    won, again = fctui("replay", "c", "--whole-game", "--episodes", 2, "--json").json
    assert (won["finished"], won["deaths"], won["continues"], won["diverged"]) == (True, 2, 0, False)
    assert again["finished"]

    (lost,) = fctui("replay", "c", "--whole-game", "--game", "sprout", "--json").json
    assert (lost["finished"], lost["deaths"], lost["levels_cleared"], lost["diverged"]) == (
        False,
        3,
        0,
        False,
    )
    assert lost["obstacle"] == "the game was over"
    assert "leave out --level" in fctui("replay", "c", "--whole-game", "--level", "1-1", code=2).err


def test_mario_continues_in_the_world_that_was_lost(mario):
    env = BatchEnv(set_up(EnvSettings(rom=mario, level="3-2", threads=1)), 1)
    env.restart(idle_frames=0)
    console, lives = _Console(env, 1), []

    def run_until_the_end():
        while True:
            lives.append(console.wait_for_life())
            env.begin_here(np.ones(1, np.bool_))
            while not console.press(B | RIGHT | A * (len(console.buttons) % 40 < 8)):
                pass

    with pytest.raises(_TryOver, match="no continue left"):
        run_until_the_end()
    assert (lives, console.continues) == (["3-2"] * 3 + ["3-1"] * 3, 1)


def test_varied_starts_are_midway_or_big_and_replay_exactly(mario):
    env = BatchEnv(game := set_up(EnvSettings(rom=mario, threads=1)), 16, seed=0)
    env.restart()
    random, varied = np.random.default_rng(0), VariedStarts()
    varied.share = 1.0
    while not (far := env.ends.death & (env.progress.position > 1400)).any():
        if (ended := env.rules.terminated | env.rules.truncated).any():
            env.restart(ended)
        env.press(np.where(random.random(16) < 0.8, A | B | RIGHT, B | RIGHT).astype(np.uint8))
    varied.after_death(env, far.argmax(), random)

    starts = set()
    for point in varied.all_points():
        env.restart(points={0: point})
        starts.add((env.progress.position[0] > 1200, env.reading["power"][0]))
        env.press(np.full(16, RIGHT, np.uint8))
        episode = Episode.of_recording(game, env.recording(0))
        episode.play_to(np.inf)
        assert not episode.diverged
    assert starts == {(True, 0), (False, 1), (False, 2)}
