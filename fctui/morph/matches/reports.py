"""Evaluating a checkpoint and playing matches, with the results as JSON values."""

import os
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from statistics import fmean

import numpy as np

from fctui.core.base.confidence import Z_95, wilson_interval
from fctui.core.base.errors import InputError
from fctui.core.trainers.settings import Values
from fctui.morph.checkpoints.format import Checkpoint
from fctui.morph.locate import agent_of
from fctui.morph.matches.games import Result, Tally
from fctui.morph.matches.setup import Pick, game_runner_for, options_of, set_up_game
from fctui.morph.world.specs import Array

MAX_PLAYERS = 64
_ELO = 400 / np.log(10)


def evaluate(target: Path, episodes: int, values: Values) -> Values:
    """Let a checkpoint's agents play each other, each from its own side."""
    options = options_of(values)
    game_runner, agents, title = set_up_game(options.picks or [Pick(str(target))], options)
    results = game_runner.play(agents, episodes)
    winners = Counter(result.winner for result in results)
    seats: list[Values] = [
        {
            "body": agent.creature.name,
            "win_rate": winners[seat] / episodes,
            "win_rate_interval": wilson_interval(winners[seat], episodes),
            "mean_max_pos": round(100 * fmean(result.furthest[seat] for result in results)),
            "dense_return": fmean(result.dense[seat] for result in results),
            "sparse_return": fmean(result.sparse[seat] for result in results),
        }
        for seat, agent in enumerate(agents)
    ]
    success = 1 - winners[None] / episodes
    wins = ", ".join(f"agent {seat} wins {entry['win_rate']:.0%}" for seat, entry in enumerate(seats))
    return {
        "checkpoint": title,
        "task": game_runner.scene.task,
        "physics": game_runner.scene.physics,
        "episodes": episodes,
        "success_rate": success,
        "mean_steps": fmean(result.steps for result in results),
        "agents": seats,
        "endings": _endings(results),
        "summary": f"{wins if len(agents) == 2 else f'{success:.0%} goals'} in {episodes} games",
    }


def match(checkpoints: Sequence[Path], games: int, values: Values) -> Values:
    """Let every pair of players play `games`, half from each side, and rate them."""
    options = options_of(values)
    picks = options.picks or [Pick(str(path)) for path in checkpoints]
    if not 2 <= len(picks) <= MAX_PLAYERS:
        raise InputError(f"a match takes from 2 to {MAX_PLAYERS} players, not {len(picks)}")
    opened = [pick.open() for pick in picks]
    # Where the seats have different roles, a checkpoint sends its own agent for each.
    by_role = (options.task or opened[0].card.scene.task) == "you-shall-not-pass"
    teams = [
        [agent_of(checkpoint, pick.index, seat if by_role else None) for seat in (0, 1)]
        for pick, checkpoint in zip(picks, opened, strict=True)
    ]
    participants = [
        (checkpoint, agent) for checkpoint, team in zip(opened, teams, strict=True) for agent in team
    ]
    game_runner, names = game_runner_for(participants, options), _names(picks, opened)

    points, totals, pairings = np.zeros((len(picks),) * 2), np.zeros((len(picks), 3), int), []
    for first, second in combinations(range(len(picks)), 2):
        results = game_runner.duel(teams[first], teams[second], games, tally := Tally())
        points[first, second], points[second, first] = games * tally.score, games * (1 - tally.score)
        totals[first] += tally.wins, tally.draws, tally.losses
        totals[second] += tally.losses, tally.draws, tally.wins
        pairings.append(
            {"a": names[first], "b": names[second], **_shares(tally), "endings": _endings(results)}
        )

    table: list[Values] = [
        {"name": name, "body": team[0].creature.name, "rating": round(rating), "margin": round(margin)}
        | dict(zip(("wins", "draws", "losses"), total, strict=True))
        for name, team, rating, margin, total in zip(
            names, teams, *elo_ratings(points), totals.tolist(), strict=True
        )
    ]
    table.sort(key=lambda row: -row["rating"])
    if len(picks) == 2:
        only = pairings[0]
        low, high = only["win"]["interval"]
        summary = (
            f"{names[0]} v {names[1]}: won {only['win']['count']} ({low:.0%} to {high:.0%}),"
            f" drew {only['draw']['count']}, lost {only['loss']['count']}"
        )
    else:
        summary = ", ".join(f"{row['name']} {row['rating']:+}" for row in table)
    return {
        "task": game_runner.scene.task,
        "physics": game_runner.scene.physics,
        "games": games,
        "pairings": pairings,
        "table": table,
        "summary": summary,
    }


def elo_ratings(points: Array) -> tuple[Array, Array]:
    """Bradley-Terry ratings with a mean of 0, and their 95% margins. `points[i, j]` is what i took from j.

    Every pair gets one drawn game more, which keeps a perfect score's rating finite.
    """
    points = points + 0.5 * (1 - np.eye(len(points)))
    games, strengths = points + points.T, np.zeros(len(points))
    for _ in range(100):
        chances = 1 / (1 + np.exp(strengths - strengths[:, None]))
        variances = games * chances * (1 - chances)
        covariance = np.linalg.pinv(np.diag(variances.sum(axis=1)) - variances)
        strengths += (covariance @ (points - games * chances).sum(axis=1)).clip(-1, 1)
    return _ELO * (strengths - strengths.mean()), Z_95 * _ELO * np.sqrt(np.diag(covariance))


def _shares(tally: Tally) -> Values:
    counts = {"win": tally.wins, "draw": tally.draws, "loss": tally.losses}
    return {
        name: {"count": count, "rate": count / tally.games, "interval": wilson_interval(count, tally.games)}
        for name, count in counts.items()
    }


def _endings(results: Sequence[Result]) -> dict[str, int]:
    return dict(Counter(result.ending for result in results).most_common())


def _names(picks: Sequence[Pick], opened: Sequence[Checkpoint]) -> list[str]:
    """Name the players by their paths, without the common beginning."""
    paths = [
        Path(pick.path) if pick.which == "best" else checkpoint.path
        for pick, checkpoint in zip(picks, opened, strict=True)
    ]
    common = os.path.commonpath([path.absolute().parent for path in paths])
    names = [
        str(path.absolute().relative_to(common)).removesuffix(".safetensors")
        + ("" if pick.index is None else f":{pick.index}")
        for pick, path in zip(picks, paths, strict=True)
    ]
    return [f"{name} #{at + 1}" if names.count(name) > 1 else name for at, name in enumerate(names)]
