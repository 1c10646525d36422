"""The network's weights and optimiser, and the positions that it learns from."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fctui.common.tensor_files import Arrays, pack_arrays, read_arrays
from fctui.core.base.errors import InputError
from fctui.core.base.files import replace_file
from fctui.xiangqi._native import Nnue, learn
from fctui.xiangqi.alpha_beta import INPUTS, Weights
from fctui.xiangqi.checkpoints import Checkpoint
from fctui.xiangqi.game.encoding import PIECES
from fctui.xiangqi.game.rules import SQUARES
from fctui.xiangqi.nnue_settings import BUFFER_POSITIONS, NnueSettings

BATCH_SIZE = 128
REPLAYS = 6
"""How often a position is learnt from, on average."""
WEIGHT_DECAY = 0.05
LEAST_WINDOW, WINDOW_SHARE, WINDOW_PLIES = 2000, 0.4, 1_000_000
"""Batches come from the newest positions. Their share of all plies nears WINDOW_SHARE, and is half way there
at WINDOW_PLIES: early targets are soon out of date, while a good network gains from more variety."""
AVERAGED_SHARE = 0.03
"""The network that plays averages the weights over about this share of all updates."""
RATE_PLIES = 200_000
"""The learning rate falls with the square root of 1 + plies / this."""
MAX_BUFFER_BYTES = 200 << 20
"""A little more than the file of a full buffer."""
ARRAYS = ("weights", "first_moments", "second_moments", "average")
"""A checkpoint's arrays, in the order of the native learner's rows."""


def initial_weights(settings: NnueSettings) -> NDArray[np.float32]:
    """Return random weights that value every position at about 0."""
    weights, random = Weights(settings.width), np.random.default_rng(settings.seed)
    weights.hidden[:INPUTS] = random.normal(0, 0.03, (INPUTS, settings.width))
    weights.hidden[-1] = 0.3
    own = random.normal(0, 0.05, settings.width)
    weights.output[:] = np.concatenate([own, -own])
    return weights.array


def read_state(checkpoint: Checkpoint) -> NDArray[np.float32]:
    """Return a checkpoint's `ARRAYS` as rows, after checking them."""
    arrays, size = read_arrays(checkpoint.path), len(Weights(checkpoint.nnue_settings({}).width).array)
    if any(
        name not in arrays or (arrays[name].shape, arrays[name].dtype) != ((size,), np.dtype("f4"))
        for name in ARRAYS
    ):
        raise InputError(f"{checkpoint.path} does not fit its settings")
    state = np.stack([arrays[name] for name in ARRAYS])
    if not (abs(state) < 1e6).all() or (arrays["second_moments"] < 0).any():
        raise InputError(f"{checkpoint.path} is damaged: a number is out of range")
    return state


class PositionBuffer:
    """The newest boards, each as its mover sees it, with their value targets."""

    def __init__(self, capacity: int = BUFFER_POSITIONS) -> None:
        self.boards, self.targets = np.zeros((capacity, SQUARES), np.uint8), np.zeros(capacity, np.float32)
        self._added = 0

    def __len__(self) -> int:
        return min(self._added, len(self.targets))

    def extend(self, boards: NDArray[np.uint8], targets: NDArray[np.float32]) -> None:
        self._added += len(targets)
        rows = self.rows(np.arange(len(targets))[::-1])
        self.boards[rows], self.targets[rows] = boards, targets

    def rows(self, ages: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return where positions are. The newest has the age 0."""
        return (self._added - 1 - ages) % len(self.targets)

    def window(self, timesteps: int) -> int:
        """Return how many positions a run of this many plies should learn from."""
        share = WINDOW_SHARE * timesteps / (timesteps + WINDOW_PLIES)
        return min(LEAST_WINDOW + int(share * timesteps), len(self.targets))

    def save(self, path: Path, timesteps: int) -> None:
        rows = self.rows(np.arange(min(len(self), self.window(timesteps)))[::-1])
        replace_file(
            path, pack_arrays({"boards": self.boards[rows], "targets": self.targets[rows]}), durable=True
        )

    def restore(self, path: Path) -> None:
        arrays = read_arrays(path, MAX_BUFFER_BYTES)
        boards, targets = arrays.get("boards", np.zeros(())), arrays.get("targets", np.zeros(()))
        fits = targets.ndim == 1 and boards.shape == (len(targets), SQUARES) and boards.dtype == np.uint8
        if not fits or (boards > PIECES).any() or not (abs(targets) <= 1).all():
            raise InputError(f"{path} is damaged")
        self.extend(boards, targets)


class Learner:
    def __init__(self, settings: NnueSettings, start: Checkpoint | None = None) -> None:
        self.buffer, self.updates = PositionBuffer(), start.card.updates if start else 0
        weights = initial_weights(settings)
        self._state = read_state(start) if start else np.stack([weights, 0 * weights, 0 * weights, weights])

    def arrays(self) -> Arrays:
        return dict(zip(ARRAYS, self._state, strict=True))

    def network(self) -> Nnue:
        """Return a quantised copy of the averaged weights."""
        return Nnue(self._state[-1])

    def update(self, settings: NnueSettings, timesteps: int, new_positions: int) -> dict[str, float]:
        """Make the updates that `new_positions` are due, and return their scalars."""
        wanted = self.buffer.window(timesteps)
        window = min(wanted, len(self.buffer))
        # A fork starts with few positions, which the usual number of updates would overfit.
        updates = 1 + int(REPLAYS * new_positions * window / wanted / BATCH_SIZE)
        random, shape = np.random.default_rng([settings.seed, timesteps]), (updates, BATCH_SIZE)
        batches = 2 * self.buffer.rows(random.integers(window, size=shape)) + random.integers(2, size=shape)
        rate = settings.learning_rate / (1 + timesteps / RATE_PLIES) ** 0.5
        loss = learn(
            self._state,
            self.buffer.boards,
            self.buffer.targets,
            batches.astype(np.int32),
            updates_before=self.updates,
            learning_rate=rate,
            weight_decay=WEIGHT_DECAY,
            average_rate=1 / (1 + AVERAGED_SHARE * self.updates),
        )
        self.updates += updates
        return {"train/value_loss": loss, "train/learning_rate": rate, "train/n_updates": self.updates}
