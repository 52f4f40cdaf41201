"""R's surveys, instruments, imputations and wrappers, against R's own figures. See fixtures/r/make.R."""

import functools
import json
from pathlib import Path

import pandas as pd
import pytest
from support import claim, refusal

import reportgen
from reportgen.adapters import r

R_FILES = Path(__file__).parents[1] / "fixtures" / "r"
MODELS, DATA = R_FILES / "designs.rds", R_FILES / "designs.csv"
EXPECTED = json.loads((R_FILES / "designs.json").read_text())
REASONS = {
    "quadrature": "nAGQ",
    "probit": "probit link",
    "finite": "finite-population correction",
    "calibrated": "calibrated",
    "replicates": "replicate weights",
    "lost_units": "sampling units",
    "unsorted": "not sorted",
    "waves": "waves",
    "iv_origin": "intercept",
    "robcov": "robcov",
    "penalised": "penalty",
}
read_once = functools.cache(r.objects_in)


@pytest.fixture(autouse=True)
def _read_each_file_once(monkeypatch):
    monkeypatch.setattr(r, "objects_in", read_once)


def audited(name, data=DATA):
    return reportgen.audit(data, model=MODELS, r_object=name, independent=True)


def assert_as_in_r(audit, name, tolerance):
    theirs = sorted(zip(EXPECTED[name]["estimates"].values(), EXPECTED[name]["errors"].values(), strict=True))
    ours = sorted((each.estimate, each.se) for each in audit.coefficients.values())
    for (estimate, error), (their_estimate, their_error) in zip(ours, theirs, strict=True):
        assert estimate == pytest.approx(their_estimate, abs=tolerance * their_error)
        assert error == pytest.approx(their_error, rel=tolerance)


@pytest.mark.parametrize("data", [DATA, None], ids=["on data", "alone"])
@pytest.mark.parametrize("name", [name for name in EXPECTED if name not in REASONS])
def test_the_refit_is_rs_model(name, data):
    audit = audited(name, data)
    assert_as_in_r(audit, name, 2e-3)
    if data is None and name == "lrm_bare":
        assert "does not hold its rows" in audit.record.model.no_rows.reason
    else:
        assert audit.checks["reproduction"].status == "pass"


@pytest.mark.parametrize("name", REASONS)
def test_what_cannot_be_refitted_keeps_its_covariance_and_says_why(name):
    audit = audited(name)
    assert_as_in_r(audit, name, 1e-7)
    assert REASONS[name] in audit.record.model.no_rows.reason
    assert "supported" not in {each.verdict for each in audit.claims}


@pytest.mark.parametrize(
    ("name", "title", "ratio", "formula"),
    [
        ("quadrature", "Generalised linear mixed model, logit link", "odds ratio", "state ~ a + (1 | site)"),
        ("finite", "Survey-weighted regression, identity link", None, "y ~ a"),
        ("iv_origin", "Instrumental-variables regression", None, "y ~ a | b + size - 1"),
    ],
)
def test_a_model_without_rows_is_called_what_it_is(name, title, ratio, formula):
    model = audited(name).record.model
    assert (model.scale.model, model.scale.ratio, model.formula) == (title, ratio, formula)
    assert model.no_rows.overlap_from == (None if name == "iv_origin" else "classical")


def test_a_design_is_found_in_the_data_only_if_it_is_the_objects():
    options = audited("survey_nested").record.options
    assert (options.sampling_weights, options.strata, options.psu) == ("w", "area", "unit")
    data = pd.read_csv(DATA)
    assert_as_in_r(audited("survey_nested", data.assign(unit=data.wave, w=data.times)), "survey_nested", 2e-3)


@pytest.mark.parametrize(("name", "outcome"), [("caret", "state"), ("workflow", "y")])
def test_a_wrapped_outcome_has_its_own_name(name, outcome):
    audit = audited(name, None)
    assert audit.record.options.formula.split(" ~ ")[0] in (outcome, f"I({outcome} == 'bad')")
    assert claim(audit, "direction", "a").estimate > 0


def test_imputations_are_data():
    assert_as_in_r(reportgen.audit(R_FILES / "imputed.rds", "y ~ a + b + g"), "mira", 1e-7)
    assert audited("mira", R_FILES / "imputed.rds").checks["reproduction"].status == "pass"
    assert "holds only data" in refusal(R_FILES / "imputed.rds")


@pytest.mark.parametrize("name", ["survey_nested", "mira", "caret_scaled", "iv_aer"])
def test_a_report_verifies_against_the_file(name, tmp_path):
    audited(name).save(tmp_path / "audit.json")
    assert reportgen.verify(tmp_path / "audit.json", DATA, model=MODELS)


@pytest.mark.parametrize(
    ("name", "kind"),
    [("multinom", "a multinomial model"), ("gam", "an additive model"), ("mipo", "before pool()")],
)
def test_other_models_are_refused_by_name(name, kind):
    assert kind in refusal(MODELS, r_object=name)
