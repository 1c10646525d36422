"""Has a run's trainer test why the run fails, and trace its episodes, in a child process."""

import math
import os
import threading
import time
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from fctui.core.analysis.hotspots import is_near
from fctui.core.base.child_process import Link, ask_child, resolve
from fctui.core.base.errors import FctuiError, cause_of
from fctui.core.runs.folder import Config, Run
from fctui.core.runs.labels import trainer_of
from fctui.core.trainers.descriptor import trainer_named
from fctui.core.trainers.diagnosis_protocol import Diagnosis, Paths, Place, Symptom

_STEP_GROWTH = 1.5
_TIME_SHARE = 0.25
"""The largest share of the time for which tests run while a run is watched."""
_NICENESS = 5


def can_diagnose(run: Run, config: Config | None) -> bool:
    trainer = trainer_of(config)
    return bool(trainer and trainer.diagnose) and os.path.isdir(run.path / "recordings")  # noqa: PTH112


def diagnose(run: Run, symptom: Symptom) -> Diagnosis:
    """Test the possible causes of a symptom, which takes seconds. A failure is returned as `problem`."""
    try:
        return ask_child(f"{__name__}:serve_diagnosis", Diagnosis, (str(run.path), symptom))
    except (FctuiError, OSError) as error:
        return Diagnosis(problem=cause_of(error))


def trace_paths(run: Run, place: Place) -> Paths:
    """Return the paths of episodes that failed at a place and passed it. Raise FctuiError on failure."""
    return ask_child(f"{__name__}:serve_paths", Paths, (str(run.path), place))


class BackgroundDiagnosis:
    """The latest diagnosis of one run, renewed in the background when it is out of date."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._known: tuple[Symptom, dict[str, Any], int, Diagnosis] | None = None
        self._not_before = 0.0
        self.version = 0
        """Rises with each new diagnosis."""

    @property
    def may_renew(self) -> bool:
        return time.monotonic() >= self._not_before

    def get(self, symptom: Symptom, config: Config, step: int, *, may_test: bool) -> Diagnosis | None:
        """Return at once. None means that there is no diagnosis of this place with these settings yet."""
        diagnosis, is_current = None, False
        if known := self._known:
            tested, settings, tested_at, found = known
            moved = not is_near(symptom.place, *tested.place[:2])
            is_worse = symptom.blocks > tested.blocks or symptom.flat > tested.flat
            is_untested = is_worse or (moved and (symptom.blocks or symptom.flat))
            # While new tests run, the old causes that can still hold stay on the screen.
            causes = [cause for cause in found.causes if not (moved and cause.place)]
            if settings == config.settings and (causes or not is_untested):
                diagnosis = replace(found, causes=causes)
                has_changed = is_untested or causes != found.causes or symptom.ended != tested.ended
                is_current = not has_changed and step < _STEP_GROWTH * tested_at
        if may_test and not is_current and self.may_renew:
            self._not_before = math.inf
            threading.Thread(target=self._test, args=(symptom, config, step), daemon=True).start()
        return diagnosis

    def _test(self, symptom: Symptom, config: Config, step: int) -> None:
        began = time.monotonic()
        self._known = (symptom, config.settings, max(1, step), diagnose(self._run, symptom))
        self._not_before = began + (time.monotonic() - began) / _TIME_SHARE
        self.version += 1


def serve_diagnosis(link: Link) -> None:
    folder, symptom = next(link.requests(tuple[str, Symptom]))
    if not symptom.ended:
        os.nice(_NICENESS)  # training needs the CPU more
    run = Run(Path(folder))
    link.answer(resolve(trainer_named(run.config().trainer).diagnose)(run, symptom))


def serve_paths(link: Link) -> None:
    folder, place = next(link.requests(tuple[str, Place]))
    run = Run(Path(folder))
    link.answer(resolve(trainer_named(run.config().trainer).paths)(run, place))
