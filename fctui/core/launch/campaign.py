"""Campaigns, which train one level after another. Their progress is in each level's ordinary run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from fctui.core.base.errors import InputError
from fctui.core.launch.plan import Plan, plan_start
from fctui.core.runs.folder import Run, Status, readable_runs
from fctui.core.trainers.descriptor import Trainer
from fctui.core.trainers.settings import Values
from fctui.core.worker.session import OUT_OF_STEPS, OUT_OF_TIME

START_UP_SECONDS = 15
"""How much of a time limit may have gone by before training began."""


@dataclass(frozen=True)
class Campaign:
    name: str
    trainer: Trainer
    values: Values
    levels: Sequence[str]
    runs_dir: Path
    seconds_per_level: float
    defaults: Values = field(default_factory=dict)
    """For the levels that have no run yet. The others keep their own."""

    def run_of(self, level: str) -> Run:
        return Run(self.runs_dir / f"{self.name}-{level}")

    def _has_more_to_do(self, status: Status) -> bool:
        """Return whether a level is unfinished, or ran out of time or steps and is now given more."""
        if status.state != "finished":
            return True
        if status.activity == OUT_OF_TIME:
            return self.seconds_per_level - status.elapsed > START_UP_SECONDS
        return status.activity == OUT_OF_STEPS and self.values["total_timesteps"] > status.timesteps

    def remaining(self, *, without_live: bool = False) -> Iterator[tuple[Plan, float]]:
        """Yield each unfinished level's plan, with the seconds that it has left."""
        for level in self.levels:
            run = self.run_of(level)
            if run.exists and run.config().campaign != self.name:
                raise InputError(f"{run.name} exists and is not part of this campaign; choose another --name")
            status = run.status() if run.exists else Status()
            if self._has_more_to_do(status) and not (without_live and status.live):
                values = ({} if run.exists else self.defaults) | self.values | {"level": level}
                plan = plan_start(self.trainer, values, self.runs_dir, name=run.name)
                plan = replace(plan, campaign=self.name, campaign_levels=tuple(self.levels))
                yield plan, max(1.0, self.seconds_per_level - status.elapsed)


@dataclass(frozen=True)
class LevelResult:
    run: Run | None = None
    """None until the campaign gets to this level."""
    success_rate: float | None = None
    """None until the run has been evaluated."""
    live: bool = False
    by_search: bool = False
    """Whether the rate only says if a search has solved the level."""


def level_results(run: Run) -> dict[str, LevelResult]:
    """Return the best checkpoint's success rate in each level of a run, or of its whole campaign."""
    members = [(run, run.config())]
    if campaign := members[0][1].campaign:
        members = [(each, its) for each, its in readable_runs(run.path.parent) if its.campaign == campaign]
        members.sort(key=lambda member: (member[1].created, member[0].name))  # the order of the levels
    results = {level: LevelResult() for _, config in members for level in config.campaign_levels}
    for member, config in members:
        status = member.status()
        rates = status.best.levels if status.best else {}
        by_search = bool(status.best and status.best.by_search)
        started = status.state in ("running", "paused")
        for level in config.levels:
            results[level] = LevelResult(member, rates.get(level), started, by_search)
    return results
