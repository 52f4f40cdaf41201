"""Hashes of the values as used: of all the data, and of each row."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.rows.sweep import Block, Rows

# A hash of the values as used, which does not depend on the file's format or its chunks.
#
# SHA-256 of the column names and levels, then of the SHA-256 of each run of 1,024 rows. A run is its rows'
# little-endian doubles, with a level as its index. Runs can be hashed on any worker.

RUN_ROWS = 1_024


@dataclass
class Runs:
    """The hashes of a stretch of rows, with the bytes of the unfinished runs at its ends."""

    head: bytes  # The end of a run that began earlier.
    hashes: bytearray
    tail: bytes | None  # The start of a run that ends later. None if no run begins here.
    run_bytes: int

    def merge(self, later: Self) -> Self:
        if self.tail is None:
            self.head += later.head
        else:
            self.tail += later.head
            if len(self.tail) == self.run_bytes:
                self.hashes += hashlib.sha256(self.tail).digest()
                self.tail = b""
        self.hashes += later.hashes
        if later.tail is not None:
            self.tail = later.tail
        return self


def hash_block(block: Block) -> Runs:
    """Covers every column that the request names."""
    request = block.layout.request
    values = block.lines(tuple(request.keys_by_name))
    if len(values) > len(request.required):
        values = np.where(np.isnan(values), np.inf, values)  # NaN has many bit patterns.
    return hash_values(values, block.first_position)


def hash_values(values: Array, first_position: int) -> Runs:
    """`values` is columns × rows, and the first of those rows has this place among the audited ones."""
    table = np.add(values.T, 0.0, order="C", dtype="<f8")  # Adding zero makes -0 into 0.
    first = -first_position % RUN_ROWS
    starts = range(first, len(table) - RUN_ROWS + 1, RUN_ROWS)
    hashes = b"".join(hashlib.sha256(table[start : start + RUN_ROWS].data).digest() for start in starts)
    tail = table[first + len(starts) * RUN_ROWS :].tobytes() if first < len(table) else None
    return Runs(table[:first].tobytes(), bytearray(hashes), tail, RUN_ROWS * len(values) * 8)


def data_hash(rows: Rows, runs: Runs) -> str:
    """The finished hash, from the merged runs of all the rows."""
    levels = rows.layout.levels
    header = [[rows.request.name(key), list(levels.get(key, ()))] for key in rows.request.keys_by_name]
    return extended_hash(json.dumps(header), runs)


def extended_hash(earlier: str, runs: Runs) -> str:
    """The hash of some text, followed by these runs."""
    last = hashlib.sha256(runs.tail).digest() if runs.tail else b""
    return "sha256:" + hashlib.sha256(earlier.encode() + runs.hashes + last).hexdigest()


# A quick hash of each row's values, which tells equal rows from different ones.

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
