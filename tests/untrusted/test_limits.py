"""The tables of docs/using/safety.md, row by row."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from fctui.core.analysis import metrics
from fctui.core.analysis.log_summary import Analysis
from fctui.core.base import limits, tail
from fctui.core.export import html_report
from fctui.core.runs.frontier import read_frontier
from fctui.core.runs.guidance import read_guidance
from fctui.core.trainers.descriptor import trainers
from fctui.xiangqi.checkpoints import MAX_NODES, MAX_SIMULATIONS, Checkpoint
from tests.support.waiting import episode_line
from tests.untrusted import oversized
from tests.untrusted.parsers import HAS_MUJOCO

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "using" / "safety.md").read_text()
CASES = oversized.CASES | oversized.LEFT_OUT


def table_headed(heading):
    rows = PAGE.partition(f"| {heading} |")[2].partition("\n\n")[0].splitlines()[2:]
    return dict(map(str.strip, row.split("|")[1:3]) for row in rows)


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("oversized")
    variables = {"PYTHONPATH": str(ROOT), "XDG_CONFIG_HOME": str(folder), "FCTUI_RUNS": "runs"}
    child = subprocess.run(
        [sys.executable, "-m", "tests.untrusted.oversized"],
        cwd=folder,
        env=os.environ | variables | {"OMP_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"},
        capture_output=True,
        text=True,
    )
    assert child.returncode == 0, child.stderr
    return list(map(json.loads, child.stdout.splitlines()))


def test_each_limit_has_a_row_and_each_row_a_case():
    assert list(table_headed("Refused")) == list(oversized.CASES)
    assert list(table_headed("Left out")) == list(oversized.LEFT_OUT)


@pytest.mark.skipif(sys.platform != "linux" or not HAS_MUJOCO, reason="needs Linux's RLIMIT_AS, and MuJoCo")
@pytest.mark.parametrize("row", CASES)
def test_a_file_past_the_limit_is_refused_under_a_memory_cap(refusals, row):
    limit = (table_headed("Refused") | table_headed("Left out"))[row]
    results = [result[1:] for result in refusals if result[0] == row]
    assert len(results) == len(CASES[row])
    for expected, code, message in results:
        assert (code, message.count("\n")) == (2, 1) and (expected or limit) in message
    if number := re.match(r"\d[\d,]*", limit):
        assert any(number[0].replace(",", "") in message.replace(",", "") for *_, message in results)


def test_the_limits_that_refuse_nothing_are_as_stated():
    assert list(table_headed("Cut short").values()) == [
        f"{tail.MAX_LINE_BYTES >> 20} MiB",
        f"{limits.MAX_KEY_LENGTH} characters",
        str(metrics.MAX_SERIES),
        str(html_report.MAX_LEVELS),
        f"{MAX_SIMULATIONS:,}",
        f"{MAX_NODES:,}",
    ]


def test_a_huge_frontier_or_guidance_is_not_shown(theirs):
    run = theirs("nes")
    for padding, is_shown in ((0, True), (4 << 20, False)):
        run.frontier_file.write_text('{"searching": "1-1"}' + " " * padding)
        run.guidance_file.write_text('{"1-1": {"starts": [], "clears": true}}' + " " * padding)
        assert bool(read_frontier(run).searching) == bool(read_guidance(run)) == is_shown


def test_an_episode_with_a_long_name_or_a_huge_number_is_a_broken_line(tmp_path):
    odd = ({"level": "a" * 201}, {"episode_reward": 1e300}, {"note": "a" * (2 << 20)}, {"level": "a" * 200})
    (log := tmp_path / "log").write_text("".join(episode_line(**keys) for keys in odd))
    (analysis := Analysis(log, 32)).update()
    assert (analysis.episodes, analysis.tail.broken) == (1, 3)


def test_only_a_flag_asks_for_a_larger_search(runs_dir):
    checkpoint = Checkpoint.open(oversized.tensors("xiangqi", settings={"num_simulations": 100_000}))
    assert checkpoint.settings({}).num_simulations == MAX_SIMULATIONS
    assert checkpoint.settings({"num_simulations": 5000}).num_simulations == 5000


def test_a_report_draws_only_so_many_levels(fctui, monkeypatch):
    log = oversized.run_of("xiangqi") / "episode_log.jsonl"
    log.write_text("".join(episode_line(level=f"level {n}") for n in range(100)))
    monkeypatch.setattr(html_report, "_inline", lambda _: "")
    assert fctui("runs", "export", "theirs", "-o", "-").out.count("<h3>") == html_report.MAX_LEVELS


def test_every_flag_that_names_a_file_to_run_or_write_is_on_the_page():
    flags = {field.flag for each in trainers().values() for field in each.fields.values() if field.flag_only}
    listed = PAGE.partition("name a file to run or write")[2].split("\n\n")[1]
    assert flags == set(re.findall(r"--[\w-]+", listed))
