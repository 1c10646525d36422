"""Named settings. The defaults are already those of `quick`."""

from fctui.core.trainers.descriptor import Preset
from fctui.core.trainers.settings import Values

COMPETEVO: Values = {
    "physics": "faithful",
    "observation": "original",
    "reward": "original",
    "total_timesteps": 50_000_000,
    "num_envs": 128,
    "save_model_interval": 1,
    "eval_interval": 1,
    "eval_batch_size": 10_000,
    "dense_floor": 0,
    "use_reward_scaling": False,
    "min_batch_size": 50_000,
    "mini_batch_size": 2048,
    "num_optim_epoch": 10,
    "gamma": 0.995,
    "tau": 0.95,
    "policy_lr": 5e-5,
    "value_lr": 3e-4,
    "design_lr": None,
    "design_return": "lambda",
    "l2_reg": 1e-3,
    "policy_net": "128,128",
    "value_net": "512,256",
    "control_log_std": 0,
    "dev_control_net": "64,128,64",
    "dev_value_net": "64,64,64",
    **dict.fromkeys(("evo_control_net", "evo_design_net", "evo_skeleton_net"), "64,64,64/128,128"),
    "evo_value_net": "64,64,64/512,256",
}
"""The settings that most of CompetEvo's config files share."""

_STEADY: Values = {"num_envs": 128, "min_batch_size": 8192, "mini_batch_size": 1024, "final_lr_share": 0.2}
_RACE = _STEADY | {"env_name": "run-to-goal-ants-v0", "warmup_epochs": 60, "termination_epoch": 1000}
_SUMO = _STEADY | {"env_name": "robo-sumo-ants-v0", "termination_epoch": 1000, "tau": 0.95}
_VARIED_DESIGNS: Values = {"equal_legs": True, "scale_log_std": 0.8, "attr_log_std": -1, "design_lr": 2e-3}
"""A design has one sample to an episode. With less noise, its effect is lost in that of the controller."""
_SMALL_BATCHES: Values = {"num_envs": 96, "min_batch_size": 4096, "eval_interval": 1000}
_DEV_V_FIXED = _VARIED_DESIGNS | _SMALL_BATCHES | {"bodies": "dev-ant,ant"}
_WRESTLING = _SUMO | {"observation": "rival-legs", "reward": "wrestling", "termination_epoch": 300}
_SPIDER: Values = {"control_log_std": -1.6}
OF_SPECIES: dict[str, Values] = {
    "spider": _SPIDER
    | {"final_log_std": -1.8, "scale_log_std": -0.3, "design_return": "episode"}
    | {"total_timesteps": 3_500_000, "gamma": 0.99, "policy_lr": 1e-3}
}
"""What a species needs beside an ant's settings. A spider learns slowly, and often falls."""

PRESETS = {
    "quick": Preset("one ant learns to run", {"env_name": "run-to-goal-ant-v0"}),
    "quick-spider": Preset(
        "one spider learns to run",
        _STEADY
        | {"env_name": "run-to-goal-spider-v0", "total_timesteps": 3_000_000}
        | _SPIDER
        | {"num_envs": 64, "eval_interval": 20},
    ),
    "quick-race": Preset("two ants learn to get past each other", _RACE | {"total_timesteps": 4_000_000}),
    "quick-sumo": Preset(
        "an ant learns to wrestle its earlier checkpoints",
        _SUMO
        | {"total_timesteps": 10_000_000, "warmup_epochs": 15}
        | {"use_opponent_sample": True, "delta": 0.2, "mirror_share": 0.125, "untrained_share": 0.8}
        | {"policy_net": "128,128", "value_net": "128,128", "eval_interval": 300}
        | {"policy_lr": 6e-4, "final_lr_share": 0.05},
    ),
    "wrestler": Preset(
        "an ant learns to throw and push its earlier checkpoints, whose legs it sees",
        _SUMO
        | {"total_timesteps": 18_000_000, "warmup_epochs": 25, "eval_interval": 2000}
        | {"observation": "rival-legs", "symmetric_nets": True, "fix_control_std": True}
        | {"use_opponent_sample": True, "delta": 0, "mirror_share": 0.125, "untrained_share": 0.65}
        | {"policy_net": "128,128", "value_net": "128,128", "policy_lr": 8e-4, "final_lr_share": 0.05},
    ),
    "quick-dev": Preset(
        "an ant learns to run, and the sizes of its legs",
        {"bodies": "dev-ant", "total_timesteps": 1_500_000, "final_lr_share": 0.2},
    ),
    "quick-evo": Preset(
        "an ant learns to run, and which limbs to grow",
        {
            "env_name": "run-to-goal-evoant-v0",
            "total_timesteps": 1_000_000,
            "control_log_std": -1.3,
            "final_lr_share": 0.2,
        },
    ),
    "dev-v-fixed": Preset(
        "a dev ant and a fixed ant learn to race each other",
        _RACE
        | _DEV_V_FIXED
        | {"total_timesteps": 1_700_000, "warmup_epochs": 200, "dense_floor": 0.97, "final_log_std": -1.4}
        | {"policy_lr": 1.3e-3, "gamma": 0.995, "design_return": "per-step"},
    ),
    "dev-v-fixed-sumo": Preset(
        "a dev ant and a fixed ant learn to wrestle each other",
        _WRESTLING
        | _DEV_V_FIXED
        | {"total_timesteps": 3_500_000, "warmup_epochs": 90, "design_warmup_epochs": 90}
        | {"final_log_std": -1.3},
    ),
    "humanoid": Preset(
        "one humanoid learns to run",
        _STEADY
        | {"env_name": "run-to-goal-human-v0", "total_timesteps": 8_000_000}
        | {"policy_net": "128,128", "value_net": "128,128", "control_log_std": -1.6, "final_log_std": -2.2}
        | {"policy_lr": 4e-4, "tau": 0.95},
    ),
    "standing": Preset(
        "a sumo ant that only stays up, as a sparring partner",
        {"env_name": "robo-sumo-ants-v0", "reward": "standing", "total_timesteps": 500_000},
    ),
    "original": Preset(
        "CompetEvo's physics, observations, rewards and PPO; takes days",
        COMPETEVO
        | {"env_name": "run-to-goal-ants-v0", "runner_type": "multi-evo-agent-runner"}
        | {"use_opponent_sample": True, "termination_epoch": 1000},
    ),
}
