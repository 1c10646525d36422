import shutil

import numpy as np
import pytest

from fctui.core.base.errors import InputError
from fctui.core.runs.folder import Run
from fctui.morph.catalog import GAMES
from fctui.morph.checkpoints.format import open_checkpoint
from fctui.morph.checkpoints.names import CHECKPOINTS
from fctui.morph.descriptor import TRAINER
from fctui.morph.learn.opponents import PastCheckpoints
from fctui.morph.locate import checkpoint_at
from fctui.morph.settings import MULTI_AGENT, MULTI_EVO, SELF_PLAY
from tests.morph.support import lines_of, same_weights

pytestmark = pytest.mark.usefixtures("short_episodes")
AS_THE_ORIGINAL = ("--physics", "faithful", "--observation", "original", "--reward", "original")
ANTS = ("--env-name", "run-to-goal-ants-v0")


def runners_that_fit(game):
    equals = len(game.bodies) == 2 and len(set(game.bodies)) == 1 and game.task != "you-shall-not-pass"
    fixed = not any("-" in body for body in game.bodies)
    return [MULTI_EVO, *[MULTI_AGENT] * fixed, *[SELF_PLAY] * equals]


def first_and_last(run):
    files = CHECKPOINTS.periodic(run)
    return open_checkpoint(files[-1].path), open_checkpoint(files[0].path)


@pytest.mark.parametrize(
    ("name", "runner"), [(name, runner) for name, game in GAMES.items() for runner in runners_that_fit(game)]
)
def test_every_env_id_trains_under_each_runner_that_fits(train, name, runner):
    own_view = AS_THE_ORIGINAL * (runner != SELF_PLAY)
    run = train(
        "run", "--env-name", name, "--runner-type", runner, "--use-opponent-sample", *own_view, steps=16
    )
    before, after = first_and_last(run)
    assert len(after.agents) == (1 if runner == SELF_PLAY else len(GAMES[name].bodies))
    for untrained, trained in zip(before.agents, after.agents, strict=True):
        assert not np.array_equal(untrained.weights["control.0.weight"], trained.weights["control.0.weight"])
    assert open_checkpoint(run / CHECKPOINTS.best).bout().steps > 0


def test_self_play_trains_with_the_original_observation(train):
    before, after = first_and_last(train("run", *ANTS, "--runner-type", SELF_PLAY, *AS_THE_ORIGINAL))
    assert [agent.creature.view for agent in after.agents] == ["original"]
    assert not np.array_equal(*(each.agents[0].weights["control.0.weight"] for each in (before, after)))


def test_every_preset_passes_its_checks():
    assert all(TRAINER.prepare(TRAINER.with_preset(name, {}), None).subject for name in TRAINER.presets)


@pytest.mark.slow
def test_a_frozen_agents_weights_do_not_change(train, library, runs_dir):
    source = shutil.copytree(library / "dev", runs_dir / "source")
    original = checkpoint_at(source).agents[0]
    run = train("run", *ANTS, "--frozen-agents", "1=source:0")
    shutil.rmtree(source)
    train("run", steps=64)
    fork = train("fork", "--init-from", "run", steps=96)

    before, after = first_and_last(run)
    assert Run(run).config().subject == "run-to-goal ant v dev-spider"
    assert same_weights(original, after.agents[1]) and same_weights(
        original, first_and_last(fork)[1].agents[1]
    )
    assert not same_weights(before.agents[0], after.agents[0])
    assert {line["agent"] for line in lines_of(run / "episode_log.jsonl")} == {0}


@pytest.mark.slow
def test_a_frozen_agent_comes_from_the_same_seat_unless_it_was_frozen_there(train, library):
    run = train("run", *ANTS, "--frozen-agents", f"1={library / 'dev'}")
    assert Run(run).config().subject == "run-to-goal ant v bug"
    values = {"env_name": "run-to-goal-ants", "bodies": "spider,spider", "frozen_agents": f"1={run}"}
    assert TRAINER.prepare(values, None).subject == "run-to-goal spider v ant"


def test_the_same_command_resumes_a_run_that_was_given_relative_paths(train, library):
    shutil.copytree(library / "ant", "elsewhere/ant")
    flags = (*ANTS, "--init-from", "elsewhere/ant", "--frozen-agents", "agent1=elsewhere/ant")
    train("run", *flags, steps=80)
    assert Run(train("run", *flags, steps=96)).status().timesteps == 96


def test_a_fork_cannot_change_its_parents_network(library):
    values = {"init_from": str(library / "ant"), "policy_net": "256,256"}
    with pytest.raises(InputError, match="give its own --policy-net 64,64"):
        TRAINER.prepare(values, None)
    assert not TRAINER.prepare(values | {"policy_net": "tanh 64,64"}, None).notes


@pytest.mark.parametrize(
    ("flags", "share"),
    [
        ((), 1),
        ((*ANTS, "--no-use-parse-reward"), 1),
        (("--env-name", "robo-sumo-ants", "--reward", "standing"), 1),
        (ANTS, 0),
    ],
)
def test_the_dense_reward_fades_only_where_there_is_a_sparse_one(train, flags, share):
    run = train("run", "--dense-floor", 0, "--termination-epoch", 1, *flags, steps=16)
    assert lines_of(run / "metrics.jsonl")[0]["train/dense_share"] == share


def test_an_early_best_does_not_stand_for_later_training_that_was_never_evaluated(train, monkeypatch):
    run = train("run", steps=16)
    assert checkpoint_at(run).path.name == CHECKPOINTS.best
    monkeypatch.setattr("fctui.morph.learn.best_selection.Evaluator.at_the_end", lambda *_: None)
    assert checkpoint_at(train("run", steps=64)).card.timesteps == 64


def test_other_physics_set_the_best_aside(train):
    train("run")
    run = train("run", "--physics", "faithful", steps=48)
    assert open_checkpoint(run / "best_before_32.safetensors").card.scene.physics == "fast"
    assert open_checkpoint(run / CHECKPOINTS.best).card.scene.physics == "faithful"


@pytest.mark.slow
def test_a_resume_goes_on_with_the_epoch_the_optimiser_and_the_curriculum(train):
    flags = ("--termination-epoch", 10, "--dense-floor", 0, "--warmup-epochs", 1)
    run = train("run", "--env-name", "robo-sumo-ants", *flags, steps=32)
    train("run", steps=48)
    last = checkpoint_at(run, "latest")
    assert (last.card.epoch, last.card.timesteps) == (3, 48)
    assert last.training_state(0)["control.steps"] == last.training_state(0)["value.steps"] == 3
    assert last.training_state(0)["control.seen"] == 48
    assert [line for line in lines_of(run / "metrics.jsonl") if "time/epoch" in line][-1][
        "train/dense_share"
    ] == 0.8


@pytest.mark.parametrize("flags", [(), ("--fix-control-std",)])
def test_the_noise_falls_to_its_final_cap(train, flags):
    run = train("run", "--final-log-std", -3, "--save-model-interval", 1, *flags)
    noises = [checkpoint_at(run, epoch).agents[0].weights["control.log_std"] for epoch in "012"]
    assert [set(noise.tolist()) for noise in noises] == [{-1}, {-2}, {-3}]


def test_the_same_seed_gives_the_same_weights(train):
    first, second, other = (
        train(name, *ANTS, "--seed", seed) for name, seed in (("a", 1), ("b", 1), ("c", 2))
    )
    first, second, other = (checkpoint_at(run, "latest").agents[0] for run in (first, second, other))
    assert same_weights(first, second) and not same_weights(first, other)


def test_opponents_are_drawn_from_the_epochs_that_delta_allows(train):
    run = train("run", *ANTS, "--save-model-interval", 1, steps=16 * 8)
    saved = {epoch: checkpoint_at(run, str(epoch)).agents[0] for epoch in range(9)}
    history, random = PastCheckpoints(run, pytest.fail), np.random.default_rng(0)

    def drawn(delta):
        draws = filter(None, (history.draw(8, delta, random) for _ in range(50)))
        return {epoch for agents in draws for epoch in saved if same_weights(agents[0], saved[epoch])}

    assert [drawn(delta) for delta in (0, 0.5, 1)] == [set(range(1, 8)), {4, 5, 6, 7}, set()]


def test_a_runner_learns_sumo_from_where_it_was(train, library):
    run = train("run", "--init-from", library / "ant", "--env-name", "robo-sumo-ants", steps=80)
    first, _ = first_and_last(run)
    assert (first.card.timesteps, first.card.epoch) == (64, 0)
    assert same_weights(first.agents[0], checkpoint_at(library / "ant").agents[0])


def test_a_loss_that_is_not_finite_stops_the_run_with_the_last_good_weights(train, runs_dir):
    run = train("run", "--value-optimizer", "SGD")
    good = checkpoint_at(run, "latest").agents[0]
    result = train("run", "--value-lr", "1e15", "--num-optim-epoch", 5, steps=64, code=1)
    assert "last good weights" in result.err and Run(run).status().state == "failed"
    assert same_weights(good, checkpoint_at(run, "latest").agents[0])
    train("run", "--value-lr", "1e-3", steps=64)


def test_a_body_that_does_not_compile_is_logged_and_the_run_goes_on(train):
    run = train("run", "--bodies", "dev-spider", "--scale-log-std", 3)
    flawed = [line for line in lines_of(run / "episode_log.jsonl") if line["outcome"] == "bad_body"]
    assert "size" in flawed[0]["reason"] and flawed[0]["episode_reward"] == 0
    assert Run(run).status().state == "finished"


def test_the_best_is_replaced_only_by_one_that_beats_it(train, monkeypatch):
    scores = iter([(0, 0, 2), (2, 0, 0), (1, 0, 1), (0, 0, 2)])  # the third rates the new best

    def duel(_referee, _ours, _theirs, _games, tally):
        if not tally.games:
            tally.wins, tally.draws, tally.losses = next(scores)

    monkeypatch.setattr("fctui.morph.matches.games.GameRunner.duel", duel)
    best = Run(train("run", *ANTS, "--eval-interval", 1, steps=64)).status().best
    assert (best.timesteps, best.summary) == (48, "score 50%")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--env-name", "robo-sumo-ant"], "did you mean robo-sumo-ants-v0"),
        (["--bodies", "dev-humanoid"], "there is no body"),
        (["--env-name", "sumo-ants", "--bodies", "ant"], "takes two bodies"),
        (["--runner-type", SELF_PLAY], "it needs two agents"),
        (["--env-name", "robo-sumo-animals", "--runner-type", SELF_PLAY], "both bug and dev-spider"),
        (["--bodies", "dev-ant", "--runner-type", MULTI_AGENT], "fixed bodies only"),
        (["--frozen-agents", "1"], "needs two agents"),
        ([*ANTS, "--frozen-agents", "0,1"], "takes one agent"),
        ([*ANTS, "--frozen-agents", "1=nowhere"], "there is no run 'nowhere'"),
        (
            [*ANTS, "--frozen-agents", "1={library}/old-sumo"],
            "does not fit run-to-goal: its ant learnt robo-sumo",
        ),
        (["--init-from", "{library}/ant", "--bodies", "bug"], "it holds ant, and no bug"),
        (["--policy-net", "64,many"], "takes widths"),
        (["--policy-net", "99999"], "from 1 to 2048"),
        (["--bodies", "evo-ant", "--attribute-lows", "1,2"], "five numbers"),
        (["--bodies", "evo-ant", "--attribute-lows=-.5,-.5,20,-1,0"], "is a radius"),
        (["--bodies", "evo-ant", "--min-height", "5", "--max-height", "1"], "under --max-height"),
        (["--device", "cuda:3"], "no NVIDIA GPU"),
        (["--ckpt", "3"], "--ckpt needs --ckpt_dir"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(
    train, library, runs_dir, monkeypatch, flags, cause
):
    monkeypatch.setattr("fctui.morph.run_checks.has_nvidia_gpu", lambda: False)
    flags = [flag.format(library=library) for flag in flags]
    assert cause in train("run", *flags, steps=1000, code=2).err
    assert not runs_dir.exists()
