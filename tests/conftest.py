import json
import os
import shutil
import signal
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from benchmarks.mario_rom import mario_rom
from fctui.cli import main
from fctui.core.base.errors import InputError
from fctui.core.control import jobs
from fctui.core.runs.folder import list_runs
from fctui.core.sweeps.control import stop_sweep
from fctui.core.sweeps.store import list_sweeps

pytest_plugins = ["tests.support.cockpit_fixtures", "tests.support.queue_fixtures"]

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--sequences", type=int, default=1, help="random sequences for each kind of run")


def pytest_generate_tests(metafunc):
    if "sequence" in metafunc.fixturenames:
        metafunc.parametrize("sequence", range(metafunc.config.getoption("sequences")))


@pytest.fixture(autouse=True)
def user_config_file(tmp_path_factory, monkeypatch):
    """Not yet written, and never the developer's own."""
    folder = tmp_path_factory.mktemp("config") / "fctui"
    folder.mkdir()
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder.parent))
    return folder / "config.toml"


@pytest.fixture(autouse=True, scope="session")
def user_state(tmp_path_factory):
    """Never the developer's own. It lasts as long as the runs that session fixtures train."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(folder := tmp_path_factory.mktemp("state")))
        yield folder


@pytest.fixture(autouse=True, scope="session")
def no_lingering(tmp_path_factory):
    """A detached run must not turn lingering on for the developer."""
    program = tmp_path_factory.mktemp("bin") / "loginctl"
    program.write_text("#!/bin/sh\n")
    program.chmod(0o755)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(program.parent), prepend=os.pathsep)
        yield


@pytest.fixture(scope="session")
def mario():
    return str(mario_rom())


@pytest.fixture
def toolkit_run(tmp_path):
    return Path(shutil.copytree(Path(__file__).parent / "data" / "toolkit-run", tmp_path / "toolkit"))


@pytest.fixture
def runs_dir(tmp_path, monkeypatch):
    """The default runs directory of an empty working directory. No run outlives the test."""
    monkeypatch.chdir(tmp_path)
    for name in ("FCTUI_RUNS", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
    yield tmp_path / "runs"
    for sweep in list_sweeps(tmp_path / "runs"):
        with suppress(InputError):
            stop_sweep(sweep)
    for run in list_runs(tmp_path / "runs"):
        with suppress(InputError):  # it has ended already
            jobs.stop(run)
    for run in list_runs(tmp_path / "runs"):
        status = jobs.wait(run, 30)
        if status.live and status.pid not in (None, os.getpid()):
            os.kill(status.pid, signal.SIGKILL)


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def fctui(runs_dir, capsys):
    """Runs a command in this process, and checks its exit status."""

    def run(*words, code=0):
        capsys.readouterr()
        result = Result(main([str(word) for word in words]), *capsys.readouterr())
        assert result.code == code, result
        return result

    return run


@pytest.fixture
def require():
    def program(name):
        if shutil.which(name) is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")

    return program
