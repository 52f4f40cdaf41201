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
    weak_instruments,
    within_groups,
)
from reportgen.analysis.challenges.base import Challenge, Estimand, Explanation, FitContext, Retest
from reportgen.analysis.challenges.pooling import in_imputation, of_complete_rows, pooled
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
    weak_instruments.CHALLENGE,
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

_SPOIL_IMPUTATIONS = [hidden_units.CHALLENGE, far_rows.CHALLENGE, shape.CHALLENGE]
_OF_THE_POOLED_FIT = [handed_over.CHALLENGE, new_sample.CHALLENGE, many_tests.CHALLENGE]  # They need no rows.

Retests = dict[str, list[Retest]]  # One estimand's, by the name of the challenge, in their order.


def run_challenges(context: FitContext, estimands: Sequence[Estimand]) -> dict[Estimand, Retests]:
    """Each challenge takes all the estimands at once, so that they share its passes over the rows."""
    diagnostics = context.evidence.diagnostics
    if not (estimands and diagnostics and diagnostics.imputed):
        return _run(CHALLENGES, context, estimands)
    on_rows = [each for each in CHALLENGES if each not in _OF_THE_POOLED_FIT]
    every = [
        list(_run(on_rows, *in_imputation(context, each, estimands)).values()) for each in diagnostics.imputed
    ]
    found = _run(_OF_THE_POOLED_FIT, context, estimands)
    complete = _on_complete_rows(context, estimands, [retests for each in every for retests in each])
    for k, estimand in enumerate(estimands):
        for name in (each.summary.name for each in on_rows):
            found[estimand][name] = pooled(context, estimand, [each[k].get(name, []) for each in every])
            found[estimand][name] += [
                of_complete_rows(each, estimand) for each in complete[k].get(name, []) if not each.skipped
            ]
        names = (each.summary.name for each in CHALLENGES)
        found[estimand] = {name: found[estimand][name] for name in names if found[estimand].get(name)}
    return found


def _on_complete_rows(
    context: FitContext, estimands: Sequence[Estimand], found: Sequence[Retests]
) -> list[Retests]:
    """The challenges that found a fault which the imputations, too, are likely to have ignored.

    Values that were imputed in ignorance of it carry it into the rows, where no refit can take it out.
    """
    triggered = [
        challenge
        for challenge in _SPOIL_IMPUTATIONS
        if any(not retest.skipped for each in found for retest in each.get(challenge.summary.name, []))
    ]
    tests = list(context.diagnostics.imputed[0].tests)
    complete = context.model.on_complete_rows(context.estimates, tests) if triggered else None
    if complete is None:
        return [{} for _ in estimands]
    return list(_run(triggered, *in_imputation(context, complete, estimands)).values())


def _run(
    challenges: Sequence[Challenge], context: FitContext, estimands: Sequence[Estimand]
) -> dict[Estimand, Retests]:
    found: dict[Estimand, Retests] = {estimand: {} for estimand in estimands}
    if not estimands:
        return found
    for challenge in challenges:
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
