"""Figures and tables of scores."""

import csv
import io
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import msgspec
import pytest
from PIL import Image

from fctui.core.analysis.comparison import metric_named, seed_sets
from fctui.core.analysis.run_data import RunData
from fctui.core.base.files import write_json
from fctui.core.control import run_scores
from fctui.core.export import seed_statistics
from fctui.core.export.setting_labels import labels_of
from fctui.core.runs.guidance import write_guidance
from tests.support.folders import (
    append_records,
    log_episodes,
    make_grid,
    make_grid_run,
    make_run,
)

pytestmark = pytest.mark.usefixtures("toy_trainer")

SLY = r"_a$\frac{$ & 5% | <b>*c* #1 ~^"


@pytest.fixture
def grid(runs_dir):
    return make_grid(runs_dir)


def evaluate(target, episodes, options):
    score = float((target / "100.camp").read_text())
    return {"summary": "", "episodes": episodes, "rate": score, "faces": {"north": -100 * score}}


@pytest.fixture
def scored(toy_trainer, monkeypatch):
    trainer = replace(toy_trainer, scores={"rate": "Summits (%)"})
    monkeypatch.setattr("tests.support.toy_trainer.TRAINER", trainer)
    monkeypatch.setattr(run_scores, "resolve", lambda _: evaluate)


def test_a_metric_is_found_by_its_title_without_a_space():
    titles = {"episodes/success": "Clear rate", "eval/clear_rate": "Evaluated", "rollout/clear_rate": "Other"}
    assert {metric_named(word, titles) for word in ("clear_rate", "clear-rate")} == {"episodes/success"}


def texts_in(path):
    return {each.text for each in ElementTree.parse(path).iterfind(".//{*}text")}


@pytest.mark.parametrize(
    ("settings", "phrases"),
    [
        ([{"entropy_coef": 0.01, "threads": 1}, {"entropy_coef": 0.1}], ["entropy 0.01", "entropy 0.1"]),
        ([{"oxygen": True}, {}], ["oxygen", "no oxygen"]),
        ([{"gamma": 0.9991}, {"gamma": 0.9992}], ["gamma 0.9991", "gamma 0.9992"]),
        ([{"route": "/a/b.route"}, {"route": "/a/c.route"}], ["route b.route", "route c.route"]),
        ([{"seed": 1, "threads": 1}, {"seed": 2, "threads": 2}], ["seed 1", "seed 2"]),
        ([{"seed": 1}, {"seed": 1}], ["r0", "r1"]),
        ([{"seed": 1}, {"seed": 2}], ["Sprout 1-1"]),
        ([dict.fromkeys("abcd", 1), dict.fromkeys("abcd", 2)], ["a 1", "a 2"]),
    ],
)
def test_a_label_names_what_differs(runs_dir, settings, phrases):
    runs = [make_run(runs_dir, f"r{n}", trainer="toy") for n in range(2)]
    for run, own in zip(runs, settings, strict=True):
        write_json(run.config_file, msgspec.structs.replace(run.config(), settings=own))
    labels = labels_of(seed_sets(list(map(RunData, runs))))
    assert labels.phrases == phrases
    assert labels.unnamed == (["b", "c", "d"] if "a" in settings[0] else [])


def test_a_label_says_that_a_run_was_given_a_route(runs_dir):
    write_guidance(run := make_run(runs_dir, "a", trainer="nes"), {})
    assert labels_of([[RunData(run)]]).phrases[0].endswith(", given route")


@pytest.mark.slow
def test_a_figure_has_axis_titles_a_legend_and_text_as_text(fctui, grid):
    append_records(grid[0].metric_log, {"timesteps": 1, SLY: -9e149}, {"timesteps": 1e15, SLY: 9e149})
    fctui("runs", "export", "grid", "--metric", "loss", "--log", "--title", SLY, "-o", "a.svg")
    expected = {"Steps", "Loss", "entropy 0.01", "entropy 0.1", "Mean and range of 3 seeds", SLY}
    assert expected <= texts_in("a.svg") and "mathdefault" not in Path("a.svg").read_text()
    assert "grid-2-s2" in fctui("runs", "export", "grid", "--metric", SLY, "-o", "b.pdf").err
    assert b"/Type3" not in Path("b.pdf").read_bytes()
    assert fctui("runs", "export", "grid", "--size", 3, 2, "--json").json["path"].endswith("grid-figure.png")
    assert Image.open("grid-figure.png").size == (900, 600)
    for flags, cause in (
        (("--metric", "los", "-o", "c.png"), "no single metric"),
        (("--metric", "loss", "-o", "c.csv"), "--metric is for a figure"),
        (("--size", 3, 900, "-o", "c.png"), "--size"),
        (("--log", "-o", "-"), ".png or .svg or .pdf"),
    ):
        assert cause in fctui("runs", "export", "grid", *flags, code=2).err


@pytest.mark.slow
def test_a_map_has_hotspots_and_an_axis_even_without_a_picture(fctui, runs_dir):
    run = make_run(runs_dir, "a", trainer="toy")
    log_episodes(run, 3, "fall", 270)
    log_episodes(run, 1, SLY, 1900)
    assert "the face is in cloud" in fctui("runs", "map", "a", "a.svg").err
    assert {"Altitude", "Failed episodes", "75%", "100%", "fall", SLY.replace("_", " ")} <= texts_in("a.svg")


@pytest.mark.usefixtures("scored")
def test_a_table_has_a_row_for_each_setting(fctui, runs_dir, grid):
    make_grid_run(runs_dir, "grid-3-s0", 0.5, seed=0, entropy_coef=1.0)
    (make_grid_run(runs_dir, "grid-3-s1", 0, seed=1, entropy_coef=1.0).path / "100.camp").unlink()
    table = fctui("runs", "table", "grid", "--episodes", 7).out
    assert [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:5]] == [
        ["0.01", "3", "12k", "80.0 [70.0, 90.0]", "too few seeds to say"],
        ["0.1", "3", "12k", "20.0 [10.0, 30.0]", "lower"],
        ["1", "1", "12k", "50.0", "too few seeds to say"],
    ]
    assert "played 7 new episodes" in table and "with no checkpoint: grid-3-s1" in table
    text = fctui("runs", "table", *(r.name for r in grid), "--format", "csv", "--metric", "faces.north").out
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [(round(float(row["faces.north"])), row["verdict"]) for row in rows] == [
        (-80, "lower"),
        (-20, "highest"),
    ]
    assert "did you mean rate" in fctui("runs", "table", "grid", "--metric", "rat", code=2).err
    assert "must end in .tex" in fctui("runs", "table", "grid", "--format", "latex", "-o", "a.md", code=2).err
    assert "grid-1-s2  90.0" in fctui("eval", "grid").out


@pytest.mark.usefixtures("scored")
def test_text_stays_text_in_a_table(fctui, runs_dir):
    for n, level in enumerate((SLY, "[=1--2", "=cmd")):
        make_grid_run(runs_dir, f"grid-{n}", 0.5, level=level)
    tables = {
        name: fctui("runs", "table", "grid", "--format", name).out for name in ("markdown", "latex", "csv")
    }
    assert r"\_a\$\\frac{\$ \& 5% \| \<b\>\*c\* \#1 \~^" in tables["markdown"]
    assert r"\_a\$\textbackslash{}frac\{\$ \& 5\% \textbar{} \textless{}b" in tables["latex"]
    assert "{[}=1{-}-2" in tables["latex"]
    assert [row["level"] for row in csv.DictReader(io.StringIO(tables["csv"]))] == [SLY, "[=1--2", "'=cmd"]


def test_the_statistics_agree_with_values_worked_out_by_hand():
    assert seed_statistics.aggregate([0, 1, 2, 3, 4, 5, 6, 100], "iqm") == 3.5
    assert seed_statistics.bootstrap_interval([1, 2], "mean") is None
    # The standard error of the mean of 0 to 99 is 2.887.
    assert seed_statistics.bootstrap_interval(range(100), "mean") == pytest.approx((43.84, 55.16), abs=0.25)
    # With 4 degrees of freedom, t = 2.776 has p = 0.05, and with 2 that is 4.303.
    apart = [x + 2.776 * (2 / 3) ** 0.5 for x in (1, 2, 3)]
    assert seed_statistics.p_value([1, 2, 3], apart, "mean") == pytest.approx(0.05, abs=1e-4)
    assert seed_statistics.p_value([-1, 0, 1], [4.303 / 3**0.5] * 5, "mean") == pytest.approx(0.05, abs=1e-4)
    assert seed_statistics.p_value([0.1] * 3, [0.1] * 7, "iqm") > 0.05
    assert seed_statistics.p_value([1, 2, 3, 4, 900], [10, 11, 12, 13, 14], "iqm") < 0.01


@pytest.mark.slow
def test_no_command_loads_matplotlib_to_start():
    script = "import sys, fctui.cli.runs, fctui.cli.eval; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
