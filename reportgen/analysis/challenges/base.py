"""What a challenge is given, and what it gives back."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from reportgen.analysis.evidence import FitEvidence
from reportgen.analysis.subjects import Subject
from reportgen.engine.algebra.arrays import Array, where_defined
from reportgen.engine.algebra.inference import (
    Alternative,
    Estimates,
    JointTest,
    Uncertainty,
    critical,
    f_tail,
)
from reportgen.engine.model import FittedModel, RowDiagnostics, Unavailable
from reportgen.engine.structure import Grouping, Structure
from reportgen.inputs.request import Covariance
from reportgen.record.checks import NewEstimate
from reportgen.record.claims import ChallengeSummary
from reportgen.record.names import Names

HAUSMAN_SHARE = 0.9  # Of the fit's variance. What is left keeps a refit that changes little from counting.


@dataclass(frozen=True, eq=False)
class Estimand:
    """What a claim asks of a fit: about one quantity or, with a `test`, about some columns together."""

    terms: tuple[int, ...]
    contrasts: Array  # The quantity, or the test's hypothesis, in whitened coordinates.
    line: int = -1  # A quantity's place among the fit's estimates.
    test: JointTest | None = None
    subject: Subject | None = None  # The automatic claim that it is, or whose quantity it shares.
    weights: Mapping[int, float] = field(default_factory=dict)  # Of a quantity, by raw column.
    signed: bool = False  # A test of one column, which fails if the estimate's sign turns.


@dataclass(frozen=True)
class AuditContext:
    """What is known of the rows and the model's history, beyond the fit."""

    covariance: Covariance
    names: Names  # What readers call the columns.
    groups: str | None = None  # The column whose levels are left out in turn.
    structure: Structure = field(default_factory=Structure)
    rows_are_counts: bool = False  # Under frequency weights.
    candidates: int = 0  # How many inputs were searched to reach the model.
    # The coefficients that were handed over and are not the refit's, by raw column.
    handed_over: Mapping[int, float] = field(default_factory=dict)
    refitted: FittedModel | None = None  # The same model on a second sample.


@dataclass(frozen=True)
class FitContext:
    """A fit on retest."""

    model: FittedModel
    evidence: FitEvidence
    audit: AuditContext
    # The factor by which earlier challenges found each estimand's error to be wider than the classical one.
    widening: Mapping[Estimand, float] = field(default_factory=dict)

    @property
    def estimates(self) -> Estimates:
        return self.evidence.estimates

    def name(self, label: str) -> str:
        """A column or a term as the report's readers know it."""
        return self.audit.names.of(label)

    @property
    def diagnostics(self) -> RowDiagnostics:
        if self.evidence.diagnostics is None:
            raise Unavailable
        return self.evidence.diagnostics


@dataclass(frozen=True)
class Explanation:
    """How a report tells of one retest."""

    condition: str = ""  # It opens "…, the claim no longer holds". With none, the finding says it all.
    mend: str = ""  # What to do if the claim fails it.
    finding: str = ""  # What the challenge found in the data or, if it was skipped, what went unexamined.


@dataclass(frozen=True)
class Retest:
    """One result for one estimand: an interval, or a p-value. With neither, nothing was left to estimate it.

    For a quantity, a p-value is that of its sign, and bears only on claims that imply a sign.
    """

    estimand: Estimand
    explanation: Explanation = field(default_factory=Explanation)
    low: float = np.nan
    high: float = np.nan
    p_value: float | None = None
    skipped: str | None = None  # Why the challenge does not apply, as a code.
    row: int | None = None
    tests: int | None = None
    units: Grouping | None = None  # The found units that it allowed for.
    new_sample: NewEstimate | None = None
    widening: float = 1.0  # If rows move together: the factor on the classical error, for later challenges.


@dataclass(frozen=True)
class Challenge:
    """`retests` may give any number of results for each estimand, and the claim must survive them all."""

    summary: ChallengeSummary
    retests: Callable[[FitContext, Sequence[Estimand]], Iterable[Retest]]


def retests_under(
    context: FitContext, alternative: Alternative, estimands: Iterable[Estimand], explanation: Explanation
) -> list[Retest]:
    """Each estimand's interval or Wald test, with other coefficients or another covariance."""
    estimates, uncertainty = context.estimates, alternative.uncertainty
    shift = np.zeros(estimates.fit.rank) if alternative.shift is None else alternative.shift
    quantities, retests = [], []
    for estimand in estimands:
        if estimand.test:
            retests.append(
                Retest(estimand, explanation, p_value=_wald_p(estimates, alternative, shift, estimand))
            )
        elif alternative.loses(estimand.contrasts):
            retests.append(Retest(estimand, explanation))
        else:
            quantities.append(estimand)
    if quantities:
        lines = [estimand.line for estimand in quantities]
        contrasts = estimates.contrasts[lines]
        centres = estimates.values[lines] + contrasts @ shift
        # No variance at all (a group's own dummy, say) leaves nothing to doubt.
        halves = where_defined(
            np.nan_to_num(uncertainty.half_widths(contrasts, estimates.confidence)), uncertainty.scale
        )
        for estimand, centre, half in zip(quantities, centres, halves, strict=True):
            retests.append(Retest(estimand, explanation, centre - half, centre + half))
    return retests


def retest_of_refit(
    context: FitContext, refit: Alternative, estimand: Estimand, explanation: Explanation
) -> Retest:
    """The retest under a refit that has classical errors.

    They are widened as much as the claim's own are, or as dependence among the rows calls for.
    Otherwise a claim with two faults could pass each challenge through the other fault.
    """
    own = context.estimates.errors.for_claims
    factor = max(widening_of(context, own, estimand), context.widening.get(estimand, 1.0))
    uncertainty = replace(refit.uncertainty, df=min(refit.uncertainty.df, own.df_of_all(estimand.contrasts)))
    return retest_widened(context, replace(refit, uncertainty=uncertainty), estimand, explanation, factor)


def robust_retest_of_refit(
    context: FitContext, refit: Alternative, estimand: Estimand, explanation: Explanation
) -> Retest:
    """The same, widened at least as much as HC3 errors widen the claim's own."""
    factor = max(widening_of(context, context.diagnostics.hc3, estimand), context.widening.get(estimand, 1.0))
    return retest_of_refit(replace(context, widening={estimand: factor}), refit, estimand, explanation)


def keeps_sign(context: FitContext, retest: Retest) -> bool:
    """Whether the retest is significant, in the direction of the claim's estimate."""
    if retest.estimand.test:
        return retest.p_value is not None and retest.p_value < 1 - context.estimates.confidence
    value = context.estimates.values[retest.estimand.line]
    return bool(retest.low * value > 0 and retest.high * value > 0)


def retest_widened(
    context: FitContext, refit: Alternative, estimand: Estimand, explanation: Explanation, factor: float
) -> Retest:
    """The retest under a refit whose standard errors are multiplied by `factor`."""
    uncertainty = refit.uncertainty
    matrix = None if uncertainty.matrix is None else uncertainty.matrix * factor**2
    widened = Uncertainty(uncertainty.scale * factor**2, uncertainty.df, matrix, uncertainty.growth)
    (retest,) = retests_under(context, replace(refit, uncertainty=widened), [estimand], explanation)
    return retest


def widening_of(context: FitContext, uncertainty: Uncertainty, estimand: Estimand) -> float:
    """How many times the classical standard error this covariance gives, on average over a test's columns."""
    classical = context.estimates.errors.for_claims.scale * np.square(estimand.contrasts).sum()
    return float(np.sqrt(np.trace(uncertainty.covariance(estimand.contrasts)) / classical))


def hausman(refit: Alternative, estimand: Estimand) -> float:
    """How far a refit that uses less of the evidence moves the estimand, in standard errors of that move.

    If the model is right, the move's variance is the refit's less the fit's (Hausman, 1978). For several
    columns, the answer is the z that has the same tail area as their χ².
    """
    assert refit.shift is not None
    contrasts, uncertainty = estimand.contrasts, refit.uncertainty
    move = contrasts @ refit.shift
    of_move = uncertainty.covariance(contrasts) - HAUSMAN_SHARE * uncertainty.scale * contrasts @ contrasts.T
    squares = move @ np.linalg.lstsq(of_move, move)[0] if np.isfinite(of_move).all() else np.nan
    return critical(1 - float(f_tail(squares / len(move), len(move), np.inf)), np.inf)


def _wald_p(estimates: Estimates, alternative: Alternative, shift: Array, estimand: Estimand) -> float | None:
    uncertainty, tested = alternative.uncertainty, alternative.still_testable(estimand.contrasts)
    if not len(tested) or np.isnan(uncertainty.scale):
        return None
    statistic, count = uncertainty.wald(tested, estimates.fit.effects + shift)
    if not count:
        return 0.0
    if estimand.signed and (tested @ estimates.fit.effects) @ (tested @ (estimates.fit.effects + shift)) < 0:
        return 1.0
    df = uncertainty.df_of_all(tested)
    if alternative.from_groups:  # Hotelling's T², which for one column is t on groups − 1.
        statistic, df = statistic * (df - count + 1) / df, df - count + 1
    return float(f_tail(statistic, count, df))
