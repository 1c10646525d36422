"""Estimate the memory, disk and cores that a xiangqi run needs."""

import psutil

from fctui.core.base.errors import InputError
from fctui.core.base.machine import usable_cpus
from fctui.core.trainers.resources import GIB, MIB, RECORDING_BUDGET, Needs, usual_needs
from fctui.core.trainers.settings import Values, build
from fctui.xiangqi.nnue_settings import BUFFER_POSITIONS, NnueSettings
from fctui.xiangqi.settings import Settings

USEFUL_THREADS = {"mlp": 1, "graph": 1, "conv": 4}
"""The MLP's layers are so small that a second thread on a busy core makes them ten times slower."""
_NNUE_THREADS, _NNUE_MEMORY, _NNUE_POSITION_BYTES, _NNUE_BYTES_PER_UNIT = 16, 150 * MIB, 94, 21_000
_TEACHER_THREADS = 3
_BASE_MEMORY = 500 * MIB
_PLY_BYTES = {"mlp": 354, "graph": 354, "conv": 624}
_SQUARES, _USUAL_MOVES, _EDGE_BYTES = 90, 40, 20
_LOG_BYTES_PER_PLY, _RECORDING_BYTES_PER_PLY = 4, 24


def block_weights(settings: Settings) -> int:
    """Return the number of weights in the residual blocks."""
    return _layers(settings) * settings.num_channels**2 * (9 if settings.model_type == "conv" else 1)


def _layers(settings: Settings) -> int:
    return settings.num_res_blocks * (6 if settings.mode == "muzero" else 4)


def _bytes_for(settings: Settings) -> dict[str, int]:
    """Return one rank's large allocations, each by the setting that most affects its size."""
    learned = settings.mode == "muzero"
    state = 4 * settings.num_channels * (1 if settings.model_type == "mlp" else _SQUARES)
    node = _EDGE_BYTES * settings.tree_width + state if learned else _EDGE_BYTES * _USUAL_MOVES
    positions = settings.batch_size // settings.gpu_num * (1 + learned * settings.num_unroll_steps)
    return {
        "replay_buffer_size": settings.replay_buffer_size * _PLY_BYTES[settings.model_type],
        "num_simulations": settings.collector_env_num * settings.num_simulations * node,
        "num_channels": 20 * block_weights(settings),  # with gradients, Adam's moments and the target network
        "batch_size": 2 * positions * _layers(settings) * state,
    }


def _log_bytes(plies: int) -> int:
    """Return the size of the logs and the recordings."""
    return _LOG_BYTES_PER_PLY * plies + min(RECORDING_BUDGET, _RECORDING_BYTES_PER_PLY * plies)


def check_memory(settings: Settings) -> None:
    """Raise InputError if any one allocation exceeds this machine's total memory."""
    name, size = max(_bytes_for(settings).items(), key=lambda item: item[1])
    if size > (memory := psutil.virtual_memory().total):
        raise InputError(
            f"--{name.replace('_', '-')} {getattr(settings, name)} needs {size / GIB:.0f} GiB of memory"
            f" with these settings, and this machine has {memory / GIB:.0f}",
            name,
        )


def estimate_needs(values: Values) -> Needs:
    """Estimate the resources that a run with these settings needs."""
    settings = build(Settings, values)
    sizes, plies = _bytes_for(settings), settings.total_timesteps
    working = sizes["num_simulations"] + sizes["num_channels"] + sizes["batch_size"]
    checkpoints = min(
        settings.checkpoint_budget * MIB, (3 + plies // 50_000) * (8 * MIB + 12 * block_weights(settings))
    )
    return usual_needs(
        values,
        cores=USEFUL_THREADS[settings.model_type] + (teacher_threads(settings) if settings.teacher else 0),
        memory=_BASE_MEMORY + 4 * sizes["replay_buffer_size"] + working,  # saving copies the buffer
        gpus=int(settings.may_use_gpu),
        gpu_memory=GIB + working,
        disk=checkpoints + _log_bytes(plies) + (settings.gpu_num + 1) * sizes["replay_buffer_size"],
        ranks=settings.gpu_num,
    )


def alpha_beta_threads(threads: int | None) -> int:
    return threads or min(usable_cpus(), _NNUE_THREADS)


def teacher_threads(settings: Settings) -> int:
    """Return the threads on which a rank's NNUE teacher plays, beside those of its learner."""
    return max(1, min(usable_cpus() // settings.gpu_num - 1, _TEACHER_THREADS))


def estimate_nnue_needs(values: Values) -> Needs:
    settings = build(NnueSettings, values)
    plies = settings.total_timesteps
    buffer = _NNUE_POSITION_BYTES * min(plies, BUFFER_POSITIONS)
    checkpoints = (3 + plies // 100_000) * _NNUE_BYTES_PER_UNIT * settings.width
    return usual_needs(
        values,
        cores=_NNUE_THREADS,
        memory=_NNUE_MEMORY + 4 * buffer,  # saving copies the buffer
        disk=min(settings.checkpoint_budget * MIB, checkpoints) + _log_bytes(plies) + 2 * buffer,
    )
