"""An object's own scale holds in every refit, and does not change the kind of test."""

import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from support import claim, design

import reportgen

FIXED = {"cov_type": "fixed scale", "cov_kwds": {"scale": 100.0}}


def test_a_fixed_scale_reaches_the_combined_claim():
    found = claim(reportgen.audit(smf.ols("y ~ a + b + c", design()).fit(**FIXED)), "combined", "a")
    assert found.se == pytest.approx(smf.ols("y ~ a + c", design()).fit(**FIXED).bse.a, rel=0.02)
    assert found.verdict == "not_established"


def test_a_fixed_scale_holds_under_an_exact_dependency():
    fit = smf.ols("y ~ a + g + h", design().assign(h=lambda d: d.g)).fit(**FIXED)
    assert reportgen.audit(fit).coefficients["a"].se == pytest.approx(fit.bse.a)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("link", ["logit", "probit"])
def test_joint_claims_stay_likelihood_ratio_tests(seed, link):
    data, formula = design(150, seed), "event ~ a + c + g"
    fit = (
        smf.probit(formula, data).fit(disp=False)
        if link == "probit"
        else smf.glm(formula, data, family=sm.families.Binomial()).fit()
    )
    expected = claim(reportgen.audit(data, formula, family="binomial", link=link), "term", "g")
    assert claim(reportgen.audit(fit), "term", "g").p_value == pytest.approx(expected.p_value, rel=1e-6)
