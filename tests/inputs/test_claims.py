import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import design, refusal

import reportgen
from reportgen import ReportgenError

DATA = (
    design(48)
    .rename(columns={"a": "TV spend", "b": "TV", "c": "price (€)"})
    .replace({"g": {"r": "<25 or 60+"}})
)
FORMULA = "y ~ `TV spend` + TV + `price (€)` + g + log(w) + I(n**2)"
PIECES = [
    *"<>=+-*/()|[]01 `",
    "TV",
    "TV spend",
    "g[p]",
    "g[",
    "abs(",
    "1e999",
    "1e-320",
    "log(w)",
    "!=",
    "2.5",
]


@pytest.mark.parametrize(
    ("text", "weights", "above", "below"),
    [
        ("TV spend > TV", {"TV spend": 1, "TV": -1}, 0, None),
        ("`TV spend` + TV ≥ 1", {"TV spend": 1, "TV": 1}, 1, None),
        ("TV <= 2", {"TV": 1}, None, 2),
        ("tv  SPEND<−0.5", {"TV spend": 1}, None, -0.5),
        ("2 > price (€) > .5", {"price (€)": 1}, 0.5, 2),
        ("|TV| < 0.1", {"TV": 1}, -0.1, 0.1),
        ("abs(TV - 1) < 1e-1", {"TV": 1}, 0.9, 1.1),
        ("-2 * TV > 3", {"TV": 1}, None, -1.5),
        ("(TV + TV spend) / 2 - 1 > log(w)", {"TV": 0.5, "TV spend": 0.5, "log(w)": -1}, 1, None),
        ("g[p] > g[q]", {"g[T.p]": 1, "g[T.q]": -1}, 0, None),
        ("g[<25 or 60+] > g[T.q]", {"g[T.q]": 1}, None, 0),
        ("n^2 < 0", {"I(n ** 2)": 1}, None, 0),
        ("Intercept > 0", {"Intercept": 1}, 0, None),
    ],
)
def test_forms(text, weights, above, below):
    found = reportgen.audit(DATA, FORMULA, claims=[text]).claims[0]
    assert (found.text, found.weights, found.above, found.below) == (text, weights, above, below)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("TV = 1.5", "State the range"),
        ("TV spnd > 0", "Did you mean 'TV spend'?"),
        ("g > 0", "several coefficients"),
        ("g[z] > 0", "no coefficient"),
        ("TV * TV spend > 0", "not a coefficient"),
        ("TV > TV spend > log(w)", "two claims"),
        ("2 < TV < 1", "range is empty"),
        ("TV - TV > 0", "no coefficient"),
        ("TV", "needs one comparison"),
    ],
)
def test_refusals(text, words):
    assert words in refusal(DATA, FORMULA, claims=[text])


def test_a_name_that_is_also_arithmetic_must_be_quoted():
    data, formula = design().assign(**{"a-b": lambda d: d.c}), "y ~ a + b + `a-b`"
    assert "could be one term" in refusal(data, formula, claims=["2*a-b > 0"])
    found = reportgen.audit(data, formula, claims=["`a` - `b` > 0", "`a-b` > 0"])
    assert [each.weights for each in found.claims[:2]] == [{"a": 1, "b": -1}, {"a-b": 1}]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=7).map("".join), st.sampled_from(["", " > 0", " < TV"]))
def test_any_claim_ends_in_a_verdict_or_a_refusal(text, ending):
    with contextlib.suppress(ReportgenError):
        found = reportgen.audit(DATA, FORMULA, claims=[text + ending])
        assert found.claims[0].kind == "stated"
        assert "Checks" in repr(found)


@pytest.mark.parametrize("curve", ["poly(a, 2)", "bs(a, df = 4)"])
def test_a_claim_about_a_curve_is_pointed_to_its_slope(curve):
    assert "slope(a, a=VALUE)" in refusal(design(), f"y ~ {curve}", claims="a > 0")
