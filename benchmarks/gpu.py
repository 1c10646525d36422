"""Run the GPU benchmarks and checks of every trainer, and write their table: python -m benchmarks.gpu

Each piece takes under ten minutes, and its result is stored as it ends. With no PIECE, those that have no
result yet are run. Name a piece to run it again. The exit status is 1 if any stored result is a failure.
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
import torch

from benchmarks.gpu_pieces import PIECES
from fctui.core.base.files import last_lines, read_json_or_none, write_json
from fctui.core.base.machine import usable_cpus

LIMIT_SECONDS = 570


class Result(msgspec.Struct):
    state: Literal["passed", "failed", "skipped"]
    machine: str
    seconds: float = 0
    rows: list[tuple[str, str]] = []
    cause: str = ""


def describe_machine(device: str) -> str:
    count = torch.cuda.device_count() if device == "cuda" else 0
    gpus = f"{count} x {torch.cuda.get_device_name()}" if count else "no GPU, tiny sizes"
    return f"{gpus}, {usable_cpus()} cores, torch {torch.__version__}"


def run_piece(name: str, device: str, folder: Path) -> Result:
    """Run a piece in a process group of its own, so that a crash or a hang ends only that piece."""
    machine = describe_machine(device)
    if name == "xiangqi-ranks" and device == "cuda" and torch.cuda.device_count() < 2:
        return Result("skipped", machine, cause="it needs two GPUs")
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir()
    log, rows_file, began = folder / "commands.log", folder / "rows.jsonl", time.monotonic()
    rows_file.touch()
    command = [sys.executable, "-m", "benchmarks.gpu_pieces", name, device, str(rows_file)]
    with log.open("a") as output:
        child = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True)
    cause = ""
    try:
        if code := child.wait(LIMIT_SECONDS):
            ending = b" ".join(last_lines(log)[-2:]).decode(errors="replace")
            cause = f"exit status {code}: {ending}"
    except subprocess.TimeoutExpired:
        cause = f"it was stopped after {LIMIT_SECONDS} s"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()
    rows = msgspec.json.Decoder(tuple[str, str]).decode_lines(rows_file.read_bytes())
    return Result("failed" if cause else "passed", machine, time.monotonic() - began, rows, cause)


def stored_results(folder: Path) -> dict[str, Result]:
    return {name: result for name in PIECES if (result := read_json_or_none(folder / f"{name}.json", Result))}


def markdown(results: dict[str, Result]) -> str:
    rows = [("Piece", "Measure", "Result"), ("---", "---", "---")]
    machines: dict[str, list[str]] = {}
    for name in PIECES:
        if result := results.get(name):
            machines.setdefault(result.machine, []).append(name)
            rows += [(name, *row) for row in result.rows]
            rows.append((name, result.state, result.cause or f"in {result.seconds:.0f} s"))
        else:
            rows.append((name, "not measured", ""))
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows]
    lines += [f"\nOn {machine}: {', '.join(names)}." for machine, names in machines.items()]
    return "\n".join(lines) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pieces", nargs="*", metavar="PIECE")
    parser.add_argument("--list", action="store_true", help="show the pieces and their states")
    parser.add_argument("--next", action="store_true", help="run only the first piece that has no result")
    parser.add_argument(
        "--device", choices=("cuda", "cpu"), default="cuda", help="cpu: tiny sizes, to try this script"
    )
    parser.add_argument(
        "--out", type=Path, default=Path("build/gpu"), help="results go to OUT/DEVICE (default: build/gpu)"
    )
    args = parser.parse_args()
    if unknown := [name for name in args.pieces if name not in PIECES]:
        parser.error(f"there is no piece {unknown[0]}; choose from {', '.join(PIECES)}")
    folder = args.out.absolute() / args.device
    results = stored_results(folder)
    if args.list:
        for name, piece in PIECES.items():
            print(f"{name:18}{results[name].state if name in results else 'missing':9}{piece.__doc__}")
        return 0
    if args.device == "cuda" and not torch.cuda.is_available():
        parser.exit(
            2, f"torch {torch.__version__} sees no GPU. `--device cpu` tries this script without one.\n"
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"--out: {error}")

    missing = [name for name in PIECES if name not in results]
    table = folder / "results.md"
    for name in args.pieces or (missing[:1] if args.next else missing):
        print(f"{name}: ", end="", flush=True)
        results[name] = result = run_piece(name, args.device, folder / name)
        write_json(folder / f"{name}.json", result)
        table.write_text(markdown(results))
        print(result.state, result.cause, flush=True)
    print(f"\n{markdown(results)}\nThe table is in {table}")
    return int(any(result.state == "failed" for result in results.values()))


if __name__ == "__main__":
    sys.exit(main())
