"""Steps per second of whole PPO training on Super Mario Bros., against peers in the same run.

On a CPU: default settings, native against nes-py. With --gpu: pixels, against stock SB3 with subprocess
nes-py envs. Rates are steps over training time, evaluation and saving included and start-up not.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.commands import fctui, print_table
from benchmarks.mario_rom import mario_rom


def our_rate(runs: Path, seconds: float, *flags: object) -> float:
    endless = ("--total-timesteps", 10**9, "--time-limit", seconds)
    status = fctui(runs, "train", "--rom", mario_rom(), "--new", *endless, *flags).answer
    return float(status["timesteps"] / status["elapsed"])


def nes_py_env() -> Any:
    import gymnasium

    import fctui.nes  # noqa: F401

    pixels = {"observation_type": "gray", "resize": (84, 84)}
    return gymnasium.make("fctui/Nes-v0", rom=mario_rom(), emulator="nes-py", threads=1, **pixels)


def stock_rate(seconds: float, device: str) -> float:
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import SubprocVecEnv

    env = SubprocVecEnv([nes_py_env] * len(os.sched_getaffinity(0)))
    model = PPO("CnnPolicy", env, n_steps=128, batch_size=256, n_epochs=4, device=device).learn(1)
    warm_up, began = model.num_timesteps, time.monotonic()
    while time.monotonic() - began < seconds:
        model.learn(1, reset_num_timesteps=False)
    rate = (model.num_timesteps - warm_up) / (time.monotonic() - began)
    env.close()
    return rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--seconds", type=float, default=40, help="of each run (default: 40)")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    ours, peers = [], []
    with tempfile.TemporaryDirectory() as scratch:
        for _ in range(args.rounds):
            if args.gpu:
                ours.append(
                    our_rate(Path(scratch), args.seconds, "--preset", "pixels-gpu", "--device", "cuda")
                )
                peers.append(stock_rate(args.seconds, "cuda"))
            else:
                ours.append(our_rate(Path(scratch), args.seconds))
                peers.append(our_rate(Path(scratch), args.seconds, "--emulator", "nes-py"))
    figures = (f"{median(rates):,.0f} ({min(rates):,.0f} to {max(rates):,.0f})" for rates in (ours, peers))
    peer = "Stock SB3 on nes-py" if args.gpu else "nes-py"
    print_table(
        ("Native, steps/s", f"{peer}, steps/s", "Ratio"), [(*figures, f"{median(ours) / median(peers):.0f}x")]
    )


if __name__ == "__main__":
    main()
