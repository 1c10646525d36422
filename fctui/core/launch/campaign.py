"""Campaigns, which train one level after another. Their progress is in each level's ordinary run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from fctui.core.base.errors import InputError
from fctui.core.launch.plan import Plan, plan_start
from fctui.core.runs.folder import Run, Status, campaign_runs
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

    def _values_for(self, run: Run) -> Values:
        """Return the values for a level's run. Repeating the command does not undo a live change."""
        if not run.exists:
            return self.defaults | self.values
        before = run.config().campaign_values
        return {key: value for key, value in self.values.items() if key not in before or before[key] != value}

    def _has_more_to_do(self, status: Status, values: Values) -> bool:
        """Return whether a level is unfinished, or ran out of time or steps and is now given more."""
        if status.state != "finished":
            return True
        if status.activity == OUT_OF_TIME:
            return self.seconds_per_level - status.elapsed > START_UP_SECONDS
        return status.activity == OUT_OF_STEPS and values.get("total_timesteps", 0) > status.timesteps

    def remaining(self, *, without_live: bool = False) -> Iterator[tuple[Plan, float]]:
        """Yield each unfinished level's plan, with the seconds that it has left."""
        live = {key: value for key, value in self.values.items() if self.trainer.fields[key].change == "live"}
        for level in self.levels:
            run = self.run_of(level)
            if run.exists and run.config().campaign != self.name:
                raise InputError(f"{run.name} exists and is not part of this campaign; choose another --name")
            status, values = run.status() if run.exists else Status(), self._values_for(run)
            if self._has_more_to_do(status, values) and not (without_live and status.live):
                plan = plan_start(self.trainer, values | {"level": level}, self.runs_dir, name=run.name)
                plan = replace(
                    plan, campaign=self.name, campaign_levels=tuple(self.levels), campaign_values=live
                )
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
    own = run.config()
    members = campaign_runs(own.campaign, run.path.parent) if own.campaign else {run: own}
    results = {level: LevelResult() for config in members.values() for level in config.campaign_levels}
    for member, config in members.items():
        status = member.status()
        rates = status.best.levels if status.best else {}
        by_search = bool(status.best and status.best.by_search)
        started = status.state in ("running", "paused")
        for level in config.levels:
            results[level] = LevelResult(member, rates.get(level), started, by_search)
    return results
