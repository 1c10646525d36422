import numpy as np
import pytest
from PIL import Image
from threadpoolctl import threadpool_limits

from fctui.core.runs.folder import Run
from fctui.morph.experiment.results import PORTRAIT_SIZE, Pairing
from fctui.morph.experiment.runs import Contest
from fctui.morph.locate import checkpoint_at
from fctui.morph.matches.games import Tally

TINY = "num-envs=2 min-batch-size=16 total-timesteps=32 eval-batch-size=1 tensorboard=no warmup-epochs=0"
COMMAND = ("morph", "experiment", "--games", 2, *(f"--set={word}" for word in TINY.split()))


@pytest.mark.slow
def test_an_experiment_trains_through_the_queue_and_reports_again_without_training(fctui, runs_dir):
    words = (*COMMAND, "--tasks", "race", "--seeds", "1,5", "--control")
    report = fctui(*words, "--json").json
    pairings = [(each["control"], each["seed"], each["rival_seed"]) for each in report["pairings"]]
    assert pairings == [(control, *seeds) for control in (0, 1) for seeds in ((1, 1), (5, 5), (1, 5), (5, 1))]
    assert {each["wins"] + each["draws"] + each["losses"] for each in report["pairings"]} == {2}
    assert report["pairings"][-1]["run"] == "experiment-dev-ant-race-control-s5"
    assert Image.open(report["picture"]).size == (3 * PORTRAIT_SIZE[0], PORTRAIT_SIZE[1])
    learnt, control = (
        checkpoint_at(runs_dir / f"experiment-dev-ant-race{part}-s5", "latest") for part in ("", "-control")
    )
    assert [agent.creature.name for agent in learnt.agents] == ["dev-ant", "ant"]
    with threadpool_limits(1, "blas"):  # as in training; more threads round otherwise
        assert np.array_equal(control.agents[0].typical_design(), learnt.agents[0].typical_design())
    assert not control.agents[1].typical_design().any()
    assert Run(learnt.path.parent).status().ticket

    again = fctui(*words)
    assert "Queued" not in again.err and "learnt v default design" in again.out and "of 2 rivals" in again.out
    assert "has another --gamma" in fctui(*words, "--set", "gamma=0.5", code=2).err


@pytest.mark.parametrize(
    ("games", "verdict"),
    [
        ((120, 200, 80), "beats"),
        ((119, 200, 81), "even"),
        ((80, 200, 120), "is beaten"),
        ((199, 201, 0), "too many draws"),
    ],
)
def test_to_beat_is_to_win_60_percent_with_half_decided(games, verdict):
    assert Pairing(Contest("dev", "ant", "race"), 1, 1, Tally(*games)).verdict == verdict


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--species", "ant,humanoid"], "--species has no choice 'humanoid'"),
        (["--tasks", ""], "--tasks needs a value"),
        (["--seeds", "0"], "--seeds must be at least 1"),
        (["--set", "seed=3"], "chooses --seed itself"),
        (["--set", "policy-net=wide"], "takes widths"),
    ],
)
def test_a_bad_experiment_queues_nothing(fctui, runs_dir, flags, cause):
    assert cause in fctui(*COMMAND, *flags, code=2).err
    assert not runs_dir.exists()
