"""Open a file or a frame as a table of clean columns."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.errors import ReportgenError, suggestion
from reportgen.inputs.tables.base import Column, Data, InputChoice, Labels, Reading, Role, Table, Values


@dataclass(frozen=True)
class _Whole:
    values: Mapping[str, Values]

    def load(self) -> Mapping[str, Values]:
        return self.values


class _CleanTable:
    def __init__(self, frame: Any) -> None:
        self._frame = frame.rename(columns=str)
        self.names = list(self._frame.columns)

    def find(self, name: str) -> str | None:
        alike = (each for each in self.names if each.strip().casefold() == name.strip().casefold())
        return name if name in self.names else next(alike, None)

    def choose_inputs(self, taken: Collection[str]) -> InputChoice:
        used = {self.find(name) for name in taken}
        return InputChoice(tuple(name for name in self.names if name not in used), {})

    def read(self, wanted: Mapping[str, Role]) -> Data:
        columns: dict[str, Column] = {}
        values: dict[str, Values] = {}
        for name, role in wanted.items():
            if (header := self.find(name)) is None:
                raise ReportgenError(f"There is no column '{name}'. {suggestion(name, self.names)}")
            series = self._frame[header]
            if series.dtype.kind in "biuf" and role is not Role.CATEGORY:
                columns[name] = Column("boolean" if series.dtype.kind == "b" else "number")
                values[name] = series.to_numpy(np.float64, na_value=np.nan)
            else:
                codes, levels = series.factorize()
                columns[name] = Column("category")
                values[name] = Labels(codes.astype(np.int32), [str(x).removesuffix(".0") for x in levels])
        return Data(columns, [_Whole(values)])


def is_table(source: object) -> bool:
    return isinstance(source, str | os.PathLike | dict) or type(source).__name__ == "DataFrame"


def open_table(source: object, reading: Reading = Reading()) -> Table:  # noqa: B008
    import pandas as pd

    if not isinstance(source, str | os.PathLike):
        return _CleanTable(pd.DataFrame(source))
    if str(source).endswith(".parquet"):
        return _CleanTable(pd.read_parquet(source))
    return _CleanTable(pd.read_csv(source, keep_default_na=False, na_values=[""], engine="pyarrow"))
