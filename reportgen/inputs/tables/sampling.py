"""What the first rows of a column show about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
import pyarrow as pa

from reportgen.inputs.tables import arrays, numerals
from reportgen.inputs.tables.arrays import Floats
from reportgen.inputs.tables.base import Column, PreviewKind
from reportgen.inputs.tables.cells import Cells, Texts
from reportgen.inputs.tables.durations import Durations
from reportgen.inputs.tables.meaning import Meaning, meaning_of
from reportgen.inputs.tables.rules import Rule
from reportgen.inputs.tables.spelling import normal_form
from reportgen.inputs.tables.survey import KINDS, Survey

YEARS = (1800, 2100)
DIFFERING, WITH_DIGITS = 0.9, 0.2  # Of names: the least share that differ, and the most that have digits.
_MEANING_OF_KIND: dict[PreviewKind, Meaning] = {
    "boolean": "boolean",
    "date": "date",
    "period": "date",
    "month_name": "month",
}


@dataclass(frozen=True)
class ColumnSample:
    """Some consecutive cells of a column, as its source gives them in `Role.EITHER`."""

    name: str
    cells: Cells

    @cached_property
    def survey(self) -> Survey:
        return Survey.of(self.cells)

    @cached_property
    def numbers(self) -> Floats:
        """The cells that hold finite numbers, in order."""
        if self.cells.texts is None:
            assert self.cells.typed is not None
            values = self.cells.typed
        elif self.survey.holds_only("duration"):
            values = self.cells.as_floats(Durations.among(self.cells.texts.values).days)
        else:
            decimal = self.survey.decimal() or "."
            values = self.cells.as_floats(numerals.to_numbers(self.cells.texts.values, decimal))
        return values[np.isfinite(values)]

    @property
    def has_whole_numbers(self) -> bool:
        """Whether there are numbers, and none has a fraction."""
        return len(self.numbers) > 0 and bool((self.numbers == self.numbers.round()).all())

    @cached_property
    def kind(self) -> PreviewKind:
        """What all the filled cells are. A mix, such as numbers with a stray word, is text."""
        if self.cells.texts is None:
            return self._typed_kind()
        survey = self.survey
        if "unreadable" in survey.stored or survey.counts["too long"] or not survey.total(*KINDS):
            return "unusable"
        if survey.holds_only("date"):
            return "date"
        if survey.holds_only("date", "period"):
            return "period"
        if survey.holds_only("month"):
            return "month_name"
        if survey.declared:
            return "text"
        if survey.holds_only("boolean"):
            return "boolean"
        if survey.holds_only("number", "infinity"):
            return "whole" if self.has_whole_numbers else "number"
        if survey.holds_only("duration") and meaning_of(survey) == "duration":
            return "number"
        return "text"

    def _typed_kind(self) -> PreviewKind:
        """Without text, the stored type says enough, and the slower survey is spared."""
        stored = self.cells.stored
        if stored == "unreadable" or not self._typed_filled:
            return "unusable"
        if stored == "number" and self.has_whole_numbers:
            return "whole"
        return stored

    @property
    def _typed_filled(self) -> int:
        assert self.cells.typed is not None
        return len(self.cells.typed) - int(np.count_nonzero(np.isnan(self.cells.typed)))

    def count_filled(self) -> int:
        """How many cells are not missing. Among text, a word such as NA is a label."""
        if self.cells.texts is None:
            return self._typed_filled
        if self.kind == "text":
            return self.survey.total(*KINDS, "missing word")
        return self.survey.total(*KINDS)

    def count_distinct(self) -> int:
        """How many different values the filled cells hold."""
        if self.kind in ("whole", "number"):
            return _count_different(self.numbers)
        typed, texts = self.cells.typed, self.cells.texts
        distinct = 0 if typed is None else _count_different(typed[~np.isnan(typed)])
        if texts is not None:
            used = texts.counts() > 0
            if self.kind != "text":
                used &= ~numerals.spelt(texts.values, numerals.MISSING_WORDS)
            labels = arrays.selected(texts.values, used).to_pylist()
            distinct += len({normal_form(label) for label in labels if label})
        return distinct

    @cached_property
    def _labels(self) -> list[str]:
        """The cells that hold text, in order."""
        assert self.cells.texts is not None
        codes, values = self.cells.texts.codes, self.cells.texts.values.to_pylist()
        return [values[code] for code in codes[codes >= 0].tolist()]

    def is_in_order(self) -> bool:
        """Whether the values never step back, or forward, or each label has one run. Gaps do not count."""
        if self.kind == "unusable":
            return False
        if self.kind == "text":
            return sum(1 for _ in groupby(self._labels)) == len(set(self._labels))
        if self.kind in ("whole", "number"):
            values = self.numbers
        else:
            date_order = self.survey.convention("dmy", "mdy") or "dmy"
            values = Rule(Column("number"), _MEANING_OF_KIND[self.kind], date_order=date_order).floats(
                self.cells
            )
            values = values[~np.isnan(values)]
        earlier, later = values[:-1], values[1:]
        return bool((earlier <= later).all() or (earlier >= later).all())

    def holds_years(self) -> bool:
        """Whether its numbers could be calendar years."""
        return self.kind == "whole" and bool(YEARS[0] <= self.numbers.min() <= self.numbers.max() <= YEARS[1])

    def holds_names(self) -> bool:
        """Whether it gives each row a name. Labels with digits, or in alphabetical order, may count time."""
        if self.kind != "text" or len(set(self._labels)) < DIFFERING * len(self.cells):
            return False
        labels = self._labels
        with_digits = sum(any(map(str.isdigit, label)) for label in labels)
        return with_digits <= WITH_DIGITS * len(labels) and labels != sorted(labels)


def _count_different(values: Floats) -> int:
    """On a short array, this is quicker than `np.unique`."""
    if not len(values):
        return 0
    ordered = np.sort(values)
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))


def concatenated(stretches: Sequence[Cells]) -> Cells:
    """Consecutive stretches of one column as one. A text may then be listed more than once."""
    typed = np.concatenate(
        [np.full(len(cells), np.nan) if cells.typed is None else cells.typed for cells in stretches]
    )
    stored = next((cells.stored for cells in stretches if cells.stored != "number"), stretches[0].stored)
    codes, values, declared = [], [], False
    offset = 0
    for cells in stretches:
        if cells.texts is None:
            codes.append(np.full(len(cells), -1, np.int32))
            continue
        codes.append(np.where(cells.texts.codes < 0, -1, cells.texts.codes + offset))
        values.append(cells.texts.values.cast(pa.large_string()))
        offset += len(cells.texts.values)
        declared |= cells.texts.declared
    texts = Texts(np.concatenate(codes), pa.concat_arrays(values), declared) if values else None
    return Cells(typed, texts, stored)
