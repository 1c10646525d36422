"""A number is what its label says, and the same wherever it is shown."""

import csv
import io

import pytest
from msgspec.structs import replace

from fctui.core.analysis.run_data import RunData
from fctui.core.base.errors import DivergedError, known_cause
from fctui.core.base.files import write_json
from fctui.core.runs.folder import NO_STEP_LIMIT, Best, Status
from fctui.core.sweeps.ranking import measure, ranked_trials
from fctui.core.sweeps.spec import Spec
from fctui.core.sweeps.store import Record, Sweep, Trial
from fctui.core.worker.throughput import Throughput
from tests.support.folders import append_records, log_episodes, make_run


def seeded(runs_dir, name, seed, facts=None, **status):
    run = make_run(runs_dir, name, **status)
    write_json(run.config_file, replace(run.config(), settings={"seed": seed}, facts=facts or {}))
    return run


def compared(fctui, *words):
    return fctui("runs", "compare", *words, "--json").json


@pytest.mark.slow
def test_a_runs_number_and_curve_do_not_depend_on_its_company(fctui, runs_dir):
    short, long = make_run(runs_dir, "run-2"), make_run(runs_dir, "run-10")
    for count, outcome in ((300, "death"), (92, "clear"), (8, "death")):
        log_episodes(short, count, outcome, 50)
    log_episodes(long, 1, "death", 50)
    log_episodes(long, 37, "clear", 50, timesteps=199 * 39_900 + 100)
    (alone,) = compared(fctui, "run-2", "--metric", "success")["groups"]
    first, second = compared(fctui, "run-10", "run-2", "--metric", "success")["groups"]
    assert (first["name"], first["last"], first["last_of"]) == ("run-2", alone["last"], "last 100 episodes")
    assert first["last"]["mean"] == 0.92
    assert first["curve"][-1]["mean"] == pytest.approx(alone["curve"][-1]["mean"], abs=0.02)
    assert (second["last"]["mean"], second["last_of"]) == (37 / 38, "last 38 episodes")
    assert "0.92</td><td>mean of the last 100" in fctui("runs", "export", "run-2", "-o", "-").out


@pytest.mark.parametrize(
    ("fact", "values", "shown"),
    [
        ("profile", ['name = "p"\nclear = "x > 100"\n', 'name = "p"\nclear = "x > 900"\n'], '"x > 900"'),
        ("rom_sha1", ["a" * 40, "b" * 40], "bbbbbbbb"),
        ("plugin_sha1", ["a" * 40, "b" * 40], "bbbbbbbb"),
    ],
)
def test_runs_whose_files_differed_are_apart(fctui, runs_dir, fact, values, shown):
    for seed, name in enumerate("abc"):
        seeded(runs_dir, name, seed, {fact: values[name == "c"], "rom_path": name})
    result = compared(fctui, "c", "b", "a")
    assert [group["runs"] for group in result["groups"]] == [["a", "b"], ["c"]]
    assert list(result["differences"]) == ["seed", fact]
    assert result["differences"][fact][1].endswith(shown)


def test_a_failed_seed_and_one_whose_plugin_changed_are_apart(fctui, runs_dir):
    seeded(runs_dir, "a", 0)
    seeded(runs_dir, "b", 1, state="failed")
    change = {
        "event": "setting_changed",
        "setting": "plugin_sha1",
        "timesteps": 5,
        "old": "a" * 40,
        "new": "b" * 40,
    }
    append_records(seeded(runs_dir, "c", 2).event_log, change)
    differences = compared(fctui, "a", "b", "c")["differences"]
    assert differences["failed"] == ["–", "true", "–"]
    assert differences["changed"] == ["–", "–", "plugin-sha1 aaaaaaaa → bbbbbbbb"]


@pytest.fixture
def resumed(runs_dir):
    """Of its 35 episodes, a resume undid numbers 21 to 30."""
    run = make_run(runs_dir, "run")
    log_episodes(run, 20, "death", 100)
    log_episodes(run, 10, "death", 900)
    log_episodes(run, 1, "clear", 200, attempt=2, resumed_from=2000)
    log_episodes(run, 4, "clear", 200, attempt=2)
    resume = {"event": "resumed", "attempt": 2, "timesteps": 2000, "undone": {"first": 21, "last": 30}}
    append_records(run.event_log, resume)
    scalars = ((1, 1000, 1), (1, 2000, 2), (1, 3000, 99), (2, 3000, 3))
    append_records(run.metric_log, *({"attempt": a, "timesteps": t, "eval/elo": y} for a, t, y in scalars))
    return run


def test_a_forks_trend_spans_its_own_steps():
    pace = Throughput(status := Status(timesteps=2_000_000), first_step=2_000_000)
    for number in range(10):
        status.timesteps += 10_000
        pace.add_episode(100 * number, success=False)
        pace.measure_progress()
    assert status.trend == [50 * number for number in range(10)]


def test_a_sweep_and_a_comparison_score_a_resumed_run_alike(resumed):
    pace = Throughput(status := Status(), 0)
    pace.go_back_to(3500, resumed.episode_log, ("clear",))
    pace.measure_progress()
    for goal, metric, score in (
        ("progress", "episodes/max_pos", (120, 25)),
        ("success", "episodes/success", (0.2, 25)),
        ("eval/elo", "eval/elo", (2, 3)),
    ):
        assert measure(resumed, status, goal) == score
        assert RunData(resumed).score(metric) == score


def test_undone_lines_are_left_out_of_the_analysis_and_marked_in_csv(fctui, resumed):
    summary = fctui("analysis", "run", "--json").json
    assert (summary["episodes"], summary["mean_max_x"], summary["undone_episodes_left_out"]) == (25, 120, 10)
    for table, undone in (("metrics", [3]), ("episodes", list(range(21, 31)))):
        rows = csv.DictReader(io.StringIO(fctui("runs", "export", "run", "--what", table, "-o", "-").out))
        assert [n for n, row in enumerate(rows, 1) if row["undone"] == "True"] == undone


@pytest.mark.parametrize(("now", "scores"), [(30, [10, 30]), (500, [20])])
def test_a_trial_recorded_with_only_its_mean_keeps_it(runs_dir, now, scores):
    make_run(runs_dir, "old-s0", recent_max_pos=10)
    make_run(runs_dir, "old-s1", recent_max_pos=now)
    spec = Spec(
        trainer="nes", settings={}, seeds=[0, 1], varied={}, searches=False, trials=1, goal="progress"
    )
    record = Record(spec=spec, created=0, trials=[Trial(number=1, values={}, state="done", score=20)])
    assert ranked_trials(Sweep(runs_dir, "old"), record)[0].scores == scores


@pytest.mark.parametrize(
    ("state", "cause", "kind"),
    [
        ("failed", "out of memory", "failed"),
        ("failed", "the plugin's reward returned a number that is not finite", "failed"),
        ("failed", known_cause(DivergedError("the weights have blown up")), "not_finite"),
        ("running", "", "lost"),
    ],
)
def test_findings_give_the_failure(fctui, runs_dir, state, cause, kind):
    make_run(runs_dir, "run", state=state, cause=cause)
    (finding,) = fctui("runs", "findings", "run", "--json").json
    assert (finding["kind"], finding["grave"]) == (kind, True)
    assert cause in finding["evidence"]
    assert finding["title"] in fctui("runs", "export", "run", "-o", "-").out


def test_the_list_says_what_its_numbers_are(fctui, runs_dir):
    make_run(runs_dir, "level", total_timesteps=NO_STEP_LIMIT, best=Best(1, 0.5, 9, episodes=20))
    make_run(runs_dir, "old", best=Best(1, 1, 9))
    make_run(runs_dir, "unreadable").config_file.write_text("{")
    level, old, unreadable = fctui("runs", "list", "--sort", "name").out.splitlines()[1:]
    assert (level.split()[2], old.split()[2]) == ("40k", "40k/100k")
    assert level.endswith("(20 new episodes)")
    assert old.endswith("(unconfirmed)")
    (listed,) = fctui("runs", "list", "--filter", "state=unknown", "--json").json
    assert listed["state"] == unreadable.split()[1] == "unknown"
