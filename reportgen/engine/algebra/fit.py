"""A fit, solved from the triangular factor alone.

Three words recur. A *basis* gives a model's columns as combinations of the working columns. A
*quantity* is a row of weights on the working coefficients, such as one raw coefficient or the
difference of two. *Whitened* coordinates are those in which a fit's weighted columns are orthonormal,
so that its classical covariance is a multiple of the identity.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from reportgen.engine.algebra.arrays import (
    CANCELLATION,
    FACTOR_ROUNDING,
    SAME_RELATION,
    Array,
    Indices,
    Mask,
    lengths,
    product,
    weighted_lines,
)

# The triangular factor of many rows, built a block at a time.
#
# This is tall-skinny QR (Demmel, Grigori, Hoemmen and Langou, 2012): the R of stacked blocks is the R of
# their stacked R's. Unlike XᵀX, it does not square the condition number.

# A long block whose columns are far from dependent can afford that, and is then five times as quick.
_MANY_ROWS = 1_024
_MOST_INFLATION = 1e5  # The sum of its columns' uncentred VIFs. Eleven digits are then left.

# LAPACK is fastest on what fits in the cache, so rows are factored in short stretches.
_FEWEST_STRETCH_ROWS, _STRETCH_ROWS_A_COLUMN = 256, 6
# Stacked factors are factored again only once they pass these sizes.
_FEWEST_STACKED_ROWS, _STACKED_ROWS_A_COLUMN, _MOST_STACKED_CELLS = 4_096, 72, 4_000_000
_INVERTED_WHOLE = 64


@dataclass(frozen=True)
class Triangle:
    """A few rows with the same cross-products as all the rows that they stand for."""

    rows: Array

    @staticmethod
    def of(variables: Array) -> "Triangle":
        """`variables` is variables × rows."""
        width, count = variables.shape
        if count >= _MANY_ROWS and (root := _cholesky_if_accurate(variables)) is not None:
            return Triangle(root)
        stretch = max(_FEWEST_STRETCH_ROWS, _STRETCH_ROWS_A_COLUMN * width)
        whole = count // stretch * stretch
        # NumPy lets other threads run only during a stack of factorings, so they are made in one call.
        stack = variables[:, :whole].reshape(width, -1, stretch).transpose(1, 2, 0)
        return Triangle(np.vstack([_factor(stack).reshape(-1, width), variables[:, whole:].T]))

    def merge(self, later: Self) -> "Triangle":
        stacked = np.vstack([self.rows, later.rows])
        most_rows = max(_FEWEST_STACKED_ROWS, _STACKED_ROWS_A_COLUMN * stacked.shape[1])
        if len(stacked) > most_rows or stacked.size > _MOST_STACKED_CELLS:
            return Triangle.of(stacked.T)
        return Triangle(stacked)

    def square(self) -> Array:
        """The upper triangular R, variables × variables, padded with zeros if there were fewer rows."""
        factor = _factor(self.rows)
        return np.pad(factor, ((0, factor.shape[1] - len(factor)), (0, 0)))


def _cholesky_if_accurate(variables: Array) -> Array | None:
    """R from the cross-products G = RᵀR, or None if that would cost too many digits.

    Rounding changes G along any direction by a share of about ε·Σⱼ Gⱼⱼ(G⁻¹)ⱼⱼ (Higham, 2002, section 10.1).
    What holds for each block then holds for their sum, and a block with an exact relation never passes.
    """
    try:
        root = np.asarray(np.linalg.cholesky(variables @ variables.T, upper=True))
    except np.linalg.LinAlgError:
        return None
    inflation = np.square(triangular_inverse(root / lengths(root, axis=0))).sum()
    return root if inflation < _MOST_INFLATION else None


def triangular_inverse(upper: Array) -> Array:
    """By halves: [A B; 0 C]⁻¹ = [A⁻¹ −A⁻¹BC⁻¹; 0 C⁻¹]. That is a quarter of the work of a general inverse."""
    if len(upper) <= _INVERTED_WHOLE:
        return np.asarray(np.linalg.inv(upper))
    half = len(upper) // 2
    inverse = np.zeros(upper.shape)
    first = inverse[:half, :half] = triangular_inverse(upper[:half, :half])
    last = inverse[half:, half:] = triangular_inverse(upper[half:, half:])
    inverse[:half, half:] = -first @ (upper[:half, half:] @ last)
    return inverse


def _factor(rows: Array) -> Array:
    return np.asarray(np.linalg.qr(rows, mode="r"))


# Which columns are exact combinations of earlier ones.
#
# A relation is exact when what remains of a column is within the rounding error of the columns in it. No
# cut-off on singular values can do this: NIST's Filip is of full rank at 3e-10, and an exact total at an
# origin of 1e9 shows 3e-7.


@dataclass(frozen=True)
class Span:
    """Columns sorted into those that are `kept`, and those that are `aliased` with earlier ones."""

    kept: Indices
    orthonormal: Array  # columns[:, kept] = orthonormal @ triangle
    triangle: Array
    inverse: Array  # Of the triangle.
    aliased: Indices
    null: Array  # Columns × aliased: for each aliased column, the combination that is zero.
    slack: Array  # How far from zero rounding could have left each of those.

    @property
    def rank(self) -> int:
        return len(self.kept)

    def along_null(self, quantities: Array) -> Array:
        """How each quantity changes along each null direction. It is estimable if none changes it.

        `quantities` is quantities × columns, and the result quantities × aliased. A change that rounding
        could explain is returned as zero.
        """
        used = np.flatnonzero(quantities.any(axis=0))
        weights, null = quantities[:, used], self.null[used]
        change = weights @ null
        if not change.size:
            return change
        doubt = np.outer(lengths(weighted_lines(quantities[:, self.kept], self.inverse)), self.slack)
        doubt += CANCELLATION * (np.abs(weights) @ np.abs(null))
        return np.where(np.abs(change) > doubt, change, 0.0)

    def relations(self) -> Array:
        """`null`, with the weights that are only rounding set to zero."""
        return self.along_null(np.eye(len(self.null))) if self.aliased.size else self.null


def span_of(columns: Array, noise: Array) -> Span:
    """The span of these columns. `noise` is the length of each column's rounding error."""
    height, count = columns.shape
    if count <= height:
        orthonormal, triangle = np.linalg.qr(columns)
        if (np.abs(np.diag(triangle)) > noise).all():
            inverse = triangular_inverse(triangle)
            if (noise @ np.abs(inverse) < 1).all():
                return Span(
                    kept=np.arange(count),
                    orthonormal=orthonormal,
                    triangle=triangle,
                    inverse=inverse,
                    aliased=np.arange(0),
                    null=np.zeros((count, 0)),
                    slack=np.zeros(0),
                )
    return _column_by_column(columns, noise)


def _column_by_column(columns: Array, noise: Array) -> Span:
    """Gram-Schmidt, twice over, passing by each column that adds only noise."""
    height, count = columns.shape
    directions, inverse = np.zeros((count, height)), np.zeros((count, count))
    kept: list[int] = []
    relations: dict[int, tuple[Array, float]] = {}
    for j in range(count):
        rank = len(kept)
        earlier, remainder, along = directions[:rank], columns[:, j], np.zeros(rank)
        for _ in range(2):
            step = earlier @ remainder
            remainder, along = remainder - step @ earlier, along + step
        weights = inverse[:rank, :rank] @ along
        slack = noise[j] + np.abs(weights) @ noise[kept]
        length = float(lengths(remainder))
        if length <= slack or rank == height:
            relation = np.zeros(count)
            relation[kept], relation[j] = -weights, 1.0
            relations[j] = relation, slack
        else:
            directions[rank] = remainder / length
            inverse[:rank, rank], inverse[rank, rank] = -weights / length, 1 / length
            kept.append(j)
    orthonormal, triangle = np.linalg.qr(columns[:, kept])
    return Span(
        kept=np.array(kept, dtype=np.intp),
        orthonormal=orthonormal,
        triangle=triangle,
        inverse=triangular_inverse(triangle),
        aliased=np.array(list(relations), dtype=np.intp),
        null=np.array([relation for relation, _ in relations.values()]).reshape(-1, count).T,
        slack=np.array([slack for _, slack in relations.values()]),
    )


# A fit, solved from the triangular factor alone.

_MOST_LEVERAGE_SLACK = 1e-6


@dataclass(frozen=True)
class Factored:
    """All that a least-squares step needs to know of the rows, at the coefficients `start`.

    With X the weighted working columns and e the weighted residual, [columns | residual] is the R of
    the QR factoring of [X | e]. Column 0 is the constant, so dropping line 0 centres the others.
    """

    columns: Array  # (columns + 1) × columns
    residual: Array
    start: Array
    rounding: Array  # The rounding error of one value of each column.
    observations: int
    deviance: float = np.nan  # At `start`. NaN if it is simply the sum of squares.
    saturated: int = 0  # Observations that the fit predicts with certainty.
    absorbed: int = 0  # The degrees of freedom that absorbed effects take, beyond the constant's.

    @cached_property
    def noise(self) -> Array:
        """The length of each column's rounding error."""
        return self.rounding * abs(self.columns[0, 0]) + FACTOR_ROUNDING * lengths(self.columns, axis=0)

    @property
    def mass(self) -> float:
        """The sum of the rows' weights."""
        return float(self.columns[0, 0] ** 2)

    def unit_columns(self, basis: Array, centred: bool) -> tuple[Array, Array]:
        """These combinations at length 1, and their lengths. One that is only rounding error is all zeros."""
        columns = product(self.columns[1:] if centred else self.columns, basis)
        sizes = lengths(columns, axis=0)
        sizes[sizes <= self.noise @ np.abs(basis)] = np.inf
        return columns / sizes, sizes

    def means(self, basis: Array) -> Array:
        """The weighted means of these combinations of working columns."""
        return self.columns[0] @ basis / self.columns[0, 0]

    def spreads(self, basis: Array) -> Array:
        """The weighted standard deviations of these combinations of working columns."""
        degrees = self.mass * max(1 - 1 / self.observations, 0.5)
        _, sizes = self.unit_columns(basis, centred=True)
        return np.nan_to_num(sizes, posinf=0.0) / np.sqrt(degrees)

    def variance(self, column: Array) -> float:
        """The weighted variance, with no correction for the mean, of one of `columns` or of `residual`."""
        return float(np.square(column[1:]).sum() / self.mass)

    def typical_move(self, changes: Array) -> Array:
        """The root mean square effect on the linear predictor of each change in the coefficients."""
        return lengths(changes @ self.columns.T) / np.sqrt(self.mass)


class Fit:
    """One Newton step from `factored.start` within a basis, which for least squares is the answer.

    With the basis's columns factored as QR, the step is R⁻¹Qᵀe. Aliased columns take no step.
    """

    def __init__(self, factored: Factored, basis: Array) -> None:
        span = span_of(product(factored.columns, basis), factored.noise @ np.abs(basis))
        explained = span.orthonormal.T @ factored.residual
        step = np.zeros(basis.shape[1])
        step[span.kept] = np.linalg.solve(span.triangle, explained)

        self.factored, self.basis, self.span = factored, basis, span
        self.rank = span.rank
        self.residual_df = factored.observations - factored.absorbed - span.rank
        # Working columns × rank. A root of the inverse information, so it makes the columns orthonormal.
        self.whitener: Array = basis[:, span.kept] @ span.inverse
        self.coefficients: Array = factored.start + basis @ step
        self.decrement = float(explained @ explained)  # By how much the step lowers the sum of squares.
        self.squares = float(np.square(factored.residual - span.orthonormal @ explained).sum())

    @property
    def deviance(self) -> float:
        return self.squares if np.isnan(self.factored.deviance) else self.factored.deviance

    @cached_property
    def condition(self) -> float:
        """The condition number of the columns at unit length, to within a small factor."""
        return float((lengths(self.span.triangle, axis=0) @ np.abs(self.span.inverse)).max(initial=1.0))

    @property
    def leverage_slack(self) -> float:
        """How near to 1 a leverage must be to count as 1."""
        return min(FACTOR_ROUNDING * self.condition, _MOST_LEVERAGE_SLACK)

    def along_null(self, quantities: Array) -> Array:
        """Quantities × exact relations: how each changes along each direction that leaves the fit alone."""
        return self.span.along_null(weighted_lines(quantities, self.basis))

    def determines(self, quantities: Array) -> Mask:
        """Whether each quantity is estimable."""
        if not self.span.aliased.size:
            return np.ones(len(quantities), dtype=bool)
        return np.count_nonzero(self.along_null(quantities), axis=1) == 0

    def estimates(self, quantities: Array) -> Array:
        """Each quantity's value, or NaN if it is not estimable."""
        return np.where(self.determines(quantities), quantities @ self.coefficients, np.nan)

    def whiten_change(self, change: Array) -> Array:
        """A change in the working coefficients, in whitened coordinates."""
        return self.span.orthonormal.T @ (self.factored.columns @ change)

    def hypothesis(self, columns: Sequence[int]) -> Array:
        """What only these working columns span: orthonormal rows in whitened coordinates, tested × rank."""
        rows = self.whitener[list(columns)]
        if self.span.aliased.size:
            # Keep the combinations of their coefficients that no exact relation can move.
            sizes = lengths(self.factored.columns[:, list(columns)], axis=0)
            sizes[sizes == 0] = 1.0
            tied = self._relations[list(columns)] * sizes[:, None]
            tied = tied[:, tied.any(axis=0)]
            left, values, _ = np.linalg.svd(
                tied / lengths(tied, axis=0), full_matrices=len(tied) > tied.shape[1]
            )
            moved = int((values > SAME_RELATION).sum())
            rows = (left[:, moved:].T * sizes) @ rows
        return np.linalg.qr(rows.T)[0].T

    @cached_property
    def _relations(self) -> Array:
        return self.along_null(np.eye(len(self.basis)))

    @cached_property
    def effects(self) -> Array:
        """The coefficients in whitened coordinates, the constant's aside."""
        return self.whiten_change(np.append(0.0, self.coefficients[1:]))
