"""Does the claim hold if some rows are noisier than others?"""

from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.analysis.challenges.base import Case, Challenge, Question, Telling, Trial, trials_under
from reportgen.engine.algebra.distributions import f_tail
from reportgen.engine.algebra.inference import JointTest
from reportgen.engine.algebra.uncertainty import Alternative
from reportgen.record.claims import ChallengeSummary

CONDITION = "allowing for some rows that scatter more than others"


def trials(case: Case, questions: Sequence[Question]) -> Iterator[Trial]:
    is_classical = case.circumstances.covariance.kind == "classical"
    mend = "Report robust standard errors." if is_classical else "Confirm the result on more rows."
    telling = Telling(CONDITION, mend)
    yield from trials_under(case, Alternative(case.diagnostics.hc3), questions, telling)
    telling = Telling(
        CONDITION,
        "Look for levels or values that only a few noisy rows have, and merge them.",
    )
    for question in questions:
        if question.test:
            yield Trial(question, telling, p_value=_robust_score_p(case, question, question.test))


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
        description="uneven errors (HC3)",
        problem="does not survive allowing for rows that scatter more than others",
        routine=True,
    ),
    trials,
)
