"""The other kinds of model, each on plain rows and on the traps that the other modules set."""

from functools import partial

import numpy as np

from scenarios import rows, shapes, units
from scenarios.plain import simple
from scenarios.study import Study

RANDOM, FIXED = " + (1 | unit)", " | unit"


def survival(rng, study):
    """The outcome becomes the log hazard. About a third of the rows are censored."""
    data = study.data
    life, censored = rng.exponential(np.exp(data.y.median() - data.y)), rng.exponential(2.5, len(data))
    study.data = data.assign(days=np.ceil(365 * np.minimum(life, censored)), y=(life < censored).astype(int))
    study.formula = study.formula.replace("y ~", "Surv(days, y) ~")
    return study


def grades(rng, study):
    """The outcome, with logistic noise, is cut into five levels."""
    latent = study.data.y + rng.logistic(size=len(study.data))
    study.data["y"] = 1 + np.searchsorted(np.quantile(latent, [0.1, 0.35, 0.65, 0.85]), latent)
    study.options["family"] = "ordinal"
    return study


def counts(family, rng, study):
    study.with_counts(rng, overdispersed=True).options["family"] = family
    return study


def in_units(ending, rng, study, size=8):
    """The rows fall into units with levels of their own, for which the formula's `ending` allows."""
    unit = rng.permutation(len(study.data)) // size
    if ending == RANDOM and "school" in study.data:  # Fixed effects would absorb x if they lay in schools.
        unit = study.data.groupby(["school", unit % 2]).ngroup().to_numpy()
    study.data = study.data.assign(unit=unit, y=study.data.y + rng.normal(0, 0.7, unit.max() + 1)[unit])
    study.formula += ending
    return study


def counts_in_units(rng, study):
    return in_units(FIXED, rng, study).with_counts(rng)


def with_formula(study, formula, **options):
    study.formula = formula
    study.options |= options
    return study


def own_slopes(rng, formula, effect=0.0):
    """The effect of x differs between units. `effect` is its average."""
    unit = np.repeat(np.arange(30), 12)
    level, slope = rng.normal(size=(2, 30))[:, unit]
    x, z, error = rng.normal(size=(3, len(unit)))
    return Study({"unit": unit, "x": x, "z": z, "y": (effect + 0.5 * slope) * x + z + level + error}, formula)


def words_and_readers(rng, formula, effect=0.0):
    """Every reader sees every word, and x describes the word."""
    reader, word = np.divmod(np.arange(20 * 24), 24)
    x, difficulty = rng.normal(size=(2, 24))[:, word]
    z, error = rng.normal(size=(2, len(word)))
    y = effect * x + z + rng.normal(size=20)[reader] + 0.6 * difficulty + error
    return Study({"reader": reader, "word": [f"w{k}" for k in word], "x": x, "z": z, "y": y}, formula)


def level_follows_input(rng, effect=0.0):
    """Units that have more x are higher for other reasons."""
    unit = np.repeat(np.arange(40), 5)
    level = rng.normal(size=40)[unit]
    x, z, error = rng.normal(size=(3, len(unit)))
    x += level
    return Study({"unit": unit, "x": x, "z": z, "y": effect * x + z + level + error}, "y ~ x + z" + RANDOM)


def firms_and_years(rng, effect=0.0):
    """Both x and the errors have a part for each firm, and one for each year."""
    firm, year = np.divmod(np.arange(30 * 20), 20)
    x, z, error = rng.normal(size=(3, 30))[:, firm] + rng.normal(size=(3, 20))[:, year]
    x, z, error = np.array([x, z, error]) + rng.normal(size=(3, len(firm)))
    table = {"firm": firm, "year": 2000 + year, "x": x, "z": z, "y": effect * x + z + error}
    return Study(table, cov="cluster:firm,year")


def spline(rng, effect=0.0):
    x, error = rng.normal(size=(2, 320))
    return Study({"x": x, "y": effect * np.sin(2 * x) + error}, "y ~ ns(x, df = 4)", any_input=True)


def on_each_kind(studies):
    """Each of these studies, with its outcome and its formula turned into those of each kind."""
    return {
        f"{kind}: {name}": partial(_turned, turn, draw)
        for kind, turn in KINDS.items()
        for name, draw in studies.items()
    }


def _turned(turn, draw, rng):
    return turn(rng, draw(rng))


KINDS = {
    "Cox": survival,
    "ordinal": grades,
    "negative binomial": partial(counts, "negbin"),
    "quasi-Poisson": partial(counts, "quasipoisson"),
    "mixed": partial(in_units, RANDOM),
    "fixed effects": partial(in_units, FIXED),
    "Poisson with fixed effects": counts_in_units,
}
POLICY, PUPILS = "y ~ x | state + year", "y ~ x + z + (1 | school)"
SLOPES, CROSSED = "y ~ x + z + (x | unit)", "y ~ x + z + (1 | reader) + (1 | word)"

NO_EFFECT = on_each_kind(
    {
        "plain rows": lambda rng: simple(rng, rows=320),
        "hidden schools": lambda rng: units.pupils(rng, size=16, between=1),
        "a hump in age": shapes.hump,
        "four wild rows": lambda rng: rows.mistyped(rng, 4, 240),
        "six clusters": lambda rng: with_formula(
            units.pupils(rng, schools=6, size=50), "y ~ x + z", cov="cluster:school"
        ),
    }
) | {
    "Cox: forty rows": lambda rng: survival(rng, simple(rng, rows=40)),
    "ordinal: forty rows": lambda rng: grades(rng, simple(rng, rows=40)),
    "mixed: an input that describes the school": lambda rng: with_formula(units.pupils(rng), PUPILS),
    "mixed: six schools": lambda rng: with_formula(units.pupils(rng, schools=6, size=50), PUPILS),
    "mixed: random slopes": lambda rng: own_slopes(rng, SLOPES),
    "mixed: random slopes left out": lambda rng: own_slopes(rng, "y ~ x + z + (1 | unit)"),
    "mixed: crossed groups": lambda rng: words_and_readers(rng, CROSSED),
    "mixed: a crossed group left out": lambda rng: words_and_readers(rng, "y ~ x + z + (1 | reader)"),
    "mixed: a level that follows the input": level_follows_input,
    "fixed effects: a panel": lambda rng: units.firms(rng, formula="y ~ x + z | firm"),
    "fixed effects: a panel in which all rise": lambda rng: units.firms(
        rng, drift=0.5, formula="y ~ x + z | firm"
    ),
    "fixed effects: differences in differences": lambda rng: with_formula(units.policy(rng), POLICY),
    "fixed effects: three adopters, clustered": lambda rng: with_formula(
        units.policy(rng, adopters=3), POLICY, cov="cluster:state"
    ),
    "two-way clusters": firms_and_years,
    "a spline of no effect": spline,
    "a spline for the hump in age": lambda rng: with_formula(shapes.hump(rng), "y ~ x + ns(z, df = 4)"),
}
REAL_EFFECT = on_each_kind(
    {
        "plain rows": lambda rng: simple(rng, 0.7, rows=320),
        "hidden schools": lambda rng: units.pupils(rng, 1.1, size=16, between=1),
        "beside a hump in age": lambda rng: shapes.hump(rng, 1.1),
    }
) | {
    "mixed: an input that describes the school": lambda rng: with_formula(units.pupils(rng, 0.75), PUPILS),
    "mixed: random slopes": lambda rng: own_slopes(rng, SLOPES, 0.5),
    "mixed: crossed groups": lambda rng: words_and_readers(rng, CROSSED, 0.7),
    "mixed: a level that follows the input": lambda rng: level_follows_input(rng, 0.5),
    "fixed effects: a panel": lambda rng: units.firms(rng, 0.6, formula="y ~ x + z | firm + year"),
    "fixed effects: differences in differences": lambda rng: with_formula(
        units.policy(rng, 1.4), POLICY, cov="cluster:state"
    ),
    "two-way clusters": lambda rng: firms_and_years(rng, 0.6),
    "a spline": lambda rng: spline(rng, 0.7),
}
