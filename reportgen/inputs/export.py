"""The audited columns as a Parquet file, for a report that is to carry its data."""

import io
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.parquet

from reportgen.errors import ReportgenError
from reportgen.inputs.examined import ExaminedColumn, columns_to_examine
from reportgen.inputs.job import Job, read
from reportgen.inputs.request import Request
from reportgen.inputs.tables import open_table
from reportgen.inputs.tables.base import Column, Data, Labels, Role, Table, Values, Wanted, by_name
from reportgen.inputs.tables.cells import FieldMetadata
from reportgen.inputs.tables.dates import SECONDS_A_DAY
from reportgen.record.model import RowStructure

MAX_BYTES = 50_000_000
MICROSECONDS_A_DAY = SECONDS_A_DAY * 1e6
MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]


def export(job: Job, structure: RowStructure) -> bytes:
    """The columns that the audit rests on, as the content of a Parquet file that reads back the same.

    Dropped rows stay in, so that row numbers hold. A column that is read in two roles is stored in both,
    because labels do not give back their numbers, nor numbers their labels.
    """
    request, found = job.request(), _found_columns(job, structure)
    data = read(job.table, replace(request, examined={each.key: wanted for each, wanted in found.items()}))
    keys = _in_table_order(request, job.table)
    stand_ins = {each.name: _stand_in(each, data) for each in found}
    fields = [_field(key, request, data.columns[key]) for key in keys]
    unnamed = FieldMetadata(found=True).encoded()
    schema = pa.schema(
        [*(pa.field(name, each.type, metadata=unnamed) for name, each in stand_ins.items()), *fields]
    )
    out, start = io.BytesIO(), 0
    with pyarrow.parquet.ParquetWriter(out, schema, compression="zstd") as writer:
        for part in data.parts:
            values = part.load()
            columns = [_as_arrow(values[key], data.columns[key]) for key in keys]
            rows = slice(start, start + len(columns[0]))
            writer.write_table(
                pa.Table.from_arrays([*(each[rows] for each in stand_ins.values()), *columns], schema=schema)
            )
            start = rows.stop
            if out.tell() > MAX_BYTES:
                raise ReportgenError(
                    f"The data are larger than the {MAX_BYTES // 1_000_000} MB that a report can carry. "
                    "Leave out --embed-data, and archive the file beside the report."
                )
    return out.getvalue()


def _found_columns(job: Job, structure: RowStructure) -> dict[ExaminedColumn, Wanted]:
    """Those that the audit found and used, and that the job does not read anyway."""
    if not structure.found:
        return {}
    examined = columns_to_examine(job)
    read_anyway = {job.table.find(each.name) for each in examined.request.wanted.values()}
    # A column that was read both as part of a clock and as a label is stored as the former.
    named = {each.name: each for each in (*examined.columns, *examined.coordinates, *examined.clock_parts)}
    return {
        named[name]: examined.request.examined[named[name].key]
        for name in job.table.names
        if name in structure.found and name not in read_anyway
    }


def _stand_in(found: ExaminedColumn, data: Data) -> pa.Array:
    """No more of a column that nobody named than gives the same audit.

    A clock is kept. Units are numbered, and coordinates are replaced by their ranks.
    """
    values = np.concatenate([np.asarray(part.load()[found.key]) for part in data.parts])
    missing = np.isnan(values)
    if found.kind == "month_name":
        return pa.array(MONTHS).take(pa.array(np.nan_to_num(values).astype(int) - 1, mask=missing))
    if found.counts:
        return _as_arrow(values, data.columns[found.key])
    ranks = np.unique(values, return_inverse=True)[1]
    if found.kind != "text":
        return pa.array(ranks + 1, mask=missing)
    return _labels_in_key_order(int(ranks.max()) + 1).take(pa.array(ranks, mask=missing))


def _labels_in_key_order(count: int) -> pa.Array:
    """Text is examined as its hash, and a panel's units must follow each other in the same order."""
    labels = pa.array([f"no. {number}" for number in range(1, count + 1)])
    keys = open_table(pa.table({"label": labels})).read(by_name({"label": Role.KEY}))
    return labels.take(np.argsort(np.concatenate([np.asarray(part.load()["label"]) for part in keys.parts])))


def _in_table_order(request: Request, table: Table) -> list[str]:
    """The columns as the table has them, so that a formula's dot lists them alike. Second roles come last."""
    places: dict[str | None, int] = {name: place for place, name in enumerate(table.names)}
    first_roles = [key for key in request.wanted if key == request.name(key)]
    second_roles = [key for key in request.wanted if key != request.name(key)]
    first_roles.sort(key=lambda name: places.get(table.find(name), len(places)))
    return first_roles + second_roles


def _field(key: str, request: Request, column: Column) -> pa.Field:
    name, role, _ = request.wanted[key]
    if key == name:
        metadata = FieldMetadata(column.level_codes, column.identifies_people)
    else:
        metadata = FieldMetadata(column.level_codes, column.identifies_people, copy_of=name, role=role.name)
    return pa.field(key, _arrow_type(column), metadata=metadata.encoded())


def _arrow_type(column: Column) -> pa.DataType:
    if column.kind == "category":
        if column.level_order is None:
            return pa.string()
        return pa.dictionary(pa.int32(), pa.string(), ordered=True)
    if column.kind == "date":
        return pa.timestamp("us")
    if column.kind == "boolean":
        return pa.bool_()
    return pa.float32() if column.single_precision else pa.float64()


def _as_arrow(values: Values, column: Column) -> pa.Array:
    if isinstance(values, Labels):
        return _labels_as_arrow(values, column)
    missing = np.isnan(values)
    if column.kind == "date":
        microseconds = np.rint(np.nan_to_num(values) * MICROSECONDS_A_DAY).astype(np.int64)
        return pa.array(microseconds, _arrow_type(column), mask=missing)
    return pa.array(values, mask=missing).cast(_arrow_type(column))


def _labels_as_arrow(labels: Labels, column: Column) -> pa.Array:
    texts = pa.array(labels.levels, pa.string()).take(pa.array(labels.codes, mask=labels.codes < 0))
    if column.level_order is None:
        return texts
    order = pa.array(column.level_order, pa.string())
    return pa.DictionaryArray.from_arrays(pyarrow.compute.index_in(texts, order), order, ordered=True)
