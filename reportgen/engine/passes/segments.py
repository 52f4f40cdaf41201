"""Refits without a segment of the rows, such as a tenth or a group, and on a segment alone."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import Estimates
from reportgen.engine.algebra.refitted import Refitted
from reportgen.engine.algebra.tolerances import NO_INFORMATION
from reportgen.engine.algebra.uncertainty import Alternative, Uncertainty
from reportgen.engine.design.evaluation import group_codes
from reportgen.engine.passes.contributions import Contributions, FitRows
from reportgen.engine.passes.group_sums import rows_by_code
from reportgen.engine.structure import Grouping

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
    return _by_code(view.block.codes(name), view)


def by_group(working: FitRows, fit: Fit, grouping: Grouping) -> Segments:
    """A pass of its own, on long blocks, since each block costs a call for every group."""
    probe = partial(_by_group, grouping)
    return working.sweep(fit, "Leaving units out", probe, least_rows=ROWS_A_GROUP * len(grouping))[0]


def _by_group(grouping: Grouping, view: Contributions) -> dict[int, Segment]:
    return _by_code(group_codes(grouping, view.block), view)


def _by_code(codes: Indices, view: Contributions) -> dict[int, Segment]:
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
