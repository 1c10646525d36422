"""An experiment's runs, and putting them in the queue. Its progress is in those ordinary runs."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from fctui.core.base.errors import FctuiError, InputError
from fctui.core.control import jobs, queueing
from fctui.core.launch.plan import Plan, plan_start
from fctui.core.runs.folder import Run
from fctui.core.trainers.settings import Values
from fctui.morph.descriptor import TRAINER
from fctui.morph.presets import OF_SPECIES
from fctui.morph.settings import DEFAULT_DESIGN, FROZEN_DESIGNS, MULTI_EVO

TASK_PRESETS = {"race": "dev-v-fixed", "sumo": "dev-v-fixed-sumo"}
OWN_SETTINGS = (
    "seed",
    "bodies",
    "env_name",
    "runner_type",
    "init_from",
    "frozen_agents",
    "stop_at_success_rate",
    *FROZEN_DESIGNS,
)
"""Those that an experiment chooses for each run."""
MAY_DIFFER = ("threads", "device", "checkpoint_budget", "tensorboard", *FROZEN_DESIGNS)
"""Those in which an existing run may differ from what the command asks for."""
POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Contest:
    """A body that learns its design against its fixed species, in one task.

    In a control, both have that body, and fresh controllers: one on the learnt design, one on the default.
    """

    kind: str
    species: str
    task: str
    control: bool = False

    @property
    def body(self) -> str:
        return f"{self.kind}-{self.species}"

    @property
    def name(self) -> str:
        return f"{self.body}-{self.task}" + ("-control" if self.control else "")

    @property
    def rivals(self) -> str:
        return "learnt v default design" if self.control else f"{self.kind} v fixed"


@dataclass(frozen=True)
class Experiment:
    name: str
    runs_dir: Path
    contests: Sequence[Contest]
    seeds: Sequence[int]
    values: Values
    """Settings that override the presets'."""
    cluster: str | None = None

    def __post_init__(self) -> None:
        if own := next((name for name in OWN_SETTINGS if name in self.values), None):
            raise InputError(f"the experiment chooses {TRAINER.fields[own].flag} itself; do not --set it")

    def run_of(self, contest: Contest, seed: int) -> Run:
        return Run(self.runs_dir / f"{self.name}-{contest.name}-s{seed}")

    @property
    def runs(self) -> list[Run]:
        return [self.run_of(contest, seed) for contest in self.contests for seed in self.seeds]

    def queue(self, say: Callable[[str], None]) -> None:
        """Queue each run that can start, or that ended early. All are checked first."""
        self._enqueue([self._plan(*pair) for pair in product(self.contests, self.seeds)], say)

    def _enqueue(self, plans: Sequence[Plan | None], say: Callable[[str], None]) -> None:
        for plan in filter(None, plans):
            with queueing.unless_live(plan.run):  # the same command in another terminal may be quicker
                say(f"Queued {queueing.enqueue(plan, self.runs_dir, None, self.cluster).name}")

    def wait(self, say: Callable[[str], None]) -> None:
        """Wait until every run is complete, and queue each control once its design is learnt."""
        done: set[Run] = set()
        while True:
            waiting = any(jobs.is_pending(run, run.status()) for run in self.runs if run.exists)
            pairs = product(self.contests, self.seeds)
            if ended := [
                pair for pair in pairs if (run := self.run_of(*pair)) not in done and _is_complete(run)
            ]:
                for contest, seed in ended:
                    done.add(run := self.run_of(contest, seed))
                    say(f"{run.name} is finished ({len(done)} of {len(self.runs)})")
                    if (control := replace(contest, control=True)) in self.contests:
                        self._enqueue([self._plan(control, seed)], say)
            elif waiting:
                time.sleep(POLL_SECONDS)
            else:
                break
        if left := next((run for run in self.runs if run not in done), None):
            why = (status := left.status()).cause or status.activity or status.state
            raise FctuiError(f"{left.name} did not finish ({why}); the same command resumes it")

    def _plan(self, contest: Contest, seed: int) -> Plan | None:
        """Plan a run's start or resume. Return None if it is live or complete, or awaits its design."""
        run, rival = self.run_of(contest, seed), contest.body if contest.control else contest.species
        values = OF_SPECIES.get(contest.species, {}) | self.values
        values |= {"bodies": f"{contest.body},{rival}", "seed": seed, "runner_type": MULTI_EVO}
        values = TRAINER.with_preset(TASK_PRESETS[contest.task], values)
        if run.exists:
            stored = run.config().settings
            for name, value in TRAINER.prepare(values, None).settings.items():
                if name not in MAY_DIFFER and stored.get(name, value) != value:
                    flag = TRAINER.fields[name].flag
                    raise InputError(f"{run.name} has another {flag}; choose another --name")
            if run.status().live or _is_complete(run):
                return None
        elif contest.control:
            if not _is_complete(source := self.run_of(replace(contest, control=False), seed)):
                return None
            values |= dict(zip(FROZEN_DESIGNS, (str(source.path), DEFAULT_DESIGN), strict=True))
        return plan_start(TRAINER, values, self.runs_dir, name=run.name)


def _is_complete(run: Run) -> bool:
    if not run.exists or (status := run.status()).state != "finished":
        return False
    return bool(status.timesteps >= run.config().settings["total_timesteps"])
