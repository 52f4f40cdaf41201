"""The verdict on one claim, from its interval or its test, and its trials."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportgen.analysis.challenges import Trials
from reportgen.analysis.challenges.base import Case, Question, Trial
from reportgen.engine.algebra.distributions import f_tail
from reportgen.engine.algebra.inference import Estimates, JointTest
from reportgen.engine.model import FittedModel
from reportgen.record.base import Verdict
from reportgen.record.claims import UNAVAILABLE, ChallengeResult
from reportgen.record.model import FEW_CLUSTERS, Unidentified


@dataclass(frozen=True)
class Region:
    """The values that a claim allows: above < quantity < below."""

    above: float = -np.inf
    below: float = np.inf

    def holds(self, low: float, high: float) -> bool:
        return bool(self.above < low and high < self.below)

    @property
    def implies_sign(self) -> bool:
        return not self.holds(0.0, 0.0)


@dataclass(frozen=True)
class ClaimRuling:
    """The fields of a claim that the evidence decides."""

    verdict: Verdict
    cause: str | None
    estimate: float | None = None
    se: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    p_value: float | None = None
    joint_df: int | None = None
    challenges: tuple[ChallengeResult, ...] = ()
    safe_low: float | None = None
    safe_high: float | None = None


def unidentified(model: FittedModel, estimates: Estimates, line: int) -> Unidentified | None:
    """Why a quantity has no estimate, if it has none."""
    if np.isfinite(estimates.values[line]):
        return None
    inputs_suffice = model.geometry_of(estimates.fit).determines(estimates.quantities[[line]])[0]
    return "separation" if inputs_suffice else "exact_dependency"


def needs_challenging(estimates: Estimates, question: Question) -> bool:
    """Every interval does, for the wording that survives. A joint test does only if it is significant."""
    if question.test:
        return question.test.p_value < 1 - estimates.confidence
    return bool(np.isfinite(estimates.half_widths[question.line]))


def rule(case: Case, question: Question, trials: Trials, region: Region | None, doubt: str) -> ClaimRuling:
    """With no region, a claim about a quantity is its estimate's sign.

    `doubt` is the cause to give if the interval or the test settles nothing.
    """
    if not case.estimates.errors.exist:
        doubt = "perfect_fit"
    if question.test:
        return _rule_on_test(question.test, trials, 1 - case.estimates.confidence, doubt)
    if cause := unidentified(case.model, case.estimates, question.line):
        return ClaimRuling(Verdict.NOT_IDENTIFIABLE, cause)
    return _rule_on_quantity(case, question, trials, region, doubt)


def _precision(case: Case, question: Question) -> tuple[float, float, float]:
    """The claim's standard error, the half-width of its interval, and its p-value.

    A few clusters can agree by luck and give tiny errors, so theirs are never taken to be below HC3's.
    """
    estimates, line, design = case.estimates, question.line, case.model.design
    own = estimates.standard_errors[line], estimates.half_widths[line], estimates.p_values[line]
    clustered = [
        design.categories[name] for name in case.circumstances.covariance.columns if name in design.categories
    ]
    if case.evidence.diagnostics is None or all(len(each.levels) >= FEW_CLUSTERS for each in clustered):
        return own
    hc3 = case.diagnostics.hc3
    (error,), (half,) = hc3.errors(question.white), hc3.half_widths(question.white, estimates.confidence)
    if not half > own[1]:
        return own
    return error, half, float(f_tail((estimates.values[line] / error) ** 2, 1, hc3.df_of_all(question.white)))


def _rule_on_test(test: JointTest, trials: Trials, alpha: float, doubt: str) -> ClaimRuling:
    tested, significant = len(test.sub_model.hypothesis), test.p_value < alpha
    # What separation leaves of an input can still show that it matters, but never that it may not.
    if test.sub_model.separated and not significant:
        return ClaimRuling(Verdict.NOT_IDENTIFIABLE, "separation", joint_df=0)
    if not tested:
        return ClaimRuling(Verdict.NOT_IDENTIFIABLE, "exact_dependency", joint_df=0)
    ruling = ClaimRuling(Verdict.NOT_ESTABLISHED, doubt, p_value=test.p_value, joint_df=tested)
    if not significant:
        return ruling
    return _challenged(ruling, trials, lambda trial: _p_margin(trial, alpha))


def _rule_on_quantity(
    case: Case, question: Question, trials: Trials, region: Region | None, doubt: str
) -> ClaimRuling:
    value, alpha = case.estimates.values[question.line], 1 - case.estimates.confidence
    error, half, p_value = _precision(case, question)
    low, high = value - half, value + half
    ruling = ClaimRuling(Verdict.NOT_ESTABLISHED, doubt, value, error, low, high)
    if np.isnan(half):
        return ruling
    safe_low, safe_high = _safe_range(low, high, [each for some in trials.values() for each in some], alpha)
    ruling = replace(ruling, p_value=p_value, safe_low=safe_low, safe_high=safe_high)

    claimed = region or (Region(above=0.0) if value > 0 else Region(below=0.0))
    if claimed.holds(low, high):
        return _challenged_within(ruling, trials, claimed, alpha)
    for opposite in (Region(below=claimed.above), Region(above=claimed.below)):
        if opposite.holds(low, high):
            against = _challenged_within(ruling, trials, opposite, alpha)
            if against.verdict.stands:
                return replace(against, verdict=Verdict.CONTRADICTED, cause=None)
            return replace(ruling, challenges=against.challenges)
    return ruling


def _challenged_within(ruling: ClaimRuling, trials: Trials, region: Region, alpha: float) -> ClaimRuling:
    def margin(trial: Trial) -> float:
        if trial.p_value is not None:
            return _p_margin(trial, alpha)
        if np.isnan(trial.low):
            return -np.inf
        return min(trial.low - region.above, region.below - trial.high)

    if not region.implies_sign:
        trials = {name: [each for each in some if each.p_value is None] for name, some in trials.items()}
    return _challenged(ruling, trials, margin)


def _p_margin(trial: Trial, alpha: float) -> float:
    if trial.p_value is None or np.isnan(trial.p_value):
        return -np.inf
    return float(np.log(alpha) - np.log(trial.p_value))


def _challenged(ruling: ClaimRuling, trials: Trials, margin: Callable[[Trial], float]) -> ClaimRuling:
    """`margin` is above zero for a trial that the claim survives. Each challenge's closest is recorded."""
    results = []
    for name, some in trials.items():
        applied = [trial for trial in some if not trial.skipped]
        if applied:
            closest = min(reversed(applied), key=margin)
            results.append(_result(name, closest, held=bool(margin(closest) > 0)))
        elif some:
            results.append(ChallengeResult(name, None, some[0].skipped, finding=some[0].telling.finding))
    broken = next((result.name for result in results if result.held is False), None)
    ruling = replace(ruling, challenges=tuple(results))
    if broken:
        return replace(ruling, verdict=Verdict.FRAGILE, cause=broken)
    if any(trial.skipped == UNAVAILABLE for some in trials.values() for trial in some):
        return replace(ruling, verdict=Verdict.UNCHALLENGED, cause=UNAVAILABLE)
    return replace(ruling, verdict=Verdict.SUPPORTED, cause=None)


def _result(name: str, trial: Trial, held: bool) -> ChallengeResult:
    return ChallengeResult(
        name,
        held,
        ci_low=trial.low,
        ci_high=trial.high,
        p_value=trial.p_value,
        row=trial.row,
        undetermined=trial.p_value is None and bool(np.isnan(trial.low)),
        tests=trial.tests,
        condition=trial.telling.condition,
        finding=trial.telling.finding,
        mend="" if held else trial.telling.mend,
    )


def _safe_range(
    low: float, high: float, trials: Sequence[Trial], alpha: float
) -> tuple[float | None, float | None]:
    """The hull of all the intervals. An end that would imply a sign which some trial breaks is left open."""
    applied = [trial for trial in trials if not trial.skipped]
    intervals = [trial for trial in applied if trial.p_value is None]
    low = np.min([low, *(trial.low for trial in intervals)])
    high = np.max([high, *(trial.high for trial in intervals)])
    no_sign = any(trial.p_value is not None and not trial.p_value < alpha for trial in applied)
    safe_low = None if no_sign and low >= 0 else low
    safe_high = None if no_sign and high <= 0 else high
    return safe_low, safe_high
