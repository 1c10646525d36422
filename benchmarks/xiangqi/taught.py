"""How strong AlphaZero and MuZero get with a teacher, against Debian's Fairy-Stockfish at full skill.

The teacher is an xiangqi-nnue run from zero. The student's preset learns from its games, and then goes on by
self-play. After each stage, the last weights play with their search and without it. Each opening is four
random plies, and is played with both colours. Fairy-Stockfish's own move list checks every move and every
mate, and a perpetual chase is a draw. Minutes count from the teacher's start, with the runs' own evaluations.
A second call goes on from what is in --folder.
"""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.commands import fctui, kept, print_table
from benchmarks.xiangqi.nnue import train
from benchmarks.xiangqi.rules import check_moves
from fctui.xiangqi.checkpoints import Checkpoint, checkpoint_of
from fctui.xiangqi.game.rules import PLY_LIMIT
from fctui.xiangqi.matches.matches import Match, pairings, play_match
from fctui.xiangqi.matches.uci_client import Engine
from fctui.xiangqi.settings import PRESETS

DEPTHS = {"student": 3, "muzero-student": 1}
"""Fairy-Stockfish's depth against each preset."""
SIMULATIONS, PROCESSES = 200, 2


def play_share(checkpoint: Path, depth: int, simulations: int, games: int, seed: int, share: int) -> Match:
    from fctui.xiangqi.mcts.storage import load_agent

    agent = load_agent(Checkpoint.open(checkpoint), {"threads": 1})
    agent.settings = replace(agent.settings, num_simulations=simulations)
    pairs = pairings("full", games, PLY_LIMIT, seed)[share::PROCESSES]
    with closing(Engine("fairy-stockfish", depth, "Threads=1,Skill Level=20")) as engine:
        match = play_match(agent, engine, pairs, games)
        assert match is not None
        for game, _ in pairs:
            check_moves(engine, game)
    return match


def score(*conditions: object) -> str:
    with ProcessPoolExecutor(PROCESSES) as pool:
        return str(sum(pool.map(partial(play_share, *conditions), range(PROCESSES)), Match([], [], [])))


def rows(args: argparse.Namespace, flags: list[str]) -> Iterator[tuple[object, ...]]:
    folder, name, values = args.folder, f"{args.preset}-seed{args.seed}", PRESETS[args.preset].values
    teacher, _, seconds = train(
        folder, f"{args.teacher_seconds:g}s-seed{args.seed}", args.seed, args.teacher_seconds
    )
    recipe = ("--preset", args.preset, "--name", name, "--seed", args.seed, "--teacher", teacher, *flags)

    def learn(plies: int, copy: Path) -> float:
        outcome = fctui(folder, "xiangqi", "train", *recipe, "--total-timesteps", plies)
        shutil.copy(checkpoint_of(folder / name, latest=True).path, copy)
        return outcome.seconds

    if not (folder / f"{name}-teaching.json").exists():
        shutil.rmtree(folder / name, ignore_errors=True)  # its time would not count
    for stage, plies in (("teaching", values["teacher_steps"]), ("self-play", values["total_timesteps"])):
        checkpoint = folder / f"{name}-{stage}.safetensors"
        seconds += kept(folder / f"{name}-{stage}.json", partial(learn, plies, checkpoint))
        scores = [
            kept(
                folder / f"{name}-{stage}-{simulations}-{args.games}.json",
                partial(score, checkpoint, DEPTHS[args.preset], simulations, args.games, args.seed),
            )
            for simulations in (SIMULATIONS, 0)
        ]
        yield stage, f"{plies:,}", f"{seconds / 60:.1f}", *scores


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("preset", choices=DEPTHS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--games", type=int, default=200, help="default: %(default)s")
    parser.add_argument("--teacher-seconds", type=float, default=60, help="default: %(default)s")
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "fctui-xiangqi-nnue"))
    args, flags = parser.parse_known_args()
    args.folder = args.folder.absolute()
    print(f"{args.preset} against depth {DEPTHS[args.preset]}\n")
    print_table(
        ("After", "Plies", "Minutes", f"{SIMULATIONS} simulations", "Policy alone"), rows(args, flags)
    )


if __name__ == "__main__":
    main()
