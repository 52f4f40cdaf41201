"""From batches of raw cells to parts of clean values."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from reportgen.inputs.tables import limits
from reportgen.inputs.tables.arrays import Floats
from reportgen.inputs.tables.base import Labels, Part, SideBySide, Values
from reportgen.inputs.tables.cache import Cache, Held, Spilled
from reportgen.inputs.tables.cells import Cells
from reportgen.inputs.tables.rules import Rules, apply_all, joined_labels

_BYTES_PER_LABEL = 80  # About what Python takes for a short text in a list.


class RawPart(Protocol):
    """Consecutive rows as raw cells, which can be loaded many times."""

    def load(self) -> Sequence[Cells]: ...


@dataclass(frozen=True)
class ConvertingPart:
    """Cleans its cells each time that it is loaded."""

    raw: RawPart
    rules: Rules

    def load(self) -> Mapping[str, Values]:
        return apply_all(self.rules, self.raw.load())


class _KeptBatch(NamedTuple):
    cells: Held[Sequence[Cells]] | Spilled[Sequence[Cells]]
    is_large_and_typed: bool
    typed: Floats | None  # If the cells' typed values were copied to be the lines of one array, that array.


class PartBuilder:
    """Holds raw cells until every column is settled, then cleans them once.

    `budget` is how many bytes may stay in memory. Small batches are joined into parts of a useful size.
    """

    def __init__(self, budget: float) -> None:
        self._cache = Cache(budget)
        self._room_to_copy = limits.CACHE_BYTES  # Past this, a frame's own memory is used as it lies.
        self._raw: deque[_KeptBatch] = deque()
        self._parts: list[Part] = []
        self._waiting: list[Mapping[str, Values]] = []  # Clean batches that are not yet a part.
        self._waiting_bytes = 0

    def add(self, cells: Sequence[Cells]) -> None:
        """Keeps the next batch, which has one `Cells` for each column."""
        size = sum(each.nbytes for each in cells)
        is_large_and_typed = size >= limits.PART_BYTES // 4 and all(each.texts is None for each in cells)
        self._room_to_copy -= size
        typed = None
        if self._room_to_copy >= 0:  # This copy also lets go of the source's buffers.
            typed = np.array([each.typed for each in cells if each.typed is not None])
            lines = iter(typed)
            cells = [each if each.typed is None else replace(each, typed=next(lines)) for each in cells]
        kept = self._cache.keep(cells, size)
        self._raw.append(_KeptBatch(kept, is_large_and_typed, typed if isinstance(kept, Held) else None))

    def finish(self, rules: Rules) -> list[Part]:
        """All the rows as parts, cleaned by one rule for each column."""
        has_labels = any(rule.column.kind == "category" for rule in rules.values() if rule)
        while self._raw:
            batch = self._raw.popleft()  # Each is let go once it is clean, so memory does not double.
            if isinstance(batch.cells, Spilled) and batch.is_large_and_typed and not has_labels:
                self._flush()
                self._parts.append(ConvertingPart(batch.cells, rules))  # Not worth writing twice.
                continue
            cells = self._cache.take(batch.cells)
            values: Mapping[str, Values] = apply_all(rules, cells)
            if batch.typed is not None:
                values = _side_by_side(values, cells, batch.typed)
            self._waiting.append(values)
            self._waiting_bytes += sum(map(_size, values.values()))
            if self._waiting_bytes >= limits.PART_BYTES // 2:
                self._flush()
        self._flush()
        return self._parts

    def _flush(self) -> None:
        """Makes one part of the batches that wait."""
        if not self._waiting:
            return
        part = self._waiting[0]
        if len(self._waiting) > 1 or (self._room_to_copy >= 0 and not isinstance(part, SideBySide)):
            part = _joined(self._waiting)
        self._parts.append(self._cache.keep(part, self._waiting_bytes))
        self._waiting, self._waiting_bytes = [], 0


def _side_by_side(
    values: Mapping[str, Values], cells: Sequence[Cells], typed: Floats
) -> Mapping[str, Values]:
    """If cleaning has left every column of numbers as it was, they need no second copy."""
    line_of = {id(line): k for k, line in enumerate(each.typed for each in cells if each.typed is not None)}
    labels = {key: each for key, each in values.items() if isinstance(each, Labels)}
    lines = {key: line_of[id(each)] for key, each in values.items() if id(each) in line_of}
    return SideBySide(typed, lines, labels) if len(lines) + len(labels) == len(values) else values


def _joined(batches: Sequence[Mapping[str, Values]]) -> SideBySide:
    """Consecutive batches as one."""
    numbers: dict[str, list[Floats]] = {}
    labels: dict[str, list[Labels]] = {}
    for batch in batches:
        for key, values in batch.items():
            if isinstance(values, Labels):
                labels.setdefault(key, []).append(values)
            else:
                numbers.setdefault(key, []).append(values)
    whole = np.empty((len(numbers), sum(map(len, next(iter(numbers.values()), ())))))
    for line, stretches in zip(whole, numbers.values(), strict=True):
        np.concatenate(stretches, out=line)
    line_of = {key: k for k, key in enumerate(numbers)}
    return SideBySide(whole, line_of, {key: joined_labels(each) for key, each in labels.items()})


def _size(values: Values) -> int:
    if isinstance(values, Labels):
        return values.codes.nbytes + _BYTES_PER_LABEL * len(values.levels)
    return values.nbytes
