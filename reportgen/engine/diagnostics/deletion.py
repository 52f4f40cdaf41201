"""Case deletion for sets of rows: a tenth, a group, or the rows that meet a condition."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from reportgen.engine.algebra.arrays import NO_INFORMATION, Array, Indices
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import Alternative, Estimates, Uncertainty
from reportgen.engine.algebra.refitted import Refitted
from reportgen.engine.design.evaluation import Vectorised, evaluate, group_codes
from reportgen.engine.diagnostics.contributions import Contributions, FitRows
from reportgen.engine.diagnostics.group_sums import rows_by_code
from reportgen.engine.rows.sweep import Block
from reportgen.engine.structure import Grouping
from reportgen.inputs.formula.expressions import Expression

# Refits without a segment of the rows, such as a tenth or a group, and on a segment alone.

ROWS_A_GROUP = 50  # In one block, on average.


class Segment(NamedTuple):
    """A segment's share of the fit's sums. With Z its whitened rows and e their residuals:"""

    information: Array  # ZᵀZ
    score: Array  # Zᵀe
    squares: float  # eᵀe
    observations: float

    @staticmethod
    def of_products(products: Array, observations: float) -> "Segment":
        """From the cross-products of the whitened columns and, last, the residual."""
        return Segment(products[:-1, :-1], products[:-1, -1], float(products[-1, -1]), observations)


Segments = Mapping[int, Segment]


def segment_of(view: Contributions, chosen: np.ndarray | slice) -> Segment:
    roots, scores, squares = view.roots[:, chosen], view.scores[:, chosen], view.residual[chosen] ** 2
    if view.count is None:
        return Segment(roots @ roots.T, scores.sum(axis=1), float(squares.sum()), len(squares))
    count = view.count[chosen]
    return Segment((roots * count) @ roots.T, scores @ count, float(squares @ count), count.sum())


def by_tenth(view: Contributions) -> dict[int, Segment]:
    edges = np.searchsorted(view.block.tenths, np.arange(11))
    return {k: segment_of(view, slice(edges[k], edges[k + 1])) for k in range(10) if edges[k] < edges[k + 1]}


def by_level(name: str, view: Contributions) -> dict[int, Segment]:
    return by_code(view.block.codes(name), view)


def by_group(working: FitRows, fit: Fit, grouping: Grouping) -> Segments:
    """A pass of its own, on long blocks, since each block costs a call for every group."""
    probe = partial(_by_group, grouping)
    return working.sweep(fit, "Leaving units out", probe, least_rows=ROWS_A_GROUP * len(grouping))[0]


def _by_group(grouping: Grouping, view: Contributions) -> dict[int, Segment]:
    return by_code(group_codes(grouping, view.block), view)


def by_code(codes: Indices, view: Contributions) -> dict[int, Segment]:
    return {code: segment_of(view, rows) for code, rows in rows_by_code(codes).items()}


def step_without(fit: Fit, segment: Segment) -> Refitted:
    """The fit moves by −(I − ZᵀZ)⁻¹Zᵀe, which is exact for least squares (Cook and Weisberg, 1982)."""
    remaining = np.eye(fit.rank) - segment.information
    return Refitted.solved(fit.whitener, remaining, fit.coefficients, -segment.score, NO_INFORMATION)


def as_alternative(estimates: Estimates, segment: Segment, refit: Refitted) -> Alternative:
    """The refit without a segment, with classical errors.

    Its sum of squares is SSE − eᵀe − eᵀZ(I − ZᵀZ)⁻¹Zᵀe, for the segment's residuals e and whitened rows Z.
    """
    fit, scale = estimates.fit, estimates.errors.for_claims.scale
    if np.isnan(refit.coefficients).any():
        return Alternative(Uncertainty(np.nan, np.nan), lost=np.eye(fit.rank))
    root = fit.whiten_change(refit.covariance_root)
    df = estimates.residual_df - segment.observations + fit.rank - root.shape[1]
    if estimates.errors.scale_estimated:
        squares = fit.squares - segment.squares - np.square(segment.score @ root).sum()
        scale = scale * max(squares, 0.0) / fit.squares * fit.residual_df / df if df > 0 else np.nan
    shift = fit.whiten_change(refit.coefficients - fit.coefficients)
    return Alternative(Uncertainty(scale, df, scale * root @ root.T), shift, fit.whiten_change(refit.lost))


# Ways to leave some rows out of a refit. Each gives the share of every row's count that stays in.


class Subset(Protocol):
    def kept(self, block: Block) -> Array: ...


@dataclass(frozen=True)
class WithoutRow:
    """Under frequency weights, one count of the row is left out."""

    number: int

    def kept(self, block: Block) -> Array:
        count = 1.0 if block.count is None else block.count
        return 1 - (block.numbers == self.number) / count


@dataclass(frozen=True)
class WithoutSegment:
    """One level of a column or, with no column, one tenth of the rows."""

    column: str | None
    segment: int

    def kept(self, block: Block) -> Array:
        segments = block.tenths if self.column is None else block.codes(self.column)
        return (segments != self.segment).astype(float)


@dataclass(frozen=True)
class WithoutGroup:
    """One of the groups that a grouping gives."""

    grouping: Grouping
    group: int

    def kept(self, block: Block) -> Array:
        return (group_codes(self.grouping, block) != self.group).astype(float)


@dataclass(frozen=True)
class WithoutRows:
    """The rows where an expression is not zero, or those with these numbers, in ascending order."""

    rows: Expression | Indices

    def kept(self, block: Block) -> Array:
        if isinstance(self.rows, Expression):
            return (evaluate(self.rows, block) == 0).astype(float)
        places = np.searchsorted(self.rows, block.numbers).clip(max=len(self.rows) - 1)
        return (self.rows[places] != block.numbers).astype(float)


def left_out(subsets: Sequence[Subset], view: Contributions) -> tuple[Segment, ...]:
    """The sums over the rows that each subset leaves out."""
    return tuple(segment_of(view, np.flatnonzero(each.kept(view.block) == 0)) for each in subsets)


def subset_influence(
    directions: Array, sizes: Indices, conditions: Vectorised, view: Contributions
) -> tuple[Array, Array, Array]:
    """Each condition has a run of the whitened `directions`, of the size given. Over the rows where it
    holds, these are their count, their share of the information in each direction, and their score.
    """
    holds = conditions(view.block) != 0
    rows = np.flatnonzero(holds.any(axis=0))
    holds = holds[:, rows]
    root_count = np.broadcast_to(view.root_count, len(view.numbers))[rows]
    roots, scores = view.along(directions, rows)
    chosen = np.repeat(holds, sizes, axis=0) * root_count
    return holds.sum(axis=1), np.square(roots * chosen).sum(axis=1), (scores * chosen) @ root_count
