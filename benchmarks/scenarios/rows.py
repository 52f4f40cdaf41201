"""A few odd rows, small levels, filled-in gaps and rare events."""

import numpy as np

from scenarios.plain import simple
from scenarios.study import Study


def mistyped(rng, count, rows, effect=0.0):
    """In a few rows, both x and y were entered in the wrong unit."""
    study = simple(rng, effect, rows)
    study.data.loc[: count - 1, ["x", "y"]] = rng.uniform(7, 11, size=(count, 2))
    return study.shuffled(rng)


def long_tail(rng, effect):
    x, z = rng.lognormal(size=120), rng.normal(size=120)
    return Study({"x": x, "z": z, "y": effect * x + z + rng.normal(size=120)})


def branches(rng, sizes, effect=0.0, noise_of_small=1.0):
    level = np.repeat(np.arange(len(sizes)), sizes)
    z, error = rng.normal(size=(2, len(level)))
    noise = np.where(np.array(sizes)[level] < 10, noise_of_small, 1.0)
    y = effect * (level < len(sizes) / 2) + z + noise * error
    return Study({"x": [f"b{k}" for k in level], "z": z, "y": y}).shuffled(rng)


def league_table(rng):
    study = branches(rng, [20] * 8)
    ranked = (study.data.y - study.data.z).groupby(study.data.x).mean().sort_values().index
    study.options["claims"] = [f"x[{ranked[-1]}] > x[{ranked[0]}]"]
    return study


def gaps_filled(rng, effect=0.0):
    """A third of z was missing, and the file has its mean there."""
    study = simple(rng, effect, rows=400, correlation=0.7)
    z = study.data.z.mask(rng.random(400) < 1 / 3)
    study.data["z"] = z.fillna(z.mean())
    return study


def rare_event(rng, treated_risk, risk=0.07):
    x = rng.integers(2, size=700)
    y = rng.random(700) < np.where(x, treated_risk, risk)
    return Study({"x": x, "y": y.astype(int)}, "y ~ x", family="binomial")


def noisy_few(rng, effect=0.0):
    """Six rows of 200 are treated, and they scatter four times as much."""
    x = rng.permutation(200) < 6
    return Study({"x": x * 1, "y": effect * x + rng.normal(0, 1 + 3 * x)}, "y ~ x")


NO_EFFECT = {
    "six noisy treated rows": noisy_few,
    "one wild row in 60": lambda rng: mistyped(rng, 1, 60),
    "four wild rows in 80": lambda rng: mistyped(rng, 4, 80),
    "eight wild rows in 1,000": lambda rng: mistyped(rng, 8, 1_000),
    "a factor with small, noisy levels": lambda rng: branches(rng, [40] * 5 + [3] * 8, noise_of_small=3),
    "the best level against the worst": league_table,
    "gaps filled with the mean": gaps_filled,
    "a rare event": lambda rng: rare_event(rng, 0.01, 0.01),
}
REAL_EFFECT = {
    "six noisy treated rows": lambda rng: noisy_few(rng, 9),
    "beside four wild rows": lambda rng: mistyped(rng, 4, 80, effect=0.7),
    "an input with a long tail": lambda rng: long_tail(rng, 0.4),
    "a factor with small levels": lambda rng: branches(rng, [25] * 5 + [1, 2, 3], effect=1.2),
    "gaps filled with the mean": lambda rng: gaps_filled(rng, 0.5),
    "a vaccine that all but works": lambda rng: rare_event(rng, 0.003),
}
