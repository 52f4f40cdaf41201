"""The model has the wrong shape for z, with which x overlaps."""

import numpy as np

from scenarios.study import Study, overlapping


def follows(rng, z, shape, effect=0.0, noise=1.0):
    """The outcome follows `shape`, and x overlaps with that."""
    x = overlapping(rng, shape, 0.75)
    return Study({"x": x, "z": z, "y": effect * x + shape + noise * rng.normal(size=len(z))})


def income(rng, effect=0.0, rows=250, noise=1.0):
    z = rng.lognormal(10, 0.9, rows)
    return follows(rng, z, 1.2 * np.log(z) - 12, effect, noise)


def hump(rng, effect=0.0):
    z = rng.uniform(18, 80, 250)
    return follows(rng, z, -(((z - 50) / 18) ** 2), effect)


def threshold(rng):
    z = rng.uniform(50, 80, 300)
    return follows(rng, z, 1.5 * (z >= 65))


def grades(rng):
    """z has five values, which the model takes to be evenly spaced."""
    z = rng.integers(1, 6, 300)
    return follows(rng, z, np.array([0, 1.6, 1.7, 1.8, 3.4])[z - 1])


def area(rng):
    """The outcome follows length times width."""
    length, width = rng.uniform(2, 10, size=(2, 250))
    study = follows(rng, length, length * width / 8)
    study.data["w"], study.formula = width, "y ~ x + z + w"
    return study


def slopes_differ(rng):
    """z matters in one group only, and x overlaps with it there."""
    z, group = rng.normal(size=300), rng.choice(["north", "south"], 300)
    study = follows(rng, z, 1.5 * z * (group == "north"))
    study.data["g"], study.formula = group, "y ~ x + z + g"
    return study


def moderation(rng, effect=0.0):
    z = rng.normal(size=250)
    x = overlapping(rng, z, 0.7)
    y = x + 0.4 * z**2 + effect * x * z + rng.normal(size=250)
    return Study({"x": x, "z": z, "y": y}, "y ~ x * z", claims=["x:z > 0"])


def no_intercept(rng, effect=0.0, level=3.0):
    x = rng.uniform(4, 9, 80)
    return Study({"x": x, "y": level + effect * x + rng.normal(size=80)}, "y ~ x - 1")


def product_only(rng):
    x, z = rng.uniform(1, 5, size=(2, 150))
    return Study({"x": x, "z": z, "y": z + rng.normal(size=150)}, "y ~ x:z", claims=["x:z > 0"])


def per_head(rng, effect=0.0):
    """Two totals that are each divided by the same population."""
    people, x, error = rng.lognormal(0, 0.6, 200), *rng.normal(10, 2, size=(2, 200))
    return Study(
        {"people": people, "x": x, "y": effect * x + error}, "I(y / people) ~ I(x / people)", any_input=True
    )


NO_EFFECT = {
    "ratios with one denominator": per_head,
    "an unlogged income": income,
    "the same in 20,000 rows": lambda rng: income(rng, rows=20_000),
    "the same, logistic": lambda rng: income(rng, rows=800, noise=0).with_events(rng),
    "a hump in age": hump,
    "a step at 65": threshold,
    "five uneven grades": grades,
    "a missed product": area,
    "a slope that differs by group": slopes_differ,
    "an interaction that is a curve": moderation,
    "no intercept": no_intercept,
    "a product without its inputs": product_only,
}
REAL_EFFECT = {
    "ratios with one denominator": lambda rng: per_head(rng, 0.6),
    "beside an unlogged income": lambda rng: income(rng, 0.5),
    "beside a hump in age": lambda rng: hump(rng, 0.5),
    "an interaction beside a curve": lambda rng: moderation(rng, 0.6),
    "no intercept": lambda rng: no_intercept(rng, 0.4, level=0),
}
