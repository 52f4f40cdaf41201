"""statsmodels' negative binomial and mixed models, and its two-way clusters."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from support import assert_reproduced

import reportgen

COUNTS = "visits ~ a + g"
EXACT = {"method": "newton", "disp": False}


@pytest.fixture
def grouped(data):
    random = np.random.default_rng(1)
    level, slope, of_k = random.normal(size=(3, 36))
    return data.assign(
        y=data.y + 2 * level[data.site] + slope[data.site] * data.b + of_k[3 * data.site + data.k - 1],
        visits=random.poisson(np.exp(1 + data.y / 2)),
    )


@pytest.mark.parametrize(
    ("fit", "family"),
    [
        (lambda d: smf.negativebinomial(COUNTS, d, exposure=d.w).fit(disp=False), "negbin"),
        (lambda d: sm.NegativeBinomialP.from_formula(COUNTS, d).fit(disp=False, maxiter=200), "negbin"),
        (lambda d: smf.negativebinomial(COUNTS, d, loglike_method="geometric").fit(**EXACT), "negbin:1"),
        (lambda d: smf.glm(COUNTS, d, family=sm.families.NegativeBinomial(alpha=0.4)).fit(), "negbin:2.5"),
    ],
)
def test_a_negative_binomial_keeps_its_errors_and_its_theta(grouped, fit, family):
    result = fit(grouped)
    audit = reportgen.audit(result)
    assert_reproduced(audit, result.params[:4], result.bse[:4])
    assert audit.record.options.family == family


def test_another_variance_is_audited_from_its_covariance(grouped):
    result = smf.negativebinomial("visits ~ a + b", grouped, loglike_method="nb1").fit(disp=False)
    audit = reportgen.audit(result)
    assert audit.record.coefficients["a"].se == pytest.approx(result.bse["a"])
    assert [each.verdict for each in audit.claims] == ["unchallenged", "unchallenged"]


@pytest.mark.parametrize(
    ("options", "random"),
    [
        ({}, "(1 | site)"),
        ({"re_formula": "~b"}, "(1 + b | site)"),
        ({"re_formula": "1", "vc_formula": {"k": "0 + C(k)"}}, "(1 | site) + (1 | site:k)"),
    ],
)
def test_a_mixed_model_keeps_its_random_effects(grouped, options, random):
    result = smf.mixedlm("y ~ a + b", grouped, groups="site", **options).fit(method="bfgs", gtol=1e-6)
    audit = reportgen.audit(result)
    assert_reproduced(audit, result.fe_params, result.bse_fe)
    assert audit.record.model.formula == f"y ~ a + b + {random}"


def test_a_mixed_model_from_arrays_takes_other_columns_from_x(grouped):
    result = sm.MixedLM(grouped.y, sm.add_constant(grouped[["a", "b"]]), grouped.site).fit(reml=False)
    audit = reportgen.audit(result, X=grouped, by="g")
    assert_reproduced(audit, result.fe_params, result.bse_fe)
    assert (audit.record.model.formula, audit.record.options.likelihood) == ("y ~ a + b + (1 | site)", "ml")


def test_two_way_clusters_are_found_among_the_columns(grouped):
    frame = grouped.assign(week=np.arange(len(grouped)) // 12)
    groups = frame[["site", "week"]].to_numpy()
    result = smf.ols("y ~ a + b", frame).fit(cov_type="cluster", cov_kwds={"groups": groups})
    audit = reportgen.audit(result)
    assert_reproduced(audit, result.params, result.bse)
    assert audit.record.model.covariance == "cluster:site,week"
