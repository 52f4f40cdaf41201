"""The effects of the inputs that have several coefficients, so that they can be drawn beside the others."""

from collections.abc import Sequence

import numpy as np

from reportgen.analysis.overlap import Collinearity
from reportgen.engine.algebra.inference import Estimates, estimate
from reportgen.engine.comparisons import Comparison, InputComparisons
from reportgen.record.claims import Claim
from reportgen.record.profiles import Change, Profile


def profiled_inputs(collinearity: Collinearity, claims: Sequence[Claim]) -> dict[str, Sequence[int]]:
    """Each input whose claim is a test of several coefficients, with its terms."""
    claimed = {claim.subject for claim in claims if claim.kind == "term"}
    return {each.input: each.terms for each in collinearity.subjects.joint if each.input in claimed}


def profiles(
    collinearity: Collinearity, audited: Estimates, inputs: Sequence[InputComparisons]
) -> dict[str, Profile]:
    """By input. A comparison that the data cannot determine is left out, and so is a curve that has one."""
    terms, found = collinearity.design.terms, {}
    for each in inputs:
        steps, curve = _changes(audited, each.steps), _changes(audited, each.curve)
        in_product = any(each.input in term.inputs and len(term.inputs) > 1 for term in terms)
        if steps:
            found[each.input] = Profile(steps, curve if len(curve) == len(each.curve) else (), in_product)
    return found


def _changes(audited: Estimates, comparisons: Sequence[Comparison]) -> tuple[Change, ...]:
    finite = [each for each in comparisons if np.isfinite(each.quantity).all()]
    if not finite:
        return ()
    quantities = np.array([each.quantity for each in finite])
    found = estimate(audited.fit, audited.errors, quantities, audited.confidence)
    figures = zip(finite, found.values, found.standard_errors, found.half_widths, strict=True)
    return tuple(
        Change(each.start, each.end, value, error, value - half, value + half)
        for each, value, error, half in figures
        if np.isfinite(value)
    )
