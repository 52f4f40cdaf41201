"""The audited columns as a Parquet file, for a report that is to carry its data."""

import io
from typing import Any

import numpy as np

from reportgen.errors import ReportgenError
from reportgen.inputs.job import Job, read
from reportgen.inputs.tables.base import Column, Labels, Values

MAX_BYTES = 50_000_000
MICROSECONDS_A_DAY = 86_400e6


def export(job: Job) -> bytes:
    """Dropped rows stay in, so that row numbers hold. Parquet keeps types and the order of levels."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    request, out, writer = job.request(), io.BytesIO(), None
    data = read(job.table, request)
    names = [key for key in request.wanted if key == request.name(key)]
    for part in data.parts:
        values = part.load()
        table = pa.table({name: _as_arrow(values[name], data.columns[name]) for name in names})
        writer = writer or pq.ParquetWriter(out, table.schema, compression="zstd")
        writer.write_table(table)
        if out.tell() > MAX_BYTES:
            writer.close()
            raise ReportgenError(
                f"The data are larger than the {MAX_BYTES // 1_000_000} MB that a report can carry. "
                "Leave out --embed-data, and archive the file beside the report."
            )
    if writer:
        writer.close()
    return out.getvalue()


def _as_arrow(values: Values, column: Column) -> Any:
    import pyarrow as pa

    if isinstance(values, Labels):
        texts = pa.array(values.levels, pa.string()).take(pa.array(values.codes, mask=values.codes < 0))
        if column.level_order is None:
            return texts
        import pyarrow.compute as pc

        order = pa.array(column.level_order, pa.string())
        return pa.DictionaryArray.from_arrays(pc.index_in(texts, order), order, ordered=True)
    missing = np.isnan(values)
    if column.kind == "date":
        ticks = np.rint(np.nan_to_num(values) * MICROSECONDS_A_DAY).astype(np.int64)
        return pa.array(ticks, pa.timestamp("us"), mask=missing)
    kind = bool if column.kind == "boolean" else np.float32 if column.single_precision else np.float64
    return pa.array(values.astype(kind), mask=missing)
