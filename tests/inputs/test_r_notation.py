"""R's functions in a formula give R's model."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from distributed import Client
from support import assert_same, design, members, refusal

import reportgen

DATA = design(90).assign(code=lambda d: 5 * d.n, flag=lambda d: d.c > 0)
DOSES = pd.DataFrame(
    {
        "dose": [1, 2, 3, 4, 5] * 2,
        "site": list("aaaaabbbbb"),
        "hits": [2, 3, 9, 0, 17, 1, 5, 4, 11, 12],
        "n": [21, 18, 22, 0, 20, 15, 25, 12, 19, 16],
    }
).assign(misses=lambda d: d.n - d.hits)


def figures(audit):
    return sorted(figure for each in audit.coefficients.values() for figure in (each.estimate, each.se))


@pytest.mark.parametrize(
    ("typed", "name", "in_patsy"),
    [
        ("factor( code )", "factor(code)", "C(code)"),
        ("as.factor(g)", "as.factor(g)", "g"),
        ("factor(g,ordered=F)", "factor(g, ordered = F)", "g"),
        ("relevel(g,ref='q')", 'relevel(g, ref = "q")', "C(g, Treatment('q'))"),
        ("relevel(g, 3)", "relevel(g, 3)", "C(g, Treatment('r'))"),
        ("relevel(factor(code), ref=2)", "relevel(factor(code), ref = 2)", "C(code, Treatment(10))"),
        ("relevel(as.factor(code),'15')", 'relevel(as.factor(code), "15")', "C(code, Treatment(15))"),
        ("relevel(factor(flag),'TRUE')", 'relevel(factor(flag), "TRUE")', "I(1 - flag)"),
        ("factor(g,c('z','r','p','q'))", 'factor(g, c("z", "r", "p", "q"))', "C(g, Treatment('r'))"),
        ("relevel(factor(n,levels=3:1),3)", "relevel(factor(n, levels = 3:1), 3)", "C(n)"),
        ("poly(w,2,raw=TRUE)", "poly(w, 2, raw = TRUE)", "(w + I(w**2))"),
        ("poly(w,raw=T,degree=2L)", "poly(w, raw = T, degree = 2L)", "(w + I(w**2))"),
        ("poly(w/2, 2, raw = True)", "poly(w / 2, 2, raw=True)", "(I(w / 2) + I(w**2 / 4))"),
        ("as.numeric(c>0)", "as.numeric(c > 0)", "flag"),
    ],
)
def test_a_term_keeps_its_spelling_and_gives_the_same_columns(typed, name, in_patsy):
    found, fit = reportgen.audit(DATA, f"y ~ a * {typed}"), smf.ols(f"y ~ a * {in_patsy}", DATA).fit()
    assert list(found.terms) == ["a", name, f"a:{name}"]
    assert figures(found) == pytest.approx(sorted([*fit.params, *fit.bse]))


def test_raw_powers_are_centred_so_a_far_origin_costs_no_digits_and_makes_no_group():
    near, far = (
        reportgen.audit(DATA.assign(x=DATA.w + origin), "y ~ a + poly(x, 4, raw = TRUE)")
        for origin in (0, 2e4)
    )
    highest = "poly(x, 4, raw = TRUE)[4]"
    assert far.coefficients[highest].estimate == pytest.approx(near.coefficients[highest].estimate)
    assert (far.coefficients[highest].label, members(far)) == ("x⁴", [])


def test_claims_can_name_these_terms_in_any_spacing_and_quotes():
    claims = ["relevel(g,ref='q')[T.p] < 0", "g[p] < g[q]", "poly(w,2,raw=TRUE)[2] > 0"]
    found = reportgen.audit(DATA, 'y ~ relevel(g, ref = "q") + poly(w, 2, raw = TRUE)', claims=claims)
    level = 'relevel(g, ref = "q")[T.p]'
    assert [each.coefficient for each in found.claims[:3]] == [level, level, "poly(w, 2, raw = TRUE)[2]"]


def test_an_outcome_can_be_marked_as_a_factor():
    found, plain = (
        reportgen.audit(DATA, f"{y} ~ a", family="binomial") for y in ("as.factor(event)", "event")
    )
    assert_same(found, plain)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("y ~ relevel(g, ref = 'z')", "no level 'z'"),
        ("y ~ relevel(factor(code), ref = 10)", "put it in quotes"),
        ("y ~ relevel(g, 0)", "or its position"),
        ("y ~ relevel(g)", "one level"),
        ("y ~ relevel(mixed, 2)", "how R sorts capitals"),
        ("y ~ factor(g, levels = c('p', 'q'))", "has the level 'r'"),
        ("y ~ factor(n, levels = 1:1e400)", "its levels"),
        ("y ~ factor(g, labels = c('P', 'Q', 'R'))", "Leave out labels"),
        ("y ~ factor(g, ordered = TRUE)", "Leave out labels and ordered"),
        ("y ~ factor(a > 0)", "I(x > 3)"),
        ("y ~ poly(a, 2, TRUE)", "raw = TRUE"),
        ("y ~ poly(a, c, degree = 2)", "one column"),
        ("relevel(factor(event), '1') ~ a", "pick the outcome's event"),
    ],
)
def test_refusals(text, words):
    assert words in refusal(DATA.assign(mixed=DATA.g.replace("r", "R")), text)


@pytest.mark.parametrize(
    "outcome", ["cbind(hits, misses)", "cbind(hits, n - hits)", "cbind(n - misses, no = misses)"]
)
def test_counts_give_the_figures_of_r(outcome):
    """From glm(cbind(hits, n - hits) ~ dose + site, binomial) in R 4.5."""
    found = reportgen.audit(DOSES, f"{outcome} ~ dose + site", family="binomial")
    table, fit = found.coefficients.to_frame(), found.record.fit
    assert list(table.estimate) == pytest.approx([-3.257987873, 0.957933108, -0.251403990])
    assert list(table.se) == pytest.approx([0.528572543, 0.152121801, 0.385910676])
    assert (fit.aic, fit.deviance, fit.null_deviance, fit.residual_df) == pytest.approx(
        (32.709185302, 0.582127663, 55.674166454, 6)
    )


def test_a_fixed_number_of_trials():
    found = reportgen.audit(DOSES, "cbind(hits, 20 - hits) ~ dose", family="binomial")
    expected = reportgen.audit(DOSES.assign(n=20), "I(hits / n) ~ dose", family="binomial", weights="n")
    assert figures(found) == pytest.approx(figures(expected))


def test_a_report_on_counts_verifies_from_its_file_and_from_the_data_that_it_carries(tmp_path):
    DOSES.drop(columns="misses").to_csv(tmp_path / "doses.csv", index=False)
    options = {"family": "binomial", "baselines": ["dose"], "embed_data": True}
    found = reportgen.audit(tmp_path / "doses.csv", "cbind(hits, n - hits) ~ .", **options)
    found.save(tmp_path / "audit.html")
    assert found.record.model.formula == "cbind(hits, n - hits) ~ dose + site"
    assert reportgen.verify(tmp_path / "audit.html")
    assert reportgen.verify(found, tmp_path / "doses.csv")
    assert not reportgen.verify(found, DOSES.assign(n=DOSES.n + 1))


def test_counts_on_a_dask_cluster():
    formula = "cbind(hits, misses) ~ dose + site"
    on_loopback = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(processes=False, n_workers=1, **on_loopback):
        found = reportgen.audit(dd.from_pandas(DOSES, npartitions=2), formula, family="binomial")
    assert_same(found, reportgen.audit(DOSES, formula, family="binomial"))


@pytest.mark.parametrize(
    ("outcome", "options", "words"),
    [
        ("cbind(hits, misses)", {"family": "gaussian"}, "--family binomial"),
        ("cbind(hits, misses)", {"weights": "n"}, "leave out --weights"),
        ("cbind(hits, 12 - hits)", {}, "negative in a row where hits is 17"),
        ("cbind(hits, 0 - hits)", {}, "negative in a row where hits is 2"),
        ("cbind(hits, misses, n)", {}, "the successes and the failures"),
        ("cbind(log(hits), misses)", {}, "the successes and the failures"),
        ("cbind(hits, site)", {}, "site"),
        ("cbind(hits, mises)", {}, "Did you mean 'misses'?"),
    ],
)
def test_counts_that_are_refused(outcome, options, words):
    assert words in refusal(DOSES, f"{outcome} ~ dose", **{"family": "binomial", **options})


def test_a_row_that_lacks_a_count_is_dropped():
    found = reportgen.audit(
        DOSES.replace({"misses": {19: np.nan}}), "cbind(hits, misses) ~ dose", family="binomial"
    )
    assert (found.record.rows.used, found.record.rows.missing) == (8, {"misses": 1})
