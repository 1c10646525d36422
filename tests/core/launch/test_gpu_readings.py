import json
import os
import sys
import time
from types import SimpleNamespace

import pytest

from fctui.core.base.errors import InputError
from fctui.core.cluster.node import Placement, rank_variables
from fctui.core.launch import capacity
from fctui.core.launch.capacity import Capacity, Gpu, fitted
from fctui.core.runs.tickets import Grant, Ticket
from fctui.core.trainers.descriptor import trainer_named
from fctui.core.trainers.resources import GIB, MIB, Needs


def free_with_gpus(started):
    free = capacity.free_capacity(started)
    free.gpus = capacity.free_gpus(started, os.environ)
    return free


def test_a_waiting_run_has_nvidia_smi_asked_once_in_a_while(tmp_path, monkeypatch):
    calls, clock = tmp_path / "calls", SimpleNamespace(monotonic=lambda: 100.0)
    (tool := tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho >> {calls}\necho 0, GPU-a, 16000, 9000\n")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(capacity, "time", clock)

    for _ in range(20):
        (gpu,) = free_with_gpus([]).gpus
        assert gpu.free == 9000 * MIB
        gpu.free = 0  # as a grant does, which must not reach the next look
    assert calls.read_text() == "\n"

    clock.monotonic = lambda: 100.0 + capacity.GPU_READING_SECONDS
    free_with_gpus([])
    assert calls.read_text() == "\n\n"


@pytest.fixture
def cards(tmp_path, monkeypatch):
    lines = "echo 0, GPU-a, 16000, 16000\necho '1, GPU-b, [Insufficient Permissions], [N/A]'\n"
    (tool := tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{lines}")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


@pytest.mark.parametrize(
    ("visible", "names"),
    [("MIG-12ab", ["MIG-12ab"]), ("1, GPU-a", ["1", "GPU-a"]), ("0,-1,1", ["0"]), ("", []), ("7", [])],
)
def test_the_queue_has_the_devices_that_cuda_would_see(cards, monkeypatch, visible, names):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert [gpu.name for gpu in free_with_gpus([]).gpus] == names


def test_a_device_of_unknown_size_takes_one_run_at_a_time(cards, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "MIG-12ab")
    needs = Needs(cores=0, memory=0, gpus=1, gpu_memory=MIB)
    assert free_with_gpus([]).take(needs)[1] == ["MIG-12ab"]
    holder = Ticket(
        run="", order=0, needs=needs, grant=Grant(gpus=["MIG-12ab"], attempt=1, time=0, elapsed=0)
    )
    assert "1 GPU" in free_with_gpus([holder]).shortage(needs)


@pytest.mark.parametrize(
    ("trainer", "preset", "values", "gpus"),
    [
        ("morph", "original", {}, 1),
        ("morph", "original", {"device": "cpu"}, 0),
        ("morph", None, {"mini_batch_size": 2047}, 0),
        ("xiangqi", None, {"model_type": "mlp"}, 1),
        ("xiangqi", None, {"cuda": False}, 0),
        ("nes", None, {"observation_type": "tiles"}, 0),
        ("nes", None, {"observation_type": "tiles", "rnd_device": "cuda"}, 1),
    ],
)
def test_a_queued_run_asks_for_the_gpu_that_it_would_use_in_a_shell(trainer, preset, values, gpus):
    trainer = trainer_named(trainer)
    settings = trainer.prepare(trainer.with_preset(preset, {}), None).settings
    assert trainer.needs(settings | values).gpus == gpus


def test_a_run_gets_a_gpu_with_room_counting_other_peoples_use(tmp_path, monkeypatch):
    cards = [
        "0, GPU-a, 16000, 1000",
        "1, GPU-b, 16000, 9000",
        "2, GPU-c, 16000, 16000",
        "3, GPU-d, [N/A], [N/A]",
    ]
    (tmp_path / "nvidia-smi").write_text(f"#!{sys.executable}\nprint({json.dumps(chr(10).join(cards))})")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,GPU-b")
    needs = Needs(cores=0, memory=0, gpus=1, gpu_memory=5 * GIB)
    room = free_with_gpus([])
    assert room.take(needs)[1] == ["GPU-b"]
    assert "1 GPU with 5" in room.shortage(needs)

    def holder(since):
        return Ticket(
            run="", order=0, needs=needs, grant=Grant(gpus=["GPU-b"], attempt=1, time=since, elapsed=0)
        )

    assert free_with_gpus([holder(since=time.time())]).shortage(needs), "it has yet to take its share"
    assert not free_with_gpus([holder(since=0)]).shortage(needs), "its share is in the driver's figure"


def test_estimates_are_cut_to_the_machine_and_wishes_are_not():
    laptop, server = Capacity(4, 8 * GIB), Capacity(32, 64 * GIB, [Gpu("", GIB, GIB)] * 2)
    eight_gpus = Needs(cores=4, gpus=1, ranks=8)
    assert fitted(eight_gpus, laptop) == Needs(cores=2)
    assert fitted(eight_gpus, server) == Needs(cores=4, gpus=1, ranks=2)
    assert fitted(eight_gpus, server, nodes_gpus=16) == eight_gpus
    with pytest.raises(InputError, match="needs 1 GPU"):
        fitted(Needs(gpus=1, exact_gpus=True), laptop)
    with pytest.raises(InputError, match="of memory"):
        fitted(Needs(memory=9 * GIB), laptop)


def test_the_ranks_of_a_node_see_each_others_gpus():
    places = [Placement("a", ["3"]), Placement("b", ["0"]), Placement("a", ["1"])]
    names = ("LOCAL_RANK", "LOCAL_WORLD_SIZE", "CUDA_VISIBLE_DEVICES")
    found = [[rank_variables(places, rank)[name] for name in names] for rank in range(3)]
    assert found == [["0", "2", "3,1"], ["0", "1", "0"], ["1", "2", "3,1"]]
