"""Sums of the rows' scores within groups, from which to tell whether rows of one group move together."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, batches, lengths, stretches, sums_of_runs, total
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.design.evaluation import group_codes
from reportgen.engine.passes.contributions import Contributions, FitRows
from reportgen.engine.passes.group_sums import GroupSums
from reportgen.engine.results import GroupScores
from reportgen.engine.structure import Grouping

MOST_CELLS = 16_000_000  # Of sums held at once. With more groups × quantities, it takes several passes.
SUMS_A_LINE = 4  # At most.


def group_scores(
    working: FitRows, fit: Fit, groupings: Sequence[Grouping], whites: Sequence[Array]
) -> Iterator[tuple[Grouping, int, GroupScores]]:
    """For each grouping, and each set of whitened quantities by its place."""
    most_lines = max(MOST_CELLS // (SUMS_A_LINE * sum(map(len, groupings))), 1)
    first_place = 0
    for batch in batches(whites, most_lines):
        for grouping, place, scores in _one_pass(working, fit, groupings, batch):
            yield grouping, first_place + place, scores
        first_place += len(batch)


def _one_pass(
    working: FitRows, fit: Fit, groupings: Sequence[Grouping], whites: Sequence[Array]
) -> Iterator[tuple[Grouping, int, GroupScores]]:
    sizes = np.array([len(white) for white in whites])
    lines = np.vstack(whites)
    directions = lines / lengths(lines)[:, None]
    (found,) = working.sweep(fit, "Looking for units", partial(_sums, groupings, directions, sizes))
    for grouping, own in zip(groupings, found, strict=True):
        sums = own.table()
        squares, fourths, information = sums[len(lines) :].reshape(3, len(whites), -1)
        for k, run in enumerate(stretches(sizes)):
            yield grouping, k, GroupScores(sums[run], squares[k], fourths[k], information[k] / sizes[k])


def _sums(
    groupings: Sequence[Grouping], directions: Array, sizes: Indices, view: Contributions
) -> tuple[GroupSums, ...]:
    """The lines are each direction's score, and then each set's squares, fourths and information."""
    roots, scores = view.along(directions)
    if view.count is not None:
        roots, scores = roots * view.root_count, scores * view.count
    # Each part is written into its place, since stacking them would take as long as computing them.
    variables = np.empty((len(roots) + 3 * len(sizes), len(view.numbers)))
    variables[: len(roots)] = scores
    squares, fourths, information = np.split(variables[len(roots) :], 3)
    for lines, out in ((roots, information), (scores, squares)):
        if len(sizes) < len(lines):
            out[:] = sums_of_runs(np.square(lines), sizes)
        else:
            np.square(lines, out=out)
    np.square(squares, out=fourths)
    return tuple(GroupSums.of(group_codes(each, view.block), variables) for each in groupings)


def squared_shares(directions: Array, view: Contributions) -> tuple[Array, Array]:
    """Σq² and Σs²/(1 − h) in each whitened direction, for each row's share q of the information."""
    roots, scores = view.along(directions)
    return total(roots**4, view.count), total(np.square(scores) * view.inflation, view.count)
