"""The audited rows, and the one way to visit them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import TypeVar

import numpy as np

from reportgen import progress
from reportgen.engine.algebra.arrays import Array, Indices, Mask
from reportgen.engine.rows.merging import merge
from reportgen.engine.rows.parts import AuditedPart, PartPlace, RowLayout
from reportgen.engine.rows.runner import Runner
from reportgen.inputs.request import Request
from reportgen.inputs.tables.base import Column, Part, Values

T = TypeVar("T")
BLOCK_CELLS = 300_000  # Small enough that a block's temporaries stay in the processor's cache.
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
