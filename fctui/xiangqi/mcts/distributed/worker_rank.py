"""A rank other than 0. It writes nothing but its own replay buffer."""

import os
import signal
import sys
import threading
from contextlib import closing
from pathlib import Path

from fctui.core.base.errors import FctuiError, cause_of
from fctui.core.trainers.settings import build
from fctui.xiangqi.checkpoints import Checkpoint
from fctui.xiangqi.matches.uci_client import engine_of
from fctui.xiangqi.mcts.device import claim_hardware
from fctui.xiangqi.mcts.distributed.lockstep_loop import LockstepLoop, StartMessage
from fctui.xiangqi.mcts.distributed.process_group import RankGroup
from fctui.xiangqi.mcts.distributed.rank import Rank
from fctui.xiangqi.mcts.storage import restore
from fctui.xiangqi.settings import Settings


def follow() -> None:
    """Train as a rank other than 0, until rank 0 says to stop."""
    with RankGroup.joined() as group:
        # A signal reaches rank 0 too, which then has all ranks save. If rank 0 dies, so do the others.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        start = group.exchange(StartMessage(), StartMessage)[0]
        settings, checkpoint = build(Settings, start.settings), Checkpoint.open(Path(start.checkpoint))
        hardware = claim_hardware(settings, group.local_rank, group.local_size)
        timesteps = checkpoint.card.timesteps
        with engine_of(settings) as engine:
            rank = Rank(settings, hardware, engine, number=group.rank, ranks=group.size, timesteps=timesteps)
            restore(rank.learner, checkpoint)
            with closing(rank):
                LockstepLoop(rank, group, Path(start.folder), timesteps).run()


def _exit_with_rank_0() -> None:
    """Our stdin closes when rank 0 dies. Before the ranks have connected, nothing else would tell us."""
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_exit_with_rank_0, daemon=True).start()
    try:
        follow()
    except (FctuiError, OSError) as error:
        sys.exit(f"A rank has failed: {cause_of(error)}")
