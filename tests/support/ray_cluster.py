"""A real Ray cluster on loopback addresses, which talks to nothing else."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.waiting import wait_until

HEAD = "127.0.0.2"  # Ray takes 127.0.0.1 to mean the machine's outside address
TRIES = 4
_NODE_PORTS = (
    "dashboard-agent-listen-port",
    "dashboard-agent-grpc-port",
    "metrics-export-port",
    "runtime-env-agent-port",
)


class NodeError(Exception):
    """A node did not come up."""


def free_ports(count):
    """Below Linux's ephemeral ports, which any connection may take before a node's agents have bound them."""
    ports = set()
    while len(ports) < count:
        port = 24_000 + secrets.randbelow(8000)
        with suppress(OSError), socket.create_server((HEAD, port)):
            ports.add(port)
    return list(ports)


class RayCluster:
    def __init__(self, python_path):
        self.token = secrets.token_hex(16)
        self.folder = Path(tempfile.mkdtemp(prefix="ray"))  # short, as its sockets' paths have to be
        # Without this file Ray asks the clouds' metadata addresses where it runs.
        (self.folder / "ray_bootstrap_config.yaml").write_text("{}")
        self._variables = os.environ | {
            "HOME": str(self.folder),
            "PYTHONPATH": python_path,
            "GLOO_SOCKET_IFNAME": "lo",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": self.token,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "nowhere:",  # it even reports that reporting is off
            "RAY_memory_monitor_refresh_ms": "0",
        }
        self.nodes = []

    def start(self, workers):
        """Ray gives a node 30 s to come up, whatever the load, and another process may take a free port."""
        for tries_left in reversed(range(TRIES)):
            try:
                self._start_all(workers)
                return
            except NodeError as error:
                if not tries_left:
                    raise
                print(error)
                self._kill_all()

    def _start_all(self, workers):
        """One after another, or they would take the same names for their sockets."""
        port, dashboard, client = free_ports(3)
        self.address = f"{HEAD}:{dashboard}"
        ports = (f"--port={port}", f"--dashboard-port={dashboard}", f"--ray-client-server-port={client}")
        self._start(
            HEAD, "--head", "--num-cpus=0", f"--temp-dir={self.folder}", f"--dashboard-host={HEAD}", *ports
        )
        for number in range(workers):
            self._start(f"127.0.0.{3 + number}", f"--address={HEAD}:{port}", "--num-cpus=1")

    def node_of(self, pid):
        parents = {parent.pid for parent in psutil.Process(pid).parents()}
        return next(node for node in self.nodes if node.pid in parents)

    def kill(self, node):
        """With all that runs on it, as when its power fails."""
        with suppress(psutil.NoSuchProcess):
            root = psutil.Process(node.pid)
            for process in (root, *root.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        node.wait()

    def close(self):
        self._kill_all()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _kill_all(self):
        while self.nodes:
            if (node := self.nodes.pop()).poll() is None:
                self.kill(node)

    def _start(self, address, *flags):
        first = 20_000 + 1000 * len(self.nodes) + os.getpid() % 10 * 100
        ports = [f"--{name}={port}" for name, port in zip(_NODE_PORTS, free_ports(4), strict=True)]
        ports += [f"--min-worker-port={first}", f"--max-worker-port={first + 99}"]
        sizes = ("--num-gpus=0", "--object-store-memory=80000000", "--memory=8000000000")
        command = [Path(sys.executable).with_name("ray"), "start", "--block", f"--node-ip-address={address}"]
        log = self.folder / f"{len(self.nodes)}.log"
        with log.open("w") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            node = subprocess.Popen([*command, *sizes, *ports, *flags], env=self._variables, **streams)
        self.nodes.append(node)
        wait_until(lambda: "Ray runtime started" in log.read_text() or node.poll() is not None, 180)
        if node.poll() is not None:
            logs = [log, *self.folder.glob("session_latest/logs/raylet*.err")]
            raise NodeError("\n".join(each.read_text(errors="replace")[-2000:] for each in logs))
