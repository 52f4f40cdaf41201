"""What a column of text is taken to mean."""

from datetime import date
from math import inf

import pandas as pd
import pytest

import reportgen
from reportgen.errors import ReportgenError
from reportgen.inputs.tables import open_table
from reportgen.inputs.tables.base import Role


def day(year, month, number=1):
    return (date(year, month, number) - date(1970, 1, 1)).days


@pytest.fixture
def column(read):
    return lambda cells, role=Role.EITHER, **options: read({"x": cells}, {"x": role}, **options)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "1,250", "12,34,567"], [1234.5, 1250, 1234567]),
        (["1.234,5", "1.250", "1,5E+03"], [1234.5, 1250, 1500]),
        (["1 234,5", "1\u202f250", "2'000"], [1234.5, 1250, 2000]),
        (["0.125", "1.250"], [0.125, 1.25]),
        (["1.250.000", "1.250"], [1_250_000, 1250]),
        (["($1,200.50)", "$ (3)", "-$4", "$-5", "$6"], [-1200.5, -3, -4, -5, 6]),
        (["12,5 €", "-3 €", "(4 €)"], [12.5, -3, -4]),
        (["CHF 12", "CHF -3"], [12, -3]),
        (["12.5%", "0", "-3 %"], [12.5, 0, -3]),
        (["−2", "3-", "+4", "'5", '="6"', "７"], [-2, -3, 4, 5, 6, 7]),
        (["1", "NA", "n/a", "#N/A", "-", ".", "null", " "], [1] + [None] * 7),
        (["1", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#WERT!", "Err:502"], [1] + [None] * 7),
        (["1", "Inf", "-infinity"], [1, inf, -inf]),
    ],
)
def test_numbers(cells, values, column):
    got = column(cells)
    assert (got["x"], got.kinds["x"]) == (values, "number")


@pytest.mark.parametrize(
    ("cells", "role", "message"),
    [
        (["1.250", "950"], Role.EITHER, "'1.250' in row 1.*--decimal"),
        (["1.5", "2.5", "3,5"], Role.EITHER, "'3,5' in row 3"),
        (["1", "2", "see note"], Role.EITHER, r"'see note' in row 3.*C\(x\)"),
        (["<LOD"] * 9 + ["1", "2", "3", "4", "5"], Role.EITHER, "'<LOD' in row 1 .and 8 more"),
        (["1", "2", "(3"], Role.EITHER, "in row 3"),
        (["1", "2", "1,23,4"], Role.EITHER, "in row 3"),
        (["1", "2", "2024-01-05"], Role.EITHER, "in row 3"),
        (["yes", "no"], Role.NUMBER, "'yes' in row 1"),
        (["5%", "0.06"], Role.EITHER, "percent sign"),
        (["$5", "€6"], Role.EITHER, "mixes units"),
        (["North", "north", "South"], Role.EITHER, "letter case"),
        (["St. Louis", "St Louis"], Role.EITHER, "'St Louis' and 'St. Louis'.*punctuation"),
        ([">50K", ">50K."], Role.CATEGORY, "punctuation"),
        (["U.S.", "us"], Role.EITHER, "punctuation"),
        (["non-smoker", "non smoker"], Role.EITHER, "punctuation"),
        (["1", "2", "#####"], Role.EITHER, "'#####' in row 3"),
        (["03/04/2024", "05/04/2024"], Role.TIME, "--date-order"),
        (["13/04/2024", "14/04/2024", "04/15/2024"], Role.TIME, "'04/15/2024' in row 3"),
        (["2024-01-05", "2024-01-06", "2024-02-30"], Role.TIME, "'2024-02-30' in row 3"),
        (["early", "late"], Role.TIME, "cannot put the rows in order"),
        ([[1], [2]], Role.EITHER, "lists"),
    ],
)
def test_what_cannot_be_settled_is_named(cells, role, message, column):
    with pytest.raises(ReportgenError, match=message):
        column(cells, role)


def test_options_settle_what_is_ambiguous(column):
    assert column(["1.250"], decimal=",")["x"] == [1250]
    assert column(["1.250"], decimal=".")["x"] == [1.25]
    assert column(["03/04/2024"], date_order="mdy")["x"] == [day(2024, 3, 4)]
    assert column(["03/04/2024"], date_order="dmy")["x"] == [day(2024, 4, 3)]


@pytest.mark.parametrize(
    ("content", "value"),
    [("x;z\n1.250;0,5\n950;2\n", 1250), ("x;z\n1.250;0.5\n950;2\n", 1.25), ("x,z\n1.250,1\n950,2\n", 1.25)],
)
def test_the_rest_of_the_file_tells_the_decimal_mark(content, value, read, saved):
    assert read(saved(content), {"x": Role.NUMBER})["x"] == [value, 950]


def test_semicolons_do_not_tell_the_decimal_mark(read, saved):
    with pytest.raises(ReportgenError, match="--decimal"):
        read(saved("x;z\n1.250;1\n950;2\n"))


@pytest.mark.parametrize(
    "text",
    [
        *("2024-03-25", "2024/3/25", "25/03/2024", "3/25/24", "25.03.2024", "25-Mar-24", "25MAR2024"),
        *("March 25th, 2024", "Mon, 25 Mar 2024", "2024年3月25日", "2024-03-25T00:00:00Z"),
        *("2024-03-25 12:00 AM", "2024-03-25 05:30:00+05:30", "2024-03-24T20:30:00.000-0330"),
        *("20240325T000000", "20240325T0000Z", "20240325T00", "20240325T053000.000+0530", "20240325 000000"),
        *("20240325_000000", "20240325T00:00:00", "2024-03-25T000000Z", "2024-03-25_00-00-00"),
        *("2024-03-25-00.00.00.000000", "20240325T0100+01", "20240325 00:00"),
    ],
)
def test_dates(text, column):
    got = column([text, ""])
    assert (got["x"], got.kinds["x"]) == ([day(2024, 3, 25), None], "date")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["2024-01", "2023-12"], [day(2024, 1), day(2023, 12)]),
        (["01.2024", "12.2023"], [day(2024, 1), day(2023, 12)]),
        (["Jan-24", "December 2023"], [day(2024, 1), day(2023, 12)]),
        (["Jan-69", "Dec-68"], [day(1969, 1), day(2068, 12)]),
        (["2024Q2", "Q4 2023"], [day(2024, 4), day(2023, 10)]),
        (["2024-W02", "2020W53"], [day(2024, 1, 8), day(2020, 12, 28)]),
        (["2024-01-01 6:00 pm", "2024-01-01 06:00"], [day(2024, 1) + 0.75, day(2024, 1) + 0.25]),
        (["Feb", "january"], [2, 1]),
        (["10", "9"], [10, 9]),
    ],
)
def test_times(cells, values, column):
    assert column(cells, Role.TIME)["x"] == values


@pytest.mark.parametrize(
    ("cells", "role", "labels"),
    [
        (["yes", "no", ""], Role.EITHER, ["yes", "no", None]),
        (["NA", "None", "EU"], Role.EITHER, ["NA", "None", "EU"]),
        (["Jan", "2024Q1", "10-19"], Role.EITHER, ["Jan", "2024Q1", "10-19"]),
        (["5.0", "5", "007", "2.50", "NA"], Role.CATEGORY, ["5", "5", "007", "2.5", None]),
        ([5.0, 2.5, None], Role.CATEGORY, ["5", "2.5", None]),
        ([2**60 + 1, 2**60], Role.CATEGORY, [str(2**60 + 1), str(2**60)]),
        (["TRUE", "false"], Role.CATEGORY, ["True", "False"]),
        (["25/03/2024"], Role.CATEGORY, ["2024-03-25"]),
        (["ＡＢ", "AB", "Ｃ"], Role.EITHER, ["AB", "AB", "Ｃ"]),
        (["New\tYork", "New  York", "New York", "a\tb"], Role.EITHER, ["New York"] * 3 + ["a\tb"]),
        (["don’t know", "don't know"], Role.EITHER, ["don't know"] * 2),
        (
            ["A", "A-", "A+", "v1.1", "v11", "m²", "m2"],
            Role.EITHER,
            ["A", "A-", "A+", "v1.1", "v11", "m²", "m2"],
        ),
        (["NA", "#N/A", "#REF!", "EU"], Role.EITHER, ["NA", None, None, "EU"]),
        (["20240325-0001", "20240325-0002"], Role.EITHER, ["20240325-0001", "20240325-0002"]),
        ([1, 2, "3+"], Role.CATEGORY, ["1", "2", "3+"]),
    ],
)
def test_categories(cells, role, labels, column):
    assert column(cells, role)["x"] == labels


def test_spellings_are_merged_alike_in_any_order_of_rows(column):
    labels = ["a\tb", "a  b", "c"]
    forwards, backwards = column(labels), column(labels[::-1])
    assert forwards["x"] == backwards["x"][::-1] == ["a\tb", "a\tb", "c"]
    assert "In 'x', labels that differ only in white space" in forwards.notes


def test_declared_categories_that_look_alike(column):
    got = column(pd.Categorical(["ｂ", "a.", "b", "a"], ["ｂ", "a.", "a", "b"]))
    assert (got["x"], got.data.columns["x"].level_order) == (["b", "a.", "b", "a"], ("b", "a.", "a"))
    assert "kept apart" in got.notes


def test_booleans(column):
    got = column(["TRUE", "False", "NA", True])
    assert (got["x"], got.kinds["x"]) == ([1, 0, None, 1], "boolean")


def test_choosing_inputs(saved):
    rows = [
        f"{k},K-{k},{500 + 3 * k},0{k % 9 + 1}/01/2024,we spoke with them on day {k},,"
        f"{k},{k % 3}.5,{'ab'[k % 2]},{k}"
        for k in range(12)
    ]
    path = saved("\n".join([",customer,store_id,day,said,spare,trend,index,g,y", *rows]))
    choice = open_table(path).choose_inputs(["Y"])
    assert choice.inputs == ("trend", "index", "g")
    assert choice.left_out == {
        "Unnamed: 0": "a saved row index",
        "customer": "an identifier",
        "store_id": "an identifier",
        "day": "a date",
        "said": "free text",
        "spare": "an empty column",
    }


def test_labels_that_are_one_number_stay_apart(tmp_path):
    (tmp_path / "data.csv").write_text(
        "y,v\n" + "".join(f"{k % 7},{v}\n" for k, v in enumerate(["1.1", "1.10", "1.2"] * 5))
    )
    assert list(reportgen.audit(tmp_path / "data.csv", "y ~ C(v)").coefficients) == [
        "Intercept",
        "C(v)[T.1.10]",
        "C(v)[T.1.2]",
    ]


def test_repeated_identifiers_are_left_out_and_real_inputs_stay():
    rows = range(60)
    data = {
        "y": [k * k % 11 for k in rows],
        "contact": [f"p{k % 20}@example.org" for k in rows],
        "patient": [f"PAT{k % 20}" for k in rows],
        "CustomerNo": [7000 + 3 * (k % 20) for k in rows],
        "Note": [["good", "bad"][k % 2] for k in rows],
        "row": [1 + k % 6 for k in rows],
    }
    assert list(reportgen.audit(data, outcome="y").terms) == ["Note", "row"]
