"""Reads a data dictionary, and settles the label of each column that an audit uses."""

import dataclasses
import os
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import msgspec

from reportgen.errors import ReportgenError, suggestion
from reportgen.inputs.grid import MOST_ROWS_ABOVE, Grid, grid_of_frame, is_frame
from reportgen.inputs.job import Job, reading_of
from reportgen.inputs.labels import column_label, merged
from reportgen.inputs.tables import arrays, numerals, read_cells, variable_labels
from reportgen.inputs.tables.base import Reading
from reportgen.inputs.tables.source import folded_name
from reportgen.record.options import LARGEST_STEP, LONGEST_LABEL, ColumnLabel

# Each part's headings, in order of preference: beside "Label", a "Description" is a longer text.
_HEADINGS = {
    "name": (
        r"(variable|var|column|col|field|feature|input)names?",
        r"variables?|var|field",
        r"names?",
        r"columns?|feature|input|term|predictor",
    ),
    "label": (r"(variable|var|column|field)?labels?|displayname", r"(variable)?description|meaning|title"),
    "unit": (r"units?(ofmeasure(ment)?)?",),
    "step": (r"(typical)?steps?(size)?",),
    "sign": (r"(expected)?(signs?|direction)|expected",),
}
_TEXT_PARTS = ("label", "unit", "step")  # In these a dash means nothing, and as a sign it is a minus.
_ABSENT = ("", "-", "–", "—", "na", "n/a", "#n/a", "nan", "none", "null")


def with_labels(job: Job, data: object, dictionary: object = None) -> Job:
    """The job, with all that is known of the columns that it uses in its options, and nothing of the others.

    Each part of a label comes from the options if they have it, else from the `dictionary`, and else from
    the `data`, if those are a Stata, SPSS or SAS file.
    """
    reading, typed = reading_of(job.options), job.options.labels
    in_file = variable_labels(data, reading)
    if not (typed or in_file or dictionary is not None):
        return job
    columns = _columns_used(job)
    for name in typed:
        columns += _other_input(name, columns, job)

    sources = [_for_columns(typed, columns)]
    if dictionary is not None:
        sources.append(read_dictionary(dictionary, columns, dataclasses.replace(reading, sheet=None)))
    from_file = _for_columns(in_file, columns)
    sources.append({name: column_label(name, text[:LONGEST_LABEL]) for name, text in from_file.items()})
    entries = {name: merged(source[name] for source in sources if name in source) for name in columns}
    labels = {name: entry for name, entry in entries.items() if entry != ColumnLabel()}
    return dataclasses.replace(job, options=msgspec.structs.replace(job.options, labels=labels))


def _columns_used(job: Job) -> list[str]:
    """As the formula spells them, since the record does so too."""
    names = list(job.formula.outcome_columns)
    names += [name for term in job.formula.terms for name in term.inputs]
    names += [each.name for each in job.request().wanted.values()]
    return list(dict.fromkeys(names))


def _other_input(name: str, columns: Collection[str], job: Job) -> list[str]:
    """A typed name that is no column may be the stem of a set of dummies. Any other is refused."""
    folded = [folded_name(column) for column in columns]
    if folded_name(name) in folded or job.table.find(name):
        return []
    if sum(column.startswith(folded_name(name)) for column in folded) > 1:
        return [name]
    raise ReportgenError(f"There is a label for '{name}', which is no column. {suggestion(name, columns)}")


def _for_columns(by_name: Mapping[str, Any], columns: Collection[str]) -> dict[str, Any]:
    """The value for each column that has one. Letter case matters only between columns that differ in it."""
    alike = {folded_name(name): name for name in by_name if name not in columns}
    found = {column: column if column in by_name else alike.get(folded_name(column)) for column in columns}
    return {column: by_name[name] for column, name in found.items() if name is not None}


def read_dictionary(source: Any, columns: Collection[str], reading: Reading) -> dict[str, ColumnLabel]:
    """The entries for these columns, from a file's path or a pandas frame. Other rows are not judged."""
    if isinstance(source, str | os.PathLike):
        title = os.fsdecode(source)
        grid: Grid = read_cells(title, reading)
    elif is_frame(source):
        title, grid = "dictionary=", grid_of_frame(source)
    else:
        raise ReportgenError(
            f"dictionary is of type {type(source).__name__}. Give a file's path or a pandas frame, or give a"
            " mapping as labels=."
        )
    rows_named: dict[str, list[dict[str, str]]] = {}
    for row in _rows(grid, title):
        rows_named.setdefault(row["name"].strip("`"), []).append(row)
    found = _for_columns(rows_named, columns)
    if not found:
        raise ReportgenError(
            f"{title} describes none of the model's columns, such as '{next(iter(columns))}'. Check that its"
            " column of names spells them as the data do."
        )
    return {column: _entry(rows, f"'{column}' in {title}", reading) for column, rows in found.items()}


def _rows(grid: Grid, title: str) -> list[dict[str, str]]:
    """The rows under the first that has a heading for names, and one for some other part."""
    for start, headings in enumerate(grid[:MOST_ROWS_ABOVE]):
        places = _places(headings, title)
        if "name" in places and len(places) > 1:
            body = [row for row in grid[start + 1 :] if "".join(row).strip()]
            if all(len(row) == len(headings) + 1 and row[0].isdigit() for row in body):
                body = [row[1:] for row in body]  # R's write.table leaves out the heading of the row names.
            return [_parts(row, places, len(headings), title) for row in body]
    raise ReportgenError(
        f"{title} has no row of headings. Head one column 'name', and others 'label', 'unit', 'step' or"
        " 'expected sign'."
    )


def _places(headings: Sequence[str], title: str) -> dict[str, int]:
    folded = [re.sub(r"\(.*\)|[\W_]", "", heading.casefold()) for heading in headings]
    places = {}
    for part, patterns in _HEADINGS.items():
        for pattern in patterns:
            found = [place for place, heading in enumerate(folded) if re.fullmatch(pattern, heading)]
            if len(found) > 1:
                raise ReportgenError(f"{title} has two columns headed '{headings[found[0]]}'. Keep one.")
            if found:
                places[part] = found[0]
                break
    return places


def _parts(row: Sequence[str], places: Mapping[str, int], width: int, title: str) -> dict[str, str]:
    parts = dict.fromkeys(_HEADINGS, "")
    parts |= {part: row[place].strip() for part, place in places.items() if place < len(row)}
    if "".join(row[width:]).strip():
        raise ReportgenError(
            f"In {title}, the row of '{parts['name']}' has more cells than there are headings. Put a label"
            " that holds a comma in quotes."
        )
    return parts


def _entry(rows: Sequence[Mapping[str, str]], where: str, reading: Reading) -> ColumnLabel:
    entries = set()
    for row in rows:
        label, unit, step = ("" if row[key].casefold() in _ABSENT else row[key] for key in _TEXT_PARTS)
        entry = column_label(where, label, unit, row["sign"])
        entries.add(msgspec.structs.replace(entry, step=_step(step, entry.unit or "", where, reading)))
    if len(entries) > 1:
        raise ReportgenError(f"There are {len(rows)} rows for {where}, and they differ. Keep one.")
    return entries.pop()


def _step(text: str, unit: str, where: str, reading: Reading) -> float | None:
    """A positive number, with or without its unit."""
    if not text:
        return None
    figure = arrays.strings([text.removeprefix(unit).removesuffix(unit).strip()])
    by_mark = {mark: float(numerals.to_numbers(figure, mark)[0]) for mark in numerals.GRAMMARS}
    steps = sorted({step for step in by_mark.values() if 0 < step <= LARGEST_STEP})
    if not steps:
        raise ReportgenError(f"The step of {where} is '{text}'. Give a number above 0, or leave it empty.")
    if len(steps) == 1:
        return steps[0]
    if not reading.decimal:
        raise ReportgenError(
            f"The step of {where} is '{text}', which could be {steps[1]:g} or {steps[0]:g}. Write it as one"
            " of those."
        )
    return by_mark[reading.decimal]
