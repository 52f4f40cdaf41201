"""Does the claim hold without a few rows whose input lies far from all the rest?

Such rows hide each other when they are left out one at a time, so they are left out together.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from reportgen.analysis.challenges.base import (
    Challenge,
    Estimand,
    Explanation,
    FitContext,
    Retest,
    hausman,
    retest_of_refit,
)
from reportgen.engine.algebra.arrays import lengths
from reportgen.engine.design.atoms import call
from reportgen.engine.model import SubsetInfluence
from reportgen.engine.structure import Variable
from reportgen.inputs.formula.expressions import Expression
from reportgen.phrases import agree, counted
from reportgen.record.claims import ChallengeSummary

FAR = 4  # Robust standard deviations from the median.
MOST_SHARE = 0.1  # More far rows than this are part of the data's shape.
FEWEST_VALUES = 10  # An input with fewer is a set of doses or codes, none of which is far.
MOVES = 1.5  # Standard errors of the move. Rows that move a claim less only add to its precision.
HEAVY = 0.1  # Of a claim's information. Such rows may also carry the intercept, which hides their pull.


class _FarRows(NamedTuple):
    estimand: Estimand
    variable: Variable
    rows: Expression


def retests(context: FitContext, estimands: Sequence[Estimand]) -> Iterator[Retest]:
    suspects = list(_suspects(context, estimands))
    if not suspects:
        return
    subset_influence = context.model.subset_influence(
        context.estimates.fit,
        [each.estimand.contrasts for each in suspects],
        [each.rows for each in suspects],
    )
    worth_a_refit = [
        (each, pull)
        for each, pull in zip(suspects, subset_influence, strict=True)
        if _may_move(context, pull)
    ]
    if not worth_a_refit:
        return
    refits = context.model.without_rows(context.estimates, [each.rows for each, _ in worth_a_refit])
    for ((estimand, variable, _), pull), refit in zip(worth_a_refit, refits, strict=True):
        if refit.loses(estimand.contrasts) or hausman(refit, estimand) > MOVES:
            rows = counted(pull.rows, "row")
            these = agree(pull.rows, "that row", "those rows")
            explanation = Explanation(
                condition=f"without the {rows} whose {context.name(variable.label)} lies far from the rest",
                mend=f"Sort the data by {variable.label} to find {these}, and check for errors. If there are"
                f" none, say that the claim rests on {these}.",
            )
            yield retest_of_refit(context, refit, estimand, explanation)


def _suspects(context: FitContext, estimands: Sequence[Estimand]) -> Iterator[_FarRows]:
    by_input: dict[str, list[Variable]] = {}
    for variable in (*context.audit.structure.variables, *context.audit.structure.instruments):
        if variable.distinct >= FEWEST_VALUES and variable.robust_sd > 0:
            for name in variable.inputs:
                by_input.setdefault(name, []).append(variable)
    for estimand in estimands:
        for name in sorted(context.model.design.inputs_of(estimand.terms)):
            for variable in by_input.get(name, ()):
                reach, extent = (
                    FAR * variable.robust_sd,
                    context.model.design.extents.get(variable.expression),
                )
                if extent is None or max(extent.high - variable.median, variable.median - extent.low) > reach:
                    distance = call("abs", call("-", variable.expression, variable.median))
                    yield _FarRows(estimand, variable, call(">", distance, reach))


def _may_move(context: FitContext, pull: SubsetInfluence) -> bool:
    """Without rows of score s and information share q, a claim moves by about s/√(1 − q) of its new errors.

    That ignores the other coefficients, so half the limit is enough to call for the refit.
    """
    if not 0 < pull.rows <= MOST_SHARE * context.model.observations:
        return False
    if pull.information > HEAVY:
        return True
    variance = context.estimates.errors.for_claims.scale * (1 - pull.information)
    return bool(lengths(pull.score) / np.sqrt(variance) > MOVES / 2)


CHALLENGE = Challenge(
    ChallengeSummary(
        name="far_rows",
        description="leaving out a few outlying rows together",
        problem="rests on a few rows that lie far from the rest",
    ),
    retests,
)
