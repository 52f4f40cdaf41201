"""The effects of inputs that have several coefficients, against differences of statsmodels' design rows."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from support import design

import reportgen


def rows():
    data = design(300)
    data["x"] = 50 + 10 * data.a
    return data.assign(y=data.y + 0.5 * data.a**2)


def difference(fit, change, row_at):
    """The estimate and interval of the change between two rows of the fit's design."""
    test = fit.t_test(np.subtract(row_at(change.end), row_at(change.start)))
    return pytest.approx([test.effect[0], *test.conf_int()[0]], rel=1e-5, abs=1e-7)


def figures(change):
    return [change.estimate, change.ci_low, change.ci_high]


def profiles(data, formula, **options):
    return reportgen.audit(data, formula, **options).record.profiles


@pytest.mark.parametrize("terms", ["x + I(x^2)", "poly(x, 2)", "x + x_sq"])
def test_a_curve_is_the_same_however_it_is_written(terms):
    data = rows().assign(x_sq=lambda d: d.x**2)
    fit = smf.ols("y ~ x + x_sq + c", data).fit()
    profile = profiles(data, f"y ~ {terms} + c")["x"]
    assert profile.curve[0].start == pytest.approx(data.x.mean())
    assert profile.steps[0].end - profile.steps[0].start == pytest.approx(data.x.std(), rel=0.05)
    for change in (*profile.steps, *profile.curve):
        assert figures(change) == difference(fit, change, lambda x: [1, x, x * x, 0])


def test_a_curve_stays_inside_the_data_and_gives_no_row_away():
    data = rows()
    curve = profiles(data, "y ~ poly(x, 3)")["x"].curve
    assert data.x.min() < curve[0].end < curve[-1].end < data.x.max()


def test_a_product_is_read_at_the_other_inputs_average():
    data = rows()
    fit = smf.glm("event ~ x * c", data, family=sm.families.Binomial()).fit()
    profile = profiles(data, "event ~ x * c", family="binomial")["c"]
    (step,), mean = profile.steps, data.x.mean()
    assert (profile.curve, profile.in_product) == ((), True)
    assert figures(step) == difference(fit, step, lambda c: [1, mean, c, mean * c])


@pytest.mark.parametrize("terms", ["g", "0 + g", "kind_q + kind_r", "kind_p + kind_q + kind_r"])
def test_levels_are_set_against_the_commonest_however_they_are_coded(terms):
    data = rows()
    data.loc[:40, "g"] = "r"
    data = data.join(pd.get_dummies(data.g, prefix="kind", dtype=int))
    fit = smf.ols("y ~ g + c", data).fit()
    (profile,) = profiles(data, f"y ~ {terms} + c").values()
    assert [step.start for step in profile.steps] == ["r", "r"]
    for step in profile.steps:
        assert figures(step) == difference(fit, step, lambda level: [1, level == "q", level == "r", 0.0])


def test_a_level_of_two_rows_is_left_out():
    data = rows()
    data.loc[:1, "g"] = "secret"
    assert "secret" not in {step.end for step in profiles(data, "y ~ g + c")["g"].steps}
