"""The text and bars beside a replay's frame."""

from fctui.core.trainers.replay_protocol import Bar
from fctui.nes.actions import button_names
from fctui.nes.player.episode import Episode
from fctui.nes.player.policy_readout import PolicyOutput

LIKELIEST_ACTIONS = 8
_ENDINGS = {"clear": "Cleared", "death": "Died", "stagnation": "Stuck", "time_limit": "Out of steps"}
_ARROWS = {"LEFT": "←", "RIGHT": "→", "UP": "↑", "DOWN": "↓"}


def ending_of(episode: Episode) -> str:
    if episode.diverged:
        return "This replay diverged from its recording: the emulator or the settings have changed"
    return f"{_ENDINGS.get(episode.env.outcome(0) or '', 'Ended')} at x {episode.moments[-1].position}"


def short_names(buttons: int) -> str:
    return (
        "+".join(_ARROWS.get(name, name) for name in button_names(buttons).split("+")) if buttons else "none"
    )


def policy_bars(output: PolicyOutput, actions: tuple[int, ...], taken: int) -> list[Bar]:
    """Return bars for the likeliest actions and the one taken. Action order keeps the bars in place."""
    shares = output.probabilities
    ranked = sorted(range(len(actions)), key=lambda action: (actions[action] != taken, -shares[action]))
    return [
        Bar(short_names(actions[action]), shares[action], f"{shares[action]:.0%}", actions[action] == taken)
        for action in sorted(ranked[:LIKELIEST_ACTIONS])
    ]


def reward_bars(episode: Episode, step: int) -> list[Bar]:
    """Return a bar for each reward term. Those that this step changed are marked."""
    now, before = episode.moments[step].rewards, episode.moments[max(0, step - 1)].rewards
    largest = max(map(abs, now), default=0) or 1
    return [
        Bar(term, abs(total) / largest, f"{total:+.1f}", total != earlier)
        for term, total, earlier in zip(episode.env.terms, now, before, strict=True)
    ]
