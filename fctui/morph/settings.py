"""Every setting of the morphology trainer, declared once. Where CompetEvo has a name for one, it is kept."""

from dataclasses import dataclass
from typing import get_args

from fctui.core.trainers.resources import budget_setting
from fctui.core.trainers.settings import setting
from fctui.morph.catalog import GAMES, Physics, Reward, View

SUFFIX = ".safetensors"
DEFAULT_DESIGN = "default"
FROZEN_DESIGNS = ("frozen_design_agent0", "frozen_design_agent1")
"""The setting of each seat."""
MULTI_AGENT, MULTI_EVO, SELF_PLAY = "multi-agent-runner", "multi-evo-agent-runner", "selfplay-agent-runner"

# fmt: off


@dataclass(frozen=True, kw_only=True)
class Settings:
    env_name: str = setting(
        "run-to-goal-ant-v0", "The task and its bodies; `fctui morph envs` lists them.", "Task",
        change="fixed", suggestions=tuple(GAMES))
    bodies: str | None = setting(
        None, "One or two bodies in place of the env's, such as dev-ant,spider. A body is ant, bug, spider or"
        " humanoid; dev- or evo- may go before an animal.", "Task", change="fixed")
    physics: str = setting(
        "fast", "faithful: RK4, five physics steps to an action. fast: Euler, two (humanoid: three).", "Task",
        choices=get_args(Physics))
    observation: str = setting(
        "relative", "relative: in the torso's frame, alike in all tasks. rival-legs: also the rival's tilt"
        " and nearest legs, and a clock. original: CompetEvo's.", "Task",
        change="fixed", choices=get_args(View))
    reward: str = setting(
        "shaped", "The dense reward. wrestling: shaped, but in a ring it pays for pushing and tilting."
        " standing: only for staying up, and no sparse reward.", "Task", choices=get_args(Reward))
    use_parse_reward: bool = setting(
        True, "In a race of two, crossing a goal line gives the sparse reward and ends the episode.", "Task")
    start_offset: float = setting(
        0.0, "In training, runners start up to this many metres to the side.", "Task", at_most=4)

    total_timesteps: int = setting(
        2_000_000, "Steps that each learning agent takes in all.", "Run", change="live", at_least=1)
    stop_at_success_rate: float | None = setting(
        None, "End once an evaluation gets this share: of goals alone, of wins against a frozen agent, or"
        " else of games with a winner.", "Run", change="live", at_most=1)
    init_from: str | None = setting(
        None, "Continue from this checkpoint, or CompetEvo .p file.", "Run", change="fixed",
        suffixes=(SUFFIX, ".p"))
    seed: int = setting(1, "The random seed.", "Run", change="fixed")
    threads: int | None = setting(
        None, "CPU threads. Unset: one for each core.", "Run", at_least=1, at_most=1024)
    device: str = setting(
        "auto", "Where the updates run: cpu, cuda or cuda:N. auto: a GPU, if minibatches are over 2047.",
        "Run", suggestions=("auto", "cpu", "cuda"))
    num_envs: int = setting(64, "Episodes played at once.", "Run", at_least=2, at_most=4096)
    save_model_interval: int = setting(
        25, "Epochs between checkpoints, which are also the past opponents.", "Run", change="live",
        at_least=1)
    checkpoint_budget: int = budget_setting("Run")
    eval_interval: int = setting(
        50, "Epochs between the matches that choose the best checkpoint.", "Run", change="live", at_least=1)
    eval_batch_size: int = setting(
        16_000, "The size of an evaluation: a game for each 500.", "Run", change="live", at_least=1,
        at_most=5_000_000)
    tensorboard: bool = setting(True, "Also write the curves for TensorBoard.", "Run")

    runner_type: str = setting(
        "auto", "Who learns against whom. auto: self-play for equal bodies and roles.", "Opponents",
        change="fixed", choices=("auto", MULTI_AGENT, MULTI_EVO, SELF_PLAY))
    frozen_agents: str | None = setting(
        None, "An agent that does not learn: 1=RUN, 1=FILE, 1=FILE:0 for that file's agent 0, or just 1.",
        "Opponents", change="fixed", suggestions=("0", "1"), names_run=True)
    use_opponent_sample: bool = setting(False, "Play against earlier checkpoints.", "Opponents")
    delta: float = setting(
        0.5, "Past opponents skip this share of epochs: 0 uses all, 1 the latest.", "Opponents",
        change="live", at_most=1)
    mirror_share: float = setting(
        0.5, "With past opponents, the share of self-play envs with the current policy on both sides.",
        "Opponents", at_most=1)
    untrained_share: float = setting(
        0.0, "This share of the past opponents is the run's first checkpoint, which hardly moves.",
        "Opponents", change="live", at_most=1)

    warmup_epochs: int = setting(
        0, "Epochs of learning to walk, with no contact between opponents.", "Curriculum", change="live")
    use_exploration_curriculum: bool = setting(
        True, "Move from the dense reward to the sparse one. Off: their sum.", "Curriculum", change="live")
    termination_epoch: int = setting(
        2000, "Epochs after the warm-up in which the dense share falls to 0.", "Curriculum", change="live",
        at_least=1)
    dense_floor: float = setting(
        0.85, "The dense share falls no lower than this.", "Curriculum", change="live", at_most=1)
    use_reward_scaling: bool = setting(
        True, "Divide rewards by the running deviation of the return.", "Curriculum", change="fixed")

    min_batch_size: int = setting(
        2048, "Steps that each learning agent takes in an epoch.", "PPO", at_least=2, at_most=2_000_000)
    mini_batch_size: int = setting(512, "Steps in a minibatch.", "PPO", change="live", at_least=2)
    num_optim_epoch: int = setting(
        3, "Passes over an epoch's steps.", "PPO", change="live", at_least=1, at_most=1000)
    gamma: float = setting(0.99, "The discount.", "PPO", change="live", at_most=1)
    tau: float = setting(0.9, "GAE's lambda.", "PPO", change="live", at_most=1)
    clip_epsilon: float = setting(0.2, "PPO's clip range.", "PPO", change="live", at_least=1e-6)
    policy_lr: float = setting(1e-3, "The policy's learning rate.", "PPO", change="live")
    value_lr: float = setting(1e-3, "The critic's learning rate.", "PPO", change="live")
    final_lr_share: float = setting(
        1.0, "The rates fall linearly to this share of themselves by the last step.", "PPO", change="live",
        at_most=1)
    policy_optimizer: str = setting(
        "Adam", "The policy's optimiser.", "PPO", change="fixed", choices=("Adam", "SGD"))
    value_optimizer: str = setting(
        "Adam", "The critic's optimiser.", "PPO", change="fixed", choices=("Adam", "SGD"))
    policy_momentum: float = setting(0.0, "The policy's momentum, for SGD.", "PPO", at_most=1)
    value_momentum: float = setting(0.0, "The critic's momentum, for SGD.", "PPO", at_most=1)
    policy_weightdecay: float = setting(0.0, "The policy's weight decay.", "PPO")
    value_weightdecay: float = setting(0.0, "The critic's weight decay.", "PPO")
    l2_reg: float = setting(0.0, "A penalty on a dev critic's squared weights.", "PPO")

    policy_net: str = setting(
        "64,64", "A fixed body's policy: the widths, after relu or sigmoid if it is not tanh.", "Networks",
        change="fixed")
    value_net: str = setting("64,64", "A fixed body's critic.", "Networks", change="fixed")
    symmetric_nets: bool = setting(
        False, "For fixed ants in a ring: the networks treat left and right alike, and learn faster.",
        "Networks", change="fixed")
    control_log_std: float = setting(
        -1.0, "The initial log std of the motors' noise.", "Networks", change="fixed", at_least=-20,
        at_most=5)
    final_log_std: float | None = setting(
        None, "If set, a cap on that log std moves linearly to this by the last step.", "Networks",
        change="live", at_least=-20, at_most=5)
    fix_control_std: bool = setting(False, "Do not learn that noise.", "Networks")

    design_lr: float | None = setting(
        1e-3, "The learning rate of a body's sizes or attributes. Unset: the policy's.", "Design",
        change="live")
    design_return: str = setting(
        "episode", "What a design learns from. episode: the whole undiscounted return. per-step: its mean,"
        " so a fall costs nothing. lambda: CompetEvo's, the first step's lambda-return.", "Design",
        choices=("episode", "per-step", "lambda"))
    design_warmup_epochs: int = setting(
        0, "Epochs in which only the controller learns, on the untrained designs.", "Design", change="live")
    frozen_design_agent0: str | None = setting(
        None, f"Agent 0 keeps one body: the typical design of this run or checkpoint, or `{DEFAULT_DESIGN}`.",
        "Design", change="fixed", suggestions=(DEFAULT_DESIGN,), names_run=True)
    frozen_design_agent1: str | None = setting(
        None, "The same for agent 1.", "Design", change="fixed", suggestions=(DEFAULT_DESIGN,),
        names_run=True)

    dev_control_net: str = setting("64,64", "A dev body's control network.", "Dev bodies", change="fixed")
    dev_design_net: str = setting("64,64", "Its network for sizes.", "Dev bodies", change="fixed")
    dev_value_net: str = setting("64,64", "A dev body's critic.", "Dev bodies", change="fixed")
    scale_log_std: float = setting(
        0.0, "The sizes' noise starts at a fifth of e to this power.", "Dev bodies", change="fixed",
        at_least=-20, at_most=5)
    equal_legs: bool = setting(
        False, "Learn five sizes that all legs share, which takes far fewer episodes.", "Dev bodies",
        change="fixed")
    use_entire_obs: bool = setting(
        False, "The control network sees the design.", "Dev bodies", change="fixed")

    evo_control_net: str = setting(
        "32/32", "Moves an evo body: the graph layers, a slash, and each joint's own layers.", "Evo bodies",
        change="fixed")
    evo_design_net: str = setting("32/32", "Chooses the limbs' attributes.", "Evo bodies", change="fixed")
    evo_skeleton_net: str = setting("32/32", "Adds and removes limbs.", "Evo bodies", change="fixed")
    evo_value_net: str = setting("32,32/64", "An evo body's critic.", "Evo bodies", change="fixed")
    attr_log_std: float = setting(
        -2.3, "The initial log std of the attributes' noise.", "Evo bodies", change="fixed", at_least=-20,
        at_most=5)
    fix_attr_std: bool = setting(False, "Do not learn that noise.", "Evo bodies")
    skel_transform_nsteps: int = setting(1, "Growth steps.", "Evo bodies", change="fixed", at_most=16)
    enable_remove: bool = setting(False, "A skeleton step may remove a limb.", "Evo bodies", change="fixed")
    min_body_depth: int = setting(
        1, "Limbs grow from this depth on; a hip's is 1.", "Evo bodies", change="fixed", at_least=1,
        at_most=16)
    max_body_depth: int = setting(
        4, "Every limb's depth stays under this.", "Evo bodies", change="fixed", at_least=3, at_most=16)
    min_nchild: int = setting(
        0, "A limb with fewer children grows none.", "Evo bodies", change="fixed", at_most=16)
    max_nchild: int = setting(3, "The most children of a limb.", "Evo bodies", change="fixed", at_most=16)
    robot_param_scale: float = setting(
        1.0, "How far the attribute step moves.", "Evo bodies", change="fixed", at_most=100)
    param_mapping: str = setting(
        "sin", "How attributes are kept in bounds.", "Evo bodies", change="fixed", choices=("sin", "clip"))
    attribute_lows: str = setting(
        "-0.5,-0.5,20,0.03,0", "The least reach in x and y, gear, radius and heel.", "Evo bodies",
        change="fixed")
    attribute_highs: str = setting("0.5,0.5,400,0.1,0.2", "The upper bounds.", "Evo bodies", change="fixed")
    min_height: float = setting(
        0.28, "A runner whose torso is lower has fallen.", "Evo bodies", change="fixed")
    max_height: float = setting(10.0, "A runner whose torso is higher is out.", "Evo bodies", change="fixed")
