"""Compares what the reward pays for the agent's episodes and for a way that gets further."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import correlation, fmean

from fctui.core.base.text import long_number
from fctui.core.trainers.diagnosis_protocol import Cause, Fix
from fctui.nes.diagnosis.episodes import LoggedEpisode, Trace
from fctui.nes.env.game_setup import Game, set_up
from fctui.nes.settings import Settings

_LARGE_SHARE = 0.4
_FOLLOWS_PROGRESS = 0.3
"""The least correlation with the furthest position at which a plugin's reward counts as paying for it."""


def wrong_reward(
    game: Game[Settings], recent: list[LoggedEpisode], failed: Trace, further: Trace, axis: str
) -> Iterator[Cause]:
    """Report a term that pays for failing, or that makes `further` worth no more than `failed`."""
    weights = game.reward_weights
    usual = set_up(replace(game.settings, reward_weights=None), game.rom, game.profile).reward_weights
    own, route = ({name: total * weights[name] for name, total in t.terms.items()} for t in (failed, further))
    plugin = fmean(episode.reward_terms.get("plugin", 0.0) for episode in recent)
    size = sum(map(abs, own.values())) + abs(plugin)
    ends = f"An episode that fails at {axis} {failed.furthest}", f"a way on to {axis} {further.furthest}"

    def cause(term: str, title: str, evidence: str) -> Cause:
        weight = 0.0 if weights[term] == usual[term] else usual[term]
        changed = {name: value for name, value in weights.items() if value != usual[name]} | {term: weight}
        text = ",".join(f"{name}={value:g}" for name, value in changed.items())
        # The policy has learnt the wrong thing, and has little entropy left to unlearn it with.
        fixes = [Fix(f"start again with {term}={weight:g}", {"reward_weights": text}, "first")]
        return Cause("reward", f"The reward's {term} term {title}", evidence, fixes=fixes)

    if abs(plugin) > _LARGE_SHARE * size:
        if not _follows_progress(recent):
            evidence = f"It gives {long_number(plugin)} an episode, and no more to those that get further."
            yield cause("plugin", "does not pay for progress", evidence)
        return
    for term, paid in sorted(own.items(), key=lambda pair: -pair[1]):
        # A term that pays for progress pays a way that gets further about as much for each pixel.
        is_large = paid > _LARGE_SHARE * size
        if is_large and route[term] * max(1, failed.distance) < paid * further.distance / 2:
            evidence = (
                f"{ends[0]} gets {long_number(paid)} from it, and {ends[1]} {long_number(route[term])}."
            )
            if route[term] > 0:
                evidence += " That is over twice as much for each pixel."
            yield cause(term, "pays for the wrong thing", evidence)
            return

    def gain_if_usual(term: str) -> float:
        return (usual[term] - weights[term]) * (further.terms[term] - failed.terms[term])

    earned, offered = sum(own.values()), sum(route.values())
    evidence = f"{ends[0]} earns {long_number(earned)}, and {ends[1]} {long_number(offered)}."
    if not own and not plugin:
        fixes = [Fix("reward progress", {"reward_profile": "progress"})]
        yield Cause("reward", "The reward pays for nothing", evidence, fixes=fixes)
    elif own and offered <= earned and gain_if_usual(term := max(own, key=gain_if_usual)) > earned - offered:
        yield cause(term, "makes failing pay better", f"{evidence} Its weight is {weights[term]:g}.")


def _follows_progress(episodes: list[LoggedEpisode]) -> bool:
    paid = [episode.reward_terms.get("plugin", 0.0) for episode in episodes]
    reached = [episode.max_pos for episode in episodes]
    if len(set(reached)) == 1:  # nothing shows what it pays for
        return True
    return len(set(paid)) > 1 and correlation(paid, reached) >= _FOLLOWS_PROGRESS
