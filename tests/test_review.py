"""Claims across specifications, claims about a VIF, a review over versions, and accuracy on new rows."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import reportgen
from reportgen import ReportgenError
from reportgen.wording.document import Document
from reportgen.wording.printable import printable


def study(seed=0, rows=400, slope=1.0):
    """a and its twin overlap. x goes with y only through z, and points the other way with z held fixed."""
    rng = np.random.default_rng(seed)
    a, c, z, noise = rng.normal(size=(4, rows))
    x = z + rng.normal(0, 0.7, rows)
    data = pd.DataFrame({"a": a, "twin": a + rng.normal(0, 0.05, rows), "c": c, "z": z, "x": x})
    y = slope * (a + 0.5 * c + 2 * z - 0.5 * x) + noise
    gappy = np.where(np.arange(rows) % 5, rng.normal(size=rows), np.nan)
    return data.assign(y=y, gappy=gappy, g=rng.choice(list("pqrstu"), rows), ill=np.where(y > 0, "yes", "no"))


DATA = study()
FULL = "y ~ a + twin + c + z + x"


def lines(audit):
    return {label: " ".join(items) for label, items in Document(audit.record).answer.lines}


def test_each_specification_is_its_own_fit_on_its_own_rows():
    formulas = ["y ~ c", "y ~ c + gappy", "y ~ a", "y ~ c * a", "y ~ c + z | g"]
    audit = reportgen.audit(DATA, FULL, claims="c > 0", baselines=formulas, cov="HC1")
    found = audit.claims[0].specifications
    assert [each.formula for each in found] == ["y ~ c", "y ~ c + gappy", "y ~ c + z | g"]
    for each in found:
        fit = smf.ols(each.formula.replace("|", "+"), DATA).fit(cov_type="HC1", use_t=True)
        assert (each.estimate, each.ci_low, each.ci_high) == pytest.approx(
            (fit.params.c, *fit.conf_int().loc["c"])
        )
    assert "Specification 3 has other rows" in Document(audit.record).specifications.note
    assert "Claim 1 holds in the four specifications that have its terms" in lines(audit)["Specifications"]


def test_a_baseline_takes_the_audited_effects_unless_it_has_none():
    found = reportgen.audit(DATA, "y ~ c + z | g", claims="c > 0", baselines=["c", "c | 0"]).claims[0]
    expected = [smf.ols(formula, DATA).fit().params.c for formula in ("y ~ c + g", "y ~ c")]
    assert [each.estimate for each in found.specifications] == pytest.approx(expected)


def test_a_reversal_is_a_finding_and_changes_no_verdict():
    alone = reportgen.audit(DATA, FULL, claims="x < 0")
    audit = reportgen.audit(DATA, FULL, claims="x < 0", baselines=["x + z", "x"])
    assert [each.verdict for each in audit.claims] == [each.verdict for each in alone.claims]
    assert not alone.findings
    assert [(each.severity, each.text) for each in audit.findings] == [
        ("medium", "Specification 3 reverses claim 1.")
    ]


def test_a_ratios_specifications_are_shown_as_ratios():
    audit = reportgen.audit(DATA, "ill ~ a + c + z", family="binomial", claims="OR(c) > 1", baselines="c + z")
    ((_, (estimates, _, _)),) = Document(audit.record).specifications.tables
    fit = smf.logit("ill ~ c + z", DATA.assign(ill=(DATA.ill == "yes") * 1)).fit(disp=0)
    assert float(estimates[2]) == round(np.exp(fit.params.c), 1)


def test_fitted_baselines_keep_their_own_errors_and_the_report_verifies(tmp_path):
    other = smf.ols("y ~ x", DATA[:300]).fit(cov_type="HC3", use_t=True)
    audit = reportgen.audit(DATA, FULL, claims="x < 0", baselines=[other, "x + z"])
    last = audit.claims[0].specifications[-1]
    assert (last.ci_low, last.ci_high) == pytest.approx(tuple(other.conf_int().loc["x"]))
    audit.save(tmp_path / "a.html")
    assert reportgen.verify(tmp_path / "a.html", DATA)
    with pytest.raises(ReportgenError, match="another outcome"):
        reportgen.audit(DATA, FULL, baselines=[smf.ols("z ~ x", DATA).fit()])
    with pytest.raises(ReportgenError, match="as baselines="):
        reportgen.audit([other, other])


def test_overlap_that_no_claim_touches_brings_no_advice():
    audit = reportgen.audit(DATA, FULL, claims="c > 0")
    document = Document(audit.record)
    assert f"c has a variance inflation factor (VIF) of {audit.terms['c'].vif:.2f}" in document.answer.overlap
    assert not (document.remedies or document.suggestion or audit.findings or audit.record.suggested_formula)
    assert Document(reportgen.audit(DATA, FULL, claims="a > 0").record).remedies


@pytest.mark.parametrize(
    ("text", "verdict", "about"),
    [
        ("VIF(c) < 5", "supported", "c"),
        ("vif( twin ) <= 10", "contradicted", "twin"),
        ("VIF(twin) > 10", "supported", "twin"),
        ("VIF(c) > 1.5", "contradicted", "c"),
    ],
)
def test_a_claim_about_a_vif(text, verdict, about, tmp_path):
    audit = reportgen.audit(DATA, FULL, claims=["z > 0", text, "x < 0"])
    assert [each.text for each in audit.claims[:3]] == ["z > 0", text, "x < 0"]
    others = " + ".join({"a", "twin", "c", "z", "x"} - {about})
    assert audit.claims[1].estimate == pytest.approx(
        1 / (1 - smf.ols(f"{about} ~ {others}", DATA).fit().rsquared)
    )
    assert audit.claims[1].verdict == verdict
    audit.save(tmp_path / "a.html", tmp_path / "a.xlsx")
    assert reportgen.verify(tmp_path / "a.html", DATA)


def test_a_claim_about_every_vif_and_one_that_is_exact_or_unmeasured():
    def verdict(formula, text, **options):
        return (
            reportgen.audit(DATA.assign(double=2 * DATA.c), formula, claims=text, **options).claims[0].verdict
        )

    assert verdict(FULL, "VIF < 10") == "contradicted"
    assert verdict("y ~ a + c", "VIF < 10") == "supported"
    assert verdict("y ~ a + c + double", "VIF(c) < 1000") == "contradicted"
    assert verdict(FULL, "VIF(c) < 5", controls="c") == "not_established"
    with pytest.raises(ReportgenError, match="Write VIF"):
        verdict(FULL, "VIF(c) = 2")


@pytest.fixture(scope="module")
def first():
    """Version 1, with an answer to its overlap and a finding of the reviewer's."""
    (overlap,) = reportgen.audit(DATA, FULL).findings
    answer = {"finding": overlap.id, "status": "waived", "response": "Only <b>the pair</b> is quoted"}
    own = {"severity": "high", "text": "The sample is old"}
    return reportgen.audit(DATA, FULL, responses=[answer], findings=[own], model_version=1)


def test_peoples_words_are_shown_as_text_and_change_nothing(first, tmp_path):
    plain = reportgen.audit(DATA, FULL).record
    assert (first.record.claims, first.record.decision) == (plain.claims, plain.decision)
    first.save(*(tmp_path / f"a.{suffix}" for suffix in ("html", "md", "docx", "xlsx")))
    page = (tmp_path / "a.html").read_text("utf-8")
    assert "The owner’s words: “Only &lt;b&gt;the pair&lt;/b&gt; is quoted”" in page
    assert reportgen.verify(tmp_path / "a.html", DATA)
    (tmp_path / "b.html").write_text(page.replace("sample is old", "sample is new"), "utf-8")
    assert not reportgen.verify(tmp_path / "b.html", DATA)


def test_an_id_lasts_over_other_rows_claims_and_labels(first):
    other = reportgen.audit(
        study(1), "y ~ twin + a + z + x + c", claims=["z > 0", "twin > 0"], labels={"a": "A"}
    )
    assert first.findings[0].id in [each.id for each in other.findings]


def test_findings_are_closed_kept_or_new_in_the_next_version(first, tmp_path):
    overlap, own = first.findings

    def second(formula, **options):
        audit = reportgen.audit(
            DATA.assign(triplet=DATA.a + 0.05 * study(3).c), formula, previous=first, **options
        )
        return audit, {each.id: (each.history, each.status) for each in audit.findings}

    assert second(FULL)[1] == {overlap.id: ("open", "waived"), own.id: ("open", "open")}
    assert second(FULL + " + triplet")[1][overlap.id] == ("open", "open")  # The waiver was for less.
    closing = [{"finding": own.id, "status": "closed", "response": "It was renewed"}]
    mended, statuses = second("y ~ a + c + z + x", responses=closing)
    assert set(statuses.values()) == {("closed", "closed")}
    assert "Findings since version 1: 2 closed." in lines(mended)["Review"]
    assert any(
        line.startswith("Not established, now supported")
        for line in mended.record.review.previous.changed_verdicts
    )
    assert not reportgen.audit(DATA, "y ~ a + c + z + x", previous=mended).findings
    mended.save(tmp_path / "v2.html")
    assert reportgen.verify(tmp_path / "v2.html", DATA.assign(triplet=DATA.a + 0.05 * study(3).c))


def test_what_was_not_looked_for_again_is_not_closed():
    earlier = reportgen.audit(DATA, "y ~ x + z", claims="x < 0", baselines="x")
    (finding,) = reportgen.audit(DATA, "y ~ x + z", claims="x < 0", previous=earlier).findings
    assert (finding.history, finding.status) == ("unchecked", "open")


def test_the_register_counts_what_is_still_open(first, tmp_path):
    first.save(tmp_path / "a.json")
    assert reportgen.register(tmp_path).entries[0].findings == {"High": 1, "Medium": 0, "Low": 0}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"finding": "F1"}, "no finding's id"),
        ({"status": "closed"}, "closes only when"),
        ({"status": "ignored"}, "Use accepted, disputed or waived"),
        ({"answer": "Yes"}, "has no key 'answer'"),
    ],
)
def test_a_bad_response_is_refused(first, change, message):
    response = {"finding": first.findings[0].id, "status": "accepted", "response": "Yes"} | change
    with pytest.raises(ReportgenError, match=message):
        reportgen.audit(DATA, FULL, responses=[response])


def test_a_settings_file_cannot_copy_a_report_from_outside_its_folder(first, tmp_path):
    first.save(tmp_path / "private.json")
    (tmp_path / "package").mkdir()
    DATA.to_csv(tmp_path / "package" / "d.csv", index=False)
    settings = tmp_path / "package" / "audit.toml"
    settings.write_text(f'data = "d.csv"\nformula = {json.dumps(FULL)}\nprevious = "../private.json"')
    with pytest.raises(ReportgenError, match="--previous"):
        reportgen.audit(settings)
    with pytest.raises(ReportgenError, match=r"private\.json"):
        reportgen.audit(DATA, FULL, previous=tmp_path / "private.json", outputs=tmp_path / "private.json")


def test_a_fall_in_accuracy_is_a_finding():
    later, fit = study(1, slope=0.4), smf.ols("y ~ a + c + z", DATA).fit()
    audit = reportgen.audit(DATA, "y ~ a + c + z", new_data=later, purpose="prediction")
    found = audit.record.accuracy
    assert (found.fitted, found.new) == pytest.approx((fit.rsquared, r2_score(later.y, fit.predict(later))))
    assert audit.record.decision != "ready"
    assert any(each.text.startswith("R² falls from") for each in audit.findings)


def test_a_fall_by_chance_is_seldom_a_finding():
    def has_fallen(seed):
        data = study(seed, 600)
        audit = reportgen.audit(
            data[:300], "ill ~ z", family="binomial", new_data=data[300:], independent=True
        )
        return audit.record.accuracy.has_fallen

    assert sum(map(has_fallen, range(40))) <= 3


@pytest.mark.parametrize("from_a_file", [False, True])
def test_a_penalised_pipeline_is_run_on_the_raw_new_rows(from_a_file, tmp_path):
    steps = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["gappy", "a"]),
        (FunctionTransformer(lambda frame: np.tanh(frame)), ["z"]),
        (OneHotEncoder(drop="first"), ["g"]),
    )
    inputs, later = ["gappy", "a", "z", "g"], study(1)
    model = make_pipeline(steps, LogisticRegression(C=0.02, class_weight="balanced")).fit(
        DATA[inputs], DATA.ill
    )
    later.to_csv(tmp_path / "later.csv", index=False)
    new_data = tmp_path / "later.csv" if from_a_file else later
    found = reportgen.audit(model, X=DATA[inputs], y=DATA.ill, new_data=new_data).record.accuracy
    expected = [roc_auc_score(each.ill, model.decision_function(each[inputs])) for each in (DATA, later)]
    assert [found.fitted, found.new] == pytest.approx(expected)


def test_new_rows_with_a_gap_that_no_step_fills_are_left_out():
    later, inputs = study(1).assign(a=lambda data: data.a.where(data.index > 9)), ["a", "z"]
    model = make_pipeline(StandardScaler(), Ridge(100)).fit(DATA[inputs], DATA.y)
    record = reportgen.audit(model, X=DATA[inputs], y=DATA.y, new_data=later).record
    assert record.accuracy.new == pytest.approx(r2_score(later.y[10:], model.predict(later[inputs][10:])))
    assert record.claims[0].new_rows.dropped == 10


def test_the_new_datas_own_order_of_levels_changes_nothing():
    later = study(1)
    reordered = later.assign(
        ill=pd.Categorical(later.ill, ["yes", "no"]), g=pd.Categorical(later.g, list("utsrqp"))
    )
    plain, other = (
        reportgen.audit(DATA, "ill ~ z + g", family="binomial", new_data=each).record
        for each in (later, reordered)
    )
    assert (other.accuracy, other.claims) == (plain.accuracy, plain.claims)


def test_counts_of_successes_are_scored_as_their_trials_are():
    def trials(data):
        return data.assign(dose=data.z.round(1), hit=(data.ill == "yes") * 1, miss=(data.ill == "no") * 1)

    first, later = trials(DATA), trials(study(1))
    counts, later_counts = (
        each.groupby("dose", as_index=False)[["hit", "miss"]].sum() for each in (first, later)
    )
    expected = reportgen.audit(first, "hit ~ dose", family="binomial", new_data=later).record.accuracy
    found = reportgen.audit(
        counts, "cbind(hit, miss) ~ dose", family="binomial", new_data=later_counts
    ).record.accuracy
    assert (found.fitted, found.new) == pytest.approx((expected.fitted, expected.new))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"baselines": "x"}, {"baselines": "x + z + c"}),
        ({"reported": {"Intercept": 0, "x": 5, "z": -2}}, {}),
        ({"new_data": study(1).eval("y = y + 20")}, {"new_data": study(1).drop(columns="y")}),
    ],
)
def test_a_finding_is_not_closed_by_withholding_what_showed_it(before, after):
    earlier = reportgen.audit(DATA, "y ~ x + z", claims="x < 0", **before)
    later = reportgen.audit(DATA, "y ~ x + z", claims="x < 0", previous=earlier, **after)
    assert {each.history for each in later.findings} == {"unchecked"}


def test_the_printed_ids_are_those_of_python_whatever_the_text():
    own = [{"severity": "low", "text": "Two\nlines, \u05e9\u05dc\u05d5\u05dd \u202e\U0001f600"}]
    audit = reportgen.audit(DATA.rename(columns={"twin": "\u5e74"}), "y ~ a + \u5e74", findings=own)
    shown = Document(printable(audit.record, also="\u5e74\U0001f600")).review.entries
    assert [each.id for each in shown] == [each.id for each in audit.findings]
    assert shown[-1].text.startswith("Two lines")


def test_a_covariance_of_an_unnamed_outcome_takes_a_fitted_baseline():
    fit, other = (smf.ols(formula, DATA).fit() for formula in ("y ~ c + z", "y ~ c"))
    audit = reportgen.audit(
        reported=fit.params, covariance=fit.cov_params(), claims="c > 0", baselines=[other]
    )
    assert audit.claims[0].specifications[0].estimate == pytest.approx(other.params.c)
    assert "both specifications" in lines(audit)["Specifications"]
