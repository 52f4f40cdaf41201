import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from support import claim, design, refusal, ruling

import reportgen

# Six strata each have four PSUs, and all call theirs 0 to 3.
DATA = design(240).assign(stratum=lambda d: d.index // 40, psu=lambda d: d.index // 10 % 4, one=1.0)
SURVEY = {"sampling_weights": "w", "strata": "stratum", "psu": "psu"}
FAMILIES = {
    "gaussian": ("y", sm.families.Gaussian()),
    "binomial": ("event", sm.families.Binomial()),
    "poisson": ("visits", sm.families.Poisson()),
    "gamma": ("cost", sm.families.Gamma(sm.families.links.Log())),
}


def binder(data, name, options):
    """Estimates, errors and degrees of freedom. Rows that are not used stay in the design."""
    outcome, family = FAMILIES[name]
    weights = data[options.get("sampling_weights", "one")]
    used = data[data.c.notna() & (weights > 0)]
    columns, weights = used[["one", "a", "c"]], weights[used.index]
    fit = sm.GLM(used[outcome], columns, family, var_weights=weights).fit(tol=1e-12, tol_criterion="params")
    working = weights * family.weights(fit.mu)
    bread = np.linalg.inv(columns.T @ columns.mul(working, axis=0))
    scores = columns.mul(working * fit.resid_working, axis=0).reindex(data.index, fill_value=0.0)
    units = pd.DataFrame({"stratum": data[options.get("strata", "one")]})
    units["psu"] = data[options["psu"]] if "psu" in options else data.index
    totals = scores.groupby([units.stratum, units.psu]).sum()
    meat = sum(len(each) * each.cov().to_numpy() for _, each in totals.groupby(level=0))
    seen = units.loc[used.index].drop_duplicates()
    return fit.params, np.sqrt(np.diag(bread @ meat @ bread)), len(seen) - seen.stratum.nunique() - 2


def assert_is_binder(data, family, options):
    found = reportgen.audit(data, f"{FAMILIES[family][0]} ~ a + c", family=family, **options).coefficients
    estimates, errors, df = binder(data, family, options)
    assert [each.estimate for each in found.values()] == pytest.approx(list(estimates), rel=1e-5)
    assert [each.se for each in found.values()] == pytest.approx(errors, rel=1e-5)
    assert (found["a"].ci_high - found["a"].estimate) / found["a"].se == pytest.approx(stats.t.ppf(0.975, df))


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family(family):
    assert_is_binder(DATA, family, SURVEY)


@pytest.mark.parametrize("left_out", SURVEY)
def test_each_part_alone_and_left_out(left_out):
    assert_is_binder(DATA, "gaussian", {left_out: SURVEY[left_out]} | {"strata": "stratum"})
    assert_is_binder(DATA, "gaussian", {key: name for key, name in SURVEY.items() if key != left_out})


def test_weights_alone():
    assert_is_binder(DATA, "gaussian", {"sampling_weights": "w"})


@pytest.mark.parametrize(("column", "value"), [("c", np.nan), ("w", 0.0)])
def test_dropped_rows_stay_in_the_design(column, value):
    """One stratum goes, and another is left with one PSU."""
    assert_is_binder(DATA.assign(**{column: DATA[column].mask(DATA.index < 70, value)}), "gaussian", SURVEY)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_the_scale_of_the_weights_changes_nothing(family):
    formula = f"{FAMILIES[family][0]} ~ a + b + c"
    plain, scaled = (
        reportgen.audit(DATA.assign(w=DATA.w * times), formula, family=family, **SURVEY) for times in (1, 1e6)
    )
    assert list(map(ruling, scaled.claims)) == list(map(ruling, plain.claims))
    for name, each in plain.coefficients.items():
        assert scaled.coefficients[name].ci_low == pytest.approx(each.ci_low, rel=1e-6)


def test_what_one_psu_carries_is_not_supported():
    data = DATA.assign(treated=(DATA.index < 10) * 1, y=DATA.y + 3 * (DATA.index < 10))
    found = reportgen.audit(data, "y ~ a + c + treated", **SURVEY)
    assert ruling(claim(found, "direction", "treated")) == ("fragile", "between_groups")
    assert claim(found, "direction", "a").verdict == "supported"


@pytest.mark.parametrize(
    ("data", "formula", "options", "words"),
    [
        (DATA[30:], "y ~ a", {}, "The stratum '0' of 'stratum' has only one PSU"),
        (DATA.assign(w=DATA.w - 1), "y ~ a", {}, "not negative"),
        (DATA[:40], "y ~ a + b + c", {}, "too few for 4 coefficients"),
        (DATA, "y ~ a", {"cov": "HC1"}, "sets its weights and its errors"),
        (DATA, "y ~ a | site", {}, "goes with least squares or a GLM"),
    ],
)
def test_refusals(data, formula, options, words):
    assert words in refusal(data, formula, **SURVEY, **options)
