"""Tables of many parts, with decisions that rest on every row."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from reportgen.errors import ReportgenError
from reportgen.inputs.tables import open_table
from reportgen.inputs.tables.base import Role
from reportgen.inputs.tables.dask_frames import DaskPart
from reportgen.inputs.tables.source import Spilled

pytestmark = pytest.mark.usefixtures("small_parts")

ROWS = 2000
COLUMNS = {
    "x": [k % 97 + 0.5 for k in range(ROWS)],
    "g": ["early" if k < 1500 else 'late,\n"so"' for k in range(ROWS)],
}


def with_late_cell(cell, usual="7", separator=";"):
    cells = [usual] * 1800 + [cell] + [usual] * 199
    return f"x{separator}k\n" + "".join(f"{each}{separator}{k}\n" for k, each in enumerate(cells))


@pytest.mark.parametrize("names", [["x"], ["x", "g"]])
def test_text_spills_and_its_parts_pickle(names, read, saved):
    got = read(saved(pd.DataFrame(COLUMNS).to_csv(index=False)), dict.fromkeys(names, Role.EITHER))
    assert got.values == {name: COLUMNS[name] for name in names}
    assert any(isinstance(getattr(part, "raw", part), Spilled) for part in got.data.parts)
    copies = [pickle.loads(pickle.dumps(part)).load()["x"] for part in got.data.parts]
    assert all(map(len, copies))
    assert np.concatenate(copies).tolist() == COLUMNS["x"]


@pytest.mark.parametrize(
    ("usual", "cell", "first", "late"),
    [
        ("1.250", "0,5", 1250, 0.5),
        ("1.250", "0.5", 1.25, 0.5),
        ("0,5", "1.250", 0.5, 1250),
        ("0.5", "1,250", 0.5, 1250),
        ("7", "2,5", 7, 2.5),
        ("7", "Missing ", 7, None),
    ],
)
def test_a_late_cell_counts_like_an_early_one(usual, cell, first, late, read, saved):
    values = read(saved(with_late_cell(cell, usual)))["x"]
    assert (values[0], values[1800], len(values)) == (first, late, ROWS)


@pytest.mark.parametrize(("usual", "cell"), [("7", "oops"), ("7", "1.250"), ("0.5", "2,5"), ("0,5", "2.5")])
def test_a_late_fault_is_named_with_its_row(usual, cell, read, saved):
    with pytest.raises(ReportgenError, match=f"'{cell}' in row 1801"):
        read(saved(with_late_cell(cell, usual)))


def test_a_column_that_starts_empty_is_an_input(saved):
    assert "x" in open_table(saved(with_late_cell("5", usual=""))).choose_inputs([]).inputs


def test_inch_marks_open_no_quote(read, saved):
    assert read(saved(with_late_cell("a", usual='5" pipe')))["k"] == list(range(ROWS))


@pytest.mark.parametrize("group_rows", [50, 300, ROWS])
def test_parquet_stays_in_bounded_parts(group_rows, read, tmp_path):
    pd.DataFrame(COLUMNS).to_parquet(tmp_path / "data.parquet", row_group_size=group_rows)
    got = read(tmp_path / "data.parquet")
    assert got.values == COLUMNS
    assert all(0 < len(pickle.loads(pickle.dumps(part)).load()["x"]) <= 512 for part in got.data.parts)
    if group_rows < ROWS:
        assert max(len(pickle.dumps(part)) for part in got.data.parts) < 1500


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_folder_is_read_in_natural_order(form, read, tmp_path):
    for number in range(20):
        piece = pd.DataFrame(COLUMNS)[100 * number : 100 * number + 100]
        piece = piece[["g", "x"]] if number == 3 else piece
        getattr(piece, f"to_{form}")(tmp_path / f"part-{number}.{form}", index=False)
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / f".part-0.{form}").write_text("hidden")
    assert read(tmp_path).values == COLUMNS


def test_dask_partitions_share_one_decision(read):
    frame = pd.DataFrame(
        {"k": range(8), "x": ["1.250"] * 7 + ["0,5"], "g": pd.Categorical(list("babababa"), ["b", "a"])}
    )
    partitioned = dd.from_pandas(frame, npartitions=4)
    table = open_table(partitioned[partitioned.k >= 2])
    got = read(table)
    assert got.values == {"k": [2, 3, 4, 5, 6, 7], "x": [1250] * 5 + [0.5], "g": list("bababa")}
    assert got.data.columns["g"].level_order == ("b", "a")
    assert [type(part) for part in got.data.parts] == [DaskPart] * 4
    assert pickle.loads(pickle.dumps(got.data.parts[3])).delayed.compute()["x"].tolist() == [1250, 0.5]
    assert table.choose_inputs(["k"]).inputs == ("x", "g")


@pytest.mark.parametrize("partitions", [1, 2, 3, 6])
@pytest.mark.parametrize("labels", [["yes"] * 3 + ["no", "maybe", "yes"], ["2"] * 3 + ["10", "2", "7"]])
def test_the_order_of_levels_does_not_depend_on_partitions(labels, partitions, read):
    frame = dd.from_pandas(pd.DataFrame({"g": labels}), npartitions=partitions).astype("category")
    got = read(frame)
    assert (got["g"], got.data.columns["g"].level_order) == (labels, None)


def test_a_chosen_order_survives_dask_reading_parquet(read, tmp_path):
    frame = pd.DataFrame({"g": pd.Categorical(["high", "high", "low", "mid"], ["low", "mid", "high"])})
    dd.from_pandas(frame, npartitions=2).to_parquet(tmp_path)
    assert read(dd.read_parquet(tmp_path)).data.columns["g"].level_order == ("low", "mid", "high")


def test_dask_text_that_arrow_stores(read):
    frame = pd.DataFrame({"g": pd.array(["a", "b"], pd.ArrowDtype(pa.string()))})
    assert read(dd.from_pandas(frame, npartitions=2))["g"] == ["a", "b"]


@pytest.mark.parametrize("kind", ["csv", "parquet", "dask"])
@pytest.mark.parametrize("has_totals", [True, False])
def test_totals_are_left_out_of_data_that_do_not_stay_in_memory(kind, has_totals, read, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(3, 2, (ROWS, 3)).round(3), columns=list("abc"))
    frame.loc[ROWS] = frame.sum() if has_totals else [900.0, 700.0, 800.0]
    frame.to_csv(tmp_path / "data.csv", index=False)
    frame.to_parquet(tmp_path / "data.parquet", row_group_size=250)
    got = read(dd.from_pandas(frame, npartitions=7) if kind == "dask" else tmp_path / f"data.{kind}")
    assert got["a"] == frame.a.tolist()[: ROWS if has_totals else None]
    assert ("A row of totals" in got.notes) == has_totals


def test_the_search_for_totals_is_not_stopped_by_an_unused_column_of_a_dask_frame(read):
    frame = dd.from_pandas(pd.DataFrame({"a": [1, 2, 4, 3, 10], "b": [5, 1, 1, 2, 9], "code": "n/a"}), 2)
    frame["broken"] = frame.code.map(int, meta=("code", int))
    assert read(frame, dict.fromkeys("ab", Role.NUMBER))["a"] == [1, 2, 4, 3]
