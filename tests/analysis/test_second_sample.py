import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.stats.outliers_influence import variance_inflation_factor
from support import assert_same, claim, design, normal, ruling

import reportgen

FORMULA = "y ~ a + c + g"


def shift(data, new, formula=FORMULA, **options):
    return reportgen.audit(data, formula, new_data=new, **options).checks["population_shift"]


@pytest.mark.parametrize(
    ("outcome", "options", "family"),
    [("y", {}, None), ("event", {"family": "binomial"}, sm.families.Binomial())],
)
def test_claims_are_refitted_on_the_new_rows(outcome, options, family):
    new, formula = design(250, 1), f"{outcome} ~ a + scale(c) + g"
    new.loc[:9, "g"] = "another"  # It has no coefficient, and would be the first level.
    data = design(300)
    found = reportgen.audit(data, formula, new_data=new, claims=["g[q] > g[r]"], **options)
    known = new[10:].assign(c=lambda d: d.c / data.c.std())
    plain = f"{outcome} ~ a + c + g"
    fit = (smf.glm(plain, known, family=family) if family else smf.ols(plain, known)).fit()
    for subject, name in [("a", "a"), ("scale(c)", "c")]:
        second = claim(found, "direction", subject).new_sample
        assert [second.ci_low, second.ci_high] == pytest.approx(list(fit.conf_int().loc[name]), rel=1e-5)
    assert found.claims[0].new_sample.estimate == pytest.approx(
        fit.params["g[T.q]"] - fit.params["g[T.r]"], rel=1e-5
    )
    assert found.checks["population_shift"].refitted_rows == 240


def test_a_groups_claim_is_refitted_too():
    found = reportgen.audit(design(200), "y ~ a + b + c", new_data=design(200, 1))
    together = claim(found, "combined", "a")
    assert together.new_sample.estimate == pytest.approx(together.estimate, rel=0.2)


@pytest.mark.parametrize(("slope", "verdict"), [(0.0, ("fragile", "new_sample")), (0.3, ("supported", None))])
def test_a_claim_is_fragile_only_if_the_new_sample_no_longer_bears_it_out(slope, verdict):
    new = design(400, 1).assign(y=lambda d: d.y + (slope - 0.7) * d.a)
    found = claim(reportgen.audit(design(400), FORMULA, new_data=new), "direction", "a")
    assert (found.new_sample.differs, ruling(found)) == (True, verdict)


def test_a_factor_that_no_longer_matters_is_fragile():
    new = design(400, 1).assign(y=lambda d: d.y - 0.9 * (d.g == "q"))
    assert ruling(claim(reportgen.audit(design(400), FORMULA, new_data=new), "term", "g")) == (
        "fragile",
        "new_sample",
    )


@pytest.mark.parametrize("seed", range(1, 9))
@pytest.mark.parametrize("rows", [3, 7, 15])
def test_a_small_sample_breaks_nothing(rows, seed):
    found = reportgen.audit(design(300), FORMULA, new_data=design(rows, seed))
    assert {each.verdict for each in found.claims if each.kind != "prediction"} == {"supported"}
    assert found.checks["population_shift"].status == "pass"


def test_the_stability_index_and_the_overlap():
    data, new = design(2_000), design(3_000, 1).assign(a=lambda d: d.a + 0.45, b=lambda d: d.b + d.c)
    edges = [-np.inf, *data.a.quantile(np.arange(1, 10) / 10, interpolation="lower"), np.inf]
    p, q = (pd.cut(each.a, edges).value_counts(normalize=True, sort=False) for each in (data, new))
    found = shift(data, new.drop(columns="y"), "y ~ a + b + g")
    assert (found.status, found.columns[0].column) == ("review", "a")
    assert found.columns[0].index == pytest.approx(((p - q) * np.log(p / q)).sum(), rel=0.01)
    assert found.columns[0].mean_now == pytest.approx(new.a.mean())
    vifs = [variance_inflation_factor(smf.ols("y ~ a + b + g", each).exog, 3) for each in (data, new)]
    assert [found.overlap[0].then, found.overlap[0].now] == pytest.approx(vifs)


@pytest.mark.parametrize(
    "moved", [{"g": lambda d: np.where(d.index % 8, "q", d.g)}, {"c": lambda d: d.c / 4}]
)
def test_a_shift_within_the_fitted_range_does_not_keep_the_pattern(moved):
    found = reportgen.audit(design(400), FORMULA, new_data=design(400, 1).assign(**moved))
    assert found.checks["population_shift"].status == "fail"
    assert ruling(found.claims[0]) == ("not_established", "population_shift")
    assert f"{next(iter(moved))} is spread differently" in " ".join(repr(found).split())


@pytest.mark.parametrize("outcome", [np.nan, "unknown"])
def test_an_outcome_that_cannot_be_fitted_leaves_the_inputs_compared(outcome, caplog):
    found = shift(design(200), design(200, 1).assign(y=outcome))
    assert (found.status, found.refitted_rows) == ("pass", None)
    assert "could not be fitted" in found.not_refitted
    assert "'y'" in caplog.text


@pytest.mark.parametrize(
    ("fitted", "later", "refitted"), [((1, 2), 1, False), ((1, 2), 2, True), ((0, 1), 2, False)]
)
def test_new_events_are_coded_as_the_fitted_ones(fitted, later, refitted):
    def sample(codes, seed):
        rng, data = np.random.default_rng(seed), design(300, seed)
        return data.assign(days=rng.exponential(np.exp(-data.a)), status=rng.choice(codes, 300))

    audit = reportgen.audit(sample(fitted, 0), "Surv(days, status) ~ a", new_data=sample([later], 1))
    assert (audit.checks["population_shift"].refitted_rows == 300) is refitted


def test_absorbed_effects_may_have_new_levels():
    new = design(240, 1).assign(site=lambda d: d.site + " later")
    found = claim(reportgen.audit(design(240), "y ~ a + c | site", new_data=new), "direction", "a")
    assert found.new_sample.estimate == pytest.approx(smf.ols("y ~ a + c + site", new).fit().params.a)


def test_small_pieces_give_the_same(in_small_pieces):
    data, new = design(120), design(90, 1).sort_values("g")
    whole = reportgen.audit(data, FORMULA, new_data=new)
    in_small_pieces()
    assert_same(reportgen.audit(data, FORMULA, new_data=new), whole)


@pytest.mark.parametrize("slope", [0.7, 0])
def test_verify_needs_the_same_new_data_and_says_so(slope, tmp_path):
    data, new = design(200), design(200, 1).assign(y=lambda d: d.y + (slope - 0.7) * d.a)
    reportgen.audit(data, FORMULA, new_data=new).save(tmp_path / "audit.html")
    assert reportgen.verify(tmp_path / "audit.html", data, new_data=new)
    without = reportgen.verify(tmp_path / "audit.html", data)
    assert (without.differences, bool(without.not_compared)) == ((), True)
    edited = new.assign(y=new.y + 1e-12 * normal(200, "e").e)
    assert reportgen.verify(tmp_path / "audit.html", data, new_data=edited).differences


@pytest.mark.parametrize(("family", "outcome"), [("binomial", 1), ("binomial", 0), ("poisson", 0)])
@pytest.mark.parametrize("rows", [1, 3])
def test_a_new_sample_with_one_outcome_gives_no_new_estimates(family, outcome, rows):
    new = design(rows, 1).assign(event=outcome)
    found = reportgen.audit(design(200), "event ~ a + c", family=family, new_data=new)
    assert [each.new_sample for each in found.claims] == [None] * len(found.claims)
