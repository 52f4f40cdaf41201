"""Does the model that was handed over bear the claim out?

A claim is about that model. The audit judges a refit, which differs if the model was penalised, or if
its coefficients do not reproduce.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from reportgen.analysis.challenges.base import Challenge, Estimand, Explanation, FitContext, Retest
from reportgen.engine.design.design import Design
from reportgen.record.checks import Reproduction
from reportgen.record.claims import ChallengeSummary

MEND = "Hand over the model that the claim is about, or withdraw the claim."


def coefficients_that_differ(design: Design, check: Reproduction | None) -> dict[int, float]:
    """By raw column, those that were handed over and are not the refit's."""
    return {
        design.column_named[each.name]: each.reported
        for each in (check.coefficients if check else ())
        if each.result in ("differs", "penalised")
        and each.reported is not None
        and each.name in design.column_named
    }


def retests(context: FitContext, estimands: Sequence[Estimand]) -> Iterator[Retest]:
    handed_over, design = context.audit.handed_over, context.model.design
    for estimand in estimands:
        if not estimand.weights:
            if all(handed_over.get(j) == 0 for j in design.columns_of(estimand.terms)):
                yield Retest(
                    estimand,
                    Explanation(mend=MEND, finding="The model that was handed over gives it no weight."),
                )
        elif not handed_over.keys().isdisjoint(estimand.weights):
            yield _retest(context, estimand, handed_over)


def _retest(context: FitContext, estimand: Estimand, handed_over: Mapping[int, float]) -> Retest:
    refitted = context.model.design.quantities @ context.model.full.coefficients
    value = sum(weight * handed_over.get(j, refitted[j]) for j, weight in estimand.weights.items())
    figure = np.format_float_positional(value, precision=3, fractional=False, trim="-").replace("-", "−")
    explanation = Explanation(
        mend=MEND, finding=f"In the model that was handed over, the figure is {figure}."
    )
    if estimand.signed:
        (column,) = estimand.weights
        return Retest(estimand, explanation, p_value=0.0 if value * refitted[column] > 0 else None)
    return Retest(estimand, explanation, value, value)


CHALLENGE = Challenge(
    ChallengeSummary(
        name="handed_over",
        description="the coefficients as they were handed over",
        problem="is not borne out by the model that was handed over",
        routine=True,
    ),
    retests,
)
