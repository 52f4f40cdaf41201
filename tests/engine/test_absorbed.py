"""Absorbed effects against refits in statsmodels with a dummy for every level."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from support import challenge, claim, findings, normal, refusal

import reportgen
from reportgen.engine.models.absorbed import effects
from reportgen.engine.models.absorbed.effects import Dummies

INPUTS = ["a", "b", "c"]
MODELS = {
    "one way": ("y", ["firm"], {}),
    "two ways": ("y", ["firm", "year"], {}),
    "three ways, weighted": ("y", ["firm", "year", "shift"], {"weights": "w"}),
    "poisson": ("visits", ["firm", "year"], {"family": "poisson", "offset": "log(w)"}),
}


def panel(firms=14, years=7, seed=0):
    """Unbalanced, with an overlapping pair that also follows the firms' effects."""
    rng = np.random.default_rng([seed, 2])
    firm, year = np.divmod(np.arange(firms * years), years)
    data = normal(len(firm), "a b c y", seed).assign(firm=firm, year=year, region=firm % 6)
    level, shock = rng.normal(size=firms)[firm], rng.normal(size=years)[year]
    data["a"] += level
    data["b"] = data.a + 0.2 * data.b
    data["w"] = rng.uniform(0.5, 3, len(data))
    data["shift"] = rng.choice(list("pqr"), len(data))
    signal = 0.7 * data.a - 0.6 * data.c + level + shock
    data["y"] = signal + 0.5 * data.y
    data["visits"] = rng.poisson(data.w * np.exp(1.5 + signal / 3))
    return data[rng.random(len(data)) < 0.85].reset_index(drop=True)


class Panel:
    def __init__(self, name, data=None, **extra):
        self.outcome, self.factors, self.options = MODELS[name]
        self.data = panel() if data is None else data
        self.formula = f"{self.outcome} ~ a + b + c | {' + '.join(self.factors)}"
        self.audit = reportgen.audit(self.data, self.formula, **self.options, **extra)
        self.counts = "family" in self.options

    def fit(self, columns=INPUTS, rows=None, **options):
        data = self.data if rows is None else self.data[rows]
        dummies = pd.get_dummies(data[self.factors].astype(str), drop_first=True, dtype=float)
        x = sm.add_constant(data[list(columns)].join(dummies))
        if self.counts:
            model = sm.GLM(data.visits, x, sm.families.Poisson(), offset=np.log(data.w))
            return model.fit(tol=1e-12, **options)
        return sm.WLS(data.y, x, data.w if "weights" in self.options else 1.0).fit(**options)

    def deviance(self, columns):
        fit = self.fit(columns)
        return fit.deviance if self.counts else fit.ssr

    def ours(self, field):
        return np.array([getattr(self.audit.coefficients[name], field) for name in INPUTS])


@pytest.fixture(scope="module", params=MODELS)
def case(request):
    return Panel(request.param, by="region")


def test_the_fit_is_that_with_dummies(case):
    fit = case.fit()
    assert list(case.audit.coefficients) == INPUTS
    assert case.ours("estimate") == pytest.approx(fit.params[INPUTS].to_numpy())
    assert case.ours("se") == pytest.approx(fit.bse[INPUTS].to_numpy())
    assert case.ours("ci_low") == pytest.approx(fit.conf_int().loc[INPUTS, 0].to_numpy())
    summary = case.audit.to_dict()["fit"]
    assert summary["residual_df"] == fit.df_resid
    assert summary["r_squared"] == pytest.approx(1 - case.deviance(INPUTS) / case.deviance([]))
    if case.counts:
        assert summary["aic"] == pytest.approx(fit.aic)


def test_overlap_is_measured_within_the_effects(case):
    covariance = case.fit().cov_params().loc[INPUTS, INPUTS].to_numpy()
    expected = np.diag(covariance) * np.diag(np.linalg.inv(covariance))
    assert [case.audit.to_dict()["terms"][name]["vif"] for name in INPUTS] == pytest.approx(expected)


def test_one_row_left_out(case):
    refits = [case.fit(rows=case.data.index != row) for row in case.data.index]
    estimates = np.array([fit.params[INPUTS] for fit in refits])
    assert case.ours("loo_min") == pytest.approx(estimates.min(axis=0))
    assert case.ours("loo_max") == pytest.approx(estimates.max(axis=0))
    assert list(case.ours("loo_max_row")) == list(estimates.argmax(axis=0) + 1)
    nearest = max(fit.conf_int().loc["c", 1] for fit in refits)
    found = challenge(claim(case.audit, "direction", "c"), "one_row")
    assert found.ci_high == pytest.approx(nearest, rel=1e-4 if case.counts else 1e-6)


def test_each_tenth_left_out(case):
    tenths = case.data.index * 10 // len(case.data)
    estimates = np.array([case.fit(rows=tenths != k).params[INPUTS] for k in range(10)])
    assert case.ours("tenth_min") == pytest.approx(estimates.min(axis=0))
    assert case.ours("tenth_max") == pytest.approx(estimates.max(axis=0))


def test_each_input_alone_keeps_the_effects(case):
    solo = case.audit.coefficients["b"]
    assert solo.solo == pytest.approx(case.fit(["b"]).params["b"])
    assert solo.solo_se == pytest.approx(case.fit(["b"]).bse["b"], rel=1e-4)
    lowest = min(case.fit(["b"], case.data.index != row).params["b"] for row in case.data.index)
    assert solo.solo_loo_min == pytest.approx(lowest, rel=5e-3 if case.counts else 1e-6)


def test_fits_without_each_input(case):
    models = case.audit.to_dict()["checks"]["fit_comparison"]["models"]
    found = {each["removed"][0]: each["r_squared"] for each in models if each["kind"] == "without"}
    expected = {name: 1 - case.deviance(set(INPUTS) - {name}) / case.deviance([]) for name in INPUTS}
    assert found == pytest.approx(expected)


def test_the_jackknife_refits_the_effects(case):
    moves = [case.fit(rows=case.data.region != k).params["c"] - case.fit().params["c"] for k in range(6)]
    error = np.sqrt(5 / 6 * np.sum(np.square(moves)))
    x = case.audit.coefficients["c"].estimate
    found = challenge(claim(case.audit, "direction", "c"), "between_groups")
    # The degrees of freedom are 5 if the regions count alike, and a little fewer here.
    assert stats.t.ppf(0.975, 5) <= (found.ci_high - x) / error <= stats.t.ppf(0.975, 3)


@pytest.mark.parametrize("name", ["two ways", "poisson"])
def test_each_group_alone_has_its_own_effects(name):
    case = Panel(name, panel(24).assign(half=lambda data: data.firm % 2), by="half")
    fits = case.audit.to_dict()["checks"]["refit_stability"]["by_fits"]
    for level, found in enumerate(fits):
        expected = case.fit(rows=case.data.half == level)
        own = found["estimates"]
        assert found["rows"] == expected.nobs
        assert own["a"]["estimate"] == pytest.approx(expected.params["a"])
        assert own["a"]["se"] == pytest.approx(expected.bse["a"])
    assert len(fits) == 2


@pytest.mark.parametrize("name", ["two ways", "poisson"])
def test_effects_nested_in_the_clusters_are_not_counted(name):
    case = Panel(name, cov="cluster:region")
    plain = case.fit(cov_type="cluster", cov_kwds={"groups": case.data.region, "use_correction": False})
    rows, counted = len(case.data), len(INPUTS) + case.data.year.nunique()
    factor = 6 / 5 * (rows - 1) / (rows - counted)
    assert case.ours("se") == pytest.approx(plain.bse[INPUTS].to_numpy() * np.sqrt(factor))


@pytest.mark.parametrize("cov", ["HC1", "HC2", "HC3"])
def test_robust_errors_count_the_effects(cov):
    case = Panel("three ways, weighted", cov=cov)
    assert case.ours("se") == pytest.approx(case.fit(cov_type=cov).bse[INPUTS].to_numpy())


@pytest.mark.parametrize("outcome", ["y", "visits"])
def test_challenges_that_add_columns_agree_with_dummies(outcome):
    data = panel(30).assign(d=lambda data: data.c**2 + 0.3 * np.sin(np.arange(len(data))))
    data["y"] += data.c**2
    data["visits"] = np.random.default_rng(0).poisson(np.exp(2 + 0.15 * data.c**2 + 0.1 * data.year))
    options = {"family": "poisson" if outcome == "visits" else "gaussian", "independent": True}
    absorbed, dummies = (
        challenge(claim(reportgen.audit(data, formula, **options), "direction", "d"), "shape")
        for formula in (f"{outcome} ~ c + d | firm + year", f"{outcome} ~ c + d + C(firm) + C(year)")
    )
    assert absorbed.held is False
    assert (absorbed.ci_low, absorbed.ci_high) == pytest.approx((dummies.ci_low, dummies.ci_high), rel=1e-3)


def test_a_shared_trend_breaks_a_claim_unless_period_effects_absorb_it():
    data = panel(30, 12)
    data["a"] += data.year
    data["y"] = data.year + normal(len(data), "y", 5).y + 0.5 * data.c
    assert claim(reportgen.audit(data, "y ~ a + c | firm"), "direction", "a").cause == "serial_errors"
    assert claim(reportgen.audit(data, "y ~ a + c | firm + year"), "direction", "c").verdict == "supported"


def test_singletons_and_levels_of_zeros_are_dropped_and_counted():
    data = panel()
    zeros = data[data.firm == 0].assign(firm=100, visits=0)
    # Without its singleton in year 50, firm 101 has one row left.
    chain = data.iloc[:2].assign(firm=101, year=[50, 1], visits=3)
    padded = Panel("poisson", pd.concat([data, zeros, chain], ignore_index=True), cov="cluster:firm").audit
    assert padded.to_dict()["rows"]["uninformative"] == {
        "in a level of firm whose outcomes are all zero": len(zeros),
        "alone in their level of year": 1,
        "alone in their level of firm": 1,
    }
    clean = Panel("poisson", cov="cluster:firm").audit
    assert findings(padded, [".rows"]) == pytest.approx(findings(clean, [".rows"]))


@pytest.mark.parametrize("name", ["two ways", "poisson"])
def test_frequency_weights_are_repeated_rows(name):
    data = panel().assign(n=lambda data: 1 + data.index % 3)
    counted = Panel(name, data, freq_weights="n", independent=True)
    repeated = Panel(name, data.loc[data.index.repeat(data.n)], independent=True)
    for field in ("estimate", "se", "loo_min"):
        assert counted.ours(field) == pytest.approx(
            repeated.ours(field), rel=1e-3 if "loo" in field else 1e-6
        )


def test_an_input_that_separates_the_zeros_has_no_estimate():
    data = panel().assign(closed=lambda data: (data.index % 9 == 0) * 1)
    data.loc[data.closed == 1, "visits"] = 0
    audit = reportgen.audit(data, "visits ~ a + b + c + closed | firm + year", **MODELS["poisson"][2])
    assert audit.coefficients["closed"].unidentified == "separation"
    expected = Panel("poisson", data[data.closed == 0]).ours("estimate")
    assert [audit.coefficients[name].estimate for name in INPUTS] == pytest.approx(expected)


@pytest.mark.parametrize("unit", [1e-6, 1e9])
def test_poisson_slopes_do_not_depend_on_the_outcomes_unit(unit):
    scaled = Panel("poisson", panel().assign(visits=lambda data: data.visits * unit), cov="HC1")
    plain = Panel("poisson", cov="HC1")
    for field in ("estimate", "se", "tenth_min"):
        assert scaled.ours(field) == pytest.approx(plain.ours(field), rel=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_both_solvers_give_the_projection(seed):
    rng = np.random.default_rng(seed)
    factors = [np.unique(rng.integers(size, size=120), return_inverse=True)[1] for size in (8, 50, 30)]
    factors.append(factors[1] // 5)  # Made of whole levels of the main factor.
    weights, values = rng.uniform(0.1, 10, 120), rng.normal(size=(3, 120))
    weighted = np.hstack([np.eye(codes.max() + 1)[codes] for codes in factors]) * np.sqrt(weights)[:, None]
    hat = weighted @ np.linalg.pinv(weighted, rcond=1e-10)
    expected = values - (values * np.sqrt(weights)) @ hat / np.sqrt(weights)
    direct, iterated = (
        solver(Dummies(factors), weights) for solver in (effects.DirectEffects, effects.IteratedEffects)
    )
    for solver in (direct, iterated):
        residuals = values.copy()
        solver.absorb(residuals)
        assert residuals == pytest.approx(expected, abs=1e-9)
    assert direct.leverage() * weights == pytest.approx(np.diag(hat))
    assert (iterated.leverage() <= direct.leverage() + 1e-12).all()


@pytest.mark.parametrize("name", ["two ways", "poisson"])
def test_many_levels_in_both_factors_give_the_same_fit(name, monkeypatch):
    direct = Panel(name)
    monkeypatch.setattr(effects, "MOST_DIRECT_CELLS", 0)
    iterated = Panel(name)
    for field in ("estimate", "se", "solo"):
        assert iterated.ours(field) == pytest.approx(direct.ours(field))
    assert iterated.ours("loo_min") == pytest.approx(direct.ours("loo_min"), rel=1e-2)


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ region | firm", {}, "No input varies"),
        ("region ~ a | firm", {}, "does not vary within"),
        ("y ~ a | c", {}, "alone in their level of c"),
        ("I(y > 0) ~ a | firm", {"family": "binomial"}, "C(...)"),
        ("y ~ a | firm", {"family": "poisson"}, "never negative"),
    ],
)
def test_refusals(formula, options, words):
    assert words in refusal(panel(), formula, **options)


def test_quasi_poisson_has_the_errors_of_a_fit_with_dummies():
    case = Panel("poisson")
    case.audit = reportgen.audit(case.data, case.formula, family="quasipoisson", offset="log(w)")
    fit = case.fit(scale="X2", use_t=True)
    assert case.ours("se") == pytest.approx(fit.bse[INPUTS].to_numpy())
    assert case.ours("ci_low") == pytest.approx(fit.conf_int().loc[INPUTS, 0].to_numpy())


def test_a_few_large_counts_that_set_their_own_effects_are_left_out_together():
    rng, data = np.random.default_rng(1), normal(240, "x").assign(firm=np.arange(240) % 30)
    data["visits"] = rng.poisson(4, 240)
    data.loc[:3, ["x", "visits"]] = [[9, 400], [8, 250], [10, 700], [9.5, 500]]
    audit = reportgen.audit(data, "visits ~ x | firm", family="poisson")
    assert challenge(claim(audit, "direction", "x"), "far_rows").held is False
