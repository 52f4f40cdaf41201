import numpy as np
import pytest
import statsmodels.formula.api as smf
from support import challenge, claim, members, normal, refusal

import reportgen

TWO_WAY = "y ~ a + b + c + shop + C(year)"


def panel(shops=20, years=8, seed=0):
    """a and b overlap only because both follow the shop's size."""
    shop, year = np.divmod(np.arange(shops * years), years)
    size = 6 * np.random.default_rng([seed, 1]).normal(size=shops)[shop]
    data = normal(shops * years, "a b c y", seed).assign(shop=[f"s{k}" for k in shop], year=2000 + year)
    data = data.assign(a=data.a + size, b=data.b + size, treated=(shop % 2) * 1, after=(year > 3) * 1)
    return data.assign(y=data.y + data.a + 3 * data.treated * data.after)


def roles(audit):
    return {each.name: each.role for each in audit.record.controls.terms}


def graded(audit):
    return {each.term: each.graded for each in audit.checks["variance_inflation"].terms}


def left_of(data, name, controls):
    return smf.ols(f"{name} ~ {controls}", data).fit()


@pytest.mark.parametrize("seed", range(2))
def test_overlap_is_graded_within_units_and_periods(seed):
    data = panel(seed=seed)
    found = reportgen.audit(data, TWO_WAY)
    assert roles(found) == {"shop": "units", "C(year)": "periods"}
    assert (members(found), found.record.suggested_formula) == ([], None)
    assert [each.about for each in found.claims] == [("a",), ("b",), ("c",)]
    assert challenge(claim(found, "direction", "a"), "many_tests").tests == 3

    within = {name: left_of(data, name, "shop + C(year)") for name in "abc"}
    inverse = np.linalg.inv(np.corrcoef([each.resid for each in within.values()]))
    assert graded(found) == pytest.approx(dict(zip("abc", np.diag(inverse), strict=True)))
    assert found.record.controls.shares == pytest.approx({name: fit.rsquared for name, fit in within.items()})
    pooled = left_of(data, "a", "b + c + shop + C(year)")
    assert found.terms["a"].vif == pytest.approx(1 / (1 - pooled.rsquared))


def test_dummies_and_absorbed_effects_agree():
    data = panel().assign(c=lambda d: d.a + d.c / 9)
    dummies, absorbed = reportgen.audit(data, TWO_WAY), reportgen.audit(data, "y ~ a + b + c | shop + year")
    assert members(dummies) == members(absorbed) == [["a", "c"]]
    assert graded(dummies) == pytest.approx(graded(absorbed))
    assert dummies.record.controls.shares == pytest.approx(absorbed.record.controls.shares)
    for found in (dummies, absorbed):
        expected = left_of(data, "c", "a + shop + C(year)")
        (relation,) = found.groups[0].relations
        assert (relation.weights["a"], relation.residual_sd) == pytest.approx(
            (expected.params.a, np.sqrt(expected.scale))
        )
        (keep_one,) = (each for each in found.groups[0].remedies if each.kind == "keep_one")
        refit = left_of(data, "y", "a + b + shop + C(year)")
        assert keep_one.refits[0].estimates[0].ci_low == pytest.approx(refit.conf_int()[0].a)
    assert dummies.record.suggested_formula == "y ~ a + b + shop + C(year)"
    assert absorbed.record.suggested_formula == "y ~ a + b | shop + year"


def test_an_absorbed_input_is_named_and_only_its_product_is_judged():
    data = panel()
    formula = "y ~ a + treated * after + shop + C(year)"
    found = reportgen.audit(data, formula)
    assert found.record.controls.absorbed == ("treated", "after")
    assert [(each.kind, each.about) for each in found.claims] == [
        ("direction", ("a",)),
        ("direction", ("treated:after",)),
    ]
    expected = left_of(data, "y", "a + treated:after + shop + C(year)").params["treated:after"]
    assert (found.claims[1].verdict, found.claims[1].estimate) == ("supported", pytest.approx(expected))
    assert (members(found), found.checks["exact_dependency"].status) == ([], "pass")


def test_a_relation_that_holds_only_within_the_controls_is_exact():
    data = panel().assign(b=lambda d: 2 * d.a + d.treated)
    (group,) = reportgen.audit(data, TWO_WAY).groups
    assert (group.members, group.exact) == (("a", "b"), True)
    assert group.relations[0].weights == pytest.approx({"a": 2})


@pytest.mark.parametrize("spelling", ["z", "Z", " z "])
def test_a_named_control_takes_its_powers_and_leaves_its_products(spelling):
    data = normal(200, "x z w y").assign(x=lambda d: d.z + d.x / 9)
    found = reportgen.audit(data, "y ~ x + w * z + I(z**2)", controls=[spelling])
    assert roles(found) == {"z": "stated", "I(z ** 2)": "stated"}
    assert ([each.subject for each in found.claims], members(found)) == (["x", "w"], [])


def test_a_stated_claim_about_a_named_control_is_still_judged():
    data = normal(200, "x z y").assign(y=lambda d: d.y + d.z)
    found = reportgen.audit(data, "y ~ x + z", controls="z", claims=["z > 0"])
    assert (found.claims[0].kind, found.claims[0].verdict) == ("stated", "supported")


def test_a_missing_curve_in_a_control_still_challenges_a_claim():
    data = normal(600, "x z y").assign(x=lambda d: d.x + d.z**2, y=lambda d: d.y + d.z**2)
    assert claim(reportgen.audit(data, "y ~ x + z", controls="z"), "direction", "x").cause == "shape"


def test_a_screen_has_controls_too():
    data = panel()
    assert members(reportgen.audit(data, inputs=["a", "b"])) == [["a", "b"]]
    assert members(reportgen.audit(data, inputs=["a", "b", "shop"], controls="shop")) == []


@pytest.mark.parametrize(
    ("formula", "options", "expected"),
    [
        ("y ~ shop", {}, {}),
        ("y ~ shop + C(year)", {}, {"shop": "units"}),
        ("y ~ a + shop + shop:year", {}, {"shop": "units", "shop:year": "units"}),
        ("y ~ a + year + C(after)", {}, {}),
        ("y ~ a + shop + C(year)", {"independent": True}, {}),
        ("y ~ a + shop + C(year)", {"claims": ["shop[s1] > 0"]}, {"C(year)": "periods"}),
    ],
)
def test_which_factors_are_found_to_be_controls(formula, options, expected):
    assert roles(reportgen.audit(panel(), formula, **options)) == expected


@pytest.mark.parametrize(
    ("name", "is_control"), [("store_id", True), ("StoreName", True), ("store_type", False)]
)
def test_without_a_clock_the_name_must_say_so(name, is_control):
    data = panel()[["y", "a", "shop"]].rename(columns={"shop": name})
    assert bool(roles(reportgen.audit(data, f"y ~ a + {name}"))) == is_control


def test_wrong_controls_are_refused():
    data = normal(30, "price size y")
    assert "Did you mean 'price'?" in refusal(data, "y ~ price + size", controls="prise")
    assert "leaves nothing to audit" in refusal(data, "y ~ price + size", controls="price,size")
