"""Run folders with known contents."""

import json
from pathlib import Path

from msgspec.structs import replace

from fctui.core.base.files import write_json
from fctui.core.runs.folder import Config, Run, Status


def make_run(runs_dir: Path, name: str, created: float = 1.0, trainer: str = "nes", **status: object) -> Run:
    run = Run(runs_dir / name)
    run.path.mkdir(parents=True)
    settings = {"total_timesteps": 100_000}
    config = Config(id=name, trainer=trainer, subject="Sprout 1-1", created=created, settings=settings)
    write_json(run.config_file, config)
    write_json(run.status_file, Status(**{"timesteps": 40_000, **settings, **status}))
    return run


def reconfigure(run: Run, level: str, **config: object) -> Run:
    before = run.config()
    write_json(run.config_file, replace(before, settings=before.settings | {"level": level}, **config))
    return run


def log_episodes(run: Run, count: int, outcome: str, position: float, **extra: object) -> None:
    """Append `count` episodes that end alike, a second and a hundred steps apart."""
    done = len(run.episode_log.read_bytes().splitlines()) if run.episode_log.exists() else 0
    with run.episode_log.open("a") as log:
        for n in range(done + 1, done + count + 1):
            record = {"id": n, "attempt": 1, "time": n, "timesteps": 100 * n, "level": "1-1"}
            ending = {"outcome": outcome, "end_pos": position, "max_pos": position}
            print(json.dumps(record | ending | {"episode_reward": position / 10} | extra), file=log)


def append_records(log: Path, *records: dict) -> None:
    with log.open("a") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)


def make_climb(runs_dir: Path, name: str, created: float, gain: float, **settings: object) -> Run:
    """A toy run of 120 episodes, each `gain` higher than the last, with a falling loss every ten."""
    run = make_run(runs_dir, name, created, "toy", timesteps=12_000, state="finished", elapsed=120)
    config = run.config()
    write_json(run.config_file, replace(config, subject="north face", settings=config.settings | settings))
    for n in range(1, 121):
        stamp = {"attempt": 1, "time": 1000 + n, "timesteps": 100 * n}
        ending = {"level": "north", "outcome": "fall" if n % 10 else "summit", "end_pos": gain * n}
        append_records(run.episode_log, {"id": n, **stamp, **ending, "episode_reward": gain * n / 100})
        if n % 10 == 0:
            append_records(run.metric_log, stamp | {"train/loss": 1000 / (gain * n) ** 2, "time/fps": 100})
    return run


def make_grid_run(runs_dir: Path, name: str, score: float, gain: float = 2, **settings: object) -> Run:
    """A run of the sweep `grid`, whose evaluation gives `score`."""
    run = make_climb(runs_dir, name, 1, gain, **settings)
    write_json(run.config_file, replace(run.config(), sweep="grid"))
    (run.path / "100.camp").write_text(str(score))
    return run


def make_grid(runs_dir: Path) -> list[Run]:
    """The sweep `grid`: two settings with three seeds each."""
    return [
        make_grid_run(
            runs_dir, f"grid-{trial}-s{seed}", base + seed / 10, 2 + seed, seed=seed, entropy_coef=entropy
        )
        for trial, entropy, base in ((1, 0.01, 0.7), (2, 0.1, 0.1))
        for seed in range(3)
    ]
