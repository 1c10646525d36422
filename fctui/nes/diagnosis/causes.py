"""Names the causes of a run's failures, each with its evidence and its fixes."""

from collections.abc import Iterator
from statistics import fmean, pvariance

from fctui.core.analysis.fixes import scaled
from fctui.core.base.confidence import Z_95
from fctui.core.runs.episodes import SENT_BACK
from fctui.core.runs.folder import Run
from fctui.core.runs.guidance import LEARNT_BELOW, read_guidance
from fctui.core.trainers.diagnosis_protocol import Cause, Diagnosis, Fix, Symptom
from fctui.nes.actions import button_names
from fctui.nes.diagnosis.baselines import play_baselines
from fctui.nes.diagnosis.case import DEFAULTS, Case
from fctui.nes.diagnosis.episodes import continued
from fctui.nes.diagnosis.limits import stagnation_limit, time_limit
from fctui.nes.diagnosis.places import causes_at_place
from fctui.nes.diagnosis.rewards import wrong_reward

_BETTER_FACTOR = 1.15


def diagnose(run: Run, symptom: Symptom) -> Diagnosis:
    """Test each possible cause of a symptom. This is the descriptor's `diagnose`."""
    case = Case(run, symptom)
    return Diagnosis([*_causes(case), *_failed_guidance(case)], _general_fixes(case))


def _causes(case: Case) -> list[Cause]:
    """Return the causes, with those first that would explain the others."""
    if not (case.recent and case.game.has_snapshots):
        return []
    weak = list(_no_better(case))
    if not case.can_search:
        return weak
    if too_short := list(time_limit(case)):
        return too_short
    at_place = list(causes_at_place(case))
    hard = [cause for cause in at_place if cause.kind in ("stuck", "doomed")]
    basic = [cause for cause in at_place if cause not in hard]
    reward = list(_reward(case))
    if "gamma" in case.unusual and any(cause.kind == "doomed" for cause in hard):
        return [*reward, *hard, *weak]
    if case.unusual:
        return [*weak, *reward, *at_place]
    if any(cause.kind == "missing_button" for cause in basic):
        return [*basic, *reward, *weak]
    return [*reward, *basic, *stagnation_limit(case), *weak, *hard]


def _no_better(case: Case) -> Iterator[Cause]:
    if not case.is_settled:
        return
    agent = fmean(episode.max_pos for episode in case.recent)
    start = fmean(episode.start_pos for episode in case.recent)
    random_reaches, action, constant = play_baselines(case.game)
    random, samples = fmean(random_reaches), (random_reaches, [episode.max_pos for episode in case.recent])
    noise = Z_95 * sum(pvariance(sample) / len(sample) for sample in samples) ** 0.5
    is_like_random = agent - start <= _BETTER_FACTOR * (random - start) + noise
    held = f"holding {button_names(action)}" if action else "pressing nothing"
    if not is_like_random and agent - start > _BETTER_FACTOR * (constant - start):
        return
    evidence = (
        f"Its last {len(case.recent)} episodes reach {case.axis} {agent:.0f} on average, random play"
        f" {random:.0f}, and {held} {constant}."
    )
    for name, usual in case.unusual.items():
        evidence += (
            f" Its {name.replace('_', '-')} is {case.config.settings[name]:g}; the default is {usual:g}."
        )
    fixes = [case.restoring("first")] if case.unusual else []
    if not case.symptom.flat:
        longer = case.recent[-1].timesteps + DEFAULTS.total_timesteps
        fixes.append(Fix("train for longer", {"total_timesteps": round(longer, -3)}))
    baseline = "random play" if is_like_random else held
    yield Cause("no_better", f"No better than {baseline}", evidence, fixes=[*fixes, *case.guide])


def _reward(case: Case) -> Iterator[Cause]:
    if "script" in case.config.facts:  # what a script pays its agent is not known here
        return
    settings = case.game.settings
    is_usual = settings.reward_profile == DEFAULTS.reward_profile and not settings.reward_weights
    if not case.is_settled or (
        is_usual and not case.config.settings.get("plugin") and not case.game.profile.terms
    ):
        return
    if way := case.way:
        further = continued(case.game, case.branching.trace, way.step, way.attempt.buttons)
        yield from wrong_reward(case.game, case.recent, case.branching.trace, further, case.axis)


def _failed_guidance(case: Case) -> Iterator[Cause]:
    route = read_guidance(case.run).get(case.symptom.place[0])
    if not (case.symptom.flat and case.game.settings.guided):
        return
    evidence = "The search has found no route to the level's end."
    if route and route.clears:
        hard = [position for position, rate in route.starts if rate >= LEARNT_BELOW]
        evidence = "The agent mostly passes each stretch of the route, but not all of them in one episode."
        if hard:
            evidence = (
                f"The agent mostly fails from {len(hard)} of the route's {len(route.starts)} starts,"
                f" the first at {case.axis} {min(hard):.0f}."
            )
    yield Cause("did_not_help", "Guidance has not helped", evidence)


def _general_fixes(case: Case) -> dict[str, list[Fix]]:
    settings = case.game.settings
    restore = [case.restoring("latest")] if case.unusual else []
    fixes = {kind: [*restore, *case.guide] for kind in ("stuck", SENT_BACK, "no_gain")}
    smaller = scaled(case.config, ["rnd_scale" if settings.rnd else "icm_eta"], 1 / 4)
    fixes["bonus"] = [Fix("make the bonus smaller", smaller)]
    if case.game.reward_weights.get("score"):
        weights = ",".join(filter(None, (settings.reward_weights, "score=0")))
        fixes["score_loop"] = [Fix("stop paying for score", {"reward_weights": weights})]
    return fixes
