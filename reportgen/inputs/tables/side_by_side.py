"""A part's columns of numbers as the lines of one array, so that one call to NumPy can take them all."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from reportgen.inputs.tables.arrays import Floats

Key = TypeVar("Key")


@dataclass(frozen=True)
class SharedArray(Generic[Key]):
    """An array, and the line of each column that lies in it."""

    whole: Floats
    line_of: dict[Key, int]


def shared_array(columns: Mapping[Key, Floats]) -> SharedArray[Key] | None:
    """The array that holds most of these columns and little else, if there is one.

    A column that was parsed from text, such as a date, lies outside it. The line of whole numbers that turned
    out to be a category is left unused.
    """
    if not columns:
        return None
    bases = {id(values.base): values.base for values in columns.values()}
    array = bases[statistics.mode(id(values.base) for values in columns.values())]
    if not isinstance(array, np.ndarray) or array.ndim != 2 or not array.size:
        return None
    if array.dtype != np.float64 or not array.flags.c_contiguous:
        return None
    start, line_of = array.ctypes.data, {}
    for key, values in columns.items():
        line, rest = divmod(values.ctypes.data - start, array.strides[0])
        is_like_a_line = (values.shape, values.strides) == (array.shape[1:], array.strides[1:])
        if values.base is array and is_like_a_line and not rest:
            line_of[key] = line
    return SharedArray(array, line_of) if 2 * len(line_of) > max(len(columns), len(array)) else None


def side_by_side(columns: Mapping[Key, Sequence[Floats]]) -> dict[Key, Floats]:
    """Each column comes in consecutive stretches. They are joined, as the lines of one new array."""
    rows = sum(map(len, next(iter(columns.values()), ())))
    lines = dict(zip(columns, np.empty((len(columns), rows)), strict=True))
    for key, stretches in columns.items():
        np.concatenate(stretches, out=lines[key])
    return lines
