"""Names why episodes fail at one place: a missing button, a wrong turn, or an unavoidable death."""

from collections.abc import Iterator

from fctui.core.base.text import short_count
from fctui.core.runs.episodes import SENT_BACK
from fctui.core.trainers.diagnosis_protocol import Cause, Fix
from fctui.nes.actions import button_names, with_actions
from fctui.nes.diagnosis.branching import Way
from fctui.nes.diagnosis.case import Case
from fctui.nes.diagnosis.episodes import LoggedEpisode

_LONG_FALL_STEPS = 4
"""A death counts as certain in advance if nothing could prevent it in this many steps."""
_DISCOUNTED_AWAY = 0.2


def causes_at_place(case: Case) -> Iterator[Cause]:
    symptom, episode = case.symptom, case.typical
    if not (case.failures and (symptom.blocks or symptom.flat)):
        return
    place = symptom.place
    where = f"{case.axis} {episode.failed_at:.0f}" + (f" of {place[0]}" if place[0] else "")
    evidence = _count(case, episode)
    if episode.termination_reason == "dead_end":  # guidance ended it, before the game would have
        if symptom.flat:
            yield Cause("dead_end", f"It leaves the route at {where}", evidence, place, case.guide_by_place)
        return
    branching, way = case.branching, case.way
    if way is None and (more := branching.way_with_more_actions()):
        yield _missing_button(case, where, evidence, *more)
        return
    if case.game.settings.guided and not symptom.flat:
        return
    if way is None:
        evidence += f" No search got past it in {short_count(branching.steps)} steps, with any buttons."
    else:
        case.route(branching.trace, way)
    if episode.sent_back or (way and branching.too_late is not None and not branching.died):
        if way:
            evidence += _wrong_turn(case, branching.latest_way(way))
        kind, title = (SENT_BACK, "Sent back") if episode.sent_back else ("dead_end", "A dead end")
        yield Cause(kind, f"{title} at {where}", evidence, place, case.guide_by_place or case.guide)
    elif symptom.flat or (symptom.ended and "gamma" in case.unusual):
        fixes = [*case.guide, Fix("practise it", practise=place), *case.guide_by_place]
        if way and branching.died and (doomed := _doomed(case, where, evidence, fixes)):
            yield doomed
        else:
            passable = " A search gets past it with the run's own actions." if way else ""
            yield Cause("stuck", f"Stuck at {where}", evidence + passable, place, fixes)


def _count(case: Case, episode: LoggedEpisode) -> str:
    verb = {SENT_BACK: "were sent back", "death": "died"}.get(episode.hotspot_cause, "got no further")
    if episode.termination_reason == "dead_end":
        verb = "entered a known dead end"
    if episode.start != "level":
        return f"{len(case.failures)} recent episodes that began mid-level {verb} there."
    return f"{len(case.failures)} of the last {len(case.recent)} episodes {verb} there."


def _missing_button(case: Case, where: str, evidence: str, way: Way, button: int, more: list[int]) -> Cause:
    case.route(case.branching.trace, way)
    name = button_names(button) if button else "other actions"
    evidence += f" With the run's actions no search got past it, even from the start. With {name} one did."
    settings = {"action_set": with_actions(case.game.settings.action_set, more)}
    fixes = [Fix(f"add {name} and guide it", settings | case.guided)]
    title = f"The action set lacks {name} at {where}"
    return Cause("missing_button", title, evidence, case.symptom.place, fixes)


def _wrong_turn(case: Case, way: Way) -> str:
    branching = case.branching
    if branching.too_late is None:
        return " A search finds another way just before it, with the run's own actions."
    possible, lost = (branching.trace.moments[step].position for step in (way.step, branching.too_late))
    return (
        f" The wrong turn is between {case.axis} {possible} and {lost}: branching from episode"
        f" {case.typical.id}, a search gets through from the first, but not from the second."
    )


def _doomed(case: Case, where: str, evidence: str, fixes: list[Fix]) -> Cause | None:
    branching = case.branching
    step = branching.last_chance()
    if (steps := branching.failure - step - 1) < _LONG_FALL_STEPS:
        return None
    last = branching.trace.moments[step].position
    evidence += (
        f" In episode {case.typical.id}, no buttons could prevent it in the last {steps} steps:"
        f" the last chance was at {case.axis} {last}."
    )
    gamma = case.game.settings.gamma
    if (weight := gamma**steps) < _DISCOUNTED_AWAY and "gamma" in case.unusual:
        evidence += f" With gamma {gamma:g}, a death so far ahead has a weight of {weight:.1g}."
        fixes = [case.restoring("latest"), *fixes]
    moved = last != round(case.typical.failed_at)
    title = f"Death at {where} is certain " + (f"after {last}" if moved else f"{steps} steps earlier")
    return Cause("doomed", title, evidence, case.symptom.place, fixes)
