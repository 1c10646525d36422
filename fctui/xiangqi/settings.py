"""Every setting of the xiangqi trainer, declared once. Where LightZero has a setting, it has that name."""

from dataclasses import dataclass

from fctui.core.trainers.descriptor import Preset
from fctui.core.trainers.resources import budget_setting
from fctui.core.trainers.settings import setting
from fctui.xiangqi.nnue_settings import NNUE

LEVELS = ("mating", "endgame", "middlegame", "full")
BATTLE_MODES = ("self_play_mode", "play_with_bot_mode", "eval_mode")
MAX_RANKS = 64

# fmt: off


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The defaults are the `quick` preset."""

    mode: str = setting(
        "alphazero", "The search's model. muzero: a learned one. alphazero: the real rules.", "Run",
        change="fixed", choices=("alphazero", "muzero"))
    total_timesteps: int = setting(
        2_000_000, "Plies to train on, including those of a --teacher.", "Run", change="live", at_least=1)
    seed: int = setting(0, "Seeds the weights, the starts and the search.", "Run", at_most=2**32 - 1)
    init_from: str | None = setting(
        None, "A checkpoint to continue from, with its settings and its count of plies.", "Run",
        change="fixed", suffixes=(".safetensors",))

    teacher: str | None = setting(
        None, f"Learn first from the games of this {NNUE} run, or of a PGN file.", "Teacher",
        suffixes=(".pgn", ".safetensors"), names_run=True)
    teacher_steps: int = setting(
        1_000_000, "Plies after which self-play takes over.", "Teacher", change="live", at_least=1)
    teacher_nodes: int = setting(
        800, "An NNUE teacher's nodes for each move.", "Teacher", at_least=1, at_most=100_000)

    starts: str = setting(
        "growing", "Where games begin. growing: mating, endgame, middlegame and full games in turn.", "Games",
        change="live", choices=("growing", *LEVELS))
    growth_steps: int = setting(
        300_000, "Plies after which growing starts have become full games.", "Games", change="live",
        at_least=1)
    max_episode_steps: int = setting(
        300, "Plies after which a game is drawn.", "Games", at_least=2, at_most=5000)
    endgame_steps: int = setting(
        60, "Plies after which a mating or endgame start is drawn.", "Games", at_least=2, at_most=5000)
    collector_env_num: int = setting(
        256, "Games played side by side, by each process.", "Games", at_least=1, at_most=65536)
    n_episode: int = setting(
        32, "Games to finish in a round, before its updates.", "Games", change="live", at_least=1)
    battle_mode: str = setting(
        "self_play_mode", "In the other two, Black's moves are the engine's, or random without one.", "Games",
        choices=BATTLE_MODES)
    prob_random_agent: float = setting(
        0.0, "The chance that a random move replaces the search's.", "Games", change="live", at_most=1)
    prob_expert_agent: float = setting(
        0.0, "The chance that the engine's move replaces the search's.", "Games", at_most=1)

    search: str = setting(
        "gumbel", "gumbel learns from few simulations; puct is AlphaZero's rule.", "Search",
        choices=("gumbel", "puct"))
    num_simulations: int = setting(
        16, "Simulations for each move.", "Search", change="live", at_least=1, at_most=100_000)
    max_num_considered_actions: int = setting(
        8, "Gumbel: the moves that the root compares.", "Search", change="live", at_least=1, at_most=128)
    tree_width: int = setting(
        32, "MuZero: the likeliest moves that get children below the root.", "Search", at_least=1, at_most=64)
    value_delta_max: float = setting(
        0.1, "The search scales values by their range, which counts as at least this.", "Search",
        at_least=1e-6, at_most=100)
    pb_c_init: float = setting(1.25, "PUCT: the weight of the prior.", "Search", at_most=1000)
    pb_c_base: float = setting(
        19652.0, "PUCT: the visits over which that weight grows.", "Search", at_least=1)
    root_dirichlet_alpha: float = setting(
        0.3, "PUCT: the concentration of the root's noise.", "Search", at_least=1e-3, at_most=1000)
    root_noise_weight: float = setting(0.25, "PUCT: that noise's share of the prior.", "Search", at_most=1)
    fixed_temperature_value: float = setting(
        0.25, "PUCT: moves are drawn in proportion to visits ^ (1 / this).", "Search", change="live",
        at_most=100)
    manual_temperature_decay: bool = setting(
        False, "PUCT: a temperature of 1 instead, 0.5 from update 50,000 and 0.25 from 75,000.", "Search")

    model_type: str = setting(
        "mlp", "conv: residual convolutions, for a GPU. mlp: dense layers. graph: messages between squares.",
        "Networks", change="fixed", choices=("mlp", "graph", "conv"))
    num_res_blocks: int = setting(
        1, "Residual blocks in each network.", "Networks", change="fixed", at_most=64)
    num_channels: int = setting(
        256, "The width of the residual blocks.", "Networks", change="fixed", at_least=4, at_most=2048)
    value_support_range: str = setting(
        "-1,2,1", "The value's bins: start, exclusive stop, step. These are loss, draw and win.", "Networks",
        change="fixed")
    reward_support_range: str = setting("-1,2,1", "The reward's bins.", "Networks", change="fixed")
    illegal_moves_lose: bool = setting(
        False, "MuZero: the model learns that an illegal move loses, and so its search finds mates.",
        "Networks", change="fixed")

    batch_size: int = setting(
        256, "Positions in an update, over all processes.", "Learning", at_least=2, at_most=1 << 20)
    update_per_collect: int | None = setting(
        None, "Updates in a round. Unset: by --replay-ratio.", "Learning", change="live", at_least=1)
    replay_ratio: float = setting(
        0.012, "Updates for each ply played.", "Learning", change="live", at_least=1e-9, at_most=1000)
    replay_buffer_size: int = setting(
        200_000, "Plies in each process's replay buffer.", "Learning", at_least=2, at_most=1e9)
    num_unroll_steps: int = setting(
        5, "MuZero: moves for which the learned model is unrolled.", "Learning", at_least=1, at_most=50)
    td_steps: int = setting(
        6, "The n of the n-step value target, in plies. 0: the position's own search.", "Learning",
        at_most=5000)
    use_root_value: bool = setting(
        True, "Bootstrap from the search's value, not the target network's.", "Learning")
    target_update_freq: int = setting(
        100, "Updates between copies to the target network.", "Learning", at_least=1)
    discount_factor: float = setting(
        0.99, "The discount per ply. Below 1, a quicker win is better.", "Learning", at_least=0.01, at_most=1)
    reanalyze_ratio: float = setting(
        0.0, "The share of a batch that is searched afresh.", "Learning", change="live", at_most=1)
    mirror: bool = setting(True, "Swap left and right in half of each batch.", "Learning")
    optim_type: str = setting(
        "AdamW", "The optimiser.", "Learning", change="fixed", choices=("Adam", "AdamW", "SGD"))
    learning_rate: float = setting(0.001, "The learning rate.", "Learning", change="live", at_most=1e6)
    final_learning_rate: float | None = setting(
        None, "The rate falls to this until self-play takes over, or else the run ends.", "Learning",
        change="live", at_most=1e6)
    piecewise_decay_lr_scheduler: bool = setting(
        False, "A tenth of the rate from update 25,000, and a hundredth from 50,000.", "Learning")
    weight_decay: float = setting(0.01, "The optimiser's weight decay.", "Learning", at_most=1)
    grad_clip_value: float = setting(
        2.0, "The cap on the gradient's norm.", "Learning", change="live", at_least=1e-9)
    policy_loss_weight: float = setting(1.0, "The weight of the policy's loss.", "Learning", change="live")
    value_loss_weight: float = setting(2.0, "The weight of the value's loss.", "Learning", change="live")
    reward_loss_weight: float = setting(
        1.0, "MuZero: the weight of the reward's loss.", "Learning", change="live")
    ssl_loss_weight: float = setting(
        0.0, "MuZero: the weight of a loss that keeps the model's states near the real ones.", "Learning",
        change="live")

    eval_freq: int = setting(2000, "Updates between evaluations.", "Evaluation", change="live", at_least=1)
    n_evaluator_episode: int = setting(
        100, "Games in each of an evaluation's two matches.", "Evaluation", change="live", at_least=2,
        at_most=100_000)
    evaluator_env_num: int = setting(
        256, "Evaluation games played side by side.", "Evaluation", at_least=1, at_most=65536)
    uci_engine_path: str | None = setting(
        None, "A UCI engine to run and evaluate against. Unset: a random mover.", "Evaluation",
        flag_only=True)
    engine_depth: int = setting(5, "The engine's search depth.", "Evaluation", at_least=1, at_most=20)
    engine_options: str | None = setting(
        None, "The engine's UCI options, as in Skill Level=-20,Threads=1.", "Evaluation", flag_only=True)
    stop_value: float = setting(
        2.0, "Stop at this mean result (-1 to 1) against that opponent.", "Evaluation", change="live",
        at_least=-1)

    cuda: bool = setting(True, "Use a GPU if there is one.", "Machine")
    gpu_num: int = setting(
        1, "Processes that learn together: one on each GPU, or on the CPU with --no-cuda.", "Machine",
        at_least=1, at_most=MAX_RANKS)
    mixed_precision: bool = setting(True, "On a GPU, compute in 16 bits.", "Machine")
    threads: int | None = setting(
        None, "CPU threads of each process. Unset: up to 4 for conv, else 1.", "Machine", at_least=1,
        at_most=256)
    checkpoint_seconds: float = setting(
        100.0, "Seconds between checkpoints.", "Machine", change="live", at_least=0.1, at_most=100)
    checkpoint_budget: int = budget_setting("Machine")
    pieces: str = setting(
        "chinese", "How replays draw the pieces.", "Machine", change="live", choices=("chinese", "latin"))
    tensorboard: bool = setting(True, "Also write the scalars for TensorBoard.", "Machine")

    @property
    def decay_steps(self) -> int:
        return self.teacher_steps if self.teacher else self.total_timesteps

    @property
    def may_use_gpu(self) -> bool:
        """The graph network's native layers need a CPU."""
        return self.cuda and self.model_type != "graph"


LIGHTZERO = {
    "mode": "muzero", "total_timesteps": 100_000_000, "starts": "full", "max_episode_steps": 500,
    "collector_env_num": 4, "n_episode": 128,
    "search": "puct", "num_simulations": 50, "value_delta_max": 0.01, "max_num_considered_actions": 4,
    "model_type": "conv", "num_res_blocks": 9, "num_channels": 128,
    "value_support_range": "-2,3,1", "reward_support_range": "-2,3,1",
    "batch_size": 128, "update_per_collect": 50, "replay_ratio": 0.25, "replay_buffer_size": 200_000,
    "num_unroll_steps": 5, "td_steps": 30, "use_root_value": False, "discount_factor": 1.0, "mirror": False,
    "optim_type": "Adam", "learning_rate": 3e-4, "weight_decay": 1e-4, "grad_clip_value": 0.5,
    "value_loss_weight": 0.25, "ssl_loss_weight": 0.0,
    "eval_freq": 200, "n_evaluator_episode": 10, "evaluator_env_num": 10,
}

STUDENT = {
    "starts": "full", "collector_env_num": 64, "n_episode": 16,
    "num_simulations": 64, "max_num_considered_actions": 12, "model_type": "graph", "num_channels": 32,
    "replay_buffer_size": 100_000, "td_steps": 0, "discount_factor": 1.0,
    "learning_rate": 0.004, "final_learning_rate": 1e-4, "value_loss_weight": 4.0,
    "eval_freq": 5000, "n_evaluator_episode": 20,
}

PRESETS = {
    "quick": Preset("AlphaZero mode and a small network, for 2 cores", {"mode": "alphazero"}),
    "muzero": Preset("MuZero on mating endgames, for 2 cores", {
        "mode": "muzero", "starts": "mating", "endgame_steps": 30, "num_channels": 192, "tree_width": 8,
        "num_unroll_steps": 3, "td_steps": 3, "discount_factor": 0.95, "ssl_loss_weight": 1.0,
        "replay_ratio": 0.006, "replay_buffer_size": 100_000, "learning_rate": 0.002,
        "eval_freq": 500, "n_evaluator_episode": 400, "total_timesteps": 1_000_000,
    }),
    "student": Preset("AlphaZero on full games, for 2 cores; give it a --teacher", {
        **STUDENT, "batch_size": 128, "replay_ratio": 0.02, "teacher_steps": 400_000,
        "total_timesteps": 425_000,
    }),
    "muzero-student": Preset("MuZero on full games, for 2 cores; give it a --teacher", {
        **STUDENT, "mode": "muzero", "tree_width": 12, "num_unroll_steps": 2, "ssl_loss_weight": 30.0,
        "illegal_moves_lose": True, "batch_size": 64, "replay_ratio": 0.016, "teacher_steps": 700_000,
        "total_timesteps": 725_000,
    }),
    "gpu": Preset("AlphaZero mode, 6 blocks of 64 channels and 2048 games at once", {
        "total_timesteps": 100_000_000, "growth_steps": 1_000_000, "collector_env_num": 2048,
        "n_episode": 128, "num_simulations": 32, "max_num_considered_actions": 16,
        "model_type": "conv", "num_res_blocks": 3, "num_channels": 64,
        "batch_size": 1024, "replay_ratio": 0.004, "replay_buffer_size": 1_000_000,
        "n_evaluator_episode": 200,
    }),
    "lightzero": Preset("LightZero's settings: MuZero, 9 blocks of 128 channels, 8 GPUs", {
        **LIGHTZERO, "gpu_num": 8,
    }),
}
