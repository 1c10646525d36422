"""Every kind of run, in a form that is small, never ends by itself, and saves often."""

import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from fctui.nes.roms.ines import BUILT_IN_ROM

SOURCES = Path("sources")
"""The folder, in the current one, with the files that runs start from."""

SCRIPT = """
import sys, gymnasium
from fctui.nes.record_run import record_run
env = record_run(gymnasium.make("fctui/Nes-v0", max_episode_steps=25), sys.argv[2], sys.argv[1])
env.reset(seed=0)
while True:
    if any(env.step(env.action_space.sample())[2:4]):
        env.reset()
"""
"""A user's own training script. Its arguments are the runs directory and the run's name."""


@dataclass(frozen=True)
class Kind:
    trainer: str
    own_settings: str
    """NAME=VALUE words."""
    write_sources: Callable[[Callable[..., object]], None] = lambda fctui: None
    """It is given a function that runs a command."""

    @property
    def settings(self) -> list[str]:
        return [*self.own_settings.split(), "threads=1", "total-timesteps=1e9"]

    @property
    def flags(self) -> list[str]:
        switches = (re.sub(r"(.*)=false$", r"no-\1", each).removesuffix("=true") for each in self.settings)
        return [f"--{each}" for each in switches]


def _profile_with(clear: str, death: str = "mode == 2") -> Callable[[object], None]:
    def write(_: object) -> None:
        text = BUILT_IN_ROM.with_suffix(".toml").read_text()
        SOURCES.mkdir(exist_ok=True)
        text = text.replace('"mode == 3"', f'"{clear}"').replace('"mode == 2"', f'"{death}"')
        (SOURCES / "game.toml").write_text(text)

    return write


def _unknown_rom(_: object) -> None:
    SOURCES.mkdir(exist_ok=True)
    (SOURCES / "other.nes").write_bytes(BUILT_IN_ROM.read_bytes()[:-1] + b"?")


def _teachers(fctui: Callable[..., object]) -> None:
    flags = [*KINDS["nes"].flags, "--total-timesteps=256", "--level=1-1,1-2", "--no-guided"]
    fctui("--runs-dir", SOURCES, "campaign", "--name=teachers", *flags)


_NES = "num-envs=4 n-steps=32 eval-episodes=2 checkpoint-freq=2048"
_SHORT = f"{_NES} max-episode-steps=25"
_GUIDED = f"{_NES} guided=true game={SOURCES}/game.toml"
KINDS = {
    "nes": Kind("nes", _SHORT),
    "xiangqi": Kind(
        "xiangqi",
        "cuda=false num-channels=16 num-simulations=4 collector-env-num=16 n-episode=8 batch-size=32"
        " replay-ratio=0.02 starts=mating endgame-steps=12 replay-buffer-size=5000 eval-freq=50"
        " n-evaluator-episode=4 checkpoint-seconds=0.3",
    ),
    "morph": Kind(
        "morph",
        "env-name=robo-sumo-ants num-envs=8 min-batch-size=256 mini-batch-size=128 num-optim-epoch=1"
        " eval-batch-size=1 save-model-interval=8 control-log-std=1",
    ),
    # It solves 1-1 and 1-2, and then searches 1-3 for ever.
    "search": Kind(
        "nes-solve",
        f"game={SOURCES}/game.toml level=all patience=1e9 memory-budget=8",
        _profile_with("mode == 3 and stage < 3", death="mode == 2 or (stage == 3 and x > 1000)"),
    ),
    "guided": Kind("nes", f"{_GUIDED} level=1-1,1-2", _profile_with("x > 400")),
    # Its first level is done at the first evaluation, and the second takes far longer.
    "campaign": Kind(
        "nes",
        f"{_GUIDED} level=1-1,1-2 stop-at-clear-rate=1",
        _profile_with("mode == 3 or (stage == 1 and x > 60)"),
    ),
    "one-network": Kind("nes", f"{_SHORT} teachers={SOURCES}/teachers net-arch=32 batch-size=64", _teachers),
    "own-profile": Kind("nes", f"{_SHORT} rom={SOURCES}/other.nes", _unknown_rom),
    "script": Kind("nes", ""),
    "xiangqi-nnue": Kind(
        "xiangqi-nnue",
        "width=16 self-play-nodes=5 nodes=20 max-episode-steps=20 n-evaluator-episode=2 eval-freq=5000",
    ),
}


def command_of(kind: str) -> list[str]:
    """Return the words that start a run of this kind, other than a script's."""
    if kind == "campaign":
        return ["campaign", *KINDS[kind].flags, "--time-limit=1h"]
    return ["train", "--trainer", KINDS[kind].trainer, *KINDS[kind].flags]


def start_script(runs_dir: Path, name: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen([sys.executable, "-c", SCRIPT, runs_dir, name], stderr=subprocess.DEVNULL)
