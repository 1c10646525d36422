"""The launch form's logic: its fields, and the run, fork or sweep that its answers start."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from fctui.core.base.errors import InputError
from fctui.core.base.text import counted, short_bytes
from fctui.core.cluster.client import cluster_named
from fctui.core.cluster.preflight import check_in_a_child
from fctui.core.control import jobs, live_changes, queueing
from fctui.core.launch.plan import Plan, fork_name, plan_start
from fctui.core.runs.folder import Run, runs_directory
from fctui.core.sweeps import control
from fctui.core.sweeps.spec import OPTIONS, TIME_LIMIT, Spec, read_spec
from fctui.core.sweeps.store import Sweep
from fctui.core.trainers.descriptor import Trainer
from fctui.core.trainers.settings import Field, Values
from fctui.core.trainers.user_config import user_config

_TRIALS_CHECKED_WHILE_TYPING = 4
_WHERE = "Queue"
_QUEUE = Field("queue", "switch", True, False, "Wait until its cores, memory and GPUs are free.", _WHERE)
_CLUSTER = Field(
    "cluster", "text", None, True, "A Ray dashboard's address, or a name from your config.", _WHERE
)


@dataclass(frozen=True)
class FormModel:
    """The methods take `answers`: the text that was typed, by field name."""

    trainer: Trainer
    runs_dir: Path
    parent: Run | None = None
    """The run to fork."""

    def fields(self) -> list[Field]:
        """Return the fields, the most used first. A fork omits the settings that its checkpoint fixes."""
        trainer, settings = self.trainer, list(self.trainer.fields.values())
        if self.parent:
            names = tuple(file.path.name for file in trainer.checkpoints(self.parent.path))
            base = Field("checkpoint", "text", None, True, "Where the fork begins.", "Start", choices=names)
            name_help = "The new run's folder."
            settings = [each for each in settings if each.change != "fixed"]
            first = [field for change in ("live", "fork") for field in settings if field.change == change]
        else:
            about, presets = "A named set of settings to start from.", tuple(trainer.presets)
            base = Field("preset", "text", None, True, about, "Start", choices=presets)
            name_help = (
                "The run's folder. Unset: made from the game and the time. An existing run's name resumes it."
            )
            first = [trainer.fields[name] for name in trainer.common_settings]
        return [
            *([base] if base.choices else []),
            Field("name", "text", None, True, name_help, "Start"),
            *(replace(field, group="Start") for field in first),
            *(field for field in settings if field not in first),
            _QUEUE,
            replace(TIME_LIMIT, group=_WHERE),
            replace(_CLUSTER, suggestions=tuple(user_config().clusters)),
            *(() if self.parent else OPTIONS.values()),
        ]

    def inherited(self, answers: Values) -> Values:
        """Return the values that empty fields take from the preset, the parent or a resumed run."""
        if self.parent:
            checkpoint = live_changes.checkpoint_named(self.parent, answers.get("checkpoint"))
            own = {
                "checkpoint": checkpoint.path.name,
                "name": fork_name(self.parent, self.runs_dir),
            }
            return live_changes.fork_settings(self.parent, checkpoint) | own
        resumed = Run(self.runs_dir / answers.get("name", "."))
        stored = resumed.config().settings if "name" in answers and resumed.exists else {}
        return stored | self.trainer.with_preset(answers.get("preset"), {})

    def command(self, answers: Values) -> str:
        """Return the equivalent shell command."""
        changes = [f"{key.replace('_', '-')}={value}" for key, value in self._settings(answers).items()]
        flags = ["time_limit", "cluster"]
        if self._is_sweep(answers):
            words = ["fctui", "sweep", "--trainer", self.trainer.name, *(f"--set={each}" for each in changes)]
            flags += ["preset", "name", *OPTIONS]
        elif parent := self.parent:
            by_name = parent.path.parent == self.runs_dir and not parent.name.startswith("-")
            words = ["fctui", "runs", "fork", parent.name if by_name else str(parent.path), *changes]
            flags += ["checkpoint", "name"]
        else:
            preset, name = answers.get("preset"), answers.get("name", "")
            words = shlex.split(self.trainer.command_line(self._settings(answers), preset, name))
        fields = {field.name: field for field in self.fields()}
        for name in flags:
            if name in answers:
                value = fields[name].parse(answers[name]) if fields[name].kind == "switch" else answers[name]
                words += fields[name].arguments(value)
        if self._queues(answers) and not self._is_sweep(answers):
            words.append("--queue")
        if self.runs_dir != runs_directory():
            words += ["--runs-dir", str(self.runs_dir)]
        return shlex.join(words)

    def check(self, answers: Values) -> list[str]:
        """Validate the answers, and return a summary followed by any remarks.

        No cluster is contacted, because a half-typed address must not be sent the token.
        """
        cluster = answers.get("cluster") and cluster_named(answers["cluster"]).address
        if self._is_sweep(answers):
            spec, name = self._sweep(answers)
            _, needs = control.check_sweep(spec, self.runs_dir, name, most=_TRIALS_CHECKED_WHILE_TYPING)
            runs, remarks = spec.trials * len(spec.seeds), []
            what = f"Sweep {name}: {counted(spec.trials, 'trial')} in {counted(runs, 'run')}. Each needs"
        else:
            plan, runs = self._plan(answers), 1
            start = "Resumes" if plan.previous else "Fork" if self.parent else "New run"
            what, remarks = f"{start} {plan.run.name}: {plan.prepared.subject}. Needs", plan.remarks
            here = self._queues(answers) and not cluster
            needs = (
                queueing.needs_of(plan, self.runs_dir) if here else self.trainer.needs(plan.prepared.settings)
            )
        summary = f"{what} {needs}"
        if needs.disk:
            summary += (
                f", and {'all up to' if runs > 1 else 'up to'} {short_bytes(needs.disk * runs)} of disk"
            )
        return [f"{summary}, on {cluster}" if cluster else summary, *remarks]

    def start(self, answers: Values, say: Callable[[str], None] = lambda _: None) -> Run | Sweep:
        """`say` gets the lines of any set-up that the trainer does first."""
        plan = None if self._is_sweep(answers) else self._plan(answers, say)
        cluster = check_in_a_child(answers["cluster"], self.runs_dir) if "cluster" in answers else None
        if plan is None:
            spec, name = self._sweep(answers)
            return control.start_sweep(spec, self.runs_dir, name, cluster, say)
        time_limit = TIME_LIMIT.parse(answers.get("time_limit"))
        if cluster or self._queues(answers):
            return queueing.enqueue(plan, self.runs_dir, time_limit, cluster)
        return jobs.launch(plan, time_limit)

    def _settings(self, answers: Values) -> Values:
        return {name: text for name, text in answers.items() if name in self.trainer.fields}

    def _queues(self, answers: Values) -> bool:
        return bool(_QUEUE.parse(answers.get("queue", True)))

    def _is_sweep(self, answers: Values) -> bool:
        return any(name in answers for name in OPTIONS)

    def _plan(self, answers: Values, say: Callable[[str], None] | None = None) -> Plan:
        name, settings = answers.get("name"), self._settings(answers)
        if self.parent:
            checkpoint = live_changes.checkpoint_named(self.parent, answers.get("checkpoint"))
            return live_changes.plan_fork(self.parent, checkpoint, settings, self.runs_dir, name)
        values = self.trainer.with_preset(answers.get("preset"), settings)
        return plan_start(self.trainer, values, self.runs_dir, name=name, new=not name, say=say)

    def _sweep(self, answers: Values) -> tuple[Spec, str]:
        if not self._queues(answers):
            raise InputError("a sweep always goes through the queue", "queue")
        table = {name: answers[name] for name in ("preset", "time_limit", *OPTIONS) if name in answers}
        spec = read_spec(table | {"trainer": self.trainer.name}, self._settings(answers))
        return spec, answers.get("name") or control.unused_name(self.runs_dir)
