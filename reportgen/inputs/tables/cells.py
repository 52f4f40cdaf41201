"""A stretch of one column as its source stores it, before anything is decided about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reportgen.inputs.tables import arrays
from reportgen.inputs.tables.arrays import Floats, Mask
from reportgen.inputs.tables.base import Role

Stored = Literal["number", "boolean", "date", "unreadable"]

SPACES = "\0 \t\r\n\v\f\u00a0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff"
_TICKS_PER_DAY = {"s": 86_400, "ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}
_NUMBER_TYPES = (int, float, Decimal, np.integer, np.floating)


@dataclass(frozen=True)
class Texts:
    """Cells of text, held as their distinct values so that each is parsed once."""

    codes: NDArray[np.int32]  # -1 where the cell holds no text.
    values: pa.Array
    declared: bool = False  # The source says that these are categories, in this order.
    level_codes: Mapping[str, str] | None = None  # Value label -> the code that the source stores.

    @classmethod
    def of(cls, codes: NDArray[np.int32], values: pa.Array, declared: bool = False) -> "Texts":
        return cls(codes, arrays.compute().utf8_trim(values, SPACES), declared)

    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]


@dataclass(frozen=True)
class Cells:
    """Typed values, text, or both (as in a workbook, where each cell has its own type)."""

    typed: Floats | None = None
    texts: Texts | None = None
    stored: Stored = "number"  # What `typed` holds.
    single_precision: bool = False
    decimal: str | None = None  # The mark by which `typed` was parsed from text.

    def __len__(self) -> int:
        if self.texts is not None:
            return len(self.texts.codes)
        return 0 if self.typed is None else len(self.typed)

    @property
    def nbytes(self) -> int:
        text_bytes = 0 if self.texts is None else self.texts.codes.nbytes + self.texts.values.nbytes
        return text_bytes + (0 if self.typed is None else self.typed.nbytes)

    def rows(self, keep: Mask | slice) -> "Cells":
        return replace(
            self,
            typed=None if self.typed is None else self.typed[keep],
            texts=None if self.texts is None else replace(self.texts, codes=self.texts.codes[keep]),
        )

    def copy(self) -> "Cells":
        return self if self.typed is None else replace(self, typed=self.typed.copy())

    def as_floats(self, text_values: Floats) -> Floats:
        """A number for each cell, given a number for each distinct text."""
        assert self.texts is not None
        parsed = arrays.spread(text_values, self.texts.codes, np.nan)
        return parsed if self.typed is None else np.where(self.texts.codes < 0, self.typed, parsed)


def number_label(value: float) -> str:
    return str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)


def label_of(value: object) -> str:
    """A Python value as text, spelt as the same cell in a CSV file is labelled."""
    if isinstance(value, float | np.floating):
        return number_label(float(str(value)))
    return value if isinstance(value, str) else str(value).removesuffix(" 00:00:00")


def from_arrow(array: pa.Array | pa.ChunkedArray, role: Role, *, keeps_order: bool = False) -> Cells:
    """`keeps_order` says that the writer chose the order of each dictionary, as pandas and R do."""
    kind, types = array.type, pa.types
    if types.is_floating(kind):
        return Cells(arrays.floats(array), single_precision=kind.bit_width < 64)
    if types.is_boolean(kind):
        return Cells(arrays.floats(array), stored="boolean")
    if types.is_integer(kind) and role is not Role.CATEGORY:  # As a float, a long key loses digits.
        return Cells(arrays.floats(array))
    if types.is_null(kind):
        return Cells(np.full(len(array), np.nan))
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks() if array.num_chunks else pa.nulls(0, kind)
    if types.is_decimal(kind):  # By way of text, since the direct cast is not rounded correctly.
        return Cells(arrays.floats(array.cast(pa.string()).cast(pa.float64())))
    if types.is_date32(kind):
        return Cells(arrays.floats(array.view(pa.int32())), stored="date")
    if types.is_timestamp(kind) or types.is_date64(kind) or types.is_duration(kind):
        days = arrays.floats(array.view(pa.int64())) / _TICKS_PER_DAY[getattr(kind, "unit", "ms")]
        return Cells(days, stored="number" if types.is_duration(kind) else "date")
    if types.is_dictionary(kind):
        codes = arrays.to_numpy(array.indices, np.int32, -1)
        labels = [_label_or_blank(each) for each in array.dictionary.to_pylist()]
        return Cells(texts=Texts.of(codes, arrays.strings(labels), keeps_order or kind.ordered))
    if isinstance(kind, pa.BaseExtensionType) and kind.extension_name == "pandas.period":
        return from_objects(array.to_pandas().tolist(), role)
    try:
        codes, values = arrays.distinct(array.cast(pa.large_string()))
        values.validate(full=True)  # Parquet's reader takes it on trust that text is UTF-8.
        return Cells(texts=Texts.of(codes, values))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return unreadable(len(array))


def from_numpy(array: NDArray[Any], role: Role) -> Cells:
    kind = array.dtype.kind
    if kind in "iu" and role is Role.CATEGORY:
        values, codes = np.unique(array, return_inverse=True)
        return Cells(texts=Texts(codes.astype(np.int32), arrays.strings(list(map(str, values.tolist())))))
    if kind in "biuf":
        return Cells(
            array.astype(np.float64, copy=False),
            stored="boolean" if kind == "b" else "number",
            single_precision=kind == "f" and array.itemsize < 8,
        )
    if kind == "M":
        since = array.astype("datetime64[us]") - np.datetime64(0, "us")
        return Cells(since / np.timedelta64(1, "D"), stored="date")
    if kind == "m":
        return Cells(array.astype("timedelta64[us]") / np.timedelta64(1, "D"))
    return from_objects(array.astype(str).tolist() if kind == "S" else array.tolist(), role)


def from_objects(values: Sequence[Any], role: Role) -> Cells:
    """Python values of any mix of types. Dates and booleans pass through their text."""
    types = set(map(type, values))
    if any(issubclass(each, list | tuple | dict | set | bytes | complex | np.ndarray) for each in types):
        return unreadable(len(values))
    numeric = {each for each in types if issubclass(each, _NUMBER_TYPES) and each is not bool}
    if role is Role.CATEGORY:
        numeric = {each for each in numeric if not issubclass(each, int | np.integer)}
    absent = {each for each in types if each.__name__ in ("NoneType", "NAType", "NaTType")}
    no_text = numeric | absent
    try:
        typed = np.array([each if type(each) in numeric else np.nan for each in values], np.float64)
    except (OverflowError, ValueError):
        return unreadable(len(values))
    if types <= no_text:
        return Cells(typed)
    places: dict[str, int] = {}
    codes = [
        -1 if type(each) in no_text else places.setdefault(label_of(each), len(places)) for each in values
    ]
    texts = Texts.of(np.array(codes, np.int32), arrays.strings(list(places)))
    return Cells(typed if numeric else None, texts)


def unreadable(rows: int) -> Cells:
    return Cells(np.full(rows, np.nan), stored="unreadable")


def _label_or_blank(value: object) -> str:
    return "" if value is None else label_of(value)
