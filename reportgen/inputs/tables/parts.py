"""From batches of raw cells to parts of clean values."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from reportgen.inputs.tables import limits
from reportgen.inputs.tables.base import Labels, Part, Values
from reportgen.inputs.tables.cache import Cache, Held, Spilled
from reportgen.inputs.tables.cells import Cells
from reportgen.inputs.tables.rules import Rule, apply_all, joined

_BYTES_PER_LABEL = 80


class RawPart(Protocol):
    def load(self) -> Sequence[Cells]: ...


@dataclass(frozen=True)
class ConvertingPart:
    """Cleans its cells each time that it is loaded."""

    raw: RawPart
    rules: Mapping[str, Rule]

    def load(self) -> Mapping[str, Values]:
        return apply_all(self.rules, self.raw.load())


class PartBuilder:
    """Holds raw cells until every column is settled, then cleans them once."""

    def __init__(self, budget: float) -> None:
        self._cache = Cache(budget)
        self._raw: deque[tuple[Held[Sequence[Cells]] | Spilled[Sequence[Cells]], bool]] = deque()
        self._parts: list[Part] = []
        self._small: list[Mapping[str, Values]] = []
        self._small_bytes = 0

    def add(self, cells: Sequence[Cells]) -> None:
        size = sum(each.nbytes for each in cells)
        ready = size >= limits.PART_BYTES // 4 and all(each.texts is None for each in cells)
        self._raw.append((self._cache.keep(cells, size), ready))

    def finish(self, rules: Mapping[str, Rule]) -> list[Part]:
        has_labels = any(rule.column.kind == "category" for rule in rules.values())
        while self._raw:
            kept, ready = self._raw.popleft()
            if ready and isinstance(kept, Spilled) and not has_labels:  # Not worth writing twice.
                self._flush()
                self._parts.append(ConvertingPart(kept, rules))
                continue
            values = apply_all(rules, self._cache.take(kept))
            self._small.append(values)
            self._small_bytes += sum(map(_size, values.values()))
            if self._small_bytes >= limits.PART_BYTES // 2:
                self._flush()
        self._flush()
        return self._parts

    def _flush(self) -> None:
        if small := self._small:
            whole = (
                small[0] if len(small) == 1 else {n: joined([each[n] for each in small]) for n in small[0]}
            )
            self._parts.append(self._cache.keep(whole, self._small_bytes))
        self._small, self._small_bytes = [], 0


def _size(values: Values) -> int:
    if isinstance(values, Labels):
        return values.codes.nbytes + _BYTES_PER_LABEL * len(values.levels)
    return values.nbytes
