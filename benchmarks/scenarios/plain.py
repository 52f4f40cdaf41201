"""Independent rows and a model of the right shape."""

import numpy as np

from scenarios.study import Study, overlapping


def simple(rng, effect=0.0, rows=100, correlation=0.0, noise=1.0):
    z = rng.normal(size=rows)
    x = overlapping(rng, z, correlation)
    return Study({"x": x, "z": z, "y": effect * x + z + noise * rng.normal(size=rows)})


def uneven_errors(rng):
    x, z, error = rng.normal(size=(3, 200))
    return Study({"x": x, "z": z, "y": z + error * x**2})


def forty_inputs(rng):
    names = [f"x{k}" for k in range(40)]
    table = dict(zip(["y", *names], rng.normal(size=(41, 300)), strict=True))
    return Study(table, "y ~ " + " + ".join(names), any_input=True)


def best_of_twenty(rng):
    y, *candidates = rng.normal(size=(21, 120))
    best = max(candidates, key=lambda each: abs(np.corrcoef(each, y)[0, 1]))
    return Study({"x": best, "y": y}, "y ~ x", candidates=20)


def in_a_wide_file(rng, effect):
    """The file has codes, dates and counts that have nothing to do with the model."""
    study = simple(rng, effect, rows=200)
    for levels in (6, 12, 25, 60):
        study.data[f"code_{levels}"] = [f"c{k}" for k in rng.integers(levels, size=200)]
        study.data[f"count_{levels}"] = rng.integers(levels, size=200)
    study.data["joined"] = np.datetime64("2021-01-01") + rng.integers(1_000, size=200)
    return study


def arms(rng, effect):
    """A trial whose file has all the controls first."""
    x, z = np.repeat([0, 1], 60), rng.normal(size=120)
    return Study({"x": x, "z": z, "y": effect * x + z + rng.normal(size=120)})


NO_EFFECT = {
    "100 plain rows": simple,
    "a near copy of a real input": lambda rng: simple(rng, correlation=0.999),
    "uneven errors": uneven_errors,
    "any of forty inputs": forty_inputs,
    "the best of twenty candidates": best_of_twenty,
    "logistic": lambda rng: simple(rng, rows=300, noise=0).with_events(rng),
    "overdispersed counts": lambda rng: simple(rng, rows=200, noise=0).with_counts(rng, overdispersed=True),
}
REAL_EFFECT = {
    "100 plain rows": lambda rng: simple(rng, 0.5),
    "30 plain rows": lambda rng: simple(rng, 1, rows=30),
    "a VIF of 50, in 20,000 rows": lambda rng: simple(rng, 0.3, rows=20_000, correlation=0.99),
    "a file with nine idle columns": lambda rng: in_a_wide_file(rng, 0.35),
    "a file sorted by the outcome": lambda rng: simple(rng, 0.5).sorted_by("y"),
    "a file sorted by the input": lambda rng: simple(rng, 0.5).sorted_by("x"),
    "a file with the controls first": lambda rng: arms(rng, 0.9),
    "logistic": lambda rng: simple(rng, 0.75, rows=300, noise=0).with_events(rng),
    "overdispersed counts": lambda rng: simple(rng, 0.6, rows=200, noise=0).with_counts(rng, True),
}
