"""Data made to fall just on either side of each limit that the manual gives for a verdict."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import challenge, claim, normal

import reportgen


def tried(data, name, formula="y ~ x", **options):
    """Whether this challenge was applied to the claim about x."""
    found = claim(reportgen.audit(data, formula, **options), "direction", "x")
    return any(each.name == name and each.held is not None for each in found.challenges)


def apart_from(values, *columns):
    """What is left of the values once the columns are fitted, at length 1."""
    others = np.column_stack(columns)
    left = values - others @ np.linalg.lstsq(others, values)[0]
    return left / np.linalg.norm(left)


def outcome_with(p_value, addition, present, absent=()):
    """Errors in which `addition` has exactly this p-value beside `present`, and `absent` has no trace."""
    rows = len(addition)
    noise = apart_from(normal(rows, "e", 7).e.to_numpy(), addition, *present, *absent)
    df = rows - len(present) - 1
    return noise * np.sqrt(df) + stats.t.isf(p_value / 2, df) * apart_from(addition, *present)


@pytest.mark.parametrize(("groups", "applied"), [(4, False), (5, True)])
def test_under_five_groups_that_agree_are_not_jackknifed(groups, applied):
    one = normal(30, "x y").assign(y=lambda d: d.y + d.x)
    data = pd.concat([one.assign(site=k, y=one.y + 1e-3 * k * one.x) for k in range(groups)])
    assert tried(data, "between_groups", by="site") == applied


@pytest.mark.parametrize(("share", "judged"), [(0.84, True), (0.86, False)])
def test_one_group_may_carry_85_percent(share, judged):
    site = np.repeat(range(8), 10)
    x = np.resize([-1.0, 1.0], 80) * np.sqrt(np.where(site == 0, share, (1 - share) / 7))
    data = normal(80, "y").assign(x=x, site=site, y=lambda d: d.y + 9 * x)
    found = challenge(reportgen.audit(data, "y ~ x", by="site").claims[0], "between_groups")
    assert found.undetermined != judged


@pytest.mark.parametrize(("p_value", "widened"), [(0.008, True), (0.012, False)])
def test_overdispersion_counts_at_one_percent(p_value, widened):
    distance = round(np.sqrt(stats.chi2.isf(p_value, 38) * 1e6 / 40))
    data = {"x": np.repeat([0, 1], 20), "y": 10**6 + np.resize([-distance, distance], 40)}
    fit = reportgen.audit(data, "y ~ x", family="poisson").record.fit
    assert (fit.overdispersion is not None) == widened


@pytest.mark.parametrize(
    ("clock", "p_value", "applied"),
    [("year", 0.045, True), ("year", 0.055, False), ("row", 0.009, True), ("row", 0.011, False)],
)
def test_a_trend_counts_at_five_percent_and_with_no_clock_at_one(clock, p_value, applied):
    steps = np.arange(200.0)
    x = normal(200, "x").x.to_numpy() + steps / 60
    curves = [np.linspace(-1, 1, 200) ** power for power in range(2, 13)]
    data = {clock: steps, "x": x, "y": x + outcome_with(p_value, steps, [np.ones(200), x], curves)}
    assert tried(data, "serial_errors") == applied


@pytest.mark.parametrize(("z", "applied"), [(1.55, False), (1.75, True)])
def test_autocorrelation_counts_at_five_percent(z, applied):
    x, noise = normal(400, "x e", 1).to_numpy().T
    smooth = [np.linspace(-1, 1, 400) ** power for power in range(13)]
    candidates = (
        apart_from(noise + memory * np.roll(noise, 1), x, *smooth) for memory in np.linspace(-0.2, 0.4, 300)
    )
    errors = min(candidates, key=lambda each: abs(each[1:] @ each[:-1] * 20 - z))
    assert tried({"year": range(400), "x": x, "y": x + 20 * errors}, "serial_errors") == applied


@pytest.mark.parametrize(("p_value", "applied"), [(0.045, True), (0.055, False)])
def test_a_missing_intercept_counts_at_five_percent(p_value, applied):
    x = normal(50, "x").x.to_numpy() + 3
    assert (
        tried({"x": x, "y": x + outcome_with(p_value, np.ones(50), [x])}, "margins", "y ~ 0 + x") == applied
    )


@pytest.mark.parametrize(("p_value", "applied"), [(0.045, True), (0.055, False)])
def test_a_shape_that_overlaps_counts_at_five_percent(p_value, applied):
    z = np.resize([0.0, 1.0, 2.0], 300)
    x = normal(300, "x").x.to_numpy() + (z == 1)
    y = x + outcome_with(p_value, z**2, [np.ones(300), x, z])
    assert tried({"x": x, "z": z, "y": y}, "shape", "y ~ x + z") == applied


@pytest.mark.parametrize(
    ("distance", "count", "applied"), [(3.9, 3, False), (4.1, 3, True), (6, 10, True), (6, 11, False)]
)
def test_far_rows_lie_four_deviations_out_and_are_at_most_a_tenth(distance, count, applied):
    data = normal(100, "x y")
    data.loc[: count - 1, ["x", "y"]] = [99, 12] + normal(count, "x y", 1).to_numpy() / 100
    far = data.x.median() + distance * stats.median_abs_deviation(data.x, scale="normal")
    data.loc[: count - 1, "x"] = far
    assert tried(data, "far_rows", independent=True) == applied


@pytest.mark.parametrize(("copies", "found"), [(10, 0), (11, 11)])
def test_copies_count_above_five_percent(copies, found):
    data = normal(200 - copies, "x y")
    assert reportgen.audit(pd.concat([data, data[:copies]]), "y ~ x").record.structure.copies == found


def in_units(unit):
    x, level = np.random.default_rng(2).normal(size=(2, max(unit) + 1))[:, unit]
    return pd.DataFrame({"x": x, "y": 3 * x + level + normal(len(unit), "e").e / 10, "unit": unit})


@pytest.mark.parametrize(("units", "applied"), [(4, False), (5, True)])
def test_units_need_five_levels(units, applied):
    assert tried(in_units(np.resize(range(units), 200)).astype({"unit": str}), "hidden_units") == applied


@pytest.mark.parametrize(("heap", "applied"), [(40, True), (41, False)])
def test_a_column_with_a_fifth_of_its_rows_at_one_value_is_an_ordinary_category(heap, applied):
    data = in_units([0] * heap + [*np.resize(range(1, 21), 200 - heap)])
    units = reportgen.audit(data, "y ~ x").record.data.unused_columns.units
    assert units["unit"] == (None if applied else ("x",))
