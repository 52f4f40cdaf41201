"""How much wider is each term's interval than it would be with no overlap?"""

import numpy as np

from reportgen.analysis.coefficients import raw_vif
from reportgen.analysis.overlap import Collinearity
from reportgen.record.base import Status
from reportgen.record.checks import Inflation, VarianceInflation
from reportgen.record.options import Limits


def variance_inflation(collinearity: Collinearity, limits: Limits) -> VarianceInflation:
    if collinearity.rows_force_relations:
        return VarianceInflation(status=Status.NOT_ASSESSED, reason="too_few_rows")
    found = []
    for t, term in enumerate(collinearity.design.terms):
        if term.name in collinearity.controls.summary:
            continue
        graded = collinearity.information.inflation[t]
        status = Status.NOT_ASSESSED if np.isnan(graded) else collinearity.capped(limits.grade(graded), t)
        raw = raw_vif(collinearity, t) ** (1 / len(term.columns))
        found.append(
            Inflation(
                term.name, raw, graded, r_squared=1 - 1 / graded, widening=np.sqrt(graded), status=status
            )
        )
    return VarianceInflation(status=Status.worst(each.status for each in found), terms=tuple(found))
