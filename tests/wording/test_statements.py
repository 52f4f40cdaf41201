"""Sentences must be true alone. Their sizes are checked against statsmodels."""

import re

import numpy as np
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from reportgen.wording.claims import describe
from reportgen.wording.name_lists import name_list
from support import BOTH, TEN_MONTHS, normal

import reportgen
from reportgen.wording.words import Words

ROWS = 600
RANDOM = np.random.default_rng(5)
DATA = normal(ROWS, "tries wins noise other", seed=4).assign(
    weight=RANDOM.normal(130, 30, ROWS).round(),
    income=RANDOM.lognormal(10, 0.4, ROWS),
    age=RANDOM.integers(18, 70, ROWS),
    code=RANDOM.integers(1, 3, ROWS),
    smoke=RANDOM.integers(0, 2, ROWS),
    sex=RANDOM.choice(["female", "male"], ROWS),
    region=RANDOM.choice(["east", "north", "west"], ROWS),
)
DATA["wins"] = DATA.tries + 0.6 * DATA.wins
DATA["low"] = (RANDOM.logistic(size=ROWS) < 2 - 0.02 * DATA.weight + 1.2 * DATA.smoke) * 1
LABELS = {"low": "low birth weight", "weight": "mother's weight [lb]", "pay": "pay [$]", "age": "age [years]"}


def texts(formula, signal=0, **options):
    data = DATA.assign(pay=20 + signal + DATA.noise)
    record = reportgen.audit(data, formula, independent=True, labels=LABELS, **options).record
    words = Words(record)
    return [describe(words, claim) for claim in record.claims]


def slopes(formula, signal):
    return smf.ols(formula, DATA.assign(pay=20 + signal + DATA.noise)).fit().params


def test_odds_are_told_for_a_round_step_in_the_readers_words():
    weight, smoke = texts("low ~ weight + smoke", family="binomial")
    fit = smf.logit("low ~ weight + smoke", DATA).fit(disp=False)
    fall, (most, least) = (
        100 * (1 - np.exp(10 * each)) for each in (fit.params.weight, fit.conf_int().loc["weight"])
    )
    assert weight.quotable == (
        f"Each 10 lb more of mother's weight goes with {fall:.0f}% lower odds of low birth weight"
        f" (95% interval {least:.0f}% to {most:.0f}%)."
    )
    assert smoke.statement == (
        f"Rows with smoke = 1 have {np.exp(fit.params.smoke):.1f} times the odds of low birth weight,"
        " compared with rows with smoke = 0."
    )


def test_a_reversed_sign_says_what_is_held_fixed():
    signal = 3 * DATA.wins - DATA.tries
    size = -slopes("pay ~ tries + wins", signal).tries
    assert texts("pay ~ tries + wins", signal)[0].statement.startswith(
        f"Among rows with the same wins, each extra unit of tries goes with ${size:.2f} lower pay"
    )
    among_more = texts("pay ~ tries + wins + other + age", signal)[0].statement
    assert among_more.startswith(
        "With the other inputs held fixed (above all wins), each extra unit of tries"
    )


def test_a_code_of_1_and_2_compares_two_groups():
    size = slopes("pay ~ code", 3 * DATA.code).code
    (text,) = texts("pay ~ code", 3 * DATA.code)
    assert re.fullmatch(
        rf"Rows with code = 2 have \${size:.2f} higher pay than rows with code = 1\.", text.statement
    )


@pytest.mark.parametrize("term", ["log(income)", "log10(income)", "log2(income / 1000)"])
@pytest.mark.parametrize("outcome", ["log(pay)", "log10(pay)"])
def test_logs_are_told_as_percentages_whatever_their_base(outcome, term):
    signal = DATA.income / 1000
    elasticity = slopes("np.log(pay) ~ np.log(income)", signal).iloc[1]
    (text,) = texts(f"{outcome} ~ {term}", signal)
    found = re.fullmatch(r"Each 10% more of income goes with ([\d.]+)% higher pay\.", text.statement)
    assert float(found[1]) == pytest.approx(100 * (1.1**elasticity - 1), abs=0.05)


@pytest.mark.parametrize("term", ["age", "scale(age)", "I(age / 12)", "center(age)"])
def test_rescaling_an_input_leaves_its_sentence_alone(term):
    size = 10 * slopes("pay ~ age", DATA.age / 5).age
    (text,) = texts(f"pay ~ {term}", DATA.age / 5)
    assert text.statement == f"Each 10 years more of age goes with ${size:.2f} higher pay."


@pytest.mark.parametrize(
    ("formula", "claim", "sentence"),
    [
        (
            "age * sex",
            "age + age:sex[T.male] > 0",
            "Among rows with sex = male, higher age goes with higher pay.",
        ),
        (
            "age * sex",
            "age:sex[T.male] < 0",
            "The slope of pay on age is lower where sex = male than where sex = female.",
        ),
        ("age * center(other)", "age > 0", "Where center(other) = 0, higher age goes with higher pay."),
        ("age * other", "age:other > 0", "The slope of pay on age is higher where other is higher."),
        ("age + I(age^2)", "age^2 < 0", "The curve of pay against age bends downwards."),
        (
            "poly(age, 2)",
            "slope(age, age=30) > 0",
            "Where age = 30, slightly higher age goes with higher pay.",
        ),
        ("age", "age > 2", "Each extra year of age goes with more than $2 higher pay."),
        ("age", "age > -2", "Each extra year of age goes with at most $2 lower pay."),
        ("age", "abs(age) < 0.5", "Each extra year of age goes with less than $0.5 higher or lower pay."),
        ("age", "age != 0", "Higher age goes with higher or lower pay."),
        ("I(age > 40)", "I(age > 40) > 0", "Rows with age > 40 have higher pay than the rest."),
        ("age + other", "age > other", "Unit for unit, more age goes with higher pay than more other does."),
    ],
)
def test_stated_claims_are_told_without_algebra(formula, claim, sentence):
    assert texts(f"pay ~ {formula}", claims=[claim])[0].statement == sentence


def test_a_bound_on_the_link_scale_is_told_as_a_ratio():
    audit = reportgen.audit(DATA, "low ~ smoke", family="binomial", claims=["smoke < 2"], independent=True)
    assert audit.claims[0].text == "smoke < 2 (odds ratio below 7.4)"
    assert (
        describe(Words(audit.record), audit.claims[0]).statement == "The odds ratio for smoke is below 7.4."
    )
    assert reportgen.verify(audit, DATA)


def test_a_curve_is_given_no_direction_but_its_turn():
    signal = -((DATA.age - 45) ** 2) / 100
    fitted = slopes("pay ~ age + I(age**2)", signal)
    (text,) = texts("pay ~ poly(age, 2)", signal)
    assert "higher" not in text.statement
    assert (
        f"rises until age is about {-fitted.iloc[1] / fitted.iloc[2] / 2:.0f}, and then falls"
        in text.quotable
    )


def test_a_turn_that_may_be_noise_is_not_told():
    (text,) = texts("pay ~ poly(age, 2)", -((DATA.age - 66) ** 2) / 500)
    assert text.quotable.endswith("On the whole, the fitted curve rises with age.")


def test_a_product_of_flags_has_a_size_when_its_flags_are_absorbed():
    unit, year = np.arange(ROWS) // 10, np.arange(ROWS) % 10
    data = DATA.assign(unit=unit, year=year, treated=(unit < 30) * 1, after=(year > 4) * 1)
    data["pay"] = 2 * data.treated * data.after + data.noise
    record = reportgen.audit(data, "pay ~ treated * after | unit + year").record
    size = smf.ols("pay ~ treated * after", data).fit().params["treated:after"]
    assert record.claims[0].text == (
        "Within each unit, and with year held fixed, rows with treated = 1 and after = 1 have"
        f" {size:.1f} units higher pay than what the rest of the model gives them."
    )


@pytest.mark.parametrize(
    ("ratio", "response", "ending"),
    [
        ("hazard ratio", "hazard", "% lower hazard of low birth weight."),
        ("odds ratio", "odds of a higher level", "% lower odds of a higher level of low birth weight."),
        (None, "probability", "Higher mother's weight goes with lower probability of low birth weight."),
    ],
)
def test_the_scale_alone_settles_the_words(ratio, response, ending):
    data = DATA.assign(pay=0)
    record = reportgen.audit(data, "low ~ weight", family="binomial", labels=LABELS, independent=True).record
    scale = replace(record.model.scale, ratio=ratio, response=response)
    record = replace(record, model=replace(record.model, scale=scale))
    assert describe(Words(record), record.claims[0]).statement.endswith(ending)


def test_a_category_gives_the_step_of_the_chart_however_it_is_coded():
    signal = 3 * (DATA.region == "north") - (DATA.region == "west")
    _, north, _ = slopes("pay ~ region", signal)
    assert DATA.region.mode()[0] == "east"
    (text,) = texts("pay ~ region", signal)
    assert text.quotable.endswith(
        f"For example, the fit puts pay ${north:.1f} higher for north against east."
    )
    dummies = {f"region_{level}": (DATA.region == level) * 1 for level in ("east", "north", "west")}
    record = reportgen.audit(
        DATA.assign(pay=signal + DATA.noise, **dummies), outcome="pay", inputs=list(dummies)
    ).record
    quotable = describe(Words(record), record.claims[-1]).quotable
    assert quotable.endswith(f"the fit puts pay {north:.1f} units higher for north against east.")


def test_least_squares_on_zeros_and_ones_is_told_in_percentage_points():
    size = smf.ols("low ~ smoke", DATA).fit().params.smoke
    assert texts("low ~ smoke")[0].statement == (
        f"Rows with smoke = 1 have {100 * size:.0f} percentage points higher probability of low birth weight"
        " than rows with smoke = 0."
    )


def test_an_event_with_no_label_is_named_with_its_level():
    record = reportgen.audit(DATA, "low ~ weight", family="binomial", independent=True).record
    assert describe(Words(record), record.claims[0]).statement.endswith("lower odds of low = 1.")


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("a x1 x2 x3 x4 x5 x6", "a and x1 to x6"),
        ("x1 x2 x3 y4", "x1, x2, x3 and y4"),
        ("x1 x2 x4 x5", "x1, x2, x4 and x5"),
        ("a b c d e x1 x2 x3 x4", "a, b, c, d and 5 others"),
    ],
)
def test_only_an_unbroken_run_of_numbered_names_is_shortened(names, expected):
    assert name_list(names.split()) == expected


def test_only_something_useful_is_offered_instead():
    claims = ["other > 0", "age < 0", "age > 0.3", "abs(other) < 0.05"]
    noise, reversed_sign, too_large, small, *_ = texts("pay ~ age + other", DATA.age / 5, claims=claims)
    assert noise.instead == ""
    assert reversed_sign.instead == too_large.instead
    assert too_large.instead.startswith("Each 10 years more of age goes with $")
    assert re.search(
        r"each extra unit of other goes with between \$[\d.]+ lower and \$[\d.]+ higher", small.instead
    )


def test_a_member_of_a_pair_is_offered_the_pair():
    record = reportgen.audit(TEN_MONTHS, BOTH, claims=["chandana > 0"]).record
    text = describe(Words(record), record.claims[0])
    assert (
        text.short_reason == "It moves closely with nakshatra, and the data cannot tell which way it points."
    )
    assert "1 unit in both nakshatra and chandana goes with 1.5 units higher vasant" in text.instead


SMOKE_TOP = smf.logit("low ~ smoke", DATA).fit(disp=False).conf_int().loc["smoke", 1]


@settings(max_examples=12)
@given(st.integers(1, 6), st.sampled_from([-1, 1]))
def test_rounding_never_carries_an_interval_across_its_bound(closeness, side):
    bound = SMOKE_TOP + side * 10.0**-closeness
    text = texts("low ~ smoke", family="binomial", claims=[f"smoke < {bound}"])[0]
    shown_bound, shown_top = (
        float(re.findall(r"\d+(?:\.\d+)?", each)[-1]) for each in (text.statement, text.figures)
    )
    assert shown_top != shown_bound
    assert (shown_top < shown_bound) == (side > 0)
