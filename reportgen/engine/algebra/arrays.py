"""Array types and small helpers. Row data is held as variables × rows, so each variable is contiguous."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import accumulate
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Run = TypeVar("Run", bound=Sized)

_MANY_LINES = 12


def lengths(matrix: Array, axis: int = -1) -> Array:
    """The Euclidean length of each vector along the axis."""
    return np.sqrt(np.square(matrix).sum(axis=axis))


def total(values: Array, weight: Array | None) -> Array:
    """The weighted sum along the last axis."""
    return values.sum(axis=-1) if weight is None else values @ weight


def product(left: Array, right: Array) -> Array:
    """left @ right, passing by the lines of `right` that are zero. A term's basis is mostly such lines."""
    used = np.flatnonzero(right.any(axis=1))
    if 2 * len(used) < len(right):
        return left[:, used] @ right[used]
    return left @ right


def weighted_lines(weights: Array, lines: Array) -> Array:
    """weights @ lines, passing by the lines that have no weight. One coefficient needs only a few."""
    return product(lines.T, weights.T).T


def sparse_product(weights: Array, lines: Array) -> Array:
    """weights @ lines. It is quicker if each result takes only the first line and at most one other, as a
    term's fit with a constant alone does.
    """
    if weights.ndim < 2 or len(lines) < _MANY_LINES or (np.count_nonzero(weights[:, 1:], axis=1) > 1).any():
        return weights @ lines
    others = 1 + (weights[:, 1:] != 0).argmax(axis=1)
    values = lines[others]
    values *= np.take_along_axis(weights, others[:, None], axis=1)
    values += weights[:, :1] * (1.0 if (lines[0] == 1).all() else lines[0])
    return values


def where_defined(values: ArrayLike, reference: ArrayLike) -> Array:
    """The values, with NaN wherever the reference has none, as for the error of a missing estimate."""
    return np.where(np.isfinite(reference), values, np.nan)


def rounded(value: float, digits: int = 2) -> float:
    """To this many significant digits."""
    return float(f"{value:.{digits}g}")


def starts_of(sizes: Indices) -> Indices:
    """Where each run begins, when runs of these sizes are laid end to end."""
    return np.cumsum(sizes) - sizes


def slices(sizes: Sequence[int] | Indices) -> list[slice]:
    """Where each run stands, when runs of these sizes are laid end to end."""
    return [slice(end - size, end) for size, end in zip(sizes, accumulate(sizes), strict=True)]


def batches(runs: Iterable[Run], most: int) -> Iterator[list[Run]]:
    """The runs in order, with lengths that add up to at most this in each batch, unless one is longer."""
    batch: list[Run] = []
    for each in runs:
        if batch and sum(map(len, batch)) + len(each) > most:
            yield batch
            batch = []
        batch.append(each)
    if batch:
        yield batch


def sums_of_runs(lines: Array, sizes: Indices) -> Array:
    """A line for each run of consecutive lines. np.add.reduceat takes many times as long on long lines."""
    return np.array([lines[run].sum(axis=0) for run in slices(sizes)])


def log_volume(vectors: Array) -> float:
    """log det(V Vᵀ) for V of vectors × coordinates, by QR so that its condition number is not squared."""
    if len(vectors) == 1:
        return 2 * float(np.log(lengths(vectors[0])))
    sides = np.abs(np.diag(np.linalg.qr(vectors.T, mode="r")))
    return 2 * float(np.log(sides).sum())


# Ranking figures so that those which differ only by rounding tie, and the first wins on every machine.

TIE = 1e-6  # Figures that differ by more than this share of their size never tie.
_SHARE_DECIMALS = 10


def tie_proof(values: Array) -> NDArray[np.float32]:
    """Figures of any size, cut to seven significant digits for comparison."""
    return values.astype(np.float32)


def largest_shares_first(shares: Array) -> Indices:
    """The order of figures that are at most about 1, such as correlations, where 1e-17 and 0 must tie."""
    return np.argsort(-shares.round(_SHARE_DECIMALS), kind="stable")


# How small a figure must be to count as rounding error. Each is a share of the size named.

# Of a stored value. Spreadsheets and R write doubles with 15 digits.
DOUBLE_ROUNDING = 4e-15
SINGLE_ROUNDING = 1.2e-7

# Of a centred column's length: what factoring many blocks can add.
FACTOR_ROUNDING = 2e-13

# Of the sizes of the terms in a sum: what is left when they cancel exactly.
CANCELLATION = 1e-12

# Of the figure that it is compared with: too small to have a sign, or to be worth showing.
NEGLIGIBLE = 1e-9

# Of a quantity's length: with more than this along a direction that a refit has lost, it is lost too.
LOST_DIRECTION = 1e-4

# Of a quantity's standard error: with more than this from a row of leverage 1, it rests on that row.
RESTS_ON_ROW = 1e-5

# Of the full fit's information: a subset of the rows with less in some direction does not determine it.
NO_INFORMATION = 1e-11

# Of an extra column's sum of squares: with less than this left, a fit already spans it.
SPANNED = 1e-9

# Of the classical variance: a sandwich estimate below this is singular.
SINGULAR_VARIANCE = 1e-10

# Of a unit vector: exact relations that differ by less are the same relation.
SAME_RELATION = 1e-7

# The least p-value that still tells one test from another.
SMALLEST_P = 1e-300
