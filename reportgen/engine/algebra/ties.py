"""Ranking figures so that those which differ only by rounding tie, and the first wins on every machine."""

import numpy as np
from numpy.typing import NDArray

from reportgen.engine.algebra.arrays import Array, Indices

TIE = 1e-6  # Figures that differ by more than this share of their size never tie.
_SHARE_DECIMALS = 10


def tie_proof(values: Array) -> NDArray[np.float32]:
    """Figures of any size, cut to seven significant digits for comparison."""
    return values.astype(np.float32)


def largest_shares_first(shares: Array) -> Indices:
    """The order of figures that are at most about 1, such as correlations, where 1e-17 and 0 must tie."""
    return np.argsort(-shares.round(_SHARE_DECIMALS), kind="stable")
