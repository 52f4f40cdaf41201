"""The kinds of all columns, from a table's first rows."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from reportgen.inputs.tables import limits, open_table
from reportgen.inputs.tables.base import Preview

FRAME = pd.DataFrame(
    {
        "index": range(6),
        "store": [7, 7, 9, 9, None, 12],
        "price": [1.5, 2, 2, 3, 4, 5],
        "open": [True, False] * 3,
        "day": pd.to_datetime(["2024-01-05", "2024-01-06", None] * 2),
        "quarter": ["2024Q1", "2024Q2", "2024-03"] * 2,
        "month": ["Jan", "Feb", "n/a"] * 2,
        "region": ["NA", "EU", None] * 2,
        "mixed": ["1", "2", "see note"] * 2,
        "empty": [np.nan] * 6,
    }
)
EXPECTED = {
    "index": Preview("whole", 6, 6, row_index=True, in_order=True),
    "store": Preview("whole", 5, 3, row_index=False, in_order=True),
    "price": Preview("number", 6, 5, row_index=False, in_order=True),
    "open": Preview("boolean", 6, 2, row_index=False, in_order=False),
    "day": Preview("date", 4, 2, row_index=False, in_order=False),
    "quarter": Preview("period", 6, 3, row_index=False, in_order=False),
    "month": Preview("month_name", 4, 2, row_index=False, in_order=False),
    "region": Preview("text", 4, 2, row_index=False, in_order=False),
    "mixed": Preview("text", 6, 3, row_index=False, in_order=False),
    "empty": Preview("unusable", 0, 0, row_index=False, in_order=False),
}


@pytest.mark.parametrize("head_bytes", [limits.HEAD_BYTES, 160])
@pytest.mark.parametrize("form", ["csv", "parquet", "xlsx"])
def test_every_format_and_batch_size_gives_the_same_preview(form, head_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "HEAD_BYTES", head_bytes)
    getattr(FRAME, f"to_{form.replace('xlsx', 'excel')}")(tmp_path / f"d.{form}", index=False)
    assert open_table(tmp_path / f"d.{form}").preview() == EXPECTED


def test_frames():
    assert open_table(FRAME).preview() == EXPECTED
    assert open_table(dd.from_pandas(FRAME, npartitions=3)).preview() == EXPECTED


def test_only_the_first_rows_count():
    assert open_table({"x": [*range(6_000), 0.5]}).preview() == {
        "x": Preview("whole", 5_000, 5_000, False, True)
    }


def test_a_row_of_totals_is_no_part_of_it(saved):
    preview = open_table(saved("year,sales,staff\n2020,10,3\n2021,20,4\n2022,35,9\nTotal,65,16\n")).preview()
    assert preview["year"] == Preview("whole", 3, 3, row_index=False, in_order=True)


@pytest.mark.parametrize("content", ["x,y\n", "x,y\n1,2\n3,4\n5,6,7\n8,9\n", "x,x\n1,2\n"])
def test_it_never_raises(content, saved):
    assert {each.kind for each in open_table(saved(content)).preview().values()} == {"unusable"}
