"""The challenges that a claim must survive. Each is one module here, and one line in `CHALLENGES`."""

from collections.abc import Sequence
from dataclasses import replace

from reportgen.analysis.challenges import (
    between_groups,
    changing_effect,
    copies,
    far_rows,
    handed_over,
    hidden_units,
    imputed_values,
    leaked_outcome,
    many_tests,
    margins,
    new_sample,
    one_row,
    serial_errors,
    shape,
    spatial_trend,
    uneven_errors,
    within_groups,
)
from reportgen.analysis.challenges.base import Challenge, Estimand, Explanation, FitContext, Retest
from reportgen.engine.model import Unavailable
from reportgen.record.claims import UNAVAILABLE

# The first that breaks a claim is given as the cause. Those that widen errors come before those that refit.
CHALLENGES: list[Challenge] = [
    handed_over.CHALLENGE,
    leaked_outcome.CHALLENGE,
    one_row.CHALLENGE,
    uneven_errors.CHALLENGE,
    copies.CHALLENGE,
    between_groups.CHALLENGE,
    hidden_units.CHALLENGE,
    within_groups.CHALLENGE,
    margins.CHALLENGE,
    serial_errors.CHALLENGE,
    spatial_trend.CHALLENGE,
    far_rows.CHALLENGE,
    imputed_values.CHALLENGE,
    shape.CHALLENGE,
    changing_effect.CHALLENGE,
    new_sample.CHALLENGE,
    many_tests.CHALLENGE,
]

Retests = dict[str, list[Retest]]  # One estimand's, by the name of the challenge, in their order.


def run_challenges(context: FitContext, estimands: Sequence[Estimand]) -> dict[Estimand, Retests]:
    """Each challenge takes all the estimands at once, so that they share its passes over the rows."""
    found: dict[Estimand, Retests] = {estimand: {} for estimand in estimands}
    if not estimands:
        return found
    for challenge in CHALLENGES:
        try:
            retests = list(challenge.retests(context, estimands))
        except Unavailable:
            unexamined = f"The test by {challenge.summary.description}, which cannot be run on this model."
            retests = [
                Retest(each, Explanation(finding=unexamined), skipped=UNAVAILABLE) for each in estimands
            ]
        widening = dict(context.widening)
        for retest in retests:
            widening[retest.estimand] = max(retest.widening, widening.get(retest.estimand, 1.0))
            found[retest.estimand].setdefault(challenge.summary.name, []).append(retest)
        context = replace(context, widening=widening)
    return found
