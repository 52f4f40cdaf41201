"""Cells from the arrays of Arrow, NumPy and pandas, and from lists of Python values."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reportgen.inputs.tables import arrays
from reportgen.inputs.tables.base import Role
from reportgen.inputs.tables.cells import Cells, Texts, label_of
from reportgen.inputs.tables.keys import EXACT_BELOW

_TICKS_PER_DAY = {"s": 86_400, "ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}
_ONE_DAY = np.timedelta64(1, "D")
_NUMBER_TYPES = (int, float, Decimal, np.integer, np.floating)
_UNREADABLE_TYPES = (list, tuple, dict, set, bytes, complex, np.ndarray)
_MISSING_TYPE_NAMES = ("NoneType", "NAType", "NaTType")  # By name, so that pandas is not imported.


def from_arrow(array: pa.Array | pa.ChunkedArray, role: Role, *, keeps_order: bool = False) -> Cells:
    """`keeps_order` says that the writer chose the order of each dictionary, as pandas and R do."""
    kind = array.type
    if pa.types.is_floating(kind):
        return Cells(arrays.floats(array), single_precision=kind.bit_width < 64)
    if pa.types.is_boolean(kind):
        return Cells(arrays.floats(array), stored="boolean")
    if pa.types.is_integer(kind) and role is not Role.CATEGORY:  # As a float, a long key loses digits.
        numbers = arrays.floats(array)
        if not _has_long_keys(numbers, role):
            return Cells(numbers)
    if pa.types.is_null(kind):
        return Cells(np.full(len(array), np.nan))
    try:
        if isinstance(array, pa.ChunkedArray):
            array = array.combine_chunks() if array.num_chunks else pa.nulls(0, kind)
        if pa.types.is_decimal(kind):  # By way of text, since the direct cast is not rounded correctly.
            numbers = arrays.floats(array.cast(pa.string()).cast(pa.float64()))
            if not _has_long_keys(numbers, role):
                return Cells(numbers)
        if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
            return Cells(_in_days(array), stored="date")
        if pa.types.is_duration(kind) or pa.types.is_time(kind):
            return Cells(_in_days(array), duration_unit="days")
        if pa.types.is_dictionary(kind):
            labels = ["" if value is None else label_of(value) for value in array.dictionary.to_pylist()]
            declared = keeps_order or kind.ordered
            return Cells(
                texts=Texts.of(
                    arrays.codes(array.indices), arrays.strings(labels), declared, not kind.ordered
                )
            )
        if isinstance(kind, pa.BaseExtensionType) and kind.extension_name == "pandas.period":
            return from_objects(array.to_pandas().tolist(), role)
        codes, values = arrays.distinct(array.cast(pa.large_string()))
        values.validate(full=True)  # Parquet's reader takes it on trust that text is UTF-8.
        return Cells(texts=Texts.of(codes, values))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError):
        return unreadable_cells(len(array))


def from_numpy(array: NDArray[Any], role: Role) -> Cells:
    """A one-dimensional array of any type."""
    kind = array.dtype.kind
    if kind in "iu" and (role is Role.CATEGORY or _has_long_keys(array, role)):
        values, codes = np.unique(array, return_inverse=True)
        return Cells(texts=Texts(codes.astype(np.int32), arrays.strings(list(map(str, values.tolist())))))
    if kind in "biuf":
        return Cells(
            array.astype(np.float64, copy=False),
            stored="boolean" if kind == "b" else "number",
            single_precision=kind == "f" and array.itemsize < 8,
        )
    if kind == "M":
        return Cells((array.astype("datetime64[us]") - np.datetime64(0, "us")) / _ONE_DAY, stored="date")
    if kind == "m":
        return Cells(array.astype("timedelta64[us]") / _ONE_DAY, duration_unit="days")
    if kind == "S":
        return from_objects([text.decode(errors="replace") for text in array.tolist()], role)
    return from_objects(array.tolist(), role)


def from_pandas(series: Any, role: Role) -> Cells:
    """A Series, an Index or one of pandas' own arrays."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        values = getattr(series, "values", series)  # This is quicker than converting the Series itself.
        return from_numpy(np.asarray(values), role)
    array = getattr(series, "array", series)
    if dtype.name == "category":
        if role in (Role.NUMBER, Role.TIME) and dtype.categories.dtype.kind in "iuf":
            return Cells(arrays.spread(dtype.categories.to_numpy(np.float64), array.codes, np.nan))
        labels = arrays.strings([label_of(each) for each in dtype.categories])
        return Cells(
            texts=Texts.of(array.codes.astype(np.int32), labels, declared=True, unordered=not dtype.ordered)
        )
    if dtype.name.startswith("period") and role is not Role.CATEGORY:
        return from_numpy(np.asarray(array.to_timestamp()), role)
    if hasattr(array, "__arrow_array__") and not dtype.name.startswith(("period", "interval")):
        return from_arrow(array.__arrow_array__(), role)
    if dtype.kind == "M":
        return from_numpy(np.asarray(array.tz_convert(None)), role)
    return from_numpy(np.asarray(array), role)


def from_objects(values: Sequence[Any], role: Role) -> Cells:
    """Python values of any mix of types. Dates, durations and booleans pass through their text."""
    types = set(map(type, values))
    if any(issubclass(each, _UNREADABLE_TYPES) for each in types):
        return unreadable_cells(len(values))
    if np.timedelta64 in types:  # NumPy counts it as an integer, whatever its unit.
        return from_objects([_without_numpy_duration(value) for value in values], role)
    numeric = {each for each in types if issubclass(each, _NUMBER_TYPES) and each is not bool}
    if role in (Role.CATEGORY, Role.KEY):  # As a float, a long key loses digits.
        numeric = {each for each in numeric if not issubclass(each, int | np.integer)}
    no_text = numeric | {each for each in types if each.__name__ in _MISSING_TYPE_NAMES}
    try:
        typed = np.array([value if type(value) in numeric else np.nan for value in values], np.float64)
    except (OverflowError, ValueError):
        return unreadable_cells(len(values))
    if types <= no_text:
        return Cells(typed)
    places: dict[str, int] = {}
    codes = [
        -1 if type(value) in no_text else places.setdefault(label_of(value), len(places)) for value in values
    ]
    texts = Texts.of(np.array(codes, np.int32), arrays.strings(list(places)))
    return Cells(typed if numeric else None, texts)


def _has_long_keys(numbers: NDArray[Any], role: Role) -> bool:
    """Whether these are keys that floats would not tell apart, and that must therefore be read as text."""
    return role is Role.KEY and bool((abs(numbers) >= EXACT_BELOW).any())


def _in_days(array: pa.Array) -> arrays.Floats:
    """Dates since 1970, times since midnight, or durations."""
    ticks = arrays.floats(array.view(pa.int32() if array.type.bit_width == 32 else pa.int64()))
    if pa.types.is_date32(array.type):
        return ticks
    return ticks / _TICKS_PER_DAY["ms" if pa.types.is_date64(array.type) else array.type.unit]


def _without_numpy_duration(value: object) -> object:
    return value.astype("timedelta64[us]").item() if isinstance(value, np.timedelta64) else value


def unreadable_cells(rows: int) -> Cells:
    """Cells that every role but `Role.KEY` refuses."""
    return Cells(np.full(rows, np.nan), stored="unreadable")
