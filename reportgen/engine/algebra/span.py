"""Which columns are exact combinations of earlier ones.

A relation is exact when what remains of a column is within the rounding error of the columns in it.
No cut-off on singular values can do this: NIST's Filip is of full rank at 3e-10, and an exact total
at an origin of 1e9 shows 3e-7.
"""

from dataclasses import dataclass

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, lengths, weighted_lines
from reportgen.engine.algebra.tolerances import CANCELLATION
from reportgen.engine.algebra.triangle import triangular_inverse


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
