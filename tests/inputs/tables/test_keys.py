"""Columns that may name units, read as one number for each cell."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from reportgen.inputs.tables.base import Column, Role

KEY = {"k": Role.KEY}


def test_numbers_stay_and_gaps_are_missing(read):
    found = read({"k": [7, "7", " 007 ", "-2.5", 0.25, "1e+05", "", "  ", None]}, KEY)
    assert found["k"] == [7, 7, 7, -2.5, 0.25, 100_000, None, None, None]
    assert found.data.columns == {"k": Column("number")}
    assert not found.notes


def test_the_hash_is_fixed(read):
    published = 0x85944171F73967E8  # The 64-bit FNV-1a of "foobar".
    expected = (published ^ published >> 53) % 2**53
    assert read({"k": ["foobar", " FooBar"]}, KEY)["k"] == [expected] * 2
    assert read({"k": ["é", "x" * 99, "FOOBAR"]}, KEY)["k"][-1] == expected


def test_only_case_and_outer_spaces_are_set_aside(read):
    pairs = [("Straße", "STRASSE "), ("Café", "cafe\u0301"), ("a" * 500, "A" * 500)]
    others = ["a" * 499, "a b", "ab", "ba", "NA", "12E3", "12000", "1,000", "1", "$1", "1e+999"]
    keys = read({"k": [*(text for pair in pairs for text in pair), *others]}, KEY)["k"]
    assert keys[0:6:2] == keys[1:6:2]
    assert len(set(keys)) == len(pairs) + len(others)
    assert all(key.is_integer() and 0 <= key < 2**53 for key in keys)


def test_many_labels_stay_apart_whatever_their_batch(read, small_parts):
    labels = [f"unit {number}" for number in range(20_000)]
    order = np.random.default_rng(1).permutation(len(labels))
    keys = read({"k": labels}, KEY)["k"]
    assert len(set(keys)) == len(labels)
    assert read({"k": [labels[place] for place in order]}, KEY)["k"] == [keys[place] for place in order]


def test_whole_numbers_too_long_for_a_float_stay_apart(read, saved):
    numbers = [5, 2**59, 2**59 + 1, -(2**59)]
    keys = read({"k": numbers}, KEY)["k"]
    assert keys[0] == 5
    assert len(set(keys)) == 4
    for column in (np.array(numbers), pa.array(numbers), pa.array(map(Decimal, numbers))):
        assert read({"k": column}, KEY)["k"] == keys
    assert read(saved("k\n" + "\n".join(map(str, numbers))), KEY)["k"] == keys


def test_a_stray_word_does_not_change_the_cells_around_it(read, saved, small_parts):
    keys = read(saved("k,y\n" + "12,1\n13,1\nNA,2\n" * 1_000 + "new,3\n"), KEY)["k"]
    assert keys[:-1] == [12, 13, None] * 1_000
    assert keys[-1] == read({"k": ["new"]}, KEY)["k"][0]


def test_the_decimal_mark_is_that_of_the_named_columns(read, saved):
    keys = read(saved("k;y\n1,5;0,5\n1;2,5\n1.000;4,5\n"), {**KEY, "y": Role.NUMBER})["k"]
    assert keys[:2] == [1.5, 1]
    assert keys[2] != 1


@pytest.mark.parametrize(
    ("column", "distinct"),
    [
        ([[1], [2]], 0),
        ([None, None], 0),
        (["x" * 20_000, "y"], 2),
        (["North", "north."], 2),
        (["$5", "5%"], 2),
        ([True, False], 2),
        (pd.Categorical(["a", None]), 1),
        (pd.to_datetime(["2024-01-05", "2024-01-06"]), 2),
    ],
)
def test_it_never_refuses(column, distinct, read):
    found = read({"k": column}, KEY)
    assert found.kinds == {"k": "number"}
    assert len(set(found["k"]) - {None}) == distinct
