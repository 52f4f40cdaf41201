"""Turn a stretch of cells into clean values, by the rule that was settled for the whole column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reportgen.inputs.tables import arrays, dates, keys, numerals
from reportgen.inputs.tables.arrays import Floats
from reportgen.inputs.tables.base import Column, Labels, Values
from reportgen.inputs.tables.cells import Cells, number_label
from reportgen.inputs.tables.durations import Durations
from reportgen.inputs.tables.meaning import Meaning
from reportgen.inputs.tables.spelling import normal_form


@dataclass(frozen=True)
class Rule:
    """How every stretch of one column is cleaned. It is small, and can be sent to other processes."""

    column: Column
    meaning: Meaning  # How text is parsed. In a category, it decides how the labels are spelt.
    decimal: str = "."
    date_order: str = "dmy"
    drops_missing_words: bool = True
    respellings: Mapping[str, str] = field(default_factory=dict)  # A label that becomes "" is missing.
    as_key: bool = False

    def apply(self, cells: Cells) -> Values:
        """The clean values of these cells."""
        return self._labels(cells) if self.column.kind == "category" else self.floats(cells)

    def floats(self, cells: Cells) -> Floats:
        """The clean values of cells that are not read as categories."""
        if cells.texts is not None:
            return cells.as_floats(self._parse(cells.texts.values))
        assert cells.typed is not None
        return cells.typed

    def _parse(self, texts: pa.Array) -> Floats:
        if self.as_key:
            return keys.to_keys(texts, self.decimal)
        if self.meaning == "date":
            return dates.Dates.among(texts).days[self.date_order]
        if self.meaning == "duration":
            return Durations.among(texts).days
        if self.meaning == "month":
            return dates.to_months(texts)
        if self.meaning == "boolean":
            return numerals.to_booleans(texts)
        return numerals.to_numbers(texts, self.decimal)

    def _labels(self, cells: Cells) -> Labels:
        codes = np.full(len(cells), -1, np.int32)
        levels: list[str] = []
        if cells.typed is not None:
            filled = ~np.isnan(cells.typed)
            values, codes[filled] = np.unique(cells.typed[filled], return_inverse=True)
            if cells.single_precision:  # 0.1 rather than 0.10000000149.
                values = values.astype(np.float32).astype(str).astype(np.float64)
            levels = [_spell(value, cells.stored) for value in values.tolist()]
        if cells.texts is not None:
            codes = np.where(cells.texts.codes < 0, codes, cells.texts.codes + len(levels))
            levels += self._respelt(cells.texts.values)
        return _merged(codes, levels)

    def _respelt(self, texts: pa.Array) -> list[str]:
        labels: list[str] = list(map(normal_form, texts.to_pylist()))
        if self.respellings:
            labels = [self.respellings.get(label, label) for label in labels]
        # Digits stay as they are, so that 007 keeps its zeros and a long key its last digits.
        if self.meaning != "word" and not (digits := arrays.matches(texts, "^-?[0-9]+$")).all():
            values = self._parse(texts)
            for place in np.flatnonzero(~np.isnan(values) & ~digits):
                labels[place] = _spell(float(values[place]), self.meaning)
        if self.drops_missing_words:
            for place in np.flatnonzero(numerals.spelt(texts, numerals.MISSING_WORDS)):
                labels[place] = ""
        return labels


Rules = Mapping[str, Rule | None]
"""A rule for each column that was read, or None for an optional one that was refused."""


def apply_all(rules: Rules, cells: Sequence[Cells]) -> dict[str, Values]:
    """The clean values of several columns, whose cells come in the order of the rules."""
    return {name: rule.apply(each) for (name, rule), each in zip(rules.items(), cells, strict=True) if rule}


def joined_labels(stretches: Sequence[Labels]) -> Labels:
    """Consecutive stretches of one column as one."""
    codes = []
    levels: list[str] = []
    for each in stretches:
        codes.append(np.where(each.codes < 0, -1, each.codes + len(levels)))
        levels += each.levels
    return _merged(np.concatenate(codes), levels)


def _spell(value: float, meaning: str) -> str:
    if meaning == "boolean":
        return str(bool(value))
    return dates.date_label(value) if meaning == "date" else number_label(value)


def _merged(codes: NDArray[np.int32], levels: Sequence[str]) -> Labels:
    """Equal labels become one level, and empty or unused ones none."""
    used = np.bincount(codes + 1, minlength=len(levels) + 1)[1:].tolist()
    places: dict[str, int] = {}
    new_codes = [
        places.setdefault(level, len(places)) if level and count else -1
        for level, count in zip(levels, used, strict=True)
    ]
    return Labels(arrays.spread(np.array(new_codes, np.int32), codes, -1), list(places))
