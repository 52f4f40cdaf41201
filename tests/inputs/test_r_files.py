"""R's files: those that R wrote, those from a writer of our own, and damaged ones."""

import bz2
import contextlib
import gzip
import lzma
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_same, refusal

import reportgen
from reportgen import ReportgenError
from reportgen.inputs.r import serialisation
from reportgen.inputs.r.files import objects_in
from reportgen.inputs.r.frames import as_pandas
from reportgen.inputs.r.language import deparse, names_in

R_FILES = Path(__file__).parents[1] / "fixtures" / "r"
HEADER = b"X\n" + struct.pack(">iii", 2, 0x40500, 0x20300)
NULL = struct.pack(">i", 254)


def words(*numbers):
    return struct.pack(f">{len(numbers)}i", *numbers)


def text(value):
    if value is None:
        return words(9, -1)
    return words(9 | 1 << 15, len(value.encode())) + value.encode()


def written(value):
    """As section 1.8 of R Internals lays it out. A dict is a named list, and a tuple holds text."""
    if isinstance(value, np.ndarray):
        return words(14, len(value)) + value.astype(">f8").tobytes()
    if isinstance(value, tuple):
        return words(16, len(value)) + b"".join(map(text, value))
    items = b"".join(map(written, value.values()))
    names = words(2 | 1 << 10, 1) + text("names") + written(tuple(value)) + NULL
    return words(19 | 1 << 9, len(value)) + items + names


def plain(value):
    if value.type == "list":
        return {name: plain(item) for name, item in value.named_items}
    return value.numbers if value.is_numeric else tuple(value.content)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    file = tmp_path_factory.mktemp("r") / "it.rds"

    def read_bytes(content):
        file.write_bytes(content)
        return objects_in(file)

    return read_bytes


@pytest.fixture(scope="module")
def values():
    return objects_in(R_FILES / "values.rds")


def test_each_type_of_column_has_its_values_and_its_gaps(values):
    found = as_pandas(values["columns"]).astype(object)
    assert found.where(found.notna(), None).to_dict("list") == {
        "count": [1, 2, 3],
        "whole": [7, None, -2],
        "real": [0.1, None, 1e300],
        "flag": [True, None, False],
        "text": ["Zoë", None, "café"],
        "digits": ["11", "12", "13"],
        "level": ["b", None, "a"],
        "day": [pd.Timestamp("2024-02-29"), None, pd.Timestamp("1969-12-31")],
        "moment": [pd.Timestamp("2024-07-01 23:30+02:00"), None, pd.Timestamp("2024-01-01 00:15+01:00")],
        "pairx": [1, 2, 3],
        "pairy": [4, 5, 6],
    }


def test_code_is_passed_over_and_what_follows_is_still_read(values):
    assert (values["code"].type, values["code"].content) == ("other", ())
    assert values["loop"]["loop"] is values["loop"]
    assert deparse(values["call"]) == (
        'f(-a^2, `b c` %in% c("x", "y"), n = 1e+05, k = 2L, d$z[1, ] > 0.25, stats::log(x/2), !TRUE)'
    )


def test_a_long_formula_is_not_too_deep(values):
    names = [f"x{number}" for number in range(1, 1501)]
    assert deparse(values["long"]) == f"y ~ {' + '.join(names)}"
    assert names_in(values["long"]) == ["y", *names]


VECTORS = st.lists(st.floats(), max_size=5).map(np.array) | st.lists(st.none() | st.text()).map(tuple)
NESTED = st.recursive(VECTORS, lambda inner: st.dictionaries(st.text(min_size=1), inner, max_size=4))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(NESTED, st.sampled_from([bytes, gzip.compress, bz2.compress, lzma.compress]))
def test_what_is_written_is_read_back(read, value, pack):
    np.testing.assert_equal(plain(read(pack(HEADER + written({"value": value})))["value"]), value)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(NESTED, st.data())
def test_a_file_that_is_cut_short_is_refused(read, value, data):
    whole = HEADER + written(value)
    with pytest.raises(ReportgenError, match=r"damaged|not a file that R saved"):
        read(whole[: data.draw(st.integers(0, len(whole) - 1))])


def test_a_damaged_file_is_read_or_refused_and_never_crashes(tmp_path):
    whole, rng = bz2.decompress((R_FILES / "workspace.RData").read_bytes()), np.random.default_rng(0)
    outcomes = set()
    for _ in range(60):
        damaged = bytearray(whole)
        for place in rng.integers(len(whole), size=3):
            damaged[place] = rng.choice([0, 1, 6, 19, 238, 254, 255])
        (tmp_path / "fit.RData").write_bytes(damaged)
        outcome = "refused"
        with contextlib.suppress(ReportgenError):
            outcome = objects_in(tmp_path / "fit.RData") and "read"
        outcomes.add(outcome)
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize(
    ("content", "words_in_error"),
    [
        (HEADER + words(14, 2**31 - 1), "2 GB once unpacked"),
        (HEADER + words(14, -1, 2**30, 0), "2 GB once unpacked"),
        (HEADER + words(16, 2**30), "pieces of text"),
        (HEADER + words(19, 1) * 5_000, "nested more than 200 deep"),
        (HEADER + words(255 | 7 << 8), "refers to a value"),
        (HEADER + words(99), "unknown type"),
        (gzip.compress(HEADER + NULL)[:-8] + bytes(8), "damaged"),
        (b"A\n3\n263427\n", "ascii = TRUE"),
        (b"y,a\n1,2\n", "not a file that R saved"),
        (b"", "not a file that R saved"),
    ],
    ids=range(10),
)
def test_what_is_past_a_limit_or_is_not_rs_is_refused(read, content, words_in_error):
    with pytest.raises(ReportgenError, match=words_in_error):
        read(content)


def test_a_sequence_counts_at_its_full_size(read):
    description = words(2, 1) + text("compact_intseq") + NULL
    with pytest.raises(ReportgenError, match="2 GB once unpacked"):
        read(HEADER + words(238) + description + written(np.array([1e12, 1, 1])) + NULL)


def test_the_count_of_values_is_limited(read, monkeypatch):
    monkeypatch.setattr(serialisation, "MOST_VALUES", 100)
    with pytest.raises(ReportgenError, match="more than 100 separate values"):
        read(HEADER + words(19, 200) + NULL * 200)


def test_a_data_frame_is_audited_as_its_csv_is():
    formula = "y ~ a + b + log(size) + relevel(g, ref = 'north')"
    from_r, from_text = (reportgen.audit(R_FILES / name, formula) for name in ("workspace.RData", "data.csv"))
    estimates = [
        {name: each.estimate for name, each in found.coefficients.items()} for found in (from_r, from_text)
    ]
    assert estimates[0] == pytest.approx(estimates[1])
    assert from_r.record.rows == from_text.record.rows
    assert_same(*(reportgen.audit(R_FILES / name, "y ~ a + b") for name in ("workspace.RData", "data.csv")))


def test_a_file_without_the_data_frame_says_so():
    assert "holds no data frame" in refusal(R_FILES / "models.rds", "y ~ a")
    assert "Did you mean 'd'" in refusal(R_FILES / "workspace.RData", "y ~ a", sheet="D")
