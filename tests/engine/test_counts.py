"""Negative binomial and quasi-likelihood models, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from support import assert_same, claim, design, refusal

import reportgen

FORMULA = "visits ~ a + c + g"


def counts(rows=150, theta=1.5, level=1.0, seed=0):
    data, rng = design(rows, seed), np.random.default_rng(seed)
    mean = data.w * np.exp(level + 0.5 * data.a - 0.3 * data.c)
    return data.assign(visits=rng.poisson(mean * rng.gamma(theta, 1 / theta, rows)))


def parameter(audit, label):
    (found,) = (each.value for each in audit.record.fit.parameters if each.label == label)
    return found


def glm_at(theta, formula, data, **options):
    return smf.glm(formula, data, family=sm.families.NegativeBinomial(alpha=1 / theta), **options).fit(
        tol=1e-13
    )


def assert_coefficients(audit, fit):
    for name, ours in audit.record.coefficients.items():
        assert (ours.estimate, ours.se) == pytest.approx((fit.params[name], fit.bse[name]), rel=1e-6)


@pytest.mark.parametrize(("theta", "level"), [(1.5, 1), (0.1, 2), (40, 5), (2, -1.5), (3, 12)])
def test_the_fit_is_the_joint_maximum_with_errors_at_its_theta(theta, level):
    data = counts(theta=theta, level=level)
    audit = reportgen.audit(data, formula=f"{FORMULA} + offset(log(w))", family="negbin")
    found = parameter(audit, "θ")
    fit = glm_at(found, FORMULA, data, exposure=data.w)
    assert_coefficients(audit, fit)
    assert audit.record.fit.aic == pytest.approx(fit.aic + 2)

    joint, ours = smf.negativebinomial(FORMULA, data, exposure=data.w), np.append(fit.params, 1 / found)
    joint._transparams = False
    covariance = np.linalg.inv(-joint.hessian(ours))
    assert joint.score(ours) @ covariance @ joint.score(ours) < 1e-9
    assert parameter(audit, "Standard error of θ") == pytest.approx(
        covariance[-1, -1] ** 0.5 * found**2, 1e-4
    )


def test_a_large_count_that_poisson_passes_through_hides_no_overdispersion():
    data = pd.DataFrame({"x": [0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 7], "y": [1, 1, *[0] * 6, 2, 1, 4, 40]})
    poisson = smf.poisson("y ~ x", data).fit(disp=False)
    assert (poisson.resid**2 - data.y).sum() < 0  # So Poisson is a maximum too.
    theta = parameter(reportgen.audit(data, "y ~ x", family="negbin"), "θ")
    likelihoods = [glm_at(theta * factor, "y ~ x", data).llf for factor in (1, 0.99, 1.01)]
    assert likelihoods[0] > max(*likelihoods[1:], poisson.llf)


def test_a_baseline_keeps_theta():
    data = counts(60)
    audit = reportgen.audit(data, formula=FORMULA, family="negbin", baselines=["visits ~ b"])
    baseline = audit.to_dict()["checks"]["fit_comparison"]["models"][-1]
    fit = glm_at(parameter(audit, "θ"), "visits ~ b", data)
    assert baseline["r_squared"] == pytest.approx(1 - fit.deviance / fit.null_deviance)


def test_counts_of_rows_are_rows():
    data = counts()
    counted = reportgen.audit(data, formula=FORMULA, family="negbin", freq_weights="n")
    repeated = reportgen.audit(data.loc[data.index.repeat(data.n)], formula=FORMULA, family="negbin")
    assert parameter(counted, "θ") == pytest.approx(parameter(repeated, "θ"))
    assert counted.record.coefficients["a"].se == pytest.approx(repeated.record.coefficients["a"].se)


def test_with_no_overdispersion_it_is_the_poisson_model_and_says_so():
    data = design(100)
    data["visits"] = np.random.default_rng(0).binomial(8, 1 / (1 + np.exp(-data.a / 2)))
    audit = reportgen.audit(data, formula=FORMULA, family="negbin")
    assert_same(
        audit,
        reportgen.audit(data, formula=FORMULA, family="poisson"),
        without=("family", "remarks", "decision"),
    )
    assert audit.record.decision == "conditions"  # It must be reported as a Poisson model.
    assert "θ is infinite" in audit.record.fit.remarks[0].text


def test_a_given_theta_that_allows_too_little_spread_widens_the_claims():
    data = counts(300, theta=0.5)
    audit = reportgen.audit(data, formula=FORMULA, family="negbin:10")
    fit = glm_at(10, FORMULA, data)
    assert_coefficients(audit, fit)
    assert audit.record.fit.overdispersion == pytest.approx(fit.pearson_chi2 / fit.df_resid)


@pytest.mark.parametrize("family", ["negbin", "quasipoisson"])
def test_a_level_with_only_zeros_has_no_estimate(family):
    data = counts()
    data.loc[data.g == "r", "visits"] = 0
    audit = reportgen.audit(data, formula=FORMULA, family=family)
    rest = reportgen.audit(data[data.g != "r"], formula=FORMULA, family=family)
    assert audit.record.coefficients["g[T.r]"].unidentified == "separation"
    assert audit.record.coefficients["a"].estimate == pytest.approx(rest.record.coefficients["a"].estimate)
    assert claim(audit, "direction", "a").verdict == "supported"


@pytest.mark.parametrize(
    ("family", "outcome", "theirs"),
    [("quasipoisson", "visits", sm.families.Poisson()), ("quasibinomial", "share", sm.families.Binomial())],
)
def test_a_quasi_family_estimates_its_scale_and_uses_t(family, outcome, theirs):
    data = counts(80).assign(share=lambda d: d.visits / (d.visits + 5))
    formula = f"{outcome} ~ a + c + g"
    audit = reportgen.audit(data, formula=formula, family=family)
    fit = smf.glm(formula, data, family=theirs).fit(scale="X2", use_t=True, tol=1e-13)
    assert_coefficients(audit, fit)
    assert claim(audit, "direction", "a").ci_low == pytest.approx(fit.conf_int().loc["a", 0])
    assert parameter(audit, "Dispersion") == pytest.approx(fit.scale)
    assert (audit.record.fit.aic, audit.record.fit.overdispersion) == (None, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"formula": "y ~ a", "family": "negbin"}, "A negative binomial model needs counts"),
        ({"formula": FORMULA, "family": "negbin", "link": "sqrt"}, "no sqrt link"),
        ({"formula": FORMULA, "family": "negbin:wide"}, "needs a θ"),
        ({"formula": FORMULA, "family": "negbin:0"}, "needs a θ"),
    ],
)
def test_refusals(options, message):
    assert message in refusal(counts(), **options)
