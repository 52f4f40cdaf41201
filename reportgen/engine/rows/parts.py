"""One part of the table as the passes see it: its audited rows, with each level as its code."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, Mask
from reportgen.inputs.request import Request
from reportgen.inputs.tables.base import Labels, SideBySide, Values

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
        self._picks: dict[tuple[str, ...], slice | list[int]] = {}
        self._audited_numbers: Array | None = None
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
        """These columns × the rows of a stretch. It is a view if they lie next to each other."""
        part = self._columns
        if not (isinstance(part, SideBySide) and part.line_of.keys() >= set(keys)):
            return np.array([self[key][stretch] for key in keys], dtype=float)
        if self._audited_numbers is None:
            self._audited_numbers = (
                part.numbers[:, self._keep]
                if isinstance(self._keep, slice)
                else part.numbers.take(self._keep, axis=1)
            )
        if keys not in self._picks:
            lines = [part.line_of[key] for key in keys]
            self._picks[keys] = slice(lines[0], lines[-1] + 1) if (np.diff(lines) == 1).all() else lines
        return self._audited_numbers[self._picks[keys], stretch]

    def _recoding(self, key: str, labels: Labels) -> Indices:
        if key not in self.place.recodings:
            self.place.recodings[key] = recoding(labels.levels, self.layout.levels[key])
        return self.place.recodings[key]
