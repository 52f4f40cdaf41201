"""One table, saved as people save it."""

import gzip
import io
import re
import sys

import pytest

from reportgen.errors import ReportgenError
from reportgen.inputs.tables import limits, open_table, read_cells, table_from_bytes
from reportgen.inputs.tables.base import Reading, Role

TABLE = {
    "town": ["Zürich", "NA", "Le Pré", "Zürich", "NA", "Le Pré"],
    "rent": [1250.5, 980.25, 2100.0, 1432.75, 760.5, 1875.0],
    "area": [1200.0, 950.0, 2400.0, 1310.0, 640.0, 1985.0],
}
WANTED = dict.fromkeys(TABLE, Role.EITHER)


def written(separator=",", number=lambda value: f"{value:g}"):
    rows = [[town, number(rent), number(area)] for town, rent, area in zip(*TABLE.values(), strict=True)]
    return "".join(separator.join(row) + "\n" for row in [list(TABLE), *rows])


PLAIN = written()
HEADER, BODY = PLAIN.split("\n", 1)
FORMS = {
    "plain": PLAIN,
    "no last newline": PLAIN.rstrip(),
    "bom and crlf": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "lone returns": PLAIN.replace("\n", "\r"),
    "doubled returns": PLAIN.replace("\n", "\r\r\n"),
    "windows": PLAIN.encode("cp1252"),
    "utf-16 tabs": written("\t").encode("utf-16"),
    "gzip": gzip.compress(PLAIN.encode()),
    "pipes": written("|"),
    "spaces after commas": written(", "),
    "spaces before quotes": re.sub(r",([\d.]+)", r', "\1"', PLAIN),
    "aligned": written("   ").replace("Le Pré", '"Le Pré"'),
    "all quoted": re.sub(r"[^,\n]+", r'"\g<0>"', PLAIN),
    "decimal comma": written(";").replace(".", ","),
    "quoted decimal comma": written(",", lambda value: f'"{value:g}"'.replace(".", ",")),
    "european": written(";", lambda value: f"{value:,g}".translate({44: ".", 46: ","})),
    "thousands": written(",", '"{:,g}"'.format),
    "currency": written(",", '"${:,.2f}"'.format),
    "sep line": "sep=;\n" + written(";"),
    "title": "Rents,,\n,,\n" + PLAIN,
    "title with a comma": "Rents, spring 2024\n" + PLAIN,
    "preamble": "Exported,2024-01-31\nAuthor,Kim\n\n" + PLAIN,
    "comment lines": "# Rents\n# By town\n" + PLAIN,
    "group header": ",Flat,\n" + PLAIN,
    "units": f"{HEADER}\n,CHF,sq ft\n{BODY}",
    "units as dashes": f"{HEADER}\n,-,-\n{BODY}",
    "empty rows": PLAIN.replace("\n", "\n\n,,\n  \n", 3) + ",,\n" * 30_000,
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "trailing separators in rows only": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "trailing separators in some rows": HEADER + "\n" + BODY.replace("\n", ",,\n", 2),
    "trailing separator in header only": f"{HEADER},\n{BODY}",
    "repeated header": PLAIN.replace("\nZürich,1432", f"\n{HEADER}\nZürich,1432"),
    "header case and spaces": f"Town , RENT,\u00a0Area\n{BODY}",
    "label spaces and form": PLAIN.replace("Zürich", " Zu\u0308rich\u00a0", 1),
    "null character": PLAIN.replace("Zürich", "Zürich\0", 1),
    "footnotes": PLAIN + "\nSource: the land registry, 2024\n* provisional,,\n",
    "totals and footnote": PLAIN + "Total,8399,8485\nSource: the land registry,,\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_values(form, read, saved):
    assert read(saved(FORMS[form]), WANTED).values == TABLE


@pytest.mark.parametrize(
    ("form", "said"),
    [
        ("title", "1 line was skipped as a title"),
        ("units", "holds units"),
        ("empty rows", "9 rows were skipped"),
        ("empty rows", "Empty rows under the data"),
        ("footnotes", "2 lines were skipped as notes"),
        ("european", "The numbers in 'rent' and 'area' were read with a decimal comma."),
        ("plain", "'NA' was kept as a category"),
    ],
)
def test_decisions_are_noted(form, said, read, saved):
    assert said in read(saved(FORMS[form]), WANTED).notes


def test_standard_input_can_be_read_twice(read, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS["gzip"])))
    table = open_table("-")
    assert read(table).values == read(table).values == TABLE


def test_spreadsheet_errors_are_missing(read, saved):
    got = read(saved("x,n,g\n#DIV/0!,1,a\n2.5,#VALUE!,b\n0.5,7,#N/A\n#SPILL!,3,a\n"))
    assert got.values == {"x": [None, 2.5, 0.5, None], "n": [1, None, 7, 3], "g": ["a", "b", None, "a"]}


def test_bytes(read):
    assert read(table_from_bytes(PLAIN.encode(), "rents", Reading())).values == TABLE


def test_a_stated_encoding(read, saved):
    assert read(saved("市,x\n東京,1\n大阪,2\n".encode("shift_jis")), encoding="shift_jis")["市"] == [
        "東京",
        "大阪",
    ]


@pytest.mark.parametrize("tail", ["", '"d\ne",4\n'])
def test_bare_na_is_missing_where_all_text_is_quoted(tail, read, saved):
    got = read(saved('"g","x"\n"NA",1\nNA,2\n"b",NA\n' + tail))
    assert (got["g"][:3], got["x"][:3]) == (["NA", None, "b"], [1, 2, None])


def test_row_names_without_a_header_shift_nothing(read, saved):
    got = read(saved('"x" "y"\n"1" 5 7.5\n"2" 6 8.5\n"3" 9 1.5\n'))
    assert (got["x"], got["y"]) == ([5, 6, 9], [7.5, 8.5, 1.5])


def test_names_that_are_numbers(read, saved):
    assert read(saved("Sales\nshop,2019,2020\na,1,2\nb,3,4\nc,5,7\n"))["2020"] == [2, 4, 7]


def test_a_first_row_without_figures_is_not_the_header(read, saved):
    assert read(saved(",g,x\nr1,a,NA\nr2,a,2\nr3,b,3\nr4,b,4\n"))["x"] == [None, 2, 3, 4]


def test_one_column_with_spaces_in_it(read, saved):
    assert read(saved("town\nLe Pré\nLa Tour\nLe Pré\n"))["town"] == ["Le Pré", "La Tour", "Le Pré"]


def test_faults_in_other_columns_stop_nothing(read, saved):
    path = saved('x,z,z,w\n1,1,2,oops\n2,1.5,3,4\n7,"1,5",4,5\n')
    assert read(path, {"X ": Role.NUMBER}).values == {"X ": [1, 2, 7]}


def test_an_exact_name_wins(read, saved):
    assert read(saved("x,X\n1,2\n3,4\n"), {"X": Role.NUMBER})["X"] == [2, 4]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("\n,,\n", {}, "is empty"),
        ("x,y\n", {}, "no rows"),
        ("x,y\n,\n", {}, "no rows"),
        ("x,x\n1,2\n", {}, "two columns named 'x'"),
        ("xx,y\n1,2\n", {}, "Did you mean 'xx'"),
        ("x,y,z\n1,2,3\n\n4,5\n6,7,8\n", {}, "Row 2 .* has 2 cells, but there are 3"),
        ("x,y\n1,2\n3,4\n5,6,7\n8,9\n", {}, "Row 3 .* has 3 cells"),
        ("x,y\n1,2,\n3,4,\n5,6,\n" + "1,2,\n" * 200 + "5,6,7\n", {}, "Row 204 .* has 3 cells"),
        ("x,y\n1,5,2\n3,5,4\n5,5,6\n", {}, "Row 1 .* has 3 cells"),
        ('x,g\n1,a\n2,"b\n3,c\n4,d\n', {}, "Row 2 .* never closed"),
        ('x,g\n1,"a\n2,b\n3,"c\n4,d\n', {}, "Row 1 .* never closed"),
        ("x,g\nsee note,a\n2,a\n3,b\n4,b\n", {}, "'see note' in row 1"),
        ("x,é\n1,2\n".encode("cp1252"), {"encoding": "utf-8"}, "--encoding"),
        ("x,y\n1,2\n", {"encoding": "klingon"}, "not a known encoding"),
        ("x,y\n1,2\n", {"encoding": "base64"}, "not a known encoding"),
        (bytes(range(256)) * 9, {}, "--encoding"),
        (gzip.compress(b"x,y\n1,2\n" * 99)[:-12], {}, "damaged"),
        (b"\x80\x04\x95pickled", {}, "pickle"),
        ("x," * 20_001 + "y\n", {}, "the limit is 20,000"),
        ("x\n" + "a" * 10_001 + "\n", {}, "more than 10,000 characters"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_refusals(content, options, message, read, saved):
    with pytest.raises(ReportgenError, match=message):
        read(saved(content), {"x": Role.EITHER}, **options)


def test_endless_lines_and_gzip_bombs(saved, monkeypatch):
    monkeypatch.setattr(limits, "LONGEST_LINE", limits.MEGABYTE)
    monkeypatch.setattr(limits, "EXPANSION_GRACE", 1000)
    with pytest.raises(ReportgenError, match="a line of more than"):
        open_table(saved("x\n" + "1" * 3_000_000))
    with pytest.raises(ReportgenError, match="unpacks to more than"):
        open_table(saved(gzip.compress(b"1\n" * 1_000_000)))


def test_cells_are_given_as_printed(saved):
    grid = read_cells(saved("term;estimate\nrent;0,50***\n;(0,10)\n"), Reading())
    assert grid == [["term", "estimate"], ["rent", "0,50***"], ["", "(0,10)"]]


@pytest.mark.parametrize("label", ["-10 €", "é", "§§ ¶ ©®", "東", "#!$%&*"])
def test_short_utf8_is_never_taken_for_another_encoding(label, read, saved):
    assert read(saved(f"g,x\na{label},1\na{label},2\n"))["g"] == [f"a{label}"] * 2


@pytest.mark.parametrize("first", ["Ann,unknown,refused", "Ann,(lost),"])
def test_strays_in_the_first_row_are_not_units(first, read, saved):
    with pytest.raises(ReportgenError, match="in row 1"):
        read(saved(f"name,x,y\n{first}\nBo,1,2\nCy,3,4\nDi,5,9\n"))


def test_a_last_row_with_only_its_name_is_no_footnote(read, saved):
    assert read(saved(PLAIN + "Saint Jean de Luz,,\n"))["town"][-1] == "Saint Jean de Luz"
