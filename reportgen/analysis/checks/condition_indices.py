"""Is some combination of the inputs nearly constant?"""

import numpy as np

from reportgen.analysis.study import Study
from reportgen.engine.algebra.arrays import Array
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
    limits, terms = study.options.thresholds.condition_indices, sorted(overlap.tied)
    columns = np.hstack(list(overlap.blocks.values()))
    index = np.inf if terms else float(np.linalg.cond(columns))
    if limits.grade(index) is Status.PASS:
        return ConditionIndices(status=Status.PASS, centred=index)
    if not terms:
        sizes = np.array([block.shape[1] for block in overlap.blocks.values()])
        weakest = np.linalg.eigh(columns.T @ columns)[1][:, 0]
        shares = np.add.reduceat(weakest**2, np.cumsum(sizes) - sizes)
        terms = [t for t, share in zip(overlap.blocks, shares, strict=True) if share > 0.1 * shares.max()]
    status = study.capped(limits.grade(index), *terms)
    return ConditionIndices(
        status=status, centred=index, terms=study.names(terms), dimensions=_dimensions(study)
    )


def _dimensions(study: Study) -> tuple[Dimension, ...]:
    columns, indices = list(study.model.coefficient_columns), study.condition_indices
    shares = study.information_overlap.variance_shares(columns)
    names = [study.design.columns[j].name for j in columns]
    weak = np.flatnonzero(
        np.isfinite(indices) & (indices >= study.options.thresholds.condition_indices.review)
    )
    return tuple(
        Dimension(indices[k], {names[j]: shares[k, j] for j in _largest(shares[k])})
        for k in weak[::-1][:MOST_DIMENSIONS]
    )


def _largest(shares: Array) -> list[int]:
    return [
        j
        for j in np.argsort(-shares.round(9), kind="stable")[:MOST_NAMED].tolist()
        if shares[j] >= LARGE_SHARE
    ]
