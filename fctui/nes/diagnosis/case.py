"""What the tests of one run share: its episodes, a typical failure, and the usual fixes."""

from collections import Counter
from contextlib import suppress
from functools import cached_property

from fctui.core.base.files import own_folder, write_json
from fctui.core.runs.folder import Run
from fctui.core.runs.labels import terms_for
from fctui.core.trainers.diagnosis_protocol import Checkpoint, Fix, Symptom
from fctui.core.trainers.settings import Values
from fctui.nes.checkpoints.format import wider_observation
from fctui.nes.diagnosis.baselines import unusual_settings
from fctui.nes.diagnosis.branching import Branching, Way
from fctui.nes.diagnosis.episodes import (
    LoggedEpisode,
    Trace,
    continued,
    failed_near,
    game_to_test,
    logged_episodes,
    recent_starts,
    trace_of,
)
from fctui.nes.games.profile import COUNTS_FIRST_VISITS
from fctui.nes.routes import route_name
from fctui.nes.run_checks import RESTART_SHARE
from fctui.nes.settings import Settings

DEFAULTS = Settings()
_STILL_STEPS = 400


class Case:
    """One run and its symptom. Replays and searches are made on first use, and shared by the tests."""

    def __init__(self, run: Run, symptom: Symptom) -> None:
        self.run, self.symptom, self.config = run, symptom, run.config()
        self.game = game = game_to_test(run, symptom.place[0])
        self.axis = terms_for(self.config).axis
        self.logged = logged_episodes(run, symptom.place[0])
        self.recent = recent_starts(self.logged)
        self.is_settled = symptom.flat or symptom.ended
        """Whether it is fair to report what more training might still cure."""
        self.can_search = game.has_snapshots and game.profile.progress not in COUNTS_FIRST_VISITS
        self.unusual = unusual_settings(game.settings)
        self.guided: Values = {"guided": True} if self.can_search else {}
        if self.can_search and not game.settings.restart_share:
            self.guided["restart_share"] = RESTART_SHARE
        self.guide = [Fix("guide it along a route", self.guided)]
        wider = wider_observation(self.config.settings) if self.can_search else None
        settings = self.guided | ({"observation_type": wider} if wider else {})
        self.guide_by_place = [Fix("guide it, and show it where it is", settings)] if wider else []
        """The ways of a maze look alike, so choosing between them takes the position as an input."""

    @cached_property
    def failures(self) -> list[LoggedEpisode]:
        """The recent episodes that failed at the place in the most common way."""
        place = self.symptom.place
        near = failed_near(self.recent, place) or failed_near(self.logged, place)[-len(self.recent) :]
        causes = Counter(episode.hotspot_cause for episode in near)
        return [episode for episode in near if episode.hotspot_cause == causes.most_common(1)[0][0]]

    @cached_property
    def typical(self) -> LoggedEpisode:
        episodes = sorted(self.failures or self.recent, key=lambda episode: episode.failed_at)
        return episodes[len(episodes) // 2]

    @cached_property
    def branching(self) -> Branching:
        trace = trace_of(self.run, self.game, self.typical, with_snapshots=True)
        # Standing still until the game's own timer runs out is no accident.
        _, start, stop = self.symptom.place
        stood_still = trace.moments[-_STILL_STEPS:][0].position >= trace.furthest - (stop - start)
        died = self.typical.hotspot_cause == "death" and not (
            stood_still and len(trace.moments) > _STILL_STEPS
        )
        return Branching(self.game, trace, died=died, sent_back=self.typical.sent_back)

    @cached_property
    def way(self) -> Way | None:
        return self.branching.way_past()

    def route(self, trace: Trace, way: Way) -> Trace:
        """Replay a way from the level's start, and keep it in the cache, where the map finds it."""
        level, start, _ = self.symptom.place
        route = continued(self.game, trace, way.step, way.attempt.buttons)
        with suppress(OSError):  # a read-only run does without
            write_json(own_folder(self.run.cache) / f"past-{start}-{route_name(level)}", route.recording)
        return route

    def restoring(self, checkpoint: Checkpoint) -> Fix:
        names = " and ".join(name.replace("_", "-") for name in self.unusual)
        return Fix(f"use the default {names}", self.unusual, checkpoint)
