"""The CPUs and memory that this process may use, and its rank under a launcher."""

import math
import os
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")


def usable_cpus() -> int:
    """Count the CPUs that affinity and a container's quota allow. `os.cpu_count` ignores both."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if (granted := os.environ.get("FCTUI_CORES", "")).isdecimal():  # by the queue, or by a cluster
        allowed = min(allowed, int(granted))
    return max(1, math.ceil(min(allowed, cpu_quota(_CGROUPS, _own_group("cpu")))))


def launched_ranks() -> tuple[int, int]:
    """Return this process's rank and the number of ranks, as a launcher such as torchrun gives them."""
    rank, size = os.environ.get("RANK", ""), os.environ.get("WORLD_SIZE", "")
    return (int(rank), int(size)) if rank.isdecimal() and size.isdecimal() else (0, 1)


def cpu_quota(root: Path, group: str) -> float:
    """Return the lowest CPU quota of a control group and its parents. Infinite if there is none."""
    limits = [_numbers(folder / "cpu.max") for folder in _up_from(root, group)]
    limits += [  # version 1
        _numbers(folder / "cpu.cfs_quota_us") + _numbers(folder / "cpu.cfs_period_us")
        for folder in _up_from(root / "cpu", group)
    ]
    return min((limit[0] / limit[1] for limit in limits if len(limit) == 2), default=math.inf)


def usable_memory() -> int:
    """Return the machine's memory in bytes, or the limit of a container or a scheduler's job."""
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return int(min(total, memory_limit(_CGROUPS, _own_group("memory"))))


def memory_limit(root: Path, group: str) -> float:
    """Return the lowest memory limit, in bytes, of a control group and its parents. Infinite if none."""
    files = [folder / "memory.max" for folder in _up_from(root, group)]
    files += [folder / "memory.limit_in_bytes" for folder in _up_from(root / "memory", group)]  # version 1
    return min((limit for file in files for limit in _numbers(file)), default=math.inf)


def has_nvidia_gpu() -> bool:
    """Guess from the device files, without importing torch."""
    return Path("/dev/nvidiactl").exists() or Path("/dev/dxg").exists()


def read_system_file(path: str | Path) -> str:
    """Return the text of a file in /proc, /sys or /etc. Empty if this system has none that we may read."""
    try:
        return Path(path).read_text("utf-8-sig", "replace")
    except OSError:
        return ""


def _numbers(file: Path) -> list[int]:
    """Read a control group's file, leaving out `max` and `-1`, which mean no limit."""
    return [int(word) for word in read_system_file(file).split() if word.isdecimal()]


def _own_group(controller: str) -> str:
    """Return this process's control group. Version 1 has a line per controller, and version 2 just one."""
    lines = (line.split(":", 2) for line in read_system_file("/proc/self/cgroup").splitlines())
    groups = {name: group.lstrip("/") for _, names, group in lines for name in names.split(",")}
    return groups.get(controller, groups.get("", ""))


def _up_from(root: Path, group: str) -> list[Path]:
    return [root / folder for folder in (Path(group), *Path(group).parents)]
