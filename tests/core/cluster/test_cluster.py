"""Runs and sweeps on a real Ray cluster of a head and two workers."""

import os
import socket
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from fctui.core.base.errors import InputError
from fctui.core.base.files import write_json
from fctui.core.cluster.client import cluster_named, token_in
from fctui.core.cluster.preflight import check_in_a_child
from fctui.core.control import jobs, queueing
from fctui.core.launch.plan import plan_start
from fctui.core.runs.folder import Run, list_runs
from tests.support.queues import end_soon
from tests.support.ray_cluster import RayCluster
from tests.support.run_sequences import NEW_KINDS, Sequence
from tests.support.terminal import FCTUI
from tests.support.waiting import records, wait_until

pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module")
def cluster(hill_path):
    with closing(RayCluster(hill_path)) as cluster:
        cluster.start(workers=2)
        yield cluster


def command(*words, token, code=0):
    """In a process of its own, as Ray keeps the first token that it reads."""
    variables = os.environ | {"RAY_AUTH_TOKEN": token}
    done = subprocess.run(
        [FCTUI, *map(str, words)], env=variables, capture_output=True, text=True, check=False
    )
    assert done.returncode == code, done.stderr
    assert token not in done.stdout + done.stderr
    return done.stderr if code else done.stdout


def ranks_on(node):
    """The ranks of the processes under a node that train."""
    ranks = set()
    for process in psutil.Process(node.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if "fctui.core.cluster.node" in process.cmdline():
                ranks.add(process.environ().get("RANK"))
    return ranks - {None}


@pytest.mark.slow
def test_a_wrong_token_or_a_dead_or_mute_address_leaves_no_run(cluster, runs_dir):
    assert "is missing or wrong" in command("train", "--cluster", cluster.address, token="0" * 32, code=2)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        address = f"127.0.0.1:{mute.getsockname()[1]}"
        assert "no Ray dashboard answers" in command(
            "train", "--cluster", address, token=cluster.token, code=1
        )
    assert "no Ray dashboard answers" in command(
        "sweep", "--seeds", 2, "--cluster", address, token=cluster.token, code=1
    )
    assert not runs_dir.exists()


@pytest.mark.slow
def test_a_folder_that_the_nodes_do_not_see_is_refused(cluster, runs_dir):
    own = "/proc/self/cwd/runs"  # another folder for each process
    refusal = command("train", "--runs-dir", own, "--cluster", cluster.address, token=cluster.token, code=2)
    assert "is not shared with the cluster" in refusal
    assert list_runs(runs_dir) == []


@pytest.mark.slow
def test_xiangqi_trains_across_two_nodes_and_is_tuned_and_stopped(cluster, fctui, runs_dir):
    tiny = ("--num-res-blocks", 1, "--num-channels", 8, "--num-simulations", 2, "--collector-env-num", 4)
    flags = (
        "--no-cuda",
        "--gpu-num",
        2,
        "--batch-size",
        8,
        "--max-episode-steps",
        10,
        "--n-evaluator-episode",
        2,
    )
    command(
        "xiangqi", "train", *tiny, *flags, "--name", "x", "--cluster", cluster.address, token=cluster.token
    )
    run = Run(runs_dir / "x")
    wait_until(lambda: run.status().timesteps > 200 or not run.status().live, 240)
    assert "2 ranks" in run.status().device, run.status()
    assert [len(ranks_on(node)) for node in cluster.nodes] == [0, 1, 1]
    fctui("runs", "set", "x", "learning-rate=0.001")
    assert fctui("runs", "stop", "x", "--json").json["state"] == "stopped"


@pytest.mark.slow
def test_a_new_kind_of_run_keeps_its_state_its_files_and_its_numbers(cluster, fctui, monkeypatch, sequence):
    monkeypatch.setenv("RAY_AUTH_TOKEN", cluster.token)
    kinds = [kind for kind in NEW_KINDS if kind != "script"]
    Sequence(fctui, kinds[sequence % len(kinds)], cluster.address, sequence).play()


@pytest.mark.slow
def test_a_sweep_outlives_a_worker_with_unbroken_logs(cluster, fctui, runs_dir, hill, user_config_file):
    user_config_file.write_text(f'[clusters]\nlab = "{cluster.address}"')
    Path("it's a $(map).map").write_text("north is up")
    settings = ("--set", "map=it's a $(map).map", "--set", "pause=0.05", "--set", "total-timesteps=1e6")
    name = "a b; touch hacked"
    sweep = ("sweep", "--trainer", "hill", "--name", name, "--seeds", 3, *settings, "--cluster", "lab")
    command(*sweep, token=cluster.token)

    def training():
        return [run for run in list_runs(runs_dir) if (status := run.status()).timesteps > 5 and status.pid]

    wait_until(lambda: len(training()) == 2, 180)
    victim, other = training()
    pid = victim.status().pid
    assert cluster.node_of(pid) is not cluster.node_of(other.status().pid)
    cluster.kill(cluster.node_of(pid))

    def finish_those_that_train():
        for run in training():
            if (status := run.status()).total_timesteps == 10**6 and status.pid != pid:
                end_soon(run, 40)
        return fctui("sweep", "list", "--json").json[0]["state"] == "finished"

    wait_until(finish_those_that_train, 300)
    runs = list_runs(runs_dir)
    assert len(runs) == 3
    for run in runs:
        episodes, status = records(run.episode_log), run.status()
        assert status.state == "finished"
        assert [episode["id"] for episode in episodes] == list(range(1, len(episodes) + 1))
        assert [episode["attempt"] for episode in episodes] == sorted(
            episode["attempt"] for episode in episodes
        )
        assert episodes[-1]["timesteps"] >= status.total_timesteps
        assert f"Read north is up in {runs_dir}/.inputs/" in run.train_log.read_text()
    (resumed,) = [event for event in records(victim.event_log) if event["event"] == "resumed"]
    assert resumed["timesteps"] >= 5
    assert not any(
        cluster.token.encode() in path.read_bytes() for path in runs_dir.rglob("*") if path.is_file()
    )


@pytest.mark.slow
def test_a_strangers_run_is_not_resumed_on_the_cluster_that_it_names(runs_dir, hill):
    run = jobs.launch(plan_start(hill, {}, runs_dir, name="a"))
    status = jobs.wait(run, 60)
    status.ticket, status.cluster = "/their/.queue/host/1.json", "http://127.0.0.1:1"
    write_json(run.status_file, status)
    assert queueing.queue_to_resume_in(run, run.status()) == (runs_dir, None)


def test_the_token_is_that_of_the_command_that_queued_the_run(tmp_path):
    (tmp_path / ".ray").mkdir()
    (tmp_path / ".ray" / "auth_token").write_text("usual\n")
    (tmp_path / "mine").write_text("named")
    shell = {"HOME": str(tmp_path), "PWD": str(tmp_path)}
    assert token_in(shell) == "usual"
    assert token_in(shell | {"RAY_AUTH_TOKEN_PATH": "mine"}) == "named"
    assert token_in(shell | {"RAY_AUTH_TOKEN_PATH": "mine", "RAY_AUTH_TOKEN": "given"}) == "given"


@pytest.mark.slow
def test_the_cockpits_check_blames_the_cluster_field(runs_dir):
    with pytest.raises(InputError, match="no address and no known name") as raised:
        check_in_a_child("lab", runs_dir)
    assert raised.value.setting == "cluster"


def test_addresses_and_names(user_config_file):
    user_config_file.write_text('[clusters.lab]\naddress = "head.lab"\npython = "/opt/venv/bin/python"')
    assert cluster_named("lab") == cluster_named(" HTTP://head.lab:8265/ ")
    assert cluster_named("lab").python == "/opt/venv/bin/python"
    for typed, cause in (
        ("labb", "did you mean lab"),
        ("other.lab:8265", "unencrypted"),
        ("os://x", "dashboard's address"),
        ("http://u:pw@h", "'http://h'"),
    ):
        with pytest.raises(InputError, match=cause):
            cluster_named(typed)
