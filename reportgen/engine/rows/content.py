"""A quick hash of each row's values, which tells equal rows from different ones."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from reportgen.engine.rows.sweep import Block

Hashes = NDArray[np.uint64]
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio, as in Fibonacci hashing.
_HALF = np.uint64(32)


def row_hashes(block: Block, keys: Iterable[str]) -> Hashes:
    hashes = np.zeros(len(block), dtype=np.uint64)
    for key in keys:
        hashes ^= np.add(block[key], 0.0, dtype=np.float64).view(np.uint64)  # Adding zero makes −0 into 0.
        stir(hashes)
    return hashes


def stir(hashes: Hashes) -> Hashes:
    """Spreads every bit over all the others, in place. Different values stay different."""
    hashes ^= hashes >> _HALF
    hashes *= _MULTIPLIER
    hashes ^= hashes >> _HALF
    return hashes
