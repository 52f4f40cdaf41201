"""Is some combination of the inputs nearly constant?"""

import numpy as np

from reportgen.analysis.study import Study
from reportgen.fitting.arrays import Array
from reportgen.record.base import Status
from reportgen.record.checks import ConditionIndices, Dimension

MOST_DIMENSIONS = 5
LARGE_SHARE = 0.5
MOST_NAMED = 8


def condition_indices(study: Study) -> ConditionIndices:
    overlap = study.information_overlap
    if study.too_few_rows and study.model.geometry.span.aliased.size:
        return ConditionIndices(status=Status.NOT_ASSESSED, reason="too_few_rows")
    if not overlap.blocks:
        return ConditionIndices(status=Status.NOT_ASSESSED, reason="one_term")
    index, terms = np.inf, sorted(overlap.tied)
    if not terms:
        _, values, directions = np.linalg.svd(np.hstack(list(overlap.blocks.values())), full_matrices=False)
        sizes = np.array([block.shape[1] for block in overlap.blocks.values()])
        shares = np.add.reduceat(directions[-1] ** 2, np.cumsum(sizes) - sizes)
        index = values[0] / values[-1]
        terms = [t for t, share in zip(overlap.blocks, shares, strict=True) if share > 0.1 * shares.max()]
    status = study.capped(study.options.thresholds.condition_indices.grade(index), *terms)
    return ConditionIndices(
        status=status,
        centred=index,
        terms=study.names(terms) if status.severity else (),
        dimensions=_dimensions(study),
    )


def _dimensions(study: Study) -> tuple[Dimension, ...]:
    indices, shares = study.belsley
    names = [study.design.columns[j].name for j in study.model.coefficient_columns]
    weakest = np.flatnonzero(np.isfinite(indices))[::-1][:MOST_DIMENSIONS]
    limit = study.options.thresholds.condition_indices.review
    return tuple(
        Dimension(indices[k], {names[j]: shares[k, j] for j in _largest(shares[k])})
        for k in weakest
        if indices[k] >= limit
    )


def _largest(shares: Array) -> list[int]:
    return [
        j
        for j in np.argsort(-shares.round(9), kind="stable")[:MOST_NAMED].tolist()
        if shares[j] >= LARGE_SHARE
    ]
