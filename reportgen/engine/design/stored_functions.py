"""Recovers the function by which a stored square, log or product was made from other columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.design.moments import all_values
from reportgen.engine.design.one_input import EXACT, ROUNDED
from reportgen.engine.rows.sweep import Rows
from reportgen.errors import ReportgenError
from reportgen.inputs.expressions import column

AS_GOOD = 2.0  # A simpler function is preferred while it leaves at most this many times what the best leaves.
MOST_INPUTS = 3


@dataclass(frozen=True)
class _Basis:
    """The powers, from 0 to `degree`, of one transformed input. It is standardised, for precision."""

    transform: Callable[[Array], Array]
    degree: int
    centre: float
    spread: float

    def columns(self, values: Array) -> Array:
        return np.vander(
            (self.transform(values) - self.centre) / self.spread, self.degree + 1, increasing=True
        )


@dataclass(frozen=True)
class StoredFunction:
    """A weighted sum of the products of one column from each input's basis."""

    bases: Mapping[str, _Basis]
    weights: Array

    def values(self, inputs: Mapping[str, Array]) -> Array:
        """The stored column where its inputs have these values."""
        return _products(self.bases, inputs) @ self.weights

    def is_linear_in(self, name: str) -> bool:
        """Whether the column is a straight line in this input, when the others are held fixed."""
        return self.bases[name].transform is np.positive and self.bases[name].degree == 1


def recover(stored: str, inputs: Sequence[str], sample: Rows | None) -> StoredFunction:
    """The simplest function of the inputs that gives the stored column, to within its rounding."""
    fits = []
    if sample is not None and len(inputs) <= MOST_INPUTS:
        target, *values = all_values([column(name) for name in (stored, *inputs)], sample)
        by_name = dict(zip(inputs, values, strict=True))
        for choice in product(*map(_bases, values)):
            bases = dict(zip(inputs, choice, strict=True))
            columns = _products(bases, by_name)
            weights = np.linalg.lstsq(columns, target)[0]
            fits.append((np.std(target - columns @ weights) / np.std(target), StoredFunction(bases, weights)))
    least = min((left for left, _ in fits), default=np.inf)
    if least > ROUNDED:
        raise ReportgenError(
            f"it is not clear how {stored} was made from {' and '.join(inputs)}. Write that in the formula,"
            " as in I(age^2)"
        )
    good = [function for left, function in fits if left <= max(AS_GOOD * least, EXACT)]
    return min(good, key=lambda function: len(function.weights))


def _bases(values: Array) -> list[_Basis]:
    """Those of the functions that people store which these values allow, the straight line first."""
    choices: list[tuple[Callable[[Array], Array], int]] = [(np.positive, 1)]
    choices += [(np.log, 1), (np.log1p, 1), (np.reciprocal, 1), (np.log, 2), (np.sqrt, 1), (np.exp, 1)]
    choices += [(np.positive, degree) for degree in (2, 3, 4)]
    bases = []
    for transform, degree in choices:
        transformed = transform(values)
        if 0 < transformed.std() < np.inf:
            bases.append(_Basis(transform, degree, float(transformed.mean()), float(transformed.std())))
    return bases


def _products(bases: Mapping[str, _Basis], inputs: Mapping[str, Array]) -> Array:
    """Rows × products."""
    first, *others = (basis.columns(inputs[name]) for name, basis in bases.items())
    for other in others:
        first = (first[:, :, None] * other[:, None, :]).reshape(len(first), -1)
    return first
