"""The tables are statsmodels' coefficients, under the names that each program gives them."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import reportgen

FORMULA = "y ~ a * g + I(a**2) + np.log(w) + flag + C(k)"
OWN = "Intercept|g[T.q]|g[T.r]|flag[T.True]|C(k)[T.2]|a|a:g[T.q]|a:g[T.r]|I(a ** 2)|np.log(w)"
SPELLINGS = {
    "statsmodels": OWN,
    "R": "(Intercept)|gq|gr|flagTRUE|factor(k)2|a|gq:a|gr:a|I(a^2)|log(w)",
    "patsy": "const|C(g)[T.q]|C(g)[T.r]|flag|C(k)[T.2.0]|Q('a')|C(g)[T.q]:a|C(g)[T.r]:a|I(a*a)|np.log(w)",
    "Stata": "_cons|2.g|3.g|1.flag|2.k|a|2.g#c.a|r.g#c.a|c.a#c.a|log(w)",
    "SAS": "Intercept|G q|G r|flag 1|k 2|A|a*g q|a*g r|a*a|log(w)",
}


@pytest.fixture(scope="module")
def data():
    random, n = np.random.default_rng(3), 120
    frame = pd.DataFrame(
        {"a": random.normal(size=n), "w": random.uniform(1, 5, n), "k": np.arange(n) % 2 + 1}
    )
    frame = frame.assign(g=random.choice(list("pqr"), n), flag=random.random(n) < 0.5)
    return frame.assign(y=1 + frame.a + (frame.g == "q") + random.normal(size=n))


def table(data, formula):
    return smf.ols(formula, data).fit().params.round(4).to_dict()


def checked(data, formula, reported):
    check = reportgen.audit(data, formula=formula, reported=reported).to_dict()["checks"]["reproduction"]
    return check["status"], {each["name"]: each["result"] for each in check["coefficients"]}


@pytest.mark.parametrize("program", SPELLINGS)
def test_names_are_matched_as_each_program_writes_them(program, data):
    own = table(data, FORMULA)
    reported = {
        name: own[ours] for name, ours in zip(SPELLINGS[program].split("|"), OWN.split("|"), strict=True)
    }
    expected = dict.fromkeys(OWN.replace("flag[T.True]", "flag").split("|"), "agrees")
    assert checked(data, FORMULA, reported | {"1b.k": 0.0, "N": 120}) == ("pass", expected)


def test_another_reference_level_is_compared_on_its_own_coding(data):
    reported = table(data, "y ~ a * C(g, Treatment('r')) + C(flag, Treatment(True))")
    status, results = checked(data, "y ~ a * g + flag", reported)
    assert (status, list(results.values())) == ("pass", ["agrees"] * 7)
    reported["C(g, Treatment('r'))[T.p]"] *= -1
    assert checked(data, "y ~ a * g + flag", reported)[0] == "fail"


def test_sas_prints_zero_for_the_last_level(data):
    intercept, p, q, a = table(data, "y ~ C(g, Treatment('r')) + a").values()
    reported = {"Intercept": intercept, "a": a, "g p": p, "g q": q, "g r": 0.0}
    assert checked(data, "y ~ a + g", reported) == (
        "pass",
        dict.fromkeys(["Intercept", "a", "g p", "g q"], "agrees"),
    )


def test_a_figure_for_every_level_is_compared_by_differences(data):
    intercept, q, r = table(data, "y ~ g").values()
    reported = {
        "intercept": round(intercept - 3, 4),
        "g_p": 3.0,
        "g_q": round(q + 3, 4),
        "g_r": round(r + 3, 4),
    }
    assert checked(data, "y ~ g", reported)[0] == "pass"
    assert checked(data, "y ~ g", reported | {"g_p": 3.01})[0] == "fail"


def test_the_last_digit_counts(data):
    reported = table(data, "y ~ a + w")
    reported["a"] = round(reported["a"] + 0.0002, 4)
    assert checked(data, "y ~ a + w", reported) == (
        "fail",
        {"Intercept": "agrees", "a": "differs", "w": "agrees"},
    )


@pytest.mark.parametrize(
    ("change", "status", "result"),
    [
        ({"extra": 0.3}, "fail", "unknown"),
        ({"extra": 0.0}, "pass", "unknown"),
        ({"w": None}, "review", "absent"),
        ({"Intercept": None}, "pass", "absent"),
    ],
)
def test_coefficients_that_one_side_lacks(change, status, result, data):
    found, results = checked(data, "y ~ a + w", table(data, "y ~ a + w") | change)
    assert (found, results[next(iter(change))]) == (status, result)


def test_a_term_that_the_model_lacks_fails_though_its_parts_are_known(data):
    assert checked(data, "y ~ a + w", table(data, "y ~ a + w") | {"a:w": 0.5})[1]["a:w"] == "unknown"


def test_what_the_refit_cannot_determine_is_not_compared(data):
    doubled = data.assign(copy=2 * data.a)
    reported = table(data, "y ~ a + w") | {"copy": None}
    results = {"Intercept": "agrees", "a": "unidentified", "w": "agrees", "copy": "unidentified"}
    assert checked(doubled, "y ~ a + w + copy", reported) == ("pass", results)
    assert checked(doubled, "y ~ a + copy", {"a": 1.5})[0] == "not_assessed"


def test_a_perfect_fit_is_still_compared(data):
    exact = data.assign(y=1 + 2 * data.a)
    assert checked(exact, "y ~ a + w", smf.ols("y ~ a + w", exact).fit().params)[0] == "pass"
    assert checked(exact, "y ~ a", {"Intercept": 1.0, "a": 2.001})[0] == "fail"


def test_without_a_table_there_is_no_check(data):
    assert "reproduction" not in reportgen.audit(data, formula="y ~ a").to_dict()["checks"]
