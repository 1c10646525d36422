import math
import re
import statistics
from pathlib import Path

import pytest
from msgspec.structs import replace

from fctui.core.control import jobs, queueing
from fctui.core.dispatcher.sweep_trials import MAX_FAILURES, SweepRunner
from fctui.core.launch import start
from fctui.core.launch.plan import plan_resume
from fctui.core.runs.folder import Run, list_runs
from fctui.core.runs.tickets import Queue
from fctui.core.sweeps import search
from fctui.core.sweeps.ranking import RankedTrial, influences
from fctui.core.sweeps.spec import Range, read_spec
from fctui.core.sweeps.store import Record, Sweep, Trial
from fctui.core.trainers.config_file import read_table
from fctui.core.worker.main import work
from tests.support.queues import end_soon, kill_dispatcher, training
from tests.support.snapshots import assert_snapshot
from tests.support.user import asynchronous, cockpit
from tests.support.waiting import records, wait_until

pytestmark = pytest.mark.slow

SLOW = ("--set", "pause=0.02", "--set", "total-timesteps=1e9")
GRID = """
trainer = "hill"
seeds = 2
[settings]
total-timesteps = 5
[grid]
stride = [0.001, 0.1]
hat = ["none", "cap"]
"""


@asynchronous
async def test_a_grid_is_ranked_with_its_spread_and_what_mattered(fctui, runs_dir, hill):
    Path("walk.toml").write_text(GRID)
    async with cockpit(runs_dir) as user:
        await user.press("S")
        await assert_snapshot(user, "sweep_empty")
    results = fctui("sweep", "walk.toml", "--wait", "--json").json
    assert [trial["values"]["stride"] for trial in results["trials"]] == [0.1, 0.1, 0.001, 0.001]
    assert results["trials"][0]["runs"] == ["walk-3-s0", "walk-3-s1"]
    assert results["trials"][0]["scores"] == pytest.approx([1016.9, 1002.7], abs=0.05)
    assert {each["setting"]: round(each["share"], 1) for each in results["influences"]} == {
        "stride": 1,
        "hat": 0,
    }
    config = Run(runs_dir / "walk-2-s1").config()
    assert (config.sweep, config.settings["hat"], config.settings["seed"]) == ("walk", "cap", 1)
    assert "already a sweep walk" in fctui("sweep", "walk.toml", code=2).err

    async with cockpit(runs_dir) as user:
        await user.press("S")
        await assert_snapshot(user, "sweep")
        await user.press("equals_sign")
        await user.sees("stride", "0.001")
        await user.press("escape")
        await user.sees("What mattered")
        await user.press("end", "enter")
        await user.sees("walk-2-s0", "1 overview")


def test_a_finished_trials_result_stands_when_its_run_is_resumed(fctui, runs_dir, hill):
    flags = ("--vary", "stride=0.001|0.1", "--set", "total-timesteps=3", "--name", "s")
    before = fctui("sweep", "--trainer", "hill", *flags, "--wait", "--json").json
    run = jobs.launch(plan_resume(Run(runs_dir / "s-2"), {"stride": 1e-6, "total_timesteps": 200}))
    assert jobs.wait(run, 60).recent_max_pos < before["trials"][1]["score"]
    assert fctui("sweep", "show", "--json").json["trials"] == before["trials"]
    assert Sweep(runs_dir, "s").read().trials[1].counts == [3]


def test_a_trial_whose_settings_change_before_it_ends_is_not_ranked(fctui, runs_dir, hill, monkeypatch):
    monkeypatch.setattr(queueing, "ensure_dispatcher", lambda _: None)
    flags = ("--vary", "stride=0.001|0.01", "--set", "total-timesteps=3", "--name", "s")
    fctui("sweep", "--trainer", "hill", *flags)
    SweepRunner(Queue.of(runs_dir)).poll()
    for name, changes in (("s-1", {"stride": 0.1}), ("s-2", {"total_timesteps": 4})):
        jobs.stop(run := Run(runs_dir / name))
        work(start.begin(plan_resume(run, changes)))
    assert [each["score"] is None for each in fctui("sweep", "show", "--json").json["trials"]] == [
        False,
        True,
    ]
    SweepRunner(Queue.of(runs_dir)).poll()
    changed, extended = Sweep(runs_dir, "s").read().trials
    assert (changed.state, changed.score, extended.state) == ("pruned", None, "done")
    assert changed.cause == "s-1 is left out, as its stride changed during the trial"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--vary", "stride=0.1|60"), "with stride=60.0: --stride is longer than the legs"),
        (("--vary", "stride=0.1..60"), "with stride=60.0: --stride is longer than the legs"),
        (("--vary", "threads=1|999"), "with threads=999: the run needs 999 cores"),
        (("--vary", "strde=1|2"), "did you mean stride"),
        (("--vary", "hat=cap|fez"), "no choice 'fez'"),
        (("--vary", "stride=2..1"), "low is under its high"),
        (("--vary", "stride"), "needs values"),
        (("--vary", "seed=1|2"), "give seeds"),
        (("--vary", "stride=1|2", "--seeds", 4000), "over the limit of 5,000"),
        (("--seeds", 2, "--goal", "progres"), "did you mean progress"),
        (("--vary", "stride=1,2"), "needs | between its values"),
        (("--vary", "stride=1|2; Stride=3|4"), "given twice"),
        (("--vary", "stride=1|2", "--set", "stride=3"), "both set and varied"),
        (("--seeds", 2, "--trials", 9), "--trials is for a search"),
        (("--seeds", 1), "varies nothing"),
        (("nowhere.toml",), "no sweep file"),
    ],
)
def test_every_trial_is_checked_before_any_starts(fctui, runs_dir, hill, words, cause):
    assert cause in fctui("sweep", "--trainer", "hill", *words, code=2).err
    assert not runs_dir.exists()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.toml", 'trainer="hill"\nseeds=[3,4]\n[search]\nstride={low=1e-3,high=1}\nhat=["none","Cap"]'),
        (
            "a.yaml",
            "\ufeffTrainer: Hill\r\nseeds: 3, 4\r\nsearch:\r\n  stride: 1e-3..1\r\n  hat: [none, cap]\r\n",
        ),
        ("a.json", '{"trainer": "hill", "seeds": [3, 4], "vary": "stride = 0.001..1; hat=none|cap;"}'),
    ],
)
def test_the_forms_of_a_sweep_file_mean_the_same(tmp_path, hill, name, text):
    (tmp_path / name).write_text(text)
    spec = read_spec(read_table(tmp_path / name))
    assert (spec.searches, spec.seeds, spec.trials) == (True, [3, 4], 20)
    assert spec.varied == {"stride": Range(0.001, 1, log=True), "hat": ["none", "cap"]}


def test_the_search_learns_from_its_trials_and_prunes_only_the_laggards(hill):
    spec = read_spec(
        {"trainer": "hill", "vary": "stride=1e-5..10", "minimise": True, "start": {"stride": 1e-5}}
    )
    record = Record(spec=spec, created=0)
    for number in range(1, 31):
        values = search.next_values(record)
        miss = abs(math.log10(values["stride"] / 0.1))
        record.trials.append(
            Trial(number=number, values=values, state="done", score=miss, rungs={1: miss, 4: miss})
        )
    misses = [trial.score for trial in record.trials]
    assert misses[0] == pytest.approx(4)
    assert statistics.median(misses[10:]) < 1, "by chance it would be 1.5"

    def hopeless(number, rungs):
        return search.should_prune(record, Trial(number=number, values={"stride": 1}, rungs=rungs))

    assert hopeless(31, {4: 1e3})
    assert not any((hopeless(31, {4: 0.1}), hopeless(31, {1: 1e3}), hopeless(1, {4: 1e3})))


def test_a_few_trials_show_a_range_whose_best_is_in_the_middle(hill):
    record = Record(spec=read_spec({"trainer": "hill", "vary": "stride=1e-4..10"}), created=0)

    def share(scores):
        trials = [Trial(number=1, values={"stride": stride}, state="done") for stride in scores]
        ranked = [RankedTrial(trial, [], "done", [scores[trial.values["stride"]]]) for trial in trials]
        return influences(record, ranked)[0].share

    assert (
        share({0.0568: 960, 0.0555: 956, 0.0151: 614, 0.0122: 562, 2.91: 335, 6.84: 246, 2.41e-4: 144}) > 0.5
    )
    assert share({10.0**n: -((n + 1) ** 2) for n in range(-4, 2)}) == pytest.approx(1)
    assert share({10.0**n: n % 2 for n in range(-4, 2)}) == 0


def test_a_search_prunes_a_hopeless_run_that_would_never_end(fctui, runs_dir, hill):
    Path("s.toml").write_text(
        'trainer="hill"\ntrials=4\n[search]\nstride={low=1e-5,high=1e-4}\n[settings]\npause=0.05'
    )
    fctui("sweep", "s.toml", "--parallel", 1, "--set", "total-timesteps=1e9")
    sweep = Sweep(runs_dir, "s")
    wait_until(lambda: Run(runs_dir / "s-1").exists and Run(runs_dir / "s-1").status().timesteps > 5)
    fctui("runs", "pause", "s-1")
    with sweep.locked():  # three good trials, as if they had come before
        record, rungs = sweep.read(), dict.fromkeys(range(11), 900.0)
        record.trials += [
            Trial(number=n, values={"stride": 1e-4}, state="done", score=900, rungs=rungs) for n in (2, 3, 4)
        ]
        sweep.write(record)
    fctui("runs", "set", "s-1", f"total-timesteps={2 * Run(runs_dir / 's-1').status().timesteps}")
    (pruned,) = [each for each in fctui("sweep", "wait", "--json").json["trials"] if each["number"] == 1]
    assert (pruned["state"], pruned["cause"]) == ("pruned", "behind at 50%")
    assert fctui("runs", "wait", "s-1", "--json").json["state"] == "stopped"


def test_a_sweep_stops_resumes_and_outlives_its_dispatcher(fctui, runs_dir, hill):
    flags = ("--vary", "stride=0.01..1", "--trials", 4, "--no-prune", "--set", "pause=0.03", "--parallel", 2)
    fctui("sweep", "--trainer", "hill", "--name", "s", "--goal", "walk/blisters", "--minimise", *flags)
    wait_until(lambda: any(run.status().timesteps for run in list_runs(runs_dir)))
    assert fctui("sweep", "stop", "--json").json["state"] == "stopped"
    assert not any(run.status().live for run in list_runs(runs_dir))
    assert "is stopped" in fctui("sweep", "wait", "s", code=1).err

    fctui("sweep", "resume", "s")
    kill_dispatcher(runs_dir)
    wait_until(lambda: fctui("sweep", "list", "--json").json[0]["state"] == "lost")
    assert fctui("queue", "resume", "--json").json["sweeps"] == ["s"]
    trials = fctui("sweep", "wait", "--json").json["trials"]
    assert [trial["state"] for trial in trials] == ["done"] * 4
    assert [trial["score"] for trial in trials] == sorted(trial["score"] for trial in trials)
    for run in list_runs(runs_dir):
        assert [episode["timesteps"] for episode in records(run.episode_log)] == list(range(1, 41))


def test_a_grid_outlasts_its_first_failures_and_names_their_cause(fctui, hill, one_core):
    Path("f.map").touch()
    grid = ("--vary", "map=a.map|b.map|c.map|d.map|e.map|f.map", "--set", "total-timesteps=2")
    done, *failed = fctui("sweep", "--trainer", "hill", *grid, "--wait", "--json").json["trials"]
    assert (done["state"], done["cause"], len(failed)) == ("done", "", MAX_FAILURES)
    assert all(each["state"] == "failed" and each["values"]["map"] in each["cause"] for each in failed)


def test_a_sweep_that_only_failed_is_tried_again_once_the_cause_is_mended(fctui, hill):
    sweep = ("--trainer", "hill", "--seeds", 2, "--set", "seed=7", "--set", "map=a.map", "--name", "s")
    assert re.search(r"all failed: .*a\.map", fctui("sweep", *sweep, "--wait", code=1).err)
    Path("a.map").touch()
    (trial,) = fctui("sweep", "resume", "--wait", "--json").json["trials"]
    assert (trial["state"], trial["runs"]) == ("done", ["s-s7", "s-s8"])


def test_a_search_over_files_begins_with_the_one_given(fctui, runs_dir, hill):
    Path("a.map").touch()
    Path("b.map").touch()
    Path("s.toml").write_text(
        'trainer="hill"\ntrials=2\n[search]\nmap=["a.map","b.map"]\n[start]\nmap="b.map"'
    )
    assert fctui("sweep", "s.toml", "--wait", "--json").json["trials_ended"] == 2
    assert Run(runs_dir / "s-1").config().settings["map"] == str(Path("b.map").absolute())


def test_a_cancelled_trial_is_no_failure(fctui, runs_dir, hill, one_core):
    fctui("sweep", "--trainer", "hill", "--name", "s", "--vary", "stride=1|2", *SLOW)
    wait_until(lambda: Run(runs_dir / "s-2").exists and training(Run(runs_dir / "s-1")))
    fctui("queue", "cancel", "s-2")
    end_soon(Run(runs_dir / "s-1"), 40)
    trials = fctui("sweep", "wait", "--json").json["trials"]
    assert (trials[-1]["state"], trials[-1]["cause"]) == ("pruned", "stopped by hand")


def test_a_lost_sweep_that_is_stopped_stays_so_when_the_queue_wakes(fctui, runs_dir, hill, one_core):
    fctui("sweep", "--trainer", "hill", "--name", "s", "--vary", "stride=1|2", *SLOW)
    wait_until(lambda: Run(runs_dir / "s-2").exists and training(Run(runs_dir / "s-1")))
    kill_dispatcher(runs_dir)
    fctui("sweep", "stop")
    assert fctui("queue", "resume", "--json").json == {"runs": [], "sweeps": []}


def test_a_sweep_that_has_just_finished_is_not_taken_for_lost(runs_dir, hill):
    sweep, record = Sweep(runs_dir, "s"), Record(spec=read_spec({"trainer": "hill", "seeds": 2}), created=0)
    with sweep.locked():
        sweep.write(replace(record, state="finished"))
    assert sweep.state_of(record) == "finished"


def test_a_damaged_sweep_holds_up_no_other(fctui, runs_dir, hill):
    spec = read_spec({"trainer": "hill", "vary": "stride=1..2", "parallel": 1})
    edited = Record(spec=spec, created=0, trials=[Trial(number=1, values={}, state="done", score=1)])
    with Sweep(runs_dir, "edited").locked(), Queue.of(runs_dir).locked():
        Sweep(runs_dir, "edited").write(edited)
        Sweep(runs_dir, "edited").assign_to(Queue.of(runs_dir))
    Sweep(runs_dir, "torn").file.write_text("{")
    fctui("sweep", "--trainer", "hill", "--name", "sound", "--seeds", 2, "--wait")
    listing = fctui("sweep", "list", "--json")
    assert {each["name"]: each["state"] for each in listing.json} == {"sound": "finished"}
    assert "torn.json is damaged" in listing.err and "edited.json is damaged" in listing.err


@asynchronous
async def test_the_launch_form_shows_needs_and_starts_a_sweep(runs_dir, hill):
    async with cockpit(runs_dir, (120, 40)) as user:
        await user.press("n")
        await user.sees("Needs 1 core, 52.4 MB", "of disk", "--queue")
        await user.press("ctrl+g")
        await user.type("vary")
        await user.sees_no("total-timesteps")
        await user.press("enter")
        await user.sees("A range makes it a search")
        await user.type("stride=0.1|1")
        await user.sees("2 trials in 2 runs", "fctui sweep --trainer hill --vary 'stride=0.1|1'")
        await user.press("ctrl+s")
        await user.sees("2 of 2 trials", "✓ finished")
        await user.press("escape")
        await user.sees("─ Runs")
