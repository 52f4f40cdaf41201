"""How much wider is each term's interval than it would be with no overlap?"""

import numpy as np

from reportgen.analysis.coefficients import raw_vif
from reportgen.analysis.study import Study
from reportgen.record.base import Status
from reportgen.record.checks import Inflation, VarianceInflation


def variance_inflation(study: Study) -> VarianceInflation:
    if study.too_few_rows and study.model.geometry.span.aliased.size:
        return VarianceInflation(status=Status.NOT_ASSESSED, reason="too_few_rows")
    limits, found = study.options.thresholds.variance_inflation, []
    for t, (term, graded) in enumerate(
        zip(study.design.terms, study.information_overlap.inflation, strict=True)
    ):
        status = Status.NOT_ASSESSED if np.isnan(graded) else study.capped(limits.grade(graded), t)
        raw = raw_vif(study, t) ** (1 / len(term.columns))
        found.append(Inflation(term.name, raw, graded, 1 - 1 / graded, np.sqrt(graded), status))
    return VarianceInflation(status=Status.worst(each.status for each in found), terms=tuple(found))
