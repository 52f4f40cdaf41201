"""Surveys, imputations, instruments, generalised mixed models, GEE and Tweedie."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from scenarios import shapes
from scenarios.plain import simple
from scenarios.study import Study, overlapping, wandering


def survey(rng, effect=0.0, strata=12, psus=3, size=10):
    """Both x and the errors have a part for each PSU. Rows with a high z are oversampled, and weigh less."""
    area = np.repeat(np.arange(strata * psus), rng.integers(size // 2, 3 * size // 2 + 1, strata * psus))
    x, error = 0.6 * rng.normal(size=(2, strata * psus))[:, area] + 0.8 * rng.normal(size=(2, len(area)))
    z = overlapping(rng, x, 0.3)
    weight = np.where(z > 0.5, 100, 250) * rng.lognormal(0, 0.3, len(area))
    y = effect * x + 0.5 * z + rng.normal(0, 0.3, strata)[area // psus] + error
    table = {"stratum": area // psus, "psu": area % psus, "weight": weight, "x": x, "z": z, "y": y}
    return Study(table, sampling_weights="weight", strata="stratum", psu="psu")


def imputed(rng, study, count=5):
    """About 30% lack x, more often where y is high. Each set draws the parameters of a linear model for x."""
    x, z, y = study.data[["x", "z", "y"]].to_numpy().T
    rows = len(y)
    seen = rng.random(rows) > expit(-0.95 + 0.7 * (y - y.mean()) / y.std())
    known = np.column_stack([np.ones(rows), z, y])
    fitted, (squares,), *_ = np.linalg.lstsq(known[seen], x[seen])
    root = np.linalg.cholesky(np.linalg.inv(known[seen].T @ known[seen]))
    sets = []
    for number in range(1, count + 1):
        spread = np.sqrt(squares / rng.chisquare(seen.sum() - len(fitted)))
        drawn = known @ (fitted + spread * root @ rng.normal(size=len(fitted))) + rng.normal(0, spread, rows)
        sets.append(study.data.assign(**{".imp": number, "x": np.where(seen, x, drawn)}))
    return Study(pd.concat(sets, ignore_index=True))


def instrumented(rng, effect=0.0, first_stage_f=200, count=1, rows=300):
    """An unseen cause raises both x and y. The instruments' F is about `first_stage_f` on average."""
    z, unseen, own, error = rng.normal(size=(4, rows))
    instruments = {f"q{k}": overlapping(rng, z, 0.2) for k in range(count)}
    x = np.sqrt((first_stage_f - 1) / rows) * sum(instruments.values()) + 0.3 * z + 0.9 * unseen + 0.45 * own
    y = effect * x + z + 0.9 * unseen + 0.45 * error
    return Study({"x": x, "z": z, "y": y, **instruments}, "y ~ z | x ~ " + " + ".join(instruments))


def mistyped_instrument(rng):
    """In four rows, the instrument, x and y were all entered in the wrong unit."""
    study = instrumented(rng)
    study.data.loc[:3, ["q0", "x", "y"]] = rng.uniform(7, 11, size=(4, 3))
    return study.shuffled(rng)


def instrumented_panel(rng, effect=0.0, firms=40, years=8):
    """The instrument and the errors wander within each firm, and a firm's level enters all of them."""
    firm, year = np.divmod(np.arange(firms * years), years)
    q, z, unseen, own, error = (wandering(rng, years, 0.6, firms).ravel() for _ in range(5))
    level = rng.normal(size=firms)[firm]
    x = level + 0.9 * q + 0.8 * unseen + 0.6 * own
    y = effect * x + z + level + 0.8 * unseen + 0.6 * error
    table = {"firm": firm, "year": 2010 + year, "q": q + level, "x": x, "z": z, "y": y}
    return Study(table, "y ~ z | firm | x ~ q", cov="cluster:firm")


def patients(rng, effect, formula, clinics=30, size=10, **options):
    """Clinics have levels of their own, and differ in x too. The outcome has no noise yet."""
    clinic = np.repeat(np.arange(clinics), size)
    between, level = rng.normal(size=(2, clinics))[:, clinic]
    within, z = rng.normal(size=(2, len(clinic)))
    x = 0.6 * between + 0.8 * within
    return Study({"clinic": clinic, "x": x, "z": z, "y": effect * x + 0.5 * z + level}, formula, **options)


def logistic_mixed(rng, effect=0.0):
    return patients(rng, effect, "y ~ x + z + (1 | clinic)").with_events(rng)


def poisson_mixed(rng, effect=0.0):
    return patients(rng, effect, "y ~ x + z + (1 | clinic)", size=8).with_counts(rng)


def logistic_gee(rng, effect=0.0):
    options = {"cov": "cluster:clinic", "correlation": "exchangeable"}
    return patients(rng, effect, "y ~ x + z", clinics=50, size=6, **options).with_events(rng)


def visits(rng, effect=0.0, people=50, count=5):
    """Both x and the errors carry over from one visit to the next."""
    person, visit = np.divmod(np.arange(people * count), count)
    x, z, error = (wandering(rng, count, 0.7, people).ravel() for _ in range(3))
    table = {"person": person, "visit": 1 + visit, "x": x, "z": z, "y": effect * x + z + error}
    return Study(table, cov="cluster:person", correlation="ar1")


def losses(rng, effect=0.0, rows=300):
    """A Poisson number of gamma losses, which has a Tweedie power of 1.5. About 40% of the rows have none."""
    z = rng.normal(size=rows)
    x = overlapping(rng, z, 0.3)
    root = np.exp(0.5 * (effect * x + 0.5 * z))
    return Study({"x": x, "z": z, "y": rng.gamma(rng.poisson(root), 100 * root)}, family="tweedie:1.5")


# Each situation, with the size of its real effect.
BOTH = {
    "survey: linear": (survey, 0.5),
    "survey: logistic": (lambda rng, effect=0.0: survey(rng, effect, size=14).with_events(rng), 0.9),
    "imputations: 30% missing": (lambda rng, effect=0.0: imputed(rng, simple(rng, effect, 200, 0.4)), 0.6),
    "instruments: strong": (instrumented, 0.45),
    "instruments: fixed effects and clusters": (instrumented_panel, 0.5),
    "generalised mixed: logistic": (logistic_mixed, 1.0),
    "generalised mixed: Poisson": (poisson_mixed, 0.4),
    "GEE: logistic, exchangeable": (logistic_gee, 1.0),
    "GEE: linear, AR(1)": (visits, 0.4),
    "Tweedie: plain rows": (losses, 0.5),
}
NO_EFFECT = {name: draw for name, (draw, _) in BOTH.items()} | {
    "survey: eight PSUs": partial(survey, strata=4, psus=2, size=40),
    "imputations: a hump in age that they ignore": lambda rng: imputed(rng, shapes.hump(rng)),
    "instruments: four wild rows": mistyped_instrument,
    "instruments: one weak": partial(instrumented, first_stage_f=4),
    "instruments: six weak": partial(instrumented, first_stage_f=2, count=6),
}
REAL_EFFECT = {name: partial(draw, effect=effect) for name, (draw, effect) in BOTH.items()}
