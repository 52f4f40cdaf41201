"""Refits of a mixed model without some rows. The loadings are held, so each is generalised least squares."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.refitted import inverse_root
from reportgen.engine.algebra.tolerances import NO_INFORMATION
from reportgen.engine.algebra.uncertainty import Alternative, Uncertainty
from reportgen.engine.kinds.mixed.covariance import Products, RowCovariance
from reportgen.engine.kinds.mixed.effects import RandomFactor
from reportgen.engine.kinds.mixed.matrices import adder
from reportgen.engine.passes.group_sums import rows_by_code
from reportgen.engine.passes.segments import Segment
from reportgen.engine.results import GroupJackknife

# Segments that cut through groups need V afresh for each. Past these limits, on their number and on that
# times the cube of the effects that are inverted together, the effects that they cut through are held.
ALWAYS_EXACT, MOST_EXACT, MOST_EXACT_WORK = 10, 200, 20_000_000_000
# A group with less leverage than this needs no inverse: (I − H)⁻¹ is I + H + H² + ..., to within 10⁻⁶.
SMALL_LEVERAGE, SERIES_TERMS = 0.03, 3


class GeneralisedRefits:
    """`values` is rows × (the fit's whitened columns, then its residual), before any decorrelation."""

    def __init__(self, covariance: RowCovariance, fit: Fit, values: Array) -> None:
        self._covariance, self._design = covariance, covariance.design
        self._fit, self._values = fit, values

    @cached_property
    def _products(self) -> Products:
        return self._design.products(self._values)

    @cached_property
    def _whole(self) -> Array:
        return self._weighted(self._products)

    @cached_property
    def _conditional(self) -> Array:
        return self._covariance.inverse_times(self._values)

    def _weighted(self, products: Products) -> Array:
        return RowCovariance(self._design, self._covariance.loadings, products).weighted

    def lost_with(self, rows: Indices) -> Segment:
        """What the fit's sums lose with these rows."""
        rest = self._products.less(self._design.products(self._values, rows))
        return Segment.of_products(self._whole - self._weighted(rest), len(rows))

    def lost_with_each(self, segments: Indices) -> list[Segment]:
        """The same for each segment. Each row has the number of its own, counted from 0."""
        if self._needs_refits(segments):
            return [self.lost_with(rows) for rows in rows_by_code(segments).values()]
        lines, owners = self._lines(segments)
        sizes = np.bincount(segments)
        return [
            Segment.of_products(lines[own].T @ lines[own], sizes[k])
            for k, own in rows_by_code(owners).items()
        ]

    def each_alone(self, segments: Indices) -> list[Segment]:
        """The sums of a fit to each segment's rows alone."""
        if not self._cuts_groups(segments):
            return self.lost_with_each(segments)
        return [
            Segment.of_products(self._weighted(self._design.products(self._values, rows)), len(rows))
            for rows in rows_by_code(segments).values()
        ]

    def jackknife(self, factor: RandomFactor, whites: Sequence[Array], scale: float) -> GroupJackknife:
        """Without a group of information H and score s, the whitened coefficients move by −(I − H)⁻¹s."""
        lines, owners = self._lines(factor.codes)
        columns, add = lines[:, :-1], adder(owners, factor.count)
        if self._needs_refits(factor.codes):
            moves = np.zeros((factor.count, self._fit.rank))
            exact = dict(enumerate(self.lost_with_each(factor.codes)))
        else:
            moves = scores = add @ (columns * lines[:, -1:])
            for _ in range(SERIES_TERMS):
                moves = scores + add @ (columns * np.einsum("ij,ij->i", columns, moves[owners])[:, None])
            large = np.flatnonzero(add @ np.square(columns).sum(axis=1) > SMALL_LEVERAGE)
            of_large = {g: lines[owners == g] for g in large.tolist()}
            exact = {g: Segment.of_products(own.T @ own, 0) for g, own in of_large.items()}

        lost = [np.zeros((self._fit.rank, 0))]
        for g, segment in exact.items():
            root, lost_here = inverse_root(np.eye(self._fit.rank) - segment.information, NO_INFORMATION)
            moves[g] = root @ (segment.score @ root)
            lost.append(lost_here)
        df = factor.count - 1
        between = Uncertainty(scale, df, df / factor.count * moves.T @ moves)
        information = [add @ np.square(columns @ white.T).sum(axis=1) for white in whites]
        return GroupJackknife(
            factor.label,
            Alternative(between, lost=np.hstack(lost), from_groups=True),
            [each / each.sum() for each in information],
        )

    def _lines(self, segments: Indices) -> tuple[Array, Indices]:
        """Lines whose cross-products are each segment's part of MᵀPM, and the segment of each.

        With A = PM, the whole is AᵀA + UᵀU for the standardised effects U = ΛᵀZᵀA. So a segment has the
        lines of its rows, and those of the groups that lie within it.
        """
        lines, owners = [self._conditional], [segments]
        design = self._design
        for factor, matrix, loading in zip(
            design.factors, design.matrices, self._covariance.loadings, strict=True
        ):
            enclosing = factor.enclosing(segments)
            within = enclosing >= 0
            sums = (matrix.T @ self._conditional).reshape(factor.count, factor.width, -1)[within]
            lines.append((loading.T @ sums).reshape(-1, self._values.shape[1]))
            owners.append(np.repeat(enclosing[within], factor.width))
        return np.vstack(lines), np.concatenate(owners)

    def _cuts_groups(self, segments: Indices) -> bool:
        return any((factor.enclosing(segments) < 0).any() for factor in self._design.factors)

    def _needs_refits(self, segments: Indices) -> bool:
        count = int(segments.max()) + 1
        affordable = count <= MOST_EXACT and count * self._design.linked**3 <= MOST_EXACT_WORK
        return (count <= ALWAYS_EXACT or affordable) and self._cuts_groups(segments)
