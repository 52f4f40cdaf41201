import numpy as np
import pytest
from reportgen.wording.alike import despite_overlap, why_it_differs
from reportgen.wording.controls import absorbed_reason, control_sentences
from reportgen.wording.groups import describe_group
from reportgen.wording.suggestion import describe_suggestion
from support import BOTH, TEN_MONTHS, claim, design, normal

import reportgen
from reportgen.wording.remedies import describe_remedies
from reportgen.wording.words import Words


def words_for(data, formula="y ~ .", **options):
    return Words(reportgen.audit(data, formula, **options).record)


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
    ("data", "advice"),
    [
        (lags("tv", "tv_lag1", "tv_lag2"), "total effect"),
        (lags("L1.price", "L2.price", "L3.price"), "total effect"),
        (lags("flag1", "flag2", "flag3"), "measures of one thing"),
        (dummies(), "levels of one category"),
        (shares(), "add up to a fixed whole"),
        (normal(90, "a b y").assign(net=lambda d: d.a - d.b), "sum or difference"),
        (normal(90, "c y").assign(f=lambda d: 32 + 1.8 * d.c), "Drop f: c and f are one measurement"),
        (
            design(240)[["y", "site"]].assign(zone=lambda d: d.site < "x").astype({"zone": str}),
            "site and zone",
        ),
        (
            design(240)[["y", "site"]].assign(pay=lambda d: normal(240, "x", 5).x + 20 * (d.site == "u")),
            "--controls",
        ),
        (trending(), "changes from one period to the next in a and b"),
        (normal(90, "a b y").assign(b=lambda d: d.a + d.b / 20), "recorded twice"),
        (
            normal(9000, "a b y").assign(b=lambda d: d.a + d.b / 4, y=lambda d: d.y + d.a - d.b),
            "Nothing needs",
        ),
    ],
)
def test_advice_fits_the_case(data, advice):
    assert advice in describe_group(words_for(data), 0).advice


def test_no_rows_are_asked_for_that_cannot_exist():
    assert not any("Collect" in each.name for each in describe_remedies(words_for(dummies()), 0).options)


def test_an_exact_relation_and_a_near_one_are_told_as_two():
    data = normal(200, "a b c f y").assign(total=lambda d: d.a + d.b, f=lambda d: d.a + d.c + d.f / 9)
    lead = describe_group(words_for(data), 0).lead
    assert "total follows exactly from a and b. Most of the variation in f follows from a and c." in lead


def test_claims_that_sound_alike_say_why_they_differ():
    words = words_for(TEN_MONTHS, BOTH, claims=["nakshatra + chandana > 0.7"])
    stated, together, alone, _ = words.record.claims
    assert (stated.verdict, together.verdict, alone.verdict) == ("fragile", "supported", "not_established")
    assert "C2 sounds alike" in why_it_differs(words, stated)
    assert "C2 differs" in why_it_differs(words, alone)
    assert why_it_differs(words, together) == ""


@pytest.mark.parametrize(("effect", "of_a", "of_both"), [(2, "points the other way", ""), (1, "", "offset")])
def test_members_whose_effects_work_against_each_other(effect, of_a, of_both):
    data = normal(3000, "a b y").assign(b=lambda d: d.a + d.b / 4)
    words = words_for(data.assign(y=data.y - data.a + effect * data.b))
    alone, together = claim(words.record, "direction", "a"), claim(words.record, "combined", "a")
    for expected, found in ((of_a, why_it_differs(words, alone)), (of_both, why_it_differs(words, together))):
        assert expected in found if expected else found == ""
    assert "large enough to show" in despite_overlap(words, alone)


def test_what_the_controls_absorb_is_named():
    shop = np.arange(120) // 6
    data = normal(120, "x z y").assign(shop=shop, big=(shop > 9) * 1, z=lambda d: d.z + 5 * shop)
    words = words_for(data, "y ~ x * big + z + C(shop)", claims=["big > 0"])
    text = " ".join(control_sentences(words))
    assert "shop names the rows’ 20 units" in text
    assert "big is fixed too" in text
    assert "It can still judge x × big." in text
    assert absorbed_reason(words, words.stated[0]) == "Once shop is known, big is fixed too."
    assert "leaves little to go on" in absorbed_reason(words, claim(words.record, "direction", "z"))


def test_a_costly_formula_says_so_and_is_not_urged():
    data = normal(3000, "a b y").assign(b=lambda d: d.a + d.b / 4)
    free, costly = (describe_suggestion(words_for(data.assign(y=data.y + data[name]))) for name in "ab")
    assert "no real loss" in free.cost
    assert free.step.startswith("For a model with no overlap, drop b")
    assert "holds information" in costly.cost
    assert "Name b with --keep" in costly.cost
    assert costly.step == ""
