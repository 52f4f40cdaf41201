"""The version-1 fixtures stand for what users have stored. They are never made again."""

import json
from pathlib import Path

import pandas as pd
import pytest
from msgspec.structs import replace
from support import TEN_MONTHS, command, leaves

import reportgen
from reportgen import ReportgenError, pipeline
from reportgen.record.base import Verdict

FIXTURES = Path(__file__).parents[1] / "fixtures"
REPORT, SETTINGS = FIXTURES / "version-1.json", FIXTURES / "version-1.toml"
MIXED = FIXTURES / "version-1-mixed.csv"
LOGISTIC = FIXTURES / "version-1-logistic.json"
ONLY_THE_MODEL = pd.read_csv(MIXED)[["event", "a", "b", "c"]]  # With no units for a new challenge to find.


def status(result):
    """The exit status that the command gives for this result."""
    if result.differences:
        return 1
    return 2 if result.not_compared else 0


@pytest.mark.parametrize("kind", ["json", "pdf"])
def test_format_version_1_opens_whole(kind):
    stored = leaves(json.loads(REPORT.read_text("utf-8")))
    audit = reportgen.load(FIXTURES / f"version-1.{kind}")
    assert leaves(audit.to_dict()).items() >= (stored | {".format_version": 2, ".method_version": 1}).items()
    assert reportgen.verify(FIXTURES / f"version-1.{kind}", SETTINGS)
    options = reportgen.audit(SETTINGS).record.options
    assert replace(options, show_levels=("g", "zone", "site")) == audit.record.options


def test_a_copy_in_any_format_is_still_of_the_earlier_method(tmp_path):
    copies = [tmp_path / f"copy.{kind}" for kind in ("json", "html", "eml")]  # The email holds a PDF.
    reportgen.load(LOGISTIC).save(*copies, tmp_path / "copy.md")
    for copy in copies:
        result = reportgen.verify(copy, MIXED)
        assert result.ok
        assert "made under method 1" in str(result)
        assert ("the pages with the record" in result.compared) == (copy.suffix != ".json")


@pytest.mark.parametrize("key", ["options", "terms", "coefficients", "claims"])
@pytest.mark.parametrize("value", [None, [3], {"a": 3}])
def test_a_damaged_record_of_format_1_is_refused(edited, key, value):
    with pytest.raises(ReportgenError, match="edited or damaged"):
        reportgen.load(edited(REPORT, lambda record: record.update({key: value})))


@pytest.mark.parametrize("name", ["logistic", "stored-terms", "deflator", "people"])
def test_no_change_of_method_looks_like_an_edit(name):
    data = pd.read_csv(MIXED)
    result = reportgen.verify(FIXTURES / f"version-1-{name}.json", data)
    assert result.differences == ()
    assert "the data's hash, and the figures that no method changes" in result.compared
    data.loc[7, "a"] += 1e-9
    assert status(reportgen.verify(FIXTURES / f"version-1-{name}.json", data)) == 1


def test_levels_that_were_printed_stay_named():
    assert reportgen.load(FIXTURES / "version-1-people.json").record.options.show_levels == ("employee",)


def find(record, kind, subject):
    return next(each for each in record["claims"] if (each["kind"], each["subject"]) == (kind, subject))


def test_the_command_says_what_todays_method_gives_and_why(edited):
    path = edited(REPORT, lambda record: find(record, "direction", "b").update(verdict="supported"))
    done = command("verify", path, SETTINGS)
    assert done.returncode == 2
    reason = next(line for line in done.stdout.splitlines() if "is supported in the report" in line)
    assert "Not established" in reason
    assert "With a in the model too" in reason


def make_up(record, **fields):
    record["claims"].append(find(record, "direction", "a") | fields)


FORGERIES = {
    "coefficient": (1, lambda record: record["coefficients"]["a"].update(estimate=1.03)),
    "standard error": (1, lambda record: record["coefficients"]["b"].update(se=0.01)),
    "range": (1, lambda record: record["coefficients"]["b"].update(loo_max=-0.2)),
    "solo estimate": (1, lambda record: record["coefficients"]["b"].update(solo=-0.2)),
    "coefficient removed": (1, lambda record: record["coefficients"].pop("Intercept")),
    "fit": (1, lambda record: record["fit"].update(r_squared=0.99)),
    "rows": (1, lambda record: record["rows"].update(used=480)),
    "VIF": (1, lambda record: record["terms"]["a"].update(vif=1.1)),
    "formula": (1, lambda record: record["model"].update(formula="y ~ a + b")),
    "outcome": (1, lambda record: record["model"].update(outcome="profit")),
    "estimate": (1, lambda record: find(record, "direction", "a").update(estimate=2.0)),
    "author's text": (1, lambda record: record["claims"][0].update(text="g[q] > 100")),
    "author's sentence": (1, lambda record: record["claims"][1].update(sentence="All is well.")),
    "author's claim removed": (1, lambda record: record["claims"].pop(1)),
    "made-up stated claim": (1, lambda record: make_up(record, kind="stated", text="a > 5")),
    "another's figures": (1, lambda record: make_up(record, about=["b"], coefficient="b", subject="b")),
    "made-up joint test": (2, lambda record: make_up(record, kind="term", about=["b"], coefficient=None)),
    "verdict": (2, lambda record: record["claims"][1].update(verdict="supported")),
    "interval": (2, lambda record: find(record, "direction", "a").update(ci_low=1.0)),
    "subject": (2, lambda record: find(record, "direction", "a").update(subject="price")),
    "weights": (2, lambda record: find(record, "combined", "a").update(weights={"a": 1.0, "b": -1.0})),
    "label": (2, lambda record: record["coefficients"]["a"].update(label="b")),
}


@pytest.mark.parametrize("name", FORGERIES)
def test_a_forged_record_never_passes(edited, name):
    expected, change = FORGERIES[name]
    assert status(reportgen.verify(edited(REPORT, change), SETTINGS)) == expected


def test_a_claim_about_a_made_up_input_is_refused(edited):
    path = edited(REPORT, lambda record: make_up(record, about=["x"], coefficient="price"))
    with pytest.raises(ReportgenError, match="edited or damaged"):
        reportgen.verify(path, SETTINGS)


def test_a_current_record_gains_nothing_by_naming_an_earlier_method(reports, edited):
    def relabelled(**fields):
        def change(record):
            record["method_version"] = 1
            record["claims"][1].update(fields)

        return reportgen.verify(edited(reports["json"], change), TEN_MONTHS)

    assert not relabelled(verdict="supported")
    assert status(relabelled(text="All is well.")) == status(relabelled(estimate=9.0)) == 1


def test_what_a_method_decides_may_differ_and_is_named(edited):
    def change(record):
        record["checks"]["variance_inflation"]["status"] = "pass"
        record["coefficients"]["a"]["tenth_min"] = 0.1
        record["fit"]["residual_autocorrelation"] = 0.5
        record["claims"].pop()
        record["claims"].reverse()

    result = reportgen.verify(edited(REPORT, change), SETTINGS)
    assert result.ok
    for words in ("pass -> fail", "tenth_min", "residual_autocorrelation", "that the report lacks"):
        assert words in str(result)


@pytest.fixture
def later_method(monkeypatch):
    """Call it with a function of the claims, to have every audit give what that function returns."""
    compute = pipeline.compute

    def install(change):
        def changed(*arguments):
            record = compute(*arguments)
            return replace(record, claims=tuple(change(record.claims)))

        monkeypatch.setattr(pipeline, "compute", changed)

    return install


@pytest.mark.parametrize(("report", "data"), [(REPORT, SETTINGS), (LOGISTIC, ONLY_THE_MODEL)])
def test_a_claim_that_is_no_longer_made_is_confirmed_by_stating_it(later_method, edited, report, data):
    later_method(lambda claims: [each for each in claims if each.kind == "stated" or not each.coefficient])
    result = reportgen.verify(report, data)
    assert result.ok
    assert "put to it as a stated claim" in str(result)
    for kind, subject, fields in [
        ("direction", "b", {"verdict": "supported"}),
        ("direction", "a", {"estimate": 5.0}),
        ("combined", "a", {"estimate": 5.0}),
        ("combined", "a", {"verdict": "not_established"}),
    ]:
        path = edited(report, lambda record: find(record, kind, subject).update(fields))  # noqa: B023
        assert status(reportgen.verify(path, data)) != 0


@pytest.mark.parametrize(("verdict", "expected"), [(Verdict.SUPPORTED, 0), (Verdict.NOT_ESTABLISHED, 2)])
def test_a_groups_joint_test_is_answered_by_a_claim_that_takes_it_in(later_method, verdict, expected):
    def merged(claim):
        if claim.kind == "combined" and "g" in claim.about:
            return replace(claim, about=("g", "zone"), verdict=verdict, cause="weak_evidence")
        return claim

    later_method(lambda claims: map(merged, claims))
    assert status(reportgen.verify(REPORT, SETTINGS)) == expected


def test_a_joint_test_that_is_gone_stays_unconfirmed(later_method):
    later_method(lambda claims: [each for each in claims if each.subject != "cpi"])
    result = reportgen.verify(FIXTURES / "version-1-deflator.json", MIXED)
    assert status(result) == 2
    assert any("cpi matters" in line and "makes no such claim" in line for line in result.unconfirmed)


def test_data_that_today_are_refused_leave_the_report_unconfirmed(tmp_path):
    result = reportgen.verify(FIXTURES / "version-1.pdf", pd.read_csv(FIXTURES / "version-1.csv")[["y", "a"]])
    assert status(result) == 2
    assert "The data have no column" in result.not_compared[0]
    assert result.compared[0] == "the pages with their digest"
    with pytest.raises(ReportgenError, match="absent"):
        reportgen.verify(REPORT, tmp_path / "absent.csv")


def test_diff_names_a_change_of_method():
    setting = reportgen.diff(REPORT, reportgen.audit(SETTINGS)).setting
    assert setting[-1].startswith("Method: version 1 -> version ")


BLOCKS, BLOCKS_DATA = FIXTURES / "version-1-blocks.json", FIXTURES / "version-1-blocks.csv"


def test_claims_that_a_block_or_a_control_has_replaced_are_confirmed():
    result = reportgen.verify(BLOCKS, BLOCKS_DATA)
    assert result.ok
    assert "only adjusts for shop" in str(result)
    assert "would not make C1 and C2" in str(result)


@pytest.mark.parametrize(
    ("kind", "subject", "fields"),
    [
        ("combined", "s1", {"verdict": "fragile"}),
        ("combined", "s1", {"estimate": 2.0}),
        ("combined", "age", {"weights": {"age": 1.0, "s2": 1.0}}),
        ("term", "shop", {"verdict": "not_established"}),
    ],
)
def test_such_a_claim_is_left_unconfirmed_if_it_differs(edited, kind, subject, fields):
    path = edited(BLOCKS, lambda record: find(record, kind, subject).update(fields))
    assert status(reportgen.verify(path, BLOCKS_DATA)) == 2


def test_a_combined_claim_may_be_confirmed_in_the_smaller_model_that_it_came_from(later_method):
    def sums_fail(claim):
        return replace(claim, verdict=Verdict.FRAGILE, cause="one_row") if claim.kind == "stated" else claim

    later_method(lambda claims: map(sums_fail, claims))
    assert reportgen.verify(BLOCKS, BLOCKS_DATA).ok
