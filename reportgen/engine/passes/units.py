"""Sums of the rows' scores within groups, from which to tell whether rows of one group move together."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, lengths, starts_of
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.design.evaluation import group_codes
from reportgen.engine.passes.sandwich import GroupSums
from reportgen.engine.passes.working import WhitenedBlock, WorkingRows
from reportgen.engine.results import GroupScores
from reportgen.engine.structure import Grouping

MOST_CELLS = 16_000_000  # Of sums held at once. With more groups × quantities, it takes several passes.


def group_scores(
    working: WorkingRows, fit: Fit, grouping: Grouping, whites: Sequence[Array]
) -> Iterator[GroupScores]:
    """For each set of whitened quantities, in order."""
    most_lines = max(MOST_CELLS // (4 * len(grouping)), 1)
    batch: list[Array] = []
    for white in whites:
        if batch and sum(map(len, batch)) + len(white) > most_lines:
            yield from _one_pass(working, fit, grouping, batch)
            batch = []
        batch.append(white)
    if batch:
        yield from _one_pass(working, fit, grouping, batch)


def _one_pass(
    working: WorkingRows, fit: Fit, grouping: Grouping, whites: Sequence[Array]
) -> Iterator[GroupScores]:
    sizes = np.array([len(white) for white in whites])
    lines = np.vstack(whites)
    directions = (lines / lengths(lines)[:, None]) @ fit.whitener.T
    (found,) = working.sweep(fit, "Looking for units", partial(_sums, grouping, directions, sizes))
    sums = found.combined().sums
    scores = np.split(sums[: len(lines)], starts_of(sizes)[1:])
    squares, fourths, information = sums[len(lines) :].reshape(3, len(whites), -1)
    for k, size in enumerate(sizes):
        yield GroupScores(scores[k], squares[k], fourths[k], information[k] / size)


def _sums(grouping: Grouping, directions: Array, sizes: Indices, view: WhitenedBlock) -> GroupSums:
    along = (directions @ view.model.columns) * view.row_scale
    residual = view.residual * view.root_count
    information = np.square(along)
    if len(sizes) < len(along):
        information = np.add.reduceat(information, starts_of(sizes))
    squares = information * residual**2
    variables = np.vstack([along * residual, squares, np.square(squares), information])
    return GroupSums(group_codes(grouping, view.block), variables).combined()
