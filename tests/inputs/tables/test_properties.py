"""Whatever arrives, a reader ends in a result or a ReportgenError."""

import csv
import io
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from reportgen.errors import ReportgenError
from reportgen.inputs.tables import open_table, table_from_bytes
from reportgen.inputs.tables.base import Reading, Role

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=120)

PIECES = [
    *',;\t|"\n\r .-+%$()eé\0\ufeff',
    *("\n", "\n", ",", ",", "1", "250", "0", "NA", "Total", "x", "y", "TRUE", "inf", "sep=", "1e999", "７"),
    *("2024-01-05", "03/04/2024", "Jan", "Q1", "W53", " 12:30", ":", " days", "PT", "H", "/", "'"),
]
texts = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)
cells = st.one_of(
    st.lists(st.sampled_from(PIECES), max_size=4).map("".join),
    *(
        st.text(max_size=5),
        st.floats(),
        st.integers(),
        st.booleans(),
        st.none(),
        st.datetimes(),
        st.decimals(),
    ),
)
readings = st.builds(Reading, decimal=st.sampled_from([None, ".", ","]))


def assert_whole(table, role, read):
    assert table.preview().keys() == set(table.names)
    table.choose_inputs([])
    for name in table.names[:3]:
        with suppress(ReportgenError):
            assert len(read(table, {name: role})[name]) > 0


@seeded
@given(st.one_of(texts.map(str.encode), st.binary(max_size=60)), st.sampled_from(Role), readings)
def test_any_bytes(read, content, role, reading):
    with suppress(ReportgenError):
        assert_whole(table_from_bytes(content, "data", reading), role, read)


@seeded
@given(st.lists(cells, max_size=6), st.sampled_from(Role), readings)
def test_any_cells(read, column, role, reading):
    with suppress(ReportgenError):
        assert_whole(open_table({"x": column}, reading), role, read)


@seeded
@given(
    st.lists(st.integers(-(10**9), 10**9).map(lambda cents: cents / 100), min_size=1, max_size=8),
    st.sampled_from(["{:.2f}", "{:,.2f}", "${:,.2f}", "{:,.2f} €"]),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(",;\t|"),
)
def test_written_numbers_come_back(read, values, style, marks, separator):
    out = io.StringIO()
    spelt = [style.format(value).translate(str.maketrans(",.", marks)) for value in values]
    csv.writer(out, delimiter=separator).writerows([["g", "x"], *(["a", each] for each in spelt)])
    got = read(table_from_bytes(out.getvalue().encode(), "data", Reading()))
    assert got["x"] == values or (got["x"] == values[:-1] and "of totals" in got.notes)
