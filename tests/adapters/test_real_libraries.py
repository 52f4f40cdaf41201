"""Models that pyfixest, lifelines and linearmodels have fitted. None of the three is a dependency.

A test is skipped without its library, unless the variable REQUIRED_LIBRARIES names it.
"""

import os
from importlib import import_module

import numpy as np
import pytest
from support import assert_reproduced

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


def test_pyfixest_with_instruments(data):
    model = library("pyfixest").feols("y ~ b | site | a ~ z", data.assign(z=data.a + 5 * data.w))
    found = reportgen.audit(model).coefficients["a"]
    assert (found.estimate, found.se) == pytest.approx((model.coef()["a"], model.se()["a"]))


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


@pytest.mark.parametrize("options", [{"cov_type": "unadjusted", "debiased": True}, {"cov_type": "robust"}])
def test_linearmodels(data, options):
    frame = data.assign(z=data.a + 5 * data.w)
    result = library("linearmodels").IV2SLS.from_formula("y ~ 1 + b + [a ~ z]", frame).fit(**options)
    found = reportgen.audit(result).coefficients.to_frame().loc[result.params.index]
    expected = np.column_stack([result.params, result.std_errors, result.conf_int()])
    np.testing.assert_allclose(found[["estimate", "se", "ci_low", "ci_high"]], expected, rtol=1e-6)
