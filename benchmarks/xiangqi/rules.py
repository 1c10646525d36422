"""The xiangqi rules against Fairy-Stockfish: perft's counts and CPU time, and legal moves in random games."""

import argparse
import re
import time
from contextlib import closing
from random import Random

import psutil

from fctui.cli.shared.output import print_table
from fctui.xiangqi.game.rules import START, Game
from fctui.xiangqi.matches.uci_client import Engine

PERFT = {
    START: (44, 1920, 79666, 3290240, 133312995),
    "r1ba1a3/4kn3/2n1b4/pNp1p1p1p/4c4/6P2/P1P2R2P/1CcC5/9/2BAKAB2": (38, 1128, 43929, 1339047, 53112976),
    "1cbak4/9/n2a5/2p1p3p/5cp2/2n2N3/6PCP/3AB4/2C6/3A1K1N1": (7, 281, 8620, 326201, 10369923),
    "5a3/3k5/3aR4/9/5r3/5n3/9/3A1A3/5K3/2BC2B2": (25, 424, 9850, 202884, 4739553),
}


def engine_perft(engine: Engine, game: Game, depth: int) -> list[str]:
    return engine.ask(f"position fen {game.fen}\ngo perft {depth}", "Nodes searched")


def listed_moves(engine: Engine, game: Game) -> set[str]:
    return set(re.findall(r"^(\w+): 1$", "\n".join(engine_perft(engine, game, 1)), re.MULTILINE))


def check_moves(engine: Engine, game: Game) -> None:
    """Check every move of a finished game, and its mate, by the engine's own move lists."""
    replay = Game(game.start)
    for move in game.moves:
        assert engine.spell(move) in listed_moves(engine, replay), replay.fen
        replay.force(move)
    if game.ending in ("checkmate", "stalemate"):
        assert not listed_moves(engine, game), game.fen


def compare_random_games(engine: Engine, games: int, seed: int = 0) -> tuple[int, list[str]]:
    """How many positions were compared, and those in which the legal moves differ."""
    random, positions, disputed = Random(seed), 0, []
    for _ in range(games):
        game = Game()
        while True:
            positions += 1
            if listed_moves(engine, game) != set(map(engine.spell, game.legal_moves())):
                disputed.append(game.fen)
            if game.ending:
                break
            game.play(random.choice(game.legal_moves()))
    return positions, disputed


def engine_seconds() -> float:
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=1000)
    games = parser.parse_args().games
    with closing(Engine("fairy-stockfish", 1)) as engine:
        rows: list[tuple[object, ...]] = [("Perft 5", "Same", "Ours, M/s", "Engine, M/s", "Ratio")]
        for fen, counts in PERFT.items():
            began, game = time.process_time(), Game(fen)
            nodes = game.count_positions(5)
            ours, began = time.process_time() - began, engine_seconds()
            same = nodes == counts[-1] == int(engine_perft(engine, game, 5)[-1].split()[-1])
            theirs = engine_seconds() - began
            rates = (f"{nodes / seconds / 1e6:.1f}" for seconds in (ours, theirs))
            rows.append((f"{nodes:,}", same, *rates, f"{theirs / ours:.1f}"))
        print_table(rows)
        positions, disputed = compare_random_games(engine, games)
    print(
        f"{games} random games, {positions:,} positions, {len(disputed)} with other legal moves",
        *disputed,
        sep="\n",
    )
    if disputed or not all(row[1] for row in rows):
        raise SystemExit("the rules disagree with the engine")


if __name__ == "__main__":
    main()
