"""Ordinal models, held to statsmodels' OrderedModel."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.miscmodels.ordinal_model import OrderedModel
from support import challenge, claim, design, normal, refusal, ruling

import reportgen
from reportgen.engine.models.profiled import fits as series

FORMULA, INPUTS = "grade ~ a + b + c", ["a", "b", "c"]
WORDS = ["poor", "fair", "good", "excellent"]


def graded(rows=80, seed=0, cuts=(-1, 0.2, 1.3)):
    data = design(rows, seed)
    noise = np.random.default_rng([seed, 2]).logistic(size=rows)
    return data.assign(grade=np.searchsorted(cuts, data.a - data.c + noise))


def audited(data, formula=FORMULA, **options):
    return reportgen.audit(data, formula=formula, family="ordinal", **options)


def reference(data, inputs=INPUTS, distribution="logit", offset=None):
    model = OrderedModel(data.grade, data[inputs], offset=offset, distr=distribution)
    start = model.fit(method="bfgs", disp=False, skip_hessian=True).params
    return model.fit(start, method="newton", disp=False)


def column_of(audit, field):
    return np.array([getattr(each, field) for each in audit.record.coefficients.values()], dtype=float)


@pytest.mark.parametrize(
    ("link", "distribution", "cuts"),
    [
        (None, "logit", (-1, 0.2, 1.3)),
        ("probit", "probit", (-1, 0.2, 1.3)),
        ("cloglog", stats.gumbel_l, (-1, 1)),
        (None, "logit", np.linspace(-2, 2, 11)),
    ],
)
def test_the_fit_is_that_of_statsmodels(link, distribution, cuts):
    data = graded(150, cuts=cuts).assign(a=lambda d: d.a + 3)
    audit = audited(data, link=link, offset="w")
    expected = reference(data, distribution=distribution, offset=data.w)
    assert list(audit.record.coefficients) == INPUTS
    assert column_of(audit, "estimate") == pytest.approx(expected.params[:3], abs=1e-5)
    assert column_of(audit, "se") == pytest.approx(expected.bse[:3], rel=1e-4)
    assert audit.record.fit.aic == pytest.approx(expected.aic)
    thresholds = expected.model.transform_threshold_params(expected.params)[1:-1]
    assert [each.value for each in audit.record.fit.parameters] == pytest.approx(thresholds, abs=1e-4)


def test_r_squared_is_mcfaddens():
    data = graded(30)
    assert audited(data).record.fit.r_squared == pytest.approx(reference(data).prsquared)


def test_a_level_of_one_row_can_be_left_out_and_is_not_named():
    data = graded(40)
    data.loc[data.c.idxmax(), "grade"] = 77
    audit = audited(data)
    without = reference(data[data.grade < 77]).params["c"]
    assert audit.record.coefficients["c"].loo_min == pytest.approx(without, abs=1e-4)
    assert "77" not in str([each.label for each in audit.record.fit.parameters] + [*audit.record.fit.remarks])


def test_robust_errors_are_the_sandwich_of_the_scores():
    data = graded(120)
    expected = reference(data)
    pulls = pd.DataFrame(expected.model.score_obs(expected.params) @ expected.cov_params().to_numpy()[:, :3])
    assert column_of(audited(data, cov="HC0"), "se") == pytest.approx(np.sqrt((pulls**2).sum()), rel=1e-4)
    clustered = np.sqrt((pulls.groupby(data.site).sum() ** 2).sum() * 6 / 5)
    assert column_of(audited(data, cov="cluster:site"), "se") == pytest.approx(clustered, rel=1e-4)


def test_counts_are_copies_and_two_levels_are_a_logistic_model():
    data = graded(cuts=[0])
    expected = sm.GLM(
        data.grade, sm.add_constant(data[INPUTS]), sm.families.Binomial(), freq_weights=data.n
    ).fit()
    audit = audited(data, freq_weights="n")
    assert column_of(audit, "estimate") == pytest.approx(expected.params[1:], rel=1e-6)
    assert column_of(audit, "se") == pytest.approx(expected.bse[1:], rel=1e-4)


def test_the_order_comes_from_the_option_a_categorical_or_value_labels(tmp_path):
    data = graded()
    expected = column_of(audited(data), "estimate")
    text = data.assign(grade=np.array(WORDS)[data.grade])
    ordered = data.assign(grade=pd.Categorical(text.grade, WORDS, ordered=True))
    ordered.to_stata(tmp_path / "a.dta")
    ordered.to_parquet(tmp_path / "a.parquet")
    for source, levels in [
        (text, "awful, Poor, fair, good, excellent"),
        (ordered, None),
        (tmp_path / "a.dta", None),
        (tmp_path / "a.parquet", None),
        (data.assign(grade=pd.Categorical(data.grade * 5)), None),
        (data.assign(grade=4 - data.grade), [4, 3, 2.0, 1]),
    ]:
        assert column_of(audited(source, levels=levels), "estimate") == pytest.approx(expected)


def test_an_order_is_never_guessed():
    text = graded().assign(grade=lambda d: np.array(WORDS)[d.grade])
    options = {"formula": FORMULA, "family": "ordinal"}
    assert "--levels A,B,C" in refusal(text, **options)
    assert "--levels A,B,C" in refusal(text.astype({"grade": "category"}), **options)
    assert "'excellent', which --levels lacks" in refusal(text, levels=WORDS[:3], **options)
    assert "twice" in refusal(text, levels=[*WORDS, "poor"], **options)
    assert "goes with --family ordinal" in refusal(graded(), formula=FORMULA, levels=[0, 1, 2, 3])
    assert "at most 200" in refusal(graded(300), formula="y ~ a", family="ordinal")
    assert "no log link" in refusal(graded(), link="log", **options)


def test_a_level_that_always_has_the_top_grade_has_no_estimate():
    data = graded(120)
    data["star"] = data.index.isin(data.index[data.grade == 3][:2]) * 1
    audit = audited(data, FORMULA + " + star")
    assert audit.record.coefficients["star"].unidentified == "separation"
    assert audit.record.fit.separated_rows == data.star.sum()
    assert column_of(audit, "estimate")[:3] == pytest.approx(
        reference(data[data.star == 0]).params[:3], abs=1e-4
    )


def test_an_input_that_gives_the_outcome_away_supports_nothing():
    data = graded().assign(grade=lambda d: np.searchsorted([-0.5, 0.5], d.a))
    assert {each.verdict for each in audited(data, "grade ~ a + c").claims} == {"not_identifiable"}


def test_an_input_that_spreads_the_outcome_breaks_proportional_odds():
    data = normal(1500, "z noise").assign(x=np.arange(1500) % 2)
    data["grade"] = np.searchsorted(
        [-1.5, 0, 1.5], 0.5 * data.z + 0.8 * data.x + data.noise * (1 + 2 * data.x)
    )
    audit = audited(data, "grade ~ x + z")
    found = claim(audit, "direction", "x")
    assert ruling(found) == ("fragile", "changing_effect")
    assert "odds are not proportional" in audit.record.fit.remarks[-1].text
    lowest_step = sm.Logit(data.grade > 0, sm.add_constant(data[["x", "z"]])).fit(disp=False)
    result = challenge(found, "changing_effect")
    assert [result.ci_low, result.ci_high] == pytest.approx(list(lowest_step.conf_int().loc["x"]), abs=1e-4)
    assert not any(each.action for each in audited(graded(1500)).record.fit.remarks)


def test_the_outcome_is_not_taken_for_units_and_the_report_verifies(tmp_path):
    data = graded(300, cuts=(-2, -1, 0, 1, 2)).assign(grade=lambda d: np.array(list("uvwxyz"))[d.grade])
    audit = audited(data.drop(columns=["site", "n", "visits"]), "grade ~ a + c", levels=list("uvwxyz"))
    assert audit.record.structure.units is None
    audit.save(tmp_path / "a.html")
    assert reportgen.verify(tmp_path / "a.html", data.drop(columns=["site", "n", "visits"]))


def test_a_row_that_lies_very_far_out_counts_in_full():
    data = graded(2000).assign(a=lambda d: d.a.mask(d.index == d.grade.idxmin(), 900.0))
    data["grade"] = (data.grade > 1) * 1
    expected = sm.Logit(data.grade, sm.add_constant(data[INPUTS])).fit(disp=False)
    assert column_of(audited(data), "estimate") == pytest.approx(expected.params[1:], rel=1e-5)


def test_a_series_variable_that_weights_leave_nothing_of_still_has_a_root():
    products = np.array([[4e8, 2e4, 0.0], [2e4, 3.0, 0.0], [0.0, 0.0, 0.0]])
    root = series._root(products)
    assert root @ root.T == pytest.approx(products, rel=1e-12, abs=1e-9)
    assert np.array_equal(root, np.tril(root))


def test_a_few_noisy_rows_give_few_degrees_of_freedom():
    """With two levels it is a logistic model, whose HC2 errors and shares of information are known."""
    data = normal(200, "z").assign(x=lambda d: (d.index < 8) * 1)
    data["grade"] = (2 * data.z > np.random.default_rng(1).logistic(size=200)) * 1
    data.loc[:7, "z"], data.loc[:7, "grade"] = [-1, 1] * 4, [1, 0] * 4  # They go against z.
    columns = sm.add_constant(data[["x", "z"]])
    fit = sm.GLM(data.grade, columns, sm.families.Binomial()).fit(tol=1e-12)
    weighted = columns.to_numpy() * np.sqrt(fit.mu * (1 - fit.mu))[:, None]
    inverse = np.linalg.pinv(weighted)
    shares, leverage = inverse[1] ** 2, np.diag(weighted @ inverse)
    error = np.sqrt(shares @ (fit.resid_pearson**2 / (1 - leverage)))
    half = stats.t.ppf(0.975, shares.sum() ** 2 / (shares @ shares) - 1) * error
    audit = audited(data, "grade ~ x + z", claims=["x < 50"], independent=True)
    found = challenge(audit.claims[0], "uneven_errors")
    assert (found.ci_low, found.ci_high) == pytest.approx(
        (fit.params.x - half, fit.params.x + half), rel=1e-5
    )
