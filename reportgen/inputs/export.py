"""The audited columns as a Parquet file, for a report that is to carry its data."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.parquet

from reportgen.errors import ReportgenError
from reportgen.inputs.job import Job, read
from reportgen.inputs.request import Request
from reportgen.inputs.tables.base import Column, Labels, Table, Values
from reportgen.inputs.tables.field_metadata import FieldMetadata

MAX_BYTES = 50_000_000
MICROSECONDS_A_DAY = 86_400e6


def export(job: Job) -> bytes:
    """The columns that the job reads, as the content of a Parquet file that reads back the same.

    Dropped rows stay in, so that row numbers hold. A column that is read in two roles is stored in both,
    because labels do not give back their numbers, nor numbers their labels.
    """
    request = job.request()
    data = read(job.table, request)
    keys = _in_table_order(request, job.table)
    schema = pa.schema(_field(key, request, data.columns[key]) for key in keys)
    out = io.BytesIO()
    with pyarrow.parquet.ParquetWriter(out, schema, compression="zstd") as writer:
        for part in data.parts:
            values = part.load()
            columns = [_as_arrow(values[key], data.columns[key]) for key in keys]
            writer.write_table(pa.Table.from_arrays(columns, schema=schema))
            if out.tell() > MAX_BYTES:
                raise ReportgenError(
                    f"The data are larger than the {MAX_BYTES // 1_000_000} MB that a report can carry. "
                    "Leave out --embed-data, and archive the file beside the report."
                )
    return out.getvalue()


def _in_table_order(request: Request, table: Table) -> list[str]:
    """The columns as the table has them, so that a formula's dot lists them alike. Second roles come last."""
    places: dict[str | None, int] = {name: place for place, name in enumerate(table.names)}
    first_roles = [key for key in request.wanted if key == request.name(key)]
    second_roles = [key for key in request.wanted if key != request.name(key)]
    first_roles.sort(key=lambda name: places.get(table.find(name), len(places)))
    return first_roles + second_roles


def _field(key: str, request: Request, column: Column) -> pa.Field:
    name, role = request.wanted[key]
    if key == name:
        metadata = FieldMetadata(column.level_codes, column.identifies_people)
    else:
        metadata = FieldMetadata(column.level_codes, column.identifies_people, copy_of=name, role=role.name)
        name = f"{name} (as {role.name.lower()})"
    return pa.field(name, _arrow_type(column), metadata=metadata.encoded())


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
