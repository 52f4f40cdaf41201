"""Finds the rows that a model was fitted on.

R keeps their names, which are their numbers unless the data had names of their own. A guess is believed
only if the data's values on those rows are the ones that the model keeps.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.adapters.r.model import RModel, raw_columns
from reportgen.adapters.table import ModelTable
from reportgen.engine.algebra.arrays import Array, Indices, Mask
from reportgen.engine.rows.census import in_sorted_order
from reportgen.engine.rows.sweep import ROW_NUMBER, gaps
from reportgen.errors import ReportgenError
from reportgen.inputs.r.frames import IMPUTATION, columns_of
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
from reportgen.inputs.tables.source import Held
from reportgen.phrases import counted

# Data as an R model saw them: under R's names, with R's order of levels, and on the fitted rows.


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


# Finds the rows that a model was fitted on.

_SAME = 1e-3  # Of a column's standard deviation. It allows for data that were saved with fewer digits.
_MOST_COMPARED = 5  # Columns.


class RowsNotFound(ReportgenError):
    """The data lack a column of the model, or do not show which of their rows were fitted."""


@dataclass(frozen=True)
class SeenRows:
    """Data, and the place in them of each row that the model was fitted on."""

    table: RTable
    fitted: Indices | None  # None if they were not found, and all the rows are to be audited.
    is_subset: bool = False  # R was given only some of the rows, and did not merely drop incomplete ones.
    notes: tuple[str, ...] = ()
    is_frame: bool = False  # The table was made from the model's frame, so it may lack columns.


def rows_of_frame(model: RModel) -> SeenRows:
    """The model's own frame as the data."""
    table = ModelTable(model.observations)
    for name, values in raw_columns(model).items():
        for _, column in columns_of(name, values):
            table.put(name, column)
    if model.imputations:
        table.put(IMPUTATION, np.arange(model.observations) * model.imputations // model.observations + 1)
    notes = ["The rows are those that the R object holds. It has no other columns to examine."]
    if model.positions is None:
        notes.append("Row numbers count only the rows that were fitted.")
    elif dropped := model.given_rows - model.observations:
        notes.append(f"R had left out {counted(dropped, 'row')} with missing values.")
    numbered = RTable(table, model.observations, numbers=model.positions)
    return SeenRows(numbered, np.arange(model.observations), notes=tuple(notes), is_frame=True)


def rows_among(data: Table, model: RModel, names: Sequence[str] = ()) -> SeenRows:
    """The fitted rows among the data. `names` are the data's row names, if they are known."""
    table = RTable.of(data)
    kept = {name: values.numbers for name, values in raw_columns(model).items() if not values.classes}
    varying = [name for name, values in kept.items() if len(np.unique(values)) > 1 and table.find(name)]
    compared = table.numbers_in(varying[:_MOST_COMPARED])
    for positions in _guesses(table, model, names):
        if not compared or any(_same(values[positions], kept[name]) for name, values in compared.items()):
            if positions is model.positions and not model.is_subset:
                return SeenRows(table, positions)
            return SeenRows(table, positions, True, _subset_notes(model, table.length))
    if model.is_subset and table.length != model.observations:
        raise RowsNotFound(
            "The model was fitted on a subset, and its "
            f"{counted(model.observations, 'row')} cannot be found among the data's {table.length:,}. Give "
            "the data in the order in which R had them, or only the fitted rows."
        )
    note = (
        f"The {counted(model.observations, 'row')} that R fitted were not found as such, so all are audited."
    )
    return SeenRows(table, None, notes=(note,))


def holds_frame(rows: SeenRows, model: RModel) -> bool:
    """Whether the data have every column of the model's frame, with the same numbers on the fitted rows."""
    table, kept = rows.table, raw_columns(model)
    if rows.fitted is None or not all(map(table.find, [*kept, *[IMPUTATION][: model.imputations]])):
        return False
    found = table.numbers_in(
        name for name, values in kept.items() if values.is_numeric and not values.classes
    )
    return all(_same(values[rows.fitted], kept[name].numbers) for name, values in found.items())


def _guesses(table: RTable, model: RModel, names: Sequence[str]) -> Iterator[Indices]:
    if model.positions is not None and table.length == model.given_rows:
        yield model.positions
    if table.length == model.observations:
        yield np.arange(table.length)
    if not model.row_names:
        return
    for known in _row_names(table, names):
        index = pd.Index(known)
        if index.is_unique:
            positions = index.get_indexer(model.row_names)
            if (positions >= 0).all():
                yield positions


def _row_names(table: RTable, names: Sequence[str]) -> Iterator[Sequence[str]]:
    """What the rows may be called: write.csv() puts their names first, and by default they are numbers."""
    if names:
        yield names
        return
    first = table.data.read({"names": Wanted(table.names[0], Role.CATEGORY, optional=True)})
    if first.columns:
        parts = [part.load()["names"] for part in first.parts]
        labels = [each for each in parts if isinstance(each, Labels)]
        yield [each.levels[code] if code >= 0 else "" for each in labels for code in each.codes]
    yield [str(number) for number in range(1, table.length + 1)]


def _same(in_data: Array, in_model: Array) -> bool:
    return bool(np.allclose(in_data, in_model, rtol=0, atol=_SAME * in_model.std()))


def _subset_notes(model: RModel, length: int) -> tuple[str, ...]:
    if length == model.observations:
        return ()
    # The subset's own text is not quoted, because it may name a person.
    return (
        f"R fitted the model on {model.observations:,} of the {length:,} rows, and only those are audited.",
    )
