"""A stretch of one column as its source stores it, before anything is decided about it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from hashlib import blake2b
from typing import Any, Literal

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reportgen.inputs.tables import arrays
from reportgen.inputs.tables.arrays import Codes, Floats, Mask
from reportgen.inputs.tables.base import Role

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


# How labels are spelt, and which spellings mean one label.

_OTHER_WIDTH = re.compile("[\uff00-\uffef]+")  # Full-width Latin letters and half-width kana.
_TYPOGRAPHY = str.maketrans("‘’“”‐‑–−", "''\"\"----", "\u00ad\u200b\u2060\ufeff")
_FULL_STOP = re.compile(r"[.。](?!\d)|(?<=[^\W\d])\.")  # But not a decimal point.
_GAP_BETWEEN_LETTERS = re.compile(r"(?<=[^\W\d_])[-_ ]+(?=[^\W\d_])")


def normal_form(text: str) -> str:
    """The text with accents composed, and plain spaces for no-break ones."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\u00a0", " ")


def clean_label(text: str) -> str:
    """The level that a cell with this text belongs to."""
    return normal_form(text.strip(SPACES))


def respellings(labels: Iterable[str]) -> dict[str, str]:
    """For labels that differ only in how they were typed, each one's common spelling.

    Such labels differ in white space, in the width of their letters, or in the style of their quotes
    and dashes. The plainest spelling wins, and a label without a twin is not in the result.
    """
    found: dict[str, str] = {}
    for twins in _alike(labels, _as_plainly_typed):
        plain = _as_plainly_typed(twins[0])
        common = plain if plain in twins else twins[0]
        found |= {label: common for label in twins if label != common}
    return found


def lookalikes(labels: Iterable[str]) -> tuple[str, str] | None:
    """Two labels that differ only in letter case or punctuation, and so may or may not be one."""
    groups = _alike(labels, _letters_only)
    return (groups[0][0], groups[0][1]) if groups else None


def _alike(labels: Iterable[str], key: Callable[[str], str]) -> list[list[str]]:
    """The groups of several labels with one key, in an order that does not depend on the rows'."""
    groups: dict[str, list[str]] = {}
    for label in sorted(labels):
        groups.setdefault(key(label), []).append(label)
    return [group for group in groups.values() if len(group) > 1]


def _as_plainly_typed(label: str) -> str:
    if not label.isascii():
        # Only these are folded: NFKC on the whole label would make one of 10² and 102.
        label = _OTHER_WIDTH.sub(lambda run: unicodedata.normalize("NFKC", run[0]), label)
        label = label.translate(_TYPOGRAPHY)
    return " ".join(label.split())


def _letters_only(label: str) -> str:
    without_stops = _FULL_STOP.sub("", _as_plainly_typed(label).lower()).strip()
    return _GAP_BETWEEN_LETTERS.sub("", without_stops) or label


# Numbers that stand for the cells of a column in `Role.KEY`.
#
# Each text gets its number from its own spelling, so stretches agree without a list of the column's labels.

_EXACT_BITS = 53
EXACT_BELOW = 2**_EXACT_BITS  # From here on, a float cannot tell neighbouring whole numbers apart.
_FNV_START = 0xCBF29CE484222325
_FNV_PRIME = 0x100000001B3
_LONGEST_SHORT_TEXT = 64  # Bytes. Each costs a step for all the texts, so longer ones are hashed one by one.


def to_keys(texts: pa.Array, decimal: str) -> Floats:
    """A plain number as itself, NaN for an empty text, and a hash of any other. The texts are trimmed."""
    keys = np.full(len(texts), np.nan)
    # An exponent needs its sign, as R writes 1e+05, because 12E3 is more likely a code.
    is_number = arrays.matches(texts, f"^[-+]?([0-9]+[{decimal}]?[0-9]*|[{decimal}][0-9]+)([eE][-+][0-9]+)?$")
    if is_number.any():
        digits = arrays.compute().replace_substring(arrays.selected(texts, is_number), ",", ".")
        keys[is_number] = arrays.floats(digits.cast(pa.float64()))
    is_filled = arrays.floats(arrays.compute().binary_length(texts)) > 0
    needs_hash = is_filled & ~(abs(keys) < EXACT_BELOW)
    if needs_hash.any():
        keys[needs_hash] = _hashes(arrays.selected(texts, needs_hash))
    return keys


def _hashes(texts: pa.Array) -> Floats:
    """Whole numbers below 2**53, which are the same in every process and on every machine."""
    content, starts, lengths = arrays.utf8_bytes(_case_folded(texts))
    is_short = lengths <= _LONGEST_SHORT_TEXT
    hashes = np.empty(len(texts), np.uint64)
    hashes[is_short] = _fnv_1a(content, starts[is_short], lengths[is_short])
    for place in np.flatnonzero(~is_short).tolist():
        text = content[starts[place] : starts[place] + lengths[place]].tobytes()
        hashes[place] = int.from_bytes(blake2b(text, digest_size=8).digest(), "little")
    # The high bits are folded into the others, as FNV's authors advise for a shorter hash.
    return ((hashes ^ (hashes >> _EXACT_BITS)) % EXACT_BELOW).astype(np.float64)


def _case_folded(texts: pa.Array) -> pa.Array:
    kernels = arrays.compute()
    if arrays.mask(kernels.string_is_ascii(texts)).all():
        return kernels.ascii_lower(texts)
    return arrays.strings([normal_form(text).casefold() for text in texts.to_pylist()])


def _fnv_1a(
    content: NDArray[np.uint8], starts: NDArray[np.int64], lengths: NDArray[np.int64]
) -> NDArray[np.uint64]:
    """The 64-bit hash of Fowler, Noll and Vo, h = (h xor byte) * prime, of many texts at once."""
    hashes = np.full(len(starts), _FNV_START, np.uint64)
    for step in range(lengths.max(initial=0)):
        following = content.take(starts + step, mode="clip")
        np.multiply(hashes ^ following, _FNV_PRIME, out=hashes, where=lengths > step)
    return hashes


# Cells from the arrays of Arrow, NumPy and pandas, and from lists of Python values.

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


# Stored codes that stand for labels, as SAS, SPSS and Stata keep their categories.

ValueLabels = Mapping[Any, str]
"""Stored code -> label. A code is a number or a short text."""


def labels_for_codes(used_codes: Collection[Any], declared: ValueLabels) -> ValueLabels | None:
    """A distinct label for each code in use, in the order of the codes.

    None if no more than half of the codes have a label: the column is then a measurement with a few
    labelled values, such as an age with "90 or more".
    """
    if 2 * sum(code in declared for code in used_codes) <= len(used_codes):
        return None
    labels = {code: clean_label(declared.get(code, "")) or label_of(code) for code in sorted(used_codes)}
    uses = Counter(labels.values())
    for code, label in labels.items():
        if uses[label] > 1:  # Two codes that share a label are still two categories.
            labels[code] = f"{label} ({label_of(code)})"
    return labels


def labelled_cells(stored_codes: Sequence[Any], labels: ValueLabels) -> Cells:
    """The cells as labels. A code that is not in `labels` is missing."""
    places = {code: place for place, code in enumerate(labels)}
    codes = np.array([places.get(code, -1) for code in stored_codes], np.int32)
    level_codes = {label: label_of(code) for code, label in labels.items()}
    texts = Texts(codes, arrays.strings(list(labels.values())), declared=True, level_codes=level_codes)
    return Cells(texts=texts)


# What a report's embedded Parquet file says of a column beyond its type.

_KEY = b"reportgen"


class FieldMetadata(msgspec.Struct, frozen=True, omit_defaults=True):
    """The parts of a `Column` for which Parquet has no place of its own."""

    level_codes: Mapping[str, str] | None = None
    identifies_people: bool = False
    copy_of: str | None = None  # Set when this field holds another column, as it was read in `role`.
    role: str | None = None
    found: bool = False  # It shows the rows' structure, and is never chosen as an input.

    @classmethod
    def of(cls, field: pa.Field) -> "FieldMetadata":
        """What is stored with this field. Any other program's file has the defaults."""
        stored = (field.metadata or {}).get(_KEY)
        return cls() if stored is None else msgspec.json.decode(stored, type=cls)

    def encoded(self) -> dict[bytes, bytes] | None:
        """The metadata for an Arrow field, or None if there is nothing to say."""
        return None if self == FieldMetadata() else {_KEY: msgspec.json.encode(self)}
