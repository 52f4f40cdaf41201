import numpy as np
import pytest
import statsmodels.api as sm
from support import design, refusal, ruling

import reportgen


def table():
    """The people have different numbers of rows, which are not next to each other."""
    data, rng = design(200), np.random.default_rng(2)
    person = rng.integers(30, size=200)
    return data.assign(person=person, base=data.w / 10, y=data.y + rng.normal(size=30)[person])


DATA = table()
structures, families = sm.cov_struct, sm.families


def audit(data, formula, correlation="exchangeable", **options):
    return reportgen.audit(data, formula, correlation=correlation, cov="cluster:person", **options)


@pytest.mark.parametrize("correlation", ["independence", "exchangeable", "ar1"])
@pytest.mark.parametrize(
    ("outcome", "name", "family"),
    [
        ("y", "gaussian", families.Gaussian()),
        ("event", "binomial", families.Binomial()),
        ("visits", "poisson", families.Poisson()),
        ("cost", "gamma", families.Gamma(families.links.Log())),
    ],
)
def test_against_statsmodels(outcome, name, family, correlation):
    structure = {
        "independence": structures.Independence(),
        "exchangeable": structures.Exchangeable(),
        "ar1": structures.Autoregressive(grid=True),
    }[correlation]
    columns = sm.add_constant(DATA[["a", "c"]])
    model = sm.GEE(DATA[outcome], columns, DATA.person, family=family, cov_struct=structure, offset=DATA.base)
    expected = model.fit(ctol=1e-9)
    found = audit(DATA, f"{outcome} ~ a + c + offset(base)", correlation, family=name).coefficients.values()
    assert [each.estimate for each in found] == pytest.approx(list(expected.params), rel=1e-5)
    assert [each.se for each in found] == pytest.approx(list(expected.bse), rel=1e-5)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_outcomes_unit_changes_nothing(unit):
    plain, scaled = (audit(DATA.assign(y=DATA.y * each), "y ~ a").coefficients["a"] for each in (1, unit))
    assert (scaled.estimate / unit, scaled.se / unit) == pytest.approx((plain.estimate, plain.se))


def test_a_perfect_fit_supports_nothing():
    found = audit(DATA.assign(y=2 * DATA.a), "y ~ a + c")
    assert {ruling(each) for each in found.claims} == {("not_established", "perfect_fit")}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"cov": None}, "needs its clusters"),
        ({"weights": "w"}, "takes no weights"),
        ({"correlation": "banded"}, "independence, exchangeable or ar1"),
    ],
)
def test_refusals(options, words):
    assert words in refusal(DATA, "y ~ a", **{"correlation": "ar1", "cov": "cluster:person"} | options)


def test_a_baseline_is_a_gee_of_its_own_and_its_fit_is_not_compared():
    found = audit(DATA, "y ~ a + c", claims="a > 0", baselines="y ~ a")
    (other,) = found.claims[0].specifications
    fit = sm.GEE.from_formula("y ~ a", "person", DATA, cov_struct=structures.Exchangeable()).fit()
    assert other.estimate == pytest.approx(fit.params.a, rel=1e-4)
    assert found.checks["fit_comparison"].models[-1].r_squared is None
