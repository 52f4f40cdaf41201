"""One part of the table as the passes see it: its audited rows, with each level as its code."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, Mask
from reportgen.inputs.request import Request
from reportgen.inputs.tables.base import Labels, Values
from reportgen.inputs.tables.side_by_side import SharedArray, shared_array

ROW_NUMBER = "\0row"  # A column that sorted parts carry.
MISSING, UNSEEN = -1, -2  # The codes of an empty cell, and of a level that the fitted rows lack.
_NUMBERED = re.compile(r"no\. ([1-9][0-9]{0,9})")


@dataclass(frozen=True)
class RowLayout:
    """What is the same for every part: the columns asked for, each category's codes, and the row count."""

    request: Request
    levels: Mapping[str, Mapping[str, int]]
    count: int

    def code_of(self, name: str, level: str) -> int | None:
        """The level may also go by the number that a report gives it, to hide a person's name."""
        codes = self.levels[self.request.label_key(name)]
        number = _NUMBERED.fullmatch(level)
        if level not in codes and number and int(number[1]) <= len(codes):
            return int(number[1]) - 1
        return codes.get(level)

    def codes_of(self, name: str, levels: Iterable[str]) -> list[int | None]:
        codes = self.levels[self.request.label_key(name)]
        return [codes[level] if level in codes else self.code_of(name, level) for level in levels]


@dataclass(frozen=True)
class PartPlace:
    """Where a part stands among all the data rows, and among the audited ones."""

    first_row: int  # Data rows are numbered from 1, dropped ones included.
    first_position: int  # Audited rows are counted from 0.
    kept: bytes | None = None  # A bit for each row, which is 1 if it is audited. None if they all are.
    # For each category, its code among all the rows of each of the part's levels. It is filled only once.
    recodings: dict[str, Indices] = field(default_factory=dict, compare=False, repr=False)


def gaps(values: Values) -> Mask:
    """Which rows have no value."""
    return values.codes == MISSING if isinstance(values, Labels) else np.isnan(values)


def recoding(levels: Iterable[str], codes: Mapping[str, int]) -> Indices:
    """Each level's code. The last is for a gap, so that MISSING as an index gives MISSING."""
    return np.array([*(codes.get(level, UNSEEN) for level in levels), MISSING])


class AuditedPart:
    """A part's audited rows. Each column is filtered and recoded once, when first asked for."""

    def __init__(self, columns: Mapping[str, Values], layout: RowLayout, place: PartPlace) -> None:
        self.layout, self.place = layout, place
        self._columns = columns
        self._ready: dict[str, np.ndarray] = {}
        self._picks: dict[tuple[str, ...], tuple[slice | list[int], list[int]]] = {}
        first = next(iter(columns.values()))
        stored = len(first.codes if isinstance(first, Labels) else first)
        self._keep: slice | Indices = slice(None)
        if place.kept is not None:
            self._keep = np.flatnonzero(np.unpackbits(np.frombuffer(place.kept, np.uint8)).view(bool))
        numbers = columns[ROW_NUMBER] if ROW_NUMBER in columns else np.arange(stored) + place.first_row
        self.numbers = np.asarray(numbers, dtype=np.intp)[self._keep]

    def __getitem__(self, key: str) -> np.ndarray:
        if key not in self._ready:
            values = self._columns[key]
            if isinstance(values, Labels):
                self._ready[key] = self._recoding(key, values)[values.codes[self._keep]]
            else:
                self._ready[key] = values[self._keep]
        return self._ready[key]

    def lines(self, keys: tuple[str, ...], stretch: slice) -> Array:
        if self._side_by_side is None:
            return np.array([self[key][stretch] for key in keys], dtype=float)
        if keys not in self._picks:
            self._picks[keys] = _pick(keys, self._side_by_side.line_of)
        pick, elsewhere = self._picks[keys]
        lines = self._audited_numbers[pick, stretch]
        for k in elsewhere:
            lines[k] = self[keys[k]][stretch]
        return lines

    @cached_property
    def _side_by_side(self) -> SharedArray[str] | None:
        numbers = {key: values for key, values in self._columns.items() if not isinstance(values, Labels)}
        return shared_array(numbers)

    @cached_property
    def _audited_numbers(self) -> Array:
        assert self._side_by_side is not None
        whole = self._side_by_side.whole
        return whole if isinstance(self._keep, slice) else whole.take(self._keep, axis=1)

    def _recoding(self, key: str, labels: Labels) -> Indices:
        if key not in self.place.recodings:
            self.place.recodings[key] = recoding(labels.levels, self.layout.levels[key])
        return self.place.recodings[key]


def _pick(keys: tuple[str, ...], line_of: Mapping[str, int]) -> tuple[slice | list[int], list[int]]:
    """The lines of a shared array to take for these columns, and the places of those that lie elsewhere.

    A slice saves a copy. A list makes one, in which the stand-ins for the others can be overwritten.
    """
    lines = [line_of.get(key, 0) for key in keys]
    elsewhere = [k for k, key in enumerate(keys) if key not in line_of]
    if elsewhere or (np.diff(lines) != 1).any():
        return lines, elsewhere
    return slice(lines[0], lines[-1] + 1), []
