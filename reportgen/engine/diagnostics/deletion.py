"""Case deletion for sets of rows: a tenth, a group, or the rows that meet a condition."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol, Self

import numpy as np

from reportgen.engine.algebra.arrays import NO_INFORMATION, Array, Indices
from reportgen.engine.algebra.fit import Fit, Triangle
from reportgen.engine.algebra.inference import Alternative, Estimates, Uncertainty
from reportgen.engine.algebra.refitted import Refitted, inverse_root
from reportgen.engine.design.evaluation import Vectorised, evaluate, group_codes
from reportgen.engine.diagnostics.contributions import Contributions, FitRows
from reportgen.engine.diagnostics.group_sums import rows_by_code
from reportgen.engine.rows.sweep import Block, merge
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

    @property
    def roots(self) -> Array:
        """Rank × rank: made-up rows that have this information."""
        values, vectors = np.linalg.eigh(self.information)
        return vectors * np.sqrt(np.maximum(values, 0.0))


class FewRows(NamedTuple):
    """A `Segment` that keeps Z itself. In a wide model that is far smaller than ZᵀZ, and quicker to use."""

    roots: Array  # Zᵀ, as rank × rows.
    score: Array
    squares: float
    observations: float

    @staticmethod
    def most_kept(rank: int) -> int:
        """More rows than this are replaced by their triangular factor."""
        return max(2 * rank, 1_024)

    @property
    def information(self) -> Array:
        return self.roots @ self.roots.T

    def merge(self, later: Self) -> "FewRows":
        roots = np.hstack([self.roots, later.roots])
        if roots.shape[1] > self.most_kept(len(roots)):
            roots = Triangle.of(roots).square().T
        return FewRows(roots, *merge(self[1:], later[1:]))


Segments = Mapping[int, Segment]
LeftOut = Segment | FewRows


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


def one_step_without(estimates: Estimates, left_out: LeftOut) -> Alternative:
    """The same step with classical errors, in work that grows with the rows that are left out.

    By Woodbury's identity, (I − ZᵀZ)⁻¹ = I + Zᵀ(I − ZZᵀ)⁻¹Z. A direction that only these rows inform is lost,
    and takes no step.
    """
    roots, score = left_out.roots, left_out.score
    if roots.shape[1] > len(roots):
        roots = Triangle.of(roots).square().T
    root, lost = inverse_root(np.eye(roots.shape[1]) - roots.T @ roots, NO_INFORMATION)
    growth, lost = roots @ root, roots @ lost
    shift = lost @ (score @ lost) - score - growth @ (score @ growth)
    scale, df = _scale_without(estimates, left_out, -float(score @ shift), lost.shape[1])
    return Alternative(Uncertainty(scale, df, growth=growth), shift, lost)


def as_alternative(estimates: Estimates, left_out: LeftOut, refit: Refitted) -> Alternative:
    """A refit without some rows, with classical errors."""
    fit = estimates.fit
    if np.isnan(refit.coefficients).any():
        return Alternative(Uncertainty(np.nan, np.nan), lost=np.eye(fit.rank))
    root = fit.whiten_change(refit.covariance_root)
    gain = np.square(left_out.score @ root).sum()
    scale, df = _scale_without(estimates, left_out, gain, fit.rank - root.shape[1])
    shift = fit.whiten_change(refit.coefficients - fit.coefficients)
    return Alternative(Uncertainty(scale, df, scale * root @ root.T), shift, fit.whiten_change(refit.lost))


def _scale_without(
    estimates: Estimates, left_out: LeftOut, gain: float, rank_lost: int
) -> tuple[float, float]:
    """The scale and its degrees of freedom, for a refit that has lost `rank_lost` directions.

    The sum of squares becomes SSE − eᵀe − gain, where the gain from refitting is eᵀZ(I − ZᵀZ)⁻¹Zᵀe.
    """
    fit, scale = estimates.fit, estimates.errors.for_claims.scale
    df = estimates.residual_df - left_out.observations + rank_lost
    if estimates.errors.scale_estimated:
        squares = fit.squares - left_out.squares - gain
        scale = scale * max(squares, 0.0) / fit.squares * fit.residual_df / df if df > 0 else np.nan
    return scale, df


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


def left_out(subsets: Sequence[Subset], view: Contributions) -> tuple[FewRows, ...]:
    """The rows that each subset leaves out. No others are whitened."""
    is_out = np.array([each.kept(view.block) == 0 for each in subsets])
    rows = np.flatnonzero(is_out.any(axis=0))
    count = np.ones(len(rows)) if view.count is None else view.count[rows]
    roots, scores = view.along(None, rows)
    roots, scores, squares = roots * np.sqrt(count), scores * count, view.residual[rows] ** 2 * count
    return tuple(
        FewRows(roots[:, own], scores[:, own].sum(axis=1), squares[own].sum(), count[own].sum())
        for own in map(np.flatnonzero, is_out[:, rows])
    )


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
