"""Is any column an exact function of the others?"""

import numpy as np

from reportgen.analysis.relations import exact_relations
from reportgen.analysis.study import Study
from reportgen.record.base import Status
from reportgen.record.checks import ExactDependency


def exact_dependency(study: Study) -> ExactDependency:
    model, design = study.model, study.design
    if model.geometry.rank == len(model.coefficient_columns) and not study.overlap.tied:
        return ExactDependency(status=Status.PASS)
    relations = list(exact_relations(study))
    crowded = study.too_few_rows and len(model.coefficient_columns) > model.rows.observations
    determined = np.all(model.geometry.determines(model.quantities[list(model.coefficient_columns)]))
    return ExactDependency(
        # Without an intercept, columns that add to a constant can stand in for it and harm no coefficient.
        status=Status.REVIEW if determined and design.centred else Status.FAIL,
        relations=() if crowded else tuple(relation for relation in relations if relation.weights),
        constants=tuple(relation.subject for relation in relations if not relation.weights),
        more_columns_than_rows=crowded,
    )
