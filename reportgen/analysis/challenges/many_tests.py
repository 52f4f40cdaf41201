"""Does the claim hold once the number of inputs tested is allowed for?"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.analysis.challenges.base import Challenge, Estimand, Explanation, FitContext, Retest
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.design.design import Design
from reportgen.record.claims import ChallengeSummary

MEND = "Confirm the result on new data."
OR_CONTROLS = "Any inputs that were only adjusted for can be named as controls, which are not counted."


def retests(context: FitContext, estimands: Sequence[Estimand]) -> Iterator[Retest]:
    """The family is the fit's automatic claims, and any other inputs that were searched and not chosen."""
    p_values = context.evidence.p_values
    tested = int(np.isfinite(list(p_values.values())).sum())
    count = max(tested, context.audit.candidates)
    adjusted = dict(zip(p_values, benjamini_hochberg(np.array(list(p_values.values())), count), strict=True))
    explanation = Explanation(f"after allowing for the {count:,} inputs tested", f"{MEND} {OR_CONTROLS}")
    if count > tested:
        explanation = Explanation(f"after allowing for the {count:,} inputs searched", MEND)
    for estimand in estimands:
        if estimand.subject is not None and count < 2:
            yield Retest(estimand, p_value=np.nan, skipped="single_test")
        elif estimand.subject is not None:
            yield Retest(estimand, explanation, p_value=adjusted[estimand.subject], tests=count)
        elif (pairs := _pairs_of_levels(context.model.design, estimand)) > 1:
            p_value = min(pairs * context.estimates.p_values[estimand.line], 1.0)
            yield Retest(
                estimand,
                Explanation(f"after allowing for the {pairs:,} pairs of levels", MEND),
                p_value=p_value,
                tests=pairs,
            )


def _pairs_of_levels(design: Design, estimand: Estimand) -> int:
    """A comparison within one factor may have been picked, after a look, from all its pairs (Bonferroni)."""
    if len(estimand.terms) != 1:
        return 1
    term = design.terms[estimand.terms[0]]
    if term.category:
        return math.comb(len(design.categories[term.category].levels), 2)
    if term.stored and term.order == 1:  # A set of dummies, whose reference level has none.
        return math.comb(len(term.columns) + 1, 2)
    return 1


def benjamini_hochberg(p_values: Array, count: int) -> Array:
    """The i-th smallest becomes min over j ≥ i of count·p₍ⱼ₎/j (Benjamini and Hochberg, 1995).

    NaN marks what was not tested. If `count` is more than were, the rest are taken to have shown nothing.
    """
    order = np.argsort(p_values)[: np.isfinite(p_values).sum()]
    scaled = p_values[order] * count / np.arange(1, len(order) + 1)
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum.accumulate(scaled[::-1].clip(max=1.0))[::-1]
    return adjusted


CHALLENGE = Challenge(
    ChallengeSummary(
        name="many_tests",
        description="a correction for multiple comparisons",
        problem="does not survive allowing for the number of comparisons made",
        routine=True,
    ),
    retests,
)
