"""The speed of the xiangqi search on one core: the tree alone, and the network's share of self-play.

The tree alone has 8 roots of 40 legal moves and 50 simulations. Each new node gets random logits for all
8100 actions, and making and freeing the trees is included. Rates are over CPU time.
"""

import argparse
import time
from itertools import cycle

import numpy as np

from fctui.cli.shared.output import print_table
from fctui.core.trainers.settings import build
from fctui.xiangqi.mcts.search import Nodes, search, search_options
from fctui.xiangqi.settings import PRESETS, Settings

ROOTS, LEGAL, ACTIONS, SIMULATIONS = 8, 40, 8100, 50


class NoNetwork:
    def __init__(self, random: np.random.Generator) -> None:
        def numbers(*shape: int) -> np.ndarray:
            return random.standard_normal((ROOTS, *shape), np.float32)

        self._answers = cycle(
            [Nodes(0 * numbers(), numbers() / 3, numbers(ACTIONS), None) for _ in range(13)]
        )
        actions = np.stack([random.choice(ACTIONS, LEGAL, replace=False) for _ in range(ROOTS)])
        self.roots = Nodes(0 * numbers(), numbers() / 3, numbers(LEGAL), actions.astype(np.int16))

    def step(self, parents: np.ndarray, actions: np.ndarray) -> Nodes:
        return next(self._answers)


def tree_rate(kind: str, seconds: float) -> float:
    model = NoNetwork(np.random.default_rng(0))
    settings = Settings(search=kind, num_simulations=SIMULATIONS, max_num_considered_actions=16)
    options, searches, began = search_options(settings, explore=True), 0, time.process_time()
    while (spent := time.process_time() - began) < seconds:
        search(model, model.roots, options, searches, width=settings.tree_width)
        searches += 1
    return searches * ROOTS * SIMULATIONS / spent


def self_play(preset: str, seconds: float) -> tuple[float, float]:
    """Plies a second, and the network's share of the time. The rest is tree, rules, starts and buffer."""
    from fctui.xiangqi.mcts.device import claim_hardware
    from fctui.xiangqi.mcts.distributed.rank import Rank

    settings = build(Settings, PRESETS[preset].values | {"threads": 1})
    rank, plies = Rank(settings, claim_hardware(settings)), 0
    while settings.model_type == "mlp" and rank.learner.updates < 30:  # so that the logits are not all equal
        rank.play_ply(settings.growth_steps)
        if rank.can_learn:
            rank.update()
    rank.agent.network_seconds, clock, began = 0.0, time.perf_counter(), time.process_time()
    while (spent := time.process_time() - began) < seconds:
        rank.play_ply(settings.growth_steps)
        plies += settings.collector_env_num
    return plies / spent, rank.agent.network_seconds / (time.perf_counter() - clock)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--presets", nargs="*", default=["quick", "muzero", "lightzero"])
    args = parser.parse_args()
    rows = [(kind, f"{tree_rate(kind, args.seconds):,.0f}") for kind in ("puct", "gumbel")]
    print_table([("Tree alone", "Simulations/s"), *rows])
    measured = {preset: self_play(preset, args.seconds) for preset in args.presets}
    shares = [(preset, f"{rate:,.1f}", f"{share:.1%}") for preset, (rate, share) in measured.items()]
    print_table([("Self-play", "Plies/s", "Network's share"), *shares])


if __name__ == "__main__":
    main()
