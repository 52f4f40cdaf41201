"""Is some combination of the inputs nearly constant?"""

import numpy as np

from reportgen.analysis.overlap import Collinearity
from reportgen.analysis.overlap.measures import Overlap
from reportgen.engine.algebra.arrays import Array, starts_of
from reportgen.engine.algebra.ties import largest_shares_first
from reportgen.record.base import Status
from reportgen.record.checks import ConditionIndices, Dimension
from reportgen.record.options import Limits

MOST_DIMENSIONS = 5
MOST_NAMED = 8
LARGE_SHARE = 0.5  # Of a coefficient's variance, by Belsley's rule.
PART_OF_DIRECTION = 0.1  # Of the largest term's share in the weakest direction.


def condition_indices(collinearity: Collinearity, limits: Limits) -> ConditionIndices:
    overlap = collinearity.information
    if collinearity.rows_force_relations:
        return ConditionIndices(status=Status.NOT_ASSESSED, reason="too_few_rows")
    if not overlap.bases:
        return ConditionIndices(status=Status.NOT_ASSESSED, reason="one_term")
    columns = np.hstack(list(overlap.bases.values()))
    index = np.inf if overlap.tied else float(np.linalg.cond(columns))
    if limits.grade(index) is Status.PASS:
        return ConditionIndices(status=Status.PASS, centred=index)
    terms = sorted(overlap.tied) or _terms_of_weakest_direction(overlap, columns)
    return ConditionIndices(
        status=collinearity.capped(limits.grade(index), *terms),
        centred=index,
        terms=collinearity.design.names(terms),
        dimensions=_weak_dimensions(collinearity, limits),
    )


def _terms_of_weakest_direction(overlap: Overlap, columns: Array) -> list[int]:
    sizes = np.array([basis.shape[1] for basis in overlap.bases.values()])
    _, directions = np.linalg.eigh(columns.T @ columns)
    shares = np.add.reduceat(directions[:, 0] ** 2, starts_of(sizes))
    return [
        t for t, share in zip(overlap.bases, shares, strict=True) if share > PART_OF_DIRECTION * shares.max()
    ]


def _weak_dimensions(collinearity: Collinearity, limits: Limits) -> tuple[Dimension, ...]:
    indices, shares = collinearity.condition_indices, collinearity.information.variance_shares()
    names = list(collinearity.design.column_named)
    weakest_first = np.flatnonzero(np.isfinite(indices) & (indices >= limits.review))[::-1]
    dimensions = []
    for k in weakest_first[:MOST_DIMENSIONS]:
        largest = largest_shares_first(shares[k])[:MOST_NAMED]
        named = {names[j]: shares[k, j] for j in largest if shares[k, j] >= LARGE_SHARE}
        dimensions.append(Dimension(indices[k], named))
    return tuple(dimensions)
