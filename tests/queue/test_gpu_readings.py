from types import SimpleNamespace

from fctui.core.needs import MIB
from fctui.core.queue import capacity


def test_a_waiting_run_has_nvidia_smi_asked_once_in_a_while(tmp_path, monkeypatch):
    calls, clock = tmp_path / "calls", SimpleNamespace(monotonic=lambda: 100.0)
    (tool := tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho >> {calls}\necho 0, GPU-a, 16000, 9000\n")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(capacity, "time", clock)

    for _ in range(20):
        (gpu,) = capacity.free_room([], with_gpus=True).gpus
        assert gpu.free == 9000 * MIB
        gpu.free = 0  # as a grant does, which must not reach the next look
    assert calls.read_text() == "\n"

    clock.monotonic = lambda: 100.0 + capacity.GPU_READING_SECONDS
    capacity.free_room([], with_gpus=True)
    assert calls.read_text() == "\n\n"
