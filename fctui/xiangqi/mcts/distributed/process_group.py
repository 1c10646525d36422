"""The processes of one run. Rank 0 owns the run folder; torchrun starts the others, or rank 0 does."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

import msgspec
import torch
import torch.distributed as distributed
from torch.distributed.rendezvous import rendezvous

from fctui.core.base.errors import FctuiError
from fctui.core.base.machine import launched_ranks
from fctui.xiangqi.mcts.distributed import sockets
from fctui.xiangqi.settings import Settings

T = TypeVar("T")

RENDEZVOUS_TIMEOUT = timedelta(minutes=5)
MESSAGE_TIMEOUT = timedelta(days=365)
"""The others wait while rank 0 evaluates or is paused. A lost rank is noticed by its sockets."""
EXIT_WAIT_SECONDS = 20
RENDEZVOUS = "FCTUI_RENDEZVOUS"


class LostRankError(FctuiError):
    """Another rank has ended, or cannot be reached."""


class RankGroup:
    """The ranks of a run. A single process by default; `joined` and `spawned` give several."""

    def __init__(self, rank: int = 0, size: int = 1) -> None:
        self.rank, self.size = rank, size
        self.local_rank, self.local_size = rank, size
        self._workers: list[subprocess.Popen[bytes]] = []
        self._message_group: distributed.ProcessGroup | None = None

    def exchange(self, message: T, shape: type[T]) -> list[T]:
        """Send a message and return those of all ranks, in order. All ranks call this together."""
        if self.size == 1:
            return [message]
        data = bytearray(msgspec.msgpack.encode(message))
        with self.catching_lost_ranks():
            sizes = [int(size) for size in self._gather(torch.tensor([len(data)]))]
            padded = self._gather(torch.frombuffer(data.ljust(max(sizes)), dtype=torch.uint8))
        return [
            msgspec.msgpack.decode(each[:size].numpy().tobytes(), type=shape)
            for each, size in zip(padded, sizes, strict=True)
        ]

    @contextmanager
    def catching_lost_ranks(self) -> Iterator[None]:
        """Turn torch.distributed's errors inside into a LostRankError that names the rank."""
        try:
            yield
        except RuntimeError as error:
            if not isinstance(error, distributed.DistError) and "gloo" not in str(error).lower():
                raise
            raise LostRankError(self._describe_lost_rank()) from None

    def _gather(self, tensor: torch.Tensor) -> list[torch.Tensor]:
        tensors = [torch.empty_like(tensor) for _ in range(self.size)]
        distributed.all_gather(tensors, tensor, self._message_group)
        return tensors

    def _describe_lost_rank(self) -> str:
        deadline = time.monotonic() + EXIT_WAIT_SECONDS
        while self._workers and time.monotonic() < deadline:
            # One that a signal ended comes first: the others fail because of it.
            ended = [(code, rank) for rank, each in enumerate(self._workers, 1) if (code := each.poll())]
            for code, rank in sorted(ended):
                if code < 0:
                    return f"rank {rank} was killed by {signal.Signals(-code).name}"
                return f"rank {rank} failed; train.log says why"
            time.sleep(0.05)
        return "another rank has ended, or cannot be reached"

    @contextmanager
    def _connected(self, address: str) -> Iterator["RankGroup"]:
        unrelated = sockets.open_connections()
        with self.catching_lost_ranks():
            store, _, _ = next(rendezvous(address, self.rank, self.size, timeout=RENDEZVOUS_TIMEOUT))
            if address == "env://" and (
                name := sockets.interface_to_peers(store, os.environ["MASTER_ADDR"], self.rank, self.size)
            ):
                os.environ.setdefault("GLOO_SOCKET_IFNAME", name)
            store = distributed.PrefixStore("gloo", store)  # type: ignore[attr-defined]
            distributed.init_process_group("gloo", None, RENDEZVOUS_TIMEOUT, self.size, self.rank, store)
        try:
            with self.catching_lost_ranks():
                self._message_group = distributed.new_group(backend="gloo", timeout=MESSAGE_TIMEOUT)
            sockets.fail_when_silent(sockets.open_connections() - unrelated)
            yield self
        finally:
            self._message_group = None
            distributed.destroy_process_group()

    @classmethod
    @contextmanager
    def joined(cls) -> Iterator["RankGroup"]:
        """Join the ranks that this process was started with."""
        group = cls(*launched_ranks())
        group.local_rank = int(os.environ.get("LOCAL_RANK", group.rank))
        group.local_size = int(os.environ.get("LOCAL_WORLD_SIZE", group.size))
        with group._connected(os.environ.get(RENDEZVOUS, "env://")):
            yield group

    @classmethod
    @contextmanager
    def spawned(cls, size: int, log: Path) -> Iterator["RankGroup"]:
        """Start the other ranks on this machine. They find each other through a file, and use loopback."""
        group = cls(0, size)
        with ExitStack() as resources:
            address = Path(resources.enter_context(tempfile.TemporaryDirectory()), "rendezvous").as_uri()
            os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
            output = resources.enter_context(log.open("ab"))
            for rank in range(1, size):
                variables = {"RANK": str(rank), "LOCAL_RANK": str(rank), "WORLD_SIZE": str(size)}
                worker = subprocess.Popen(
                    [sys.executable, "-P", "-m", "fctui.xiangqi.mcts.distributed.worker_rank"],
                    stdin=subprocess.PIPE,
                    stdout=output,
                    stderr=output,
                    env=os.environ | variables | {RENDEZVOUS: address},
                    process_group=0,  # Ctrl-C is for rank 0, which ends the others
                )
                group._workers.append(resources.enter_context(worker))
                resources.callback(worker.kill)  # by then it has saved, or has nothing to save
            yield resources.enter_context(group._connected(address))


def wanted_ranks(settings: Settings) -> int:
    """Return how many ranks to start: one for each GPU, up to `gpu_num`."""
    gpus = max(1, torch.cuda.device_count())
    return min(settings.gpu_num, gpus) if settings.may_use_gpu else settings.gpu_num
