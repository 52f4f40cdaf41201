"""The audited columns as a Parquet file, for a report that is to carry its data."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.parquet

from reportgen.errors import ReportgenError
from reportgen.inputs.job import Job, read
from reportgen.inputs.tables.base import Column, Labels, Values
from reportgen.inputs.tables.field_metadata import FieldMetadata

MAX_BYTES = 50_000_000
MICROSECONDS_A_DAY = 86_400e6


def export(job: Job) -> bytes:
    """The columns that the job reads, as the content of a Parquet file that reads back the same.

    Dropped rows stay in, so that row numbers hold. A column that is read in two roles is stored once.
    """
    request = job.request()
    data = read(job.table, request)
    names = [key for key in request.wanted if key == request.name(key)]
    schema = pa.schema(
        _field(name, data.columns[name], data.columns[request.label_key(name)]) for name in names
    )
    out = io.BytesIO()
    with pyarrow.parquet.ParquetWriter(out, schema, compression="zstd") as writer:
        for part in data.parts:
            values = part.load()
            columns = [_as_arrow(values[name], data.columns[name]) for name in names]
            writer.write_table(pa.Table.from_arrays(columns, schema=schema))
            if out.tell() > MAX_BYTES:
                raise ReportgenError(
                    f"The data are larger than the {MAX_BYTES // 1_000_000} MB that a report can carry. "
                    "Leave out --embed-data, and archive the file beside the report."
                )
    return out.getvalue()


def _field(name: str, column: Column, as_labels: Column) -> pa.Field:
    """`as_labels` is the same column in the role of a category, if it has that role too."""
    metadata = FieldMetadata(as_labels.level_codes, as_labels.identifies_people)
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
