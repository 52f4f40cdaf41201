"""Centres atoms before they are multiplied, wherever that leaves the model the same.

(x − m)² = x² − 2m·x + m² is a sum of the model's own columns when the model has x and a constant.
The engine works on such columns, so a far origin costs no digits and coding causes no overlap.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from reportgen.engine.algebra.arrays import Array

Monomial = frozenset[tuple[int, int]]  # Each atom's index, with its power.
Combination = dict[int, float]
MAX_EXPANSION = 4_096


@dataclass(frozen=True)
class CentredColumns:
    """How the working columns relate to the raw ones."""

    centred: Sequence[frozenset[int]]  # For each column, the atoms that are centred in it.
    built_from: Sequence[frozenset[int]]  # The raw columns in each working column.
    to_raw: Array  # working = raw @ to_raw, so raw coefficients = to_raw @ working coefficients.
    to_working: Array  # raw = working @ to_working


def uncentred(count: int) -> CentredColumns:
    """For a model that spans no constant, whose working columns are the raw ones."""
    return CentredColumns(
        [frozenset()] * count, [frozenset([j]) for j in range(count)], np.eye(count), np.eye(count)
    )


def centre(
    monomials: Sequence[Monomial],
    multiples: Sequence[float],
    means: Array,
    siblings: Mapping[int, Sequence[int]],
) -> CentredColumns:
    """Centres every atom of every column that can be.

    Column j is multiples[j] × monomials[j], and column 0 is the constant. `means` are the atoms'.
    `siblings` gives a level's indicator those of all its category's levels.
    """
    expander = _Expander(monomials, multiples, means, siblings)
    count = len(monomials)
    to_raw, to_working = np.eye(count), np.eye(count)
    centred: list[frozenset[int]] = [frozenset()] * count
    built_from = [frozenset([j]) for j in range(count)]
    lowest_order_first = sorted(range(count), key=lambda j: sum(power for _, power in monomials[j]))
    for j in lowest_order_first:
        lower: Combination = {}
        for atom, _ in sorted(monomials[j]):
            found = expander.lower_terms(monomials[j], centred[j] | {atom})
            if found is not None:
                centred[j], lower = centred[j] | {atom}, found
        built_from[j] |= set(lower)
        for i, weight in lower.items():
            to_raw[i, j] = weight * multiples[j]
            to_working[:, j] -= to_raw[i, j] * to_working[:, i]
    return CentredColumns(centred, built_from, to_raw, to_working)


class _Expander:
    """Multiplies out centred monomials by the binomial theorem."""

    def __init__(
        self,
        monomials: Sequence[Monomial],
        multiples: Sequence[float],
        means: Array,
        siblings: Mapping[int, Sequence[int]],
    ) -> None:
        self._means, self._siblings = means, siblings
        self._columns: dict[Monomial, Combination] = {}
        for j, monomial in enumerate(monomials):
            self._columns.setdefault(monomial, {j: 1 / multiples[j]})

    def lower_terms(self, monomial: Monomial, centred: frozenset[int]) -> Combination | None:
        """What centring these atoms adds to the monomial, in raw columns. None if the model lacks one."""
        fixed = [(atom, power) for atom, power in monomial if atom not in centred]
        varied = [(atom, power) for atom, power in sorted(monomial) if atom in centred]
        if math.prod(power + 1 for _, power in varied) > MAX_EXPANSION:
            return None
        added: Combination = {}
        for kept in product(*(range(power + 1) for _, power in varied)):
            pairs = list(zip(varied, kept, strict=True))
            lower = frozenset([*fixed, *((atom, left) for (atom, _), left in pairs if left)])
            if lower == monomial:
                continue
            columns = self._in_columns(lower)
            if columns is None:
                return None
            weight = math.prod(
                math.comb(power, left) * (-self._means[atom]) ** (power - left)
                for (atom, power), left in pairs
            )
            _add(added, columns, weight)
        return added

    def _in_columns(self, monomial: Monomial) -> Combination | None:
        if monomial in self._columns:
            return self._columns[monomial]
        for atom, power in sorted(monomial):
            # A reference level's indicator is 1 less those of the other levels.
            rest = monomial - {(atom, power)}
            others = [rest | {(other, 1)} for other in self._siblings.get(atom, ()) if other != atom]
            known = others and all(other in self._columns for other in others)
            if known and (whole := self._in_columns(rest)) is not None:
                columns = dict(whole)
                for other in others:
                    _add(columns, self._columns[other], -1.0)
                return columns
        return None


def _add(total: Combination, more: Combination, weight: float) -> None:
    for column, value in more.items():
        total[column] = total.get(column, 0.0) + weight * value
