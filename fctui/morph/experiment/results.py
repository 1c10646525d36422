"""Playing an experiment's last checkpoints against each other, and drawing their bodies."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

from PIL import Image, ImageDraw

from fctui.core.base.confidence import wilson_interval
from fctui.morph.checkpoints.format import Checkpoint
from fctui.morph.experiment.runs import Contest, Experiment
from fctui.morph.locate import checkpoint_at
from fctui.morph.matches.games import Tally
from fctui.morph.matches.setup import Options, game_runner_for
from fctui.morph.player.frame_sources import portrait
from fctui.morph.world.bodies import first_design

BEATING_SHARE, LEAST_DECIDED = 0.6, 0.5
"""To beat a rival is to win this share of the decided games, with at least that share decided."""
PORTRAIT_SIZE = (280, 220)


@dataclass(frozen=True)
class Pairing:
    """The games of one seed's agent 0 against one seed's agent 1. Other seeds' agents have never met."""

    contest: Contest
    seed: int
    rival_seed: int
    tally: Tally

    @property
    def decided(self) -> int:
        return self.tally.wins + self.tally.losses

    @property
    def win_rate(self) -> float | None:
        """The share of the decided games."""
        return self.tally.wins / self.decided if self.decided else None

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.tally.wins, self.decided) if self.decided else (0, 1)

    @property
    def verdict(self) -> str:
        if self.decided < LEAST_DECIDED * self.tally.games:
            return "too many draws"
        if max(self.tally.wins, self.tally.losses) < BEATING_SHARE * self.decided:
            return "even"
        return "beats" if self.tally.wins > self.tally.losses else "is beaten"


def _last_checkpoints(experiment: Experiment, contest: Contest) -> dict[int, Checkpoint]:
    """The last, and not the best, so that all have had the same number of steps."""
    return {seed: checkpoint_at(experiment.run_of(contest, seed).path, "latest") for seed in experiment.seeds}


def pairings(experiment: Experiment, games: int) -> Iterator[Pairing]:
    """Play every pair of seeds in each contest, with half of the games from each side."""
    for contest in experiment.contests:
        checkpoints = _last_checkpoints(experiment, contest)
        for seeds in sorted(product(checkpoints, checkpoints), key=lambda pair: pair[0] != pair[1]):
            players = [(checkpoints[seed], checkpoints[seed].agents[seat]) for seat, seed in enumerate(seeds)]
            (_, ours), (_, theirs) = players
            game_runner_for(players, Options()).duel([ours], [theirs], games, tally := Tally())
            yield Pairing(contest, *seeds, tally)


def picture(experiment: Experiment) -> Image.Image:
    """Draw a row for each contest, at one scale: the default body, and then each seed's typical design."""
    contests, (width, height) = [each for each in experiment.contests if not each.control], PORTRAIT_SIZE
    sheet = Image.new("RGB", (width * (1 + len(experiment.seeds)), height * len(contests)))
    for row, contest in enumerate(contests):
        agents = {seed: last.agents[0] for seed, last in _last_checkpoints(experiment, contest).items()}
        creature = agents[experiment.seeds[0]].creature
        figures = {f"{contest.body}, {contest.task}: before": portrait(creature, first_design(creature))}
        for seed, agent in agents.items():
            with suppress(ValueError):  # it does not compile, as the table's draws show
                figures[f"after, seed {seed}"] = portrait(creature, agent.typical_design())
        margin = max(figure.margin for figure in figures.values())
        for column, (label, figure) in enumerate(figures.items()):
            image, mass = figure.draw(width, height, tilt=40, margin=margin), figure.model.body_mass.sum()
            ImageDraw.Draw(image).text((8, 6), f"{label}\n{mass:.2f} kg", "white", font_size=15)
            sheet.paste(image, (width * column, height * row))
    return sheet
