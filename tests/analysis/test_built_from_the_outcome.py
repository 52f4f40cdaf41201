"""Inputs that were coded from the outcome, hold the follow-up time, or share the outcome's denominator."""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.stats import f
from support import challenge, claim, normal, ruling

import reportgen


def labelled(levels, spread=0.0, seed=0):
    rng = np.random.default_rng(seed)
    label = rng.integers(levels, size=900)
    return pd.DataFrame(
        {"label": label, "y": spread * np.linspace(-1, 1, levels)[label] + rng.normal(size=900)}
    )


def mean_coded(data):
    return data.assign(x=data.y.groupby(data.label).transform("mean"))


@pytest.mark.parametrize("levels", [6, 30, 120])
def test_a_target_mean_is_tested_as_the_factor_that_it_was(levels):
    data = mean_coded(labelled(levels, spread=0.15, seed=1))
    audit = reportgen.audit(data[["x", "y"]], "y ~ x")
    anova = sm.stats.anova_lm(smf.ols("y ~ C(label)", data).fit())
    # The audit's residual variance is that of the fit with one slope.
    squares, df = anova.sum_sq.iloc[0], levels - 1
    statistic = squares / df / (anova.sum_sq.iloc[1] / (900 - 2))
    expected = f.sf(statistic, df, 898) * max(math.comb(19, df), 1)
    assert challenge(audit.claims[0], "leaked_outcome").p_value == pytest.approx(min(expected, 1), rel=1e-4)
    assert audit.record.structure.coded_from_outcome == ("x",)


@pytest.mark.parametrize(
    ("spread", "expected"), [(0, ("fragile", "leaked_outcome")), (1.2, ("supported", None))]
)
@pytest.mark.parametrize("model", ["logit", "cox"])
def test_weights_of_evidence_are_supported_only_if_the_bins_matter(spread, expected, model):
    data = labelled(12, spread).assign(y=lambda d: (d.y > 0.5) * 1)
    counts = pd.crosstab(data.label, data.y) + 0.5
    data = data.assign(
        x=np.log(counts[0] / counts[1]).round(3)[data.label].to_numpy(), t=normal(900, "t", 5).t + 9
    )
    formula, family = ("y ~ x", "binomial") if model == "logit" else ("Surv(t, y) ~ x", "cox")
    audit = reportgen.audit(data.drop(columns="label"), formula, family=family)
    assert ruling(audit.claims[0]) == expected
    assert audit.record.structure.coded_from_outcome == ("x",)


def test_a_second_sample_can_confirm_a_coded_input():
    first = mean_coded(labelled(8, spread=0.2))
    codes = first.groupby("label").x.first()
    assert reportgen.audit(first[["x", "y"]], "y ~ x").claims[0].cause == "leaked_outcome"
    for spread, verdict in ((0.25, "supported"), (0, "fragile")):
        second = labelled(8, spread, seed=2).assign(x=lambda d: d.label.map(codes))
        audit = reportgen.audit(first[["x", "y"]], "y ~ x", new_data=second)
        assert claim(audit, "direction", "x").verdict == verdict


def test_uneven_doses_with_a_straight_effect_are_not_called_coded():
    data = labelled(6).assign(x=lambda d: np.array([0, 1, 2.5, 5, 12, 20])[d.label])
    audit = reportgen.audit(data.assign(y=data.y + data.x / 4).drop(columns="label"), "y ~ x")
    assert (audit.claims[0].verdict, audit.record.structure.coded_from_outcome) == ("supported", ())


@pytest.mark.parametrize("holds_time", [True, False])
def test_an_input_that_holds_the_follow_up_time_is_named_and_nothing_is_supported(holds_time):
    rng = np.random.default_rng(0)
    rate = rng.uniform(1, 4, 300)
    days = rng.exponential(100 / rate)
    billed = rate * (days if holds_time else rng.permutation(days))
    data = pd.DataFrame({"days": days, "left": rng.random(300) < 0.8, "rate": rate, "billed": billed})
    audit = reportgen.audit(data, "Surv(days, left) ~ rate + billed")
    found = claim(audit, "direction", "rate")
    assert ruling(found) == (("fragile", "leaked_outcome") if holds_time else ("supported", None))
    assert audit.record.structure.holds_follow_up == ("billed" if holds_time else None)
    assert (audit.record.decision == "not_ready") == holds_time


@pytest.mark.parametrize(
    ("formula", "added"),
    [("I(a / c) ~ I(b / c)", "I(1 / c)"), ("np.log(a / c) ~ np.log(b / c)", "np.log(c)")],
)
def test_ratios_with_one_denominator_must_hold_beside_it(formula, added):
    data = np.exp(normal(200, "a b c") * [0.2, 0.2, 0.6])
    (found,) = reportgen.audit(data, formula).claims
    result = challenge(found, "margins")
    assert ruling(found) == ("fragile", "margins")
    expected = smf.ols(f"{formula} + {added}", data).fit().params.iloc[1]
    assert (result.ci_low + result.ci_high) / 2 == pytest.approx(expected)


def test_a_ratio_whose_denominator_the_outcome_lacks_is_left_alone():
    data = np.exp(normal(200, "a b c") / 3)
    (found,) = reportgen.audit(data.assign(a=data.a + 2 / data.c), "a ~ I(b / c)").claims
    assert found.verdict == "supported"
