import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import claim, design, refusal, ruling

import reportgen

DATA = design(120)
IS_MISSING = DATA.index % 4 == 0
SETS = [DATA.assign(c=DATA.c + IS_MISSING * each) for each in np.random.default_rng(1).normal(size=(3, 120))]
# Each has the degrees of freedom of one complete set.
MODELS = {
    "least squares": ("y ~ a + c", {}, 117),
    "clustered": ("y ~ a + c", {"cov": "cluster:site"}, 5),
    "survey": ("y ~ a + c", {"sampling_weights": "w", "psu": "site"}, 3),
    "logit": ("event ~ a + c", {"family": "binomial"}, 117),
    "absorbed": ("y ~ a + c | site", {}, 112),
    "instrumented": ("y ~ c | a ~ b", {}, 117),
    "cox": ("Surv(cost, event) ~ a + c", {}, None),
    "mixed": ("y ~ a + c + (1 | g)", {}, None),
}


def stacked(sets, name=".imp", first=1):
    return pd.concat([each.assign(**{name: k}) for k, each in enumerate(sets, first)], ignore_index=True)


@pytest.mark.parametrize(("formula", "options", "df"), MODELS.values(), ids=MODELS)
def test_rubins_rules(formula, options, df):
    found = reportgen.audit(stacked(SETS), formula, **options).coefficients["c"]
    each = [reportgen.audit(data, formula, **options).coefficients["c"] for data in SETS]
    estimates = [one.estimate for one in each]
    between = (1 + 1 / 3) * np.var(estimates, ddof=1)
    total = np.mean([one.se**2 for one in each]) + between
    assert (found.estimate, found.se) == pytest.approx((np.mean(estimates), np.sqrt(total)), rel=1e-5)
    if df:
        share = between / total
        pooled_df = 1 / (share**2 / 2 + (df + 3) / ((df + 1) * df * (1 - share)))
        critical = stats.t.ppf(0.975, pooled_df)
        assert found.ci_high - found.estimate == pytest.approx(critical * found.se, rel=1e-5)
        assert found.missing_information == pytest.approx(share + (1 - share) * 2 / (pooled_df + 3), rel=1e-4)


def test_identical_imputations_are_one_set():
    pooled, single = (reportgen.audit(data, "y ~ a + b + c") for data in (stacked([DATA] * 5), DATA))
    assert list(map(ruling, pooled.claims)) == list(map(ruling, single.claims))
    for name in "abc":
        for field in ("estimate", "se", "loo_min", "tenth_max", "solo"):
            assert getattr(pooled.coefficients[name], field) == pytest.approx(
                getattr(single.coefficients[name], field)
            )


@pytest.mark.parametrize(
    ("name", "options"),
    [(".imp", {}), ("_mi_m", {}), ("_Imputation_", {}), ("draw", {"imputation": "draw"})],
)
def test_each_programs_column_with_its_set_0(name, options):
    data = stacked([DATA.assign(c=DATA.c.mask(IS_MISSING)), *SETS], name, first=0)
    found = reportgen.audit(data, "y ~ a + c", **options).coefficients["c"]
    expected = reportgen.audit(stacked(SETS), "y ~ a + c").coefficients["c"]
    assert (found.estimate, found.ci_low) == pytest.approx((expected.estimate, expected.ci_low))


def test_a_claim_that_one_row_makes_in_every_imputation_is_fragile():
    is_far = DATA.index == 1
    sets = [each.assign(w=each.w.mask(is_far, 30), y=each.y.mask(is_far, 9)) for each in SETS]
    found = reportgen.audit(stacked(sets), "y ~ a + c + w")
    assert ruling(claim(found, "direction", "w")) == ("fragile", "one_row")


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (stacked(SETS)[:-3], "number 3 has 117 usable rows"),
        (stacked([DATA, *(each[IS_MISSING] for each in SETS)], "_mi_m", first=0), "mi convert flong"),
        (stacked([DATA], first=0), "there are no imputations"),
        (stacked([DATA.assign(g=DATA.g.mask(IS_MISSING, "s")), *SETS]), "only some imputations"),
    ],
)
def test_refusals(data, words):
    assert words in refusal(data, "y ~ c + g")


def test_imputations_that_ignore_a_curve_cannot_carry_a_claim():
    """x and y both follow a hump in age. The imputations are linear, so they take x from y."""
    rng = np.random.default_rng(0)
    age = rng.uniform(-2, 2, 600)
    x, y = (rng.normal(-(age**2), 0.5) for _ in range(2))
    seen, known = rng.random(600) > 0.4, np.column_stack([np.ones(600), age, y])
    fitted, (squares,), *_ = np.linalg.lstsq(known[seen], x[seen])
    drawn = [np.where(seen, x, rng.normal(known @ fitted, np.sqrt(squares / seen.sum()))) for _ in range(5)]
    sets = [pd.DataFrame({".imp": k, "age": age, "x": each, "y": y}) for k, each in enumerate(drawn, start=1)]
    (found, *_) = reportgen.audit(pd.concat(sets), "y ~ x + age", claims="x > 0").claims
    (broken,) = [each for each in found.challenges if each.held is False]
    assert (found.verdict, broken.name) == ("fragile", "shape")
    assert broken.condition.endswith("on the rows that had no gaps")
