from pathlib import Path

from fctui.core.launch import start
from fctui.core.launch.inputs import with_shared_inputs
from fctui.core.launch.plan import plan_resume, plan_start
from fctui.core.runs.folder import Run
from fctui.core.trainers.descriptor import trainer_named
from fctui.nes.roms.ines import BUILT_IN_ROM


def test_a_cluster_run_finds_its_rom_by_hash_after_the_shared_copy_has_moved(runs_dir, monkeypatch):
    Path("a.nes").write_bytes(BUILT_IN_ROM.read_bytes()[:-1] + b"?")
    Path("a.toml").write_text(BUILT_IN_ROM.with_suffix(".toml").read_text())
    plan = with_shared_inputs(
        plan_start(trainer_named("nes"), {"rom": "a.nes", "game": "a.toml"}, runs_dir, name="a"), runs_dir
    )
    start.begin(plan).release()
    assert Path(plan.run.config().settings["rom"]).is_relative_to(runs_dir)

    Path("a.nes").unlink()
    monkeypatch.setenv("FCTUI_RUNS", "moved")
    resumed = plan_resume(Run(runs_dir.rename(runs_dir.with_name("moved")) / "a"), {})
    assert resumed.prepared.facts["rom_sha1"] == plan.prepared.facts["rom_sha1"]
