"""Does the claim hold if an input was built from the outcome?

Labels that are coded by their own mean outcome, as weights of evidence are, always get a positive slope. So
they are tested as the factor that they were. An input that holds a follow-up time spoils the whole model.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.analysis.challenges.base import (
    Challenge,
    Estimand,
    Explanation,
    FitContext,
    Retest,
    widening_of,
)
from reportgen.analysis.challenges.new_sample import confirmed_by_new_sample
from reportgen.engine.algebra.inference import f_tail
from reportgen.engine.structure import OutcomeCoding
from reportgen.record.claims import ChallengeSummary

FINE_CLASSES = 20  # A scorecard's bins are chosen from about this many.


def retests(context: FitContext, estimands: Sequence[Estimand]) -> Iterator[Retest]:
    structure = context.audit.structure
    if structure.holds_follow_up:
        name = context.name(structure.holds_follow_up)
        explanation = Explanation(
            mend=f"Replace {name} with what was known when follow-up began.",
            finding=f"The input {name} all but gives away how long each row was followed.",
        )
        yield from (Retest(estimand, explanation) for estimand in estimands)
    has_exact = any(each.is_exact for each in structure.codings)
    confirmed = confirmed_by_new_sample(context, estimands) if has_exact else ()
    for coding in structure.codings:
        for estimand in estimands:
            is_about_it = coding.input in context.model.design.inputs_of(estimand.terms)
            if is_about_it and not (coding.is_exact and estimand in confirmed):
                yield Retest(
                    estimand, _explanation(context, coding), p_value=_p_as_factor(context, estimand, coding)
                )


def _p_as_factor(context: FitContext, estimand: Estimand, coding: OutcomeCoding) -> float:
    """The claim's own χ² plus the lack of fit, on the degrees of freedom that the levels had.

    Bins that were coded may also have been chosen. As in CHAID (Kass, 1980), p is then multiplied by the
    number of ways to choose their cuts.
    """
    errors, contrasts = context.estimates.errors.for_claims, estimand.contrasts
    effects = contrasts @ context.estimates.fit.effects
    own = effects @ np.linalg.lstsq(errors.scale * contrasts @ contrasts.T, effects)[0]
    widening = widening_of(context, errors, estimand)
    df = len(contrasts) + coding.values - 2
    p_value = float(f_tail((own + coding.lack_of_fit) / widening**2 / df, df, errors.df_of_all(contrasts)))
    searched = math.comb(FINE_CLASSES - 1, coding.values - 1) if coding.is_exact else 1
    return min(p_value * max(searched, 1), 1.0)


def _explanation(context: FitContext, coding: OutcomeCoding) -> Explanation:
    name = context.name(coding.input)
    finding = f"The values of {name} {'were' if coding.is_exact else 'may have been'} coded from the outcome."
    levels = "chosen bins" if coding.is_exact else "separate levels"
    condition = f"when {name} is tested as {coding.values:,} {levels}"
    return Explanation(condition, f"Confirm {name} on rows that were not used to code it.", finding)


CHALLENGE = Challenge(
    ChallengeSummary(
        name="leaked_outcome",
        description="a check that no input derives from the outcome",
        problem="may rest on an input that was built from the outcome",
    ),
    retests,
)
