"""Which level of each absorbed factor every row has, and the rows that those levels make useless."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, Mask, starts_of
from reportgen.engine.kinds.groups import renumbered
from reportgen.inputs.terms import GroupingFactor


class Dummies:
    """The matrix D, of rows × the levels of all the factors, which is never written out.

    The *main* factor is the one with the most levels. Its levels come first.
    """

    def __init__(self, factors: Sequence[Indices]) -> None:
        """`factors` has each row's level in each factor."""
        self.factors = sorted(factors, key=lambda codes: -codes.max())
        self.sizes = np.array([codes.max() + 1 for codes in self.factors])
        self.starts = starts_of(self.sizes)
        self.main_levels, self.levels = int(self.sizes[0]), int(self.sizes.sum())

    @property
    def parameters(self) -> int:
        """As fixest counts them: every factor but the first loses one level."""
        return self.levels - len(self.factors) + 1

    @cached_property
    def others(self) -> list[Indices]:
        """Each row's level in the factors after the main one, whose levels are numbered on from 0."""
        later = zip(self.factors[1:], self.starts[1:], strict=True)
        return [codes + (start - self.main_levels) for codes, start in later]

    @cached_property
    def matrix(self) -> Any:
        """D as a sparse array."""
        return _with_ones_at(np.column_stack(self.factors) + self.starts, self.levels)

    def sums(self, values: Array, weights: Array | None = None) -> Array:
        """DᵀW·v for each line v of variables × rows. The result is variables × levels."""
        adder, sums = self.matrix.T, np.empty((len(values), self.levels))
        for line, variable in zip(sums, values, strict=True):
            line[:] = adder @ (variable if weights is None else variable * weights)
        return sums

    def on_rows(self, effects: Array) -> Array:
        """D·a: for each row, the sum of its levels' effects."""
        return np.asarray(self.matrix @ effects)

    def only(self, rows: Indices) -> "Dummies":
        """For these rows alone."""
        return Dummies([renumbered(codes[rows]) for codes in self.factors])

    def nested_in(self, clusterings: Sequence[Indices]) -> int:
        """How many of the parameters belong to factors whose every level lies within one cluster."""
        return sum(
            int(size) - 1
            for codes, size in zip(self.factors, self.sizes, strict=True)
            if any(_is_nested(codes, size, clusters) for clusters in clusterings)
        )


def _with_ones_at(places: Indices, width: int) -> Any:
    """A sparse array, whose every line has ones in the columns that its line of `places` lists."""
    from scipy.sparse import csr_array  # Only these models need it, and it is slow to import.

    starts = np.arange(0, places.size + 1, places.shape[1], dtype=np.int32)
    return csr_array((np.ones(places.size), places.ravel().astype(np.int32), starts), (len(places), width))


def _is_nested(codes: Indices, size: int, clusters: Indices) -> bool:
    cluster_of = np.empty(size, dtype=np.intp)
    cluster_of[codes] = clusters
    return np.array_equal(cluster_of[codes], clusters)


def fitted_by_own_level(
    factors: dict[GroupingFactor, Indices], counts: Array | None, nonzero: Mask | None
) -> dict[str, Indices]:
    """The positions of the rows that their own level's effect fits exactly, by the reason.

    Those are *singletons*, which would make clustered errors too small (Correia, 2015), and, if `nonzero`
    marks a count model's outcomes, levels with none. Dropping some can make more, so it is repeated.
    """
    remaining = np.arange(len(next(iter(factors.values()))))
    found: dict[str, Indices] = {}
    settled = False
    while not settled:
        settled = True
        for factor, all_codes in factors.items():
            codes = all_codes[remaining] if found else all_codes
            sizes = np.bincount(codes, None if counts is None else counts[remaining])
            useless = {f"alone in their level of {factor.label}": sizes == 1}
            if nonzero is not None:
                all_zero = (np.bincount(codes, nonzero[remaining]) == 0) & (sizes > 1)
                useless[f"in a level of {factor.label} whose outcomes are all zero"] = all_zero
            dropped = np.zeros(len(codes), dtype=bool)
            for reason, levels in useless.items():
                if levels.any():
                    found[reason] = np.append(found.get(reason, remaining[:0]), remaining[levels[codes]])
                    dropped |= levels[codes]
                    settled = False
            if dropped.any():
                remaining = remaining[~dropped]
    return found
