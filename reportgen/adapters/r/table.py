"""Data as an R model saw them: under R's names, with R's order of levels, and on the fitted rows."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from reportgen.adapters.table import ModelTable
from reportgen.engine.algebra.arrays import Array, Mask
from reportgen.engine.rows.census import in_sorted_order
from reportgen.engine.rows.parts import ROW_NUMBER, gaps
from reportgen.inputs.tables.base import (
    Column,
    Data,
    InputChoice,
    Labels,
    Preview,
    Role,
    Table,
    Values,
    Wanted,
    by_name,
)
from reportgen.inputs.tables.cache import Held


@dataclass(frozen=True)
class RTable:
    """A `Table`. R held these rows in memory, so what is read from them is held there too."""

    data: Table
    length: int
    numbers: np.ndarray | None = None  # Each row's place, from 0, in data of which these are only some.
    audited: Mask | None = None  # None for all the rows.
    own: ModelTable | None = None  # Columns that only the object has.
    people: frozenset[str] = frozenset()  # Those of them that are made from a column of people.
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)  # In R's order.
    coefficients: frozenset[str] = frozenset()  # Their names show a reference level, where there is no order.
    factors: frozenset[str] = frozenset()  # Columns that are categories, even if they hold numbers.

    @staticmethod
    def of(data: Table) -> "RTable":
        """All the rows of the data."""
        return RTable(data, sum(map(len, _gaps_by_part(data, data.names[:1]))))

    @property
    def names(self) -> Sequence[str]:
        return self.data.names

    def find(self, name: str) -> str | None:
        if self._is_own(name):
            return name
        return self.data.find(name) or self._by_r_name.get(name)

    def _is_own(self, name: str) -> bool:
        return self.own is not None and name in self.own.columns

    @cached_property
    def _by_r_name(self) -> dict[str, str]:
        """read.csv() turns the header "2nd visit" into X2nd.visit."""
        dotted = {header: re.sub(r"[^\w.]", ".", header) for header in self.names}
        return {
            name if re.match(r"[^\W\d_]|\.(?!\d)", header) else f"X{name}": header
            for header, name in dotted.items()
        }

    def choose_inputs(self, taken: Collection[str]) -> InputChoice:
        return self.data.choose_inputs([name for name in taken if not self._is_own(name)])

    def preview(self, skip: Collection[str] = ()) -> Mapping[str, Preview]:
        return self.data.preview(skip)

    def numbers_in(self, names: Iterable[str]) -> dict[str, Array]:
        """Those of these columns that hold numbers."""
        data = self.read({name: Wanted(name, Role.NUMBER, optional=True) for name in names})
        return {
            name: np.concatenate([np.asarray(part.load()[name]) for part in data.parts])
            for name in data.columns
        }

    def incomplete(self, names: Iterable[str]) -> Mask:
        """Which rows lack a value in one of these columns of the data."""
        headers = [str(self.find(name)) for name in names if not self._is_own(name)]
        return np.concatenate(_gaps_by_part(self.data, headers or self.names[:1]))

    def read(self, wanted: Mapping[str, Wanted]) -> Data:
        if not wanted:
            return Data({}, [])
        # A time that the model has as its own seconds is still a date to whatever looks for a clock.
        clocks = {key for key, each in wanted.items() if each.role is Role.TIME and self.data.find(each.name)}
        own = {key: each for key, each in wanted.items() if self._is_own(each.name) and key not in clocks}
        data = self._read_data({key: each for key, each in wanted.items() if key not in own})
        columns, parts = dict(data.columns), [dict(part.load()) for part in data.parts if data.columns]
        whole: dict[str, Values] = {}
        if own and self.own:
            added = self.own.read(own)
            whole.update(added.parts[0].load())
            for key, column in added.columns.items():
                columns[key] = replace(column, identifies_people=own[key].name in self.people)
        for key, column in data.columns.items():
            columns[key] = self._in_order(wanted[key].name, column, [part[key] for part in parts])
        return Data(columns, self._audited_parts(parts, whole), data.notes)

    def _read_data(self, wanted: Mapping[str, Wanted]) -> Data:
        """To R, codes with value labels are numbers, unless they were made a factor."""
        if not wanted:
            return Data({}, [])
        asked = {key: self._in_data(each) for key, each in wanted.items()}
        data = self.data.read(asked)
        numbers = {
            key: asked[key]._replace(role=Role.NUMBER)
            for key, column in data.columns.items()
            if column.level_codes and asked[key].role is Role.EITHER
        }
        return self.data.read(asked | numbers) if numbers else data

    def labels_in(self, name: str) -> np.ndarray:
        """Each row's label in a column of the data. A gap is empty."""
        parts = [part.load()[name] for part in self._read_data(by_name({name: Role.CATEGORY})).parts]
        return np.concatenate(
            [np.array([*each.levels, ""])[each.codes] for each in parts if isinstance(each, Labels)]
        )

    def _in_order(self, name: str, column: Column, parts: Sequence[Values]) -> Column:
        """The column with its levels in R's order, so that the reference level is the model's."""
        found = {level for part in parts if isinstance(part, Labels) for level in part.levels}
        first = self.levels.get(name, ())
        if not first and len(found) > 1:
            uncoded = [level for level in found if name + level not in self.coefficients]
            first = uncoded if len(uncoded) == 1 else ()
        if found.isdisjoint(first):
            return column
        return replace(column, level_order=tuple(dict.fromkeys([*first, *in_sorted_order(found)])))

    def _in_data(self, wanted: Wanted) -> Wanted:
        is_factor = wanted.role is Role.EITHER and wanted.name in self.factors
        return Wanted(
            self.find(wanted.name) or wanted.name,
            Role.CATEGORY if is_factor else wanted.role,
            wanted.optional,
        )

    def _audited_parts(
        self, parts: Sequence[Mapping[str, Values]], whole: Mapping[str, Values]
    ) -> list[Held[dict[str, Values]]]:
        """Each part's audited rows, with the same rows of the columns that are held `whole`."""
        audited = np.ones(self.length, dtype=bool) if self.audited is None else self.audited
        if self.numbers is not None or not audited.all():
            places = np.arange(self.length) if self.numbers is None else self.numbers
            whole = {**whole, ROW_NUMBER: places.astype(np.float64) + 1}
        found, start = [], 0
        for part in parts or [{}]:
            size = len(gaps(next(iter(part.values())))) if part else self.length
            rows = np.flatnonzero(audited[start : start + size])
            columns = {key: _taken(values, rows) for key, values in part.items()}
            found.append(Held(columns | {key: _taken(values, start + rows) for key, values in whole.items()}))
            start += size
        return found


def _gaps_by_part(data: Table, names: Sequence[str]) -> list[Mask]:
    """A key is read whatever the column holds."""
    read = data.read({name: Wanted(name, Role.KEY) for name in names})
    return [np.any([gaps(values) for values in part.load().values()], axis=0) for part in read.parts]


def _taken(values: Values, rows: np.ndarray) -> Values:
    return Labels(values.codes[rows], values.levels) if isinstance(values, Labels) else values[rows]
