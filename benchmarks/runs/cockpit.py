"""Times the real `fctui` command in a pseudo-terminal, and prints a Markdown table. Linux; about a minute."""

import codecs
import compileall
import fcntl
import json
import os
import random
import re
import select
import signal
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

import fctui
from fctui.core.base.files import write_json
from fctui.core.control import jobs
from fctui.core.launch.plan import plan_start
from fctui.core.runs.folder import Config, Run, Status, list_runs
from fctui.core.trainers.descriptor import trainer_named

COLUMNS, ROWS = 160, 48
REPLAY_SIZE = 120, 40
STARTS, LINES, KEYS = 5, 8, 6
RUNS, EPISODES = 20, 20_000
WATCH_SECONDS = 6
SLOW_LINK_BYTES_PER_SECOND = 100_000

ESCAPES = re.compile(r"\x1b\[[0-9;?<>=$ ]*[A-Za-z]")
CURSOR_QUESTION = "\x1b[6n"
CURVE = "[\u2801-\u28ff]{4}"

Row = tuple[str, str, str]


class Terminal:
    """Reads what the cockpit writes, and answers for the cursor's position as a real terminal would."""

    def __init__(self, descriptor: int, pid: int) -> None:
        self._descriptor, self.pid = descriptor, pid
        self._decode = codecs.getincrementaldecoder("utf-8")(errors="replace").decode
        self._tail = ""
        self.bytes_read = self.frames = 0
        self.bytes_per_second: float | None = None

    def press(self, keys: str) -> None:
        os.write(self._descriptor, keys.encode())

    def resize(self, columns: int, rows: int) -> None:
        fcntl.ioctl(self._descriptor, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        os.kill(self.pid, signal.SIGWINCH)  # it is not this terminal's session leader

    def read(self, timeout: float) -> str:
        if not select.select([self._descriptor], [], [], max(0.0, timeout))[0]:
            return ""
        data = os.read(self._descriptor, 1024 if self.bytes_per_second else 1 << 16)
        if self.bytes_per_second:
            time.sleep(len(data) / self.bytes_per_second)
        text = self._decode(data)
        questions = (self._tail + text).count(CURSOR_QUESTION)
        self._tail = (self._tail + text)[1 - len(CURSOR_QUESTION) :]
        self.press("\x1b[1;1R" * questions)
        self.bytes_read, self.frames = self.bytes_read + len(data), self.frames + questions
        return text

    def seconds_until(self, pattern: str, timeout: float = 60) -> float:
        began, text = time.monotonic(), ""
        while not re.search(pattern, ESCAPES.sub("", text)):
            if time.monotonic() > began + timeout:
                raise TimeoutError(f"the cockpit never showed {pattern}")
            text = text[-2000:] + self.read(0.5)
        return time.monotonic() - began

    def answer(self, keys: str, pattern: str) -> float:
        """The seconds from a key to its effect, at a moment out of step with the cockpit's polling."""
        self.wait(random.uniform(0.15, 0.3))
        self.press(keys)
        return self.seconds_until(pattern)

    @property
    def peak_megabytes(self) -> float:
        return int(Path(f"/proc/{self.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1.024e-3

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self.read(left)

    def cost(self, seconds: float) -> str:
        """The share of a core that the cockpit uses, and what it writes."""
        cpu, written = self.cpu_seconds(), self.bytes_read
        self.wait(seconds)
        share, rate = (self.cpu_seconds() - cpu) / seconds, (self.bytes_read - written) / seconds
        return f"{share:.1%} of a core, {rate / 1000:.{1 if rate < 1e4 else 0}f} KB/s"

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@contextmanager
def cockpit(runs_dir: Path) -> Iterator[Terminal]:
    ours, theirs = os.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
    unwanted = ("DISPLAY", "WAYLAND_DISPLAY", "NO_COLOR", "COLUMNS", "LINES")
    environment = {name: value for name, value in os.environ.items() if name not in unwanted}
    environment |= {"TERM": "xterm-256color", "COLORTERM": "truecolor", "FCTUI_RUNS": str(runs_dir)}
    command = Path(sys.executable).with_name("fctui")
    child = subprocess.Popen([command], stdin=theirs, stdout=theirs, stderr=theirs, env=environment)
    os.close(theirs)
    try:
        yield Terminal(ours, child.pid)
    finally:
        child.kill()
        child.wait()
        os.close(ours)


def episode_line(number: int, outcome: str = "death") -> str:
    position = random.uniform(0, 3000)
    stamp = {"id": number, "attempt": 1, "time": number, "timesteps": 100 * number, "level": "1-1"}
    return json.dumps(stamp | {"outcome": outcome, "end_pos": position, "max_pos": position}) + "\n"


def make_runs(runs_dir: Path) -> Run:
    """Returns the newest, which has a long log."""
    for number in range(RUNS):
        run = Run(runs_dir / f"run-{number}")
        run.path.mkdir(parents=True)
        write_json(run.config_file, Config(id=run.name, trainer="nes", created=number + 1, settings={}))
        write_json(run.status_file, Status(timesteps=100 * EPISODES, trend=[1, 2, 3]))
    run.episode_log.write_text("".join(map(episode_line, range(EPISODES))))
    return run


def spread(count: int, measure: Callable[[int], float]) -> str:
    seconds = [measure(n) for n in range(count)]
    return f"{statistics.median(seconds):.2f} s (worst of {count}: {max(seconds):.2f})"


def milliseconds(seconds: list[float]) -> str:
    return f"{statistics.median(seconds) * 1000:.0f} ms (worst of {len(seconds)}: {max(seconds) * 1000:.0f})"


def first_screen(runs_dir: Path, pattern: str) -> float:
    began = time.monotonic()
    with cockpit(runs_dir) as terminal:
        terminal.seconds_until(pattern)
        return time.monotonic() - began


def measure_watching(folder: Path) -> Iterator[Row]:
    run = make_runs(runs_dir := folder / "watched")
    yield "First screen, no runs", spread(STARTS, lambda _: first_screen(folder, "start demo")), "0.7 s"
    yield f"First screen, {RUNS} runs", spread(STARTS, lambda _: first_screen(runs_dir, run.name)), "0.7 s"

    def delay(path: Path, line: str, pattern: str) -> float:
        terminal.wait(random.uniform(0.3, 0.5))  # out of step with the cockpit's polling
        with path.open("a") as log:
            log.write(line)
        return terminal.seconds_until(pattern)

    def log_delay(n: int) -> float:
        return delay(run.train_log, f"marker-{n}\n", f"marker-{n}")

    def episode_delay(n: int) -> float:
        return delay(run.episode_log, episode_line(EPISODES + n, f"end{n}"), f"end{n}")

    with cockpit(runs_dir) as terminal:
        terminal.seconds_until(CURVE)
        terminal.wait(1)
        yield "Idle: the table and its preview", terminal.cost(WATCH_SECONDS), "2%, 1 KB/s"
        terminal.press("\r")
        terminal.wait(1.5)
        yield "Idle: the live view", terminal.cost(WATCH_SECONDS), "2%, 1 KB/s"
        yield "A line of `train.log` on screen", spread(LINES, log_delay), "0.5 s"
        yield "An episode counted in the hotspots", spread(LINES, episode_delay), "0.5 s"


def measure_demo(folder: Path) -> Iterator[Row]:
    with cockpit(runs_dir := folder / "demo") as terminal:
        terminal.seconds_until("start demo")
        terminal.press("\r")
        try:
            yield 'Enter on "start demo" to a live curve', f"{terminal.seconds_until(CURVE):.1f} s", "20 s"
            yield "The live view, while the demo trains", terminal.cost(WATCH_SECONDS), ""
            yield from measure_keys(terminal, runs_dir)
        finally:
            for run in list_runs(runs_dir):
                if run.status().live:
                    jobs.stop(run)
                    jobs.wait(run, 60)
        terminal.wait(0.5)
        yield from measure_replay(terminal)


def measure_keys(terminal: Terminal, runs_dir: Path) -> Iterator[Row]:
    """From the demo's live view and back to it, with a second run to keep every core busy."""
    trainer = trainer_named("nes")
    second = jobs.launch(plan_start(trainer, trainer.with_preset("demo", {}), runs_dir, name="second"))
    while (status := second.status()).live and not status.rate:
        terminal.wait(0.5)
    psutil.cpu_percent()
    sizes = [terminal.answer(*turn) for turn in [("b", "buckets of 64"), ("B", "buckets of 32")] * KEYS]
    pages = [terminal.answer(*turn) for turn in [("2", r"\[2 hotspots"), ("1", r"\[1 overview")] * KEYS]
    terminal.answer("\x1b", "2 of 2")
    rows = [terminal.answer(*turn) for turn in [("k", "▸ second"), ("j", "▸ sprout")] * KEYS]
    yield (
        f"Two runs training, cores {psutil.cpu_percent():.0f}% busy: selecting a run",
        milliseconds(rows),
        "50 ms",
    )
    yield "The same: changing the buckets", milliseconds(sizes), "50 ms"
    yield "The same: turning a page", milliseconds(pages), "50 ms"
    terminal.answer("\r", "overview")


def measure_replay(terminal: Terminal) -> Iterator[Row]:
    terminal.resize(*REPLAY_SIZE)
    terminal.wait(1)
    terminal.press("r")
    yield "`r` to the replay's first frame", f"{terminal.seconds_until(r'frame [0-9]'):.2f} s", "1 s"
    frames, cost = terminal.frames, terminal.cost(2)
    yield "Terminal replay at 120x40", f"{(terminal.frames - frames) / 2:.0f} frames/s, {cost}", "30, 1 MB/s"

    def pause_delay(_: int) -> float:
        terminal.press("r")
        terminal.wait(random.uniform(0.8, 1.2))
        terminal.press(" ")
        return terminal.seconds_until("paused")

    terminal.bytes_per_second = SLOW_LINK_BYTES_PER_SECOND
    yield (
        f"Pausing a replay over {SLOW_LINK_BYTES_PER_SECOND // 1000} KB/s",
        spread(KEYS, pause_delay),
        "0.2 s",
    )


def main() -> None:
    compileall.compile_dir(Path(fctui.__file__).parent, quiet=1)  # as an installation does
    print("| Measure | Result | Target |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for measure in (measure_watching, measure_demo):
            for row in measure(Path(folder)):
                print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
