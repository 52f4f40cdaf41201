import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.signal import lfilter
from support import challenge, claim, normal, refusal, ruling

import reportgen

ROWS = 240


def table():
    data, row = normal(ROWS, "c z1 z2 hidden x q y"), np.arange(ROWS)
    data = data.assign(one=1.0, firm=row // 8, year=row % 8, w=1 + row % 5, kind=np.resize(list("pqr"), ROWS))
    data["x"] += 0.6 * data.z1 + 0.3 * data.z2 + 0.5 * data.c + data.hidden + (data.kind == "q")
    data["q"] += 0.8 * data.z2 - data.hidden
    return data.assign(y=data.y + 2 * data.x - data.c + data.hidden, far=data.z2 + 1e3)


DATA = table()


def columns(names):
    """With a dummy for each level but the first."""
    data = DATA[names.split()]
    categories = [name for name in data if name in ("kind", "firm", "year")]
    return pd.get_dummies(data, columns=categories, drop_first=True).to_numpy(float)


def projected(values, on):
    return on @ np.linalg.lstsq(on, values)[0]


@pytest.mark.parametrize(
    ("formula", "options", "instrumented", "others", "instruments"),
    [
        ("y ~ c | x ~ z1", {}, "x", "one c", "z1"),
        ("y ~ c | x + q ~ z1 + far + kind", {}, "x q", "one c", "z1 z2 kind"),
        ("y ~ 0 + c | x ~ z1 + far", {}, "x", "c", "z1 far"),
        ("y ~ 0 + c | x ~ kind", {}, "x", "c", "one kind"),
        ("y ~ c | x ~ z1 + z2", {"weights": "w", "cov": "HC1"}, "x", "one c", "z1 z2"),
        ("y ~ c | x ~ z1 + z2", {"cov": "cluster:firm"}, "x", "one c", "z1 z2"),
        ("y ~ c | firm + year | x ~ z1 + kind", {"weights": "w"}, "x", "one c firm year", "z1 kind"),
    ],
)
def test_against_the_textbook(formula, options, instrumented, others, instruments):
    root = np.sqrt(columns(options.get("weights", "one")))
    names = ("y", f"{instrumented} {others}", others, f"{others} {instruments}")
    y, inputs, exogenous, every = (root * columns(each) for each in names)
    fitted, df = projected(inputs, every), ROWS - inputs.shape[1]
    estimator = np.linalg.pinv(fitted)[0]
    residuals = (y - projected(y, fitted) - (inputs - fitted) @ np.linalg.pinv(fitted) @ y)[:, 0]
    moves = estimator * residuals
    variance = {
        None: residuals @ residuals / df * estimator @ estimator,
        "HC1": moves @ moves * ROWS / df,
        "cluster:firm": np.square(np.bincount(DATA.firm, moves)).sum() * 30 / 29 * (ROWS - 1) / df,
    }[options.get("cov")]
    without, left = (np.square(inputs - projected(inputs, on))[:, 0].sum() for on in (exogenous, every))
    f = (without - left) / (every.shape[1] - exogenous.shape[1]) / (left / (ROWS - every.shape[1]))

    found = reportgen.audit(DATA, formula, **options)
    assert found.coefficients["x"].estimate == pytest.approx(estimator @ y[:, 0])
    assert found.coefficients["x"].se == pytest.approx(np.sqrt(variance))
    assert found.to_dict()["first_stage_f"]["x"] == pytest.approx(f)


@pytest.mark.parametrize("instruments", ["z1", "z1 z2"])
def test_anderson_rubin_against_a_grid(instruments):
    grid, count = np.linspace(0, 4, 8001), len(instruments.split())
    errors = columns("y") - columns("x") * grid
    without, left = (
        np.square(errors - projected(errors, columns(on))).sum(axis=0)
        for on in ("one c", f"one c {instruments}")
    )
    df = ROWS - 2 - count
    kept = grid[(without - left) / count / (left / df) <= stats.f.ppf(0.95, count, df)]
    audit = reportgen.audit(DATA, f"y ~ c | x ~ {instruments.replace(' ', ' + ')}", independent=True)
    found = challenge(claim(audit, "direction", "x"), "weak_instruments")
    assert (found.ci_low, found.ci_high) == pytest.approx((kept.min(), kept.max()), abs=5e-4)


@pytest.mark.parametrize(
    ("moving", "options"),
    [("alone", {}), ("by firm", {"cov": "cluster:firm"}), ("by firm", {}), ("over time", {"time": "day"})],
)
def test_useless_instruments_seldom_support_a_claim(moving, options):
    """x has no effect, and the fit leans so far towards least squares that it nearly always finds one."""
    rng, firm, names = np.random.default_rng(0), np.arange(400) // 10, [f"z{k}" for k in range(8)]
    rulings = []
    for _ in range(15):
        draws = rng.normal(size=(9, 400))
        if moving != "alone":
            draws = draws[:, firm] if moving == "by firm" else lfilter([0.6], [1, -0.8], draws)
        x, y = draws[-1] + 0.3 * rng.normal(size=(2, 400))
        data = pd.DataFrame(draws[:-1].T, columns=names).assign(x=x, y=y, firm=[f"f{k}" for k in firm])
        if "time" in options:
            data = data.drop(columns="firm").assign(day=data.index)
        found = reportgen.audit(data, f"y ~ 1 | x ~ {' + '.join(names)}", **options)
        rulings.append(ruling(claim(found, "direction", "x")))
    assert rulings.count(("supported", None)) <= 2
    assert rulings.count(("fragile", "weak_instruments")) >= 10


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ c | x + q ~ z1", "2 instrumented columns and 1 instrument,"),
        ("y ~ c | firm | x ~ I(2 * firm)", "and 0 instruments"),
        ("y ~ c | x + twice ~ z1 + z2", "twice is instrumented, and yet the other inputs determine it"),
        ("y ~ c | x ~ z1 + y", "its own instrument"),
        ("y ~ c | x ~ C(firm):C(year)", "as many instruments as rows"),
    ],
)
def test_refusals(formula, words):
    assert words in refusal(DATA.assign(twice=2 * DATA.c), formula)


def test_a_few_wild_rows_cannot_carry_both_stages():
    rng = np.random.default_rng(3)
    z, hidden, own, noise = rng.normal(size=(4, 300))
    data = pd.DataFrame({"z": z, "x": 0.8 * z + hidden + 0.5 * own, "y": hidden + 0.5 * noise})
    data.iloc[:4] = rng.uniform(7, 11, size=(4, 3))
    (found,) = reportgen.audit(data, "y ~ 1 | x ~ z", independent=True).claims
    (far,) = [each for each in found.challenges if each.name == "far_rows"]
    rest = data[4:].cov()
    assert (far.ci_low + far.ci_high) / 2 == pytest.approx(rest.z.y / rest.z.x)
    assert (found.verdict, far.held) == ("fragile", False)
