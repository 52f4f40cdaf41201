"""Names for readers, from options, a data dictionary and a data file's own labels."""

import numpy as np
import pandas as pd
import pytest
from support import design, refusal

import reportgen
from reportgen.record.names import Names
from reportgen.record.options import ColumnLabel

DATA = design(80).assign(smoker=["no", "yes"] * 40)
FORMULA = "y ~ a + c"
EXPECTED = {"y": ColumnLabel("yield", "%"), "a": ColumnLabel("rain, in all", "mm", 2.5, "positive")}


def labels_of(*args, **options):
    return reportgen.audit(*args, **options).record.options.labels


@pytest.mark.parametrize(
    ("text", "label", "unit"),
    [
        ("mother's weight [lb]", "mother's weight", "lb"),
        ("Headroom (in.)", "Headroom", "in"),
        ("Age (in years)", "Age", "years"),
        ("Glucose (mg/dL)", "Glucose", "mg/dL"),
        ("Income (self-reported)", "Income (self-reported)", None),
        (" \x1b[32mx = y\0\n ", "x = y", None),
    ],
)
def test_a_label_may_end_in_its_unit(text, label, unit):
    assert labels_of(DATA, FORMULA, labels=[f"A={text}"]) == {"a": ColumnLabel(label, unit)}


@pytest.mark.parametrize(
    "content",
    [
        'name,label,unit,step,expected sign\ny,yield,%,,\na,"rain, in all",mm,2.5,+\nother,,,many,perhaps\n',
        "Codebook;;;;\n;;;;\nVariable;Description;Units;Step;Sign\r\n"
        "Y;yield;%;-;?\r\nA;rain, in all;mm;2,5;'+\r\n",
        "sign\tstep\tLabel\tDescription\tColumn name\n\t\tyield [%]\tLong\ty\n"
        "Positive\t2.5 mm\train, in all (mm)\t\ta\n",
    ],
)
def test_a_dictionary_as_people_save_it(content, tmp_path):
    (tmp_path / "d.csv").write_text(content, encoding="utf-8-sig")
    assert labels_of(DATA, FORMULA, dictionary=tmp_path / "d.csv") == EXPECTED


@pytest.mark.parametrize(
    ("text", "decimal", "step"),
    [("2,500.5", None, 2500.5), ("2.500,5", None, 2500.5), ("$1 000", None, 1000), ("1,250", ",", 1.25)],
)
def test_a_step_is_read_as_the_datas_numbers_are(text, decimal, step):
    dictionary = pd.DataFrame({"name": ["a"], "step": [text]})
    assert labels_of(DATA, FORMULA, dictionary=dictionary, decimal=decimal)["a"].step == step


def test_a_dictionary_in_a_frame_or_a_workbook(tmp_path):
    columns = {"name": ["y", "a"], "label": ["yield", "rain, in all"], "unit": ["%", "mm"]}
    frame = pd.DataFrame(columns | {"step": [None, 2.5], "expected_sign": [None, 1]})
    frame.to_excel(tmp_path / "d.xlsx", index=False)
    for dictionary in (frame, frame.set_index("name"), tmp_path / "d.xlsx"):
        assert labels_of(DATA, FORMULA, dictionary=dictionary) == EXPECTED


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("a,rain\nc,sun\n", "no row of headings"),
        ("name,label\nzz,rain\n", "describes none of the model's columns"),
        ("name,label\na,rain\na,sun\n", "2 rows for 'a'"),
        ("name,label,unit\nc,sun,h\ny,crop,t\na,rain, in all,mm\n", "more cells than there are headings"),
        ("name,step\na,0\n", "above 0"),
        ('name,step\na,"1,000"\n', "could be 1000 or 1"),
        ("name,sign\na,perhaps\n", "Write + or -"),
        (f"name,label\na,{'x' * 300}\n", "the limit is 256"),
    ],
)
def test_a_bad_dictionary_is_refused(content, words, tmp_path):
    (tmp_path / "d.csv").write_text(content)
    assert words in refusal(DATA, FORMULA, dictionary=tmp_path / "d.csv")


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        (["rain"], "COLUMN=TEXT"),
        (["a=rain", "a=sun"], "given twice"),
        ({"aa": "rain"}, "Did you mean 'a'?"),
        ({"a": {"units": "mm"}}, "Did you mean 'unit'?"),
        ({"a": {"step": -1}}, "step"),
    ],
)
def test_a_bad_label_is_refused(labels, words):
    assert words in refusal(DATA, FORMULA, labels=labels)


def test_options_come_before_the_dictionary_and_that_before_the_file(tmp_path):
    described = {"y": "Crop", "a": "Rain (mm)", "c": "Sun (hours)", "b": "Not in the model"}
    DATA.to_stata(tmp_path / "d.dta", write_index=False, variable_labels=described)
    dictionary = pd.DataFrame({"name": ["a", "y"], "label": ["rainfall", "harvest"]})
    assert labels_of(tmp_path / "d.dta", FORMULA, dictionary=dictionary, labels={"y": "yield"}) == {
        "y": ColumnLabel("yield"),
        "a": ColumnLabel("rainfall", "mm"),
        "c": ColumnLabel("Sun", "hours"),
    }


def test_expected_signs_are_stated_claims():
    signs = {
        name: {"sign": sign} for name, sign in zip(["a", "c", "w", "smoker", "g", "n"], "+++-++", strict=True)
    }
    audit = reportgen.audit(
        DATA, "y ~ a + c + I(5 - w) + smoker + g + poly(n, 2)", labels=signs, claims=["a>0"]
    )
    stated = [(claim.text, claim.verdict) for claim in audit.claims if claim.kind == "stated"]
    assert stated[:2] == [("a>0", "supported"), ("c > 0", "contradicted")]
    assert [text for text, _ in stated[2:]] == ["I(5 - w) < 0", "smoker < 0"]
    assert [note.split()[4] for note in audit.record.data.decisions if "expected sign" in note] == ["g", "n"]


def test_a_report_needs_neither_its_dictionary_nor_its_data_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DATA.to_stata("d.dta", write_index=False, variable_labels={"c": "sunshine"})
    (tmp_path / "names.csv").write_text("name,label,unit,sign\na,rainfall,mm,+\nb,secret plan,,\n")
    reportgen.audit("d.dta", FORMULA, dictionary="names.csv", embed_data=True, outputs="a.html")
    (tmp_path / "names.csv").unlink()
    (tmp_path / "d.dta").unlink()
    assert reportgen.verify("a.html")
    reportgen.load("a.html").save("b.md")
    summary = (tmp_path / "b.md").read_text("utf-8")
    assert "higher rainfall" in summary.lower()
    assert "sunshine" in summary
    assert "secret plan" not in (tmp_path / "a.html").read_text("utf-8")


def test_names_replace_whole_columns_only():
    labels = {"tv": ColumnLabel("television"), "log": ColumnLabel("timber"), "b": ColumnLabel("radio")}
    names = Names(labels, ["tv", "tv spend", "log", "radio", "b", "g"])
    assert names.of("log(tv) × tv spend × tv² × (g: tv against b)") == (
        "log(television) × tv spend × television² × (g: tv against b)"
    )
    assert (names.of("b"), names.of("radio")) == ("radio (b)", "radio")


@pytest.mark.parametrize("link", ["inverse", "log"])
@pytest.mark.parametrize(("sign", "verdict"), [("+", "supported"), ("-", "contradicted")])
def test_an_expected_sign_is_the_outcomes_under_any_link(link, sign, verdict):
    rng = np.random.default_rng(0)
    dose = rng.uniform(0, 1, 500)
    data = pd.DataFrame({"dose": dose, "cost": rng.gamma(8, 1 / (2 - dose) / 8)})
    audit = reportgen.audit(data, "cost ~ dose", family="gamma", link=link, labels={"dose": {"sign": sign}})
    assert audit.claims[0].verdict == verdict
