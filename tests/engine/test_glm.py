import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from support import claim, design, normal, refusal, ruling

import reportgen
from reportgen.engine.models.glm.families import Family

SEPARATED = ("not_identifiable", "separation")


def test_the_logit_kernel_is_statsmodels_binomial():
    outcome, predictor = np.array([0, 1, 0.25, 1, 0]), np.array([-3, -8, 0.4, 12, 9.0])
    family, found = sm.families.Binomial(), Family("binomial", None).row_terms(outcome, predictor)
    mean = family.link.inverse(predictor)
    np.testing.assert_allclose(found.weight, family.weights(mean), rtol=1e-9)
    np.testing.assert_allclose(found.score, outcome - mean, rtol=1e-9)
    np.testing.assert_allclose(found.deviance, family.resid_dev(outcome, mean) ** 2, rtol=1e-9)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_quasi_separation_touches_only_its_own_claim(link):
    data = design(400).assign(rare=lambda d: (d.index % 40 == 0) * 1)
    data.loc[data.rare == 1, "event"] = 1
    found = reportgen.audit(data, "event ~ a + c + rare", family="binomial", link=link)
    rest = reportgen.audit(data[data.rare == 0], "event ~ a + c", family="binomial", link=link)
    rare = claim(found, "direction", "rare")
    without = reportgen.audit(data, "event ~ a + c", family="binomial", link=link)
    rise = without.record.fit.deviance - rest.record.fit.deviance
    assert (rare.likelihood_ratio, rare.estimate, rare.ci_high) == (True, None, None)
    assert rare.p_value == pytest.approx(stats.chi2.sf(rise, 1), rel=1e-4)
    assert (found.record.fit.separated_rows, found.checks["exact_dependency"].status) == (10, "pass")
    assert claim(found, "direction", "a").verdict == "supported"
    assert found.coefficients["a"].se == pytest.approx(rest.coefficients["a"].se, rel=1e-6)


@pytest.mark.parametrize("rows", [12, 3000])
def test_complete_separation_by_a_combination(rows):
    data = normal(rows, "a c").assign(event=lambda d: (d.a + d.c > 0.2) * 1)
    found = reportgen.audit(data, "event ~ a + c", family="binomial")
    assert {ruling(each) for each in found.claims} == {SEPARATED}
    assert {each.estimate for each in found.coefficients.values()} == {None}


def test_a_strong_effect_is_not_taken_for_separation():
    data = normal(4000, "a noise").assign(event=lambda d: (40 * d.a + d.noise > 0) * 1)
    found = reportgen.audit(data, "event ~ a", family="binomial")
    assert found.coefficients["a"].estimate == pytest.approx(
        smf.logit("event ~ a", data).fit(disp=False).params.a, rel=1e-6
    )
    assert claim(found, "direction", "a").verdict == "supported"


@pytest.mark.parametrize("seed", range(6))
def test_an_almost_exact_copy_converges(seed):
    data = design(60, seed).assign(copy=lambda d: 2 * d.a + 1e-10 * d.y)
    found, same_span = (
        reportgen.audit(data, f"visits ~ a + {name}", family="poisson") for name in ("copy", "y")
    )
    assert found.record.fit.deviance == pytest.approx(same_span.record.fit.deviance, rel=1e-4)


def test_a_level_with_no_counts_is_separated():
    data = design(120).assign(visits=lambda d: d.visits * (d.g != "r"))
    found = reportgen.audit(data, "visits ~ a + g", family="poisson")
    assert (claim(found, "term", "g").verdict, claim(found, "term", "g").joint_df) == ("supported", 1)
    alike = data.assign(visits=data.n * (data.g != "r"))  # Now only the separated level differs.
    differs = claim(reportgen.audit(alike, "visits ~ a + g", family="poisson"), "term", "g")
    assert (differs.verdict, differs.likelihood_ratio) == ("supported", True)
    lone = data.assign(g=["r", *np.resize(["p", "q"], 119)], visits=[0, *data.n[1:]])
    assert ruling(claim(reportgen.audit(lone, "visits ~ a + g", family="poisson"), "term", "g")) == SEPARATED
    assert [found.coefficients[f"g[T.{level}]"].unidentified for level in "qr"] == [None, "separation"]


def test_a_row_that_alone_prevents_separation_does_not_break_the_claim():
    data = design(300).assign(rare=lambda d: (d.index < 40) * 1)
    data.loc[:39, "event"] = [0] + [1] * 39
    data = data.sample(frac=1, random_state=0)  # In its first order, it would be a step in time.
    found = claim(reportgen.audit(data, "event ~ a + rare", family="binomial"), "direction", "rare")
    assert (found.verdict, found.likelihood_ratio) == ("supported", True)

    def deviance(held_at):
        model = smf.glm("event ~ a", data, family=sm.families.Binomial(), offset=held_at * data.rare)
        return model.fit().deviance

    rises = [deviance(end) - deviance(found.estimate) for end in (found.ci_low, found.ci_high)]
    assert rises == pytest.approx([stats.chi2.ppf(0.95, 1)] * 2, rel=1e-2)


def test_separation_by_a_few_rows_settles_nothing():
    data = design(300).assign(rare=lambda d: (d.index < 3) * 1)
    data.loc[:2, "event"] = 1
    found = claim(reportgen.audit(data, "event ~ rare", family="binomial"), "direction", "rare")
    assert ruling(found) == SEPARATED


def test_overdispersion_widens_the_claims_only():
    data = design(300)
    data["visits"] = np.random.default_rng(0).negative_binomial(1, 1 / (1 + np.exp(2 + data.a / 2)))
    found = reportgen.audit(data, "visits ~ a + c", family="poisson")
    model = smf.glm("visits ~ a + c", data, family=sm.families.Poisson())
    quasi = model.fit(scale="X2", use_t=True)
    widened = claim(found, "direction", "a")
    assert found.record.fit.overdispersion == pytest.approx(quasi.scale, rel=1e-5)
    assert found.coefficients["a"].se == pytest.approx(model.fit().bse.a, rel=1e-5)
    assert [widened.ci_low, widened.ci_high] == pytest.approx(list(quasi.conf_int().loc["a"]), rel=1e-5)


def test_proportions_with_trials():
    data = design().assign(trials=lambda d: 10 * d.n)
    data["hits"] = np.random.default_rng(0).binomial(data.trials, 1 / (1 + np.exp(-data.a)))
    fit = sm.GLM(
        np.column_stack([data.hits, data.trials - data.hits]), sm.add_constant(data.a), sm.families.Binomial()
    ).fit()
    found = reportgen.audit(data, "I(hits / trials) ~ a", family="binomial", weights="trials")
    assert (found.coefficients["a"].se, found.record.fit.aic) == pytest.approx((fit.bse.a, fit.aic), rel=1e-5)
    assert "number of trials" in refusal(data, "I(hits / trials) ~ a", family="binomial")


def test_the_event_is_named():
    data = design().assign(word=lambda d: d.event.map({0: "stayed", 1: "left"}))
    coded, word = (reportgen.audit(data, f"{name} ~ a", family="binomial") for name in ("event", "word"))
    assert word.record.model.event == "stayed"
    assert word.coefficients["a"].estimate == pytest.approx(-coded.coefficients["a"].estimate)


def test_the_inverse_link_turns_the_wording_round():
    found = claim(reportgen.audit(design(300), "cost ~ a", family="gamma", link="inverse"), "direction", "a")
    assert found.estimate < 0
    assert found.text == "Higher a goes with higher cost."


def test_a_fit_that_does_not_converge_gives_no_verdict():
    data = normal(200, "a").assign(event=lambda d: (d.a > -0.5) * 1)
    assert "does not converge" in refusal(data, "event ~ a", family="binomial", link="log")


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("n ~ a", {"family": "binomial"}, "I(n == value)"),
        ("g ~ a", {"family": "binomial"}, "3 levels"),
        ("y ~ a", {"family": "poisson"}, "never negative"),
        ("visits ~ a", {"family": "gamma"}, "above zero"),
        ("visits ~ a", {"family": "poisson", "link": "logit"}, "no logit link"),
        ("y ~ a", {"weights": "c"}, "not negative"),
        ("y ~ a", {"freq_weights": "w"}, "whole numbers"),
    ],
)
def test_refusals(formula, options, words):
    assert words in refusal(design(), formula, **options)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_separation_agrees_with_linear_programming(link):
    """A coefficient is infinite or undetermined exactly when it can change along a separating direction."""
    from scipy.optimize import linprog

    for seed in range(25):
        data = design(14, seed).assign(flag=lambda d: (d.g == "q") * 1)
        if data.event.nunique() < 2:
            continue
        signed = sm.add_constant(data[["a", "c", "flag"]]).to_numpy() * (
            2 * data.event.to_numpy()[:, None] - 1
        )
        found = reportgen.audit(data, "event ~ a + c + flag", family="binomial", link=link)
        for unit, (name, each) in zip(np.eye(4), found.coefficients.items(), strict=True):
            reach = max(-linprog(side * unit, -signed, np.zeros(14), bounds=(-1, 1)).fun for side in (1, -1))
            assert (each.unidentified == "separation") == (reach > 1e-7), (seed, name)


@pytest.mark.parametrize(("outcome", "power"), [("loss", 1.2), ("loss", 1.8), ("cost", 2), ("cost", 3)])
def test_tweedie_is_statsmodels(outcome, power):
    data = design(200).assign(loss=lambda d: d.cost * d.visits)
    found = reportgen.audit(data, f"{outcome} ~ a + c", family=f"tweedie:{power}", weights="w").coefficients
    model = smf.glm(
        f"{outcome} ~ a + c", data, family=sm.families.Tweedie(var_power=power), var_weights=data.w
    )
    expected = model.fit(tol=1e-12, tol_criterion="params")
    assert [each.estimate for each in found.values()] == pytest.approx(list(expected.params), abs=1e-5)
    assert [each.se for each in found.values()] == pytest.approx(list(expected.bse), rel=1e-5)


@pytest.mark.parametrize(
    ("outcome", "family", "words"),
    [
        ("y", "tweedie:1.5", "never negative"),
        ("visits", "tweedie:2.5", "above zero"),
        ("cost", "tweedie", "as in tweedie:1.5"),
        ("cost", "tweedie:1", "above 1 and up to 3"),
    ],
)
def test_tweedie_refusals(outcome, family, words):
    assert words in refusal(design(), f"{outcome} ~ a", family=family)
