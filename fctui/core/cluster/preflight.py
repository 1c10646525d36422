"""Checking a cluster before any run is submitted: its token, its nodes and their access to the runs."""

import time
import uuid
from pathlib import Path

import msgspec

from fctui.core.base import user_state
from fctui.core.base.child_process import Link, ask_child
from fctui.core.base.errors import FctuiError, InputError, cause_of
from fctui.core.cluster.client import Client, cluster_named
from fctui.core.launch.capacity import Capacity, Gpu, fitted
from fctui.core.trainers.resources import Needs
from fctui.core.trainers.user_config import Cluster

PROBE_SECONDS = 180
FRESH_SECONDS = 600
REPORT_PREFIX = "fctui-nodes "


class Node(msgspec.Struct):
    host: str
    cores: int
    memory: int
    gpus: int
    shares_the_folder: bool


class ClusterInfo(msgspec.Struct):
    cluster: Cluster
    time: float
    nodes: list[Node]

    def fitted(self, needs: Needs) -> Needs:
        """Scale `needs` to this cluster. Ray assigns whole GPUs, so their memory is not checked."""
        node = max(self.nodes, key=lambda node: (min(node.gpus, needs.gpus), node.cores, node.memory))
        largest = Capacity(node.cores, node.memory, [Gpu("", needs.gpu_memory, needs.gpu_memory)] * node.gpus)
        needs = fitted(needs, largest, nodes_gpus=sum(node.gpus for node in self.nodes))
        if needs.ranks > (places := sum(node.cores // needs.cores for node in self.nodes)):
            raise InputError(f"the run has {needs.ranks} ranks, but the cluster has cores for {places}")
        if needs.gpus and needs.ranks > (places := sum(node.gpus // needs.gpus for node in self.nodes)):
            raise InputError(f"the run has {needs.ranks} ranks, but the cluster has GPUs for {places}")
        return needs


def check_cluster(typed: str, runs_dir: Path) -> str:
    """Check a cluster, record it and return its address. A probe of its nodes is reused for ten minutes."""
    client = Client(cluster := cluster_named(typed))
    client.job("fctui-token-check")  # the version check takes any token
    known = recorded_cluster(runs_dir, cluster.address)
    if known and known.cluster == cluster and 0 <= time.time() - known.time < FRESH_SECONDS:
        return cluster.address
    test_folder = runs_dir / ".queue" / ".clusters" / f"probe-{uuid.uuid4().hex}"
    try:
        test_folder.mkdir(parents=True)
    except OSError as error:
        raise InputError(f"cannot write to {cause_of(error)}") from None
    try:
        nodes = _probe(client, test_folder, runs_dir)
    finally:
        test_folder.rmdir()
    if unshared := sorted({node.host for node in nodes if not node.shares_the_folder}):
        raise InputError(
            f"{runs_dir} is not shared with the cluster: {', '.join(unshared[:5])} cannot write to it;"
            " give a --runs-dir that every node mounts at the same path",
            "cluster",
        )
    if not nodes:
        raise InputError(f"the cluster at {cluster.address} has no node with a CPU", "cluster")
    user_state.remember("clusters", _key(runs_dir, cluster.address), ClusterInfo(cluster, time.time(), nodes))
    return cluster.address


class Passed(msgspec.Struct, tag=True):
    address: str


def check_in_a_child(typed: str, runs_dir: Path) -> str:
    """Run `check_cluster` in a child process, so that the cockpit does not import Ray."""
    try:
        return ask_child(f"{__name__}:serve", Passed, (typed, str(runs_dir))).address
    except FctuiError as error:
        raise InputError(str(error), "cluster") from None


def serve(link: Link) -> None:
    typed, runs_dir = next(link.requests(tuple[str, str]))
    link.answer(Passed(check_cluster(typed, Path(runs_dir))))


def recorded_cluster(runs_dir: Path, address: str) -> ClusterInfo | None:
    """Return the cluster if this user has given it for this runs directory. No other is sent the token."""
    return user_state.recall("clusters", _key(runs_dir, address), ClusterInfo)


def known_cluster(runs_dir: Path, address: str) -> ClusterInfo:
    if known := recorded_cluster(runs_dir, address):
        return known
    raise InputError(f"you have not used {address} with this folder; if you trust it, give it as --cluster")


def _key(runs_dir: Path, address: str) -> str:
    return f"{runs_dir.resolve()}\n{address}"


def _probe(client: Client, test_folder: Path, runs_dir: Path) -> list[Node]:
    name, deadline = f"fctui-{test_folder.name}", time.monotonic() + PROBE_SECONDS
    client.submit(name, "fctui.core.cluster.probe", [str(test_folder)])
    while (job := client.job(name)).live:
        if time.monotonic() > deadline:
            client.stop(name)
            raise FctuiError(f"the cluster did not finish looking for {runs_dir} in {PROBE_SECONDS} s")
        time.sleep(0.3)
    lines = client.log(name).strip().splitlines()
    if report := next((line for line in lines if line.startswith(REPORT_PREFIX)), None):
        return msgspec.json.decode(report.removeprefix(REPORT_PREFIX), type=list[Node])
    raise InputError(
        f"{client.cluster.python} does not run fctui on the cluster ({(lines or [job.message])[-1][:200]});"
        " install it there, and give the cluster's `python` in your config",
        "cluster",
    )
