"""The names of a xiangqi run's checkpoints and replay buffers.

They are apart from `checkpoints`, which imports NumPy, because the descriptor needs them.
"""

from pathlib import Path

from fctui.core.trainers.checkpoint_names import CheckpointNames

SUFFIX = ".safetensors"
CHECKPOINTS = CheckpointNames(f"best{SUFFIX}", rf"checkpoint_(\d+)\{SUFFIX}")


def periodic_name(timesteps: int) -> str:
    return f"checkpoint_{timesteps}{SUFFIX}"


def buffer_file(folder: Path, rank: int = 0) -> Path:
    return folder / f"replay_{rank}{SUFFIX}"
