"""What a xiangqi preset learns. It trains through the command line, or takes a finished run with --run.

quick, gpu: full games against the untrained network, a random mover and Fairy-Stockfish.
muzero: endgames that no training game reached, against Fairy-Stockfish's defence.
lightzero: one round of collecting, updating and evaluating, with few and short games.
"""

import argparse
import json
import re
import resource
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from random import Random

import msgspec

from benchmarks.commands import fctui
from fctui.cli.shared.output import print_table
from fctui.xiangqi.checkpoints import checkpoint_of
from fctui.xiangqi.evaluation import hold_match
from fctui.xiangqi.game.records import Record
from fctui.xiangqi.game.rules import FILES, PLY_LIMIT, SQUARES, Game
from fctui.xiangqi.game.starts import random_start
from fctui.xiangqi.matches.matches import RandomMover, pairings, play_match
from fctui.xiangqi.matches.uci_client import Engine
from fctui.xiangqi.mcts.agent import Agent
from fctui.xiangqi.mcts.storage import load_agent

MINUTES = {"quick": 20, "muzero": 5, "gpu": 10}
ONE_SMALL_ROUND = (
    *("--collector-env-num", 2, "--n-episode", 2, "--max-episode-steps", 8, "--total-timesteps", 16),
    *("--batch-size", 16, "--update-per-collect", 2, "--n-evaluator-episode", 2),
)
ENGINES = {"lowest skill": "Skill Level=-20", "full skill": None}
MATE_IN, ENDGAME_PLIES, SOLVING_DEPTH, DEFENDING_DEPTH = range(3, 7), 30, 12, 6


def full_game_results(run: Path, games: int) -> Iterator[tuple[str, ...]]:
    """Yield each opponent, with the results of the trained and the untrained network against it."""
    checkpoint = checkpoint_of(run)
    agent = load_agent(checkpoint, {})
    yield "the untrained network", str(hold_match(checkpoint, "untrained", games, {})[0]), "not played"

    def both_against(opponent: RandomMover | Engine) -> list[str]:
        players = (agent, agent.untrained())
        return [
            str(play_match(each, opponent, pairings("full", games, PLY_LIMIT, 0), games)) for each in players
        ]

    yield "a random mover", *both_against(RandomMover(0))
    for name, options in ENGINES.items():
        with closing(Engine("fairy-stockfish", 1, options)) as engine:
            yield f"Fairy-Stockfish, depth 1, {name}", *both_against(engine)


def full_games(run: Path, games: int) -> None:
    print(f"{checkpoint_of(run).title}; full games, {games} each")
    print_table([("Against", "Trained", "Untrained"), *full_game_results(run, games)])


def views_of(game: Game) -> set[bytes]:
    """The board as its mover's network sees it, and its mirror image."""
    swapped = bytes((piece + 6) % 14 + 1 if piece else 0 for piece in reversed(game.squares))
    board = game.squares if game.red_to_move else swapped
    return {board, b"".join(board[at : at + FILES][::-1] for at in range(0, SQUARES, FILES))}


def positions_seen(run: Path) -> set[bytes]:
    seen, games = set(), 0
    for volume in (run / "recordings").glob("*.jsonl"):
        for record in msgspec.json.Decoder(Record).decode_lines(volume.read_bytes()):
            game, games = Game(record.start), games + 1
            for move in record.notes["move"].tolist():
                seen.add(min(views_of(game)))
                game.force(move)
    assert games >= len((run / "episode_log.jsonl").read_bytes().splitlines()), "some recordings are gone"
    return seen


def unseen_endgames(run: Path, count: int) -> list[str]:
    seen, random, found = positions_seen(run), Random(0), list[str]()
    with closing(Engine("fairy-stockfish", 1)) as engine:
        while len(found) < count:
            game = random_start("mating", random, ENDGAME_PLIES, held_out=True)
            if not views_of(game) & seen:
                said = engine.ask(f"{engine.position(game)}\ngo depth {SOLVING_DEPTH}", "bestmove")
                if (mate := re.search(r"score mate (\d+)", said[-2])) and int(mate[1]) in MATE_IN:
                    found.append(game.fen)
                    seen |= views_of(game)
    return found


def endgames(run: Path, count: int) -> None:
    checkpoint = checkpoint_of(run)
    agent, starts = load_agent(checkpoint, {}), unseen_endgames(run, count)
    no_search = Agent(agent.network, replace(agent.settings, num_simulations=0), agent.hardware, 0)
    players = {
        "trained, with search": agent,
        "trained, policy alone": no_search,
        "untrained, with search": agent.untrained(),
    }
    won = {}
    for name, player in players.items():
        games = [Game(fen, ply_limit=ENDGAME_PLIES) for fen in starts]
        with closing(Engine("fairy-stockfish", DEFENDING_DEPTH)) as defender:
            match = play_match(player, defender, [(game, game.red_to_move) for game in games], count)
        won[name] = {index for index, result in enumerate(match.results) if result > 0}
    best = won["trained, with search"]
    print(f"{checkpoint.title}; {agent.settings.mode}, {count} unseen mates in {MATE_IN[0]} to {MATE_IN[-1]}")
    rows = [
        (name, f"{len(wins) / count:.1%}", len(best - wins), len(wins - best)) for name, wins in won.items()
    ]
    print_table([("Player", f"Won in {ENDGAME_PLIES} plies", "Only the first won", "Only this won"), *rows])


def one_round(run: Path) -> None:
    metrics = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    last = {name: value for line in metrics for name, value in line.items()}
    print_table(
        [(name, last[name]) for name in ("timesteps", "train/n_updates", "train/loss", "eval/score_vs_best")]
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("preset", choices=[*MINUTES, "lightzero"])
    parser.add_argument(
        "--run", type=Path, help="a run folder: trained into if it is new, else only measured"
    )
    parser.add_argument("--games", type=int, help="default: 200, or 1000 endgames")
    args, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        run = args.run or Path(scratch, "run")
        if not run.exists():
            length = (
                ("--time-limit", 60 * MINUTES[args.preset]) if args.preset in MINUTES else ONE_SMALL_ROUND
            )
            recipe = ("--preset", args.preset, "--log-dir", run.absolute(), *length, *flags)
            status = fctui(Path(scratch), "xiangqi", "train", *recipe).answer
            cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            print(
                f"Trained {status['timesteps']:,} plies, {status['elapsed']:.0f} s, {cpu:.0f} s of CPU time"
            )
        if args.preset == "lightzero":
            one_round(run)
        elif args.preset == "muzero":
            endgames(run, args.games or 1000)
        else:
            full_games(run, args.games or 200)


if __name__ == "__main__":
    main()
