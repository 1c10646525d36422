"""Settings for runs of a second or so, and ways to look at them."""

import json
import shlex

from fctui.xiangqi.game.notation import read_move
from fctui.xiangqi.game.rules import Game

TINY = shlex.split(
    "--threads 1 --no-cuda --no-tensorboard --num-channels 16 --num-simulations 4 --collector-env-num 16"
    " --n-episode 8 --batch-size 32 --replay-ratio 0.02 --starts mating --endgame-steps 12"
    " --replay-buffer-size 5000 --eval-freq 15 --n-evaluator-episode 10"
)
TINY_NNUE = shlex.split(
    "--threads 1 --no-tensorboard --width 16 --self-play-nodes 5 --nodes 20 --max-episode-steps 20"
    " --n-evaluator-episode 2"
)


def played(fen, moves, **limit):
    """Raises if the game ends before its last move."""
    game = Game(fen, **limit)
    for move in moves.split():
        game.play(read_move(game, move))
    return game


def lines_of(path):
    """Without one that is still being written."""
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def scalars_of(run, name):
    return [line[name] for line in lines_of(run / "metrics.jsonl") if name in line]
