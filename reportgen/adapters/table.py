"""The rows that a fitted object saw, as a table. No value is parsed, merged or left out."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.errors import ReportgenError, suggestion
from reportgen.inputs.tables import open_table
from reportgen.inputs.tables.base import Column, Data, InputChoice, Labels, Role, Values
from reportgen.inputs.tables.cells import label_of

Array = NDArray[np.float64]
Positions = NDArray[np.intp]


@dataclass(frozen=True)
class _Whole:
    columns: Mapping[str, Values]

    def load(self) -> Mapping[str, Values]:
        return self.columns


class ModelTable:
    """All the rows of the object's frame, of which those at the positions `fitted` were used."""

    def __init__(self, length: int, fitted: Positions | None = None, frame: Any = None) -> None:
        self.length, self.fitted = length, np.arange(length) if fitted is None else fitted
        self.columns: dict[str, Any] = {}
        for name, values in () if frame is None else named_columns(frame):
            self.columns[unused_name(name, self.columns)] = values

    @property
    def names(self) -> Sequence[str]:
        return list(self.columns)

    def find(self, name: str) -> str | None:
        for spelling in (name, name.rstrip(" ")):
            if spelling in self.columns:
                return spelling
        alike = [each for each in self.columns if each.strip().casefold() == name.strip().casefold()]
        return alike[0] if len(alike) == 1 else None

    def choose_inputs(self, taken: Collection[str]) -> InputChoice:
        return InputChoice(tuple(name for name in self.columns if name not in taken), {})

    def read(self, wanted: Mapping[str, Role]) -> Data:
        columns, values = {}, {}
        for key, role in wanted.items():
            if (name := self.find(key)) is None:
                raise ReportgenError(f"The data have no column '{key}'. {suggestion(key, self.names)}")
            columns[key], values[key] = _in_role(name, self.columns[name], role)
        return Data(columns, [_Whole(values)])

    def on_fitted_rows(self, name: str) -> Any:
        values = self.columns[name]
        return values if len(self.fitted) == self.length else values.iloc[self.fitted]

    def put(self, name: str, values: Any) -> str:
        """Sets a column from its values on the fitted rows. It is missing on the others."""
        series = pd.Series(getattr(values, "array", values), index=self.fitted)
        self.columns[name] = series if len(series) == self.length else series.reindex(range(self.length))
        return name

    def add(self, name: str, values: Any) -> str:
        return self.put(unused_name(name, self.columns), values)

    def holds(self, name: str, values: Any) -> bool:
        """Whether that column has these values on the fitted rows."""
        if name not in self.columns:
            return False
        own, values = self.on_fitted_rows(name), np.asarray(values)
        if values.dtype.kind not in "biuf":
            return not own.isna().any() and own.astype(object).tolist() == values.tolist()
        return is_numeric(own) and np.array_equal(numbers(own), values)

    def name_for(self, values: Any, name: str) -> str:
        """A column that holds these values. If there is none, it is added under about this name."""
        found = next((each for each in (name, *self.columns) if self.holds(each, values)), None)
        return found or self.add(name, values)

    def only(self, kept: NDArray[np.bool_], names: Collection[str]) -> "ModelTable":
        """These columns on some of the fitted rows."""
        table = ModelTable(int(kept.sum()))
        table.columns = {name: self.on_fitted_rows(name)[kept] for name in names if name in self.columns}
        return table


def unused_name(name: str, taken: Collection[str]) -> str:
    found, count = name, 1
    while found in taken:
        count += 1
        found = f"{name} ({count})"
    return found


def as_frame(data: Any) -> Any:
    """Any two-dimensional data as a pandas frame. Columns without names are x0, x1 and so on."""
    if isinstance(data, pd.DataFrame):
        frame = data
    elif hasattr(data, "to_pandas"):
        frame = pd.DataFrame(data.to_pandas())
    else:
        frame = pd.DataFrame(data.toarray() if hasattr(data, "toarray") else data)
    unnamed = frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    return frame.add_prefix("x") if unnamed else frame


def named_columns(frame: Any) -> Iterator[tuple[str, Any]]:
    """The columns, then the levels of the index that have names of their own."""
    for label, values in frame.items():
        yield str(label), values.reset_index(drop=True)
    for level, name in enumerate(frame.index.names):
        if name is not None and name not in frame.columns:
            yield str(name), pd.Series(frame.index.get_level_values(level))


def is_numeric(series: Any) -> bool:
    return bool(series.dtype.kind in "biuf")


def numbers(series: Any) -> Array:
    return series.to_numpy(dtype=np.float64, na_value=np.nan)


def labels(series: Any) -> Labels:
    codes, values = pd.factorize(series)
    levels = [label_of(each) for each in np.asarray(values, None if is_numeric(series) else object)]
    if len(set(levels)) < len(levels):  # The number 1 and the text "1" are two levels.
        levels = [repr(each) for each in values]
    return Labels(codes.astype(np.int32), levels)


def _in_role(name: str, series: Any, role: Role) -> tuple[Column, Values]:
    dated = series.dtype.kind in "mM" or series.dtype.name.startswith("period")
    if role is Role.CATEGORY or (role is Role.EITHER and not (is_numeric(series) or dated)):
        declared = tuple(map(label_of, series.cat.categories)) if series.dtype.name == "category" else ()
        found = labels(series)
        return Column("category", level_order=declared if {*found.levels} <= {*declared} else None), found
    if not is_numeric(series) and not dated:
        series = series.astype(object).infer_objects()
    if is_numeric(series):
        single = series.dtype.name.lower().startswith(("float32", "float16"))
        return Column("boolean" if series.dtype.kind == "b" else "number", single), numbers(series)
    if dated or role is Role.TIME:  # These only order the rows or serve a baseline, so they may be parsed.
        data = open_table({name: series}).read({name: role})
        days = np.concatenate([np.asarray(part.load()[name]) for part in data.parts])
        if len(days) == len(series):
            return data.columns[name], days
    raise ReportgenError(f"Column '{name}' should hold numbers or dates, but does not. Convert it first.")
