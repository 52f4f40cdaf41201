"""Every kind of model's shortcuts, against brute-force refits in statsmodels.

To add a model, add a line to `MODELS`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.miscmodels.ordinal_model import OrderedModel
from support import challenge, claim, design

import reportgen

ROWS, INPUTS = 60, ["a", "b", "c"]
families, links = sm.families, sm.families.links


def table():
    data, rng = design(ROWS), np.random.default_rng(3)
    signal = 0.7 * data.a - 0.6 * data.c
    life, lost = rng.exponential(np.exp(-signal)), rng.exponential(3, ROWS)
    stop = np.ceil(20 * np.minimum(life, lost))  # Times tie, and entries fall between them.
    return data.assign(
        one=1.0,
        score=data.y + rng.normal(size=6)[data.index % 6],  # Each site has its own level.
        calls=rng.poisson(np.exp(1.5 + signal) * rng.gamma(3, 1 / 3, ROWS)),
        grade=np.searchsorted([-1, 0.2, 1.3], 1.5 * signal + rng.logistic(size=ROWS)),
        start=np.floor(stop * rng.uniform(0, 0.6, ROWS)) + 0.5,
        stop=stop,
        died=(life < lost) * 1,
        half=data.index % 2,
    )


DATA = table()
SITES = pd.get_dummies(DATA.site, dtype=float)


# Each refit takes some rows, some inputs and the audit's other parameters, and gives the inputs' estimates.


def glm(outcome, family, rows, inputs, held, *, weights="one", exposure="one", others=DATA[["one"]]):
    columns, offset = rows[inputs].join(others), np.log(rows[exposure])
    model = sm.GLM(rows[outcome], columns, family, offset=offset, var_weights=rows[weights])
    return model.fit(tol=1e-10, tol_criterion="params").params[inputs]


def negative_binomial(rows, inputs, held):
    return glm("calls", families.NegativeBinomial(alpha=1 / held["θ"]), rows, inputs, held)


def cox(rows, inputs, held):
    columns = {"status": rows.died, "entry": rows.start, "strata": rows.half}
    arrays = {name: values.to_numpy() for name, values in columns.items()}
    return PHReg(rows.stop, rows[inputs], ties="efron", **arrays).fit().params


def ordinal(rows, inputs, held):
    model = OrderedModel(rows.grade.to_numpy(), rows[inputs].to_numpy(), distr="logit")
    return model.fit(method="bfgs", gtol=1e-8, disp=False, skip_hessian=True).params[: len(inputs)]


def mixed_covariance(rows, held):
    """The part that the sites give, and the part that is the rows' own."""
    sites = SITES.loc[rows.index].to_numpy() * held["Standard deviation of the intercept, by site"]
    return sites @ sites.T, np.eye(len(rows)) * held["Residual standard deviation"] ** 2


def mixed(rows, inputs, held):
    return sm.GLS(rows.score, rows[[*inputs, "one"]], sum(mixed_covariance(rows, held))).fit().params[inputs]


# Each jackknife takes the moves of the estimates without each row, and gives their variances.


def plain_jackknife(moves, held):
    return np.square(moves).sum(axis=0)


def absorbed_jackknife(outcome, family, moves, held):
    """The leverage that a row has on its own site's effect counts once, as in HC2."""
    means = sm.GLM(DATA[outcome], DATA[INPUTS].join(SITES), family).fit().mu
    weights = pd.Series(family.weights(means))
    return (1 - weights / weights.groupby(DATA.site).transform("sum")).to_numpy() @ np.square(moves)


def mixed_jackknife(moves, held):
    """Only the rows' own errors are estimated row by row. The sites' part stays as the model has it."""
    shared, own = mixed_covariance(DATA, held)
    columns, precision = DATA[[*INPUTS, "one"]].to_numpy(), np.linalg.inv(shared + own)
    estimator = np.linalg.solve(columns.T @ precision @ columns, columns.T @ precision)[:-1]
    return np.diag(estimator @ shared @ estimator.T) + np.diag(precision @ own) @ np.square(moves)


@dataclass
class Model:
    formula: str
    options: dict
    refit: Callable
    # How far HC3 may be from the jackknife, as a share. It takes one Newton step for each row.
    step_error: float = 1e-6
    df: float | None = np.inf  # Of the t in its intervals. With None, those of the claim's own interval.
    jackknife: Callable = plain_jackknife

    @cached_property
    def audit(self):
        return reportgen.audit(DATA, self.formula, claims=["c < 50"], **self.options)

    @cached_property
    def held(self):
        """The parameters, such as θ, that refits may hold at their values in the whole fit."""
        return {each.label: each.value for each in self.audit.record.fit.parameters}

    def ours(self, field):
        return np.array([getattr(self.audit.coefficients[name], field) for name in INPUTS], dtype=float)

    def theirs(self, rows=DATA, inputs=INPUTS):
        return np.asarray(self.refit(rows, inputs, self.held))

    @cached_property
    def without_each_row(self):
        return np.array([self.theirs(DATA.drop(row)) for row in DATA.index])


def binomial(name, link, step_error):
    refit = partial(glm, "event", families.Binomial(link))
    return Model("event ~ a + b + c", {"family": "binomial", "link": name}, refit, step_error)


GAUSSIAN, POISSON = families.Gaussian(), families.Poisson()
MODELS = {
    "least squares": Model("y ~ a + b + c", {}, partial(glm, "y", GAUSSIAN), df=56),
    "weighted": Model("y ~ a + b + c", {"weights": "w"}, partial(glm, "y", GAUSSIAN, weights="w"), df=56),
    "logit": binomial("logit", links.Logit(), step_error=0.05),
    # With these links a step uses the expected information, which can be far from the observed.
    "probit": binomial("probit", links.Probit(), step_error=0.08),
    "cloglog": binomial("cloglog", links.CLogLog(), step_error=0.25),
    "poisson": Model(
        "visits ~ a + b + c + offset(log(w))",
        {"family": "poisson"},
        partial(glm, "visits", POISSON, exposure="w"),
        step_error=0.03,
    ),
    "gamma": Model(
        "cost ~ a + b + c",
        {"family": "gamma", "weights": "w"},
        partial(glm, "cost", families.Gamma(links.Log()), weights="w"),
        step_error=0.04,
        df=56,
    ),
    "tweedie": Model(
        "visits ~ a + b + c",
        {"family": "tweedie:1.5"},
        partial(glm, "visits", families.Tweedie(var_power=1.5)),
        step_error=0.04,
        df=56,
    ),
    "survey": Model(
        "y ~ a + b + c",
        {"sampling_weights": "w", "strata": "half"},
        partial(glm, "y", GAUSSIAN, weights="w"),
        df=56,
    ),
    "survey logit": Model(
        "event ~ a + b + c",
        {"family": "binomial", "sampling_weights": "w", "strata": "half"},
        partial(glm, "event", families.Binomial(), weights="w"),
        step_error=0.05,
        df=56,
    ),
    "negative binomial": Model("calls ~ a + b + c", {"family": "negbin"}, negative_binomial, step_error=0.06),
    "absorbed least squares": Model(
        "score ~ a + b + c | site",
        {},
        partial(glm, "score", GAUSSIAN, others=SITES),
        df=51,
        jackknife=partial(absorbed_jackknife, "score", GAUSSIAN),
    ),
    "absorbed poisson": Model(
        "visits ~ a + b + c | site",
        {"family": "poisson"},
        partial(glm, "visits", POISSON, others=SITES),
        step_error=0.01,
        jackknife=partial(absorbed_jackknife, "visits", POISSON),
    ),
    "cox": Model("Surv(start, stop, died) ~ a + b + c + strata(half)", {}, cox, step_error=0.1),
    "ordinal": Model("grade ~ a + b + c", {"family": "ordinal"}, ordinal, step_error=0.02),
    "mixed": Model("score ~ a + b + c + (1 | site)", {}, mixed, df=None, jackknife=mixed_jackknife),
}


@pytest.fixture(params=MODELS)
def model(request):
    return MODELS[request.param]


def close_to(expected):
    return pytest.approx(expected, abs=5e-5)


def test_the_estimates(model):
    assert model.ours("estimate") == close_to(model.theirs())


def test_each_row_left_out(model):
    refits = model.without_each_row
    assert model.ours("loo_min") == close_to(refits.min(axis=0))
    assert model.ours("loo_max") == close_to(refits.max(axis=0))
    assert list(model.ours("loo_min_row")) == list(refits.argmin(axis=0) + 1)
    assert list(model.ours("loo_max_row")) == list(refits.argmax(axis=0) + 1)


def test_each_tenth_left_out(model):
    refits = np.array([model.theirs(DATA[DATA.index * 10 // ROWS != k]) for k in range(10)])
    assert model.ours("tenth_min") == close_to(refits.min(axis=0))
    assert model.ours("tenth_max") == close_to(refits.max(axis=0))


def test_each_input_alone(model):
    assert model.ours("solo") == close_to([model.theirs(inputs=[name])[0] for name in INPUTS])


@pytest.mark.parametrize(("name", "partner"), ["ab", "ba"])
def test_each_of_a_pair_without_its_partner(model, name, partner):
    found = model.audit.coefficients[name]
    assert found.partner == partner
    assert found.without_partner == close_to(model.theirs(inputs=[name, "c"])[0])


def test_uneven_errors_are_the_jackknife(model):
    estimates = model.theirs()
    error = np.sqrt(model.jackknife(model.without_each_row - estimates, model.held))[2]
    stated = claim(model.audit, "stated", "c")
    found = challenge(stated, "uneven_errors")
    critical = stats.t.ppf(0.975, model.df) if model.df else (stated.ci_high - stated.estimate) / stated.se
    assert (found.ci_low + found.ci_high) / 2 == close_to(estimates[2])
    assert (found.ci_high - found.ci_low) / 2 == pytest.approx(critical * error, rel=model.step_error)
