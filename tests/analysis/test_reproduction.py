"""The tables are statsmodels' coefficients, under the names that each program gives them."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from support import document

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


def page(data, formula, reported, **options):
    """The check's line, its findings, and then its table."""
    told = document(data, formula=formula, reported=reported, **options)
    findings = (f"{each.text} {each.action}" for each in told.findings)
    return " ".join([told.checks[0].found, *findings, str(told.lookups.reproduction)])


def checked(data, formula, reported, **options):
    audit = reportgen.audit(data, formula=formula, reported=reported, **options)
    check = audit.to_dict()["checks"]["reproduction"]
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


def test_a_dropped_column_is_held_at_zero(data):
    doubled = data.assign(copy=2 * data.a)
    reported = table(data, "y ~ a + w") | {"copy": None}
    results = {"Intercept": "agrees", "a": "agrees", "w": "agrees", "copy": "unidentified"}
    assert checked(doubled, "y ~ a + w + copy", reported) == ("pass", results)
    assert checked(doubled, "y ~ a + w + copy", reported | {"a": -reported["a"]})[0] == "fail"


def test_an_estimate_that_the_data_cannot_check_never_passes(data):
    with_total = data.assign(total=data.a + data.w)
    assert checked(with_total, "y ~ a + w + total", {"a": 1.5})[0] == "not_assessed"
    reported = table(data, "y ~ a") | {"nothing": 0.7}
    assert checked(data.assign(nothing=0.0), "y ~ a + nothing", reported)[0] == "review"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(6))
def test_any_solution_of_an_aliased_model_passes_and_no_flipped_sign_does(seed, data):
    random = np.random.default_rng(seed)
    units = 10.0 ** random.integers(-3, 4, 2)
    aliased = data.assign(total=units[0] * (data.a + data.w), is_q=units[1] * (data.g == "q"))
    formula = "y ~ a * g + w + total + is_q"
    recoded = formula.replace("g", f"C(g, Treatment('{'pqr'[seed % 3]}'))")
    result = smf.ols(recoded, aliased).fit()
    null = np.linalg.svd(result.model.exog)[2][-2:]
    solution = result.params + random.normal(size=2) @ null
    reported = {name: float(f"{value:.8g}") for name, value in solution.items()}
    assert checked(aliased, formula, reported)[0] == "pass"
    name = str(random.choice([name for name, value in reported.items() if abs(value) > 0.01]))
    assert checked(aliased, formula, reported | {name: -reported[name]})[0] == "fail"


@pytest.mark.parametrize("contrast", ["Sum", "Helmert", "Poly"])
def test_patsys_contrasts(contrast, data):
    reported = table(data, f"y ~ a * C(g, {contrast}) + C(k, {contrast})")
    assert checked(data, "y ~ a * g + C(k)", reported)[0] == "pass"


def test_sas_effect_coding_is_told_by_its_figures(data):
    intercept, p, q, flag, a = table(data, "y ~ C(g, Sum) + C(flag, Sum) + a").values()
    reported = {"Intercept": intercept, "g p": p, "g q": q, "flag 0": flag, "a": a}
    assert checked(data, "y ~ g + flag + a", reported)[0] == "pass"
    assert "effect coding" in page(data, "y ~ g + flag + a", reported)
    assert checked(data, "y ~ g + flag + a", reported | {"g q": -q})[0] == "fail"


def test_one_halved_estimate_is_not_taken_for_effect_coding(data):
    reported = table(data, "y ~ C(k) + a")
    assert checked(data, "y ~ C(k) + a", {"k 2": reported["C(k)[T.2]"] / 2, "a": reported["a"]})[0] == "fail"


def test_a_name_that_only_its_value_matches_is_for_review(data):
    intercept, a, w = table(data, "y ~ a + w").values()
    reported = {"Intercept": intercept, "a": a, "Weight (kg)": w}
    assert checked(data, "y ~ a + w", reported) == (
        "review",
        {"Intercept": "agrees", "a": "agrees", "w": "renamed"},
    )
    assert "Confirm that the table’s Weight (kg) means w." in page(data, "y ~ a + w", reported)
    assert checked(data, "y ~ a + w", reported | {"Weight (kg)": -w})[0] == "fail"
    assert checked(data, "y ~ a + w", reported | {"Weight again": w})[0] == "fail"
    assert checked(data, "y ~ a + w", {"Intercept": intercept, "a": w, "w": a})[0] == "fail"


def test_statas_abbreviations(data):
    intercept, a, w, product = table(data, "y ~ a * w").values()
    renamed = data.rename(columns={"a": "household_income_now", "w": "household_income_before"})
    formula = "y ~ household_income_now * household_income_before"
    reported = {"_cons": intercept, "household_~w": a, "household_~e": w, "c.househo~w#c.househo~e": product}
    assert checked(renamed, formula, reported)[0] == "pass"
    reported["household_~"] = reported.pop("household_~w")
    assert checked(renamed, formula, reported)[0] == "review"


@pytest.mark.parametrize(
    "show",
    [
        lambda result: result.params,
        lambda result: result.params.to_string(),
        lambda result: result.params.to_frame(),
        lambda result: result.summary().as_csv(),
        lambda result: result.summary2().tables[1],
        lambda result: pd.DataFrame({"coef": result.params, "se": result.bse}),
    ],
)
def test_what_python_prints(show, data, tmp_path):
    result = smf.ols("y ~ a * C(g, Treatment('r')) + I(w > 2)", data).fit()
    (tmp_path / "fit.txt").write_text(str(show(result)))
    status, results = checked(data, "y ~ a * g + I(w > 2)", tmp_path / "fit.txt")
    assert (status, list(results.values())) == ("pass", ["agrees"] * 7)


@pytest.mark.parametrize(
    ("factor", "digits", "status", "words"),
    [
        (1, 4, "pass", "So do their standard errors."),
        (1, 1, "pass", "So do their standard errors."),
        (1.04, 6, "pass", "differ slightly"),
        (1.06, 6, "review", "which kind of standard error"),
        (0.5, 6, "review", "Their standard errors do not."),
    ],
)
def test_other_standard_errors_are_never_another_model(factor, digits, status, words, data):
    result = smf.ols("y ~ a + w", data).fit()
    reported = pd.DataFrame({"coef": result.params.round(4), "std err": (factor * result.bse).round(digits)})
    assert checked(data, "y ~ a + w", reported)[0] == status
    assert words in page(data, "y ~ a + w", reported)


def test_the_observed_information_is_no_other_covariance(data):
    binary = data.assign(y=1 * (data.y > 1))
    result = smf.probit("y ~ a + w", binary).fit(disp=0)
    reported = pd.DataFrame({"coef": result.params, "se": result.bse})
    assert checked(binary, "y ~ a + w", reported, family="binomial", link="probit")[0] == "pass"


def test_a_model_of_the_other_outcome_is_named(data):
    binary = data.assign(y=1 * (data.y > 1))
    reported = -smf.logit("y ~ a + w", binary).fit(disp=0).params.round(4)
    assert "models the other outcome" in page(binary, "y ~ a + w", reported, family="binomial")


def test_compared_rows_are_shown_first(data):
    many = data.assign(site=[f"s{row % 30}" for row in range(len(data))])
    text = page(many, "y ~ site + w", {"w": table(many, "y ~ site + w")["w"]})
    assert text.index("Agrees") < text.index("Not reported")


def test_a_perfect_fit_is_still_compared(data):
    exact = data.assign(y=1 + 2 * data.a)
    assert checked(exact, "y ~ a + w", smf.ols("y ~ a + w", exact).fit().params)[0] == "pass"
    assert checked(exact, "y ~ a", {"Intercept": 1.0, "a": 2.001})[0] == "fail"


def test_without_a_table_there_is_no_check(data):
    assert "reproduction" not in reportgen.audit(data, formula="y ~ a").to_dict()["checks"]


def test_an_object_and_its_printout_must_both_agree(data, tmp_path):
    def status(fit, printed):
        (tmp_path / "summary.txt").write_text(printed.summary().as_text())
        found = reportgen.audit(fit, reported=tmp_path / "summary.txt")
        found.save(tmp_path / "audit.json")
        assert reportgen.verify(tmp_path / "audit.json", fit).ok
        return found.checks["reproduction"].status

    right, edited = (smf.ols("y ~ a + w", data).fit() for _ in range(2))
    edited._results.params[1] += 1
    assert [status(right, right), status(right, edited), status(edited, right)] == ["pass", "fail", "fail"]
