"""The cross-products of extra columns with a model's own."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from reportgen.engine.algebra.additions import Addition, AdditionSums
from reportgen.engine.algebra.arrays import SPANNED, Array, slices
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.design.evaluation import Vectorised
from reportgen.engine.diagnostics.contributions import WorkingBlock, WorkingRows
from reportgen.inputs.formula.expressions import Expression

_FEW_COLUMNS = 4  # Up to here, separate dot products are quicker than a matrix product.


ColumnSet = tuple[Expression, ...]


class CrossProducts(NamedTuple):
    """With B some extra columns, X the working ones, W a fit's weights and e its working residuals:"""

    cross: Array  # XᵀWB
    gram: Array  # BᵀWB
    score: Array  # BᵀWe
    coefficients: Array  # That fit's.


class TriedColumns:
    """What extra columns would add to fits that all have the same weights. Each set is measured once."""

    def __init__(self, measure: Callable[[Fit, Sequence[ColumnSet]], list[CrossProducts]]) -> None:
        self._measure = measure
        self._products: dict[ColumnSet, CrossProducts] = {}

    def additions(self, fit: Fit, column_sets: Sequence[Sequence[Expression]]) -> list[Addition]:
        wanted = [tuple(each) for each in column_sets]
        new = [each for each in dict.fromkeys(wanted) if each not in self._products]
        if new:
            self._products.update(zip(new, self._measure(fit, new), strict=True))
        return added_to(fit, [self._products[each] for each in wanted])


def added_to(fit: Fit, products: Sequence[CrossProducts]) -> list[Addition]:
    """The fit may be another, if it has the same weights. Its residuals differ by X times the change."""
    lines = np.vstack([each.cross.T for each in products]) @ fit.whitener  # One product is much quicker.
    found = []
    for each, own in zip(products, slices([len(each.score) for each in products]), strict=True):
        score = each.score + (each.coefficients - fit.coefficients) @ each.cross
        found.append(Addition(AdditionSums(lines[own].T, each.gram, score)))
    return found


def cross_products(
    working: WorkingRows, fit: Fit, column_sets: Sequence[Sequence[Expression]]
) -> list[CrossProducts]:
    """Each set of columns on its own, all in one pass."""
    columns, sizes = flattened(column_sets)
    (sums,) = working.sweep(fit, "Trying other shapes", partial(_products, Vectorised(columns), sizes))
    return sums.by_set(sizes, fit)


def without_spanned(left: AdditionSums, whole_gram: Array) -> AdditionSums:
    """`left` is what effects, strata or thresholds leave of some columns. Rounding error becomes zero."""
    varies = left.gram.diagonal() > SPANNED * whole_gram.diagonal()
    return AdditionSums(left.cross * varies, left.gram * np.outer(varies, varies), left.score * varies)


def flattened(column_sets: Sequence[Sequence[Expression]]) -> tuple[list[Expression], list[int]]:
    """The columns of all the sets in one list, and each set's size."""
    return [column for each in column_sets for column in each], [len(each) for each in column_sets]


class StackedProducts(NamedTuple):
    """The `CrossProducts` of many sets over some rows, in a form that a pass adds up quickly."""

    cross: Array  # BᵀWX
    score: Array
    grams: tuple[Array, ...]  # For each run of sets of one size: sets × size × size.

    @staticmethod
    def of(values: Array, sizes: Sequence[int], view: WorkingBlock) -> "StackedProducts":
        """`values` is the columns of all the sets × the block's rows."""
        added = view.weighted(values)
        cross = added @ view.weighted(view.model.columns).T
        return StackedProducts(cross, added @ (view.residual * view.root_count), tuple(_grams(added, sizes)))

    def by_set(self, sizes: Sequence[int], fit: Fit) -> list[CrossProducts]:
        """`fit` is the one whose residuals the pass saw."""
        grams = [gram for run in self.grams for gram in run]
        return [
            CrossProducts(self.cross[own].T, gram, self.score[own], fit.coefficients)
            for own, gram in zip(slices(sizes), grams, strict=True)
        ]


def _products(columns: Vectorised, sizes: Sequence[int], view: WorkingBlock) -> StackedProducts:
    return StackedProducts.of(columns(view.block), sizes, view)


def _grams(added: Array, sizes: Sequence[int]) -> Iterator[Array]:
    start = 0
    for size, run in groupby(sizes):
        count = len(list(run))
        sets = added[start : start + count * size].reshape(count, size, added.shape[1])
        start += count * size
        if size <= _FEW_COLUMNS:
            yield np.vecdot(sets[:, :, None], sets[:, None])
        else:
            yield sets @ sets.transpose(0, 2, 1)
