"""The native alpha-beta search and its network, and the ratings against fixed opponents."""

from random import Random

import numpy as np
import pytest

from fctui.xiangqi._native import MATE, AlphaBeta, Nnue, learn, use_simd
from fctui.xiangqi.alpha_beta import AlphaBetaAgent, Weights, values_of
from fctui.xiangqi.game.notation import read_move
from fctui.xiangqi.game.rules import Game, iccs
from fctui.xiangqi.matches.rating import OPPONENTS, FixedPlayer, estimate_elo, rate
from fctui.xiangqi.matches.uci_client import CHASE_MOVES, CHASE_START
from fctui.xiangqi.nnue.learner import initial_weights
from fctui.xiangqi.nnue.self_play import play_itself, td_targets
from fctui.xiangqi.nnue_settings import NnueSettings
from tests.xiangqi.tiny import played

WEIGHTS = initial_weights(NnueSettings(width=32))
NETWORK, INDIFFERENT = Nnue(WEIGHTS), Nnue(Weights(16).array)
MATE_IN_TWO = "4k4/9/9/9/9/9/9/9/R8/1R1K5 w"


def search(game, network=INDIFFERENT, **limits):
    return AlphaBeta(network, 1 << 16).run(game, **limits)


def test_a_mate_is_found_with_its_line():
    [(score, line)] = search(Game(MATE_IN_TWO), depth=8).lines
    assert score == MATE - 3
    assert (len(line), Game(MATE_IN_TWO, line).result) == (3, 1)


def test_limits_are_kept_and_each_line_has_its_own_move():
    assert search(Game(), NETWORK, nodes=777).nodes == 777
    found = search(Game(), NETWORK, depth=3, lines=4)
    scores = [score for score, _ in found.lines]
    assert (found.depth, scores) == (3, sorted(scores, reverse=True))
    assert len({line[0] for _, line in found.lines}) == 4
    with pytest.raises(ValueError, match="no legal move"):
        search(Game(), moves=[1])


def test_the_search_knows_that_a_perpetual_chase_or_check_loses():
    chased = played(CHASE_START, " ".join(CHASE_MOVES[:3]))
    [(score, line)] = search(chased, depth=2).lines
    assert (score > 10_000, iccs(line[0])) == (True, "b6a6")
    chased.chase_loses = False
    assert search(chased, depth=2).lines[0][0] == 0
    checked = played("4k4/R8/9/9/9/9/9/9/9/3K5 w", "a8a9 e9e8 a9a8")
    assert search(checked, depth=1, moves=[read_move(checked, "e8e9")]).lines[0][0] > 10_000


def test_targets_follow_the_line_back_from_the_result_but_not_through_a_random_move():
    assert td_targets([0.5, 0, 0], [True] * 3, 1) == pytest.approx([0.1 + 0.512, -0.64, 0.8])
    assert td_targets([0, 0.5, 0], [True, False, True], 1) == pytest.approx([-0.4, 0.5, 0.8])
    assert td_targets([0.25], [True], None) == [0.25]


def test_the_quantised_network_has_what_was_learnt_with_and_without_vector_instructions():
    def train():
        game = play_itself(NETWORK, 30, 16, 0)
        targets = np.linspace(-0.8, 0.8, 16, dtype=np.float32)
        state = np.stack([WEIGHTS, 0 * WEIGHTS, 0 * WEIGHTS, WEIGHTS])
        batches = np.tile(np.arange(0, 32, 2, dtype=np.int32), (300, 1))
        rates = {"learning_rate": 0.01, "weight_decay": 0, "average_rate": 0.1}
        learn(state, game.boards, targets, batches, updates_before=0, **rates)
        scores = [Nnue(state[-1]).evaluate(game.record.game(ply)) for ply in range(16)]
        assert values_of(scores) == pytest.approx(targets, abs=0.1)
        return state.tobytes(), search(Game(), Nnue(state[-1]), nodes=2000).lines

    use_simd(False)
    try:
        portable = train()
    finally:
        use_simd(True)
    assert train() == portable


def test_a_temperature_varies_the_move_and_the_note_lists_it():
    notes = AlphaBetaAgent(NETWORK, "a", 1, lines=10, temperature=300).choose([Game()] * 20)
    assert len(set(notes["move"])) > 3
    assert all(note["move"] in note["top_moves"] for note in notes)


def test_the_elo_interval_covers_the_true_rating():
    random, opponents, covered = Random(0), [1000, 1400] * 30, 0
    for _ in range(200):
        results = [1 if random.random() < 1 / (1 + 10 ** ((elo - 1250) / 400)) else -1 for elo in opponents]
        low, _, high = estimate_elo(opponents, results)
        covered += low <= 1250 <= high
    assert 182 <= covered < 200


@pytest.mark.slow
def test_a_fixed_opponent_gets_its_own_rating_from_a_wrong_guess():
    low, high = rate(FixedPlayer(OPPONENTS[3], 99), ("full", 300), 24, 0).interval
    assert high - 600 < low < OPPONENTS[3].elo < high


def test_the_fixed_opponents_play_as_when_they_were_rated():
    """If the search has to change, measure them again with benchmarks.xiangqi.opponents."""
    game, player = Game(), FixedPlayer(OPPONENTS[8], 0)
    for _ in range(16):
        game.play(int(player.choose([game])["move"][0]))
    assert game.fen == "3akabnr/9/2n1b1c2/r2Cp3p/p1P3p2/4P4/P5c1P/2C3N2/9/RNBAKAB1R w - - 10 9"
