"""Rows that come in units. The file has the units' column, and no option points to it."""

import numpy as np

from scenarios.study import Study, wandering


def pupils(rng, effect=0.0, schools=35, size=12, between=0.7, uneven=False):
    """x describes the school, and schools differ for other reasons too."""
    sizes = 2 + rng.geometric(1 / size, schools) if uneven else np.full(schools, size)
    school = np.repeat(np.arange(schools), sizes)
    x, level = rng.normal(size=(2, schools))[:, school]
    z, error = rng.normal(size=(2, len(school)))
    table = {"school": 1000 + 7 * school, "x": x, "z": z, "y": effect * x + z + between * level + error}
    return Study(table).shuffled(rng)


def classes_in_schools(rng):
    """Classes differ, and so do the schools that they are in. x describes the school."""
    group = np.repeat(np.arange(60), 8)
    school = group // 4
    x, z = rng.normal(size=15)[school], rng.normal(size=480)
    y = z + 0.5 * rng.normal(size=15)[school] + 0.6 * rng.normal(size=60)[group] + rng.normal(size=480)
    return Study({"class": group, "school": [f"s{k}" for k in school], "x": x, "z": z, "y": y}).shuffled(rng)


def regimes(rng):
    """x is a factor that describes the school."""
    study = pupils(rng, schools=36)
    study.data["x"] = np.array(["church", "private", "state"])[study.data.school % 3]
    return study


def firms(rng, effect=0.0, count=25, years=12, formula="y ~ x + z", drift=0.0):
    """A panel in which each firm's series wander. With `drift`, x and y also rise everywhere."""
    year = np.tile(np.arange(years), count)
    x, z, error = (wandering(rng, years, 0.85, count).ravel() for _ in range(3))
    x = x + drift * year
    firm = np.repeat([f"firm {k}" for k in range(count)], years)
    y = effect * x + 0.5 * z + drift * year + error
    return Study({"firm": firm, "year": 2005 + year, "x": x, "z": z, "y": y}, formula)


def policy(rng, effect=0.0, adopters=12):
    """Differences in differences: some states adopt a policy, each in its own year."""
    states, years = 24, 14
    state, year = np.divmod(np.arange(states * years), years)
    start = np.where(np.arange(states) < adopters, rng.integers(4, 11, states), years)
    x = (year >= start[state]).astype(int)
    error = 0.6 * wandering(rng, years, 0.8, states).ravel()
    y = effect * x + rng.normal(size=states)[state] + rng.normal(size=years)[year] + error
    return Study({"state": state, "year": 2000 + year, "x": x, "y": y}, "y ~ x + C(state) + C(year)")


def national_input(rng):
    """x is the same for every shop in a month, and each month has a shock of its own."""
    month = np.tile(np.arange(30), 15)
    x, shock = wandering(rng, 30, 0.5, 2)[:, month]
    z, error = rng.normal(size=(2, 450))
    shop = np.repeat([f"shop {k}" for k in range(15)], 30)
    return Study({"shop": shop, "month": month + 1, "x": x, "z": z, "y": z + 0.5 * shock + error})


def both_eyes(rng):
    """Two rows for each patient, which are much alike."""
    return pupils(rng, schools=100, size=2, between=2)


def joined_twice(rng, effect=0.0):
    """A join has repeated each row up to five times."""
    x, z, error = rng.normal(size=(3, 90))[:, np.repeat(np.arange(90), rng.integers(1, 6, 90))]
    return Study({"x": x, "z": z, "y": effect * x + z + error}).shuffled(rng)


def unnamed_states(rng, effect=0.0):
    """x describes the state, and the file does not say which state a row is from."""
    x, level = rng.normal(size=(2, 30)).round(3)[:, rng.integers(30, size=400)]
    return Study({"x": x, "y": effect * x + level + rng.normal(size=400)}, "y ~ x")


def coded_units(rng, shared=0.35):
    """Only a number under a foreign header names the schools, and x only partly describes them."""
    study = pupils(rng, size=25)
    x = np.sqrt(shared) * study.data.x + np.sqrt(1 - shared) * rng.normal(size=len(study.data))
    study.data = study.data.assign(x=x).rename(columns={"school": "Schule"})
    return study


def few_regions(rng, shared=0.3):
    """Six regions, of which one has two fifths of the rows. x only partly describes them."""
    region = rng.choice(6, 600, p=[0.4, 0.2, 0.15, 0.1, 0.1, 0.05])
    own, level = rng.normal(size=(2, 6))[:, region]
    x = np.sqrt(shared) * own + np.sqrt(1 - shared) * rng.normal(size=600)
    return Study(
        {"area": np.array(list("abcdef"))[region], "x": x, "y": 0.5 * level + rng.normal(size=600)}, "y ~ x"
    )


NO_EFFECT = {
    "schools under a foreign header": coded_units,
    "six uneven regions": few_regions,
    "states that no column names": unnamed_states,
    "pupils in schools": pupils,
    "schools of very uneven sizes": lambda rng: pupils(rng, uneven=True),
    "six schools": lambda rng: pupils(rng, schools=6, size=50),
    "schools, logistic": lambda rng: pupils(rng, size=25, between=1).with_events(rng),
    "schools, counts": lambda rng: pupils(rng).with_counts(rng),
    "classes within schools": classes_in_schools,
    "a factor that describes the school": regimes,
    "two rows a patient": both_eyes,
    "a panel": firms,
    "a panel with firm effects": lambda rng: firms(rng, formula="y ~ x + z + firm"),
    "a panel in which all rise": lambda rng: firms(rng, drift=0.5, formula="y ~ x + z + firm"),
    "three long series": lambda rng: firms(rng, count=3, years=60),
    "an input shared by all shops": national_input,
    "differences in differences": policy,
    "the same with three adopters": lambda rng: policy(rng, adopters=3),
    "rows repeated by a join": joined_twice,
}
REAL_EFFECT = {
    "states that no column names": lambda rng: unnamed_states(rng, 1),
    "pupils in schools": lambda rng: pupils(rng, 0.75),
    "a panel": lambda rng: firms(rng, 0.6),
    "a panel in which all rise": lambda rng: firms(rng, 0.5, drift=0.5, formula="y ~ x + z + firm"),
    "three long series": lambda rng: firms(rng, 0.7, count=3, years=60),
    "differences in differences": lambda rng: policy(rng, 1.4),
    "rows repeated by a join": lambda rng: joined_twice(rng, 0.6),
}
