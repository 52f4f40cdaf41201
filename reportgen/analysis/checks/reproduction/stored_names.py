"""Rewrites the reported names that a record cannot keep as the author wrote them.

An audit is verified from the names in its record, perhaps on a copy of the data that has a labelled
column's labels but not its codes. And a record must not hold the levels that a report hides.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from msgspec import structs

from reportgen.analysis.checks.reproduction.model import ModelColumns, ShownLevels
from reportgen.analysis.checks.reproduction.names import NameReader
from reportgen.analysis.checks.reproduction.spellings import loose, spell
from reportgen.record.reproduction import ReportedValue

_QUOTED = re.compile(r"""((["'])(.*?)\2)""")


def with_stored_names(values: Sequence[ReportedValue], model: ModelColumns) -> tuple[ReportedValue, ...]:
    """The same rows, under names that are read as the same products. Doing it twice changes nothing."""
    if not model.codes and not model.shown:
        return tuple(values)
    reader = NameReader(model)
    reader_without_codes = NameReader(replace(model, codes={})) if model.codes else reader
    hidden_columns = dict.fromkeys(column for column, _ in model.shown)
    stored = []
    for row, value in enumerate(values, start=1):
        name = _with_quoted_levels_numbered(value.name, hidden_columns, model)
        product = reader.read(name)
        needs_codes = product != reader_without_codes.read(name)
        if product is not None:
            if needs_codes or any(operand.variable in hidden_columns for operand in product):
                name = spell(product, model)
        elif column := _hidden_column_in(name, hidden_columns, model.shown):
            name = f"{column} (row {row} of the table)"
        elif needs_codes:
            name += " (no such code)"
        stored.append(structs.replace(value, name=name))
    return tuple(stored)


def _with_quoted_levels_numbered(name: str, columns: Iterable[str], model: ModelColumns) -> str:
    """I(doctor == "Bo Li") is I(doctor == 'no. 2'), as the model's own term is."""
    for column in columns:
        for quoted, _, level in _QUOTED.findall(name) if column in name else ():
            if (column, level) in model.shown:
                name = name.replace(quoted, f"'{model.label(column, level)}'")
    return name


def _hidden_column_in(name: str, columns: Iterable[str], shown: ShownLevels) -> str | None:
    """The hidden column that an unknown name mentions: it may hold a person who is not in the data."""
    text = loose(name)
    for column in columns:
        if loose(column) in text:
            return column
    for column, level in shown:
        if level in name and re.search(rf"(?<![^\W_]){re.escape(level)}(?![^\W_])", name):
            return column
    return None
