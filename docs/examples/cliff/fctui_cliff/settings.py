"""Each field becomes a flag, a row of the launch form and a key of config files."""

from dataclasses import dataclass

from fctui.trainer import setting


@dataclass(frozen=True)
class Settings:
    total_timesteps: int = setting(200_000, "Steps in all.", "Run", change="live", at_least=1)
    seed: int = setting(0, "Seeds the wind and the exploration.", "Run")
    init_from: str | None = setting(
        None, "A checkpoint to go on from.", "Run", change="fixed", suffixes=(".table",)
    )
    tensorboard: bool = setting(False, "Also write the curves for TensorBoard.", "Run")
    wind: float = setting(0.05, "The chance of a gust in each step.", "Cliff", change="fixed", at_most=1)
    learning_rate: float = setting(0.1, "How far a step moves a value.", "Learner", change="live", at_most=1)
    epsilon: float = setting(0.05, "The share of random actions.", "Learner", change="live", at_most=1)
