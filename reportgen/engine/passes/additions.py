"""The cross-products of extra columns with a fit."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from reportgen.engine.algebra.additions import Addition, AdditionSums
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.design.moments import values_of
from reportgen.engine.passes.working import WhitenedBlock, WorkingRows
from reportgen.inputs.expressions import Expression


def additions(working: WorkingRows, fit: Fit, column_sets: Sequence[Sequence[Expression]]) -> list[Addition]:
    """Each set of columns on its own, all in one pass."""
    columns = [column for each in column_sets for column in each]
    ends = np.cumsum([len(each) for each in column_sets])
    stretches = [slice(end - len(each), end) for each, end in zip(column_sets, ends, strict=True)]
    ((cross, score, grams),) = working.sweep(
        fit, "Trying other shapes", partial(_products, columns, stretches)
    )
    white = fit.whitener.T @ cross
    return [
        Addition(AdditionSums(white[:, own], gram, score[own]))
        for own, gram in zip(stretches, grams, strict=True)
    ]


def _products(
    columns: Sequence[Expression], stretches: Sequence[slice], view: WhitenedBlock
) -> tuple[Array, Array, tuple[Array, ...]]:
    added = values_of(columns, view.block)
    added *= view.row_scale
    grams = tuple(added[own] @ added[own].T for own in stretches)
    score = added @ (view.residual * view.root_count)
    added *= view.row_scale  # The model's columns lack it, and these are as quick to multiply.
    return view.model.columns @ added.T, score, grams
