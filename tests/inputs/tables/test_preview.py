"""The kinds of all columns, from a table's first rows."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from reportgen.adapters.table import ModelTable
from reportgen.inputs.tables import limits, open_table
from reportgen.inputs.tables.base import Preview
from reportgen.inputs.tables.frames import DictSource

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
    assert preview["year"] == Preview("whole", 3, 3, row_index=False, in_order=True, holds_years=True)


@pytest.mark.parametrize("content", ["x,y\n", "x,y\n1,2\n3,4\n5,6,7\n8,9\n", "x,x\n1,2\n"])
def test_it_never_raises(content, saved):
    assert {each.kind for each in open_table(saved(content)).preview().values()} == {"unusable"}


@pytest.mark.parametrize(
    ("column", "in_order"),
    [
        ([1, 1, None, 2.5], True),
        ([9, 4, 4, -1], True),
        ([1, 3, 2, 4], False),
        (["9", "10", "NA", "1,100.5"], True),
        (["01/31/2024", "02/01/2024", "03/01/2024"], True),
        (["2024Q1", "2023Q4", "2024Q2"], False),
        (["Jan", "Feb", "Apr"], True),
        ([False, False, True], True),
        (["b", "b", "a", None, "a"], True),
        (["a", "b", "a"], False),
    ],
)
def test_whether_a_column_is_in_order(column, in_order):
    assert open_table({"x": column}).preview()["x"].in_order is in_order


@pytest.mark.parametrize("form", ["csv", "parquet", "feather", "xlsx", "frame", "dask", "fitted"])
def test_skipped_columns_are_absent(form, tmp_path):
    if form == "fitted":
        table = ModelTable(len(FRAME), frame=FRAME)
    elif form in ("frame", "dask"):
        table = open_table(FRAME if form == "frame" else dd.from_pandas(FRAME, npartitions=2))
    else:
        options = {} if form == "feather" else {"index": False}
        getattr(FRAME, f"to_{form.replace('xlsx', 'excel')}")(tmp_path / f"d.{form}", **options)
        table = open_table(tmp_path / f"d.{form}")
    kept = {name: each for name, each in EXPECTED.items() if name not in ("index", "price")}
    assert table.preview(skip=["index", "Price ", "no such column"]) == kept
    assert table.preview(skip=table.names) == {}


def test_skipped_columns_of_a_stata_file(tmp_path):
    FRAME[["store", "price"]].to_stata(tmp_path / "d.dta", write_index=False)
    assert open_table(tmp_path / "d.dta").preview(skip=["store"]) == {"price": EXPECTED["price"]}


def test_skipped_columns_are_not_read(monkeypatch):
    fetched = []
    monkeypatch.setattr(DictSource, "column", lambda source, position: fetched.append(position) or [1, 2])
    table = open_table({"a": [1, 2], "b": [1, 2]})
    table.preview(skip=["a", "b"])
    assert fetched == []
    table.preview(skip=["a"])
    assert fetched == [1]


def test_later_rows_of_a_text_file_do_not_count(saved):
    rows = "".join(f"{number},S{number % 40}\n" for number in range(5_000))
    assert open_table(saved(f"x,unit\n{rows}late,other\n")).preview() == {
        "x": Preview("whole", 5_000, 5_000, row_index=False, in_order=True),
        "unit": Preview("text", 5_000, 40, row_index=False, in_order=False),
    }


@pytest.mark.parametrize(
    ("column", "holds_names"),
    [
        (["Oslo", "Lima", "Pune", "Cork"], True),
        (["Cork", "Lima", "Oslo", "Pune"], False),
        (["wk 9", "wk 10", "wk 11", "wk 12"], False),
        (["Oslo", "Lima", "Oslo", "Lima"], False),
    ],
)
def test_whether_a_column_names_the_rows(column, holds_names):
    assert open_table({"x": column}).preview()["x"].holds_names is holds_names
