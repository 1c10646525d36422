"""The xiangqi trainers' descriptors. They import neither NumPy nor torch."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from fctui.core.base.errors import InputError
from fctui.core.control.evaluation import outcome_counts
from fctui.core.runs.checkpoints import listed_without_stale_best
from fctui.core.trainers.descriptor import Command, Trainer, options
from fctui.core.trainers.lazy import lazy
from fctui.core.trainers.settings import Values, setting
from fctui.xiangqi.checkpoint_names import CHECKPOINTS
from fctui.xiangqi.nnue_settings import MAX_STRENGTH, NNUE, NnueSettings
from fctui.xiangqi.settings import PRESETS, Settings


@dataclass(frozen=True)
class _EvalOptions:
    against: str | None = setting(
        None,
        "fixed (for an Elo rating), random, untrained, engine, or another RUN."
        " Default: the engine if one is given, else random, or fixed for an NNUE run.",
        "",
        suggestions=("fixed", "random", "untrained", "engine"),
    )
    pgn: str | None = setting(None, "Also write the games to this file.", "", suffixes=(".pgn",))
    force: bool = setting(False, "Replace the file of --pgn if it exists.", "")


@dataclass(frozen=True)
class _PlayOptions:
    side: str | None = setting(None, "Your side. Default: the one to move.", "", choices=("red", "black"))
    fen: str | None = setting(None, "The position to start from.", "")
    pgn: str | None = setting(None, "Replay a game from this file; t takes over.", "", suffixes=(".pgn",))
    game: int = setting(1, "Which game of that file. Default: 1.", "", at_least=1)


@dataclass(frozen=True)
class _Strength:
    strength: int | None = setting(
        None,
        f"How well it plays, from 1 to {MAX_STRENGTH}. Default: 5.",
        "",
        at_least=1,
        at_most=MAX_STRENGTH,
    )


SEARCH_OPTIONS = options(
    Settings, "search", "num_simulations", "max_num_considered_actions", "seed", "cuda", "threads"
)
_MATCH_OPTIONS = options(
    Settings,
    "starts",
    "max_episode_steps",
    "endgame_steps",
    "uci_engine_path",
    "engine_depth",
    "engine_options",
)
_BOARD_OPTIONS = SEARCH_OPTIONS + options(Settings, "pieces")
_COMMANDS = {
    "eval": Command(
        options(_EvalOptions) + SEARCH_OPTIONS + _MATCH_OPTIONS, "fctui.xiangqi.commands:prepare_eval"
    ),
    "replay": Command(
        options(_PlayOptions, "pgn", "game") + _BOARD_OPTIONS, "fctui.xiangqi.commands:prepare_replay"
    ),
    "play": Command(options(_PlayOptions) + _BOARD_OPTIONS, "fctui.xiangqi.commands:prepare_play"),
}
NNUE_SEARCH_OPTIONS = options(NnueSettings, "nodes")
_NNUE_BOARD_OPTIONS = NNUE_SEARCH_OPTIONS + options(Settings, "seed", "pieces")
_NNUE_COMMANDS = {
    "eval": Command(
        options(_EvalOptions) + NNUE_SEARCH_OPTIONS + options(Settings, "seed", "threads") + _MATCH_OPTIONS,
        "fctui.xiangqi.commands:prepare_eval",
    ),
    "replay": Command(
        options(_PlayOptions, "pgn", "game") + _NNUE_BOARD_OPTIONS, "fctui.xiangqi.commands:prepare_replay"
    ),
    "play": Command(
        options(_PlayOptions) + options(_Strength) + _NNUE_BOARD_OPTIONS,
        "fctui.xiangqi.commands:prepare_nnue_play",
    ),
}


def _describe(result: Values) -> list[tuple[str, str]]:
    games = "{wins} won, {draws} drawn, {losses} lost"
    return [
        ("Checkpoint", "{checkpoint}, step {timesteps:,}".format(**result)),
        ("Played", "{games} games from {starts} starts; {mode}, {search}".format(**result)),
        ("Against", result["opponent"]),
        (
            "Score",
            "{:.1%} (95% interval {:.1%} to {:.1%})".format(result["score"], *result["score_interval"]),
        ),
        ("Elo", "{:+} ({:+} to {:+})".format(result["elo"], *result["elo_interval"])),
        ("As Red", games.format(**result["as_red"])),
        ("As Black", games.format(**result["as_black"])),
        ("Endings", outcome_counts(result["endings"], TRAINER.outcome_labels)),
    ]


def _recognises(trainer: str, path: Path) -> bool:
    from fctui.xiangqi.checkpoints import Checkpoint

    with suppress(InputError):
        return bool(Checkpoint.open(path, trainer))
    return False


TRAINER = Trainer(
    name="xiangqi",
    title="Xiangqi",
    command=("xiangqi", "train"),
    settings=Settings,
    presets=PRESETS,
    common_settings=("mode", "starts", "total_timesteps", "num_simulations", "teacher", "init_from"),
    prepare=lazy("fctui.xiangqi.run_checks:prepare_run"),
    read_config=lazy("fctui.xiangqi.compat.lightzero:read_lightzero_config"),
    axis="ply",
    bucket_size=10,
    success_label="decisive",
    outcome_labels={
        "repetition": "repetition",
        "no_capture": "no captures",
        "ply_limit": "move limit",
        "no_attackers": "too few pieces",
    },
    good_outcomes=("checkmate", "stalemate", "perpetual_check", "perpetual_chase", "resignation"),
    train="fctui.xiangqi.mcts.training:train",
    evaluate="fctui.xiangqi.evaluation:evaluate",
    match="fctui.xiangqi.evaluation:match",
    player="fctui.xiangqi.player.player:XiangqiPlayer",
    open_checkpoint="fctui.xiangqi.checkpoints:Checkpoint.open",
    commands=_COMMANDS,
    describe=_describe,
    scores={"score": "Score (%)", "elo": "Elo"},
    recognises=partial(_recognises, "xiangqi"),
    follower="fctui.xiangqi.mcts.distributed.worker_rank:follow",
    checkpoints=partial(listed_without_stale_best, CHECKPOINTS),
    needs=lazy("fctui.xiangqi.resources:estimate_needs"),
    goal="eval/elo",
    curves={
        "eval/elo": "Elo",
        "train/policy_loss": "Policy loss",
        "train/value_loss": "Value loss",
        "eval/score_vs_random": "Score against random",
        "eval/score_vs_engine": "Score against the engine",
        "train/reward_loss": "Reward loss",
    },
)

NNUE_TRAINER = replace(
    TRAINER,
    name=NNUE,
    title="Xiangqi NNUE",
    command=("train", "--trainer", NNUE),
    settings=NnueSettings,
    presets={},
    common_settings=("total_timesteps", "width", "self_play_nodes", "init_from"),
    prepare=lazy("fctui.xiangqi.run_checks:prepare_nnue_run"),
    read_config=lambda _: None,
    train="fctui.xiangqi.nnue.training:train",
    commands=_NNUE_COMMANDS,
    recognises=partial(_recognises, NNUE),
    follower="",
    needs=lazy("fctui.xiangqi.resources:estimate_nnue_needs"),
    curves={
        "eval/elo": "Elo",
        "train/value_loss": "Value loss",
        "rollout/ep_len_mean": "Plies per game",
        "eval/score_vs_best": "Score against the best",
    },
)
