"""The audited rows, and the one way to visit them."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from typing import Any, Self, TypeVar

import numpy as np

from reportgen import progress
from reportgen.engine.algebra.arrays import NEGLIGIBLE, Array, Indices, Mask
from reportgen.engine.rows.runner import Runner
from reportgen.inputs.request import Request
from reportgen.inputs.tables.base import Column, Labels, Part, SideBySide, Values

# How the results of two consecutive stretches of rows become the result of both.


def merge(earlier: Any, later: Any) -> Any:
    """Numbers add and lists join; tuples and dicts merge by position and key; the rest merge themselves."""
    if earlier is None:
        return later
    if later is None:
        return earlier
    if hasattr(earlier, "merge"):
        return earlier.merge(later)
    if isinstance(earlier, tuple):
        merged = map(merge, earlier, later)
        return earlier._make(merged) if hasattr(earlier, "_make") else tuple(merged)
    if isinstance(earlier, dict):
        for key, value in later.items():
            earlier[key] = merge(earlier.get(key), value)
        return earlier
    return earlier + later


@dataclass(frozen=True)
class Range:
    """The lowest and the highest value of each of several variables."""

    low: Array
    high: Array

    @staticmethod
    def of(variables: Array) -> "Range":
        """`variables` is variables × rows."""
        return Range(variables.min(axis=-1), variables.max(axis=-1))

    def merge(self, later: Self) -> "Range":
        return Range(np.fmin(self.low, later.low), np.fmax(self.high, later.high))


@dataclass(frozen=True)
class Extreme:
    """For each of several quantities, its most extreme value, the row of that, and one more figure there.

    The earlier row wins a tie within rounding, on every machine.
    """

    value: Array
    row: Array
    companion: Array

    def _replaced_where(self, take: np.ndarray, later: "Extreme") -> Self:
        return type(self)(
            np.where(take, later.value, self.value),
            np.where(take, later.row, self.row),
            np.where(take, later.companion, self.companion),
        )


class Lowest(Extreme):
    def merge(self, later: Self) -> Self:
        return self._replaced_where(later.value < self.value - NEGLIGIBLE * np.abs(self.value), later)


class Highest(Extreme):
    def merge(self, later: Self) -> Self:
        return self._replaced_where(later.value > self.value + NEGLIGIBLE * np.abs(self.value), later)


# One part of the table as the passes see it: its audited rows, with each level as its code.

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


# The audited rows, and the one way to visit them.

T = TypeVar("T")
BLOCK_CELLS = 300_000  # Small enough that a block's temporaries stay in the processor's cache.
LONG_BLOCK_CELLS = 1_000_000  # For a pass in which each block costs very many calls.
BLOCK_ROWS = (2_048, 65_536)  # The fewest and the most.


class Block:
    """A few thousand consecutive audited rows. A category's values are the codes of its levels."""

    def __init__(self, part: AuditedPart, stretch: slice) -> None:
        self._part, self._stretch = part, stretch
        self.layout = part.layout
        self.numbers: Indices = part.numbers[stretch]  # Each row's number in the data.
        self.first_position = part.place.first_position + stretch.start

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, key: str) -> np.ndarray:
        return self._part[key][self._stretch]

    def lines(self, keys: tuple[str, ...]) -> Array:
        """These columns × rows, as an array that must not be changed."""
        return self._part.lines(keys, self._stretch)

    def codes(self, name: str) -> Indices:
        return self[self.layout.request.label_key(name)]

    def joint_codes(self, names: Sequence[str]) -> Indices:
        """A number for each combination of these categories' levels."""
        if len(names) == 1:
            return self.codes(names[0])
        counts = [len(self.layout.levels[self.layout.request.label_key(name)]) for name in names]
        return np.ravel_multi_index([self.codes(name) for name in names], counts)

    def has_level(self, name: str, level: str) -> Mask:
        return self.codes(name) == self.layout.code_of(name, level)

    @property
    def positions(self) -> Indices:
        """Each row's place among the audited rows."""
        return np.arange(len(self)) + self.first_position

    @property
    def tenths(self) -> Indices:
        return self.positions * 10 // self.layout.count

    @property
    def weight(self) -> Array | None:
        """Each row's prior weight."""
        name = self.layout.request.weights
        return None if name is None else self[name]

    @property
    def count(self) -> Array | None:
        """How many observations each row stands for."""
        name = self.layout.request.freq_weights
        return None if name is None else self[name]

    @cached_property
    def mass(self) -> Array | None:
        """Weight × count, or None if there are neither."""
        if self.weight is None:
            return self.count
        if self.count is None:
            return self.weight
        return self.weight * self.count


@dataclass(frozen=True)
class Rows:
    """The audited rows, in parts that may be on disk or on other machines."""

    columns: Mapping[str, Column]
    parts: Sequence[Part]
    places: Sequence[PartPlace]
    layout: RowLayout
    observations: int  # More than the rows, under frequency weights.
    runner: Runner
    parts_as_read: Sequence[Part]  # With every row of the table, even once `parts` are a copy of some.

    @property
    def request(self) -> Request:
        return self.layout.request

    def asking(self, request: Request) -> "Rows":
        """The same rows, with other roles for their columns."""
        return replace(self, layout=replace(self.layout, request=request))

    def levels(self, name: str) -> tuple[str, ...]:
        return tuple(self.layout.levels[self.request.label_key(name)])

    def sweep(self, probe: Callable[[Block], T], label: str, width: int = 1, least_rows: int = 0) -> T:
        """Run `probe` on every block and merge the results in order.

        `width` is its cells per row. A probe with a large cost for each block may ask for `least_rows`.
        """
        size = min(max(BLOCK_CELLS // width, BLOCK_ROWS[0], least_rows), BLOCK_ROWS[1])
        work = partial(_sweep_part, probe, self.layout, size)
        merged = None
        with progress.stage(label, len(self.parts)) as advance:
            for result in self.runner.map(work, self.parts, self.places):
                merged = merge(merged, result)
                advance(1)
        return merged  # type: ignore[return-value]

    def gathered(self, values: Callable[[Block], np.ndarray], width: int = 1) -> np.ndarray:
        """Each block's values, joined along their last axis."""
        return np.concatenate(self.sweep(partial(_listed, values), "Gathering values", width), axis=-1)


def _listed(values: Callable[[Block], np.ndarray], block: Block) -> list[np.ndarray]:
    return [values(block)]


def _sweep_part(
    probe: Callable[[Block], T], layout: RowLayout, size: int, columns: Mapping[str, Values], place: PartPlace
) -> T | None:
    return reduce(merge, map(probe, _blocks(AuditedPart(columns, layout, place), size)), None)


def _blocks(part: AuditedPart, size: int) -> Iterator[Block]:
    """Of equal lengths near `size`, since a short last block would cost as many calls as a whole one."""
    rows = len(part.numbers)
    count = max(round(rows / size), 1) if rows else 0
    for k in range(count):
        yield Block(part, slice(k * rows // count, (k + 1) * rows // count))
