"""Lists what is wrong with a run, each finding with its evidence and a fix that has not failed yet."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from statistics import fmean

from fctui.core.analysis.changes import Change, changes_of
from fctui.core.analysis.diagnosis import can_diagnose
from fctui.core.analysis.faults import faults_of
from fctui.core.analysis.fixes import (
    Finding,
    back_to_best,
    lower_learning_rate,
    scaled,
    setting_text,
    with_fix,
)
from fctui.core.analysis.history import History, Score
from fctui.core.analysis.metrics import Metrics
from fctui.core.analysis.symptoms import RECENT_EPISODES, SOLVED, Learning, is_too_early, learning_of
from fctui.core.base.errors import InputError
from fctui.core.base.text import long_number, short_count
from fctui.core.runs.episodes import SENT_BACK
from fctui.core.runs.folder import Config, Run, Status
from fctui.core.runs.labels import Terms, trainer_of
from fctui.core.trainers.diagnosis_protocol import Cause, Diagnosis, Fix, Symptom

_LOOP_SHARE = 0.1
_COLLAPSED = 0.05
_LEAST_ENTROPY_COEF = 0.01
_LONGEST_VALUE = 24
_SIGNS_OF_WEAKNESS = ("no_better", "doomed", "stuck")
"""A fall in performance explains these, and so comes first. Any other cause may explain the fall."""


def findings_of(
    run: Run,
    status: Status,
    terms: Terms,
    history: History,
    metrics: Metrics,
    diagnose: Callable[[Symptom], Diagnosis | None] = lambda _: None,
) -> list[Finding]:
    """Return a run's findings: faults, then causes, then symptoms, then what came of the last change.

    `diagnose` returns the trainer's diagnosis, or None while there is none. No fix is offered before that.
    """
    config = Config(id="", trainer="", settings={})
    with suppress(InputError):
        config = run.config()
    trainer, faults = trainer_of(config), faults_of(run, config, status, metrics)
    if not terms.learns:
        return faults
    # Against itself, an agent's success says nothing about its strength.
    self_play = bool(trainer and trainer.match)
    made = changes_of(run, config, trainer, history, live=status.live) if trainer and not self_play else []
    changes = [change for change in made if change.before.success < SOLVED]  # the others were no fixes
    # A fork that was stopped at once shows nothing, and would hide what an earlier one showed.
    changes = [
        each for each in changes if not (each.in_fork and each.is_over and each.verdict == "too early")
    ]
    if (learning := learning_of(status, terms, history)) is None:
        return [*faults, *_verdicts(run, terms, changes, still_fails=False)]

    diagnosis: Diagnosis | None = Diagnosis()
    if learning.symptom and can_diagnose(run, config):
        diagnosis = diagnose(learning.symptom)
    causes = list(diagnosis.causes) if diagnosis else []
    if changes:  # their own verdicts say more
        causes = [cause for cause in causes if cause.kind != "did_not_help"]
    waits = any(change.verdict == "too early" and not change.is_over for change in changes)
    # A change may cost distance before it pays, so only lost clears cut its time short.
    peak = None if self_play else learning.peak
    if peak and (not waits or peak.success > learning.recent.success):
        at = next((n for n, cause in enumerate(causes) if cause.kind in _SIGNS_OF_WEAKNESS), len(causes))
        causes.insert(at, _regressed(run, config, status, terms, learning, made))
    if not any(cause.place for cause in causes):
        causes += _stuck(terms, learning)
    causes += [*_farming(terms, history), *_bonus_dominates(history), *_collapsed(config, metrics)]
    has_new_best = self_play and status.best and status.best.timesteps > history.step_range[1] // 2
    # That guidance has not helped is no cause, and comes without a fix.
    has_cause = diagnosis and any(cause.kind != "did_not_help" for cause in diagnosis.causes)
    if not (has_new_best or has_cause):
        causes += _no_gain(config, status, terms, learning)

    failed = [change for change in changes if change.verdict == "failed"]
    helped_forks = [change for change in changes if change.in_fork and change.verdict == "helped"]
    found = []
    for cause in causes:
        advice = "watch the failures" if cause.place else "see where it fails"
        finding = Finding(cause.kind, cause.title, cause.evidence, "map", advice, cause.place)
        if diagnosis and trainer and (not waits or cause.kind == "regressed"):
            general = () if cause in diagnosis.causes else diagnosis.fixes.get(cause.kind, ())
            fixes = [*general, *cause.fixes]
            if cause.place and cause.kind != "regressed" and learning.symptom and learning.symptom.flat:
                fixes += _more_entropy(config)
            untried = (f for f in fixes if not any(change.includes(f, config.settings) for change in failed))
            offers = (with_fix(finding, fix, run, config, status, trainer) for fix in untried)
            if not any(change.includes(fix, config.settings) for change in helped_forks for fix in fixes):
                finding = next(filter(None, offers), finding)
        found.append(finding)
    if found and diagnosis and diagnosis.problem:
        evidence = f"{found[0].evidence} Its cause could not be tested: {diagnosis.problem}."
        found[0] = replace(found[0], evidence=evidence)
    return [*faults, *found, *_verdicts(run, terms, changes, still_fails=True)]


def no_findings_text(terms: Terms, history: History) -> str:
    """Say what it means that a run has no findings."""
    if terms.learns and is_too_early(history) and history.score(most=RECENT_EPISODES).success < SOLVED:
        return "It is too early to tell whether this run learns"
    return "Nothing looks wrong"


def _score_change(terms: Terms, before: Score, after: Score) -> str:
    return (
        f"{terms.success} rate went from {before.success:.0%} to {after.success:.0%}, and the furthest"
        f" {terms.axis} from {long_number(before.max_pos)} to {long_number(after.max_pos)}"
    )


def _briefly(name: str, new: object) -> str:
    return setting_text(name, new) if len(str(new)) <= _LONGEST_VALUE else f"a new {name.replace('_', '-')}"


def _verdicts(run: Run, terms: Terms, changes: list[Change], *, still_fails: bool) -> Iterator[Finding]:
    """Report on the latest change, and on earlier ones that failed while the run still does."""
    for change in reversed(changes):
        verdict = change.verdict
        if not (verdict == "failed" and still_fails) and (change is not changes[-1] or verdict == "failed"):
            continue
        what = ", ".join(_briefly(name, new) for name, (_, new) in change.settings.items())
        if change.practice:
            what = f"practice at {terms.axis} {change.practice[1]}"
        where = "" if change.run == run else f", in {change.run.name}"
        evidence = f"It began at step {short_count(change.step)}{where}."
        if change.after.episodes:
            scores = _score_change(terms, change.before, change.after)
            evidence += f" In {short_count(change.steps)} steps, the {scores}."
        if verdict == "helped" and (wall := change.removed_wall):
            evidence += f" Episodes no longer fail at {terms.axis} {wall.start}."
        kind, title = {
            "helped": ("helped", f"It helped: {what}"),
            "failed": ("did_not_help", f"It did not help: {what}"),
            "too early": ("trying", f"Too early to judge: {what}"),
        }[verdict]
        fork = change.run.name if change.in_fork else ""
        yield Finding(kind, title, evidence, "map", "see how it does now", about_fork=fork)


def _regressed(
    run: Run, config: Config, status: Status, terms: Terms, learning: Learning, changes: list[Change]
) -> Cause:
    peak = learning.peak
    assert peak is not None
    evidence = f"Since then, the {_score_change(terms, peak, learning.recent)}."
    undo = {
        name: old
        for change in reversed(changes)
        if change.run == run and change.verdict != "helped" and change.after.step > peak.step
        for name, (old, _) in change.settings.items()
    }
    fixes = [back_to_best(config)]
    if undo:
        evidence += f" The run's {' and '.join(name.replace('_', '-') for name in undo)} had been changed."
        fixes.insert(0, Fix("go back to the best, and undo the change", undo, "best"))
    verb = "did better" if peak.success > learning.recent.success else "got further"
    title = f"It {verb} at step {short_count(peak.step)}"
    place = learning.symptom.place if learning.symptom else None
    return Cause("regressed", title, evidence, place, fixes if status.best else [])


def _stuck(terms: Terms, learning: Learning) -> Iterator[Cause]:
    if spot := learning.stuck:
        place, cause = (spot.level, spot.start, spot.start + terms.bucket_size), next(iter(spot.causes))
        where = f"{terms.axis} {spot.start}–{place[2] - 1}" + (f" of {spot.level}" if spot.level else "")
        evidence = (
            f"{spot.count:,} of the {spot.reached:,} latest episodes that got there failed there"
            f" ({spot.failure_rate:.0%}), most often: {terms.label(cause)}."
        )
        if cause == SENT_BACK:  # the mistake was made earlier, so practice just before it cannot help
            yield Cause(SENT_BACK, f"Sent back at {where}", evidence, place)
        else:
            yield Cause("stuck", f"Stuck at {where}", evidence, place, [Fix("practise it", practise=place)])


def _farming(terms: Terms, history: History) -> Iterator[Cause]:
    recent = history.window(terms.bucket_size, episodes=RECENT_EPISODES * max(1, len(history.furthest)))
    loops = recent.stagnation.get("score_loop", 0)
    if recent.episodes >= RECENT_EPISODES and loops >= _LOOP_SHARE * recent.episodes:
        evidence = f"{loops:,} of the last {recent.episodes:,} episodes kept scoring without advancing."
        yield Cause("score_loop", "Farming score", evidence)


def _bonus_dominates(history: History) -> Iterator[Cause]:
    episodes = [episode for episode in history.latest(RECENT_EPISODES) if episode.rewarded]
    bonus = sum(abs(episode.intrinsic_reward or 0.0) for episode in episodes) / max(1, len(episodes))
    reward = sum(abs(episode.episode_reward) for episode in episodes) / max(1, len(episodes))
    if len(history) >= RECENT_EPISODES and bonus > 2 * reward > 0:
        yield Cause(
            "bonus",
            "The curiosity bonus outweighs the reward",
            f"In the last {len(episodes)} episodes, the curiosity bonus averaged"
            f" {long_number(bonus)} an episode, and the game's reward {long_number(reward)}.",
        )


def _more_entropy(config: Config) -> list[Fix]:
    if "entropy_coef" not in config.settings:
        return []
    tripled = scaled(config, ["entropy_coef"], 3).get("entropy_coef", 0)
    return [Fix("raise the entropy bonus", {"entropy_coef": max(tripled, _LEAST_ENTROPY_COEF)})]


def _collapsed(config: Config, metrics: Metrics) -> Iterator[Cause]:
    series = metrics.series.get("train/entropy_loss")
    # A Gaussian's entropy passes through zero on its way down, which says nothing.
    if series is None or len(series.values) < 10 or "train/std" in metrics.series:
        return
    peak, now = -min(series.values), -fmean(series.values[-5:])
    if max(series.values) <= 0 and now < _COLLAPSED * peak:
        evidence = f"The policy's entropy fell from {peak:.2f} to {now:.3f} before it learnt to succeed."
        yield Cause("entropy", "Entropy collapsed", evidence, fixes=_more_entropy(config))


def _no_gain(config: Config, status: Status, terms: Terms, learning: Learning) -> Iterator[Cause]:
    if (since := learning.flat_since) is None:
        return
    recent = learning.recent
    evidence = (
        f"Progress and success are no better than they were before step {short_count(since)}: the"
        f" {terms.success} rate is {recent.success:.0%}, and the furthest {terms.axis}"
        f" {long_number(recent.max_pos)}."
    )
    if status.best:
        evidence += f" The best checkpoint is from step {short_count(status.best.timesteps)}."
    fixes = [*_more_entropy(config), Fix("lower the learning rate", lower_learning_rate(config))]
    yield Cause("no_gain", f"No gain for {short_count(recent.step - since)} steps", evidence, fixes=fixes)
