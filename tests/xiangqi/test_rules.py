import copy
from random import Random

import pytest

from benchmarks.xiangqi.rules import PERFT, compare_random_games
from fctui.core.base.errors import InputError
from fctui.xiangqi.descriptor import TRAINER
from fctui.xiangqi.game.rules import START, Game
from fctui.xiangqi.game.starts import is_held_out, next_level, random_start
from fctui.xiangqi.settings import LEVELS, Settings
from tests.xiangqi.tiny import played


@pytest.mark.slow
@pytest.mark.parametrize(("fen", "counts"), PERFT.items())
def test_perft_to_depth_five(fen, counts):
    assert tuple(Game(fen).count_positions(depth) for depth in range(1, 6)) == counts


@pytest.mark.slow
def test_legal_moves_agree_with_fairy_stockfish(stockfish):
    positions, disputed = compare_random_games(stockfish, 4)
    assert positions > 500
    assert disputed == []


def test_the_perft_command(fctui):
    assert fctui("xiangqi", "perft", "--depth", 3).out == "79666\n"
    assert "10 ranks" in fctui("xiangqi", "perft", "--fen", "9/9", code=2).err
    assert "limit of 7" in fctui("xiangqi", "perft", "--depth", 30, code=2).err


MATE_IN_ONE = "4k4/R8/9/9/9/9/9/9/9/1R1K5 w"
SHUFFLE = "b0c2 b9c7 c2b0 c7b9 "


@pytest.mark.parametrize(
    ("fen", "moves", "ending", "result"),
    [
        (MATE_IN_ONE, "b0b9", "checkmate", 1),
        ("1r1k5/9/9/9/9/9/9/9/r8/4K4 b", "b9b0", "checkmate", -1),
        ("3k5/9/9/9/9/9/9/9/9/R3K4 w", "a0a8", "stalemate", 1),
        ("3k5/9/9/9/9/9/9/9/4r4/4K4 w", "e0e1", "no_attackers", 0),
        (START, SHUFFLE * 3, "repetition", 0),
        ("4k4/9/9/9/9/P8/9/9/9/3K5 w - - 119 80", "a4a5", "no_capture", 0),
        ("4k4/9/9/9/9/9/9/9/9/R2K5 w", "a0a9 e9e8 a9a8 e8e9 a8a9 e9e8 a9a8", "perpetual_check", -1),
        ("r2k5/9/9/9/9/9/9/9/9/4K4 b", "a9a0 e0e1 a0a1 e1e0 a1a0 e0e1 a0a1", "perpetual_check", 1),
        ("4k4/9/9/c8/9/9/9/1R7/9/3K5 w", "b2a2 a6b6 a2b2 b6a6 " * 3, "perpetual_chase", -1),
    ],
)
def test_each_way_for_a_game_to_end(fen, moves, ending, result):
    game = played(fen, moves)
    assert (game.ending, game.result) == (ending, result)
    assert (ending in TRAINER.good_outcomes) == bool(result)
    with pytest.raises(InputError, match="the game is over"):
        game.play(0)


def test_checks_are_perpetual_only_once_a_position_of_their_run_comes_again():
    game = played("4k4/9/9/9/9/9/9/9/R8/3K5 w", "a1e1 e9f9 e1f1 f9e9 f1e1 e9f9")
    assert game.ending == ""  # a repetition, after only three checks
    game = played("5k3/9/9/9/9/9/9/9/9/R2K5 w", "a0a9 f9f8 a9a8 f8f7 a8a7 f7f8 a7f7")
    assert game.ending == ""  # four checks, each in a new position


def test_a_mate_overrides_the_ply_limit_and_the_capture_clock():
    assert played(MATE_IN_ONE, "b0b9", ply_limit=1).outcome() == ("checkmate", 1)
    assert played(MATE_IN_ONE, "b0b1", ply_limit=1).outcome() == ("ply_limit", 0)
    assert played(f"{MATE_IN_ONE} - - 119 1", "b0b9").ending == "checkmate"


def test_a_fen_is_read_in_both_spellings_and_written_in_one():
    assert Game("  rheakaehr/9/1c5c1/p1p1p1p1p/9/9/P1P1P1P1P/1C5C1/9/RHEAKAEHR r\n").fen == START
    assert played(START, "h2e2 h9g7 e2e6").fen.endswith("p1p1C1p1p/9/9/P1P1P1P1P/1C7/9/RNBAKABNR b - - 0 2")
    assert copy.deepcopy(played(START, SHUFFLE)).fen == START.replace("0 1", "4 3")


@pytest.mark.parametrize(
    ("fen", "why"),
    [
        ("", "10 ranks"),
        ("4k4/9/9/9/9/9/9/9/9/3K4", "rank 0 has 8 points"),
        ("4k4/9/9/9/9/9/9/9/9/3KQ4", "'Q' is no piece"),
        ("4k4/9/9/9/9/9/9/9/9/9", "Red has no general"),
        ("4k4/9/9/9/9/9/9/9/9/4K4", "generals face each other"),
        ("4k4/9/9/9/9/9/9/9/9/K8", "general cannot stand on a0"),
        ("4k4/9/9/9/2B6/9/9/9/9/3K5", "elephant cannot stand on c5"),
        ("4k4/p8/9/9/9/9/9/9/9/3K5", "Black's pawn cannot stand on a8"),
        ("4k4/9/9/9/9/9/9/9/9/RRRK5", "more chariots than the 2"),
        ("R3k4/9/9/9/9/9/9/9/9/3K5 w", "Black is in check, and Red is to move"),
        ("4k4/9/9/9/9/9/9/9/9/3K5 x", "w, r or b"),
        ("4k4/9/9/9/9/9/9/9/9/3K5 w - - many", "plies since a capture"),
    ],
)
def test_an_impossible_position_says_why(fen, why):
    with pytest.raises(InputError, match=why):
        Game(fen)


@pytest.mark.parametrize(
    ("fen", "move", "why"),
    [
        (START, "e4e5", "no piece on e4"),
        (START, "h7e7", "Red is to move"),
        (START, "a0b0", "own horse is on b0"),
        (START, "b0d1", "where no piece may stand"),
        (START, "h2h7", "jumps exactly one piece"),
        (START, "e3d3", "once it is across the river"),
        ("4k4/9/9/9/9/9/9/9/9/R2K5 w", "d0e0", "generals would face"),
        ("3rk4/9/9/9/9/9/9/9/9/R2K5 w", "a0a1", "still be in check"),
        ("3rk4/9/9/9/9/9/9/9/3R5/3K5 w", "d1a1", "would be in check"),
    ],
)
def test_an_illegal_move_says_why(fen, move, why):
    with pytest.raises(InputError, match=why):
        played(fen, move)


@pytest.mark.parametrize("level", LEVELS[:-1])
def test_matches_start_where_training_never_does(level):
    random = Random(0)
    for held_out in (False, True):
        games = [random_start(level, random, 50, held_out=held_out) for _ in range(40)]
        assert {(is_held_out(game), game.ending) for game in games} == {(held_out, "")}
        assert {game.red_to_move for game in games} == {True, False}


def test_growing_starts_go_from_mates_to_full_games():
    def levels(timesteps):
        return [next_level(Settings(growth_steps=900), timesteps, Random(seed)) for seed in range(200)]

    assert set(levels(0)) == {"mating"}
    assert set(levels(450)) == {"mating", "endgame", "middlegame"}
    assert 130 < levels(900).count("full") < 180
