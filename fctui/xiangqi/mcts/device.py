"""Choose the device, the precision and the number of threads."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fctui.common.devices import half_precision
from fctui.core.base.errors import InputError
from fctui.core.base.machine import usable_cpus
from fctui.xiangqi.resources import USEFUL_THREADS
from fctui.xiangqi.settings import Settings

GAMES_PER_TREE_THREAD = 256


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    half: torch.dtype | None = None
    threads: int = 1

    def __str__(self) -> str:
        return str(self.device) + (f" ({str(self.half).removeprefix('torch.')})" if self.half else "")

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, self.half, enabled=self.half is not None)

    def tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self.device)

    def tree_threads(self, games: int) -> int:
        return max(1, min(self.threads, games // GAMES_PER_TREE_THREAD))


def claim_hardware(settings: Settings, local_rank: int = 0, local_ranks: int = 1) -> Hardware:
    threads = settings.threads or max(
        1, min(USEFUL_THREADS[settings.model_type], usable_cpus() // local_ranks)
    )
    torch.set_num_threads(threads)
    if not (settings.may_use_gpu and torch.cuda.is_available()):
        return Hardware(torch.device("cpu"), None, threads)
    if local_ranks > (gpus := torch.cuda.device_count()):
        raise InputError(
            f"{local_ranks} ranks were started on a machine with {gpus} GPU(s); each needs its own"
        )
    torch.cuda.set_device(local_rank)
    device = torch.device("cuda", local_rank)
    return Hardware(device, half_precision(device) if settings.mixed_precision else None, threads)
