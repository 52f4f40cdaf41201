"""Does the claim hold once the number of inputs tested is allowed for?"""

from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.analysis.challenges.base import Case, Challenge, Question, Telling, Trial
from reportgen.engine.algebra.arrays import Array
from reportgen.record.claims import ChallengeSummary


def trials(case: Case, questions: Sequence[Question]) -> Iterator[Trial]:
    """The family is the fit's automatic claims. A stated claim about one of their quantities joins it."""
    evidence = case.evidence
    p_values = np.array(
        [
            evidence.tests[each].p_value
            if each.column is None
            else case.estimates.p_values[evidence.lines[each]]
            for each in evidence.subjects.all
        ]
    )
    adjusted = dict(zip(evidence.subjects.all, benjamini_hochberg(p_values).tolist(), strict=True))
    count = int(np.isfinite(p_values).sum())
    telling = Telling(f"allowing for the {count} inputs tested", "Confirm the result on new data.")
    for question in questions:
        if question.subject is None:
            continue
        if count < 2:
            yield Trial(question, p_value=np.nan, skipped="single_test")
        else:
            yield Trial(question, telling, p_value=adjusted[question.subject], tests=count)


def benjamini_hochberg(p_values: Array) -> Array:
    """The i-th smallest of m becomes min over j ≥ i of m·p₍ⱼ₎/j (Benjamini and Hochberg, 1995).

    NaN marks what was not tested.
    """
    order = np.argsort(p_values)[: np.isfinite(p_values).sum()]
    scaled = p_values[order] * len(order) / np.arange(1, len(order) + 1)
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return adjusted


CHALLENGE = Challenge(
    ChallengeSummary(
        name="many_tests",
        description="the number of inputs tested (Benjamini–Hochberg)",
        problem="does not survive allowing for the number of inputs tested",
        routine=True,
    ),
    trials,
)
