"""A stretch of one column as its source stores it, before anything is decided about it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reportgen.inputs.tables import arrays
from reportgen.inputs.tables.arrays import Codes, Floats, Mask

Stored = Literal["number", "boolean", "date", "unreadable"]
DurationUnit = Literal["days", "seconds", "milliseconds"]

SPACES = "\0 \t\r\n\v\f\u00a0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff"
_LARGEST_WHOLE_LABEL = 1e16  # Past this a float has digits that were never in the data.


@dataclass(frozen=True)
class Texts:
    """Cells of text, held as their distinct values so that each is parsed once."""

    codes: Codes  # Each cell's place in `values`, or -1 where the cell holds no text.
    values: pa.Array
    declared: bool = False  # The source says that these are categories, in this order.
    level_codes: Mapping[str, str] | None = None  # Value label -> the code that the source stores.
    unordered: bool = False  # It also says that the order means nothing, as a plain Categorical does.

    @classmethod
    def of(cls, codes: Codes, values: pa.Array, declared: bool = False, unordered: bool = False) -> "Texts":
        """The texts without the spaces around them."""
        return cls(codes, arrays.compute().utf8_trim(values, SPACES), declared, unordered=unordered)

    def counts(self) -> NDArray[np.intp]:
        """How many cells hold each of the values."""
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]


@dataclass(frozen=True)
class Cells:
    """Typed values, text, or both (as in a workbook, where each cell has its own type)."""

    typed: Floats | None = None
    texts: Texts | None = None
    stored: Stored = "number"  # What `typed` holds.
    single_precision: bool = False
    decimal: str | None = None  # The mark by which `typed` was parsed from text.
    duration_unit: DurationUnit | None = None  # Set when the typed numbers are durations or times of day.

    def __len__(self) -> int:
        if self.texts is not None:
            return len(self.texts.codes)
        return 0 if self.typed is None else len(self.typed)

    @property
    def nbytes(self) -> int:
        text_bytes = 0 if self.texts is None else self.texts.codes.nbytes + self.texts.values.nbytes
        return text_bytes + (0 if self.typed is None else self.typed.nbytes)

    def rows(self, keep: Mask | slice) -> "Cells":
        """Only these rows."""
        return replace(
            self,
            typed=None if self.typed is None else self.typed[keep],
            texts=None if self.texts is None else replace(self.texts, codes=self.texts.codes[keep]),
        )

    def head(self, count: int) -> "Cells":
        """The first rows, without the texts that only later rows hold, so that those are not parsed."""
        first = self.rows(slice(count))
        if first.texts is None or first.texts.declared:
            return first
        used = first.texts.counts() > 0
        codes = arrays.spread(np.cumsum(used, dtype=np.int32) - 1, first.texts.codes, -1)
        return replace(first, texts=Texts(codes, arrays.selected(first.texts.values, used)))

    def as_floats(self, text_values: Floats) -> Floats:
        """A number for each cell, given a number for each distinct text."""
        assert self.texts is not None
        parsed = arrays.spread(text_values, self.texts.codes, np.nan)
        return parsed if self.typed is None else np.where(self.texts.codes < 0, self.typed, parsed)


def number_label(value: float) -> str:
    """A number as a label: "3" for 3.0, and otherwise its shortest exact spelling."""
    return str(int(value)) if value.is_integer() and abs(value) < _LARGEST_WHOLE_LABEL else repr(value)


def label_of(value: object) -> str:
    """A Python value as text, spelt as the same cell in a CSV file is labelled."""
    if isinstance(value, float | np.floating):
        return number_label(float(str(value)))  # By way of text, so that a float32 of 0.1 stays 0.1.
    return value if isinstance(value, str) else str(value).removesuffix(" 00:00:00")
