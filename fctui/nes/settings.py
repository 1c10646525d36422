"""Every setting of the NES trainer, declared once."""

from dataclasses import dataclass

from fctui.core.trainers.descriptor import Preset
from fctui.core.trainers.resources import budget_setting
from fctui.core.trainers.settings import setting
from fctui.nes.actions import ACTION_SETS

OBSERVATION_TYPES = (
    "tiles",
    "tiles_place",
    "tiles_level",
    "screen",
    "ram",
    "gray",
    "rgb",
    "gray_ram",
    "rgb_ram",
)
PROFILES = ("smb", "smb3", "lost-levels", "sprout")
REWARD_PROFILES = ("progress", "smb_progress", "smb_dense", "none")
EMULATORS = ("auto", "native", "nes-py", "nes-py-aligned")
POLICY_PRESETS = (
    *("mlp", "mlp_large", "cnn", "baseline", "mario_large", "mario_dual", "mario_dual_large"),
    *("mario_large_lstm", "mario_dual_lstm", "impala_lstm"),
)
POLICIES = tuple(f"{kind}{memory}Policy" for memory in ("", "Lstm") for kind in ("Mlp", "Cnn", "MultiInput"))

# fmt: off


@dataclass(frozen=True, kw_only=True)
class EnvSettings:
    """The settings of the environment. These are also the keywords of `fctui/Nes-v0`."""

    rom: str | None = setting(
        None, "An iNES file, plain or in a zip or gz. Unset or sprout: the built-in game.", "Game",
        suffixes=(".nes", ".zip", ".nes.gz"))
    level: str | None = setting(
        None, "The level to play, such as 4-2, or several: 1-1,1-2 or 1-* or all. Unset: the first.", "Game")
    game: str | None = setting(
        None, "The game profile: a built-in one or a TOML file. Unset: found by the ROM's hash.", "Game",
        suggestions=PROFILES)

    observation_type: str = setting(
        "auto", "What the agent observes. auto: what the policy preset needs, else tiles, else screen"
        " (in Gymnasium, ram).",
        "Agent's view", change="fork", choices=("auto", *OBSERVATION_TYPES))
    resize: tuple[int, int] | None = setting(
        None, "Height and width of pixel observations. Unset: 84 84 in training, else the whole 240 256.",
        "Agent's view", change="fixed", at_least=1, at_most=256)
    frame_skip: int = setting(
        4, "Frames for which each action is held.", "Agent's view", change="fixed", at_least=1, at_most=240)
    frame_stack: int | None = setting(
        None, "Steps stacked in one observation. Unset: 4 for pixels, else 2. RAM is never stacked.",
        "Agent's view", change="fixed", at_least=1, at_most=32)
    blank_history: bool = setting(
        False, "Fill a new episode's stack with black frames, like SB3's VecFrameStack, not with its first.",
        "Agent's view")
    action_set: str = setting(
        "auto", "A named set, or a list such as RIGHT;A,RIGHT or platformer;DOWN. auto: the game profile's.",
        "Agent's view", change="fork", suggestions=("auto", *ACTION_SETS))
    repeat_action_probability: float = setting(
        0.0, "Sticky actions: the chance that a frame repeats the last frame's buttons. ALE uses 0.25.",
        "Agent's view", at_most=1)
    plugin: str | None = setting(
        None, "A Python file to run, with your own reward, observation, feature extractor or callback.",
        "Agent's view", flag_only=True)

    reward_profile: str = setting(
        "progress", "The reward function. progress: dx/10 - 0.05 a step, -5 for a death, +10 for a clear.",
        "Episodes", choices=REWARD_PROFILES)
    reward_weights: str | None = setting(
        None, "Weights of the reward's terms, as in death=2,time=0. The default weight is 1.", "Episodes")
    max_episode_steps: int = setting(
        3200, "Steps after which an episode is truncated. 0: no limit.", "Episodes", at_least=-1e15)
    stagnation_frames: int = setting(
        760, "Frames without progress that end an episode as stuck. 0: never.", "Episodes",
        at_least=-1e9, at_most=1e9)
    stagnation_progress: int = setting(
        1, "Pixels past the furthest x that count as progress.", "Episodes", at_most=1e6)
    stagnation_bonus_scale: float = setting(
        0.15, "Frames added to the stuck limit per pixel of the furthest x, up to double.", "Episodes",
        at_most=1e3)
    stagnation_idle_multiplier: float = setting(
        1.1, "An episode that scores but makes no progress ends after this multiple of the stuck limit.",
        "Episodes", at_most=1e3)
    stagnation_backtrack_penalty: float = setting(
        1.5, "Extra frames counted for each frame spent behind the furthest x.", "Episodes", at_most=1e3)
    disable_auto_start: bool = setting(
        False, "Begin each episode at power-on, and leave the title screen to the agent.", "Episodes")
    auto_start_max_frames: int = setting(
        120, "Limit on frames of title screen. With no profile: the wait before START.", "Episodes",
        at_most=3600)
    auto_start_press_frames: int = setting(
        6, "Frames for which auto-start holds START, and then releases it; at least 1.", "Episodes",
        at_most=60)

    emulator: str = setting(
        "auto", "auto: the native core, or nes-py where only that can run the ROM.", "Machine",
        choices=EMULATORS)
    timing: str = setting(
        "auto", "The console's video timing. auto: pal for a European dump, else ntsc.", "Machine",
        change="fixed", choices=("auto", "ntsc", "pal"))
    threads: int | None = setting(
        None, "Threads for the emulator and for torch. Unset: the CPUs that this process may use.", "Machine",
        at_least=1, at_most=1024)
    vec_env: str = setting(
        "auto", "dummy steps the consoles on one thread. auto and subproc use --threads threads.", "Machine",
        choices=("auto", "dummy", "subproc"))


@dataclass(frozen=True, kw_only=True)
class Settings(EnvSettings):
    """The settings of a training run."""

    total_timesteps: int = setting(
        2_000_000, "Steps to train for in total, including resumes.", "Run", change="live", at_least=1)
    stop_at_clear_rate: float | None = setting(
        None, "Stop when this share (0 to 1) of 100 evaluation episodes clears.", "Run", at_most=1)
    guided: bool = setting(
        False, "Search for a route through each level that has none, and learn from it.", "Run",
        change="live")
    teachers: str | None = setting(
        None, "A campaign whose agents this run distils into one network, in place of PPO.", "Run",
        change="fork", names_run=True)
    seed: int = setting(
        0, "Seeds the network, the actions and the episodes' starts.", "Run", at_most=2**32 - 1)
    init_from: str | None = setting(
        None, "A checkpoint to start from: one of ours, or a zip saved by SB3.", "Run",
        change="fixed", suffixes=(".zip",))

    algo: str = setting(
        "ppo", "The learning algorithm. rppo is PPO with an LSTM.", "Learner",
        change="fixed", choices=("ppo", "a2c", "rppo"))
    num_envs: int | None = setting(
        None, "Parallel environments. Unset: the policy preset's.", "Learner", at_least=1, at_most=4096)
    n_steps: int | None = setting(
        None, "Steps per environment in one rollout. Unset: the policy preset's.", "Learner",
        at_least=1, at_most=1e6)
    batch_size: int | None = setting(
        None, "Steps in one minibatch; a2c takes the whole rollout. Unset: the policy preset's.", "Learner",
        at_least=2)
    n_epochs: int | None = setting(
        None, "Passes over each rollout; a2c makes one. Unset: the policy preset's.", "Learner",
        at_least=1, at_most=1e3)
    learning_rate: float | None = setting(
        None, "The optimiser's step size. Unset: the policy preset's.", "Learner", change="live", at_most=1)
    final_learning_rate: float | None = setting(
        None, "The learning rate after its decay. Unset: it stays constant.", "Learner",
        change="live", at_most=1)
    learning_rate_decay_steps: int = setting(
        1_000_000, "Steps over which the learning rate moves to its final value.", "Learner")
    entropy_coef: float = setting(
        0.01, "Weight of the entropy bonus.", "Learner", change="live", at_most=100)
    entropy_final_coef: float | None = setting(
        None, "The entropy weight after its decay. Unset: it stays constant.", "Learner",
        change="live", at_most=100)
    entropy_decay_steps: int = setting(
        0, "Steps over which the entropy weight moves to its final value.", "Learner")
    gamma: float = setting(
        0.97, "The discount factor.", "Learner", at_most=1)
    gae_lambda: float = setting(
        0.8, "GAE's lambda, which trades bias against variance in the advantage.", "Learner", at_most=1)
    clip_range: float = setting(
        0.2, "PPO's clipping range for the probability ratio.", "Learner",
        at_least=1e-4, at_most=10)
    vf_coef: float = setting(
        0.5, "Weight of the value loss.", "Learner", at_most=100)

    policy_preset: str = setting(
        "auto", "A network, with matching rollout sizes and learning rate. auto: mlp, or cnn for pixels.",
        "Network", change="fixed", choices=("auto", *POLICY_PRESETS))
    policy: str | None = setting(
        None, "An SB3 policy to use in place of the preset's.", "Network", change="fixed", choices=POLICIES)
    net_arch: str | None = setting(
        None, "Widths of the actor's and the critic's layers, as in 128,128. Unset: the preset's.", "Network",
        change="fixed")
    features_dim: int | None = setting(
        None, "Width of the dense layer after the convolutions. Unset: the preset's.", "Network",
        change="fixed", at_least=1, at_most=16384)
    lstm_size: int = setting(
        256, "Width of rppo's LSTMs.", "Network", change="fixed", at_least=1, at_most=4096)

    restart_share: float | None = setting(
        None, "Largest share of episodes that start just before a failure. Unset: 0.3, or 0 on nes-py.",
        "Exploration", change="live", at_most=0.95)
    varied_share: float | None = setting(
        None, "Share of level starts replaced by a respawn or a variant. Unset: 0.3 if guided or taught.",
        "Exploration", at_most=0.95)
    restart_points: str | None = setting(
        None, "A route (.play), a folder of them, or a search's folder, to guide the training.",
        "Exploration", suffixes=(".play",))
    exploration_epsilon: float = setting(
        0.0, "Share of steps played by random action sequences. If above 0, these also play when stuck.",
        "Exploration", change="live", at_most=1)
    exploration_final_epsilon: float | None = setting(
        None, "Epsilon after its decay. Unset: it stays constant.", "Exploration", change="live", at_most=1)
    exploration_decay_steps: int = setting(
        500_000, "Steps over which epsilon moves to its final value.", "Exploration")

    rnd: bool = setting(
        False, "Add a novelty bonus by random network distillation.", "Curiosity")
    rnd_scale: float = setting(
        0.2, "The bonus's standard deviation, relative to the mean reward per step.", "Curiosity",
        at_most=100)
    rnd_lr: float = setting(
        5e-5, "The predictor's learning rate.", "Curiosity", at_most=1)
    rnd_hidden_dim: int = setting(
        512, "Width of the target and the predictor.", "Curiosity", at_least=1, at_most=16384)
    rnd_disable_norm: bool = setting(
        False, "Do not divide the bonus by its standard deviation. It is still centred and clipped.",
        "Curiosity")
    rnd_clip_norm: float = setting(
        5.0, "Limit on the predictor's gradient norm. 0: none.", "Curiosity")
    rnd_device: str = setting(
        "auto", "RND's torch device. auto: the learner's.", "Curiosity")
    rnd_shared_encoder: bool = setting(
        False, "Feed RND the policy's features, not those of a random encoder.", "Curiosity")
    icm: bool = setting(
        False, "Add a curiosity bonus for what a forward model fails to predict.", "Curiosity")
    icm_eta: float = setting(
        0.2, "The bonus's standard deviation, relative to the mean reward per step.", "Curiosity",
        at_most=100)
    icm_beta: float = setting(
        0.2, "Weight of the forward loss; the inverse loss has the rest.", "Curiosity", at_most=1)
    icm_lr: float = setting(
        1e-3, "ICM's learning rate.", "Curiosity", at_most=1)
    icm_feature_dim: int = setting(
        128, "Width of ICM's features.", "Curiosity", at_least=1, at_most=16384)
    icm_hidden_dim: int = setting(
        128, "Width of ICM's two heads.", "Curiosity", at_least=1, at_most=16384)
    icm_device: str = setting(
        "auto", "ICM's torch device. auto: the learner's.", "Curiosity")

    checkpoint_freq: int = setting(
        200_000, "Steps between checkpoints. One is also saved every two minutes and at the end.",
        "Checkpoints")
    checkpoint_budget: int = budget_setting("Checkpoints")
    eval_interval: int | None = setting(
        None, "Steps between evaluations. 0: only at the end. Unset: 30 times what the last one took.",
        "Checkpoints")
    eval_episodes: int | None = setting(
        None, "Episodes of each evaluation. Unset: 32, or 6 on nes-py.", "Checkpoints",
        at_least=1, at_most=1e4)
    best_metric_key: str | None = setting(
        None, "Choose the best checkpoint by this metric of training episodes, not by evaluation.",
        "Checkpoints", suggestions=("mario_x", "score", "max_pos", "episode_reward"))
    best_metric_mode: str | None = setting(
        None, "How --best-metric-key is aggregated over a window of episodes. Unset: mean.", "Checkpoints",
        choices=("mean", "max"))
    best_window: int | None = setting(
        None, "Episodes in one window of --best-metric-key. Unset: 30.", "Checkpoints", at_least=1)
    best_min_improve: float | None = setting(
        None, "The margin by which a window must beat the best one. Unset: 1.", "Checkpoints")
    best_patience: int = setting(
        0, "Evaluations (or windows) with no improvement before the best weights are reloaded. 0: never.",
        "Checkpoints")
    best_checkpoint: str | None = setting(
        None, "Also save best_agent.zip here. A relative path is in the run's folder.", "Checkpoints",
        flag_only=True, output=True)

    episode_log: str | None = setting(
        None, "Also write episode_log.jsonl here. A relative path is in the run's folder.", "Logs",
        flag_only=True, output=True)
    tensorboard: bool = setting(
        True, "Write TensorBoard events beside metrics.jsonl.", "Logs")
    diagnostics_log_interval: int = setting(
        5000, "Steps between the diagnostics/* scalars. 0: none.", "Logs")
    diagnostics_recent_window: int = setting(
        256, "Steps averaged in diagnostics/mario_x_recent_mean.", "Logs", at_least=1, at_most=1e7)
    diagnostics_bucket_size: int = setting(
        32, "Width in pixels of the places counted in diagnostics/hotspot_*.", "Logs", at_least=1)

    device: str = setting(
        "auto", "cpu, cuda or cuda:N. auto: a GPU if there is one, for pixels only.", "Machine",
        suggestions=("auto", "cpu", "cuda"))


# fmt: on

PRESETS = {
    "demo": Preset(
        "Watch an agent learn the first level of Sprout, the built-in game", {"total_timesteps": 3_000_000}
    ),
    "tiles": Preset("The defaults: a small grid read from RAM, which learns in minutes on a CPU", {}),
    "pixels": Preset(
        "Small gray frames and an MLP, for a CPU",
        {
            "observation_type": "gray",
            "resize": (36, 36),
            "frame_stack": 2,
            "policy_preset": "mlp",
            "n_epochs": 2,
            "total_timesteps": 10_000_000,
        },
    ),
    "pixels-gpu": Preset(
        "84x84 gray frames, with batches that keep a GPU busy",
        {"observation_type": "gray", "num_envs": 128, "batch_size": 1024, "total_timesteps": 20_000_000},
    ),
}
