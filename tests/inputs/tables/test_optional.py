"""Columns that the user did not name: they stop nothing, and change nothing."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyreadstat
import pytest

from reportgen.adapters.table import ModelTable
from reportgen.errors import ReportgenError
from reportgen.inputs.binomial_counts import BinomialCounts, TableWithTrials
from reportgen.inputs.formula.expressions import Expression
from reportgen.inputs.tables import open_table
from reportgen.inputs.tables.arrow import RowGroups
from reportgen.inputs.tables.base import Role

ROWS = 600
FRAME = pd.DataFrame(
    {
        "faulty": [*map(str, range(ROWS - 1)), "soon"],
        "y": np.arange(ROWS) % 7 + 0.5,
        "day": ["13/01/2024", "02/03/2024", "n/a"] * (ROWS // 3),
        "unit": ["Oslo", "Lima"] * (ROWS // 2),
    }
)
WANTED = {"faulty": Role.TIME, "y": Role.NUMBER, "day": Role.TIME, "unit": Role.KEY, "absent": Role.KEY}
OPTIONAL = ("faulty", "day", "unit", "absent")


def assert_only_the_faulty_are_absent(read, table):
    found = read(table, WANTED, OPTIONAL)
    assert found.kinds == {"y": "number", "day": "date", "unit": "number"}
    assert all(part.load().keys() == found.kinds.keys() for part in found.data.parts)
    assert found["y"] == FRAME["y"].tolist()
    assert found["day"] == [19735, 19784, None] * (ROWS // 3)
    assert found["unit"] == read({"unit": FRAME["unit"]}, {"unit": Role.KEY})["unit"]
    assert found.notes == read(table, {"y": Role.NUMBER}).notes
    with pytest.raises(ReportgenError, match="'soon' in row 600"):
        read(table, WANTED, OPTIONAL[1:])
    return found


@pytest.mark.parametrize("form", ["csv", "parquet", "feather", "xlsx", "dta"])
def test_files(form, read, tmp_path, small_parts):
    path = tmp_path / f"d.{form}"
    getattr(FRAME, "to_" + {"xlsx": "excel", "dta": "stata"}.get(form, form))(path)
    assert_only_the_faulty_are_absent(read, open_table(path))


def test_parquet_that_is_read_again_in_each_pass(read, tmp_path, small_parts):
    FRAME.to_parquet(tmp_path / "d.parquet", row_group_size=100)
    found = assert_only_the_faulty_are_absent(read, open_table(tmp_path / "d.parquet"))
    assert isinstance(found.data.parts[0].raw, RowGroups)


def test_frames_and_fitted_objects(read):
    assert_only_the_faulty_are_absent(read, open_table(FRAME))
    assert_only_the_faulty_are_absent(read, open_table(dd.from_pandas(FRAME, npartitions=3)))
    assert_only_the_faulty_are_absent(read, ModelTable(ROWS, frame=FRAME))


def test_a_table_with_trials(read):
    count = Expression("column", text="y")
    table = TableWithTrials(open_table(FRAME), BinomialCounts.of(count, count))
    assert_only_the_faulty_are_absent(read, table)
    assert list(table.preview(skip=["y", "day"])) == ["faulty", "unit"]


def test_lists_and_shared_names_are_absent(read, saved):
    wanted = {"y": Role.NUMBER, "x": Role.EITHER}
    assert read({"y": [1, 2], "x": [[1], [2]]}, wanted, ["x"]).values == {"y": [1, 2]}
    assert read(saved("y,x,x\n1,2,3\n2,5,6\n"), wanted, ["x"]).values == {"y": [1, 2]}


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_column_that_one_file_of_a_folder_lacks(form, read, tmp_path, small_parts):
    whole = pd.DataFrame({"y": np.arange(ROWS), "t": 1, "unit": 7, "site": 3})
    for name, frame in (("a", whole), ("b", whole[["site", "y"]])):
        options = {"row_group_size": 100} if form == "parquet" else {}
        getattr(frame, f"to_{form}")(tmp_path / f"{name}.{form}", index=False, **options)
    wanted = {"y": Role.NUMBER, "t": Role.TIME, "unit": Role.KEY, "site": Role.KEY}
    assert read(tmp_path, wanted, ["t", "unit", "site"]).values == {
        "y": [*range(ROWS)] * 2,
        "unit": [7] * ROWS + [None] * ROWS,
        "site": [3] * ROWS * 2,
    }


def test_it_has_no_say_in_the_decimal_mark(read, saved):
    wanted = dict.fromkeys("abc", Role.NUMBER)
    path = saved("a;b;c\n1.250;0,5;0.5\n2.500;1,5;1.5\n3.750;4,5;7.5\n")
    with pytest.raises(ReportgenError, match="nothing tells"):
        read(path, {"a": Role.NUMBER, "b": Role.NUMBER}, ["b"])
    found = read(path, wanted, ["c"])
    assert found.values == {"a": [1250, 2500, 3750], "b": [0.5, 1.5, 4.5], "c": [0.5, 1.5, 7.5]}
    assert found.notes == read(path, {"a": Role.NUMBER, "b": Role.NUMBER}).notes


def test_it_starts_no_search_for_totals(read):
    columns = {"y": [3, 1, 4, 1, 5, 9, 2], **{name: [5, 3, 8, 6, 7, 4, 33] for name in "abcd"}}
    wanted = dict.fromkeys(columns, Role.NUMBER)
    assert len(read(columns, wanted)["y"]) == 6
    assert read(columns, wanted, list("abcd"))["y"] == read(columns, {"y": Role.NUMBER})["y"] == columns["y"]


@pytest.mark.parametrize("role", list(Role))
def test_a_second_role_does_not_change_the_first(role, read, saved):
    path = saved("year,y\n2020,1\nNA,2\n2022,7\n2023,4\n")
    alone, found = (
        read(path, {"year": Role.NUMBER}),
        read(path, {"year": Role.NUMBER, "year ": role}, ["year "]),
    )
    assert (found["year"], found.notes) == (alone["year"], alone.notes)
    assert len(set(found["year "])) == 4


def test_a_column_that_the_library_cannot_decode(read, tmp_path):
    path = tmp_path / "d.dta"
    frame = pd.DataFrame({"y": [1.5, 2, 7], "unit": [4, 4, 9], "day": [1, 2, 9e8]})
    pyreadstat.write_dta(frame, path, variable_format={"day": "%td"})
    wanted = {"y": Role.NUMBER, "unit": Role.KEY, "day": Role.TIME}
    assert read(path, wanted, ["unit", "day"]).values == {"y": [1.5, 2, 7], "unit": [4, 4, 9]}
    with pytest.raises(ReportgenError, match="cannot be read as"):
        read(path, wanted, ["unit"])
