"""Claims about ratios and slopes, against statsmodels and derivatives worked by hand."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from support import design, refusal

import reportgen

DATA = design(150).assign(
    age=np.random.default_rng(3).integers(18, 70, 150),
    sex=np.resize(["female", "male", "male"], 150),
    smoker=np.resize(["no", "yes"], 150),
    hr=np.resize([0, 0, 1, 1, 1], 150),
)
DATA = DATA.assign(
    age_sq=(DATA.age**2 / 100).round(2), log_age=np.log(DATA.age), age_hr=DATA.age * DATA.hr, y=DATA.y + 5
)
LOG = np.log


def stated(formula, text, **options):
    return reportgen.audit(DATA, formula, claims=[text], independent=True, **options).claims[0]


@pytest.mark.parametrize(
    ("text", "weights", "above", "below"),
    [
        ("OR(a) > 1.5", {"a": 1}, LOG(1.5), None),
        ("exp(a) > 1.5", {"a": 1}, LOG(1.5), None),
        ("a > log(1.5)", {"a": 1}, LOG(1.5), None),
        ("2 > or (hr)", {"hr": 1}, None, LOG(2)),
        ("0.8 < OR(10 * age) < 1/0.8", {"age": 1}, LOG(0.8) / 10, -LOG(0.8) / 10),
        ("OR(age)^10 < 2", {"age": 1}, None, LOG(2) / 10),
        ("1 / OR(a) > 2", {"a": 1}, None, -LOG(2)),
        ("OR(a) > 2 * OR(hr)", {"a": 1, "hr": -1}, LOG(2), None),
        ("OR(a) != 1", {"a": 1}, None, None),
        ("OR(smoker) > 1", {"smoker[T.yes]": 1}, 0, None),
    ],
)
def test_a_ratio_is_a_bound_on_the_coefficient(text, weights, above, below):
    found = stated("event ~ a + age + hr + smoker", text, family="binomial")
    assert (found.as_typed, found.weights) == (text, weights)
    assert (found.above, found.below) == pytest.approx((above, below))


def test_a_yes_or_no_input_means_yes_against_no_whichever_is_the_reference():
    usual = stated("y ~ a + smoker", "smoker > 0")
    turned = stated("y ~ a + relevel(smoker, ref = 'yes')", "smoker > 0")
    assert (turned.estimate, turned.above, turned.below) == (pytest.approx(-usual.estimate), None, 0)


@pytest.mark.parametrize(
    ("formula", "family", "text", "words"),
    [
        ("y ~ a", "gaussian", "OR(a) > 1", "no such ratio"),
        ("y ~ a", "gaussian", "exp(a) > 1", "differences and not ratios"),
        ("log(y) ~ a", "gaussian", "RR(a) > 1", "write exp"),
        ("event ~ a", "binomial", "RR(a) > 1", "odds ratio, so write OR"),
        ("event ~ a + hr", "binomial", "HR(hr) > 1", "odds ratio, so write OR"),
        ("visits ~ a", "poisson", "OR(a) > 1", "rate ratio, so write RR"),
        ("event ~ a", "binomial", "OR(a) > 0", "A ratio of 1 means no effect"),
        ("event ~ a + c", "binomial", "OR(a) + OR(c) > 2", "only be compared"),
        ("event ~ a + c", "binomial", "OR(a) > c", "only be compared"),
        ("event ~ a", "binomial", "a > log(0)", "no finite value"),
        ("y ~ a * sex", "gaussian", "slope(a) > 0", "as in slope(a, sex='male')"),
        ("y ~ a + sex", "gaussian", "slope(a, sex='male') > 0", "same slope whatever sex is"),
        ("y ~ a * sex", "gaussian", "slope(a, sex='mle') > 0", "Did you mean 'male'?"),
        ("y ~ a * sex", "gaussian", "slope(a, sex='male') > slope(a, sex='male')", "whatever the data"),
        ("y ~ poly(age, 2)", "gaussian", "slope(age, age=300) > 0", f"from 18 to {DATA.age.max()}"),
        ("y ~ poly(age, 2)", "gaussian", "slope(age, age='old') > 0", "Give a number"),
        ("y ~ age + I(age > 40)", "gaussian", "slope(age, age=40) > 0", "no slope at that value"),
        ("y ~ age + age_sq", "gaussian", "slope(age_sq) > 0", "made from age"),
        ("y ~ a * g", "gaussian", "slope(g, a=0) > 0", "3 levels"),
    ],
)
def test_refusals(formula, family, text, words):
    assert words in refusal(DATA, formula, family=family, claims=[text])


@pytest.mark.parametrize(
    ("ours", "theirs", "text", "weights"),
    [
        ("a * sex", "a * sex", "slope(a, sex='male')", [0, 0, 1, 1]),
        ("sex + a:sex", "a * sex", "slope(a, sex=female) - slope(A, sex='Male')", [0, 0, 0, -1]),
        ("a * sex", "a * sex", "slope(sex, a=-0.5)", [0, 1, 0, -0.5]),
        ("a * c", "a * c", "slope(a, c=1.5)", [0, 1, 0, 1.5]),
        ("log(age)", "np.log(age)", "slope(age, age=30)", [0, 1 / 30]),
        ("age + I(age^2)", "age + I(age**2)", "slope(age, age=30)", [0, 1, 60]),
        ("poly(age, 3)", "age + I(age**2) + I(age**3)", "slope(age, age=18)", [0, 1, 36, 972]),
        ("age + age_sq", "age + I(age**2)", "slope(age, age=30)", [0, 1, 60]),
        ("age + log_age", "age + np.log(age)", "slope(age, age=30)", [0, 1, 1 / 30]),
        ("age + hr + age_hr", "age * hr", "slope(age, hr=1)", [0, 1, 0, 1]),
        ("scale(age) * hr", "age * hr", "slope(age, hr=TRUE)", [0, 1, 0, 1]),
        ("log(age / w)", "np.log(age / w)", "slope(w, w=2, age=30)", [0, -0.5]),
    ],
)
def test_a_slope_is_the_derivative_of_the_fit(ours, theirs, text, weights):
    found = stated(f"y ~ {ours}", f"{text} > 0")
    expected = smf.ols(f"y ~ {theirs}", DATA).fit().t_test(weights)
    assert (found.estimate, found.se) == pytest.approx((expected.effect.item(), expected.sd.item()), rel=1e-6)


@pytest.mark.parametrize("age", [19, 40, 55.5])
def test_a_slope_through_a_spline_is_the_change_in_the_prediction(age):
    found = stated("y ~ bs(age, knots = c(30, 40)) + c", f"slope(age, age={age}) > 0")
    fit = smf.ols("y ~ bs(age, knots=[30, 40]) + c", DATA).fit()
    before, after = fit.predict(DATA[:2].assign(age=[age - 1e-4, age + 1e-4], c=0))
    assert found.estimate == pytest.approx((after - before) / 2e-4, rel=1e-5)


@pytest.mark.parametrize(
    ("text", "where"),
    [
        ("a > 0", [{"sex": "female"}]),
        ("a + a:sex[T.male] > 0", [{"sex": "male"}]),
        ("a:sex[T.male] < 0", [{"sex": "male"}, {"sex": "female"}]),
        ("slope(a, sex='male') < slope(a, sex='female')", [{"sex": "female"}, {"sex": "male"}]),
        ("a + 2 * a:sex[T.male] > 0", []),
    ],
)
def test_sums_of_coefficients_are_recognised_as_slopes(text, where):
    assert [slope.at for slope in stated("y ~ a * sex", text).slopes] == where
