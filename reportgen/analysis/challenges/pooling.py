"""Runs the challenges in each imputation of a pooled fit, and pools what they give.

A pooled retest has the mean of the imputations' centres, and the mean of their variances. It is then widened
by as much as pooling widens the claim's own interval.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri

from reportgen.analysis.challenges.base import Estimand, FitContext, Retest
from reportgen.engine.algebra.arrays import SMALLEST_P, Array
from reportgen.engine.algebra.inference import Estimates
from reportgen.engine.model import ImputedFit


def in_imputation(
    context: FitContext, imputed: ImputedFit, estimands: Sequence[Estimand]
) -> tuple[FitContext, list[Estimand]]:
    """The context and the estimands, as they are in one imputation."""
    evidence = replace(
        context.evidence,
        estimates=imputed.estimates,
        tests={subject: imputed.tests[test] for subject, test in context.evidence.tests.items()},
        diagnostics=imputed.diagnostics,
    )
    own = [
        replace(each, test=imputed.tests[each.test], contrasts=imputed.tests[each.test].sub_model.hypothesis)
        if each.test
        else replace(each, contrasts=imputed.estimates.contrasts[[each.line]])
        for each in estimands
    ]
    return FitContext(imputed.model, evidence, context.audit), own


def pooled(context: FitContext, estimand: Estimand, found: Sequence[Sequence[Retest]]) -> list[Retest]:
    """`found` has one challenge's retests in each imputation. Where it did not apply, the fit stands in."""
    every = [replace(retest, estimand=estimand) for some in found for retest in some]
    applied = [each for each in every if not each.skipped]
    if not applied:
        return every[:1]
    if lost := [each for each in applied if each.p_value is None and np.isnan(each.low)]:
        return lost[:1]
    imputed, retests = context.diagnostics.imputed, []
    if tests := [each for each in applied if each.p_value is not None]:
        own = [
            _p_value(
                each.estimates,
                replace(estimand, test=each.tests.get(estimand.test)) if estimand.test else estimand,
            )
            for each in imputed
        ]
        worst = [
            max((each.p_value for each in some if each.p_value is not None), default=p)
            for some, p in zip(found, own, strict=True)
        ]
        z = _z(worst).mean() * _z([_p_value(context.estimates, estimand)])[0] / _z(own).mean()
        retests.append(replace(max(tests, key=lambda each: each.p_value or 0.0), p_value=float(2 * ndtr(-z))))
    if intervals := [each for each in applied if each.p_value is None]:
        line = estimand.line
        centres, halves = np.array(
            [(each.estimates.values[line], each.estimates.half_widths[line]) for each in imputed]
        ).T
        added = max(context.estimates.half_widths[line] ** 2 - np.mean(halves**2), 0.0)
        for furthest in (lambda ends: -ends[0], lambda ends: ends[1]):
            low, high = np.array(
                [
                    max(
                        ((each.low, each.high) for each in some if np.isfinite(each.low)),
                        key=furthest,
                        default=(centre - half, centre + half),
                    )
                    for some, centre, half in zip(found, centres, halves, strict=True)
                ]
            ).T
            centre, half = np.mean(low + high) / 2, np.sqrt(np.mean(np.square(high - low)) / 4 + added)
            worst_retest = max(intervals, key=lambda each: furthest((each.low, each.high)))
            retests.append(replace(worst_retest, low=centre - half, high=centre + half))
    return retests


def of_complete_rows(retest: Retest, estimand: Estimand) -> Retest:
    """A retest of the rows in which nothing was imputed, as one of the pooled fit's estimand."""
    condition = f"{retest.explanation.condition}, on the rows that had no gaps"
    mend = f"{retest.explanation.mend} Then impute again."
    return replace(
        retest, estimand=estimand, explanation=replace(retest.explanation, condition=condition, mend=mend)
    )


def _p_value(estimates: Estimates, estimand: Estimand) -> float:
    return estimand.test.p_value if estimand.test else float(estimates.p_values[estimand.line])


def _z(p_values: Sequence[float]) -> Array:
    return -ndtri(np.clip(p_values, SMALLEST_P, 1) / 2)
