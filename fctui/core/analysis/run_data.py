"""Everything that a run has recorded, for comparisons, findings and exports."""

from typing import get_args

from fctui.core.analysis.history import Column, History
from fctui.core.analysis.metrics import Metrics, Point
from fctui.core.analysis.run_events import RunEventLog
from fctui.core.runs.folder import Run
from fctui.core.runs.labels import terms_for
from fctui.core.worker.throughput import RECENT_EPISODES

_MOST_POINTS = 400
_EPISODE_CURVES: dict[str, Column] = {f"episodes/{column}": column for column in get_args(Column)}


class RunData:
    """A run's config, status, episodes, scalars and events. Raises InputError if it cannot be read."""

    def __init__(self, run: Run) -> None:
        self.run, self.config, self.status = run, run.config(), run.status()
        self.terms = terms_for(self.config)
        self.history = History.of(run, self.terms.good_outcomes, may_write=not self.config.is_foreign)
        self.metrics = Metrics(run.metric_log)
        self._events = RunEventLog(run.event_log)
        self._curves: dict[str, tuple[int, list[Point]]] = {}
        self.update()

    def update(self) -> object:
        """Read what is new. Return a value that changes whenever there was something."""
        self.config, self.status = self.run.config(), self.run.status()
        self.history.update()
        self.history.keep(self.terms.bucket_size)
        self.metrics.update()
        self.run_events = self._events.read()
        return self.history.version, self.metrics.version, self.run_events, self.config, self.status.state

    @property
    def titles(self) -> dict[str, str]:
        """The title of each of its curves by name, the most useful first."""
        logged = self.metrics.series
        chosen = {name: title for name, title in self.terms.curves.items() if name in logged}
        rest = {name: name for name in sorted(logged) if name not in chosen}
        return (self.terms.episode_curves if self.history else {}) | chosen | rest

    def score(self, name: str) -> tuple[float | None, int]:
        """Return the mean of a curve's last episodes or values, and how many there were."""
        if name in _EPISODE_CURVES:
            return self.history.recent_mean(_EPISODE_CURVES[name], RECENT_EPISODES)
        return self.metrics.recent_mean(name)

    def curve(self, name: str) -> list[Point]:
        """Return (step, value) points, or none if the run has no such curve."""
        if name not in _EPISODE_CURVES:
            return self.metrics.series[name].points if name in self.metrics.series else []
        if name not in self._curves or self._curves[name][0] != self.history.version:
            points = self.history.curve(_EPISODE_CURVES[name], _MOST_POINTS)
            self._curves[name] = self.history.version, [*points]
        return self._curves[name][1]
