"""Why inputs are tied, and what each remedy gives and costs."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from support import BOTH, TEN_MONTHS, design, document, normal


def lags(*names):
    walk = normal(200 + len(names), "x").x.cumsum().to_numpy()
    return normal(200, "y").assign(**{name: walk[k : 200 + k] for k, name in enumerate(names)})


def dummies():
    return normal(90, "y").assign(**dict(zip(["red", "green", "blue"], np.tile(np.eye(3), 30), strict=True)))


def shares():
    parts = np.exp(normal(90, "a b c"))
    return parts.div(parts.sum(axis=1), axis=0).assign(y=normal(90, "y", seed=1).y)


def trending():
    data = normal(30, "a b y").assign(year=np.arange(1990, 2020))
    return data.assign(a=data.a + data.year, b=data.b + data.year)


@pytest.mark.parametrize(
    ("data", "diagnosis"),
    [
        (lags("tv", "tv_lag1", "tv_lag2"), "lags of one series"),
        (lags("L1.price", "L2.price", "L3.price"), "lags of one series"),
        (lags("flag1", "flag2", "flag3"), ""),
        (dummies(), "levels of one category"),
        (shares(), "add up to a fixed whole"),
        (normal(90, "a b y").assign(net=lambda d: d.a - d.b), "sum or difference"),
        (normal(90, "c y").assign(f=lambda d: 32 + 1.8 * d.c), "one measurement on two scales"),
        (design(240)[["y", "site"]].assign(zone=lambda d: (d.site < "x").astype(str)), "Keep the finer"),
        (trending(), "changes from one period to the next"),
    ],
)
def test_the_diagnosis_fits_the_case(data, diagnosis):
    (remedies,) = document(data, "y ~ .").remedies
    assert diagnosis in remedies.diagnosis if diagnosis else remedies.diagnosis == ""
    assert sum(each.is_recommended for each in remedies.options) == 1


def test_no_rows_are_asked_for_that_cannot_exist():
    assert not any("Collect" in each.name for each in document(dummies(), "y ~ .").remedies[0].options)


def test_a_pair_has_four_remedies_and_each_has_its_price():
    options = document(TEN_MONTHS, BOTH).remedies[0].options
    assert [each.name.split()[0] for each in options] == ["Report", "Keep", "Average", "Collect"]
    assert options[0].is_recommended
    assert all(each.gives and each.costs for each in options)


def test_a_remedy_gives_the_estimate_and_the_loss_of_its_own_refit():
    data = normal(3000, "a b y").assign(b=lambda d: d.a + d.b / 4, y=lambda d: d.y + 5 * d.b)
    full, kept = (smf.ols(formula, data).fit() for formula in ("y ~ a + b", "y ~ a"))
    (keep,) = (
        each
        for each in document(data, "y ~ a + b").remedies[0].options
        if each.name == "Keep just one, such as a"
    )
    assert f"+{kept.params.a:.2f}" in keep.gives
    assert f"falls by {full.rsquared_adj - kept.rsquared_adj:.4f}" in keep.costs
    assert not keep.is_recommended


def test_overlap_that_blurs_nothing_is_left_alone():
    data = normal(9000, "a b y").assign(b=lambda d: d.a + d.b / 4, y=lambda d: d.y + d.a - d.b)
    assert document(data, "y ~ a + b").remedies[0].options[0].name == "Leave the model as it is"


def test_a_costly_formula_is_not_recommended():
    data = normal(3000, "a b y").assign(b=lambda d: d.a + d.b / 4)
    free, costly = (document(data.assign(y=data.y + data[name]), "y ~ .").suggestion for name in "ab")
    assert "could be chance" in free
    assert "not recommended" in costly
    assert "not recommended" not in free


def test_the_suggested_formula_keeps_what_the_author_claims():
    assert document(design(200), "y ~ a + b + c", claims=["b > 0"]).record.suggested_formula == "y ~ b + c"


def test_an_input_that_nearly_equals_a_sum_is_to_be_dropped_everywhere():
    data = normal(300, "school work age y").assign(work=lambda d: 5 * d.work)
    told = document(data.assign(age=data.school + data.work + data.age / 30, y=data.y + data.school), "y ~ .")
    (inputs,) = told.words.sets
    assert set(inputs.members) == {"school", "work", "age"}
    assert told.answer.steps[0].startswith("Drop age")
    assert told.remedies[0].options[0].name == "Drop age"
    assert told.findings[0].action == "Drop age."
