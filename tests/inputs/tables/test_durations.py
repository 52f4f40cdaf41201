"""Durations and times of day are numbers in every format, and do not wrap at 24 hours."""

from datetime import date, time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow
from odf.text import P

from reportgen.errors import ReportgenError
from reportgen.inputs.tables import open_table
from reportgen.inputs.tables.base import Role

DAYS = [0.25, 1.0, 1.5, 0.0, 70.75]
DELTAS = [timedelta(days) for days in DAYS]


@pytest.mark.parametrize(
    ("writer", "suffix", "display", "unit"),
    [
        *(("sav", "sav", display, "seconds") for display in ("TIME8", "TIME11.2", "DTIME11", "MTIME8")),
        *(("xport", "xpt", display, "seconds") for display in ("TIME8.", "HHMM5.", "E8601TM8.")),
        ("dta", "dta", "%tcHH:MM:SS", "milliseconds"),
    ],
)
def test_statistical_files_keep_their_own_unit(writer, suffix, display, unit, read, tmp_path):
    frame = pd.DataFrame({"stay": [3600.0, 90_000_000.0, -60.0, None], "day": [date(1970, 1, 3)] * 4})
    getattr(pyreadstat, f"write_{writer}")(frame, tmp_path / f"d.{suffix}", variable_format={"stay": display})
    got = read(tmp_path / f"d.{suffix}")
    assert got.values == {"stay": [3600, 90_000_000, -60, None], "day": [2] * 4}
    assert f"'stay' were counted in {unit}" in got.notes


@pytest.mark.parametrize("display", ["[h]:mm:ss", "h:mm", "mm:ss", "d h:mm"])
def test_excel(display, read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["stay"])
    for row, days in enumerate(DAYS, 2):
        book.active.cell(row, 1, days).number_format = display
    book.save(tmp_path / "d.xlsx")
    got = read(tmp_path / "d.xlsx")
    assert got["stay"] == DAYS
    assert "'stay' were counted in days" in got.notes


def test_opendocument(read, tmp_path):
    sheet, header = Table(name="Stays"), TableCell(valuetype="string")
    header.addElement(P(text="stay"))
    stays = [TableCell(valuetype="time", timevalue=f"PT{24 * days:02.0f}H00M00S") for days in DAYS]
    for cell in (header, *stays):
        row = TableRow()
        row.addElement(cell)
        sheet.addElement(row)
    document = OpenDocumentSpreadsheet()
    document.spreadsheet.addElement(sheet)
    document.save(tmp_path / "d.ods")
    assert read(tmp_path / "d.ods")["stay"] == DAYS


@pytest.mark.parametrize(
    "column",
    [
        DELTAS,
        pd.Series(DELTAS),
        pd.Series(DELTAS).tolist(),
        list(np.array(DELTAS, "timedelta64[ns]")),
        pa.array(DELTAS),
        pl.Series(DELTAS),
        ["6:00:00", "24:00:00", "36:00:00", "00:00:00", "1698:00:00"],
        ["6:00", "24:00", "36:00", "0:00", "1698:00"],
        ["PT6H", "P1DT0S", "PT2160M", "PT0S", "P70DT18H"],
    ],
)
def test_frames_and_text(column, read):
    got = read({"stay": column})
    assert (got["stay"], got.kinds["stay"]) == (DAYS, "number")
    assert "'stay' were counted in days" in got.notes
    table = open_table({"stay": column})
    assert (table.choose_inputs([]).inputs, table.preview()["stay"].kind) == (("stay",), "number")


@pytest.mark.parametrize("role", [Role.EITHER, Role.NUMBER, Role.TIME])
@pytest.mark.parametrize(
    "column",
    [
        [time(0), time(18), None],
        pa.array([time(0), time(18), None], pa.time32("s")),
        pl.Series([time(0), time(18), None]),
        ["12:00 AM", "6:00 pm", "NA"],
    ],
)
def test_times_of_day(column, role, read):
    assert read({"t": column}, {"t": role})["t"] == [0, 0.75, None]


@given(st.lists(st.timedeltas(timedelta(-400), timedelta(400)), min_size=1, max_size=5))
def test_what_python_and_pandas_print_comes_back(read, deltas):
    days = [delta / timedelta(1) for delta in deltas]
    for printed in (map(str, deltas), pd.Series(deltas).astype(str)):
        assert read({"x": list(printed)})["x"] == pytest.approx(days, abs=1e-12)


@pytest.mark.parametrize(
    ("cells", "role"),
    [
        (["1:10", "1:20", "1:40"], Role.EITHER),
        (["30 days", "60 days", "never"], Role.EITHER),
        (["08:00", "12:00"], Role.CATEGORY),
    ],
)
def test_what_stays_a_category(cells, role, read):
    assert read({"x": cells}, {"x": role})["x"] == cells


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["59:30", "1:02:10"], "'59:30' in row 1 beside '1:02:10' in row 2"),
        ([f"0:4{k}:00" for k in range(6)] + ["DNF"], "'DNF' in row 7"),
    ],
)
def test_what_is_refused(cells, message, read):
    with pytest.raises(ReportgenError, match=message):
        read({"x": cells})
