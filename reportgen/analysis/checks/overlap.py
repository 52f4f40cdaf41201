"""The checks that look at the inputs alone."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from reportgen.analysis.evidence import if_available
from reportgen.analysis.groups.relations import exact_relations
from reportgen.analysis.overlap import Collinearity
from reportgen.analysis.overlap.measures import Overlap
from reportgen.analysis.summary import raw_vif
from reportgen.engine.algebra.arrays import Array, largest_shares_first, rounded, starts_of
from reportgen.engine.model import FittedModel
from reportgen.engine.structure import ColumnBins
from reportgen.record.base import Status
from reportgen.record.checks import (
    Bins,
    ConditionIndices,
    Density,
    Dimension,
    ExactDependency,
    Inflation,
    Pair,
    PairCorrelation,
    VarianceInflation,
)
from reportgen.record.model import FEWEST_QUOTED_ROWS
from reportgen.record.options import Limits

# Where the rows of a closely correlated pair lie, as counts in a grid. No cell holds only a row or two.

MOST_PAIRS_DRAWN = 4
WORTH_A_PICTURE = 0.7  # The least correlation.
FINE_BINS = 48  # Along each axis, as counted.
MERGES = (2, 3, 4, 6)  # Fine bins to a cell. The first that shows enough of the rows is used.
ENOUGH_SHOWN = 0.8  # Of the rows.
FEWEST_CELLS = 5  # Fewer do not look like a cloud.
REACH = 3.0  # Of the grid, in standard deviations from the mean.


def densities(model: FittedModel, collinearity: Collinearity) -> tuple[Density, ...]:
    """Of the closest pair of plain numbers in each of the first groups, and in each of their blocks."""
    pairs = _closest_pairs(collinearity)[:MOST_PAIRS_DRAWN]
    axes = [(_axis(collinearity, first), _axis(collinearity, second)) for first, second in pairs]
    grids = if_available(lambda: model.count_in_grids([(x.bins, y.bins) for x, y in axes])) if pairs else None
    return tuple(
        _density(collinearity, pair, x, y, grid)
        for pair, (x, y), grid in zip(pairs, axes, grids or [], strict=False)
    )


def _closest_pairs(collinearity: Collinearity) -> list[tuple[int, int]]:
    correlations, pairs = np.abs(collinearity.inputs.correlations), []
    for index, group in enumerate(collinearity.groups):
        blocks = [block.members for block in collinearity.blocks_in(index)]
        for members in blocks or [group.members]:
            numbers = [t for t in members if _is_plain_number(collinearity, t)]
            candidates = list(combinations(numbers, 2))
            if not candidates:
                continue
            strengths = np.array([correlations[pair] for pair in candidates])
            closest = candidates[largest_shares_first(strengths)[0]]
            if correlations[closest] >= WORTH_A_PICTURE:
                pairs.append(closest)
    return pairs


def _is_plain_number(collinearity: Collinearity, t: int) -> bool:
    term = collinearity.design.terms[t]
    return (
        collinearity.kinds[t] == "number"
        and len(term.columns) == 1
        and term.order == 1
        and len(term.inputs) == 1
    )


class _Axis(NamedTuple):
    bins: ColumnBins
    described: Bins  # The same bins, in the term's own values.

    def merged(self, merge: int, first: int) -> Bins:
        """Cells of this many bins, from the one at this index."""
        width = merge * self.described.width
        return replace(self.described, start=self.described.start + first * width, width=width)


def _axis(collinearity: Collinearity, t: int) -> _Axis:
    """Bins of a round width about the term's mean. Under controls, they are of what those leave of it."""
    design, factored, controls = collinearity.design, collinearity.design_qr.factored, collinearity.controls
    values = design.to_working[:, design.terms[t].columns].copy()
    constant, values[0] = values[0, 0], 0.0
    if controls.summary.terms:
        adjusted_for = design.columns_of(controls.terms)
        centred = factored.columns[1:]
        values[adjusted_for] -= np.linalg.lstsq(centred[:, adjusted_for], centred @ values)[0]
        constant = -factored.means(values)[0]
    mean, spread = constant + factored.means(values)[0], factored.spreads(values)[0]
    width = rounded(2 * REACH * spread / FINE_BINS)
    start = width * (round(mean / width) - FINE_BINS // 2)
    return _Axis(
        ColumnBins(values[:, 0], start - constant, width, FINE_BINS), Bins(start, width, mean, spread)
    )


def _density(collinearity: Collinearity, pair: tuple[int, int], x: _Axis, y: _Axis, grid: Array) -> Density:
    """With the finest cells that show enough of the rows, once those with too few have been emptied."""
    first, second = collinearity.design.names(pair)
    density = Density((first, second), collinearity.inputs.correlations[pair], x.described, y.described, ())
    observations = collinearity.design_qr.factored.observations
    for merge in MERGES:
        size = FINE_BINS // merge
        counts = grid.reshape(size, merge, size, merge).sum(axis=(1, 3)).astype(int)
        counts[counts < FEWEST_QUOTED_ROWS] = 0
        if counts.sum() >= ENOUGH_SHOWN * observations and np.count_nonzero(counts) >= FEWEST_CELLS:
            across, up = np.flatnonzero(counts.any(axis=1)), np.flatnonzero(counts.any(axis=0))
            cropped = counts[across[0] : across[-1] + 1, up[0] : up[-1] + 1]
            x_cells, y_cells = x.merged(merge, int(across[0])), y.merged(merge, int(up[0]))
            return replace(density, x=x_cells, y=y_cells, counts=tuple(map(tuple, cropped.tolist())))
    return density


# Do any two terms move together?

FEWEST_PAIRS, MOST_PAIRS = 3, 500
MOST_IN_MATRIX = 24
SMALL_MATRIX = 14  # A larger one leaves out the terms that have
WEAKEST_IN_LARGE_MATRIX = 0.5  # no correlation as strong as this.


def pair_correlation(model: FittedModel, collinearity: Collinearity, limits: Limits) -> PairCorrelation:
    overlap, design = collinearity.inputs, collinearity.design
    terms = np.array(list(overlap.bases), dtype=np.intp)
    if len(terms) < 2:
        return PairCorrelation(status=Status.NOT_ASSESSED, reason="one_term")
    firsts, seconds = (terms[side] for side in np.triu_indices(len(terms), 1))
    strengths = np.abs(overlap.correlations[firsts, seconds])
    flagged = int((strengths >= limits.review).sum())

    statuses: dict[tuple[int, int], Status] = {}
    for k in largest_shares_first(strengths)[: np.clip(flagged, FEWEST_PAIRS, MOST_PAIRS)]:
        s, t = int(firsts[k]), int(seconds[k])
        statuses[s, t] = collinearity.capped(limits.grade(strengths[k]), s, t)
    for s, t in _coded_pairs(collinearity):  # These are shown when only their coding makes them close.
        if abs(overlap.raw_correlation(s, t)) >= limits.review > abs(overlap.correlations[s, t]):
            statuses[s, t] = Status.PASS
    pairs = [
        Pair(
            (design.terms[s].name, design.terms[t].name),
            overlap.correlations[s, t],
            overlap.raw_correlation(s, t),
            status,
        )
        for (s, t), status in statuses.items()
    ]
    order = _matrix_order(collinearity, terms.tolist())
    return PairCorrelation(
        status=Status.worst(statuses.values()),
        pairs=tuple(pairs),
        pair_count=len(strengths),
        flagged_count=flagged,
        order=design.names(order),
        matrix=tuple(map(tuple, overlap.correlations[np.ix_(order, order)].tolist())),
        densities=densities(model, collinearity),
    )


def _coded_pairs(collinearity: Collinearity) -> list[tuple[int, int]]:
    """Each input's lowest-order term with its others."""
    varying, pairs = collinearity.inputs.bases, set()
    for subject in collinearity.subjects.all:
        lowest, *others = subject.terms
        pairs |= {(min(lowest, t), max(lowest, t)) for t in others if lowest in varying and t in varying}
    return sorted(pairs)[:MOST_PAIRS]


def _matrix_order(collinearity: Collinearity, terms: list[int]) -> list[int]:
    """Groups first, with the members of each block together, then the most correlated of the rest."""
    correlations = collinearity.inputs.correlations
    closest = np.nanmax(np.abs(correlations - np.eye(len(correlations)))[terms], axis=1)
    grouped = []
    for index, group in enumerate(collinearity.groups):
        in_blocks = [t for block in collinearity.blocks_in(index) for t in block.members]
        grouped += [*in_blocks, *(t for t in group.members if t not in in_blocks)]
    grouped = grouped[:MOST_IN_MATRIX]
    weakest = WEAKEST_IN_LARGE_MATRIX if len(terms) > SMALL_MATRIX else 0.0
    strong_first = [terms[k] for k in largest_shares_first(closest) if closest[k] >= weakest]
    others = [t for t in strong_first if t not in collinearity.group_of]
    return grouped + sorted(others[: MOST_IN_MATRIX - len(grouped)])


# How much wider is each term's interval than it would be with no overlap?


def variance_inflation(collinearity: Collinearity, limits: Limits) -> VarianceInflation:
    if collinearity.rows_force_relations:
        return VarianceInflation(status=Status.NOT_ASSESSED, reason="too_few_rows")
    found = []
    for t, term in enumerate(collinearity.design.terms):
        if term.name in collinearity.controls.summary:
            continue
        graded = collinearity.information.inflation[t]
        status = Status.NOT_ASSESSED if np.isnan(graded) else collinearity.capped(limits.grade(graded), t)
        raw = raw_vif(collinearity, t) ** (1 / len(term.columns))
        found.append(
            Inflation(
                term.name, raw, graded, r_squared=1 - 1 / graded, widening=np.sqrt(graded), status=status
            )
        )
    return VarianceInflation(status=Status.worst(each.status for each in found), terms=tuple(found))


# Is some combination of the inputs nearly constant?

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


# Is any column an exact function of the others?


def exact_dependency(collinearity: Collinearity) -> ExactDependency:
    design, design_qr = collinearity.design, collinearity.design_qr
    columns = list(design.coefficient_columns)
    if design_qr.rank == len(columns) and not collinearity.inputs.tied:
        return ExactDependency(status=Status.PASS)
    relations = list(exact_relations(design, design_qr, collinearity.controls.all))
    if not relations:
        return ExactDependency(status=Status.PASS)
    crowded = len(columns) > design_qr.factored.observations
    # Without an intercept, columns that add to a constant can stand in for it and harm no coefficient.
    harmless = design.centred and design_qr.determines(design.quantities[columns]).all()
    return ExactDependency(
        status=Status.REVIEW if harmless else Status.FAIL,
        relations=() if crowded else tuple(relation for relation in relations if relation.weights),
        constants=tuple(relation.subject for relation in relations if not relation.weights),
        more_columns_than_rows=crowded,
    )
