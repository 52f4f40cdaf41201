"""Models that R saved, against R's own coefficients and standard errors. fixtures/r/make.R makes both."""

import functools
import json
import shutil
from io import BytesIO
from pathlib import Path

import pandas as pd
import pytest
from support import assert_same, claim, command, refusal

import reportgen
from reportgen.adapters import r
from reportgen.archive.stored import open_report

R_FILES = Path(__file__).parents[1] / "fixtures" / "r"
MODELS, DATA = R_FILES / "models.rds", R_FILES / "data.csv"
EXPECTED = json.loads((R_FILES / "expected.json").read_text())
NOT_REFITTED = (
    "inverse_gaussian",
    "weibull",
    "lme",
    "gls",
    "zeroinfl",
    "fenegbin",
    "femlm",
    "clogit",
    "tobit",
    "jackknife",
    "lm_robust",
    "iv_robust",
)
HOLDING_NO_ROWS = (
    "lm_no_frame",
    "cox",
    "cox_clustered",
    "cox_curves",
    "feols",
    "feols_codes",
    "fepois",
    "feols_default",
    "feols_joined",
    "feols_vector",
    "feols_split",
    "feols_zeros",
    "feols_events",
    "fepois_default",
    "cox_strata",
    "instrumented",
)
REFITTED = [name for name in EXPECTED if name not in (*NOT_REFITTED, "lm_aliased", "lm_person")]
read_once = functools.cache(r.objects_in)


@pytest.fixture(autouse=True)
def _read_each_file_once(monkeypatch):
    monkeypatch.setattr(r, "objects_in", read_once)


def audited(name, data=DATA, **options):
    return reportgen.audit(data, model=MODELS, r_object=name, **{"independent": True, **options})


def assert_as_in_r(audit, name, tolerance):
    """The two programs name coefficients differently, so they are paired in order of size."""
    estimates, errors = EXPECTED[name]["estimates"], EXPECTED[name]["errors"]
    audited_names = [each for each in estimates if not each.startswith("zero_") and "|" not in each]
    theirs = sorted((estimates[each], errors[each]) for each in audited_names)
    ours = sorted((each.estimate, each.se) for each in audit.coefficients.values())
    for (estimate, error), (their_estimate, their_error) in zip(ours, theirs, strict=True):
        assert estimate == pytest.approx(their_estimate, abs=tolerance * their_error)
        assert error == pytest.approx(their_error, rel=tolerance)


@pytest.mark.parametrize("data", [DATA, None], ids=["on data", "alone"])
@pytest.mark.parametrize("name", REFITTED)
def test_the_refit_is_rs_model(name, data):
    audit = audited(name, data)
    # geepack and statsmodels estimate the working correlation with different degrees of freedom.
    assert_as_in_r(audit, name, 2e-2 if name == "gee" else 2e-3)
    if data is None and name in HOLDING_NO_ROWS:
        assert "does not hold its rows" in audit.record.model.no_rows.reason
    else:
        assert audit.checks["reproduction"].status == "pass"


@pytest.mark.parametrize("name", NOT_REFITTED)
def test_what_cannot_be_refitted_is_audited_from_its_covariance(name):
    audit = audited(name)
    assert_as_in_r(audit, name, 1e-7)
    overlap_from = None if name == "iv_robust" else "unknown" if name == "lm_robust" else "classical"
    assert audit.record.model.no_rows.overlap_from == overlap_from
    assert "supported" not in {each.verdict for each in audit.claims}


@pytest.mark.parametrize("data", [DATA, None], ids=["on data", "alone"])
@pytest.mark.parametrize("name", ["feols_default", "feols_joined", "feols_vector", "fenegbin", "femlm"])
def test_fixests_p_values_are_those_of_its_summary(name, data):
    found = claim(audited(name, data), "direction", "a")
    assert found.p_value == pytest.approx(EXPECTED[name]["p_values"]["a"], rel=1e-5)


@pytest.mark.parametrize(
    ("name", "title", "ratio", "formula"),
    [
        ("weibull", "Accelerated failure time model (weibull)", "time ratio", "Surv(days, died) ~ a + g"),
        ("clogit", "Conditional logistic regression", "odds ratio", "died ~ a + size + strata(site)"),
        ("fenegbin", "Negative binomial regression", "rate ratio", "visits ~ a + g"),
        ("ivreg", "Two-stage least squares", None, "y ~ size | a ~ b"),
        ("iv_robust", "Instrumental-variables regression", None, "y ~ a + size | b + size"),
        ("lm_robust", "Least squares with fixed effects", None, "y ~ a + size | site"),
    ],
)
def test_a_model_is_called_what_it_is(name, title, ratio, formula):
    model = audited(name).record.model
    assert (model.scale.model, model.scale.ratio, model.formula) == (title, ratio, formula)


def test_a_survival_time_model_speaks_of_the_time():
    found = claim(audited("weibull"), "direction", "a")
    assert EXPECTED["weibull"]["estimates"]["a"] < 0
    assert found.text.startswith("days are about 31% lower")


@pytest.mark.parametrize("name", ["lm_positions", "lm_matrix"])
def test_each_column_of_a_table_or_a_matrix_is_an_input(name):
    data = pd.read_csv(DATA)
    other = data["size"] if name == "lm_positions" else data.a + data.w / 10
    vifs = [each.vif for each in audited(name, None).terms.values()]
    assert vifs == pytest.approx([1 / (1 - data.a.corr(other) ** 2)] * 2)


def test_a_person_in_a_comparison_is_numbered(tmp_path):
    doctors = [f"{first} {last}" for last in ("Okoro", "Lind") for first in ("Ada", "Bo", "Cy", "Di")]
    for data in (None, pd.read_csv(DATA).assign(doctor=doctors * 12)):
        audit = audited("lm_person", data)
        assert audit.checks["reproduction"].status == "pass"
        assert "Lind" not in str(audit.to_dict())


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("negbin", "Negative binomial regression"),
        ("quasipoisson", "Quasi-Poisson regression, log link"),
        ("poisson", "Poisson regression, log link"),
        ("zeroinfl", "Zero-inflated model"),
    ],
)
def test_a_count_model_without_rows_is_named_for_what_it_is(name, title, monkeypatch):
    monkeypatch.setattr(r, "is_data_frame", lambda value: False)  # As if it had been saved without its rows.
    model = audited(name, None).record.model
    assert model.no_rows
    assert (model.scale.model, model.scale.ratio) == (title, "rate ratio")


def test_overlap_is_measured_in_the_classical_covariance_of_a_clustered_fit():
    alone, on_rows = audited("feols", None), audited("feols")
    assert [each.vif for each in alone.terms.values()] == pytest.approx(
        [each.vif for each in on_rows.terms.values()]
    )


def test_the_object_gives_the_audit_of_its_formula():
    from_formula = reportgen.audit(DATA, "visits ~ a + b + offset(log(size))", family="poisson")
    assert_same(
        audited("poisson", independent=False),
        from_formula,
        without=("reproduction", "reported", "source", "specifications"),
    )
    assert "visits ~ a + g" in [each.formula for each in audited("poisson").record.specifications]


def test_the_reference_level_and_the_event_are_rs():
    audit = audited("logit")
    assert audit.coefficients["g[T.east]"].contrast == ("g", "east", "north")
    assert claim(audit, "direction", "a").estimate > 0  # Of the second level, bad, though good sorts later.


def test_an_aliased_column_is_found_again():
    audit = audited("lm_aliased")
    assert audit.checks["reproduction"].status == "pass"
    assert claim(audit, "direction", "size").estimate == pytest.approx(
        EXPECTED["lm_aliased"]["estimates"]["size"]
    )
    assert audit.coefficients["a"].unidentified == "exact_dependency"


def test_a_ready_made_term_is_about_its_input():
    assert audited("lm_functions").terms["pmin(size, 2)"].about == ("size",)


def test_only_the_columns_with_gaps_are_blamed_for_dropped_rows():
    assert audited("lm_curves").record.rows.missing == {"b": 2}


def test_row_numbers_are_those_of_the_data_under_a_subset():
    data = pd.read_csv(DATA)
    inside = data.assign(y=data.y.where((data.wave > 2) & (data.g != "West")))
    ours, theirs = audited("lm_subset"), reportgen.audit(inside, "y ~ a + b + g", independent=True)
    assert ours.coefficients["a"].loo_min_row == theirs.coefficients["a"].loo_min_row
    assert (ours.record.rows.used, ours.record.rows.dropped) == (theirs.record.rows.used, 0)


def test_the_rows_are_found_however_the_data_were_saved():
    data = pd.read_csv(DATA)
    copies = {
        "lm_subset": data[(data.wave > 2) & (data.g != "West")].dropna(),
        "lm": data.sort_values("y"),
        "lm_train": data.set_axis(data.index + 1).sort_values("y").reset_index(names="X"),
    }
    for name, copy in copies.items():
        assert audited(name, copy).checks["reproduction"].status == "pass"


@pytest.mark.parametrize("change", [lambda d: d.head(80), lambda d: d.assign(y=d.y + (d.wave == 1))])
def test_other_data_do_not_reproduce(change):
    assert audited("lm", change(pd.read_csv(DATA))).checks["reproduction"].status == "fail"


def test_what_does_not_go_with_the_object_is_refused():
    data, model = pd.read_csv(DATA), {"model": MODELS, "r_object": "lm"}
    assert "Choose one with --r-object" in refusal(MODELS)
    assert "Did you mean 'logit'" in refusal(MODELS, r_object="logti")
    assert "contradicts the model" in refusal(DATA, **model, family="poisson")
    assert "contradicts the model" in refusal(DATA, "y ~ a", **model)
    assert "no column 'size'" in refusal(data.drop(columns="size"), **model)
    assert "cannot be found" in refusal(data.sort_values("y"), model=MODELS, r_object="lm_subset")
    assert "holds only data" in refusal(R_FILES / "values.rds")
    assert "--cov needs rows" in refusal(MODELS, r_object="weibull", cov="HC3")


def test_another_covariance_may_be_asked_for():
    assert audited("lm", cov="cluster:site").record.model.clusters == 12


def test_a_workspace_brings_its_data_frame():
    audit = reportgen.audit(R_FILES / "workspace.RData")
    assert_as_in_r(audit, "cox", 1e-4)
    assert audit.checks["reproduction"].status == "pass"


@pytest.mark.parametrize(
    ("name", "data"),
    [("lm_subset", DATA), ("lm_curves", None), ("gee", None), ("probit_counts", DATA), ("lm_weights", None)],
)
def test_a_report_verifies_against_the_file(name, data, tmp_path):
    audited(name, data).save(tmp_path / "audit.html")
    assert reportgen.verify(tmp_path / "audit.html", data, model=MODELS)
    assert "--model" in reportgen.verify(tmp_path / "audit.html", DATA).not_compared[0]


def test_an_edited_report_does_not_verify(tmp_path):
    record = audited("lm", None).to_dict()
    record["coefficients"]["a"]["estimate"] *= 1.1
    (tmp_path / "audit.json").write_text(json.dumps(record))
    assert reportgen.verify(tmp_path / "audit.json", MODELS).differences


def test_only_the_audited_columns_are_embedded(tmp_path):
    audited("logit", None, embed_data=True).save(tmp_path / "audit.html")
    assert set(pd.read_parquet(BytesIO(open_report(tmp_path / "audit.html").data))) == {
        "state",
        "a",
        "size",
        "g",
    }


def test_from_the_command_line_and_a_settings_file(tmp_path):
    for file in (MODELS, DATA):
        shutil.copy(file, tmp_path)
    settings = tmp_path / "audit.toml"
    settings.write_text('data = "data.csv"\nmodel = "models.rds"\nr_object = "lm"\noutputs = ["audit.json"]')
    assert command("audit", settings).returncode == 0
    assert reportgen.verify(tmp_path / "audit.json", settings)


def test_a_printout_states_its_model():
    audit = reportgen.audit(DATA, reported=R_FILES / "summary.txt")
    options = audit.record.options
    assert (options.formula, options.family, options.link) == (
        "cbind(hits, trials - hits) ~ a + g",
        "binomial",
        "probit",
    )
    assert audit.checks["reproduction"].status == "pass"
    assert reportgen.verify(audit, DATA)
