"""Every shortcut against brute-force refits in statsmodels, on seeded random designs."""

import numpy as np
import pytest
import statsmodels.api as sm
from formulaic import model_matrix
from scipy import stats
from statsmodels.stats.multitest import multipletests
from support import challenge, claim, design, normal

import reportgen

links = sm.families.links
MODELS = {
    "ols": ("y", {}, sm.families.Gaussian()),
    "weighted": ("y", {"weights": "w"}, sm.families.Gaussian()),
    "logit": ("event", {"family": "binomial"}, sm.families.Binomial()),
    "probit": ("event", {"family": "binomial", "link": "probit"}, sm.families.Binomial(links.Probit())),
    "cloglog": ("event", {"family": "binomial", "link": "cloglog"}, sm.families.Binomial(links.CLogLog())),
    "poisson": ("visits", {"family": "poisson", "offset": "log(w)"}, sm.families.Poisson()),
    "gamma": ("cost", {"family": "gamma", "weights": "w"}, sm.families.Gamma(links.Log())),
}


class Case:
    def __init__(self, kind, seed, right="a + b + c + g", rows=90, **extra):
        outcome, self.options, self.family = MODELS[kind]
        self.data = design(rows, seed)
        self.linear = kind in ("ols", "weighted")
        if kind == "poisson":
            self.data["visits"] = np.random.default_rng(seed).poisson(
                self.data.w * np.exp(self.data.a / 2 - self.data.c / 2)
            )
        self.x, self.y = model_matrix(right, self.data), self.data[outcome]
        self.slices = {
            str(term): list(self.x.columns[where]) for term, where in self.x.model_spec.term_slices.items()
        }
        self.audit = reportgen.audit(self.data, f"{outcome} ~ {right}", **self.options, **extra)

    def fit(self, columns=None, rows=None, **options):
        rows = np.ones(len(self.y), bool) if rows is None else np.asarray(rows)
        x, y, w = self.x.loc[rows, columns or list(self.x)], self.y[rows], self.data.w[rows]
        weights = w if "weights" in self.options else np.ones(len(y))
        if self.linear:
            return sm.WLS(y, x, weights).fit(use_t=True, **options)
        offset = np.log(w) if "offset" in self.options else None
        model = sm.GLM(y, x, self.family, offset=offset, var_weights=weights)
        return model.fit(
            tol=1e-12, tol_criterion="params", use_t=self.options["family"] == "gamma", **options
        )

    def without_each_row(self, columns=None):
        return [self.fit(columns, self.data.index != row) for row in self.data.index]

    def without(self, *terms):
        return [name for name in self.x if not any(name in self.slices[term] for term in terms)]

    def deviance(self, fit):
        return fit.ssr if self.linear else fit.deviance


@pytest.fixture(scope="module", params=[(kind, seed) for seed, kind in enumerate([*MODELS, "ols"])], ids=str)
def case(request):
    return Case(*request.param, by="site", claims=["c < 50"])


def test_estimates_and_intervals(case):
    fit, found = case.fit(), case.audit.coefficients.to_frame()
    expected = np.column_stack([fit.params, fit.bse, fit.conf_int()])
    assert list(found.index) == list(case.x)
    np.testing.assert_allclose(found[["estimate", "se", "ci_low", "ci_high"]], expected, rtol=1e-5, atol=1e-6)


def test_one_row_left_out(case):
    refits, errors = case.without_each_row(), case.fit().bse
    estimates = np.array([fit.params for fit in refits])
    for values, (name, found) in zip(estimates.T, case.audit.coefficients.items(), strict=True):
        slack = (1e-9 if case.linear else 0.02) * errors[name]
        assert (found.loo_min, found.loo_max) == pytest.approx((values.min(), values.max()), abs=slack)
        assert values[found.loo_min_row - 1] == pytest.approx(values.min(), abs=slack)
        assert values[found.loo_max_row - 1] == pytest.approx(values.max(), abs=slack)
    found = challenge(claim(case.audit, "stated", "c"), "one_row")
    highest = max(fit.conf_int().loc["c", 1] for fit in refits)
    assert found.ci_high == pytest.approx(highest, abs=(1e-9 if case.linear else 0.03) * errors["c"])


@pytest.mark.parametrize("term", ["b", "g"])
def test_solo_fits(case, term):
    columns = ["Intercept", *case.slices[term]]
    alone = case.fit(columns)
    estimates = np.array([fit.params for fit in case.without_each_row(columns)])
    for k, name in enumerate(columns[1:], start=1):
        found = case.audit.coefficients[name]
        assert found.solo == pytest.approx(alone.params[name], abs=1e-5)
        slack = (1e-9 if case.linear else 0.15) * alone.bse[name]  # A GLM's solo range is one step.
        expected = (estimates[:, k].min(), estimates[:, k].max())
        assert (found.solo_loo_min, found.solo_loo_max) == pytest.approx(expected, abs=slack)


def test_generalised_vif_is_that_of_the_coefficients_correlations(case):
    covariance = case.fit().cov_params().iloc[1:, 1:]
    for term, found in case.audit.terms.items():
        own = covariance.index.isin(case.slices[term])
        inside, outside, whole = (
            np.linalg.det(covariance.loc[pick, pick]) for pick in (own, ~own, own | ~own)
        )
        assert found.vif == pytest.approx(inside * outside / whole, rel=1e-5)


def test_fits_without_each_term(case):
    null = case.deviance(case.fit(["Intercept"]))
    for model in case.audit.checks["fit_comparison"].models:
        fit = case.fit(case.without(*model.removed))
        unexplained = case.deviance(fit) / null
        assert model.r_squared == pytest.approx(1 - unexplained, abs=1e-7)
        assert model.adj_r_squared == pytest.approx(
            1 - unexplained * (len(case.y) - 1) / fit.df_resid, abs=1e-7
        )
        if model.largest_move is not None:
            moves = case.x[fit.params.index] @ fit.params - case.x @ case.fit().params
            assert model.largest_move == pytest.approx(moves.abs().max(), abs=2e-3)
        if case.options.get("family") in ("binomial", "poisson"):
            assert model.aic == pytest.approx(fit.aic, abs=1e-5)


def joint_p(case, full, smaller):
    tested, rise = smaller.df_resid - full.df_resid, case.deviance(smaller) - case.deviance(full)
    return (
        stats.f.sf(rise / tested / full.scale, tested, full.df_resid)
        if full.use_t
        else stats.chi2.sf(rise, tested)
    )


def test_joint_test_and_its_weakest_row(case):
    found, smaller = claim(case.audit, "term", "g"), case.without("g")
    assert found.p_value == pytest.approx(joint_p(case, case.fit(), case.fit(smaller)), rel=1e-4)
    if found.challenges:
        weakest = max(
            map(joint_p, [case] * len(case.y), case.without_each_row(), case.without_each_row(smaller))
        )
        assert challenge(found, "one_row").p_value == pytest.approx(weakest, rel=1e-6 if case.linear else 0.1)


def test_combined_claim_is_the_reduced_models(case):
    reduced, found = case.fit(case.without("b")), claim(case.audit, "combined", "a")
    assert (found.estimate, found.se) == pytest.approx((reduced.params["a"], reduced.bse["a"]), rel=1e-5)
    if case.linear:
        audited = case.fit().params
        assert sum(weight * audited[name] for name, weight in found.weights.items()) == pytest.approx(
            found.estimate
        )


def test_between_groups_is_the_cluster_jackknife(case):
    sites, estimate = sorted(set(case.data.site)), case.fit().params["c"]
    moves = np.array([case.fit(rows=case.data.site != site).params["c"] - estimate for site in sites])
    fit = case.fit()
    weighted = case.x.to_numpy() * np.sqrt(np.asarray(fit.model.weights))[:, None]
    leverage_on_c = np.linalg.pinv(weighted)[list(case.x).index("c")] ** 2
    shares = np.array([leverage_on_c[case.data.site == site].sum() for site in sites]) / leverage_on_c.sum()
    half = stats.t.ppf(0.975, 1 / (shares @ shares) - 1) * np.sqrt(
        (len(sites) - 1) / len(sites) * moves @ moves
    )
    found = challenge(claim(case.audit, "stated", "c"), "between_groups")
    assert (found.ci_low, found.ci_high) == pytest.approx((estimate - half, estimate + half), abs=1e-4)


@pytest.mark.parametrize("kind", ["weighted", "logit", "gamma"])
def test_each_level_alone(kind):
    case = Case(kind, 3, "a + c", rows=420, by="site")
    for found in case.audit.checks["refit_stability"].by_fits:
        alone = case.fit(rows=case.data.site == found.level)
        assert (found.rows, found.estimates["c"].estimate) == (70, pytest.approx(alone.params["c"], abs=1e-4))
        assert kind == "gamma" or found.estimates["c"].se == pytest.approx(alone.bse["c"], rel=1e-4)


def sandwich(case, power):
    fit = case.fit()
    weights = np.asarray(fit.model.weights)
    x = case.x.to_numpy() * np.sqrt(weights)[:, None]
    residuals = np.sqrt(weights) * np.asarray(fit.resid if case.linear else fit.resid_working)
    bread = np.linalg.inv(x.T @ x)
    scores = x * (residuals / (1 - np.einsum("ij,jk,ik->i", x, bread, x)) ** power)[:, None]
    return bread, scores


@pytest.mark.parametrize("kind", ["weighted", "logit", "poisson", "gamma"])
@pytest.mark.parametrize("cov", ["HC0", "HC1", "HC2", "HC3", "cluster:site", "HAC:4"])
def test_robust_errors(kind, cov):
    case = Case(kind, 5, cov=cov)
    bread, scores = sandwich(case, {"HC2": 0.5, "HC3": 1}.get(cov, 0))
    rows, columns = scores.shape
    together = np.eye(rows) * (rows / (rows - columns) if cov == "HC1" else 1)
    if cov == "cluster:site":
        sites = case.data.site.to_numpy()
        together = (sites[:, None] == sites) * 6 / 5 * (rows - 1) / (rows - columns)
    if cov == "HAC:4":
        together = np.maximum(1 - np.abs(np.arange(rows)[:, None] - np.arange(rows)) / 5, 0)
    covariance = bread @ scores.T @ together @ scores @ bread
    np.testing.assert_allclose(case.audit.coefficients.to_frame().se, np.sqrt(np.diag(covariance)), rtol=1e-5)
    tested = case.fit().params[-2:].to_numpy()
    wald = tested @ np.linalg.solve(covariance[-2:, -2:], tested)
    df = 5 if cov == "cluster:site" else rows - columns if kind in ("weighted", "gamma") else 1e12
    assert claim(case.audit, "term", "g").p_value == pytest.approx(stats.f.sf(wald / 2, 2, df), rel=1e-3)


def test_many_tests():
    case = Case("ols", 2, "a + c + w + n")
    adjusted = challenge(claim(case.audit, "direction", "c"), "many_tests")
    assert adjusted.p_value == pytest.approx(
        multipletests(case.fit().pvalues[1:], method="fdr_bh")[1][1], rel=1e-6, abs=0
    )


@pytest.mark.parametrize(("rows", "lags"), [(45, 1), (80, 3), (200, 6)])
def test_serial_refit_is_iterated_prais_winsten(rows, lags, monkeypatch):
    from scipy.signal import lfilter

    monkeypatch.setattr("reportgen.analysis.time_patterns._curve", lambda *_: [])
    monkeypatch.setattr("reportgen.analysis.time_patterns._break", lambda *_: [])
    monkeypatch.setattr("reportgen.analysis.time_patterns._season_p_value", lambda *_: 1.0)
    data = normal(rows, "a y", 4).apply(lambda column: lfilter([1], [1, -0.8], column))
    data["y"] += data.a
    x, y, phi = np.column_stack([np.ones(rows), data.a, np.arange(rows)]), data.y.to_numpy(), np.zeros(lags)
    for _ in range(100):
        transform = np.eye(rows) - sum(each * np.eye(rows, k=-lag) for lag, each in enumerate(phi, 1))
        transform = np.vstack([np.sqrt(1 - phi.sum() ** 2) * np.eye(rows)[0], transform[lags:]])
        fit = sm.OLS(transform @ y, transform @ x).fit()
        phi = sm.tsa.AutoReg(y - x @ fit.params, lags, trend="n").fit().params
        phi += (2 + 4 * phi.sum()) / rows / lags
    df = fit.df_resid - lags
    half = stats.t.ppf(0.975, df) * fit.bse[1] * np.sqrt(fit.df_resid / df)
    plain = sm.OLS(y, x[:, :2]).fit()
    uneven = plain.HC3_se[1] / plain.bse[1]
    half *= uneven if uneven > 1.25 else 1
    found = challenge(claim(reportgen.audit(data, "y ~ a"), "direction", "a"), "serial_errors")
    assert [found.ci_low, found.ci_high] == pytest.approx(
        [fit.params[1] - half, fit.params[1] + half], rel=1e-4
    )


def test_belsley_indices_and_canonical_correlation():
    case = Case("weighted", 1)
    x = case.x.to_numpy() * np.sqrt(case.data.w.to_numpy())[:, None]
    values = np.linalg.svd(x / np.linalg.norm(x, axis=0), compute_uv=False)
    assert case.audit.record.condition_indices == pytest.approx(values[0] / values)
    check = case.audit.checks["pair_correlation"]
    explained = sm.WLS(case.x.c, case.x[["Intercept", *case.slices["g"]]], case.data.w).fit().rsquared
    assert check.matrix[check.order.index("c")][check.order.index("g")] == pytest.approx(np.sqrt(explained))
