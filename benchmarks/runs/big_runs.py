"""A run of a million episodes, and 500 runs, through the real command. Linux; a minute, and 700 MB of disk.

`python -m benchmarks.runs.big_runs`
"""

import compileall
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import fctui as package
from benchmarks.commands import fctui, print_table
from benchmarks.runs.cockpit import CURVE, WATCH_SECONDS, Row, cockpit, milliseconds, spread
from fctui.core.base.files import write_json
from fctui.core.runs.folder import Config, Run, Status
from fctui.core.trainers.descriptor import trainer_named

EPISODES, RUNS, STARTS = 1_000_000, 500, 3
PLAIN_LOOP = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"


def make_run(runs_dir: Path, name: str, created: float) -> Run:
    run = Run(runs_dir / name)
    run.path.mkdir(parents=True)
    settings = {name: field.default for name, field in trainer_named("nes").fields.items()}
    write_json(run.config_file, Config(id=name, trainer="nes", created=created, settings=settings))
    write_json(run.status_file, Status(timesteps=200 * EPISODES, trend=[*range(64)]))
    (run.path / "attempts").mkdir()
    (run.path / "attempts" / "0001.json").write_text("{}")
    return run


def rest_of_line(chance: random.Random) -> str:
    """After the stamp, with every key that the NES trainer writes."""
    outcome, end = chance.choices(("death", "stagnation", "clear"), (7, 2, 1))[0], chance.randrange(40, 3200)
    reason, reward = "no_progress" if outcome == "stagnation" else "forward_progress", round(end * 0.093, 2)
    record = {"level": "1-1", "outcome": outcome, "start": "level", "start_pos": 40, "end_pos": end}
    record |= {
        "max_pos": end + chance.randrange(3) * 20,
        "episode_reward": reward,
        "episode_length": end // 9,
    }
    record |= {"wall_time": 38.522, "shaped_reward": reward, "base_reward": 0.0}
    record["reward_terms"] = {"progress": end / 10, "time": -17.5, "death": -5.0, "clear": 0.0}
    record["metrics"] = {
        "world": 1,
        "stage": 1,
        "area": 2,
        "timer": 330,
        "score": 700,
        "lives": 2,
        "mario_x": end,
        "player_state": 0,
        "stagnation_position": end,
        "stagnation_bucket": end // 32 * 32,
        "backtrack_hits": 0,
        "stagnation_idle_frames": 0,
        "stagnation_reason": reason,
        "stagnation_event": reason,
    }
    record |= {"time_limit_truncated": False, "stagnation_truncated": outcome == "stagnation"}
    record |= {"termination_reason": "terminated", "stagnation_idle_frames": 22, "stagnation_limit": 1242.0}
    return json.dumps(record, separators=(",", ":"))[1:]


def make_long_run(runs_dir: Path) -> Run:
    run, chance = make_run(runs_dir, "long", 1), random.Random(0)
    rests = chance.choices([rest_of_line(chance) for _ in range(20_000)], k=EPISODES)
    with run.episode_log.open("w") as log:
        for n, rest in enumerate(rests, 1):
            log.write(f'{{"id":{n},"attempt":1,"time":{1.8e9 + n / 80:.3f},"timesteps":{200 * n},{rest}\n')
    return run


def with_cpu(measure: Callable[[], tuple[float, float]]) -> str:
    """`measure` gives wall time and the cockpit's CPU time, which a busy machine changes less."""
    wall, cpu = zip(*(measure() for _ in range(STARTS)), strict=True)
    return f"{spread(STARTS, wall.__getitem__)}; CPU {statistics.median(cpu):.2f} s"


def measure_long_run(runs_dir: Path) -> Iterator[Row]:
    run = make_long_run(runs_dir)
    peaks, whole_log = [], []

    def summarise(*, cached: bool) -> tuple[float, float]:
        if not cached:
            shutil.rmtree(run.cache, ignore_errors=True)
        with cockpit(runs_dir) as terminal:
            terminal.seconds_until(run.name)
            cpu = terminal.cpu_seconds()
            seconds = terminal.seconds_until(CURVE), terminal.cpu_seconds() - cpu
            terminal.press("\r")
            terminal.seconds_until("overview")
            terminal.wait(0.5)
            terminal.press("WW")
            whole_log.append(terminal.seconds_until("all episodes"))
            peaks.append(terminal.peak_megabytes)
        return seconds

    size = f"{EPISODES:,} episodes ({run.episode_log.stat().st_size / 1e6:.0f} MB)"
    yield (
        f"{size}: first screen to curves and hotspots",
        with_cpu(lambda: summarise(cached=False)),
        "5 s",
    )
    yield "The same, the next time", with_cpu(lambda: summarise(cached=True)), "0.5 s"
    yield "Then the hotspots of all of them", spread(len(whole_log), whole_log.__getitem__), ""
    yield "The cockpit's peak memory", f"{max(peaks):.0f} MB", "200 MB"

    shutil.rmtree(run.cache)
    with cockpit(runs_dir) as terminal:
        terminal.seconds_until(r"[1-9][\d,]+ episodes read so far")
        turns = [("o", "by name"), ("O", "reversed")] + [
            ("o", f"by {key}") for key in ("state", "steps", "best")
        ]
        yield (
            "A key, during the first reading",
            milliseconds([terminal.answer(*turn) for turn in turns]),
            "at once",
        )
    yield measure_analysis(run.episode_log)


def measure_analysis(log: Path) -> Row:
    def timed(*command: object) -> tuple[float, float]:
        before = os.times()
        subprocess.run([sys.executable, *map(str, command)], check=True, stdout=subprocess.DEVNULL)
        spent = [after - earlier for after, earlier in zip(os.times(), before, strict=True)]
        return spent[4], spent[2] + spent[3]

    (plain, plain_cpu), (ours, ours_cpu) = timed("-c", PLAIN_LOOP, log), timed("-m", "fctui", "analysis", log)
    ratios = f"{plain / ours:.1f} times as fast ({ours:.1f} s)"
    ratios += f"; by CPU {plain_cpu / ours_cpu:.1f} ({ours_cpu:.1f} s)"
    return "`analysis`, against a bare `json.loads` loop", ratios, "3 times"


def measure_many_runs(runs_dir: Path) -> Iterator[Row]:
    for number in range(RUNS):
        make_run(runs_dir, f"run-{number}", number + 1)
    listed = f"1 of {RUNS}"

    def launch() -> tuple[float, float]:
        began = time.monotonic()
        with cockpit(runs_dir) as terminal:
            terminal.seconds_until(listed)
            return time.monotonic() - began, terminal.cpu_seconds()

    yield (
        f"{RUNS} runs: launch to first screen",
        with_cpu(launch),
        "1 s",
    )
    yield "`runs list --json`", spread(STARTS, lambda _: fctui(runs_dir, "runs", "list").seconds), "1 s"
    with cockpit(runs_dir) as terminal:
        terminal.seconds_until(listed)
        terminal.wait(1.5)
        yield f"Idle among {RUNS} runs", terminal.cost(WATCH_SECONDS), "1 KB/s"


def main() -> None:
    compileall.compile_dir(Path(package.__file__).parent, quiet=1)  # as an installation does
    with tempfile.TemporaryDirectory() as folder:
        measures = (measure_long_run, measure_many_runs)
        rows = (row for measure in measures for row in measure(Path(folder, measure.__name__)))
        print_table(("Measure", "Result", "Target"), rows)


if __name__ == "__main__":
    main()
