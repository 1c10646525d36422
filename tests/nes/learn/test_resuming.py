"""What a resume keeps, and what the best checkpoint stands for."""

import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest

from fctui.core.base.errors import InputError
from fctui.core.runs.folder import Run
from fctui.nes.checkpoints.format import Checkpoint, checkpoint_of, open_checkpoint
from fctui.nes.descriptor import TRAINER
from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.game_setup import set_up
from fctui.nes.learn.best_selection import Evaluator
from fctui.nes.learn.checkpointing import task_of
from fctui.nes.learn.live_changes import LiveChanges
from fctui.nes.player.episode import Episode
from fctui.nes.restarts.curriculum import Curriculum, Restarter
from fctui.nes.restarts.storage import MAX_BYTES, MEMBER, pack_curriculum, restore_curriculum
from fctui.nes.roms.ines import BUILT_IN_ROM
from fctui.nes.settings import EnvSettings
from tests.support.waiting import TINY, records

TRAIN = ("train", *TINY, "--threads", 1, "--name", "a")


def practised(**settings):
    env = BatchEnv(set_up(EnvSettings(threads=1, **settings)), 4, seed=0)
    env.restart()
    curriculum = Curriculum(len(env.game.levels), 0.5, np.random.default_rng(0))
    curriculum.practise(0, 192, 224)
    restarter = Restarter(env, curriculum)
    for _ in range(150):
        step = env.step(np.full(4, 3))
        restarter.save_points(done := step.terminated | step.truncated)
        if done.any():
            restarter.restart(done)
    return env, curriculum


def restored(data, env):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(MEMBER, data)
    curriculum = Curriculum(len(env.game.levels), 0.5, np.random.default_rng(0))
    return curriculum, restore_curriculum(curriculum, env, Checkpoint(Path("a.zip"), packed.getvalue(), None))


def points_of(curriculum, level=0):
    return [point for points in curriculum.hotspots[level].points.values() for point in points]


def saved_levels(path):
    with zipfile.ZipFile(path) as archive:
        return msgspec.msgpack.decode(archive.read(MEMBER))


def test_stored_restart_points_lead_to_the_same_states(mario):
    env, before = practised(rom=mario)
    after, outdated = restored(data := pack_curriculum(before, env), env)
    assert not outdated
    assert pack_curriculum(after, env) == data
    assert after.practice.episodes == before.practice.episodes > 0
    assert len(points_of(before)) > 10
    both = np.arange(4) < 2
    for old, new in zip(points_of(before), points_of(after), strict=True):
        untouched = env.consoles.ram[2:].copy()
        env.restart(both, points={0: old, 1: new})
        assert np.array_equal(*env.consoles.ram[:2])
        assert np.array_equal(env.consoles.ram[2:], untouched)
        assert env.progress.position[0] == env.progress.position[1] > 40


def test_restart_points_are_taken_only_where_they_apply(mario):
    env, before = practised(rom=mario)
    data, settings = pack_curriculum(before, env), env.game.settings
    more_levels, _ = restored(data, BatchEnv(set_up(replace(settings, level="1-2,1-1")), 1))
    assert not points_of(more_levels, 0)
    assert [point.level for point in points_of(more_levels, 1)] == [1] * len(points_of(before))
    other_skip, outdated = restored(data, BatchEnv(set_up(replace(settings, frame_skip=2)), 1))
    assert (points_of(other_skip), outdated) == ([], ["1-1"])

    (level,) = msgspec.msgpack.decode(data).values()
    for damage in (
        {"failure_rate": float("nan")},
        {"points": {4096: []}},
        {"points": {1: [[[0] * 4, 0, b""]]}},
    ):
        with pytest.raises(InputError, match="is damaged"):
            restored(msgspec.msgpack.encode({"1-1": level | damage}), env)
    with pytest.raises(InputError, match="over the limit"):
        restored(bytes(MAX_BYTES + 1), env)


@pytest.mark.slow
def test_a_resume_keeps_restart_points_practice_and_patience(fctui, runs_dir, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(LiveChanges, "refresh", lambda coach: coach._curriculum.practise(0, 900, 932))
        fctui(*TRAIN, "--total-timesteps", 1024, "--max-episode-steps", 80, "--best-window", 3,
              "--best-min-improve", 1e4, "--best-patience", 50)  # fmt: skip
    assert "Still practising 1-1 x 900-931" in fctui("train", "--name", "a", "--total-timesteps", 1028).out
    paths = [checkpoint_of(runs_dir / "a", latest=True).path, runs_dir / "a/ppo_agent_1024_steps.zip"]
    after, before = (saved_levels(path)["1-1"] for path in paths)
    assert paths[0] != paths[1]
    assert any(before["points"].values())
    for bucket, points in before["points"].items():
        assert after["points"][bucket][: len(points)] == points
    after, before = (open_checkpoint(path).card for path in paths)
    assert after.misses >= before.misses > 0


@pytest.mark.slow
def test_a_changed_task_sets_the_best_aside(fctui, runs_dir, tmp_path):
    right = BUILT_IN_ROM.with_suffix(".toml").read_text()
    wrong = "\n".join(
        'clear = "x > 20"' if line.startswith("clear =") else line for line in right.split("\n")
    )
    for name, text in (("right", right), ("wrong", wrong)):
        (tmp_path / f"{name}.toml").write_text(text)
    fctui(*TRAIN, "--game", tmp_path / "wrong.toml")
    run = Run(runs_dir / "a")
    assert run.status().best.success_rate == 1
    old = open_checkpoint(run.path / "best_agent.zip")
    out = fctui(*TRAIN, "--game", tmp_path / "right.toml", "--total-timesteps", 384).out
    assert "The task has changed (game)" in out
    assert run.status().best.success_rate == 0
    assert fctui("eval", "a", "--episodes", 2, "--json").json["clear_rate"] == 0
    aside = open_checkpoint(run.path / "best_agent_before_256.zip")
    assert (aside.sha1, aside.record().clear_rate) == (old.sha1, 1)

    def differs(**changes):
        card = msgspec.structs.replace(old.card, settings=old.card.settings | changes)
        return task_of(card) != task_of(old.card)

    for name in (
        "max_episode_steps",
        "stagnation_frames",
        "auto_start_max_frames",
        "reward_weights",
        "timing",
    ):
        assert differs(**{name: 7})
    assert not differs(rom="moved.nes", game="moved.toml", threads=3, learning_rate=0.5)


def test_the_best_is_shown_with_other_episodes_than_chose_it(fctui, runs_dir):
    fctui(*TRAIN, "--eval-episodes", 5)
    best = open_checkpoint(runs_dir / "a/best_agent.zip")
    record, shown = best.record(), Run(runs_dir / "a").status().best
    assert shown.mean_max_pos == record.scores.mean_max_x == best.card.held_out.mean_max_x
    assert shown.mean_max_pos != best.card.scores.mean_max_x
    (typical,) = record.typical
    assert typical.inputs != record.recording.inputs
    assert Episode.of_recording(best.game(), typical).result()["ram_sha1"] == typical.ram_sha1


@pytest.mark.parametrize(
    ("clears", "distance", "interval", "evaluated"),
    [(19, 3000, "", 0), (20, 0, "", 1), (0, 3000, "", 1), (40, 0, 5000, 0)],
)
def test_an_evaluation_comes_early_once_when_training_is_far_ahead_of_the_best(
    fctui, runs_dir, monkeypatch, clears, distance, interval, evaluated
):
    after_update = Evaluator.after_update

    def with_clears(evaluator):
        if evaluator._model.num_timesteps == 128:
            evaluator._evaluate(2)
        evaluator._clears.extend([True] * clears + [False] * (40 - clears))
        evaluator._distances.extend([distance] * 40)
        after_update(evaluator)

    monkeypatch.setattr(Evaluator, "after_update", with_clears)
    printed = fctui(*TRAIN, "--total-timesteps", 512, f"--eval-interval={interval}")
    assert (printed.out + printed.err).count("(4 episodes)") == evaluated


@pytest.mark.parametrize("killed", [False, True])
def test_an_early_network_is_not_left_as_the_best(fctui, runs_dir, monkeypatch, killed):
    after_update = Evaluator.after_update

    def stop_after_three(judge):
        after_update(judge)
        if judge._model.num_timesteps == 384:
            judge._session.end_soon("stopped", "stopped on request")

    monkeypatch.setattr(Evaluator, "after_update", stop_after_three)
    if killed:
        monkeypatch.setattr(Evaluator, "at_the_end", lambda judge: None)
    fctui(*TRAIN, "--total-timesteps", 10_000, "--eval-interval", 5000)
    card = checkpoint_of(runs_dir / "a").card
    assert card.timesteps == 384
    assert (card.held_out and card.held_out.episodes) == (None if killed else 2)


@pytest.mark.slow
def test_copies_replace_no_file_that_was_not_named_and_catch_up(fctui, runs_dir, tmp_path):
    (config := tmp_path / "mario.json").write_text(text := json.dumps({"gamma": 0.9}))
    fctui(*TRAIN, "--config", config, "--best-checkpoint", tmp_path / "mario.zip")
    assert config.read_text() == text
    assert (tmp_path / "mario.zip").read_bytes() == (runs_dir / "a/best_agent.zip").read_bytes()
    copies = ("--best-checkpoint", tmp_path / "b.zip", "--episode-log", tmp_path / "b.jsonl")
    fctui(*TRAIN, "--total-timesteps", 384, *copies)
    assert (tmp_path / "b.zip").read_bytes() == (runs_dir / "a/best_agent.zip").read_bytes()
    assert records(tmp_path / "b.jsonl") == records(runs_dir / "a/episode_log.jsonl")


EXTRACTOR = """
from stable_baselines3.common.torch_layers import FlattenExtractor
class FeaturesExtractor(FlattenExtractor):
    def forward(self, seen):
        return super().forward(seen) * float("nan")
"""


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def reward(step): return step.dx * float('nan')", "the plugin's reward returned"),
        ("def reward(step): return step.dx + 1e35", "the plugin's reward is 1e+41 with its weight"),
        ("def observe(step): return step.ram * 0.0 + 3e38", "the plugin's observe returned 3e+38"),
        (EXTRACTOR, "the plugin's FeaturesExtractor returned"),
    ],
    ids=["nan", "weighted", "observe", "extractor"],
)
def test_a_plugins_bad_numbers_are_blamed_on_it(fctui, tmp_path, source, cause):
    (plugin := tmp_path / "mine.py").write_text(source)
    err = fctui(*TRAIN, "--plugin", plugin, "--reward-weights", "plugin=1e6", code=1).err
    assert cause in err
    assert "learning rate" not in err


def test_a_finished_practice_reports_its_true_count(fctui, monkeypatch):
    refresh = LiveChanges.refresh

    def after_96_episodes(coach):
        coach._curriculum.practise(0, 900, 932)
        coach._curriculum.practice.episodes = 96
        coach._curriculum.practice.passed.extend([False] * 6 + [True] * 90)
        refresh(coach)

    monkeypatch.setattr(LiveChanges, "refresh", after_96_episodes)
    assert "after 96 episodes: 90 of the last 96 got past it" in fctui(*TRAIN, "--total-timesteps", 128).out


@pytest.mark.parametrize(("changes", "gpus"), [({}, 0), ({"rnd": True}, 1), ({"policy_preset": "cnn"}, 1)])
def test_the_queue_is_asked_for_a_gpu_if_the_run_would_use_one(runs_dir, changes, gpus):
    settings = TRAINER.prepare(TRAINER.presets["pixels"].values | changes, None).settings
    assert TRAINER.needs(settings).gpus == gpus
