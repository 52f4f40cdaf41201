"""Finds the rows that a model was fitted on.

R keeps their names, which are their numbers unless the data had names of their own. A guess is believed
only if the data's values on those rows are the ones that the model keeps.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.adapters.r.frame import raw_columns
from reportgen.adapters.r.model import RModel
from reportgen.adapters.r.table import RTable
from reportgen.adapters.table import ModelTable
from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.errors import ReportgenError
from reportgen.inputs.r.frames import columns_of
from reportgen.inputs.tables.base import Labels, Role, Table, Wanted
from reportgen.phrases import counted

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
