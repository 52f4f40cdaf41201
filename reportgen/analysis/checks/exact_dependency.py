"""Is any column an exact function of the others?"""

from reportgen.analysis.groups.relations import exact_relations
from reportgen.analysis.overlap import Collinearity
from reportgen.record.base import Status
from reportgen.record.checks import ExactDependency


def exact_dependency(collinearity: Collinearity) -> ExactDependency:
    design, geometry = collinearity.design, collinearity.geometry
    columns = list(design.coefficient_columns)
    if geometry.rank == len(columns) and not collinearity.inputs.tied:
        return ExactDependency(status=Status.PASS)
    relations = list(exact_relations(design, geometry, collinearity.controls.all))
    if not relations:
        return ExactDependency(status=Status.PASS)
    crowded = len(columns) > geometry.factored.observations
    # Without an intercept, columns that add to a constant can stand in for it and harm no coefficient.
    harmless = design.centred and geometry.determines(design.quantities[columns]).all()
    return ExactDependency(
        status=Status.REVIEW if harmless else Status.FAIL,
        relations=() if crowded else tuple(relation for relation in relations if relation.weights),
        constants=tuple(relation.subject for relation in relations if not relation.weights),
        more_columns_than_rows=crowded,
    )
