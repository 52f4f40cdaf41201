"""Rows in time. No option names the clock."""

import numpy as np
import pandas as pd

from scenarios.study import Study, wandering


def weekly(rng, effect=0.0, memory=0.8, weeks=150):
    x, z, error = wandering(rng, weeks, memory, 3)
    dates = pd.date_range("2021-01-04", periods=weeks, freq="7D")
    return Study({"date": dates, "x": x, "z": z, "y": effect * x + 0.5 * z + error})


def yearly(rng, effect=0.0, years=35, path=lambda t: 25 * t):
    """x and y each follow the same path, with noise of their own."""
    common = path(np.linspace(0, 1, years))
    x, error = common + rng.normal(size=(2, years))
    return Study({"year": 1985 + np.arange(years), "x": x, "y": effect * x + error}, "y ~ x")


def growing(rng):
    """Both grow by a few percent a year, at rates of their own."""
    x, y = np.exp(np.cumsum(rng.normal([[0.05], [0.07]], 0.02, size=(2, 40)), axis=1))
    return Study({"year": 1980 + np.arange(40), "x": x, "y": y}, "y ~ x")


def cyclic(rng, effect=0.0, step="MS", length=72, cycle=12):
    """Both follow the calendar."""
    season = 1.4 * np.cos(2 * np.pi * np.arange(length) / cycle)
    x, error = season + rng.normal(size=(2, length))
    dates = pd.date_range("2016-01-01", periods=length, freq=step)
    return Study({"date": dates, "x": x, "y": effect * x + error}, "y ~ x")


def quarters_as_text(rng):
    study = cyclic(rng, step="QS", length=48, cycle=4)
    study.data["date"] = study.data.date.dt.to_period("Q").astype(str)
    return study.shuffled(rng)


def campaign(rng, effect=0.0, memory=0.8):
    """x switches on halfway through."""
    study = weekly(rng, memory=memory, weeks=100)
    study.data["x"] = np.repeat([0, 1], 50)
    study.data["y"] += effect * study.data.x
    return study


def sales_on_days(rng):
    """Several sales a day, while prices and x both drift."""
    day = rng.integers(200, size=700)
    x, level = 0.2 * wandering(rng, 200, 1, 2)[:, day] + rng.normal(size=(2, 700))
    return Study({"sold": np.datetime64("2023-01-01") + day, "x": x, "y": level}, "y ~ x")


NO_EFFECT = {
    "correlated errors": weekly,
    "mildly correlated errors": lambda rng: weekly(rng, memory=0.4),
    "correlated errors, logistic": lambda rng: weekly(rng, memory=0.9, weeks=300).with_events(rng),
    "random walks, shuffled": lambda rng: weekly(rng, memory=1).shuffled(rng),
    "random walks, with no dates": lambda rng: weekly(rng, memory=1).without("date"),
    "random walks of 24 rows": lambda rng: weekly(rng, memory=1, weeks=24),
    "both rise steadily": yearly,
    "both rise, with no dates": lambda rng: yearly(rng).without("year"),
    "both rise and level off": lambda rng: yearly(rng, path=lambda t: 20 * np.tanh(6 * t - 3)),
    "both jump in the same year": lambda rng: yearly(rng, years=70, path=lambda t: 3 * (t > 0.62)),
    "both grow exponentially": growing,
    "shared seasons": cyclic,
    "shared seasons, with no dates": lambda rng: cyclic(rng).without("date"),
    "shared quarters, shuffled": quarters_as_text,
    "shared days of the week": lambda rng: cyclic(rng, step="D", length=140, cycle=7),
    "before and after": campaign,
    "before and after, with no dates": lambda rng: campaign(rng).without("date"),
    "the same, mildly correlated": lambda rng: campaign(rng, memory=0.45).without("date"),
    "binary outcomes, with no dates": lambda rng: (
        weekly(rng, memory=0.9, weeks=300).with_events(rng).without("date")
    ),
    "several sales a day": sales_on_days,
}
REAL_EFFECT = {
    "correlated errors": lambda rng: weekly(rng, 0.5),
    "correlated errors, logistic": lambda rng: weekly(rng, 0.8, weeks=400).with_events(rng),
    "random walks": lambda rng: weekly(rng, 2, memory=1),
    "both rise steadily": lambda rng: yearly(rng, 1),
    "both jump in the same year": lambda rng: yearly(rng, 0.8, years=70, path=lambda t: 3 * (t > 0.62)),
    "shared seasons": lambda rng: cyclic(rng, 0.7),
    "before and after": lambda rng: campaign(rng, 2.5, memory=0.3),
    "a trial that is sorted by arm": lambda rng: campaign(rng, 0.8, memory=0).without("date"),
}
