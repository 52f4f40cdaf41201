"""Work on many columns at once, against the same work on one column at a time."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.interpolate import CubicSpline
from support import challenge, claim

import reportgen
from reportgen.engine.design.atoms import POSITION, call, indicator
from reportgen.engine.design.evaluation import Vectorised, evaluate
from reportgen.engine.detection.clocks import _seasons
from reportgen.engine.loading import load_rows
from reportgen.engine.rows.runner import Threads
from reportgen.inputs.formula.expressions import column
from reportgen.inputs.settings import resolve
from reportgen.sources import job_from

NAMES = list("abcdef")


def rows_of(data):
    job = job_from(data, resolve(data, {"outcome": "y"}).options, {})
    return load_rows(job, Threads()).rows


@pytest.fixture(scope="module", params=["complete", "gaps"])
def rows(request):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(50, 7)), columns=["y", *NAMES]).assign(g=rng.choice(["p", "q"], 50))
    if request.param == "gaps":
        data.loc[[3, 17], "c"] = np.nan
    return rows_of(data)


columns, numbers = st.sampled_from(NAMES).map(column), st.sampled_from([-1.0, 0.5, 2.0])
FORMS = [
    columns,
    st.builds(lambda x, m: call("-", x, m), columns, numbers),
    st.builds(lambda x, z, m: call("*", call("-", x, m), z), columns, columns, numbers),
    st.builds(lambda x, m: call(">", call("abs", x), m), columns, numbers),
    st.builds(lambda x, k: call("natural_cubic", x, k, 2.5, 3), columns, numbers),
    st.builds(lambda x, m: call("legendre", x, 0, m, 1), columns, numbers),
    st.builds(lambda m: call("+", m, 1), numbers),
    st.sampled_from([POSITION, indicator("g", "q"), column("g")]),
]


@given(runs=st.lists(st.one_of(*(st.lists(form, max_size=30) for form in FORMS)), max_size=4))
def test_expressions_together_are_those_one_at_a_time(rows, runs):
    expressions = [each for run in runs for each in run]
    together = rows.gathered(Vectorised(expressions))
    assert together.shape == (len(expressions), rows.layout.count)
    for line, expression in zip(together, expressions, strict=True):
        alone = rows.gathered(lambda block, node=expression: evaluate(node, block) + np.zeros(len(block)))
        assert np.array_equal(line, alone)


def test_the_spline_spans_every_natural_cubic_on_its_knots():
    knots, x = [-1.0, -0.2, 0.5, 1.3], np.linspace(-3, 3, 61)
    curve, inside = CubicSpline(knots, [0.3, 2.0, -1.0, 0.7], bc_type="natural"), x.clip(-1.0, 1.3)
    target = curve(inside) + (x - inside) * curve(inside, 1)
    curved = [evaluate(call("natural_cubic", column("x"), k, *knots[-2:]), {"x": x}) for k in knots[:2]]
    assert sm.OLS(target, np.column_stack([x**0, x, *curved])).fit().ssr < 1e-20


def test_a_time_on_the_hour_falls_in_the_phase_that_it_starts():
    hours = np.arange(24 * 30)
    (*_, daily) = _seasons("day", column("t"), step=1 / 24, span=30)
    assert np.array_equal(evaluate(daily.phase, {"t": 20_000 + hours / 24}), hours % 24 // 2)


@pytest.mark.parametrize("gap", [False, True])
def test_a_column_that_was_parsed_from_text_takes_its_place_among_the_others(gap, tmp_path):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 7)).round(3), columns=["y", *NAMES])
    data.loc[7, "e"] = np.nan if gap else 0.5
    data.assign(b=[f"${x:.3f}" for x in data.b + 9]).to_csv(tmp_path / "data.csv", index=False)
    rows = rows_of(tmp_path / "data.csv")
    for _ in range(2):  # The first pass must have overwritten nothing.
        found = rows.gathered(lambda block: block.lines(("y", *NAMES)))
        assert found == pytest.approx(data.assign(b=data.b + 9).dropna().to_numpy().T)


@pytest.mark.parametrize("seed", range(3))
def test_leaving_out_one_of_many_rows_finds_the_same_ends_as_trying_every_row(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.standard_t(4, size=(3_000, 7)), columns=["y", *NAMES])
    data["y"] += data[NAMES].sum(axis=1)
    audit = reportgen.audit(data, outcome="y")
    x, y = sm.add_constant(data[NAMES].to_numpy()), data.y.to_numpy()
    # Each refit solves its own normal equations.
    inverses = np.linalg.inv(x.T @ x - x[:, :, None] * x[:, None])
    moments = x.T @ y - x * y[:, None]
    refits = np.einsum("nij,nj->ni", inverses, moments)
    df = len(y) - 8
    scales = (y @ y - y**2 - (refits * moments).sum(axis=1)) / df
    lows = refits - stats.t.ppf(0.975, df) * np.sqrt(scales[:, None] * np.einsum("nii->ni", inverses))
    for j, name in enumerate(NAMES, 1):
        worst = challenge(claim(audit, "direction", name), "one_row")
        assert (worst.row, worst.ci_low) == (lows[:, j].argmin() + 1, pytest.approx(lows[:, j].min()))
