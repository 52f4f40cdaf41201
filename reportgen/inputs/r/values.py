"""One R value, as inert data.

Asking for a part that a value lacks gives `NULL`, as in R, and asking for the wrong type gives nothing.
So `model["family"]["link"].text` is safe whatever the file holds.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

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
