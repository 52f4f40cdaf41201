"""The rows that a fitted object saw, as a table. No value is parsed, merged or left out."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from reportgen.engine.algebra.arrays import Array, Indices, Mask
from reportgen.errors import ReportgenError, suggestion
from reportgen.inputs.tables import open_table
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
from reportgen.inputs.tables.cells import label_of
from reportgen.inputs.tables.people import identifies_people, numbers_identify_people
from reportgen.inputs.tables.source import Held


class ModelTable:
    """A `Table` of all the rows of the object's frame, of which those at the positions `fitted` were used.

    A reader adds the columns that only the object can compute, such as its weights.
    """

    def __init__(self, length: int, fitted: Indices | None = None, frame: pd.DataFrame | None = None) -> None:
        self.length = length
        self.fitted = np.arange(length) if fitted is None else fitted
        self.columns: dict[str, pd.Series] = {}
        self._hidden: set[str] = set()
        if frame is not None:
            for name, values in named_columns(frame):
                self.columns[unused_name(name, self.columns)] = values

    @property
    def names(self) -> Sequence[str]:
        return [name for name in self.columns if name not in self._hidden]

    def find(self, name: str) -> str | None:
        if name in self.columns:
            return name
        alike = [each for each in self.names if each.strip().casefold() == name.strip().casefold()]
        return alike[0] if len(alike) == 1 else None

    def choose_inputs(self, taken: Collection[str]) -> InputChoice:
        return self._as_ordinary_table(self.names).choose_inputs(taken)

    def preview(self, skip: Collection[str] = ()) -> Mapping[str, Preview]:
        skipped = set(map(self.find, skip))
        names = [name for name in self.names if name not in skipped]
        return self._as_ordinary_table(names).preview() if names else {}

    def _as_ordinary_table(self, names: Iterable[str]) -> Table:
        return open_table({name: self.columns[name] for name in names})

    def read(self, wanted: Mapping[str, Wanted]) -> Data:
        columns: dict[str, Column] = {}
        values: dict[str, Values] = {}
        notes: list[str] = []
        for key, each in wanted.items():
            if each.optional:
                with suppress(ReportgenError):
                    columns[key], values[key] = self._read_column(each, notes=[])
            else:
                columns[key], values[key] = self._read_column(each, notes)
        return Data(columns, [Held(values)], tuple(notes))

    def _read_column(self, wanted: Wanted, notes: list[str]) -> tuple[Column, Values]:
        name = self.find(wanted.name)
        if name is None:
            raise ReportgenError(
                f"The data have no column '{wanted.name}'. {suggestion(wanted.name, self.names)}"
            )
        return _in_role(name, self.columns[name], wanted.role, notes)

    def on_fitted_rows(self, name: str) -> pd.Series:
        """That column, without the rows that the object dropped."""
        values = self.columns[name]
        return values if len(self.fitted) == self.length else values.iloc[self.fitted]

    def put(self, name: str, values: Any) -> str:
        """Sets a column from its values on the fitted rows, and gives its name. The other rows lack it."""
        series = pd.Series(getattr(values, "array", values), index=self.fitted)
        self.columns[name] = series if len(series) == self.length else series.reindex(range(self.length))
        return name

    def add(self, name: str, values: Any) -> str:
        """Like `put`, but if the name is taken, it gives the new column another."""
        return self.put(unused_name(name, self.columns), values)

    def add_hidden(self, name: str, values: Any) -> str:
        """Like `add`, for a column that can be read by its name, but is never listed or chosen."""
        added = self.add(name, values)
        self._hidden.add(added)
        return added

    def holds(self, name: str, values: Any) -> bool:
        """Whether that column has these values on the fitted rows."""
        if name not in self.columns:
            return False
        own, values = self.on_fitted_rows(name), np.asarray(values)
        if is_numeric(values):
            return is_numeric(own) and np.array_equal(numbers(own), values)
        return not own.isna().any() and own.astype(object).tolist() == values.tolist()

    def name_for(self, values: Any, name: str) -> str:
        """A column that holds these values. If there is none, it is added under about this name."""
        for candidate in (name, *self.names):
            if self.holds(candidate, values):
                return candidate
        return self.add(name, values)

    def identifies_people(self, name: str) -> bool:
        """Whether that column's values stand for individual people."""
        if name not in self.columns or is_numeric(self.columns[name]):
            return numbers_identify_people(name)
        return identifies_people(name, labels(self.columns[name]).levels)

    def subset(self, rows: Mask, names: Collection[str]) -> "ModelTable":
        """These columns on some of the fitted rows."""
        table = ModelTable(int(rows.sum()))
        table.columns = {name: self.on_fitted_rows(name)[rows] for name in names if name in self.columns}
        return table


def unused_name(name: str, taken: Collection[str]) -> str:
    """The name itself if it is free, or else "name (2)", "name (3)" and so on."""
    found, count = name, 1
    while found in taken:
        count += 1
        found = f"{name} ({count})"
    return found


def made_distinct(names: Iterable[str]) -> tuple[str, ...]:
    """The names in order, with each repeat numbered."""
    distinct: dict[str, None] = {}
    for name in names:
        distinct[unused_name(name, distinct)] = None
    return tuple(distinct)


def as_frame(data: Any) -> pd.DataFrame:
    """Any two-dimensional data as a pandas frame. Columns without names are x0, x1 and so on."""
    if isinstance(data, pd.DataFrame):
        frame = data
    elif hasattr(data, "to_pandas"):
        frame = pd.DataFrame(data.to_pandas())
    else:
        frame = pd.DataFrame(data.toarray() if hasattr(data, "toarray") else data)
    unnamed = frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    return frame.add_prefix("x") if unnamed else frame


def named_columns(frame: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """The columns, then the levels of the index that have names of their own."""
    for label, values in frame.items():
        yield str(label), values.reset_index(drop=True)
    for level, name in enumerate(frame.index.names):
        if name is not None and name not in frame.columns:
            yield str(name), pd.Series(frame.index.get_level_values(level))


def is_numeric(values: Any) -> bool:
    """Whether a series or an array holds numbers or booleans."""
    return bool(values.dtype.kind in "biuf")


def numbers(series: pd.Series) -> Array:
    """The values as doubles, with NaN for a gap."""
    return series.to_numpy(dtype=np.float64, na_value=np.nan)


def labels(series: pd.Series) -> Labels:
    """The values as categories."""
    codes, values = pd.factorize(series)
    levels = [label_of(each) for each in np.asarray(values, None if is_numeric(series) else object)]
    if len(set(levels)) < len(levels):  # The number 1 and the text "1" are two levels.
        levels = [repr(each) for each in values]
    return Labels(codes.astype(np.int32), levels)


def same_values(first: pd.Series, second: pd.Series) -> bool:
    """Whether two columns are equal, gaps included, whatever their types."""
    left, right = (each.to_numpy(dtype=None if is_numeric(each) else object) for each in (first, second))
    gaps = pd.isna(left)
    return np.array_equal(gaps, pd.isna(right)) and np.array_equal(left[~gaps], right[~gaps])


def _in_role(name: str, series: pd.Series, role: Role, notes: list[str]) -> tuple[Column, Values]:
    """A column as the engine takes it. Any decision on how to read it is added to `notes`."""
    if role is Role.KEY:
        data = open_table({name: series}).read(by_name({name: role}))
        return data.columns[name], _all_numbers(data, name)
    is_time = series.dtype.kind in "mM" or series.dtype.name.startswith("period")
    if role is Role.CATEGORY or (role is Role.EITHER and not (is_numeric(series) or is_time)):
        return _as_category(name, series)
    if not is_numeric(series) and not is_time:
        series = series.astype(object).infer_objects()
    if is_numeric(series):
        single = series.dtype.name.lower().startswith(("float32", "float16"))
        return Column("boolean" if series.dtype.kind == "b" else "number", single), numbers(series)
    if is_time or role is Role.TIME:  # These only order the rows or serve a baseline, so they may be parsed.
        data = open_table({name: series}).read(by_name({name: role}))
        days = _all_numbers(data, name)
        if len(days) == len(series):
            notes.extend(data.notes)
            return data.columns[name], days
    raise ReportgenError(f"Column '{name}' should hold numbers or dates, but does not. Convert it first.")


def _all_numbers(data: Data, name: str) -> Array:
    return np.concatenate([np.asarray(part.load()[name]) for part in data.parts])


def _as_category(name: str, series: pd.Series) -> tuple[Column, Labels]:
    found = labels(series)
    declared = tuple(map(label_of, series.cat.categories)) if series.dtype.name == "category" else ()
    order = declared if set(found.levels) <= set(declared) else None
    return Column(
        "category",
        level_order=order,
        unordered=not getattr(series.dtype, "ordered", False),
        identifies_people=identifies_people(name, found.levels),
    ), found
