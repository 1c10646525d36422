import copy
import sys
from contextlib import closing

import numpy as np
import pytest
from msgspec.structs import replace

from fctui.xiangqi._native import Lookahead, action_moves
from fctui.xiangqi.game.notation import read_move
from fctui.xiangqi.game.pgn import read_pgn, write_pgn
from fctui.xiangqi.game.records import Record, plain_notes
from fctui.xiangqi.game.rules import Game
from fctui.xiangqi.matches.matches import play_match
from fctui.xiangqi.matches.uci_client import Engine
from tests.xiangqi.tiny import played

CHARIOT_AND_CANNON = "4k4/9/9/c8/9/9/9/1R7/9/3K5 w"
SIDEWAYS = "b2a2 a6b6 a2b2 b6a6"


def repeated(fen, cycle):
    return played(fen, f"{cycle} " * 3)


CASES = {
    "an unprotected piece": (CHARIOT_AND_CANNON, SIDEWAYS, -1),
    "by Black": ("4k4/9/1r7/9/9/9/C8/9/9/3K5 b", "b7a7 a3b3 a7b7 b3a3", 1),
    "the victim moves first": ("4k4/9/9/c8/9/9/9/R8/9/3K5 b", "a6b6 a2b2 b6a6 b2a2", -1),
    "a protected piece": ("4k4/9/9/c7r/9/9/9/1R7/9/3K5 w", SIDEWAYS, 0),
    "protected every other move": ("r3k4/9/9/c8/9/9/9/1R7/9/3K5 w", SIDEWAYS, 0),
    "a pinned protector": ("4k4/9/9/c3r4/9/9/9/1R7/9/3KR4 w", SIDEWAYS, -1),
    "a protected chariot by a cannon": ("4k4/9/9/r7r/PP7/9/9/1C7/9/3K5 w", SIDEWAYS, -1),
    "an offer to exchange": ("4k4/9/9/r8/9/9/9/1R7/9/3K5 w", SIDEWAYS, 0),
    "by a pawn": ("4k4/9/9/c8/1P7/9/9/9/9/3K5 w", "b5a5 a6b6 a5b5 b6a6", 0),
    "by the general": ("5k3/9/9/9/9/9/9/9/3K5/4c4 w", "d1e1 e0d0 e1d1 d0e0", 0),
    "a pawn across the river": ("4k4/9/9/9/9/p8/9/1R7/9/3K5 w", "b2a2 a4b4 a2b2 b4a4", -1),
    "two pieces in turn": ("4k4/9/9/cc7/9/9/9/1R7/9/3K5 w", "b2a2 e9e8 a2b2 e8e9", 0),
    "an attack that stands": ("4k4/9/9/c8/9/9/9/R8/9/3K5 w", "a2a3 a6a7 a3a2 a7a6", 0),
    "a pinned attacker": ("3r1k3/9/9/9/9/9/9/3R5/c8/3K5 w", "d2d1 a1a2 d1d2 a2a1", 0),
    "a chase and an idle move": ("4k4/9/1r7/9/9/9/R8/9/1C7/3K5 w", "a3b3 e9e8 b3a3 e8e9", 0),
    "by moving the cannons' screen": ("4k4/9/r8/9/1P7/9/9/9/CC7/3K5 w", "b5a5 a7b7 a5b5 b7a7", -1),
}


@pytest.mark.parametrize(("fen", "cycle", "result"), CASES.values(), ids=CASES)
def test_rulings(fen, cycle, result):
    game = repeated(fen, cycle)
    assert (game.ending, game.result) == ("perpetual_chase" if result else "repetition", result)


def test_the_search_sees_that_a_chase_loses():
    for chase_loses in (True, False):
        game = repeated(CHARIOT_AND_CANNON, SIDEWAYS)
        game.chase_loses, last = chase_loses, game.moves[-1]
        game.take_back()
        action = action_moves().index(90 * 90 - 1 - last)  # Black sees the board turned
        model = Lookahead([copy.deepcopy(game)], 1)
        _, actions, rewards = model.step(np.zeros(1, np.int32), np.array([action], np.int32))
        assert (actions.tolist(), rewards.tolist()) == ([[-1]], [chase_loses])


@pytest.mark.parametrize(
    ("stored", "conclusion"),
    [({}, "Black wins by perpetual chase"), ({"ending": "repetition", "result": 0}, "Drawn by repetition")],
)
def test_a_stored_chase_keeps_its_result(stored, conclusion, tmp_path):
    record = replace(Record.of(repeated(CHARIOT_AND_CANNON, SIDEWAYS)), **stored)
    (path := tmp_path / "a.pgn").write_text(write_pgn([record]), "utf-8")
    for each in (record.game(), record.up_to(record.length), read_pgn(path)):
        assert each.conclusion == conclusion


class Chaser:
    name = "a chaser"

    def choose(self, games):
        return plain_notes([read_move(game, SIDEWAYS.split()[game.ply % 4]) for game in games])


FLEEING_ENGINE = """#!{python}
import sys
for line in sys.stdin:
    if line.startswith("position"):
        move = {{"a2": "a6b6", "b2": "b6a6"}}.get(line.strip()[-2:], "e0f0")
    elif line.startswith("go"):
        print("info depth 1 score {score}", "bestmove " + move, sep="\\n", flush=True)
    else:
        print({{"uci": "uciok", "isready": "readyok"}}.get(line.strip(), ""), flush=True)
"""


@pytest.mark.parametrize(("score", "result"), [("mate 1", -1), ("cp 0", 0), ("mate -1", 0)])
def test_a_chase_loses_only_against_an_engine_that_knows_the_rule(score, result, tmp_path):
    (path := tmp_path / "engine").write_text(FLEEING_ENGINE.format(python=sys.executable, score=score))
    path.chmod(0o755)
    with closing(Engine(str(path), 1)) as engine:
        match = play_match(Chaser(), engine, [(Game(CHARIOT_AND_CANNON), True)], 1)
    assert (match.results, match.records[0].game().result) == ([result], result)
