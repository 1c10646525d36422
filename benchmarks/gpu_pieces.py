"""The pieces that `python -m benchmarks.gpu` runs. Each yields rows of the table, and raises if it fails."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from benchmarks.commands import fctui
from benchmarks.mario_rom import mario_rom
from benchmarks.nes import learning, train_speed
from benchmarks.xiangqi import learning as xiangqi_learning
from fctui.common.devices import half_precision
from fctui.core.control import jobs
from fctui.core.runs.folder import Run, Status
from fctui.core.runs.tickets import ticket_for

Rows = Iterator[tuple[str, str]]

TINY_STEPS = 256
TINY = {
    "nes": "--num-envs 4 --n-steps 16 --batch-size 32 --eval-episodes 1 --stagnation-frames 60",
    "xiangqi": "--num-channels 8 --num-res-blocks 1 --num-simulations 2 --collector-env-num 8 --n-episode 4"
    " --max-episode-steps 12 --batch-size 16 --update-per-collect 2 --n-evaluator-episode 2",
    "morph": "--num-envs 4 --min-batch-size 128 --mini-batch-size 64 --eval-batch-size 500",
}
PIXELS = ("--preset", "pixels-gpu")
LOGIT_TOLERANCE = 0.05
"""The largest error that half precision may cause, as a share of the largest logit."""


@dataclass(frozen=True)
class Bench:
    runs: Path
    device: str

    @property
    def is_tiny(self) -> bool:
        return self.device == "cpu"

    def start(self, trainer: str, name: str, seconds: float, *flags: object, device: str) -> Run:
        command = ["train", "--rom", mario_rom()] if trainer == "nes" else [trainer, "train"]
        if trainer != "xiangqi":
            command += ["--device", device]
        elif device == "cpu":
            command += ["--no-cuda"]
        run = Run(self.runs / name)
        if self.is_tiny:  # counted in steps, since start-up alone would use up a short time limit
            steps = TINY_STEPS + (run.status().timesteps if run.exists else 0)
            sizes = ["--total-timesteps", steps, *TINY[trainer].split()]
        else:
            sizes = ["--total-timesteps", 10**9, "--time-limit", seconds]
        fctui(self.runs, *command, "--name", name, *flags, *sizes)
        return run

    def train(self, trainer: str, name: str, seconds: float, *flags: object, device: str = "") -> Status:
        """Train or resume a run, and check that it did so on the device that was asked for."""
        device = device or self.device
        return checked(self.start(trainer, name, seconds, *flags, device=device).status(), device)


def require(condition: object, failure: str) -> None:
    if not condition:
        raise SystemExit(failure)


def checked(status: Status, device: str) -> Status:
    require(status.state == "finished", f"the run is {status.state}: {status.cause or status.activity}")
    require(status.device.startswith(device), f"the run trained on {status.device}, not on {device}")
    require(status.timesteps, "the run made no step")
    return status


def rate(status: Status) -> float:
    return status.timesteps / status.elapsed


def speed(status: Status) -> str:
    return f"{rate(status):,.0f} steps/s on {status.device}"


def json_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def nes_speed(bench: Bench) -> Rows:
    """Training from pixels, against stock SB3 on nes-py."""
    ours = bench.train("nes", "pixels", 120, *PIXELS)
    yield "fctui", speed(ours)
    stock = train_speed.stock_rate(1 if bench.is_tiny else 120, bench.device)
    yield "stock SB3 on nes-py", f"{stock:,.0f} steps/s; fctui makes {rate(ours) / stock:.1f} times that"


def nes_learning(bench: Bench) -> Rows:
    """Mario 1-1 from pixels, until it clears 90% of its episodes or for seven minutes."""
    status = bench.train("nes", "pixels", 420, *PIXELS, "--stop-at-clear-rate", 0.9)
    yield "training", f"{status.timesteps:,} steps in {status.elapsed:.0f} s"
    scores = learning.evaluate(bench.runs, "pixels", "--episodes", 1 if bench.is_tiny else 100)
    yield "fresh episodes", f"{scores['clear_rate']:.0%} clear; mean furthest x {scores['mean_max_x']:.0f}"


def nes_curiosity(bench: Bench) -> Rows:
    """RND and ICM, and a resume of each on the CPU."""
    for name in ("rnd", "icm"):
        status = bench.train("nes", name, 60, *PIXELS, f"--{name}")
        scalars = {key for line in json_lines(bench.runs / name / "metrics.jsonl") for key in line}
        require("train/curiosity_loss" in scalars, f"{name} made no update")
        yield name.upper(), speed(status)
        if not bench.is_tiny:
            resumed = bench.train("nes", name, 30, "--num-envs", 8, device="cpu")
            require(resumed.timesteps > status.timesteps, f"{name} did not go on from its checkpoint")
            yield f"{name.upper()}, resumed on the CPU", f"to step {resumed.timesteps:,}"


def nes_lstm(bench: Bench) -> Rows:
    """PPO with an LSTM, and a resume of it."""
    status = bench.train("nes", "lstm", 60, *PIXELS, "--algo", "rppo")
    yield "training", speed(status)
    resumed = bench.train("nes", "lstm", 40)
    require(resumed.timesteps > status.timesteps, "the run did not go on from its checkpoint")
    yield "resumed", f"to step {resumed.timesteps:,}"


def half_precision_error(bench: Bench) -> Rows:
    """A pixel policy's logits in 16 bits, against plain SB3's in 32 bits on the CPU."""
    from gymnasium import spaces
    from stable_baselines3.common.policies import ActorCriticCnnPolicy

    from fctui.nes.env.observations.pixels import Pixels
    from fctui.nes.learn.networks.inference import Network

    torch.manual_seed(0)
    device, shape = torch.device(bench.device), (4, 84, 84)
    policy = ActorCriticCnnPolicy(spaces.Box(0, 255, shape, "uint8"), spaces.Discrete(7), lambda _: 0.0)
    frames = torch.randint(256, (32, *shape), dtype=torch.uint8)
    with torch.no_grad():
        exact = policy.action_net(policy.mlp_extractor.forward_actor(policy.extract_features(frames)))
        for half in dict.fromkeys((half_precision(device) or torch.bfloat16, torch.float16)):
            logits = Network(policy, device, half)({Pixels.key: frames.to(device)})[0].cpu()
            error = float((logits - exact).abs().max() / exact.abs().max())
            yield str(half), f"off by at most {error:.2%} of the largest logit"
            require(error < LOGIT_TOLERANCE, f"{half} changes the logits by {error:.2%}")


def xiangqi_speed(bench: Bench) -> Rows:
    """The gpu preset in 16 and 32 bits, and in MuZero mode."""
    variants = {"16-bit": (), "32-bit": ("--no-mixed-precision",), "muzero": ("--mode", "muzero")}
    for name, flags in variants.items():
        yield name, speed(bench.train("xiangqi", name, 90, "--preset", "gpu", *flags))


def xiangqi_strength(bench: Bench) -> Rows:
    """Five minutes of the gpu preset, then full games. It needs Fairy-Stockfish."""
    status = bench.train("xiangqi", "gpu", 300, "--preset", "gpu")
    yield "training", f"{status.timesteps:,} plies in {status.elapsed:.0f} s"
    games = 2 if bench.is_tiny else 40
    for opponent, trained, untrained in xiangqi_learning.full_game_results(bench.runs / "gpu", games):
        yield f"against {opponent}", f"{trained}; untrained: {untrained}"


def xiangqi_ranks(bench: Bench) -> Rows:
    """Two ranks that share gradients through NCCL. It needs two GPUs."""
    status = bench.train("xiangqi", "pair", 180, "--preset", "gpu", "--gpu-num", 2)
    require("2 ranks" in status.device, f"the run trained on {status.device}, not with 2 ranks")
    yield "training", speed(status)
    events = json_lines(Run(bench.runs / "pair").event_log)
    weights = [event["weights"] for event in events if event["event"] == "ranks_compared"]
    require(weights and all(first == second for first, second in weights), f"the ranks' weights: {weights}")
    yield "the ranks' weights", "equal"


def morph_updates(bench: Bench) -> Rows:
    """Large minibatches on the GPU and on the CPU, for fixed, dev and evo bodies."""
    large = ("--min-batch-size", 16384, "--mini-batch-size", 4096)
    for preset in ("quick", "quick-dev", "quick-evo"):
        for device in dict.fromkeys((bench.device, "cpu")):
            status = bench.train("morph", f"{preset}-{device}", 45, "--preset", preset, *large, device=device)
            yield preset, speed(status)


def queued_run(bench: Bench) -> Rows:
    """A queued run is granted one GPU, and trains on it."""
    run = bench.start("nes", "queued", 60, *PIXELS, "--queue", device=bench.device)
    try:
        status = jobs.wait(run, 120, while_in=("queued",))
        ticket = ticket_for(run.path, status.ticket)
        status = checked(jobs.wait(run, 240), bench.device)
    finally:
        if run.status().live:
            jobs.stop(run)
    gpus = len(ticket.grant.gpus) if ticket and ticket.grant else None
    require(gpus == (0 if bench.is_tiny else 1), f"GPUs granted: {gpus}")
    yield f"GPUs granted: {gpus}", speed(status)


def cores(trainer: str) -> Callable[[Bench], Rows]:
    def piece(bench: Bench) -> Rows:
        cpus = sorted(os.sched_getaffinity(0))
        counts = sorted({len(cpus), *(count for count in (1, 2, 4, 8, 16, 32) if count < len(cpus))})
        rates = []
        for count in counts[:2] if bench.is_tiny else counts:
            os.sched_setaffinity(0, cpus[:count])  # the run inherits it
            rates.append(rate(bench.train(trainer, f"cores-{count}", 40, device="cpu")))
            yield f"logical CPUs: {count}", f"{rates[-1]:,.0f} steps/s, {rates[-1] / rates[0]:.2f} times one"

    piece.__doc__ = f"Default {trainer} training on the CPU, on 1, 2, 4 and more cores."
    return piece


PIECES: dict[str, Callable[[Bench], Rows]] = {
    "half-precision": half_precision_error,
    "nes-speed": nes_speed,
    "nes-curiosity": nes_curiosity,
    "nes-lstm": nes_lstm,
    "queue": queued_run,
    "morph-updates": morph_updates,
    "xiangqi-speed": xiangqi_speed,
    "xiangqi-ranks": xiangqi_ranks,
    "nes-learning": nes_learning,
    "xiangqi-learning": xiangqi_strength,
    **{f"{trainer}-cores": cores(trainer) for trainer in TINY},
}

if __name__ == "__main__":
    piece_name, device_name, rows_file = sys.argv[1:]
    with Path(rows_file).open("a") as output:
        for row in PIECES[piece_name](Bench(Path(rows_file).parent, device_name)):
            print(json.dumps(row), file=output, flush=True)
