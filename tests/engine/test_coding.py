"""Splines and logical factors."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from support import design, refusal

import reportgen
from reportgen.engine.design.coding import code_terms
from reportgen.engine.design.evaluation import all_values
from reportgen.engine.loading import load_rows
from reportgen.engine.rows.runner import Threads
from reportgen.inputs.job import job_for, reading_of
from reportgen.inputs.tables import open_table
from reportgen.record.options import Options

HEAPED = [0, 0, 0, 0, 0, 0, 1, 2, 3, 5, 8, 13, 21, 34, 55]
# From R 4.5, for each basis b of those values: b[1, ] + b[9, ] + 2 * b[15, ]
IN_R = {
    "ns(x, 1)": [1.64730111],
    "ns(x, df = 2)": [0.60910453, 1.69199326],
    "splines::ns(x, df = 4)": [0.51893196, -0.48342475, 1.10275774, 1.40057497],
    "ns(x, knots = c(3, 9, 20))": [0.05000000, -0.53560953, 1.23955348, 1.29605605],
    "ns(x, df = 6)": [0.20415879, 0.69029613, 0.10525629, -0.32393076, 0.75749478, 1.56672478],
    "ns(x, df = 3, Boundary.knots = c(1, 30))": [-3.55541486, 1.14458388, 4.43053541],
    "bs(x)": [0.14627198, 0.00843877, 2.00016228],
    "bs(x, df = 5, degree = 2)": [0.00000000, 0.64562410, 0.35215614, 0.00221976, 2.00000000],
    "bs(x, knots = 10, degree = 1)": [0.30000000, 2.00000000],
    "bs(x, df = 4, Boundary.knots = c(1, 30))": [-1.67659408, 9.97926576, -22.38079667, 16.00000000],
}


def basis(term, data):
    options = Options(formula=f"y ~ {term}")
    job = job_for(open_table(data, reading_of(options)), options)
    rows = load_rows(job, Threads()).rows
    (columns,) = code_terms(job.formula, rows)
    return all_values([atom for each in columns for atom in each.powers], rows).T


@pytest.mark.parametrize("term", IN_R)
def test_spline_bases_are_those_of_r(term):
    found = basis(term, pd.DataFrame({"x": HEAPED, "y": 1.0}))
    assert found[0] + found[8] + 2 * found[14] == pytest.approx(IN_R[term], abs=1e-7)


def test_knots_are_placed_before_incomplete_rows_are_dropped():
    data = pd.DataFrame({"x": HEAPED, "y": 1.0})
    whole = basis("ns(x, df = 4)", data)
    data.loc[10:, "y"] = np.nan
    assert basis("ns(x, df = 4)", data) == pytest.approx(whole[:10])


def test_knots_count_frequency_weights():
    data = design()
    counted = reportgen.audit(data, "y ~ ns(a, df = 3) + c", freq_weights="n")
    repeated = reportgen.audit(data.loc[data.index.repeat(data.n)], "y ~ ns(a, df = 3) + c")
    for name, each in counted.coefficients.items():
        assert each.estimate == pytest.approx(repeated.coefficients[name].estimate)


def test_a_spline_is_one_input_and_matches_patsy():
    data, formula = design(200), "y ~ bs(a, df=5) + c"
    audit = reportgen.audit(data, formula)
    ours = [each.estimate for each in audit.coefficients.values()]
    assert ours == pytest.approx(smf.ols(formula, data).fit().params.to_numpy())
    assert [(claim.kind, claim.subject) for claim in audit.claims] == [("term", "a"), ("direction", "c")]
    assert not audit.groups


@pytest.mark.parametrize(
    ("term", "words"),
    [
        ("ns(a, knots = c(0, 90))", "knot outside the range of a"),
        ("ns(I(a > 1.5), df = 3)", "too few distinct values"),
        ("bs(a, df = 2)", "df must be a whole number from 3"),
        ("ns(a, degree = 2)", "df or knots"),
        ("ns(g, 3)", "'g'"),
        ("ns(log(a), 3)", "no finite value"),
    ],
)
def test_spline_refusals(term, words):
    assert words in refusal(design(), f"y ~ {term}")


@pytest.mark.parametrize(
    "right",
    [
        "a:flag",
        "flag + a:flag",
        "a + a:flag",
        "a * flag",
        "a:I(c > 0)",
        "flag:g",
        "0 + flag + a",
        "g + g:flag",
    ],
)
def test_a_logical_factor_is_coded_as_in_patsy(right):
    data = design().assign(flag=lambda data: data.w > 1.5)
    fit, audit = smf.ols(f"y ~ {right}", data).fit(), reportgen.audit(data, f"y ~ {right}")
    assert sorted(each.estimate for each in audit.coefficients.values()) == pytest.approx(sorted(fit.params))
    assert reportgen.audit(fit).checks["reproduction"].status == "pass"


def test_a_slope_for_each_level_of_a_flag_lacks_no_margin():
    data = design().assign(flag=lambda data: data.w > 1.5)
    assert not reportgen.audit(data, "y ~ flag + a:flag").record.model.without_margins
    assert list(reportgen.audit(data, "y ~ a:as.numeric(flag)").coefficients) == [
        "Intercept",
        "a:as.numeric(flag)",
    ]
