"""The cross-products of extra columns with a model's own."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from reportgen.engine.algebra.additions import Addition, AdditionSums
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.design.evaluation import values_of
from reportgen.engine.passes.working import WhitenedBlock, WorkingRows
from reportgen.inputs.expressions import Expression

_FEW_COLUMNS = 4  # Up to here, separate dot products are quicker than a matrix product.


class CrossProducts(NamedTuple):
    """With B some extra columns, X the working ones, W a fit's weights and e its working residuals:"""

    cross: Array  # XᵀWB
    gram: Array  # BᵀWB
    score: Array  # BᵀWe
    coefficients: Array  # That fit's.


def added_to(fit: Fit, products: Sequence[CrossProducts]) -> list[Addition]:
    """The fit may be another, if it has the same weights. Its residuals differ by X times the change."""
    lines = np.vstack([each.cross.T for each in products]) @ fit.whitener  # One product is much quicker.
    crosses = np.split(lines, np.cumsum([len(each.score) for each in products])[:-1])
    return [
        Addition(
            AdditionSums(cross.T, each.gram, each.score + (each.coefficients - fit.coefficients) @ each.cross)
        )
        for each, cross in zip(products, crosses, strict=True)
    ]


def cross_products(
    working: WorkingRows, fit: Fit, column_sets: Sequence[Sequence[Expression]]
) -> list[CrossProducts]:
    """Each set of columns on its own, all in one pass."""
    columns = [column for each in column_sets for column in each]
    sizes = [len(each) for each in column_sets]
    ((cross, score, grams),) = working.sweep(fit, "Trying other shapes", partial(_products, columns, sizes))
    stretches = (slice(end - size, end) for size, end in zip(sizes, np.cumsum(sizes), strict=True))
    return [
        CrossProducts(cross[own].T, gram, score[own], fit.coefficients)
        for own, gram in zip(stretches, (gram for run in grams for gram in run), strict=True)
    ]


def _products(
    columns: Sequence[Expression], sizes: Sequence[int], view: WhitenedBlock
) -> tuple[Array, Array, tuple[Array, ...]]:
    added = view.weighted(values_of(columns, view.block))
    cross = added @ view.weighted(view.model.columns).T
    return cross, added @ (view.residual * view.root_count), tuple(_grams(added, sizes))


def _grams(added: Array, sizes: Sequence[int]) -> Iterator[Array]:
    """For each run of sets of one size: sets × size × size."""
    start = 0
    for size, run in groupby(sizes):
        count = len(list(run))
        sets = added[start : start + count * size].reshape(count, size, added.shape[1])
        start += count * size
        if size <= _FEW_COLUMNS:
            yield np.vecdot(sets[:, :, None], sets[:, None])
        else:
            yield sets @ sets.transpose(0, 2, 1)
