"""Sentences must be true alone. Their sizes are checked against statsmodels."""

import re

import numpy as np
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from support import BOTH, TEN_MONTHS, document, normal

import reportgen
from reportgen.wording.document import Document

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
    return document(data, formula, independent=True, labels=LABELS, **options).results.all


def slopes(formula, signal):
    return smf.ols(formula, DATA.assign(pay=20 + signal + DATA.noise)).fit().params


def test_odds_are_told_for_a_round_step_in_the_readers_words():
    weight, smoke = texts("low ~ weight + smoke", family="binomial")
    fit = smf.logit("low ~ weight + smoke", DATA).fit(disp=False)
    fall, (most, least) = (
        100 * (1 - np.exp(10 * each)) for each in (fit.params.weight, fit.conf_int().loc["weight"])
    )
    assert weight.quote == (
        f"The odds of low birth weight are about {fall:.0f}% lower for each extra 10 lb of mother's weight"
        f" (95% interval {least:.0f}% to {most:.0f}%)."
    )
    assert smoke.statement == (
        f"The odds of low birth weight are about {np.exp(fit.params.smoke):.1f} times as high"
        " where smoke is 1."
    )


def test_a_reversed_sign_says_what_is_held_fixed():
    signal = 3 * DATA.wins - DATA.tries
    size = -slopes("pay ~ tries + wins", signal).tries
    assert texts("pay ~ tries + wins", signal)[0].statement.startswith(
        f"Among rows with the same wins, pay is about ${size:.2f} lower for each rise of 1 in tries"
    )
    among_more = texts("pay ~ tries + wins + other + age", signal)[0].statement
    assert among_more.startswith("Among rows with the same wins, pay is about")


def test_a_code_of_1_and_2_compares_two_groups():
    size = slopes("pay ~ code", 3 * DATA.code).code
    (text,) = texts("pay ~ code", 3 * DATA.code)
    assert re.fullmatch(rf"pay is about \${size:.2f} higher where code is 2 rather than 1\.", text.statement)


@pytest.mark.parametrize("term", ["log(income)", "log10(income)", "log2(income / 1000)"])
@pytest.mark.parametrize("outcome", ["log(pay)", "log10(pay)"])
def test_logs_are_told_as_percentages_whatever_their_base(outcome, term):
    signal = DATA.income / 1000
    elasticity = slopes("np.log(pay) ~ np.log(income)", signal).iloc[1]
    (text,) = texts(f"{outcome} ~ {term}", signal)
    found = re.fullmatch(r"pay is about ([\d.]+)% higher for each 10% rise in income\.", text.statement)
    assert float(found[1]) == pytest.approx(100 * (1.1**elasticity - 1), abs=0.05)


@pytest.mark.parametrize("term", ["age", "scale(age)", "I(age / 12)", "center(age)"])
def test_rescaling_an_input_leaves_its_sentence_alone(term):
    size = 10 * slopes("pay ~ age", DATA.age / 5).age
    (text,) = texts(f"pay ~ {term}", DATA.age / 5)
    assert text.statement == f"pay is about ${size:.2f} higher for each extra 10 years of age."


@pytest.mark.parametrize(
    ("formula", "claim", "sentence"),
    [
        (
            "age * sex",
            "age + age:sex[T.male] > 0",
            "Where sex is male, higher age goes with higher pay.",
        ),
        (
            "age * sex",
            "age:sex[T.male] < 0",
            "The slope of pay on age is lower where sex is male than where sex is female.",
        ),
        ("age * center(other)", "age > 0", "Where center(other) is 0, higher age goes with higher pay."),
        ("age * other", "age:other > 0", "The slope of pay on age is higher where other is higher."),
        ("age + I(age^2)", "age^2 < 0", "The curve of pay against age bends downwards."),
        (
            "poly(age, 2)",
            "slope(age, age=30) > 0",
            "Where age is 30, slightly higher age goes with higher pay.",
        ),
        ("age", "age > 2", "pay is more than $2 higher for each extra year of age."),
        ("age", "age > -2", "pay is at most $2 lower for each extra year of age."),
        ("age", "abs(age) < 0.5", "pay is less than $0.5 higher or lower for each extra year of age."),
        ("age", "age != 0", "Higher age goes with higher or lower pay."),
        ("I(age > 40)", "I(age > 40) > 0", "pay is higher where age > 40."),
        ("age + other", "age > other", "Unit for unit, more age goes with higher pay than more other does."),
    ],
)
def test_stated_claims_are_told_without_algebra(formula, claim, sentence):
    assert texts(f"pay ~ {formula}", claims=[claim])[0].statement == sentence


def test_a_bound_on_the_link_scale_is_told_as_a_ratio():
    audit = reportgen.audit(DATA, "low ~ smoke", family="binomial", claims=["smoke < 2"], independent=True)
    assert audit.claims[0].text == "smoke < 2 (odds ratio below 7.4)"
    assert Document(audit.record).results.all[0].statement == "The odds ratio for smoke is below 7.4."
    assert reportgen.verify(audit, DATA)


def test_a_curve_is_given_no_direction_but_its_turn():
    signal = -((DATA.age - 45) ** 2) / 100
    fitted = slopes("pay ~ age + I(age**2)", signal)
    (text,) = texts("pay ~ poly(age, 2)", signal)
    assert "higher" not in text.statement
    assert (
        f"rises until age is about {-fitted.iloc[1] / fitted.iloc[2] / 2:.0f}, and then falls" in text.quote
    )


def test_a_turn_that_may_be_noise_is_not_told():
    (text,) = texts("pay ~ poly(age, 2)", -((DATA.age - 66) ** 2) / 500)
    assert text.quote.endswith("On the whole, the fitted curve rises with age.")


def test_a_product_of_flags_has_a_size_when_its_flags_are_absorbed():
    unit, year = np.arange(ROWS) // 10, np.arange(ROWS) % 10
    data = DATA.assign(unit=unit, year=year, treated=(unit < 30) * 1, after=(year > 4) * 1)
    data["pay"] = 2 * data.treated * data.after + data.noise
    record = reportgen.audit(data, "pay ~ treated * after | unit + year").record
    size = smf.ols("pay ~ treated * after", data).fit().params["treated:after"]
    assert record.claims[0].text == (
        f"Within each unit, pay is about {size:.1f} higher where treated is 1 and after is 1,"
        " beyond what the rest of the model gives, the other inputs held fixed."
    )


@pytest.mark.parametrize(
    ("ratio", "response", "opening"),
    [
        ("hazard ratio", "hazard", "The hazard of low birth weight is about"),
        (
            "odds ratio",
            "odds of a higher level",
            "The odds of a higher level of low birth weight are about",
        ),
        (None, "probability", "Higher mother's weight goes with lower probability of low birth weight."),
    ],
)
def test_the_scale_alone_settles_the_words(ratio, response, opening):
    data = DATA.assign(pay=0)
    record = reportgen.audit(data, "low ~ weight", family="binomial", labels=LABELS, independent=True).record
    scale = replace(record.model.scale, ratio=ratio, response=response)
    record = replace(record, model=replace(record.model, scale=scale))
    assert Document(record).results.all[0].statement.startswith(opening)


def test_a_category_gives_the_step_of_the_chart_however_it_is_coded():
    signal = 3 * (DATA.region == "north") - (DATA.region == "west")
    _, north, _ = slopes("pay ~ region", signal)
    assert DATA.region.mode()[0] == "east"
    (text,) = texts("pay ~ region", signal)
    assert text.quote.endswith(f"For example, the fitted difference for north against east is +${north:.1f}.")
    dummies = {f"region_{level}": (DATA.region == level) * 1 for level in ("east", "north", "west")}
    record = reportgen.audit(
        DATA.assign(pay=signal + DATA.noise, **dummies), outcome="pay", inputs=list(dummies)
    ).record
    quotable = Document(record).results.all[-1].quote
    assert quotable.endswith(f"the fitted difference for north against east is +{north:.1f}.")


def test_least_squares_on_zeros_and_ones_is_told_in_percentage_points():
    size = smf.ols("low ~ smoke", DATA).fit().params.smoke
    assert texts("low ~ smoke")[0].statement == (
        f"The probability of low birth weight is about {100 * size:.0f} percentage points higher"
        " where smoke is 1."
    )


def test_an_event_with_no_label_is_named_with_its_level():
    record = reportgen.audit(DATA, "low ~ weight", family="binomial", independent=True).record
    assert Document(record).results.all[0].statement.startswith("The odds of low = 1 are")


def test_only_something_useful_is_offered_instead():
    claims = ["other > 0", "age < 0", "age > 0.3", "abs(other) < 0.05"]
    data = DATA.assign(pay=20 + DATA.age / 5 + DATA.noise)
    results = document(data, "pay ~ age + other", independent=True, labels=LABELS, claims=claims).results
    noise, reversed_sign, too_large, small = map(results.instead, results.stated)
    assert noise == ""
    assert reversed_sign == too_large
    assert too_large.startswith("pay is about $2.00 higher")
    assert re.search(r"between \$[\d.]+ lower and \$[\d.]+ higher for each rise of 1 in other", small)


def test_a_member_of_a_pair_is_offered_the_pair():
    results = document(TEN_MONTHS, BOTH, claims=["chandana > 0"]).results
    (text,) = results.stated
    assert text.reason == "With nakshatra in the model too, the data cannot isolate its effect."
    assert "about 1.5 higher for each rise of 1 in both nakshatra and chandana" in results.instead(text)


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


@pytest.mark.parametrize(("sign", "way"), [(1, "higher"), (-1, "lower")])
def test_a_product_of_numbers_says_which_way_the_slope_changes(sign, way):
    quotes = " ".join(each.quote for each in texts("pay ~ tries * other", sign * DATA.tries * DATA.other))
    assert f"the slope of pay on tries is {way} where other is higher." in quotes


def test_a_category_in_a_product_gets_its_difference_at_the_average():
    signal = (DATA.sex == "male") * (3 + DATA.tries)
    fit = slopes("pay ~ sex * tries", signal)
    gap = fit["sex[T.male]"] + fit["sex[T.male]:tries"] * DATA.tries.mean()
    assert f"${gap:.1f}" in texts("pay ~ sex * tries", signal)[0].quote


def test_the_rows_go_by_their_name():
    (text, _) = texts("pay ~ tries + wins", 3 * DATA.wins - DATA.tries, row_name="players")
    assert text.quote.startswith("Among players with the same wins, ")


def test_a_label_that_is_a_sentence_is_quoted():
    data = DATA.assign(pay=DATA.other + DATA.noise)
    told = document(data, "pay ~ other", labels={"other": "All in all, I like the cafe."})
    assert "in “All in all, I like the cafe”" in told.quotes[0].quote
