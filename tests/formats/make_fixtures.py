"""Stores a small run folder of each trainer: python -m tests.formats.make_fixtures

Run it once for each new format, on the commit that releases it, and never touch the folders of an earlier
one. Those of format 1 are from 0.1.0 (commit 73a5774).
"""

import contextlib
import io
import json
import shlex
import shutil
import tempfile
from pathlib import Path

from fctui.cli import main
from fctui.core.base.files import write_json
from fctui.core.control.evaluation import checkpoints_of
from fctui.core.runs.folder import FORMAT, Run

FIXTURES = Path(__file__).parents[1] / "data" / "formats"
RECIPES = {
    "nes": (
        "train --num-envs 4 --n-steps 32 --max-episode-steps 25 --eval-episodes 2 --checkpoint-freq 0",
        128,
    ),
    "xiangqi": (
        "xiangqi train --no-cuda --num-channels 4 --num-res-blocks 1 --num-simulations 4"
        " --collector-env-num 8 --n-episode 4 --batch-size 8 --replay-ratio 0.05 --starts mating"
        " --endgame-steps 6 --replay-buffer-size 32 --eval-freq 100 --n-evaluator-episode 2",
        64,
    ),
    "morph": (
        "morph train --env-name robo-sumo-ants --bodies dev-ant,ant --num-envs 2 --min-batch-size 1000"
        " --num-optim-epoch 1 --eval-batch-size 1 --policy-net 4 --value-net 4 --dev-control-net 4"
        " --dev-design-net 4 --dev-value-net 4",
        1000,
    ),
}
"""Each is trained for so many steps, and then resumed for as many again."""


def fctui(runs_dir, *words):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert main(["--runs-dir", str(runs_dir), *map(str, words), "--json"]) == 0
    return json.loads(output.getvalue())


def make(trainer, runs_dir):
    command, steps = RECIPES[trainer]
    for total in (steps, 2 * steps):
        fctui(runs_dir, *shlex.split(command), "--threads", 1, "--name", trainer, "--total-timesteps", total)
    fctui(runs_dir, "runs", "tag", trainer, "fixture")
    fctui(runs_dir, "runs", "note", trainer, f"format {FORMAT}")
    for path in (runs_dir / trainer / "attempts").iterdir():
        write_json(path, json.loads(path.read_text()) | {"host": "", "boot_id": ""})
    for file in checkpoints_of(Run(runs_dir / trainer))[2:-1]:
        file.path.unlink()
    shutil.copytree(runs_dir / trainer, FIXTURES / str(FORMAT) / trainer)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name in RECIPES:
            make(name, Path(scratch))
