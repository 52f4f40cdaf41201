import numpy as np
import pytest
from support import design, refusal

import reportgen


def table():
    data, rng = design(240), np.random.default_rng(5)
    clinic, month = data.index // 12, data.index % 8
    own, slope = rng.normal(size=(2, 20))[:, clinic]
    signal = 0.7 * data.a + (slope - 0.6) * data.c + own + 0.7 * rng.normal(size=8)[month]
    chance = 1 / (1 + np.exp(-signal))
    return data.assign(
        clinic=clinic,
        month=month,
        event=rng.binomial(1, chance),
        hits=rng.binomial(5, chance),
        misses=lambda d: 5 - d.hits,
        visits=rng.poisson(data.w * np.exp(signal / 2)),
    )


DATA = table()
# Estimates and errors from lme4's glmer, with glmerControl("bobyqa", tolPwrss = 1e-12).
GLMER = {
    "event ~ a + c + (1 | clinic)": ([-0.43869, 0.80868, -0.85331], [0.2951, 0.18443, 0.1884]),
    "event ~ a + c + (1 | clinic) + (1 | month)": ([-0.45088, 0.81522, -0.91299], [0.39145, 0.19331, 0.2012]),
    "cbind(hits, misses) ~ a + c + (1 | clinic)": ([-0.59308, 0.76132, -0.87499], [0.2268, 0.08263, 0.08392]),
    "cbind(hits, misses) ~ a + c + (1 + c | clinic)": (
        [-0.61818, 0.74254, -0.95679],
        [0.22706, 0.08646, 0.16385],
    ),
    "visits ~ a + c + offset(log(w)) + (1 | clinic)": (
        [-0.15088, 0.47475, -0.6367],
        [0.11786, 0.04605, 0.05013],
    ),
}


def figures(audit):
    return np.array([(each.estimate, each.se) for each in audit.coefficients.values()]).T


@pytest.mark.parametrize("formula", GLMER)
def test_against_glmer(formula):
    found = reportgen.audit(DATA, formula, family="poisson" if "visits" in formula else "binomial")
    assert figures(found) == pytest.approx(np.array(GLMER[formula]), abs=1e-4)


def test_with_no_variance_it_is_the_plain_model():
    data = DATA.assign(even=DATA.groupby("event").cumcount() % 6)
    mixed, plain = (
        reportgen.audit(data, f"event ~ a + c{part}", family="binomial") for part in (" + (1 | even)", "")
    )
    assert figures(mixed) == pytest.approx(figures(plain), abs=1e-4)


@pytest.mark.parametrize("level", [3, 9])
def test_large_counts_in_very_different_groups(level):
    """The groups' levels are then all but known, so the slope is that with a dummy for each."""
    rng = np.random.default_rng(level)
    data = DATA.assign(count=rng.poisson(np.exp(level + DATA.a + 3 * rng.normal(size=20)[DATA.clinic])))
    mixed, fixed = (
        reportgen.audit(data, f"count ~ a {part}", family="poisson").coefficients["a"]
        for part in ("+ (1 | clinic)", "| clinic")
    )
    assert mixed.estimate == pytest.approx(fixed.estimate, abs=0.05 * mixed.se)


@pytest.mark.parametrize(
    ("outcome", "options", "words"),
    [
        (DATA.a > 0, {}, "predict some outcomes with certainty"),
        (DATA.clinic % 2, {}, "does not converge"),
        (DATA.event, {"cov": "HC1"}, "takes no --freq-weights or --cov"),
        (DATA.event, {"link": "probit"}, "cannot have random effects"),
    ],
)
def test_refusals(outcome, options, words):
    data = DATA.assign(event=outcome * 1)
    assert words in refusal(data, "event ~ a + (1 | clinic)", family="binomial", **options)
