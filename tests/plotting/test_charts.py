"""The charts' figures are checked against statsmodels, and their marks against the figures."""

import io
import math
from concurrent.futures import ThreadPoolExecutor

import matplotlib as mpl
import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from support import BOTH, TEN_MONTHS, design, document, normal

import reportgen
from reportgen.plotting import drawing
from reportgen.plotting.page import Charts


def rows_of(told):
    return {row.label: row for row in told.effects}


def ticks_of(axis):
    """The figure that each label gives, and where it stands."""
    labels = (
        each.get_text().replace(",", "").replace("−", "-").lstrip("×") for each in axis.get_ticklabels()
    )
    return dict(zip(map(float, labels), axis.get_ticklocs(), strict=True))


def test_effects_are_for_one_standard_deviation_whatever_the_units():
    data = design(200).assign(c=lambda d: 1000 * d.c)
    fit = smf.ols("y ~ a + c", data).fit()
    rows = rows_of(document(data, "y ~ a + c"))
    for name in "ac":
        step = float(rows[name].step.replace(",", ""))
        assert step == pytest.approx(data[name].std(), rel=0.05)
        assert rows[name].interval == pytest.approx(tuple(step * fit.conf_int().loc[name]))


def test_a_step_is_within_units_whether_they_are_dummies_or_absorbed():
    data = design(300).assign(a=lambda d: d.a + 10 * (d.site == "u"))
    as_dummies = rows_of(document(data, "y ~ a + c + site", controls=["site"]))
    absorbed = rows_of(document(data, "y ~ a + c | site"))["a"]
    assert set(as_dummies) == {"a", "c"}
    assert (as_dummies["a"].step, as_dummies["a"].estimate) == (
        absorbed.step,
        pytest.approx(absorbed.estimate),
    )
    within = data.a - data.groupby("site").a.transform("mean")
    assert float(absorbed.step) == pytest.approx(within.std(), rel=0.05)


def test_a_glm_is_drawn_in_ratios_and_its_dot_stands_over_its_place_on_the_axis():
    data = design(400).assign(flag=lambda d: (d.g == "q") * 1)
    ratio = math.exp(smf.glm("event ~ flag", data, family=sm.families.Binomial()).fit().params.flag)
    (axes,) = reportgen.audit(data, "event ~ flag", family="binomial").figures()["effects"].axes
    (dot,) = (line.get_xdata()[0] for line in axes.lines if line.get_marker() == "o")
    ticks = ticks_of(axes.xaxis)
    assert axes.texts[0].get_text().startswith(f"×{ratio:.1f}")
    assert (dot - ticks[1]) / (ticks[max(ticks)] - ticks[1]) == pytest.approx(math.log(ratio, max(ticks)))


def test_a_pair_stands_under_its_joint_effect():
    told = document(TEN_MONTHS, BOTH)
    assert [(row.label, row.result.standing.word) for row in told.effects] == [
        ("Both together", "Supported"),
        ("chandana", "Blurred by overlap"),
        ("nakshatra", "Blurred by overlap"),
    ]


@pytest.mark.parametrize(("count", "named"), [(25, 25), (40, 25)])
def test_page_one_names_up_to_25_inputs_and_keeps_those_that_matter(count, named):
    names = [f"x{k}" for k in range(count)]
    data = normal(300, " ".join([*names, "y"]))
    told = document(data.assign(y=data.y + 2 * data[names[-1]]), outcome="y", claims=["x20 > 0"])
    assert (len(told.effects), told.inputs_off_chart) == (named, count - named)
    assert {"x20", names[-1]} <= rows_of(told).keys()


def test_the_range_chart_has_the_refits_that_it_names():
    data = design(50)

    def slope(terms, rows=data):
        return smf.ols(f"y ~ {terms}", rows).fit().params["a"]

    one_row = [slope("a + b + c", data.drop(row)) for row in data.index]
    tenth = [slope("a + b + c", data.drop(range(k, k + 5))) for k in range(0, 50, 5)]
    expected = {
        "fit": tuple(smf.ols("y ~ a + b + c", data).fit().conf_int().loc["a"]),
        "one_row": (min(one_row), max(one_row)),
        "tenth": (min(tenth), max(tenth)),
        "partner": (slope("a + c"),) * 2,
        "alone": (slope("a"),) * 2,
    }
    (panel,) = (each for each in document(data, "y ~ a + b + c").panels if each.name == "a")
    step = panel.estimate / slope("a + b + c")
    assert {key: tuple(np.divide(ends, step)) for key, ends in panel.lines.items()} == {
        key: pytest.approx(ends) for key, ends in expected.items()
    }


def test_the_fit_chart_has_whole_models_with_their_own_figures():
    data = design(200).assign(mean=lambda d: (d.a + d.b) / 2)
    formulas = {
        "As fitted": "a + b + c",
        "With the average of a and b": "mean + c",
        "Without a and b": "c",
        "Without b": "a + c",
        "Without a": "b + c",
        "Baseline: g": "g",
    }
    fits = {name: smf.ols(f"y ~ {terms}", data).fit() for name, terms in formulas.items()}
    models = document(data, "y ~ a + b + c", baselines=["y ~ g"]).candidates
    assert {each.name: (each.adjusted, float(each.error)) for each in models} == {
        name: (pytest.approx(fit.rsquared_adj), pytest.approx(fit.scale**0.5, rel=0.01))
        for name, fit in fits.items()
    }


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ a + c", {}),
        ("y ~ a + b + poly(c, 2) + g", {}),
        ("event ~ a + b + c * g", {"family": "binomial"}),
        ("log(cost) ~ a + b + I(a + b) + log(w)", {}),
        ("Surv(cost, event) ~ a + b", {}),
        ("y ~ 0 + a + b", {}),
    ],
)
def test_every_model_has_both_signature_charts_and_each_figure_can_be_saved(formula, options):
    figures = reportgen.audit(design(300), formula, **options).figures()
    assert list(figures)[:3] == ["effects", "coefficient_range", "fit_comparison"]
    for figure in figures.values():
        figure.savefig(picture := io.StringIO(), format="svg")
        assert "nan" not in picture.getvalue()


def test_a_name_is_never_read_as_mathematics():
    data = design().rename(columns={"a": "$1_k to $2^"})
    figure = reportgen.audit(data, outcome="y", inputs=["$1_k to $2^", "c"]).figures()["effects"]
    figure.savefig(io.BytesIO(), format="png")
    assert any("$1_k to $2^" in each.get_text() for each in figure.axes[0].get_yticklabels())


def test_drawing_neither_heeds_nor_changes_the_users_settings():
    told = document(TEN_MONTHS, BOTH)
    plain = Charts(told).effects()
    with mpl.rc_context({"lines.linewidth": 9, "font.size": 30, "svg.hashsalt": "own"}):
        before = dict(mpl.rcParams)
        with ThreadPoolExecutor(3) as pool:
            assert list(pool.map(lambda _: Charts(told).effects(), range(3))) == [plain] * 3
        assert dict(mpl.rcParams) == before


@settings(max_examples=30)
@given(st.floats(-1e5, 1e5), st.floats(1e-1, 1e5))
def test_ticks_are_what_their_labels_say(low, length):
    axes = drawing.new_axes(120, 40)
    drawing.set_scale(axes.xaxis, [low, low + length])
    ticks = ticks_of(axes.xaxis)
    assert ticks
    assert list(ticks) == pytest.approx(list(ticks.values()), abs=1e-6 * length)


def test_a_coefficient_that_is_only_the_effect_at_another_inputs_zero_has_no_panel_unless_claimed():
    assert [each.name for each in document(design(), "y ~ a * w + c").panels if each.name in "aw"] == []
    (panel,) = (each for each in document(design(), "y ~ a * w", claims=["a > 0"]).panels if each.name == "a")
    assert panel.title.endswith("where w is 0")
