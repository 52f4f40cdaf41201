"""Which group each row is in, for the kinds that hold their rows in memory."""

from collections.abc import Sequence

import numpy as np

from reportgen.engine.algebra.arrays import Indices
from reportgen.engine.rows.sweep import Rows


def level_codes(rows: Rows, columns: Sequence[str]) -> Indices:
    """For each row, the number of its combination of these columns' levels. No number is left unused.

    A single column keeps its own codes, which are −1 where it has a gap.
    """
    codes = rows.gathered(lambda block: block.joint_codes(columns)).astype(np.intp, copy=False)
    return codes if len(columns) == 1 else renumbered(codes)


def renumbered(codes: Indices) -> Indices:
    """The same groups, numbered from 0 with no gaps."""
    return np.unique(codes, return_inverse=True)[1]


def rows_by_code(codes: Indices) -> dict[int, Indices]:
    """The positions that have each code, in the order of the codes."""
    order = np.argsort(codes, kind="stable")
    found, starts = np.unique(codes[order], return_index=True)
    return dict(zip(found.tolist(), np.split(order, starts[1:]), strict=True))
