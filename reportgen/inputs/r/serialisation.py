"""Reads R's binary serialisation, versions 2 and 3 (R Internals, section 1.8, and R's serialize.c).

Each value starts with a word of flags, whose lowest byte is its type. Functions and byte code are passed
over, so nothing that could run is ever built. The file is someone else's, so every count is held to a limit
before anything is allocated.
"""

import codecs
import struct
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from typing import IO, Any, Literal

import numpy as np
from numpy.typing import NDArray

# The types of value in R's serialisation.


class Code(IntEnum):
    """R's own numbers for them, from Rinternals.h and serialize.c."""

    SYMBOL = 1
    PAIR = 2
    CLOSURE = 3
    ENVIRONMENT = 4
    PROMISE = 5
    CALL = 6
    SPECIAL = 7
    BUILTIN = 8
    STRING = 9
    LOGICAL = 10
    INTEGER = 13
    DOUBLE = 14
    COMPLEX = 15
    CHARACTER = 16
    DOTS = 17
    LIST = 19
    EXPRESSION = 20
    BYTE_CODE = 21
    POINTER = 22
    WEAK_REFERENCE = 23
    RAW = 24
    S4 = 25
    COMPACT = 238  # R calls it ALTREP.
    PAIR_WITH_ATTRIBUTES = 239
    CALL_WITH_ATTRIBUTES = 240
    SHARED_CODE = 243
    SHARED_CODE_DEFINITION = 244
    PERSISTENT = 247
    PACKAGE = 248
    NAMESPACE = 249
    MISSING_ARGUMENT = 251
    NULL = 254
    REFERENCE = 255


# One R value, as inert data.
#
# Asking for a part that a value lacks gives `NULL`, as in R, and asking for the wrong type gives nothing. So
# `model["family"]["link"].text` is safe whatever the file holds.

NA_INTEGER = -(2**31)  # Logical vectors use it too.

RType = Literal[
    "null", "logical", "integer", "double", "character", "list", "symbol", "call", "environment", "other"
]
_NUMERIC = ("logical", "integer", "double")
_WITH_ITEMS = ("list", "call", "environment")


@dataclass(eq=False, repr=False, slots=True)  # An environment can hold itself.
class RValue:
    """A vector, list, name, call or environment. Functions and the like are "other", and keep nothing.

    A call's first item is its function. An S4 object is "other", and its slots are its attributes.
    """

    type: RType
    content: Any = ()  # An array of numbers, a list of text or of values, or a symbol's name.
    attributes: Mapping[str, "RValue"] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)  # The items' names, where they are no attribute.

    def __bool__(self) -> bool:
        return self.type != "null"

    def __getitem__(self, name: str) -> "RValue":
        """The item of this name."""
        return next((item for each, item in self.named_items if each == name), NULL)

    def attribute(self, name: str) -> "RValue":
        """The attribute, or the S4 slot, of this name."""
        return self.attributes.get(name, NULL)

    @property
    def classes(self) -> list[str]:
        """Its classes, the most particular first."""
        return self.attribute("class").texts

    @property
    def items(self) -> Sequence["RValue"]:
        """What a list, a call or an environment holds."""
        return self.content if self.type in _WITH_ITEMS else ()

    @property
    def names(self) -> Sequence[str]:
        """The names of its items or elements. One that has none is empty."""
        return self.tags or self.attribute("names").texts

    @property
    def named_items(self) -> list[tuple[str, "RValue"]]:
        """Each item with its name."""
        return list(zip(self.names or [""] * len(self.items), self.items, strict=False))

    @property
    def symbol(self) -> str:
        """The name that it is, or nothing."""
        return self.content if self.type == "symbol" else ""

    @property
    def texts(self) -> list[str]:
        """A character vector's elements. NA is written out."""
        if self.type != "character":
            return []
        return ["NA" if each is None else each for each in self.content]

    @property
    def text(self) -> str:
        """A character vector's first element, or nothing."""
        return next(iter(self.texts), "")

    @property
    def is_numeric(self) -> bool:
        """Whether it is stored as numbers, as factors and dates also are."""
        return self.type in _NUMERIC

    @property
    def numbers(self) -> NDArray[np.float64]:
        """Its elements as doubles, with NaN for NA."""
        if not self.is_numeric:
            return np.zeros(0)
        if self.type == "double":
            return np.asarray(self.content)
        return np.where(self.content == NA_INTEGER, np.nan, self.content)

    @property
    def number(self) -> float:
        """Its first element, or NaN."""
        return float(next(iter(self.numbers), np.nan))

    @property
    def is_matrix(self) -> bool:
        """Whether it holds numbers in rows and columns."""
        return self.is_numeric and len(self.attribute("dim").numbers) == 2

    @property
    def matrix(self) -> NDArray[np.float64]:
        """Its numbers as rows × columns. A vector is one column."""
        if not self.is_matrix:
            return self.numbers[:, None]
        rows, columns = self.attribute("dim").numbers
        return self.numbers.reshape((int(rows), int(columns)), order="F")

    @property
    def row_names(self) -> list[str]:
        """A matrix's names for its rows, if it has them."""
        return next(iter(self.attribute("dimnames").items), NULL).texts

    @property
    def column_names(self) -> list[str]:
        """A matrix's names for its columns, if it has them."""
        return next(iter(self.attribute("dimnames").items[1:]), NULL).texts


NULL = RValue("null")


# Reads R's binary serialisation, versions 2 and 3 (R Internals, section 1.8, and R's serialize.c).

MOST_BYTES = 2_000_000_000  # Once unpacked.
MOST_ROWS = MOST_BYTES // 8
MOST_VALUES = 2_000_000  # A vector counts as one, however long it is.
MOST_STRINGS = 30_000_000
MOST_DEPTH = 200  # Of values within values. The sums of a long formula do not count.

_TYPE_BITS, _HAS_ATTRIBUTES, _HAS_TAG = 0xFF, 1 << 9, 1 << 10
_LATIN_1, _UTF_8 = 1 << 14, 1 << 15
_WITHOUT_CONTENT = (241, 242, 250, 252, 253)  # R's own four environments, and an unbound value.
_CHAINED = (Code.PAIR, Code.CALL, Code.DOTS)
_ATTRIBUTED_IN_BYTE_CODE = (Code.PAIR_WITH_ATTRIBUTES, Code.CALL_WITH_ATTRIBUTES)
_CHAINED_IN_BYTE_CODE = (Code.PAIR, Code.CALL, Code.SHARED_CODE_DEFINITION, *_ATTRIBUTED_IN_BYTE_CODE)
_NUMBERS: dict[int, tuple[RType, str]] = {
    Code.LOGICAL: ("logical", ">i4"),
    Code.INTEGER: ("integer", ">i4"),
    Code.DOUBLE: ("double", ">f8"),
}
_BYTES_EACH: dict[int, int] = {Code.RAW: 1, Code.COMPLEX: 16, Code.SPECIAL: 1, Code.BUILTIN: 1}


class Damaged(ValueError):
    """The bytes are not what R writes."""


class PastLimit(Exception):
    """The message completes "It holds …"."""


def unserialise(stream: IO[bytes]) -> RValue:
    """The value in a stream, read from after the letters that name its format."""
    return _Reader(stream).whole()


class _Reader:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._bytes = self._values = self._strings = self._depth = 0
        self._seen: list[RValue] = []  # Symbols and environments are written once, and then referred to.
        self._native_encoding: str | None = None

    def whole(self) -> RValue:
        version, _written_by, _readable_by = self._integer(), self._integer(), self._integer()
        if version not in (2, 3):
            raise Damaged(f"its format has the version {version}")
        if version == 3:
            self._native_encoding = _codec(self._take(self._integer()).decode("ascii"))
        return self._value()

    def _take(self, size: int) -> bytes:
        self._spend(size)
        taken = self._stream.read(size)
        if len(taken) < size:
            raise Damaged("it is cut short")
        return taken

    def _spend(self, size: int) -> None:
        if size < 0:
            raise Damaged("a length is negative")
        self._bytes += size
        if self._bytes > MOST_BYTES:
            raise PastLimit(f"more than {MOST_BYTES / 1e9:g} GB once unpacked")

    def _count(self, values: int = 0, strings: int = 0) -> None:
        self._values += values
        self._strings += strings
        if self._values > MOST_VALUES:
            raise PastLimit(f"more than {MOST_VALUES:,} separate values")
        if self._strings > MOST_STRINGS:
            raise PastLimit(f"more than {MOST_STRINGS:,} pieces of text")

    @contextmanager
    def _deeper(self) -> Iterator[None]:
        self._count(values=1)
        self._depth += 1
        if self._depth > MOST_DEPTH:
            raise PastLimit(f"values that are nested more than {MOST_DEPTH} deep")
        yield
        self._depth -= 1

    def _integer(self) -> int:
        return int.from_bytes(self._take(4), signed=True)

    def _length(self) -> int:
        length = self._integer()
        if length < -1:
            raise Damaged("a length is negative")
        return int.from_bytes(self._take(8)) if length == -1 else length

    def _value(self, flags: int | None = None) -> RValue:
        """The next value. `flags` are given if they have already been read."""
        flags = self._integer() if flags is None else flags
        code = flags & _TYPE_BITS
        with self._deeper():
            if code in _CHAINED:
                return self._chain(flags)
            if code in (Code.CLOSURE, Code.PROMISE):
                return self._closure(flags)
            special = self._without_attributes(code, flags)
            if special is not None:
                return special
            value = self._vector(code)
            if flags & _HAS_ATTRIBUTES:
                value.attributes = self._attributes()
            return value

    def _attributes(self) -> dict[str, RValue]:
        return dict(self._value().named_items)

    def _remember(self, value: RValue) -> RValue:
        self._seen.append(value)
        return value

    def _without_attributes(self, code: int, flags: int) -> RValue | None:
        """The types after which no attributes follow. None for any other."""
        match code:
            case Code.NULL:
                return NULL
            case Code.REFERENCE:
                place = flags >> 8 or self._integer()
                if not 1 <= place <= len(self._seen):
                    raise Damaged("it refers to a value that it does not hold")
                return self._seen[place - 1]
            case Code.SYMBOL:
                return self._remember(RValue("symbol", self._texts(1)[0] or ""))
            case Code.MISSING_ARGUMENT:
                return RValue("symbol", "")
            case Code.PERSISTENT | Code.PACKAGE | Code.NAMESPACE:
                self._integer()
                self._texts(self._length())
                return self._remember(RValue("other"))
            case Code.ENVIRONMENT:
                return self._environment()
            case Code.COMPACT:
                return self._compact()
        return RValue("other") if code in _WITHOUT_CONTENT else None

    def _vector(self, code: int) -> RValue:
        if code in _NUMBERS:
            r_type, stored_as = _NUMBERS[code]
            stored = np.dtype(stored_as)
            numbers = np.frombuffer(self._take(self._length() * stored.itemsize), stored)
            return RValue(r_type, numbers.astype(stored.newbyteorder("=")))
        value = RValue("other")
        match code:
            case Code.CHARACTER:
                value = RValue("character", self._texts(self._length()))
            case Code.LIST | Code.EXPRESSION:
                value = RValue("list", [self._value() for _ in range(self._length())])
            case Code.RAW | Code.COMPLEX | Code.SPECIAL | Code.BUILTIN:
                self._take(self._length() * _BYTES_EACH[code])
            case Code.BYTE_CODE:
                self._integer()
                self._skip_byte_code()
            case Code.POINTER:
                self._remember(value)
                self._value()
                self._value()
            case Code.WEAK_REFERENCE:
                self._remember(value)
            case _ if code != Code.S4:
                raise Damaged(f"it has a value of the unknown type {code}")
        return value

    def _texts(self, count: int) -> list[str | None]:
        self._count(strings=count)
        texts: list[str | None] = []
        for _ in range(count):
            flags, size = struct.unpack(">ii", self._take(8))
            if flags & _TYPE_BITS != Code.STRING:
                raise Damaged("a piece of text is something else")
            texts.append(None if size == -1 else self._decoded(self._take(size), flags))
        return texts

    def _decoded(self, content: bytes, flags: int) -> str:
        """Unmarked text is in the writer's own encoding, which version 2 does not record."""
        encoding = "cp1252" if flags & _LATIN_1 else "utf-8" if flags & _UTF_8 else self._native_encoding
        try:
            return content.decode(encoding or "utf-8")
        except UnicodeDecodeError:
            return content.decode("cp1252", "backslashreplace")

    def _chain(self, flags: int) -> RValue:
        """A call, or a list of tagged values. Each link holds an item, and is followed by the next link.

        R stores a + b + c as (a + b) + c, so a long formula is as deep as it is long. Chains within chains
        are therefore kept on a stack, and use no recursion.
        """
        unfinished = [_opened(flags)]
        while True:
            self._count(values=1)
            chain = unfinished[-1]
            if flags & _HAS_ATTRIBUTES:
                attributes = self._attributes()
                chain.attributes = chain.attributes or attributes
            chain.tags.append(self._value().symbol if flags & _HAS_TAG else "")
            flags = self._integer()
            if flags & _TYPE_BITS in _CHAINED:
                unfinished.append(_opened(flags))
                continue
            item = self._value(flags)
            while True:  # Store the item, and close each chain that ends with it.
                chain = unfinished[-1]
                chain.content.append(item)
                flags = self._integer()
                if flags & _TYPE_BITS in _CHAINED:
                    break
                item = _closed(unfinished.pop(), tail=self._value(flags))
                if not unfinished:
                    return item

    def _closure(self, flags: int) -> RValue:
        """A function, or an argument that is evaluated when first used. One that was, keeps its value."""
        if flags & _HAS_ATTRIBUTES:
            self._value()
        if flags & _HAS_TAG:  # Its environment.
            self._value()
        value, _code = self._value(), self._value()
        return value if flags & _TYPE_BITS == Code.PROMISE else RValue("other")

    def _environment(self) -> RValue:
        self._integer()  # Whether it is locked.
        environment = self._remember(RValue("environment", []))
        _parent, unhashed, hashed = self._value(), self._value(), self._value()
        chains = [each for each in (unhashed, *hashed.items) if each.type == "list"]
        variables = [pair for chain in chains for pair in chain.named_items]
        environment.tags = [name for name, _ in variables]
        environment.content = [value for _, value in variables]
        environment.attributes = self._attributes()
        return environment

    def _compact(self) -> RValue:
        """A vector that R stores in short: a sequence such as 1:n, numbers as text, or another vector."""
        description, state = self._value(), self._value()
        form = next(iter(description.items), NULL).symbol
        inner = next(iter(state.items), NULL)
        if form in ("compact_intseq", "compact_realseq"):
            length, first, step = state.numbers
            self._spend(8 * int(length))
            value = RValue("double", first + step * np.arange(length))
            if form == "compact_intseq":
                value = RValue("integer", value.content.astype(np.int32))
        elif form == "deferred_string":
            self._count(strings=len(inner.numbers))
            value = RValue("character", _as_text(inner))
        elif form.startswith("wrap_"):
            value = RValue(inner.type, inner.content)
        else:  # Another package's, such as a column that stays on disk.
            value = RValue("other")
        value.attributes = self._attributes()
        return value

    def _skip_byte_code(self) -> None:
        with self._deeper():
            self._value()  # The instructions.
            for _ in range(self._length()):  # The constants.
                code = self._integer()
                if code == Code.BYTE_CODE:
                    self._skip_byte_code()
                else:
                    self._skip_constant(code)

    def _skip_constant(self, code: int) -> None:
        """Byte code writes its calls in a way of its own, so that they can share parts."""
        unread = 1  # Each link is followed by two more values: its item, and the next link.
        while True:
            self._count(values=1)
            if code in _CHAINED_IN_BYTE_CODE:
                if code == Code.SHARED_CODE_DEFINITION:
                    _place, code = self._integer(), self._integer()
                if code in _ATTRIBUTED_IN_BYTE_CODE:
                    self._value()
                self._value()  # Its tag.
                unread += 2
            elif code == Code.SHARED_CODE:
                self._integer()
            else:
                self._value()
            unread -= 1
            if not unread:
                return
            code = self._integer()


def _opened(flags: int) -> RValue:
    return RValue("call" if flags & _TYPE_BITS == Code.CALL else "list", [])


def _closed(chain: RValue, tail: RValue) -> RValue:
    """A chain ends in NULL, except within a compact vector, where it may end in a last item."""
    if tail:
        chain.content.append(tail)
        chain.tags.append("")
    return chain


def _as_text(numbers: RValue) -> list[str | None]:
    if numbers.type == "integer":
        return [None if each == NA_INTEGER else str(each) for each in numbers.content.tolist()]
    return [None if np.isnan(each) else f"{each:.15g}" for each in numbers.numbers.tolist()]


def _codec(name: str) -> str | None:
    """None for an encoding that Python lacks, and for ASCII, under which R passes any bytes through."""
    try:
        b"a".decode(name, "ignore")  # Unlike a look-up, this refuses codecs that do not give text.
    except LookupError:
        return None
    return None if codecs.lookup(name).name == "ascii" else name
