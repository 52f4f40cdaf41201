"""What every table reader gives the engine: clean columns, in parts of consecutive rows."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Reading:
    """The options that settle how a file is read."""

    sheet: str | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None


class Role(Enum):
    """What the model wants of a column."""

    NUMBER = auto()  # Anything but numbers, booleans and dates is an error.
    CATEGORY = auto()  # Always labels, even when they are digits.
    EITHER = auto()  # Numbers if it holds numbers, else labels.
    TIME = auto()  # Dates or numbers that put the rows in order.
    KEY = auto()  # May name units. Numbers stay, and other text becomes its hash. Never refused.


class Wanted(NamedTuple):
    """A column, and what is wanted of it."""

    name: str
    role: Role
    # Nobody named it. It adds no note, changes no other column's reading, and is absent if it has a fault.
    optional: bool = False


def by_name(roles: Mapping[str, Role]) -> dict[str, Wanted]:
    """Asks for each column once, under its own name."""
    return {name: Wanted(name, role) for name, role in roles.items()}


@dataclass(frozen=True)
class Labels:
    """One part of a column of categories. Each part has its own levels; -1 is missing."""

    codes: NDArray[np.int32]
    levels: Sequence[str]


Values = NDArray[np.float64] | Labels
"""NaN is a missing number. Booleans are 0 and 1, and dates are days since 1970."""


@dataclass(frozen=True, eq=False)
class SideBySide(Mapping[str, Values]):
    """A part whose columns of numbers are the lines of one array, so that NumPy can take many in one call."""

    numbers: NDArray[np.float64]  # Columns × rows.
    line_of: Mapping[str, int]
    labels: Mapping[str, Labels]

    def __getitem__(self, key: str) -> Values:
        return self.numbers[self.line_of[key]] if key in self.line_of else self.labels[key]

    def __iter__(self) -> Iterator[str]:
        return iter((*self.line_of, *self.labels))

    def __len__(self) -> int:
        return len(self.line_of) + len(self.labels)


@dataclass(frozen=True)
class Column:
    """What holds for a column in every part."""

    kind: Literal["number", "boolean", "date", "category"]
    single_precision: bool = False
    level_order: tuple[str, ...] | None = None  # Set when the source orders its own categories.
    level_codes: Mapping[str, str] | None = None  # Each value label's stored code, as in a Stata file.
    identifies_people: bool = False  # By its name or its values. Reports then number its levels.
    unordered: bool = False  # `level_order` then sets the reference level, but is no ranking.


class Part(Protocol):
    """Consecutive rows that fit in memory. Picklable, and loadable many times from any thread."""

    def load(self) -> Mapping[str, Values]: ...


@dataclass(frozen=True)
class Data:
    """The columns asked for, under the keys by which they were asked for."""

    columns: Mapping[str, Column]
    parts: Sequence[Part]
    notes: tuple[str, ...] = ()  # A sentence for each decision made while reading.


@dataclass(frozen=True)
class InputChoice:
    """The columns that serve as inputs when the user names none."""

    inputs: tuple[str, ...]
    left_out: Mapping[str, str]  # Column -> why, such as "an identifier".


PreviewKind = Literal["whole", "number", "boolean", "date", "period", "month_name", "text", "unusable"]


@dataclass(frozen=True)
class Preview:
    """What a column holds in the table's first rows. Later rows may still be refused when it is read.

    A "whole" column has whole numbers only. A "period", such as 2024Q1, and a "month_name" put rows in
    order only in `Role.TIME`. An "unusable" column is empty there, cannot be read, or shares its name.
    """

    kind: PreviewKind
    filled: int  # Cells that are not missing.
    distinct: int  # Different values among them.
    row_index: bool  # It only counts the rows, as the index that pandas and R save does.
    in_order: bool  # Its numbers or dates never step back, or never step forward. Its labels have a run each.
    holds_years: bool = False  # Whole numbers from 1800 to 2100.
    holds_names: bool = (
        False  # Words that differ from row to row, as towns' names do, in no alphabetical order.
    )


class Table(Protocol):
    """An opened source whose header is known and whose rows are not yet read."""

    @property
    def names(self) -> Sequence[str]:
        """The columns' names, in order."""

    def find(self, name: str) -> str | None:
        """The header that `name` means, letter case and stray spaces aside."""

    def choose_inputs(self, taken: Collection[str]) -> InputChoice:
        """Every column but `taken`, identifiers, people, dates, free text and a saved row index."""

    def preview(self, skip: Collection[str] = ()) -> Mapping[str, Preview]:
        """Every column but `skip`, by its name, as the first rows show it. It is quick, and never raises."""

    def read(self, wanted: Mapping[str, Wanted]) -> Data:
        """All rows of these columns, under the caller's own keys. A column may be wanted in several roles."""
