"""Runs the commands and the Python of each page's fenced blocks, in order, in an empty folder.

Each command first goes through the real parser as it is written. It then runs in this process, but:

- the flags of `SHORTER` are added at its end, where they override its own;
- a detached run that the page goes on to steer keeps its total, and is stopped when the page ends;
- the files and runs that the reader is taken to have are stand-ins;
- those of `NEED_A_TERMINAL` run as far as their refusal, and those of `ONLY_PARSED` not at all.
"""

import json
import re
import shutil
from pathlib import Path

import pytest

from fctui import cli
from fctui.cli.shared.parsing import given_settings
from fctui.core.control import jobs
from fctui.core.runs.folder import list_runs
from fctui.core.sweeps.store import list_sweeps
from fctui.core.trainers.descriptor import trainer_named
from fctui.nes.roms.ines import load_rom
from tests.docs.manual import EARLIER, MANUAL, PAGES, ROOT, Command, commands_in, examples_in
from tests.morph.support import TINY as TINY_MORPH
from tests.support.waiting import SMALL, wait_until
from tests.xiangqi.tiny import TINY as TINY_XIANGQI
from tests.xiangqi.tiny import TINY_NNUE

pytestmark = pytest.mark.slow

ONLY_PARSED = {
    r"morph experiment": "takes hours; tests/morph/test_experiment.py runs a tiny one",
    r"--cluster": "needs a Ray cluster; tests/core/cluster/test_cluster.py has one",
    r"^torchrun ": "needs several GPUs; tests/xiangqi/test_ranks.py has two ranks on the CPU",
}
NEED_A_TERMINAL = r"^fctui( --runs-dir \S+)?$|^fctui (play|runs watch|xiangqi play)\b"

SHORTER = {
    r"train .*--trainer cliff": ("--total-timesteps", 2000),
    r"train .*--trainer xiangqi-nnue": (*TINY_NNUE, "--total-timesteps", 100),
    r"train": SMALL,
    r"xiangqi train": (*TINY_XIANGQI, "--total-timesteps", 100, "--gpu-num", 1),
    r"morph train": (*TINY_MORPH, "--total-timesteps", 16),
    r"sweep .*--seeds": ("--seeds", 2, "--set=total-timesteps=1", "--set=eval-episodes=1"),
    r"runs fork": ("--time-limit", 0.1),
    r"(replay|runs watch|runs clip) .*--episode": ("--episode", 1),
    r"eval|runs evaluate|xiangqi eval|morph display": ("--episodes", 2),
}
"""The first pattern that matches the start of a command gives its flags."""
STEERING = r"fctui runs (set|practise|pause|stop) "
ASSUMED = {"docs/morph-tasks.md": [Command(("morph", "train", "--preset", "quick-race", "--name", "ants"))]}
"""Runs that a page of an earlier manual takes over from another."""
EXAMPLES = {name: found for name, path in PAGES.items() if (found := list(examples_in(path.read_text())))}


@pytest.fixture
def stand_ins(runs_dir, mario, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    Path("docs").symlink_to(MANUAL / "docs")
    Path("fctui").symlink_to(ROOT / "fctui")
    Path("roms").mkdir()
    for name in ("mario", "game"):
        shutil.copy(mario, f"roms/{name}.nes")
    # Another game, which only an imported integration knows: Sprout with one pixel changed.
    sprout = load_rom(None).path.read_bytes()
    Path("roms/Contra.nes").write_bytes(sprout[:-1] + bytes([sprout[-1] ^ 1]))
    (folder := Path("FOLDER")).mkdir()
    (folder / "rom.sha").write_text(load_rom("roms/Contra.nes").sha1)
    (folder / "data.json").write_text(json.dumps({"info": {"x": {"address": 0x14, "type": "<u2"}}}))
    (folder / "scenario.json").write_text(json.dumps({"reward": {"variables": {"x": {"reward": 1}}}}))


def parse(command, fctui):
    """Parse a command without running it. A training command's values also get their trainer's checks."""

    def check_values(args, _until_exit):
        if "trains" in args and "settings" not in args:
            trainer = trainer_named(args.trainer or "nes")
            trainer.with_preset(args.preset, given_settings(args, trainer.fields.values()))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cli, "_run_command", check_values)
        patch.setattr(cli, "_open_cockpit", lambda _: None)
        attempt(command.words, fctui)


def attempt(words, fctui):
    try:
        fctui(*words)
    except SystemExit as exit:  # after --help or --version
        assert not exit.code


def carry_out(command, fctui, runs_dir, *, steered=False):
    parse(command, fctui)
    if any(re.search(pattern, str(command)) for pattern in ONLY_PARSED):
        return
    assert not any(word.startswith(("/", "~")) for word in command.words), f"{command} leaves its folder"
    text = " ".join(command.words)
    shorter = next((flags for start, flags in SHORTER.items() if re.match(rf"({start})\b", text)), ())
    if re.search(NEED_A_TERMINAL, str(command)):
        assert "terminal" in fctui(*command.words, *shorter, code=2).err
        return
    lasting = steered and bool({"--detach", "--queue"} & set(command.words))
    if lasting:
        shorter = (*shorter, "--total-timesteps", "1G", "--eval-interval", 256)
    attempt((*command.words, *shorter), fctui)
    if lasting:
        run = list_runs(runs_dir)[0]
        assert wait_until(lambda: (status := run.status()).best or not status.live) and run.status().live


@pytest.mark.usefixtures("stand_ins", "cliff")
@pytest.mark.parametrize("page", EXAMPLES)
def test_the_pages_commands_and_examples_run(page, fctui, runs_dir):
    examples, names = [*ASSUMED.get(page, ()), *EXAMPLES[page]], {}
    steered = any(re.match(STEERING, str(example)) for example in examples)
    for example in examples:
        if isinstance(example, Command):
            carry_out(example, fctui, runs_dir, steered=steered)
        else:
            exec(compile(example, page, "exec"), names)

    for sweep in list_sweeps(runs_dir):
        fctui("sweep", "wait", sweep.name)
    for run in list_runs(runs_dir):
        if run.status().live and steered:
            jobs.stop(run)
        status = jobs.wait(run, 120)
        assert status.state in ("finished", "stopped"), f"{run.name}: {status.cause}"


@pytest.mark.skipif(not EARLIER, reason="today's settings pages are generated from the flags")
@pytest.mark.parametrize("page", [name for name in PAGES if name.endswith("settings.md")])
def test_the_tables_presets_flags_defaults_and_choices_parse(page, fctui):
    text = PAGES[page].read_text().partition("\n## NNUE")[0]
    command = re.search(r"a flag of `(fctui .*?)`", text)[1]
    presets = re.findall(r"^\| `(\w[\w-]*)` \|.*\| `?(.*?)`? \|$", text, re.MULTILINE)
    settings = re.findall(r"^\| `--([\w-]+)` \| (.*?) \|.*?(?:One of (.*)\.)? \|$", text, re.MULTILINE)
    assert presets and len(settings) == text.count("\n| `--")
    # The tables of 0.1.0 leave an empty value unquoted.
    lines = [f"--preset {name} " + flags.replace("  ", " '' ") for name, flags in presets]
    for name, default, choices in settings:
        if default in ("true", "false"):
            lines.append(f"--{name} --no-{name}")
        else:
            assert "expected" in fctui(*command.split()[1:], f"--{name}", code=2).err  # its value
            lines += [f"--{name} {value}" for value in {default, *choices.split(", ")} - {""}]
    for line in lines:
        parse(*commands_in(f"{command} {line}"), fctui)


@pytest.mark.parametrize(
    "line",
    [
        "fctui trian",
        "fctui train --levle 1-1",
        "fctui train --level 9-9",
        "fctui train --total-timesteps 20X  # which the shortening would hide",
        "FCTUI_RUNS=x fctui xiangqi train --preset gpus --cluster lab | tee log",
        "torchrun -m fctui xiangqi trian",
        "fctui runs wiat first",
        'eval "$(fctui completion bsah)"',
        "cd x && fctiu train",
    ],
)
def test_a_typo_in_a_page_fails(line, fctui, runs_dir):
    with pytest.raises((AssertionError, ValueError), match=r"code=2|typo"):
        for command in examples_in(f"Type:\n\n```sh\n{line}\n```\n"):
            carry_out(command, fctui, runs_dir)
