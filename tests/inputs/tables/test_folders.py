"""A folder gives all of its table's rows, and no others."""

import gzip

import pandas as pd
import pytest

from reportgen.errors import ReportgenError
from reportgen.inputs.tables import open_table


def parquet(*values):
    return pd.DataFrame({"x": values}).to_parquet()


@pytest.fixture
def folder(tmp_path):
    def folder(files):
        for name, content in files.items():
            path = tmp_path / "table" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return tmp_path / "table"

    return folder


def test_hive_partitions_are_columns(read, tmp_path):
    frame = pd.DataFrame({"x": [1.5, 2.5, 3.5], "year": [9, 10, 10], "g": ["a/b", "a/b", "c"]})
    frame.to_parquet(tmp_path, partition_cols=["year", "g"], index=False)
    assert read(tmp_path).values == frame.to_dict("list")


def test_a_file_that_lacks_a_column_is_named(read, saved, tmp_path):
    saved("x,y\n1,2\n", "a.csv")
    saved("x,z\n1,2\n", "b.csv")
    with pytest.raises(ReportgenError, match=r"b\.csv has no column 'y'"):
        read(tmp_path)


def test_plain_sub_folders_and_partitions_at_any_depth(read, folder):
    files = {"a.parquet": parquet(1), "later/b.parquet": parquet(5), "later/_k=v/deep/c.parquet": parquet(2)}
    got = read(folder(files | {"_temporary/d.parquet": parquet(9)}))
    assert got.values == {"x": [1, 2, 5], "_k": [None, "v", None]}


def test_parquet_parts_that_are_empty_or_have_no_extension(read, folder):
    empty = {"0.parquet": b"", "00.parquet": pd.DataFrame().to_parquet(), "000002_0": parquet()}
    others = {"README": b"About", "000001_0.bak": parquet(9)}
    got = read(folder(empty | others | {"000001_0": parquet(1), "000003_0.c000": parquet(5)}))
    assert got["x"] == [1, 5]
    assert "2 files in the folder are neither Parquet nor CSV" in got.notes


def test_text_parts_that_are_empty_or_have_no_extension(read, folder):
    empty = {"0.csv": b"\n", "00.csv.gz": gzip.compress(b""), "part-0.csv": b"x,y\n", "part-9": b""}
    parts = {"1.part": b"x,y\n1,2\n", "part-00001": b"x,y\n5,1\n", "part-2.gz": gzip.compress(b"y,x\n7,2\n")}
    assert read(folder(empty | parts | {"LICENSE": b"Free", "notes-2.txt": b"Hello"}))["x"] == [1, 5, 2]


def test_only_empty_parts(folder):
    with pytest.raises(ReportgenError, match="is empty"):
        open_table(folder({"a.csv": b"\n", "b.csv": b""}))


@pytest.mark.parametrize("given", [".", "data", "data/k=1", ".."])
@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/00000000000000000000.json", "Delta Lake"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
    ],
)
def test_tables_with_superseded_files_are_refused(log, kind, given, folder):
    with pytest.raises(ReportgenError, match=kind):
        open_table(folder({log: b"{}", "data/k=1/a.parquet": parquet(1)}) / given)


def test_links_neither_repeat_rows_nor_hide_them(read, folder, tmp_path):
    table = folder({"2024/a.parquet": parquet(1)})
    (table / "latest").symlink_to(table / "2024")
    (table / "2024" / "loop").symlink_to(table)
    assert read(table)["x"] == [1]
    (table / "elsewhere").symlink_to(tmp_path)
    with pytest.raises(ReportgenError, match="a link, elsewhere"):
        open_table(table)


@pytest.mark.parametrize(
    ("first", "second", "order"), [(["c"], ["a", "b"], None), (["a"], ["c", "a", "b"], ("c", "a", "b"))]
)
def test_no_file_orders_the_levels_by_coming_first(first, second, order, read, folder):
    a, b = (pd.DataFrame({"g": pd.Categorical(labels, labels)}).to_parquet() for labels in (first, second))
    assert read(folder({"1.parquet": a, "2.parquet": b})).data.columns["g"].level_order == order
    assert read(folder({"1.parquet": b, "2.parquet": a})).data.columns["g"].level_order == order
