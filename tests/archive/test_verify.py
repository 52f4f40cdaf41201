import json
import re

import jsonschema
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from msgspec.structs import replace
from support import EXAMPLES, TEN_MONTHS, design, leaves

import reportgen
from reportgen import ReportgenError
from reportgen.record import METHOD_VERSION, json_schema


@pytest.mark.parametrize("kind", ["pdf", "html", "json", "eml"])
def test_a_report_follows_from_its_data_only(reports, kind):
    data = pd.read_csv(TEN_MONTHS)
    honest = reportgen.verify(reports[kind], data.assign(note="unused"))
    assert honest.ok
    assert ("the pages with the record" in honest.compared) == (kind != "json")
    assert ("the email's text with the record" in honest.compared) == (kind == "eml")
    data.loc[3, "vasant"] += 1e-9
    (difference,) = reportgen.verify(reports[kind], data).differences
    assert difference.startswith("Data: the values differ")
    assert "last digits" in difference


DATA_CHANGES = {
    "rows are in another order": lambda data: data.sort_values("c"),
    "rows are missing. The report was made from 60 rows, and these are 57": lambda data: data[3:],
    "rows have been added": lambda data: pd.concat([data, data[:1]]),
    "values are missing": lambda data: data.assign(a=data.a.mask(data.index == 5)),
    "values differ from those that the report was made from.": lambda data: data.round(2),
}


@pytest.mark.parametrize("words", DATA_CHANGES)
@pytest.mark.parametrize("method", [1, METHOD_VERSION])
def test_a_change_to_the_data_is_named(words, method):
    audit = reportgen.audit(design(), "y ~ a + c + g")
    stored = reportgen.Audit(replace(audit.record, method_version=method))
    assert words in reportgen.verify(stored, DATA_CHANGES[words](design())).differences[0]


@pytest.mark.parametrize("seed", range(5))
def test_shuffled_rows_are_never_taken_for_edited_values(seed):
    data = design(40, seed)
    audit = reportgen.audit(data, "visits ~ a + c", family="poisson")
    shuffled = data.sample(frac=1, random_state=seed)
    differences = reportgen.verify(audit, shuffled).differences
    assert "another order" in differences[0]
    assert not any(line.startswith("Figure") for line in differences)
    edited_too = shuffled.assign(a=shuffled.a.mask(shuffled.index == 0, 0.0))
    assert "values differ" in reportgen.verify(audit, edited_too).differences[0]


def test_every_figure_is_compared(reports, edited):
    record = json.loads(reports["json"].read_text("utf-8"))
    figures = [
        path
        for path, leaf in leaves(record).items()
        if isinstance(leaf, float) and abs(leaf) > 1e-3 and ".options" not in path
    ]

    def nudge(value):
        if isinstance(value, dict):
            return {key: each if key == "options" else nudge(each) for key, each in value.items()}
        return (
            [nudge(each) for each in value]
            if isinstance(value, list)
            else value * 1.1
            if isinstance(value, float) and abs(value) > 1e-3
            else value
        )

    found = reportgen.verify(edited(reports["json"], lambda stored: stored.update(nudge(stored))), TEN_MONTHS)
    assert len(found.differences) == len(figures) > 100


def test_rounding_and_other_wording_are_no_difference(reports, edited):
    def change(record):
        record["coefficients"]["nakshatra"]["se"] *= 1 + 1e-9
        record["provenance"]["versions"] = {"reportgen": "0.0.1", "wording": "other"}
        record["claims"][0]["text"] = "Older words."

    result = reportgen.verify(edited(reports["json"], change), TEN_MONTHS)
    assert result.ok
    assert not any("text" in each for each in result.compared)
    assert "text was not compared" in str(result)
    assert f"C1: {reportgen.load(reports['json']).claims[0].text}" in str(result)


def test_an_edited_claim_text_is_a_difference(reports, edited):
    path = edited(reports["json"], lambda record: record["claims"][1].update(text="All is well."))
    (difference,) = reportgen.verify(path, TEN_MONTHS).differences
    assert difference.startswith('Text: C2 reads "All is well."')


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda claims: claims.pop(), "lacks a claim"),
        (lambda claims: claims.append(claims[0]), "not a claim that the data give"),
        (lambda claims: claims.reverse(), "another order"),
    ],
)
def test_claims_cannot_be_added_removed_or_moved(reports, edited, change, words):
    path = edited(reports["json"], lambda record: change(record["claims"]))
    (difference,) = reportgen.verify(path, TEN_MONTHS).differences
    assert words in difference


def test_an_edited_verdict_is_named(reports, edited):
    path = edited(reports["json"], lambda record: record["claims"][1].update(verdict="supported"))
    (difference,) = reportgen.verify(path, TEN_MONTHS).differences
    assert difference.startswith("Verdict: C2")


def test_embedded_data_need_no_file(tmp_path):
    data = design().assign(
        g=lambda d: pd.Categorical(d.g, ["r", "p", "q"]), flag=lambda d: d.c > 0, private="hidden"
    )
    data = data.assign(
        day=pd.date_range("2024-01-01", periods=60)[::-1], a=data.a.astype("float32").mask(data.index == 3)
    )
    reportgen.audit(data, "y ~ a + g + flag + C(n)", time="day", by="site", embed_data=True).save(
        tmp_path / "audit.html", tmp_path / "audit.eml"
    )
    assert reportgen.verify(tmp_path / "audit.html")
    assert reportgen.verify(tmp_path / "audit.eml")
    assert b"private" not in reportgen.load(tmp_path / "audit.html")._data


def test_what_cannot_be_compared_is_listed(reports):
    data, new = design(), design(30, 1)
    audit = reportgen.audit(data, "y ~ a + b", new_data=new, reported={"a": 0.5})
    assert reportgen.verify(audit, data, new_data=new)
    assert reportgen.verify(audit, data, new_data=new[1:]).differences
    for partial in (reportgen.verify(audit, data), reportgen.verify(reports["json"])):
        assert (bool(partial), partial.differences, len(partial.not_compared)) == (False, (), 1)


def test_an_honest_copy_may_be_saved_another_way(tmp_path):
    data = design()[["y", "a", "c", "g"]].replace({"g": {"p": "Nörth"}})
    data.to_csv(tmp_path / "first.csv", index=False, sep=";", decimal=",", encoding="cp1252")
    data[data.columns[::-1]].assign(extra=range(0, 600, 10)).to_csv(tmp_path / "copy.csv", index=False)
    assert reportgen.verify(
        reportgen.audit(tmp_path / "first.csv", "y ~ .", decimal=",", encoding="cp1252"),
        tmp_path / "copy.csv",
    )


def test_a_fitted_object():
    data = design()
    fit = smf.ols("y ~ a + g", data).fit(cov_type="HC1")
    audit = reportgen.audit(fit, claims=["a > 0"])
    assert reportgen.verify(audit, fit)
    assert reportgen.verify(audit, smf.ols("y ~ a + g", data[1:]).fit(cov_type="HC1")).differences
    assert reportgen.verify(audit, data).not_compared


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda record: record.update(format_version=3), "Upgrade"),
        (lambda record: record.update(method_version=99), "Upgrade"),
        (lambda record: record.pop("claims"), "not valid"),
        (lambda record: record.update(approved=True), "not valid"),
        (lambda record: record["presentation"].update(accent="red}</style>"), "not valid"),
        (lambda record: record["claims"][0].update(group=7), "contradicts itself"),
    ],
)
def test_a_bad_record_is_refused(reports, edited, change, words):
    with pytest.raises(ReportgenError, match=words):
        reportgen.load(edited(reports["json"], change))


def test_a_stored_formula_runs_no_code(reports, edited, tmp_path):
    path = edited(
        reports["json"],
        lambda record: record["options"].update(formula=f"vasant ~ open('{tmp_path}/made', 'w')"),
    )
    with pytest.raises(ReportgenError, match="not one of the functions"):
        reportgen.verify(path, TEN_MONTHS)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("kind", ["pdf", "html", "json", "eml"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5])
def test_a_file_cut_short_is_refused(reports, tmp_path, kind, share):
    content = reports[kind].read_bytes()
    (tmp_path / "cut").write_bytes(content[: int(share * len(content))])
    with pytest.raises(ReportgenError, match=re.escape(str(tmp_path / "cut"))):
        reportgen.verify(tmp_path / "cut", TEN_MONTHS)


@pytest.mark.parametrize("settings", sorted(EXAMPLES.glob("*/audit.toml")), ids=lambda path: path.parent.name)
def test_records_match_the_schema(settings):
    assert (
        list(jsonschema.Draft202012Validator(json_schema()).iter_errors(reportgen.audit(settings).to_dict()))
        == []
    )
