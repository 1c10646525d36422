"""Replay buffers across a resume with another number of ranks."""

import numpy as np

from fctui.xiangqi.checkpoint_names import buffer_file
from fctui.xiangqi.mcts.buffer import ReplayBuffer
from fctui.xiangqi.mcts.storage import restore_rank_buffer, save_buffer


def save_ranks(folder, ranks):
    """Each rank has 10 plies, marked with its number."""
    for rank in range(ranks):
        buffer = ReplayBuffer(10, 91, 5)
        game = buffer.plies.copy()
        game["played"] = rank
        buffer.add(game, 1)
        save_buffer(buffer_file(folder, rank), buffer)


def restored(folder, rank, ranks, capacity):
    buffer = ReplayBuffer(capacity, 91, 5)
    report = restore_rank_buffer(folder, rank, ranks, buffer)
    return np.bincount(buffer.in_order()["played"], minlength=4).tolist(), report


def test_fewer_ranks_take_over_the_other_buffers_once(tmp_path):
    save_ranks(tmp_path, 4)
    assert "took over replay_2" in restored(tmp_path, 0, 2, 100)[1]
    assert restored(tmp_path, 1, 2, 100)[0] == [0, 10, 0, 10]
    assert restored(tmp_path, 0, 2, 100) == ([10, 0, 10, 0], "The replay buffer has 20 plies from before")


def test_a_buffer_that_does_not_fit_is_kept_for_a_later_resume(tmp_path):
    save_ranks(tmp_path, 2)
    counts, report = restored(tmp_path, 0, 1, 15)
    assert counts == [10, 0, 0, 0]
    assert "replay_1.safetensors does not fit" in report
    assert restored(tmp_path, 1, 2, 15)[0] == [0, 10, 0, 0]


def test_a_missing_or_shortened_buffer_is_reported(tmp_path):
    save_ranks(tmp_path, 1)
    assert "starts empty; there is no replay_1" in restored(tmp_path, 1, 2, 10)[1]
    assert "the oldest 4 do not fit" in restored(tmp_path, 0, 1, 6)[1]
