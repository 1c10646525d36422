"""Tests whether an episode limit cuts off an agent that would get further."""

from collections.abc import Iterator

from fctui.core.trainers.diagnosis_protocol import Cause, Fix
from fctui.nes.diagnosis.branching import Branching
from fctui.nes.diagnosis.case import DEFAULTS, Case
from fctui.nes.diagnosis.episodes import trace_of

_CUT_OFF_SHARE = 0.3


def time_limit(case: Case) -> Iterator[Cause]:
    limit = case.game.settings.max_episode_steps
    cut = [episode for episode in case.recent if episode.outcome == "time_limit" and not episode.sent_back]
    if limit <= 0 or len(cut) < _CUT_OFF_SHARE * len(case.recent):
        return
    trace = trace_of(case.run, case.game, max(cut, key=lambda e: e.max_pos), with_snapshots=True)
    earlier = max(moment.position for moment in trace.moments[: 3 * len(trace.moments) // 4])
    if trace.furthest - earlier <= trace.distance / 10:  # it stood still, so more time would not help
        return
    evidence = (
        f"{len(cut)} of the last {len(case.recent)} episodes were cut off after {limit:,} steps."
        f" The furthest was still advancing, at {case.axis} {trace.furthest}."
    )
    needed = 2 * limit
    if way := Branching(case.game, trace, died=False).way_to_the_end():
        whole = case.route(trace, way)
        needed = round(limit * whole.distance / trace.distance)
        evidence += f" At its pace the end, at {case.axis} {whole.furthest}, takes {needed:,} steps."
    if case.is_settled or (way and needed > 2 * limit):
        steps = max(DEFAULTS.max_episode_steps, round(2 * needed, -2))
        fixes = [Fix(f"allow {steps:,} steps", {"max_episode_steps": steps})]
        yield Cause("time_limit", "The time limit is too short", evidence, case.symptom.place, fixes)


def stagnation_limit(case: Case) -> Iterator[Cause]:
    frames, usual = case.game.settings.stagnation_frames, DEFAULTS.stagnation_frames
    cut = sum(episode.outcome == "stagnation" for episode in case.recent)
    if case.symptom.flat and frames < usual / 8 and cut >= _CUT_OFF_SHARE * len(case.recent):
        evidence = (
            f"{cut} of the last {len(case.recent)} episodes were cut off after {frames} frames without"
            " progress, which leaves no time to wait or to take a run-up."
        )
        fixes = [Fix(f"allow {usual} frames", {"stagnation_frames": usual})]
        yield Cause("time_limit", "The stagnation limit is too short", evidence, case.symptom.place, fixes)
