"""The actions that control the selected run's training. Their imports wait for the first use."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from textual import work

from fctui.core.base.text import short_count
from fctui.screens.actions.run_screen import RunScreen
from fctui.widgets.base.toasts import reporting_errors, tell

if TYPE_CHECKING:
    from fctui.core.runs.requests import Practise


class JobActions(RunScreen):
    @property
    def place(self) -> "Practise | None":
        """The hotspot to practise or to solve, on a screen that has one."""
        return None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        match action:
            case "practise":
                trainer = self.current_trainer
                return bool(trainer and trainer.practises and self.info.status.live and self.place)
            case "solve":
                trainer = self.current_trainer
                return bool(trainer and trainer.solve_hotspot and self.info.ours and self.place)
            case "guide":
                return self.can_guide
        return super().check_action(action, parameters)

    def action_stop(self) -> None:
        from fctui.core.control import jobs

        self.run_job(partial(jobs.stop, self.info.run), f"Asked {self.info.run.name} to save and stop")

    def action_pause(self) -> None:
        from fctui.core.control import jobs

        self.run_job(partial(jobs.pause, self.info.run), f"Asked {self.info.run.name} to pause")

    def action_resume(self) -> None:
        from fctui.core.control import jobs

        self.run_job(
            partial(jobs.resume, self.info.run, runs_dir=self.runs_dir), f"Resumed {self.info.run.name}"
        )

    action_unpause = action_resume

    @work(group="jobs")
    async def action_adopt(self) -> None:
        from fctui.core.control import jobs

        if info := self.current:
            with reporting_errors(self.app):
                fork = await asyncio.to_thread(jobs.resume, info.run, runs_dir=self.runs_dir)
                tell(self.app, f"{info.run.name} continues as {fork.name}")
                if self.is_active:
                    self.open_launched(fork)

    def action_extend(self) -> None:
        from fctui.core.control import jobs
        from fctui.core.trainers.descriptor import trainer_named

        run, status = self.info.run, self.info.status
        question = (
            f"{run.name} has done {status.timesteps:,} of {status.total_timesteps:,} steps."
            " Continue to a total of (such as 500k or 3M):"
        )

        def extend(typed: str) -> None:
            total = trainer_named(run.config().trainer).fields["total_timesteps"].parse(typed)
            jobs.resume(run, total, self.runs_dir)

        twice = short_count(2 * max(status.timesteps, status.total_timesteps))
        self.prompt("Extend run", question, twice, extend)

    def action_tune(self) -> None:
        from fctui.screens.dialogs.tune import TuneDialog

        with reporting_errors(self.app):  # its trainer may not be installed
            self.app.push_screen(TuneDialog(self.info), lambda _: self.reload())

    @property
    def can_guide(self) -> bool:
        trainer, config = self.current_trainer, self.info.config
        offered = bool(trainer and "guided" in trainer.fields and self.info.ours)
        return offered and config is not None and not config.settings.get("guided")

    def action_guide(self) -> None:
        from fctui.core.control import live_changes

        done = f"{self.info.run.name} is searching for a route to learn from"
        self.run_job(partial(live_changes.guide, self.info.run, self.runs_dir), done)

    def action_practise(self) -> None:
        from fctui.core.control import live_changes

        if place := self.place:
            run, level, start, stop = self.info.run, place.level, place.start, place.stop
            done = f"{run.name} is practising {start}–{stop - 1}"
            self.run_job(partial(live_changes.practise, run, level, start, stop), done)

    def action_solve(self) -> None:
        from fctui.core.runs.labels import terms_for
        from fctui.screens.dialogs.hotspot_search import HotspotSearchDialog

        if place := self.place:
            axis = terms_for(self.info.config).axis
            self.app.push_screen(HotspotSearchDialog(self.info.run, place, axis, self.play))
