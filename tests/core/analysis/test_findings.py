import math
import os
import shlex
import shutil
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from fctui.core.analysis import changes
from fctui.core.analysis.findings import findings_of
from fctui.core.analysis.fixes import command_of
from fctui.core.analysis.metrics import MAX_POINTS, Metrics
from fctui.core.analysis.run_data import RunData
from fctui.core.base.files import write_json
from fctui.core.runs import resource_usage
from fctui.core.runs.folder import Best, Status
from fctui.core.trainers.diagnosis_protocol import Cause, Diagnosis
from tests.support.folders import append_records, make_run


def learning(n):
    return {"outcome": "death", "end_pos": 3 * n, "episode_reward": n}


def found(run, episode=learning, scalars=lambda n: {}, **status):
    stamps = [{"attempt": 1, "timesteps": 100 * n, "level": "1-1"} for n in range(800)]
    append_records(run.episode_log, *(stamp | episode(n) for n, stamp in enumerate(stamps)))
    append_records(run.metric_log, *(stamps[n] | scalars(n) for n in range(0, 800, 10)))
    run_data = RunData(run)
    findings = findings_of(run, Status(**status), run_data.terms, run_data.history, run_data.metrics)
    return {finding.kind: finding for finding in findings}


def configure(run, parent=None, **settings):
    write_json(run.config_file, replace(run.config(), settings=settings, parent=parent and str(parent.path)))


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1 << 40, total=1 << 41))
    return make_run(tmp_path, "run")


def test_a_run_that_learns_has_no_finding(run):
    assert found(run, scalars=lambda n: {"train/entropy_loss": -2 + n / 800}, state="running") == {}


def test_nor_has_one_that_has_learnt(run):
    assert (
        found(
            run, lambda n: {"outcome": "clear", "end_pos": 900}, lambda n: {"train/entropy_loss": -(0.9**n)}
        )
        == {}
    )


@pytest.mark.parametrize(("state", "action"), [("running", "practise"), ("stopped", "map")])
def test_a_wall(run, state, action):
    findings = found(run, lambda n: {"outcome": "death", "end_pos": 700 if n % 4 else 900}, state=state)
    assert (findings["stuck"].place, findings["stuck"].action) == (("1-1", 672, 704), action)
    assert "450 of the 600" in findings["stuck"].evidence
    assert findings["no_gain"].title == "No gain for 30k steps"


def test_failed_guidance_leaves_a_fix_to_try(run):
    configure(run, entropy_coef=0.01)
    (run.path / "recordings").mkdir()
    (run.path / "ppo_agent_0_steps.zip").touch()
    found(run, lambda n: {"outcome": "death", "end_pos": n % 10 * 90})
    data, diagnosis = RunData(run), Diagnosis([Cause("did_not_help", "Guidance has not helped", "")])
    findings = findings_of(run, data.status, data.terms, data.history, data.metrics, lambda _: diagnosis)
    assert [(each.kind, each.action) for each in findings] == [("did_not_help", "map"), ("no_gain", "fork")]


def test_a_wall_that_was_passed_is_none(run):
    assert found(run, lambda n: learning(n) | {"end_pos": 700 if n < 680 else 9 * n}) == {}


def test_a_lucky_best_checkpoint_is_no_gain(run):
    findings = found(run, lambda n: {"outcome": "death", "end_pos": n % 10 * 90}, best=Best(70_000, 0, 1))
    assert list(findings) == ["no_gain"]


def test_a_fall_goes_back_to_the_best_and_undoes_the_change_but_never_a_plugin(run):
    configure(run, entropy_coef=3.0)
    (run.path / "best_agent.zip").touch()
    for name, old, new in (("entropy_coef", 0.01, 3.0), ("plugin", "theirs.py", None)):
        change = {"event": "setting_changed", "setting": name, "old": old, "new": new}
        append_records(run.event_log, change | {"timesteps": 50_000})

    def episode(n):
        return {"outcome": "clear" if n % (16 if n > 500 else 2) == 0 else "death", "end_pos": n % 10 * 90}

    findings = found(run, episode, best=Best(40_000, 0.5, 1))
    fall = next(iter(findings.values()))
    assert "from 50% to 6%" in fall.evidence
    assert (fall.kind, fall.checkpoint, fall.settings) == ("regressed", "best", {"entropy_coef": 0.01})
    assert findings["did_not_help"].title.startswith("It did not help: entropy-coef=3.0")


def test_a_verdict_leaves_out_a_value_too_long_for_its_title(run):
    configure(run)
    change = {"event": "setting_changed", "setting": "action_set", "old": "auto", "new": "A,RIGHT;" * 9}
    append_records(run.event_log, change | {"timesteps": 70_000})
    findings = found(run, lambda n: {"outcome": "death", "end_pos": 1500 if n > 700 else 700})
    assert findings["helped"].title == "It helped: a new action-set"


@pytest.mark.parametrize(
    ("step", "end_pos", "verdict", "action"),
    [(70_000, 700, "trying", "map"), (20_000, 700, "did_not_help", "tune"), (70_000, 1500, "helped", None)],
)
def test_practice_is_judged_and_not_advised_again(run, monkeypatch, step, end_pos, verdict, action):
    monkeypatch.setattr(changes, "_LEAST_PATIENCE", 50_000)
    configure(run, entropy_coef=0.01)
    (run.path / "ppo_agent_0_steps.zip").touch()
    practice = {"event": "practising", "level": "1-1", "start": 672, "stop": 704}
    append_records(run.event_log, practice | {"timesteps": step})
    findings = found(
        run, lambda n: {"outcome": "death", "end_pos": end_pos if 100 * n > step else 700}, state="running"
    )
    assert "practice at x 672" in findings[verdict].title
    assert (findings["stuck"].action if "stuck" in findings else None) == action


@pytest.mark.parametrize(("clears", "verdict"), [(6, "helped"), (3, "did_not_help")])
def test_a_change_that_removes_a_wall_has_helped_unless_the_agent_got_worse(run, clears, verdict):
    change = {"event": "setting_changed", "setting": "guided", "old": False, "new": True}
    append_records(run.event_log, change | {"timesteps": 50_000})

    def episode(n):
        if n <= 500 and n % 11 < 2:
            return {"outcome": "stagnation", "start": "restart", "start_pos": 2900, "end_pos": 3000}
        if n % 10 < (6 if n <= 500 else clears):
            return {"outcome": "clear", "end_pos": 2500}
        return {"outcome": "death", "end_pos": 1500 + n % 3 * 400}

    findings = found(run, episode)
    assert ("no longer fail at x 2976" in findings[verdict].evidence) == (verdict == "helped")


@pytest.mark.parametrize("name", ["run-fork", "more-entropy"])
def test_what_failed_in_a_fork_is_not_advised_again(run, tmp_path, name):
    def wall(n):
        return {"outcome": "death", "end_pos": n % 10 * 90, "time": n}

    configure(run, entropy_coef=0.01, learning_rate=0.003)
    (run.path / "ppo_agent_80000_steps.zip").touch()
    advised = found(run, wall)["no_gain"]
    assert shlex.split(command_of(advised, run))[2:] == [
        *("fork", str(run.path), "entropy-coef=0.03", "--runs-dir", str(tmp_path))
    ]
    fork = make_run(tmp_path, name, 1000, recent_episodes=100, recent_max_pos=400, state="finished")
    configure(fork, run, entropy_coef=0.03, learning_rate=0.003)
    (fork.path / "ppo_agent_80000_steps.zip").touch()
    for each in (run, fork):
        findings = found(each, wall)
        assert findings["did_not_help"].title == "It did not help: entropy-coef=0.03"
        assert findings["no_gain"].settings == {"learning_rate": 0.001}


def test_a_fix_that_helped_in_a_fork_is_pointed_to_and_not_offered_again(run, tmp_path):
    configure(run, entropy_coef=0.01)
    (run.path / "ppo_agent_80000_steps.zip").touch()
    good = make_run(tmp_path, "good", 1000, recent_episodes=100, recent_max_pos=2000, state="finished")
    for fork in (good, make_run(tmp_path, "stopped-at-once", 1001, state="stopped")):
        configure(fork, run, entropy_coef=0.03)
    findings = found(run, lambda n: {"outcome": "death", "end_pos": n % 10 * 90, "time": n})
    assert (findings["no_gain"].action, "trying" in findings) == ("map", False)
    assert shlex.split(command_of(findings["helped"], run))[2:] == ["show", str(good.path)]


@pytest.mark.parametrize(
    ("episode", "scalars", "kind", "evidence"),
    [
        (
            {"outcome": "stagnation", "metrics": {"stagnation_reason": "score_loop"}},
            {},
            "score_loop",
            "200 of",
        ),
        ({"intrinsic_reward": 5000}, {}, "bonus", "5,000 an episode"),
        ({}, {"train/entropy_loss": -0.01}, "entropy", "from 1.90 to 0.010"),
        ({}, {"train/value_loss": math.nan}, "not_finite", "since step 50,000"),
        ({}, {"train/value_loss": None}, "not_finite", "train/value_loss"),
    ],
)
def test_trouble_from_step_50_000_on(run, episode, scalars, kind, evidence):
    healthy = {"train/entropy_loss": -1.9, "train/value_loss": 1}
    findings = found(
        run,
        lambda n: learning(n) | (episode if n >= 500 else {}),
        lambda n: healthy | (scalars if n >= 500 else {}),
    )
    assert list(findings) == [kind]
    assert evidence in findings[kind].evidence


def test_a_full_disk_and_a_stall(run, monkeypatch):
    found(run)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2e8, total=5e10))
    for log in (run.episode_log, run.metric_log):
        os.utime(log, (0, 0))
    each = RunData(run)
    disk, stall = findings_of(run, Status(state="running"), each.terms, each.history, each.metrics)
    assert (disk.evidence[:15], stall.kind) == ("200 MB of 50 GB", "stalled")
    assert findings_of(run, Status(state="finished"), each.terms, each.history, each.metrics) == []


def test_scalars_stay_bounded_and_a_resume_draws_one_curve_on_one_clock(tmp_path):
    log = tmp_path / "metrics.jsonl"
    append_records(log, *({"attempt": 1, "time": 1 + n, "timesteps": n, "y": 2 * n} for n in range(9000)))
    append_records(
        log, *({"attempt": 2, "time": 1e6 + n, "timesteps": 8000 + n, "y": "-1"} for n in range(8))
    )
    (metrics := Metrics(log)).update()
    *before, last = metrics.series["y"].points
    assert MAX_POINTS / 4 < len(before) <= MAX_POINTS
    assert all(y == pytest.approx(2 * x) and x < 8000 for x, y in before)
    assert (last, metrics.clock.values[-1]) == ((8003.5, -1), 8999 + 3.5)


def test_gpu_use_is_read_from_the_drivers_tool(tmp_path, monkeypatch):
    (tool := tmp_path / "nvidia-smi").write_text(
        "#!/bin/sh\ncase $1 in\n"
        "--query-gpu=*) echo '0, GPU-a, 5'; echo '1, GPU-b, 87';;\n"
        "*) echo '7, GPU-a, 900'; echo '42, GPU-b, 1024'; echo '43, GPU-b, [N/A]';;\nesac\n"
    )
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(resource_usage, "_DRIVER_SECONDS", 60)
    resource_usage._ask_driver.cache_clear()
    assert (
        resource_usage.Usage(150, 2e9, *resource_usage._gpu_use({"42", "43"})).text
        == "CPU 150%, RAM 2 GB, GPU 87% 1.07 GB"
    )
