"""How strong the xiangqi-nnue trainer gets from zero, against Debian's Fairy-Stockfish at full skill.

60s: trains for 60 s, then plays on 5,000 nodes a move against depth 3.
20m: trains for 20 minutes, then plays at 50 ms a move for both, and at 5,000 nodes a move for both.

A time includes start-up, but not the run's last evaluation. Each opening is four random plies, and is played
with both colours. Both sides are UCI processes on one thread, and start each game with empty tables.
Fairy-Stockfish's own move list checks every move, and every mate. A perpetual chase is a draw. Two games are
played at a time, so use an idle machine. A second call goes on from the runs and games in --folder.
"""

import argparse
import json
import re
import shlex
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import msgspec

from benchmarks.commands import fctui, print_table
from benchmarks.xiangqi.rules import check_moves
from fctui.core.base.files import write_json
from fctui.core.runs.folder import Run
from fctui.xiangqi.checkpoints import checkpoint_of
from fctui.xiangqi.game.records import Record
from fctui.xiangqi.game.rules import PLY_LIMIT, Game
from fctui.xiangqi.matches.matches import Match, pairings
from fctui.xiangqi.matches.uci_client import Engine

GAMES_AT_ONCE = THREADS = 2
START_UP_SECONDS = 1.5
"""Taken off the run's time limit, which counts only from when its worker has started."""


@dataclass(frozen=True)
class Contest:
    """The words after `go` for each side, and the score aimed at."""

    ours: str
    theirs: str
    aim: float


LINES = {
    "60s": (60, [Contest("nodes 5000", "depth 3", 0.85)]),
    "20m": (1200, [Contest("movetime 50", "movetime 50", 0.6), Contest("nodes 5000", "nodes 5000", 0.5)]),
}


class Played(msgspec.Struct):
    record: Record
    as_red: bool
    efforts: list[tuple[int, int, float]]
    """Our moves, nodes and seconds, and then theirs."""


def train(folder: Path, name: str, seed: int, seconds: float) -> tuple[Path, int, float]:
    """Return a run's last checkpoint, its plies, and the seconds from its command to its last game."""
    run, note = Run(folder / name), folder / f"{name}.json"
    if not note.exists():
        shutil.rmtree(run.path, ignore_errors=True)  # a resumed run would not be one piece of time
        began, limit = time.time(), seconds - START_UP_SECONDS
        flags = ("--name", name, "--seed", seed, "--threads", THREADS, "--time-limit", limit)
        fctui(folder, "train", "--trainer", "xiangqi-nnue", *flags)
        write_json(note, json.loads(run.episode_log.read_text().splitlines()[-1])["time"] - began)
    checkpoint = checkpoint_of(run.path, latest=True)
    return checkpoint.path, checkpoint.card.timesteps, json.loads(note.read_text())


@cache
def engines_of_this_process(script: Path) -> tuple[Engine, Engine]:
    """Start our engine and theirs. They end with this process, when their input does."""
    return Engine(str(script), 1, "ChaseLoses=false"), Engine(
        "fairy-stockfish", 1, "Threads=1,Skill Level=20"
    )


def play_game(script: Path, contest: Contest, job: tuple[Path, Game, bool]) -> Played:
    file, game, as_red = job
    if file.exists():
        return msgspec.json.decode(file.read_bytes(), type=Played)
    game.chase_loses, efforts = False, [(0, 0, 0.0), (0, 0, 0.0)]
    ours, theirs = engines_of_this_process(script)
    for engine in (ours, theirs):
        engine.ask("ucinewgame\nisready", "readyok")
    while not game.ending:
        side = int(game.red_to_move != as_red)
        engine, limit = ((ours, contest.ours), (theirs, contest.theirs))[side]
        command, began = f"{engine.position(game)}\ngo {limit}", time.perf_counter()
        said = engine.ask(command, "bestmove")
        seconds, nodes = time.perf_counter() - began, re.findall(r" nodes (\d+)", "\n".join(said))
        efforts[side] = (
            efforts[side][0] + 1,
            efforts[side][1] + int(nodes[-1]),
            efforts[side][2] + seconds,
        )
        move = {engine.spell(each): each for each in game.legal_moves()}[said[-1].split()[1]]
        game.play(move)
    check_moves(theirs, game)
    write_json(file, played := Played(Record.of(game), as_red, efforts))
    return played


def effort_of(games: list[Played], side: int) -> str:
    moves, nodes, seconds = map(sum, zip(*(game.efforts[side] for game in games), strict=True))
    return f"{nodes / moves:,.0f} in {1000 * seconds / moves:.1f} ms, {nodes / seconds:,.0f}/s"


def rows(args: argparse.Namespace, seed: int) -> Iterator[tuple[object, ...]]:
    usual_seconds, contests = LINES[args.line]
    name = f"{args.seconds or usual_seconds:g}s-seed{seed}"
    checkpoint, plies, seconds = train(args.folder, name, seed, args.seconds or usual_seconds)
    script = args.folder / f"{name}.sh"
    script.write_text(
        f"#!/bin/sh\nexec {shlex.join([sys.executable, '-m', 'fctui', 'xiangqi', 'uci', str(checkpoint)])}\n"
    )
    script.chmod(0o755)
    for contest in contests:
        (folder := args.folder / f"{name} {contest.ours} against {contest.theirs}").mkdir(exist_ok=True)
        jobs = [
            (folder / f"{n}.json", *pair)
            for n, pair in enumerate(pairings("full", args.games, PLY_LIMIT, seed))
        ]
        with ProcessPoolExecutor(GAMES_AT_ONCE) as pool:
            games = list(pool.map(partial(play_game, script, contest), jobs))
        results = [game.record.result if game.as_red else -game.record.result for game in games]
        match = Match([game.record for game in games], results, [game.as_red for game in games])
        met = match.score >= contest.aim and 4 * results.count(1) >= len(results)
        yield (
            *(seed, f"{seconds:.1f} s, {plies:,} plies", f"{contest.ours} against {contest.theirs}", match),
            *(f"{contest.aim:.0%}, {'met' if met else 'missed'}", effort_of(games, 0), effort_of(games, 1)),
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("line", choices=LINES)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--games", type=int, default=200, help="default: %(default)s")
    parser.add_argument("--seconds", type=float, help="train for this long instead")
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "fctui-xiangqi-nnue"))
    args = parser.parse_args()
    args.folder = args.folder.absolute()
    header = ("Seed", "Training", "Search", "Score", "Aim", "Our nodes a move", "Fairy-Stockfish's")
    print_table(header, (row for seed in args.seeds for row in rows(args, seed)))


if __name__ == "__main__":
    main()
