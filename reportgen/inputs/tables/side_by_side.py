"""A part's columns of numbers as the lines of one array, so that one call to NumPy can take them all."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np

from reportgen.inputs.tables.arrays import Floats

Key = TypeVar("Key")


def shared_array(lines: Sequence[Floats]) -> Floats | None:
    """The array that these are the lines of, in this order, if there is one."""
    whole = lines[0].base if lines else None
    if not isinstance(whole, np.ndarray) or whole.shape != (len(lines), len(lines[0])):
        return None
    is_plain = whole.dtype == np.float64 and whole.flags.c_contiguous
    return whole if is_plain and all(map(_is_same_line, whole, lines)) else None


def _is_same_line(line: Floats, other: Floats) -> bool:
    return other.base is line.base and other.strides == line.strides and np.may_share_memory(line, other)


def side_by_side(columns: Mapping[Key, Sequence[Floats]]) -> dict[Key, Floats]:
    """Each column comes in consecutive stretches. They are joined, as the lines of one new array."""
    rows = sum(map(len, next(iter(columns.values()), ())))
    lines = dict(zip(columns, np.empty((len(columns), rows)), strict=True))
    for key, stretches in columns.items():
        np.concatenate(stretches, out=lines[key])
    return lines
