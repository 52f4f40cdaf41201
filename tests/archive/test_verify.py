import json
import re
from pathlib import Path

import jsonschema
import pandas as pd
import pypdf
import pytest
import statsmodels.formula.api as smf
from msgspec.structs import replace
from pypdf.annotations import FreeText
from pypdf.generic import NameObject, NumberObject
from support import BOTH, EXAMPLES, TEN_MONTHS, design, leaves

import reportgen
from reportgen import ReportgenError
from reportgen.record import json_schema
from reportgen.rendering import seal

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    paths = {kind: folder / f"audit.{kind}" for kind in ("pdf", "html", "json")}
    reportgen.audit(TEN_MONTHS, BOTH).save(*paths.values())
    return paths


@pytest.mark.parametrize("kind", ["pdf", "html", "json"])
def test_a_report_follows_from_its_data_only(reports, kind):
    data = pd.read_csv(TEN_MONTHS)
    honest = reportgen.verify(reports[kind], data.assign(note="unused"))
    assert honest.ok
    assert ("the pages with the record" in honest.compared) == (kind != "json")
    data.loc[3, "vasant"] += 1e-9
    (difference,) = reportgen.verify(reports[kind], data).differences
    assert difference.startswith("Data: the values differ")


def edited(path, folder, change):
    record = json.loads(path.read_text("utf-8"))
    change(record)
    (folder / "edited.json").write_text(json.dumps(record))
    return folder / "edited.json"


def test_every_figure_is_compared(reports, tmp_path):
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

    found = reportgen.verify(
        edited(reports["json"], tmp_path, lambda stored: stored.update(nudge(stored))), TEN_MONTHS
    )
    assert len(found.differences) == len(figures) > 100


def test_rounding_and_other_wording_are_no_difference(reports, tmp_path):
    def change(record):
        record["coefficients"]["nakshatra"]["se"] *= 1 + 1e-9
        record["provenance"]["versions"] = {"reportgen": "0.0.1", "wording": "other"}
        record["claims"][0]["text"] = "Older words."

    assert reportgen.verify(edited(reports["json"], tmp_path, change), TEN_MONTHS)


def test_an_edited_verdict_is_named(reports, tmp_path):
    path = edited(reports["json"], tmp_path, lambda record: record["claims"][1].update(verdict="supported"))
    (difference,) = reportgen.verify(path, TEN_MONTHS).differences
    assert difference.startswith("Verdict: C2")


@pytest.mark.parametrize("reseal", [False, True])
def test_an_edited_html_page_fails(reports, tmp_path, reseal):
    page = reports["html"].read_text("utf-8")
    changed = page.replace(">Not established<", ">Supported<", 1)
    if reseal:
        changed = changed.replace(seal.html_digest(page), seal.html_digest(changed))
    (tmp_path / "audit.html").write_text(changed, "utf-8")
    (difference,) = reportgen.verify(tmp_path / "audit.html", TEN_MONTHS).differences
    assert difference.startswith("Pages")


def test_other_line_endings_are_no_edit(reports, tmp_path):
    (tmp_path / "audit.html").write_bytes(reports["html"].read_bytes().replace(b"\n", b"\r\n"))
    assert reportgen.verify(tmp_path / "audit.html", TEN_MONTHS)


PDF_EDITS = {
    "saved again": lambda writer: None,
    "page removed": lambda writer: writer.remove_page(2),
    "page overlaid": lambda writer: writer.pages[0].merge_page(writer.pages[1]),
    "cropped": lambda writer: setattr(writer.pages[0].cropbox, "bottom", 500),
    "made transparent": lambda writer: [
        state.get_object().update({NameObject("/ca"): NumberObject(0)})
        for state in writer.pages[0]["/Resources"]["/ExtGState"].values()
    ],
    "annotated": lambda writer: writer.add_annotation(
        0, FreeText(text="Supported", rect=(400, 500, 500, 520))
    ),
}


@pytest.mark.parametrize("edit", PDF_EDITS)
def test_edited_pdf_pages_fail(reports, tmp_path, edit):
    writer = pypdf.PdfWriter(clone_from=reports["pdf"])
    PDF_EDITS[edit](writer)
    writer.write(tmp_path / "audit.pdf")
    assert reportgen.verify(tmp_path / "audit.pdf", TEN_MONTHS).ok == (edit == "saved again")


def test_embedded_data_need_no_file(tmp_path):
    data = design().assign(
        g=lambda d: pd.Categorical(d.g, ["r", "p", "q"]), flag=lambda d: d.c > 0, private="hidden"
    )
    data = data.assign(
        day=pd.date_range("2024-01-01", periods=60)[::-1], a=data.a.astype("float32").mask(data.index == 3)
    )
    reportgen.audit(data, "y ~ a + g + flag + C(n)", time="day", by="site", embed_data=True).save(
        tmp_path / "audit.html"
    )
    assert reportgen.verify(tmp_path / "audit.html")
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
def test_a_bad_record_is_refused(reports, tmp_path, change, words):
    with pytest.raises(ReportgenError, match=words):
        reportgen.load(edited(reports["json"], tmp_path, change))


def test_a_stored_formula_runs_no_code(reports, tmp_path):
    path = edited(
        reports["json"],
        tmp_path,
        lambda record: record["options"].update(formula=f"vasant ~ open('{tmp_path}/made', 'w')"),
    )
    with pytest.raises(ReportgenError, match="not one of the functions"):
        reportgen.verify(path, TEN_MONTHS)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("kind", ["pdf", "html", "json"])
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


@pytest.mark.parametrize("kind", ["json", "pdf"])
def test_format_version_1_opens_whole(kind, tmp_path):
    """These files stand for what users have stored. They are never made again."""
    stored = leaves(json.loads((FIXTURES / "version-1.json").read_text("utf-8")))
    audit = reportgen.load(FIXTURES / f"version-1.{kind}")
    assert leaves(audit.to_dict()).items() >= (stored | {".format_version": 2, ".method_version": 1}).items()
    audit.save(tmp_path / "again.html")
    assert reportgen.verify(
        FIXTURES / f"version-1.{kind}", FIXTURES / "version-1.csv", new_data=FIXTURES / "version-1.csv"
    )
    options = reportgen.audit(FIXTURES / "version-1.toml").record.options
    assert replace(options, show_levels=("g", "zone", "site")) == audit.record.options
