import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from support import BOTH, TEN_MONTHS, design, members, normal, refusal

import reportgen

NAMES = [f"x{k}" for k in "abcdefgh"]


def tangled(seed):
    """Eight inputs that are noisy mixtures of three, with an exact total among them in every other case."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(120, 3)) @ rng.normal(size=(3, 8)) + rng.uniform(0.1, 1, 8) * rng.normal(
        size=(120, 8)
    )
    data = pd.DataFrame(values, columns=NAMES).assign(y=rng.normal(size=120))
    return data.assign(xc=data.xa + data.xh) if seed % 2 else data


@pytest.mark.parametrize("seed", range(10))
def test_the_formula_runs_keeps_what_it_must_and_has_no_group(seed):
    data, keep = tangled(seed), [NAMES[seed % 8]] if seed > 3 else []
    found = reportgen.audit(data, "y ~ .", keep=keep).record
    smaller = reportgen.audit(data, found.suggested_formula)
    assert members(smaller) == []
    assert set(keep) <= set(smaller.terms) == set(NAMES) - set(found.suggestion.drops)
    assert found.suggestion.refit.adj_r_squared == pytest.approx(smaller.record.fit.adj_r_squared)


def test_the_outcome_plays_no_part():
    data = tangled(0)
    formulas = {
        reportgen.audit(data.assign(y=data.y + 9 * data[name]), "y ~ .").record.suggested_formula
        for name in NAMES
    }
    screen = reportgen.audit(data, inputs=NAMES).record.suggested_formula
    assert formulas == {f"y {screen}"}


def test_the_cost_is_that_of_a_refit():
    data = design(200).assign(y=lambda d: d.y + 2 * d.b)
    cost = reportgen.audit(data, "y ~ a + b + c").record.suggestion
    full, smaller = smf.ols("y ~ a + b + c", data).fit(), smf.ols("y ~ a + c", data).fit()
    assert (cost.drops, cost.p_value) == (("b",), pytest.approx(full.compare_f_test(smaller)[1]))
    assert cost.refit.estimates[0].estimate == pytest.approx(smaller.params.a)


def test_a_glm_keeps_its_offset():
    data = design(200)
    found = reportgen.audit(data, "visits ~ a + b + c + offset(log(w))", family="poisson").record
    assert found.suggested_formula == "visits ~ a + c + offset(log(w))"
    smaller = smf.glm("visits ~ a + c", data, offset=np.log(data.w), family=sm.families.Poisson()).fit()
    assert found.suggestion.aic == pytest.approx(smaller.aic)


@pytest.mark.parametrize(
    ("keep", "formula"), [([], "vasant ~ nakshatra"), (["chandana"], "vasant ~ chandana")]
)
def test_keep_chooses_between_copies(keep, formula):
    assert reportgen.audit(TEN_MONTHS, BOTH, keep=keep).record.suggested_formula == formula


def test_keeping_a_total_drops_a_part():
    data = normal(300, "a b c d total y").assign(total=lambda d: d.a + d.b + d.c + 2 * d.d + d.total)
    found = reportgen.audit(data, "y ~ .", keep="total").record
    assert found.suggestion.drops == ("d",)


def test_inputs_that_must_all_stay_are_named():
    found = reportgen.audit(TEN_MONTHS, BOTH, keep="nakshatra,chandana").record
    assert (found.suggested_formula, found.suggestion.still_overlapping) == (None, ("nakshatra", "chandana"))
    assert "--keep names 'x'" in refusal(TEN_MONTHS, BOTH, keep="x")


def test_a_product_keeps_its_margins_and_goes_with_them():
    data = design(200)
    assert reportgen.audit(data, "y ~ a + b * c").record.suggested_formula == "y ~ b + c + b:c"
    assert reportgen.audit(data, "y ~ a + b * c", keep="a").record.suggested_formula == "y ~ a + c"


def test_awkward_names_and_stored_dummies_are_written_as_they_were():
    data = design(200).rename(columns={"a": "a ($)"})
    data = data.join(pd.get_dummies(data.g, prefix="kind", dtype=int)).assign(
        flag=lambda d: d.kind_q + d.c / 50
    )
    formula = "y ~ `a ($)` + b + kind_q + kind_r + flag"
    assert reportgen.audit(data, formula).record.suggested_formula == "y ~ `a ($)` + kind_q + kind_r"
    assert reportgen.audit(data, formula, keep="flag").record.suggested_formula == "y ~ `a ($)` + flag"


@pytest.mark.parametrize(("keep", "formula"), [([], "y ~ 0 + g + c"), (["x"], "y ~ x + c")])
def test_a_factor_that_stood_in_for_the_intercept_hands_it_back(keep, formula):
    data = design(200).assign(x=lambda d: d.a + 20 * (d.g == "p"))
    found = reportgen.audit(data, "y ~ 0 + g + x + c", keep=keep).record
    assert found.suggested_formula == formula
    assert found.suggestion.refit.sse == pytest.approx(smf.ols(formula, data).fit().ssr)


@pytest.mark.parametrize(("term", "stays"), [("size + c", "c"), ("size * c", "size + c + size:c")])
def test_an_absorbed_input_goes_unless_a_product_needs_it(term, stays):
    data = normal(120, "a b c y").assign(shop=lambda d: d.index // 6, size=lambda d: d.shop % 7)
    data["b"] = data.a + data.b / 50
    found = reportgen.audit(data, f"y ~ a + b + {term} | shop")
    assert found.record.suggested_formula == f"y ~ a + {stays} | shop"
