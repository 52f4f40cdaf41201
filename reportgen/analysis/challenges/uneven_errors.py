"""Does the claim hold if some rows are noisier than others?"""

from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.analysis.challenges.base import (
    Case,
    Challenge,
    Question,
    Telling,
    Trial,
    trials_under,
)
from reportgen.engine.algebra.arrays import lengths
from reportgen.engine.algebra.distributions import f_tail
from reportgen.engine.algebra.inference import JointTest
from reportgen.engine.algebra.uncertainty import Alternative, Uncertainty
from reportgen.record.claims import ChallengeSummary

CONDITION = "with robust errors"
MUCH_NOISIER = 1.5  # HC3 errors, over the classical ones.
FEW_ROWS = 30  # With more, the degrees of freedom hardly matter.


def trials(case: Case, questions: Sequence[Question]) -> Iterator[Trial]:
    is_classical = case.circumstances.covariance.kind == "classical"
    mend = "Report robust standard errors." if is_classical else "Confirm the result on more rows."
    telling = Telling(CONDITION, mend)
    hc3 = case.diagnostics.hc3
    yield from trials_under(case, Alternative(hc3), questions, telling)
    yield from _on_few_noisy_rows(case, [each for each in questions if not each.test])
    telling = Telling(CONDITION, "Look for levels or values that only a few noisy rows have, and merge them.")
    for question in questions:
        if question.test:
            yield Trial(question, telling, p_value=_robust_score_p(case, question, question.test))


def _on_few_noisy_rows(case: Case, questions: Sequence[Question]) -> Iterator[Trial]:
    """If the rows that carry a claim are the noisy ones, only they show how noisy.

    The claim must then hold with HC2 errors on few degrees of freedom (after Bell and McCaffrey, 2002).
    """
    estimates, hc3 = case.estimates, case.diagnostics.hc3
    white = estimates.white[[each.line for each in questions]]
    factors = hc3.errors(white) / lengths(white) / np.sqrt(estimates.errors.for_claims.scale)
    noisy = [each for each, factor in zip(questions, factors, strict=True) if factor > MUCH_NOISIER]
    if not noisy:
        return
    telling = Telling(CONDITION, "A few noisy rows carry this claim. Collect more rows like them.")
    counts, variances = case.model.effective_rows(
        case.estimates.fit, np.vstack([each.white for each in noisy])
    )
    for question, count, variance in zip(noisy, counts, variances, strict=True):
        if count < FEW_ROWS:
            errors = Uncertainty(variance, min(max(count - 1, 1.0), hc3.df))
            yield from trials_under(case, Alternative(errors), [question], telling)


def _robust_score_p(case: Case, question: Question, test: JointTest) -> float:
    """bᵀM⁺b against χ², for the tested effects b and the meat M of the fit without them (Boos, 1992).

    Wald's test trusts each level's own residuals, and a level of a few rows may happen to have small ones.
    """
    effects = question.white @ case.estimates.fit.effects
    statistic = effects @ np.linalg.lstsq(case.diagnostics.restricted_meats[test], effects)[0]
    return float(f_tail(statistic / len(effects), len(effects), np.inf))


CHALLENGE = Challenge(
    ChallengeSummary(
        name="uneven_errors",
        description="robust (HC3) errors",
        problem="does not survive allowing for rows that scatter more than others",
        routine=True,
    ),
    trials,
)
