import json
import shutil
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from fctui.core.runs.folder import Run
from fctui.core.runs.recordings import recording_of
from fctui.nes.checkpoints.format import open_checkpoint
from fctui.nes.checkpoints.names import CHECKPOINTS
from fctui.nes.learn.networks.safe_load import read_tensors
from fctui.nes.player.episode import Episode
from fctui.nes.recordings import Recording
from fctui.nes.roms.ines import BUILT_IN_ROM
from tests.support.waiting import TINY, records

PLUGIN = Path(__file__).parents[2] / "docs/examples/plugin.py"


def weights(path):
    return torch.cat(
        [tensor.flatten() for tensor in read_tensors(open_checkpoint(path), "policy.pth").values()]
    )


@pytest.mark.slow
@pytest.mark.parametrize("emulator", ["native", "nes-py"])
def test_a_run_writes_the_whole_folder(fctui, runs_dir, toolkit_run, emulator):
    out = fctui("train", *TINY, "--name", "a", "--emulator", emulator, "--checkpoint-freq", 128).out
    assert f"New run a from step 0: Sprout 1-1, device cpu, {emulator} emulator" in out
    run = Run(runs_dir / "a")
    assert (run.status().state, run.status().timesteps) == ("finished", 256)
    assert {path.name for path in run.path.glob("*.zip")} == {
        *("best_agent.zip", "ppo_agent_0_steps.zip", "ppo_agent_128_steps.zip", "ppo_agent_256_steps.zip")
    }
    assert run.config().settings["emulator"] == emulator
    assert {"torch", "fctui", emulator} <= run.config().versions.keys()

    episodes = records(run.episode_log)
    untrained = 4 * (emulator == "native")
    assert [episode["id"] for episode in episodes] == list(range(1, 9 + untrained))
    assert sum(episode["timesteps"] == 0 for episode in episodes) == untrained
    theirs = records(toolkit_run / "episode_log.jsonl")[0]
    assert episodes[0].keys() >= theirs.keys() - {"stagnation_frames"}
    assert episodes[0]["metrics"].keys() == theirs["metrics"].keys()

    best = open_checkpoint(run.path / "best_agent.zip")
    for recording in (best.record().recording, *(recording_of(run.path, n, Recording) for n in (1, 8))):
        assert Episode.of_recording(best.game(), recording).result()["ram_sha1"] == recording.ram_sha1
    assert "train/approx_kl" in records(run.metric_log)[0]


@pytest.mark.slow
def test_it_learns_the_built_in_game(fctui):
    fctui("train", "--name", "a", "--stop-at-clear-rate", 0.7, "--total-timesteps", 400_000)
    assert "reached a clear rate" in fctui("runs", "show", "a", "--json").json["activity"]
    assert fctui("eval", "a", "--json", "--seed", 5).json["clear_rate"] > 0.55
    assert fctui("infer", "a", "--json").json[0]["cleared"]


@pytest.mark.slow
def test_a_seed_makes_a_run_repeatable_on_any_number_of_threads(fctui, runs_dir):
    for name, threads in {"a": 2, "b": 1}.items():
        fctui(
            "train", "--name", name, "--total-timesteps", 24_000, "--eval-episodes", 2, "--threads", threads
        )
    fctui("train", *TINY, "--name", "c", "--seed", 1)
    assert torch.equal(*(weights(CHECKPOINTS.periodic(runs_dir / name)[0].path) for name in "ab"))
    assert not torch.equal(*(weights(runs_dir / name / "ppo_agent_0_steps.zip") for name in "ac"))
    assert any(episode["start"] == "restart" for episode in records(runs_dir / "a/episode_log.jsonl"))


@pytest.mark.slow
def test_a_resume_keeps_steps_schedules_optimiser_and_normalisation(fctui, runs_dir):
    ramps = ("--final-learning-rate", 0, "--learning-rate-decay-steps", 1024, "--learning-rate", 1e-3)
    fctui("train", *TINY, "--name", "a", "--rnd", "--rnd-hidden-dim", 8, *ramps)
    out = fctui("train", "--log-dir", runs_dir / "a", "--total-timesteps", 384, "--gamma", 0.9).out
    assert "Resumed run a from step 256 (ppo_agent_256_steps.zip)" in out
    assert "Changed --gamma from 0.97 to 0.9" in out

    before, after = (open_checkpoint(runs_dir / f"a/ppo_agent_{step}_steps.zip") for step in (256, 384))
    assert (before.card.return_moments[0], after.card.return_moments[0]) == (256, 384)
    assert read_tensors(after, "policy.optimizer.pth")["state"][0]["step"] == 3 * 4
    curiosity = [read_tensors(checkpoint, "rnd.tensors") for checkpoint in (before, after)]
    assert torch.equal(*(saved["weights"]["target.0.weight"] for saved in curiosity))
    assert curiosity[1]["errors"][0] == 384
    rates = {
        m["timesteps"]: m["train/learning_rate"]
        for m in records(runs_dir / "a/metrics.jsonl")
        if "time/fps" in m
    }
    assert [rates[256], rates[384]] == pytest.approx([0.75e-3, 0.625e-3])
    changed = [event["setting"] for event in records(runs_dir / "a/events.jsonl") if "setting" in event]
    assert changed == ["total_timesteps", "gamma"]


@pytest.mark.slow
def test_a_damaged_newest_checkpoint_is_skipped_and_one_curve_is_drawn(fctui, runs_dir):
    fctui("train", *TINY, "--name", "a", "--checkpoint-freq", 128, "--diagnostics-log-interval", 64)
    for name in ("ppo_agent_256_steps.zip", "best_agent.zip"):
        (runs_dir / "a" / name).write_bytes(b"PK half a zip")
    latest = fctui("eval", "a", "--checkpoint", "latest", "--episodes", 1)
    assert "skipped a checkpoint" in latest.out + latest.err and "ppo_agent_128_steps" in latest.out
    out = fctui("train", "--name", "a").out
    assert "Skipped a checkpoint" in out
    assert "from step 128" in out
    events = EventAccumulator(str(runs_dir / "a/tensorboard")).Reload()
    steps = [event.step for event in events.Scalars("diagnostics/mario_x_mean")]
    assert steps == [64, 128, 192, 256]


@pytest.mark.slow
def test_a_resume_never_loses_a_checkpoint(fctui, runs_dir):
    fctui("train", *TINY, "--name", "a")
    best = (runs_dir / "a/best_agent.zip").read_bytes()
    worse = ("train", "--name", "a", "--total-timesteps", 384, "--max-episode-steps", 2, "--eval-episodes", 3)
    fctui(*worse)
    assert (runs_dir / "a/best_agent_before_256.zip").read_bytes() == best
    best = (runs_dir / "a/best_agent.zip").read_bytes()
    fctui(*worse, "--gamma", 0.9)
    assert (runs_dir / "a/best_agent.zip").read_bytes() == best
    fctui(*worse, "--level", "1-2")
    assert (runs_dir / "a/best_agent_before_384.zip").read_bytes() == best

    for path in (runs_dir / "a").glob("*.zip"):
        path.write_bytes(b"unreadable")
    assert "no checkpoint of a opens" in fctui(*worse, code=1).err
    assert {path.read_bytes() for path in (runs_dir / "a").glob("*.zip")} == {b"unreadable"}


def test_links_never_lead_a_write_or_a_delete_out_of_the_runs(fctui, runs_dir, tmp_path):
    fctui("train", *TINY, "--log-dir", "elsewhere")
    runs_dir.mkdir()
    (runs_dir / "link").symlink_to(tmp_path / "elsewhere")
    fctui("runs", "delete", "link", "--yes")
    Path("elsewhere/requests").symlink_to(tmp_path)
    assert "symbolic link" in fctui("train", "--log-dir", "elsewhere", code=2).err


@pytest.mark.slow
def test_a_resume_refuses_by_name_what_cannot_change_and_can_drop_a_plugin(fctui, runs_dir, mario):
    fctui("train", *TINY, "--name", "a", "--no-tensorboard")
    assert not (runs_dir / "a/tensorboard").exists()
    config = (runs_dir / "a/run_config.json").read_bytes()
    assert "--frame-skip cannot change" in fctui("train", "--name", "a", "--frame-skip", 2, code=2).err
    assert "is not the ROM" in fctui("train", "--name", "a", "--rom", mario, code=2).err
    assert "already a run" in fctui("train", "--name", "a", "--new", code=2).err
    assert "give a larger total" in fctui("runs", "resume", "a", code=2).err
    assert (runs_dir / "a/run_config.json").read_bytes() == config

    Path("empty.py").touch()
    assert "defines none" in fctui("train", "--name", "a", "--plugin", "empty.py", code=1).err
    assert "restarts are off" in fctui("train", "--name", "a", "--plugin", "none", "--emulator", "nes-py").out


@pytest.mark.slow
def test_a_moved_rom_is_found_by_its_hash(fctui, mario):
    shutil.copy(mario, "mario.nes")
    fctui("train", *TINY, "--name", "a", "--rom", "mario.nes")
    Path("mario.nes").unlink()
    assert "give it with --rom" in fctui("infer", "a", "--json", code=2).err
    Path("roms").mkdir()
    shutil.copy(mario, "roms/Renamed.NES")
    assert "Resumed" in fctui("train", "--name", "a", "--total-timesteps", 300).out


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--rom", "nowhere.nes"), "No such file"),
        (("--rom", "cut.nes"), "truncated"),
        (("--rom", "mapper99.nes"), "mapper 99"),
        (("--level", "9-9"), "1-1 to 1-3"),
        (("--action-set", "platfromer"), "did you mean platformer"),
        (("--reward-profile", "dense"), "did you mean smb_dense"),
        (("--reward-weights", "deaht=2"), "did you mean death"),
        (("--totl-timesteps", 5), "did you mean --total-timesteps"),
        (("--observation-type", "ram", "--resize", 84, 84), "--resize is for pixels"),
        (("--num-envs", 2, "--n-steps", 8, "--batch-size", 64), "more than a rollout"),
        (("--policy-preset", "impala_lstm"), "needs --algo rppo"),
        (("--policy-preset", "mario_dual", "--observation-type", "gray"), "is for gray_ram"),
        (("--policy", "CnnPolicy", "--observation-type", "gray_ram"), "cannot take"),
        (("--rnd", "--icm"), "choose one"),
        (("--emulator", "nes-py", "--timing", "pal"), "only NTSC"),
        (("--disable-auto-start", "--level", "1-2"), "turns off"),
        (("--auto-start-max-frames", 2), "still on its title screen"),
        (("--rom", "~nobody-here/a.nes"), "No such file"),
        (("--best-checkpoint", "/nowhere/a.zip"), "no folder"),
        (("--device", "tpu"), "auto, cpu, cuda"),
        (("--name", "../up"), "cannot name a folder"),
        (("--log-dir", "cut.nes/run"), "is not a folder"),
        (("--log-dir", "."), "holds other files"),
        (("--plugin", "cut.nes"), "--plugin"),
    ],
    ids=str,
)
def test_bad_input_gets_one_line_before_anything_starts(fctui, runs_dir, flags, cause):
    rom = BUILT_IN_ROM.read_bytes()
    Path("cut.nes").write_bytes(rom[:20_000])
    Path("mapper99.nes").write_bytes(rom[:6] + b"\x30\x60" + rom[8:])
    (line,) = fctui("train", *flags, code=2).err.splitlines()
    assert cause in line
    assert not runs_dir.exists()


def test_a_failure_is_recorded_with_its_cause(fctui):
    Path("bad.py").write_text("def reward(step):\n    raise KeyError('lives')")
    assert "KeyError: 'lives'" in fctui("train", *TINY, "--name", "a", "--plugin", "bad.py", code=1).err
    assert (
        fctui("runs", "list", "--json").json[0].items()
        >= {"state": "failed", "cause": "KeyError: 'lives'"}.items()
    )


@pytest.mark.slow
def test_the_example_plugin(fctui, runs_dir, monkeypatch):
    fctui("train", *TINY, "--name", "a", "--plugin", PLUGIN)
    assert records(runs_dir / "a/episode_log.jsonl")[0]["reward_terms"]["plugin"] < 0
    assert max(scalars.get("plugin/rollouts", 0) for scalars in records(runs_dir / "a/metrics.jsonl")) == 2
    best = open_checkpoint(runs_dir / "a/best_agent.zip")
    assert read_tensors(best, "policy.pth")["features_extractor.layer.weight"].shape == (64, 82)
    assert fctui("analysis", "--json").json["failure_hotspots"]

    assert fctui("eval", "a", "--episodes", 1, "--json").json["episodes"] == 1

    # For another user it runs only when the flag names it; the recording replays without it.
    monkeypatch.setenv("XDG_STATE_HOME", str(runs_dir.parent / "state"))
    for command in (("infer", "a"), ("eval", "a"), ("train", "--name", "a"), ("runs", "resume", "a")):
        assert "give --plugin" in fctui(*command, code=2).err
    recorded = Episode.of_recording(best.game(for_policy=False), best.record().recording).result()
    replayed = fctui("infer", "a", "--plugin", PLUGIN, "--deterministic", "--json").json[0]
    assert replayed["ram_sha1"] == recorded["ram_sha1"]


@pytest.mark.slow
def test_ranking_by_training_windows_rolls_back_and_keeps_copies(fctui, runs_dir):
    ranking = (
        "--best-metric-key",
        "mario_x",
        "--best-window",
        4,
        "--best-min-improve",
        1e4,
        "--best-patience",
        2,
    )
    copies = ("--best-checkpoint", "mine.zip", "--episode-log", "mine.jsonl")
    fctui("train", *TINY, "--total-timesteps", 1024, "--name", "a", "--restart-share", 0, *ranking, *copies)
    run = runs_dir / "a"
    first_window = [episode["metrics"]["mario_x"] for episode in records(run / "episode_log.jsonl")[4:8]]
    record = json.loads((run / "mine.json").read_text())
    assert (record["best_metric"], record["mode"], record["timesteps"]) == (
        sum(first_window) / 4,
        "mean",
        128,
    )
    assert [event["to"] for event in records(run / "events.jsonl") if event["event"] == "rollback"][:1] == [
        128
    ]
    assert (run / "mine.zip").read_bytes() == (run / "best_agent.zip").read_bytes()
    assert (run / "mine.jsonl").read_bytes() == (run / "episode_log.jsonl").read_bytes()


@pytest.mark.slow
def test_diagnostics_have_the_toolkits_tags(fctui, runs_dir):
    flags = (
        "--diagnostics-log-interval",
        256,
        "--diagnostics-bucket-size",
        16,
        "--stagnation-frames",
        8,
        "--icm",
    )
    fctui("train", *TINY, "--name", "a", *flags)
    tags = EventAccumulator(str(runs_dir / "a/tensorboard")).Reload().Tags()["scalars"]
    expected = (
        "mario_x_mean mario_x_max mario_x_recent_mean intrinsic_mean stagnation_stagnation last_log_step"
    )
    expected += " hotspot_1_bucket hotspot_2_ratio stagnation_hotspot_1 stagnation_hotspot_1_ratio"
    assert {f"diagnostics/{tag}" for tag in expected.split()} <= set(tags)


@pytest.mark.slow
@pytest.mark.parametrize(
    "preset", ["mario_large", "mario_dual", "mario_dual_large", "mario_large_lstm", "mario_dual_lstm"]
)
def test_each_policy_preset_trains_and_replays(fctui, preset):
    algo = "rppo" if "lstm" in preset else "ppo"
    small = (
        "--n-steps",
        4,
        "--total-timesteps",
        16,
        "--max-episode-steps",
        3,
        "--resize",
        36,
        36,
        "--features-dim",
        8,
    )
    fctui("train", *TINY, *small, "--name", "a", "--algo", algo, "--policy-preset", preset)
    assert fctui("infer", "a", "--json").json[0]["steps"] == 3


RECOMMENDED = (
    "--total-timesteps 1200000 --num-envs 6 --vec-env subproc --frame-skip 4 --frame-stack 4 --resize 84 84"
    " --reward-profile smb_progress --observation-type gray --rnd --rnd-scale 0.2 --rnd-lr 5e-5"
    " --stagnation-frames 900 --stagnation-progress 1 --stagnation-bonus-scale 0.15"
    " --stagnation-idle-multiplier 1.1 --stagnation-backtrack-penalty 1.5 --exploration-epsilon 0.08"
    " --exploration-final-epsilon 0.02 --entropy-coef 0.02 --entropy-final-coef 0.0045"
    " --entropy-decay-steps 3000000 --checkpoint-freq 200000 --diagnostics-log-interval 2000"
    " --best-checkpoint best_agent.zip --best-metric-key mario_x --best-metric-mode max --best-window 30"
    " --best-patience 6 --best-min-improve 1.0"
)


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    [
        "--algo ppo --policy-preset baseline --n-steps 768 --batch-size 192 --exploration-decay-steps 3000000"
        " --episode-log episode_log.jsonl",
        "--algo rppo --policy-preset impala_lstm --n-steps 512 --batch-size 128"
        " --exploration-decay-steps 1500000 --episode-log episode_log_rppo.jsonl",
    ],
    ids=["ppo", "rppo"],
)
def test_the_toolkits_recommended_commands(fctui, mario, flags):
    shorter = "--total-timesteps 48 --n-steps 8 --batch-size 24 --n-epochs 1"
    shorter += " --max-episode-steps 6 --eval-episodes 1"
    summary = fctui("train", "--rom", mario, *f"{RECOMMENDED} {flags} {shorter} --json".split()).json
    assert (summary["state"], summary["timesteps"]) == ("finished", 48)
    assert {"intrinsic_reward", "macro_steps"} <= records(Path(summary["path"]) / "episode_log.jsonl")[
        -1
    ].keys()
