"""Evaluating a checkpoint of either trainer: a match against one opponent, or a rating."""

from collections.abc import Sequence
from pathlib import Path

from fctui.core.base.errors import InputError
from fctui.core.runs.folder import Run
from fctui.core.trainers.settings import Values
from fctui.xiangqi.agents import open_agent
from fctui.xiangqi.checkpoints import Checkpoint, checkpoint_of
from fctui.xiangqi.game.export import export_games
from fctui.xiangqi.game.rules import PLY_LIMIT
from fctui.xiangqi.game.starts import match_task
from fctui.xiangqi.matches.matches import Match, RandomMover, pairings, play_match
from fctui.xiangqi.matches.rating import rate
from fctui.xiangqi.matches.uci_client import engine_of
from fctui.xiangqi.resources import alpha_beta_threads

PARALLEL_GAMES = 256


def hold_match(
    checkpoint: Checkpoint, against: str | Path, games: int, options: Values
) -> tuple[Match, Values]:
    """Play against `fixed`, `random`, `untrained`, `engine` or a path. Returns the match with its report."""
    options = {"max_episode_steps": PLY_LIMIT} | options
    rival = checkpoint_of(against) if isinstance(against, Path) else None
    settings = checkpoint.settings(options)
    level, ply_limit = task = match_task(settings)
    with engine_of(settings) as engine:
        agent = open_agent(checkpoint, options)
        if against == "fixed":
            threads = alpha_beta_threads(settings.threads)
            rating = rate(agent, task, games, settings.seed, guess=checkpoint.card.elo, threads=threads)
            assert rating is not None
            played, opponent_name = rating.match, "the fixed opponents"
            verdict = {"elo": rating.elo, "elo_interval": list(rating.interval)}
            summary = f"{agent.name} has {rating} against {opponent_name}"
        else:
            opponent = (
                open_agent(rival or checkpoint, options, untrained=not rival)
                if rival or against == "untrained"
                else engine or RandomMover(settings.seed)
            )
            finished = play_match(
                agent, opponent, pairings(level, games, ply_limit, settings.seed), PARALLEL_GAMES
            )
            assert finished is not None
            played, opponent_name, verdict = finished, opponent.name, {}
            if rival and Run(rival.path.parent).exists:
                opponent_name = f"{rival.path.parent.name} ({opponent_name})"
            summary = f"{agent.name} scores {played} against {opponent_name}"
    mode, search = settings.mode, f"{settings.search}, {settings.num_simulations} simulations"
    if checkpoint.is_nnue:
        mode, search = "nnue", f"alpha-beta, {checkpoint.nnue_settings(options).nodes:,} nodes"
    return played, {
        "checkpoint": str(checkpoint.path),
        "timesteps": checkpoint.card.timesteps,
        "opponent": opponent_name,
        "mode": mode,
        "starts": level,
        "search": search,
        **played.report(),
        **verdict,
        "summary": summary,
    }


def evaluate(target: Path, episodes: int, options: Values) -> Values:
    """Play a match against the option `against`, by default the engine if one is given.

    Else it is a random mover, or the fixed opponents for an NNUE checkpoint, which always beats that one.
    """
    options, checkpoint = dict(options), checkpoint_of(target)
    usual = "fixed" if checkpoint.is_nnue else "random"
    against = options.pop("against", "engine" if options.get("uci_engine_path") else usual)
    pgn_file = options.pop("pgn", None)
    played, report = hold_match(checkpoint, against, episodes, options)
    if pgn_file:
        export_games(played.records, pgn_file)
    return report


def match(checkpoints: Sequence[Path], games: int, options: Values) -> Values:
    """Play two checkpoints against each other."""
    if len(checkpoints) != 2:
        raise InputError(f"a game of xiangqi takes two checkpoints, not {len(checkpoints)}")
    return hold_match(checkpoint_of(Path(checkpoints[0])), Path(checkpoints[1]), games, options)[1]
