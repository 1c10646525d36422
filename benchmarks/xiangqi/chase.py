"""Compare the rulings on repetitions with those of pyffish, which must be installed (0.0.90 or later)."""

import argparse
import ast
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from random import Random

import pyffish

from fctui.core.base.errors import InputError
from fctui.xiangqi.game.rules import (
    CANNON,
    CHARIOT,
    FILES,
    HORSE,
    NO_LIMIT,
    SQUARES,
    Game,
    fen_of,
    iccs,
    kind_of,
)
from fctui.xiangqi.game.starts import random_start

# In an `attack`, every move of one side attacks the piece that the other moves. In an `escape`, that piece
# also moves out of reach each time.
KINDS = ("any", "attack", "escape", "escape")


def reverse(move: int) -> int:
    origin, destination = divmod(move, SQUARES)
    return destination * SQUARES + origin


def spell(move: int) -> str:
    return "".join(f"{'abcdefghi'[at % FILES]}{at // FILES + 1}" for at in divmod(move, SQUARES))


def peer_result(game: Game) -> int:
    """Return pyffish's ruling: 1 if Red wins, -1 if Black does, or 0."""
    over, value = pyffish.is_optional_game_end("xiangqi", game.start, list(map(spell, game.moves)))
    assert over
    result = (value > 0) - (value < 0)
    return result if game.red_to_move else -result


def reached_by(game: Game) -> set[int]:
    return {move % SQUARES for move in game.reachable_moves()}


def attacked_squares(game: Game) -> set[int]:
    """Return the squares that the side which has just moved could reach, if it moved again."""
    if game.in_check:
        return set()
    return reached_by(Game(fen_of(game.squares, not game.red_to_move)))


def repetition_from(fen: str, random: Random, kind: str) -> Game | None:
    """Let each side play a move and take it back, three times, if some moves allow that."""
    firsts = Game(fen).legal_moves()
    for first in random.sample(firsts, len(firsts)):
        game = Game(fen, [first])
        attacked = attacked_squares(game) if kind != "any" else range(SQUARES)
        replies = [move for move in game.legal_moves() if move // SQUARES in attacked]
        for reply in random.sample(replies, len(replies)):
            cycle = [first, reply, reverse(first), reverse(reply)]
            with suppress(InputError):
                if kind != "any" and reply % SQUARES not in attacked_squares(Game(fen, cycle[:3])):
                    continue
                if kind == "escape" and reply % SQUARES in reached_by(Game(fen, cycle[:2])):
                    continue
                if (game := Game(fen, cycle * 3, NO_LIMIT)).quiet_plies >= 12:
                    return game
    return None


def generated(count: int, seed: int) -> Iterator[Game]:
    random = Random(seed)
    while count:
        start = random_start(random.choice(["endgame", "middlegame"]), random, NO_LIMIT, held_out=False)
        if game := repetition_from(start.fen, random, KINDS[count % len(KINDS)]):
            count -= 1
            yield game


def peer_tests(source_of_tests: str) -> Iterator[Game]:
    """Yield the repetitions in Fairy-Stockfish's test.py, continued, as we rule later than it does."""
    for fen, source in re.findall(
        r'_check_optional_game_end\("xiangqi", "(.+?)", (.+\]), True', source_of_tests
    ):
        game = Game(fen.replace("[]", ""))
        for times, moves in re.findall(r"(?:(\d) \* )?(\[.+?\])", source):
            for text in ast.literal_eval(moves) * int(times or 1):
                game.force({spell(move): move for move in game.legal_moves()}[text])
        yield continued(game)


def continued(game: Game) -> Game:
    """Repeat the moves since the position last occurred, three times."""
    began = max(ply for ply in range(game.ply) if Game(game.start, game.moves[:ply]).hash == game.hash)
    return Game(game.start, game.moves + game.moves[began:] * 3)


def is_protected(game: Game, origin: int, target: int) -> bool:
    """Whether a capture could be answered, and is not a horse's or a cannon's on a chariot."""
    attacker, victim = kind_of(game.squares[origin]), kind_of(game.squares[target])
    if victim == CHARIOT and attacker in (HORSE, CANNON):
        return False
    if (capture := origin * SQUARES + target) not in game.legal_moves():
        return False
    return any(move % SQUARES == target for move in Game(game.fen, [capture]).legal_moves())


def attacks_one_piece_anew(game: Game, red: bool, *, unprotected: bool) -> bool:
    """Whether every move of a side makes a new attack on the same piece."""
    victims = {square for square, piece in enumerate(Game(game.start).squares) if piece}
    for ply, move in enumerate(game.moves):
        before, after = Game(game.start, game.moves[:ply]), Game(game.start, game.moves[: ply + 1])
        origin, destination = divmod(move, SQUARES)
        if before.red_to_move != red:
            victims = {destination if square == origin else square for square in victims}
        elif not after.in_check:
            old = {divmod(each, SQUARES) for each in before.reachable_moves()}
            again = Game(fen_of(after.squares, red))
            victims = {
                to
                for at, to in (divmod(each, SQUARES) for each in again.reachable_moves())
                if to in victims
                and (origin if at == destination else at, to) not in old
                and not (unprotected and is_protected(again, at, to))
            }
    return bool(victims)


def explanation(game: Game, peer_source: str) -> str:
    red = peer_result(game) < 0
    if not game.result and not attacks_one_piece_anew(game, red, unprotected=False):
        return "an attack that only goes on is no chase (WXF diagram 106)"
    if not game.result and not attacks_one_piece_anew(game, red, unprotected=True):
        return (
            "a new attack on a protected piece is no chase (WXF diagrams 86 to 89), and the others only go on"
        )
    if game.result and re.search(rf"{re.escape(game.start)}.*#, sf.VALUE_MATE", peer_source):
        return "a pinned piece does not protect; pyffish's test also names a loss, in a comment"
    return "to be judged by hand"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repetitions", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--peer-tests", type=Path, help="test.py of a clone of Fairy-Stockfish")
    args = parser.parse_args()
    sets = {"generated": list(generated(args.repetitions, args.seed))}
    if source := args.peer_tests.read_text() if args.peer_tests else "":
        sets["pyffish's tests"] = list(peer_tests(source))
    differences = []
    print("| Repetitions | Count | Chases | Checks | Draws | Same ruling |\n|---|---|---|---|---|---|")
    for name, games in sets.items():
        endings = Counter(game.ending for game in games)
        different = [game for game in games if game.result != peer_result(game)]
        counts = (endings[ending] for ending in ("perpetual_chase", "perpetual_check", "repetition"))
        print(f"| {name}", len(games), *counts, f"{len(games) - len(different)} |", sep=" | ")
        differences += different
    for game in differences:
        moves = " ".join(map(iccs, game.moves[:4]))
        rulings = f"ours {game.result}, pyffish {peer_result(game)}"
        print(f"- `{game.start}`, {moves}: {rulings}; {explanation(game, source)}")


if __name__ == "__main__":
    main()
