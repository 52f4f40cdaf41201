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


def stretches(sizes: Sequence[int] | Indices) -> list[slice]:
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
    return np.array([lines[run].sum(axis=0) for run in stretches(sizes)])


def log_volume(vectors: Array) -> float:
    """log det(V Vᵀ) for V of vectors × coordinates, by QR so that its condition number is not squared."""
    if len(vectors) == 1:
        return 2 * float(np.log(lengths(vectors[0])))
    sides = np.abs(np.diag(np.linalg.qr(vectors.T, mode="r")))
    return 2 * float(np.log(sides).sum())
