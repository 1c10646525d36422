"""MuZero or AlphaZero as a UCI engine."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING

from fctui.xiangqi.game.rules import Game, iccs
from fctui.xiangqi.uci_server import Limits, Option, UciEngine, send

if TYPE_CHECKING:
    from fctui.xiangqi.mcts.agent import Agent

MOST_SIMULATIONS = 16_384
LONGEST_SEARCH_SECONDS = 1.0
"""A search cannot be cut short, so this is also about how long a `stop` may have to wait."""


class MctsEngine(UciEngine):
    def __init__(self, agent: "Agent") -> None:
        self._agent = agent
        self._simulations = Option("Simulations", agent.settings.num_simulations, 1, MOST_SIMULATIONS)
        super().__init__(agent.name, [self._simulations])

    def search(self, game: Game, moves: list[int], limits: Limits) -> int:
        """With a time limit, search again with twice the simulations while time remains."""
        agent, began, seconds = self._agent, time.monotonic(), limits.seconds
        counts = [limits.nodes] if limits.nodes else []
        if limits.depth:  # as in `info depth`: each level doubles the simulations
            counts.append(1 << min(limits.depth - 1, 30))
        most = min(counts, default=self._simulations.value if seconds is None else MOST_SIMULATIONS)
        most = min(most, MOST_SIMULATIONS)
        simulations = most if seconds is None else min(most, 8)
        while True:
            agent.settings = replace(agent.settings, num_simulations=simulations)
            last_began = time.monotonic()
            note = agent.choose([game], moves=moves)[0]
            now, move = time.monotonic(), int(note["move"])
            send(
                f"info depth {simulations.bit_length()} nodes {simulations}"
                f" time {round(1000 * (now - began))} score cp {10 * int(note['value'])} pv {iccs(move)}"
            )
            simulations *= 2
            room = 0 if seconds is None else min(began + seconds - now, LONGEST_SEARCH_SECONDS)
            if self.stopping.is_set() or simulations > most or 2 * (now - last_began) >= room:
                return move
