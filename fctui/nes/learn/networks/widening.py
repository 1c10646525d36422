"""Widens a checkpoint's network, for a fork that has more actions or observes more than its parent."""

import io
import math
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import replace

import torch
from stable_baselines3.common.policies import ActorCriticPolicy
from torch.nn.functional import pad

from fctui.core.base.errors import InputError
from fctui.nes.actions import parse_action_set
from fctui.nes.checkpoints.format import Checkpoint
from fctui.nes.learn.networks.safe_load import read_tensors
from fctui.nes.roms import zips

NEW_SHARE = 0.05
"""The most probability that the new actions have between them at first, in any state."""
_WEIGHTS, _OPTIMIZER = "policy.pth", "policy.optimizer.pth"


def with_new_actions(checkpoint: Checkpoint, policy: ActorCriticPolicy, actions: Sequence[int]) -> Checkpoint:
    """Return the checkpoint with a row for each of `actions`, in its action head and its optimiser's state.

    A new action's logit is the mean of the old ones, less a constant. So it is tried most where the policy
    is unsure, and hardly at all where it has learnt what to do.
    """
    if checkpoint.sb3_data is not None or (old := parse_action_set(checkpoint.action_set)) == tuple(actions):
        return checkpoint
    rows = _old_rows(old, actions)
    is_new = rows == len(old)

    def widened(tensor: torch.Tensor) -> torch.Tensor:
        if len(tensor) != len(old):
            raise ValueError
        return torch.cat([tensor, tensor.mean(0, keepdim=True)])[rows]

    weights, optimizer = read_tensors(checkpoint, _WEIGHTS), read_tensors(checkpoint, _OPTIMIZER)
    names = [name for name, _ in policy.named_parameters()]
    try:
        for name in ("action_net.weight", "action_net.bias"):
            weights[name] = widened(weights[name])
            moments = optimizer["state"].get(names.index(name), {})
            moments |= {key: widened(moment) for key, moment in moments.items() if key != "step"}
        # By Jensen's inequality, the old actions' odds add up to at least len(old) * exp(their mean logit).
        weights["action_net.bias"][is_new] += math.log(NEW_SHARE * len(old) / max(1, int(is_new.sum())))
    except (KeyError, ValueError, TypeError, AttributeError, RuntimeError):
        raise InputError(f"{checkpoint.path} is damaged: its network does not fit its action set") from None
    return replace(
        checkpoint, data=_with_members(checkpoint.data, {_WEIGHTS: weights, _OPTIMIZER: optimizer})
    )


def with_new_inputs(checkpoint: Checkpoint, policy: ActorCriticPolicy, observation_type: str) -> Checkpoint:
    """Return the checkpoint with zero weights for the inputs after its own, so that it acts as before."""
    if checkpoint.sb3_data is not None or not checkpoint.can_gain_inputs(observation_type):
        return checkpoint
    weights, optimizer = read_tensors(checkpoint, _WEIGHTS), read_tensors(checkpoint, _OPTIMIZER)
    try:
        for index, (name, parameter) in enumerate(policy.named_parameters()):
            if parameter.dim() == 2 and (more := parameter.shape[1] - weights[name].shape[1]) > 0:
                weights[name] = pad(weights[name], (0, more))
                moments = optimizer["state"].get(index, {})
                moments |= {key: pad(moment, (0, more)) for key, moment in moments.items() if key != "step"}
    except (LookupError, TypeError, AttributeError, RuntimeError):
        raise InputError(f"{checkpoint.path} is damaged: its network does not fit its observation") from None
    return replace(
        checkpoint, data=_with_members(checkpoint.data, {_WEIGHTS: weights, _OPTIMIZER: optimizer})
    )


def _old_rows(old: Sequence[int], actions: Sequence[int]) -> torch.Tensor:
    """Return each action's index in `old`, or len(old) if it is new. A repeated action takes the next one."""
    unused, rows = dict(enumerate(old)), []
    for mask in actions:
        rows.append(next((row for row, buttons in unused.items() if buttons == mask), len(old)))
        unused.pop(rows[-1], None)
    return torch.tensor(rows)


def _with_members(data: bytes, tensors: Mapping[str, object]) -> bytes:
    with zips.open_zip(io.BytesIO(data)) as source, zipfile.ZipFile(packed := io.BytesIO(), "w") as target:
        for info in source.infolist():
            with target.open(info.filename, "w") as member:
                if info.filename in tensors:
                    torch.save(tensors[info.filename], member)
                else:
                    member.write(zips.read_member(source, info))
    return packed.getvalue()
