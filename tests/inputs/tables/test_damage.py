"""A file that is cut short, corrupted or locked is refused, and never read in part."""

import os
import struct
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

from reportgen.errors import ReportgenError
from reportgen.inputs.tables import open_table

FRAME = pd.DataFrame({"x": np.arange(60) / 4 + 1, "y": np.arange(60) % 3, "g": ["ab", "c"] * 30})
LABELS = {"y": {0: "none", 1: "some", 2: "many"}}


def write_stream(path):
    table = pa.table(FRAME)
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=20)


WRITERS = {
    "5.xpt": lambda path: pyreadstat.write_xport(FRAME, path, file_format_version=5),
    "8.xpt": lambda path: pyreadstat.write_xport(FRAME, path, file_format_version=8),
    "114.dta": lambda path: FRAME.to_stata(path, version=114, value_labels=LABELS),
    "big-endian.dta": lambda path: FRAME.to_stata(path, version=114, value_labels=LABELS, byteorder=">"),
    "118.dta": lambda path: FRAME.to_stata(path, version=118, value_labels=LABELS),
    "d.arrows": write_stream,
    "d.feather": FRAME.to_feather,
    "d.parquet": FRAME.to_parquet,
    "d.csv.gz": FRAME.to_csv,
    "d.xlsx": FRAME.to_excel,
    "d.sav": lambda path: pyreadstat.write_sav(FRAME, path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_that_is_cut_short(name, read, tmp_path):
    path = tmp_path / name
    WRITERS[name](str(path))
    assert read(path)["x"] == FRAME.x.tolist()
    size = path.stat().st_size
    for lost in (8, 30, 80, 320):
        os.truncate(path, max(size - lost, size // 2))
        with pytest.raises(ReportgenError, match="cut short"):
            read(path)


def test_a_transport_file_that_is_cut_between_two_rows(read, tmp_path):
    path = tmp_path / "d.xpt"
    pyreadstat.write_xport(FRAME[["x"]], path, file_format_version=8)
    os.truncate(path, path.stat().st_size - 80)
    with pytest.raises(ReportgenError, match="50 of its 60 rows"):
        read(path)


def test_a_transport_file_of_two_data_sets(read, tmp_path):
    path = tmp_path / "d.xpt"
    WRITERS["5.xpt"](path)
    content = path.read_bytes()
    path.write_bytes(content + content[3 * 80 :])  # All but the library's own header.
    with pytest.raises(ReportgenError, match="several data sets"):
        read(path)


def test_value_labels_of_no_variable_do_not_crash_python(tmp_path):
    path = tmp_path / "d.sav"
    pyreadstat.write_sav(FRAME, path, variable_value_labels=LABELS)
    for_second_variable = struct.pack("<3i", 4, 1, 2)
    assert for_second_variable in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(for_second_variable, struct.pack("<3i", 4, 1, 999)))
    with pytest.raises(ReportgenError, match="damaged"):
        open_table(path)


@pytest.mark.parametrize("left", [0, 100_000])
def test_a_text_that_shrinks_while_it_is_read(left, read, saved):
    path = saved("x,y\n" + "1.5,2\n" * 50_000)
    table = open_table(path)
    os.truncate(path, left)
    with pytest.raises(ReportgenError, match="became shorter"):
        read(table)


def test_a_workbook_with_a_password():
    with pytest.raises(ReportgenError, match="protected by a password"):
        open_table(Path(__file__).parent / "samples" / "password.xlsx")


def test_an_opendocument_sheet_with_a_password(tmp_path):
    manifest = (
        '<manifest:manifest><manifest:file-entry manifest:full-path="content.xml">'
        "<manifest:encryption-data></manifest:encryption-data></manifest:file-entry></manifest:manifest>"
    )
    with zipfile.ZipFile(tmp_path / "d.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", manifest)
        archive.writestr("content.xml", np.random.default_rng(0).bytes(500))
    with pytest.raises(ReportgenError, match="protected by a password"):
        open_table(tmp_path / "d.ods")
