"""Formulas give the columns, and the names, that formulaic gives."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from formulaic import model_matrix
from support import claim, design, members, normal, refusal, ruling

import reportgen


@pytest.mark.parametrize(
    "right",
    [
        "a * g",
        "g * site",
        "g:site",
        "g + g:a",
        "g / a",
        "a:g",
        "a + a:c",
        "0 + g + a",
        "0 + a + c",
        "a * g - 1",
        "0 + g:a",
        "(a + c + w) ** 2",
        "a * c * g",
        "a * c - c",
        "I(a ** 2) + a + I(a ** 3 / 10)",
        "a + I(a * c) + c",
        "log(w) + np.sqrt(w) + np.exp(a)",
        "center(a) * scale(c) + standardize(w)",
        "poly(a, 3) + c",
        "poly(a, 2) * g",
        "C(n) + a",
        "C(g, contr.treatment(base='q')) * a",
        "I(-(a + 1) * (c - 2))",
    ],
)
def test_coefficients_match_formulaic(right):
    data = design(240, 1)
    x = model_matrix(right, data)
    fit, found = sm.OLS(data.y, x).fit(), reportgen.audit(data, f"y ~ {right}")
    assert {name: each.estimate for name, each in found.coefficients.items()} == pytest.approx(
        dict(fit.params)
    )
    assert {name: each.se for name, each in found.coefficients.items()} == pytest.approx(dict(fit.bse))
    assert (found.record.fit.r_squared, found.record.fit.adj_r_squared) == pytest.approx(
        (fit.rsquared, fit.rsquared_adj)
    )


def test_comparisons_and_offsets_in_a_formula():
    data = design()
    found = reportgen.audit(data, "y ~ I(g == 'q') + I(a > 0) + offset(2 * c)")
    x = np.column_stack([np.ones(60), data.g == "q", data.a > 0])
    assert list(found.coefficients.to_frame().estimate) == pytest.approx(
        list(sm.OLS(data.y - 2 * data.c, x).fit().params)
    )


def test_a_column_can_be_a_number_and_a_category_at_once():
    data = design()
    found = reportgen.audit(data, "y ~ a + n", by="n", cov="cluster:n", time="n")
    assert [fit.level for fit in found.checks["refit_stability"].by_fits] == ["1", "2", "3"]
    assert found.coefficients["n"].estimate == pytest.approx(
        sm.OLS(data.y, sm.add_constant(data[["a", "n"]])).fit().params.n
    )


def test_a_tenth_degree_polynomial_keeps_its_digits():
    x = np.arange(-60, -20) / 8  # Exact in binary, as are the outcomes.
    truth = [3, -2, 1, 4, -1, 2, 1, -3, 2, 1, 1]
    formula = "y ~ x + " + " + ".join(f"I(x**{k})" for k in range(2, 11))
    found = reportgen.audit({"x": x, "y": np.polynomial.polynomial.polyval(x, truth)}, formula)
    assert found.checks["exact_dependency"].status == "pass"
    assert found.coefficients["I(x ** 10)"].estimate == pytest.approx(1, rel=1e-8)
    assert found.record.fit.perfect
    assert not found.groups


def test_a_square_at_a_far_origin_is_not_lost_to_rounding():
    data = design().assign(t=lambda d: np.arange(60.0))
    near, far = (
        reportgen.audit(data.assign(t=data.t + origin), "y ~ t + I(t**2) + a") for origin in (0, 1.7e9)
    )
    assert far.coefficients["I(t ** 2)"].estimate == pytest.approx(
        near.coefficients["I(t ** 2)"].estimate, rel=1e-9
    )


@pytest.mark.parametrize("origin", [0, 1e9])
@pytest.mark.parametrize("digits", [None, 15])
def test_an_exact_total_is_found_at_any_origin(origin, digits):
    data = normal(200, "a b c y")
    data[["a", "b"]] += origin
    data["total"] = data.a + data.b
    if digits:
        data = data.map(lambda value: float(f"{value:.{digits}g}"))
    found = reportgen.audit(data, "y ~ a + b + total + c")
    (relation,) = found.checks["exact_dependency"].relations
    assert (relation.subject, relation.constant) == ("total", 0)
    assert relation.weights == pytest.approx({"a": 1, "b": 1}, rel=1e-5)
    assert found.coefficients["c"].estimate == pytest.approx(
        reportgen.audit(data, "y ~ a + b + c").coefficients["c"].estimate
    )


def test_single_precision_has_its_own_rounding():
    data = normal(200, "a b y").assign(total=lambda d: d.a + d.b).astype("float32")
    assert reportgen.audit(data, "y ~ a + b + total").groups[0].exact


def test_a_rounded_conversion_is_a_near_copy():
    data = normal(50, "kg y").assign(pounds=lambda d: (d.kg * 2.20462).round(4))
    found = reportgen.audit(data, "y ~ kg + pounds")
    assert (found.groups[0].exact, found.checks["exact_dependency"].status) == (False, "pass")


def test_an_empty_cell_is_an_exact_relation_and_no_group():
    data = design(240).query("not (g == 'r' and n == 3)")
    found = reportgen.audit(data, "y ~ g * C(n) + a")
    assert found.coefficients["g[T.r]:C(n)[T.3]"].estimate is None
    assert (found.checks["exact_dependency"].status, members(found)) == ("fail", [])
    assert (claim(found, "term", "g").verdict, claim(found, "term", "g").joint_df) == ("supported", 5)


def test_an_empty_cell_leaves_the_other_condition_indices_alone():
    data = design(240).query("not (g == 'r' and n == 3)")
    x = model_matrix("g * C(n)", data).drop(columns="g[T.r]:C(n)[T.3]").to_numpy()
    values = np.linalg.svd(x / np.linalg.norm(x, axis=0), compute_uv=False)
    *finite, last = reportgen.audit(data, "y ~ g * C(n)").record.condition_indices
    assert (finite, last) == (pytest.approx(values[0] / values), None)


def test_a_category_with_one_level_is_named():
    found = reportgen.audit(design().assign(k="only"), "y ~ a + k")
    assert found.checks["exact_dependency"].constants == ("[k: only]",)
    assert ruling(claim(found, "direction", "k")) == ("not_identifiable", "exact_dependency")


def test_cell_means_coding_gives_the_same_verdicts():
    data = design().assign(y=lambda d: d.y + 100)
    usual, cells = (reportgen.audit(data, f"y ~ {start} + a + b + g") for start in "10")
    assert [(c.about, c.verdict, c.p_value) for c in cells.claims] == [
        (c.about, c.verdict, pytest.approx(c.p_value)) for c in usual.claims
    ]
    assert cells.checks["exact_dependency"].status == "pass"


def test_an_ordered_category_keeps_its_reference():
    data = design().assign(g=lambda d: pd.Categorical(d.g, ["r", "q", "p"]))
    assert list(reportgen.audit(data, "y ~ g").coefficients) == ["Intercept", "g[T.q]", "g[T.p]"]


@pytest.mark.parametrize(
    ("change", "formula", "words"),
    [
        ({"a": [1.0] * 4 + [np.inf] + [2.0] * 55}, "y ~ a", ["'a'", "infinite", "row 5"]),
        ({"w": [1.0] * 6 + [0.0] + [2.0] * 53}, "y ~ log(w)", ["log(w)", "row 7", "positive"]),
        ({"w": [1.0] * 6 + [0.0] + [2.0] * 53}, "y ~ I(a / w)", ["row 7", "divides by zero"]),
        ({"y": 3}, "y ~ a", ["same value"]),
        ({"a": np.nan}, "y ~ a", ["'a'"]),
        ({"a": np.arange(60) * 1e200}, "y ~ a", ["too large"]),
        ({"b": np.arange(60) * 1e-170}, "y ~ a + b", ["too small"]),
        ({}, "y ~ poly(1e308 + a, 3)", ["too large"]),
        ({}, "g ~ a", ["holds categories", "--family binomial"]),
        ({}, "y ~ I(g == 'Q ')", ["no level", "'q'"]),
        ({}, "y ~ poly(n, 5)", ["distinct values"]),
        ({}, "y ~ a + y", ["both the outcome and an input"]),
        ({}, "y ~ 1", ["no inputs"]),
        ({}, "y ~ sitee", ["Did you mean 'site'?"]),
    ],
)
def test_refusals_name_the_cause(change, formula, words):
    message = refusal(design().assign(**change), formula)
    assert all(word in message for word in words), message


def test_limits_on_levels_and_columns():
    data = normal(1_200, "y").assign(
        id=[f"k{k}" for k in range(1_200)], g=np.resize(range(60), 1_200), h=np.repeat(range(60), 20)
    )
    assert "limit is 1,000" in refusal(data, "y ~ id")
    assert "2,000 columns" in refusal(data, "y ~ C(g) * C(h)")
    assert "allows 1 to 1,000" in refusal(data, "y ~ g", by="id")
