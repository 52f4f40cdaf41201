"""Does the model that was handed over bear the claim out?

A claim is about that model. The audit judges a refit, which differs if the model was penalised, or if
its coefficients do not reproduce.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from reportgen.analysis.challenges.base import Case, Challenge, Question, Telling, Trial
from reportgen.engine.design.design import Design
from reportgen.record.claims import ChallengeSummary
from reportgen.record.reproduction import Reproduction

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


def trials(case: Case, questions: Sequence[Question]) -> Iterator[Trial]:
    handed_over, design = case.circumstances.handed_over, case.model.design
    for question in questions:
        if not question.weights:
            if all(handed_over.get(j) == 0 for j in design.columns_of(question.terms)):
                yield Trial(
                    question, Telling(mend=MEND, finding="The model that was handed over gives it no weight.")
                )
        elif not handed_over.keys().isdisjoint(question.weights):
            yield _trial(case, question, handed_over)


def _trial(case: Case, question: Question, handed_over: Mapping[int, float]) -> Trial:
    refitted = case.model.design.quantities @ case.model.full.coefficients
    value = sum(weight * handed_over.get(j, refitted[j]) for j, weight in question.weights.items())
    figure = np.format_float_positional(value, precision=3, fractional=False, trim="-").replace("-", "−")
    telling = Telling(mend=MEND, finding=f"In the model that was handed over, the figure is {figure}.")
    if question.signed:
        (column,) = question.weights
        return Trial(question, telling, p_value=0.0 if value * refitted[column] > 0 else None)
    return Trial(question, telling, value, value)


CHALLENGE = Challenge(
    ChallengeSummary(
        name="handed_over",
        description="the coefficients as they were handed over",
        problem="is not borne out by the model that was handed over",
        routine=True,
    ),
    trials,
)
