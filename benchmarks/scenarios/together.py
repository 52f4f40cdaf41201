"""Inputs that move together. The claim under test is the one about their block or group."""

import numpy as np

from scenarios.study import Study, overlapping, wandering


def sizes(rng, effect=0.0, rows=200, noise=0.3):
    """Five measures of one size, beside an input that matters."""
    size, z, error = rng.normal(size=(3, rows))
    measures = {f"m{k}": size + noise * rng.normal(size=rows) for k in range(5)}
    table = measures | {"z": z, "y": effect * size + z + error}
    return Study(table, "y ~ z + " + " + ".join(measures), together=True)


def near_copy(rng, effect=0.0):
    x = rng.normal(size=100)
    table = {"x": x, "z": overlapping(rng, x, 0.999), "y": effect * x + rng.normal(size=100)}
    return Study(table, together=True)


def sizes_in_schools(rng):
    study, school = sizes(rng, rows=300), rng.integers(20, size=300)
    of_size, of_outcome = rng.normal(size=(2, 20))[:, school]
    for k in range(5):
        study.data[f"m{k}"] += 1.5 * of_size
    study.data["y"] += of_outcome
    study.data["school"] = school
    return study


def lags(rng, effect=0.0, memory=0.9):
    """Five lags of a slow series, and an outcome with a memory of its own."""
    series, error = wandering(rng, 154, 0.97)[0], wandering(rng, 150, memory)[0]
    table = {f"lag{k}": series[4 - k : 154 - k] for k in range(5)}
    outcome = effect * (table["lag2"] + table["lag3"] + table["lag4"]) + error
    return Study(table | {"week": np.arange(150), "y": outcome}, "y ~ " + " + ".join(table), together=True)


NO_EFFECT = {
    "five measures of size": sizes,
    "a pair of near copies": near_copy,
    "five measures, in schools": sizes_in_schools,
    "five lags of a series": lags,
}
REAL_EFFECT = {
    "five measures of size": lambda rng: sizes(rng, 0.4),
    "five measures, logistic": lambda rng: sizes(rng, 0.7, rows=600).with_events(rng),
    "a pair of near copies": lambda rng: near_copy(rng, 0.5),
    "five lags of a series": lambda rng: lags(rng, 0.6, memory=0.3),
}
