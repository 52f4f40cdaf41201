"""Array types. Matrices of row data have one line per variable, so each variable is contiguous."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


def lengths(matrix: Array, axis: int = -1) -> Array:
    return np.sqrt(np.square(matrix).sum(axis=axis))


def total(values: Array, weight: Array | None) -> Array:
    """The weighted sum along the last axis."""
    return values.sum(axis=-1) if weight is None else values @ weight


def product(left: Array, right: Array) -> Array:
    """left @ right, passing by the lines of `right` that are zero. A term's basis is mostly such lines."""
    used = np.flatnonzero(right.any(axis=1))
    return left[:, used] @ right[used] if 2 * len(used) < len(right) else left @ right


def tie_proof(values: Array) -> NDArray[np.float32]:
    """For ranking: values that differ only by rounding tie, so the first wins on every machine."""
    return values.astype(np.float32)
