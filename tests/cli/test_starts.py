"""What a run keeps of the files that it was given: its plugin, its outputs and its first checkpoint."""

import hashlib
import shutil
from pathlib import Path

import pytest

from fctui.cli.shared.parsing import Parser
from fctui.core.base.errors import InputError
from fctui.core.base.files import write_json
from fctui.core.control import live_changes
from fctui.core.launch import start
from fctui.core.launch.plan import plan_resume, plan_start
from fctui.core.runs.folder import Run
from fctui.core.runs.tickets import Ticket
from fctui.core.trainers.descriptor import trainer_named
from fctui.core.trainers.resources import Needs
from fctui.core.worker.main import work
from tests.support.waiting import TINY, records

NES = trainer_named("nes")
SMALL = {"threads": 1, "num_envs": 2, "n_steps": 32, "max_episode_steps": 16, "eval_episodes": 1}


def write_plugin(pay):
    text = f"def reward(step):\n    return 0 * step.dx + {pay}\n"
    Path("pay.py").write_text(text)
    return hashlib.sha1(text.encode()).hexdigest()


def queued(plan):
    """Recorded as the queue does it, with no dispatcher."""
    ticket = Ticket(run=str(plan.run.path), order=0, needs=Needs())
    start.record_queued(plan, start.next_start(plan), Path("ticket.json"), ticket)
    return plan.run


def begin_queued(run):
    status = work(start.begin_queued(run, run.stored_status().attempt + 1))
    assert status.state == "finished", status.cause


def changes(run):
    events = [event for event in records(run.event_log) if event["event"] == "setting_changed"]
    return {event["setting"]: (event["old"], event["new"]) for event in events}


@pytest.mark.slow
def test_a_resume_keeps_the_plugin_and_the_copies_and_records_an_edit(fctui, runs_dir, tmp_path):
    plus, best, log = write_plugin(1), tmp_path / "mine.zip", tmp_path / "mine.jsonl"
    flags = {"plugin": "pay.py", "best_checkpoint": str(best), "episode_log": str(log)}
    run = queued(plan_start(NES, SMALL | flags | {"total_timesteps": 64}, runs_dir, name="a"))
    start.record_end(run, "stopped", "taken out of the queue")
    fctui("runs", "rename", "a", "b")
    run = queued(plan_resume(Run(runs_dir / "b"), {}))
    minus = write_plugin(-1)
    begin_queued(run)
    assert records(run.episode_log)[0]["reward_terms"]["plugin"] == -16
    assert (changes(run), run.config().facts["plugin_sha1"]) == ({"plugin_sha1": (plus, minus)}, minus)

    fctui("train", "--name", "b", "--total-timesteps", 192)
    assert records(run.episode_log)[-1]["reward_terms"]["plugin"] == -16
    assert log.read_bytes() == run.episode_log.read_bytes()
    assert best.read_bytes() == (run.path / "best_agent.zip").read_bytes()

    fork = live_changes.plan_fork(
        run, live_changes.checkpoint_named(run, None), {}, runs_dir
    ).prepared.settings
    assert [fork[name] for name in flags] == [str(tmp_path / "pay.py"), None, None]
    assert f"--plugin {tmp_path}/pay.py" in fctui("runs", "command", "b").out
    assert "mine.zip" not in fctui("runs", "command", "b").out


@pytest.mark.parametrize("trainer", ["nes", "xiangqi"])
@pytest.mark.parametrize("doubt", ["another user", "another program"])
def test_a_program_that_this_user_did_not_give_is_refused(fctui, runs_dir, monkeypatch, trainer, doubt):
    write_plugin(1)
    Path("pay.py").chmod(0o755)
    name, program = {"nes": "plugin", "xiangqi": "uci_engine_path"}[trainer], Path("pay.py").absolute()
    flag = trainer_named(trainer).fields[name].flag
    run = queued(plan_start(trainer_named(trainer), {name: str(program)}, runs_dir, name="a"))
    start.record_end(run, "stopped", "")
    assert plan_resume(run, {}).prepared.settings[name] == str(program)

    if doubt == "another user":
        monkeypatch.setenv("XDG_STATE_HOME", str(runs_dir.parent / "state"))
    else:
        config = run.config()
        config.settings[name] = program = str(shutil.copy(program, program.with_name("other.py")))
        write_json(run.config_file, config)
    message = fctui("runs", "resume", "a", code=2).err
    assert f"give {flag} {program};" in message and f"give {flag} none" in message
    assert plan_resume(run, {name: "none"}).prepared.settings[name] is None
    start.record_end(queued(plan_resume(run, {name: str(program)})), "stopped", "")
    assert plan_resume(run, {}).prepared.settings[name] == str(program)


@pytest.mark.slow
def test_a_queued_fork_needs_nothing_of_its_parent(fctui, runs_dir):
    fctui("train", *TINY, "--name", "par", "--checkpoint-freq", 128)
    parent = Run(runs_dir / "par")
    (parent.path / "plays").mkdir()
    (parent.path / "plays/a.play").write_text("a play")
    (parent.path / "plays/b.play").symlink_to(parent.config_file)
    best = parent.path / "best_agent.zip"
    shutil.copy(parent.path / "ppo_agent_0_steps.zip", best)
    plan = live_changes.plan_fork(parent, live_changes.checkpoint_named(parent, "best"), {}, runs_dir, "fork")
    shutil.copy(parent.path / "ppo_agent_128_steps.zip", best)  # between the plan and the copy
    fork = queued(plan)
    fctui("runs", "delete", "par", "--yes")
    start.record_end(fork, "stopped", "")
    fctui("runs", "rename", "fork", "moved")

    begin_queued(fork := queued(plan_resume(Run(runs_dir / "moved"), {})))
    [started] = [event for event in records(fork.event_log) if event["event"] == "started"]
    assert (started["timesteps"], fork.config().parent_timesteps) == (128, 128)
    assert fork.config().settings["init_from"] == str(best)
    assert {path.name: path.read_text() for path in fork.path.glob("plays/*")} == {"a.play": "a play"}


@pytest.mark.slow
def test_a_queued_morph_run_keeps_its_frozen_opponent(runs_dir):
    pytest.importorskip("mujoco")
    morph = trainer_named("morph")
    small = {"env_name": "run-to-goal-ants", "total_timesteps": 16, "min_batch_size": 16, "threads": 1}
    small |= {"mini_batch_size": 16, "num_envs": 2, "eval_batch_size": 1, "tensorboard": False}
    begin_queued(other := queued(plan_start(morph, small, runs_dir, name="other")))
    run = queued(plan_start(morph, small | {"frozen_agents": f"1={other.path}"}, runs_dir, name="a"))
    shutil.rmtree(other.path)
    begin_queued(run)
    assert run.status().timesteps >= 16


@pytest.mark.parametrize(("name", "file"), [("best_checkpoint", "old.zip"), ("episode_log", "old.jsonl")])
def test_an_output_that_exists_needs_force(runs_dir, tmp_path, name, file):
    (tmp_path / file).write_text("precious")
    for given in (str(tmp_path / file), f"../../{file}"):
        with pytest.raises(InputError, match=r"exists.*--force"):
            plan_start(NES, {name: given}, runs_dir, name="a")
    assert (tmp_path / file).read_text() == "precious"
    queued(plan_start(NES, {name: str(tmp_path / file)}, runs_dir, name="a", force=True))
    assert not (tmp_path / file).exists()


def test_an_edited_profile_is_taken_when_it_is_given_again(runs_dir):
    [built_in] = (Path(__file__).parents[2] / "fctui").glob("nes/**/sprout*.toml")
    profile = Path(shutil.copy(built_in, "mine.toml"))
    run = queued(plan_start(NES, {"game": "mine.toml"}, runs_dir, name="a"))
    start.record_end(run, "stopped", "")
    profile.write_text((before := profile.read_text()) + "\n# edited\n")
    assert plan_resume(run, {}).prepared.facts["profile"] == before
    queued(plan_resume(run, {"game": "mine.toml"}))
    assert run.config().facts["profile"] == profile.read_text()
    assert list(changes(run)) == ["profile"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.toml", "", "holds no settings"),
        ("a.toml", "[settings]", "holds no settings"),
        ("a.yaml", "# seed: 3", "holds no settings"),
        ("a.json", "{}", "holds no settings"),
        ("a.toml", "seed = 3\n[settings]\ngamma = 0.5", "seed is outside"),
        ("a.toml", 'plugin = "pay.py"', "give --plugin pay.py;"),
    ],
)
def test_a_config_that_would_not_take_effect_is_refused(fctui, runs_dir, name, text, cause):
    Path(name).write_text(text)
    assert cause in fctui("train", "--config", name, code=2).err
    assert not runs_dir.exists()


@pytest.mark.parametrize("value", ["-;RIGHT", "-", "-hard", "-1e-3", "--;A"])
def test_a_value_may_begin_with_a_dash(value):
    parser = Parser()
    parser.add_argument("--action-set")
    assert parser.parse_args(["--action-set", value]).action_set == value
    with pytest.raises(InputError, match="expected one argument"):
        parser.parse_args(["--action-set", "--seed"])
