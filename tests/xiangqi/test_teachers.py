import shutil
from dataclasses import replace
from itertools import islice
from random import Random

import pytest
import torch

from fctui.core.control.evaluation import match_of
from fctui.core.runs.folder import Run
from fctui.xiangqi._native import EDGE_KINDS, EDGE_WIDTH, BoardGraph, Lookahead
from fctui.xiangqi.game.encoding import ACTIONS, action_of, game_of
from fctui.xiangqi.game.notation import read_move
from fctui.xiangqi.game.records import recorded_game
from fctui.xiangqi.game.rules import SQUARES, Game
from fctui.xiangqi.game.starts import random_start
from fctui.xiangqi.mcts.agent import Agent, make_network
from fctui.xiangqi.mcts.device import Hardware
from fctui.xiangqi.mcts.distributed.rank import Rank
from fctui.xiangqi.mcts.graph import move_logits, sum_at_squares
from fctui.xiangqi.mcts.teachers import teacher_of
from fctui.xiangqi.settings import PRESETS, Settings
from tests.xiangqi.tiny import TINY, TINY_NNUE, lines_of

GAMES = """
[Result "0-1"] 1. h2e2 h9g7 2. h0g2 i9h9 0-1
[Result "1-0"] 1. h2e2 h9h1 1-0
[Result "*"] 1. b0c2 *
[FEN "4k4/9/9/9/9/9/9/9/r8/3K5 b"] 1. ... a1a2 2. d0d1 a2a1 0-1
"""
STUDENT = (
    "xiangqi",
    "train",
    *TINY,
    "--model-type",
    "graph",
    "--eval-freq",
    "1G",
    "--n-evaluator-episode",
    2,
)


@pytest.fixture(autouse=True)
def one_thread():
    """On a busy machine, torch's threads mostly wait for each other."""
    torch.set_num_threads(1)


@pytest.fixture
def games(tmp_path):
    (path := tmp_path / "games.pgn").write_text(GAMES)
    return path


def test_every_legal_move_is_an_edge_and_a_blocked_one_is_not():
    random = Random(0)
    games = [Game(), *(random_start("middlegame", random, 99, held_out=False) for _ in range(40))]
    observations, actions, _ = Lookahead(games, 1).roots()
    network = make_network(Settings(model_type="graph", num_channels=8))
    logits = network.predict(network.represent(torch.tensor(observations)))[0].detach().numpy()
    assert all((row[legal[legal >= 0]] == 0).all() for row, legal in zip(logits, actions, strict=True))
    # Over two pieces, past a horse's leg, and from an empty square.
    assert (
        logits[0, [action_of(move, True) for move in (0 * 90 + 63, 1 * 90 + 12, 40 * 90 + 41)]] == -30
    ).all()


def test_the_graphs_gradients_are_those_of_its_sums_and_products():
    torch.manual_seed(0)
    occupied = torch.rand(3, SQUARES) < 0.3
    graph, shapes = (
        BoardGraph(occupied.numpy()),
        [(occupied.sum(), EDGE_KINDS * EDGE_WIDTH), (270, EDGE_WIDTH)],
    )
    (pieces, squares), (more_pieces, more_squares) = ([*map(torch.randn, shapes)] for _ in range(2))
    weights = torch.randn(3, ACTIONS)

    def loss(pieces, squares):
        logits = move_logits(graph, pieces, squares).double()
        return (logits * weights).sum() + (sum_at_squares(graph, pieces) * squares).double().sum()

    before = loss(pieces.requires_grad_(), squares.requires_grad_())
    before.backward()
    # It is linear in each input, so a whole step follows the gradient.
    for after, expected in (
        (loss(pieces + more_pieces, squares), pieces.grad * more_pieces),
        (loss(pieces, squares + more_squares), squares.grad * more_squares),
    ):
        assert (after - before).item() == pytest.approx(expected.sum().item(), abs=0.01)
    with pytest.raises(ValueError, match="does not fit"):
        graph.sum_at_squares(squares.detach().numpy())


@pytest.mark.parametrize(
    ("fen", "cycle", "plies"),
    [
        ("4k4/R8/9/9/9/9/9/9/9/3K5 w", "a8a9 e9e8 a9a8 e8e9", 6),
        ("4k4/9/9/c8/9/9/9/1R7/9/3K5 w", "b2a2 a6b6 a2b2 b6a6", 10),
    ],
    ids=["check", "chase"],
)
def test_a_root_has_no_move_that_loses_by_repeating(fen, cycle, plies):
    game, offered = Game(fen), []
    for text in (cycle.split() * 3)[: plies + 1]:
        move = read_move(game, text)
        offered.append(action_of(move, game.red_to_move) in Lookahead([game], 1).roots()[1])
        game.force(move)
    assert offered == [True] * plies + [False]
    game.take_back()
    settings = Settings(mode="muzero", num_channels=8)
    agent = Agent(make_network(settings), settings, Hardware(torch.device("cpu")), 0)
    assert agent.choose([game], moves=game.legal_moves())["move"] != move
    assert agent.choose([game], moves=[move])["move"] == move


def test_a_file_teaches_its_finished_legal_games_with_their_results(games):
    settings = Settings(teacher=str(games), discount_factor=0.5)
    taught = sorted(islice(teacher_of(settings, 0), 4), key=lambda game: game.record.length)
    assert [game.values.tolist() for game in taught[::2]] == [[0.25, -0.5, 1], [-0.125, 0.25, -0.5, 1]]
    for ply, move in zip(taught[0].plies(1), taught[0].best_moves, strict=True):
        game = game_of(ply["observation"])
        assert ply["actions"][ply["policy"].argmax()] == ply["played"] == action_of(move, game.red_to_move)
        assert (ply["actions"] >= 0).sum() == len(game.legal_moves())


def test_muzero_repeats_a_position_only_if_it_is_not_ahead():
    game = Game(moves=[1 * 90 + 20, 82 * 90 + 65, 20 * 90 + 1])
    assert game.repeating_moves() == [back := 65 * 90 + 82]
    settings = Settings(mode="muzero", num_channels=8, num_simulations=1)
    agent = Agent(make_network(settings), settings, Hardware(torch.device("cpu")), 0)
    for chance_of_a_win, is_avoided in ((0, False), (5, True)):
        agent.network.value[-1].bias.data[-1] = chance_of_a_win
        searched = agent.search_games([game], explore=False)[1]
        assert (searched.policy[searched.actions == action_of(back, False)] < 1e-6) == is_avoided


@pytest.mark.slow
def test_muzero_learns_a_teachers_moves_a_mate_as_a_value_and_an_illegal_move_as_a_loss(tmp_path):
    (path := tmp_path / "mate.pgn").write_text('[FEN "4k4/R8/9/9/9/9/9/9/8R/3K5 w"] 1. a8b8 e9f9 2. i1f1 1-0')
    values = PRESETS["muzero-student"].values | {"teacher": str(path), "batch_size": 8, "mirror": False}
    rank = Rank(replace(Settings(**values), learning_rate=0.01), Hardware(torch.device("cpu")))
    (record, *_), network = rank.take_taught_games(), rank.agent.network
    first, *_, last = (rank.update() for _ in range(60))
    assert last["policy_loss"] < first["policy_loss"] / 10
    assert last["ssl_loss"] < first["ssl_loss"] / 3
    observations, legal, _ = Lookahead([record.game(ply) for ply in range(3)], 1).roots()
    states = network.represent(torch.tensor(observations))
    logits = network.predict(states)[0].detach()
    played, listed = logits.argmax(1), torch.tensor(legal).long()
    assert played.tolist() == rank.buffer.plies["played"][:3].tolist()
    illegal = logits.scatter(1, torch.where(listed < 0, listed[:, :1], listed), -99).argmax(1)
    _, values, rewards = network.predict_with_reward(network.advance(states, played))
    assert network.rewards.mean(rewards).abs().max() < 0.3
    assert network.values.mean(values)[-1] < -0.7
    assert network.rewards.mean(network.predict_with_reward(network.advance(states, illegal))[2]).min() < -0.7


def test_an_illegal_move_ends_its_line_of_the_search_except_at_the_root():
    settings = Settings(mode="muzero", num_channels=8, illegal_moves_lose=True, max_num_considered_actions=1)
    agent = Agent(make_network(settings), settings, Hardware(torch.device("cpu")), 0)
    agent.network.reward[-1].bias.data[0] = 2  # it takes every move for illegal
    searched = agent.search_games([Game()], explore=False)[1]
    assert searched.action_values[0, searched.choices[0]] == pytest.approx(0.99 * 15 / 16)


@pytest.mark.slow
def test_self_play_follows_an_nnue_teacher_which_a_resume_no_longer_needs(fctui, runs_dir):
    fctui("train", "--trainer", "xiangqi-nnue", *TINY_NNUE, "--name", "teacher", "--total-timesteps", 100)
    recipe = (*STUDENT, "--teacher", "teacher", "--teacher-steps", 300, "--teacher-nodes", 5)
    for name in ("student", "again"):
        fctui(*recipe, "--name", name, "--max-episode-steps", 20, "--total-timesteps", 600)
    episodes, again = (lines_of(runs_dir / name / "episode_log.jsonl") for name in ("student", "again"))
    assert {(episode["timesteps"] <= 304, episode["level"]) for episode in episodes} == {
        (True, "full"),
        (False, "mating"),
    }
    assert [each["episode_length"] for each in episodes] == [each["episode_length"] for each in again]
    assert recorded_game(runs_dir / "student", episodes[0]["id"]).game().ending == episodes[0]["outcome"]

    assert match_of(Run(runs_dir / "student"), Run(runs_dir / "teacher")).trainer == "xiangqi"
    assert "against teacher (" in fctui("runs", "match", "student", "teacher", "--games=2").out

    shutil.rmtree(runs_dir / "teacher")
    fctui("xiangqi", "train", "--name", "student", "--total-timesteps", 640)
    assert Run(runs_dir / "student").status().timesteps >= 640
    assert "not from the xiangqi-nnue trainer" in fctui(*STUDENT, "--teacher", "student", code=2).err


@pytest.mark.slow
def test_a_small_file_ends_the_teaching_early(fctui, runs_dir, games):
    fctui(*STUDENT, "--name", "a", "--teacher", games, "--total-timesteps", 100)
    fctui(*STUDENT, "--name", "a", "--teacher-steps", 5000, "--total-timesteps", 120)
    assert Run(runs_dir / "a").config().settings["teacher_steps"] == 27
    assert "cannot read" in fctui(*STUDENT, "--name", "a", "--teacher", "typo.pgn", code=2).err
    shutil.copy(games, "more.pgn")
    assert "must be over the checkpoint's" in fctui("runs", "fork", "a", "teacher=more.pgn", code=2).err
    assert "resignation" in {episode["outcome"] for episode in lines_of(runs_dir / "a/episode_log.jsonl")}


@pytest.mark.parametrize(
    ("text", "cause"),
    [(None, "cannot read"), ("1. h2e2 *", "gives no results"), ("1. h2e2 h9h1 1-0", "game 1, move 1")],
)
def test_a_teacher_with_nothing_to_teach_is_refused(fctui, runs_dir, tmp_path, text, cause):
    if text:
        (tmp_path / "bad.pgn").write_text(text)
    assert cause in fctui(*STUDENT, "--name", "a", "--teacher", tmp_path / "bad.pgn", code=2).err
    assert not (runs_dir / "a").exists()


@pytest.mark.slow
def test_a_resume_is_given_its_moved_teacher_by_name(fctui, runs_dir):
    fctui("train", "--trainer", "xiangqi-nnue", *TINY_NNUE, "--name", "teacher", "--total-timesteps", 100)
    fctui(*STUDENT, "--name", "a", "--teacher", "teacher", "--teacher-nodes", 5, "--total-timesteps", 20)
    moved = runs_dir.rename(runs_dir.with_name("moved"))
    failure = fctui("--runs-dir", moved, "xiangqi", "train", "--name", "a", "--total-timesteps", "1M", code=1)
    assert "--teacher: cannot read" in failure.err
    fctui("--runs-dir", moved, "runs", "resume", "a", "teacher=teacher", "--total-timesteps", "1M")
    fctui("--runs-dir", moved, "runs", "stop", "a")
    assert Run(moved / "a").config().settings["teacher"] == str(moved / "teacher")
