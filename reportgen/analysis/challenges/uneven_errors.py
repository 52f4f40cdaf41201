"""Does the claim hold if some rows are noisier than others?"""

from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.analysis.challenges.base import (
    Challenge,
    Estimand,
    Explanation,
    FitContext,
    Retest,
    retests_under,
)
from reportgen.engine.algebra.arrays import lengths
from reportgen.engine.algebra.inference import Alternative, JointTest, Uncertainty, f_tail
from reportgen.record.claims import ChallengeSummary

CONDITION = "with robust errors"
MUCH_NOISIER = 1.5  # HC3 errors, over the classical ones.
FEW_ROWS = 30  # With more, the degrees of freedom hardly matter.


def retests(context: FitContext, estimands: Sequence[Estimand]) -> Iterator[Retest]:
    is_classical = context.audit.covariance.kind == "classical"
    mend = "Report robust standard errors." if is_classical else "Confirm the result on more rows."
    explanation = Explanation(CONDITION, mend)
    hc3 = context.diagnostics.hc3
    yield from retests_under(context, Alternative(hc3), estimands, explanation)
    yield from _on_few_noisy_rows(context, [each for each in estimands if not each.test])
    explanation = Explanation(
        CONDITION, "Look for levels or values that only a few noisy rows have, and merge them."
    )
    for estimand in estimands:
        if estimand.test:
            yield Retest(estimand, explanation, p_value=_robust_score_p(context, estimand, estimand.test))


def _on_few_noisy_rows(context: FitContext, estimands: Sequence[Estimand]) -> Iterator[Retest]:
    """If the rows that carry a claim are the noisy ones, only they show how noisy.

    The claim must then hold with HC2 errors on few degrees of freedom (after Bell and McCaffrey, 2002).
    """
    estimates, hc3 = context.estimates, context.diagnostics.hc3
    contrasts = estimates.contrasts[[each.line for each in estimands]]
    factors = hc3.errors(contrasts) / lengths(contrasts) / np.sqrt(estimates.errors.for_claims.scale)
    noisy = [each for each, factor in zip(estimands, factors, strict=True) if factor > MUCH_NOISIER]
    if not noisy:
        return
    explanation = Explanation(CONDITION, "A few noisy rows carry this claim. Collect more rows like them.")
    counts, variances = context.model.effective_rows(
        context.estimates.fit, np.vstack([each.contrasts for each in noisy])
    )
    for estimand, count, variance in zip(noisy, counts, variances, strict=True):
        if count < FEW_ROWS:
            errors = Uncertainty(variance, min(max(count - 1, 1.0), hc3.df))
            yield from retests_under(context, Alternative(errors), [estimand], explanation)


def _robust_score_p(context: FitContext, estimand: Estimand, test: JointTest) -> float:
    """bᵀM⁺b against χ², for the tested effects b and the meat M of the fit without them (Boos, 1992).

    Wald's test trusts each level's own residuals, and a level of a few rows may happen to have small ones.
    """
    effects = estimand.contrasts @ context.estimates.fit.effects
    statistic = effects @ np.linalg.lstsq(context.diagnostics.restricted_meats[test], effects)[0]
    return float(f_tail(statistic / len(effects), len(effects), np.inf))


CHALLENGE = Challenge(
    ChallengeSummary(
        name="uneven_errors",
        description="robust (HC3) errors",
        problem="does not survive allowing for rows that scatter more than others",
        routine=True,
    ),
    retests,
)
