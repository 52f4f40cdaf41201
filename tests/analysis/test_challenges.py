"""Each challenge's figures against plain refits in statsmodels, and what it tells the reader."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from support import challenge, claim, normal, ruling

import reportgen
from reportgen.engine.models import scored


def about_x(data, formula="y ~ x + z", **options):
    return claim(reportgen.audit(data, formula, **options), "direction", "x")


def interval(found, name):
    result = challenge(found, name)
    return [result.ci_low, result.ci_high]


def refit(formula, data, name="x", **options):
    fit = (smf.glm if options else smf.ols)(formula, data, **options).fit()
    return pytest.approx(list(fit.conf_int().loc[name]), rel=1e-4, abs=1e-5)


def stores(seed=0, count=20, size=15):
    rng = np.random.default_rng(seed)
    store = rng.permutation(np.repeat(range(count), size))
    x, level = rng.normal(size=(2, count))[:, store]
    data = normal(count * size, "z y", seed + 100).assign(x=x, store=[f"s{k}" for k in store])
    return data.assign(y=data.y + level + 1.5 * x)


def test_hidden_units_is_the_cluster_jackknife():
    data = stores()
    whole = smf.ols("y ~ x + z", data).fit()
    moves = np.array(
        [
            smf.ols("y ~ x + z", data[data.store != each]).fit().params.x - whole.params.x
            for each in set(data.store)
        ]
    )
    information = (smf.ols("x ~ z", data).fit().resid ** 2).groupby(data.store).sum()
    df = information.sum() ** 2 / (information**2).sum() - 1
    half = stats.t.ppf(0.975, df) * np.sqrt(19 / 20 * moves @ moves)
    assert interval(about_x(data), "hidden_units") == pytest.approx(
        [whole.params.x - half, whole.params.x + half]
    )


def test_the_shortcut_for_many_units_is_close_to_the_jackknife(monkeypatch):
    data = stores(count=150, size=4)
    exact = interval(about_x(data), "hidden_units")
    monkeypatch.setattr("reportgen.analysis.challenges.hidden_units.MOST_EXACT_UNITS", 100)
    assert np.diff(interval(about_x(data), "hidden_units")) == pytest.approx(np.diff(exact), rel=0.02)


def test_one_treated_unit_shows_nothing():
    data = stores().assign(x=lambda d: (d.store == "s3") * 1, y=lambda d: d.y + 9 * d.x)
    found = about_x(data)
    assert ruling(found) == ("fragile", "hidden_units")
    assert "comes from one store" in challenge(found, "hidden_units").finding


def test_copies_are_counted_once():
    data = normal(60, "x z y").assign(y=lambda d: d.y + d.x)
    found = about_x(pd.concat([data, data[:40], data[:10]]).sample(frac=1, random_state=0))
    assert interval(found, "copies") == refit("y ~ x + z", data)
    assert "50 repeat an earlier one" in challenge(found, "copies").finding


def test_a_refit_is_widened_as_much_as_the_claims_own_errors():
    data = normal(60, "x z y").assign(y=lambda d: d.y * d.x + 2 * d.x)
    copied = pd.concat([data, data[:40]]).sample(frac=1, random_state=0)
    whole, once = (smf.ols("y ~ x + z", each).fit() for each in (copied, data))
    factor = whole.HC1_se.x / whole.bse.x
    half = factor * stats.t.ppf(0.975, once.df_resid) * once.bse.x
    assert factor > 1.2
    assert interval(about_x(copied, cov="HC1"), "copies") == pytest.approx(
        [once.params.x - half, once.params.x + half]
    )


def test_a_refit_is_widened_as_much_as_copies_call_for():
    data = normal(90, "x z y", 1)
    data.loc[[5, 40, 77], ["x", "y"]] += 9
    near = data.drop([5, 40, 77])
    copied = pd.concat([data, near]).sample(frac=1, random_state=0)
    whole, once, rest = (smf.ols("y ~ x + z", each).fit() for each in (copied, data, pd.concat([near, near])))
    half = once.bse.x / whole.bse.x * stats.t.ppf(0.975, rest.df_resid) * rest.bse.x
    assert interval(about_x(copied), "far_rows") == pytest.approx(
        [rest.params.x - half, rest.params.x + half]
    )


def test_rows_of_few_values_repeat_by_chance_alone():
    data = (normal(500, "x z y") > 0) * 1
    assert reportgen.audit(data, "y ~ x + z", family="binomial").record.structure.copies == 0


def test_far_rows_are_left_out_together():
    data = normal(90, "x z y", 1)
    data.loc[[5, 40, 77], ["x", "y"]] += 9
    found = about_x(data)
    assert ruling(found) == ("fragile", "far_rows")
    assert interval(found, "far_rows") == refit("y ~ x + z", data.drop([5, 40, 77]))


@pytest.mark.parametrize(
    ("rows", "far", "options"),
    [(300, 4, {}), (300, 4, {"freq_weights": "count"}), (300, 20, {}), (90_000, 1_500, {})],
    ids=["fewer than the columns", "counted", "more than the columns", "more than are kept"],
)
def test_each_of_many_inputs_is_refitted_without_its_own_far_rows(rows, far, options, monkeypatch):
    monkeypatch.setattr(scored, "LEFT_OUT_CELLS", 30_000)  # Two or three inputs to a batch.
    draw, names = np.random.default_rng(far), [f"x{k}" for k in range(12)]
    data = pd.DataFrame(draw.uniform(-1, 1, (rows, 12)), columns=names)
    data["y"], data["count"] = data.sum(axis=1) + draw.normal(0, 0.1, rows), draw.integers(1, 4, rows)
    moved = dict(zip(names[:7], draw.choice(rows, (7, far), replace=False), strict=True))
    for name, own in moved.items():
        data.loc[own, [name, "y"]] += [30, 12]
    formula = "y ~ " + " + ".join(names)
    audit = reportgen.audit(data, formula, independent=True, **options)
    for name, own in moved.items():
        rest = data.drop(own)
        rest = rest.loc[rest.index.repeat(rest["count"])] if options else rest
        fit = sm.OLS(rest.y, sm.add_constant(rest[names])).fit()
        found = claim(audit, "direction", name)
        assert interval(found, "far_rows") == pytest.approx(list(fit.conf_int().loc[name]))


def test_far_rows_that_agree_with_the_rest_cost_nothing():
    data = normal(90, "x z y")
    data.loc[[5, 40, 77], "x"] += 30
    assert ruling(about_x(data.assign(y=data.y + 0.15 * data.x))) == ("supported", None)


@pytest.mark.parametrize("filler", ["mean", "median"])
def test_filled_gaps_are_left_out(filler):
    data = normal(400, "x z y").assign(x=lambda d: d.x + d.z, y=lambda d: d.y + d.z)
    data["z"] = data.z.mask(data.index % 3 == 0) + 10
    found = about_x(data.fillna(data.z.agg(filler)))
    assert ruling(found) == ("fragile", "imputed_values")
    complete = data[data.z.notna() & (data.z != data.z.agg(filler))]
    assert interval(found, "imputed_values") == refit("y ~ x + z", complete)


def test_a_missing_intercept_is_added():
    data = normal(80, "x y") + 5
    found = about_x(data, "y ~ 0 + x")
    assert ruling(found) == ("fragile", "margins")
    assert interval(found, "margins") == refit("y ~ x", data)
    assert challenge(found, "margins").mend == "Add an intercept to the model."


def test_a_product_gets_its_inputs():
    data = (normal(200, "x z y") + 3).assign(y=lambda d: d.y + d.z)
    found = reportgen.audit(data, "y ~ x:z", claims=["x:z > 0"]).claims[0]
    assert ruling(found) == ("fragile", "margins")
    assert interval(found, "margins") == refit("y ~ x * z", data, "x:z")


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_a_missed_product_is_added(family):
    data = normal(1500, "x z y noise", 3).assign(g=lambda d: np.where(d.noise > 0, "p", "q"))
    signal = 1.5 * data.z * (data.g == "q")
    data = data.assign(x=data.x + signal, y=data.y + signal)
    options = {}
    if family == "binomial":
        data["y"], options = (
            (signal > np.random.default_rng(1).logistic(size=1500)) * 1,
            {"family": sm.families.Binomial()},
        )
    found = about_x(data, "y ~ x + z + g", family=family)
    assert ruling(found) == ("fragile", "shape")
    assert interval(found, "shape") == refit("y ~ x + z * g", data, **options)
    assert challenge(found, "shape").mend == "Try adding z:g."


@pytest.mark.parametrize(
    ("shape", "advice"), [(np.log, "Try log(z)."), (lambda z: np.sin(z / 2), "Try poly(z, 3).")]
)
def test_a_missed_curve_is_named_with_its_mend(shape, advice):
    data = normal(400, "x y").assign(z=np.random.default_rng(5).uniform(0.05, 12, 400))
    found = about_x(data.assign(x=data.x + 2 * shape(data.z), y=data.y + 2 * shape(data.z)))
    assert ruling(found) == ("fragile", "shape")
    assert challenge(found, "shape").mend == advice


def test_an_inputs_own_curve_does_not_break_its_direction():
    data = normal(300, "x z y").assign(y=lambda d: d.y + np.exp(d.x))
    assert ruling(about_x(data)) == ("supported", None)


def test_a_factor_faces_the_robust_score_test():
    data = normal(240, "z y", 2).assign(g=np.resize(list("pqrs"), 240))
    data["y"] = data.y * np.where(data.g == "p", 3, 1) + (data.g == "q")
    residuals = smf.ols("y ~ z", data).fit().resid.to_numpy()
    others = sm.add_constant(data.z).to_numpy()
    dummies = pd.get_dummies(data.g, drop_first=True).to_numpy(float)
    scores = (dummies - others @ np.linalg.lstsq(others, dummies)[0]) * residuals[:, None]
    statistic = scores.sum(0) @ np.linalg.solve(scores.T @ scores, scores.sum(0))
    found = challenge(claim(reportgen.audit(data, "y ~ z + g"), "term", "g"), "uneven_errors")
    assert found.p_value == pytest.approx(stats.chi2.sf(statistic, 3), rel=1e-6)


def test_a_comparison_of_levels_counts_every_pair():
    data = normal(200, "y").assign(g=np.resize(list("pqrst"), 200))
    data["y"] += data.g == "t"
    found = reportgen.audit(data, "y ~ g", claims=["g[t] > g[q]"]).claims[0]
    assert challenge(found, "many_tests").p_value == pytest.approx(10 * found.p_value)


def test_candidates_count_among_the_tests():
    data = normal(100, "x y").assign(y=lambda d: d.y + 0.4 * d.x)
    found = about_x(data, "y ~ x", candidates=40)
    assert challenge(found, "many_tests").p_value == pytest.approx(40 * found.p_value)


def test_a_handed_over_coefficient_must_bear_the_claim_out():
    data = normal(100, "x z y").assign(y=lambda d: d.y + d.x + d.z)
    reported = smf.ols("y ~ x + z", data).fit().params.to_dict() | {"x": -0.5}
    audit = reportgen.audit(data, "y ~ x + z", reported=reported)
    assert ruling(claim(audit, "direction", "x")) == ("fragile", "handed_over")
    assert ruling(claim(audit, "direction", "z")) == ("supported", None)


def test_an_input_that_is_nearly_the_trend_is_said_to_be():
    data = normal(60, "x y").assign(year=range(1960, 2020))
    found = about_x(data.assign(x=data.x + data.year, y=data.y + data.year), "y ~ x")
    assert ruling(found) == ("fragile", "serial_errors")
    assert "cannot be told from a trend" in challenge(found, "serial_errors").finding


@pytest.mark.parametrize("counted", [False, True])
def test_a_few_noisy_rows_give_few_degrees_of_freedom(counted):
    data = normal(200, "y").assign(x=lambda d: (d.index < 6) * 1)
    data.loc[:5, "y"] = [3, 3, 9, 9, 15, 15]
    fit = smf.ols("y ~ x", data).fit(cov_type="HC2")
    shares = np.square(data.x - data.x.mean()) / np.square(data.x - data.x.mean()).sum()
    half = stats.t.ppf(0.975, 1 / np.square(shares).sum() - 1) * fit.bse.x
    options = {"independent": True}
    if counted:
        data, options["freq_weights"] = data.value_counts().reset_index(), "count"
    found = challenge(claim(reportgen.audit(data, "y ~ x", **options), "direction", "x"), "uneven_errors")
    assert (found.ci_low, found.ci_high) == pytest.approx((fit.params.x - half, fit.params.x + half))


@pytest.mark.parametrize("first_month", [17, 40, 63])
def test_two_series_that_jump_together_are_judged_beside_the_break(first_month):
    data = normal(80, "x y").assign(month=range(80), after=lambda d: (d.month >= first_month) * 1)
    data[["x", "y"]] += 6 * data[["after"]].to_numpy()
    found = about_x(data.drop(columns="after").sample(frac=1, random_state=0), "y ~ x")
    assert found.verdict == "fragile"
    assert "a sudden change of level" in challenge(found, "serial_errors").condition
    beside = smf.ols("y ~ x + month + after", data).fit()
    assert np.mean(interval(found, "serial_errors")) == pytest.approx(beside.params.x, abs=beside.bse.x)


def test_an_inputs_curve_is_not_held_against_its_own_slopes_by_level():
    data = normal(300, "x y").assign(flag=lambda d: d.index % 2)
    data["y"] += data.x * data.flag
    found = reportgen.audit(data.assign(x=data.x + 3), "y ~ flag + x:flag")
    assert {each.subject: each.verdict for each in found.claims} == {
        "flag": "supported",
        "x × flag": "supported",
    }


def test_many_missing_shapes_leave_rows_to_estimate_from():
    names = [f"z{k}" for k in range(12)]
    data = normal(90, "x y " + " ".join(names))
    data[names] = data[names] * 0.1 + data[["z0"]].to_numpy()
    data["x"] += 0.5 * data.z0**2
    data["y"] = 0.3 * data.y + 4 * data.x + 3 * data.z0**2
    found = about_x(data, "y ~ x + " + " + ".join(names))
    low, high = interval(found, "shape")
    assert found.verdict == "supported"
    assert 3 < low < 4 < high < 5


def test_cases_and_controls_stacked_by_site_are_no_series():
    data = normal(400, "x").assign(y=np.repeat([0, 1, 0, 1], 100))
    data["x"] += 2.5 * data.y
    found = about_x(data, "y ~ x", family="binomial")
    assert (found.verdict, challenge(found, "serial_errors").skipped) == ("supported", "sorted_file")
