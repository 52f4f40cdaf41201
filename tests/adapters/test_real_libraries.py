"""Models that pyfixest, lifelines and linearmodels have fitted. None of the three is a dependency.

A test is skipped without its library, unless the variable REQUIRED_LIBRARIES names it.
"""

import os
from importlib import import_module

import formulaic
import numpy as np
import pandas as pd
import pytest
from support import assert_reproduced, refusal

import reportgen

pytestmark = [pytest.mark.libraries, pytest.mark.filterwarnings("ignore")]


def library(name):
    is_required = name in os.environ.get("REQUIRED_LIBRARIES", "").split()
    return import_module(name) if is_required else pytest.importorskip(name)


def assert_figures(audit, estimates, errors):
    assert audit.coefficients["a"].estimate == pytest.approx(estimates["a"], rel=1e-4)
    assert_reproduced(audit, estimates, errors)


@pytest.mark.parametrize("errors", ["iid", "hetero", {"CRV1": "site"}], ids=str)
@pytest.mark.parametrize(
    ("fitter", "formula"),
    [("feols", "y ~ a + b + g"), ("feols", "y ~ a + b + g | site + k"), ("fepois", "visits ~ a + b | site")],
)
def test_pyfixest(data, fitter, formula, errors):
    data.loc[4, "a"], data.loc[9, "site"] = np.nan, 99  # A gap, and a row that is alone in its site.
    model = getattr(library("pyfixest"), fitter)(formula, data, vcov=errors)
    audit = reportgen.audit(model)
    assert_figures(audit, model.coef(), model.se())
    assert audit.record.rows.used == (178 if "|" in formula else 179)


def test_a_lean_pyfixest_model_with_weights(data):
    model = library("pyfixest").feols("y ~ a + b | site", data, weights="w", vcov={"CRV1": "site"}, lean=True)
    assert_figures(reportgen.audit(model, X=data), model.coef(), model.se())


@pytest.fixture
def instrumented(data):
    data["z"], data["z2"] = data.a + 5 * data.w, data.b * data.w + data.a / 10
    data.loc[4, "z"] = np.nan
    return data


@pytest.mark.parametrize("errors", ["iid", "hetero", {"CRV1": "site"}], ids=str)
@pytest.mark.parametrize("formula", ["y ~ b + g | site | a ~ z", "y ~ 1 | a ~ z + C(k)"])
def test_pyfixest_with_instruments(instrumented, formula, errors):
    model = library("pyfixest").feols(formula, instrumented, vcov=errors, weights="w")
    audit = reportgen.audit(model)
    assert_figures(audit, model.coef(), model.se())
    assert (audit.record.model.formula, audit.record.rows.used) == (formula, 179)


@pytest.mark.parametrize(
    "options",
    [{}, {"formula": "a + b + g", "strata": "k"}, {"formula": "a + b", "cluster_col": "site"}],
    ids=str,
)
def test_lifelines(data, options):
    # Its clustered errors differ from R's where times are tied.
    weeks = 40 / (1 + data.cost)
    data["weeks"] = weeks if "cluster_col" in options else np.ceil(weeks)
    frame = data if options else data[["weeks", "event", "a", "b"]]
    model = library("lifelines").CoxPHFitter().fit(frame, "weeks", "event", **options)
    assert_figures(reportgen.audit(model, X=frame), model.params_, model.standard_errors_)


def assert_intervals(audit, result, without=()):
    expected = pd.concat([result.params, result.std_errors, result.conf_int()], axis=1).drop(list(without))
    found = audit.coefficients.to_frame().loc[expected.index, ["estimate", "se", "ci_low", "ci_high"]]
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def assert_refitted(audit, result, formula, without=()):
    assert audit.record.model.no_rows is None
    assert (audit.record.model.formula, audit.record.checks["reproduction"].status) == (formula, "pass")
    assert_intervals(audit, result, without)


IV_ERRORS = {
    "classical": lambda d: {"cov_type": "unadjusted", "debiased": True},
    "HC0": lambda d: {"cov_type": "robust"},
    "cluster:site": lambda d: {"cov_type": "clustered", "clusters": d.site.drop(4)},
    "HAC:3": lambda d: {"cov_type": "kernel", "bandwidth": 3},
}


@pytest.mark.parametrize("cov", IV_ERRORS)
def test_two_stage_least_squares_keeps_its_errors(instrumented, cov):
    model = library("linearmodels").IV2SLS.from_formula("y ~ 1 + b + g + [a ~ z + z2]", instrumented)
    result = model.fit(**IV_ERRORS[cov](instrumented))
    audit = reportgen.audit(result, X=instrumented)
    assert_refitted(audit, result, "y ~ b + g | a ~ z + z2")
    assert (audit.record.options.cov, audit.record.rows.used) == (cov, 179)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("y ~ 1 + b + g + C(k) + [a ~ z]", "y ~ b + g + C(k) | a ~ z"),
        ("y ~ 1 + b + [a + a:b ~ z + z:b]", "y ~ b | a + a:b ~ z + z:b"),
        ("y ~ 1 + [a + b ~ z + z2]", "y ~ 1 | a + b ~ z + z2"),
        ("y ~ b + [a ~ z]", "y ~ 0 + b | a ~ z"),
        ("y ~ 1 + a + b", "y ~ a + b"),
    ],
)
def test_two_stage_least_squares_without_its_frame(instrumented, theirs, ours):
    result = library("linearmodels").IV2SLS.from_formula(theirs, instrumented, weights=instrumented.w).fit()
    audit = reportgen.audit(result)
    assert_refitted(audit, result, ours)
    assert reportgen.verify(audit, result)


def test_linearmodels_refuses_another_frame(instrumented):
    result = library("linearmodels").IV2SLS.from_formula("y ~ 1 + [a ~ z]", instrumented).fit()
    assert "does not have the rows" in refusal(result, X=instrumented[::-1])
    assert "does not have the rows" in refusal(result, X=instrumented[1:])


def test_linearmodels_names_no_person(instrumented):
    people = np.array(["Ann Berg", "Bo Lind", "Cy Holm"])[instrumented.k - 1]
    frame = instrumented.assign(employee=people)
    coded = formulaic.model_matrix("employee + z", frame.dropna())
    frame = frame.dropna()
    for inputs in (1, 3):  # The people are instruments, and then inputs.
        model = library("linearmodels").IV2SLS(
            frame.y, coded.iloc[:, :inputs], frame.a, coded.iloc[:, inputs:]
        )
        audit = reportgen.audit(model.fit())
        assert audit.record.checks["reproduction"].status == "pass"
        assert "Lind" not in str(audit.to_dict())


@pytest.fixture
def panel(instrumented):
    instrumented.loc[4, "a"] = np.nan
    return instrumented.assign(year=2000 + np.arange(180) // 12).set_index(["site", "year"])


PANEL_ERRORS = {
    "classical": {},
    "HC1": {"cov_type": "robust"},
    "cluster:site": {"cov_type": "clustered", "cluster_entity": True},
    "cluster:site,year": {"cov_type": "clustered", "cluster_entity": True, "cluster_time": True},
}


@pytest.mark.parametrize("cov", PANEL_ERRORS)
@pytest.mark.parametrize(
    ("kind", "effects", "absorbed"),
    [
        ("PooledOLS", "", ""),
        ("PanelOLS", "+ EntityEffects", " | site"),
        ("PanelOLS", "+ EntityEffects + TimeEffects", " | site + year"),
    ],
)
def test_panels(panel, kind, effects, absorbed, cov):
    model = getattr(library("linearmodels"), kind).from_formula(f"y ~ 1 + a + b + g {effects}", panel)
    result = model.fit(**PANEL_ERRORS[cov])
    audit = reportgen.audit(result)
    assert_refitted(audit, result, f"y ~ a + b + g{absorbed}", ["Intercept"] if absorbed else [])
    assert (audit.record.options.cov, audit.record.rows.used) == (cov, 179)


@pytest.mark.parametrize("singletons", [True, False])
def test_a_panel_with_weights_other_effects_and_a_row_alone(panel, singletons):
    panel = panel.assign(k=np.where(np.arange(180) == 9, 9, panel.k))
    effects = {"time_effects": True, "other_effects": panel.k, "singletons": singletons}
    result = library("linearmodels").PanelOLS(panel.y, panel[["a", "b"]], weights=panel.w, **effects).fit()
    audit = reportgen.audit(result, X=panel, by="g")
    assert_refitted(audit, result, "y ~ a + b | year + k")


def test_a_panel_names_its_levels_and_its_clusters(panel):
    frame = panel.assign(size=panel.index.get_level_values("site") * 1.5)
    model = library("linearmodels").PanelOLS.from_formula("y ~ a + g + EntityEffects", frame)
    result = model.fit(cov_type="clustered", cluster_entity=True)
    for given in (None, frame):
        audit = reportgen.audit(result, X=given)
        assert audit.record.options.cov == "cluster:site"
        assert audit.coefficients["g[T.q]"].estimate == pytest.approx(
            result.params["g[q]"] - result.params["g[p]"]
        )


NOT_REFITTED = {
    "IVLIML": lambda kind, d: kind.from_formula("y ~ 1 + b + [a ~ z + z2]", d.reset_index()).fit(),
    "IVGMM": lambda kind, d: kind.from_formula("y ~ 1 + b + [a ~ z + z2]", d.reset_index()).fit(),
    "IV2SLS": lambda kind, d: kind.from_formula("y ~ 1 + a:b + [a ~ z]", d.reset_index()).fit(),
    "PanelOLS": lambda kind, d: kind.from_formula("y ~ a + b + EntityEffects", d).fit(cov_type="kernel"),
    "RandomEffects": lambda kind, d: kind.from_formula("y ~ 1 + a + b", d).fit(),
    "BetweenOLS": lambda kind, d: kind.from_formula("y ~ 1 + a + b", d).fit(),
    "FirstDifferenceOLS": lambda kind, d: kind.from_formula("y ~ a + b", d).fit(),
    "AbsorbingLS": lambda kind, d: kind(d.y, d[["a", "b"]], absorb=d[["g"]].astype("category")).fit(),
}


@pytest.mark.parametrize("name", NOT_REFITTED)
def test_other_linearmodels_are_audited_from_their_covariance(panel, name):
    kind = getattr(library("linearmodels"), name, None) or getattr(library("linearmodels").iv, name)
    result = NOT_REFITTED[name](kind, panel.dropna())
    audit = reportgen.audit(result)
    assert "the audit cannot" in audit.record.model.no_rows.reason
    assert "supported" not in {each.verdict for each in audit.claims}
    assert_intervals(audit, result)
