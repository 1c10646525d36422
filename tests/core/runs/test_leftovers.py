import os
import subprocess

from fctui.core.runs.folder import Run


def test_only_the_half_files_of_ended_writers_are_removed(tmp_path):
    with subprocess.Popen(["true"]) as ended:
        os.waitid(os.P_PID, ended.pid, os.WEXITED | os.WNOWAIT)  # so it is not reaped yet
        removed = {tmp_path / f".{ended.pid}.a.zip", tmp_path / f"routes/.{ended.pid}.1-1.play"}
        kept = {tmp_path / f".{os.getpid()}.b.zip", tmp_path / f"requests/.{ended.pid}.c.json"}
        for path in removed | kept:
            path.parent.mkdir(exist_ok=True)
            path.touch()
        Run(tmp_path).remove_leftovers()
    assert set(tmp_path.rglob(".*")) == kept
