"""The verdict on one claim, from its interval or its test, and its retests."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from reportgen.analysis.challenges import Retests, run_challenges
from reportgen.analysis.challenges.base import Estimand, FitContext, Retest
from reportgen.analysis.evidence import FitEvidence, SubModels
from reportgen.analysis.subjects import Subject
from reportgen.engine.algebra.inference import Estimates, JointTest, SubModel, estimate, f_tail, joint_test
from reportgen.engine.model import DiagnosticsWanted, FittedModel, NoConvergence, Unavailable, WeakestTest
from reportgen.engine.structure import Grouping
from reportgen.record.base import Verdict
from reportgen.record.claims import UNAVAILABLE, ChallengeResult, Claim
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
    inputs_suffice = model.design_qr_of(estimates.fit).determines(estimates.quantities[[line]])[0]
    return "separation" if inputs_suffice else "exact_dependency"


def needs_challenging(estimates: Estimates, estimand: Estimand) -> bool:
    """Every interval does, for the wording that survives. A joint test does only if it is significant."""
    if estimand.test:
        return estimand.test.p_value < 1 - estimates.confidence
    return bool(np.isfinite(estimates.half_widths[estimand.line]))


def rule(
    context: FitContext, estimand: Estimand, retests: Retests, region: Region | None, doubt: str
) -> ClaimRuling:
    """With no region, a claim about a quantity is its estimate's sign.

    `doubt` is the cause to give if the interval or the test settles nothing.
    """
    if not context.estimates.errors.exist:
        doubt = "perfect_fit"
    if estimand.test:
        return _rule_on_test(estimand.test, retests, 1 - context.estimates.confidence, doubt)
    if cause := unidentified(context.model, context.estimates, estimand.line):
        return ClaimRuling(Verdict.NOT_IDENTIFIABLE, cause)
    return _rule_on_quantity(context, estimand, retests, region, doubt)


def _precision(context: FitContext, estimand: Estimand) -> tuple[float, float, float]:
    """The claim's standard error, the half-width of its interval, and its p-value.

    A few clusters can agree by luck and give tiny errors, so theirs are never taken to be below HC3's.
    """
    estimates, line, design = context.estimates, estimand.line, context.model.design
    own = estimates.standard_errors[line], estimates.half_widths[line], estimates.p_values[line]
    clustered = [
        design.categories[name] for name in context.audit.covariance.columns if name in design.categories
    ]
    if context.evidence.diagnostics is None or all(len(each.levels) >= FEW_CLUSTERS for each in clustered):
        return own
    hc3 = context.diagnostics.hc3
    (error,), (half,) = (
        hc3.errors(estimand.contrasts),
        hc3.half_widths(estimand.contrasts, estimates.confidence),
    )
    if not half > own[1]:
        return own
    return (
        error,
        half,
        float(f_tail((estimates.values[line] / error) ** 2, 1, hc3.df_of_all(estimand.contrasts))),
    )


def _rule_on_test(test: JointTest, retests: Retests, alpha: float, doubt: str) -> ClaimRuling:
    tested, significant = len(test.sub_model.hypothesis), test.p_value < alpha
    # What separation leaves of an input can still show that it matters, but never that it may not.
    if test.sub_model.separated and not significant:
        return ClaimRuling(Verdict.NOT_IDENTIFIABLE, "separation", joint_df=0)
    if not tested:
        return ClaimRuling(Verdict.NOT_IDENTIFIABLE, "exact_dependency", joint_df=0)
    ruling = ClaimRuling(Verdict.NOT_ESTABLISHED, doubt, p_value=test.p_value, joint_df=tested)
    if not significant:
        return ruling
    return _challenged(ruling, retests, lambda retest: _p_margin(retest, alpha))


def _rule_on_quantity(
    context: FitContext, estimand: Estimand, retests: Retests, region: Region | None, doubt: str
) -> ClaimRuling:
    value, alpha = context.estimates.values[estimand.line], 1 - context.estimates.confidence
    error, half, p_value = _precision(context, estimand)
    low, high = value - half, value + half
    ruling = ClaimRuling(Verdict.NOT_ESTABLISHED, doubt, value, error, low, high)
    if np.isnan(half):
        return ruling
    safe_low, safe_high = _safe_range(low, high, [each for some in retests.values() for each in some], alpha)
    ruling = replace(ruling, p_value=p_value, safe_low=safe_low, safe_high=safe_high)

    claimed = region or (Region(above=0.0) if value > 0 else Region(below=0.0))
    if claimed.holds(low, high):
        return _challenged_within(ruling, retests, claimed, alpha)
    for opposite in (Region(below=claimed.above), Region(above=claimed.below)):
        if opposite.holds(low, high):
            against = _challenged_within(ruling, retests, opposite, alpha)
            if against.verdict.stands:
                return replace(against, verdict=Verdict.CONTRADICTED, cause=None)
            return replace(ruling, challenges=against.challenges)
    return ruling


def _challenged_within(ruling: ClaimRuling, retests: Retests, region: Region, alpha: float) -> ClaimRuling:
    def margin(retest: Retest) -> float:
        if retest.p_value is not None:
            return _p_margin(retest, alpha)
        if np.isnan(retest.low):
            return -np.inf
        return min(retest.low - region.above, region.below - retest.high)

    if not region.implies_sign:
        retests = {name: [each for each in some if each.p_value is None] for name, some in retests.items()}
    return _challenged(ruling, retests, margin)


def _p_margin(retest: Retest, alpha: float) -> float:
    if retest.p_value is None or np.isnan(retest.p_value):
        return -np.inf
    return float(np.log(alpha) - np.log(retest.p_value))


def _challenged(ruling: ClaimRuling, retests: Retests, margin: Callable[[Retest], float]) -> ClaimRuling:
    """`margin` is above zero for a retest that the claim survives. Each challenge's closest is recorded."""
    results = []
    for name, some in retests.items():
        applied = [retest for retest in some if not retest.skipped]
        if applied:
            closest = min(reversed(applied), key=margin)
            results.append(_result(name, closest, held=bool(margin(closest) > 0)))
        elif some:
            results.append(ChallengeResult(name, None, some[0].skipped, finding=some[0].explanation.finding))
    broken = next((result.name for result in results if result.held is False), None)
    ruling = replace(ruling, challenges=tuple(results))
    if broken:
        return replace(ruling, verdict=Verdict.FRAGILE, cause=broken)
    if any(retest.skipped == UNAVAILABLE for some in retests.values() for retest in some):
        return replace(ruling, verdict=Verdict.UNCHALLENGED, cause=UNAVAILABLE)
    return replace(ruling, verdict=Verdict.SUPPORTED, cause=None)


def _result(name: str, retest: Retest, held: bool) -> ChallengeResult:
    return ChallengeResult(
        name,
        held,
        ci_low=retest.low,
        ci_high=retest.high,
        p_value=retest.p_value,
        row=retest.row,
        undetermined=retest.p_value is None and bool(np.isnan(retest.low)),
        tests=retest.tests,
        condition=retest.explanation.condition,
        finding=retest.explanation.finding,
        mend="" if held else retest.explanation.mend,
    )


def _safe_range(
    low: float, high: float, retests: Sequence[Retest], alpha: float
) -> tuple[float | None, float | None]:
    """The hull of all the intervals. An end that would imply a sign which some retest breaks is left open."""
    applied = [retest for retest in retests if not retest.skipped]
    intervals = [retest for retest in applied if retest.p_value is None]
    low = np.min([low, *(retest.low for retest in intervals)])
    high = np.max([high, *(retest.high for retest in intervals)])
    no_sign = any(retest.p_value is not None and not retest.p_value < alpha for retest in applied)
    safe_low = None if no_sign and low >= 0 else low
    safe_high = None if no_sign and high <= 0 else high
    return safe_low, safe_high


# Claims that await a verdict. They are judged together, so that they share each challenge's passes.


@dataclass(frozen=True)
class PendingClaim:
    claim: Claim  # Its verdict is a placeholder, and its cause is the one to give if it is not established.
    estimand: Estimand
    region: Region | None = None


class PendingClaims:
    """Judges claims, and keeps count of the units that they were tried on."""

    def __init__(self) -> None:
        self.units: Counter[Grouping] = Counter()

    def judge(self, context: FitContext, pending: Sequence[PendingClaim]) -> list[Claim]:
        estimands = [each.estimand for each in pending if needs_challenging(context.estimates, each.estimand)]
        retests = run_challenges(context, estimands)
        claims = []
        for each in pending:
            own = retests.get(each.estimand, {})
            every = [retest for some in own.values() for retest in some]
            self.units.update(retest.units for retest in every if retest.units is not None)
            ruling = rule(context, each.estimand, own, each.region, str(each.claim.cause))
            new_sample = next((retest.new_sample for retest in every if retest.new_sample), None)
            claim = msgspec.structs.replace(each.claim, **vars(ruling), new_sample=new_sample)
            if claim.verdict is Verdict.UNCHALLENGED and not context.model.has_rows:
                claim = msgspec.structs.replace(claim, cause="no_rows")
            claims.append(claim)
        return claims


# A second hearing, by the likelihood ratio, for claims that Wald's interval fails near separation.
#
# When an input all but settles the outcome, as a good vaccine does, its standard error grows faster than its
# estimate (Hauck and Donner, 1977). The likelihood ratio has no such fault. The challenges are then run as
# score tests, from the fit without the input.

WALD_FAILS = 1.25  # The likelihood ratio is this many times Wald's χ², which it equals far from separation.
MOST_HEARINGS = 20  # Each takes its own passes, so the strongest are heard.


def rejudged_near_separation(
    pending_claims: PendingClaims,
    context: FitContext,
    sub_models: SubModels,
    pending: Sequence[PendingClaim],
    claims: Sequence[Claim],
) -> list[Claim]:
    """The claims, with those replaced that the likelihood ratio settles."""
    # If every outcome is predicted with certainty, it has more likely leaked than been explained.
    if context.estimates.errors.scale_estimated or not context.estimates.fit.rank:
        return list(claims)
    p_values = {}
    for each, claim in zip(pending, claims, strict=True):
        subject = each.estimand.subject
        if claim.kind != "stated" and subject and (sub_model := sub_models.get(frozenset(subject.terms))):
            p_value = _tail(sub_model.rise, sub_model)
            if p_value < 1 - context.estimates.confidence and _wald_fails(claim, sub_model):
                p_values[subject] = p_value
    family = {**context.evidence.p_values, **p_values}

    found = list(claims)
    for subject in sorted(p_values, key=lambda each: p_values[each])[:MOST_HEARINGS]:
        about = [k for k, each in enumerate(pending) if each.estimand.subject == subject]
        try:
            # The automatic claim comes after any that were stated.
            heard = _hear(
                pending_claims,
                context,
                subject,
                sub_models[frozenset(subject.terms)],
                family,
                claims[about[-1]],
            )
        except (Unavailable, NoConvergence):
            continue
        if heard:
            for k in about:
                found[k] = _carried_over(heard, claims[k], pending[k].region)
    return found


def _tail(rise: float, sub_model: SubModel) -> float:
    return float(f_tail(rise / max(sub_model.rank_lost, 1), sub_model.rank_lost, np.inf))


def _wald_fails(claim: Claim, sub_model: SubModel) -> bool:
    if claim.verdict.stands:
        return False
    if any(each.name == "new_sample" and each.held is False for each in claim.challenges):
        return False
    if sub_model.separated or any(each.name == "one_row" and each.undetermined for each in claim.challenges):
        return True
    if claim.estimate is None or not claim.se:
        return False
    return sub_model.rise > WALD_FAILS * (claim.estimate / claim.se) ** 2


def _hear(
    pending_claims: PendingClaims,
    context: FitContext,
    subject: Subject,
    sub_model: SubModel,
    family: Mapping[Subject, float],
    claim: Claim,
) -> Claim | None:
    """The automatic claim again. None unless the ratio and the score test hold, even without a row."""
    model, confidence, columns = context.model, context.estimates.confidence, sub_model.columns
    near_null = model.around_null(columns)
    fit = near_null.full
    estimates = estimate(fit, near_null.errors(fit), np.zeros((0, model.design.width)), confidence)
    test = joint_test(fit, estimates.errors, SubModel.not_refitted(fit, columns))
    if not test.p_value < 1 - confidence:
        return None
    diagnostics = near_null.diagnostics(estimates, DiagnosticsWanted([test], groups=context.audit.groups))
    weakest = diagnostics.leave_one_out.tests[test]
    if weakest.row:
        weakest = WeakestTest(_tail(model.likelihood_ratio(columns, weakest.row), sub_model), weakest.row)
    if not weakest.p_value < 1 - confidence:
        return None
    diagnostics = replace(
        diagnostics, leave_one_out=replace(diagnostics.leave_one_out, tests={test: weakest})
    )

    evidence = FitEvidence(estimates, context.evidence.subjects, {}, {subject: test}, family, diagnostics)
    weights = {} if subject.column is None else {subject.column: 1.0}
    estimand = Estimand(
        subject.terms,
        test.sub_model.hypothesis,
        test=test,
        subject=subject,
        weights=weights,
        signed=bool(weights),
    )
    (heard,) = pending_claims.judge(
        FitContext(near_null, evidence, replace(context.audit, refitted=None)),
        [PendingClaim(claim, estimand)],
    )
    heard = msgspec.structs.replace(
        heard, p_value=family[subject], likelihood_ratio=True, new_sample=claim.new_sample
    )
    if subject.column is None:
        return heard
    low, high = model.profile_interval(subject.column, confidence)
    if not (low > 0 or high < 0):  # A refit on the way did not converge.
        return None
    return msgspec.structs.replace(
        heard, joint_df=None, estimate=claim.estimate, se=claim.se, ci_low=low, ci_high=high
    )


def _carried_over(heard: Claim, claim: Claim, region: Region | None) -> Claim:
    """The hearing settles the automatic claim, and a stated one about the same sign."""
    if claim.kind != "stated":
        return heard
    if region not in (None, Region(above=0.0), Region(below=0.0)):
        return claim
    settled = msgspec.structs.replace(
        claim,
        verdict=heard.verdict,
        cause=heard.cause,
        ci_low=heard.ci_low,
        ci_high=heard.ci_high,
        p_value=heard.p_value,
        challenges=heard.challenges,
        safe_low=heard.safe_low,
        safe_high=heard.safe_high,
        likelihood_ratio=True,
    )
    positive = (heard.ci_low or 0.0) > 0
    if region is None or positive == (region.above == 0):
        return settled
    if heard.verdict.stands:
        return msgspec.structs.replace(settled, verdict=Verdict.CONTRADICTED, cause=None)
    return claim
