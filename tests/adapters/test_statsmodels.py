"""statsmodels' own figures are the answers."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula
import statsmodels.formula.api as smf
from statsmodels.gam.api import BSplines, GLMGam
from statsmodels.sandbox.regression.gmm import IV2SLS
from support import assert_reproduced, refusal

import reportgen
from reportgen import ReportgenError
from reportgen.adapters import job_for_model
from reportgen.inputs.tables.base import Role, by_name
from reportgen.record.options import Options

pytestmark = [pytest.mark.libraries, pytest.mark.filterwarnings("ignore")]
F, L = sm.families, sm.families.links


@pytest.fixture(params=["patsy", "formulaic"])
def engine(request, monkeypatch):
    if hasattr(statsmodels.formula, "options"):
        monkeypatch.setattr(statsmodels.formula.options, "formula_engine", request.param)
        spec = smf.ols("y ~ 1", {"y": [1.0, 2.0]}).data.model_spec
        assert type(spec).__module__.startswith(request.param)
    elif request.param == "formulaic":
        pytest.skip("statsmodels has only patsy before release 0.15")


def audited(result, **options):
    return reportgen.audit(result, **options).to_dict()


def assert_own_figures(result):
    record = audited(result)
    assert record["checks"]["reproduction"]["status"] == "pass"
    ours = sorted([c["estimate"], c["se"], c["ci_low"]] for c in record["coefficients"].values())
    theirs = sorted(
        np.column_stack([result.params, result.bse, np.asarray(result.conf_int())[:, 0]]).tolist()
    )
    assert np.array(ours) == pytest.approx(np.array(theirs), rel=2e-4, abs=2e-5)
    return record


def ols(d, **settings):
    return smf.ols("y ~ a + b", d).fit(**settings)


FITS = {
    "t with HC2": lambda d: ols(d, cov_type="HC2", use_t=True),
    "HAC": lambda d: ols(d, cov_type="HAC", cov_kwds={"maxlags": 3, "use_correction": True}),
    "robust afterwards": lambda d: ols(d).get_robustcov_results("cluster", groups=d.site.to_numpy() * 7),
    "fixed scale": lambda d: ols(d, cov_type="fixed scale", cov_kwds={"scale": 4.0}),
    "zero weights": lambda d: smf.wls("y ~ a + b", d, weights=d.w * (d.site > 1)).fit(),
    "GLS without sigma": lambda d: smf.gls("y ~ a + b", d).fit(),
    "arrays": (
        lambda d: sm.OLS(d.y.to_numpy(), sm.add_constant(d[["a", "b"]].to_numpy(), prepend=False)).fit()
    ),
    "no intercept": lambda d: sm.OLS(d.y, d[["a", "b"]]).fit(),
    "probit": lambda d: smf.probit("event ~ a + g", d).fit(disp=0),
    "cloglog": lambda d: smf.glm("event ~ a + b", d, family=F.Binomial(L.CLogLog())).fit(),
    "logit with offset": lambda d: smf.logit("event ~ a", d, offset=d.b).fit(disp=0),
    "two columns": lambda d: smf.glm("visits + k ~ a + b", d, family=F.Binomial(), var_weights=d.w).fit(),
    "counts": lambda d: smf.glm("event ~ a + b", d, family=F.Binomial(), freq_weights=d.k).fit(),
    "offset and exposure": (
        lambda d: smf.poisson("visits ~ a", d, offset=d.b / 3, exposure=d.w * 2).fit(disp=0)
    ),
    "X2 scale": lambda d: smf.glm("visits ~ a + b", d, family=F.Poisson()).fit(scale="X2"),
    "gamma": lambda d: smf.glm("cost ~ a + b", d, family=F.Gamma(L.Log()), var_weights=d.w).fit(),
    "gamma's default link": lambda d: smf.glm("cost ~ g", d, family=F.Gamma()).fit(),
    "gaussian GLM": lambda d: smf.glm("y ~ a + b", d).fit(),
}


@pytest.mark.parametrize("name", FITS)
def test_a_result_keeps_its_own_figures(name, data):
    result = FITS[name](data)
    assert_own_figures(result)
    job = job_for_model(result, Options())
    again = job_for_model(result, job.options)
    assert (again.options, again.formula, again.handover.notes) == (
        job.options,
        job.formula,
        job.handover.notes,
    )


def bend(values):
    return np.maximum(values, 0)


@pytest.mark.parametrize(
    ("formula", "ready_made"),
    [
        ("y ~ a * g + flag + C(k) + I(a**2)", []),
        ("np.log(cost) ~ 0 + g + np.log(a):g + Q('b')", []),
        ("y ~ C(g, Treatment('q')) * C(k) + center(a)", []),
        (
            "bend(y) ~ bs(a, df=4) + g + C(k, Sum) + bend(b) + bend(b):g",
            ["bend(b)", "bend(b):g", "C(k, Sum)"],
        ),
    ],
)
def test_terms_are_translated_where_they_can_be(formula, ready_made, data, engine):
    result = smf.ols(formula, data).fit()
    assert_own_figures(result)
    terms = job_for_model(result, Options()).formula.terms
    assert {term.name for term in terms if term.factors[0].kind == "block"} == set(ready_made)


def test_people_are_marked_and_stay_out_of_ready_made_names_and_of_a_dot(data):
    data["employee"] = data.g.map({"p": "Ada Okoro", "q": "Ben Lind", "r": "Cleo Sato"})
    result = smf.ols("y ~ a + C(employee, Sum)", data).fit()
    job = job_for_model(result, Options(baselines=("~ .",)))
    assert job.table.read(by_name({"employee": Role.CATEGORY})).columns["employee"].identifies_people
    assert "employee" not in str(job.baselines()[0])
    assert "Okoro" not in str(assert_own_figures(result))
    assert "Okoro" in str(audited(result, show_levels=["employee"]))


def test_a_spelling_that_means_something_else_is_not_trusted(data):
    assert_own_figures(smf.ols("y ~ I(k ^ 2) + scale(a)", data).fit())  # XOR, and a divisor of n.


def test_rows_are_numbered_as_in_the_frame(data, engine):
    data.loc[[3, 40], "a"] = np.nan
    data.loc[100, "y"] = 60
    data.index = data.index[::-1]
    record = audited(smf.wls("y ~ a + b", data, weights=data.w).fit(), by="g", baselines=["k"])
    expected = reportgen.audit(data, formula="y ~ a + b", weights="w", by="g", baselines=["k"]).to_dict()
    assert record["rows"] == expected["rows"]
    assert 101 in (record["coefficients"]["b"]["loo_min_row"], record["coefficients"]["b"]["loo_max_row"])
    assert record["checks"]["refit_stability"] == expected["checks"]["refit_stability"]


def test_rows_that_a_function_made_missing_stay_out(data):
    record = assert_own_figures(smf.ols("y ~ a + np.log(b)", data).fit())
    assert record["rows"]["dropped"] == (data.b < 0).sum()


def test_arrays_with_dropped_rows_take_other_columns_from_x(data):
    data.loc[5, "a"] = np.nan
    result = sm.OLS(data.y, data[["a", "b"]].assign(const=2.0), missing="drop").fit()
    record = audited(result, X=data, by="g")
    assert record["rows"]["dropped"] == 1
    assert record["coefficients"]["Intercept"]["estimate"] == pytest.approx(2 * result.params["const"])
    assert record["checks"]["reproduction"]["status"] == "pass"
    with pytest.raises(ReportgenError, match="same order"):
        audited(result, X=data[::-1], by="g")


def test_a_frame_that_changed_after_the_fit_is_not_used(data):
    result = smf.ols("y ~ a + b + g", data).fit()
    data["a"] *= 2
    assert_own_figures(result)
    data.sort_values("b", inplace=True, ignore_index=True)
    assert_own_figures(result)
    with pytest.raises(ReportgenError, match="no column 'site'"):
        audited(result, by="site")


def test_the_rows_are_not_cleaned(data):
    data["g"] = data.g.replace({"p": "NA", "q": "na ", "r": "1,5"})
    data.loc[len(data)] = data.sum(numeric_only=True)
    data.loc[len(data) - 1, "g"] = "Total"
    assert assert_own_figures(smf.ols("y ~ a + g", data).fit())["rows"]["used"] == len(data)


def test_a_level_without_rows_is_no_dependency(data):
    data["g"] = pd.Categorical(data.g, ["gone", "r", "p", "q", "lost"])
    result = smf.ols("y ~ a + g", data).fit()
    record = audited(result)
    assert {record["checks"][check]["status"] for check in ("reproduction", "exact_dependency")} == {"pass"}
    expected = result.params["g[T.q]"] - result.params["g[T.r]"]
    assert record["coefficients"]["g[T.q]"]["estimate"] == pytest.approx(expected)


@pytest.mark.parametrize(("levels", "event"), [((False, True), "False"), (("no", "yes"), "no")])
def test_an_outcome_of_levels_models_the_first(levels, event, data):
    data["event"] = np.array(levels)[data.event]
    record = assert_own_figures(smf.glm("event ~ a", data, family=F.Binomial()).fit())
    assert record["model"]["event"] == event
    assert record["coefficients"]["a"]["estimate"] < 0


@pytest.mark.parametrize("asked", ["HC1", "HC3"])
@pytest.mark.parametrize(
    "make", [lambda d: smf.glm("event ~ a", d, family=F.Binomial()), lambda d: smf.logit("event ~ a", d)]
)
def test_a_glm_has_hc0_whatever_it_asks_for(asked, make, data):
    result = make(data).fit(cov_type=asked, disp=0)
    assert result.bse.to_numpy() == pytest.approx(make(data).fit(cov_type="HC0", disp=0).bse.to_numpy())
    job = job_for_model(result, Options())
    assert job.options.cov == "HC0"
    assert asked in job.handover.notes[0]


def test_cov_can_be_added_to_a_classical_fit(data):
    record = audited(ols(data), cov="HC3", formula="y ~ b + a")
    assert record["coefficients"]["a"]["se"] == pytest.approx(ols(data).HC3_se["a"])


@pytest.mark.parametrize(
    "option",
    [
        {"formula": "y ~ a"},
        {"family": "poisson"},
        {"weights": "w"},
        {"offset": "b"},
        {"cov": "HC3"},
        {"outcome": "b"},
    ],
)
def test_an_option_cannot_contradict_the_model(option, data):
    with pytest.raises(ReportgenError, match=f"{next(iter(option))}=.* contradicts"):
        audited(ols(data, cov_type="HC1"), **option)


@pytest.mark.parametrize(
    "fit",
    [
        lambda d: smf.ols("event ~ a + b", d).fit_regularized(alpha=0.1, L1_wt=0),
        lambda d: smf.ols("event ~ a + b", d).fit_regularized(alpha=0.1, refit=True),
        lambda d: smf.logit("event ~ a + b", d).fit_regularized(alpha=3, disp=0),
    ],
)
def test_a_regularised_fit_is_judged_on_the_refit(fit, data):
    result = fit(data)
    record = audited(result)
    assert record["checks"]["reproduction"]["status"] == "review"
    assert record["coefficients"]["b"]["se"] == pytest.approx(result.model.fit(disp=0).bse["b"])


@pytest.mark.parametrize(
    ("outcome", "family", "option"),
    [
        ("visits", F.Tweedie(var_power=1.5), "tweedie:1.5"),
        ("cost", F.Tweedie(var_power=2), "tweedie:2"),
        ("cost", F.InverseGaussian(L.Log()), "tweedie:3"),
    ],
)
def test_a_variance_that_is_a_power_of_the_mean(outcome, family, option, data):
    result = smf.glm(f"{outcome} ~ a + b + g", data, family=family, var_weights=data.w).fit()
    audit = reportgen.audit(result)
    assert_reproduced(audit, result.params, result.bse)
    assert audit.record.options.family == option


def gee(data, formula="y ~ a + b", structure="Exchangeable", **settings):
    return smf.gee(formula, "site", data, cov_struct=getattr(sm.cov_struct, structure)(), **settings)


@pytest.mark.parametrize(
    ("structure", "option"),
    [
        (sm.cov_struct.Independence, "independence"),
        (sm.cov_struct.Exchangeable, "exchangeable"),
        (lambda: sm.cov_struct.Autoregressive(grid=True), "ar1"),
    ],
)
@pytest.mark.parametrize(
    ("outcome", "family"), [("y", F.Gaussian()), ("event", F.Binomial()), ("visits", F.Poisson())]
)
def test_a_gee_is_refitted_on_its_clusters(outcome, family, structure, option, data):
    data.loc[4, "a"] = np.nan
    exposure = {"exposure": data.w.to_numpy()} if outcome == "visits" else {}
    formula = f"{outcome} ~ a + b + g"
    result = smf.gee(formula, "site", data, family=family, cov_struct=structure(), **exposure).fit()
    audit = reportgen.audit(result)
    assert_reproduced(audit, result.params, result.bse)
    assert (audit.record.options.correlation, audit.record.options.cov) == (option, "cluster:site")
    assert audit.record.rows.used == 179


def test_a_penalised_gee_is_judged_on_the_refit(data):
    audit = reportgen.audit(gee(data).fit_regularized(0.1))
    assert audit.record.checks["reproduction"].status == "review"
    assert audit.coefficients["b"].se == pytest.approx(gee(data).fit().bse["b"], rel=1e-4)


@pytest.mark.parametrize("option", [{"correlation": "ar1"}, {"psu": "site"}, {"imputation": "k"}], ids=str)
def test_a_design_cannot_be_added_to_an_object(option, data):
    assert "contradicts" in refusal(gee(data).fit(), **option)
    assert "needs rows" in refusal(smf.rlm("y ~ a", data).fit(), **option)


@pytest.mark.parametrize(
    ("convert", "formula"), [(pd.DataFrame, "y ~ b | a ~ z"), (np.asarray, "y ~ x2 | x1 ~ z2")]
)
def test_two_stage_least_squares(convert, formula, data):
    data = sm.add_constant(data.assign(z=data.a + 5 * data.w))
    result = IV2SLS(data.y, convert(data[["const", "a", "b"]]), convert(data[["const", "z", "b"]])).fit()
    audit = reportgen.audit(result)
    assert_reproduced(audit, result.params, result.bse)
    assert audit.record.model.formula == formula


def without_data(result):
    result.remove_data()
    return result


class Tweaked(sm.OLS):
    pass


NOT_REFITTED = {
    "errors’ own covariance": lambda d: smf.gls("y ~ a", d, sigma=d.w).fit(),
    "sqrt link": lambda d: smf.glm("visits ~ a", d, family=F.NegativeBinomial(L.Sqrt(), 1)).fit(),
    "tweedie family with power 1 and": lambda d: smf.glm("cost ~ a", d, family=F.Tweedie()).fit(),
    "inverse-square link": lambda d: smf.glm("a ~ b", d, family=F.InverseGaussian()).fit(),
    "Stationary working correlation": lambda d: gee(d, structure="Stationary").fit(),
    "GEE of the tweedie": lambda d: gee(d, "cost ~ b", family=F.Tweedie(var_power=1.5)).fit(),
    "GEE with weights": lambda d: gee(d, weights=d.site + 1.0).fit(),
    "naive errors": lambda d: gee(d).fit(cov_type="naive"),
    "bias_reduced errors": lambda d: gee(d).fit(cov_type="bias_reduced"),
    "does not give": lambda d: gee(d.assign(y=d.y + d.site), update_dep=False).fit(),
    "power link": lambda d: smf.glm("cost ~ b", d, family=F.Gaussian(L.Power(0.3), check_link=False)).fit(),
    "whole numbers": lambda d: smf.glm("y ~ a", d, freq_weights=d.w).fit(),
    "hac-panel": lambda d: ols(d, cov_type="hac-panel", cov_kwds={"groups": np.sort(d.site), "maxlags": 1}),
    "Bartlett’s kernel": lambda d: ols(d, cov_type="HAC", cov_kwds={"maxlags": 2, "kernel": "uniform"}),
}


@pytest.mark.parametrize("words", NOT_REFITTED)
def test_what_cannot_be_refitted_is_audited_from_its_covariance_and_says_why(words, data):
    result = NOT_REFITTED[words](data)
    audit = reportgen.audit(result)
    assert words in audit.record.model.no_rows.reason
    for name, limits in result.conf_int().iterrows():
        assert (audit.coefficients[name].ci_low, audit.coefficients[name].ci_high) == pytest.approx(
            tuple(limits)
        )


REFUSED = {
    "MixedLM model is not fitted": lambda d: smf.mixedlm("y ~ a", d, groups=d.site),
    "time-series": lambda d: sm.GLSAR(d.y, d[["a"]], rho=1).fit(),
    "additive model.*spline": lambda d: GLMGam(d.y, d[["b"]], BSplines(d[["a"]], [5], [3])).fit(),
    "multinomial.*each outcome against": lambda d: smf.mnlogit("k ~ a", d).fit(disp=0),
    "ZeroInflatedPoisson model is not fitted": lambda d: sm.ZeroInflatedPoisson(d.visits, d[["b"]]),
    "Tweaked is not": lambda d: Tweaked(d.y, d[["a"]]).fit(),
    "not fitted": lambda d: smf.ols("y ~ a", d),
    "removed": lambda d: without_data(ols(d)),
    "constraints": lambda d: smf.glm("y ~ a + b", d).fit_constrained("a = b"),
    "int is not": lambda d: 3,
}


@pytest.mark.parametrize("words", REFUSED)
def test_what_cannot_be_audited_is_refused_by_name(words, data):
    model = REFUSED[words](data)
    with pytest.raises(ReportgenError, match=words):
        audited(model)
