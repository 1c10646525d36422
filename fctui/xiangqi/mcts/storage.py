"""Save and load networks, optimisers and replay buffers, as safetensors."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch

from fctui.common.optimizer_state import restore_moments
from fctui.common.tensor_files import MAX_BYTES, Arrays, pack_arrays, read_arrays, under
from fctui.core.base.errors import InputError, cause_of
from fctui.core.base.files import replacing
from fctui.xiangqi.checkpoint_names import buffer_file
from fctui.xiangqi.checkpoints import Checkpoint
from fctui.xiangqi.game.encoding import ACTIONS, PIECES
from fctui.xiangqi.mcts.agent import Agent, make_network
from fctui.xiangqi.mcts.buffer import Plies, ReplayBuffer
from fctui.xiangqi.mcts.device import Hardware, claim_hardware
from fctui.xiangqi.mcts.learner import Learner
from fctui.xiangqi.mcts.network import Network
from fctui.xiangqi.resources import block_weights
from fctui.xiangqi.settings import MAX_RANKS


def _tensors(prefix: str, arrays: Arrays) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array) for name, array in under(f"{prefix}/", arrays).items()}


def arrays_of(learner: Learner) -> Arrays:
    tensors = {f"network/{name}": tensor for name, tensor in learner.network.state_dict().items()} | {
        f"optimiser/{name}/{key}": tensor
        for name, parameter in learner.network.named_parameters()
        for key, tensor in learner.optimiser.state.get(parameter, {}).items()
    }
    return {name: tensor.detach().cpu().contiguous().numpy() for name, tensor in tensors.items()}


def checked_state(learner: Learner) -> tuple[Arrays, int]:
    """Return the learner's arrays and its count of updates. Raises DivergedError if it has diverged."""
    learner.check_health()
    return arrays_of(learner), learner.updates


def _load_weights(network: Network, arrays: Arrays, path: Path) -> None:
    try:
        network.load_state_dict(_tensors("network", arrays))
    except (RuntimeError, TypeError) as error:
        raise InputError(f"{path} does not fit its settings: {cause_of(error)}") from None
    network.eval()


def restore(learner: Learner, checkpoint: Checkpoint) -> None:
    arrays, names = read_arrays(checkpoint.path), dict(learner.network.named_parameters())
    _load_weights(learner.network, arrays, checkpoint.path)
    moments = {
        index: found for index, name in enumerate(names) if (found := _tensors(f"optimiser/{name}", arrays))
    }
    try:
        restore_moments(learner.optimiser, moments)
    except ValueError as error:
        raise InputError(f"{checkpoint.path} does not fit its settings: {error}") from None
    learner.updates = checkpoint.card.updates
    learner.copy_to_target()


def load_agent(
    checkpoint: Checkpoint, options: Mapping[str, object], hardware: Hardware | None = None
) -> Agent:
    """Load a checkpoint as an agent. `options` override its settings."""
    settings = checkpoint.settings(options)
    if block_weights(settings) > checkpoint.path.stat().st_size:
        raise InputError(f"{checkpoint.path} is too small for the network that it describes")
    hardware, network = hardware or claim_hardware(settings), make_network(settings)
    _load_weights(network, read_arrays(checkpoint.path), checkpoint.path)
    return Agent(network.to(hardware.device), settings, hardware, settings.seed, checkpoint.title)


def save_buffer(path: Path, buffer: ReplayBuffer) -> None:
    plies = buffer.in_order()
    with replacing(path, durable=True) as temporary:
        temporary.write_bytes(
            pack_arrays({"plies": plies.view(np.uint8).reshape(len(plies), plies.itemsize)})
        )


def _read_buffer(path: Path, buffer: ReplayBuffer) -> Plies:
    """Return a file's plies, after checking that they suit `buffer`."""
    rows = read_arrays(path, limit=buffer.plies.nbytes + MAX_BYTES).get("plies")
    if rows is None or rows.dtype != np.uint8 or rows.shape[1:] != (buffer.plies.itemsize,):
        raise InputError(f"{path} is not this run's replay buffer")
    plies: Plies = rows.view(buffer.plies.dtype)[:, 0]
    if (plies["observation"] > PIECES).any() or (plies["actions"] >= ACTIONS).any():
        raise InputError(f"{path} is damaged")
    return plies


def restore_rank_buffer(folder: Path, rank: int, ranks: int, buffer: ReplayBuffer) -> str:
    """Load a rank's saved buffer into an empty one, and return a report for the log.

    After an attempt with more ranks, each rank also takes over its share of the other buffers. One that
    does not fit stays on disk, for a later resume with more ranks.
    """
    own, remarks = buffer_file(folder, rank), []
    if not own.exists():
        remarks.append(f"there is no {own.name}, as after a fork or with more ranks than before")
    for path in filter(Path.exists, (buffer_file(folder, n) for n in range(rank, MAX_RANKS, ranks))):
        try:
            plies = _read_buffer(path, buffer)
        except InputError as error:
            remarks.append(str(error))
            continue
        excess = len(buffer) + len(plies) - len(buffer.plies)
        if path == own:
            buffer.extend(plies)
            if excess > 0:
                remarks.append(f"the oldest {excess:,} do not fit in --replay-buffer-size")
        elif excess > 0:
            remarks.append(f"{path.name} does not fit in --replay-buffer-size, and is kept but not used")
        else:
            buffer.extend(plies)
            save_buffer(own, buffer)
            path.unlink()  # or the next resume would load its plies twice
            remarks.append(f"with fewer ranks than before, it took over {path.name}")
    state = f"has {len(buffer):,} plies from before" if len(buffer) else "starts empty"
    return "; ".join([f"The replay buffer {state}", *remarks])
